//! Rewrites the text between added tokens.

use unicode_normalization::UnicodeNormalization;

use crate::escape::Letter;
use crate::vocabulary::SPACE;

#[derive(Default)]
pub struct Normalizer {
    pub lowercase: bool,
    pub compose: bool,
    /// Starts every stretch of text with SentencePiece's space.
    pub prepend: bool,
    /// Turns spaces into SentencePiece's.
    pub mark_spaces: bool,
}

impl Normalizer {
    pub fn apply(&self, text: &[Letter]) -> Vec<Letter> {
        let lowered = self.lowercase.then(|| {
            let lower = |&letter: &Letter| {
                letter.char.to_lowercase().map(move |char| Letter { char, ..letter })
            };
            Vec::from_iter(text.iter().flat_map(lower))
        });
        let text = lowered.as_deref().unwrap_or(text);
        let mut letters = Vec::with_capacity(text.len() + 1);
        if self.prepend && !text.is_empty() {
            letters.push(Letter::open(SPACE));
        }
        if self.compose {
            // Composing loses track of which letters were escaped, so all of them are.
            letters.extend(text.iter().map(|letter| letter.char).nfc().map(Letter::escaped));
        } else {
            letters.extend(text);
        }
        for letter in letters.iter_mut().filter(|letter| self.mark_spaces && letter.char == ' ') {
            letter.char = SPACE;
        }
        letters
    }
}

/// Which stretches of text get a leading space, if they have none, before they are cut into words.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Prefix {
    #[default]
    Never,
    First,
    Always,
}
