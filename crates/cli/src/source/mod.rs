//! Gathers a model's files: one that holds it all, or those of a Hugging Face checkpoint.

mod cache;
mod download;
mod locate;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use sotto_files::Kind;
use sotto_formats::{Bundle, Checkpoint};

use self::download::Downloads;
pub use self::locate::label;
use self::locate::{Layout, Location, Place, locate};
use crate::load::vet;
use crate::options::Loading;

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const VOCAB: &str = "vocab.json";
const MERGES: &str = "merges.txt";
const ADDED_TOKENS: &str = "added_tokens.json";
const PYTORCH_WEIGHTS: [&str; 2] = ["pytorch_model.bin", "pytorch_model.bin.index.json"];
const WEIGHTS: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";
const MOST_SHARDS: usize = 256;
const LONGEST_TEXT_BYTES: u64 = 60_000_000;

pub struct Model {
    pub bundle: Bundle,
    /// What to call a file that is made from it.
    pub name: String,
    /// Those that it is read from.
    pub files: Vec<PathBuf>,
}

/// A model that is not of the `wanted` kind is refused, and a checkpoint before its weights come.
pub fn open(typed: &str, loading: &Loading, wanted: Option<Kind>) -> Result<Model> {
    let Location { name, layout, hub } = locate(typed, loading)?;
    let vet =
        |model: &Bundle| vet(model, wanted.unwrap_or_else(|| Kind::of(model)), loading.precision());
    let mut finder = Finder { downloads: Downloads::new(hub), found: Vec::new() };
    let bundle = match layout {
        Layout::Folder(folder) => {
            let config = finder.require(&folder.join(CONFIG))?;
            finder.checkpoint(&name, &folder, &config, vet)?
        }
        Layout::File(file) => finder.single(&file, vet)?,
        Layout::Either(place) => match finder.find(&place.join(CONFIG))? {
            Some(config) => finder.checkpoint(&name, &place, &config, vet)?,
            None => finder.single(&place, vet)?,
        },
    };
    Ok(Model { bundle, name, files: finder.found })
}

/// A GGUF file, or one of whisper.cpp's. `name` stands for it in errors.
pub fn open_single(name: &str, path: &Path) -> Result<Bundle> {
    let mut bundle = sotto_files::open(name, Box::new(BufReader::new(File::open(path)?)))?;
    bundle.check_seal()?;
    Ok(bundle)
}

struct Finder {
    downloads: Downloads,
    found: Vec<PathBuf>,
}

impl Finder {
    fn find(&mut self, place: &Place) -> Result<Option<PathBuf>> {
        let path = match place {
            Place::Local(path) => path.is_file().then(|| path.clone()),
            Place::Remote(url) => self.downloads.fetch(url, &place.name())?,
        };
        self.found.extend(path.clone());
        Ok(path)
    }

    fn require(&mut self, place: &Place) -> Result<PathBuf> {
        self.find(place)?.ok_or_else(|| lacks(place))
    }

    fn single(&mut self, file: &Place, vet: impl Fn(&Bundle) -> Result<()>) -> Result<Bundle> {
        let model = open_single(&file.name(), &self.require(file)?)?;
        vet(&model).map(|()| model)
    }

    fn checkpoint(
        &mut self,
        label: &str,
        folder: &Place,
        config: &Path,
        vet: impl Fn(&Bundle) -> Result<()>,
    ) -> Result<Bundle> {
        let mut model = Bundle::new(label, Checkpoint::default());
        model.add_document(CONFIG, read_text(CONFIG, config)?);
        vet(&model)?;
        for (name, path) in self.tokenizer(folder, Kind::of(&model))? {
            model.add_document(name, read_text(name, &path)?);
        }
        for name in Kind::of(&model).optional_documents() {
            if let Some(path) = self.find(&folder.join(name))? {
                model.add_document(name, read_text(name, &path)?);
            }
        }
        let mut weights = Vec::new();
        for name in Kind::of(&model).nested_files(&model)? {
            let path = self.require(&folder.join(&name))?;
            match name.ends_with(".json") {
                true => model.add_document(&name, read_text(&name, &path)?),
                false => weights.push((name, path)),
            }
        }
        for (name, path) in weights.into_iter().chain(self.shards(folder)?) {
            let file = File::open(path).with_context(|| format!("{name} cannot be read"))?;
            model.weights.add_shard(&name, Box::new(file))?;
        }
        Ok(model)
    }

    fn tokenizer(&mut self, folder: &Place, kind: Kind) -> Result<Vec<(&'static str, PathBuf)>> {
        if let Some(whole) = self.find(&folder.join(TOKENIZER))? {
            return Ok(vec![(TOKENIZER, whole)]);
        }
        let vocab = if kind == Kind::Speech { self.find(&folder.join(VOCAB))? } else { None };
        let vocab = vocab.ok_or_else(|| lacks(&folder.join(TOKENIZER)))?;
        let mut parts = vec![(VOCAB, vocab), (MERGES, self.require(&folder.join(MERGES))?)];
        parts.extend(self.find(&folder.join(ADDED_TOKENS))?.map(|path| (ADDED_TOKENS, path)));
        Ok(parts)
    }

    fn lacks_weights(&self, folder: &Place) -> anyhow::Error {
        let is_there = |name: &&str| match folder.join(name) {
            Place::Local(path) => path.is_file(),
            Place::Remote(url) => self.downloads.has(&url),
        };
        match PYTORCH_WEIGHTS.into_iter().find(is_there) {
            Some(name) => anyhow!(
                "it has {name} and no {WEIGHTS}. PyTorch's format cannot be read: load the model \
                 in transformers, and save it again with save_pretrained"
            ),
            None => lacks(&folder.join(WEIGHTS)),
        }
    }

    fn shards(&mut self, folder: &Place) -> Result<Vec<(String, PathBuf)>> {
        if let Some(whole) = self.find(&folder.join(WEIGHTS))? {
            return Ok(vec![(WEIGHTS.into(), whole)]);
        }
        let index = self.find(&folder.join(INDEX))?.ok_or_else(|| self.lacks_weights(folder))?;
        let names = shard_names(&read_text(INDEX, &index)?)?.into_iter();
        names.map(|name| self.require(&folder.join(&name)).map(|path| (name, path))).collect()
    }
}

fn shard_names(index: &str) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let Index { weight_map } =
        serde_json::from_str(index).with_context(|| format!("{INDEX} cannot be read"))?;
    let names = BTreeSet::from_iter(weight_map.into_values());
    ensure!(names.len() <= MOST_SHARDS, "{INDEX} lists over {MOST_SHARDS} files");
    for name in &names {
        let parts = Vec::from_iter(Path::new(name).components());
        ensure!(matches!(parts[..], [Component::Normal(_)]), "{INDEX} lists a path, {name}");
    }
    Ok(names)
}

fn read_text(name: &str, path: &Path) -> Result<String> {
    let unreadable = || format!("{name} cannot be read");
    let is_short = fs::metadata(path).with_context(unreadable)?.len() <= LONGEST_TEXT_BYTES;
    ensure!(is_short, "{name} is over {} MB", LONGEST_TEXT_BYTES / 1_000_000);
    let text = fs::read_to_string(path).with_context(unreadable)?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

fn lacks(place: &Place) -> anyhow::Error {
    match place {
        Place::Local(path) => anyhow!("there is no {}", path.display()),
        Place::Remote(url) => anyhow!(
            "there is no {}. Check the model's name, and name a .gguf or .bin file in full. \
             A private model needs HF_TOKEN",
            label(url)
        ),
    }
}
