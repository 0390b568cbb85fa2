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

/// To follow an intersection, llguidance tries every combination of its parts' branches, and
/// counts the cost only afterwards.
const MAX_BRANCHES: usize = 20_000;

pub struct Lexemes<'a> {
    pub spec: LexerSpec,
    budget: &'a Budget,
    /// How much of the builder's own count of its work has been put on the budget.
    charged: u64,
    parsed: HashMap<String, Expr>,
    patterns: HashMap<&'a str, Expr>,
    possible: HashMap<Expr, bool>,
    /// About how many ways an expression has to take one character, where that is above 1.
    branches: HashMap<Expr, usize>,
}

impl<'a> Lexemes<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        let mut spec = LexerSpec::new().expect("it only allocates");
        let space = SkipSpec::once(RegexAst::Byte(b' '));
        spec.setup_lexeme_class_with_skip(space).expect("a byte is an expression");
        // Many vocabularies begin a word, and so a reply, with a space.
        spec.allow_initial_skip = true;
        let (parsed, patterns, possible, branches) = Default::default();
        Self { spec, budget, charged: 0, parsed, patterns, possible, branches }
    }

    /// Whether any text matches.
    pub fn is_possible(&mut self, expr: Expr) -> Result<bool> {
        let cost = self.spec.cost();
        self.budget.spend((cost - std::mem::replace(&mut self.charged, cost)) as usize)?;
        if self.branches(expr) > MAX_BRANCHES {
            return Err(GrammarError::TooComplex);
        }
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
        let expr = self.spec.regex_builder.mk(&ast).expect("only our own expressions are parsed");
        let parts = ast.get_args().iter().map(|part| match part {
            RegexAst::ExprRef(part) => self.branches(*part),
            _ => 1,
        });
        let branches = match ast {
            RegexAst::And(_) => parts.fold(1, usize::saturating_mul),
            _ => parts.max().unwrap_or(1),
        };
        if !self.branches.contains_key(&expr) {
            self.note_branches(expr, branches);
        }
        expr
    }

    fn branches(&self, expr: Expr) -> usize {
        self.branches.get(&expr).copied().unwrap_or(1)
    }

    fn note_branches(&mut self, expr: Expr, branches: usize) {
        if branches > self.branches(expr) && ![Expr::NO_MATCH, Expr::EMPTY_STRING].contains(&expr) {
            self.branches.insert(expr, branches);
        }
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
        let excluded = RegexAst::ExprRef(self.or(excluded));
        let others = self.make(RegexAst::Not(Box::new(excluded)));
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
