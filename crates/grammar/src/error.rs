//! Why a vocabulary, a schema or a token is refused.

pub(crate) type Result<T, E = GrammarError> = std::result::Result<T, E>;

/// Each `at` is a place in the schema, such as `#/properties/name`.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum GrammarError {
    #[error("the vocabulary {0}")]
    Vocabulary(&'static str),
    #[error("the schema is not JSON: {0}")]
    NotJson(String),
    #[error("{at} is not a schema, which is an object or a boolean")]
    NotSchema { at: String },
    #[error("`{keyword}` at {at} must be {expected}")]
    Malformed { keyword: String, at: String, expected: &'static str },
    #[error("`{keyword}` at {at} cannot be enforced: {reason}")]
    Unsupported { keyword: String, at: String, reason: String },
    #[error("`$ref` at {at} is {target:?}, which is no place in this schema")]
    Reference { target: String, at: String },
    #[error("`$ref` goes round in a circle at {at}, with no way out")]
    Cycle { at: String },
    #[error("no value can be written for {at}")]
    Unsatisfiable { at: String },
    #[error("the schema exceeds the limit of {limit} {what}")]
    TooLarge { what: &'static str, limit: usize },
    #[error("the schema is too complex to follow")]
    TooComplex,
    #[error("token {0} is not allowed here")]
    Token(u32),
    #[error("the vocabulary has no token for what the schema needs next")]
    NoToken,
}

impl GrammarError {
    pub(crate) fn unsupported(keyword: &str, at: &str, reason: impl Into<String>) -> Self {
        Self::Unsupported { keyword: keyword.into(), at: at.into(), reason: reason.into() }
    }
}
