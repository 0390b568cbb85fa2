//! What a language model's files say of its text, whichever tool saved them.

mod gguf;
mod hub;

use sotto_formats::Bundle;
use sotto_text::{Token, Tokenizer};

use super::Sampling;
use crate::LoadError;

pub const OPTIONAL_DOCUMENTS: &[&str] =
    &["generation_config.json", "tokenizer_config.json", "chat_template.jinja"];

pub struct Package {
    pub tokenizer: Tokenizer,
    pub template: Option<ChatTemplate>,
    /// The tokens that end a reply.
    pub ends: Vec<Token>,
    pub sampling: Sampling,
}

impl Package {
    pub fn open(model: &Bundle) -> Result<Self, LoadError> {
        match model.document("config.json")? {
            Some(_) => Self::from_hub(model),
            None => Self::from_gguf(&model.metadata),
        }
    }
}

/// Jinja, and the spellings that it may refer to.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct ChatTemplate {
    pub source: String,
    pub bos: String,
    pub eos: String,
}
