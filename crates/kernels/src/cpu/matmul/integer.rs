//! Matmuls on the integer dot product, one of whose operands has seven bits and no sign.
//!
//! - Against 8-bit weights, an input is `low + step * level`, with levels of 0 to 127. A block adds
//!   `scale * (step * Σ quant * level + low * Σ quant)` to its output.
//! - 4-bit quants are themselves that operand, so levels have a sign and no offset. A block adds
//!   `scale * (step * Σ quant * level - zero * step * Σ level)`.

use std::marker::PhantomData;

use bytemuck::{cast, cast_slice};
use sotto_formats::BLOCK;
use wide::{f32x4, i32x4};

use super::dot::{Dot, PHASES, nibble_phase, signed_phase};
use super::levels::Levels;
use super::{Format, STREAMS, Sums, Words, panel_sums};
use crate::cpu::barrier::OptimizationBarrier;
use crate::cpu::simd::fma;
use crate::matrix::{EXTRA_BITS, EXTRA_MASK, Precision, STEPS};

pub struct Q8<D>(PhantomData<D>);
pub struct Q4<D>(PhantomData<D>);

impl<D: Dot> Format for Q8<D> {
    type Input = Levels;

    /// The padding meets zero weights, so it only has to keep the block's range.
    fn padding(first: f32) -> f32 {
        first
    }

    #[inline(always)]
    fn prepare(values: &[f32; BLOCK], input: &mut Levels) {
        input.set_with_offset(values);
    }

    #[inline(always)]
    fn multiply<const ROWS: usize>(
        inputs: &[[Levels; ROWS]],
        groups: &[i32],
        out: &mut [Sums],
        stride: usize,
    ) {
        multiply::<ROWS, { Precision::Q8.block_words() }>(D::new(), inputs, groups, out, stride);
    }
}

impl<D: Dot> Format for Q4<D> {
    type Input = Levels;

    #[inline(always)]
    fn prepare(values: &[f32; BLOCK], input: &mut Levels) {
        input.set_signed(values);
    }

    #[inline(always)]
    fn multiply<const ROWS: usize>(
        inputs: &[[Levels; ROWS]],
        groups: &[i32],
        out: &mut [Sums],
        stride: usize,
    ) {
        multiply::<ROWS, { Precision::Q4.block_words() }>(D::new(), inputs, groups, out, stride);
    }
}

/// `Σ quant * level` over one block, for each row and each half of a panel. Eight words of `quants`
/// hold bytes, and four hold nibbles.
#[inline(always)]
pub fn dots<const ROWS: usize>(
    (dot, barrier): (impl Dot, OptimizationBarrier),
    inputs: &[Levels; ROWS],
    quants: &[Words],
) -> [[i32x4; 2]; ROWS] {
    let (has_nibbles, mut dots) = (quants.len() < STEPS, [[i32x4::ZERO; 2]; ROWS]);
    // A macro, since a closure would not be inlined with the caller's target features.
    macro_rules! steps {
        ($($step:literal)*) => {$(
            if ROWS > 1 && $step > 0 && barrier.trips($step) {
                return dots;
            }
            let words: [i32x4; 2] = cast(quants[if has_nibbles { $step / 2 } else { $step }]);
            for phase in 0..PHASES {
                let quants = words.map(|words| match has_nibbles {
                    true => nibble_phase(words, $step % 2, phase),
                    false => signed_phase(words, phase),
                });
                for (dots, input) in dots.iter_mut().zip(inputs) {
                    let levels = input.words[$step][phase];
                    for (sum, quants) in dots.iter_mut().zip(quants) {
                        *sum = match has_nibbles {
                            true => dot.add_narrow(levels, quants, *sum),
                            false => dot.add(quants, levels, *sum),
                        };
                    }
                }
            }
        )*};
    }
    steps!(0 1 2 3 4 5 6 7);
    if has_nibbles {
        for sum in dots.as_flattened_mut() {
            *sum = dot.widen(*sum);
        }
    }
    dots
}

/// A block takes `WORDS` words an output.
#[inline(always)]
fn multiply<const ROWS: usize, const WORDS: usize>(
    dot: impl Dot,
    inputs: &[[Levels; ROWS]],
    groups: &[i32],
    out: &mut [Sums],
    stride: usize,
) {
    let (barrier, blocks) =
        (OptimizationBarrier::new(), cast_slice::<_, Words>(groups).as_chunks::<WORDS>().0);
    // More rows have too many sums for all the streams.
    let streams = if ROWS <= 2 { STREAMS } else { STREAMS / 2 };
    let apart = blocks.len() / inputs.len() / streams;
    for first in 0..apart {
        let panels: [_; STREAMS] = std::array::from_fn(|stream| {
            &blocks[(first + stream % streams * apart) * inputs.len()..][..inputs.len()]
        });
        let mut sums = [[[f32x4::ZERO; 2]; ROWS]; STREAMS];
        for block in (0..inputs.len()).map(|block| barrier.hide(block)) {
            // A macro, since LLVM would leave a loop rolled and its sums in memory.
            macro_rules! add {
                ($($stream:literal)*) => {$(
                    if $stream < streams {
                        if $stream > 0 && barrier.trips(STEPS + $stream) {
                            return;
                        }
                        let words = &panels[$stream][block];
                        add_block((dot, barrier), &inputs[block], words, &mut sums[$stream]);
                    }
                )*};
            }
            add!(0 1 2 3);
        }
        for (stream, sums) in sums.into_iter().enumerate().take(streams) {
            for (row, sums) in sums.into_iter().enumerate() {
                *panel_sums(&mut out[row * stride..], first + stream * apart) = sums;
            }
        }
    }
}

/// Adds one block of a panel, header first, to each row's sums.
#[inline(always)]
fn add_block<const ROWS: usize, const WORDS: usize>(
    (dot, barrier): (impl Dot, OptimizationBarrier),
    inputs: &[Levels; ROWS],
    words: &[Words; WORDS],
    sums: &mut [[f32x4; 2]; ROWS],
) {
    let dots = dots((dot, barrier), inputs, &words[1..]);
    let headers: [i32x4; 2] = cast(words[0]);
    let scales = headers.map(|header| cast::<_, f32x4>(header & i32x4::splat(!EXTRA_MASK)));
    let extras = headers.map(|header| f32x4::from_i32x4(header << (32 - EXTRA_BITS)));
    for ((sums, dots), input) in sums.iter_mut().zip(&dots).zip(inputs) {
        for half in 0..2 {
            let dot = f32x4::from_i32x4(dots[half]);
            let block = fma(dot, input.step, extras[half] * input.extra);
            sums[half] = fma(block, scales[half], sums[half]);
        }
    }
}
