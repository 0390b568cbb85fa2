//! The log-mel spectrograms that Whisper and NeMo's models read.

use std::f64::consts::TAU;

use crate::filter_bank::FilterBank;

/// Samples between frames.
pub const HOP: usize = 160;
/// Samples in a frame.
const WINDOW: usize = 400;

fn hann(period: usize) -> Vec<f32> {
    (0..WINDOW).map(|i| (0.5 - 0.5 * (TAU * i as f64 / period as f64).cos()) as f32).collect()
}

/// Whisper's.
pub struct LogMel {
    bank: FilterBank,
    window: Vec<f32>,
}

impl LogMel {
    /// Decades kept below the loudest bin.
    const DYNAMIC_RANGE: f32 = 8.0;
    const LOWEST_POWER: f32 = 1e-10;

    pub fn new(bins: usize) -> Self {
        Self { bank: FilterBank::new(bins, WINDOW), window: hann(WINDOW) }
    }

    /// `[frames, bins]` for `samples`, padded with zeros to `frames * HOP`.
    pub fn compute(&self, samples: &[f32], frames: usize) -> Vec<f32> {
        let (bins, mut analyzer) = (self.bank.bins(), self.bank.analyzer());
        let mut mel = vec![Self::LOWEST_POWER.log10(); frames * bins];
        let sounding = (samples.len() + WINDOW / 2).div_ceil(HOP);
        for (frame, out) in mel.chunks_exact_mut(bins).take(sounding).enumerate() {
            let windowed = self.window.iter().enumerate().map(|(i, window)| {
                // Frames are centred, and the signal is mirrored at both ends.
                let last = frames * HOP - 1;
                let at = last.abs_diff(last.abs_diff((frame * HOP + i).abs_diff(WINDOW / 2)));
                window * samples.get(at).unwrap_or(&0.0)
            });
            analyzer.powers(windowed, out);
            out.iter_mut().for_each(|power| *power = power.max(Self::LOWEST_POWER).log10());
        }
        let floor = mel.iter().copied().fold(f32::MIN, f32::max) - Self::DYNAMIC_RANGE;
        for value in &mut mel {
            *value = (value.max(floor) + 4.0) / 4.0;
        }
        mel
    }
}

/// NeMo's: of pre-emphasized audio, with each bin brought to a mean of 0 and a deviation of 1.
pub struct NemoLogMel {
    bank: FilterBank,
    window: Vec<f32>,
}

impl NemoLogMel {
    pub const FFT: usize = 512;
    const PREEMPHASIS: f32 = 0.97;
    /// What is added to a power, and to a deviation, to keep it from zero.
    const GUARDS: (f32, f64) = (1.0 / (1 << 24) as f32, 1e-5);

    pub fn new(bins: usize) -> Self {
        Self { bank: FilterBank::new(bins, Self::FFT), window: hann(WINDOW - 1) }
    }

    /// `[samples / HOP, bins]`. A deviation takes two frames, so there must be that many.
    pub fn compute(&self, samples: &[f32]) -> Vec<f32> {
        let (bins, frames) = (self.bank.bins(), samples.len() / HOP);
        let (mut mel, mut analyzer) = (vec![0.0; frames * bins], self.bank.analyzer());
        let emphasized = |at: usize| {
            let before = samples.get(at.wrapping_sub(1)).unwrap_or(&0.0);
            samples.get(at).map_or(0.0, |sample| sample - Self::PREEMPHASIS * before)
        };
        for (frame, out) in mel.chunks_exact_mut(bins).enumerate() {
            // Frames are centred, so the first ones wrap round to the zeros beyond the signal.
            let windowed = (frame * HOP..).zip(&self.window);
            let windowed = windowed.map(|(at, it)| it * emphasized(at.wrapping_sub(WINDOW / 2)));
            analyzer.powers(windowed, out);
            out.iter_mut().for_each(|power| *power = (*power + Self::GUARDS.0).ln());
        }
        for bin in 0..bins {
            let values = || mel[bin..].iter().step_by(bins).map(|&value| f64::from(value));
            let mean = values().sum::<f64>() / frames as f64;
            let variance =
                values().map(|it| (it - mean).powi(2)).sum::<f64>() / (frames - 1) as f64;
            let deviation = variance.sqrt() + Self::GUARDS.1;
            for value in mel[bin..].iter_mut().step_by(bins) {
                *value = ((f64::from(*value) - mean) / deviation) as f32;
            }
        }
        mel
    }
}
