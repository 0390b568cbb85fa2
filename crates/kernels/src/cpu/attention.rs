//! Attention over paged keys and values. Only a band of rows' scores exists at a time.

use bytemuck::{cast_slice, cast_slice_mut};
use wide::f32x4;

use super::gemm::{Strided, accumulate};
use super::simd::{exp_negative, kernel};
use crate::kv::{Attending, HeadShape, PAGE};

const TILE: usize = 4;
/// Rows that pass over a page while it is in the first-level cache.
pub const BAND: usize = 16;

/// One head of one sequence's keys and values.
pub struct Head<'a> {
    pub store: &'a [f32],
    pub shape: HeadShape,
    pub index: usize,
    pub pages: &'a [u32],
}

pub fn store_kv(store: &mut [f32], shape: HeadShape, x: Strided, slots: &[u32]) {
    let first_key = x.stride - 2 * shape.columns();
    for (row, &slot) in x.values.chunks_exact(x.stride).zip(slots) {
        let (page, position) = (slot / PAGE as u32, slot as usize % PAGE);
        let (keys, values) = row[first_key..].split_at(shape.columns());
        let heads = keys.chunks_exact(shape.width).zip(values.chunks_exact(shape.width));
        for (head, (key, value)) in heads.enumerate() {
            let stored = store[shape.keys_at(page, head)..].as_chunks_mut::<PAGE>().0;
            for (stored, &key) in stored.iter_mut().zip(key) {
                stored[position] = key;
            }
            let at = shape.values_at(page, head) + position * shape.padded_width();
            store[at..at + shape.width].copy_from_slice(value);
        }
    }
}

pub fn attend(x: Strided, store: &[f32], shape: HeadShape, sequence: &Attending, out: &mut [f32]) {
    let (band, width) = (BAND.min(sequence.rows), shape.padded_width());
    let mut scores = vec![f32x4::ZERO; band * sequence.keys.next_multiple_of(PAGE) / 4];
    let mut mixed = vec![f32x4::ZERO; band * width / 4];
    for index in 0..shape.query_heads() {
        for first in (0..sequence.rows).step_by(BAND) {
            let rows = BAND.min(sequence.rows - first);
            let pages = &sequence.pages[..sequence.visible(first + rows - 1).div_ceil(PAGE)];
            let head = Head { store, shape, index: index / shape.group, pages };
            let scores = &mut scores[..rows * pages.len() * PAGE / 4];
            score(&head, x.from(first, index * shape.width), rows, scores);

            let mut totals = [0.0; BAND];
            for (row, scores) in scores.chunks_exact_mut(pages.len() * PAGE / 4).enumerate() {
                totals[row] = exponentiate(scores, sequence.visible(first + row), shape.scale());
            }
            let weights = Strided { values: cast_slice(scores), stride: pages.len() * PAGE };
            mixed.fill(f32x4::ZERO);
            mix(&head, weights, rows, &mut mixed);
            let out = &mut out[first * shape.query_columns() + index * shape.width..];
            normalise(&mixed, &totals[..rows], shape, out);
        }
    }
}

/// Writes each row of `mixed`, over its total, to one head's columns.
pub fn normalise(mixed: &[f32x4], totals: &[f32], shape: HeadShape, out: &mut [f32]) {
    let mixed = cast_slice::<_, f32>(mixed).chunks_exact(shape.padded_width());
    for ((mixed, total), out) in mixed.zip(totals).zip(out.chunks_mut(shape.query_columns())) {
        for (out, value) in out[..shape.width].iter_mut().zip(mixed) {
            *out = value / total;
        }
    }
}

/// Hides the scores past `visible`, and returns the largest of the rest in every lane.
#[inline(always)]
pub fn largest_visible(scores: &mut [f32x4], visible: usize) -> f32x4 {
    cast_slice_mut::<_, f32>(scores)[visible..].fill(f32::NEG_INFINITY);
    let mut largest = [f32x4::splat(f32::NEG_INFINITY); 4];
    for scores in scores.as_chunks::<4>().0 {
        for (largest, &score) in largest.iter_mut().zip(scores) {
            *largest = largest.fast_max(score);
        }
    }
    let [a, b, c, d] = largest;
    f32x4::splat(a.fast_max(b).fast_max(c.fast_max(d)).reduce_max())
}

kernel! {
    /// Writes the unscaled scores of `rows` queries against every position of the head's pages.
    pub fn score(head: &Head, queries: Strided, rows: usize, scores: &mut [f32x4]) {
        let (stride, width) = (head.pages.len() * PAGE / 4, head.shape.width);
        let tiled = rows / TILE * TILE;
        for (index, &page) in head.pages.iter().enumerate() {
            let values = &head.store[head.shape.keys_at(page, head.index)..];
            let keys = Strided { values, stride: PAGE };
            let scores = &mut scores[index * PAGE / 4..];
            for row in (0..tiled).step_by(TILE) {
                for column in (0..PAGE).step_by(8) {
                    let out = &mut scores[row * stride + column / 4..];
                    let (a, b) = (queries.from(row, 0), keys.from(0, column));
                    tile::<TILE, 2, false>(a, b, width, out, stride);
                }
            }
            for row in tiled..rows {
                let out = &mut scores[row * stride..];
                tile::<1, { PAGE / 4 }, false>(queries.from(row, 0), keys, width, out, stride);
            }
        }
    }
}

kernel! {
    /// Turns a row of scores into softmax numerators, zero past `visible`, and returns their sum.
    fn exponentiate(scores: &mut [f32x4], visible: usize, scale: f32) -> f32 {
        let largest = largest_visible(scores, visible);
        let mut total = f32x4::ZERO;
        for score in scores {
            *score = exp_negative((*score - largest) * scale);
            total += *score;
        }
        total.reduce_add()
    }
}

kernel! {
    /// Adds the head's values, weighted, to `rows` rows of `mixed`.
    fn mix(head: &Head, weights: Strided, rows: usize, mixed: &mut [f32x4]) {
        let width = head.shape.padded_width();
        let (stride, tiled, wide) = (width / 4, rows / TILE * TILE, width / 32 * 32);
        for (index, &page) in head.pages.iter().enumerate() {
            let values = &head.store[head.shape.values_at(page, head.index)..];
            let values = Strided { values, stride: width };
            for row in (0..tiled).step_by(TILE) {
                let weights = weights.from(row, index * PAGE);
                for column in (0..width).step_by(8) {
                    let out = &mut mixed[row * stride + column / 4..];
                    tile::<TILE, 2, true>(weights, values.from(0, column), PAGE, out, stride);
                }
            }
            for row in tiled..rows {
                let weights = weights.from(row, index * PAGE);
                for column in (0..wide).step_by(32) {
                    let out = &mut mixed[row * stride + column / 4..];
                    tile::<1, 8, true>(weights, values.from(0, column), PAGE, out, stride);
                }
                for column in (wide..width).step_by(8) {
                    let out = &mut mixed[row * stride + column / 4..];
                    tile::<1, 2, true>(weights, values.from(0, column), PAGE, out, stride);
                }
            }
        }
    }
}

/// Writes `a · b` to `out`, whose rows lie `stride` vectors apart, or adds it if `ADD`.
#[inline(always)]
fn tile<const ROWS: usize, const VECTORS: usize, const ADD: bool>(
    a: Strided,
    b: Strided,
    depth: usize,
    out: &mut [f32x4],
    stride: usize,
) {
    let mut sums = [[f32x4::ZERO; VECTORS]; ROWS];
    if ADD {
        for (row, sums) in sums.iter_mut().enumerate() {
            sums.copy_from_slice(&out[row * stride..][..VECTORS]);
        }
    }
    accumulate(&mut sums, a, b, depth);
    for (row, sums) in sums.iter().enumerate() {
        out[row * stride..][..VECTORS].copy_from_slice(sums);
    }
}
