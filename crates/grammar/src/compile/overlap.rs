//! `oneOf` is `anyOf` wherever no value that is written for one option can meet another.

use super::Compiler;
use crate::error::{GrammarError, Result};
use crate::schema::{Id, Shape, types};

/// How far into a value to look for what tells two options apart.
const DEPTH: usize = 4;

impl<'a> Compiler<'a> {
    pub(super) fn refuse_overlap(&mut self, shape: &Shape<'a>) -> Result<()> {
        for (one_of, rival) in shape.rivals() {
            for both in self.schema.shapes(&[&shape.ids[..], &[rival]].concat())? {
                let mut types = shape.written_types() & both.valid_types();
                if !shape.is_open() && self.needs_more_names(&both, shape)? {
                    types &= !types::OBJECT;
                }
                if self.may_have_value(&both, types, DEPTH)? {
                    let reason = "one value may meet two of its options, which `anyOf` would allow";
                    let at = self.schema.place(one_of);
                    return Err(GrammarError::unsupported("oneOf", at, reason));
                }
            }
        }
        Ok(())
    }

    fn needs_more_names(&self, both: &Shape, shape: &Shape) -> Result<bool> {
        let pairs = both.required().count().saturating_mul(shape.names().count());
        self.schema.budget.spend(pairs / 16)?;
        Ok(both.required().any(|needed| shape.names().all(|name| name != needed)))
    }

    /// False only if it certainly has none.
    fn may_have_value(&mut self, shape: &Shape<'a>, types: u8, depth: usize) -> Result<bool> {
        Ok(self.lexemes.may_have_scalar(shape, types)?
            || (types & types::ARRAY != 0 && self.may_have_array(shape, depth)?)
            || (types & types::OBJECT != 0 && self.may_have_object(shape, depth)?))
    }

    fn may_have_array(&mut self, shape: &Shape<'a>, depth: usize) -> Result<bool> {
        let count = shape.count(|node| node.item_count);
        for index in 0..count.min.min(shape.tuple_length() + 1) {
            if !self.may_have_member(&shape.item(index), depth)? {
                return Ok(false);
            }
        }
        Ok(!count.is_empty())
    }

    fn may_have_object(&mut self, shape: &Shape<'a>, depth: usize) -> Result<bool> {
        for name in shape.required() {
            let ids = self.property(shape, name)?;
            if !self.may_have_member(&ids, depth)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn may_have_member(&mut self, ids: &[Id], depth: usize) -> Result<bool> {
        let Some(depth) = depth.checked_sub(1) else { return Ok(true) };
        for shape in self.schema.shapes(ids)? {
            if self.may_have_value(&shape, shape.valid_types(), depth)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
