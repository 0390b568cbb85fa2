use super::norm::{normalize, statistics};
use crate::kv::HeadShape;
use crate::ops::{Norm, Rotary};

/// Writes one row, with its queries and keys turned.
pub fn rotate(
    row: &[f32],
    shape: HeadShape,
    rotary: Rotary,
    angles: &[f32],
    gains: Option<&[f32]>,
    out: &mut [f32],
) {
    let Rotary { interleaved, epsilon } = rotary;
    let (cos, sin) = angles.split_at(angles.len() / 2);
    out.copy_from_slice(row);
    let heads = out.chunks_exact_mut(shape.width).zip(row.chunks_exact(shape.width));
    for (index, (head, given)) in heads.take(shape.query_heads() + shape.heads).enumerate() {
        if let Some(gains) = gains {
            let first = if index < shape.query_heads() { 0 } else { shape.width };
            normalize(statistics(Norm::Rms, given, epsilon), given, &gains[first..], None, head);
        }
        if interleaved {
            turn(head.as_chunks_mut().0.iter_mut().map(|[a, b]| (a, b)), cos, sin);
        } else {
            let (first, second) = head.split_at_mut(cos.len());
            turn(first.iter_mut().zip(second), cos, sin);
        }
    }
}

fn turn<'a>(pairs: impl Iterator<Item = (&'a mut f32, &'a mut f32)>, cos: &[f32], sin: &[f32]) {
    for ((a, b), (cos, sin)) in pairs.zip(cos.iter().zip(sin)) {
        (*a, *b) = (*a * cos - *b * sin, *b * cos + *a * sin);
    }
}
