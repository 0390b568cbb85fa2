//! Everything that a checkpoint's text files say of a model.

use std::collections::HashMap;

use serde::Deserialize;
use sotto_formats::Bundle;

use super::Sizes;
use super::head::Step;
use super::input::Input;
use super::modules::{Modules, own_settings};
use super::pooling::Pooling;
use crate::{LoadError, refuse};

const FILE: &str = "config_sentence_transformers.json";

/// The files beside `config.json` and `tokenizer.json` that are read if they are there.
pub const OPTIONAL_DOCUMENTS: &[&str] =
    &["modules.json", "sentence_bert_config.json", FILE, "tokenizer_config.json"];

#[derive(Deserialize)]
struct Settings {
    model_type: Option<String>,
    prompts: Option<HashMap<String, Option<String>>>,
    default_prompt_name: Option<String>,
    truncate_dim: Option<usize>,
}

pub struct Description {
    pub sizes: Sizes,
    pub input: Input,
    pub pooling: Pooling,
    pub head: Vec<Step>,
    pub dimensions: usize,
}

impl Description {
    /// Fails on whatever a load would fail on before it reads the weights.
    pub fn of(model: &Bundle, sizes: Sizes) -> Result<Self, LoadError> {
        let settings: Settings = own_settings(model, FILE)?;
        if let Some(other) = settings.model_type.as_ref().filter(|it| *it != "SentenceTransformer")
        {
            return refuse(FILE, format!("model_type is \"{other}\""));
        } else if settings.truncate_dim == Some(0) {
            return refuse(FILE, "truncate_dim is 0");
        }
        let input = Input::of(model, sizes, settings.prompt()?)?;

        let (pooling, later) = match Modules::of(model)? {
            Some(Modules { pooling, later }) => {
                (Pooling::of(model, &pooling, sizes.hidden_size, input.prompt_tokens())?, later)
            }
            None => (Pooling::mean(sizes.hidden_size), Vec::new()),
        };
        let mut width = pooling.outputs();
        let head = later.into_iter().map(|module| Step::of(model, module, &mut width));
        let head = head.collect::<Result<_, _>>()?;
        let dimensions = settings.truncate_dim.unwrap_or(width).min(width);
        Ok(Self { sizes, input, pooling, head, dimensions })
    }
}

impl Settings {
    fn prompt(&self) -> Result<String, LoadError> {
        let Some(name) = &self.default_prompt_name else { return Ok(String::new()) };
        match self.prompts.as_ref().and_then(|prompts| prompts.get(name)) {
            Some(prompt) => Ok(prompt.clone().unwrap_or_default()),
            None => {
                refuse(FILE, format!("the default prompt, \"{name}\", is not among its prompts"))
            }
        }
    }
}
