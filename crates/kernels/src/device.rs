//! Opening a device, and moving values to and from it.
//!
//! burn's own transfers work too. On a GPU these are quicker, since they reuse their buffers, and
//! [`download`] fails if the device has.

use burn::tensor::{Device, Tensor, TensorData};

use crate::Precision;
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

/// A form of the GPU's matmul for many rows. Which is fastest depends on the hardware.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tile {
    /// 64 rows, in f32.
    #[default]
    Tall,
    /// 32 rows, in f32.
    Short,
    /// 64 rows, on the packed dot product, with inputs rounded to bytes. It needs quantized weights.
    Packed,
}

impl Tile {
    pub fn named(name: &str) -> Option<Self> {
        [("tall", Self::Tall), ("short", Self::Short), ("packed", Self::Packed)]
            .into_iter()
            .find(|it| it.0 == name)
            .map(|it| it.1)
    }

    pub fn rows(self) -> usize {
        if self == Self::Short { 32 } else { 64 }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tiling {
    pub tile: Tile,
    /// Otherwise a small matmul gets short tiles.
    pub is_for_all_sizes: bool,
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

/// The device that this build is for. Each call gives a new GPU device, whose shaders may use
/// WebGPU's optional features.
#[cfg_attr(not(feature = "webgpu"), allow(unused_variables))]
pub async fn open(uses_features: bool) -> Result<Device, DeviceError> {
    #[cfg(feature = "webgpu")]
    return gpu::open(uses_features).await;
    #[cfg(not(feature = "webgpu"))]
    Ok(Device::flex())
}

/// Ends the newest GPU device, if there is one, which gives back its memory.
pub fn abandon() {
    #[cfg(feature = "webgpu")]
    gpu::abandon();
}

#[cfg_attr(not(feature = "webgpu"), allow(unused_variables))]
pub fn set_tiling(device: &Device, tiling: Tiling) {
    on_gpu!(device, gpu::with(device, |gpu| gpu.tiling = tiling));
}

pub fn has_packed_tile(device: &Device) -> bool {
    on_gpu!(device, gpu::with(device, |gpu| gpu.features.has_packed_dot));
    false
}

/// Compiles the kernels that any model of this precision needs.
#[cfg_attr(not(feature = "webgpu"), allow(unused_variables))]
pub async fn precompile(device: &Device, precision: Precision) -> Result<(), DeviceError> {
    on_gpu!(device, gpu::precompile(device, precision).await);
    Ok(())
}

/// Waits, if the GPU has enough work queued. A long pass calls it between its steps.
pub async fn pace() {
    #[cfg(feature = "webgpu")]
    gpu::pace().await;
}

/// The multiplications that a step between two calls of [`pace`] should stay within.
pub fn step_budget(device: &Device) -> u64 {
    on_gpu!(device, gpu::with(device, |gpu| 2 * gpu.pacing.budget.multiplications()));
    u64::MAX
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
