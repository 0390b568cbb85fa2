//! The device that this module was built for.

use burn::tensor::Device;

use crate::errors::Coded;

#[cfg(not(feature = "webgpu"))]
pub async fn open() -> Result<Device, Coded> {
    Ok(Device::flex())
}

#[cfg(feature = "webgpu")]
pub async fn open() -> Result<Device, Coded> {
    Device::wgpu_options().init_async().await.map_err(|error| {
        let message = format!("WebGPU gave no device: {error}. Use `device: \"cpu\"`.");
        Coded::new("webgpu-unavailable", message)
    })
}

/// Memory that the device holds outside wasm's own.
pub fn buffer_bytes(device: &Device) -> u64 {
    if cfg!(feature = "webgpu") {
        device.memory_pool_usage().map_or(0, |usage| usage.bytes_reserved)
    } else {
        0
    }
}
