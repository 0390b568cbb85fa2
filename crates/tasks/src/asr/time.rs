//! Times and spans of time, in samples.

use std::ops::Range;

use sotto_audio::SAMPLE_RATE;

pub type Span = Range<i64>;

pub const fn ms(milliseconds: i64) -> i64 {
    milliseconds * SAMPLE_RATE as i64 / 1000
}

/// Rounded down to a millisecond.
pub fn seconds(samples: i64) -> f64 {
    (samples as f64 * 1000.0 / SAMPLE_RATE as f64).floor() / 1000.0
}

pub fn length(span: &Span) -> i64 {
    span.end - span.start
}

pub fn middle(span: &Span) -> i64 {
    span.start.midpoint(span.end)
}

pub fn shifted(span: &Span, by: i64) -> Span {
    span.start + by..span.end + by
}

/// It has a negative length, which is the distance between them, if they do not meet.
pub fn overlap(a: &Span, b: &Span) -> Span {
    a.start.max(b.start)..a.end.min(b.end)
}
