//! What the fused operations compute, in burn's stock operations. Tests compare the two.

use burn::tensor::activation::{gelu, softmax};
use burn::tensor::{Tensor, TensorData};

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

fn by_head(x: Tensor<2>, shape: HeadShape) -> Tensor<3> {
    let rows = x.dims()[0];
    x.reshape([rows, shape.heads, shape.width]).swap_dims(0, 1)
}

fn add(x: Tensor<2>, term: Option<Tensor<2>>) -> Tensor<2> {
    term.into_iter().fold(x, |x, term| x + term)
}
