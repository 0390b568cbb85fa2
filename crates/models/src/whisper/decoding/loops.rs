//! Telling a decoder that is stuck from a speaker who repeats themselves.

use sotto_text::Token;

/// Repeats count as a loop once the text is longer than anyone says in the time.
const SPARE_TOKENS: f32 = 12.0;
const TOKENS_A_SECOND: f32 = 9.0;
/// The fewest tokens that repeats must cover, beyond their first time.
const REPEATED: usize = 10;

pub fn is_too_long(tokens: usize, seconds: f32) -> bool {
    tokens as f32 > SPARE_TOKENS + TOKENS_A_SECOND * seconds
}

/// If `text` ends in repeats of one phrase, its length up to the end of the phrase's first time.
pub fn length_before_repeats(text: &[Token]) -> Option<usize> {
    (1..=text.len() / 2).find_map(|period| {
        let pairs = text.iter().rev().zip(text.iter().rev().skip(period));
        let repeated = pairs.take_while(|(later, earlier)| later == earlier).count();
        (repeated >= REPEATED.max(period)).then(|| text.len() - repeated)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_are_cut_back_to_their_first_time() {
        let text = [&[9, 8][..], &[1, 2, 3].repeat(6), &[1]].concat();
        assert_eq!(length_before_repeats(&text), Some(5));
        assert_eq!(length_before_repeats(&[4; 30]), Some(1));
    }

    #[test]
    fn a_few_repeats_or_earlier_ones_are_no_loop() {
        assert_eq!(length_before_repeats(&[7, 1, 2, 1, 2, 1, 2]), None);
        assert_eq!(length_before_repeats(&[&[4; 30][..], &[5]].concat()), None);
    }
}
