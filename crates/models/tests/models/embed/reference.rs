//! Tokens and vectors against those of sentence-transformers.

use std::collections::BTreeMap;

use pollster::block_on;
use serde::Deserialize;
use sotto_kernels::Precision;
use sotto_nn::Uninterrupted;
use sotto_tasks::embed::Embedder;

use super::{files, load};
use crate::fixtures::{checkpoint_in, fixture, write_random_models};

const MINILM: &str = "sentence-transformers/all-MiniLM-L6-v2";

#[derive(Deserialize)]
struct Fixture {
    texts: Vec<String>,
    models: BTreeMap<String, Expected>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Expected {
    max_tokens: usize,
    tokens: Vec<Vec<u32>>,
    /// Of the first texts.
    vectors: Vec<Vec<f32>>,
}

impl Expected {
    /// Each of the model's vectors, with the expected one.
    fn pairs(&self, model: &Embedder) -> Vec<(Vec<f32>, &[f32])> {
        let texts = self.tokens[..self.vectors.len()].to_vec();
        let actual = block_on(model.embed(texts, &Uninterrupted)).unwrap();
        assert_eq!(actual.len(), self.vectors.len());
        actual.into_iter().zip(self.vectors.iter().map(Vec::as_slice)).collect()
    }
}

fn cosine(a: &[f32], b: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

#[test]
fn every_kind_of_checkpoint_gives_the_same_tokens_and_vectors() {
    let Fixture { texts, models } = fixture("encoders");
    for (name, expected) in models {
        let model = load(files(&name), Precision::F32).unwrap();
        assert_eq!(model.max_tokens(), expected.max_tokens, "{name}");
        for (text, tokens) in texts.iter().zip(&expected.tokens) {
            assert_eq!(&model.tokenize(text), tokens, "{name}: {text:?}");
        }
        for (text, (actual, expected)) in texts.iter().zip(expected.pairs(&model)) {
            assert_eq!([actual.len(), model.dimensions()], [expected.len(); 2], "{name}");
            let is_close = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 5e-5);
            assert!(is_close, "{name}: {text:?} gives {actual:?}, not {expected:?}");
        }
    }
}

#[test]
fn the_example_of_stock_operations_gives_pytorchs_vectors() {
    #[derive(Deserialize)]
    struct Case {
        text: String,
        vector: Vec<f32>,
    }
    let files = checkpoint_in(&write_random_models("random-example").join("example"));
    let (model, cases) = (load(files, Precision::F32).unwrap(), fixture::<Vec<Case>>("example"));
    let texts = cases.iter().map(|case| model.tokenize(&case.text)).collect();
    let actual = block_on(model.embed(texts, &Uninterrupted)).unwrap().concat();
    let expected = Vec::from_iter(cases.into_iter().flat_map(|case| case.vector));
    assert_eq!(actual.len(), expected.len());
    assert!(actual.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 5e-5), "{actual:?}");
}

#[test]
fn fewer_bits_keep_the_direction() {
    let expected = &fixture::<Fixture>("encoders").models[MINILM];
    for (precision, least) in
        [(Precision::F16, 0.9999), (Precision::Q8, 0.995), (Precision::Q4, 0.9)]
    {
        let pairs = expected.pairs(&load(files(MINILM), precision).unwrap());
        let cosines =
            Vec::from_iter(pairs.iter().map(|(actual, expected)| cosine(actual, expected)));
        println!("{precision:?}: {:.6}", cosines.iter().copied().fold(1.0, f64::min));
        assert!(cosines.iter().all(|&cosine| cosine >= least), "{precision:?}: {cosines:?}");
    }
}

#[test]
fn a_long_text_is_read_as_far_as_its_tokens_reach() {
    let model = load(files("plain"), Precision::F32).unwrap();
    let words = "the ferry leaves ".repeat(40);
    let expected = model.tokenize(&words);
    assert_eq!(expected.len(), model.max_tokens());
    assert_eq!(model.tokenize(&words.repeat(1000)), expected);
    // Some of these put the end of a reading inside a word.
    for gap in 20..60 {
        assert_eq!(model.tokenize(&words.replace(' ', &" \0".repeat(gap))), expected, "{gap}");
    }
}
