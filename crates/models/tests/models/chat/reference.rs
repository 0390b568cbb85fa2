//! Agreement with transformers in PyTorch.

use std::collections::BTreeMap;

use pollster::block_on;
use serde::Deserialize;
use sotto_kernels::{Precision, download, select};
use sotto_nn::Feed;
use sotto_tasks::generate::{CacheOptions, Chat};
use sotto_text::Token;

use super::{RANDOM, load};
use crate::fixtures::{Distributions, Sampled, downloaded, fixture};

/// The largest absolute errors allowed in a logit.
const F32: f32 = 5e-4;
const F16: f32 = 0.02;
const Q8: f32 = 1.5;

/// The logits that follow each of `tokens`.
#[derive(Deserialize)]
struct Network {
    tokens: Vec<Token>,
    logits: Sampled,
}

#[derive(Deserialize)]
struct RandomModel {
    network: Network,
}

#[derive(Deserialize)]
struct RealModel {
    network: Network,
    prose: Vec<Token>,
    perplexity: f32,
}

fn logits_in_passes_of(count: usize, chat: &Chat, tokens: &[Token]) -> Vec<f32> {
    let (cache, mut logits) = (&mut chat.model.sequence(), Vec::new());
    for (pass, tokens) in tokens.chunks(count).enumerate() {
        let feed =
            Feed { cache, kept: pass * count, tokens: tokens.to_vec(), wanted: tokens.len() };
        let rows = block_on(chat.model.logits(&mut [feed])).unwrap();
        logits.extend(block_on(download(rows)).unwrap());
    }
    logits
}

fn check(name: &str, chat: &Chat, expected: &Network, tolerance: f32) {
    let logits = logits_in_passes_of(expected.tokens.len(), chat, &expected.tokens);
    expected.logits.assert_close(name, &logits, tolerance);
    assert!(logits == logits_in_passes_of(1, chat, &expected.tokens), "{name}: the cache matters");
}

#[test]
fn every_architecture_in_both_formats() {
    for (name, RandomModel { network }) in fixture::<BTreeMap<String, _>>("random-llm") {
        for (file, precision, tolerance) in [
            ("", Precision::F32, F32),
            ("", Precision::F16, F16),
            ("", Precision::Q8, Q8),
            ("f32.gguf", Precision::F32, F32),
            ("q8_0.gguf", Precision::Q8, Q8),
        ] {
            let chat = load(&RANDOM.join(&name).join(file), precision, CacheOptions::default());
            check(&format!("{name}/{file} at {precision:?}"), &chat, &network, tolerance);
        }
        let expected = Distributions::of(&name);
        for (precision, most) in [(Precision::Q8, 0.002), (Precision::Q4, 0.03)] {
            let chat = load(&RANDOM.join(&name), precision, CacheOptions::default());
            let logits = logits_in_passes_of(128, &chat, &expected.tokens);
            expected.assert_close(&format!("{name} at {precision:?}"), &logits, most);
        }
    }
}

#[test]
fn smollm2_and_its_perplexity() {
    let RealModel { network, prose, perplexity } = fixture("smollm2");
    let folder = downloaded("HuggingFaceTB/SmolLM2-135M-Instruct");
    let chat = load(&folder, Precision::F32, CacheOptions::default());
    check("SmolLM2 at f32", &chat, &network, F32);

    // Four bits do real harm to a model this small.
    for (precision, tolerance, divergence) in
        [(Precision::F16, 1e-4, 1e-5), (Precision::Q8, 0.02, 0.007), (Precision::Q4, 0.3, 0.17)]
    {
        let chat = load(&folder, precision, CacheOptions::default());
        let logits = logits_in_passes_of(128, &chat, &prose);
        let name = format!("SmolLM2 at {precision:?}");
        Distributions::of("smollm2").assert_close(&name, &logits, divergence);
        let rows = logits.chunks(logits.len() / prose.len()).zip(&prose[1..]);
        let loss: f32 =
            rows.map(|(row, &next)| select::log_sum_exp(row) - row[next as usize]).sum();
        let ours = (loss / (prose.len() - 1) as f32).exp();
        println!("perplexity: {ours} at {precision:?}, and {perplexity} in PyTorch");
        assert!((ours / perplexity - 1.0).abs() <= tolerance);
    }
}
