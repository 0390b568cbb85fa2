//! The FastConformer encoder. Every activation is `[frames, width]`.

use burn::tensor::{Device, Tensor};
use sotto_formats::FormatError;
use sotto_kernels::{Activation, Norm, ops, upload, upload_weights};
use sotto_nn::{DepthwiseConv, Halt, Host, Linear, NormLayer, Weights};

use super::config::EncoderConfig;
use super::subsampling::Subsampling;

pub struct Encoder {
    subsampling: Subsampling,
    layers: Vec<Block>,
    device: Device,
}

impl Encoder {
    /// It will take up to `frames` at once.
    pub fn load(
        weights: Weights,
        config: &EncoderConfig,
        frames: usize,
    ) -> Result<Self, FormatError> {
        let (device, width) = (weights.device().clone(), config.hidden_size);
        let subsampling = Subsampling::load(weights.at("subsampling"), config)?;
        let sinusoids = upload(sinusoids(frames, width), width, &device);
        let layer = |index| Block::load(weights.at("layers").at(index), config, &sinusoids);
        let layers = (0..config.num_hidden_layers).map(layer).collect::<Result<_, _>>()?;
        Ok(Self { subsampling, layers, device })
    }

    pub async fn forward(&self, mel: &[f32], host: &dyn Host) -> Result<Tensor<2>, Halt> {
        let mut x = self.subsampling.forward(mel, &self.device, host).await?;
        for layer in &self.layers {
            host.turn().await?;
            x = layer.feed_forward1.add_to(&x);
            host.turn().await?;
            x = layer.conv.add_to(&layer.self_attn.add_to(&x));
            host.turn().await?;
            x = layer.norm_out.forward(&layer.feed_forward2.add_to(&x));
        }
        Ok(x)
    }
}

/// A row for each distance from a key to its query, from `frames - 1` down to the negative of that.
fn sinusoids(frames: usize, width: usize) -> Vec<f32> {
    let frequency = |column: usize| 10_000f64.powf(-((column / 2 * 2) as f64) / width as f64);
    let frequencies = Vec::from_iter((0..width).map(frequency));
    let value = |at: usize| {
        let angle = (frames as f64 - 1.0 - (at / width) as f64) * frequencies[at % width];
        (if (at % width).is_multiple_of(2) { angle.sin() } else { angle.cos() }) as f32
    };
    (0..(2 * frames - 1) * width).map(value).collect()
}

struct Block {
    feed_forward1: FeedForward,
    self_attn: Attention,
    conv: Convolution,
    feed_forward2: FeedForward,
    norm_out: NormLayer,
}

impl Block {
    fn load(
        weights: Weights,
        config: &EncoderConfig,
        sinusoids: &Tensor<2>,
    ) -> Result<Self, FormatError> {
        let norm = |name| NormLayer::load(weights.at(name), Norm::Layer, config.hidden_size, 1e-5);
        Ok(Self {
            feed_forward1: FeedForward::load(
                weights.at("feed_forward1"),
                norm("norm_feed_forward1")?,
                config,
            )?,
            self_attn: Attention::load(
                weights.at("self_attn"),
                norm("norm_self_att")?,
                config,
                sinusoids,
            )?,
            conv: Convolution::load(weights.at("conv"), norm("norm_conv")?, config)?,
            feed_forward2: FeedForward::load(
                weights.at("feed_forward2"),
                norm("norm_feed_forward2")?,
                config,
            )?,
            norm_out: norm("norm_out")?,
        })
    }
}

/// A block has two, so each adds half of its output.
struct FeedForward {
    norm: NormLayer,
    linear1: Linear,
    linear2: Linear,
}

impl FeedForward {
    fn load(
        weights: Weights,
        norm: NormLayer,
        config: &EncoderConfig,
    ) -> Result<Self, FormatError> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        Ok(Self {
            norm,
            linear1: Linear::load(weights.at("linear1"), width, inner)?.then(Activation::Silu),
            linear2: Linear::load(weights.at("linear2").scaled(0.5), inner, width)?,
        })
    }

    fn add_to(&self, x: &Tensor<2>) -> Tensor<2> {
        self.linear2.add_to(x, &self.linear1.forward(&self.norm.forward(x)))
    }
}

struct Attention {
    norm: NormLayer,
    qkv: Linear,
    /// `relative_k_proj` of each distance. No audio changes it, and it would be a twelfth of a pass.
    positions: Tensor<2>,
    /// `bias_u`, then `bias_v`.
    biases: Tensor<2>,
    o_proj: Linear,
}

impl Attention {
    fn load(
        weights: Weights,
        norm: NormLayer,
        config: &EncoderConfig,
        sinusoids: &Tensor<2>,
    ) -> Result<Self, FormatError> {
        let (width, heads) = (config.hidden_size, config.num_attention_heads);
        let linear = |name| Linear::load(weights.at(name), width, width);
        let bias = |name| weights.values(name, &[heads, width / heads]);
        let biases = [bias("bias_u")?, bias("bias_v")?].concat();
        let parts = ["q_proj", "k_proj", "v_proj"].map(|name| (weights.at(name), width));
        Ok(Self {
            norm,
            positions: linear("relative_k_proj")?.forward(sinusoids),
            qkv: Linear::merged(&parts, width)?,
            biases: upload_weights(biases, [2 * heads, width / heads], weights.device()),
            o_proj: linear("o_proj")?,
        })
    }

    fn add_to(&self, x: &Tensor<2>) -> Tensor<2> {
        let qkv = self.qkv.forward(&self.norm.forward(x));
        self.o_proj.add_to(x, &ops::xl_attention(&qkv, &self.positions, &self.biases))
    }
}

struct Convolution {
    norm: NormLayer,
    pointwise_conv1: Linear,
    depthwise_conv: DepthwiseConv,
    pointwise_conv2: Linear,
}

impl Convolution {
    fn load(
        weights: Weights,
        norm: NormLayer,
        config: &EncoderConfig,
    ) -> Result<Self, FormatError> {
        let (width, batch_norm) = (config.hidden_size, Some(weights.at("norm")));
        let (depthwise, shape) = (weights.at("depthwise_conv"), [width, config.conv_kernel_size]);
        Ok(Self {
            norm,
            pointwise_conv1: Linear::halved(
                weights.at("pointwise_conv1"),
                width,
                2 * width,
                Activation::Glu,
            )?,
            depthwise_conv: DepthwiseConv::load(
                depthwise,
                &shape,
                1,
                batch_norm,
                Activation::Silu,
            )?,
            pointwise_conv2: Linear::load(weights.at("pointwise_conv2"), width, width)?,
        })
    }

    fn add_to(&self, x: &Tensor<2>) -> Tensor<2> {
        let gated = self.pointwise_conv1.forward(&self.norm.forward(x));
        self.pointwise_conv2.add_to(x, &self.depthwise_conv.forward((&gated, 0), 1, 0..x.dims()[0]))
    }
}
