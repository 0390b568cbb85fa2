//! The device that this module was built for.

use std::sync::OnceLock;

use burn::tensor::Device;

use crate::errors::Coded;

/// Why WebGPU first refused something: a shader, a launch or a buffer.
pub static REFUSAL: OnceLock<String> = OnceLock::new();

#[cfg(not(feature = "webgpu"))]
pub async fn open() -> Result<Device, Coded> {
    Ok(Device::flex())
}

#[cfg(feature = "webgpu")]
pub async fn open() -> Result<Device, Coded> {
    let (device, setup) =
        Device::wgpu_options().init_with_setup_async().await.map_err(|error| {
            let message = format!("WebGPU gave no device: {error}. Use `device: \"cpu\"`.");
            Coded::new("webgpu-unavailable", message)
        })?;
    // Refused work is skipped and leaves stale values, and burn's own handler panics. Destroying
    // the device makes every read fail instead, including one that is under way.
    let gpu = setup.device.clone();
    setup.device.on_uncaptured_error(std::sync::Arc::new(move |error| {
        REFUSAL.get_or_init(|| format!("{error}").lines().next().unwrap_or_default().into());
        gpu.destroy();
    }));
    Ok(device)
}

/// Memory that the device holds outside wasm's own.
pub fn buffer_bytes(device: &Device) -> u64 {
    if cfg!(feature = "webgpu") {
        device.memory_pool_usage().map_or(0, |usage| usage.bytes_reserved)
    } else {
        0
    }
}
