//! The bonus that a call's vocabulary gives to Whisper's tokens.

use std::cell::RefCell;

use sotto_tasks::asr::{ContextGraph, ContextState};
use sotto_text::Token;

use crate::whisper::vocabulary::Vocabulary;

/// The bonus for each letter of a listed phrase, in nats. With more, whisper-tiny hears them in other words.
pub const WEIGHT: f32 = 0.7;
/// The tokens that each beam may go on with. The bonus cannot bring in one that is less likely.
pub const CANDIDATES: usize = 16;

pub struct Biasing<'a> {
    graph: &'a ContextGraph,
    vocabulary: &'a Vocabulary,
    /// After the forced text, which may have begun a phrase.
    start: ContextState,
    /// The last beam that was asked about, since all its candidates are asked about in turn.
    beam: RefCell<(Vec<Token>, ContextState)>,
}

impl<'a> Biasing<'a> {
    pub fn new(graph: &'a ContextGraph, vocabulary: &'a Vocabulary, forced: &[Token]) -> Self {
        let (start, beam) = Default::default();
        let empty = Self { graph, vocabulary, start, beam };
        let start = empty.after(&empty.start, forced);
        Self { beam: RefCell::new((Vec::new(), start.clone())), start, ..empty }
    }

    pub fn bonus(&self, chosen: &[Token]) -> f32 {
        let Some((&last, before)) = chosen.split_last() else { return 0.0 };
        let (tokens, state) = &mut *self.beam.borrow_mut();
        if tokens != before {
            (*tokens, *state) = (before.to_vec(), self.after(&self.start, before));
        }
        let bonus = match last == self.vocabulary.end {
            true => self.graph.final_bonus(state),
            false => self.after(state, &[last]).bonus(),
        };
        bonus - self.start.bonus()
    }

    fn after(&self, state: &ContextState, tokens: &[Token]) -> ContextState {
        let text = tokens.iter().filter(|&&token| self.vocabulary.is_text(token));
        let bytes = Vec::from_iter(text.flat_map(|&token| self.vocabulary.tokenizer.bytes(token)));
        self.graph.advance(state, &bytes)
    }
}
