use super::norm::normalise;
use crate::ops::{Norm, Rotary};

/// Turns the queries and keys of one row in place.
pub fn rotate(row: &mut [f32], rotary: Rotary, angles: &[f32], gains: Option<&[f32]>) {
    let Rotary { shape, interleaved, epsilon } = rotary;
    let (cos, sin) = angles.split_at(angles.len() / 2);
    let heads = row.chunks_exact_mut(shape.width).take(shape.query_heads() + shape.heads);
    for (index, head) in heads.enumerate() {
        if let Some(gains) = gains {
            let first = if index < shape.query_heads() { 0 } else { shape.width };
            normalise(Norm::Rms, head, &gains[first..], epsilon);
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
