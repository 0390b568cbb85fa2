//! Finds the tokens that are matched whole, before the text is cut into words.

use std::collections::HashMap;
use std::ops::Range;

use serde::Deserialize;

use crate::Token;
use crate::escape::Letter;
use crate::split::is_word;
use crate::vocabulary::{Kind, Vocabulary};

/// An entry of tokenizer.json's `added_tokens`.
#[derive(Clone, Default, Deserialize)]
pub struct AddedToken {
    pub id: Token,
    pub content: String,
    #[serde(default)]
    pub special: bool,
    /// It is looked for after normalizing, not before.
    #[serde(default)]
    pub normalized: bool,
    #[serde(default)]
    pub single_word: bool,
    /// It swallows the whitespace before it.
    #[serde(default)]
    pub lstrip: bool,
    #[serde(default)]
    pub rstrip: bool,
}

impl AddedToken {
    /// Those that a vocabulary marks as added or control tokens.
    pub fn all_of(vocabulary: &Vocabulary) -> Vec<Self> {
        let added =
            vocabulary.iter().filter(|token| matches!(token.2, Kind::Added | Kind::Control));
        let added = added.map(|(id, spelling, kind)| Self {
            id,
            content: spelling.into(),
            special: kind == Kind::Control,
            ..Self::default()
        });
        added.collect()
    }
}

/// A trie of spellings, whose root is node 0.
#[derive(Default)]
pub struct Matcher {
    edges: HashMap<(usize, char), usize>,
    ends: HashMap<usize, AddedToken>,
}

impl Matcher {
    pub fn insert(&mut self, spelling: &[Letter], token: AddedToken) {
        let end = spelling.iter().fold(0, |node, letter| {
            let fresh = self.edges.len() + 1;
            *self.edges.entry((node, letter.char)).or_insert(fresh)
        });
        self.ends.insert(end, token);
    }

    /// Each stretch of ordinary text, which may be empty, and the token after it.
    pub fn split(&self, text: &[Letter]) -> Vec<(Range<usize>, Option<Token>)> {
        let is_blank = |letter: &&Letter| letter.char.is_whitespace();
        let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
        while at < text.len() {
            let Some((token, end)) = self.longest(text, at) else {
                at += 1;
                continue;
            };
            let before = text[start..at].iter().rev().take_while(|l| token.lstrip && is_blank(l));
            parts.push((start..at - before.count(), Some(token.id)));
            start = end + text[end..].iter().take_while(|l| token.rstrip && is_blank(l)).count();
            at = start;
        }
        parts.push((start..text.len(), None));
        parts
    }

    /// The longest token that starts here, and its end. No control token has an escaped letter.
    fn longest(&self, text: &[Letter], start: usize) -> Option<(&AddedToken, usize)> {
        let in_word = |at: usize| text.get(at).is_some_and(|letter| is_word(letter.char));
        let (mut node, mut escaped, mut found) = (0, false, None);
        for (end, letter) in (start + 1..).zip(&text[start..]) {
            let Some(&next) = self.edges.get(&(node, letter.char)) else { break };
            (node, escaped) = (next, escaped || letter.is_escaped);
            let Some(token) = self.ends.get(&node) else { continue };
            let inside_word = token.single_word && (in_word(start.wrapping_sub(1)) || in_word(end));
            if !(inside_word || token.special && escaped) {
                found = Some((token, end));
            }
        }
        found
    }
}
