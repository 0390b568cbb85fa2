//! The power in each mel band of one frame.

use std::sync::Arc;

use realfft::num_complex::Complex32;
use realfft::{RealFftPlanner, RealToComplex};

use crate::SAMPLE_RATE;

/// One triangle of the filter bank, without its zeros.
struct Filter {
    first: usize,
    weights: Vec<f32>,
}

pub struct FilterBank {
    fft: Arc<dyn RealToComplex<f32>>,
    filters: Vec<Filter>,
}

/// A bank with the buffers for its transform.
pub struct Analyzer<'a> {
    bank: &'a FilterBank,
    input: Vec<f32>,
    spectrum: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl FilterBank {
    pub fn new(bins: usize, fft: usize) -> Self {
        Self {
            fft: RealFftPlanner::new().plan_fft_forward(fft),
            filters: (0..bins).map(|bin| filter(bin, bins, fft)).collect(),
        }
    }

    pub fn bins(&self) -> usize {
        self.filters.len()
    }

    pub fn analyzer(&self) -> Analyzer<'_> {
        let (input, spectrum) = (self.fft.make_input_vec(), self.fft.make_output_vec());
        Analyzer { bank: self, input, spectrum, scratch: self.fft.make_scratch_vec() }
    }
}

impl Analyzer<'_> {
    /// Writes the powers of a windowed `frame`, padded with zeros to the transform's length.
    pub fn powers(&mut self, frame: impl Iterator<Item = f32>, out: &mut [f32]) {
        let Self { bank, input, spectrum, scratch } = self;
        input.fill(0.0);
        input.iter_mut().zip(frame).for_each(|(input, sample)| *input = sample);
        bank.fft
            .process_with_scratch(input, spectrum, scratch)
            .expect("the buffers are the transform's own");
        for (out, filter) in out.iter_mut().zip(&bank.filters) {
            let band = filter.weights.iter().zip(&spectrum[filter.first..]);
            *out = band.map(|(weight, bin)| weight * bin.norm_sqr()).sum();
        }
    }
}

/// Slaney's triangles: linear below 1 kHz, logarithmic above, each of unit area.
fn filter(bin: usize, bins: usize, fft: usize) -> Filter {
    let (nyquist, log_step) = (SAMPLE_RATE as f64 / 2.0, 6.4f64.ln() / 27.0);
    let top = 15.0 + (nyquist / 1000.0).ln() / log_step;
    let [low, centre, high] = [0, 1, 2].map(|edge| {
        let mel = top * (bin + edge) as f64 / (bins + 1) as f64;
        if mel < 15.0 { mel * 200.0 / 3.0 } else { 1000.0 * ((mel - 15.0) * log_step).exp() }
    });
    let spacing = SAMPLE_RATE as f64 / fft as f64;
    let first = (low / spacing).ceil() as usize;
    let weights = (first..=(high / spacing) as usize).map(|index| {
        let hertz = index as f64 * spacing;
        let height = ((hertz - low) / (centre - low)).min((high - hertz) / (high - centre));
        (height * 2.0 / (high - low)) as f32
    });
    Filter { first, weights: weights.collect() }
}
