//! The integer product: 8-bit weights against inputs quantised to 7 bits with an offset.
//!
//! An input is `low + step * level`, with a level of 0 to 127, so a block adds
//! `scale * (step * Σ quant * level + low * Σ quant)` to its output.

use bytemuck::{Pod, Zeroable, cast};
use sotto_formats::BLOCK;
use wide::{f32x4, i16x8, i32x4, i32x8, u8x16};

use super::dot::{Dot, PHASES, input_phase, weight_phase};
use super::fence::Fence;
use super::gemm::{Strided, store};
use super::simd::{ROUNDER, fma, kernel};
use crate::matrix::{STEPS, SUM_BITS, SUM_MASK};

/// One block of a panel, as [`crate::matrix`] packs it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct WeightBlock {
    headers: [[i32; 4]; 2],
    quants: Quants,
}

/// A block's weights, for each step and each half of a panel.
pub type Quants = [[[i32; 4]; 2]; STEPS];

/// 32 quantised inputs.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct InputBlock {
    levels: [[i32; STEPS]; PHASES],
    pub step: f32,
    /// Divided by the factor that shifting a header's sum into the top bits multiplies it by.
    low: f32,
}

/// Rows that are multiplied together.
pub const TILE: usize = 4;
const SUM_SHIFT: u32 = 32 - SUM_BITS;

/// Rows of a whole tile are interleaved block by block; the rows left over follow one by one.
pub fn quantise_rows(x: Strided, rows: usize, inputs: usize, quantised: &mut Vec<InputBlock>) {
    let blocks = inputs.div_ceil(BLOCK);
    quantised.resize(rows * blocks, InputBlock::zeroed());
    for row in 0..rows {
        let together = if row < rows / TILE * TILE { TILE } else { 1 };
        let first = row / together * together * blocks + row % together;
        quantise(&x.from(row, 0).values[..inputs], &mut quantised[first..], together);
    }
}

kernel! {
    /// Quantises one row into `blocks`, which lie `stride` apart.
    fn quantise(row: &[f32], blocks: &mut [InputBlock], stride: usize) {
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
    let low = extreme(&vectors, f32x4::fast_min, |a, b| if b < a { b } else { a });
    quantise_between(vectors, low, highest(&vectors) - low)
}

/// Quantises values that are not negative, with no offset.
#[inline(always)]
pub fn quantise_positive(vectors: [f32x4; STEPS]) -> InputBlock {
    quantise_between(vectors, 0.0, highest(&vectors))
}

#[inline(always)]
fn highest(vectors: &[f32x4; STEPS]) -> f32 {
    extreme(vectors, f32x4::fast_max, |a, b| if a < b { b } else { a })
}

#[inline(always)]
fn extreme(
    &[a, b, c, d, e, f, g, h]: &[f32x4; STEPS],
    of: impl Fn(f32x4, f32x4) -> f32x4,
    of_lanes: impl Fn(f32, f32) -> f32,
) -> f32 {
    let [a, b, c, d] = of(of(of(a, b), of(c, d)), of(of(e, f), of(g, h))).to_array();
    of_lanes(of_lanes(a, b), of_lanes(c, d))
}

#[inline(always)]
fn quantise_between(vectors: [f32x4; STEPS], low: f32, range: f32) -> InputBlock {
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

/// Writes the products of [`quantise_rows`]' result and whole panels of `blocks` each. The rows of
/// `out` are `outputs` long.
#[inline(always)]
pub fn multiply(
    dot: (impl Dot, Fence),
    quantised: &[InputBlock],
    weights: &[WeightBlock],
    blocks: usize,
    out: &mut [f32],
    outputs: usize,
) {
    let tiled = quantised.len() / blocks / TILE * TILE;
    let (tiles, singles) = quantised.split_at(tiled * blocks);
    let (tiles, singles) = (tiles.as_chunks::<TILE>().0, singles.as_chunks::<1>().0);
    for (index, panel) in weights.chunks_exact(blocks).enumerate() {
        for (row, inputs) in tiles.chunks_exact(blocks).enumerate() {
            store(tile(dot, inputs, panel), out, outputs, row * TILE, index);
        }
        for (row, inputs) in singles.chunks_exact(blocks).enumerate() {
            store(tile(dot, inputs, panel), out, outputs, tiled + row, index);
        }
    }
}

/// `Σ quant * level` over one block, for each row and each half of a panel.
#[inline(always)]
pub fn dots<const ROWS: usize>(
    (dot, fence): (impl Dot, Fence),
    inputs: &[InputBlock; ROWS],
    quants: &Quants,
) -> [[i32x4; 2]; ROWS] {
    let mut dots = [[i32x4::ZERO; 2]; ROWS];
    macro_rules! steps {
        ($($step:literal)*) => {$(
            if ROWS > 1 && $step > 0 && fence.trips($step) {
                return dots;
            }
            let [first, second] = quants[$step];
            for phase in 0..PHASES {
                let first = weight_phase(cast(first), phase);
                let second = weight_phase(cast(second), phase);
                for (dots, input) in dots.iter_mut().zip(inputs) {
                    let levels = i32x4::splat(input.levels[phase][$step]);
                    *dots = [dot.add(first, levels, dots[0]), dot.add(second, levels, dots[1])];
                }
            }
        )*};
    }
    steps!(0 1 2 3 4 5 6 7);
    dots
}

/// One panel's outputs for `ROWS` rows. Blocks are summed in order, whatever `ROWS` is.
#[inline(always)]
fn tile<const ROWS: usize>(
    (dot, fence): (impl Dot, Fence),
    inputs: &[[InputBlock; ROWS]],
    panel: &[WeightBlock],
) -> [[f32x4; 2]; ROWS] {
    let mut sums = [[f32x4::ZERO; 2]; ROWS];
    let inputs = &inputs[..panel.len()];
    for block in (0..panel.len()).map(|block| fence.hide(block)) {
        let (inputs, weights) = (&inputs[block], &panel[block]);
        let dots = dots((dot, fence), inputs, &weights.quants);
        let headers: [i32x4; 2] = cast(weights.headers);
        let scales = headers.map(|header| cast::<_, f32x4>(header & i32x4::splat(!SUM_MASK)));
        let quant_sums = headers.map(|header| f32x4::from_i32x4(header << SUM_SHIFT));
        for ((sums, dots), input) in sums.iter_mut().zip(&dots).zip(inputs) {
            for half in 0..2 {
                let offset = quant_sums[half] * f32x4::splat(input.low);
                let block = fma(f32x4::from_i32x4(dots[half]), f32x4::splat(input.step), offset);
                sums[half] = fma(block, scales[half], sums[half]);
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
