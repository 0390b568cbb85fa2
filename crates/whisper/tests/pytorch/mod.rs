//! The fixtures of `tests/reference`, and the clips and checkpoints that they were made from.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use burn::tensor::Device;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sotto_formats::Checkpoint;
use sotto_kernels::Precision;
use sotto_text::Token;
use sotto_whisper::{Files, Whisper};

/// Some of a tensor's values.
#[derive(Deserialize)]
pub struct Sampled {
    length: usize,
    indices: Vec<usize>,
    values: Vec<f32>,
}

impl Sampled {
    pub fn assert_close(&self, what: &str, actual: &[f32], tolerance: f32) {
        assert_eq!(actual.len(), self.length, "{what}");
        let errors = self.indices.iter().zip(&self.values).map(|(&i, v)| (actual[i] - v).abs());
        let largest = errors.max_by(f32::total_cmp).unwrap();
        println!("{what}: off by {largest:.1e} at most");
        assert!(largest <= tolerance, "{what}: off by {largest}, which is over {tolerance}");
    }
}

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
    pub greedy: Vec<Token>,
    pub greedy_with_timestamps: Vec<Token>,
    pub texts: BTreeMap<String, Vec<Token>>,
    pub controls: BTreeMap<String, Token>,
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn run(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub fn fixture<T: DeserializeOwned>(name: &str) -> T {
    let json = fs::read(repository(&format!("tests/reference/fixtures/{name}.json"))).unwrap();
    serde_json::from_slice(&json).unwrap()
}

/// A clip that needs no decoder, so its samples are the same everywhere.
pub fn phrase() -> Vec<f32> {
    let samples = include_bytes!("../../src/padding.pcm").as_chunks().0.iter();
    samples.map(|&bytes| f32::from(i16::from_le_bytes(bytes)) / 32_768.0).collect()
}

/// Synthesised speech: a copy of the demo's clip, which leaves that one free to change.
pub fn sentences() -> Vec<f32> {
    let bytes = run(Command::new("ffmpeg")
        .args(["-nostdin", "-v", "error", "-i"])
        .arg(repository("tests/reference/sentences.ogg"))
        .args(["-ac", "1", "-ar", "16000", "-f", "f32le", "-"]));
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

pub fn real_folder(name: &str) -> PathBuf {
    let models = std::env::var_os("SOTTO_MODELS").expect("`npm test -- native` sets SOTTO_MODELS");
    Path::new(&models).join("openai").join(name)
}

/// Writes the random checkpoints, and returns the folder that holds one folder for each.
pub fn write_random_models() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("random-whisper");
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    let script = repository("tests/support/random-whisper.mjs").canonicalize().unwrap();
    run(Command::new("node").arg(script).arg(&folder));
    folder
}

/// The model has no stored padding, so it encodes whole windows as PyTorch does.
pub fn load(folder: &Path, precision: Precision) -> Whisper {
    let mut weights = Checkpoint::default();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|extension| extension == "safetensors") {
            weights
                .add_shard(&path.to_string_lossy(), Box::new(File::open(&path).unwrap()))
                .unwrap();
        }
    }
    let text = |file| fs::read_to_string(folder.join(file)).unwrap();
    let files = Files {
        config: text("config.json"),
        generation_config: Some(text("generation_config.json")),
        tokenizer: text("tokenizer.json"),
        weights,
    };
    Whisper::load(files, &Device::flex(), precision, &|_, _| {}).unwrap()
}
