//! The fused operations, on tensors of any device. Every activation is `[rows, columns]`.

use burn::backend::Dispatch;
use burn::tensor::Tensor;

use crate::backend::{Fused, Maybe};
use crate::choice::{Choices, Needed, PendingTokens, Rule};
use crate::cpu::refine;
use crate::kv::{Attending, HeadShape, KvStore};
use crate::matrix::Matrix;
use crate::upload;

const ARE_F32: &str = "activations are f32";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    Identity,
    /// The exact form, with `erf`.
    Gelu,
    /// GELU by way of `tanh`.
    GeluTanh,
    Relu,
    Silu,
    /// Outputs come in pairs of a gate and a value, and each pair gives `silu(gate) * value`.
    SwiGlu,
    /// The same, with [`Self::GeluTanh`] on the gate.
    GeGlu,
    /// WaveNet's: each pair gives `tanh(first) * sigmoid(second)`.
    GatedTanh,
    /// Each pair gives `first * sigmoid(second)`.
    Glu,
}

impl Activation {
    pub fn is_gated(self) -> bool {
        matches!(self, Self::SwiGlu | Self::GeGlu | Self::GatedTanh | Self::Glu)
    }

    /// The columns that it leaves of a layer's outputs.
    pub(crate) fn columns(self, outputs: usize) -> usize {
        if self.is_gated() { outputs / 2 } else { outputs }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Norm {
    Layer,
    /// The mean is left in.
    Rms,
}

/// How queries and keys are given their positions.
#[derive(Clone, Copy, Debug)]
pub struct Rotary {
    /// Dimensions turn with their neighbour, and not with their twin in the other half.
    pub interleaved: bool,
    /// Of the norm that each head may get first.
    pub epsilon: f32,
}

/// What a convolution reads of its input: output `i` takes the rows `first + i + tap * dilation`,
/// with zeros for those that the input lacks.
#[derive(Clone, Copy, Debug)]
pub struct Taps {
    pub first: isize,
    pub outputs: usize,
    pub count: usize,
    pub dilation: usize,
    /// Of a leaky ReLU on the input. 1 leaves it as it is, and 0 is a plain ReLU.
    pub negative_slope: f32,
}

impl Taps {
    /// The row that one tap of an output reads, of an input of `length` rows.
    #[inline(always)]
    pub(crate) fn row(&self, output: usize, tap: usize, length: usize) -> Option<usize> {
        (output + tap * self.dilation).checked_add_signed(self.first).filter(|&row| row < length)
    }
}

/// What a depthwise convolution reads of an image whose rows are `[time, frequency]`. A signal is an
/// image of one frequency. Taps outside the image are zeros.
#[derive(Clone, Copy, Debug)]
pub struct Patches {
    /// Of the input. They are padded by half a kernel on each side.
    pub frequencies: usize,
    /// Its odd sizes, in time and in frequency.
    pub kernel: [usize; 2],
    pub stride: usize,
    /// The time of the first output's first tap.
    pub first: isize,
    /// Of the output.
    pub times: usize,
}

impl Patches {
    pub fn output_frequencies(&self) -> usize {
        self.frequencies.div_ceil(self.stride)
    }

    pub(crate) fn outputs(&self) -> usize {
        self.times * self.output_frequencies()
    }
}

/// The most rows that [`relative_attention`] and [`xl_attention`] take.
pub const MAX_RELATIVE_ROWS: usize = 1024;

fn maybe<const D: usize>(tensor: Option<&Tensor<D>>) -> Maybe<Dispatch> {
    tensor.map_or(Maybe::Absent, |tensor| Maybe::Present(tensor.clone().into_dispatch()))
}

/// `activation(x · weightᵀ + bias) + residual`. Quantized weights are read as they are stored.
pub fn linear(
    x: &Tensor<2>,
    weight: &Matrix,
    bias: Option<&Tensor<1>>,
    activation: Activation,
    residual: Option<&Tensor<2>>,
) -> Tensor<2> {
    assert!(x.dims()[1] == weight.layout.inputs && weight.low.is_none());
    Tensor::from_dispatch(Dispatch::linear(
        x.clone().into_dispatch(),
        weight.words.clone().into_dispatch(),
        weight.layout,
        maybe(bias),
        activation,
        maybe(residual),
    ))
}

/// A 1-D convolution over `[time, channels]`: [`linear`] on the taps of each output, side by side.
pub fn conv1d(
    x: &Tensor<2>,
    taps: Taps,
    weight: &Matrix,
    bias: Option<&Tensor<1>>,
    activation: Activation,
    residual: Option<&Tensor<2>>,
) -> Tensor<2> {
    let shape = [taps.outputs, activation.columns(weight.layout.outputs)];
    assert!(taps.count * x.dims()[1] == weight.layout.inputs && weight.low.is_none());
    assert!(taps.outputs > 0 && residual.is_none_or(|residual| residual.dims() == shape));
    Tensor::from_dispatch(Dispatch::conv1d(
        x.clone().into_dispatch(),
        taps,
        weight.words.clone().into_dispatch(),
        weight.layout,
        maybe(bias),
        activation,
        maybe(residual),
    ))
}

/// `activation(conv(x))`, with a filter for each channel. `weight` has a row for each tap, and then the
/// bias. An `x` of one column serves every channel. The activation is none, ReLU or SiLU.
pub fn depthwise_conv(
    x: &Tensor<2>,
    patches: Patches,
    weight: &Tensor<2>,
    activation: Activation,
) -> Tensor<2> {
    let ([rows, columns], [taps_and_bias, channels]) = (x.dims(), weight.dims());
    assert!(rows.is_multiple_of(patches.frequencies) && [1, channels].contains(&columns));
    assert!(patches.times > 0 && taps_and_bias == patches.kernel[0] * patches.kernel[1] + 1);
    assert!(matches!(activation, Activation::Identity | Activation::Relu | Activation::Silu));
    let (x, weight) = (x.clone().into_dispatch(), weight.clone().into_dispatch());
    Tensor::from_dispatch(Dispatch::depthwise_conv(x, patches, weight, activation))
}

/// `x · weightᵀ + bias`, for [`choose`]. Of a screened matrix, only the `needed` logits are exact.
pub fn logits(
    x: &Tensor<2>,
    weight: &Matrix,
    bias: Option<&Tensor<1>>,
    needed: Needed,
) -> Tensor<2> {
    let high = Matrix { low: None, ..weight.clone() };
    let rough = linear(x, &high, bias, Activation::Identity, None);
    let Some(low) = &weight.low else { return rough };
    let (device, x, mut logits) = (x.device(), x.to_data(), rough.into_data());
    let (x, values) = (x.as_slice(), logits.as_mut_slice());
    refine((x.expect(ARE_F32), values.expect(ARE_F32)), (weight.layout, low), needed);
    Tensor::from_data(logits, &device)
}

/// The rows of `table` for `tokens`, plus `added`. With `pending`, each row's newest token takes the
/// place of the one given.
pub fn embed(
    table: &Matrix,
    tokens: &[u32],
    pending: Option<&PendingTokens>,
    added: Option<&Tensor<2>>,
) -> Tensor<2> {
    assert!(added.is_none_or(|added| added.dims() == [tokens.len(), table.layout.inputs]));
    let low = table.low.as_ref().map(|low| {
        assert!(pending.is_none(), "the CPU reads each token before its next step");
        let mut rows = vec![0.0; tokens.len() * table.layout.inputs];
        for (&token, row) in tokens.iter().zip(rows.chunks_exact_mut(table.layout.inputs)) {
            table.layout.unpack(bytemuck::cast_slice(&low.words), token as usize, row);
        }
        let rows = upload(rows, table.layout.inputs, &table.words.device());
        added.map_or(rows.clone(), |added| rows + added.clone())
    });
    let added = low.as_ref().or(added);
    let (words, history) =
        (table.words.clone().into_dispatch(), pending.map(|pending| &pending.history));
    assert!(history.is_none_or(|history| history.dims()[0] == tokens.len()));
    Tensor::from_dispatch(Dispatch::embed(
        words,
        table.layout,
        tokens,
        maybe(history),
        maybe(added),
    ))
}

pub fn norm(
    kind: Norm,
    x: &Tensor<2>,
    weight: &Tensor<1>,
    bias: Option<&Tensor<1>>,
    epsilon: f32,
) -> Tensor<2> {
    norm_and_add(kind, x, weight, bias, epsilon, None)
}

/// [`norm`], plus `residual`.
pub fn norm_and_add(
    kind: Norm,
    x: &Tensor<2>,
    weight: &Tensor<1>,
    bias: Option<&Tensor<1>>,
    epsilon: f32,
    residual: Option<&Tensor<2>>,
) -> Tensor<2> {
    assert!(residual.is_none_or(|residual| residual.dims() == x.dims()));
    let (x, weight) = (x.clone().into_dispatch(), weight.clone().into_dispatch());
    Tensor::from_dispatch(Dispatch::norm(x, kind, weight, maybe(bias), epsilon, maybe(residual)))
}

/// A gated, causal, depthwise convolution: `c * conv(b * x)`, where a row of `bcx` has the three side
/// by side. `weight` has a row for each tap, the oldest first, and then the bias.
///
/// `slots` has the slot of each tap of each row, with `None` before a sequence's start. A row's last
/// slot is its own, where its `b * x` is stored. So a sequence can go on from any of its positions.
pub fn short_conv(
    store: &mut KvStore,
    bcx: &Tensor<2>,
    weight: &Tensor<2>,
    slots: &[Option<u32>],
) -> Tensor<2> {
    let [taps_and_bias, channels] = weight.dims();
    assert_eq!(store.layout.shape, HeadShape::conv_state(channels));
    assert_eq!(bcx.dims(), [slots.len() / (taps_and_bias - 1), 3 * channels]);
    let (bcx, weight) = (bcx.clone().into_dispatch(), weight.clone().into_dispatch());
    Tensor::from_dispatch(store.change(|pages, _| Dispatch::short_conv(pages, bcx, weight, slots)))
}

/// Picks `rows` of `x`, with zeros for `None`, and lays each `group` of them side by side.
/// A group of neighbouring rows is the input of a convolution.
pub fn gather(x: &Tensor<2>, rows: &[Option<u32>], group: usize) -> Tensor<2> {
    assert!(rows.len().is_multiple_of(group));
    if group == 1 && rows.iter().copied().eq((0..x.dims()[0] as u32).map(Some)) {
        return x.clone();
    }
    Tensor::from_dispatch(Dispatch::gather(x.clone().into_dispatch(), rows, group))
}

/// Copies one page of `store` over another.
pub fn copy_page(store: &mut KvStore, from: u32, to: u32) {
    store.change(|pages, layout| (Dispatch::copy_page(pages, layout, from, to), ()));
}

/// Stores each row of `x`, whose last columns are its keys and then its values, in its slot:
/// `page * PAGE + position in the page`.
pub fn store_kv(store: &mut KvStore, x: &Tensor<2>, slots: &[u32]) {
    assert_eq!(x.dims()[0], slots.len());
    let x = x.clone().into_dispatch();
    store.change(|pages, layout| (Dispatch::store_kv(pages, layout, x, slots), ()));
}

/// As [`store_kv`], but first turns each head of the queries and keys in `qkv`. The first columns
/// of the result are the queries.
///
/// A row of `angles` has the cosine of each pair of dimensions that turns, then their sines. With
/// `gains`, one row for the queries and one for the keys, each head first gets an RMS norm.
pub fn rotate_and_store(
    store: &mut KvStore,
    qkv: &Tensor<2>,
    slots: &[u32],
    rotary: Rotary,
    angles: &Tensor<2>,
    gains: Option<&Tensor<2>>,
) -> Tensor<2> {
    let ([rows, turned], shape) = (angles.dims(), store.layout.shape);
    assert_eq!(qkv.dims(), [rows, shape.query_columns() + 2 * shape.columns()]);
    assert!(rows == slots.len() && turned <= shape.width && turned.is_multiple_of(2));
    let (qkv, angles) = (qkv.clone().into_dispatch(), angles.clone().into_dispatch());
    Tensor::from_dispatch(store.change(|pages, layout| {
        Dispatch::rotate_and_store(pages, layout, qkv, slots, rotary, angles, maybe(gains))
    }))
}

/// Scaled dot-product attention. The first columns of `x` are the queries, and its rows are those
/// of `sequences`, one after another.
pub fn attention(x: &Tensor<2>, store: &KvStore, sequences: &[Attending]) -> Tensor<2> {
    assert_eq!(x.dims()[0], sequences.iter().map(|sequence| sequence.rows).sum::<usize>());
    let (x, pages) = (x.clone().into_dispatch(), store.pages());
    Tensor::from_dispatch(Dispatch::attention(x, pages, store.layout, sequences))
}

/// Self-attention over one whole sequence, with Shaw's relative positions. A row of `qkv` has its
/// queries, keys and values side by side.
///
/// `relative` has what is added to a key at each distance within a window, from the furthest before
/// the query on, and then the same for values. All heads share it.
pub fn relative_attention(qkv: &Tensor<2>, relative: &Tensor<2>) -> Tensor<2> {
    let ([rows, columns], [distances, width]) = (qkv.dims(), relative.dims());
    assert!(rows <= MAX_RELATIVE_ROWS && columns.is_multiple_of(3 * width) && distances % 4 == 2);
    let (qkv, relative) = (qkv.clone().into_dispatch(), relative.clone().into_dispatch());
    Tensor::from_dispatch(Dispatch::relative_attention(qkv, relative))
}

/// Self-attention over one whole sequence, with Transformer-XL's relative positions. A row of `qkv` has
/// its queries, keys and values side by side.
///
/// `positions` has a key for each distance, from the furthest before the query on, so that its middle
/// row is for the query itself. `biases` has a row for each head's queries as they meet the keys, and then one for each
/// as they meet the positions.
pub fn xl_attention(qkv: &Tensor<2>, positions: &Tensor<2>, biases: &Tensor<2>) -> Tensor<2> {
    let ([rows, all], [distances, columns]) = (qkv.dims(), positions.dims());
    assert!(rows <= MAX_RELATIVE_ROWS && distances % 2 == 1 && rows <= distances.div_ceil(2));
    assert!(all == 3 * columns && biases.dims()[0] * biases.dims()[1] == 2 * columns);
    let [qkv, positions, biases] = [qkv, positions, biases].map(|it| it.clone().into_dispatch());
    Tensor::from_dispatch(Dispatch::xl_attention(qkv, positions, biases))
}

/// One head's scaled scores before the softmax, unmasked: `[rows, keys]`.
pub fn attention_scores(
    x: &Tensor<2>,
    store: &KvStore,
    head: usize,
    sequence: Attending,
) -> Tensor<2> {
    assert_eq!(x.dims()[0], sequence.rows);
    let (x, pages) = (x.clone().into_dispatch(), store.pages());
    Tensor::from_dispatch(Dispatch::attention_scores(x, pages, store.layout, head, sequence))
}

/// Picks tokens from each row of `logits` by its rule. `pending` tokens, which have not been read back,
/// follow those in the rules.
pub fn choose(logits: Tensor<2>, rules: &[Rule], pending: Option<&PendingTokens>) -> Choices {
    assert_eq!(logits.dims()[0], rules.len());
    let (earlier, count) =
        (pending.map(|pending| &pending.history), pending.map_or(0, |it| it.count));
    assert!(count < crate::choice::HISTORY);
    let (picks, history) = Dispatch::choose(logits.into_dispatch(), rules, maybe(earlier), count);
    Choices { picks: Tensor::from_dispatch(picks), history: Tensor::from_dispatch(history) }
}
