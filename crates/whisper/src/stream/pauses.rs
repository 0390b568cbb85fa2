//! Where live utterances begin and end.

use std::collections::VecDeque;
use std::ops::Range;

use super::LONG_SILENCE;

/// Bursts of voice with no long pause between them.
#[derive(Clone, Debug)]
pub struct Utterance {
    pub voice: Range<i64>,
    /// Where it was found to be over. No audio after this belongs to it.
    pub closed: Option<i64>,
    /// It goes on after a long silence, as the next one in the queue.
    pub is_continued: bool,
}

pub struct Utterances {
    end_silence: i64,
    /// Those with no final text yet. Only the last can be open.
    pub waiting: VecDeque<Utterance>,
}

impl Utterances {
    pub fn new(end_silence: i64) -> Self {
        Self { end_silence, waiting: VecDeque::new() }
    }

    /// Takes a burst that has begun or grown, and says whether it starts an utterance.
    pub fn hear(&mut self, burst: Range<i64>) -> bool {
        self.silent_until(burst.start);
        let next = Utterance { voice: burst.clone(), closed: None, is_continued: false };
        let Some(open) = self.open() else {
            self.waiting.push_back(next);
            return true;
        };
        if burst.start - open.voice.end < LONG_SILENCE {
            open.voice.end = burst.end;
        } else {
            (open.closed, open.is_continued) = (Some(burst.start), true);
            self.waiting.push_back(next);
        }
        false
    }

    /// Takes the news that no new burst starts before `time`.
    pub fn silent_until(&mut self, time: i64) {
        let end_silence = self.end_silence.max(1);
        if let Some(open) = self.open().filter(|open| time - open.voice.end >= end_silence) {
            open.closed = Some(open.voice.end + end_silence);
        }
    }

    pub fn close(&mut self, time: i64) {
        if let Some(open) = self.open() {
            open.closed = Some(time);
        }
    }

    fn open(&mut self) -> Option<&mut Utterance> {
        self.waiting.back_mut().filter(|last| last.closed.is_none())
    }
}
