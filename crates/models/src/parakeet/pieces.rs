//! The text of each token. Nothing is ever encoded, so the rest of the tokenizer is not read.

use std::collections::HashMap;

use serde::Deserialize;
use sotto_formats::{Bundle, Strings};
use sotto_tasks::asr::Language;
use sotto_tasks::{LoadError, parse};
use sotto_text::Token;

use super::Config;

/// The metadata that a model has in place of `tokenizer.json`, if it came from whisper.cpp.
pub const PIECES: &str = "sotto.pieces";

/// Those of parakeet-tdt-0.6b-v3, by their scripts. Its tokenizer has tags for many that it does not know.
const LATIN: &str = "cs da de en es et fi fr hr hu it lt lv mt nl pl pt ro sk sl sv";
const CYRILLIC: &str = "bg ru uk";
const GREEK: &str = "el";

#[derive(Deserialize)]
struct File {
    model: Model,
}

#[derive(Deserialize)]
struct Model {
    vocab: HashMap<String, Token>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Languages {
    English,
    European,
    /// A fine-tuned model's, which its files do not name.
    Unknown,
}

pub struct Pieces {
    /// With spaces as spaces. The blank and the control tokens have none.
    texts: Vec<String>,
    pub languages: Languages,
}

impl Pieces {
    pub fn of(model: &Bundle, config: &Config) -> Result<Self, LoadError> {
        let vocab = match model.metadata.get::<&Strings>(PIECES)? {
            Some(pieces) => pieces.iter().map(String::from).zip(0..).collect(),
            None => {
                parse::<File>("tokenizer.json", model.require_document("tokenizer.json")?)?
                    .model
                    .vocab
            }
        };
        let (rows, tokens) =
            (config.vocab_size, vocab.values().max().map_or(0, |&id| id.saturating_add(1)));
        if !(rows - 1..=rows).contains(&(tokens as usize)) {
            let cause = format!("it has {tokens} tokens, and the model {rows} with its blank");
            return Err(LoadError::Other(format!(
                "the tokenizer does not belong to this model: {cause}"
            )));
        }
        let mut texts = vec![String::new(); rows];
        for (piece, &id) in &vocab {
            if id != config.blank() && !(piece.starts_with('<') && piece.ends_with('>')) {
                texts[id as usize] = piece.replace('▁', " ");
            }
        }
        let languages = match vocab.contains_key("<|en|>") {
            true => Languages::European,
            false if texts.iter().all(|text| text.is_ascii()) => Languages::English,
            false => Languages::Unknown,
        };
        Ok(Self { texts, languages })
    }

    pub fn text(&self, token: Token) -> &str {
        &self.texts[token as usize]
    }

    pub fn knows(&self, language: Language) -> bool {
        match self.languages {
            Languages::English => language == Language::ENGLISH,
            Languages::European => {
                [LATIN, CYRILLIC, GREEK].iter().any(|codes| is_among(language, codes))
            }
            Languages::Unknown => true,
        }
    }

    /// The tokens in a script that `language` is not written in. Latin names turn up in any.
    pub fn foreign_to(&self, language: Language) -> Vec<Token> {
        let is_foreign = |letter: char| match letter {
            '\u{370}'..='\u{3ff}' => !is_among(language, GREEK),
            '\u{400}'..='\u{52f}' => !is_among(language, CYRILLIC),
            _ => false,
        };
        let tokens = (0..).zip(&self.texts).filter(|_| self.languages == Languages::European);
        tokens.filter(|(_, text)| text.contains(is_foreign)).map(|(token, _)| token).collect()
    }
}

fn is_among(language: Language, codes: &str) -> bool {
    codes.split(' ').any(|code| code == language.code)
}
