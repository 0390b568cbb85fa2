//! What each keyword means. One that is not here is refused.

use serde_json::Value;

use super::read::Reader;
use super::types::{ALL, ARRAY, BOOLEAN, INTEGER, NULL, NUMBER, OBJECT, STRING};
use super::{Id, Node};
use crate::error::{GrammarError, Result};
use crate::lexemes::Format;
use crate::limits::{MAX_LEAST_COUNT, MAX_MEMBERS, within};

/// These make no value invalid, and nor does a key that starts with `x-`.
const ANNOTATIONS: &str = "$anchor $comment $defs $id $schema contentEncoding contentMediaType \
    contentSchema default definitions deprecated description discriminator enumNames example \
    examples id markdownDescription nullable readOnly title writeOnly";
/// Formats that any value of the type has.
const FREE_FORMATS: &str = "binary double float int64 password path";
/// Formats that zod defines by the `pattern` beside them.
const PATTERN_FORMATS: &str = "base64 base64url cidrv4 cidrv6 cuid cuid2 e164 emoji ends_with hex \
    includes ksuid lowercase nanoid starts_with ulid uppercase xid";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

impl<'a> Reader<'a> {
    pub fn node(&mut self, schema: &'a Value, at: String) -> Result<Node<'a>> {
        let mut node = Node { at: at.clone(), ..Node::default() };
        match schema {
            Value::Bool(true) => {}
            Value::Bool(false) => node.types = Some(0),
            Value::Object(keywords) => {
                for (name, value) in keywords {
                    self.apply(&mut node, &Keyword { name, value, schema, at: &at })?;
                }
            }
            _ => return Err(GrammarError::NotSchema { at }),
        }
        Ok(node)
    }

    fn apply(&mut self, node: &mut Node<'a>, key: &Keyword<'a, '_>) -> Result<()> {
        let Keyword { name, value, schema, at } = *key;
        match name {
            "type" => node.types = Some(node.types.unwrap_or(ALL) & key.types()?),
            "const" => node.all.push(self.constants(std::slice::from_ref(value), at)?),
            "enum" => node.all.push(self.constants(key.list()?, at)?),
            "$ref" => node.all.push(self.reference(key.text()?, at)?),
            "allOf" => node.all.extend(self.list(key)?),
            "anyOf" | "oneOf" => {
                let options = self.list(key)?;
                node.all.push(self.choice(options, name == "oneOf", at)?);
            }
            // This is how zod writes `never`.
            "not" if value == true || value.as_object().is_some_and(|not| not.is_empty()) => {
                node.types = Some(0);
            }

            "minimum" => node.at_least(key.number()?),
            "maximum" => node.at_most(key.number()?),
            "exclusiveMinimum" => {
                key.exclusive("minimum")?.into_iter().for_each(|n| node.at_least(n.next_up()));
            }
            "exclusiveMaximum" => {
                key.exclusive("maximum")?.into_iter().for_each(|n| node.at_most(n.next_down()));
            }
            "multipleOf" => {
                let step = value.as_f64().filter(|&step| step > 0.0);
                node.multiple_of = Some(step.ok_or_else(|| key.must_be("a number above 0"))?);
            }

            "minLength" => node.length.min = key.least()?,
            "maxLength" => node.length.max = Some(key.count()?),
            "pattern" => node.pattern = Some(key.text()?),
            "format" => return key.format(node),

            "minItems" => node.item_count.min = key.least()?,
            "maxItems" => node.item_count.max = Some(key.count()?),
            "prefixItems" => node.prefix_items = self.list(key)?,
            // Before draft 2020-12, a tuple was `items` and its rest `additionalItems`.
            "items" if value.is_array() && schema.get("prefixItems").is_none() => {
                node.prefix_items = self.list(key)?;
            }
            "items" => node.items = Some(self.one(key)?),
            "additionalItems" if schema["items"].is_array() => node.items = Some(self.one(key)?),
            "additionalItems" => {}
            "uniqueItems" if value == false => {}

            "minProperties" => node.property_count.min = key.least()?,
            "maxProperties" => node.property_count.max = Some(key.count()?),
            "properties" => node.properties = Some(self.map(key)?),
            "patternProperties" => node.pattern_properties = self.map(key)?,
            "additionalProperties" => node.additional_properties = Some(self.one(key)?),
            "propertyNames" => node.property_names = Some(self.one(key)?),
            "required" => {
                let names: Option<_> = key.list()?.iter().map(Value::as_str).collect();
                node.required = names.ok_or_else(|| key.must_be("a list of names"))?;
            }

            _ if name.starts_with("x-") || listed(ANNOTATIONS, name) => {}
            _ => return Err(GrammarError::unsupported(name, at, "the keyword is not supported")),
        }
        node.hints |= subject(name);
        Ok(())
    }

    fn one(&mut self, key: &Keyword<'a, '_>) -> Result<Id> {
        self.subschema(key.value, &key.place())
    }

    fn list(&mut self, key: &Keyword<'a, '_>) -> Result<Vec<Id>> {
        let (items, at) = (key.list()?.iter().enumerate(), key.place());
        items.map(|(index, item)| self.subschema(item, &format!("{at}/{index}"))).collect()
    }

    fn map(&mut self, key: &Keyword<'a, '_>) -> Result<Vec<(&'a str, Id)>> {
        let members = key.value.as_object().ok_or_else(|| key.must_be("an object"))?;
        within(members.len(), MAX_MEMBERS, "properties in an object")?;
        let at = key.place();
        members
            .iter()
            .map(|(name, value)| Ok((&name[..], self.subschema(value, &format!("{at}/{name}"))?)))
            .collect()
    }
}

/// The type that a keyword is about.
fn subject(keyword: &str) -> u8 {
    match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => NUMBER,
        "minLength" | "maxLength" | "pattern" => STRING,
        "minItems" | "maxItems" | "prefixItems" | "items" => ARRAY,
        "minProperties" | "maxProperties" | "properties" | "patternProperties" => OBJECT,
        "additionalProperties" | "propertyNames" | "required" => OBJECT,
        _ => 0,
    }
}

impl Node<'_> {
    fn at_least(&mut self, bound: f64) {
        self.minimum = Some(self.minimum.map_or(bound, |other| other.max(bound)));
    }

    fn at_most(&mut self, bound: f64) {
        self.maximum = Some(self.maximum.map_or(bound, |other| other.min(bound)));
    }
}

struct Keyword<'a, 'p> {
    name: &'a str,
    value: &'a Value,
    schema: &'a Value,
    at: &'p str,
}

impl<'a> Keyword<'a, '_> {
    fn place(&self) -> String {
        format!("{}/{}", self.at, self.name)
    }

    fn must_be(&self, expected: &'static str) -> GrammarError {
        GrammarError::Malformed { keyword: self.name.into(), at: self.at.into(), expected }
    }

    fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.must_be("a string"))
    }

    fn list(&self) -> Result<&'a [Value]> {
        self.value.as_array().map(Vec::as_slice).ok_or_else(|| self.must_be("a list"))
    }

    fn number(&self) -> Result<f64> {
        self.value.as_f64().ok_or_else(|| self.must_be("a number"))
    }

    /// In draft 4 it is a boolean that qualifies its sibling.
    fn exclusive(&self, sibling: &str) -> Result<Option<f64>> {
        match self.value.as_bool() {
            Some(exclusive) => Ok(self.schema[sibling].as_f64().filter(|_| exclusive)),
            None => self.number().map(Some),
        }
    }

    fn count(&self) -> Result<usize> {
        let count = self.value.as_f64().filter(|count| *count >= 0.0 && count.fract() == 0.0);
        let count = count.ok_or_else(|| self.must_be("a whole number, 0 or more"))?;
        Ok(count.min(i32::MAX.into()) as usize)
    }

    fn least(&self) -> Result<usize> {
        let count = self.count()?;
        if count > MAX_LEAST_COUNT {
            let reason = format!("it is above the limit of {MAX_LEAST_COUNT}");
            return Err(GrammarError::unsupported(self.name, self.at, reason));
        }
        Ok(count)
    }

    fn types(&self) -> Result<u8> {
        let names = self.list().unwrap_or(std::slice::from_ref(self.value));
        names.iter().try_fold(0, |types, name| match name.as_str() {
            Some("null") => Ok(types | NULL),
            Some("boolean") => Ok(types | BOOLEAN),
            Some("integer") => Ok(types | INTEGER),
            Some("number") => Ok(types | NUMBER),
            Some("string") => Ok(types | STRING),
            Some("array") => Ok(types | ARRAY),
            Some("object") => Ok(types | OBJECT),
            _ => Err(self.must_be("null, boolean, integer, number, string, array or object")),
        })
    }

    fn format(&self, node: &mut Node) -> Result<()> {
        let name = self.text()?;
        let has_pattern = |schema: &Value| schema.get("pattern").is_some();
        let beside = self.schema["allOf"].as_array().into_iter().flatten();
        let by_pattern =
            listed(PATTERN_FORMATS, name) && beside.chain([self.schema]).any(has_pattern);
        if let Some(format) = Format::named(name) {
            node.format = Some(format);
            node.hints |= STRING;
        } else if name == "int32" {
            node.at_least(i32::MIN.into());
            node.at_most(i32::MAX.into());
            node.hints |= INTEGER;
        } else if !by_pattern && !listed(FREE_FORMATS, name) {
            let reason = format!("{name:?} is not a supported format");
            return Err(GrammarError::unsupported("format", self.at, reason));
        }
        Ok(())
    }
}
