//! The streams' policy, against a fake model and a fake clock.

mod coverage;
mod fake;
mod live;
mod recording;
