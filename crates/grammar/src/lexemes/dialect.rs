//! JavaScript's regular expressions in the syntax of `regex_syntax`.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::Hir;

use crate::limits::{MAX_PATTERN_BYTES, MAX_PATTERN_NESTING};

/// That syntax has no lookahead, so one becomes a group whose name starts with one of these.
pub const AHEAD: &str = "_ahead.";
pub const NOT_AHEAD: &str = "_not_ahead.";

const SPACE: &str = r"\t-\r \xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF";

pub fn parse(pattern: &str) -> Result<Hir, String> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(format!("it is longer than {MAX_PATTERN_BYTES} bytes"));
    }
    let mut parser = ParserBuilder::new().nest_limit(MAX_PATTERN_NESTING as u32).build();
    parser.parse(&translate(pattern)).map_err(|error| match error {
        regex_syntax::Error::Parse(error) => error.kind().to_string(),
        regex_syntax::Error::Translate(error) => error.kind().to_string(),
        error => error.to_string(),
    })
}

fn translate(pattern: &str) -> String {
    let mut out = String::new();
    let mut characters = pattern.chars();
    let mut in_class = false;
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        let (text, skipped) = match character {
            '\\' => (rest.chars().next().map_or("\\".into(), |next| escape(next, in_class)), 1),
            // Rust's classes nest, and have operators.
            '[' | '&' | '~' if in_class => (format!(r"\{character}"), 0),
            '-' if in_class && rest.starts_with("-]") => (r"-\-".into(), 1),
            '-' if in_class && rest.starts_with('-') => (r"\-".into(), 0),
            '[' if rest.starts_with("^]") => ("(?s:.)".into(), 2),
            '[' if rest.starts_with(']') => ("[a&&b]".into(), 1),
            '[' | ']' => {
                in_class = character == '[';
                (character.into(), 0)
            }
            _ if in_class => (character.into(), 0),
            '.' => (r"[^\n\r\u2028\u2029]".into(), 0),
            '(' if rest.starts_with("?=") => (format!("(?<{AHEAD}{}>", out.len()), 2),
            '(' if rest.starts_with("?!") => (format!("(?<{NOT_AHEAD}{}>", out.len()), 2),
            _ => (character.into(), 0),
        };
        out += &text;
        characters.by_ref().take(skipped).for_each(drop);
    }
    out
}

fn escape(character: char, in_class: bool) -> String {
    let negation = if character.is_ascii_uppercase() { "^" } else { "" };
    match character {
        'd' | 'D' => format!("[{negation}0-9]"),
        'w' | 'W' => format!("[{negation}0-9A-Za-z_]"),
        's' | 'S' => format!("[{negation}{SPACE}]"),
        'b' if in_class => r"\x08".into(),
        '0' => r"\x00".into(),
        _ if character.is_ascii_alphanumeric() => format!(r"\{character}"),
        _ => format!(r"\x{{{:X}}}", u32::from(character)),
    }
}
