//! The wasm-bindgen boundary, and nothing else. `pkg/src/worker` is its only caller.
#![cfg(target_arch = "wasm32")]

mod chat;
mod device;
mod embed;
mod errors;
mod files;
mod host;
mod io;
mod model;
mod speech;
mod stream;
mod voice;

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// A panic aborts with no message of its own, as does running out of memory.
    #[wasm_bindgen(js_namespace = globalThis, js_name = sottoPanicked)]
    fn panicked(message: String);
}

#[wasm_bindgen(start)]
fn start() {
    sotto_kernels::run_constructors();
    std::panic::set_hook(Box::new(|panic| panicked(panic.to_string())));
}
