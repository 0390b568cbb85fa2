//! What a speech architecture implements.

use std::io::{self, Read, Write};
use std::rc::Rc;

use async_trait::async_trait;
use serde::Deserialize;
use sotto_formats::{Bundle, Checkpoint, FormatError};
use sotto_kernels::Precision;
use sotto_nn::{Halt, Host, Loader, Need, PassCounts};
use sotto_text::TokenizerError;

use super::{Hypothesis, Language, Window};
use crate::{Estimate, LoadError};

pub trait Config {
    fn need(&self, tensor: &str) -> Need;

    /// The tensors under the names and in the shapes that [`Self::load`] reads, and that a converted
    /// file holds. Doing it twice changes nothing.
    fn arrange(&self, weights: Checkpoint) -> Result<Checkpoint, FormatError> {
        Ok(weights)
    }

    /// Whether its checkpoints are so large that they are converted as they arrive.
    fn converts_on_arrival(&self) -> bool {
        false
    }

    fn accepts_slow_tokenizer(&self) -> bool {
        false
    }

    fn estimate(&self, weights: &Checkpoint, precision: Precision) -> Estimate;

    /// Fails on whatever [`Self::load`] would fail on before it reads the weights.
    fn check(&self, model: &Bundle) -> Result<(), LoadError>;

    fn load(&self, model: Bundle, loader: &Loader) -> Result<Box<dyn Model>, LoadError>;
}

pub struct Capabilities {
    /// The most samples in a window.
    pub window: usize,
    /// The most windows that should be under way at once, for the memory that they take.
    pub max_batch: usize,
    /// What a user should know of its speed.
    pub note: Option<&'static str>,
}

#[async_trait(?Send)]
pub trait Model {
    fn capabilities(&self) -> Capabilities;

    fn passes(&self) -> &PassCounts;

    fn recognizer(
        self: Rc<Self>,
        options: &SpeechOptions,
    ) -> Result<Box<dyn Recognizer>, OptionError>;

    /// Computes what every call shares, unless [`Self::restore`] has brought it.
    async fn precompute(&mut self, _: &dyn Host) -> Result<(), Halt> {
        Ok(())
    }

    /// Writes that, for a model whose [`Estimate`] names it. Only the same build need read it.
    async fn save(&mut self, _: &mut dyn Write) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn restore(&mut self, _: &mut dyn Read) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Runs every kernel, so that the first real call finds them compiled.
    async fn warm_up(self: Rc<Self>, host: &dyn Host) -> Result<(), Halt>;
}

/// A model with the options of one call.
#[async_trait(?Send)]
pub trait Recognizer {
    /// The language that was asked for, or the checkpoint's own.
    fn language(&self) -> Option<Language>;

    /// The timed words that follow the window's forced text. Its draft, fallback and growth only
    /// offer speed or accuracy, and may be ignored. Calls may overlap, unless their windows grow.
    async fn recognize(&self, window: &Window, host: &dyn Host) -> Result<Hypothesis, Halt>;
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    Transcribe,
    Translate,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SpeechOptions {
    /// Without it, the checkpoint's own, or else it is detected. `"auto"` always detects it.
    pub language: Option<String>,
    pub task: Option<Task>,
    pub prompt: String,
    /// Words and phrases to favour.
    pub vocabulary: Vec<String>,
    /// Greedy below 2.
    pub beam_size: usize,
}

impl SpeechOptions {
    /// The language that was asked for, or the checkpoint's `own`. With none, it is detected.
    pub fn language_or(&self, own: Option<Language>) -> Result<Option<Language>, OptionError> {
        match self.language.as_deref().map(str::trim) {
            None | Some("") => Ok(own),
            Some(typed) if typed.eq_ignore_ascii_case("auto") => Ok(None),
            Some(typed) => {
                Language::parse(typed).map(Some).ok_or(OptionError::UnknownLanguage(typed.into()))
            }
        }
    }
}

/// The model cannot do what a call asks.
#[derive(Debug, thiserror::Error)]
pub enum OptionError {
    #[error(
        "The model knows no language \"{0}\". Give a code such as \"de\" or an English name such as \
         \"German\", or leave `language` out to detect it"
    )]
    UnknownLanguage(String),
    #[error("This model does not know {0}. Load a multilingual one that does")]
    MissingLanguage(&'static str),
    #[error("This model knows only English, so it cannot translate. Load a multilingual one")]
    CannotTranslate,
    #[error("This model cannot translate. Leave `task` out, or load a multilingual Whisper")]
    OnlyTranscribes,
    #[error("This model takes no `prompt`. List the names and jargon in `vocabulary`")]
    TakesNoPrompt,
    #[error("`prompt` cannot be used: {0}")]
    Prompt(#[from] TokenizerError),
}
