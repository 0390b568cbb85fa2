//! Text to tokens and back, from a Hugging Face `tokenizer.json`.

use kitoken::{Kitoken, SpecialTokenKind};

pub type Token = u32;

#[derive(Debug, thiserror::Error)]
pub enum TokenizerError {
    #[error("tokenizer.json cannot be read: {0}")]
    File(#[from] kitoken::convert::ConversionError),
    #[error("the tokenizer cannot encode the text: {0}")]
    Encode(#[from] kitoken::EncodeError),
}

pub struct Tokenizer(Kitoken);

impl Tokenizer {
    pub fn from_json(json: &[u8]) -> Result<Self, TokenizerError> {
        Ok(Self(Kitoken::from_tokenizers_slice(json)?))
    }

    /// Encodes plain text: a control token spelled out in it stays text.
    pub fn encode(&self, text: &str) -> Result<Vec<Token>, TokenizerError> {
        let none: &[SpecialTokenKind] = &[];
        Ok(self.0.encode(text, none)?)
    }

    /// A token's bytes, which may be part of a character. Control and unknown tokens have none.
    pub fn bytes(&self, token: Token) -> Vec<u8> {
        self.0.decode([token], false).unwrap_or_default()
    }

    /// The control token with this spelling, such as `<|en|>`.
    pub fn control(&self, spelling: &str) -> Option<Token> {
        let tokens = self.0.encode(spelling, true).ok()?;
        <[Token; 1]>::try_from(tokens).ok().map(|[token]| token)
    }
}

/// The whole characters in `bytes`. A model can emit half a character, which is dropped.
pub fn whole_characters(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| chunk.valid()).collect()
}
