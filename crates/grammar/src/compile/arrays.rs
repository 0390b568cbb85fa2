//! The rules of an array: a tuple's positions, then any number of one kind of item.

use super::Compiler;
use super::rules::Symbol;
use crate::error::Result;
use crate::limits::{MAX_MEMBERS, within};
use crate::schema::{Count, Shape};

impl<'a> Compiler<'a> {
    pub(super) fn array(&mut self, symbol: Symbol, shape: &Shape<'a>) -> Result<()> {
        let count = shape.count(|node| node.item_count);
        if count.is_empty() {
            return Ok(());
        }
        within(shape.tuple_length(), MAX_MEMBERS, "positions in a tuple")?;
        let [open, comma, close] = [self.mark("[")?, self.mark(",")?, self.mark("]")?];
        // The first item is always a position, since it has no comma.
        let positions = shape.tuple_length().max(1).min(count.max.unwrap_or(usize::MAX));
        let max = count.max.map(|max| max - positions);
        let mut rest = close;
        if max != Some(0) {
            let item = self.value(shape.item(positions))?;
            let min = count.min.saturating_sub(positions);
            let items = self.rules.repeat(&[comma, item], Count { min, max })?;
            rest = self.rules.either(&[&[items, close]])?;
        }
        for index in (0..positions).rev() {
            let parts = [comma, self.value(shape.item(index))?, rest];
            rest = self.rules.either(&[&parts[usize::from(index == 0)..]])?;
            if index >= count.min {
                self.rules.add(rest, &[close]);
            }
        }
        self.rules.add(symbol, &[open, rest]);
        Ok(())
    }
}
