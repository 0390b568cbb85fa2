//! The fused operations on burn's Flex backend.

mod attention;
mod attention_q8;
mod dot;
mod fence;
mod gemm;
mod linear;
mod norm;
mod q8;
mod rotary;
mod simd;

use burn::backend::flex::{FlexTensor, Layout};
use burn::backend::{Flex, TensorMetadata};
use burn::tensor::{Bytes, DType, Element};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use wide::f32x4;

use self::gemm::Strided;
pub use self::simd::sum_exp;
use crate::backend::{Fused, Maybe};
use crate::kv::{Attending, HeadShape, PAGE, PageLayout};
use crate::matrix::{MatrixLayout, Precision};
use crate::ops::{Activation, Norm, Rotary};

pub fn q8_page_words(shape: HeadShape) -> usize {
    shape.heads * attention_q8::Layout::new(shape).words
}

/// A tensor whose elements lie in row-major order.
struct Dense(FlexTensor);

impl Dense {
    fn new(tensor: FlexTensor) -> Self {
        Self(if tensor.is_contiguous() { tensor } else { tensor.to_contiguous() })
    }

    fn optional(tensor: Maybe<Flex>) -> Option<Self> {
        tensor.into_option().map(Self::new)
    }

    fn dims(&self) -> [usize; 2] {
        self.0.shape().dims()
    }

    fn values<E: Element + Pod>(&self) -> &[E] {
        self.0.as_slice().expect("operands are f32 and packed weights i32")
    }

    fn rows(&self) -> Strided<'_> {
        Strided { values: self.values(), stride: self.dims()[1] }
    }

    /// Changes the values in place, or a copy of them if the tensor is shared.
    fn change(mut self, change: impl FnOnce(&mut [f32])) -> FlexTensor {
        let (start, end) = self.0.layout().contiguous_offsets().expect("dense is contiguous");
        change(&mut self.0.storage_mut()[start..end]);
        self.0
    }
}

/// A new tensor of zeros, aligned for vector loads, that `fill` writes to.
fn output(rows: usize, columns: usize, fill: impl FnOnce(&mut [f32])) -> FlexTensor {
    let mut vectors: Vec<f32x4> = bytemuck::zeroed_vec((rows * columns).div_ceil(4));
    fill(&mut cast_slice_mut(&mut vectors)[..rows * columns]);
    let layout = Layout::contiguous([rows, columns].into());
    FlexTensor::new(Bytes::from_elems(vectors), layout, DType::F32)
}

impl Fused for Flex {
    fn linear(
        x: FlexTensor,
        words: FlexTensor,
        layout: MatrixLayout,
        bias: Maybe<Self>,
        activation: Activation,
        residual: Maybe<Self>,
    ) -> FlexTensor {
        let (x, words) = (Dense::new(x), Dense::new(words));
        let (bias, residual) = (Dense::optional(bias), Dense::optional(residual));
        let bias = bias.as_ref().map(Dense::values);
        let layer = linear::Layer { words: words.values(), layout, bias, activation };
        output(x.dims()[0], activation.columns(layout.outputs), |out| {
            layer.apply(x.values(), residual.as_ref().map(Dense::values), out);
        })
    }

    fn embed(
        words: FlexTensor,
        layout: MatrixLayout,
        outputs: &[u32],
        added: Maybe<Self>,
    ) -> FlexTensor {
        let (added, words) = (Dense::optional(added), Dense::new(words));
        output(outputs.len(), layout.inputs, |out| {
            for (&output, row) in outputs.iter().zip(out.chunks_exact_mut(layout.inputs)) {
                layout.unpack(words.values(), output as usize, row);
            }
            linear::add(out, added.as_ref().map(Dense::values));
        })
    }

    fn norm(
        x: FlexTensor,
        kind: Norm,
        weight: FlexTensor,
        bias: Maybe<Self>,
        epsilon: f32,
    ) -> FlexTensor {
        let (x, weight, bias) = (Dense::new(x), Dense::new(weight), Dense::optional(bias));
        let ([rows, columns], bias) = (x.dims(), bias.as_ref().map(Dense::values));
        output(rows, columns, |out| {
            out.copy_from_slice(x.values());
            for row in out.chunks_exact_mut(columns) {
                norm::normalise(kind, row, weight.values(), epsilon);
                linear::add(row, bias);
            }
        })
    }

    fn rotate(
        qkv: FlexTensor,
        rotary: Rotary,
        angles: FlexTensor,
        gains: Maybe<Self>,
    ) -> FlexTensor {
        let (qkv, angles, gains) = (Dense::new(qkv), Dense::new(angles), Dense::optional(gains));
        let ([rows, columns], gains) = (qkv.dims(), gains.as_ref().map(Dense::values));
        output(rows, columns, |out| {
            out.copy_from_slice(qkv.values());
            let angles = angles.values().chunks_exact(angles.dims()[1]);
            for (row, angles) in out.chunks_exact_mut(columns).zip(angles) {
                rotary::rotate(row, rotary, angles, gains);
            }
        })
    }

    fn gather(x: FlexTensor, rows: &[Option<u32>], group: usize) -> FlexTensor {
        let x = Dense::new(x);
        let Strided { values, stride } = x.rows();
        output(rows.len() / group, stride * group, |out| {
            for (row, out) in rows.iter().zip(out.chunks_exact_mut(stride)) {
                if let Some(row) = row {
                    out.copy_from_slice(&values[*row as usize * stride..][..stride]);
                }
            }
        })
    }

    fn copy_row(x: FlexTensor, from: u32, to: u32) -> FlexTensor {
        let x = Dense::new(x);
        let width = x.dims()[1];
        let (from, to) = (from as usize * width, to as usize * width);
        x.change(|values| values.copy_within(from..from + width, to))
    }

    fn store_kv(
        pages: FlexTensor,
        PageLayout { shape, precision }: PageLayout,
        x: FlexTensor,
        slots: &[u32],
    ) -> FlexTensor {
        let x = Dense::new(x);
        let store_kv = match precision {
            Precision::F32 => attention::store_kv,
            Precision::Q8 => attention_q8::store_kv,
        };
        Dense::new(pages).change(|store| store_kv(store, shape, x.rows(), slots))
    }

    fn attention(
        x: FlexTensor,
        pages: FlexTensor,
        PageLayout { shape, precision }: PageLayout,
        sequences: &[Attending],
    ) -> FlexTensor {
        let (x, pages) = (Dense::new(x), Dense::new(pages));
        let attend = match precision {
            Precision::F32 => attention::attend,
            Precision::Q8 => attention_q8::attend,
        };
        output(x.dims()[0], shape.query_columns(), |out| {
            let mut row = 0;
            for sequence in sequences {
                let out = &mut out[row * shape.query_columns()..];
                attend(x.rows().from(row, 0), pages.values(), shape, sequence, out);
                row += sequence.rows;
            }
        })
    }

    fn attention_scores(
        x: FlexTensor,
        pages: FlexTensor,
        PageLayout { shape, precision }: PageLayout,
        index: usize,
        sequence: Attending,
    ) -> FlexTensor {
        let (x, store) = (Dense::new(x), Dense::new(pages));
        let Attending { rows, pages, keys, .. } = sequence;
        let head =
            attention::Head { store: store.values(), shape, index: index / shape.group, pages };
        let mut scores = vec![f32x4::ZERO; rows * pages.len() * PAGE / 4];
        let queries = x.rows().from(0, index * shape.width);
        match precision {
            Precision::F32 => attention::score(&head, queries, rows, &mut scores),
            Precision::Q8 => attention_q8::score(&head, queries, rows, &mut scores),
        }
        output(rows, keys, |out| {
            let scores = cast_slice::<_, f32>(&scores).chunks_exact(pages.len() * PAGE);
            for (out, scores) in out.chunks_exact_mut(keys).zip(scores) {
                for (out, score) in out.iter_mut().zip(scores) {
                    *out = score * shape.scale();
                }
            }
        })
    }
}
