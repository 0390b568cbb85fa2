//! From whatever was recorded to what a speech model reads. Nothing here knows about tensors.

mod filter_bank;
mod intake;
mod level;
mod mel;
mod resample;
mod voice;

pub use intake::{AudioError, Intake, SAMPLE_RATES};
pub use level::{audible, normalized, rms};
pub use mel::{HOP, LogMel, NemoLogMel};
pub use resample::Converter;
pub use voice::{FRAME, VoiceDetector};

/// The rate of all audio past the [`Intake`], in hertz.
pub const SAMPLE_RATE: usize = 16_000;
