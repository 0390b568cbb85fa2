//! A linear layer: tiles of four rows, single rows for the rest, then bias, activation and residual.

use bytemuck::cast_slice;
use sotto_formats::BLOCK;
use wide::f32x4;

use super::dot::with_dot;
use super::fence::Fence;
use super::gemm::{Strided, accumulate, store};
use super::q8::{self, InputBlock, TILE};
use super::simd::{gelu, gelu_tanh, kernel, silu};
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
        let columns = self.activation.columns(outputs);
        let (mut quantised, mut gated) = (Vec::new(), Vec::new());
        let bands = x.chunks(BAND * inputs).zip(out.chunks_mut(BAND * columns));
        for (band, (x, out)) in bands.enumerate() {
            let rows = x.len() / inputs;
            let is_gated = self.activation == Activation::SwiGlu;
            gated.resize(if is_gated { rows * outputs } else { 0 }, 0.0);
            let sums = if is_gated { &mut gated[..] } else { &mut *out };
            match precision {
                Precision::F32 => multiply_f32(self, x, sums),
                Precision::Q8 => {
                    let x = Strided { values: x, stride: inputs };
                    q8::quantise_rows(x, rows, inputs, &mut quantised);
                    multiply_q8(self, &quantised, sums);
                }
            }
            sums.chunks_exact_mut(outputs).for_each(|row| activate(self, row));
            for (out, gated) in out.chunks_exact_mut(columns).zip(gated.chunks_exact(outputs)) {
                out.copy_from_slice(&gated[..columns]);
            }
            add(out, residual.map(|all| &all[band * BAND * columns..]));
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
    /// Adds the bias, and leaves the activation's result in the row's first columns.
    fn activate(layer: &Layer, row: &mut [f32]) {
        add(row, layer.bias);
        // A macro, since a closure would not be inlined with the caller's target features.
        macro_rules! apply {
            ($function:ident) => {{
                let (vectors, rest) = row.as_chunks_mut::<4>();
                for vector in vectors {
                    *vector = $function((*vector).into()).into();
                }
                for value in rest {
                    *value = $function(f32x4::splat(*value)).to_array()[0];
                }
            }};
        }
        match layer.activation {
            Activation::Identity => {}
            Activation::Gelu => apply!(gelu),
            Activation::GeluTanh => apply!(gelu_tanh),
            Activation::SwiGlu => {
                let whole = row.len() / 8 * 4;
                for at in (0..whole).step_by(4) {
                    let [a, b, c, d, e, f, g, h] = row[2 * at..].as_chunks().0[0];
                    let gated = silu([a, c, e, g].into()) * f32x4::from([b, d, f, h]);
                    row[at..at + 4].copy_from_slice(&gated.to_array());
                }
                for at in whole..row.len() / 2 {
                    row[at] = silu(f32x4::splat(row[2 * at])).to_array()[0] * row[2 * at + 1];
                }
            }
        }
    }
}

#[inline(always)]
pub fn add(row: &mut [f32], terms: Option<&[f32]>) {
    for (value, term) in row.iter_mut().zip(terms.unwrap_or_default()) {
        *value += term;
    }
}
