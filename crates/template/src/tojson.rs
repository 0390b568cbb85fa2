//! transformers' `tojson`, which is Python's `json.dumps`: unlike Jinja's, it leaves `<` alone.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, ErrorKind, State, Value};

use crate::limits::weigh;

const WIDEST_INDENT: usize = 256;

struct Writer<'a, 'template, 'env> {
    state: &'a State<'template, 'env>,
    json: String,
    ensure_ascii: bool,
    sort_keys: bool,
    indent: Option<String>,
    comma: String,
    colon: String,
}

pub fn tojson(
    state: &State,
    value: &Value,
    ensure_ascii: Option<Value>,
    indent: Option<Value>,
    named: Kwargs,
) -> Result<String, Error> {
    weigh(state, value, 0)?;
    let option = |name| named.get::<Option<Value>>(name);
    let indent = match option("indent")?.or(indent) {
        Some(text) if text.kind() == ValueKind::String => Some(text.to_string()),
        Some(width) => {
            Some(" ".repeat(i64::try_from(width)?.clamp(0, WIDEST_INDENT as i64) as usize))
        }
        None => None,
    };
    let (comma, colon) = match named.get::<Option<Vec<String>>>("separators")?.as_deref() {
        Some([comma, colon]) => (comma.clone(), colon.clone()),
        Some(_) => return Err(refusal("`separators` is not a pair")),
        None => (if indent.is_some() { "," } else { ", " }.into(), ": ".into()),
    };
    let ensure_ascii = option("ensure_ascii")?.or(ensure_ascii).is_some_and(|v| v.is_true());
    let sort_keys = option("sort_keys")?.is_some_and(|v| v.is_true());
    named.assert_all_used()?;
    let mut writer =
        Writer { state, json: String::new(), ensure_ascii, sort_keys, indent, comma, colon };
    writer.value(value, 0)?;
    Ok(writer.json)
}

impl Writer<'_, '_, '_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        match value.kind() {
            ValueKind::None => self.write("null"),
            ValueKind::Bool => self.write(if value.is_true() { "true" } else { "false" }),
            ValueKind::Number => self.write(&value.to_string()),
            ValueKind::String => self.write(&quote(&value.to_string(), self.ensure_ascii)),
            ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => self.container(value, depth),
            kind => Err(refusal(&format!("{kind} has no JSON form"))),
        }
    }

    fn container(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        let is_map = value.kind() == ValueKind::Map;
        let mut items: Vec<_> = value.try_iter()?.collect();
        if is_map && self.sort_keys {
            items.sort();
        }
        self.write(if is_map { "{" } else { "[" })?;
        for (place, item) in items.iter().enumerate() {
            if place > 0 {
                self.write(&self.comma.clone())?;
            }
            self.new_line(depth + 1)?;
            if is_map {
                self.write(&(quote(&item.to_string(), self.ensure_ascii) + &self.colon))?;
                self.value(&value.get_item(item)?, depth + 1)?;
            } else {
                self.value(item, depth + 1)?;
            }
        }
        if !items.is_empty() {
            self.new_line(depth)?;
        }
        self.write(if is_map { "}" } else { "]" })
    }

    fn new_line(&mut self, depth: usize) -> Result<(), Error> {
        let Some(indent) = self.indent.clone() else { return Ok(()) };
        self.write("\n")?;
        (0..depth).try_for_each(|_| self.write(&indent))
    }

    /// Pays as it goes, since indents and separators can be far longer than the value.
    fn write(&mut self, text: &str) -> Result<(), Error> {
        self.state.consume_fuel(1 + text.len() as u64 / 64)?;
        self.json += text;
        Ok(())
    }
}

fn quote(text: &str, ensure_ascii: bool) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            '\x08' => quoted += "\\b",
            '\x0C' => quoted += "\\f",
            _ if c < ' ' || ensure_ascii && c > '~' => {
                for unit in c.encode_utf16(&mut [0; 2]) {
                    quoted += &format!("\\u{unit:04x}");
                }
            }
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

fn refusal(reason: &str) -> Error {
    Error::new(ErrorKind::InvalidOperation, format!("tojson: {reason}"))
}
