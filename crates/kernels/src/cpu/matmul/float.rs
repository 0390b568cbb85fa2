//! Matmuls in f32, of weights that are stored as f32 or as f16.

use bytemuck::{cast, cast_slice};
use sotto_formats::BLOCK;
use wide::{f32x4, i16x8, i32x4};

use super::{Format, STREAMS, Sums, Words, panel_sums};
use crate::cpu::barrier::OptimizationBarrier;
use crate::cpu::simd::fma;
use crate::matrix::{HALF_DEFICIT, HALF_MASK, STEPS, power_of_two};

/// An f16 is widened by moving its bits alone. The inputs make up this much of what its exponent
/// then lacks, which keeps the products normal and lets inputs reach 2³⁶.
const INPUT_GAIN: i32 = 92;

/// Weights that take `WORDS` words for each four inputs.
pub struct Floats<const WORDS: usize>;
pub type F32 = Floats<4>;
pub type F16 = Floats<2>;

impl<const WORDS: usize> Format for Floats<WORDS> {
    type Input = [f32; BLOCK];

    #[inline(always)]
    fn prepare(values: &[f32; BLOCK], input: &mut Self::Input) {
        let gain = power_of_two(if WORDS == 2 { INPUT_GAIN } else { 0 });
        for (input, &values) in input.as_chunks_mut().0.iter_mut().zip(values.as_chunks::<4>().0) {
            *input = (f32x4::from(values) * gain).to_array();
        }
    }

    #[inline(always)]
    fn multiply<const ROWS: usize>(
        inputs: &[[Self::Input; ROWS]],
        groups: &[i32],
        out: &mut [Sums],
        stride: usize,
    ) {
        match ROWS {
            1 => multiply::<ROWS, STREAMS, WORDS>(inputs, cast_slice(groups), out, stride),
            _ => multiply::<ROWS, 1, WORDS>(inputs, cast_slice(groups), out, stride),
        }
    }
}

#[inline(always)]
fn multiply<const ROWS: usize, const PANELS: usize, const WORDS: usize>(
    inputs: &[[[f32; BLOCK]; ROWS]],
    groups: &[Words],
    out: &mut [Sums],
    stride: usize,
) {
    let has_factors = WORDS == 2;
    let length = usize::from(has_factors) + inputs.len() * STEPS * WORDS;
    let apart = groups.len() / length / PANELS;
    for first in 0..apart {
        let panels: [_; PANELS] =
            std::array::from_fn(|panel| &groups[(first + panel * apart) * length..]);
        let steps = panels.map(|panel| panel[usize::from(has_factors)..].as_chunks::<WORDS>().0);
        for (row, sums) in tile(inputs, steps).into_iter().enumerate() {
            for (panel, mut sums) in sums.into_iter().enumerate() {
                if has_factors {
                    let factors: [f32x4; 2] = cast(panels[panel][0]);
                    let gain = power_of_two(HALF_DEFICIT - INPUT_GAIN);
                    sums = [0, 1].map(|half| sums[half] * (factors[half] * gain));
                }
                *panel_sums(&mut out[row * stride..], first + panel * apart) = sums;
            }
        }
    }
}

/// Four outputs' weights for one input of a step, which takes `WORDS` words an output.
#[inline(always)]
fn weights<const WORDS: usize>(step: &[Words; WORDS], input: usize, half: usize) -> f32x4 {
    let words: i32x4 = cast(step[input * WORDS / 4][half]);
    let shifted = match (WORDS, input % 2) {
        (4, _) => return cast(words),
        // This product extends the low half's sign and shifts it, in one instruction.
        (_, 0) => cast::<_, i16x8>(words).dot(cast(i32x4::splat(1 << 13))),
        _ => words >> 3,
    };
    cast(shifted & i32x4::splat(HALF_MASK))
}

#[inline(always)]
fn tile<const ROWS: usize, const PANELS: usize, const WORDS: usize>(
    inputs: &[[[f32; BLOCK]; ROWS]],
    panels: [&[[Words; WORDS]]; PANELS],
) -> [[[f32x4; 2]; PANELS]; ROWS] {
    let (barrier, mut sums) = (OptimizationBarrier::new(), [[[f32x4::ZERO; 2]; PANELS]; ROWS]);
    let panels = panels.map(|steps| &steps.as_chunks::<STEPS>().0[..inputs.len()]);
    for block in 0..inputs.len() {
        let block = barrier.hide(block);
        let (inputs, blocks) = (&inputs[block], panels.map(|panel| &panel[block]));
        // A macro, since a closure would not be inlined with the caller's target features.
        macro_rules! add {
            ($($input:literal)*) => {$(
                if $input % 2 == 0 && barrier.trips($input / 2) {
                    return sums;
                }
                for (panel, block) in blocks.iter().enumerate() {
                    let (step, at) = (&block[$input / 4], $input % 4);
                    let [first, second] = [weights(step, at, 0), weights(step, at, 1)];
                    for (sums, inputs) in sums.iter_mut().zip(inputs) {
                        let (input, [a, b]) = (f32x4::splat(inputs[$input]), sums[panel]);
                        sums[panel] = [fma(input, first, a), fma(input, second, b)];
                    }
                }
            )*};
        }
        add!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    }
    sums
}
