//! Whether a device still works.
//!
//! WebGPU skips work that it refuses, and leaves stale values. So any error ends the device, which
//! also gives its memory back, and every read then fails with that first error.

use std::cell::OnceCell;
use std::rc::Rc;

use burn::backend::wgpu::wgpu;
use wasm_bindgen::prelude::*;

use crate::DeviceError;

/// A browser's message can quote a whole shader.
const CAUSE_WORDS: usize = 30;

// wgpu's own handlers panic at a `GPUInternalError`, which is how a driver refuses a valid shader.
#[wasm_bindgen]
extern "C" {
    type GpuDevice;
    #[wasm_bindgen(method, setter)]
    fn set_onuncapturederror(this: &GpuDevice, handler: JsValue);
    #[wasm_bindgen(method, js_name = addEventListener)]
    fn listen(this: &GpuDevice, event: &str, handler: JsValue);
    #[wasm_bindgen(method, getter)]
    fn lost(this: &GpuDevice) -> Loss;

    type Loss;
    #[wasm_bindgen(method)]
    fn then(this: &Loss, handler: JsValue);

    type ErrorEvent;
    #[wasm_bindgen(method, getter)]
    fn error(this: &ErrorEvent) -> GpuError;

    type GpuError;
    #[wasm_bindgen(method, getter)]
    fn message(this: &GpuError) -> String;

    #[wasm_bindgen(js_name = GPUOutOfMemoryError)]
    type OutOfMemoryError;
}

/// `error` is any of WebGPU's, which all have a message.
pub fn refusal(error: &JsValue) -> DeviceError {
    let message = error.unchecked_ref::<GpuError>().message();
    let cause = Vec::from_iter(message.split_whitespace().take(CAUSE_WORDS)).join(" ");
    DeviceError::Refused(cause.trim_end_matches('.').into())
}

#[derive(Clone)]
pub struct Health {
    device: wgpu::Device,
    failure: Rc<OnceCell<DeviceError>>,
}

impl Health {
    pub fn watch(device: &wgpu::Device) -> Self {
        let health = Self { device: device.clone(), failure: Rc::default() };
        let device: &GpuDevice = device.as_webgpu().expect("this is a browser").unchecked_ref();
        let (on_error, on_loss) = (health.clone(), health.clone());
        let on_error = Closure::<dyn Fn(ErrorEvent)>::new(move |event: ErrorEvent| {
            on_error.fail(match event.error().is_instance_of::<OutOfMemoryError>() {
                true => DeviceError::OutOfMemory,
                false => refusal(&event.error()),
            });
        });
        device.set_onuncapturederror(JsValue::NULL);
        // Safari has the event, but not the attribute.
        device.listen("uncapturederror", on_error.into_js_value());
        device.lost().then(Closure::once_into_js(move || drop(on_loss.fail(DeviceError::Lost))));
        health
    }

    pub fn failure(&self) -> Option<DeviceError> {
        self.failure.get().cloned()
    }

    /// Ends the device, and gives the first reason that there was to.
    pub fn fail(&self, error: DeviceError) -> DeviceError {
        let first = self.failure.get_or_init(|| error).clone();
        self.device.destroy();
        first
    }
}
