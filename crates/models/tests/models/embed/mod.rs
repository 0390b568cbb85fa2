mod batching;
mod reference;
mod refusals;

use sotto_formats::Bundle;
use sotto_kernels::Precision;
use sotto_models::registry;
use sotto_tasks::embed::Embedder;
use sotto_tasks::{LoadError, ModelConfig, Task};

use crate::fixtures::{RANDOM_ENCODERS, checkpoint_in, downloaded};

const MAX_BATCH: usize = 4;

/// A hub id, or the name of a random model.
pub fn files(name: &str) -> Bundle {
    checkpoint_in(&if name.contains('/') { downloaded(name) } else { RANDOM_ENCODERS.join(name) })
}

pub fn load(files: Bundle, precision: Precision) -> Result<Embedder, LoadError> {
    let ModelConfig::Embed(config) = registry::config(&files, Some(Task::Embed))? else { panic!() };
    crate::on_cpu(precision, |loader| Embedder::load(&*config, files, loader, MAX_BATCH))
}
