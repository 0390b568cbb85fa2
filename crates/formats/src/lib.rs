//! Model file readers and quantised block types. Nothing here knows about tensors or devices.

mod checkpoint;
mod q8;

pub use checkpoint::{Checkpoint, FormatError, Source};
pub use q8::{BLOCK, Q8Block};
