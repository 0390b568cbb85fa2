//! FastConformer's subsampling: strided convolutions that make one frame of every eight of the log-mel.

use std::ops::Range;

use burn::tensor::{Device, Tensor};
use sotto_formats::FormatError;
use sotto_kernels::{Activation, download, upload};
use sotto_nn::{DepthwiseConv, Halt, Host, Linear, Weights};

use super::config::EncoderConfig;

/// The frames that are made at a time. The first stage's output is 260 KB for each.
const CHUNK: usize = 32;

/// It halves time and frequency. The first has one input channel, and so no pointwise convolution.
struct Stage {
    depthwise: DepthwiseConv,
    pointwise: Option<Linear>,
}

pub struct Subsampling {
    stages: Vec<Stage>,
    linear: Linear,
    bins: usize,
    width: usize,
}

impl Subsampling {
    pub fn load(weights: Weights, config: &EncoderConfig) -> Result<Self, FormatError> {
        let &EncoderConfig { hidden_size: width, num_mel_bins: bins, .. } = config;
        let (channels, kernel) =
            (config.subsampling_conv_channels, config.subsampling_conv_kernel_size);
        let layer = |index: u32| weights.at("layers").at(index);
        let depthwise = |index, activation| {
            DepthwiseConv::load(layer(index), &[channels, kernel, kernel], 2, None, activation)
        };
        let mut stages =
            vec![Stage { depthwise: depthwise(0, Activation::Relu)?, pointwise: None }];
        for stage in 1..config.subsampling_factor.ilog2() {
            let pointwise = Linear::load(layer(3 * stage), channels, channels)?;
            stages.push(Stage {
                depthwise: depthwise(3 * stage - 1, Activation::Identity)?,
                pointwise: Some(pointwise.then(Activation::Relu)),
            });
        }
        let scale = if config.scale_input { (width as f32).sqrt() } else { 1.0 };
        let inputs = channels * bins.div_ceil(config.subsampling_factor);
        let linear = Linear::load(weights.at("linear").scaled(scale), inputs, width)?;
        Ok(Self { stages, linear, bins, width })
    }

    /// From `[times, bins]` to `[frames, width]`.
    pub async fn forward(
        &self,
        mel: &[f32],
        device: &Device,
        host: &dyn Host,
    ) -> Result<Tensor<2>, Halt> {
        let (frames, mut chunks) =
            ((mel.len() / self.bins).div_ceil(1 << self.stages.len()), Vec::new());
        for first in (0..frames).step_by(CHUNK) {
            host.turn().await?;
            let frames = first..frames.min(first + CHUNK);
            let x = self.stage(self.stages.len(), frames.clone(), mel, device);
            let [rows, channels] = x.dims();
            let x = x.reshape([frames.len(), rows / frames.len(), channels]).swap_dims(1, 2);
            let x = x.reshape([frames.len(), rows / frames.len() * channels]);
            chunks.push(download(self.linear.forward(&x)));
        }
        let mut values = Vec::new();
        for chunk in chunks {
            values.extend(chunk.await?);
        }
        Ok(upload(values, self.width, device))
    }

    /// Some `times` of the image after `count` stages: `[times * frequencies, channels]`.
    fn stage(&self, count: usize, times: Range<usize>, mel: &[f32], device: &Device) -> Tensor<2> {
        let Some(before) = count.checked_sub(1) else {
            return upload(mel[times.start * self.bins..times.end * self.bins].to_vec(), 1, device);
        };
        let Stage { depthwise, pointwise } = &self.stages[before];
        let [length, frequencies] =
            [mel.len() / self.bins, self.bins].map(|it| it.div_ceil(1 << before));
        let Range { start, end } = depthwise.inputs_of(&times);
        let x = self.stage(before, start..end.min(length), mel, device);
        let x = depthwise.forward((&x, start), frequencies, times);
        pointwise.as_ref().map(|layer| layer.forward(&x)).unwrap_or(x)
    }
}
