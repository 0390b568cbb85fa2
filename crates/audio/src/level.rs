use crate::SAMPLE_RATE;

/// The RMS level that the loudest stretch is brought to: that of speech recorded well.
const TARGET: f32 = 0.15;
/// Below this, soft sounds sink under the floor of a log-mel spectrogram.
const QUIET: f32 = 0.05;
const STRETCH: usize = SAMPLE_RATE / 10;
/// Below the last bit of 24-bit audio.
const SILENT: f32 = 1e-7;

/// `samples` at a fixed loudness, so that the recording's gain does not change the text.
/// There is none for silence.
pub fn normalized(samples: &[f32]) -> Option<Vec<f32>> {
    amplified(samples, |loudest| TARGET / loudest)
}

/// As [`normalized`], for a model that takes any ordinary loudness alike: only quiet audio is raised.
pub fn audible(samples: &[f32]) -> Option<Vec<f32>> {
    amplified(samples, |loudest| loudest.clamp(QUIET, 1.0) / loudest)
}

/// `gain` is given the level of the loudest stretch.
fn amplified(samples: &[f32], gain: fn(f32) -> f32) -> Option<Vec<f32>> {
    let energy = |stretch: &[f32]| stretch.iter().map(|sample| sample * sample).sum::<f32>();
    let loudest = (samples.chunks(STRETCH).map(energy).fold(0.0, f32::max) / STRETCH as f32).sqrt();
    let gain = gain(loudest);
    (loudest > SILENT).then(|| samples.iter().map(|sample| sample * gain).collect())
}

/// The root mean square.
pub fn rms(samples: &[f32]) -> f32 {
    (samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len().max(1) as f32).sqrt()
}
