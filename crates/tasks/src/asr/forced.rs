//! Forced text, for a model that cannot be made to go on from it.
//!
//! Such a model transcribes the whole window, and the words that the forced text already has are
//! taken off the front. Those may be spelled or split another way this time, or be missing, so they
//! are found by their letters and their times together.

use crate::asr::distance::{Distance, letters};
use crate::asr::time::{middle, ms};
use crate::asr::{Window, Word};

/// How far a word's time may differ between two passes. Each such time that a word lies on the wrong side
/// of the forced text's end costs as much as a letter.
pub const DRIFT: i64 = ms(80);

/// Where the forced text ends, if `window` has any.
pub fn end(window: &Window) -> Option<i64> {
    let end = window.growth.map_or(window.checked, |it| window.checked.min(it.settled as i64));
    (!window.forced.is_empty()).then_some(end)
}

/// How many of `words` the forced `text` of `window` stands for.
pub fn repeated(words: &[Word], text: &str, window: &Window) -> usize {
    let Some(end) = end(window) else { return 0 };
    let forced = Vec::from_iter(letters(text));
    let mut distance = Distance::to(&forced);
    let early = |word: &Word| (end - middle(&word.time)).max(0) / DRIFT;
    let mut misplaced: i64 = words.iter().map(early).sum();
    let mut best = (forced.len() as i64 + misplaced, 0);
    // A later word is new, however well its letters would stand in for some that were skipped.
    let may_be_old =
        |word: &&Word| word.time.start < end - DRIFT || middle(&word.time) < end + DRIFT;
    for (word, count) in words.iter().take_while(may_be_old).zip(1..) {
        misplaced += (middle(&word.time) - end).max(0) / DRIFT - early(word);
        // Of equals, the one that keeps the most words.
        best = best.min((distance.after(&word.text) as i64 + misplaced, count));
    }
    best.1
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The words take 300 ms each from `start`, and the forced text ends at `end`.
    fn left(heard: &str, start: i64, forced: &str, end: i64) -> String {
        let words = Vec::from_iter(heard.split(' ').zip(0..).map(|(text, at)| {
            let time = ms(start + 300 * at)..ms(start + 300 * at + 300);
            let (text, tokens, anchor) = (text.into(), Vec::new(), time.clone());
            Word { text, tokens, time, anchor, probability: 1.0, continues: false }
        }));
        let window = Window { forced: vec![0], checked: ms(end), ..Window::default() };
        let rest = &words[repeated(&words, forced, &window)..];
        Vec::from_iter(rest.iter().map(|word| word.text.as_str())).join(" ")
    }

    #[test]
    fn the_forced_words_go_however_they_are_written() {
        assert_eq!(left("Turn on the light now", 0, "turn on the", 900), "light now");
        assert_eq!(left("Turn on the light now", 0, "turn on the", 1100), "light now");
        assert_eq!(left("I have 25 of them", 0, "I have twenty five", 900), "of them");
        assert_eq!(left("a sun flower grew", 0, "A sunflower", 900), "grew");
        assert_eq!(left("ing the light now", 0, "the", 600), "light now");
    }

    #[test]
    fn new_words_stay_when_they_are_the_same_or_the_forced_ones_are_skipped() {
        assert_eq!(left("nine nine nine nine", 0, "nine nine", 600), "nine nine");
        assert_eq!(left("nine nine nine", 300, "nine nine", 600), "nine nine");
        assert_eq!(left("turn on the fan", 1300, "turn on the light", 1200), "turn on the fan");
        assert_eq!(left("not today", 1800, "we are going to", 1800), "not today");
    }
}
