mod cache;
mod limits;
mod reference;

use std::fs::File;
use std::path::Path;

use sotto_formats::Bundle;
use sotto_kernels::Precision;
use sotto_models::registry;
use sotto_tasks::generate::{CacheOptions, Chat, Config};
use sotto_tasks::{LoadError, ModelConfig, Task};

use crate::fixtures::{RANDOM_LLMS as RANDOM, checkpoint_in};

fn config(model: &Bundle) -> Result<Box<dyn Config>, LoadError> {
    let ModelConfig::Chat(config) = registry::config(model, Some(Task::Chat))? else { panic!() };
    Ok(config)
}

pub fn load_files(model: Bundle, precision: Precision, options: CacheOptions) -> Chat {
    let config = config(&model).unwrap();
    crate::on_cpu(precision, |loader| Chat::load(&*config, model, loader, options).unwrap())
}

/// From a folder, or from a GGUF file.
fn load(path: &Path, precision: Precision, options: CacheOptions) -> Chat {
    let model = match path.is_dir() {
        true => checkpoint_in(path),
        false => Bundle::from_gguf("model.gguf", Box::new(File::open(path).unwrap())).unwrap(),
    };
    load_files(model, precision, options)
}
