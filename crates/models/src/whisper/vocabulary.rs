//! The tokenizer, and the tokens that mean something other than text.

use std::collections::{BTreeSet, HashMap};

use sotto_formats::{Bundle, Strings};
use sotto_kernels::TokenSet;
use sotto_tasks::asr::{Language, Task};
use sotto_tasks::{LoadError, parse};
use sotto_text::{Token, Tokenizer, TokenizerError};

use super::config::{Config, Generation};
use super::openai::{SMALLEST_MULTILINGUAL, control_tokens};

/// The metadata that a model has in place of `tokenizer.json`, if it came from whisper.cpp.
pub const RANKED_TOKENS: &str = "sotto.ranked_tokens";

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
    /// What may be chosen: without and with timestamps, and for each of those later and first.
    allowed: [[TokenSet; 2]; 2],
    /// The latest that the first timestamp may be, in steps.
    pub latest_start: Token,
}

impl Vocabulary {
    pub fn new(
        model: &Bundle,
        config: &Config,
        generation: &Generation,
    ) -> Result<Self, LoadError> {
        let size = config.vocab_size;
        let tokenizer = read_tokenizer(model, size)?;
        let find = |spelling: &str| tokenizer.control(spelling).filter(|&id| (id as usize) < size);
        let control = |spelling| find(spelling).ok_or_else(|| lacks(spelling));
        let multilingual = generation.is_multilingual.unwrap_or(size >= SMALLEST_MULTILINGUAL);
        let languages = Language::all()
            .filter(|_| multilingual)
            .filter_map(|language| Some((language, find(&format!("<|{}|>", language.code))?)));
        let (end, no_timestamps) = (control("<|endoftext|>")?, control("<|notimestamps|>")?);
        if no_timestamps < end {
            return Err(lacks("<|notimestamps|> after <|endoftext|>"));
        }
        let allowed = [false, true].map(|timestamps| {
            [None, generation.begin_suppress_tokens.as_ref()].map(|first| {
                let suppressed = generation.suppress_tokens.iter().chain(first).flatten();
                let suppressed: BTreeSet<i64> = suppressed.copied().collect();
                let times = (no_timestamps + 1..size as Token).filter(|_| timestamps);
                (0..=end)
                    .chain(times)
                    .filter(|&token| !suppressed.contains(&token.into()))
                    .collect()
            })
        });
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
            allowed,
            latest_start: generation.max_initial_timestamp_index.unwrap_or(50),
            tokenizer,
        })
    }

    /// The language that the checkpoint was made for, by transformers' rules: the forced tokens
    /// count only if it gives neither `language` nor `task`.
    pub fn configured_language(&self, generation: &Generation) -> Option<Language> {
        let Generation { language, are_forced_ids_old, .. } = generation;
        let named = language.as_str().or(language[0].as_str());
        let named = named.and_then(|name| Language::parse(name.trim_matches(['<', '|', '>'])));
        let forced = self.languages.iter().find(|&&(_, token)| is_forced(generation, token));
        // OpenAI's multilingual checkpoints all force English in `config.json`, and do not mean it.
        let is_meant = |&language: &Language| !are_forced_ids_old || language != Language::ENGLISH;
        let language = named.or(forced.map(|&(language, _)| language).filter(is_meant));
        language.filter(|&language| self.language(language).is_some())
    }

    pub fn configured_task(&self, generation: &Generation) -> Task {
        let translates = generation.task == "translate" || is_forced(generation, self.translate);
        if translates && !self.languages.is_empty() { Task::Translate } else { Task::Transcribe }
    }

    pub fn language(&self, language: Language) -> Option<Token> {
        self.languages.iter().find(|(known, _)| *known == language).map(|&(_, token)| token)
    }

    /// What comes before the start token for `text`. Its end may fill half of the decoder's `positions`.
    pub fn prompt(&self, text: &str, positions: usize) -> Result<Vec<Token>, TokenizerError> {
        let text: String = text.split_whitespace().flat_map(|word| [" ", word]).collect();
        let mut prompt = self.tokenizer.encode(&text)?;
        prompt.retain(|&token| self.is_text(token));
        if !prompt.is_empty() {
            prompt.splice(..prompt.len().saturating_sub(positions / 2 - 1), [self.previous]);
        }
        Ok(prompt)
    }

    pub fn allowed(&self, timestamps: bool, is_first: bool) -> &TokenSet {
        &self.allowed[usize::from(timestamps)][usize::from(is_first)]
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

fn lacks(control: &str) -> LoadError {
    let cause = format!("it has no {control} that the model knows");
    LoadError::Other(format!("the tokenizer does not belong to this model: {cause}"))
}

fn is_forced(generation: &Generation, token: Token) -> bool {
    let Generation { language, task, forced_decoder_ids, .. } = generation;
    let mut forced = forced_decoder_ids.as_array().into_iter().flatten();
    language.is_null() && task.is_null() && forced.any(|pair| pair[1] == token)
}

fn read_tokenizer(model: &Bundle, size: usize) -> Result<Tokenizer, LoadError> {
    if let Some(tokens) = model.metadata.get::<&Strings>(RANKED_TOKENS)? {
        return Ok(Tokenizer::from_ranked(tokens.iter())?);
    }
    let (None, Some(vocab)) = (model.document("tokenizer.json")?, model.document("vocab.json")?)
    else {
        return Ok(Tokenizer::from_json(model.require_document("tokenizer.json")?.as_bytes())?);
    };
    let controls: HashMap<String, Token> = match model.document("added_tokens.json")? {
        Some(json) => parse("added_tokens.json", json)?,
        None => {
            let cause = "it has vocab.json, and no added_tokens.json to give its control tokens";
            let (ids, spellings) = control_tokens(size).ok_or(LoadError::Other(cause.into()))?;
            spellings.zip(ids.map(|id| id as Token)).collect()
        }
    };
    let merges = model.require_document("merges.txt")?;
    Ok(Tokenizer::from_vocab(parse("vocab.json", vocab)?, merges, controls)?)
}
