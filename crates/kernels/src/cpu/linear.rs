//! A linear layer: tiles of four rows, single rows for the rest, then bias, activation and residual.

use bytemuck::cast_slice;
use sotto_formats::BLOCK;
use wide::f32x4;

use super::dot::{Fence, with_dot};
use super::gemm::{Strided, accumulate, store};
use super::q8::{self, InputBlock, TILE};
use super::simd::{gelu, kernel};
use crate::matrix::{MatrixLayout, PANEL, Precision};
use crate::ops::Activation;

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
                    let rows = Strided { values: x, stride: inputs };
                    q8::quantise_rows(rows, x.len() / inputs, inputs, &mut quantised);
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

kernel! {
    fn multiply_q8(layer: &Layer, quantised: &[InputBlock], out: &mut [f32]) {
        let (outputs, blocks) = (layer.layout.outputs, layer.layout.inputs.div_ceil(BLOCK));
        let (weights, fence) = (cast_slice(layer.words), Fence::new());
        with_dot!(|dot| q8::multiply((dot, fence), quantised, weights, blocks, out, outputs));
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
