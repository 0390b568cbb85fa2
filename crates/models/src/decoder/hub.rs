//! A decoder's sizes, from the `config.json` that transformers saves.

use serde::Deserialize;
use serde_json::Value;
use sotto_kernels::Norm;
use sotto_tasks::{LoadError, parse};

use super::rope::{Rope, Scaling};
use super::{Config, Family, refuse};

#[derive(Deserialize)]
struct Sizes {
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: Option<usize>,
    use_sliding_window: Option<bool>,
    sliding_window: Option<usize>,
    rms_norm_eps: Option<f32>,
    layer_norm_eps: Option<f32>,
    tie_word_embeddings: Option<bool>,
    hidden_act: Option<String>,
    qk_layernorm: Option<bool>,
    attention_bias: Option<bool>,
    quantization_config: Option<Value>,
    rope_theta: Option<f32>,
    partial_rotary_factor: Option<f64>,
    rope_scaling: Option<RopeParameters>,
    /// Since transformers 5, in place of the three above.
    rope_parameters: Option<RopeParameters>,
}

#[derive(Default, Deserialize)]
struct RopeParameters {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f32>,
    partial_rotary_factor: Option<f64>,
    factor: Option<f32>,
    low_freq_factor: Option<f32>,
    high_freq_factor: Option<f32>,
    original_max_position_embeddings: Option<f32>,
}

impl Config {
    pub(super) fn from_json(family: &'static Family, json: &str) -> Result<Self, LoadError> {
        let (sizes, activations): (Sizes, _) = (parse("config.json", json)?, family.activations);
        if let Some(quantization) = sizes.quantization_config {
            let method = quantization["quant_method"].as_str().unwrap_or("another library");
            return refuse(format!("the weights were quantized by {method}"));
        } else if let Some(other) = sizes.hidden_act.filter(|act| !activations.contains(&&**act)) {
            return refuse(format!("hidden_act is \"{other}\", not \"{}\"", activations[0]));
        } else if sizes.qk_layernorm == Some(true) {
            return refuse("qk_layernorm is on");
        }

        let query_heads = sizes.num_attention_heads;
        let usual = family.head_dim.unwrap_or(sizes.hidden_size / query_heads.max(1));
        let head_dim = sizes.head_dim.unwrap_or(usual);
        let rope = sizes.rope_scaling.or(sizes.rope_parameters).unwrap_or_default();
        let given = rope.partial_rotary_factor.or(sizes.partial_rotary_factor);
        let rotated = family.partial_rotary_factor.map_or(1.0, |usual| given.unwrap_or(usual));
        // Within its window, a sliding attention is a whole one.
        let window = sizes.sliding_window.filter(|_| sizes.use_sliding_window == Some(true));
        let max_positions = sizes.max_position_embeddings.unwrap_or(2048);
        let epsilon = match family.norm {
            Norm::Layer => sizes.layer_norm_eps.unwrap_or(1e-5),
            Norm::Rms => sizes.rms_norm_eps.unwrap_or(1e-6),
        };
        Ok(Self {
            family,
            four_bit_values: None,
            vocab_size: sizes.vocab_size,
            hidden_size: sizes.hidden_size,
            intermediate_size: sizes.intermediate_size,
            layers: sizes.num_hidden_layers,
            query_heads,
            key_heads: sizes.num_key_value_heads.unwrap_or(query_heads),
            head_dim,
            max_positions: max_positions.min(window.unwrap_or(usize::MAX)),
            epsilon,
            has_key_bias: sizes.attention_bias == Some(true),
            has_gguf_names: false,
            is_tied: sizes.tie_word_embeddings == Some(true),
            rope: Rope {
                dims: (head_dim as f64 * rotated) as usize,
                theta: rope.rope_theta.or(sizes.rope_theta).unwrap_or(10_000.0),
                scaling: rope.scaling()?,
                interleaved: false,
            },
        })
    }
}

impl RopeParameters {
    fn scaling(&self) -> Result<Scaling, LoadError> {
        let given = |value: Option<f32>| {
            value.map_or_else(|| refuse("the rotary scaling is incomplete"), Ok)
        };
        match self.rope_type.as_deref().or(self.r#type.as_deref()) {
            // Dynamic scaling starts only past the model's own context.
            None | Some("default" | "dynamic") => Ok(Scaling::Linear(1.0)),
            Some("linear") => given(self.factor).map(Scaling::Linear),
            Some("llama3") => Ok(Scaling::Llama3 {
                factor: given(self.factor)?,
                low: given(self.low_freq_factor)?,
                high: given(self.high_freq_factor)?,
                trained_positions: given(self.original_max_position_embeddings)?,
            }),
            Some(other) => refuse(format!("the rotary scaling is \"{other}\"")),
        }
    }
}
