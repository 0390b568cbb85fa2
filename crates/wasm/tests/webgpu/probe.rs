//! What `tests/gpu` calls in a browser: the kernels' property tests on WebGPU, and a model's logits
//! on either device. A check that fails panics.
#![cfg(target_arch = "wasm32")]

#[path = "../../../kernels/tests/ops/suite/mod.rs"]
mod suite;

use std::io::Cursor;

use burn::tensor::Device;
use sotto_formats::Checkpoint;
use sotto_kernels::{Precision, download};
use sotto_nn::{Feed, Uninterrupted};
use sotto_whisper::{Files, Whisper};
use wasm_bindgen::prelude::*;

use self::suite::Bench;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = globalThis)]
    fn panicked(message: String);
}

#[wasm_bindgen(start)]
fn start() {
    sotto_kernels::run_constructors();
    std::panic::set_hook(Box::new(|panic| panicked(panic.to_string())));
}

#[wasm_bindgen]
pub struct Probe(Device);

macro_rules! by_name {
    ($($module:ident::$check:ident,)+) => {
        const NAMES: &[&str] = &[$(stringify!($check)),+];

        async fn run(name: &str, bench: &mut Bench) {
            match name {
                $(stringify!($check) => suite::$module::$check(bench).await,)+
                _ => panic!("there is no check named {name}"),
            }
        }
    };
}

suite::checks!(by_name);

#[wasm_bindgen]
impl Probe {
    pub fn cpu() -> Probe {
        Self(Device::flex())
    }

    pub async fn webgpu() -> Probe {
        Self(sotto_kernels::open().await.unwrap())
    }

    pub fn checks() -> Vec<String> {
        NAMES.iter().map(|&name| name.into()).collect()
    }

    /// Runs some cases of a check, and returns the largest error.
    pub async fn check(&self, name: &str, first: u32, cases: u32) -> f32 {
        let mut bench = Bench::new(self.0.clone());
        for seed in first..first + cases {
            run(name, bench.case(seed.into())).await;
        }
        bench.largest_error
    }

    /// The logits after each of `tokens`, for a full window of `samples`.
    pub async fn logits(
        &self,
        config: String,
        tokenizer: String,
        safetensors: Vec<u8>,
        quantise: bool,
        samples: Vec<f32>,
        tokens: Vec<u32>,
    ) -> Vec<f32> {
        let mut weights = Checkpoint::default();
        weights.add_shard("model.safetensors", Box::new(Cursor::new(safetensors))).unwrap();
        let files = Files { config, generation_config: None, tokenizer, weights };
        let precision = if quantise { Precision::Q8 } else { Precision::F32 };
        let model = Whisper::load(files, &self.0, precision, &|_, _| {}).unwrap();
        let encoded = model.encode(&samples, &Uninterrupted).await.unwrap();
        let feed = Feed { cache: &mut model.text(), kept: 0, wanted: tokens.len(), tokens };
        download(model.logits(&encoded, &mut [feed], None)).await.unwrap()
    }
}
