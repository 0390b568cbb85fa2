//! The integer product: 8-bit weights against inputs quantised to 7 bits with an offset.
//!
//! An input is `low + step * level`, with a level of 0 to 127, so a block adds
//! `scale * (step * Σ quant * level + low * Σ quant)` to its output.

use bytemuck::{Pod, Zeroable, cast};
use sotto_formats::BLOCK;
use wide::{f32x4, i16x8, i32x4, i32x8, u8x16};

use super::simd::{PHASES, ROUNDER, dot_add, fma, input_phase, kernel, weight_phase};
use crate::matrix::{STEPS, SUM_BITS, SUM_MASK};

/// One block of a panel, as [`crate::matrix`] packs it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct WeightBlock {
    headers: [[i32; 4]; 2],
    quants: [[[i32; 4]; 2]; STEPS],
}

/// 32 quantised inputs.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct InputBlock {
    levels: [[i32; STEPS]; PHASES],
    step: f32,
    /// Divided by the factor that shifting a header's sum into the top bits multiplies it by.
    low: f32,
}

const SUM_SHIFT: u32 = 32 - SUM_BITS;

kernel! {
    /// Quantises one row into `blocks`, which lie `stride` apart.
    pub fn quantise(row: &[f32], blocks: &mut [InputBlock], stride: usize) {
        let (whole, rest) = row.as_chunks::<BLOCK>();
        for (index, values) in whole.iter().enumerate() {
            blocks[index * stride] = quantise_block(values);
        }
        if let Some(&first) = rest.first() {
            // The padding meets zero weights, so it only has to keep the block's range.
            let mut values = [first; BLOCK];
            values[..rest.len()].copy_from_slice(rest);
            blocks[whole.len() * stride] = quantise_block(&values);
        }
    }
}

#[inline(always)]
fn quantise_block(values: &[f32; BLOCK]) -> InputBlock {
    let vectors: [f32x4; STEPS] = cast(*values);
    let (mut low, mut high) = (vectors[0], vectors[0]);
    for &vector in &vectors[1..] {
        (low, high) = (low.fast_min(vector), high.fast_max(vector));
    }
    let lanes = |v: f32x4, pick: fn(f32, f32) -> f32| {
        let [a, b, c, d] = v.to_array();
        pick(pick(a, b), pick(c, d))
    };
    let low = lanes(low, |a, b| if b < a { b } else { a });
    let range = lanes(high, |a, b| if a < b { b } else { a }) - low;
    let inverse = f32x4::splat(if range > 1e-30 { 127.0 / range } else { 0.0 });

    let mut levels = [i32x4::ZERO; STEPS];
    for (level, &vector) in levels.iter_mut().zip(&vectors) {
        let rounded = fma(vector - f32x4::splat(low), inverse, f32x4::splat(ROUNDER));
        *level = cast::<_, i32x4>(rounded) & i32x4::splat(127);
    }
    let [a, b, c, d] = cast::<_, [i32x8; 4]>(levels).map(i16x8::from_i32x8_saturate);
    let words: [i32x4; 2] = cast([u8x16::narrow_i16x8(a, b), u8x16::narrow_i16x8(c, d)]);
    InputBlock {
        levels: std::array::from_fn(|phase| cast(words.map(|words| input_phase(words, phase)))),
        step: range / 127.0,
        low: low / (1 << SUM_SHIFT) as f32,
    }
}

/// One panel's outputs for `ROWS` rows. Blocks are summed in order, whatever `ROWS` is.
#[inline(always)]
pub fn tile<const ROWS: usize>(
    inputs: &[[InputBlock; ROWS]],
    panel: &[WeightBlock],
) -> [[f32x4; 2]; ROWS] {
    let mut sums = [[f32x4::ZERO; 2]; ROWS];
    for (inputs, weights) in inputs.iter().zip(panel) {
        let mut dots = [[i32x4::ZERO; 2]; ROWS];
        for (step, &[first, second]) in weights.quants.iter().enumerate() {
            for phase in 0..PHASES {
                let first = weight_phase(cast(first), phase);
                let second = weight_phase(cast(second), phase);
                for (dots, input) in dots.iter_mut().zip(inputs) {
                    let levels = i32x4::splat(input.levels[phase][step]);
                    *dots = [dot_add(first, levels, dots[0]), dot_add(second, levels, dots[1])];
                }
            }
        }
        for (half, &header) in weights.headers.iter().enumerate() {
            let header: i32x4 = cast(header);
            let scale: f32x4 = cast(header & i32x4::splat(!SUM_MASK));
            let quant_sum = f32x4::from_i32x4(header << SUM_SHIFT);
            for ((sums, dots), input) in sums.iter_mut().zip(&dots).zip(inputs) {
                let offset = quant_sum * f32x4::splat(input.low);
                let block = fma(f32x4::from_i32x4(dots[half]), f32x4::splat(input.step), offset);
                sums[half] = fma(block, scale, sums[half]);
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use wasm_bindgen_test::wasm_bindgen_test;

    use super::*;

    /// x86 reads the relaxed dot product's second operand as unsigned and ARM as signed, so a level
    /// above 127 would give the right sums on one and wrong ones on the other.
    #[wasm_bindgen_test(unsupported = test)]
    fn levels_stay_within_seven_bits() {
        let mut random = fastrand::Rng::with_seed(0);
        for case in 0..5000 {
            let size = 10f32.powi(random.i32(-44..=38));
            let centre = [0.0, 1.0, -1e6][case % 3];
            let mut value = |_| match case % 2 {
                0 => centre + size * (2.0 * random.f32() - 1.0),
                _ if random.u32(..50) == 0 => [f32::NAN, f32::INFINITY, f32::MIN][case % 3],
                _ => f32::from_bits(random.u32(..)),
            };
            let row: Vec<f32> = (0..1 + case % 61).map(&mut value).collect();
            let mut blocks = [InputBlock::zeroed(); 2];
            quantise(&row, &mut blocks, 1);
            for block in &blocks {
                let levels = bytemuck::bytes_of(&block.levels);
                assert!(levels.iter().all(|&level| level <= 127), "{row:?}");
            }
        }
    }
}
