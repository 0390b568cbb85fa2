//! A linear layer: the matmul, and while its sums are in cache the bias, activation and residual.

use std::cell::RefCell;
use std::ops::Range;

use burn::backend::flex::FlexTensor;
use wide::f32x4;

use super::matmul::{Matmul, Sums, TILE};
use super::output::{self, Cell, OutputBuffer};
use super::simd::{Gelu, gelu_tanh, kernel, sigmoid, silu, tanh};
use super::threads;
use crate::matrix::{GROUP, MatrixLayout};
use crate::ops::Activation;

/// Rows that are prepared at a time, which bounds the memory that they take.
const BAND: usize = 128;
/// The most rows in an item.
const ITEM_ROWS: usize = 64;
/// The most groups in an item, times the rows of its tile. Memory is faster on long streams.
pub const ITEM_SUMS: usize = 64;
/// The most weights in an item of several tiles, which should stay in the second-level cache.
const ITEM_BYTES: usize = 160_000;
/// With fewer items than this, a thread would often wait for another's last one.
const ITEMS_A_THREAD: usize = 8;
/// A single tile waits on memory, and gains more from long items than it loses to that.
const STREAMED_ITEMS_A_THREAD: usize = 2;

thread_local!(static PREPARED: RefCell<Vec<f32x4>> = const { RefCell::new(Vec::new()) });

pub struct Layer<'a> {
    pub words: &'a [i32],
    pub layout: MatrixLayout,
    pub bias: Option<&'a [f32]>,
    pub activation: Activation,
    pub residual: Option<&'a [f32]>,
}

/// Prepared rows, and where their results go.
struct Band<'a> {
    matmul: Matmul,
    tiles: &'a [f32x4],
    first_row: usize,
    out: &'a OutputBuffer<'a>,
}

impl Layer<'_> {
    #[allow(unsafe_code)]
    pub fn apply(&self, x: &[f32]) -> FlexTensor {
        let MatrixLayout { inputs, outputs, precision } = self.layout;
        let matmul = Matmul::new(precision);
        let fill = |out: OutputBuffer| {
            PREPARED.with_borrow_mut(|prepared| {
                for (band, x) in x.chunks(BAND * inputs).enumerate() {
                    let tiles = prepare(matmul, x, inputs, prepared);
                    let band = Band { matmul, tiles, first_row: band * BAND, out: &out };
                    self.multiply(&band, x.len() / inputs);
                }
            });
        };
        // SAFETY: the bands cover every row, and a band's items every group of its rows.
        unsafe { output::by_cells(x.len() / inputs, self.activation.columns(outputs), fill) }
    }

    fn multiply(&self, band: &Band, rows: usize) {
        let (groups, down) = (self.layout.groups(), rows.div_ceil(ITEM_ROWS));
        let cached = if rows <= TILE { groups } else { self.cached_groups() };
        let shared = match threads::threads() {
            1 => groups,
            threads if rows <= TILE => groups / (STREAMED_ITEMS_A_THREAD * threads),
            threads => groups * down / (ITEMS_A_THREAD * threads),
        };
        let across = cached.min(shared).clamp(1, ITEM_SUMS / rows.min(TILE));
        let part =
            |index: usize, size: usize, all: usize| index * size..all.min((index + 1) * size);
        let scratch = || [Sums::default(); ITEM_SUMS];
        threads::spread(groups.div_ceil(across) * down, scratch, |item, sums| {
            let (rows, groups) =
                (part(item % down, ITEM_ROWS, rows), part(item / down, across, groups));
            self.item(band, rows, groups, sums);
        });
    }

    #[allow(unsafe_code)]
    fn item(&self, band: &Band, rows: Range<usize>, groups: Range<usize>, sums: &mut [Sums]) {
        let size = band.matmul.row_vectors(self.layout.inputs);
        for first in rows.clone().step_by(TILE) {
            let count = TILE.min(rows.end - first);
            let tile = (&band.tiles[first * size..][..count * size], count);
            band.matmul.multiply(tile, self.weights(&groups), sums, groups.len());
            for (row, sums) in
                (band.first_row + first..).zip(sums.chunks_mut(groups.len())).take(count)
            {
                // SAFETY: no other item has these rows and groups.
                unsafe { self.write(row, &groups, sums, band.out) };
            }
        }
    }

    /// How many groups' weights stay in the second-level cache.
    pub fn cached_groups(&self) -> usize {
        ITEM_BYTES / 4 / self.layout.group_words()
    }

    #[inline(always)]
    pub fn weights(&self, groups: &Range<usize>) -> &[i32] {
        let words = self.layout.group_words();
        &self.words[groups.start * words..groups.end * words]
    }

    /// Finishes one row's sums for some groups, into `out`.
    ///
    /// # Safety
    ///
    /// Nothing else may be writing these groups of this row.
    #[allow(unsafe_code)]
    #[inline(always)]
    pub unsafe fn write(
        &self,
        row: usize,
        groups: &Range<usize>,
        sums: &mut [Sums],
        out: &OutputBuffer,
    ) {
        let columns = |outputs| self.activation.columns(outputs);
        let outputs = groups.start * GROUP..self.layout.outputs.min(groups.end * GROUP);
        // SAFETY: as the caller promises.
        let out = unsafe { out.run(row, columns(outputs.start), columns(outputs.len())) };
        let at = row * columns(self.layout.outputs) + columns(outputs.start);
        let bias = self.bias.map(|bias| &bias[outputs]);
        let residual = self.residual.map(|residual| &residual[at..][..out.len()]);
        finish(sums.as_flattened_mut(), bias, self.activation, residual, out);
    }
}

fn prepare<'a>(
    matmul: Matmul,
    x: &[f32],
    inputs: usize,
    scratch: &'a mut Vec<f32x4>,
) -> &'a [f32x4] {
    let size = matmul.row_vectors(inputs);
    let length = x.len() / inputs * size;
    scratch.resize(scratch.len().max(length), f32x4::ZERO);
    threads::chunks(&mut scratch[..length], TILE * size, |index, tile| {
        let rows = tile.len() / size;
        for (row, values) in x[index * TILE * inputs..].chunks(inputs).take(rows).enumerate() {
            matmul.prepare(values, tile, row, rows);
        }
    });
    &scratch[..length]
}

kernel! {
    /// Writes part of one row.
    fn finish(
        sums: &mut [f32x4],
        bias: Option<&[f32]>,
        activation: Activation,
        residual: Option<&[f32]>,
        out: &mut [Cell],
    ) {
        add(sums, bias);
        let vectors = out.len().div_ceil(4);
        match activation {
            Activation::Identity => {}
            // Loops, since a closure would not be inlined with the caller's target features.
            Activation::Gelu => {
                let gelu = Gelu::new();
                for sum in &mut sums[..vectors] {
                    *sum = gelu.of(*sum);
                }
            }
            Activation::GeluTanh => for sum in &mut sums[..vectors] {
                *sum = gelu_tanh(*sum);
            },
            Activation::Relu => for sum in &mut sums[..vectors] {
                *sum = sum.fast_max(f32x4::ZERO);
            },
            Activation::Silu => for sum in &mut sums[..vectors] {
                *sum = silu(*sum);
            },
            Activation::SwiGlu | Activation::GeGlu => for at in 0..vectors {
                let [[a, b, c, d], [e, f, g, h]] = [sums[2 * at], sums[2 * at + 1]].map(f32x4::to_array);
                let gates = [a, c, e, g].into();
                let gates = if activation == Activation::GeGlu { gelu_tanh(gates) } else { silu(gates) };
                sums[at] = gates * f32x4::from([b, d, f, h]);
            },
            Activation::GatedTanh | Activation::Glu => for at in 0..vectors {
                let [[a, b, c, d], [e, f, g, h]] = [sums[2 * at], sums[2 * at + 1]].map(f32x4::to_array);
                let values = [a, c, e, g].into();
                let values = if activation == Activation::Glu { values } else { tanh(values) };
                sums[at] = values * sigmoid([b, d, f, h].into());
            },
        }
        add(sums, residual);
        let (whole, rest) = out.as_chunks_mut::<4>();
        for (cells, sum) in whole.iter_mut().zip(&*sums) {
            // Without the addition this would be a `memory.copy`, which is a call into the browser.
            *cells = (*sum + 0.0).to_array().map(Cell::new);
        }
        for (at, cell) in rest.iter_mut().enumerate() {
            cell.write(sums[whole.len()].to_array()[at] + 0.0);
        }
    }
}

#[inline(always)]
fn add(sums: &mut [f32x4], terms: Option<&[f32]>) {
    let (whole, rest) = terms.unwrap_or_default().as_chunks::<4>();
    for (sum, &terms) in sums.iter_mut().zip(whole) {
        *sum += f32x4::from(terms);
    }
    if !rest.is_empty() {
        sums[whole.len()] +=
            f32x4::from([0, 1, 2, 3].map(|at| rest.get(at).copied().unwrap_or(0.0)));
    }
}
