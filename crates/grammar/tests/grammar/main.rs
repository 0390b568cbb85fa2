//! One binary, which links llguidance once.

mod masks;
mod model;
mod refusals;
mod texts;
mod walks;
