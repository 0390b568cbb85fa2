//! Text to tokens and back, from a Hugging Face `tokenizer.json`.

use std::collections::HashMap;

use kitoken::convert::ConversionError;
use kitoken::{Definition, Kitoken, SpecialTokenKind};

pub type Token = u32;

#[derive(Debug, thiserror::Error)]
pub enum TokenizerError {
    #[error("tokenizer.json cannot be read: {0}")]
    File(#[from] ConversionError),
    #[error("the tokenizer cannot encode the text: {0}")]
    Encode(#[from] kitoken::EncodeError),
}

pub struct Tokenizer {
    text: Kitoken,
    controls: HashMap<Vec<u8>, Token>,
}

impl Tokenizer {
    pub fn from_json(json: &[u8]) -> Result<Self, TokenizerError> {
        let mut definition = Definition::from_tokenizers_slice(json)?;
        let controls = definition.specials.iter().map(|token| (token.bytes.clone(), token.id));
        let controls = controls.collect();
        // kitoken splits a text at a control token's spelling even where that stays text.
        definition.specials.retain(|token| token.kind != SpecialTokenKind::Control);
        let text = Kitoken::from_definition(definition).map_err(ConversionError::from)?;
        Ok(Self { text, controls })
    }

    /// Encodes plain text: a control token spelled out in it stays text.
    pub fn encode(&self, text: &str) -> Result<Vec<Token>, TokenizerError> {
        let none: &[SpecialTokenKind] = &[];
        Ok(self.text.encode(text, none)?)
    }

    /// A token's bytes, which may be part of a character. Control and unknown tokens have none.
    pub fn bytes(&self, token: Token) -> Vec<u8> {
        self.text.decode([token], false).unwrap_or_default()
    }

    /// The control token with this spelling, such as `<|en|>`.
    pub fn control(&self, spelling: &str) -> Option<Token> {
        self.controls.get(spelling.as_bytes()).copied()
    }
}

/// The whole characters in `bytes`. A model can emit half a character, which is dropped.
pub fn whole_characters(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| chunk.valid()).collect()
}
