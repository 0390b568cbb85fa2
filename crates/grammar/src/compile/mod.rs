//! From a schema to a grammar. Values wait in a queue, so no depth of them reaches the stack.

mod arrays;
mod objects;
mod overlap;
mod rules;

use std::collections::HashMap;

use llguidance::earley::Grammar;
use llguidance::earley::lexerspec::LexerSpec;

use crate::error::Result;
use crate::lexemes::{Expr, Lexemes};
use crate::limits::{MAX_ALTERNATIVES, within};
use crate::schema::{self, Id, ROOT, Schema, Shape, types};
use rules::{Rules, Symbol};

pub fn compile(schema_json: &str) -> Result<(Grammar, LexerSpec)> {
    let json = schema::parse(schema_json)?;
    let schema = &Schema::read(&json)?;
    let (rules, values, shapes, choices, queue) = Default::default();
    let lexemes = Lexemes::new(&schema.budget);
    let mut compiler =
        Compiler { schema, lexemes, rules, values, shapes, choices, queue, alternatives: 0 };
    let root = compiler.value(vec![ROOT])?;
    while let Some((symbol, ids)) = compiler.queue.pop() {
        let mut options = vec![];
        for shape in schema.shapes(&ids)? {
            compiler.refuse_overlap(&shape)?;
            options.push(compiler.shape(&shape)?);
        }
        let choice = compiler.choice(options)?;
        compiler.rules.add(symbol, &[choice]);
    }
    compiler.rules.finish(root, compiler.lexemes.spec)
}

struct Compiler<'a> {
    schema: &'a Schema<'a>,
    lexemes: Lexemes<'a>,
    rules: Rules<'a>,
    values: HashMap<Vec<Id>, Symbol>,
    shapes: HashMap<Vec<Id>, Symbol>,
    choices: HashMap<Vec<Symbol>, Symbol>,
    queue: Vec<(Symbol, Vec<Id>)>,
    alternatives: usize,
}

impl<'a> Compiler<'a> {
    /// A value that meets all of `ids`. Its rules come later, which is what lets it recur.
    fn value(&mut self, ids: Vec<Id>) -> Result<Symbol> {
        self.schema.budget.spend(ids.len())?;
        let ids = ids.into_iter().map(|id| self.schema.unalias(id)).collect::<Result<Vec<_>>>()?;
        if let Some(&symbol) = self.values.get(&ids) {
            return Ok(symbol);
        }
        let symbol = self.rules.symbol(ids.first().map(|&id| self.schema.place(id)))?;
        self.values.insert(ids.clone(), symbol);
        self.queue.push((symbol, ids));
        Ok(symbol)
    }

    fn choice(&mut self, options: Vec<Symbol>) -> Result<Symbol> {
        if let [only] = options[..] {
            return Ok(only);
        }
        if let Some(&symbol) = self.choices.get(&options) {
            return Ok(symbol);
        }
        self.count_alternatives(options.len())?;
        let any = self.rules.symbol(None)?;
        options.iter().for_each(|&option| self.rules.add(any, &[option]));
        // However many options match a text, the parser then advances each user of them once.
        let symbol = self.rules.either(&[&[any]])?;
        self.choices.insert(options, symbol);
        Ok(symbol)
    }

    fn count_alternatives(&mut self, more: usize) -> Result<()> {
        self.alternatives += more;
        within(self.alternatives, MAX_ALTERNATIVES, "alternatives and optional properties")
    }

    fn shape(&mut self, shape: &Shape<'a>) -> Result<Symbol> {
        if let Some(&symbol) = self.shapes.get(&shape.ids) {
            return Ok(symbol);
        }
        let symbol = self.rules.symbol(None)?;
        self.shapes.insert(shape.ids.clone(), symbol);
        let scalars = self.lexemes.scalars(shape)?;
        if let Some(scalars) = self.terminal(scalars)? {
            self.rules.add(symbol, &[scalars]);
        }
        if shape.written_types() & types::ARRAY != 0 {
            self.array(symbol, shape)?;
        }
        if shape.written_types() & types::OBJECT != 0 {
            self.object(symbol, shape)?;
        }
        Ok(symbol)
    }

    /// Nothing if no text matches, since a model must not be led where it cannot go on.
    fn terminal(&mut self, expr: Expr) -> Result<Option<Symbol>> {
        self.lexemes.is_possible(expr)?.then(|| self.rules.terminal(expr)).transpose()
    }

    fn mark(&mut self, text: &str) -> Result<Symbol> {
        let expr = self.lexemes.literal(text);
        self.rules.terminal(expr)
    }
}
