//! Opening a device, and moving values to and from it.
//!
//! burn's own transfers work too. On a GPU these are quicker, since they reuse their buffers, and
//! [`download`] fails if the device has.

use burn::tensor::{Device, Tensor, TensorData};

#[cfg(feature = "webgpu")]
use crate::gpu;

#[derive(Clone, Debug, thiserror::Error)]
pub enum DeviceError {
    #[error("WebGPU gave no device: {0}")]
    Unavailable(String),
    #[error("the GPU device was lost")]
    Lost,
    #[error("the GPU ran out of memory")]
    OutOfMemory,
    #[error("WebGPU refused some work: {0}")]
    Refused(String),
    #[error("the GPU gave a wrong answer in the self-check of {0}")]
    WrongAnswer(&'static str),
    #[error("the model's output is not a number")]
    NotANumber,
}

/// Returns `$result` from the function if `$device` is a GPU.
macro_rules! on_gpu {
    ($device:expr, $result:expr) => {
        if *$device != Device::flex() {
            #[cfg(feature = "webgpu")]
            return $result;
        }
    };
}

/// The device that this build is for. Each call gives a new GPU device.
pub async fn open() -> Result<Device, DeviceError> {
    #[cfg(feature = "webgpu")]
    return gpu::open().await;
    #[cfg(not(feature = "webgpu"))]
    Ok(Device::flex())
}

/// Ends the newest GPU device, if there is one, which gives back its memory.
pub fn abandon() {
    #[cfg(feature = "webgpu")]
    gpu::abandon();
}

/// Compiles every kernel that the device's weights and caches can need, and checks its results.
pub async fn self_check(device: &Device) -> Result<(), DeviceError> {
    on_gpu!(device, gpu::self_check(device).await);
    Ok(())
}

/// Why the device can do no more work, if it cannot.
pub fn failure(device: &Device) -> Option<DeviceError> {
    on_gpu!(device, gpu::with(device, |gpu| gpu.health.failure()));
    None
}

/// The memory that the device holds outside wasm's own.
pub fn held_bytes(device: &Device) -> u64 {
    on_gpu!(device, gpu::with(device, |gpu| gpu.held_bytes()));
    0
}

/// How many steps of decoding to keep queued, so that the device never waits for one to be read.
pub fn pipeline_depth(device: &Device) -> usize {
    on_gpu!(device, gpu::with(device, |gpu| gpu.reads.pipelining.depth()));
    1
}

/// A `[rows, columns]` tensor of `values`, for the pass that is about to start.
pub fn upload(values: Vec<f32>, columns: usize, device: &Device) -> Tensor<2> {
    let shape = [values.len() / columns, columns];
    on_gpu!(device, gpu::upload(&values, shape, device));
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// A tensor of `values` that is kept for long.
pub fn upload_weights<const D: usize>(
    values: Vec<f32>,
    shape: [usize; D],
    device: &Device,
) -> Tensor<D> {
    on_gpu!(device, gpu::upload_weights(&values, shape, device));
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// A tensor's values. The device starts on them at once, and not when they are awaited.
pub fn download<const D: usize>(
    tensor: Tensor<D>,
) -> impl Future<Output = Result<Vec<f32>, DeviceError>> {
    #[cfg(feature = "webgpu")]
    let reading = (tensor.device() != Device::flex()).then(|| gpu::download(tensor.clone()));
    let data = (tensor.device() == Device::flex()).then(|| tensor.into_data());
    async move {
        #[cfg(feature = "webgpu")]
        if let Some(reading) = reading {
            return reading.await;
        }
        Ok(data.expect("it is on the CPU").as_slice().expect("activations are f32").to_vec())
    }
}
