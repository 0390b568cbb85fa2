//! The fused operations, on tensors of any device. Every activation is `[rows, columns]`.

use burn::backend::Dispatch;
use burn::tensor::Tensor;

use crate::backend::{Fused, Maybe};
use crate::kv::{Attending, KvStore};
use crate::matrix::Matrix;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    Identity,
    /// The exact form, with `erf`.
    Gelu,
}

fn maybe<const D: usize>(tensor: Option<&Tensor<D>>) -> Maybe<Dispatch> {
    tensor.map_or(Maybe::Absent, |tensor| Maybe::Present(tensor.clone().into_dispatch()))
}

/// `activation(x · weightᵀ + bias) + residual`. Quantised weights are read as they are stored.
pub fn linear(
    x: &Tensor<2>,
    weight: &Matrix,
    bias: Option<&Tensor<1>>,
    activation: Activation,
    residual: Option<&Tensor<2>>,
) -> Tensor<2> {
    assert_eq!(x.dims()[1], weight.layout.inputs);
    Tensor::from_dispatch(Dispatch::linear(
        x.clone().into_dispatch(),
        weight.words.clone().into_dispatch(),
        weight.layout,
        maybe(bias),
        activation,
        maybe(residual),
    ))
}

/// The given rows of `table`, plus `added`.
pub fn embed(table: &Matrix, rows: &[u32], added: Tensor<2>) -> Tensor<2> {
    assert_eq!(added.dims(), [rows.len(), table.layout.inputs]);
    let words = table.words.clone().into_dispatch();
    Tensor::from_dispatch(Dispatch::embed(added.into_dispatch(), words, table.layout, rows))
}

pub fn layer_norm(
    x: &Tensor<2>,
    weight: &Tensor<1>,
    bias: Option<&Tensor<1>>,
    epsilon: f32,
) -> Tensor<2> {
    let (x, weight) = (x.clone().into_dispatch(), weight.clone().into_dispatch());
    Tensor::from_dispatch(Dispatch::layer_norm(x, weight, maybe(bias), epsilon))
}

/// Picks `rows` of `x`, with zeros for `None`, and lays each `group` of them side by side.
/// A group of neighbouring rows is the input of a convolution.
pub fn gather(x: &Tensor<2>, rows: &[Option<u32>], group: usize) -> Tensor<2> {
    assert!(rows.len().is_multiple_of(group));
    Tensor::from_dispatch(Dispatch::gather(x.clone().into_dispatch(), rows, group))
}

/// Copies one page of `store` over another.
pub fn copy_page(store: &mut KvStore, from: u32, to: u32) {
    store.pages.inplace(|pages| {
        Tensor::from_dispatch(Dispatch::copy_row(pages.into_dispatch(), from, to))
    });
}

/// Stores each row of `x`, whose last columns are its keys and then its values, in its slot:
/// `page * PAGE + position in the page`.
pub fn store_kv(store: &mut KvStore, x: &Tensor<2>, slots: &[u32]) {
    assert_eq!(x.dims()[0], slots.len());
    let (layout, x) = (store.layout, x.clone().into_dispatch());
    store.pages.inplace(|pages| {
        Tensor::from_dispatch(Dispatch::store_kv(pages.into_dispatch(), layout, x, slots))
    });
}

/// Scaled dot-product attention. The first columns of `x` are the queries, and its rows are those
/// of `sequences`, one after another.
pub fn attention(x: &Tensor<2>, store: &KvStore, sequences: &[Attending]) -> Tensor<2> {
    assert_eq!(x.dims()[0], sequences.iter().map(|sequence| sequence.rows).sum::<usize>());
    let (x, pages) = (x.clone().into_dispatch(), store.pages.clone().into_dispatch());
    Tensor::from_dispatch(Dispatch::attention(x, pages, store.layout, sequences))
}

/// One head's scaled scores before the softmax, unmasked: `[rows, keys]`.
pub fn attention_scores(
    x: &Tensor<2>,
    store: &KvStore,
    head: usize,
    sequence: Attending,
) -> Tensor<2> {
    assert_eq!(x.dims()[0], sequence.rows);
    let (x, pages) = (x.clone().into_dispatch(), store.pages.clone().into_dispatch());
    Tensor::from_dispatch(Dispatch::attention_scores(x, pages, store.layout, head, sequence))
}
