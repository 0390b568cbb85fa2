//! Choosing tokens from logits. A forbidden token has a logit of minus infinity.

/// Tokens this far below the best one, in nats, are too unlikely to be chosen.
pub(crate) const NEGLIGIBLE: f32 = 20.0;
/// Logits are scanned in runs, and a run whose maximum is too low is skipped whole.
const RUN: usize = 64;

pub fn largest(logits: &[f32]) -> f32 {
    // Lanes of their own, and a comparison in place of `max`, let this compile to vectors.
    let higher = |a: f32, b: f32| if a < b { b } else { a };
    let (groups, rest) = logits.as_chunks::<8>();
    let mut lanes = [f32::NEG_INFINITY; 8];
    for group in groups {
        lanes = std::array::from_fn(|lane| higher(lanes[lane], group[lane]));
    }
    lanes.into_iter().chain(rest.iter().copied()).fold(f32::NEG_INFINITY, higher)
}

/// The tokens whose logit is above `floor`, with their logits.
fn above(logits: &[f32], floor: f32) -> impl Iterator<Item = (u32, f32)> {
    let runs = logits.chunks(RUN).enumerate().filter(move |(_, run)| largest(run) > floor);
    let tokens = runs.flat_map(|(index, run)| ((index * RUN) as u32..).zip(run.iter().copied()));
    tokens.filter(move |&(_, logit)| logit > floor)
}

/// The logarithm of the softmax's denominator.
pub fn log_sum_exp(logits: &[f32]) -> f32 {
    let top = largest(logits);
    top + crate::cpu::sum_exp(logits, top).ln()
}

/// Up to `count` tokens, likeliest first. Of equals, the lower id comes first.
pub fn best(logits: &[f32], count: usize) -> Vec<u32> {
    let mut best: Vec<(u32, f32)> = Vec::with_capacity(count + 1);
    let mut floor = largest(logits) - NEGLIGIBLE;
    for (run, first) in logits.chunks(RUN).zip((0..).step_by(RUN)) {
        for (index, logit) in above(run, floor) {
            best.insert(best.partition_point(|&(_, other)| other >= logit), (first + index, logit));
            best.truncate(count);
        }
        floor = best.get(count - 1).map_or(floor, |&(_, logit)| logit);
    }
    best.into_iter().map(|(token, _)| token).collect()
}

/// The tokens that have a chance at `temperature`, each with its chance over the likeliest one's.
pub(crate) fn weights(logits: &[f32], temperature: f32) -> Vec<(u32, f32)> {
    let top = largest(logits);
    let likely = above(logits, top - NEGLIGIBLE * temperature);
    likely.map(|(token, logit)| (token, ((logit - top) / temperature).exp())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEVER: f32 = f32::NEG_INFINITY;

    #[test]
    fn the_best_tokens_come_in_order_and_none_is_forbidden() {
        let mut logits = vec![NEVER; 300];
        (logits[299], logits[70], logits[3], logits[150]) = (2.0, 2.0, -1.0, 1.0);
        assert_eq!(best(&logits, 3), [70, 299, 150]);
        assert_eq!(best(&logits, 9), [70, 299, 150, 3]);
        assert_eq!(best(&[NEVER; 5], 1), [0u32; 0]);
    }

    #[test]
    fn the_denominator_is_finite_for_large_logits() {
        assert!((log_sum_exp(&[1000.0, NEVER, 1000.0]) - 1000.0 - 2f32.ln()).abs() < 1e-3);
        assert_eq!(log_sum_exp(&[NEVER; 3]), NEVER);
    }
}
