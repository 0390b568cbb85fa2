//! A checkpoint's `config.json` and `generation_config.json`.

use serde::Deserialize;
use serde_json::Value;
use sotto_formats::Bundle;
use sotto_kernels::{HeadShape, MAX_HEAD_WIDTH};
use sotto_tasks::{LoadError, check_ranges, parse, refuse};
use sotto_text::Token;

use super::openai;

const FILE: &str = "config.json";

#[derive(Clone, Debug, Deserialize)]
pub struct Config {
    pub d_model: usize,
    pub vocab_size: usize,
    pub num_mel_bins: usize,
    pub encoder_layers: usize,
    pub encoder_attention_heads: usize,
    pub encoder_ffn_dim: usize,
    pub decoder_layers: usize,
    pub decoder_attention_heads: usize,
    pub decoder_ffn_dim: usize,
    pub max_source_positions: usize,
    pub max_target_positions: usize,
    tie_word_embeddings: Option<bool>,
    activation_function: Option<String>,
}

/// Older checkpoints keep these in `config.json`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Generation {
    pub suppress_tokens: Option<Vec<i64>>,
    pub begin_suppress_tokens: Option<Vec<i64>>,
    pub is_multilingual: Option<bool>,
    pub max_initial_timestamp_index: Option<Token>,
    /// The layer and head of each cross-attention that follows the words in time.
    pub alignment_heads: Option<Vec<(usize, usize)>>,
    /// What a fine-tuned model was made for: a name, a code or a token's spelling. transformers
    /// also takes a list here, with a language for each clip of a batch.
    pub language: Value,
    pub task: Value,
    /// The older way to give those: positions after the start token, each with its token or null.
    pub forced_decoder_ids: Value,
    /// They are `config.json`'s, and not those of `generation_config.json`.
    #[serde(skip)]
    pub are_forced_ids_old: bool,
}

impl Config {
    pub fn of(model: &Bundle) -> Result<Self, LoadError> {
        let config: Self = parse(FILE, model.require_document(FILE)?)?;
        config.check_sizes().map(|()| config)
    }

    /// For one row in one of the encoder's layers.
    pub fn encoder_row_multiplications(&self) -> u64 {
        let columns = 4 * self.d_model + 2 * self.encoder_ffn_dim + 2 * self.max_source_positions;
        self.d_model as u64 * columns as u64
    }

    fn check_sizes(&self) -> Result<(), LoadError> {
        let sizes = [
            ("d_model", self.d_model, 1..=8192),
            ("vocab_size", self.vocab_size, 1..=1 << 20),
            ("num_mel_bins", self.num_mel_bins, 1..=256),
            ("encoder_layers", self.encoder_layers, 1..=128),
            ("decoder_layers", self.decoder_layers, 1..=128),
            ("encoder_ffn_dim", self.encoder_ffn_dim, 1..=32_768),
            ("decoder_ffn_dim", self.decoder_ffn_dim, 1..=32_768),
            ("max_source_positions", self.max_source_positions, 16..=6000),
            ("max_target_positions", self.max_target_positions, 8..=4096),
        ];
        check_ranges(FILE, &sizes)?;
        for heads in [self.encoder_attention_heads, self.decoder_attention_heads] {
            if !self.d_model.is_multiple_of(heads) || self.d_model / heads > MAX_HEAD_WIDTH {
                let problem = format!("{heads} heads of at most {MAX_HEAD_WIDTH}");
                return refuse(FILE, format!("d_model does not split into {problem}"));
            }
        }
        match self.activation_function.as_deref() {
            None | Some("gelu") => Ok(()),
            Some(other) => {
                refuse(FILE, format!("activation_function is \"{other}\", not \"gelu\""))
            }
        }
    }

    pub(super) fn is_tied(&self) -> bool {
        self.tie_word_embeddings != Some(false)
    }

    pub(super) fn heads(&self, heads: usize) -> HeadShape {
        HeadShape { heads, group: 1, width: self.d_model / heads }
    }

    /// The checkpoint's alignment heads, or else OpenAI's, or else every head in the upper half of the decoder.
    /// A distilled model may list heads that only its teacher has.
    pub(super) fn alignment_heads(&self, generation: &Generation) -> Vec<(usize, usize)> {
        let (layers, heads) = (self.decoder_layers, self.decoder_attention_heads);
        let own = generation.alignment_heads.as_deref().unwrap_or_default();
        let fits = |list: &&[(usize, usize)]| {
            !list.is_empty() && list.iter().all(|&(layer, head)| layer < layers && head < heads)
        };
        let upper_half = || (layers / 2..layers).flat_map(|l| (0..heads).map(move |h| (l, h)));
        let listed = [own, openai::alignment_heads(self)].into_iter().find(fits);
        listed.map_or_else(|| upper_half().collect(), <[_]>::to_vec)
    }
}

impl Generation {
    pub fn of(model: &Bundle) -> Result<Self, LoadError> {
        let old: Self = parse("config.json", model.require_document("config.json")?)?;
        let generation = model.document("generation_config.json")?;
        let new = generation.map(|json| parse::<Self>("generation_config.json", json));
        let new = new.transpose()?.unwrap_or_default();
        let are_forced_ids_old = new.forced_decoder_ids.is_null();
        let either = |new: Value, old: Value| if new.is_null() { old } else { new };
        Ok(Self {
            language: either(new.language, old.language),
            task: either(new.task, old.task),
            forced_decoder_ids: either(new.forced_decoder_ids, old.forced_decoder_ids),
            are_forced_ids_old,
            suppress_tokens: new.suppress_tokens.or(old.suppress_tokens),
            begin_suppress_tokens: new.begin_suppress_tokens.or(old.begin_suppress_tokens),
            ..new
        })
    }
}
