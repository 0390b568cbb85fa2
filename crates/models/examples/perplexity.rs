//! A checkpoint's perplexity on a text at each precision, and how far each strays from f32.
//!
//!     node scripts/cargo.mjs run -p sotto-models --example perplexity -- FOLDER TEXT

use std::fs::{self, File};
use std::path::Path;

use burn::tensor::Device;
use sotto_formats::{Bundle, Checkpoint};
use sotto_kernels::{Precision, download, select};
use sotto_models::registry;
use sotto_nn::{Feed, Loader};
use sotto_tasks::ModelConfig;
use sotto_tasks::generate::{CacheOptions, Chat};

/// The text is read in pieces of this many tokens, each with an empty cache.
const PIECE: usize = 512;
const PIECES: usize = 4;

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

fn load(folder: &Path, precision: Precision) -> Fallible<Chat> {
    let (mut model, file) = (Bundle::new("the folder", Checkpoint::default()), "model.safetensors");
    model.weights.add_shard(file, Box::new(File::open(folder.join(file))?))?;
    for name in ["config.json", "tokenizer.json"] {
        model.add_document(name, fs::read_to_string(folder.join(name))?);
    }
    let ModelConfig::Chat(config) = registry::config(&model, None)? else {
        return Err("it is not a language model".into());
    };
    let loader = Loader { device: &Device::flex(), precision, progress: &|_, _| {} };
    Ok(Chat::load(&*config, model, &loader, CacheOptions::default())?)
}

/// After each token but the last, the log-probability of every token.
fn predictions(chat: &Chat, piece: &[u32]) -> Fallible<Vec<Vec<f32>>> {
    let (tokens, wanted) = (piece[..piece.len() - 1].to_vec(), piece.len() - 1);
    let feed = Feed { cache: &mut chat.model.sequence(), kept: 0, tokens, wanted };
    let logits = pollster::block_on(chat.model.logits(&mut [feed]))?;
    let logits = pollster::block_on(download(logits))?;
    let normalized = |row: &[f32]| {
        let denominator = select::log_sum_exp(row);
        row.iter().map(|logit| logit - denominator).collect()
    };
    Ok(logits.chunks(logits.len() / wanted).map(normalized).collect())
}

fn main() -> Fallible<()> {
    let [_, folder, text] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give a checkpoint's folder and a text file".into());
    };
    sotto_kernels::set_threads(std::thread::available_parallelism()?.get());
    let (text, mut exact) = (fs::read_to_string(text)?, Vec::new());
    for precision in Precision::ALL {
        let chat = load(Path::new(folder), precision)?;
        let tokens = chat.tokenizer.encode_raw(&text)?;
        let (mut loss, mut divergence, mut count) = (0.0, 0.0, 0);
        for piece in tokens.chunks_exact(PIECE).take(PIECES) {
            for (row, &next) in predictions(&chat, piece)?.into_iter().zip(&piece[1..]) {
                if precision == Precision::F32 {
                    exact.push(row.clone());
                }
                let terms = exact[count].iter().zip(&row).map(|(p, q)| p.exp() * (p - q));
                divergence += terms.map(f64::from).sum::<f64>();
                loss -= f64::from(row[next as usize]);
                count += 1;
            }
        }
        let (perplexity, divergence) = ((loss / count as f64).exp(), divergence / count as f64);
        println!(
            "{precision:?}: perplexity {perplexity:.2}, KL {divergence:.4}, on {count} tokens"
        );
    }
    Ok(())
}
