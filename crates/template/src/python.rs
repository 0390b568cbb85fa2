//! Python's methods, and its answers where minijinja's differ.

use minijinja::value::{ValueKind, from_args};
use minijinja::{Environment, Error, State, Value};
use minijinja_contrib::pycompat::unknown_method_callback;

use crate::limits::weigh;

pub fn install(environment: &mut Environment) {
    environment.set_unknown_method_callback(|state, value, method, arguments| {
        match (value.as_str(), method) {
            (Some(text), "strip" | "lstrip" | "rstrip") => {
                let (chars,) = from_args(arguments)?;
                Ok(strip(text, chars, method != "rstrip", method != "lstrip"))
            }
            _ => unknown_method_callback(state, value, method, arguments),
        }
    });
    environment.add_filter("string", str);
    environment.add_filter("trim", trim);
    environment.add_test("iterable", |value: &Value| !value.is_none() && value.try_iter().is_ok());
    environment.add_test("sequence", |value: &Value| {
        use ValueKind::{Map, Seq, String, Undefined};
        matches!(value.kind(), Undefined | String | Seq | Map) || value.len().is_some()
    });
}

pub fn str(state: &State, value: Value) -> Result<String, Error> {
    weigh(state, &value, 0)?;
    Ok(value.to_string())
}

fn trim(state: &State, value: Value, chars: Option<String>) -> Result<Value, Error> {
    Ok(strip(&str(state, value)?, chars.as_deref(), true, true))
}

fn strip(text: &str, chars: Option<&str>, start: bool, end: bool) -> Value {
    let goes = |c: char| match chars {
        Some(chars) => chars.contains(c),
        // Python counts the four ASCII separators as whitespace.
        None => c.is_whitespace() || ('\x1C'..='\x1F').contains(&c),
    };
    text.trim_start_matches(|c| start && goes(c)).trim_end_matches(|c| end && goes(c)).into()
}
