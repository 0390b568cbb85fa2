//! Lets burn's stock operations and the fused ones take each other's tensors.
//!
//! burn queues its launches, and the recorder queues ours, so each must submit before the other's
//! later work does. A fused operation flushes burn's queue before it is recorded, and a hook on the
//! WebGPU queue submits ours before any of burn's. A pass with no stock operation is still one submit.

use burn::backend::TensorMetadata;
use burn::backend::wgpu::{AutoCompiler, CubeTensor, into_contiguous, wgpu};
use burn::tensor::DType;
use cubecl::wgpu::WgpuServer;
use wasm_bindgen::prelude::*;

use super::{GPUS, Gpu, find};
use crate::DeviceError;

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    type GpuQueue;
    #[wasm_bindgen(method, setter)]
    fn set_submit(this: &GpuQueue, submit: JsValue);

    #[wasm_bindgen(js_namespace = ["GPUQueue", "prototype", "submit"], js_name = call)]
    fn submit_unhooked(queue: &GpuQueue, commands: JsValue);
}

/// `index` is the place of the queue's device in [`GPUS`].
pub fn submit_ours_first(queue: &wgpu::Queue, index: usize) {
    let queue: &GpuQueue = queue.as_webgpu().expect("this is a browser").unchecked_ref();
    let hooked = queue.clone();
    let submit = Closure::<dyn Fn(JsValue)>::new(move |commands| {
        // While the devices are borrowed, the submit is the recorder's own.
        GPUS.with(|all| all.try_borrow_mut().map(|mut all| all[index].submit())).ok();
        submit_unhooked(&hooked, commands);
    });
    queue.set_submit(submit.into_js_value());
}

/// Records `work` on the device of `tensor`, after whatever burn has queued there.
pub fn record<T>(tensor: &CubeTensor, work: impl FnOnce(&mut Gpu) -> T) -> T {
    record_absorbing(tensor, |gpu| {
        gpu.settle();
        work(gpu)
    })
}

/// The same, for work that starts with [`Gpu::absorb`].
pub fn record_absorbing<T>(tensor: &CubeTensor, work: impl FnOnce(&mut Gpu) -> T) -> T {
    // Its failures show where its results are used.
    drop(tensor.client.flush());
    find(|gpu| gpu.memory.is_for(tensor), work)
}

/// The same values in a buffer that a fused kernel can bind: `tensor` itself, or else a copy.
pub fn adopt(tensor: CubeTensor) -> CubeTensor {
    if find(|gpu| gpu.memory.is_for(&tensor), |gpu| gpu.memory.can_bind(&tensor)) {
        return tensor;
    }
    assert_eq!(tensor.dtype, DType::F32, "the fused operations take f32");
    let tensor = into_contiguous(tensor);
    let source = tensor.client.get_resource::<WgpuServer<AutoCompiler>>(tensor.handle.clone());
    record(&tensor, |gpu| {
        let shape = tensor.shape();
        let copy = gpu.memory.scratch_shaped(&shape);
        match source {
            Ok(source) => {
                let from = (&source.resource().buffer, source.resource().offset as usize);
                let bytes = shape.num_elements() * size_of::<f32>();
                gpu.recorder.copy(from, (gpu.memory.buffer(&copy), 0), bytes);
                // burn may write to the source's memory as soon as it is dropped.
                gpu.recorder.submit();
            }
            Err(error) => drop(gpu.health.fail(DeviceError::Refused(error.to_string()))),
        }
        copy
    })
}
