//! JSON schemas as token masks: a reply that finishes is valid against its schema.
//!
//! llguidance lexes, parses and walks the vocabulary. Its own JSON Schema compiler is not used. As of
//! 1.9.1, no pre-pass over the schema can make it pass this crate's tests:
//! - No keyword limits a number's digits. So a number can run on for ever, and `0.99999999999999999`,
//!   which parses as 1, meets `exclusiveMaximum: 1`.
//! - An additional property can repeat a listed one with an escape in its name, and so replace its value.
//! - It has no `propertyNames`, and no lookahead in a `pattern`, which zod's formats use.
//! - A long chain of `$ref`s overflows its stack, which ends a wasm instance.
//!
//! The grammar takes a part of what is valid, so that a small model finishes:
//! - whitespace is one space at most, and nothing follows the value;
//! - properties come in the schema's order, and unlisted ones only where the schema asks for them;
//! - a schema with no `type` has the types that its keywords are about;
//! - a number stays within JavaScript's safe integers, with 17 decimals or an exponent of 2 digits;
//! - a string holds no control character but tab and line ends, unless the schema spells it.

mod compile;
mod constraint;
mod error;
mod lexemes;
pub mod limits;
mod schema;
mod vocabulary;
#[cfg(target_arch = "wasm32")]
mod wasm;

pub use constraint::Constraint;
pub use error::GrammarError;
pub use vocabulary::Vocabulary;
