//! Multiplies out `allOf`, `anyOf`, `oneOf` and `$ref`, one level of the value at a time.

use std::collections::HashSet;

use serde_json::Value;

use super::{Count, Id, Node, Schema, types};
use crate::error::Result;

/// One way to meet some subschemas: an option taken at every choice.
#[derive(Clone)]
pub struct Shape<'a> {
    schema: &'a Schema<'a>,
    /// The nodes whose own keywords all apply.
    pub ids: Vec<Id>,
    /// Each `oneOf` on the way, and the index of the option taken.
    taken: Vec<(Id, usize)>,
}

impl<'a> Schema<'a> {
    /// A value meets all of `ids` only if it has one of these shapes. The converse holds once a
    /// shape's rivals are ruled out.
    pub fn shapes(&'a self, ids: &[Id]) -> Result<Vec<Shape<'a>>> {
        let mut shapes = vec![];
        let blank = Shape { schema: self, ids: vec![], taken: vec![] };
        let mut partial = vec![(blank, Vec::from_iter(ids.iter().rev().copied()), HashSet::new())];
        'partial: while let Some((mut shape, mut pending, mut seen)) = partial.pop() {
            while let Some(id) = pending.pop() {
                self.budget.spend(1)?;
                if !seen.insert(id) {
                    continue;
                }
                let node = &self.nodes[id];
                pending.extend(node.all.iter().rev());
                if node.types.is_some() || node.hints != 0 {
                    shape.ids.push(id);
                }
                let Some(choice) = &node.choice else { continue };
                for (index, &option) in choice.options.iter().enumerate().rev() {
                    self.budget.spend(4 + pending.len() + seen.len())?;
                    let mut shape = shape.clone();
                    shape.taken.extend(choice.exclusive.then_some((id, index)));
                    partial.push((shape, [&pending[..], &[option]].concat(), seen.clone()));
                }
                continue 'partial;
            }
            shapes.push(shape);
        }
        Ok(shapes)
    }
}

impl<'a> Shape<'a> {
    pub fn nodes(&self) -> impl Iterator<Item = &'a Node<'a>> {
        self.ids.iter().map(|&id| &self.schema.nodes[id])
    }

    pub fn place(&self) -> &'a str {
        self.nodes().next().map_or("#", |node| &node.at)
    }

    /// Each option that a value of this shape must not also meet, after the `oneOf` that says so.
    pub fn rivals(&self) -> impl Iterator<Item = (Id, Id)> {
        self.taken.iter().flat_map(|&(id, taken)| {
            let options = self.schema.nodes[id].choice.iter().flat_map(|choice| &choice.options);
            options
                .enumerate()
                .filter(move |(i, _)| *i != taken)
                .map(move |(_, &rival)| (id, rival))
        })
    }

    pub fn valid_types(&self) -> u8 {
        self.nodes().filter_map(|node| node.types).fold(types::ALL, |all, types| all & types)
    }

    /// The types worth writing: `properties` alone asks for an object, though a string meets it.
    pub fn written_types(&self) -> u8 {
        let hints = self.nodes().fold(0, |hints, node| hints | node.hints);
        let untyped = self.nodes().all(|node| node.types.is_none());
        if untyped && hints != 0 { hints } else { self.valid_types() }
    }

    pub fn count(&self, of: fn(&Node) -> Count) -> Count {
        let min = self.nodes().map(|node| of(node).min).max().unwrap_or(0);
        Count { min, max: self.nodes().filter_map(|node| of(node).max).min() }
    }

    pub fn range(&self) -> (f64, f64) {
        let min = self.nodes().filter_map(|node| node.minimum).fold(f64::MIN, f64::max);
        (min, self.nodes().filter_map(|node| node.maximum).fold(f64::MAX, f64::min))
    }

    /// The scalars that every `enum` and `const` has, if there is any such keyword.
    pub fn values(&self) -> Result<Option<Vec<&'a Value>>> {
        let same = |a: &Value, b: &Value| a == b || (a.is_number() && a.as_f64() == b.as_f64());
        let mut lists = self.nodes().filter_map(|node| node.values.as_ref());
        let Some(mut values) = lists.next().cloned() else { return Ok(None) };
        self.schema.budget.spend(values.len())?;
        for list in lists {
            self.schema.budget.spend(values.len().saturating_mul(list.len()) / 8)?;
            values.retain(|value| list.iter().any(|other| same(value, other)));
        }
        Ok(Some(values))
    }

    /// How many leading items have a schema of their own.
    pub fn tuple_length(&self) -> usize {
        self.nodes().map(|node| node.prefix_items.len()).max().unwrap_or(0)
    }

    pub fn item(&self, index: usize) -> Vec<Id> {
        self.nodes()
            .filter_map(|node| node.prefix_items.get(index).copied().or(node.items))
            .collect()
    }

    pub fn required(&self) -> impl Iterator<Item = &'a str> {
        self.nodes().flat_map(|node| node.required.iter().copied())
    }

    /// The properties that it names, in order, with repeats.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        let listed = self.nodes().flat_map(|node| node.properties.iter().flatten());
        listed.map(|(name, _)| *name).chain(self.required())
    }

    /// Whether properties that it does not name are written. They are valid by default, but a
    /// small model that may invent them seldom stops.
    pub fn is_open(&self) -> bool {
        let invites = |node: &Node| {
            node.additional_properties.is_some() || !node.pattern_properties.is_empty()
        };
        self.nodes().any(invites) || self.nodes().all(|node| node.properties.is_none())
    }
}
