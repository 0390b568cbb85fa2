//! A sentence encoder that is written as it would be in PyTorch, with burn's stock operations, and
//! has one fused layer in each block. `docs/extending.md` walks through it.

use async_trait::async_trait;
use burn::tensor::activation::{gelu, softmax};
use burn::tensor::ops::ConvOptions;
use burn::tensor::{Int, Tensor, module};
use serde::Deserialize;
use sotto_formats::{Bundle, FormatError};
use sotto_kernels::Precision;
use sotto_nn::{Halt, Host, Linear, Need, StockConv1d, Weights};
use sotto_tasks::embed::{self, Encoder, Sizes};
use sotto_tasks::{LoadError, check_ranges, parse};
use sotto_text::Token;

const KERNEL_SIZE: usize = 5;

#[derive(Deserialize)]
struct Config {
    vocab_size: usize,
    hidden_size: usize,
    num_hidden_layers: usize,
}

pub fn config(model: &Bundle) -> Result<Box<dyn embed::Config>, LoadError> {
    let config: Config = parse("config.json", model.require_document("config.json")?)?;
    let sizes = [
        ("vocab_size", config.vocab_size, 1..=1 << 20),
        ("hidden_size", config.hidden_size, 1..=4096),
        ("num_hidden_layers", config.num_hidden_layers, 1..=8),
    ];
    check_ranges("config.json", &sizes)?;
    Ok(Box::new(config))
}

impl embed::Config for Config {
    fn sizes(&self) -> Sizes {
        let Self { vocab_size, hidden_size, .. } = *self;
        Sizes { vocab_size, hidden_size, widest: 3 * hidden_size, max_tokens: 512 }
    }

    fn need(&self, tensor: &str) -> Need {
        if tensor.ends_with("qkv.weight") { Need::Any } else { Need::Exact }
    }

    fn weight_bytes(&self, _: Precision) -> u64 {
        let rows = self.vocab_size + self.num_hidden_layers * (3 * self.hidden_size + 16);
        4 * rows as u64 * self.hidden_size as u64
    }

    fn load(&self, weights: &Weights) -> Result<Box<dyn Encoder>, FormatError> {
        let width = self.hidden_size;
        let block = |index| {
            let (block, dilation) = (weights.at("blocks").at(index), 1_usize << index);
            let depthwise = ConvOptions::new([1], [KERNEL_SIZE / 2 * dilation], [dilation], width);
            Ok(Block {
                conv: StockConv1d::load(
                    block.at("conv"),
                    [width, 1, KERNEL_SIZE],
                    width,
                    depthwise,
                )?,
                qkv: Linear::load(block.at("qkv"), width, 3 * width)?,
                norm_weight: block.tensor("norm.weight", [width])?,
                norm_bias: block.at("norm").bias(width)?,
            })
        };
        Ok(Box::new(ConvEncoder {
            embedding: weights.tensor("embedding.weight", [self.vocab_size, width])?,
            blocks: (0..self.num_hidden_layers).map(block).collect::<Result<_, FormatError>>()?,
        }))
    }
}

struct ConvEncoder {
    embedding: Tensor<2>,
    blocks: Vec<Block>,
}

struct Block {
    conv: StockConv1d,
    qkv: Linear,
    norm_weight: Tensor<1>,
    norm_bias: Option<Tensor<1>>,
}

#[async_trait(?Send)]
impl Encoder for ConvEncoder {
    async fn forward(&self, texts: &[Vec<Token>], host: &dyn Host) -> Result<Tensor<2>, Halt> {
        let mut outputs = Vec::new();
        for text in texts {
            let tokens = Tensor::<1, Int>::from_ints(&text[..], &self.embedding.device());
            let mut x = self.embedding.clone().select(0, tokens);
            for block in &self.blocks {
                host.turn().await?;
                x = block.forward(x);
            }
            outputs.push(x);
        }
        Ok(Tensor::cat(outputs, 0))
    }
}

impl Block {
    /// `x` is `[tokens, width]`.
    fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        let width = x.dims()[1];
        let mixed = self.conv.forward(x.clone().transpose().unsqueeze());
        let x = x + gelu(mixed.squeeze_dim(0).transpose());
        // The fused layer: it takes a stock operation's output, and stock operations take its own.
        let qkv = self.qkv.forward(&x);
        let [q, k, v] = [0, 1, 2].map(|part| qkv.clone().narrow(1, part * width, width));
        let attended = softmax(q.matmul(k.transpose()) / (width as f32).sqrt(), 1).matmul(v);
        module::layer_norm(x + attended, self.norm_weight.clone(), self.norm_bias.clone(), 1e-5)
    }
}
