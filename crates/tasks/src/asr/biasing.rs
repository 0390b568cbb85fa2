//! Contextual biasing: a bonus for text that spells one of the caller's words or phrases.
//!
//! The phrases are a trie of characters, so it serves any tokenizer and any way to split a word. A
//! match earns its bonus letter by letter, which keeps it in a beam search, and loses it all again
//! unless the whole phrase follows, up to a word's end.

use std::collections::HashMap;

use crate::asr::words::is_unspaced;

/// The first letter earns nothing, since it would bring in too many beams. Nor do those after this many more.
const EARNING_LETTERS: f32 = 8.0;
/// Each phrase of a longer list is less likely to be said, and more likely to resemble what was. So
/// beyond this many phrases, so many more letters earn nothing for each factor of e.
const SHORT_LIST: (f32, f32) = (50.0, 0.6);
/// What a match loses for a letter that lacks its listed capital.
const MISCASED: f32 = 0.5;
/// A letter in a script without spaces stands for a syllable, and earns as much as this many.
const SYLLABLE: f32 = 2.5;
/// What stands for any run of spaces and punctuation.
const BREAK: char = ' ';
const ROOT: u32 = 0;

pub struct ContextGraph {
    edges: HashMap<(u32, char), u32>,
    /// For each node, whether a phrase ends there.
    ends: Vec<bool>,
    /// In nats, for each letter.
    weight: f32,
    /// The letters at a phrase's start that earn nothing.
    unpaid: f32,
}

/// How far some text has come in a graph.
#[derive(Clone, Debug, Default)]
pub struct ContextState {
    /// What whole phrases have earned.
    settled: f32,
    /// How many of those have earned something.
    found: usize,
    matches: Vec<Match>,
    /// The last character, unless that was a break.
    previous: Option<char>,
    /// The start of a character that the next token goes on with.
    pending: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Match {
    node: u32,
    letters: f32,
    /// Beyond what is settled.
    earned: f32,
}

impl ContextState {
    /// With that of a phrase that has only begun.
    pub fn bonus(&self) -> f32 {
        self.settled + self.matches.iter().map(|it| it.earned).fold(0.0, f32::max)
    }
}

impl ContextGraph {
    /// There is none if no phrase has a letter. `weight` is the bonus for each letter.
    pub fn new(phrases: &[String], weight: f32) -> Option<Self> {
        let (mut edges, mut ends) = (HashMap::new(), vec![false]);
        for phrase in phrases {
            let words = phrase.split(is_break).filter(|word| !word.is_empty());
            let letters = words.flat_map(|word| [BREAK].into_iter().chain(word.chars())).skip(1);
            let last = letters.fold(ROOT, |node, letter| {
                *edges.entry((node, letter)).or_insert_with(|| {
                    ends.push(false);
                    ends.len() as u32 - 1
                })
            });
            ends[last as usize] = last != ROOT;
        }
        let count = ends.iter().filter(|&&ends| ends).count() as f32;
        let unpaid = 1.0 + SHORT_LIST.1 * (count / SHORT_LIST.0).max(1.0).ln();
        (count > 0.0).then_some(Self { edges, ends, weight, unpaid })
    }

    /// The state after a token with these `bytes`.
    pub fn advance(&self, state: &ContextState, bytes: &[u8]) -> ContextState {
        let mut state = state.clone();
        let text = [&std::mem::take(&mut state.pending), bytes].concat();
        for chunk in text.utf8_chunks() {
            chunk.valid().chars().for_each(|letter| self.take(&mut state, letter));
            state.pending = chunk.invalid().to_vec();
        }
        state
    }

    /// The bonus of a text that ends here.
    pub fn final_bonus(&self, state: &ContextState) -> f32 {
        self.advance(state, b" ").settled
    }

    /// How many times `text` has one of the phrases.
    pub fn count_in(&self, text: &str) -> usize {
        self.advance(&ContextState::default(), format!("{text} ").as_bytes()).found
    }

    fn take(&self, state: &mut ContextState, letter: char) {
        let letter = Some(letter).filter(|&letter| !is_break(letter));
        let previous = std::mem::replace(&mut state.previous, letter);
        if previous.or(letter).is_none() {
            return;
        }
        let is_boundary = [previous, letter].iter().any(|it| it.is_none_or(is_unspaced));
        if is_boundary {
            let whole = state.matches.iter().filter(|it| self.ends[it.node as usize]);
            let earned = whole.map(|it| it.earned).fold(0.0, f32::max);
            state.settled += earned;
            state.found += usize::from(earned > 0.0);
            state.matches.iter_mut().for_each(|it| it.earned = (it.earned - earned).max(0.0));
            state.matches.extend(letter.map(|_| Match::default()));
        }
        let letter = letter.unwrap_or(BREAK);
        let length = if is_unspaced(letter) { SYLLABLE } else { f32::from(letter != BREAK) };
        let [lower, upper] = [letter.to_lowercase().next(), letter.to_uppercase().next()];
        // Any word may start a sentence, but a name that lacks its capital is another word, or misspelled.
        let listed = [
            (Some(letter), 0.0),
            (lower.filter(|&it| it != letter), 0.0),
            (upper.filter(|&it| it != letter), MISCASED),
        ];
        for Match { node, letters, earned } in std::mem::take(&mut state.matches) {
            let counted = |letters: f32| letters.clamp(self.unpaid, self.unpaid + EARNING_LETTERS);
            let gain = self.weight * (counted(letters + length) - counted(letters));
            state.matches.extend(listed.iter().filter_map(|&(listed, cost)| {
                let node = *self.edges.get(&(node, listed?))?;
                Some(Match { node, letters: letters + length, earned: earned + gain - cost })
            }));
        }
    }
}

/// A combining mark is part of its word, as in Devanagari.
fn is_break(letter: char) -> bool {
    let is_mark =
        matches!(letter, '\u{300}'..='\u{36f}' | '\u{900}'..='\u{963}' | '\u{980}'..='\u{109f}');
    !letter.is_alphanumeric() && !is_mark
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(phrases: &[&str]) -> ContextGraph {
        ContextGraph::new(&Vec::from_iter(phrases.iter().map(|&it| it.into())), 1.0).unwrap()
    }

    /// It must be the same wherever tokens split the text.
    fn bonus(graph: &ContextGraph, text: &str) -> f32 {
        let [whole, by_bytes] = [text.len(), 1].map(|size| {
            let advance = |state, bytes| graph.advance(&state, bytes);
            graph.final_bonus(&text.as_bytes().chunks(size).fold(ContextState::default(), advance))
        });
        assert_eq!(whole, by_bytes);
        whole
    }

    #[test]
    fn only_whole_phrases_keep_their_bonus() {
        let menu = graph(&["mocha", "light roast", "Łódź"]);
        assert_eq!(menu.advance(&ContextState::default(), b" a moc").bonus(), 2.0);
        for text in [" a mock", " mochas", " amocha", " light rose", " light"] {
            assert_eq!(bonus(&menu, text), 0.0, "{text}");
        }
        assert_eq!(bonus(&menu, " Mocha, please, in Łódź"), 7.0);
        assert_eq!(bonus(&menu, " a light-roast mocha."), 12.0);
        assert_eq!(menu.count_in("a light roast mocha"), 2);
    }

    #[test]
    fn overlapping_phrases_earn_once() {
        let menu = graph(&["coffee", "big coffee", "coffee cup"]);
        assert_eq!(bonus(&menu, " big coffee"), 8.0);
        assert_eq!(bonus(&menu, " coffee cup"), 8.0);
        assert_eq!(bonus(&menu, " coffee cut"), 5.0);
    }

    #[test]
    fn listed_capitals_are_favoured_and_some_scripts_need_no_spaces() {
        let names = graph(&["WebGPU", "東京"]);
        assert!(bonus(&names, " WebGPU") > bonus(&names, " webgpu"));
        assert!(bonus(&names, " webgpu") > 0.0);
        assert_eq!(bonus(&names, "私は東京に"), 4.0);
    }

    #[test]
    fn a_list_with_no_letters_is_no_graph() {
        assert!(ContextGraph::new(&["".into(), " ?! ".into()], 1.0).is_none());
    }
}
