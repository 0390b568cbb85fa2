//! A reply as it is chosen: what may come next, what is said, and when it ends.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use sotto_kernels::{Restriction, TokenSet};
use sotto_nn::Rules;
use sotto_text::{Detokenizer, Token};

use super::{Chat, Sampling};

/// A grammar that a reply must follow.
pub trait Constraint {
    /// Token `t` may come next if bit `t % 32` of word `t / 32` is set. `None` ends the reply.
    fn allowed(&self) -> Option<Vec<u32>>;

    fn accept(&self, token: Token);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finish {
    Stop,
    Length,
}

pub enum Progress<'a> {
    /// This many of the prompt's tokens were found in the cache.
    Cached(usize),
    /// The rest of them have been read.
    Read,
    /// One more token, and the text that it settles.
    Token(&'a str),
    /// Text that was held back in case it began a stop string.
    Rest(&'a str),
}

pub struct Reply<'a> {
    pub chat: &'a Chat,
    pub prompt: &'a [Token],
    pub sampling: Sampling,
    pub limit: usize,
    pub constraint: Option<&'a dyn Constraint>,
    pub report: &'a dyn Fn(Progress),
    pub chosen: RefCell<Vec<Token>>,
    pub text: RefCell<Detokenizer>,
    pub finish: Cell<Finish>,
}

impl Reply<'_> {
    /// The prompt, then what has been chosen so far.
    pub fn tokens(&self) -> Vec<Token> {
        [self.prompt, &self.chosen.borrow()].concat()
    }

    pub fn end(self) -> Finish {
        if self.chosen.borrow().is_empty() {
            (self.report)(Progress::Read);
        }
        let mut text = self.text.into_inner();
        (self.report)(Progress::Rest(&text.finish()));
        if text.is_stopped() { Finish::Stop } else { self.finish.get() }
    }
}

impl Rules for Reply<'_> {
    fn restriction(&self, chosen: &[Token]) -> Restriction<'_> {
        let allowed = self.constraint.map(|constraint| constraint.allowed().unwrap_or_default());
        Restriction {
            allowed: allowed.map(|words| Cow::Owned(TokenSet(words))),
            penalty: self.sampling.penalty(self.prompt.iter().chain(chosen).copied()),
            timestamps: None,
        }
    }

    /// A grammar must see each token before it can say what follows.
    fn horizon(&self) -> usize {
        if self.constraint.is_some() { 0 } else { self.limit }
    }

    fn is_over(&self, chosen: &[Token]) -> bool {
        let (token, mut text) = (chosen[chosen.len() - 1], self.text.borrow_mut());
        if chosen.len() == 1 {
            (self.report)(Progress::Read);
        }
        self.chosen.borrow_mut().push(token);
        let is_end = self.chat.ends.contains(&token);
        if !is_end {
            self.constraint.inspect(|constraint| constraint.accept(token));
            (self.report)(Progress::Token(&text.push(&self.chat.tokenizer.bytes(token))));
        }
        if is_end || text.is_stopped() {
            self.finish.set(Finish::Stop);
        }
        self.finish.get() == Finish::Stop || chosen.len() >= self.limit
    }
}
