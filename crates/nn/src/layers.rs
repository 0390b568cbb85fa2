//! Layers over `[rows, columns]` tensors. The precision of their weights is the loader's choice.

use burn::tensor::Tensor;
use sotto_formats::FormatError;
use sotto_kernels::{Activation, Matrix, Needed, Norm, PendingTokens, Taps, ops, upload_weights};

use crate::weights::{Packing, Weights};

pub struct Linear {
    weight: Matrix,
    bias: Option<Tensor<1>>,
    activation: Activation,
}

impl Linear {
    pub fn load(weights: Weights, inputs: usize, outputs: usize) -> Result<Self, FormatError> {
        Self::merged(&[(weights, outputs)], inputs)
    }

    /// Several layers on one input as a single layer, with their outputs side by side.
    pub fn merged(parts: &[(Weights, usize)], inputs: usize) -> Result<Self, FormatError> {
        Self::shaped(parts, &[inputs], Activation::Identity)
    }

    /// `activation(gate(x)) * up(x)` as a single layer.
    pub fn gated(
        parts: [Weights; 2],
        inputs: usize,
        outputs: usize,
        activation: Activation,
    ) -> Result<Self, FormatError> {
        Self::shaped(&parts.map(|part| (part, outputs)), &[inputs], activation)
    }

    /// One whose `activation` joins the first half of its `outputs` with the second.
    pub fn halved(
        weights: Weights,
        inputs: usize,
        outputs: usize,
        activation: Activation,
    ) -> Result<Self, FormatError> {
        Self::shaped(&[(weights, outputs)], &[inputs], activation)
    }

    /// The same layer, followed by an `activation` that is not gated.
    pub fn then(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// The same layer with a `bias` that the checkpoint keeps elsewhere, if it does.
    pub fn with_bias(self, bias: Option<Tensor<1>>) -> Self {
        Self { bias: bias.or(self.bias), ..self }
    }

    /// Convolutions of one tap, whose weights are `[outputs, inputs, 1]`, as one layer.
    pub fn pointwise(parts: &[(Weights, usize)], inputs: usize) -> Result<Self, FormatError> {
        Self::shaped(parts, &[inputs, 1], Activation::Identity)
    }

    pub(crate) fn new(weight: Matrix, bias: Option<Tensor<1>>) -> Self {
        Self { weight, bias, activation: Activation::Identity }
    }

    pub(crate) fn shaped(
        parts: &[(Weights, usize)],
        inputs: &[usize],
        activation: Activation,
    ) -> Result<Self, FormatError> {
        let paired = activation.is_gated();
        let weight = Weights::matrix(
            parts,
            inputs,
            if paired { Packing::Paired } else { Packing::Stacked },
        )?;
        let mut bias = Vec::new();
        for &(ref part, outputs) in parts {
            bias.extend(part.bias_values(outputs)?.unwrap_or_else(|| vec![0.0; outputs]));
        }
        if paired {
            let (gates, values) = bias.split_at(bias.len() / 2);
            bias = gates.iter().zip(values).flat_map(|(&gate, &value)| [gate, value]).collect();
        }
        let has_bias = parts.iter().any(|(part, _)| part.has("bias"));
        let shape = [bias.len()];
        let bias = has_bias.then(|| upload_weights(bias, shape, parts[0].0.device()));
        Ok(Self { weight, bias, activation })
    }

    pub fn forward(&self, x: &Tensor<2>) -> Tensor<2> {
        self.fused(x, None)
    }

    /// `residual` plus the layer's output.
    pub fn add_to(&self, residual: &Tensor<2>, x: &Tensor<2>) -> Tensor<2> {
        self.fused(x, Some(residual))
    }

    pub(crate) fn fused(&self, x: &Tensor<2>, added: Option<&Tensor<2>>) -> Tensor<2> {
        ops::linear(x, &self.weight, self.bias.as_ref(), self.activation, added)
    }

    pub(crate) fn over_taps(
        &self,
        x: &Tensor<2>,
        taps: Taps,
        added: Option<&Tensor<2>>,
    ) -> Tensor<2> {
        ops::conv1d(x, taps, &self.weight, self.bias.as_ref(), self.activation, added)
    }
}

pub struct NormLayer {
    kind: Norm,
    weight: Tensor<1>,
    bias: Option<Tensor<1>>,
    epsilon: f32,
}

impl NormLayer {
    pub fn load(
        weights: Weights,
        kind: Norm,
        width: usize,
        epsilon: f32,
    ) -> Result<Self, FormatError> {
        let (weight, bias) = (weights.tensor("weight", [width])?, weights.bias(width)?);
        Ok(Self { kind, weight, bias, epsilon })
    }

    pub fn rms(weight: Tensor<1>, epsilon: f32) -> Self {
        Self { kind: Norm::Rms, weight, bias: None, epsilon }
    }

    pub fn forward(&self, x: &Tensor<2>) -> Tensor<2> {
        ops::norm(self.kind, x, &self.weight, self.bias.as_ref(), self.epsilon)
    }

    /// `residual` plus the layer's output.
    pub fn add_to(&self, residual: &Tensor<2>, x: &Tensor<2>) -> Tensor<2> {
        let Self { kind, weight, bias, epsilon } = self;
        ops::norm_and_add(*kind, x, weight, bias.as_ref(), *epsilon, Some(residual))
    }
}

/// A table of token vectors.
pub struct Embedding(Matrix);

/// The projection onto a vocabulary.
pub struct OutputHead {
    weight: Matrix,
    bias: Option<Tensor<1>>,
}

impl OutputHead {
    pub fn load(weights: Weights, width: usize, tokens: usize) -> Result<Self, FormatError> {
        let bias = weights.bias(tokens)?;
        Ok(Self {
            weight: Weights::matrix(&[(weights, tokens)], &[width], Packing::Screened)?,
            bias,
        })
    }

    pub fn forward(&self, x: &Tensor<2>, needed: Needed) -> Tensor<2> {
        ops::logits(x, &self.weight, self.bias.as_ref(), needed)
    }
}

impl Embedding {
    /// One that `is_tied` also serves as the [`OutputHead`].
    pub fn load(
        weights: Weights,
        [tokens, width]: [usize; 2],
        is_tied: bool,
    ) -> Result<Self, FormatError> {
        let packing = if is_tied { Packing::Screened } else { Packing::Stacked };
        Weights::matrix(&[(weights, tokens)], &[width], packing).map(Self)
    }

    /// The vectors of `tokens`, or of the newest `pending` ones in their place, plus `added`.
    pub fn forward(
        &self,
        tokens: &[u32],
        pending: Option<&PendingTokens>,
        added: Option<&Tensor<2>>,
    ) -> Tensor<2> {
        ops::embed(&self.0, tokens, pending, added)
    }

    /// The layer that projects back onto the vocabulary with the same weights.
    pub fn tied(&self) -> OutputHead {
        OutputHead { weight: self.0.clone(), bias: None }
    }
}
