//! Byte-pair encoding of one word.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use crate::vocabulary::{Alphabet, Kind, SPACE, Vocabulary, fallback_byte, spell_bytes};
use crate::{Token, TokenizerError};

/// Merging takes some forty bytes for each byte of a word, so a longer one is merged in parts. That
/// can add a token at each cut, in a text that is already far longer than a usual context.
const LONGEST_WORD: usize = 1 << 20;

/// Each token's id by its spelling.
pub type Ids<'a> = HashMap<&'a str, Token>;

/// The rank of each pair that merges, lowest first, and the token that it makes.
pub struct Merges(HashMap<(Token, Token), (u32, Token)>);

impl Merges {
    pub fn from_pairs<'a>(
        ids: &Ids,
        pairs: impl ExactSizeIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, TokenizerError> {
        let (mut merges, mut joined) = (HashMap::with_capacity(pairs.len()), String::new());
        for (rank, (left, right)) in (0..).zip(pairs) {
            joined.clear();
            joined.extend([left, right]);
            let [Some(&a), Some(&b), Some(&made)] = [left, right, &joined].map(|s| ids.get(s))
            else {
                return Err(TokenizerError::Merge(format!("{left} {right}")));
            };
            merges.insert((a, b), (rank, made));
        }
        Ok(Self(merges))
    }

    /// SentencePiece's rule: any two tokens that spell a third merge, at that token's rank.
    pub fn from_ranks(ids: &Ids, rank: impl Fn(Token) -> u32) -> Self {
        // Finding a token's halves is quadratic in its length. Real ones have up to 16 characters.
        const LONGEST: usize = 512;
        let mut merges = HashMap::new();
        for (spelling, &made) in ids.iter().filter(|(spelling, _)| spelling.len() <= LONGEST) {
            for (left, right) in
                spelling.char_indices().skip(1).map(|(at, _)| spelling.split_at(at))
            {
                if let (Some(&a), Some(&b)) = (ids.get(left), ids.get(right)) {
                    merges.insert((a, b), (rank(made), made));
                }
            }
        }
        Self(merges)
    }
}

/// A merge written as one string, with a space between its halves.
pub fn halves(merge: &str) -> (&str, &str) {
    merge.split_once(' ').unwrap_or((merge, ""))
}

#[derive(Default)]
pub struct Options {
    /// A word that is a token is that token, whatever the merges would make of it.
    pub whole_words: bool,
    pub byte_fallback: bool,
    /// Stands for a character that has no token. Without it the character is dropped.
    pub unknown: Option<Token>,
    pub fuse_unknown: bool,
}

pub struct Bpe {
    letters: HashMap<char, Token>,
    fallback: [Option<Token>; 256],
    /// In the order of their spellings. Empty unless whole words are looked up.
    words: Vec<Token>,
    merges: Merges,
    options: Options,
}

/// A token in a word, linked to its neighbours' places.
#[derive(Clone, Copy)]
struct Link {
    token: Token,
    before: u32,
    after: u32,
}

/// The token of a link that was merged into the one before it.
const GONE: Token = Token::MAX;

impl Bpe {
    pub fn new(vocabulary: &Vocabulary, ids: &Ids, mut merges: Merges, options: Options) -> Self {
        // Text must never add up to a control token.
        let is_text = |token| !matches!(vocabulary.get(token), Some((_, Kind::Control)));
        merges.0.retain(|_, &mut (_, made)| is_text(made));
        let (mut letters, mut fallback, mut words) = (HashMap::new(), [None; 256], Vec::new());
        for (&spelling, &token) in ids.iter().filter(|&(_, &token)| is_text(token)) {
            if let Ok(letter) = spelling.parse() {
                letters.insert(letter, token);
            }
            if let Some(byte) = fallback_byte(spelling).filter(|_| options.byte_fallback) {
                fallback[usize::from(byte)] = Some(token);
            }
            if options.whole_words {
                words.push(token);
            }
        }
        words.sort_unstable_by_key(|&token| vocabulary.get(token).map(|entry| entry.0));
        Self { letters, fallback, words, merges, options }
    }

    pub fn encode(&self, vocabulary: &Vocabulary, mut word: &str, tokens: &mut Vec<Token>) {
        while word.len() > LONGEST_WORD {
            let start = &word[..word.floor_char_boundary(LONGEST_WORD)];
            let end = start.rfind(SPACE).filter(|&at| at > LONGEST_WORD / 2).unwrap_or(start.len());
            self.encode(vocabulary, &word[..end], tokens);
            word = &word[end..];
        }
        let word: &str = match vocabulary.alphabet {
            Alphabet::Bytes => &spell_bytes(word.as_bytes()),
            Alphabet::Characters => word,
        };
        let spelling = |&token: &Token| vocabulary.get(token).map(|entry| entry.0);
        match self.words.binary_search_by_key(&Some(word), spelling) {
            Ok(place) => tokens.push(self.words[place]),
            Err(_) => tokens.extend(self.merge(self.spell(word))),
        }
    }

    /// The word's tokens before any merge.
    fn spell(&self, word: &str) -> Vec<Token> {
        let mut tokens = Vec::new();
        for (at, letter) in word.char_indices() {
            let bytes = word[at..][..letter.len_utf8()].bytes();
            let bytes = bytes.map(|byte| self.fallback[usize::from(byte)]);
            if let Some(&token) = self.letters.get(&letter) {
                tokens.push(token);
            } else if bytes.clone().all(|token| token.is_some()) {
                tokens.extend(bytes.flatten());
            } else if !self.options.fuse_unknown || tokens.last() != self.options.unknown.as_ref() {
                tokens.extend(self.options.unknown);
            }
        }
        tokens
    }

    /// Merges the lowest-ranked pair, the leftmost of equals, until none is left.
    fn merge(&self, tokens: Vec<Token>) -> impl Iterator<Item = Token> {
        let link =
            |(at, token): (u32, _)| Link { token, before: at.wrapping_sub(1), after: at + 1 };
        let mut links: Vec<_> = (0..).zip(tokens).map(link).collect();
        let pair = |links: &[Link], at: u32| {
            let left = links.get(at as usize)?;
            self.merges.0.get(&(left.token, links.get(left.after as usize)?.token)).copied()
        };
        let entry = |links: &[Link], at| pair(links, at).map(|(rank, _)| Reverse((rank, at)));
        let mut queue: BinaryHeap<_> =
            (0..links.len() as u32).filter_map(|at| entry(&links, at)).collect();
        while let Some(Reverse((rank, at))) = queue.pop() {
            // An entry is stale once either of its tokens has merged with another.
            let Some((_, token)) = pair(&links, at).filter(|now| now.0 == rank) else { continue };
            let Link { before, after: right, .. } = links[at as usize];
            let after = links[right as usize].after;
            links[right as usize].token = GONE;
            links[at as usize] = Link { token, before, after };
            if let Some(next) = links.get_mut(after as usize) {
                next.before = at;
            }
            queue.extend([before, at].into_iter().filter_map(|at| entry(&links, at)));
        }
        links.into_iter().map(|link| link.token).filter(|&token| token != GONE)
    }
}
