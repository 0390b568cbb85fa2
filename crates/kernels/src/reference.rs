//! What the fused operations compute, in burn's stock operations. Tests compare the two.
//!
//! Keys and values are plain tensors here, so the operations on pages have no twins: what they
//! stored is checked by attending to it.

use burn::tensor::activation::{gelu, leaky_relu, relu, sigmoid, silu, softmax};
use burn::tensor::{Int, Tensor, TensorData};

use crate::kv::{HeadShape, Mask};
use crate::ops::{Activation, Norm, Patches, Rotary, Taps};

pub fn linear(
    x: Tensor<2>,
    weight: Tensor<2>,
    bias: Option<Tensor<1>>,
    activation: Activation,
    residual: Option<Tensor<2>>,
) -> Tensor<2> {
    let y = add(x.matmul(weight.transpose()), bias.map(Tensor::unsqueeze));
    add(activate(y, activation), residual)
}

fn activate(y: Tensor<2>, activation: Activation) -> Tensor<2> {
    let gelu_tanh = |y: Tensor<2>| {
        let inner = y.clone() * (y.clone().square() * 0.044_715 + 1.0) * 0.797_884_6;
        y * (inner.tanh() + 1.0) * 0.5
    };
    let every_other = |first| columns(y.clone(), (first..y.dims()[1]).step_by(2));
    match activation {
        Activation::Identity => y,
        Activation::Gelu => gelu(y),
        Activation::GeluTanh => gelu_tanh(y),
        Activation::Relu => relu(y),
        Activation::Silu => silu(y),
        Activation::SwiGlu => silu(every_other(0)) * every_other(1),
        Activation::GeGlu => gelu_tanh(every_other(0)) * every_other(1),
        Activation::GatedTanh => every_other(0).tanh() * sigmoid(every_other(1)),
        Activation::Glu => every_other(0) * sigmoid(every_other(1)),
    }
}

pub fn depthwise_conv(
    x: Tensor<2>,
    patches: Patches,
    weight: Tensor<2>,
    activation: Activation,
) -> Tensor<2> {
    let Patches { frequencies, kernel: [tall, wide], stride, first, .. } = patches;
    let (times, across) = (x.dims()[0] / frequencies, patches.output_frequencies());
    let term = |tap: usize| {
        let row = |output: usize| {
            let time = (output / across * stride + tap / wide).checked_add_signed(first)?;
            let frequency = (output % across * stride + tap % wide).checked_sub(wide / 2)?;
            (time < times && frequency < frequencies)
                .then(|| (time * frequencies + frequency) as u32)
        };
        let rows = Vec::from_iter((0..patches.outputs()).map(row));
        gather(x.clone(), &rows, 1) * weight.clone().narrow(0, tap, 1)
    };
    let bias = weight.clone().narrow(0, tall * wide, 1);
    activate((0..tall * wide).map(term).fold(bias, |sum, term| sum + term), activation)
}

/// The input of the [`linear`] layer that a convolution is.
pub fn taps(x: Tensor<2>, taps: Taps) -> Tensor<2> {
    let row = |at: usize| {
        let row = taps.first + (at / taps.count + at % taps.count * taps.dilation) as isize;
        (0..x.dims()[0] as isize).contains(&row).then_some(row as u32)
    };
    let rows = Vec::from_iter((0..taps.outputs * taps.count).map(row));
    gather(leaky_relu(x, taps.negative_slope.into()), &rows, taps.count)
}

pub fn embed(table: Tensor<2>, rows: &[u32], added: Option<Tensor<2>>) -> Tensor<2> {
    add(select(table, rows.iter().map(|&row| row as usize)), added)
}

pub fn gather(x: Tensor<2>, rows: &[Option<u32>], group: usize) -> Tensor<2> {
    let [length, width] = x.dims();
    let zeros = Tensor::zeros([1, width], &x.device());
    let picked = rows.iter().map(|row| row.map_or(length, |row| row as usize));
    select(Tensor::cat(vec![x, zeros], 0), picked).reshape([rows.len() / group, width * group])
}

pub fn norm(
    kind: Norm,
    x: Tensor<2>,
    weight: Tensor<1>,
    bias: Option<Tensor<1>>,
    epsilon: f32,
) -> Tensor<2> {
    let centred = if kind == Norm::Layer { x.clone() - x.mean_dim(1) } else { x };
    let deviation = (centred.clone().square().mean_dim(1) + epsilon).sqrt();
    add(centred / deviation * weight.unsqueeze(), bias.map(Tensor::unsqueeze))
}

/// Of one whole sequence.
pub fn short_conv(x: Tensor<2>, weight: Tensor<2>) -> Tensor<2> {
    let ([rows, _], [taps, channels]) = (x.dims(), weight.dims());
    let [b, c, x] = [0, 1, 2].map(|part| x.clone().narrow(1, part * channels, channels));
    let padded = Tensor::cat(vec![Tensor::zeros([taps - 1, channels], &x.device()), b * x], 0);
    let term = |tap| padded.clone().narrow(0, tap + 1, rows) * weight.clone().narrow(0, tap, 1);
    let bias = weight.clone().narrow(0, taps - 1, 1);
    c * (0..taps - 1).map(term).fold(bias, |sum, term| sum + term)
}

pub fn rotate(
    qkv: Tensor<2>,
    shape: HeadShape,
    Rotary { interleaved, epsilon }: Rotary,
    angles: Tensor<2>,
    gains: Option<Tensor<2>>,
) -> Tensor<2> {
    let (pairs, heads) = (angles.dims()[1] / 2, shape.query_heads() + shape.heads);
    let (cos, sin) = (angles.clone().narrow(1, 0, pairs), angles.narrow(1, pairs, pairs));
    let dimension = |pair, side| if interleaved { 2 * pair + side } else { side * pairs + pair };
    let head = |index: usize| {
        let mut x = qkv.clone().narrow(1, index * shape.width, shape.width);
        if let Some(gains) = gains.clone() {
            let gain = gains.narrow(0, usize::from(index >= shape.query_heads()), 1);
            x = norm(Norm::Rms, x, gain.squeeze_dim(0), None, epsilon);
        }
        let [a, b] = [0, 1].map(|side| columns(x.clone(), (0..pairs).map(|p| dimension(p, side))));
        let first = a.clone() * cos.clone() - b.clone() * sin.clone();
        let all = Tensor::cat(vec![first, b * cos.clone() + a * sin.clone(), x], 1);
        let turned = |at| (0..2 * pairs).find(|from| dimension(from % pairs, from / pairs) == at);
        columns(all, (0..shape.width).map(|at| turned(at).unwrap_or(2 * pairs + at)))
    };
    let values = qkv.clone().narrow(1, heads * shape.width, shape.columns());
    Tensor::cat((0..heads).map(head).chain([values]).collect(), 1)
}

/// Scaled scores, `[heads, rows, keys]`.
pub fn attention_scores(queries: Tensor<2>, keys: Tensor<2>, shape: HeadShape) -> Tensor<3> {
    by_head(queries, shape).matmul(by_head(keys, shape).transpose()) * shape.scale()
}

/// Attention within one sequence. Masked queries are its last positions.
pub fn attention(
    queries: Tensor<2>,
    keys: Tensor<2>,
    values: Tensor<2>,
    shape: HeadShape,
    mask: Mask,
) -> Tensor<2> {
    let (rows, length) = (queries.dims()[0], keys.dims()[0]);
    let hidden = |index: usize| {
        let distance = (index / length + length).checked_sub(index % length + rows);
        match mask {
            Mask::None => false,
            Mask::Causal => distance.is_none(),
            Mask::SlidingWindow(window) => distance.is_none_or(|distance| distance >= window),
        }
    };
    let mask = (0..rows * length).map(|index| if hidden(index) { f32::MIN } else { 0.0 });
    let mask = TensorData::new(mask.collect(), [1, rows, length]);
    let mask = Tensor::from_data(mask, &queries.device());
    let weights = softmax(attention_scores(queries, keys, shape) + mask, 2);
    weights.matmul(by_head(values, shape)).swap_dims(0, 1).reshape([rows, shape.query_columns()])
}

pub fn relative_attention(qkv: Tensor<2>, relative: Tensor<2>) -> Tensor<2> {
    let ([rows, columns], [distances, width]) = (qkv.dims(), relative.dims());
    let (heads, span) = (columns / 3 / width, distances / 2);
    // For each query and key, the row of `relative` for their distance: `[rows, rows, width]`.
    let [near_keys, near_values] = [0, span].map(|first| {
        let row = |at: usize| (at % rows + span / 2).checked_sub(at / rows).filter(|&it| it < span);
        let picked = (0..rows * rows).map(|at| row(at).map(|row| (first + row) as u32));
        gather(relative.clone(), &Vec::from_iter(picked), 1).reshape([rows, rows, width])
    });
    let head = |head: usize| {
        let [q, k, v] =
            [0, 1, 2].map(|part| qkv.clone().narrow(1, (part * heads + head) * width, width));
        let keys = near_keys.clone() + k.unsqueeze::<3>();
        let scores = q.unsqueeze_dim::<3>(1).matmul(keys.transpose()) / (width as f32).sqrt();
        softmax(scores, 2).matmul(near_values.clone() + v.unsqueeze::<3>()).reshape([rows, width])
    };
    Tensor::cat((0..heads).map(head).collect(), 1)
}

pub fn xl_attention(qkv: Tensor<2>, positions: Tensor<2>, biases: Tensor<2>) -> Tensor<2> {
    let (rows, middle, width) = (qkv.dims()[0], positions.dims()[0] / 2, biases.dims()[1]);
    let heads = biases.dims()[0] / 2;
    let head = |head: usize| {
        let [q, k, v] =
            [0, 1, 2].map(|part| qkv.clone().narrow(1, (part * heads + head) * width, width));
        let [content, position] =
            [head, heads + head].map(|row| q.clone() + biases.clone().narrow(0, row, 1));
        // For each query and key, the position for their distance: `[rows, rows, width]`.
        let distances = (0..rows * rows).map(|at| middle + at % rows - at / rows);
        let near = select(positions.clone().narrow(1, head * width, width), distances);
        let near = near.reshape([rows, rows, width]);
        let by_distance = position.unsqueeze_dim::<3>(1).matmul(near.transpose());
        let scores = content.matmul(k.transpose()) + by_distance.reshape([rows, rows]);
        softmax(scores / (width as f32).sqrt(), 1).matmul(v)
    };
    Tensor::cat((0..heads).map(head).collect(), 1)
}

fn select(x: Tensor<2>, rows: impl Iterator<Item = usize>) -> Tensor<2> {
    let rows: Vec<_> = rows.map(|row| row as i32).collect();
    let rows = Tensor::<1, Int>::from_ints(&*rows, &x.device());
    x.select(0, rows)
}

fn columns(x: Tensor<2>, columns: impl Iterator<Item = usize>) -> Tensor<2> {
    select(x.transpose(), columns).transpose()
}

/// `[query heads, rows, width]`. A head that several of them share is repeated.
fn by_head(x: Tensor<2>, shape: HeadShape) -> Tensor<3> {
    let ([rows, given], width) = (x.dims(), shape.width);
    let repeats = shape.query_columns() / given;
    let picked = (0..shape.query_columns()).map(|at| at / width / repeats * width + at % width);
    columns(x, picked).reshape([rows, shape.query_heads(), width]).swap_dims(0, 1)
}

fn add(x: Tensor<2>, term: Option<Tensor<2>>) -> Tensor<2> {
    term.into_iter().fold(x, |x, term| x + term)
}
