//! Layers over `[rows, columns]` tensors. The precision of their weights is the loader's choice.

use std::slice::from_ref;

use burn::tensor::Tensor;
use sotto_formats::FormatError;
use sotto_kernels::{Activation, Matrix, ops};

use crate::Weights;

pub struct Linear {
    weight: Matrix,
    bias: Option<Tensor<1>>,
}

impl Linear {
    pub fn load(weights: Weights, inputs: usize, outputs: usize) -> Result<Self, FormatError> {
        Self::merged(&[weights], inputs, outputs)
    }

    /// Several layers on one input as a single layer, with their outputs side by side.
    pub fn merged(parts: &[Weights], inputs: usize, outputs: usize) -> Result<Self, FormatError> {
        Self::shaped(parts, &[outputs, inputs])
    }

    fn shaped(parts: &[Weights], shape: &[usize]) -> Result<Self, FormatError> {
        let weight = Weights::matrix(parts, shape)?;
        let mut bias = Vec::new();
        for (index, part) in parts.iter().enumerate().filter(|(_, part)| part.has("bias")) {
            bias.resize(parts.len() * shape[0], 0.0);
            let values = part.values("bias", &shape[..1])?;
            bias[index * shape[0]..][..shape[0]].copy_from_slice(&values);
        }
        let bias = (!bias.is_empty()).then(|| Tensor::from_floats(&*bias, parts[0].device()));
        Ok(Self { weight, bias })
    }

    pub fn forward(&self, x: &Tensor<2>) -> Tensor<2> {
        self.fused(x, Activation::Identity, None)
    }

    pub fn forward_gelu(&self, x: &Tensor<2>) -> Tensor<2> {
        self.fused(x, Activation::Gelu, None)
    }

    /// `residual` plus the layer's output.
    pub fn add_to(&self, residual: &Tensor<2>, x: &Tensor<2>) -> Tensor<2> {
        self.fused(x, Activation::Identity, Some(residual))
    }

    fn fused(&self, x: &Tensor<2>, activation: Activation, added: Option<&Tensor<2>>) -> Tensor<2> {
        ops::linear(x, &self.weight, self.bias.as_ref(), activation, added)
    }
}

/// A convolution down the rows, with three taps and one row of zeros at each end.
pub struct Conv1d {
    linear: Linear,
    stride: usize,
}

impl Conv1d {
    const TAPS: usize = 3;

    pub fn load(
        weights: Weights,
        channels: usize,
        outputs: usize,
        stride: usize,
    ) -> Result<Self, FormatError> {
        Ok(Self { linear: Linear::shaped(&[weights], &[outputs, channels, Self::TAPS])?, stride })
    }

    /// The GELU of the convolution, plus `added`.
    pub fn forward_gelu(&self, x: &Tensor<2>, added: Option<&Tensor<2>>) -> Tensor<2> {
        let rows = x.dims()[0] as u32;
        let neighbours =
            |row: u32| [row.checked_sub(1), Some(row), (row + 1 < rows).then(|| row + 1)];
        let taps: Vec<_> = (0..rows).step_by(self.stride).flat_map(neighbours).collect();
        self.linear.fused(&ops::gather(x, &taps, Self::TAPS), Activation::Gelu, added)
    }
}

pub struct LayerNorm {
    weight: Tensor<1>,
    bias: Option<Tensor<1>>,
    epsilon: f32,
}

impl LayerNorm {
    pub fn load(weights: Weights, width: usize, epsilon: f32) -> Result<Self, FormatError> {
        let bias = weights.has("bias").then(|| weights.vector("bias", width)).transpose()?;
        Ok(Self { weight: weights.vector("weight", width)?, bias, epsilon })
    }

    pub fn forward(&self, x: &Tensor<2>) -> Tensor<2> {
        ops::layer_norm(x, &self.weight, self.bias.as_ref(), self.epsilon)
    }
}

/// A table of token vectors, which also projects back onto the vocabulary.
#[derive(Clone)]
pub struct Embedding(Matrix);

impl Embedding {
    pub fn load(weights: Weights, tokens: usize, width: usize) -> Result<Self, FormatError> {
        Weights::matrix(from_ref(&weights), &[tokens, width]).map(Self)
    }

    /// The vectors of `tokens`, plus `added`.
    pub fn forward(&self, tokens: &[u32], added: Tensor<2>) -> Tensor<2> {
        ops::embed(&self.0, tokens, added)
    }

    pub fn logits(&self, x: &Tensor<2>) -> Tensor<2> {
        ops::linear(x, &self.0, None, Activation::Identity, None)
    }
}
