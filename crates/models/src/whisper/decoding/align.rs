//! When each token was said, from the cross-attention heads that follow the audio.

use wide::f32x4;

/// Positions that the median filter spans.
const SMOOTHING: usize = 7;
const LANES: usize = 4;

/// Where a token is, in encoder positions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timing {
    /// It lasts until the next token starts.
    pub start: usize,
    /// Where in that time it has the most attention.
    pub peak: usize,
}

/// Tables of tokens by positions, summed over heads. Their rows are padded to whole vectors.
pub struct Alignment {
    positions: usize,
    /// How well each token matches each position, beside the other tokens.
    matches: Vec<f32x4>,
    attention: Vec<f32x4>,
}

impl Alignment {
    pub fn new(tokens: usize, positions: usize) -> Self {
        let table = vec![f32x4::ZERO; tokens * positions.div_ceil(LANES)];
        Self { positions, matches: table.clone(), attention: table }
    }

    /// Adds one head's `[rows, positions]` scores, of which the tokens' rows start at `first`.
    pub fn add(&mut self, scores: &[f32], first: usize) {
        let (positions, width) = (self.positions, self.positions.div_ceil(LANES));
        let weights = Vec::from_iter(scores.chunks_exact(positions).map(softmax));
        let share = 1.0 / weights.len() as f32;
        let (mut means, mut scales) = (vec![f32x4::ZERO; width], vec![f32x4::splat(1e-30); width]);
        for row in &weights {
            means.iter_mut().zip(row).for_each(|(mean, &weight)| *mean += weight * share);
        }
        for row in &weights {
            for ((variance, &weight), &mean) in scales.iter_mut().zip(row).zip(&means) {
                *variance += (weight - mean) * (weight - mean) * share;
            }
        }
        scales.iter_mut().for_each(|variance| *variance = f32x4::ONE / variance.sqrt());

        let mut padded = vec![0.0; width * LANES + SMOOTHING - 1];
        let tables =
            self.matches.chunks_exact_mut(width).zip(self.attention.chunks_exact_mut(width));
        for (row, (matches, attention)) in weights[first..].iter().zip(tables) {
            attention.iter_mut().zip(row).for_each(|(sum, &weight)| *sum += weight);
            let own = padded[SMOOTHING / 2..].as_chunks_mut().0.iter_mut();
            for (((out, &weight), &mean), &scale) in own.zip(row).zip(&means).zip(&scales) {
                *out = ((weight - mean) * scale).to_array();
            }
            // The row is mirrored at both ends.
            let (start, last) = (SMOOTHING / 2, SMOOTHING / 2 + positions - 1);
            for step in 1..=SMOOTHING / 2 {
                padded[start - step] = padded[(start + step).min(last)];
                padded[last + step] = padded[(last - step).max(start)];
            }
            let near = padded.array_windows::<{ SMOOTHING + LANES - 1 }>().step_by(LANES);
            for (sum, near) in matches.iter_mut().zip(near) {
                let at =
                    |offset| f32x4::from_array(std::array::from_fn(|lane| near[offset + lane]));
                *sum += median(std::array::from_fn(at));
            }
        }
    }

    /// Each token's place on the best path that never goes back: dynamic time warping.
    pub fn timings(self) -> Vec<Timing> {
        let positions = self.positions;
        let rows = |table: Vec<f32x4>| -> Vec<Vec<f32>> {
            let row = |row: &[f32x4]| bytemuck::cast_slice(row)[..positions].to_vec();
            table.chunks_exact(positions.div_ceil(LANES)).map(row).collect()
        };
        let (mut best, attention) = (rows(self.matches), rows(self.attention));
        let mut above = vec![f32::MIN; positions];
        above[0] = 0.0;
        for row in &mut best {
            let (mut left, mut corner) = (f32::MIN, f32::MIN);
            for (cell, up) in row.iter_mut().zip(&mut above) {
                *cell += larger(left, larger(*up, corner));
                (left, corner, *up) = (*cell, *up, *cell);
            }
        }

        let (mut timings, mut at) = (vec![Timing::default(); best.len()], positions - 1);
        for token in (0..best.len()).rev() {
            let end = at + 1;
            let above = |at: usize| token.checked_sub(1).map_or(f32::MIN, |up| best[up][at]);
            while at > 0 && best[token][at - 1] > above(at).max(above(at - 1)) {
                at -= 1;
            }
            let around = |at: &usize| -> f32 {
                attention[token][at.saturating_sub(2)..positions.min(at + 3)].iter().sum()
            };
            let peak = (at..end).max_by(|a, b| around(a).total_cmp(&around(b))).unwrap_or(at);
            timings[token] = Timing { start: at, peak };
            at -= usize::from(at > 0 && above(at - 1) >= above(at));
        }
        timings
    }
}

/// `f32::max` has to handle NaN, which wasm does with a call.
fn larger(a: f32, b: f32) -> f32 {
    if a < b { b } else { a }
}

fn softmax(scores: &[f32]) -> Vec<f32x4> {
    // The floor keeps slow subnormal numbers out of the variances.
    let (top, floor) = (sotto_kernels::select::largest(scores), f32x4::splat(-30.0));
    let mut weights = vec![f32x4::splat(f32::MIN); scores.len().div_ceil(LANES)];
    bytemuck::cast_slice_mut(&mut weights)[..scores.len()].copy_from_slice(scores);
    weights.iter_mut().for_each(|score| *score = (*score - top).fast_max(floor).exp());
    let scale = 1.0 / weights.iter().fold(f32x4::ZERO, |sum, &weight| sum + weight).reduce_add();
    weights.iter_mut().for_each(|weight| *weight *= scale);
    weights
}

/// By bubbling the four largest to the end, which takes no branch.
fn median(mut values: [f32x4; SMOOTHING]) -> f32x4 {
    for sorted in 0..=SMOOTHING / 2 {
        for at in 1..SMOOTHING - sorted {
            let (a, b) = (values[at - 1], values[at]);
            (values[at - 1], values[at]) = (a.fast_min(b), a.fast_max(b));
        }
    }
    values[SMOOTHING / 2]
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    fn scores(spans: &[Range<usize>]) -> Vec<f32> {
        let row = |span: &Range<usize>| {
            Vec::from_iter((0..61).map(|at| if span.contains(&at) { 5.0 } else { 0.0 }))
        };
        spans.iter().flat_map(row).collect()
    }

    fn timings(scores: &[f32]) -> Vec<Timing> {
        let mut alignment = Alignment::new(scores.len() / 61, 61);
        alignment.add(scores, 0);
        alignment.timings()
    }

    #[test]
    fn tokens_start_where_their_attention_does_despite_a_stray_peak() {
        let mut scores = scores(&[0..10, 10..35, 35..44, 44..61]);
        scores[2 * 61 + 3] = 6.0;
        assert_eq!(Vec::from_iter(timings(&scores).iter().map(|it| it.start)), [0, 10, 35, 44]);
    }

    #[test]
    fn peaks_stay_with_the_attention_where_audio_was_skipped() {
        let peaks = timings(&scores(&[0..5, 5..10, 50..55, 56..61])).into_iter().map(|it| it.peak);
        assert_eq!(Vec::from_iter(peaks), [2, 7, 52, 58]);
    }

    #[test]
    fn more_tokens_than_positions_still_get_a_start() {
        let mut alignment = Alignment::new(3, 1);
        alignment.add(&[1.0; 4], 1);
        assert_eq!(alignment.timings(), [Timing::default(); 3]);
    }
}
