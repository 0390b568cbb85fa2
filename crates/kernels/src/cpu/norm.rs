use wide::f32x4;

use crate::ops::Norm;

pub fn normalise(kind: Norm, row: &mut [f32], weight: &[f32], epsilon: f32) {
    let width = row.len() as f32;
    let mean = if kind == Norm::Layer { sum(row, |values| values) / width } else { 0.0 };
    let squares = sum(row, |values| (values - mean) * (values - mean));
    let inverse = 1.0 / (squares / width + epsilon).sqrt();
    for (value, weight) in row.iter_mut().zip(weight) {
        *value = (*value - mean) * inverse * weight;
    }
}

#[inline(always)]
fn sum(row: &[f32], term: impl Fn(f32x4) -> f32x4) -> f32 {
    let (pairs, rest) = row.as_chunks::<8>();
    let mut sums = [f32x4::ZERO; 2];
    for &pair in pairs {
        let [first, second]: [f32x4; 2] = bytemuck::cast(pair);
        sums = [sums[0] + term(first), sums[1] + term(second)];
    }
    let rest: f32 = rest.iter().map(|&value| term(f32x4::splat(value)).to_array()[0]).sum();
    (sums[0] + sums[1]).reduce_add() + rest
}
