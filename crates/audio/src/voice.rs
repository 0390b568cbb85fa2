//! Voice activity, frame by frame.

use earshot::Detector;

/// Samples in one decision: 16 ms.
pub const FRAME: usize = 256;

pub struct VoiceDetector {
    detector: Box<Detector>,
    peak: f32,
    voiced: bool,
}

impl Default for VoiceDetector {
    fn default() -> Self {
        Self { detector: Detector::default_boxed(), peak: 0.0, voiced: false }
    }
}

impl VoiceDetector {
    pub fn is_voiced(&mut self, frame: &[f32; FRAME]) -> bool {
        let peak = frame.iter().fold(0.0, |peak: f32, sample| peak.max(sample.abs()));
        self.peak = peak.max(self.peak * 0.999).max(1e-3);
        let score = self.detector.predict_f32(&frame.map(|sample| sample * 0.5 / self.peak));
        self.voiced = score > 0.5;
        self.voiced
    }
}
