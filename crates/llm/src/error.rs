use sotto_formats::FormatError;
use sotto_text::TokenizerError;

/// The files do not make a language model that can run.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("{0} cannot be read: {1}")]
    Json(&'static str, serde_json::Error),
    #[error("its architecture is \"{0}\", and only Llama, Qwen2, Qwen3 and Phi-2 are supported")]
    Architecture(String),
    #[error("its configuration is not supported: {0}")]
    Config(String),
    #[error("its tokenizer has {tokens} tokens, but its weights know only {rows}")]
    Vocabulary { tokens: usize, rows: usize },
    #[error("`contextLength` is {asked}, but this model's context ends at {longest} tokens")]
    ContextLength { asked: usize, longest: usize },
    #[error(
        "its weights need {weights_mb} MB and a context of {context} tokens {cache_mb} MB, but \
         WebAssembly has room for {room_mb} MB"
    )]
    TooLarge { weights_mb: u64, context: usize, cache_mb: u64, room_mb: u64 },
    #[error(transparent)]
    Tokenizer(#[from] TokenizerError),
    #[error(transparent)]
    Weights(#[from] FormatError),
}

/// The model cannot continue a prompt.
#[derive(Debug, thiserror::Error)]
pub enum PromptError {
    #[error("The prompt is empty. Give some text to continue")]
    Empty,
    #[error(
        "The prompt has {tokens} tokens, and the context holds {context}. Shorten it, or load the \
         model with a larger `contextLength`"
    )]
    TooLong { tokens: usize, context: usize },
}
