//! From JSON to nodes. Subschemas wait in a queue, so no depth of them reaches the stack.

use std::collections::HashMap;

use serde_json::Value;

use super::{Choice, Count, Id, Node, Schema, types};
use crate::error::{GrammarError, Result};
use crate::limits::{Budget, MAX_NESTING, MAX_SCHEMA_BYTES, MAX_SUBSCHEMAS, within};

/// A place is only for messages, so a long one keeps its end alone.
const PLACE_BYTES: usize = 200;

pub fn parse(text: &str) -> Result<Value> {
    within(text.len(), MAX_SCHEMA_BYTES, "bytes")?;
    serde_json::from_str(text).map_err(|error| match error.to_string() {
        message if message.starts_with("recursion limit") => {
            GrammarError::TooLarge { what: "levels of nesting", limit: MAX_NESTING }
        }
        message => GrammarError::NotJson(message),
    })
}

impl<'a> Schema<'a> {
    /// Definitions that nothing refers to are not read.
    pub fn read(root: &'a Value) -> Result<Self> {
        let mut reader = Reader { nodes: vec![], ids: HashMap::new(), queue: vec![], base: root };
        reader.subschema(root, "#")?;
        while let Some((id, value, base)) = reader.queue.pop() {
            reader.base = base;
            let at = reader.nodes[id].at.clone();
            reader.nodes[id] = reader.node(value, at)?;
        }
        let schema = Self { nodes: reader.nodes, budget: Budget::default() };
        schema.refuse_cycles()?;
        Ok(schema)
    }

    /// Refuses a subschema that includes itself with no array or object in between.
    fn refuse_cycles(&self) -> Result<()> {
        let mut open = vec![false; self.nodes.len()];
        let mut done = open.clone();
        let mut stack: Vec<_> = (0..self.nodes.len()).rev().map(|id| (id, false)).collect();
        while let Some((id, leaving)) = stack.pop() {
            let node = &self.nodes[id];
            done[id] |= leaving;
            if done[id] {
                continue;
            }
            if std::mem::replace(&mut open[id], true) {
                return Err(GrammarError::Cycle { at: node.at.clone() });
            }
            let options = node.choice.iter().flat_map(|choice| &choice.options);
            stack.push((id, true));
            stack.extend(node.all.iter().chain(options).map(|&inner| (inner, false)));
        }
        Ok(())
    }
}

pub(super) struct Reader<'a> {
    nodes: Vec<Node<'a>>,
    ids: HashMap<*const Value, Id>,
    queue: Vec<(Id, &'a Value, &'a Value)>,
    /// What `#` means in the subschema being read: the nearest one with an `$id`.
    base: &'a Value,
}

impl<'a> Reader<'a> {
    pub fn add(&mut self, node: Node<'a>) -> Result<Id> {
        within(self.nodes.len() + 1, MAX_SUBSCHEMAS, "subschemas")?;
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    pub fn subschema(&mut self, value: &'a Value, at: &str) -> Result<Id> {
        self.enqueue(value, self.base, at)
    }

    fn enqueue(&mut self, value: &'a Value, base: &'a Value, at: &str) -> Result<Id> {
        if let Some(&id) = self.ids.get(&std::ptr::from_ref(value)) {
            return Ok(id);
        }
        let at = match at.len().checked_sub(PLACE_BYTES) {
            Some(cut) => format!("…{}", &at[at.ceil_char_boundary(cut)..]),
            None => at.into(),
        };
        let id = self.add(Node { at, ..Node::default() })?;
        self.ids.insert(value, id);
        self.queue.push((id, value, rebase(value, base)));
        Ok(id)
    }

    pub fn reference(&mut self, target: &str, at: &str) -> Result<Id> {
        let (value, base) = resolve(target, self.base)
            .ok_or_else(|| GrammarError::Reference { target: target.into(), at: at.into() })?;
        self.enqueue(value, base, target)
    }

    pub fn choice(&mut self, options: Vec<Id>, exclusive: bool, at: &str) -> Result<Id> {
        let choice = Some(Choice { options, exclusive });
        self.add(Node { at: at.into(), choice, ..Node::default() })
    }

    /// A node for just these values. Arrays and objects are spelled out as schemas, which lets
    /// them combine with other keywords. It recurses no deeper than `MAX_NESTING`.
    pub fn constants(&mut self, values: &'a [Value], at: &str) -> Result<Id> {
        let blank = |types| Node { at: at.into(), types: Some(types), ..Node::default() };
        let exactly = |count| Count { min: count, max: Some(count) };
        let (mut scalars, mut options) = (vec![], vec![]);
        for value in values {
            match value {
                Value::Array(items) => {
                    let mut node = Node { item_count: exactly(items.len()), ..blank(types::ARRAY) };
                    for item in items {
                        node.prefix_items.push(self.constants(std::slice::from_ref(item), at)?);
                    }
                    options.push(self.add(node)?);
                }
                Value::Object(members) => {
                    let mut node = blank(types::OBJECT);
                    for (name, member) in members {
                        let id = self.constants(std::slice::from_ref(member), at)?;
                        node.properties.get_or_insert_default().push((name, id));
                        node.required.push(name);
                    }
                    node.additional_properties = Some(self.add(blank(0))?);
                    options.push(self.add(node)?);
                }
                scalar => scalars.push(scalar),
            }
        }
        if !scalars.is_empty() || options.is_empty() {
            let scalar_types = types::ALL & !(types::ARRAY | types::OBJECT);
            options.push(self.add(Node { values: Some(scalars), ..blank(scalar_types) })?);
        }
        if let [only] = options[..] { Ok(only) } else { self.choice(options, false, at) }
    }
}

fn rebase<'a>(value: &'a Value, base: &'a Value) -> &'a Value {
    let id = value.get("$id").and_then(Value::as_str);
    if id.is_some_and(|id| !id.starts_with('#')) { value } else { base }
}

/// Follows a JSON pointer in a URI fragment, to its value and that value's base.
fn resolve<'a>(target: &str, mut base: &'a Value) -> Option<(&'a Value, &'a Value)> {
    let pointer = percent_decode(target.strip_prefix('#')?)?;
    let mut steps = pointer.split('/');
    steps.next().filter(|anchor| anchor.is_empty())?;
    let mut value = base;
    for step in steps {
        value = value.pointer(&format!("/{step}"))?;
        base = rebase(value, base);
    }
    Some((value, base))
}

fn percent_decode(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next()?);
    for part in parts {
        let (hex, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}
