//! The only switch on `model_type`.

use serde::Deserialize;
use sotto_formats::Bundle;
use sotto_tasks::{LoadError, ModelConfig, Task, asr, embed, generate, parse, tts};

use self::Reader::{Chat, Embed, Speech, Voice};
use crate::bert::Variant::{Bert, DistilBert, Roberta};
use crate::{gemma3, lfm2, llama, parakeet, phi, vits, whisper};

/// Each has its name for messages, its `model_type`s or GGUF architectures, and its task.
const ARCHITECTURES: &[(&str, &[&str], Reader)] = &[
    ("Whisper", &["whisper"], Speech(whisper::config)),
    ("Parakeet", &["parakeet_tdt", "parakeet_ctc"], Speech(parakeet::config)),
    ("Llama", &["llama"], Chat(|model| llama::LLAMA.config(model))),
    ("Qwen2", &["qwen2"], Chat(|model| llama::QWEN2.config(model))),
    ("Qwen3", &["qwen3"], Chat(|model| llama::QWEN3.config(model))),
    ("Gemma 3", &["gemma3_text", "gemma3"], Chat(|model| gemma3::GEMMA3.config(model))),
    ("LFM2", &["lfm2"], Chat(|model| lfm2::LFM2.config(model))),
    ("Phi-2", &["phi", "phi2"], Chat(|model| phi::PHI.config(model))),
    ("BERT", &["bert"], Embed(|model| Bert.config(model))),
    ("DistilBERT", &["distilbert"], Embed(|model| DistilBert.config(model))),
    ("RoBERTa", &["roberta", "camembert"], Embed(|model| Roberta.config(model))),
    ("XLM-RoBERTa", &["xlm-roberta"], Embed(|model| Roberta.config(model))),
    ("a voice of Piper's", &["piper"], Voice(vits::config)),
    #[cfg(feature = "example")]
    ("ConvEncoder", &["conv-encoder"], Embed(crate::example::config)),
];

type Read<Config> = fn(&Bundle) -> Result<Box<Config>, LoadError>;

enum Reader {
    Speech(Read<dyn asr::Config>),
    Chat(Read<dyn generate::Config>),
    Embed(Read<dyn embed::Config>),
    Voice(Read<dyn tts::Config>),
}

impl Reader {
    fn task(&self) -> Task {
        match self {
            Speech(_) => Task::Speech,
            Chat(_) => Task::Chat,
            Embed(_) => Task::Embed,
            Voice(_) => Task::Voice,
        }
    }
}

/// Reads a model's configuration. It fails unless the model serves `task`, where one is given.
pub fn config(model: &Bundle, task: Option<Task>) -> Result<ModelConfig, LoadError> {
    let found = model_type(model)?;
    let suitable = ARCHITECTURES.iter().filter(|it| task.is_none_or(|task| task == it.2.task()));
    match suitable.clone().find(|it| it.1.contains(&&*found)).map(|it| &it.2) {
        Some(Speech(read)) => read(model).map(ModelConfig::Speech),
        Some(Chat(read)) => read(model).map(ModelConfig::Chat),
        Some(Embed(read)) => read(model).map(ModelConfig::Embed),
        Some(Voice(read)) => read(model).map(ModelConfig::Voice),
        None => {
            let supported = match &Vec::from_iter(suitable.map(|it| it.0))[..] {
                [others @ .., last] if !others.is_empty() => {
                    [&others.join(", "), *last].join(" or ")
                }
                only => only.concat(),
            };
            Err(LoadError::Architecture { found, supported })
        }
    }
}

fn model_type(model: &Bundle) -> Result<String, LoadError> {
    #[derive(Deserialize)]
    struct Config {
        model_type: Option<String>,
    }
    Ok(match model.document("config.json")? {
        // Some fine-tuned Whisper checkpoints leave it out.
        Some(json) => parse::<Config>("config.json", json)?.model_type.unwrap_or("whisper".into()),
        None => model.metadata.require::<&str>("general.architecture")?.into(),
    })
}
