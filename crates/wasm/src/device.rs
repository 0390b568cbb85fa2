//! The device that this module is for, and the matmuls that it is timed with.

use burn::tensor::Tensor;
use sotto_formats::{BLOCK, Q8Block};
use sotto_kernels::{
    Activation, Matrix, MatrixBuilder, Precision, Tile, Tiling, download, ops, upload,
    upload_weights,
};
use wasm_bindgen::prelude::*;

use crate::errors::Coded;

#[wasm_bindgen]
pub struct Device(pub(crate) burn::tensor::Device);

/// Rows times q8 weights. Each run takes the next copy of them, so that they can be out of cache.
#[wasm_bindgen]
pub struct Trial {
    x: Tensor<2>,
    copies: Vec<Matrix>,
}

#[wasm_bindgen]
impl Device {
    pub async fn open(uses_features: bool) -> Result<Device, Coded> {
        Ok(Self(sotto_kernels::open(uses_features).await?))
    }

    #[wasm_bindgen(js_name = hasPackedTile)]
    pub fn has_packed_tile(&self) -> bool {
        sotto_kernels::has_packed_tile(&self.0)
    }

    #[wasm_bindgen(js_name = setTile)]
    pub fn set_tile(&self, name: &str, is_for_all_sizes: bool) {
        let tile = Tile::named(name).unwrap_or_default();
        sotto_kernels::set_tiling(&self.0, Tiling { tile, is_for_all_sizes });
    }

    pub async fn precompile(&self, dtype: String) -> Result<(), Coded> {
        let precision = Precision::named(&dtype).unwrap_or(Precision::Q8);
        Ok(sotto_kernels::precompile(&self.0, precision).await?)
    }

    pub fn trial(&self, rows: usize, inputs: usize, outputs: usize, copies: usize) -> Trial {
        let wave = |count: usize| {
            Vec::from_iter((0..count).map(|at| (at * at % 251) as f32 / 125.0 - 1.0))
        };
        let row = Vec::from_iter(wave(inputs).chunks(BLOCK).map(Q8Block::quantize));
        let matrix = |_| {
            let mut builder = MatrixBuilder::new(outputs, inputs, Precision::Q8);
            (0..outputs).for_each(|_| builder.push_q8(&row));
            builder.finish(&self.0)
        };
        Trial {
            x: upload_weights(wave(rows * inputs), [rows, inputs], &self.0),
            copies: (0..copies).map(matrix).collect(),
        }
    }
}

#[wasm_bindgen]
impl Trial {
    /// Resolves once the device has done the matmul `times` times, and one value has been read back.
    pub async fn run(&self, times: usize) -> Result<(), Coded> {
        let marker = upload(vec![0.0], 1, &self.x.device());
        for weight in self.copies.iter().cycle().take(times) {
            std::hint::black_box(ops::linear(&self.x, weight, None, Activation::Identity, None));
        }
        Ok(download(marker).await.map(drop)?)
    }
}

/// For a GPU whose results cannot be trusted, though it has reported no error, or that is not needed.
#[wasm_bindgen(js_name = abandonDevice)]
pub fn abandon_device() {
    sotto_kernels::abandon();
}
