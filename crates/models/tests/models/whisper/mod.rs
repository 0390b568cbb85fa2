//! The fixtures of `tests/reference`, and the clips and checkpoints that they were made from.

mod ggml;
mod reference;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use sotto_kernels::Precision;
use sotto_models::whisper::{Config, Whisper};
use sotto_text::Token;

use crate::fixtures::{Sampled, checkpoint_in, downloaded, repository, run};

#[derive(Deserialize)]
pub struct MelCase {
    pub bins: usize,
    /// The phrase is repeated to this length.
    pub samples: usize,
    pub mel: Sampled,
}

/// The encoder's output for the phrase, and the logits that follow each of `tokens`.
#[derive(Deserialize)]
pub struct Network {
    pub encoder: Sampled,
    pub tokens: Vec<Token>,
    pub logits: Sampled,
}

#[derive(Deserialize)]
pub struct RealModel {
    pub network: Network,
    /// For the phrase backwards and twice over.
    pub stored_padding: Network,
    pub greedy: Vec<Token>,
    pub greedy_with_timestamps: Vec<Token>,
    pub texts: BTreeMap<String, Vec<Token>>,
    pub controls: BTreeMap<String, Token>,
}

/// A clip that needs no decoder, so its samples are the same everywhere.
pub fn phrase() -> Vec<f32> {
    let samples = include_bytes!("../../../src/whisper/padding.pcm").as_chunks().0.iter();
    samples.map(|&bytes| f32::from(i16::from_le_bytes(bytes)) / 32_768.0).collect()
}

/// Synthesised speech: a copy of the app's clip, which leaves that one free to change.
pub fn sentences() -> Vec<f32> {
    let bytes = run(Command::new("ffmpeg")
        .args(["-nostdin", "-v", "error", "-i"])
        .arg(repository("tests/reference/sentences.ogg"))
        .args(["-ac", "1", "-ar", "16000", "-f", "f32le", "-"]));
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

pub fn real_folder(name: &str) -> PathBuf {
    downloaded("openai").join(name)
}

/// The model has no stored padding, so it encodes whole windows as PyTorch does.
pub fn load(folder: &Path, precision: Precision) -> Whisper {
    let model = checkpoint_in(folder);
    crate::on_cpu(precision, |loader| Whisper::load(Config::of(&model)?, model, loader)).unwrap()
}
