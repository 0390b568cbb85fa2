//! What the fused operations compute, in burn's stock operations. Tests compare the two.
//!
//! Keys and values are plain tensors here, so the operations on pages have no twins: what they
//! stored is checked by attending to it.

use burn::tensor::activation::{gelu, softmax};
use burn::tensor::{Int, Tensor, TensorData};

use crate::kv::HeadShape;
use crate::ops::Activation;

pub fn linear(
    x: Tensor<2>,
    weight: Tensor<2>,
    bias: Option<Tensor<1>>,
    activation: Activation,
    residual: Option<Tensor<2>>,
) -> Tensor<2> {
    let y = add(x.matmul(weight.transpose()), bias.map(Tensor::unsqueeze));
    match activation {
        Activation::Identity => add(y, residual),
        Activation::Gelu => add(gelu(y), residual),
    }
}

pub fn embed(table: Tensor<2>, rows: &[u32], added: Tensor<2>) -> Tensor<2> {
    select(table, rows.iter().map(|&row| row as usize)) + added
}

pub fn gather(x: Tensor<2>, rows: &[Option<u32>], group: usize) -> Tensor<2> {
    let [length, width] = x.dims();
    let zeros = Tensor::zeros([1, width], &x.device());
    let picked = rows.iter().map(|row| row.map_or(length, |row| row as usize));
    select(Tensor::cat(vec![x, zeros], 0), picked).reshape([rows.len() / group, width * group])
}

pub fn layer_norm(
    x: Tensor<2>,
    weight: Tensor<1>,
    bias: Option<Tensor<1>>,
    epsilon: f32,
) -> Tensor<2> {
    let centred = x.clone() - x.mean_dim(1);
    let deviation = (centred.clone().square().mean_dim(1) + epsilon).sqrt();
    add(centred / deviation * weight.unsqueeze(), bias.map(Tensor::unsqueeze))
}

/// Scaled scores, `[heads, rows, keys]`.
pub fn attention_scores(queries: Tensor<2>, keys: Tensor<2>, shape: HeadShape) -> Tensor<3> {
    by_head(queries, shape).matmul(by_head(keys, shape).transpose()) * shape.scale()
}

/// Attention within one sequence. Causal queries are its last positions.
pub fn attention(
    queries: Tensor<2>,
    keys: Tensor<2>,
    values: Tensor<2>,
    shape: HeadShape,
    causal: bool,
) -> Tensor<2> {
    let (rows, length) = (queries.dims()[0], keys.dims()[0]);
    let hidden = |index: usize| causal && index % length + rows > index / length + length;
    let mask = (0..rows * length).map(|index| if hidden(index) { f32::MIN } else { 0.0 });
    let mask = TensorData::new(mask.collect(), [1, rows, length]);
    let mask = Tensor::from_data(mask, &queries.device());
    let weights = softmax(attention_scores(queries, keys, shape) + mask, 2);
    weights.matmul(by_head(values, shape)).swap_dims(0, 1).reshape([rows, shape.columns()])
}

fn select(x: Tensor<2>, rows: impl Iterator<Item = usize>) -> Tensor<2> {
    let rows: Vec<_> = rows.map(|row| row as i32).collect();
    let rows = Tensor::<1, Int>::from_ints(&*rows, &x.device());
    x.select(0, rows)
}

fn by_head(x: Tensor<2>, shape: HeadShape) -> Tensor<3> {
    let rows = x.dims()[0];
    x.reshape([rows, shape.heads, shape.width]).swap_dims(0, 1)
}

fn add(x: Tensor<2>, term: Option<Tensor<2>>) -> Tensor<2> {
    term.into_iter().fold(x, |x, term| x + term)
}
