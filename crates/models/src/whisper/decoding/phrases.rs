//! From a window's tokens to its timed phrases and words.

use sotto_nn::Decoded;
use sotto_tasks::asr::{Language, Phrase, Word, words};

use super::align::Timing;
use crate::whisper::POSITION;
use crate::whisper::vocabulary::Vocabulary;

/// Splits the tokens at their timestamps. Each token has a timing, and so has the text's end.
/// `length` is the window's.
pub fn split(
    vocabulary: &Vocabulary,
    (decoded, timings): (&Decoded, &[Timing]),
    language: Language,
    length: i64,
) -> Vec<Phrase> {
    let (tokens, samples) = (&decoded.tokens, |position: usize| (position * POSITION) as i64);
    let time_at = |index: usize| vocabulary.timestamp(*tokens.get(index)?).map(samples);
    let (mut phrases, mut at) = (Vec::new(), 0);
    for run in tokens.chunk_by(|&a, &b| vocabulary.is_text(a) == vocabulary.is_text(b)) {
        if vocabulary.is_text(run[0]) {
            let (timings, log_probabilities) = (&timings[at..], &decoded.log_probabilities[at..]);
            let grouped = words::group(run.iter().map(|&token| vocabulary.tokenizer.bytes(token)));
            let words = grouped.into_iter().map(|word| {
                let [first, last, after] =
                    [word.tokens.start, word.spoken_end - 1, word.spoken_end].map(|it| timings[it]);
                let chances = log_probabilities[word.tokens.clone()].iter().map(|it| it.exp());
                Word {
                    time: samples(first.start)..samples(after.start),
                    anchor: samples(first.peak)..samples(last.peak),
                    probability: chances.sum::<f32>() / word.tokens.len() as f32,
                    tokens: run[word.tokens].to_vec(),
                    text: word.text,
                    continues: word.continues,
                }
            });
            let (start, end) = (at.checked_sub(1).and_then(time_at), time_at(at + run.len()));
            let time = start.unwrap_or(0).min(length)..end.unwrap_or(length).min(length);
            phrases.push(Phrase { words: words.collect(), time, language: Some(language) });
        }
        at += run.len();
    }
    phrases.retain(|phrase| phrase.words.iter().any(|word| words::has_letters(&word.text)));
    phrases
}
