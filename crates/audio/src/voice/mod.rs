//! The probability of speech, frame by frame, from Silero VAD.
//!
//! Loudness never rules speech out. It only sets the network's gain, so that a distant voice is
//! found as a near one is, and a recording's gain changes nothing.

mod linear;
mod silero;

pub use self::silero::FRAME;
use self::silero::{CONTEXT, LstmState, Silero};
use crate::level::rms;

/// The RMS level that the loudest recent frame is brought to.
const TARGET: f32 = 0.07;
/// What is kept of that frame's level from one frame to the next: -30 dB a second.
const RELEASE: f32 = 0.895;
/// The level is never more than 40 dB over the frame's own, so a bang is soon forgotten.
const WIDEST_RANGE: f32 = 100.0;
/// The gain stops rising at this level, which is below one bit of 16-bit audio.
const QUIETEST: f32 = 1e-5;
/// A burst of speech has begun above the first of these probabilities, and ended below the second.
const BURST: [f32; 2] = [0.5, 0.15];

/// The LSTM learns to take a sound that keeps coming back for background, and so misses a
/// string of digits or a repeated word. A second state, which is cleared after each burst, detects
/// those. The first is better in noise, so a frame gets the higher of their probabilities.
pub struct VoiceDetector {
    samples: [f32; CONTEXT + FRAME],
    level: f32,
    lasting: LstmState,
    recent: LstmState,
    is_in_burst: bool,
}

impl Default for VoiceDetector {
    fn default() -> Self {
        Self {
            samples: [0.0; CONTEXT + FRAME],
            level: 0.0,
            lasting: LstmState::default(),
            recent: LstmState::default(),
            is_in_burst: false,
        }
    }
}

impl VoiceDetector {
    pub fn probability(&mut self, frame: &[f32; FRAME]) -> f32 {
        self.samples.copy_within(FRAME.., 0);
        self.samples[CONTEXT..].copy_from_slice(frame);
        let own = rms(&self.samples);
        self.level = (self.level * RELEASE).min(own * WIDEST_RANGE).max(own).max(QUIETEST);
        let (silero, gain) = (Silero::shared(), TARGET / self.level);
        let features = silero.encode(&self.samples.map(|sample| sample * gain));

        let lasting = silero.decode(&features, &mut self.lasting);
        let recent = silero.decode(&features, &mut self.recent);
        if self.is_in_burst && recent < BURST[1] {
            (self.recent, self.is_in_burst) = (LstmState::default(), false);
        }
        self.is_in_burst |= recent > BURST[0];
        lasting.max(recent)
    }
}
