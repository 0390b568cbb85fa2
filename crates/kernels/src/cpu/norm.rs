use wide::f32x4;

use crate::ops::Norm;

/// The mean to take from a row, and what to multiply the rest by.
pub fn statistics(kind: Norm, row: &[f32], epsilon: f32) -> (f32, f32) {
    let width = row.len() as f32;
    let mean = if kind == Norm::Layer { sum(row, |values| values) / width } else { 0.0 };
    let squares = sum(row, |values| (values - mean) * (values - mean));
    (mean, 1.0 / (squares / width + epsilon).sqrt())
}

pub fn normalize(
    (mean, inverse): (f32, f32),
    row: &[f32],
    weight: &[f32],
    bias: Option<&[f32]>,
    out: &mut [f32],
) {
    let normed = row.iter().zip(weight).map(|(value, weight)| (value - mean) * inverse * weight);
    let cells = out.iter_mut().zip(normed);
    match bias {
        Some(bias) => cells.zip(bias).for_each(|((out, value), bias)| *out = value + bias),
        None => cells.for_each(|(out, value)| *out = value),
    }
}

#[inline(always)]
fn sum(row: &[f32], term: impl Fn(f32x4) -> f32x4) -> f32 {
    let (runs, rest) = row.as_chunks::<16>();
    let mut sums = [f32x4::ZERO; 4];
    for &run in runs {
        let vectors: [f32x4; 4] = bytemuck::cast(run);
        sums = std::array::from_fn(|at| sums[at] + term(vectors[at]));
    }
    let rest: f32 = rest.iter().map(|&value| term(f32x4::splat(value)).to_array()[0]).sum();
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_add() + rest
}
