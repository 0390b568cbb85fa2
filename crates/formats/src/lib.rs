//! Model files and quantized block types. Nothing here knows about tensors or devices.

mod bundle;
mod checkpoint;
mod checksum;
mod error;
mod ggml;
mod gguf;
mod limits;
mod onnx;
mod pack;
mod q4;
mod q8;
mod safetensors;
mod stream;
mod tensor_type;
mod unpack;

pub use bundle::{Bundle, Container};
pub use checkpoint::{Checkpoint, Source};
pub use checksum::{ChecksumWriter, verify_checksum};
pub use error::FormatError;
pub use ggml::{Ggml, GgmlModel, GgmlParakeet, GgmlStack};
pub use gguf::{FromValue, Gguf, GgufTensor, Metadata, Strings};
pub use onnx::{Onnx, OnnxNode, check_onnx};
pub use q4::Q4Block;
pub use q8::{BLOCK, Q8Block, ROUNDER, padded, quantize_to_bytes};
pub use safetensors::check_safetensors;
pub use stream::StreamConverter;
pub use tensor_type::{Block, TensorType};
