//! The rules of an object: its named properties in order, then any others.

use std::collections::HashSet;

use super::Compiler;
use super::rules::Symbol;
use crate::error::{GrammarError, Result};
use crate::lexemes::Expr;
use crate::limits::{MAX_KEY_PATTERNS, MAX_MEMBERS, within};
use crate::schema::{Count, Id, Shape};

impl<'a> Compiler<'a> {
    pub(super) fn object(&mut self, symbol: Symbol, shape: &Shape<'a>) -> Result<()> {
        let count = shape.count(|node| node.property_count);
        let required = HashSet::<_>::from_iter(shape.required());
        if count.is_empty() || count.max.is_some_and(|max| max < required.len()) {
            return Ok(());
        }
        let naming = Vec::from_iter(shape.nodes().filter_map(|node| node.property_names));
        let keys = self.lexemes.texts(self.schema, &naming)?;
        let mut names = self.names(shape, &naming)?;
        if count.max == Some(required.len()) {
            names.retain(|name| required.contains(name));
        }
        let refuse = |keyword, why| Err(GrammarError::unsupported(keyword, shape.place(), why));
        if count.min > required.len().max(1) {
            return refuse("minProperties", "it is above both 1 and the number required");
        }
        if count.max.is_some_and(|max| max < names.len()) {
            return refuse("maxProperties", "it limits which optional properties go together");
        }
        self.count_alternatives(names.len() - required.len())?;

        let [open, colon] = [self.mark("{")?, self.mark(":")?];
        let [comma, close] = [self.mark(",")?, self.mark("}")?];
        // What remains of the object when no property has been written yet, and when one has.
        let (mut first, mut rest) = (self.rules.symbol(None)?, self.rules.either(&[&[close]])?);
        if count.min == 0 {
            self.rules.add(first, &[close]);
        }
        let room = count.max.map(|max| max - names.len());
        if shape.is_open() && room != Some(0) {
            let other = self.other_property(shape, keys, &names)?;
            let count = Count { min: 0, max: room.map(|room| room - 1) };
            let more = self.rules.repeat(&[comma, other], count)?;
            self.rules.add(first, &[other, more, close]);
            self.rules.add(rest, &[comma, other, more, close]);
        }
        for name in names.into_iter().rev() {
            let (after_none, after_some) = (self.rules.symbol(None)?, self.rules.symbol(None)?);
            if naming.is_empty() || self.lexemes.includes(keys, name)? {
                let key = self.lexemes.spelled(name);
                let key = self.rules.terminal(self.lexemes.quoted(key))?;
                let ids = self.property(shape, name)?;
                let parts = [comma, key, colon, self.value(ids)?, rest];
                self.rules.add(after_none, &parts[1..]);
                self.rules.add(after_some, &parts);
            }
            if !required.contains(name) {
                self.rules.add(after_none, &[first]);
                self.rules.add(after_some, &[rest]);
            }
            (first, rest) = (after_none, after_some);
        }
        self.rules.add(symbol, &[open, first]);
        Ok(())
    }

    /// An `enum` of keys counts as names, so that none of them can be written over and over.
    fn names(&mut self, shape: &Shape<'a>, naming: &[Id]) -> Result<Vec<&'a str>> {
        let mut names = Vec::from_iter(shape.names());
        if shape.is_open() {
            for keys in self.schema.shapes(naming)? {
                names.extend(keys.values()?.into_iter().flatten().filter_map(|key| key.as_str()));
            }
        }
        self.schema.budget.spend(names.iter().map(|name| 1 + name.len() / 8).sum())?;
        let mut seen = HashSet::new();
        names.retain(|&name| seen.insert(name));
        within(names.len(), MAX_MEMBERS, "properties in an object")?;
        Ok(names)
    }

    /// The subschemas that apply to one property.
    pub(super) fn property(&mut self, shape: &Shape<'a>, name: &str) -> Result<Vec<Id>> {
        let mut ids = vec![];
        for node in shape.nodes() {
            let (before, listed) = (ids.len(), node.properties.as_deref().unwrap_or_default());
            self.schema.budget.spend(1 + listed.len() / 16)?;
            ids.extend(listed.iter().find(|(key, _)| *key == name).map(|(_, id)| id));
            for &(pattern, id) in &node.pattern_properties {
                let keys = self.lexemes.pattern(pattern, "patternProperties", &node.at)?;
                ids.extend(self.lexemes.includes(keys, name)?.then_some(id));
            }
            if ids.len() == before {
                ids.extend(node.additional_properties);
            }
        }
        Ok(ids)
    }

    /// A property that is not named. Its key matches one of the `patternProperties`, or none.
    fn other_property(&mut self, shape: &Shape<'a>, keys: Expr, names: &[&str]) -> Result<Symbol> {
        let mut patterns = vec![];
        for node in shape.nodes() {
            for &(pattern, _) in &node.pattern_properties {
                let matching = self.lexemes.pattern(pattern, "patternProperties", &node.at)?;
                patterns.push((pattern, matching));
            }
        }
        within(patterns.len(), MAX_KEY_PATTERNS, "`patternProperties` in an object")?;
        let named = Vec::from_iter(names.iter().map(|name| self.lexemes.spelled(name)));
        let unnamed = self.lexemes.without(keys, &named);
        let (symbol, colon) = (self.rules.symbol(None)?, self.mark(":")?);
        let mut kinds = Vec::from_iter(patterns.iter().map(|&(pattern, on)| (Some(pattern), on)));
        // Whoever gives patterns and no `additionalProperties` is after keys that match.
        if patterns.is_empty() || shape.nodes().any(|node| node.additional_properties.is_some()) {
            kinds.push((None, unnamed));
        }
        for (chosen, matching) in kinds {
            self.schema.budget.spend(patterns.len() + shape.ids.len())?;
            let ids = Vec::from_iter(shape.nodes().filter_map(|node| {
                let own = node.pattern_properties.iter().find(|(it, _)| Some(*it) == chosen);
                own.map(|&(_, id)| id).or(node.additional_properties)
            }));
            if ids.iter().any(|&id| self.schema.is_false(id)) {
                continue;
            }
            let others = patterns.iter().filter(|(pattern, _)| Some(*pattern) != chosen);
            let text = self.lexemes.and(&[unnamed, matching]);
            let text = self.lexemes.without(text, &Vec::from_iter(others.map(|&(_, on)| on)));
            let key = self.lexemes.quoted(text);
            if let Some(key) = self.terminal(key)? {
                let value = self.value(ids)?;
                self.rules.add(symbol, &[key, colon, value]);
            }
        }
        Ok(symbol)
    }
}
