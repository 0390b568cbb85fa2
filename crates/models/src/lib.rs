//! The architectures, each in a file or a folder of its own, and the [`registry`] that finds one for
//! a checkpoint.

mod bert;
mod decoder;
#[cfg(feature = "example")]
mod example;
pub mod files;
mod gemma3;
mod lfm2;
mod llama;
pub mod parakeet;
mod phi;
pub mod registry;
pub mod vits;
pub mod whisper;
