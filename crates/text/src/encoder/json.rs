//! Reads an encoder's `tokenizer.json`. Its truncation and padding are the caller's to decide.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::bert::{BertNormalizer, Casing};
use super::charsmap::Charsmap;
use super::pieces::Pieces;
use super::unigram::Unigram;
use super::wordpiece::WordPiece;
use super::{Body, EncoderTokenizer, Model, Normalizer, Stages, letters};
use crate::added::{AddedToken, Matcher};
use crate::json::{read_post_processor, steps};
use crate::tokenizer::Pipeline;
use crate::{Token, Tokenizer, TokenizerError};

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    #[serde(default)]
    normalizer: Value,
    #[serde(default)]
    pre_tokenizer: Value,
    #[serde(default)]
    post_processor: Value,
    model: Settings,
}

#[derive(Deserialize)]
struct Settings {
    /// Older files have none.
    r#type: Option<String>,
    vocab: Entries,
    merges: Option<IgnoredAny>,
    unk_token: Option<String>,
    unk_id: Option<Token>,
    continuing_subword_prefix: Option<String>,
    max_input_chars_per_word: Option<usize>,
    byte_fallback: Option<bool>,
}

/// Files map spellings to ids, or else list spellings with their scores.
#[derive(Default)]
struct Entries {
    tokens: Vec<(Box<str>, Token)>,
    scores: Vec<f64>,
}

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a vocabulary")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((spelling, id)) = map.next_entry::<String, _>()? {
            self.tokens.push((spelling.into(), id));
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some((spelling, score)) = list.next_element::<(String, _)>()? {
            self.tokens.push((spelling.into(), self.scores.len() as Token));
            self.scores.push(score);
        }
        Ok(self)
    }
}

impl EncoderTokenizer {
    /// Reads a WordPiece, unigram or byte-pair tokenizer. A step that it cannot follow exactly is
    /// named in the error. `casing` replaces that of BERT's normalizer, if there is one.
    /// `lowercase` lowers the text first, whatever the normalizer.
    pub fn from_json(
        json: &[u8],
        casing: Option<Casing>,
        lowercase: bool,
    ) -> Result<Self, TokenizerError> {
        let file: File = serde_json::from_slice(json)?;
        let mut around = Pipeline::default();
        read_post_processor(&file.post_processor, &mut around)?;
        let Pipeline { before, after, .. } = around;
        if before.is_empty() && after.is_empty() {
            return Err(TokenizerError::Missing("tokens to put around a text"));
        }
        let Settings { r#type, vocab, merges, .. } = &file.model;
        let ids = vocab.tokens.iter().map(|token| token.1);
        let ids = ids.chain(file.added_tokens.iter().map(|token| token.id));
        let highest = ids.chain([&before[..], &after].concat()).max().unwrap_or(0);

        let unnamed = match merges {
            Some(_) => "BPE",
            None if vocab.scores.is_empty() => "WordPiece",
            None => "Unigram",
        };
        let model = match r#type.as_deref().unwrap_or(unnamed) {
            "BPE" => None,
            "WordPiece" => Some(Model::WordPiece(read_wordpiece(&file)?)),
            "Unigram" => Some(Model::Unigram(read_unigram(&file)?)),
            other => return Err(TokenizerError::unsupported("model", other)),
        };
        let body = match model {
            Some(model) => Body::Pieces(Box::new(read_stages(file, model, casing, lowercase)?)),
            None => Body::BytePairs(Box::new(Tokenizer::from_json_cased(json, lowercase)?)),
        };
        Ok(Self { body, before, after, size: (highest as usize).saturating_add(1) })
    }
}

fn read_stages(
    file: File,
    model: Model,
    casing: Option<Casing>,
    lowercase: bool,
) -> Result<Stages, TokenizerError> {
    let mut normalizer = Normalizer { lowercase, ..read_normalizer(&file.normalizer)? };
    if let (Some(bert), Some(casing)) = (&mut normalizer.bert, casing) {
        bert.casing = casing;
    }
    let (mut early, mut late) = (Matcher::default(), Matcher::default());
    for token in file.added_tokens {
        if token.normalized {
            late.insert(&letters(normalizer.apply(token.content.clone()).chars()), token);
        } else {
            early.insert(&letters(token.content.chars()), token);
        }
    }
    Ok(Stages { early, late, normalizer, model })
}

fn read_normalizer(stage: &Value) -> Result<Normalizer, TokenizerError> {
    let mut normalizer = Normalizer::default();
    let mut order = ["BertNormalizer", "Precompiled", "Strip", "Replace"].into_iter();
    for (name, step) in steps(stage, "normalizers") {
        let refusal = || TokenizerError::unsupported("normalizer", name);
        match order.find(|&next| next == name).ok_or_else(refusal)? {
            "BertNormalizer" => normalizer.bert = Some(BertNormalizer::deserialize(step)?),
            "Precompiled" => {
                let charsmap = step["precompiled_charsmap"].as_str().and_then(Charsmap::read);
                let missing = TokenizerError::Missing("precompiled_charsmap that can be read");
                normalizer.charsmap = Some(charsmap.ok_or(missing)?);
            }
            "Strip" => {
                normalizer.trims_start = step["strip_left"] == true;
                normalizer.trims_end = step["strip_right"] == true;
            }
            _ => {
                let space = step["content"].as_str().and_then(|content| content.parse().ok());
                let space = space.filter(|_| step["pattern"]["Regex"] == " {2,}");
                normalizer.spaces = Some(space.ok_or_else(refusal)?);
            }
        }
    }
    Ok(normalizer)
}

fn read_wordpiece(File { pre_tokenizer, model, .. }: &File) -> Result<WordPiece, TokenizerError> {
    let splits = steps(pre_tokenizer, "pretokenizers");
    if !matches!(splits[..], [("BertPreTokenizer", _)]) {
        return Err(other_splits(&splits));
    }
    let tokens = || model.vocab.tokens.iter().map(|(spelling, id)| (&**spelling, *id));
    let prefix = model.continuing_subword_prefix.as_deref().unwrap_or("##");
    let later = tokens().filter_map(|(spelling, id)| Some((spelling.strip_prefix(prefix)?, id)));
    let first = Pieces::new(tokens());
    let unknown = model.unk_token.as_deref().and_then(|spelling| first.get(spelling));
    Ok(WordPiece {
        first,
        later: Pieces::new(later),
        unknown: unknown.ok_or(TokenizerError::Missing("token for unknown text"))?,
        longest_word: model.max_input_chars_per_word.unwrap_or(100),
    })
}

fn read_unigram(File { pre_tokenizer, model, .. }: &File) -> Result<Unigram, TokenizerError> {
    let marks_every_word = |step: &Value| {
        let is_always = step["prepend_scheme"].as_str().is_none_or(|scheme| scheme == "always");
        let is_off = |setting: &str| step[setting] == false;
        step["replacement"] == "▁" && is_always && !is_off("add_prefix_space") && !is_off("split")
    };
    let splits = steps(pre_tokenizer, "pretokenizers");
    let drops_whitespace = match splits[..] {
        [("WhitespaceSplit", _), ("Metaspace", step)] if marks_every_word(step) => true,
        [("Metaspace", step)] if marks_every_word(step) => false,
        _ => return Err(other_splits(&splits)),
    };
    if model.byte_fallback == Some(true) {
        return Err(TokenizerError::unsupported("setting", "byte_fallback"));
    }
    // A vocabulary of the wrong form has no scores, so it fails here.
    let Entries { tokens, scores } = &model.vocab;
    let unknown = model.unk_id.filter(|&id| (id as usize) < scores.len());
    let unknown = unknown.ok_or(TokenizerError::Missing("token for unknown text"))?;
    let pieces = Pieces::new(tokens.iter().map(|(spelling, id)| (&**spelling, *id)));
    Ok(Unigram::new(pieces, scores.clone(), unknown, drops_whitespace))
}

fn other_splits(splits: &[(&str, &Value)]) -> TokenizerError {
    match Vec::from_iter(splits.iter().map(|split| split.0)).join(", ") {
        names if names.is_empty() => TokenizerError::Missing("pre-tokenizer"),
        names => TokenizerError::unsupported("pre-tokenizer", &names),
    }
}
