//! With `--nocapture`, each comparison with PyTorch prints its largest error.

mod cache;
#[path = "../../../../tests/reference/fixtures.rs"]
mod fixtures;
mod limits;
mod reference;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use burn::tensor::Device;
use sotto_formats::Gguf;
use sotto_kernels::Precision;
use sotto_llm::{Chat, HubFiles, Package, Wishes};

static RANDOM: LazyLock<PathBuf> = LazyLock::new(|| fixtures::write_random_models("random-llm"));

/// From a folder, or from a GGUF file.
fn load(path: &Path, precision: Precision, wishes: Wishes) -> Chat {
    let text = |file| fs::read_to_string(path.join(file)).ok();
    let package = if path.is_dir() {
        Package::from_hub(HubFiles {
            config: text("config.json").unwrap(),
            generation_config: text("generation_config.json"),
            tokenizer: text("tokenizer.json").unwrap(),
            tokenizer_config: text("tokenizer_config.json"),
            chat_template: None,
            weights: fixtures::safetensors_in(path),
        })
    } else {
        let mut file = Box::new(File::open(path).unwrap());
        Package::from_gguf(&Gguf::read("model.gguf", &mut file, None).unwrap(), file)
    };
    let package = package.unwrap();
    let plan = package.config.plan(precision, true, wishes).unwrap();
    Chat::load(package, plan, &Device::flex(), &|_, _| {}).unwrap()
}
