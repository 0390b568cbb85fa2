//! JSON's scalars as regular expressions over their text.

mod dialect;
mod formats;
mod numbers;
mod pattern;
mod scalars;
mod strings;

use std::collections::HashMap;

use llguidance::api::SkipSpec;
pub use llguidance::derivre::ExprRef as Expr;
use llguidance::derivre::RegexAst;
use llguidance::derivre::raw::RelevanceCache;
use llguidance::earley::lexerspec::LexerSpec;

pub use formats::Format;

use crate::error::{GrammarError, Result};
use crate::limits::{Budget, MAX_STEPS};
use crate::schema::Count;

pub struct Lexemes<'a> {
    pub spec: LexerSpec,
    budget: &'a Budget,
    /// How much of the builder's own count of its work has been put on the budget.
    charged: u64,
    parsed: HashMap<String, Expr>,
    patterns: HashMap<&'a str, Expr>,
    possible: HashMap<Expr, bool>,
}

impl<'a> Lexemes<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        let mut spec = LexerSpec::new().expect("it only allocates");
        let space = SkipSpec::once(RegexAst::Byte(b' '));
        spec.setup_lexeme_class_with_skip(space).expect("a byte is an expression");
        // Many vocabularies begin a word, and so a reply, with a space.
        spec.allow_initial_skip = true;
        let (parsed, patterns, possible) = Default::default();
        Self { spec, budget, charged: 0, parsed, patterns, possible }
    }

    /// Whether any text matches.
    pub fn is_possible(&mut self, expr: Expr) -> Result<bool> {
        let cost = self.spec.cost();
        self.budget.spend((cost - std::mem::replace(&mut self.charged, cost)) as usize)?;
        let set = self.spec.regex_builder.exprset();
        if expr == Expr::NO_MATCH || set.is_positive(expr) {
            return Ok(expr != Expr::NO_MATCH);
        }
        if let Some(&known) = self.possible.get(&expr) {
            return Ok(known);
        }
        let mut scratch = set.clone();
        let fuel = MAX_STEPS as u64 / 4;
        let found = RelevanceCache::new().is_non_empty_limited(&mut scratch, expr, fuel);
        let found = found.map_err(|_| GrammarError::TooComplex)?;
        self.budget.spend((scratch.cost() - cost) as usize + set.num_bytes() / 1024)?;
        self.possible.insert(expr, found);
        Ok(found)
    }

    fn make(&mut self, ast: RegexAst) -> Expr {
        self.spec.regex_builder.mk(&ast).expect("only this crate's own expressions are parsed here")
    }

    fn regex(&mut self, source: &str) -> Expr {
        if let Some(&expr) = self.parsed.get(source) {
            return expr;
        }
        let expr = self.make(RegexAst::Regex(source.into()));
        self.parsed.insert(source.into(), expr);
        expr
    }

    pub fn literal(&mut self, text: &str) -> Expr {
        self.make(RegexAst::Literal(text.into()))
    }

    pub fn and(&mut self, parts: &[Expr]) -> Expr {
        self.make(RegexAst::And(asts(parts)))
    }

    pub fn or(&mut self, parts: &[Expr]) -> Expr {
        self.make(RegexAst::Or(asts(parts)))
    }

    fn concat(&mut self, parts: &[Expr]) -> Expr {
        self.make(RegexAst::Concat(asts(parts)))
    }

    pub fn without(&mut self, expr: Expr, excluded: &[Expr]) -> Expr {
        let others = self.make(RegexAst::Not(Box::new(RegexAst::Or(asts(excluded)))));
        self.and(&[expr, others])
    }

    fn repeat(&mut self, expr: Expr, count: Count) -> Expr {
        if count.is_empty() {
            return Expr::NO_MATCH;
        }
        let max = count.max.map_or(u32::MAX, |max| max as u32);
        self.make(RegexAst::Repeat(Box::new(RegexAst::ExprRef(expr)), count.min as u32, max))
    }
}

fn asts(parts: &[Expr]) -> Vec<RegexAst> {
    parts.iter().copied().map(RegexAst::ExprRef).collect()
}
