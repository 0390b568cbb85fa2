//! From the vectors of a text's tokens to one vector.

use serde_json::Value;
use sotto_formats::Bundle;

use super::modules::Folder;
use crate::{LoadError, refuse};

#[derive(Clone, Copy)]
enum Mode {
    First,
    Max,
    Mean,
    /// The sum, over the square root of the count.
    RootMean,
    /// Each token weighs as much as its place in the text.
    WeightedMean,
    Last,
}

/// Each mode's name in `pooling_mode`, and the flag that older files have for it.
const MODES: [(Mode, &str, &str); 6] = [
    (Mode::First, "cls", "pooling_mode_cls_token"),
    (Mode::Max, "max", "pooling_mode_max_tokens"),
    (Mode::Mean, "mean", "pooling_mode_mean_tokens"),
    (Mode::RootMean, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"),
    (Mode::WeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"),
    (Mode::Last, "lasttoken", "pooling_mode_lasttoken"),
];

pub struct Pooling {
    /// Their results are laid side by side.
    modes: Vec<Mode>,
    width: usize,
    /// The first tokens, which are the prompt's, that count for nothing.
    skipped: usize,
}

impl Pooling {
    pub fn mean(width: usize) -> Self {
        Self { modes: vec![Mode::Mean], width, skipped: 0 }
    }

    pub fn of(
        model: &Bundle,
        folder: &Folder,
        width: usize,
        prompt_tokens: usize,
    ) -> Result<Self, LoadError> {
        let (file, settings) = (folder.settings_file(), folder.settings::<Value>(model)?);
        let named = |name: &Value| match MODES.iter().find(|mode| name == mode.1) {
            Some(mode) => Ok(mode.0),
            None => refuse(&file, format!("pooling_mode is {name}")),
        };
        let mut modes: Vec<_> = match &settings["pooling_mode"] {
            _ if !settings.is_object() => return refuse(&file, "it is not an object"),
            Value::Null => {
                MODES.iter().filter(|mode| settings[mode.2] == true).map(|mode| mode.0).collect()
            }
            Value::Array(names) if names.len() <= MODES.len() => {
                names.iter().map(named).collect::<Result<_, _>>()?
            }
            name => vec![named(name)?],
        };
        if modes.is_empty() {
            modes.push(Mode::Mean);
        }
        let skipped = if settings["include_prompt"] == false { prompt_tokens } else { 0 };
        Ok(Self { modes, width, skipped })
    }

    pub fn outputs(&self) -> usize {
        self.modes.len() * self.width
    }

    /// `text` has a row for each token, and at least one.
    pub fn apply(&self, text: &[f32]) -> Vec<f32> {
        let (width, all) = (self.width, text.len() / self.width);
        let skipped = self.skipped.min(all - 1);
        let count = (all - skipped) as f32;
        let fold = |start: f32, step: fn(f32, f32, f32) -> f32, divisor: f32| {
            let mut totals = vec![start; width];
            for (place, row) in (1..).zip(text.chunks_exact(width)).skip(skipped) {
                for (total, &value) in totals.iter_mut().zip(row) {
                    *total = step(*total, value, place as f32);
                }
            }
            totals.into_iter().map(|total| total / divisor).collect()
        };
        let pooled = self.modes.iter().flat_map(|mode| match mode {
            Mode::First => text[skipped * width..][..width].to_vec(),
            Mode::Max => fold(f32::NEG_INFINITY, |most, value, _| most.max(value), 1.0),
            Mode::Mean => fold(0.0, |sum, value, _| sum + value, count),
            Mode::RootMean => fold(0.0, |sum, value, _| sum + value, count.sqrt()),
            Mode::WeightedMean => {
                let places = count * (skipped + 1 + all) as f32 / 2.0;
                fold(0.0, |sum, value, place| sum + place * value, places)
            }
            Mode::Last => text[text.len() - width..].to_vec(),
        });
        pooled.collect()
    }
}
