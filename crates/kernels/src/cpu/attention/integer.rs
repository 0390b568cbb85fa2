//! Attention over 8-bit keys and values, with both matmuls on the integer dot.
//!
//! One head's part of a page holds, in this order:
//!
//! - The keys, packed as a matrix whose outputs are the positions.
//! - The values: for each panel of dimensions, steps of four positions a word.
//! - Each position's scale of its value. It is multiplied into the softmax's weights before they
//!   are quantized, a page at a time, so that writing one position leaves the others as they are.

use bytemuck::{Zeroable, cast, cast_slice, cast_slice_mut};
use sotto_formats::{BLOCK, Q8Block, ROUNDER};
use wide::f32x4;

use super::{BAND, Head, Kernels};
use crate::cpu::barrier::OptimizationBarrier;
use crate::cpu::matmul::dot::{Dot, with_dot};
use crate::cpu::matmul::integer::dots;
use crate::cpu::matmul::levels::Levels;
use crate::cpu::matmul::{Matmul, Sums, TILE, Words};
use crate::cpu::simd::{exp2_rough, fma, kernel};
use crate::kv::{HeadShape, PAGE};
use crate::matrix::{MatrixLayout, PANEL, Precision, STEPS, pack_q8};

const _: () = assert!(PAGE == BLOCK, "a page's weights are one block of inputs");

pub(super) fn kernels() -> Kernels {
    Kernels {
        words: |shape| Layout::new(shape).words,
        store,
        query_vectors: |shape| Matmul::new(Precision::Q8).row_vectors(shape.width),
        score,
        mix: with_dot!(|D| mix::<D>),
    }
}

/// Where things are in one head's part of a page, in words.
#[derive(Clone, Copy)]
struct Layout {
    keys: MatrixLayout,
    values: usize,
    scales: usize,
    words: usize,
}

impl Layout {
    fn new(shape: HeadShape) -> Self {
        let keys = MatrixLayout { outputs: PAGE, inputs: shape.width, precision: Precision::Q8 };
        let values = keys.group_words();
        let scales = values + shape.padded_width() * STEPS;
        Self { keys, values, scales, words: scales + PAGE }
    }
}

fn store(key: &[f32], value: &[f32], position: usize, part: &mut [f32], shape: HeadShape) {
    let Layout { keys, values, scales, .. } = Layout::new(shape);
    let words = cast_slice_mut(&mut part[keys.first_word(position)..]);
    for (block, words) in key.chunks(BLOCK).zip(words.chunks_mut((1 + STEPS) * PANEL)) {
        pack_q8(&Q8Block::quantize(block), words);
    }
    part[scales + position] =
        store_value(value, position, cast_slice_mut(&mut part[values..scales]));
}

/// Returns the value's scale.
fn store_value(value: &[f32], position: usize, panels: &mut [[[[u8; 4]; PANEL]; STEPS]]) -> f32 {
    let largest = value.iter().map(|v| v.abs().to_bits()).max().unwrap_or(0);
    let scale = f32::from_bits(largest) / 127.0;
    let inverse = if scale.is_normal() { 1.0 / scale } else { 0.0 };
    for (values, panel) in value.chunks(PANEL).zip(panels) {
        for (value, word) in values.iter().zip(&mut panel[position / 4]) {
            word[position % 4] = (value * inverse + ROUNDER).to_bits() as u8;
        }
    }
    scale
}

fn score(head: &Head, queries: &[&[f32]], scratch: &mut [f32x4], scores: &mut [Sums]) {
    let (matmul, layout) = (Matmul::new(Precision::Q8), Layout::new(head.shape));
    let (size, stride) = (matmul.row_vectors(head.shape.width), head.pages.len());
    let scratch = &mut scratch[..queries.len() * size];
    for (tile, queries) in scratch.chunks_mut(TILE * size).zip(queries.chunks(TILE)) {
        for (row, query) in queries.iter().enumerate() {
            matmul.prepare(query, tile, row, queries.len());
        }
    }
    for (index, &page) in head.pages.iter().enumerate() {
        let keys = cast_slice(&head.part(page, layout.words)[..layout.values]);
        for (first, tile) in (0..).step_by(TILE).zip(scratch.chunks(TILE * size)) {
            let tile = (tile, TILE.min(queries.len() - first));
            matmul.multiply(tile, keys, &mut scores[first * stride + index..], stride);
        }
    }
}

kernel! {
    fn mix<D: Dot>(
        head: &Head,
        scores: &mut [Sums],
        largest: &[f32x4],
        mixed: &mut [f32x4],
    ) -> [f32; BAND] {
        let (layout, width) = (Layout::new(head.shape), head.shape.padded_width() / 4);
        let scale = f32x4::splat(head.shape.scale() * std::f32::consts::LOG2_E);
        let (mut totals, mut weights) = ([f32x4::ZERO; BAND], [Levels::zeroed(); TILE]);
        for (index, &page) in head.pages.iter().enumerate() {
            let (values, scales) = head.part(page, layout.words).split_at(layout.scales);
            let (values, scales) = (cast_slice(&values[layout.values..]), &scales.as_chunks::<4>().0[..STEPS]);
            for (first, largest) in (0..).step_by(TILE).zip(largest.chunks(TILE)) {
                for ((row, &largest), weights) in (first..).zip(largest).zip(&mut weights) {
                    let (mut scaled, mut total) = (scores[row * head.pages.len() + index], totals[row]);
                    for (score, &value_scale) in scaled.iter_mut().zip(scales) {
                        let numerator = exp2_rough((*score - largest) * scale);
                        total += numerator;
                        *score = numerator * cast::<_, f32x4>(value_scale);
                    }
                    totals[row] = total;
                    weights.set_unsigned(scaled);
                }
                let add = [add::<D, 1>, add::<D, 2>, add::<D, 3>, add::<D, 4>][largest.len() - 1];
                add(&weights, values, mixed[first * width..].as_chunks_mut().0);
            }
        }
        totals.map(f32x4::reduce_add)
    }
}

kernel! {
    /// Adds one page's values, weighted, to `ROWS` rows of `mixed`.
    fn add<D: Dot, const ROWS: usize>(
        weights: &[Levels; TILE],
        panels: &[[Words; STEPS]],
        mixed: &mut [[f32x4; 2]],
    ) {
        let (dot, barrier, mixed) = (D::new(), OptimizationBarrier::new(), &mut mixed[..ROWS * panels.len()]);
        for panel in (0..panels.len()).map(|panel| barrier.hide(panel)) {
            let weights = &weights.as_chunks::<ROWS>().0[barrier.hide(0)];
            let dots = dots((dot, barrier), weights, &panels[panel]);
            for row in 0..ROWS {
                for (sum, dot) in mixed[row * panels.len() + panel].iter_mut().zip(dots[row]) {
                    *sum = fma(f32x4::from_i32x4(dot), weights[row].step, *sum);
                }
            }
        }
    }
}
