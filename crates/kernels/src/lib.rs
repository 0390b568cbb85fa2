//! The hot steps of a transformer, as burn backend extensions.
//!
//! Each operation in [`ops`] has a CPU kernel, a WebGPU kernel and a plain-tensor twin in
//! [`reference`]. On the CPU a row's result is bit-identical whichever rows it is computed with.

mod backend;
mod cpu;
#[cfg(feature = "webgpu")]
mod gpu;
mod kv;
mod matrix;
pub mod ops;
pub mod reference;

pub use kv::{Attending, HeadShape, KvStore, MAX_HEAD_WIDTH, PAGE};
pub use matrix::{Matrix, MatrixBuilder, Precision};
pub use ops::Activation;
