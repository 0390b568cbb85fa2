//! The part of a stream that is still needed, and where in it someone speaks.

use std::collections::VecDeque;

use sotto_audio::{FRAME, VoiceDetector, rms};

use crate::asr::Window;
use crate::asr::activity::{Frame, SURE, VoiceActivity};
use crate::asr::time::{Span, length, ms, overlap};

/// A burst of voice begins at the first of these probabilities, and lasts down to the second.
/// They are low, so that what the detector is unsure of is transcribed.
const ONSET: f32 = 0.35;
const OFFSET: f32 = 0.25;
/// A shorter sound is a click.
const SHORTEST_BURST: i64 = ms(64);
/// Sound at this share of the last 1.5 s of speech, -28 dB, is mostly breath and echo. It fills the
/// pauses unless it counts as voice only when the detector is sure, as it is of a distant speaker.
const FADED: f32 = 0.04;
const RECENT_FRAMES: usize = 48;
/// The detector lets go of a word up to this long after its sound has faded.
pub const HANGOVER: i64 = ms(256);

struct Scanned {
    probability: f32,
    /// The root mean square.
    level: f32,
}

type Detector = Box<dyn FnMut(&[f32; FRAME]) -> f32>;

pub struct AudioBuffer {
    start: i64,
    samples: VecDeque<f32>,
    probability: Detector,
    /// Without it, all the audio is transcribed, and only the checks of the text use the detector.
    vad: bool,
    /// The detector has seen the frames before this.
    scanned: i64,
    /// Where the voiced frames that lead up to `scanned` began.
    run: i64,
    recent: VecDeque<Scanned>,
    pub(super) activity: VoiceActivity,
}

impl AudioBuffer {
    pub fn new(vad: bool) -> Self {
        let mut detector = VoiceDetector::default();
        Self::with_detector(vad, move |frame| detector.probability(frame))
    }

    pub fn with_detector(
        vad: bool,
        probability: impl FnMut(&[f32; FRAME]) -> f32 + 'static,
    ) -> Self {
        let (samples, recent, activity) = Default::default();
        let probability = Box::new(probability);
        Self { start: 0, samples, probability, vad, scanned: 0, run: 0, recent, activity }
    }

    /// Adds samples. `on_voice` is told of a burst of voice each time that its end moves.
    pub(super) fn push(&mut self, samples: &[f32], mut on_voice: impl FnMut(Span)) {
        if self.samples.len() + samples.len() > self.samples.capacity() {
            // Doubling would leave many recordings with as much spare as they hold.
            self.samples.reserve_exact(samples.len() + self.samples.len() / 4);
        }
        self.samples.extend(samples);
        while self.scanned + FRAME as i64 <= self.end() {
            let first = (self.scanned - self.start) as usize;
            let time = self.scanned..self.scanned + FRAME as i64;
            let burst =
                self.scan(&std::array::from_fn(|at| self.samples[first + at]), time.clone());
            if let Some(voice) = if self.vad { burst } else { Some(time) } {
                on_voice(voice);
            }
        }
    }

    /// Takes the next frame, and gives the burst that it changes.
    fn scan(&mut self, samples: &[f32; FRAME], time: Span) -> Option<Span> {
        let (probability, level) = ((self.probability)(samples), rms(samples));
        let speech = self.recent.iter().filter(|frame| frame.probability >= SURE);
        let faded = FADED * speech.map(|frame| frame.level).fold(0.0, f32::max);
        let burst = self.run..time.start;
        let needed = match burst.is_empty() {
            _ if level < faded => SURE,
            true => ONSET,
            false => OFFSET,
        };
        self.scanned = time.end;
        let changed = if probability >= needed {
            self.activity.0.push_back(Frame { time, probability });
            Some(self.run..self.scanned).filter(|burst| length(burst) >= SHORTEST_BURST)
        } else {
            self.run = self.scanned;
            self.end_burst(burst, faded)
        };
        self.recent.push_back(Scanned { probability, level });
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_FRAMES));
        changed
    }

    /// Drops a click. Any other burst ends where its sound has `faded`, since the delay of a final
    /// update counts from there, but keeps at least half of itself.
    fn end_burst(&mut self, burst: Span, faded: f32) -> Option<Span> {
        let mut frames = self.recent.iter().rev().take(length(&burst) as usize / FRAME);
        // A distant speaker is quiet throughout, and keeps it all.
        let loud = frames.position(|frame| frame.level >= faded).unwrap_or(0);
        let hangover = ((loud * FRAME) as i64)
            .min(HANGOVER)
            .min(length(&burst) / 2 / FRAME as i64 * FRAME as i64);
        let is_click = length(&burst) < SHORTEST_BURST;
        let end = if is_click { burst.start } else { burst.end - hangover };
        while self.activity.0.pop_back_if(|frame| frame.time.start >= end).is_some() {}
        (!is_click).then_some(burst.start..end)
    }

    /// Ends the current burst, so that later voice starts another.
    pub(super) fn split(&mut self) {
        (self.scanned, self.run) = (self.end(), self.end());
    }

    pub(super) fn held(&self) -> Span {
        self.start..self.end()
    }

    pub(super) fn end(&self) -> i64 {
        self.start + self.samples.len() as i64
    }

    /// No burst that is yet to be found starts before this.
    pub(super) fn settled(&self) -> i64 {
        let may_be_click = self.vad && self.scanned - self.run < SHORTEST_BURST;
        if may_be_click { self.run } else { self.scanned }
    }

    /// The audio of `span` and its voice, with default settings.
    pub(super) fn window(&self, span: &Span) -> Window {
        let [start, end] = [span.start, span.end].map(|time| (time - self.start) as usize);
        Window {
            samples: self.samples.range(start..end).copied().collect(),
            voice: self.activity.excerpt(span),
            is_all_voice: !self.vad,
            ..Window::default()
        }
    }

    pub(super) fn has_speech(&self, span: &Span) -> bool {
        !self.vad || self.activity.has_speech(span)
    }

    pub(super) fn forget_before(&mut self, time: i64) {
        let time = time.clamp(self.start, self.scanned);
        self.samples.drain(..(time - self.start) as usize);
        self.activity.forget_before(time);
        self.start = time;
    }

    /// The parts of `span` that are to be transcribed, in order.
    pub(super) fn voice(&self, span: Span) -> Vec<Span> {
        let span = overlap(&span, &(0..self.settled()));
        match self.vad {
            true => self.activity.bursts(&span, 1),
            false => Vec::from_iter((!span.is_empty()).then_some(span)),
        }
    }

    /// Where the first of those parts starts.
    pub(super) fn first_voice(&self, span: Span) -> Option<i64> {
        let span = overlap(&span, &(0..self.settled()));
        match self.vad {
            true => self.activity.frames(&span).next().map(|frame| frame.time.start),
            false => (!span.is_empty()).then_some(span.start),
        }
    }
}
