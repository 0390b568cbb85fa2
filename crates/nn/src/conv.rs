//! Convolutions, with PyTorch's weights and options.

use std::ops::Range;

use burn::tensor::ops::{ConvOptions, ConvTransposeOptions};
use burn::tensor::{Tensor, module};
use sotto_formats::FormatError;
use sotto_kernels::{Activation, ops};

use crate::{Linear, Weights};

/// An ungrouped 1-D convolution over `[time, channels]`, as im2col and a fused linear layer. So it
/// is as fast as one, and its weights can be quantized.
pub struct Conv1d {
    linear: Linear,
    kernel_size: usize,
    options: ConvOptions<1>,
}

impl Conv1d {
    /// The weight's shape is `[outputs, inputs, kernel size]`.
    pub fn load(
        weights: Weights,
        [outputs, inputs, kernel_size]: [usize; 3],
        options: ConvOptions<1>,
    ) -> Result<Self, FormatError> {
        assert_eq!(options.groups, 1, "a grouped convolution is a `StockConv1d`");
        let parts = [(weights, outputs)];
        let linear = Linear::shaped(&parts, &[inputs, kernel_size], Activation::Identity)?;
        Ok(Self { linear, kernel_size, options })
    }

    /// The same layer, followed by `activation`.
    pub fn then(self, activation: Activation) -> Self {
        Self { linear: self.linear.then(activation), ..self }
    }

    pub fn forward(&self, x: &Tensor<2>) -> Tensor<2> {
        let ConvOptions {
            stride: [stride], padding: [(before, after)], dilation: [dilation], ..
        } = self.options;
        let length = x.dims()[0];
        let origins = 0..before + length + after - dilation * (self.kernel_size - 1);
        self.forward_at(x, origins.step_by(stride).map(|origin| (origin, 0..length)), None)
    }

    /// Chosen outputs of the signals that lie end to end in `x`, plus `added`. Each is given by its
    /// origin, the row of `x` that is `stride` times its index into the signal, and the signal's rows.
    pub fn forward_at(
        &self,
        x: &Tensor<2>,
        outputs: impl Iterator<Item = (usize, Range<usize>)>,
        added: Option<&Tensor<2>>,
    ) -> Tensor<2> {
        let ConvOptions { padding: [(before, _)], dilation: [dilation], .. } = self.options;
        let taps = outputs.flat_map(|(origin, signal)| {
            let rows = (0..self.kernel_size)
                .map(move |tap| (origin + tap * dilation).wrapping_sub(before));
            rows.map(move |row| signal.contains(&row).then_some(row as u32))
        });
        self.linear.fused(&ops::gather(x, &Vec::from_iter(taps), self.kernel_size), added)
    }
}

/// Any convolution over `[batch, channels, ...]`, as burn's stock operation, in f32.
pub struct StockConv<const D: usize, Options> {
    weight: Tensor<D>,
    bias: Option<Tensor<1>>,
    options: Options,
}

pub type StockConv1d = StockConv<3, ConvOptions<1>>;
pub type StockConv2d = StockConv<4, ConvOptions<2>>;
pub type StockConvTranspose1d = StockConv<3, ConvTransposeOptions<1>>;

impl<const D: usize, Options> StockConv<D, Options> {
    /// `shape` is the weight's, and `outputs` the channels of the result.
    pub fn load(
        weights: Weights,
        shape: [usize; D],
        outputs: usize,
        options: Options,
    ) -> Result<Self, FormatError> {
        Ok(Self { weight: weights.tensor("weight", shape)?, bias: weights.bias(outputs)?, options })
    }
}

impl StockConv1d {
    pub fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        module::conv1d(x, self.weight.clone(), self.bias.clone(), self.options.clone())
    }
}

impl StockConv2d {
    pub fn forward(&self, x: Tensor<4>) -> Tensor<4> {
        module::conv2d(x, self.weight.clone(), self.bias.clone(), self.options.clone())
    }
}

impl StockConvTranspose1d {
    pub fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        module::conv_transpose1d(x, self.weight.clone(), self.bias.clone(), self.options.clone())
    }
}
