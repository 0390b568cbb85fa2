//! The commit rule: which words of live speech will not change again.

use sotto_text::Token;

use crate::asr::Word;
use crate::asr::time::ms;

/// A word this far behind the audio's end is committed if two passes agree on it.
const AGREED_LAG: i64 = ms(1400);
/// A word this far behind is committed whatever the last pass said.
pub const LONGEST_LAG: i64 = ms(1600);

/// The weight of each new word in the running mean of their log-probabilities.
const NEWEST_WEIGHT: f32 = 0.05;
/// Below this mean, as in noise, a greedy choice is often one that the next word would have undone.
const HARD: f32 = -0.35;

/// The latest words. The indices only move forward, and neither passes `committed`.
#[derive(Default)]
pub struct Words {
    all: Vec<Word>,
    /// Those before this are no longer in the window.
    in_window: usize,
    /// Those before this have been in a final update.
    released: usize,
    committed: usize,
    /// A running mean over the committed words.
    log_probability: f32,
}

impl Words {
    /// The committed words in the window, which the model is made to repeat.
    pub fn forced(&self) -> &[Word] {
        &self.all[self.in_window..self.committed]
    }

    pub fn tentative(&self) -> &[Word] {
        &self.all[self.committed..]
    }

    /// The committed words of the current update.
    pub fn stable(&self) -> &[Word] {
        &self.all[self.released..self.committed]
    }

    /// All words of the current update.
    pub fn shown(&self) -> &[Word] {
        &self.all[self.released..]
    }

    pub fn committed_until(&self) -> Option<i64> {
        self.all[..self.committed].last().map(|word| word.time.end)
    }

    /// Replaces the tentative words, and says how many of the new ones may be committed.
    pub fn revise(&mut self, latest: Vec<Word>, audio_end: i64) -> usize {
        let same = latest.iter().zip(self.tentative()).take_while(|(a, b)| a.text == b.text);
        // The last word may be cut off, and its punctuation depends on what follows.
        let agreed = same.count().min(latest.len().saturating_sub(1));
        let ripe = latest.iter().enumerate().take_while(|&(index, word)| {
            audio_end - word.time.end >= if index < agreed { AGREED_LAG } else { LONGEST_LAG }
        });
        let ripe = ripe.count();
        self.all.splice(self.committed.., latest);
        ripe
    }

    pub fn commit(&mut self, count: usize) {
        for word in &self.all[self.committed..][..count] {
            let newest = word.probability.max(f32::EPSILON).ln();
            self.log_probability += NEWEST_WEIGHT * (newest - self.log_probability);
        }
        self.committed += count;
    }

    /// Whether the model has lately been unsure of its words.
    pub fn are_hard(&self) -> bool {
        self.log_probability < HARD
    }

    /// Starts the next update after the committed words.
    pub fn release(&mut self) {
        self.released = self.committed;
        self.prune();
    }

    /// Takes the committed words that end by `time` out of the window.
    pub fn slide(&mut self, time: i64) {
        self.in_window += self.forced().iter().take_while(|word| word.time.end <= time).count();
        self.prune();
    }

    fn prune(&mut self) {
        let unused = self.in_window.min(self.released);
        self.all.drain(..unused);
        for index in [&mut self.in_window, &mut self.released, &mut self.committed] {
            *index -= unused;
        }
    }
}

pub fn tokens(words: &[Word]) -> Vec<Token> {
    words.iter().flat_map(|word| word.tokens.iter().copied()).collect()
}
