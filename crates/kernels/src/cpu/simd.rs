//! The vector arithmetic that kernels share.
//!
//! Relaxed SIMD is switched on one function at a time, with [`kernel!`], so that the two variants
//! share one build of every dependency.

use bytemuck::cast;
use sotto_formats::ROUNDER;
use wide::{f32x4, i32x4};

/// Marks a function whose inlined helpers may use the variant's instructions.
macro_rules! kernel {
    ($function:item) => {
        #[cfg_attr(
            all(target_arch = "wasm32", feature = "relaxed"),
            target_feature(enable = "relaxed-simd")
        )]
        #[inline(never)]
        $function
    };
}
pub(crate) use kernel;

#[cfg(all(target_arch = "wasm32", feature = "relaxed"))]
#[inline(always)]
pub fn fma(a: f32x4, b: f32x4, sum: f32x4) -> f32x4 {
    cast(std::arch::wasm32::f32x4_relaxed_madd(cast(a), cast(b), cast(sum)))
}

#[cfg(not(all(target_arch = "wasm32", feature = "relaxed")))]
#[inline(always)]
pub fn fma(a: f32x4, b: f32x4, sum: f32x4) -> f32x4 {
    a * b + sum
}

#[inline(always)]
fn polynomial<const N: usize>(x: f32x4, highest_first: [f32; N]) -> f32x4 {
    let mut sum = f32x4::splat(highest_first[0]);
    for &coefficient in &highest_first[1..] {
        sum = fma(sum, x, f32x4::splat(coefficient));
    }
    sum
}

/// `eˣ` for `x ≤ 0`. Below -60 it is exactly zero, which keeps slow subnormals out of later sums.
#[inline(always)]
pub fn exp_negative(x: f32x4) -> f32x4 {
    // ln 2 in two parts, the first short enough for its multiples to be exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    const TAYLOR: [f32; 7] = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];

    let shifted = fma(x, f32x4::splat(std::f32::consts::LOG2_E), f32x4::splat(ROUNDER));
    let twos = shifted - f32x4::splat(ROUNDER);
    let rest = fma(twos, f32x4::splat(-LN_2[1]), fma(twos, f32x4::splat(-LN_2[0]), x));
    let exponent: i32x4 = cast::<_, i32x4>(shifted) << 23;
    let result: f32x4 = cast(cast::<_, i32x4>(polynomial(rest, TAYLOR)) + exponent);
    result & x.simd_gt(f32x4::splat(-60.0))
}

/// `2ˣ` for `x ≤ 0`, to one part in ten thousand. Below -60 it is exactly zero.
#[inline(always)]
pub fn exp2_rough(x: f32x4) -> f32x4 {
    const MINIMAX: [f32; 4] = [0.055_171_67, 0.242_611_12, 0.693_261, 0.999_928_1];

    let shifted = x + f32x4::splat(ROUNDER);
    let rest = x - (shifted - f32x4::splat(ROUNDER));
    let exponent: i32x4 = cast::<_, i32x4>(shifted) << 23;
    let result: f32x4 = cast(cast::<_, i32x4>(polynomial(rest, MINIMAX)) + exponent);
    result & x.simd_gt(f32x4::splat(-60.0))
}

kernel! {
    /// `Σ exp(value - largest)`, where no value is above `largest`.
    pub fn sum_exp(values: &[f32], largest: f32) -> f32 {
        let (vectors, rest) = values.as_chunks::<4>();
        let mut last = [f32::NEG_INFINITY; 4];
        last[..rest.len()].copy_from_slice(rest);
        let mut total = exp_negative(f32x4::from(last) - largest);
        for &vector in vectors {
            total += exp_negative(f32x4::from(vector) - largest);
        }
        total.reduce_add()
    }
}

/// `x Φ(x)`, with `erfc` from Abramowitz and Stegun's formula 7.1.26 (error under 1.5e-7).
#[inline(always)]
pub fn gelu(x: f32x4) -> f32x4 {
    const ERFC: [f32; 5] = [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6];

    let size = x.abs();
    let slope = f32x4::splat(0.327_591_1 * std::f32::consts::FRAC_1_SQRT_2);
    let t = f32x4::ONE / fma(size, slope, f32x4::ONE);
    let erfc = polynomial(t, ERFC) * t * exp_negative(x * x * f32x4::splat(-0.5));
    fma(size * f32x4::splat(-0.5), erfc, x.fast_max(f32x4::ZERO))
}

#[inline(always)]
pub fn gelu_tanh(x: f32x4) -> f32x4 {
    // `(1 + tanh u) / 2` is the sigmoid of `2u`.
    x * sigmoid(x * polynomial(x * x, [0.071_354_814, 1.595_769_2]))
}

#[inline(always)]
pub fn silu(x: f32x4) -> f32x4 {
    x * sigmoid(x)
}

#[inline(always)]
fn sigmoid(x: f32x4) -> f32x4 {
    let small = exp_negative(-x.abs());
    small.fast_max(f32x4::ONE & x.simd_gt(f32x4::ZERO)) / (small + f32x4::ONE)
}
