//! Rust's errors as JavaScript errors with one of the library's codes.

use std::fmt::Display;

use sotto_audio::AudioError;
use sotto_formats::FormatError;
use sotto_kernels::DeviceError;
use sotto_nn::Halt;
use sotto_tasks::asr::OptionError;
use sotto_tasks::generate::PromptError;
use sotto_tasks::{LoadError, Task};
use wasm_bindgen::JsValue;

pub struct Coded {
    code: &'static str,
    message: String,
}

impl Coded {
    pub fn new(code: &'static str, message: impl Display) -> Self {
        Self { code, message: message.to_string() }
    }

    /// The advice depends on the task that the model was wanted for.
    pub fn of_load(task: Option<Task>) -> impl Fn(LoadError) -> Self {
        move |error| {
            let code = match error {
                LoadError::TooLarge(_) => "model-too-large",
                LoadError::ContextLength { .. } | LoadError::Speaker { .. } => "invalid-option",
                _ => "invalid-model",
            };
            let advice = match (&error, task) {
                (LoadError::TooLarge(_), Some(Task::Chat)) => {
                    "Load a smaller model, or this one with `dtype: \"q4\"` and a shorter `contextLength`"
                }
                (LoadError::TooLarge(_), _) => {
                    "Load a smaller model, or this one at a smaller `dtype`"
                }
                (LoadError::ContextLength { .. }, _) => "Ask for no more than that",
                (LoadError::Speaker { .. }, _) => "Name one that it has",
                (_, Some(Task::Speech)) => {
                    "Load a whole speech model, such as \"openai/whisper-tiny\""
                }
                (_, Some(Task::Chat)) => {
                    "Load a whole GGUF file or Hugging Face checkpoint, such as \
                     \"HuggingFaceTB/SmolLM2-360M-Instruct\""
                }
                (_, Some(Task::Embed)) => {
                    "Load a whole sentence encoder, such as \"sentence-transformers/all-MiniLM-L6-v2\""
                }
                (_, Some(Task::Voice)) => {
                    "Load a whole English voice of Piper's, such as \"en_US-ljspeech-medium\""
                }
                (_, None) => "Load a whole Hugging Face checkpoint, GGUF file or whisper.cpp file",
            };
            Self::new(code, format!("The model cannot be loaded: {error}. {advice}."))
        }
    }
}

impl From<Coded> for JsValue {
    fn from(Coded { code, message }: Coded) -> Self {
        let error = js_sys::Error::new(&message);
        error.set_name("SottoError");
        js_sys::Reflect::set(&error, &"code".into(), &code.into()).expect("errors are objects");
        error.into()
    }
}

impl From<FormatError> for Coded {
    fn from(error: FormatError) -> Self {
        Self::of_load(None)(error.into())
    }
}

impl From<PromptError> for Coded {
    fn from(error: PromptError) -> Self {
        let code = match error {
            PromptError::Empty | PromptError::NoEmbedding(_) => "invalid-option",
            PromptError::TooLong { .. } => "context-overflow",
        };
        Self::new(code, format!("{error}."))
    }
}

impl From<OptionError> for Coded {
    fn from(error: OptionError) -> Self {
        let code = match error {
            OptionError::UnknownLanguage(_) | OptionError::MissingLanguage(_) => "unknown-language",
            OptionError::CannotTranslate
            | OptionError::OnlyTranscribes
            | OptionError::TakesNoPrompt
            | OptionError::Prompt(_) => "invalid-option",
        };
        Self::new(code, format!("{error}."))
    }
}

impl From<AudioError> for Coded {
    fn from(error: AudioError) -> Self {
        let advice = match error {
            AudioError::NotFinite { .. } => "Give finite samples, from -1 to 1",
            AudioError::SampleRate(_) => "Resample it",
        };
        Self::new("invalid-audio", format!("The audio cannot be used: {error}. {advice}."))
    }
}

impl From<DeviceError> for Coded {
    fn from(error: DeviceError) -> Self {
        let (code, advice) = match error {
            DeviceError::Unavailable(_) => ("webgpu-unavailable", "Use `device: \"cpu\"`"),
            DeviceError::Lost => ("device-failed", "Try again"),
            DeviceError::OutOfMemory => {
                ("out-of-memory", "Try again, or load a smaller model or a smaller `dtype`")
            }
            DeviceError::Refused(_) | DeviceError::WrongAnswer(_) => {
                ("device-failed", "Load the model with `device: \"cpu\"`")
            }
            DeviceError::NotANumber => (
                "device-failed",
                "Check its files, or load it with `device: \"cpu\"` if it was on WebGPU",
            ),
        };
        Self::new(code, format!("The model cannot run: {error}. {advice}."))
    }
}

impl From<Halt> for Coded {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Device(error) => error.into(),
            Halt::Cancelled => Self::new("internal", halt),
        }
    }
}

impl From<serde_wasm_bindgen::Error> for Coded {
    fn from(error: serde_wasm_bindgen::Error) -> Self {
        Self::new("invalid-option", error)
    }
}
