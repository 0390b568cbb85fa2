//! A model's tokens, arranged once for every schema.

use std::sync::Arc;

use llguidance::api::ParserLimits;
use llguidance::earley::{Parser, SlicedBiasComputer, perf::ParserPerfCounters};
use llguidance::toktrie::{ApproximateTokEnv, INVALID_TOKEN, TokEnv, TokRxInfo, TokTrie};

use crate::compile::compile;
use crate::constraint::Constraint;
use crate::error::{GrammarError, Result};

// The trie packs its sizes into bit fields, and panics when one overflows.
const MAX_TOKENS: usize = 1 << 20;
const MAX_BYTES: usize = 4_000_000;
const MAX_TOKEN_BYTES: usize = 512;

/// Tokens of plain text, which inside a string are allowed in bulk.
const SLICES: [&str; 3] =
    [r#"[^"\\\x00-\x1F]{1,10}"#, r#"[^"\\\x00-\x1F]{1,30}"#, r#"[^"\\\x00-\x1F]+"#];

#[derive(Clone)]
pub struct Vocabulary {
    pub(crate) tokens: TokEnv,
    pub(crate) slices: Arc<SlicedBiasComputer>,
    pub(crate) ends: Arc<[u32]>,
}

impl Vocabulary {
    /// `bytes` holds every token's bytes end to end. A token of length 0 is never allowed, unless
    /// it is one of the `ends`, which end a reply and are never text.
    pub fn new(bytes: &[u8], lengths: &[u32], ends: &[u32]) -> Result<Self> {
        let refuse = |why| Err(GrammarError::Vocabulary(why));
        if lengths.len() > MAX_TOKENS || bytes.len() > MAX_BYTES {
            return refuse("is too large");
        }
        if lengths.iter().map(|&length| u64::from(length)).sum::<u64>() != bytes.len() as u64 {
            return refuse("has lengths that do not add up to its bytes");
        }
        if ends.is_empty() || ends.iter().any(|&end| end as usize >= lengths.len()) {
            return refuse("lacks a token that ends a reply");
        }
        let mut rest = bytes;
        let mut words = Vec::with_capacity(lengths.len());
        for &length in lengths {
            let word;
            (word, rest) = rest.split_at(length as usize);
            // No UTF-8 has the byte with which llguidance marks its own tokens.
            let usable = word.len() <= MAX_TOKEN_BYTES && !word.contains(&0xFF);
            words.push(if usable { word.to_vec() } else { vec![] });
        }
        ends.iter().for_each(|&end| words[end as usize].clear());

        let trie = TokTrie::from(&TokRxInfo::new(words.len() as u32, INVALID_TOKEN), &words);
        let tokens: TokEnv = Arc::new(ApproximateTokEnv::new(trie));
        let slices = SlicedBiasComputer::new(&tokens, &SLICES.map(String::from));
        let slices = Arc::new(slices.expect("the slices are valid, and nest"));
        Ok(Self { tokens, slices, ends: ends.into() })
    }

    /// Follows one reply, from its start.
    pub fn constrain(&self, schema_json: &str) -> Result<Constraint> {
        let (grammar, mut lexemes) = compile(schema_json)?;
        lexemes.add_extra_lexemes(&self.slices.extra_lexemes());
        let limits = ParserLimits {
            max_items_in_row: 20_000,
            step_max_items: 200_000,
            initial_lexer_fuel: 2_000_000,
            step_lexer_fuel: 2_000_000,
            precompute_large_lexemes: false,
            ..ParserLimits::default()
        };
        let counters = Arc::new(ParserPerfCounters::new());
        let parser = grammar
            .compile(lexemes, &limits)
            .and_then(|grammar| Parser::new(self.tokens.clone(), grammar.into(), limits, counters))
            .map_err(|_| GrammarError::TooComplex)?;
        let mut constraint = Constraint::new(self.clone(), parser);
        // A schema that fails at its first token does so here, before a prompt is computed.
        constraint.allowed()?;
        Ok(constraint)
    }
}
