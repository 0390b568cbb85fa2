//! Work for `benches/kernels.mjs` to time: our kernels, burn's stock operations, and bare loops.
#![cfg(target_arch = "wasm32")]

mod ceilings;
mod operations;

use std::sync::OnceLock;

use burn::tensor::Device;
use sotto_kernels::{Tile, Tiling, download, set_tiling, upload};
use wasm_bindgen::prelude::*;

static DEVICE: OnceLock<Device> = OnceLock::new();

fn device() -> &'static Device {
    DEVICE.get().expect("`open` comes first")
}

#[wasm_bindgen(start)]
fn start() {
    sotto_kernels::run_constructors();
}

#[wasm_bindgen(js_name = isOnGpu)]
pub fn is_on_gpu() -> bool {
    cfg!(feature = "webgpu")
}

#[wasm_bindgen]
pub async fn open() -> Result<(), JsError> {
    let opened = sotto_kernels::open(true).await?;
    DEVICE.get_or_init(|| opened);
    Ok(())
}

/// Gives matmuls of every size this tile.
#[wasm_bindgen(js_name = useTile)]
pub fn use_tile(name: &str) {
    let tile = Tile::named(name).expect("the tile is one of ours");
    set_tiling(device(), Tiling { tile, is_for_all_sizes: true });
}

/// Waits for the work that has been queued: burn's, and then ours.
#[wasm_bindgen]
pub async fn finish() -> Result<(), JsError> {
    device().flush()?;
    download(upload(vec![0.0], 1, device())).await?;
    Ok(())
}

/// Something to time, with its operands made.
#[wasm_bindgen]
pub struct Case(Box<dyn FnMut()>);

impl Case {
    fn new<T>(mut work: impl FnMut() -> T + 'static) -> Self {
        Self(Box::new(move || drop(std::hint::black_box(work()))))
    }
}

#[wasm_bindgen]
impl Case {
    pub fn run(&mut self, times: usize) {
        (0..times).for_each(|_| self.0());
    }
}
