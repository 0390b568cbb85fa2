//! What every model family is built from: weights, layers, key-value caches and the decode loop.

mod cache;
mod decode;
mod layers;
pub mod select;
mod weights;

pub use cache::{PagePool, Pass, Sequence};
pub use decode::{Decoded, Decoder, Feed, Rules, Strategy, decode};
pub use layers::{Conv1d, Embedding, Linear, Normalisation};
pub use weights::Weights;

use burn::tensor::{Device, Tensor, TensorData};

/// Why a computation stopped short.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("the work was cancelled")]
    Cancelled,
    #[error("the device failed: {0}")]
    Device(String),
}

/// The thread's owner, who gets a turn between the steps of a long computation.
pub trait Host {
    /// Lets other work run, and fails if the result is no longer wanted.
    fn turn(&self) -> impl Future<Output = Result<(), Halt>>;
}

/// A host with nothing else to do.
pub struct Uninterrupted;

impl Host for Uninterrupted {
    async fn turn(&self) -> Result<(), Halt> {
        Ok(())
    }
}

/// A `[rows, columns]` tensor of `values`.
pub fn upload(values: Vec<f32>, columns: usize, device: &Device) -> Tensor<2> {
    let shape = [values.len() / columns, columns];
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// A tensor's values, once the device has computed them.
pub async fn download(tensor: Tensor<2>) -> Result<Vec<f32>, Halt> {
    let data = tensor.into_data_async().await.map_err(|error| Halt::Device(error.to_string()))?;
    Ok(data.as_slice().expect("activations are f32").to_vec())
}

/// As [`download`], but fails if the computation has gone wrong.
pub async fn download_logits(logits: Tensor<2>) -> Result<Vec<f32>, Halt> {
    let logits = download(logits).await?;
    if !logits[0].is_finite() {
        return Err(Halt::Device("the model's output is not a number".into()));
    }
    Ok(logits)
}
