//! Attention over 8-bit keys and values, with both products on the integer dot.
//!
//! One head's part of a page holds, in this order:
//!
//! - The keys, packed as a matrix whose outputs are the positions.
//! - The values: for each panel of dimensions, steps of four positions a word.
//! - Each position's scale of its value. It is multiplied into the softmax's weights before they
//!   are quantised, a page at a time, so that writing one position leaves the others as they are.

use bytemuck::{Zeroable, cast, cast_slice, cast_slice_mut};
use sotto_formats::{BLOCK, Q8Block};
use wide::{f32x4, i32x4};

use super::attention::{BAND, Head, largest_visible, normalise};
use super::dot::{Dot, with_dot};
use super::fence::Fence;
use super::gemm::Strided;
use super::q8::{self, InputBlock, Quants, TILE, WeightBlock};
use super::simd::{ROUNDER, exp2_rough, fma, kernel};
use crate::kv::{Attending, HeadShape, PAGE};
use crate::matrix::{PANEL, STEPS, pack_block};

const VECTORS: usize = PAGE / 4;
const _: () = assert!(PAGE == BLOCK, "a page's weights are one block of inputs");

/// Where things are in one head's part of a page, in words.
#[derive(Clone, Copy)]
pub struct Layout {
    blocks: usize,
    values: usize,
    scales: usize,
    pub words: usize,
}

impl Layout {
    pub fn new(shape: HeadShape) -> Self {
        let blocks = shape.width.div_ceil(BLOCK);
        let values = PAGE * blocks * (1 + STEPS);
        let scales = values + shape.padded_width() * STEPS;
        Self { blocks, values, scales, words: scales + PAGE }
    }
}

impl Head<'_> {
    #[inline(always)]
    fn page(&self, page: u32) -> (&[WeightBlock], &[Quants], &[[f32; 4]]) {
        let Layout { values, scales, words, .. } = Layout::new(self.shape);
        let own = &self.store[(page as usize * self.shape.heads + self.index) * words..][..words];
        (cast_slice(&own[..values]), cast_slice(&own[values..scales]), cast_slice(&own[scales..]))
    }
}

pub fn store_kv(store: &mut [f32], shape: HeadShape, x: Strided, slots: &[u32]) {
    let (layout, first_key) = (Layout::new(shape), x.stride - 2 * shape.columns());
    for (row, &slot) in x.values.chunks_exact(x.stride).zip(slots) {
        let (page, position) = (slot as usize / PAGE, slot as usize % PAGE);
        let (keys, values) = row[first_key..].split_at(shape.columns());
        let heads = keys.chunks_exact(shape.width).zip(values.chunks_exact(shape.width));
        let stored = store[page * shape.heads * layout.words..].chunks_exact_mut(layout.words);
        for ((key, value), stored) in heads.zip(stored) {
            for (index, block) in key.chunks(BLOCK).enumerate() {
                let at = (position / PANEL * layout.blocks + index) * (1 + STEPS) * PANEL;
                let words = cast_slice_mut(&mut stored[at + position % PANEL..]);
                pack_block(&Q8Block::quantise(block), words);
            }
            let (quants, scales) =
                stored[layout.values..].split_at_mut(layout.scales - layout.values);
            scales[position] = store_value(value, position, cast_slice_mut(quants));
        }
    }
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

pub fn attend(x: Strided, store: &[f32], shape: HeadShape, sequence: &Attending, out: &mut [f32]) {
    let (band, width) = (BAND.min(sequence.rows), shape.padded_width());
    let mut scores = vec![f32x4::ZERO; band * sequence.pages.len() * VECTORS];
    let mut weights = vec![InputBlock::zeroed(); band * sequence.pages.len()];
    let mut mixed = vec![f32x4::ZERO; band * width / 4];
    for index in 0..shape.query_heads() {
        for first in (0..sequence.rows).step_by(BAND) {
            let rows = BAND.min(sequence.rows - first);
            let pages = &sequence.pages[..sequence.visible(first + rows - 1).div_ceil(PAGE)];
            let head = Head { store, shape, index: index / shape.group, pages };
            let scores = &mut scores[..rows * pages.len() * VECTORS];
            score(&head, x.from(first, index * shape.width), rows, scores);

            let mut totals = [0.0; BAND];
            for (row, scores) in scores.chunks_exact_mut(pages.len() * VECTORS).enumerate() {
                let visible = sequence.visible(first + row);
                totals[row] = weigh(&head, scores, visible, &mut weights[row..], rows);
            }
            mixed.fill(f32x4::ZERO);
            mix(&head, &weights, rows, cast_slice_mut(&mut mixed));
            let out = &mut out[first * shape.query_columns() + index * shape.width..];
            normalise(&mixed, &totals[..rows], shape, out);
        }
    }
}

kernel! {
    /// Writes the unscaled scores of `rows` queries against every position of the head's pages.
    pub fn score(head: &Head, queries: Strided, rows: usize, scores: &mut [f32x4]) {
        let (blocks, mut quantised) = (Layout::new(head.shape).blocks, Vec::new());
        q8::quantise_rows(queries, rows, head.shape.width, &mut quantised);
        let (stride, scores) = (head.pages.len() * PAGE, cast_slice_mut::<_, f32>(scores));
        let fence = Fence::new();
        with_dot!(|dot| for (index, &page) in head.pages.iter().enumerate() {
            let out = &mut scores[index * PAGE..];
            q8::multiply((dot, fence), &quantised, head.page(page).0, blocks, out, stride);
        });
    }
}

kernel! {
    /// Turns a row of scores into one block of weights a page, `stride` apart, and returns the
    /// softmax's denominator.
    fn weigh(
        head: &Head,
        scores: &mut [f32x4],
        visible: usize,
        weights: &mut [InputBlock],
        stride: usize,
    ) -> f32 {
        let largest = largest_visible(scores, visible);
        let scale = f32x4::splat(head.shape.scale() * std::f32::consts::LOG2_E);
        let mut total = f32x4::ZERO;
        let pages = scores.as_chunks::<VECTORS>().0.iter().zip(head.pages);
        for (index, (scores, &page)) in pages.enumerate() {
            let value_scales = &head.page(page).2[..VECTORS];
            let mut scaled = [f32x4::ZERO; VECTORS];
            for vector in 0..VECTORS {
                let numerator = exp2_rough((scores[vector] - largest) * scale);
                total += numerator;
                scaled[vector] = numerator * cast::<_, f32x4>(value_scales[vector]);
            }
            weights[index * stride] = q8::quantise_positive(scaled);
        }
        total.reduce_add()
    }
}

kernel! {
    /// Adds the head's values, weighted, to `rows` rows of `mixed`.
    fn mix(head: &Head, weights: &[InputBlock], rows: usize, mixed: &mut [[f32x4; 2]]) {
        let (stride, fence) = (head.shape.padded_width() / PANEL, Fence::new());
        with_dot!(|dot| for (&page, weights) in head.pages.iter().zip(weights.chunks_exact(rows)) {
            let (values, (tiles, singles)) = (head.page(page).1, weights.as_chunks::<TILE>());
            for (tile, weights) in tiles.iter().enumerate() {
                mix_rows((dot, fence), weights, values, &mut mixed[tile * TILE * stride..]);
            }
            for (row, weights) in (tiles.len() * TILE..).zip(singles) {
                let weights = std::array::from_ref(weights);
                mix_rows((dot, fence), weights, values, &mut mixed[row * stride..]);
            }
        });
    }
}

#[inline(always)]
fn mix_rows<const ROWS: usize>(
    (dot, fence): (impl Dot, Fence),
    weights: &[InputBlock; ROWS],
    panels: &[Quants],
    mixed: &mut [[f32x4; 2]],
) {
    let mixed = &mut mixed[..ROWS * panels.len()];
    for panel in (0..panels.len()).map(|panel| fence.hide(panel)) {
        let dots: [[i32x4; 2]; ROWS] = q8::dots((dot, fence), weights, &panels[panel]);
        for row in 0..ROWS {
            let step = f32x4::splat(weights[row].step);
            for (sum, dot) in mixed[row * panels.len() + panel].iter_mut().zip(dots[row]) {
                *sum = fma(f32x4::from_i32x4(dot), step, *sum);
            }
        }
    }
}
