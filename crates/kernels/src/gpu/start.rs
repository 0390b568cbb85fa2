//! Opening a device, with WebGPU's default limits.

use burn::backend::wgpu::{WgpuSetup, wgpu};
use burn::tensor::{Device, Tensor};
use wasm_bindgen::prelude::*;

use super::interop::submit_ours_first;
use super::{Features, GPUS, Gpu, Health, Memory, Pacing, Reads, Recorder, primitive};
use crate::{DeviceError, Tiling};

// What wgpu does not pass on of the browser's own objects.
#[wasm_bindgen]
extern "C" {
    type GpuDevice;
    #[wasm_bindgen(method, getter)]
    fn features(this: &GpuDevice) -> Names;

    type Names;
    #[wasm_bindgen(method)]
    fn has(this: &Names, name: &str) -> bool;
}

pub async fn open(uses_features: bool) -> Result<Device, DeviceError> {
    let unavailable = |error: &dyn std::error::Error| DeviceError::Unavailable(error.to_string());
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let power_preference = wgpu::PowerPreference::HighPerformance;
    let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
    let adapter = instance.request_adapter(&options).await.map_err(|error| unavailable(&error))?;
    let required_features = adapter.features() & wgpu::Features::SHADER_F16;
    let options = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (raw, queue) =
        adapter.request_device(&options).await.map_err(|error| unavailable(&error))?;

    let browsers: &GpuDevice = raw.as_webgpu().expect("this is a browser").unchecked_ref();
    let packed_dot = wgpu::WgslLanguageFeatures::Packed4x8IntegerDotProduct;
    let features = Features {
        has_f16: uses_features && browsers.features().has("shader-f16"),
        has_subgroups: uses_features && browsers.features().has("subgroups"),
        has_packed_dot: uses_features && instance.wgsl_language_features().contains(packed_dot),
        is_software: adapter.get_info().device_type == wgpu::DeviceType::Cpu,
    };
    let [offered, granted] = [adapter.limits(), raw.limits()];
    let binding =
        offered.max_storage_buffer_binding_size.min(granted.max_storage_buffer_binding_size);

    let backend = wgpu::Backend::BrowserWebGpu;
    let setup = WgpuSetup { instance, adapter, device: raw.clone(), queue: queue.clone(), backend };
    let device = Device::wgpu_options().setup(setup).init().map_err(|error| unavailable(&error))?;
    let memory = Memory::new(primitive(Tensor::<1>::empty([1], &device)), binding as usize);
    let gpu = Gpu {
        device: device.clone(),
        features,
        tiling: Tiling::default(),
        deferred: None,
        pacing: Pacing::new(queue.clone()),
        residents: Vec::new(),
        memory,
        reads: Reads::new(&raw),
        health: Health::watch(&raw),
        recorder: Recorder::new(raw, queue.clone(), features),
    };
    GPUS.with_borrow_mut(|all| {
        all.iter_mut().for_each(|earlier| earlier.recorder.forget_buffers());
        submit_ours_first(&queue, all.len());
        all.push(gpu);
    });
    Ok(device)
}
