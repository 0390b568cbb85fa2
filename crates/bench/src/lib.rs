//! Work for `benches/kernels.mjs` to time: our kernels, burn's stock operations, and bare loops.
#![cfg(target_arch = "wasm32")]

mod ceilings;
mod operations;

use wasm_bindgen::prelude::*;

#[wasm_bindgen(start)]
fn start() {
    sotto_kernels::run_constructors();
}

/// Something to time, with its operands made.
#[wasm_bindgen]
pub struct Case(Box<dyn FnMut()>);

impl Case {
    fn new<T>(mut work: impl FnMut() -> T + 'static) -> Self {
        Self(Box::new(move || drop(std::hint::black_box(work()))))
    }
}

#[wasm_bindgen]
impl Case {
    pub fn run(&mut self, times: usize) {
        (0..times).for_each(|_| self.0());
    }
}
