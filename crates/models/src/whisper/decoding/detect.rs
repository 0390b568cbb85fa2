//! Which language a window is in.

use sotto_kernels::select;
use sotto_tasks::asr::{Language, LanguageHint};
use sotto_text::Token;

/// The head start of the language that was just spoken, in nats.
const HEAD_START: f32 = 4.0;
/// The model is sure of a language that has this share of the chance.
const SURE: f32 = 0.8;
/// A language within this many nats of the likeliest is worth decoding too, up to three in all.
const RIVAL: f32 = 1.0;
const MOST_GUESSES: usize = 3;
/// A passage that gives its window's language less than this share is tried on its own.
const FOREIGN: f32 = 0.1;

#[derive(Clone, Copy, Debug)]
pub struct Guess {
    pub language: Language,
    pub log_probability: f32,
}

impl Guess {
    pub fn is_sure(&self) -> bool {
        self.log_probability.exp() > SURE
    }
}

/// The likeliest language, then its close rivals. `logit` gives those after the start token.
pub fn guesses(
    hint: LanguageHint,
    known: &[(Language, Token)],
    logit: impl Fn(Token) -> f32,
) -> (Guess, Vec<Guess>) {
    let certain = |language| Guess { language, log_probability: 0.0 };
    if let LanguageHint::Certain(language) = hint {
        return (certain(language), Vec::new());
    }
    let score = |&(language, token): &(Language, Token)| {
        logit(token) + if hint == LanguageHint::Likely(language) { HEAD_START } else { 0.0 }
    };
    let scores: Vec<_> = known.iter().map(score).collect();
    let denominator = select::log_sum_exp(&scores);
    let mut best = select::best(&scores, MOST_GUESSES).into_iter().map(|index| Guess {
        language: known[index as usize].0,
        log_probability: scores[index as usize] - denominator,
    });
    let first = best.next().unwrap_or(certain(Language::ENGLISH));
    (first, best.filter(|other| other.log_probability > first.log_probability - RIVAL).collect())
}

/// Whether a passage is unlikely to be in `language`. `logit` gives those after the start token.
pub fn is_foreign(
    language: Language,
    known: &[(Language, Token)],
    logit: impl Fn(Token) -> f32,
) -> bool {
    let logits = Vec::from_iter(known.iter().map(|&(_, token)| logit(token)));
    let own = known.iter().position(|&(known, _)| known == language);
    own.is_some_and(|own| (logits[own] - select::log_sum_exp(&logits)).exp() < FOREIGN)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(hint: LanguageHint, logits: [f32; 4]) -> (Vec<&'static str>, bool) {
        let languages = ["en", "zh", "de", "es"].map(|code| Language::parse(code).unwrap());
        let known = Vec::from_iter(languages.into_iter().zip(0..));
        let (first, rivals) = guesses(hint, &known, |token| logits[token as usize]);
        ([first].iter().chain(&rivals).map(|guess| guess.language.code).collect(), first.is_sure())
    }

    #[test]
    fn only_a_close_call_has_rivals() {
        assert_eq!(codes(LanguageHint::Unknown, [0.0, 0.0, 5.0, 0.0]), (vec!["de"], true));
        assert_eq!(codes(LanguageHint::Unknown, [4.5, 0.0, 5.0, 3.0]), (vec!["de", "en"], false));
    }

    #[test]
    fn the_last_language_yields_only_to_clear_evidence() {
        let english = LanguageHint::Likely(Language::ENGLISH);
        assert_eq!(codes(english, [3.0, 0.0, 5.0, 0.0]).0, ["en"]);
        assert_eq!(codes(english, [0.0, 0.0, 9.0, 0.0]).0, ["de"]);
    }
}
