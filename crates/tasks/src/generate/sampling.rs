//! A call's sampling options.

use serde::Deserialize;
use sotto_kernels::{Penalty, Sampler};
use sotto_text::Token;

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

    /// There is none if decoding is greedy.
    pub(super) fn sampler(&self) -> Option<Sampler> {
        Some(Sampler {
            temperature: self.temperature.filter(|&temperature| temperature >= COLDEST)?,
            top_k: self.top_k.unwrap_or(0),
            top_p: self.top_p.unwrap_or(1.0),
            min_p: self.min_p.unwrap_or(0.0),
        })
    }

    pub(super) fn penalty(&self, seen: impl Iterator<Item = Token>) -> Option<Penalty> {
        let factor = self.repetition_penalty.filter(|&factor| factor > 0.0 && factor != 1.0)?;
        Some(Penalty { factor, seen: seen.collect() })
    }
}
