//! The pipeline: added tokens, normalizing, words, merges.

use std::collections::HashMap;

use crate::added::{AddedToken, Matcher};
use crate::bpe::Bpe;
use crate::escape::{Escaper, Letter, unescape};
use crate::normalizer::{Normalizer, Prefix};
use crate::split::{Split, words};
use crate::vocabulary::{Alphabet, Kind, SPACE, Vocabulary};
use crate::{Token, TokenizerError};

/// Far beyond any context, and short enough for the work to fit in wasm's memory.
const LONGEST_TEXT: usize = 16 << 20;

/// What a file says is done to text around the merges.
#[derive(Default)]
pub struct Pipeline {
    pub normalizer: Normalizer,
    pub prefix: Prefix,
    pub splits: Vec<Split>,
    /// The tokens that go before and after a raw prompt.
    pub before: Vec<Token>,
    pub after: Vec<Token>,
}

pub struct Tokenizer {
    vocabulary: Vocabulary,
    bpe: Bpe,
    pipeline: Pipeline,
    /// The added tokens that are looked for before normalizing, and those after.
    early: Matcher,
    late: Matcher,
    added: HashMap<String, Token>,
    escaper: Escaper,
}

impl Tokenizer {
    pub(crate) fn new(
        vocabulary: Vocabulary,
        bpe: Bpe,
        pipeline: Pipeline,
        mut tokens: Vec<AddedToken>,
    ) -> Result<Self, TokenizerError> {
        let mut around = pipeline.before.iter().chain(&pipeline.after);
        if let Some(&id) = around.find(|&&id| vocabulary.get(id).is_none()) {
            return Err(TokenizerError::Id(id));
        }
        // Some checkpoints leave the tokens of their roles unmarked.
        for token in &mut tokens {
            let is_between =
                |[a, b]: [&str; 2]| token.content.starts_with(a) && token.content.ends_with(b);
            token.special |= [["<|", "|>"], ["<｜", "｜>"]].into_iter().any(is_between);
        }
        let added = tokens.iter().map(|token| (token.content.clone(), token.id)).collect();
        let controls = tokens.iter().filter(|token| token.special && !token.content.is_empty());
        let escaper = Escaper::new(controls.map(|token| token.content.clone()).collect());
        let (mut early, mut late) = (Matcher::default(), Matcher::default());
        for token in tokens {
            let spelling: Vec<_> = token.content.chars().map(Letter::open).collect();
            // Composed text is all escaped, so control tokens are looked for before that.
            if token.normalized && !(token.special && pipeline.normalizer.compose) {
                late.insert(&pipeline.normalizer.apply(&spelling), token);
            } else {
                early.insert(&spelling, token);
            }
        }
        Ok(Self { vocabulary, bpe, pipeline, early, late, added, escaper })
    }

    /// Encodes plain text: an added token spelled out in it, control or not, stays text.
    pub fn encode(&self, text: &str) -> Result<Vec<Token>, TokenizerError> {
        let letters: Vec<_> = bounded(text)?.chars().map(Letter::open).collect();
        let mut tokens = Vec::new();
        self.encode_words(&self.pipeline.normalizer.apply(&letters), true, &mut tokens);
        Ok(tokens)
    }

    /// Encodes a completion prompt, with the model's BOS. Control tokens spelled in it count.
    pub fn encode_raw(&self, text: &str) -> Result<Vec<Token>, TokenizerError> {
        let letters: Vec<_> = bounded(text)?.chars().map(Letter::open).collect();
        let Pipeline { before, after, .. } = &self.pipeline;
        Ok([&before[..], &self.encode_letters(&letters), after].concat())
    }

    /// Prepares a message's content for a chat template whose output goes to [`Self::encode_chat`].
    pub fn escape_special_tokens(&self, content: &str) -> String {
        self.escaper.apply(content)
    }

    /// Encodes a chat that was rendered from escaped messages. Control tokens count only in the
    /// template's own text, and no BOS is added.
    pub fn encode_chat(&self, rendered: &str) -> Result<Vec<Token>, TokenizerError> {
        Ok(self.encode_letters(&unescape(bounded(rendered)?)))
    }

    /// One more than the highest id. A model may have more rows than this.
    pub fn size(&self) -> usize {
        self.vocabulary.size()
    }

    /// A token as the vocabulary spells it, such as `Ġthe` or `<|im_end|>`.
    pub fn spelling(&self, token: Token) -> Option<&str> {
        self.vocabulary.get(token).filter(|entry| entry.1 != Kind::Unused).map(|entry| entry.0)
    }

    pub fn is_control(&self, token: Token) -> bool {
        matches!(self.vocabulary.get(token), Some((_, Kind::Control)))
    }

    /// A token's bytes, which may be part of a character. Control and unknown tokens have none.
    pub fn bytes(&self, token: Token) -> Vec<u8> {
        self.vocabulary.bytes(token)
    }

    /// The control token, or other added token, with this spelling, such as `<|en|>`.
    pub fn control(&self, spelling: &str) -> Option<Token> {
        self.added.get(spelling).copied()
    }

    pub(crate) fn encode_letters(&self, text: &[Letter]) -> Vec<Token> {
        let mut tokens = Vec::new();
        for (outer, token) in self.early.split(text) {
            let normal = self.pipeline.normalizer.apply(&text[outer.clone()]);
            for (inner, token) in self.late.split(&normal) {
                let is_first = outer.start == 0 && inner.start == 0;
                self.encode_words(&normal[inner], is_first, &mut tokens);
                tokens.extend(token);
            }
            tokens.extend(token);
        }
        tokens
    }

    fn encode_words(&self, text: &[Letter], is_first: bool, tokens: &mut Vec<Token>) {
        if text.is_empty() {
            return;
        }
        let Pipeline { prefix, splits, .. } = &self.pipeline;
        let space = if self.vocabulary.alphabet == Alphabet::Bytes { ' ' } else { SPACE };
        let mut text: String = text
            .iter()
            .map(|letter| if letter.char == ' ' { space } else { letter.char })
            .collect();
        let is_prefixed = *prefix == Prefix::Always || *prefix == Prefix::First && is_first;
        if is_prefixed && !text.starts_with(space) {
            text.insert(0, space);
        }
        words(splits, &text, &mut |word| self.bpe.encode(&self.vocabulary, word, tokens));
    }
}

fn bounded(text: &str) -> Result<&str, TokenizerError> {
    if text.len() > LONGEST_TEXT { Err(TokenizerError::TooLong(text.len())) } else { Ok(text) }
}
