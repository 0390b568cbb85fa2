//! The text between a string's quotes. A character has one spelling, serde_json's, so that
//! expressions can be intersected and negated, and no key can pass for another.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir};
use serde_json::Value;

use super::{Expr, Lexemes};
use crate::error::Result;
use crate::schema::{Count, Id, Schema, Shape, types};

const ANY: &str = r#"[^"\\\x00-\x1F]|\\(["\\bfnrt]|u00(0[0-7bef]|1[0-9a-f]))"#;
const WRITTEN: &str = r#"[^"\\\x00-\x1F]|\\["\\nrt]"#;

impl<'a> Lexemes<'a> {
    pub fn quoted(&mut self, text: Expr) -> Expr {
        let quote = self.literal("\"");
        self.concat(&[quote, text, quote])
    }

    pub fn spelled(&mut self, text: &str) -> Expr {
        let json = Value::from(text).to_string();
        self.literal(&json[1..json.len() - 1])
    }

    pub fn includes(&mut self, texts: Expr, text: &str) -> Result<bool> {
        self.budget.spend(text.len())?;
        let text = self.spelled(text);
        let both = self.and(&[texts, text]);
        self.is_possible(both)
    }

    /// The text of the strings that may be written for all of `ids`.
    pub fn texts(&mut self, schema: &'a Schema<'a>, ids: &[Id]) -> Result<Expr> {
        let mut options = vec![];
        for shape in schema.shapes(ids)? {
            if shape.valid_types() & types::STRING == 0 {
                continue;
            }
            let mut rivals = vec![];
            for (_, rival) in shape.rivals() {
                for rival in schema.shapes(&[rival])? {
                    if rival.valid_types() & types::STRING != 0 {
                        rivals.push(self.valid_text(&rival)?);
                    }
                }
            }
            let text = self.written_text(&shape)?;
            options.push(self.without(text, &rivals));
        }
        Ok(self.or(&options))
    }

    pub(super) fn written_text(&mut self, shape: &Shape<'a>) -> Result<Expr> {
        let mut conditions = vec![self.text(shape, WRITTEN)?];
        for format in shape.nodes().filter_map(|node| node.format) {
            conditions.push(self.regex(&format.regex()));
        }
        Ok(self.and(&conditions))
    }

    /// No valid string is left out, so formats, which validators read differently, are ignored.
    pub(super) fn valid_text(&mut self, shape: &Shape<'a>) -> Result<Expr> {
        self.text(shape, ANY)
    }

    fn text(&mut self, shape: &Shape<'a>, alphabet: &str) -> Result<Expr> {
        let (values, length) = (shape.values()?, shape.count(|node| node.length));
        let mut conditions = vec![match values {
            Some(values) => {
                let texts = Vec::from_iter(values.iter().filter_map(|value| value.as_str()));
                self.budget.spend(texts.iter().map(|text| text.len()).sum())?;
                let lengths = length.min..=length.max.unwrap_or(usize::MAX);
                let fitting = texts.iter().filter(|text| lengths.contains(&text.chars().count()));
                let options = Vec::from_iter(fitting.map(|text| self.spelled(text)));
                self.or(&options)
            }
            None => {
                let character = self.regex(alphabet);
                self.repeat(character, length)
            }
        }];
        for node in shape.nodes() {
            if let Some(pattern) = node.pattern {
                conditions.push(self.pattern(pattern, "pattern", &node.at)?);
            }
        }
        Ok(self.and(&conditions))
    }

    pub(super) fn any_text(&mut self, min: usize) -> Expr {
        let character = self.regex(ANY);
        self.repeat(character, Count { min, max: None })
    }

    pub(super) fn class(&mut self, mut class: ClassUnicode) -> Expr {
        let ranges = [('\0', '\x1F'), ('"', '"'), ('\\', '\\')];
        let mut escaped = ClassUnicode::new(ranges.map(|(a, b)| ClassUnicodeRange::new(a, b)));
        escaped.intersect(&class);
        class.difference(&escaped);
        let mut options = vec![self.regex(&Hir::class(Class::Unicode(class)).to_string())];
        for character in escaped.iter().flat_map(|range| range.start()..=range.end()) {
            options.push(self.spelled(&character.to_string()));
        }
        self.or(&options)
    }
}
