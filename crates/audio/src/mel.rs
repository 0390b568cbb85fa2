//! Whisper's log-mel spectrogram.

use std::f64::consts::TAU;
use std::sync::Arc;

use realfft::{RealFftPlanner, RealToComplex};

use crate::SAMPLE_RATE;

/// Samples between frames.
pub const HOP: usize = 160;
const FFT: usize = 400;
/// Decades kept below the loudest bin.
const DYNAMIC_RANGE: f32 = 8.0;
const LOWEST_POWER: f32 = 1e-10;

/// One triangle of the filter bank, without its zeros.
struct Filter {
    first: usize,
    weights: Vec<f32>,
}

pub struct LogMel {
    fft: Arc<dyn RealToComplex<f32>>,
    window: Vec<f32>,
    filters: Vec<Filter>,
}

impl LogMel {
    pub fn new(bins: usize) -> Self {
        let hann = |i| (0.5 - 0.5 * (TAU * i as f64 / FFT as f64).cos()) as f32;
        Self {
            fft: RealFftPlanner::new().plan_fft_forward(FFT),
            window: (0..FFT).map(hann).collect(),
            filters: (0..bins).map(|bin| filter(bin, bins)).collect(),
        }
    }

    /// `[frames, bins]` for `samples`, padded with zeros to `frames * HOP`.
    pub fn compute(&self, samples: &[f32], frames: usize) -> Vec<f32> {
        let bins = self.filters.len();
        let mut mel = vec![LOWEST_POWER.log10(); frames * bins];
        let (mut input, mut spectrum) = (self.fft.make_input_vec(), self.fft.make_output_vec());
        let mut scratch = self.fft.make_scratch_vec();
        let sounding = (samples.len() + FFT / 2).div_ceil(HOP);
        for (frame, out) in mel.chunks_exact_mut(bins).take(sounding).enumerate() {
            for (i, (input, window)) in input.iter_mut().zip(&self.window).enumerate() {
                // Frames are centred, and the signal is mirrored at both ends.
                let last = frames * HOP - 1;
                let at = last.abs_diff(last.abs_diff((frame * HOP + i).abs_diff(FFT / 2)));
                *input = window * samples.get(at).unwrap_or(&0.0);
            }
            self.fft
                .process_with_scratch(&mut input, &mut spectrum, &mut scratch)
                .expect("the buffers are the transform's own");
            for (out, filter) in out.iter_mut().zip(&self.filters) {
                let band = filter.weights.iter().zip(&spectrum[filter.first..]);
                let power: f32 = band.map(|(weight, bin)| weight * bin.norm_sqr()).sum();
                *out = power.max(LOWEST_POWER).log10();
            }
        }
        let floor = mel.iter().copied().fold(f32::MIN, f32::max) - DYNAMIC_RANGE;
        for value in &mut mel {
            *value = (value.max(floor) + 4.0) / 4.0;
        }
        mel
    }
}

/// Slaney's triangles: linear below 1 kHz, logarithmic above, each of unit area.
fn filter(bin: usize, bins: usize) -> Filter {
    let (nyquist, log_step) = (SAMPLE_RATE as f64 / 2.0, 6.4f64.ln() / 27.0);
    let top = 15.0 + (nyquist / 1000.0).ln() / log_step;
    let [low, centre, high] = [0, 1, 2].map(|edge| {
        let mel = top * (bin + edge) as f64 / (bins + 1) as f64;
        if mel < 15.0 { mel * 200.0 / 3.0 } else { 1000.0 * ((mel - 15.0) * log_step).exp() }
    });
    let spacing = SAMPLE_RATE as f64 / FFT as f64;
    let first = (low / spacing).ceil() as usize;
    let weights = (first..=(high / spacing) as usize).map(|index| {
        let hertz = index as f64 * spacing;
        let height = ((hertz - low) / (centre - low)).min((high - hertz) / (high - centre));
        (height * 2.0 / (high - low)) as f32
    });
    Filter { first, weights: weights.collect() }
}
