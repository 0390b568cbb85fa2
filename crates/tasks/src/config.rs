//! A model of any task, as far as its configuration tells. Loading and conversion need no more.

use std::io::Write;

use serde::Deserialize;
use sotto_formats::{Bundle, Checkpoint, FormatError, Source, StreamConverter};
use sotto_kernels::Precision;
use sotto_nn::{Need, PrecisionPolicy};

use crate::generate::{CacheOptions, Package, Plan};
use crate::{Estimate, LoadError, asr, embed, generate, tts};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    Speech,
    Chat,
    Embed,
    Voice,
}

pub enum ModelConfig {
    Speech(Box<dyn asr::Config>),
    Chat(Box<dyn generate::Config>),
    Embed(Box<dyn embed::Config>),
    Voice(Box<dyn tts::Config>),
}

impl ModelConfig {
    /// The text files that are read if they are there, beside `config.json` and the tokenizer's.
    pub fn optional_documents(&self) -> &'static [&'static str] {
        match self {
            Self::Speech(_) => &["generation_config.json"],
            Self::Chat(_) => generate::OPTIONAL_DOCUMENTS,
            Self::Embed(_) => embed::OPTIONAL_DOCUMENTS,
            Self::Voice(_) => &[],
        }
    }

    /// The files in folders that those ask for: more text files, and safetensors.
    pub fn nested_files(&self, model: &Bundle) -> Result<Vec<String>, LoadError> {
        if matches!(self, Self::Embed(_)) { embed::module_files(model) } else { Ok(Vec::new()) }
    }

    /// Whether `vocab.json` and `merges.txt` can stand in for `tokenizer.json`.
    pub fn accepts_slow_tokenizer(&self) -> bool {
        matches!(self, Self::Speech(config) if config.accepts_slow_tokenizer())
    }

    /// Fails if the model cannot fit.
    pub fn estimate(
        &self,
        model: &Bundle,
        precision: Precision,
        on_cpu: bool,
        options: CacheOptions,
    ) -> Result<Estimate, LoadError> {
        match self {
            Self::Speech(config) => Ok(config.estimate(&model.weights, precision)),
            Self::Chat(config) => {
                Ok(Plan::new(&**config, precision, on_cpu, options)?.estimate(&**config, precision))
            }
            Self::Embed(config) => embed::estimate(&**config, precision),
            Self::Voice(config) => Ok(config.estimate(model, precision)),
        }
    }

    /// Fails on whatever a load would fail on before it reads the weights.
    pub fn check(&self, model: &Bundle) -> Result<(), LoadError> {
        match self {
            Self::Speech(config) => config.check(model),
            Self::Chat(_) => Package::open(model).map(drop),
            Self::Embed(config) => embed::Description::of(model, config.sizes()).map(drop),
            Self::Voice(_) => Ok(()),
        }
    }

    /// Writes `model` as one file, with each tensor at the precision that a load gives it.
    /// `progress` is told how many weights have been written, and of how many.
    pub fn write(
        &self,
        model: Bundle,
        precision: Precision,
        out: impl Write,
        progress: &dyn Fn(u64, u64),
    ) -> Result<(), LoadError> {
        let model = Bundle { weights: self.arrange(model.weights)?, ..model };
        let need = |tensor: &str| self.need(tensor);
        let policy = PrecisionPolicy::new(&model.weights, precision, &need);
        Ok(model.write(out, |weights, tensor| policy.file_type(weights, tensor), progress)?)
    }

    /// Whether its safetensors files go through [`Self::stream_converter`] as they are downloaded.
    pub fn converts_on_arrival(&self) -> bool {
        matches!(self, Self::Speech(config) if config.converts_on_arrival())
    }

    /// For a safetensors file, whose `start` holds its header. It gives each tensor the type that
    /// [`Self::write`] would.
    pub fn stream_converter(
        &self,
        file: &str,
        start: &mut dyn Source,
        precision: Precision,
    ) -> Result<StreamConverter, FormatError> {
        let (weights, data_start) = Checkpoint::outline(file, start)?;
        let (weights, need) = (self.arrange(weights)?, |tensor: &str| self.need(tensor));
        let policy = PrecisionPolicy::new(&weights, precision, &need);
        StreamConverter::new(&weights, data_start, &|tensor| policy.file_type(&weights, tensor))
    }

    fn arrange(&self, weights: Checkpoint) -> Result<Checkpoint, FormatError> {
        if let Self::Speech(config) = self { config.arrange(weights) } else { Ok(weights) }
    }

    fn need(&self, tensor: &str) -> Need {
        match self {
            Self::Speech(config) => config.need(tensor),
            Self::Chat(config) => config.need(tensor),
            Self::Embed(config) => embed::need(&**config, tensor),
            Self::Voice(config) => config.need(tensor),
        }
    }
}
