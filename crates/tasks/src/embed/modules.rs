//! `modules.json`: what sentence-transformers puts after the network.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use sotto_formats::Bundle;

use crate::{LoadError, parse, refuse};

const FILE: &str = "modules.json";
const MOST_MODULES: usize = 16;

#[derive(Deserialize)]
struct Entry {
    r#type: String,
    path: String,
}

/// The folder that holds a module's settings, and its weights if it has any.
pub struct Folder(pub String);

pub enum Module {
    Dense(Folder),
    Normalize,
}

pub struct Modules {
    pub pooling: Folder,
    pub later: Vec<Module>,
}

/// The files in folders that a checkpoint needs because its `modules.json` lists them.
pub fn module_files(model: &Bundle) -> Result<Vec<String>, LoadError> {
    let Some(Modules { pooling, later }) = Modules::of(model)? else { return Ok(Vec::new()) };
    let mut files = vec![pooling.settings_file()];
    for module in later {
        if let Module::Dense(folder) = module {
            files.extend([folder.settings_file(), format!("{}/model.safetensors", folder.0)]);
        }
    }
    Ok(files)
}

/// One of sentence-transformers' own files, which it passes over unless there are modules.
pub fn own_settings<T: DeserializeOwned>(model: &Bundle, file: &str) -> Result<T, LoadError> {
    parse(file, model.document(FILE)?.and(model.document(file)?).unwrap_or("{}"))
}

impl Modules {
    /// A plain checkpoint of transformers has none.
    pub fn of(model: &Bundle) -> Result<Option<Self>, LoadError> {
        let Some(json) = model.document(FILE)? else { return Ok(None) };
        let entries: Vec<Entry> = parse(FILE, json)?;
        if entries.len() > MOST_MODULES {
            return refuse(FILE, format!("it lists over {MOST_MODULES} modules"));
        }
        let (mut pooling, mut later) = (None, Vec::new());
        for (place, Entry { r#type, path }) in entries.iter().enumerate() {
            // Releases differ in which of their packages holds a class.
            let own = r#type.strip_prefix("sentence_transformers.");
            let folder = || match entries[..place].iter().any(|other| other.path == *path) {
                true => refuse(FILE, format!("two modules have the path \"{path}\"")),
                false => Folder::new(path),
            };
            match (place, own.and_then(|own| own.rsplit('.').next()).unwrap_or("")) {
                (0, "Transformer") if path.is_empty() => {}
                (0, "Transformer") => {
                    return refuse(FILE, format!("its Transformer is in the folder \"{path}\""));
                }
                (1, "Pooling") => pooling = Some(folder()?),
                (2.., "Dense") => later.push(Module::Dense(folder()?)),
                (2.., "Normalize") => later.push(Module::Normalize),
                _ => {
                    let usual = "a Transformer, its Pooling, and then Dense and Normalize";
                    return refuse(
                        FILE,
                        format!("module {place} is \"{type}\". It may list {usual}"),
                    );
                }
            }
        }
        match pooling {
            Some(pooling) => Ok(Some(Self { pooling, later })),
            None => refuse(FILE, "it lists no Pooling"),
        }
    }
}

impl Folder {
    /// The name becomes part of an address or a path, so it must not lead anywhere else.
    fn new(name: &str) -> Result<Self, LoadError> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        match (1..=100).contains(&name.len()) && name.chars().all(is_plain) {
            true => Ok(Self(name.into())),
            false => refuse(FILE, format!("the path \"{name}\" is not a folder's plain name")),
        }
    }

    pub fn settings_file(&self) -> String {
        format!("{}/config.json", self.0)
    }

    pub fn settings<T: DeserializeOwned>(&self, model: &Bundle) -> Result<T, LoadError> {
        let file = self.settings_file();
        parse(&file, model.require_document(&file)?)
    }
}
