//! Finds the listed phrases that a text may have misspelled.

use crate::asr::Word;
use crate::asr::distance::{Distance, letters};

/// The share of a phrase's letters that may be wrong: in a short list, and in one that has something to
/// resemble any word.
const MOST_WRONG: [f32; 2] = [0.4, 0.2];
const SHORT_LIST: usize = 100;
/// A shorter phrase resembles too many words.
const SHORTEST: usize = 4;
/// A word with a lower probability may be a guess at a spelling. So may any name.
const SURE: f32 = 0.5;
const MOST: usize = 8;
/// Phrases are ranked by the percentage of their letters that are wrong, or else by this.
const EXACT: usize = 100;

/// Those of `phrases` that are nearly spelled by a run of `words` that starts with a name or a doubtful
/// word, the nearest first. If there are any, those that are spelled exactly follow.
pub fn near_misses<'a>(phrases: &'a [String], words: &[&Word]) -> Vec<&'a str> {
    let is_suspect = |&at: &usize| {
        let starts_sentence = at.checked_sub(1).is_none_or(|before| words[before].ends_sentence());
        words[at].probability < SURE
            || (!starts_sentence && words[at].text.contains(char::is_uppercase))
    };
    let (starts, mut found) = (Vec::from_iter((0..words.len()).filter(is_suspect)), Vec::new());
    for phrase in phrases {
        let listed = Vec::from_iter(letters(phrase));
        let most =
            (MOST_WRONG[usize::from(phrases.len() > SHORT_LIST)] * listed.len() as f32) as usize;
        let nearest = |&start: &usize| {
            let mut distance = Distance::to(&listed);
            let runs = words[start..].iter().map_while(|word| {
                let wrong = distance.after(&word.text);
                (distance.length() <= listed.len() + most).then_some(wrong)
            });
            let wrong = runs.min().filter(|&wrong| wrong <= most)?;
            Some(if wrong == 0 { EXACT } else { 100 * wrong / listed.len() })
        };
        if let Some(rank) =
            starts.iter().filter(|_| listed.len() >= SHORTEST).filter_map(nearest).min()
        {
            found.insert(found.partition_point(|&(other, _)| other <= rank), (rank, &**phrase));
            found.truncate(MOST);
        }
    }
    let has_miss = found.first().is_some_and(|&(rank, _)| rank < EXACT);
    found.into_iter().filter(|_| has_miss).map(|(_, phrase)| phrase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str, probability: f32) -> Vec<String> {
        let words = Vec::from_iter(text.split(' ').map(|text| {
            let (text, tokens) = (text.into(), Vec::new());
            Word { text, tokens, time: 0..0, anchor: 0..0, probability, continues: false }
        }));
        let phrases = ["Sotto", "Jonathon Smyth", "cream", "Al"].map(String::from);
        near_misses(&phrases, &Vec::from_iter(&words)).into_iter().map(String::from).collect()
    }

    #[test]
    fn names_and_doubtful_words_that_are_nearly_listed_are_found() {
        assert_eq!(found("Ask Sato and Jonathan Smith, or Ali.", 0.9), ["Jonathon Smyth", "Sotto"]);
        assert_eq!(found("a dream", 0.3), ["cream"]);
        assert_eq!(found("Sotto has a dream", 0.3), ["cream", "Sotto"]);
    }

    #[test]
    fn sure_common_words_and_exact_phrases_are_not() {
        assert!(found("Dream a dream of Sotto", 0.9).is_empty());
    }
}
