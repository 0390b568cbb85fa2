//! Inputs as small integers, a block at a time.

use bytemuck::{Pod, Zeroable, cast};
use sotto_formats::{BLOCK, Q4Block, ROUNDER};
use wide::{f32x4, i8x16, i16x8, i32x4, i32x8};

use super::dot::{PHASES, signed_phase};
use crate::cpu::simd::fma;
use crate::matrix::{EXTRA_BITS, STEPS};

/// Shifting a header's extra bits to the top, which extends their sign, multiplies them by this.
const EXTRA_GAIN: f32 = (1 << (32 - EXTRA_BITS)) as f32;

/// 32 quantized inputs. Each word fills a vector, since V8 loads that faster than it spreads one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Levels {
    pub words: [[i32x4; PHASES]; STEPS],
    pub step: f32x4,
    /// What a header's extra bits are multiplied by, once they are shifted to the top.
    pub extra: f32x4,
}

type Vectors = [f32x4; STEPS];

impl Levels {
    /// Inputs as `low + step * level`, with levels of 0 to 127.
    #[inline(always)]
    pub fn set_with_offset(&mut self, values: &[f32; BLOCK]) {
        let vectors: Vectors = cast(*values);
        let low = across(&vectors, f32x4::fast_min);
        self.extra = low * (1.0 / EXTRA_GAIN);
        self.set_unsigned(vectors.map(|vector| vector - low));
    }

    /// Inputs that are not negative as `step * level`, with levels of 0 to 127.
    #[inline(always)]
    pub fn set_unsigned(&mut self, vectors: Vectors) {
        let mut levels = self.scale(&vectors, across(&vectors, f32x4::fast_max));
        // Inputs that are not finite would otherwise give any level.
        levels = levels.map(|level| level & i32x4::splat(127));
        self.store(levels);
    }

    /// Inputs as `step * level`, with levels of -127 to 127.
    #[inline(always)]
    pub fn set_signed(&mut self, values: &[f32; BLOCK]) {
        let vectors: Vectors = cast(*values);
        let levels = self.scale(&vectors, across(&vectors.map(f32x4::abs), f32x4::fast_max));
        let total = across(&levels.map(f32x4::from_i32x4), |a, b| a + b);
        self.extra = total * self.step * (-1.0 / Q4Block::ZERO_STEPS / EXTRA_GAIN);
        self.store(levels);
    }

    /// Sets the step that takes `largest` to 127, and gives the levels.
    #[inline(always)]
    fn scale(&mut self, vectors: &Vectors, largest: f32x4) -> [i32x4; STEPS] {
        let inverse = (f32x4::splat(127.0) / largest) & largest.simd_gt(f32x4::splat(1e-30));
        self.step = largest * (1.0 / 127.0);
        let (rounder, mut levels) = (f32x4::splat(ROUNDER), [i32x4::ZERO; STEPS]);
        for (level, &vector) in levels.iter_mut().zip(vectors) {
            *level = cast::<_, i32x4>(fma(vector, inverse, rounder)) - cast::<_, i32x4>(rounder);
        }
        levels
    }

    #[inline(always)]
    fn store(&mut self, levels: [i32x4; STEPS]) {
        let pairs = cast::<_, [i32x8; 4]>(levels).map(i16x8::from_i32x8_saturate);
        for (half, &pairs) in pairs.as_chunks::<2>().0.iter().enumerate() {
            let words: i32x4 = cast(i8x16::from_i16x16_saturate(cast(pairs)));
            for phase in 0..PHASES {
                for (step, word) in signed_phase(words, phase).to_array().into_iter().enumerate() {
                    self.words[4 * half + step][phase] = i32x4::splat(word);
                }
            }
        }
    }
}

/// Reduces all the values, and leaves the result in every lane.
#[inline(always)]
fn across(&[a, b, c, d, e, f, g, h]: &Vectors, of: impl Fn(f32x4, f32x4) -> f32x4) -> f32x4 {
    let four = of(of(of(a, b), of(c, d)), of(of(e, f), of(g, h)));
    let [a, b, c, d] = four.to_array();
    let two = of(four, [c, d, a, b].into());
    let [a, b, c, d] = two.to_array();
    of(two, [b, a, d, c].into())
}

#[cfg(test)]
mod tests {
    use wasm_bindgen_test::wasm_bindgen_test;

    use super::*;
    use crate::cpu::matmul::Matmul;
    use crate::matrix::Precision;

    /// x86 reads the relaxed dot product's second operand as unsigned and ARM as signed, so a level
    /// above 127 would give the right sums on one and wrong ones on the other.
    #[wasm_bindgen_test(unsupported = test)]
    fn levels_stay_within_seven_bits() {
        let (mut random, matmul) = (fastrand::Rng::with_seed(0), Matmul::new(Precision::Q8));
        for case in 0..5000 {
            let size = 10f32.powi(random.i32(-44..=38));
            let centre = [0.0, 1.0, -1e6][case % 3];
            let mut value = |_| match case % 2 {
                0 => centre + size * (2.0 * random.f32() - 1.0),
                _ if random.u32(..50) == 0 => [f32::NAN, f32::INFINITY, f32::MIN][case % 3],
                _ => f32::from_bits(random.u32(..)),
            };
            let row: Vec<f32> = (0..1 + case % 61).map(&mut value).collect();
            let mut blocks = [Levels::zeroed(); 2];
            matmul.prepare(&row, bytemuck::cast_slice_mut(&mut blocks), 0, 1);
            for block in &blocks {
                let levels = bytemuck::bytes_of(&block.words);
                assert!(levels.iter().all(|&level| level <= 127), "{row:?}");
            }
        }
    }
}
