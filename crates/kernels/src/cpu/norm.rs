use wide::f32x4;

use super::linear::add;

pub fn layer_norm(x: &[f32], weight: &[f32], bias: Option<&[f32]>, epsilon: f32, out: &mut [f32]) {
    let width = weight.len();
    for (row, out) in x.chunks_exact(width).zip(out.chunks_exact_mut(width)) {
        let mean = sum(row, |values| values) / width as f32;
        let squares = sum(row, |values| (values - mean) * (values - mean));
        let inverse = 1.0 / (squares / width as f32 + epsilon).sqrt();
        for ((out, value), weight) in out.iter_mut().zip(row).zip(weight) {
            *out = (value - mean) * inverse * weight;
        }
        add(out, bias);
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
