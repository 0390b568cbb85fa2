//! Reads the fixtures, and finds the checkpoints that they were made from.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use sotto_formats::{Bundle, Checkpoint};
use sotto_kernels::select::log_sum_exp;

pub static RANDOM_LLMS: LazyLock<PathBuf> = LazyLock::new(|| write_random_models("random-llm"));
pub static RANDOM_ENCODERS: LazyLock<PathBuf> =
    LazyLock::new(|| write_random_models("random-encoder"));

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

/// PyTorch's distribution after each of `tokens`: its likeliest tokens, with their log-probabilities.
#[derive(Deserialize)]
pub struct Distributions {
    pub tokens: Vec<u32>,
    rows: Vec<Vec<(usize, f64)>>,
}

impl Distributions {
    pub fn of(model: &str) -> Self {
        fixture::<BTreeMap<String, Self>>("distributions").remove(model).unwrap()
    }

    /// Checks the mean KL divergence of `logits` from these. The unlisted tokens count as one.
    pub fn assert_close(&self, what: &str, logits: &[f32], most: f64) {
        let rows = logits.chunks_exact(logits.len() / self.rows.len()).zip(&self.rows);
        let divergence = |(logits, listed): (&[f32], &Vec<(usize, f64)>)| {
            let ours = |token: usize| f64::from(logits[token] - log_sum_exp(logits)).exp();
            let pairs = Vec::from_iter(listed.iter().map(|&(token, it)| (it.exp(), ours(token))));
            let (p, q) =
                pairs.iter().fold((1.0, 1.0), |rest, pair| (rest.0 - pair.0, rest.1 - pair.1));
            let rest = (f64::max(p, 1e-5), f64::max(q, 1e-5));
            pairs.into_iter().chain([rest]).map(|(p, q)| p * (p / q).ln()).sum::<f64>()
        };
        let mean = rows.map(divergence).sum::<f64>() / self.rows.len() as f64;
        println!("{what}: a KL divergence of {mean:.5}");
        assert!(mean <= most, "{what}: a KL divergence of {mean}, which is over {most}");
    }
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn run(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub fn fixture<T: DeserializeOwned>(name: &str) -> T {
    let json = fs::read(repository(&format!("tests/reference/fixtures/{name}.json"))).unwrap();
    serde_json::from_slice(&json).unwrap()
}

/// The folder of a model from the hub.
pub fn downloaded(id: &str) -> PathBuf {
    let models = std::env::var_os("SOTTO_MODELS").expect("`npm test -- native` sets SOTTO_MODELS");
    Path::new(&models).join(id)
}

/// Runs a script of `tests/support`, and returns the folder with a folder for each checkpoint.
pub fn write_random_models(script: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(env!("CARGO_PKG_NAME")).join(script);
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    let script = repository(&format!("tests/support/{script}.mjs")).canonicalize().unwrap();
    run(Command::new("node").arg(script).arg(&folder));
    folder
}

pub fn checkpoint_in(folder: &Path) -> Bundle {
    let mut model = Bundle::new("the folder", Checkpoint::default());
    let inside = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = inside(folder)
        .flat_map(|path| if path.is_dir() { inside(&path).collect() } else { vec![path] });
    for path in paths {
        let name = &path.strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/");
        if name.ends_with(".safetensors") {
            model.weights.add_shard(name, Box::new(File::open(&path).unwrap())).unwrap();
        } else if name.ends_with(".json") {
            model.add_document(name, fs::read_to_string(&path).unwrap());
        }
    }
    model
}
