//! How much a schema may ask for.

use std::cell::Cell;

use crate::error::{GrammarError, Result};

pub const MAX_SCHEMA_BYTES: usize = 1 << 20;
/// Levels of objects and arrays in the schema's text. It is serde_json that counts them.
pub const MAX_NESTING: usize = 127;
pub const MAX_SUBSCHEMAS: usize = 20_000;
/// Properties of one object, or positions of one tuple.
pub const MAX_MEMBERS: usize = 1_000;
/// The largest `minItems`, `minLength`, or least count in a pattern. Upper bounds are free.
pub const MAX_LEAST_COUNT: usize = 10_000;
pub const MAX_PATTERN_BYTES: usize = 4_096;
pub const MAX_PATTERN_NESTING: usize = 64;
/// The `patternProperties` of one object.
pub const MAX_KEY_PATTERNS: usize = 32;
/// Options of choices and optional properties, in all. The parser's time is quadratic in them.
pub const MAX_ALTERNATIVES: usize = 2_000;
/// llguidance numbers a grammar's symbols in 16 bits.
pub const MAX_SYMBOLS: usize = 60_000;
/// Bounds the time and memory of combining subschemas and patterns.
pub const MAX_STEPS: usize = 5_000_000;

pub(crate) fn within(count: usize, limit: usize, what: &'static str) -> Result<()> {
    if count > limit { Err(GrammarError::TooLarge { what, limit }) } else { Ok(()) }
}

/// The steps that one schema has taken.
#[derive(Default)]
pub(crate) struct Budget(Cell<usize>);

impl Budget {
    pub fn spend(&self, steps: usize) -> Result<()> {
        self.0.set(self.0.get().saturating_add(steps));
        within(self.0.get(), MAX_STEPS, "steps to combine its alternatives and patterns")
    }
}
