//! Loops that do nothing but multiply, or nothing but read.

use std::arch::wasm32::*;
use std::hint::black_box;

use wasm_bindgen::prelude::*;

use crate::Case;

/// Independent sums: enough to hide an instruction's latency, and few enough for registers.
const CHAINS: usize = 12;

/// A case that takes `$steps` in all of `$step`, which gives a new `$sum` from `$a` and `$b`.
macro_rules! chains {
    ($steps:expr, $start:expr, |$sum:ident, $a:ident, $b:ident| $step:expr) => {{
        #[cfg_attr(feature = "relaxed", target_feature(enable = "relaxed-simd"))]
        fn run(steps: usize) -> [v128; CHAINS] {
            let (mut sums, [$a, $b]) = black_box(([$start; CHAINS], [$start; 2]));
            for _ in 0..steps / CHAINS {
                for place in &mut sums {
                    let $sum = *place;
                    *place = $step;
                }
            }
            sums
        }
        Case::new(move || run($steps))
    }};
}

#[wasm_bindgen(js_name = floatCeiling)]
pub fn float_ceiling(products: usize) -> Case {
    #[cfg(feature = "relaxed")]
    return chains!(products / 4, f32x4_splat(0.5), |sum, a, b| f32x4_relaxed_madd(a, b, sum));
    #[cfg(not(feature = "relaxed"))]
    chains!(products / 4, f32x4_splat(0.5), |sum, a, b| f32x4_add(f32x4_mul(sum, a), b))
}

/// One case for each form of the integer dot product.
#[wasm_bindgen(js_name = integerCeilings)]
pub fn integer_ceilings(products: usize) -> Vec<Case> {
    vec![
        chains!(products / 8, i8x16_splat(1), |sum, a, b| i32x4_add(i32x4_dot_i16x8(sum, a), b)),
        #[cfg(feature = "relaxed")]
        chains!(products / 16, i8x16_splat(1), |sum, a, _b| {
            i32x4_relaxed_dot_i8x16_i7x16_add(sum, a, sum)
        }),
        #[cfg(feature = "relaxed")]
        chains!(products / 16, i8x16_splat(1), |sum, a, b| {
            i32x4_add(i32x4_dot_i16x8(i16x8_relaxed_dot_i8x16_i7x16(sum, a), b), sum)
        }),
    ]
}

/// Reads `STREAMS` parts of the memory side by side.
fn read<const STREAMS: usize>(bytes: usize) -> Case {
    let parts = [(); STREAMS].map(|()| vec![[i8x16_splat(1); 4]; bytes / 64 / STREAMS]);
    Case::new(move || {
        let (parts, mut sums) = (black_box(&parts), [i32x4_splat(0); 4]);
        for line in 0..parts[0].len() {
            for part in parts {
                sums = [0, 1, 2, 3].map(|i| i32x4_add(sums[i], part[line][i]));
            }
        }
        sums
    })
}

/// Some processors fetch ahead further on several streams than on one.
#[wasm_bindgen(js_name = readCeilings)]
pub fn read_ceilings(bytes: usize) -> Vec<Case> {
    vec![read::<1>(bytes), read::<4>(bytes)]
}
