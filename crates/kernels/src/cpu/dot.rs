//! The dot product of bytes, in the form that suits the SIMD variant and the processor.
//!
//! Every form gives the same sums. Inputs must be 0 to 127: x86 reads them as unsigned and ARM as
//! signed.

use bytemuck::cast;
use wide::{i16x8, i32x4};

pub(crate) use self::variant::*;

pub trait Dot: Copy {
    /// Adds the products in each word of `weights` and `inputs` to its lane of `sum`.
    fn add(self, weights: i32x4, inputs: i32x4, sum: i32x4) -> i32x4;
}

#[cfg(all(target_arch = "wasm32", feature = "relaxed"))]
mod variant {
    use std::arch::wasm32::{i16x8_relaxed_dot_i8x16_i7x16, i32x4_relaxed_dot_i8x16_i7x16_add};
    use std::hint::black_box;

    use super::{Dot, cast, i16x8, i32x4};

    /// One step multiplies all four bytes of a word.
    pub const PHASES: usize = 1;

    #[inline(always)]
    pub fn weight_phase(words: i32x4, _phase: usize) -> i32x4 {
        words
    }

    #[inline(always)]
    pub fn input_phase(words: i32x4, _phase: usize) -> i32x4 {
        words
    }

    /// One instruction on ARM, and on x86 with VNNI.
    #[derive(Clone, Copy)]
    pub struct Whole;

    impl Whole {
        /// Other x86 processors go by way of 16-bit sums, which these operands saturate.
        #[inline(always)]
        pub fn is_emulated(self) -> bool {
            let [weights, inputs] = black_box([i32x4::splat(0x7f7f_7f7f), i32x4::splat(-1)]);
            self.add(weights, inputs, i32x4::ZERO).to_array()[0] == 2 * i32::from(i16::MAX)
        }
    }

    impl Dot for Whole {
        #[inline(always)]
        fn add(self, weights: i32x4, inputs: i32x4, sum: i32x4) -> i32x4 {
            cast(i32x4_relaxed_dot_i8x16_i7x16_add(cast(weights), cast(inputs), cast(sum)))
        }
    }

    /// Three instructions where V8's emulation of [`Whole`] takes five, since it makes the vector
    /// of ones anew each time.
    #[derive(Clone, Copy)]
    pub struct Paired(i16x8);

    impl Paired {
        #[inline(always)]
        pub fn new() -> Self {
            Self(black_box(i16x8::ONE))
        }
    }

    impl Dot for Paired {
        #[inline(always)]
        fn add(self, weights: i32x4, inputs: i32x4, sum: i32x4) -> i32x4 {
            let pairs: i16x8 = cast(i16x8_relaxed_dot_i8x16_i7x16(cast(weights), cast(inputs)));
            pairs.dot(self.0) + sum
        }
    }

    /// Evaluates `$body` with `$dot` as the fastest form.
    macro_rules! with_dot {
        (|$dot:ident| $body:expr) => {
            if $crate::cpu::dot::Whole.is_emulated() {
                let $dot = $crate::cpu::dot::Paired::new();
                $body
            } else {
                let $dot = $crate::cpu::dot::Whole;
                $body
            }
        };
    }
    pub(crate) use with_dot;

    /// A processor runs only one of the forms, so the kernels' tests leave the other out.
    #[cfg(test)]
    #[wasm_bindgen_test::wasm_bindgen_test]
    fn both_forms_give_the_exact_sums() {
        let mut random = fastrand::Rng::with_seed(0);
        for case in 0..2000 {
            let mut weights: [i8; 16] = std::array::from_fn(|_| random.i8(..));
            let mut inputs: [i8; 16] = std::array::from_fn(|_| random.i8(0..));
            if case < 2 {
                (weights, inputs) = ([[i8::MIN, i8::MAX][case]; 16], [i8::MAX; 16]);
            }
            let product = |at: usize| i32::from(weights[at]) * i32::from(inputs[at]);
            let expected = [0, 4, 8, 12].map(|at| 7 + (at..at + 4).map(product).sum::<i32>());
            let (weights, inputs, sum) = (cast(weights), cast(inputs), i32x4::splat(7));
            assert_eq!(Whole.add(weights, inputs, sum).to_array(), expected);
            assert_eq!(Paired::new().add(weights, inputs, sum).to_array(), expected);
        }
    }
}

#[cfg(not(all(target_arch = "wasm32", feature = "relaxed")))]
mod variant {
    use super::{Dot, cast, i16x8, i32x4};

    /// The dot product takes 16-bit pairs: the even bytes of a word, then the odd ones.
    pub const PHASES: usize = 2;

    #[inline(always)]
    pub fn weight_phase(words: i32x4, phase: usize) -> i32x4 {
        let pairs: i16x8 = cast(words);
        let high: i16x8 = if phase == 0 { pairs << 8 } else { pairs };
        cast::<i16x8, _>(high >> 8)
    }

    #[inline(always)]
    pub fn input_phase(words: i32x4, phase: usize) -> i32x4 {
        (words >> (8 * phase as u32)) & i32x4::splat(0x00ff_00ff)
    }

    #[derive(Clone, Copy)]
    pub struct Widened;

    impl Dot for Widened {
        #[inline(always)]
        fn add(self, weights: i32x4, inputs: i32x4, sum: i32x4) -> i32x4 {
            cast::<_, i16x8>(weights).dot(cast(inputs)) + sum
        }
    }

    /// Evaluates `$body` with `$dot` as the only form.
    macro_rules! with_dot {
        (|$dot:ident| $body:expr) => {{
            let $dot = $crate::cpu::dot::Widened;
            $body
        }};
    }
    pub(crate) use with_dot;
}
