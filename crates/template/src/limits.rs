//! What a template may cost.

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, State, Value, escape_formatter};

pub const LONGEST_SOURCE: usize = 256 << 10;
pub const LONGEST_OUTPUT: usize = 16 << 20;
/// A unit pays for one instruction or for 64 bytes, so this bounds memory as well as time.
const FUEL: u64 = 2_000_000;
const RECURSION: usize = 100;
const DEEPEST_VALUE: usize = 64;

pub fn install(environment: &mut Environment) {
    environment.set_fuel(Some(FUEL));
    environment.set_recursion_limit(RECURSION);
    environment.set_formatter(|output, state, value| {
        weigh(state, value, 0)?;
        escape_formatter(output, state, value)
    });
}

/// Pays for a value before it is written out. minijinja charges afterwards, which is too late for
/// a list that holds another twice, fifty levels deep. Its `~` and `join` give no such chance.
pub fn weigh(state: &State, value: &Value, depth: usize) -> Result<(), Error> {
    if depth > DEEPEST_VALUE {
        return Err(Error::new(ErrorKind::InvalidOperation, "a value is nested too deeply"));
    }
    state.consume_fuel(1 + value.as_str().map_or(0, |text| text.len() as u64 / 64))?;
    for item in value.as_object().and_then(|object| object.try_iter()).into_iter().flatten() {
        weigh(state, &item, depth + 1)?;
        if value.kind() == ValueKind::Map {
            weigh(state, &value.get_item(&item)?, depth + 1)?;
        }
    }
    Ok(())
}
