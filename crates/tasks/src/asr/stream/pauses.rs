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
    /// The same for it and for those that it continues or is continued by.
    turn: u64,
    /// The caller has been told that its turn has started, and so is owed a final update.
    pub is_announced: bool,
}

pub struct Utterances {
    end_silence: i64,
    turns: u64,
    /// Those with no final text yet. Only the last can be open.
    pub waiting: VecDeque<Utterance>,
}

impl Utterances {
    pub fn new(end_silence: i64) -> Self {
        Self { end_silence, turns: 0, waiting: VecDeque::new() }
    }

    /// Takes a burst that has begun, or whose end has moved.
    pub fn add_burst(&mut self, burst: Range<i64>) {
        self.silent_until(burst.start);
        let (turn, is_announced) = match self.open() {
            Some(open) if burst.start - open.voice.end < LONG_SILENCE => {
                open.voice.end = burst.end;
                return;
            }
            Some(open) => {
                (open.closed, open.is_continued) = (Some(burst.start), true);
                (open.turn, open.is_announced)
            }
            None => (self.turns + 1, false),
        };
        self.turns = turn;
        let (closed, is_continued) = (None, false);
        self.waiting.push_back(Utterance {
            voice: burst,
            closed,
            is_continued,
            turn,
            is_announced,
        });
    }

    /// Marks the turn of the utterance at `index` as announced.
    pub fn announce(&mut self, index: usize) {
        let turn = self.waiting[index].turn;
        self.waiting.iter_mut().for_each(|other| other.is_announced |= other.turn == turn);
    }

    /// Records that no new burst starts before `time`.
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
