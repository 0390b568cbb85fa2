//! A decoder's sizes and tensor names, as llama.cpp saves them.

use sotto_formats::{Bundle, FormatError};
use sotto_kernels::Norm;
use sotto_tasks::LoadError;
use sotto_text::Tokenizer;

use super::rope::{Rope, Scaling};
use super::{Config, Family, refuse};

impl Config {
    pub(super) fn from_gguf(
        family: &'static Family,
        Bundle { metadata: file, weights }: &Bundle,
    ) -> Result<Self, LoadError> {
        let architecture: &str = file.require("general.architecture")?;
        let tensor = |name| weights.shape(name);
        let key = |name: &str| format!("{architecture}.{name}");
        let size = |name| file.require::<usize>(&key(name));
        let size_or = |name, usual| file.get(&key(name)).map(|size| size.unwrap_or(usual));
        let number = |name| file.get::<f32>(&key(name));
        if size_or("expert_count", 0)? > 0 {
            return refuse("it is a mixture of experts");
        }
        let factor = match file.get(&key("rope.scaling.type"))? {
            Some("none") => None,
            None | Some("linear") => {
                number("rope.scaling.factor")?.or(number("rope.scale_linear")?)
            }
            Some(other) => refuse(format!("the rotary scaling is \"{other}\""))?,
        };
        let table = tensor("token_embd.weight").and_then(<[_]>::first);
        Tokenizer::check_gguf(
            file.require("tokenizer.ggml.model")?,
            file.get("tokenizer.ggml.pre")?,
        )?;
        let (hidden_size, query_heads) = (size("embedding_length")?, size("attention.head_count")?);
        let head_dim = size_or("attention.key_length", hidden_size / query_heads.max(1))?;
        let epsilon = match family.norm {
            Norm::Layer => "attention.layer_norm_epsilon",
            Norm::Rms => "attention.layer_norm_rms_epsilon",
        };
        Ok(Self {
            family,
            vocab_size: *table.ok_or(FormatError::Missing("token_embd.weight".into()))?,
            hidden_size,
            intermediate_size: size("feed_forward_length")?,
            layers: size("block_count")?,
            query_heads,
            key_heads: size_or("attention.head_count_kv", query_heads)?,
            head_dim,
            max_positions: size("context_length")?,
            epsilon: file.require(&key(epsilon))?,
            four_bit_values: None,
            has_key_bias: tensor("blk.0.attn_k.bias").is_some(),
            has_gguf_names: true,
            is_tied: tensor("output.weight").is_none(),
            rope: Rope {
                dims: size_or("rope.dimension_count", head_dim)?,
                theta: number("rope.freq_base")?.unwrap_or(10_000.0),
                scaling: Scaling::Linear(factor.filter(|&factor| factor != 0.0).unwrap_or(1.0)),
                // The converter reorders the rows of Llama's queries and keys.
                interleaved: architecture == "llama",
            },
        })
    }
}

/// What transformers calls a tensor.
pub fn hub_name(name: &str, family: &Family) -> String {
    let own = |part| family.gguf_names.iter().find(|names| names.0 == part).map(|names| names.1);
    let usual = |part| match part {
        "token_embd" => "model.embed_tokens",
        "output_norm" => "model.norm",
        "output" => "lm_head",
        "blk" => "model.layers",
        "attn_norm" => "input_layernorm",
        "attn_qkv" => "self_attn.qkv_proj",
        "attn_q" => "self_attn.q_proj",
        "attn_k" => "self_attn.k_proj",
        "attn_v" => "self_attn.v_proj",
        "attn_q_norm" => "self_attn.q_norm",
        "attn_k_norm" => "self_attn.k_norm",
        "attn_output" => "self_attn.o_proj",
        "ffn_norm" => "post_attention_layernorm",
        "ffn_gate" => "mlp.gate_proj",
        "ffn_up" => "mlp.up_proj",
        "ffn_down" => "mlp.down_proj",
        other => other,
    };
    Vec::from_iter(name.split('.').map(|part| own(part).unwrap_or(usual(part)))).join(".")
}
