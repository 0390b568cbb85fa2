//! [`crate::ops::xl_attention`], in f32. Each head is an item, which first packs its operands into
//! panels, so that its three products run on the same tile.

use burn::backend::flex::FlexTensor;
use bytemuck::{cast_slice, cast_slice_mut, zeroed_vec};
use wide::f32x4;

use super::gemm::{Strided, accumulate};
use super::output::{Cell, OutputBuffer, by_cells};
use super::simd::{exp_negative, kernel};
use super::threads;
use crate::select::largest;

/// The queries that are attended for together.
const ROWS: usize = 4;
/// The columns of a panel.
const PANEL: usize = 8;

pub struct Attention<'a> {
    pub qkv: Strided<'a>,
    pub positions: Strided<'a>,
    pub biases: Strided<'a>,
}

/// A matrix as panels of [`PANEL`] columns, one after another. Its padding stays zero.
struct Panels {
    vectors: Vec<f32x4>,
    depth: usize,
}

impl Panels {
    fn new(depth: usize, columns: usize) -> Self {
        Self { vectors: zeroed_vec(depth * columns.next_multiple_of(PANEL) / 4), depth }
    }

    fn set_column(&mut self, column: usize, values: &[f32]) {
        let rows: &mut [[f32; PANEL]] = cast_slice_mut(&mut self.vectors);
        let rows = rows[column / PANEL * self.depth..].iter_mut();
        rows.zip(values).for_each(|(row, &value)| row[column % PANEL] = value);
    }

    fn set_row(&mut self, row: usize, values: &[f32]) {
        let rows: &mut [[f32; PANEL]] = cast_slice_mut(&mut self.vectors);
        for (row, values) in rows[row..].iter_mut().step_by(self.depth).zip(values.chunks(PANEL)) {
            match values.first_chunk() {
                Some(&whole) => *row = whole,
                None => row[..values.len()].copy_from_slice(values),
            }
        }
    }
}

/// [`ROWS`] rows of whole panels.
struct Tile {
    values: Vec<f32>,
    stride: usize,
}

impl Tile {
    fn new(columns: usize) -> Self {
        let stride = columns.next_multiple_of(PANEL);
        Self { values: vec![0.0; ROWS * stride], stride }
    }

    fn row(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.stride..][..self.stride]
    }
}

struct Scratch {
    keys: Panels,
    positions: Panels,
    values: Panels,
    queries: Tile,
    scores: Tile,
    /// The queries against every distance that one of them has to a key.
    by_distance: Tile,
    attended: Tile,
}

impl Attention<'_> {
    #[allow(unsafe_code)]
    pub fn apply(&self) -> FlexTensor {
        let (rows, columns, width) = (self.rows(), self.positions.stride, self.biases.stride);
        let scratch = || Scratch {
            keys: Panels::new(width, rows),
            positions: Panels::new(width, 2 * rows + ROWS + 2 * PANEL),
            values: Panels::new(rows, width),
            queries: Tile::new(width),
            scores: Tile::new(rows),
            by_distance: Tile::new(rows + ROWS + PANEL),
            attended: Tile::new(width),
        };
        let fill = |out: OutputBuffer| {
            threads::spread(columns / width, scratch, |head, scratch| {
                self.head(head, scratch, &out)
            });
        };
        // SAFETY: each head writes its columns of every row.
        unsafe { by_cells(rows, columns, fill) }
    }

    fn rows(&self) -> usize {
        self.qkv.values.len() / self.qkv.stride
    }

    #[allow(unsafe_code)]
    fn head(&self, head: usize, scratch: &mut Scratch, out: &OutputBuffer) {
        let Scratch { keys, positions, values, queries, scores, by_distance, attended } = scratch;
        let (rows, columns, width) = (self.rows(), self.positions.stride, self.biases.stride);
        let part = |row, part: usize| &self.qkv.row(row)[part * columns + head * width..][..width];
        for row in 0..rows {
            keys.set_column(row, part(row, 1));
            values.set_row(row, part(row, 2));
        }
        // Query `i` and key `j` then meet in column `rows - 1 - i + j`.
        let furthest = self.positions.values.len() / columns / 2 + 1 - rows;
        for column in 0..2 * rows - 1 {
            let position = &self.positions.row(furthest + column)[head * width..][..width];
            positions.set_column(column, position);
        }

        let scale = (width as f32).sqrt().recip();
        for first in (0..rows).step_by(ROWS) {
            let count = ROWS.min(rows - first);
            let first_panel = (rows - first - count) / PANEL;
            for (bias, with, panel, out) in [
                (head, &*keys, 0, &mut *scores),
                (columns / width + head, positions, first_panel, by_distance),
            ] {
                for row in 0..count {
                    let terms = part(first + row, 0).iter().zip(self.biases.row(bias));
                    let cells = queries.row(row).iter_mut().zip(terms);
                    cells.for_each(|(cell, (query, bias))| *cell = (query + bias) * scale);
                }
                multiply(queries, with, panel, out);
            }
            let mut totals = [1.0; ROWS];
            for (row, total) in totals[..count].iter_mut().enumerate() {
                let shift = rows - 1 - (first + row) - first_panel * PANEL;
                *total = weigh(scores.row(row), &by_distance.row(row)[shift..][..rows]);
            }
            multiply(scores, values, 0, attended);
            for (row, total) in totals[..count].iter().enumerate() {
                // SAFETY: no other item has this head's columns.
                let cells = unsafe { out.run(first + row, head * width, width) };
                let cells = cells.iter_mut().zip(attended.row(row));
                cells.for_each(|(cell, sum)| *cell = Cell::new(*sum / total));
            }
        }
    }
}

kernel! {
    /// Fills `out` with `a` times the panels of `b` from `first` on.
    fn multiply(a: &Tile, b: &Panels, first: usize, out: &mut Tile) {
        let a = Strided { values: &a.values, stride: a.stride };
        let panels = cast_slice(&b.vectors).chunks_exact(b.depth * PANEL).skip(first);
        for (column, values) in (0..out.stride).step_by(PANEL).zip(panels) {
            let mut sums = [[f32x4::ZERO; PANEL / 4]; ROWS];
            accumulate(&mut sums, a, Strided { values, stride: PANEL }, b.depth);
            for (row, sums) in sums.into_iter().enumerate() {
                out.row(row)[column..][..PANEL].copy_from_slice(cast_slice(&sums));
            }
        }
    }
}

kernel! {
    /// Adds `terms` to `scores`, turns those into a softmax's numerators, and gives their sum.
    fn weigh(scores: &mut [f32], terms: &[f32]) -> f32 {
        scores.iter_mut().zip(terms).for_each(|(score, term)| *score += term);
        scores[terms.len()..].fill(f32::NEG_INFINITY);
        let (top, mut total) = (largest(scores), f32x4::ZERO);
        for scores in scores.as_chunks_mut::<4>().0 {
            let weights = exp_negative(f32x4::from(*scores) - top);
            (*scores, total) = (weights.to_array(), total + weights);
        }
        total.reduce_add()
    }
}
