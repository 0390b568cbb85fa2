//! The hot steps of a transformer, as burn backend extensions.
//!
//! Each operation in [`ops`] has a CPU kernel, a WebGPU kernel and a plain-tensor twin in
//! [`reference`]. On the CPU a row's result is bit-identical whichever rows it is computed with,
//! and on however many threads. They mix freely with burn's stock operations, on both devices.

mod backend;
mod choice;
mod cpu;
mod device;
#[cfg(feature = "webgpu")]
mod gpu;
mod kv;
mod matrix;
pub mod ops;
#[cfg(any(feature = "webgpu", test))]
mod pipelining;
pub mod reference;
pub mod select;

pub use choice::{
    Choices, Needed, Penalty, PendingTokens, Pick, Picked, Restriction, RowPicks, Rule, Sampler,
    Timestamps, TokenSet,
};
#[cfg(not(target_arch = "wasm32"))]
pub use cpu::set_threads;
pub use device::{
    DeviceError, Tile, Tiling, abandon, download, failure, has_packed_tile, held_bytes, open, pace,
    pipeline_depth, precompile, self_check, set_tiling, step_budget, upload, upload_weights,
};
pub use kv::{Attending, HeadShape, KvStore, MAX_HEAD_WIDTH, Mask, PAGE};
pub use matrix::{Matrix, MatrixBuilder, Precision};
pub use ops::{Activation, MAX_RELATIVE_ROWS, Norm, Patches, Rotary, Taps};

/// Runs the module's static constructors. Call it once, at start-up.
///
/// Unless the module does this itself, the linker runs them all again on every exported call,
/// which costs milliseconds with burn's GPU backend.
#[cfg(target_arch = "wasm32")]
#[allow(unsafe_code)]
pub fn run_constructors() {
    // SAFETY: the linker defines this function, which takes nothing and returns nothing.
    unsafe extern "C" {
        safe fn __wasm_call_ctors();
    }
    __wasm_call_ctors();
}
