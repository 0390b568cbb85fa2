//! Voice activity, frame by frame.
//!
//! A small network says what sounds like a voice. It takes loud noise for one, and is slow to let
//! go after the last word, so a frame must also be loud beside the background and the speech.
//! Only ratios of loudness count, so a recording's gain changes nothing.

use earshot::Detector;

/// Samples in one decision: 16 ms.
pub const FRAME: usize = 256;

/// The background is the quietest moment of this many frames: 2 s.
const BACKGROUND_FRAMES: usize = 125;
const FADE_IN_FRAMES: u8 = 8;
/// The score that a frame needs, at so many times the background's power: 0, 5 and 9 dB.
const NEEDED_SCORES: [(f32, f32); 3] = [(0.0, 0.78), (3.2, 0.45), (8.0, 0.33)];
/// A voice has at least this share of the latest speech's power: -28 dB. Less is echo or breath.
const BELOW_SPEECH: f32 = 0.0016;
/// What is kept of the speech's power from one frame to the next: -6 dB a second.
const SPEECH_MEMORY: f32 = 0.978;
/// What is kept of the peak that sets the network's gain: -1 dB a second.
const PEAK_MEMORY: f32 = 0.998;
/// Far below one bit of 16-bit audio.
const SILENT_POWER: f32 = 1e-12;
/// The network's gain stops rising at this peak.
const SILENT_PEAK: f32 = 1e-4;
/// The pole of a high-pass filter near 200 Hz, which keeps rumble out of the power.
const HIGH_PASS: f32 = 0.92;

pub struct VoiceDetector {
    network: Box<Detector>,
    /// The last input and output of each of the filter's stages.
    filter: [(f32, f32); 2],
    last_power: f32,
    /// Frames since the last silent one.
    sounding: u8,
    /// The power of recent pairs of frames, in a ring.
    recent: [f32; BACKGROUND_FRAMES],
    next: usize,
    speech: f32,
    peak: f32,
}

impl Default for VoiceDetector {
    fn default() -> Self {
        Self {
            network: Detector::default_boxed(),
            filter: Default::default(),
            last_power: 0.0,
            sounding: 0,
            recent: [f32::INFINITY; BACKGROUND_FRAMES],
            next: 0,
            speech: 0.0,
            peak: 0.0,
        }
    }
}

impl VoiceDetector {
    pub fn is_voiced(&mut self, frame: &[f32; FRAME]) -> bool {
        let power = self.power(frame);
        let last = std::mem::replace(&mut self.last_power, power);
        // A muted or opening microphone says nothing about the room.
        self.sounding = if power > SILENT_POWER { self.sounding.saturating_add(1) } else { 0 };
        let is_heard = self.sounding > FADE_IN_FRAMES;
        self.recent[self.next] = if is_heard { power.midpoint(last) } else { f32::INFINITY };
        self.next = (self.next + 1) % BACKGROUND_FRAMES;
        let background = self.recent.into_iter().fold(f32::INFINITY, f32::min);

        let peak = frame.iter().fold(SILENT_PEAK, |peak, sample| peak.max(sample.abs()));
        self.peak = peak.max(self.peak * PEAK_MEMORY);
        let score = self.network.predict_f32(&frame.map(|sample| sample * 0.3 / self.peak));

        self.speech *= SPEECH_MEMORY;
        let passes = |(times, needed)| power / background >= times && score > needed;
        let is_voiced = power > SILENT_POWER.max(self.speech * BELOW_SPEECH)
            && NEEDED_SCORES.into_iter().any(passes);
        if is_voiced {
            self.speech = self.speech.max(power);
        }
        is_voiced
    }

    fn power(&mut self, frame: &[f32; FRAME]) -> f32 {
        let filtered = frame.iter().map(|&sample| {
            self.filter.iter_mut().fold(sample, |input, (last_input, output)| {
                // The offset keeps silence from decaying into slow subnormal numbers.
                *output = HIGH_PASS * (*output + (input - *last_input)) + 1e-12;
                *last_input = input;
                *output
            })
        });
        filtered.map(|sample| sample * sample).sum::<f32>() / FRAME as f32
    }
}
