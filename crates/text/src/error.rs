use crate::Token;

#[derive(Debug, thiserror::Error)]
pub enum TokenizerError {
    #[error("tokenizer.json cannot be read: {0}")]
    File(#[from] serde_json::Error),
    #[error("the tokenizer's {part} \"{name}\" is not supported")]
    Unsupported { part: &'static str, name: String },
    #[error("the tokenizer has no {0}")]
    Missing(&'static str),
    #[error("the tokenizer has {tokens} tokens but {count} {what}")]
    Count { tokens: usize, count: usize, what: &'static str },
    #[error("the tokenizer's id {0} is outside its vocabulary")]
    Id(Token),
    #[error("the tokenizer's merge \"{0}\" does not join two of its tokens into a third")]
    Merge(String),
    #[error("the text has {0} bytes, more than the 16 MiB that can be tokenized at once")]
    TooLong(usize),
}

impl TokenizerError {
    pub(crate) fn unsupported(part: &'static str, name: &str) -> Self {
        Self::Unsupported { part, name: name.into() }
    }
}
