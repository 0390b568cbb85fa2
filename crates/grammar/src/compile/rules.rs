//! A context-free grammar, from which rules that can never finish are dropped.

use std::collections::{HashMap, HashSet};

use llguidance::derivre::RegexAst;
use llguidance::earley::lexerspec::LexerSpec;
use llguidance::earley::{Grammar, SymbolProps};

use crate::error::{GrammarError, Result};
use crate::lexemes::Expr;
use crate::limits::{MAX_SYMBOLS, within};
use crate::schema::Count;

pub type Symbol = usize;

#[derive(Default)]
pub struct Rules<'a> {
    symbols: Vec<Definition<'a>>,
    terminals: HashMap<Expr, Symbol>,
}

#[derive(Default)]
struct Definition<'a> {
    at: Option<&'a str>,
    terminal: Option<Expr>,
    options: Vec<Vec<Symbol>>,
}

impl<'a> Rules<'a> {
    pub fn symbol(&mut self, at: Option<&'a str>) -> Result<Symbol> {
        within(self.symbols.len() + 1, MAX_SYMBOLS, "grammar symbols")?;
        self.symbols.push(Definition { at, ..Definition::default() });
        Ok(self.symbols.len() - 1)
    }

    pub fn terminal(&mut self, expr: Expr) -> Result<Symbol> {
        if let Some(&symbol) = self.terminals.get(&expr) {
            return Ok(symbol);
        }
        let symbol = self.symbol(None)?;
        self.symbols[symbol].terminal = Some(expr);
        self.terminals.insert(expr, symbol);
        Ok(symbol)
    }

    pub fn add(&mut self, symbol: Symbol, parts: &[Symbol]) {
        self.symbols[symbol].options.push(parts.into());
    }

    pub fn either(&mut self, options: &[&[Symbol]]) -> Result<Symbol> {
        let symbol = self.symbol(None)?;
        options.iter().for_each(|parts| self.add(symbol, parts));
        Ok(symbol)
    }

    /// Counts are built by doubling, so a large one takes few symbols.
    pub fn repeat(&mut self, parts: &[Symbol], Count { min, max }: Count) -> Result<Symbol> {
        let one = self.either(&[parts])?;
        let mut sequence = vec![];
        let mut power = one;
        for bit in 0..usize::BITS - min.leading_zeros() {
            sequence.extend((min >> bit & 1 == 1).then_some(power));
            power = self.either(&[&[power, power]])?;
        }
        sequence.push(match max {
            Some(max) => self.at_most(one, max - min)?,
            None => {
                let many = self.either(&[&[]])?;
                self.add(many, &[many, one]);
                many
            }
        });
        self.either(&[&sequence])
    }

    fn at_most(&mut self, one: Symbol, count: usize) -> Result<Symbol> {
        if count == 0 {
            return self.either(&[&[]]);
        }
        if count.is_multiple_of(2) {
            let rest = self.at_most(one, count - 1)?;
            return self.either(&[&[], &[one, rest]]);
        }
        let two = self.either(&[&[one, one]])?;
        let pairs = self.at_most(two, count / 2)?;
        self.either(&[&[pairs], &[pairs, one]])
    }

    pub fn finish(self, root: Symbol, mut spec: LexerSpec) -> Result<(Grammar, LexerSpec)> {
        let finite = self.finite();
        if !finite[root] {
            return Err(self.blame(root, &finite));
        }
        let mut grammar = Grammar::new(None);
        let mut fresh = |name: String| grammar.fresh_symbol_ext(&name, SymbolProps::default());
        let start = fresh("start".into());
        let ids = Vec::from_iter((0..self.symbols.len()).map(|symbol| fresh(symbol.to_string())));
        grammar.add_rule(start, vec![ids[root]]).expect("the start is no terminal");
        for (definition, &id) in self.symbols.iter().zip(&ids) {
            if let Some(expr) = definition.terminal {
                let regex = RegexAst::ExprRef(expr);
                spec.add_greedy_lexeme(String::new(), regex, false, None, usize::MAX)
                    .and_then(|lexeme| grammar.make_terminal(id, lexeme, &spec))
                    .expect("the expression is built, and the symbol is new");
            }
            for parts in &definition.options {
                if parts.iter().all(|&part| finite[part]) {
                    let parts = parts.iter().map(|&part| ids[part]).collect();
                    grammar.add_rule(id, parts).expect("terminals have no rules");
                }
            }
        }
        Ok((grammar, spec))
    }

    /// Which symbols have a text that ends.
    fn finite(&self) -> Vec<bool> {
        let mut ready = Vec::from_iter(self.terminals.values().copied());
        // For each rule, its symbol and how many of its parts are not yet known to be finite.
        let mut waiting = vec![];
        let mut uses = vec![vec![]; self.symbols.len()];
        for (symbol, definition) in self.symbols.iter().enumerate() {
            for parts in &definition.options {
                parts.iter().for_each(|&part| uses[part].push(waiting.len()));
                waiting.push((symbol, parts.len()));
                ready.extend(parts.is_empty().then_some(symbol));
            }
        }
        let mut finite = vec![false; self.symbols.len()];
        while let Some(symbol) = ready.pop() {
            finite[symbol] = true;
            for rule in std::mem::take(&mut uses[symbol]) {
                let (owner, unknown) = &mut waiting[rule];
                *unknown -= 1;
                ready.extend((*unknown == 0).then_some(*owner));
            }
        }
        finite
    }

    /// Follows what keeps `symbol` from finishing, to the innermost subschema.
    fn blame(&self, mut symbol: Symbol, finite: &[bool]) -> GrammarError {
        let mut at = "#";
        let mut seen = HashSet::new();
        while seen.insert(symbol) {
            let definition = &self.symbols[symbol];
            at = definition.at.unwrap_or(at);
            // Where a part is optional, the rule without it is the last.
            let mut parts = definition.options.last().into_iter().flatten();
            match parts.find(|&&part| !finite[part]) {
                Some(&part) => symbol = part,
                None => return GrammarError::Unsatisfiable { at: at.into() },
            }
        }
        GrammarError::Cycle { at: at.into() }
    }
}
