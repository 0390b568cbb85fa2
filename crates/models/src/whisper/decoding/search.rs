//! Finding a window's best tokens: greedy or beam search, rival languages, and the temperature fallback.

use sotto_kernels::Sampler;
use sotto_nn::{Decoded, Halt, Sequence, Strategy, decode};
use sotto_tasks::asr::{Ending, Fallback, Language};
use sotto_text::Token;

use super::biasing;
use super::detect::Guess;
use super::rules::WindowRules;
use super::steps::WindowDecoder;
use crate::whisper::Queries;

/// A text with a lower mean log-probability is unlikely.
const UNLIKELY: f32 = -1.0;
const TEMPERATURES: [f32; 5] = [0.2, 0.4, 0.6, 0.8, 1.0];

pub struct Candidate {
    pub guess: Guess,
    pub decoded: Decoded,
    pub queries: Option<Queries>,
    /// If it ran into a loop, how many tokens of its text come before the repeats.
    before_loop: Option<usize>,
}

impl Candidate {
    /// Removes the repeats of a loop, and says how the decoding ended.
    pub fn trim(&mut self, rules: &WindowRules) -> Ending {
        let (vocabulary, tokens) = (rules.vocabulary, &mut self.decoded.tokens);
        if let Some(kept) = self.before_loop {
            let mut text = (0..tokens.len()).filter(|&index| vocabulary.is_text(tokens[index]));
            let first_repeat = text.nth(kept).unwrap_or(tokens.len());
            tokens.truncate(first_repeat);
            Ending::Looped
        } else if tokens.last() == Some(&vocabulary.end) {
            Ending::Complete
        } else {
            Ending::Truncated
        }
    }
}

pub struct Search<'a, Prefix> {
    pub decoder: WindowDecoder<'a>,
    pub rules: &'a WindowRules<'a>,
    /// The tokens that the text follows in each language.
    pub prefix: Prefix,
    /// With how many of those tokens it holds.
    pub cache: (Sequence, usize),
    /// Greedy below 2.
    pub beam_size: usize,
    pub fallback: Fallback,
}

impl<Prefix: Fn(Language) -> Vec<Token>> Search<'_, Prefix> {
    pub async fn best(
        self,
        guess: Guess,
        rivals: &[Guess],
        draft: &[Token],
    ) -> Result<Candidate, Halt> {
        let mut best = self.run(guess, self.first_try(draft)).await?;
        // When languages are close, the one with the likeliest text is far more often right.
        for &rival in rivals.iter().filter(|_| self.fallback != Fallback::Never) {
            let other = self.run(rival, self.first_try(&[])).await?;
            best = better(best, other, |it| it.decoded.score() + it.guess.log_probability);
        }
        for (seed, temperature) in (0..).zip(TEMPERATURES) {
            match self.fallback {
                Fallback::OnLoop | Fallback::Full if best.before_loop.is_some() => {}
                Fallback::Full if best.decoded.mean_score() < UNLIKELY => {}
                _ => break,
            }
            let (sampler, random) = (Sampler::at(temperature), fastrand::Rng::with_seed(seed));
            let other = self.run(best.guess, Strategy::Sample { sampler, random }).await?;
            best = better(best, other, |it| it.decoded.mean_score());
        }
        Ok(best)
    }

    fn first_try<'a>(&self, draft: &'a [Token]) -> Strategy<'a> {
        match self.beam_size {
            0 | 1 => Strategy::Greedy { draft },
            width if self.rules.biasing.is_some() => {
                Strategy::Beam { width, candidates: biasing::CANDIDATES.max(width + 1) }
            }
            width => Strategy::Beam { width, candidates: width + 1 },
        }
    }

    async fn run(&self, guess: Guess, strategy: Strategy<'_>) -> Result<Candidate, Halt> {
        let (decoder, prefix) = (&self.decoder, (self.prefix)(guess.language));
        let is_single = !matches!(strategy, Strategy::Beam { .. });
        let search = decode(decoder, self.cache.clone(), &prefix, self.rules, strategy);
        let (decoded, queries) =
            if is_single { decoder.with_queries(search).await } else { (search.await, None) };
        let decoded = decoded?;
        let before_loop = self.rules.text_before_loop(&decoded.tokens);
        Ok(Candidate { guess, decoded, queries, before_loop })
    }
}

/// The one that does not loop, or else the one with the higher score.
fn better(best: Candidate, other: Candidate, score: impl Fn(&Candidate) -> f32) -> Candidate {
    let merit = |it: &Candidate| (it.before_loop.is_none(), score(it));
    if merit(&other) > merit(&best) { other } else { best }
}
