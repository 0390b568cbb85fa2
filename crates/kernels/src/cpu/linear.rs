//! A linear layer: tiles of four rows, single rows for the rest, then bias, activation and residual.

use bytemuck::{Zeroable, cast, cast_slice};
use sotto_formats::BLOCK;
use wide::f32x4;

use super::gemm::{Strided, accumulate};
use super::q8::{self, InputBlock, WeightBlock};
use super::simd::{gelu, kernel};
use crate::matrix::{MatrixLayout, PANEL, Precision};
use crate::ops::Activation;

const TILE: usize = 4;
/// Rows that pass over the weights together, few enough for their inputs to stay in cache.
const BAND: usize = 64;

pub struct Layer<'a> {
    pub words: &'a [i32],
    pub layout: MatrixLayout,
    pub bias: Option<&'a [f32]>,
    pub activation: Activation,
}

impl Layer<'_> {
    pub fn apply(&self, x: &[f32], residual: Option<&[f32]>, out: &mut [f32]) {
        let MatrixLayout { inputs, outputs, precision } = self.layout;
        let mut quantised = Vec::new();
        let bands = x.chunks(BAND * inputs).zip(out.chunks_mut(BAND * outputs));
        for (band, (x, out)) in bands.enumerate() {
            match precision {
                Precision::F32 => multiply_f32(self, x, out),
                Precision::Q8 => {
                    quantise(x, inputs, &mut quantised);
                    multiply_q8(self, &quantised, out);
                }
            }
            for (row, out) in out.chunks_exact_mut(outputs).enumerate() {
                let residual = residual.map(|all| &all[(band * BAND + row) * outputs..]);
                finish(self, residual, out);
            }
        }
    }
}

/// Rows of a whole tile are interleaved block by block; the rows left over follow one by one.
fn quantise(x: &[f32], inputs: usize, quantised: &mut Vec<InputBlock>) {
    let (rows, blocks) = (x.len() / inputs, inputs.div_ceil(BLOCK));
    quantised.resize(rows * blocks, InputBlock::zeroed());
    for (row, values) in x.chunks_exact(inputs).enumerate() {
        let together = if row < rows / TILE * TILE { TILE } else { 1 };
        let first = row / together * together * blocks + row % together;
        q8::quantise(values, &mut quantised[first..], together);
    }
}

kernel! {
    fn multiply_q8(layer: &Layer, quantised: &[InputBlock], out: &mut [f32]) {
        let (outputs, blocks) = (layer.layout.outputs, layer.layout.inputs.div_ceil(BLOCK));
        let tiled = quantised.len() / blocks / TILE * TILE;
        let (tiles, singles) = quantised.split_at(tiled * blocks);
        let (tiles, singles) = (tiles.as_chunks::<TILE>().0, singles.as_chunks::<1>().0);
        let weights: &[WeightBlock] = cast_slice(layer.words);
        for (index, panel) in weights.chunks_exact(blocks).enumerate() {
            for (tile, inputs) in tiles.chunks_exact(blocks).enumerate() {
                store(q8::tile(inputs, panel), out, outputs, tile * TILE, index);
            }
            for (row, inputs) in singles.chunks_exact(blocks).enumerate() {
                store(q8::tile(inputs, panel), out, outputs, tiled + row, index);
            }
        }
    }
}

kernel! {
    fn multiply_f32(layer: &Layer, x: &[f32], out: &mut [f32]) {
        let MatrixLayout { inputs, outputs, .. } = layer.layout;
        let rows = x.len() / inputs;
        let tiled = rows / TILE * TILE;
        let x = Strided { values: x, stride: inputs };
        for (index, values) in cast_slice(layer.words).chunks_exact(PANEL * inputs).enumerate() {
            let panel = Strided { values, stride: PANEL };
            for row in (0..tiled).step_by(TILE) {
                let mut sums = [[f32x4::ZERO; 2]; TILE];
                accumulate(&mut sums, x.from(row, 0), panel, inputs);
                store(sums, out, outputs, row, index);
            }
            for row in tiled..rows {
                let mut sums = [[f32x4::ZERO; 2]; 1];
                accumulate(&mut sums, x.from(row, 0), panel, inputs);
                store(sums, out, outputs, row, index);
            }
        }
    }
}

#[inline(always)]
fn store<const ROWS: usize>(
    sums: [[f32x4; 2]; ROWS],
    out: &mut [f32],
    outputs: usize,
    first_row: usize,
    panel: usize,
) {
    let columns = outputs - panel * PANEL;
    for (row, sums) in sums.into_iter().enumerate() {
        let at = (first_row + row) * outputs + panel * PANEL;
        if columns >= PANEL {
            out[at..at + PANEL].copy_from_slice(&cast::<_, [f32; PANEL]>(sums));
        } else {
            out[at..at + columns].copy_from_slice(&cast::<_, [f32; PANEL]>(sums)[..columns]);
        }
    }
}

kernel! {
    fn finish(layer: &Layer, residual: Option<&[f32]>, row: &mut [f32]) {
        add(row, layer.bias);
        if layer.activation == Activation::Gelu {
            let (vectors, rest) = row.as_chunks_mut::<4>();
            for vector in vectors {
                *vector = gelu((*vector).into()).into();
            }
            for value in rest {
                *value = gelu(f32x4::splat(*value)).to_array()[0];
            }
        }
        add(row, residual);
    }
}

#[inline(always)]
pub fn add(row: &mut [f32], terms: Option<&[f32]>) {
    for (value, term) in row.iter_mut().zip(terms.unwrap_or_default()) {
        *value += term;
    }
}
