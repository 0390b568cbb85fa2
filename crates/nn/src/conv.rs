//! Convolutions, with PyTorch's weights and options.

use std::ops::Range;

use burn::tensor::ops::{ConvOptions, ConvTransposeOptions};
use burn::tensor::{Tensor, module};
use sotto_formats::FormatError;
use sotto_kernels::{Activation, MatrixBuilder, Patches, Taps, ops, upload_weights};

use crate::{Linear, Weights};

/// An ungrouped 1-D convolution over `[time, channels]`, on the kernels of a linear layer. So it is
/// as fast as one, and its weights can be quantized.
pub struct Conv1d {
    linear: Linear,
    kernel_size: usize,
    options: ConvOptions<1>,
}

impl Conv1d {
    /// The weight's shape is `[outputs, inputs, kernel size]`.
    pub fn load(
        weights: Weights,
        shape: [usize; 3],
        options: ConvOptions<1>,
    ) -> Result<Self, FormatError> {
        Self::gated(weights, shape, options, Activation::Identity)
    }

    /// One that keeps a signal's length, with an odd kernel size.
    pub fn same(weights: Weights, shape: [usize; 3], dilation: usize) -> Result<Self, FormatError> {
        Self::load(weights, shape, ConvOptions::new([1], [shape[2] / 2 * dilation], [dilation], 1))
    }

    /// One whose `activation` joins the first half of its outputs with the second.
    pub fn gated(
        weights: Weights,
        [outputs, inputs, kernel_size]: [usize; 3],
        options: ConvOptions<1>,
        activation: Activation,
    ) -> Result<Self, FormatError> {
        assert_eq!(options.groups, 1, "a grouped convolution is a `StockConv1d`");
        let linear = Linear::shaped(&[(weights, outputs)], &[inputs, kernel_size], activation)?;
        Ok(Self { linear, kernel_size, options })
    }

    /// The same layer, followed by `activation`.
    pub fn then(self, activation: Activation) -> Self {
        Self { linear: self.linear.then(activation), ..self }
    }

    /// How far before an output its first tap is.
    pub fn reach(&self) -> usize {
        self.options.padding[0].0
    }

    pub fn forward(&self, x: &Tensor<2>) -> Tensor<2> {
        let [stride] = self.options.stride;
        if stride == 1 {
            return self.after_leaky_relu(x, 1.0, None);
        }
        let origins = (0..self.origins(x)).step_by(stride);
        self.forward_at(x, origins.map(|origin| (origin, 0..x.dims()[0])), None)
    }

    /// `conv(leaky_relu(x)) + added`, with a stride of 1. A slope of 0 is a plain ReLU.
    pub fn after_leaky_relu(
        &self,
        x: &Tensor<2>,
        negative_slope: f32,
        added: Option<&Tensor<2>>,
    ) -> Tensor<2> {
        self.forward_rows(x, 0..self.origins(x), negative_slope, added)
    }

    /// Only some `rows` of [`Self::after_leaky_relu`].
    pub fn forward_rows(
        &self,
        x: &Tensor<2>,
        rows: Range<usize>,
        negative_slope: f32,
        added: Option<&Tensor<2>>,
    ) -> Tensor<2> {
        assert_eq!(self.options.stride, [1]);
        let (first, [dilation]) =
            (rows.start as isize - self.reach() as isize, self.options.dilation);
        let taps =
            Taps { first, outputs: rows.len(), count: self.kernel_size, dilation, negative_slope };
        self.linear.over_taps(x, taps, added)
    }

    /// The outputs that a stride of 1 would give.
    fn origins(&self, x: &Tensor<2>) -> usize {
        let ConvOptions { padding: [(before, after)], dilation: [dilation], .. } = self.options;
        before + x.dims()[0] + after - dilation * (self.kernel_size - 1)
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

/// A transposed convolution over `[time, channels]`, which makes a signal `stride` times as long. It is
/// a plain convolution whose outputs are `stride` rows side by side, so it multiplies no inserted zeros.
pub struct ConvTranspose1d {
    linear: Linear,
    taps: usize,
    stride: usize,
    padding: usize,
}

impl ConvTranspose1d {
    /// The weight's shape is `[inputs, outputs, kernel size]`, and the padding `(kernel size - stride) / 2`.
    pub fn load(weights: Weights, shape: [usize; 3], stride: usize) -> Result<Self, FormatError> {
        let (values, [inputs, outputs, kernel_size]) = (weights.values("weight", &shape)?, shape);
        let (taps, device) = (kernel_size.div_ceil(stride), weights.device());
        let mut matrix = MatrixBuilder::new(stride * outputs, taps * inputs, weights.precision());
        for row in 0..stride * outputs {
            let weight = |column: usize| {
                let at = (taps - 1 - column / inputs) * stride + row / outputs;
                let kernel = (column % inputs * outputs + row % outputs) * kernel_size;
                if at < kernel_size { values[kernel + at] } else { 0.0 }
            };
            matrix.push_rows(&Vec::from_iter((0..taps * inputs).map(weight)));
        }
        let bias = weights.bias_values(outputs)?;
        let bias = bias.map(|bias| upload_weights(bias.repeat(stride), [stride * outputs], device));
        let (linear, padding) =
            (Linear::new(matrix.finish(device), bias), (kernel_size - stride) / 2);
        Ok(Self { linear, taps, stride, padding })
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    /// The rows of the input that these of the output depend on. They may go past its end.
    pub fn inputs_of(&self, rows: &Range<usize>) -> Range<usize> {
        let last = self.last_taps(rows);
        last.start.saturating_sub(self.taps - 1)..last.end
    }

    /// Some `rows` of the result for `leaky_relu(x)`. `x` starts at row `start` of its signal.
    pub fn forward_rows(
        &self,
        (x, start): (&Tensor<2>, usize),
        rows: Range<usize>,
        negative_slope: f32,
    ) -> Tensor<2> {
        let last = self.last_taps(&rows);
        let first = last.start as isize - (start + self.taps - 1) as isize;
        let taps =
            Taps { first, outputs: last.len(), count: self.taps, dilation: 1, negative_slope };
        let y = self.linear.over_taps(x, taps, None);
        let shape = [last.len() * self.stride, y.dims()[1] / self.stride];
        y.reshape(shape).narrow(0, (rows.start + self.padding) % self.stride, rows.len())
    }

    /// The latest input that each of `rows` reads.
    fn last_taps(&self, rows: &Range<usize>) -> Range<usize> {
        (rows.start + self.padding) / self.stride..(rows.end + self.padding).div_ceil(self.stride)
    }
}

/// A convolution with a filter for each channel, padded by half a kernel, over `[time * frequency,
/// channels]`. An input of one column serves every channel.
pub struct DepthwiseConv {
    /// A row for each tap, and then the bias.
    weight: Tensor<2>,
    kernel: [usize; 2],
    stride: usize,
    activation: Activation,
}

impl DepthwiseConv {
    /// The weight's shape is `channels`, then the kernel's one or two odd sizes. A `batch_norm` that
    /// follows is folded in.
    pub fn load(
        weights: Weights,
        shape: &[usize],
        stride: usize,
        batch_norm: Option<Weights>,
        activation: Activation,
    ) -> Result<Self, FormatError> {
        const EPSILON: f32 = 1e-5;
        let (channels, kernel) = (shape[0], [shape[1], shape.get(2).copied().unwrap_or(1)]);
        let (taps, filters) = (kernel[0] * kernel[1], weights.values("weight", shape)?);
        let by_tap = (0..taps * channels).map(|at| filters[at % channels * taps + at / channels]);
        let bias = weights.bias_values(channels)?.unwrap_or_else(|| vec![0.0; channels]);
        let mut rows = Vec::from_iter(by_tap.chain(bias));
        if let Some(norm) = batch_norm {
            let read = |name| norm.values(name, &[channels]);
            let [gain, shift] = [read("weight")?, read("bias")?];
            let [mean, variance] = [read("running_mean")?, read("running_var")?];
            for (at, value) in rows.iter_mut().enumerate() {
                let (channel, is_bias) = (at % channels, at >= taps * channels);
                let gain = gain[channel] / (variance[channel].max(0.0) + EPSILON).sqrt();
                *value = if is_bias {
                    (*value - mean[channel]) * gain + shift[channel]
                } else {
                    *value * gain
                };
            }
        }
        let weight = upload_weights(rows, [taps + 1, channels], weights.device());
        Ok(Self { weight, kernel, stride, activation })
    }

    /// The times of the input that these of the output depend on. They may go past its end.
    pub fn inputs_of(&self, times: &Range<usize>) -> Range<usize> {
        let reach = self.kernel[0] / 2;
        (times.start * self.stride).saturating_sub(reach)..(times.end - 1) * self.stride + reach + 1
    }

    /// Some `times` of the result. `x` starts at time `start` of an image with so many `frequencies`.
    pub fn forward(
        &self,
        (x, start): (&Tensor<2>, usize),
        frequencies: usize,
        times: Range<usize>,
    ) -> Tensor<2> {
        let &Self { kernel, stride, activation, .. } = self;
        let first = (times.start * stride) as isize - (start + kernel[0] / 2) as isize;
        let patches = Patches { frequencies, kernel, stride, first, times: times.len() };
        ops::depthwise_conv(x, patches, &self.weight, activation)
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
