//! The tokenizer, and the tokens that mean something other than text.

use sotto_text::{Token, Tokenizer};

use crate::config::{Config, Generation};
use crate::{Language, LoadError};

/// English-only checkpoints have one token fewer than this.
const SMALLEST_MULTILINGUAL: usize = 51_865;

/// Ids come in this order: text, `end`, the other control tokens, then timestamps.
pub struct Vocabulary {
    pub tokenizer: Tokenizer,
    pub size: usize,
    pub end: Token,
    pub start: Token,
    pub previous: Token,
    pub transcribe: Token,
    pub translate: Token,
    pub no_speech: Token,
    pub no_timestamps: Token,
    /// Empty for an English-only model.
    pub languages: Vec<(Language, Token)>,
    pub suppressed: Vec<Token>,
    pub suppressed_first: Vec<Token>,
    /// The latest that the first timestamp may be, in steps.
    pub latest_start: Token,
}

impl Vocabulary {
    pub fn new(json: &str, config: &Config, generation: &Generation) -> Result<Self, LoadError> {
        let (tokenizer, size) = (Tokenizer::from_json(json.as_bytes())?, config.vocab_size);
        let find = |spelling: &str| tokenizer.control(spelling).filter(|&id| (id as usize) < size);
        let control = |spelling| find(spelling).ok_or(LoadError::ControlToken(spelling));
        let known = |ids: &Option<Vec<i64>>| {
            let ids = ids.iter().flatten().filter(|id| (0..size as i64).contains(id));
            ids.map(|&id| id as Token).collect()
        };
        let multilingual = generation.is_multilingual.unwrap_or(size >= SMALLEST_MULTILINGUAL);
        let languages = Language::all()
            .filter(|_| multilingual)
            .filter_map(|language| Some((language, find(&format!("<|{}|>", language.code))?)));
        let (end, no_timestamps) = (control("<|endoftext|>")?, control("<|notimestamps|>")?);
        if no_timestamps < end {
            return Err(LoadError::ControlToken("<|notimestamps|> after <|endoftext|>"));
        }
        Ok(Self {
            size,
            end,
            start: control("<|startoftranscript|>")?,
            previous: control("<|startofprev|>")?,
            transcribe: control("<|transcribe|>")?,
            translate: control("<|translate|>")?,
            no_speech: control("<|nocaptions|>").or_else(|_| control("<|nospeech|>"))?,
            no_timestamps,
            languages: languages.collect(),
            suppressed: known(&generation.suppress_tokens),
            suppressed_first: known(&generation.begin_suppress_tokens),
            latest_start: generation.max_initial_timestamp_index.unwrap_or(50),
            tokenizer,
        })
    }

    pub fn language(&self, language: Language) -> Option<Token> {
        self.languages.iter().find(|(known, _)| *known == language).map(|&(_, token)| token)
    }

    pub fn first_timestamp(&self) -> Token {
        self.no_timestamps + 1
    }

    /// The encoder position that a timestamp token stands for.
    pub fn timestamp(&self, token: Token) -> Option<usize> {
        token.checked_sub(self.first_timestamp()).map(|steps| steps as usize)
    }

    pub fn is_text(&self, token: Token) -> bool {
        token < self.end
    }
}
