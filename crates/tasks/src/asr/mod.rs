//! Speech recognition, for any [`Model`].
//!
//! The streams, [`Recording`] and [`Live`], hold no model and no clock. Each is a [`Stream`] that
//! asks for a [`Window`] to be transcribed and is told the answer, which a [`Recognizer`] gives and
//! [`transcribe`] checks against the voice.

mod activity;
mod biasing;
mod coverage;
mod distance;
pub mod forced;
mod languages;
mod model;
mod near_misses;
mod stream;
pub mod time;
mod window;
pub mod words;

pub use activity::VoiceActivity;
pub use biasing::{ContextGraph, ContextState};
pub use coverage::{Covered, transcribe};
pub use languages::Language;
pub use model::{Capabilities, Config, Model, OptionError, Recognizer, SpeechOptions, Task};
pub use near_misses::near_misses;
pub use stream::{
    AudioBuffer, Event, Gap, Live, Recording, Segment, Stream, StreamOptions, TimedWord,
};
pub use window::{Ending, Fallback, Growth, Hypothesis, LanguageHint, Phrase, Window, Word};
