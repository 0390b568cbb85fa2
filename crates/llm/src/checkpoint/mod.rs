//! A model's files, read into one form.

mod gguf;
mod hub;

use sotto_formats::Checkpoint;
use sotto_text::{Token, Tokenizer};

pub use self::hub::HubFiles;
use crate::{Config, Sampling};

/// Everything that a model is made from. The weights are not read yet, and have transformers' names.
pub struct Package {
    pub config: Config,
    pub weights: Checkpoint,
    pub tokenizer: Tokenizer,
    pub template: Option<ChatTemplate>,
    /// The tokens that end a reply.
    pub ends: Vec<Token>,
    pub sampling: Sampling,
}

/// Jinja, and the spellings that it may refer to.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct ChatTemplate {
    pub source: String,
    pub bos: String,
    pub eos: String,
}
