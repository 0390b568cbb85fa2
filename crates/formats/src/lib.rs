//! Model file readers and quantised block types. Nothing here knows about tensors or devices.

mod checkpoint;
mod error;
mod gguf;
mod limits;
mod q4;
mod q8;
mod safetensors;
mod tensor_type;
mod unpack;

pub use checkpoint::{Checkpoint, Source};
pub use error::FormatError;
pub use gguf::{FromValue, Gguf, GgufTensor, Strings};
pub use q4::Q4Block;
pub use q8::{BLOCK, Q8Block, ROUNDER};
pub use safetensors::check_safetensors;
pub use tensor_type::{Block, TensorType};
