use sotto_formats::FormatError;
use sotto_text::TokenizerError;

/// The files do not make a Whisper model.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("{0} cannot be read: {1}")]
    Json(&'static str, serde_json::Error),
    #[error("it is a model of type \"{0}\", not Whisper")]
    NotWhisper(String),
    #[error("config.json is not supported: {0}")]
    Config(String),
    #[error("it has vocab.json, and no added_tokens.json to give its control tokens")]
    NoAddedTokens,
    #[error("the tokenizer does not belong to this model: it has no {0} that the model knows")]
    ControlToken(&'static str),
    #[error(transparent)]
    Tokenizer(#[from] TokenizerError),
    #[error(transparent)]
    Weights(#[from] FormatError),
}

/// The model cannot do what a call asks.
#[derive(Debug, thiserror::Error)]
pub enum OptionError {
    #[error(
        "Whisper knows no language \"{0}\". Give a code such as \"de\" or an English name such as \
         \"German\", or leave `language` out to detect it"
    )]
    UnknownLanguage(String),
    #[error("This model does not know {0}. Load a multilingual one that does")]
    MissingLanguage(&'static str),
    #[error("This model knows only English, so it cannot translate. Load a multilingual one")]
    CannotTranslate,
    #[error("`prompt` cannot be used: {0}")]
    Prompt(#[from] TokenizerError),
}
