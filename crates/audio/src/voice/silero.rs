//! Silero VAD's network for 16 kHz: a spectrogram, four convolutions and an LSTM.

use std::f32::consts::TAU;
use std::sync::{Arc, LazyLock};

use realfft::{RealFftPlanner, RealToComplex};
use wide::f32x4;

use super::linear::Linear;

/// Samples in one decision: 32 ms.
pub const FRAME: usize = 512;
/// Samples of the frame before that the network also reads.
pub const CONTEXT: usize = 64;
const FFT: usize = 256;
const STRIDE: usize = 128;
const HIDDEN: usize = 128;

static SILERO: LazyLock<Silero> = LazyLock::new(Silero::load);

pub struct Silero {
    fft: Arc<dyn RealToComplex<f32>>,
    window: [f32; FFT],
    encoder: [Conv1d; 4],
    weight_ih: Linear,
    weight_hh: Linear,
    final_conv: Linear,
}

/// What one frame adds to the LSTM's gates, whatever its state.
pub struct Features(Vec<f32>);

pub struct LstmState {
    hidden: [f32; HIDDEN],
    cell: [f32; HIDDEN],
}

impl Default for LstmState {
    fn default() -> Self {
        Self { hidden: [0.0; HIDDEN], cell: [0.0; HIDDEN] }
    }
}

impl Silero {
    pub fn shared() -> &'static Self {
        &SILERO
    }

    fn load() -> Self {
        let packed = &mut &include_bytes!(concat!(env!("OUT_DIR"), "/silero.bin"))[..];
        let shapes = [(FFT / 2 + 1, 128, 1), (128, 64, 2), (64, 64, 2), (64, HIDDEN, 1)];
        Self {
            fft: RealFftPlanner::new().plan_fft_forward(FFT),
            window: std::array::from_fn(|at| 0.5 - 0.5 * (TAU * at as f32 / FFT as f32).cos()),
            encoder: shapes.map(|(inputs, outputs, stride)| Conv1d {
                linear: Linear::read(packed, 3 * inputs, outputs),
                stride,
            }),
            weight_ih: Linear::read(packed, HIDDEN, 4 * HIDDEN),
            weight_hh: Linear::read(packed, HIDDEN, 4 * HIDDEN),
            final_conv: Linear::read(packed, HIDDEN, 1),
        }
    }

    pub fn encode(&self, samples: &[f32; CONTEXT + FRAME]) -> Features {
        let x = self.encoder.iter().fold(self.spectrogram(samples), |x, conv| conv.forward(&x));
        Features(self.weight_ih.forward(&x[0]))
    }

    /// Takes one step of the LSTM, and gives the probability of speech.
    pub fn decode(&self, Features(features): &Features, state: &mut LstmState) -> f32 {
        let mut gates = self.weight_hh.forward(&state.hidden);
        gates.iter_mut().zip(features).for_each(|(gate, feature)| *gate += feature);
        let gates = gates.as_chunks().0;
        let units = state.hidden.as_chunks_mut().0.iter_mut().zip(state.cell.as_chunks_mut().0);
        for (index, (hidden, cell)) in units.enumerate() {
            let [input, forget, candidate, output] =
                [0, 1, 2, 3].map(|gate| f32x4::from_array(gates[gate * HIDDEN / 4 + index]));
            let next =
                sigmoid(forget) * f32x4::from_array(*cell) + sigmoid(input) * tanh(candidate);
            (*hidden, *cell) = ((sigmoid(output) * tanh(next)).to_array(), next.to_array());
        }
        let logit = self.final_conv.forward(&state.hidden.map(relu))[0];
        1.0 / (1.0 + (-logit).exp())
    }

    /// Four steps of magnitudes. The signal is mirrored at its end.
    fn spectrogram(&self, samples: &[f32; CONTEXT + FRAME]) -> Vec<Vec<f32>> {
        let mirrored = samples.iter().rev().skip(1).take(CONTEXT);
        let padded = Vec::from_iter(samples.iter().chain(mirrored).copied());
        let (mut spectrum, mut scratch) = (self.fft.make_output_vec(), self.fft.make_scratch_vec());
        let step = |part: &[f32]| {
            let mut input = Vec::from_iter(part.iter().zip(&self.window).map(|(x, w)| x * w));
            self.fft
                .process_with_scratch(&mut input, &mut spectrum, &mut scratch)
                .expect("the buffers are the transform's own");
            spectrum.iter().map(|bin| bin.norm_sqr().sqrt()).collect()
        };
        padded.windows(FFT).step_by(STRIDE).map(step).collect()
    }
}

/// Three taps with one step of padding, then a rectifier.
struct Conv1d {
    linear: Linear,
    stride: usize,
}

impl Conv1d {
    /// `x` is `[steps, channels]`.
    fn forward(&self, x: &[Vec<f32>]) -> Vec<Vec<f32>> {
        let at = |centre: usize| {
            let mut patch = vec![[0.0; 3]; x[0].len()];
            for tap in 0..3 {
                let Some(step) = x.get((centre + tap).wrapping_sub(1)) else { continue };
                patch.iter_mut().zip(step).for_each(|(taps, &value)| taps[tap] = value);
            }
            self.linear.forward(patch.as_flattened()).into_iter().map(relu).collect()
        };
        (0..x.len()).step_by(self.stride).map(at).collect()
    }
}

fn relu(x: f32) -> f32 {
    if x > 0.0 { x } else { 0.0 }
}

/// The clamp keeps the exponential in range, and the state out of slow subnormal numbers.
fn sigmoid(x: f32x4) -> f32x4 {
    let x = x.fast_max(f32x4::splat(-30.0)).fast_min(f32x4::splat(30.0));
    f32x4::ONE / (f32x4::ONE + (-x).exp())
}

fn tanh(x: f32x4) -> f32x4 {
    sigmoid(x + x) * 2.0 - 1.0
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rounding the weights costs the most at the edges of words.
    #[test]
    fn agrees_with_pytorch() {
        let fixture = include_str!("../../../../tests/reference/fixtures/voice.json");
        let expected: Vec<f32> = serde_json::from_str(fixture).unwrap();
        let phrase = include_bytes!("../../../models/src/whisper/padding.pcm").as_chunks().0.iter();
        let mut samples = vec![0.0; CONTEXT + 8 * FRAME];
        samples.extend(phrase.map(|&bytes| f32::from(i16::from_le_bytes(bytes)) / 32_768.0));
        samples.resize(CONTEXT + expected.len() * FRAME, 0.0);

        let (silero, mut state) = (Silero::shared(), LstmState::default());
        let frames = samples.array_windows().step_by(FRAME);
        let actual = frames.map(|frame| silero.decode(&silero.encode(frame), &mut state));
        let errors = Vec::from_iter(actual.zip(&expected).map(|(a, b)| (a - b).abs()));
        let mean = errors.iter().sum::<f32>() / expected.len() as f32;
        assert!(mean < 0.005 && errors.iter().all(|&error| error < 0.05), "{errors:?}");
    }
}
