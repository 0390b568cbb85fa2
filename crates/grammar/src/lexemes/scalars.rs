//! Every scalar of a shape, as one expression.

use serde_json::Value;

use super::{Expr, Lexemes, numbers};
use crate::error::Result;
use crate::schema::{Shape, types};

impl<'a> Lexemes<'a> {
    /// The scalars that may be written for a shape.
    pub fn scalars(&mut self, shape: &Shape<'a>) -> Result<Expr> {
        let types = shape.written_types();
        let mut options = vec![];
        if let Some(values) = shape.values()? {
            for value in values.iter().filter(|value| admits(shape, types, value)) {
                // A whole float is written without its `.0`.
                let whole = value.as_f64().filter(|n| value.is_f64() && n.fract() == 0.0);
                let text = whole.map_or_else(|| value.to_string(), |n| n.to_string());
                options.push(self.literal(&text));
            }
        } else {
            options.extend((types & types::NULL != 0).then(|| self.literal("null")));
            options.extend((types & types::BOOLEAN != 0).then(|| self.regex("true|false")));
            if types & types::NUMBER != 0 {
                options.push(self.numbers(shape, types & types::FRACTION != 0)?);
            }
        }
        if types & types::STRING != 0 {
            let text = self.written_text(shape)?;
            options.push(self.quoted(text));
        }
        Ok(self.or(&options))
    }

    /// False only if the shape certainly has no scalar of these types, written or not.
    pub fn may_have_scalar(&mut self, shape: &Shape<'a>, types: u8) -> Result<bool> {
        let (min, max) = shape.range();
        let found = match shape.values()? {
            Some(values) if values.is_empty() => return Ok(false),
            Some(values) => values.iter().any(|value| admits(shape, types, value)),
            None => {
                types & (types::NULL | types::BOOLEAN) != 0
                    || (types & types::FRACTION != 0 && min <= max)
                    || (types & types::INTEGER != 0 && min.ceil() <= max)
            }
        };
        if found || types & types::STRING == 0 {
            return Ok(found);
        }
        let text = self.valid_text(shape)?;
        self.is_possible(text)
    }
}

/// Whether a null, a boolean or a number meets the shape's other keywords.
fn admits(shape: &Shape, types: u8, value: &Value) -> bool {
    if let Some(number) = value.as_f64() {
        let (min, max) = shape.range();
        let kind = if number.fract() == 0.0 { types::INTEGER } else { types::FRACTION };
        let mut steps = shape.nodes().filter_map(|node| node.multiple_of);
        return types & kind != 0
            && (min..=max).contains(&number)
            && steps.all(|step| numbers::is_multiple(number, step));
    }
    (value.is_null() && types & types::NULL != 0)
        || (value.is_boolean() && types & types::BOOLEAN != 0)
}
