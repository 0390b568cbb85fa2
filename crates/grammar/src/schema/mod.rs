//! A schema as a graph of checked subschemas.

mod keywords;
mod read;
mod shape;

use serde_json::Value;

pub use read::parse;
pub use shape::Shape;

use crate::error::Result;
use crate::lexemes::Format;
use crate::limits::Budget;

/// An index of a node. A list of them means all at once, so the empty list is any value.
pub type Id = usize;
pub const ROOT: Id = 0;

/// JSON's types, as bits. `NUMBER` includes `INTEGER`.
pub mod types {
    pub const NULL: u8 = 1;
    pub const BOOLEAN: u8 = 2;
    pub const INTEGER: u8 = 4;
    pub const FRACTION: u8 = 8;
    pub const NUMBER: u8 = INTEGER | FRACTION;
    pub const STRING: u8 = 16;
    pub const ARRAY: u8 = 32;
    pub const OBJECT: u8 = 64;
    pub const ALL: u8 = 127;
}

pub struct Schema<'a> {
    nodes: Vec<Node<'a>>,
    pub budget: Budget,
}

impl Schema<'_> {
    pub fn place(&self, id: Id) -> &str {
        &self.nodes[id].at
    }

    /// What a node stands for, if it is only a `$ref` or the like.
    pub fn unalias(&self, mut id: Id) -> Result<Id> {
        while let Node { all, types: None, hints: 0, .. } = &self.nodes[id]
            && let [target] = all[..]
        {
            self.budget.spend(1)?;
            id = target;
        }
        Ok(id)
    }

    pub fn is_false(&self, id: Id) -> bool {
        self.nodes[id].types == Some(0)
    }
}

#[derive(Default)]
pub struct Node<'a> {
    pub at: String,
    /// From `allOf` and `$ref`, and a node of its own for each choice.
    all: Vec<Id>,
    choice: Option<Choice>,
    types: Option<u8>,
    /// The types that the keywords below are about.
    hints: u8,
    /// The scalars of an `enum` or a `const`.
    pub values: Option<Vec<&'a Value>>,

    /// Inclusive, as `maximum` is.
    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
    pub multiple_of: Option<f64>,

    pub length: Count,
    pub pattern: Option<&'a str>,
    pub format: Option<Format>,

    pub item_count: Count,
    pub prefix_items: Vec<Id>,
    pub items: Option<Id>,

    pub property_count: Count,
    pub properties: Option<Vec<(&'a str, Id)>>,
    pub required: Vec<&'a str>,
    pub pattern_properties: Vec<(&'a str, Id)>,
    pub additional_properties: Option<Id>,
    pub property_names: Option<Id>,
}

struct Choice {
    options: Vec<Id>,
    /// `oneOf`, as opposed to `anyOf`.
    exclusive: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Count {
    pub min: usize,
    pub max: Option<usize>,
}

impl Count {
    pub fn is_empty(self) -> bool {
        self.max.is_some_and(|max| max < self.min)
    }
}
