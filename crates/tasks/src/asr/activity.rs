//! Where in some audio there is a voice, and how sure the detector is of it.
//!
//! There are two grades. *Voice* is whatever may be speech, and all of it is transcribed. *Speech*
//! is voice that the detector is sure of, and all of it must get words or be reported as a gap.

use std::collections::VecDeque;

use crate::asr::time::{Span, length, ms, overlap, shifted};

/// The detector is sure of a frame with this probability.
pub const SURE: f32 = 0.85;
/// Nearly every spoken word reaches this probability, and little music or noise does.
const CLEAR: f32 = 0.97;
/// The sure frames of the shortest word.
const SHORTEST_WORD: i64 = ms(96);
/// More clear frames than a burst of music has.
const BEYOND_DOUBT: i64 = ms(192);
/// A longer silence does not fall inside a word.
pub const LONGEST_STOP: i64 = ms(150);

#[derive(Clone, Debug)]
pub struct Frame {
    pub time: Span,
    pub probability: f32,
}

/// The voiced frames, in order.
#[derive(Clone, Debug, Default)]
pub struct VoiceActivity(pub(crate) VecDeque<Frame>);

impl VoiceActivity {
    /// The frames in `span`, cut to it.
    pub fn frames(&self, span: &Span) -> impl Iterator<Item = Frame> + use<'_> {
        let (first, span) = (self.0.partition_point(|it| it.time.end <= span.start), span.clone());
        let cut = move |frame: &Frame| Frame { time: overlap(&frame.time, &span), ..*frame };
        self.0.range(first..).map(cut).take_while(|frame| !frame.time.is_empty())
    }

    /// The voiced parts of `span`, joined across silences shorter than `pause`.
    pub fn bursts(&self, span: &Span, pause: i64) -> Vec<Span> {
        let mut bursts = Vec::<Span>::new();
        for Frame { time, .. } in self.frames(span) {
            match bursts.last_mut() {
                Some(last) if time.start - last.end < pause => last.end = time.end,
                _ => bursts.push(time),
            }
        }
        bursts
    }

    /// `span` without the silence at its ends.
    pub fn trimmed(&self, span: &Span) -> Option<Span> {
        self.bursts(span, i64::MAX).pop()
    }

    /// `span` with half of the pause on each side, up to `most`.
    pub fn with_pauses(&self, span: &Span, most: i64) -> Span {
        let before = self.trimmed(&(span.start - 2 * most..span.start));
        let after = self.trimmed(&(span.end..span.end + 2 * most));
        let start = before.map_or(span.start - most, |voice| voice.end.midpoint(span.start));
        start..after.map_or(span.end + most, |voice| voice.start.midpoint(span.end))
    }

    pub fn voiced_length(&self, span: &Span) -> i64 {
        self.length_above(0.0, span)
    }

    /// The length of the frames that the detector is sure of.
    pub fn speech_length(&self, span: &Span) -> i64 {
        self.length_above(SURE, span)
    }

    /// Whether the detector is sure of much of the voice in `span`, and of enough for a word.
    pub fn is_likely_speech(&self, span: &Span) -> bool {
        let sure = self.speech_length(span);
        sure >= SHORTEST_WORD && 5 * sure >= 2 * self.voiced_length(span)
    }

    /// Whether `span` is worth a second try. Speech under loud music looks no surer than the music.
    pub fn may_have_speech(&self, span: &Span) -> bool {
        let sure = self.speech_length(span);
        sure >= 3 * SHORTEST_WORD || (sure >= SHORTEST_WORD && self.length_above(CLEAR, span) > 0)
    }

    pub fn has_speech(&self, span: &Span) -> bool {
        self.bursts(span, LONGEST_STOP).iter().any(|burst| {
            let clear = self.length_above(CLEAR, burst);
            clear >= BEYOND_DOUBT || (clear > 0 && self.is_likely_speech(burst))
        })
    }

    fn length_above(&self, probability: f32, span: &Span) -> i64 {
        let frames = self.frames(span).filter(|frame| frame.probability >= probability);
        frames.map(|frame| length(&frame.time)).sum()
    }

    /// That of `span` alone, in times from its start.
    pub fn excerpt(&self, span: &Span) -> Self {
        let from_start = |frame: Frame| Frame { time: shifted(&frame.time, -span.start), ..frame };
        Self(self.frames(span).map(from_start).collect())
    }

    pub(crate) fn forget_before(&mut self, time: i64) {
        self.0.drain(..self.0.partition_point(|frame| frame.time.end < time));
    }
}
