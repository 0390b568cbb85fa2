//! The fused operations on burn's Flex backend.

mod attention;
mod barrier;
mod choose;
mod conv;
mod depthwise;
mod gemm;
mod linear;
mod matmul;
mod norm;
mod output;
mod relative;
mod rotary;
mod screen;
mod short_conv;
mod simd;
mod threads;
mod xl;

use burn::backend::flex::FlexTensor;
use burn::backend::{Flex, TensorMetadata};
use burn::tensor::Element;
use bytemuck::Pod;

pub use self::attention::{merge, page_words};
use self::gemm::Strided;
pub use self::matmul::dot::quant_offset;
use self::output::by_rows;
pub use self::screen::refine;
pub use self::simd::sum_exp;
#[cfg(not(target_arch = "wasm32"))]
pub use self::threads::set_threads;
use crate::backend::{Fused, Maybe};
use crate::choice::{HISTORY, NO_TOKEN, Rule};
use crate::kv::{Attending, PageLayout};
use crate::matrix::MatrixLayout;
use crate::ops::{Activation, Norm, Patches, Rotary, Taps};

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
        let [bias, residual] = [&bias, &residual].map(|given| given.as_ref().map(Dense::values));
        linear::Layer { words: words.values(), layout, bias, activation, residual }
            .apply(x.values())
    }

    fn conv1d(
        x: FlexTensor,
        taps: Taps,
        words: FlexTensor,
        layout: MatrixLayout,
        bias: Maybe<Self>,
        activation: Activation,
        residual: Maybe<Self>,
    ) -> FlexTensor {
        let (x, words) = (Dense::new(x), Dense::new(words));
        let (bias, residual) = (Dense::optional(bias), Dense::optional(residual));
        let [bias, residual] = [&bias, &residual].map(|given| given.as_ref().map(Dense::values));
        let layer = linear::Layer { words: words.values(), layout, bias, activation, residual };
        conv::Convolution { layer, x: x.rows(), taps }.apply()
    }

    fn depthwise_conv(
        x: FlexTensor,
        patches: Patches,
        weight: FlexTensor,
        activation: Activation,
    ) -> FlexTensor {
        depthwise::convolve(Dense::new(x).rows(), patches, Dense::new(weight).rows(), activation)
    }

    fn embed(
        words: FlexTensor,
        layout: MatrixLayout,
        outputs: &[u32],
        history: Maybe<Self>,
        added: Maybe<Self>,
    ) -> FlexTensor {
        let (added, words) = (Dense::optional(added), Dense::new(words));
        let (added, words) = (added.as_ref().map(Dense::rows), words.values());
        let history = Dense::optional(history);
        let history = history.as_ref().map(Dense::values::<f32>);
        by_rows(outputs.len(), layout.inputs, |row, out| {
            let token = history.map_or(outputs[row], |history| history[row * HISTORY] as u32);
            layout.unpack(words, token as usize, out);
            let terms = added.map(|added| added.row(row)).unwrap_or_default();
            out.iter_mut().zip(terms).for_each(|(out, term)| *out += term);
        })
    }

    fn norm(
        x: FlexTensor,
        kind: Norm,
        weight: FlexTensor,
        bias: Maybe<Self>,
        epsilon: f32,
        residual: Maybe<Self>,
    ) -> FlexTensor {
        let (x, weight, bias) = (Dense::new(x), Dense::new(weight), Dense::optional(bias));
        let ([rows, columns], bias) = (x.dims(), bias.as_ref().map(Dense::values));
        let (x, weight, residual) = (x.rows(), weight.values(), Dense::optional(residual));
        let residual = residual.as_ref().map(Dense::rows);
        by_rows(rows, columns, |row, out| {
            let statistics = norm::statistics(kind, x.row(row), epsilon);
            norm::normalize(statistics, x.row(row), weight, bias, out);
            let terms = residual.map(|residual| residual.row(row)).unwrap_or_default();
            out.iter_mut().zip(terms).for_each(|(out, term)| *out += term);
        })
    }

    fn short_conv(
        pages: FlexTensor,
        bcx: FlexTensor,
        weight: FlexTensor,
        slots: &[Option<u32>],
    ) -> (FlexTensor, FlexTensor) {
        let (bcx, weight) = (Dense::new(bcx), Dense::new(weight));
        let conv = short_conv::ShortConv { bcx: bcx.rows(), weight: weight.rows(), slots };
        let pages = Dense::new(Dense::new(pages).change(|state| conv.store(state)));
        let out = conv.convolve(pages.values());
        (pages.0, out)
    }

    fn gather(x: FlexTensor, rows: &[Option<u32>], group: usize) -> FlexTensor {
        let x = Dense::new(x);
        let x = x.rows();
        by_rows(rows.len() / group, x.stride * group, |index, out| {
            for (row, out) in rows[index * group..].iter().zip(out.chunks_exact_mut(x.stride)) {
                if let Some(row) = row {
                    out.copy_from_slice(x.row(*row as usize));
                }
            }
        })
    }

    fn resize_pages(
        pages: FlexTensor,
        layout: PageLayout,
        kept: usize,
        capacity: usize,
    ) -> FlexTensor {
        let pages = Dense::new(pages);
        let pages = pages.rows();
        by_rows(capacity, page_words(layout), |page, out| {
            if page < kept {
                out.copy_from_slice(&pages.row(page)[..out.len()]);
            }
        })
    }

    fn copy_page(pages: FlexTensor, _: PageLayout, from: u32, to: u32) -> FlexTensor {
        let x = Dense::new(pages);
        let width = x.dims()[1];
        let (from, to) = (from as usize * width, to as usize * width);
        x.change(|values| values.copy_within(from..from + width, to))
    }

    fn store_kv(pages: FlexTensor, layout: PageLayout, x: FlexTensor, slots: &[u32]) -> FlexTensor {
        let x = Dense::new(x);
        Dense::new(pages).change(|store| attention::store_kv(store, layout, x.rows(), slots))
    }

    fn rotate_and_store(
        pages: FlexTensor,
        layout: PageLayout,
        qkv: FlexTensor,
        slots: &[u32],
        rotary: Rotary,
        angles: FlexTensor,
        gains: Maybe<Self>,
    ) -> (FlexTensor, FlexTensor) {
        let (qkv, angles, gains) = (Dense::new(qkv), Dense::new(angles), Dense::optional(gains));
        let ([rows, columns], gains) = (qkv.dims(), gains.as_ref().map(Dense::values));
        let (qkv, angles) = (qkv.rows(), angles.rows());
        let turned = by_rows(rows, columns, |row, out| {
            rotary::rotate(qkv.row(row), layout.shape, rotary, angles.row(row), gains, out);
        });
        (Self::store_kv(pages, layout, turned.clone(), slots), turned)
    }

    fn attention(
        x: FlexTensor,
        pages: FlexTensor,
        layout: PageLayout,
        sequences: &[Attending],
    ) -> FlexTensor {
        attention::attend(Dense::new(x).rows(), Dense::new(pages).values(), layout, sequences)
    }

    fn relative_attention(qkv: FlexTensor, relative: FlexTensor) -> FlexTensor {
        relative::attend(Dense::new(qkv).rows(), Dense::new(relative).rows())
    }

    fn xl_attention(qkv: FlexTensor, positions: FlexTensor, biases: FlexTensor) -> FlexTensor {
        let [qkv, positions, biases] = [qkv, positions, biases].map(Dense::new);
        xl::Attention { qkv: qkv.rows(), positions: positions.rows(), biases: biases.rows() }
            .apply()
    }

    fn attention_scores(
        x: FlexTensor,
        pages: FlexTensor,
        layout: PageLayout,
        head: usize,
        sequence: Attending,
    ) -> FlexTensor {
        attention::scores(Dense::new(x).rows(), Dense::new(pages).values(), layout, head, sequence)
    }

    fn choose(
        logits: FlexTensor,
        rules: &[Rule],
        earlier: Maybe<Self>,
        pending: usize,
    ) -> (FlexTensor, FlexTensor) {
        let (earlier, mut picked) = (Dense::optional(earlier), Vec::new());
        let earlier = earlier.as_ref().map(Dense::values::<f32>);
        let pending = |row: usize| earlier.map_or(&[][..], |all| &all[row * HISTORY..][..pending]);
        Dense::new(logits).change(|logits| {
            let rows = logits.chunks_exact_mut(logits.len() / rules.len()).zip(rules).enumerate();
            picked
                .extend(rows.map(|(row, (logits, rule))| choose::row(logits, rule, pending(row))));
        });
        let picks = by_rows(rules.len(), 2 * Rule::most_picks(rules), |row, out| {
            out.as_chunks_mut().0.fill([NO_TOKEN, 0.0]);
            out[..2 * picked[row].len()].copy_from_slice(picked[row].as_flattened());
        });
        let history = by_rows(rules.len(), HISTORY, |row, out| {
            out[0] = picked[row].first().map_or(0.0, |[token, _]| token.max(0.0));
            out[1..][..pending(row).len()].copy_from_slice(pending(row));
        });
        (picks, history)
    }
}
