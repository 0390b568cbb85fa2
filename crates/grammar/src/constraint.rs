//! One reply's way through a schema.

use llguidance::earley::Parser;
use llguidance::toktrie::SimpleVob;

use crate::error::{GrammarError, Result};
use crate::vocabulary::Vocabulary;

pub struct Constraint {
    vocabulary: Vocabulary,
    parser: Parser,
    complete: bool,
}

impl Constraint {
    pub(crate) fn new(vocabulary: Vocabulary, parser: Parser) -> Self {
        Self { vocabulary, parser, complete: false }
    }

    /// The tokens that may come next: token `t` is bit `t % 32` of word `t / 32`. The ends are
    /// among them exactly when the JSON is whole.
    pub fn allowed(&mut self) -> Result<Vec<u32>> {
        let trie = self.vocabulary.tokens.tok_trie();
        let words = trie.vocab_size().div_ceil(32);
        let mut mask = if self.complete { trie.alloc_token_set() } else { self.continuations()? };
        if self.parser.is_accepting() {
            self.vocabulary.ends.iter().for_each(|&end| mask.allow_token(end));
        }
        if mask.is_zero() {
            return Err(GrammarError::NoToken);
        }
        Ok(mask.as_slice()[..words].to_vec())
    }

    /// A token that is not allowed is refused, and changes nothing.
    pub fn accept(&mut self, token: u32) -> Result<()> {
        self.check()?;
        if self.vocabulary.ends.contains(&token) && self.parser.is_accepting() {
            self.complete = true;
            return Ok(());
        }
        let trie = self.vocabulary.tokens.tok_trie();
        let bytes = if (token as usize) < trie.vocab_size() { trie.token(token) } else { &[] };
        if self.complete || bytes.is_empty() || self.parser.validate_tokens(&[token]) == 0 {
            return self.check().and(Err(GrammarError::Token(token)));
        }
        self.parser.apply_token(bytes, token).map_err(|_| GrammarError::TooComplex)?;
        self.complete = self.parser.is_accepting() && self.continuations()?.is_zero();
        Ok(())
    }

    /// Whether nothing but an end can follow.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    fn continuations(&mut self) -> Result<SimpleVob> {
        self.check()?;
        let mask = self.parser.compute_bias(&*self.vocabulary.slices, &[]);
        self.check().map(|()| mask)
    }

    /// The parser fails only by running into one of its limits, and then for good.
    fn check(&self) -> Result<()> {
        self.parser.get_error().map_or(Ok(()), |_| Err(GrammarError::TooComplex))
    }
}
