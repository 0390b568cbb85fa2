//! The command line.

use std::num::NonZero;
use std::path::PathBuf;
use std::thread::available_parallelism;

use clap::{Args, Parser, ValueEnum};
use sotto_kernels::Precision;
use sotto_whisper::Language;

const MODEL: &str = "A hub id, a hub file (owner/name/file.gguf), a URL, a folder or a file";

/// Converts Whisper and small language models for Sotto, and tries them
#[derive(Parser)]
#[command(name = "sotto", version)]
pub enum Command {
    /// Write a model as one small file for a site to host
    Convert(Convert),
    /// Print the text of audio files
    Transcribe(Transcribe),
    /// Reply to a prompt, or to each line of stdin
    Chat(Chat),
}

#[derive(Args)]
pub struct Convert {
    #[arg(help = MODEL)]
    pub model: String,
    /// The file to write, or a folder for it [default: NAME-DTYPE.gguf]
    #[arg(value_name = "OUTPUT")]
    pub target: Option<PathBuf>,
    /// The same as OUTPUT
    #[arg(short, long, alias = "out", value_name = "FILE", conflicts_with = "target")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub loading: Loading,
}

#[derive(Args)]
pub struct Transcribe {
    /// WAV, AIFF, FLAC, MP3, AAC, ALAC or Vorbis
    #[arg(required = true)]
    pub audio: Vec<PathBuf>,
    #[arg(short, long, help = MODEL, default_value = "openai/whisper-tiny")]
    pub model: String,
    /// Such as de, de-DE or German [default: the model's own, or detected]
    #[arg(short, long, value_parser = language)]
    pub language: Option<String>,
    /// A translation is into English [default: the model's own, or transcribe]
    #[arg(long, ignore_case = true)]
    pub task: Option<Task>,
    /// Names and jargon to expect
    #[arg(long, allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// The most threads to use
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true, value_parser = threads)]
    #[arg(default_value_t = (cores() / 2).clamp(1, 4))]
    pub threads: usize,
    #[command(flatten)]
    pub loading: Loading,
}

#[derive(Args)]
pub struct Chat {
    /// Without it, each line of stdin is a turn of one conversation
    pub prompt: Option<String>,
    #[arg(short, long, help = MODEL, default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    pub model: String,
    /// The system message
    #[arg(long, allow_hyphen_values = true)]
    pub system: Option<String>,
    /// The longest reply [default: the rest of the context]
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true)]
    pub max_tokens: Option<usize>,
    /// From 0, which is greedy, to 100 [default: the checkpoint's, else 0]
    #[arg(long, allow_negative_numbers = true, value_parser = temperature)]
    pub temperature: Option<f32>,
    /// The same seed gives the same reply [default: random]
    #[arg(long, allow_negative_numbers = true)]
    pub seed: Option<i64>,
    /// The most threads to use
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true, value_parser = threads)]
    // Threads start afresh for each operation, which a small model's tokens do not repay.
    #[arg(default_value_t = 1)]
    pub threads: usize,
    #[command(flatten)]
    pub loading: Loading,
}

#[derive(Args)]
pub struct Loading {
    /// The precision of the weights
    #[arg(long, ignore_case = true, default_value = "auto")]
    dtype: Dtype,
    /// A branch, tag or commit on the hub [default: main]
    #[arg(long)]
    pub revision: Option<String>,
    /// Where hub ids are read from [default: https://huggingface.co]
    #[arg(long, value_name = "URL", env = "HF_ENDPOINT", hide_env_values = true)]
    pub hub: Option<String>,
}

impl Loading {
    /// `None` leaves it to the model's files.
    pub fn precision(&self) -> Option<Precision> {
        Precision::named(self.dtype.to_possible_value()?.get_name())
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Dtype {
    Auto,
    F32,
    F16,
    Q8,
    Q4,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Task {
    Transcribe,
    Translate,
}

/// The model checks it too, but only after its download.
fn language(typed: &str) -> Result<String, &'static str> {
    let typed = typed.trim();
    if typed.is_empty() || typed.eq_ignore_ascii_case("auto") || Language::parse(typed).is_some() {
        return Ok(typed.into());
    }
    Err("Whisper knows no such language. Give a code such as de, or a name such as German")
}

fn temperature(typed: &str) -> Result<f32, &'static str> {
    let value = typed.trim().parse().ok().filter(|value| (0.0..=100.0).contains(value));
    value.ok_or("it must be a number from 0 to 100")
}

fn threads(typed: &str) -> Result<usize, &'static str> {
    let count = typed.trim().parse().ok().filter(|&count: &usize| count > 0);
    Ok(count.ok_or("it must be a whole number from 1 up")?.min(cores()))
}

fn cores() -> usize {
    available_parallelism().map_or(1, NonZero::get)
}
