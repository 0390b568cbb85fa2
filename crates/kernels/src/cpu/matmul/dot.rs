//! The dot product of bytes, in the form that suits the SIMD variant and the processor.
//!
//! Every form gives the same sums. The second operand must be 0 to 127: x86 reads it as unsigned
//! and ARM as signed.

use bytemuck::cast;
use wide::{i16x8, i32x4, u16x8};

pub(crate) use self::variant::*;

pub trait Dot: Copy {
    fn new() -> Self;

    /// Adds the products in each word of `signed` and `small` to its lane of `sum`.
    fn add(self, signed: i32x4, small: i32x4, sum: i32x4) -> i32x4;

    /// As `add`, for at most eight steps of nibbles. Only [`Dot::widen`] can read the sum.
    #[inline(always)]
    fn add_narrow(self, signed: i32x4, nibbles: i32x4, sum: i32x4) -> i32x4 {
        self.add(signed, nibbles, sum)
    }

    #[inline(always)]
    fn widen(self, sum: i32x4) -> i32x4 {
        sum
    }
}

/// The low or the high `nibble` of each byte, as one phase of the dot product takes them.
#[inline(always)]
pub fn nibble_phase(words: i32x4, nibble: usize, phase: usize) -> i32x4 {
    let shifted: u16x8 = cast::<_, u16x8>(words) >> (4 * nibble + 8 * phase) as u32;
    cast(shifted & u16x8::splat(if PHASES == 1 { 0x0f0f } else { 0x000f }))
}

#[cfg(all(target_arch = "wasm32", feature = "relaxed"))]
mod variant {
    use std::arch::wasm32::{i16x8_relaxed_dot_i8x16_i7x16, i32x4_relaxed_dot_i8x16_i7x16_add};
    use std::hint::black_box;

    use super::{Dot, cast, i16x8, i32x4};
    use crate::cpu::simd::kernel;

    /// One step multiplies all four bytes of a word.
    pub const PHASES: usize = 1;

    #[inline(always)]
    pub fn signed_phase(words: i32x4, _phase: usize) -> i32x4 {
        words
    }

    /// One instruction on ARM, and on x86 with VNNI.
    #[derive(Clone, Copy)]
    pub struct Whole;

    kernel! {
        /// Other x86 processors go by way of 16-bit sums, which these operands saturate. The answer
        /// only chooses between forms that give the same sums.
        pub fn is_emulated() -> bool {
            let [signed, large] = black_box([i32x4::splat(0x7f7f_7f7f), i32x4::splat(-1)]);
            Whole.add(signed, large, i32x4::ZERO).to_array()[0] == 2 * i32::from(i16::MAX)
        }
    }

    impl Dot for Whole {
        #[inline(always)]
        fn new() -> Self {
            Self
        }

        #[inline(always)]
        fn add(self, signed: i32x4, small: i32x4, sum: i32x4) -> i32x4 {
            cast(i32x4_relaxed_dot_i8x16_i7x16_add(cast(signed), cast(small), cast(sum)))
        }
    }

    /// Three instructions where V8's emulation of [`Whole`] takes five, since it makes the vector
    /// of ones anew each time. Nibbles take two, as their sums stay within 16 bits.
    #[derive(Clone, Copy)]
    pub struct Paired(i16x8);

    impl Dot for Paired {
        #[inline(always)]
        fn new() -> Self {
            Self(black_box(i16x8::ONE))
        }

        #[inline(always)]
        fn add(self, signed: i32x4, small: i32x4, sum: i32x4) -> i32x4 {
            self.widen(self.add_narrow(signed, small, i32x4::ZERO)) + sum
        }

        #[inline(always)]
        fn add_narrow(self, signed: i32x4, nibbles: i32x4, sum: i32x4) -> i32x4 {
            let pairs: i16x8 = cast(i16x8_relaxed_dot_i8x16_i7x16(cast(signed), cast(nibbles)));
            cast(pairs + cast::<_, i16x8>(sum))
        }

        #[inline(always)]
        fn widen(self, sum: i32x4) -> i32x4 {
            cast::<_, i16x8>(sum).dot(self.0)
        }
    }

    /// Evaluates `$body` with `$Dot` as the fastest form.
    macro_rules! with_dot {
        (|$Dot:ident| $body:expr) => {
            if $crate::cpu::matmul::dot::is_emulated() {
                type $Dot = $crate::cpu::matmul::dot::Paired;
                $body
            } else {
                type $Dot = $crate::cpu::matmul::dot::Whole;
                $body
            }
        };
    }
    pub(crate) use with_dot;
}

#[cfg(not(all(target_arch = "wasm32", feature = "relaxed")))]
mod variant {
    use super::{Dot, cast, i16x8, i32x4};

    /// The dot product takes 16-bit pairs: the even bytes of a word, then the odd ones.
    pub const PHASES: usize = 2;

    #[inline(always)]
    pub fn signed_phase(words: i32x4, phase: usize) -> i32x4 {
        let pairs: i16x8 = cast(words);
        let high: i16x8 = if phase == 0 { pairs << 8 } else { pairs };
        cast::<i16x8, _>(high >> 8)
    }

    #[derive(Clone, Copy)]
    pub struct Widened;

    impl Dot for Widened {
        #[inline(always)]
        fn new() -> Self {
            Self
        }

        #[inline(always)]
        fn add(self, signed: i32x4, small: i32x4, sum: i32x4) -> i32x4 {
            cast::<_, i16x8>(signed).dot(cast(small)) + sum
        }
    }

    /// Evaluates `$body` with `$Dot` as the only form.
    macro_rules! with_dot {
        (|$Dot:ident| $body:expr) => {{
            type $Dot = $crate::cpu::matmul::dot::Widened;
            $body
        }};
    }
    pub(crate) use with_dot;
}

/// A processor runs only one of the forms, so the kernels' tests leave the others out.
#[cfg(test)]
mod tests {
    use wasm_bindgen_test::wasm_bindgen_test;

    use super::*;

    /// A block's eight steps, with every operand at its limit in the first two cases.
    fn check(dot: impl Dot) {
        let mut random = fastrand::Rng::with_seed(0);
        for case in 0..2000 {
            let (mut sums, mut expected) = ([i32x4::ZERO; 2], [[0; 4]; 2]);
            for step in 0..8 {
                let mut signed: [i8; 16] = std::array::from_fn(|_| random.i8(..));
                let mut bytes: [u8; 16] = std::array::from_fn(|_| random.u8(..));
                if case < 2 {
                    (signed, bytes) = ([[i8::MIN, i8::MAX][case]; 16], [u8::MAX; 16]);
                }
                let small = bytes.map(|byte| byte >> 1);
                for at in 0..16 {
                    let nibble = bytes[at] >> (step % 2 * 4) & 15;
                    expected[0][at / 4] += i32::from(signed[at]) * i32::from(small[at]);
                    expected[1][at / 4] += i32::from(signed[at]) * i32::from(nibble);
                }
                for phase in 0..PHASES {
                    let nibbles = nibble_phase(cast(bytes), step % 2, phase);
                    assert!(cast::<_, [u8; 16]>(nibbles).iter().all(|&nibble| nibble < 16));
                    let signed = signed_phase(cast(signed), phase);
                    sums[0] = dot.add(signed, signed_phase(cast(small), phase), sums[0]);
                    sums[1] = dot.add_narrow(signed, nibbles, sums[1]);
                }
            }
            assert_eq!([sums[0].to_array(), dot.widen(sums[1]).to_array()], expected);
        }
    }

    #[wasm_bindgen_test(unsupported = test)]
    fn every_form_gives_the_exact_sums() {
        #[cfg(all(target_arch = "wasm32", feature = "relaxed"))]
        {
            check(Whole::new());
            check(Paired::new());
        }
        #[cfg(not(all(target_arch = "wasm32", feature = "relaxed")))]
        check(Widened::new());
    }
}
