//! What every model family is built from: weights, layers, key-value caches and token selection.

mod cache;
mod layers;
pub mod select;
mod weights;

pub use cache::{PagePool, Pass, Sequence};
pub use layers::{Conv1d, Embedding, LayerNorm, Linear};
pub use weights::Weights;

use burn::tensor::{Device, Tensor, TensorData};

#[derive(Debug, thiserror::Error)]
#[error("the device failed: {0}")]
pub struct DeviceError(String);

/// A `[rows, columns]` tensor of `values`.
pub fn upload(values: Vec<f32>, columns: usize, device: &Device) -> Tensor<2> {
    let shape = [values.len() / columns, columns];
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// A tensor's values, once the device has computed them.
pub async fn download(tensor: Tensor<2>) -> Result<Vec<f32>, DeviceError> {
    let data = tensor.into_data_async().await.map_err(|error| DeviceError(error.to_string()))?;
    Ok(data.as_slice().expect("activations are f32").to_vec())
}
