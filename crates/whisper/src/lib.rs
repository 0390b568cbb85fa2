//! Whisper, in three layers: the network, one window of audio, and a stream of any length.
//!
//! The streams, [`Recording`] and [`Live`], hold no model and no clock. Each is a [`Stream`] that
//! asks for a [`Window`] to be heard and is told the answer, which a [`Recogniser`] gives and
//! [`transcribe`] checks against the voice.

mod activity;
mod config;
mod coverage;
mod error;
mod ggml;
mod languages;
mod model;
mod network;
pub mod openai;
mod stream;
mod time;
mod vocabulary;
mod window;

pub use activity::VoiceActivity;
pub use config::Config;
pub use coverage::{Covered, transcribe};
pub use error::{LoadError, OptionError};
pub use ggml::from_ggml;
pub use languages::Language;
pub use model::{Encoded, Whisper};
pub use stream::{Event, Gap, Live, Recording, Segment, Stream, StreamOptions, Tape, TimedWord};
pub use window::{
    Effort, Ending, Growth, Heard, Phrase, Recogniser, SpeechOptions, Spoken, Task, Window, Word,
};
