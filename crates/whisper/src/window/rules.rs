//! Which tokens may come next, and when decoding ends.

use sotto_nn::{Rules, select};
use sotto_text::Token;

use super::loops;
use crate::vocabulary::Vocabulary;

const NEVER: f32 = f32::NEG_INFINITY;

pub struct WindowRules<'a> {
    pub vocabulary: &'a Vocabulary,
    pub timestamps: bool,
    /// Tokens of text that come before the chosen ones.
    pub forced: usize,
    /// The most tokens to choose.
    pub limit: usize,
    pub seconds: f32,
}

impl WindowRules<'_> {
    /// If `chosen` has run into a loop, how many tokens of its text to keep.
    pub fn text_before_loop(&self, chosen: &[Token]) -> Option<usize> {
        let text: Vec<_> = chosen.iter().copied().filter(|&t| self.vocabulary.is_text(t)).collect();
        let suspect = loops::is_too_long(self.forced + text.len(), self.seconds);
        (suspect || chosen.len() >= self.limit).then(|| loops::length_before_repeats(&text))?
    }

    /// A phrase lies between two timestamps, the first comes first, and time moves forward.
    fn order_timestamps(&self, chosen: &[Token], logits: &mut [f32]) {
        let vocabulary = self.vocabulary;
        let (text, times) = logits.split_at_mut(vocabulary.first_timestamp() as usize);
        let time = |back: usize| vocabulary.timestamp(*chosen.iter().nth_back(back)?);
        let Some(latest) = chosen.iter().rev().find_map(|&token| vocabulary.timestamp(token))
        else {
            text.fill(NEVER);
            times.iter_mut().skip(vocabulary.latest_start as usize + 1).for_each(|t| *t = NEVER);
            return;
        };
        if time(0).is_none() {
            times[..=latest].fill(NEVER);
        } else if time(1).is_some() || chosen.len() == 1 {
            times.fill(NEVER);
        } else {
            text[..vocabulary.end as usize].fill(NEVER);
            times[..latest].fill(NEVER);
        }
        // The chance of a timestamp is spread over many tokens, so they count together.
        if select::log_sum_exp(times) > select::largest(text) {
            text.fill(NEVER);
        }
    }
}

impl Rules for WindowRules<'_> {
    fn restrict(&self, chosen: &[Token], logits: &mut [f32]) {
        let vocabulary = self.vocabulary;
        let is_first = self.forced == 0 && chosen.is_empty();
        let first = if is_first { &vocabulary.suppressed_first[..] } else { &[] };
        for &token in vocabulary.suppressed.iter().chain(first) {
            logits[token as usize] = NEVER;
        }
        let first_timestamp = vocabulary.first_timestamp() as usize;
        logits[vocabulary.end as usize + 1..first_timestamp].fill(NEVER);
        if self.timestamps {
            self.order_timestamps(chosen, logits);
        } else {
            logits[first_timestamp..].fill(NEVER);
        }
    }

    fn is_over(&self, chosen: &[Token]) -> bool {
        chosen.last() == Some(&self.vocabulary.end)
            || chosen.len() >= self.limit
            || self.text_before_loop(chosen).is_some()
    }
}
