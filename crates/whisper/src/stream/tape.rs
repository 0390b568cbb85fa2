//! The part of a stream that is still needed, and where in it someone speaks.

use std::collections::VecDeque;
use std::ops::Range;

use sotto_audio::{FRAME, VoiceDetector};

use super::ms;
use crate::Word;

/// A shorter sound is a click.
const SHORTEST_BURST: i64 = ms(48);
/// A longer silence does not fall inside a word.
const LONGEST_STOP: i64 = ms(200);

type Detector = Box<dyn FnMut(&[f32; FRAME]) -> bool>;

pub struct Tape {
    start: i64,
    samples: VecDeque<f32>,
    is_voiced: Detector,
    /// The detector has seen the frames before this.
    scanned: i64,
    /// Where the voiced frames that lead up to `scanned` began.
    run: i64,
    bursts: VecDeque<Range<i64>>,
}

impl Tape {
    /// Without `vad`, all of it counts as speech.
    pub fn new(vad: bool) -> Self {
        let mut detector = VoiceDetector::default();
        Self::with_detector(move |frame| !vad || detector.is_voiced(frame))
    }

    pub fn with_detector(is_voiced: impl FnMut(&[f32; FRAME]) -> bool + 'static) -> Self {
        let (samples, bursts) = (VecDeque::new(), VecDeque::new());
        Self { start: 0, samples, is_voiced: Box::new(is_voiced), scanned: 0, run: 0, bursts }
    }

    /// Adds samples. `on_voice` is told of a burst of voice each time that it grows.
    pub(super) fn push(&mut self, samples: &[f32], mut on_voice: impl FnMut(Range<i64>)) {
        self.samples.extend(samples);
        while self.scanned + FRAME as i64 <= self.end() {
            let first = (self.scanned - self.start) as usize;
            let frame = std::array::from_fn(|index| self.samples[first + index]);
            self.scanned += FRAME as i64;
            if !(self.is_voiced)(&frame) {
                self.run = self.scanned;
            } else if self.scanned - self.run >= SHORTEST_BURST {
                self.bursts.pop_back_if(|burst| burst.start == self.run);
                self.bursts.push_back(self.run..self.scanned);
                on_voice(self.run..self.scanned);
            }
        }
    }

    /// Ends the current burst, so that later voice starts another.
    pub(super) fn split(&mut self) {
        (self.scanned, self.run) = (self.end(), self.end());
    }

    pub(super) fn held(&self) -> Range<i64> {
        self.start..self.end()
    }

    pub(super) fn end(&self) -> i64 {
        self.start + self.samples.len() as i64
    }

    /// No burst that is yet to be found starts before this.
    pub(super) fn settled(&self) -> i64 {
        if self.scanned - self.run < SHORTEST_BURST { self.run } else { self.scanned }
    }

    pub(super) fn samples(&self, range: &Range<i64>) -> Vec<f32> {
        let [start, end] = [range.start, range.end].map(|time| (time - self.start) as usize);
        self.samples.range(start..end).copied().collect()
    }

    pub(super) fn forget_before(&mut self, time: i64) {
        let time = time.clamp(self.start, self.scanned);
        self.samples.drain(..(time - self.start) as usize);
        self.bursts.drain(..self.bursts.partition_point(|burst| burst.end < time));
        self.start = time;
    }

    /// The voiced parts of `range`, in order.
    pub(super) fn voice(&self, range: Range<i64>) -> impl Iterator<Item = Range<i64>> {
        let first = self.bursts.partition_point(|burst| burst.end <= range.start);
        let bursts = self.bursts.range(first..);
        let parts = bursts.map(move |burst| burst.start.max(range.start)..burst.end.min(range.end));
        parts.take_while(|part| !part.is_empty())
    }

    pub(super) fn voiced_length(&self, range: Range<i64>) -> i64 {
        self.voice(range).map(|part| part.end - part.start).sum()
    }

    /// `range` without the silence at its ends.
    pub(super) fn trimmed(&self, range: Range<i64>) -> Option<Range<i64>> {
        self.voice(range).reduce(|first, last| first.start..last.end)
    }

    /// Moves aligned words from the time of their `window` to the stream's, and none before
    /// `earliest`. Alignment spreads words over the pauses beside them, which this undoes.
    pub(super) fn place(&self, words: &mut [Word], window: &Range<i64>, earliest: i64) {
        for word in words {
            let [start, end] = [word.time.start, word.time.end]
                .map(|time| (window.start + time).min(window.end).max(earliest));
            let parts: Vec<_> = self.voice(start..end).collect();
            let clusters = parts.chunk_by(|a, b| b.start - a.end < LONGEST_STOP);
            let clusters = clusters.map(|parts| parts[0].start..parts[parts.len() - 1].end);
            word.time = clusters.max_by_key(|time| time.end - time.start).unwrap_or(start..end);
        }
    }
}
