//! Agreement with PyTorch, through the fixtures of `tests/reference`. With `--nocapture`, each
//! comparison prints its error.

mod chat;
mod convert;
mod convolutions;
mod embed;
mod fixtures;
mod parakeet;
#[path = "../../../../tests/support/tasks.rs"]
mod tasks;
mod vits;
mod whisper;

use burn::tensor::Device;
use sotto_kernels::Precision;
use sotto_nn::Loader;

fn on_cpu<T>(precision: Precision, load: impl FnOnce(&Loader) -> T) -> T {
    load(&Loader { device: &Device::flex(), precision, progress: &|_, _| {} })
}

#[test]
fn each_kind_of_convolution() {
    let cases = fixtures::fixture("convolutions");
    pollster::block_on(convolutions::check(cases, &Device::flex()));
}
