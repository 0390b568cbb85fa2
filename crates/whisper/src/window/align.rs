//! When each token was said, from the cross-attention heads that follow the audio.

/// Positions that the median filter spans.
const SMOOTHING: usize = 7;

/// How well each token matches each position, summed over heads.
pub struct Alignment {
    positions: usize,
    matches: Vec<f32>,
}

impl Alignment {
    pub fn new(tokens: usize, positions: usize) -> Self {
        Self { positions, matches: vec![0.0; tokens * positions] }
    }

    /// Adds one head's `[rows, positions]` scores, of which the tokens' rows start at `first`.
    pub fn add(&mut self, mut scores: Vec<f32>, first: usize) {
        let positions = self.positions;
        let rows = (scores.len() / positions) as f32;
        let (mut means, mut squares) = (vec![0.0; positions], vec![0.0; positions]);
        for row in scores.chunks_exact_mut(positions) {
            let top = sotto_kernels::select::largest(row);
            row.iter_mut().for_each(|score| *score = (*score - top).exp());
            let total: f32 = row.iter().sum();
            for ((weight, mean), square) in row.iter_mut().zip(&mut means).zip(&mut squares) {
                *weight /= total;
                *mean += f64::from(*weight / rows);
                *square += f64::from(*weight).powi(2) / f64::from(rows);
            }
        }
        let deviation = |(mean, square): (&f64, &f64)| (square - mean * mean).max(1e-30).sqrt();
        let deviations: Vec<_> = means.iter().zip(&squares).map(deviation).collect();

        let mut padded = vec![0.0; positions + SMOOTHING - 1];
        let rows = scores.chunks_exact(positions).skip(first);
        for (row, matches) in rows.zip(self.matches.chunks_exact_mut(positions)) {
            for (index, value) in padded.iter_mut().enumerate() {
                let last = positions - 1;
                let at = last.abs_diff(last.abs_diff(index.abs_diff(SMOOTHING / 2))).min(last);
                *value = ((f64::from(row[at]) - means[at]) / deviations[at]) as f32;
            }
            for (sum, &near) in matches.iter_mut().zip(padded.array_windows()) {
                *sum += median(near);
            }
        }
    }

    /// The position at which each token starts, on the best path that never goes back.
    pub fn starts(self) -> Vec<usize> {
        let (positions, mut best) = (self.positions, self.matches);
        // The cells that a path can reach a cell from.
        let sources = |cell: usize| {
            let (up, left) = (cell >= positions, !cell.is_multiple_of(positions));
            let steps = [(left, 1), (up, positions), (up && left, positions + 1)];
            steps.into_iter().filter(|&(open, _)| open).map(move |(_, step)| cell - step)
        };
        for cell in 1..best.len() {
            best[cell] += sources(cell).map(|source| best[source]).fold(f32::MIN, f32::max);
        }
        let mut starts = vec![0; best.len() / positions];
        let mut next = best.len().checked_sub(1);
        while let Some(cell) = next {
            starts[cell / positions] = cell % positions;
            next = sources(cell).max_by(|&a, &b| best[a].total_cmp(&best[b]));
        }
        starts
    }
}

/// By bubbling the four largest to the end, which takes no branch.
fn median(mut values: [f32; SMOOTHING]) -> f32 {
    for sorted in 0..=SMOOTHING / 2 {
        for at in 1..SMOOTHING - sorted {
            let (a, b) = (values[at - 1], values[at]);
            (values[at - 1], values[at]) = (if b < a { b } else { a }, if a < b { b } else { a });
        }
    }
    values[SMOOTHING / 2]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_start_where_their_attention_does_despite_a_stray_peak() {
        let spans = [0..10, 10..35, 35..44, 44..60];
        let row = |span: &std::ops::Range<usize>| {
            (0..60).map(|at| if span.contains(&at) { 5.0 } else { 0.0 }).collect::<Vec<f32>>()
        };
        let mut scores: Vec<f32> = spans.iter().flat_map(row).collect();
        scores[2 * 60 + 3] = 6.0;
        let mut alignment = Alignment::new(4, 60);
        alignment.add(scores, 0);
        assert_eq!(alignment.starts(), [0, 10, 35, 44]);
    }

    #[test]
    fn more_tokens_than_positions_still_get_a_start() {
        let mut alignment = Alignment::new(3, 1);
        alignment.add(vec![1.0; 4], 1);
        assert_eq!(alignment.starts(), [0, 0, 0]);
    }
}
