//! A checkpoint's `config.json`, and the names and precisions of its tensors.

use serde::Deserialize;
use serde::de::IgnoredAny;
use sotto_formats::{Bundle, FormatError};
use sotto_kernels::{Activation, HeadShape, MAX_HEAD_WIDTH, Precision};
use sotto_nn::{Need, Weights};
use sotto_tasks::embed::{self, Encoder, Sizes};
use sotto_tasks::{LoadError, check_ranges, parse, refuse};
use sotto_text::Token;

use super::Bert;

const FILE: &str = "config.json";

/// What BERT calls the parts that DistilBERT and old checkpoints have other names for.
const SYNONYMS: [(&str, &str); 11] = [
    ("transformer.layer.", "encoder.layer."),
    (".q_lin.", ".self.query."),
    (".k_lin.", ".self.key."),
    (".v_lin.", ".self.value."),
    (".out_lin.", ".output.dense."),
    (".sa_layer_norm.", ".attention.output.LayerNorm."),
    (".ffn.lin1.", ".intermediate.dense."),
    (".ffn.lin2.", ".output.dense."),
    (".output_layer_norm.", ".output.LayerNorm."),
    ("LayerNorm.gamma", "LayerNorm.weight"),
    ("LayerNorm.beta", "LayerNorm.bias"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Bert,
    DistilBert,
    Roberta,
}

/// The aliases are DistilBERT's.
#[derive(Deserialize)]
struct File {
    vocab_size: usize,
    #[serde(alias = "dim")]
    hidden_size: usize,
    #[serde(alias = "hidden_dim")]
    intermediate_size: usize,
    #[serde(alias = "n_layers")]
    num_hidden_layers: usize,
    #[serde(alias = "n_heads")]
    num_attention_heads: usize,
    #[serde(alias = "activation")]
    hidden_act: Option<String>,
    max_position_embeddings: Option<usize>,
    type_vocab_size: Option<usize>,
    layer_norm_eps: Option<f32>,
    pad_token_id: Option<Token>,
    position_embedding_type: Option<String>,
    is_decoder: Option<bool>,
    quantization_config: Option<IgnoredAny>,
}

#[derive(Clone, Debug)]
pub struct Config {
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub layers: usize,
    pub heads: usize,
    /// The rows of the table of positions.
    pub positions: usize,
    /// DistilBERT has no table of them.
    pub token_types: Option<usize>,
    /// RoBERTa counts positions from after this token's id, and passes over the token itself.
    pub padding: Option<Token>,
    pub activation: Activation,
    pub epsilon: f32,
}

impl Variant {
    pub fn config(self, model: &Bundle) -> Result<Box<dyn embed::Config>, LoadError> {
        let Some(json) = model.document(FILE)? else {
            let cause = "it is a GGUF file of llama.cpp's, and an encoder's must be Sotto's own";
            return Err(LoadError::Other(cause.into()));
        };
        let file: File = parse(FILE, json)?;
        if let Some(other) = file.position_embedding_type.filter(|kind| kind != "absolute") {
            return refuse(FILE, format!("position_embedding_type is \"{other}\""));
        } else if file.is_decoder == Some(true) {
            return refuse(FILE, "is_decoder is on");
        } else if file.quantization_config.is_some() {
            return refuse(FILE, "it has a quantization_config");
        }
        let config = Config {
            vocab_size: file.vocab_size,
            hidden_size: file.hidden_size,
            intermediate_size: file.intermediate_size,
            layers: file.num_hidden_layers,
            heads: file.num_attention_heads,
            positions: file.max_position_embeddings.unwrap_or(512),
            token_types: (self != Self::DistilBert).then(|| file.type_vocab_size.unwrap_or(2)),
            padding: (self == Self::Roberta).then(|| file.pad_token_id.unwrap_or(1)),
            activation: match file.hidden_act.as_deref() {
                None | Some("gelu") => Activation::Gelu,
                Some("gelu_new" | "gelu_pytorch_tanh") => Activation::GeluTanh,
                Some(other) => return refuse(FILE, format!("hidden_act is \"{other}\"")),
            },
            epsilon: file.layer_norm_eps.unwrap_or(1e-12),
        };
        config.check()?;
        Ok(Box::new(config))
    }
}

impl Config {
    fn check(&self) -> Result<(), LoadError> {
        let least_positions = (self.padding.unwrap_or(0) as usize).saturating_add(4);
        let sizes = [
            ("the vocabulary", self.vocab_size, 1..=1 << 20),
            ("the hidden size", self.hidden_size, 1..=8192),
            ("the feed-forward size", self.intermediate_size, 1..=32_768),
            ("the number of layers", self.layers, 1..=128),
            ("the number of heads", self.heads, 1..=256),
            ("the number of positions", self.positions, least_positions..=16_384),
            ("the number of token types", self.token_types.unwrap_or(1), 1..=256),
        ];
        check_ranges(FILE, &sizes)?;
        let Self { hidden_size, heads, epsilon, .. } = *self;
        if !hidden_size.is_multiple_of(heads) || hidden_size / heads > MAX_HEAD_WIDTH {
            let problem = format!("{heads} heads of at most {MAX_HEAD_WIDTH}");
            return refuse(FILE, format!("the hidden size does not split into {problem}"));
        } else if !(epsilon.is_finite() && epsilon > 0.0) {
            return refuse(FILE, "layer_norm_eps is not a positive number");
        }
        Ok(())
    }

    pub fn head_shape(&self) -> HeadShape {
        HeadShape { heads: self.heads, group: 1, width: self.hidden_size / self.heads }
    }

    /// The row of the table of positions for each of a text's tokens.
    pub fn positions_of(&self, tokens: &[Token]) -> impl Iterator<Item = u32> {
        let (padding, mut counted) = (self.padding, 0);
        tokens.iter().map(move |&token| {
            if padding == Some(token) {
                return token;
            }
            counted += 1;
            padding.map_or(counted - 1, |padding| padding + counted)
        })
    }
}

impl embed::Config for Config {
    fn sizes(&self) -> Sizes {
        Sizes {
            vocab_size: self.vocab_size,
            hidden_size: self.hidden_size,
            widest: self.intermediate_size.max(3 * self.hidden_size),
            max_tokens: self.positions - self.padding.map_or(0, |padding| padding as usize + 1),
        }
    }

    /// What a `BertModel` calls a tensor.
    fn rename(&self, name: &str) -> String {
        let bare =
            ["bert.", "roberta.", "distilbert."].iter().find_map(|base| name.strip_prefix(base));
        SYNONYMS
            .iter()
            .fold(bare.unwrap_or(name).into(), |name, (own, usual)| name.replace(own, usual))
    }

    fn need(&self, tensor: &str) -> Need {
        match Vec::from_iter(tensor.split('.'))[..] {
            ["embeddings", "word_embeddings", _] => Need::EightBits,
            ["embeddings", _, "weight" | "bias"] => Need::Exact,
            ["encoder", ..] => Need::Any,
            _ => Need::Nothing,
        }
    }

    fn weight_bytes(&self, precision: Precision) -> u64 {
        let bytes = |rows: usize, precision: Precision| {
            rows as u64 * self.hidden_size as u64 * precision.bits() as u64 / 8
        };
        let words = if precision == Precision::Q4 { Precision::Q8 } else { precision };
        let layers = self.layers * (4 * self.hidden_size + 2 * self.intermediate_size);
        bytes(self.vocab_size, words)
            + bytes(layers, precision)
            + bytes(self.positions, Precision::F32)
    }

    fn load(&self, weights: &Weights) -> Result<Box<dyn Encoder>, FormatError> {
        Ok(Box::new(Bert::load(weights, self)?))
    }
}
