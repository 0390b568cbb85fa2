//! Narrowing the choice of the next token, in transformers' order.

use serde::Deserialize;
use sotto_nn::select;
use sotto_text::Token;

const NEVER: f32 = f32::NEG_INFINITY;
/// Below this, sampling is greedy in all but rounding.
const COLDEST: f32 = 1e-4;

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Sampling {
    pub temperature: Option<f32>,
    /// Zero is no limit.
    pub top_k: Option<usize>,
    pub top_p: Option<f32>,
    pub min_p: Option<f32>,
    pub repetition_penalty: Option<f32>,
}

impl Sampling {
    pub(super) fn or(self, defaults: Self) -> Self {
        Self {
            temperature: self.temperature.or(defaults.temperature),
            top_k: self.top_k.or(defaults.top_k),
            top_p: self.top_p.or(defaults.top_p),
            min_p: self.min_p.or(defaults.min_p),
            repetition_penalty: self.repetition_penalty.or(defaults.repetition_penalty),
        }
    }

    /// The temperature, unless decoding is greedy.
    pub(super) fn warmth(&self) -> Option<f32> {
        self.temperature.filter(|&temperature| temperature >= COLDEST)
    }

    /// Makes each of the `seen` tokens less likely, once however often it was seen.
    pub(super) fn penalise(&self, seen: impl Iterator<Item = Token>, logits: &mut [f32]) {
        let is_felt = |penalty: &f32| *penalty > 0.0 && *penalty != 1.0;
        let Some(penalty) = self.repetition_penalty.filter(is_felt) else { return };
        let mut done = vec![false; logits.len()];
        for token in seen.map(|token| token as usize) {
            if !std::mem::replace(&mut done[token], true) {
                logits[token] *= if logits[token] < 0.0 { penalty } else { penalty.recip() };
            }
        }
    }

    /// Forbids the tokens outside top-k, then top-p, then min-p. The likeliest always stays.
    pub(super) fn truncate(&self, logits: &mut [f32]) {
        let Some(temperature) = self.warmth() else { return };
        let top_k = self.top_k.filter(|&count| count > 0);
        let top_p = self.top_p.filter(|&share| share < 1.0);
        let mut kept = select::weights(logits, temperature);
        let likeliest_first =
            |a: &(Token, f32), b: &(Token, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        if let Some(count) = top_k.filter(|&count| count < kept.len()) {
            kept.select_nth_unstable_by(count, likeliest_first);
            kept.truncate(count);
        }
        if let Some(share) = top_p {
            kept.sort_unstable_by(likeliest_first);
            let mut left = f64::from(share) * kept.iter().map(|&(_, w)| f64::from(w)).sum::<f64>();
            let last = kept.iter().position(|&(_, weight)| {
                left -= f64::from(weight);
                left <= 0.0
            });
            kept.truncate(last.map_or(usize::MAX, |last| last + 1));
        }
        kept.retain(|&(_, weight)| weight >= self.min_p.unwrap_or(0.0).min(1.0));
        let kept: Vec<_> = kept.iter().map(|&(token, _)| (token, logits[token as usize])).collect();
        logits.fill(NEVER);
        kept.into_iter().for_each(|(token, logit)| logits[token as usize] = logit);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of tokens whose chances at a temperature of 1 are 10, 40, 5, 25 and 20 percent.
    fn left(temperature: f32, top_k: usize, top_p: f32, min_p: f32) -> Vec<usize> {
        let mut logits = [0.1f32, 0.4, 0.05, 0.25, 0.2].map(f32::ln);
        let (top_k, top_p, min_p) = (Some(top_k), Some(top_p), Some(min_p));
        Sampling { temperature: Some(temperature), top_k, top_p, min_p, repetition_penalty: None }
            .truncate(&mut logits);
        (0..5).filter(|&token| logits[token] > NEVER).collect()
    }

    #[test]
    fn each_limit_keeps_the_likeliest_tokens() {
        assert_eq!(left(1.0, 0, 1.0, 0.0), [0, 1, 2, 3, 4]);
        assert_eq!(left(1.0, 2, 1.0, 0.0), [1, 3]);
        assert_eq!(left(1.0, 0, 0.7, 0.0), [1, 3, 4]);
        assert_eq!(left(1.0, 0, 1.0, 0.2), [0, 1, 3, 4]);
        assert_eq!(left(1.0, 99, 0.0, 1.0), [1]);
    }

    #[test]
    fn top_p_sees_the_temperature_and_what_top_k_left() {
        assert_eq!(left(0.5, 0, 0.7, 0.0), [1, 3]);
        assert_eq!(left(1.0, 3, 0.7, 0.0), [1, 3]);
    }

    #[test]
    fn the_penalty_lowers_each_seen_token_once() {
        let mut logits = [4.0, -4.0, 4.0];
        let sampling = Sampling { repetition_penalty: Some(2.0), ..Sampling::default() };
        sampling.penalise([0, 1, 0].into_iter(), &mut logits);
        assert_eq!(logits, [2.0, -8.0, 4.0]);
    }
}
