//! Which tokens may come next, and when decoding ends.

use std::borrow::Cow;

use sotto_kernels::{Restriction, Timestamps};
use sotto_nn::Rules;
use sotto_text::Token;

use super::biasing::Biasing;
use super::loops;
use crate::whisper::vocabulary::Vocabulary;

pub struct WindowRules<'a> {
    pub vocabulary: &'a Vocabulary,
    pub timestamps: bool,
    /// Tokens of text that come before the chosen ones.
    pub forced: usize,
    /// The most tokens to choose.
    pub limit: usize,
    pub seconds: f32,
    pub biasing: Option<Biasing<'a>>,
}

impl WindowRules<'_> {
    /// If `chosen` has run into a loop, how many tokens of its text to keep.
    pub fn text_before_loop(&self, chosen: &[Token]) -> Option<usize> {
        let text: Vec<_> = chosen.iter().copied().filter(|&t| self.vocabulary.is_text(t)).collect();
        let suspect = loops::is_too_long(self.forced + text.len(), self.seconds);
        (suspect || chosen.len() >= self.limit).then(|| loops::length_before_repeats(&text))?
    }
}

impl Rules for WindowRules<'_> {
    fn restriction<'a>(&'a self, chosen: &'a [Token]) -> Restriction<'a> {
        let &Vocabulary { end, latest_start, .. } = self.vocabulary;
        let (first, is_first) =
            (self.vocabulary.first_timestamp(), self.forced + chosen.len() == 0);
        Restriction {
            allowed: Some(Cow::Borrowed(self.vocabulary.allowed(self.timestamps, is_first))),
            penalty: None,
            timestamps: self.timestamps.then_some(Timestamps {
                chosen: chosen.into(),
                first,
                end,
                latest_start,
            }),
        }
    }

    fn bonus(&self, chosen: &[Token]) -> f32 {
        self.biasing.as_ref().map_or(0.0, |biasing| biasing.bonus(chosen))
    }

    fn horizon(&self) -> usize {
        self.limit
    }

    fn is_over(&self, chosen: &[Token]) -> bool {
        chosen.last() == Some(&self.vocabulary.end)
            || chosen.len() >= self.limit
            || self.text_before_loop(chosen).is_some()
    }
}
