//! The f32 matmul tile of attention, whose operands are not packed.

use wide::f32x4;

use super::barrier::OptimizationBarrier;
use super::simd::fma;

/// Floats laid out as rows a fixed distance apart.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub values: &'a [f32],
    pub stride: usize,
}

impl<'a> Strided<'a> {
    pub fn row(self, row: usize) -> &'a [f32] {
        &self.values[row * self.stride..][..self.stride]
    }

    /// The same rows, starting further down and to the right.
    #[inline(always)]
    pub fn from(self, row: usize, column: usize) -> Self {
        Self { values: &self.values[row * self.stride + column..], ..self }
    }
}

/// Adds `a[ROWS, depth] · b[depth, 4 * VECTORS]` to `sums`.
///
/// Each sum takes its terms in order of depth, so the tile's shape never changes a result.
#[inline(always)]
#[allow(unsafe_code)]
pub fn accumulate<const ROWS: usize, const VECTORS: usize>(
    sums: &mut [[f32x4; VECTORS]; ROWS],
    a: Strided,
    b: Strided,
    depth: usize,
) {
    assert!(depth > 0 && (ROWS - 1) * a.stride + depth <= a.values.len());
    assert!((depth - 1) * b.stride + 4 * VECTORS <= b.values.len());
    let (mut left, mut right) = (a.values.as_ptr(), b.values.as_ptr());
    let barrier = OptimizationBarrier::new();

    // A macro, since a closure would not be inlined with the caller's target features.
    macro_rules! step {
        ($k:expr) => {
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: `left` plus `$k` is under `depth` floats into `a`, as first asserted.
                let factor = f32x4::splat(unsafe { *left.add(row * a.stride).add($k) });
                for (vector, sum) in sums.iter_mut().enumerate() {
                    let at = $k * b.stride + 4 * vector;
                    // SAFETY: `right` plus `$k` rows is under `depth` rows into `b`, as asserted.
                    let weights = unsafe { right.add(at).cast::<f32x4>().read_unaligned() };
                    *sum = fma(factor, weights, *sum);
                }
            }
        };
    }
    for _ in 0..depth / 4 {
        [left, right] = [left, right].map(|at| at.map_addr(|address| barrier.hide(address)));
        step!(0);
        if barrier.trips(0) {
            return;
        }
        step!(1);
        if barrier.trips(1) {
            return;
        }
        step!(2);
        if barrier.trips(2) {
            return;
        }
        step!(3);
        (left, right) = (left.wrapping_add(4), right.wrapping_add(4 * b.stride));
    }
    for k in 0..depth % 4 {
        step!(k);
    }
}
