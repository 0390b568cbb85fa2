//! The streams' policy, against a fake model and a fake clock.

mod fake;
mod live;
mod recording;
