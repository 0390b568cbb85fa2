//! A converted file against the checkpoint that it was made from.

use std::io::Cursor;
use std::path::Path;

use pollster::block_on;
use sotto_formats::{Bundle, TensorType};
use sotto_kernels::{Precision, download};
use sotto_models::files::{convert, default_precision, open};
use sotto_nn::{Feed, Uninterrupted};
use sotto_tasks::generate::CacheOptions;

use crate::fixtures::{RANDOM_LLMS as RANDOM, checkpoint_in, downloaded};
use crate::{chat, embed};

fn converted(model: Bundle, precision: Precision) -> Vec<u8> {
    let mut bytes = Vec::new();
    convert(model, precision, &mut bytes, &|_, _| {}).unwrap();
    bytes
}

fn opened(bytes: Vec<u8>) -> Bundle {
    open("model.gguf", Box::new(Cursor::new(bytes))).unwrap()
}

fn logits(model: Bundle, precision: Precision) -> Vec<f32> {
    let model = chat::load_files(model, precision, CacheOptions::default()).model;
    let feed = Feed { cache: &mut model.sequence(), kept: 0, tokens: vec![5, 99, 17], wanted: 3 };
    block_on(download(block_on(model.logits(&mut [feed])).unwrap())).unwrap()
}

fn assert_same_logits(read: impl Fn() -> Bundle, precision: Precision) {
    let mut file = opened(converted(read(), precision));
    assert!(file.verify_checksum().unwrap());
    assert_eq!(default_precision(&file), precision);
    assert!(logits(file, precision) == logits(read(), precision), "{precision:?}");
}

fn gguf_in(folder: &Path, name: &str) -> Bundle {
    opened(std::fs::read(folder.join(name)).unwrap())
}

#[test]
fn a_converted_file_gives_its_sources_very_logits() {
    for name in ["llama3", "biased", "qwen2", "qwen3", "phi"] {
        let folder = RANDOM.join(name);
        for precision in [Precision::F32, Precision::Q8, Precision::Q4] {
            assert_same_logits(|| checkpoint_in(&folder), precision);
            assert_same_logits(|| gguf_in(&folder, "f32.gguf"), precision);
            assert_same_logits(|| gguf_in(&folder, "q8_0.gguf"), precision);
        }
    }
}

#[test]
fn a_converted_encoder_gives_its_sources_very_vectors() {
    let vectors = |model, precision| {
        let model = embed::load(model, precision).unwrap();
        let texts = vec![model.tokenize("The Ferry left.")];
        block_on(model.embed(texts, &Uninterrupted)).unwrap().concat()
    };
    for name in ["dense", "plain", "distilbert"] {
        for precision in Precision::ALL {
            let read = || embed::files(name);
            let file = opened(converted(read(), precision));
            let (actual, expected) = (vectors(file, precision), vectors(read(), precision));
            // In memory each row of f16 has a scale, so it keeps bits that a file's subnormals lose.
            let allowed = if precision == Precision::F16 { 1e-5 } else { 0.0 };
            assert_eq!(actual.len(), expected.len());
            for (actual, expected) in actual.iter().zip(expected) {
                assert!((actual - expected).abs() <= allowed, "{name} at {precision:?}");
            }
        }
    }
}

#[test]
fn converting_a_converted_file_changes_nothing() {
    for precision in Precision::ALL {
        let once = converted(checkpoint_in(&RANDOM.join("llama3")), precision);
        assert!(converted(opened(once.clone()), precision) == once, "{precision:?}");
    }
}

#[test]
fn whisper_keeps_the_bits_that_it_needs() {
    let model = checkpoint_in(&downloaded("openai/whisper-tiny"));
    let tensors = opened(converted(model, Precision::Q4)).weights.tensors().unwrap();
    for (name, expected) in [
        ("model.encoder.conv2.weight", TensorType::F32),
        ("model.encoder.embed_positions.weight", TensorType::F32),
        ("model.decoder.embed_tokens.weight", TensorType::Q8_0),
        ("model.decoder.layers.3.fc1.weight", TensorType::Q4_1),
        ("model.decoder.layers.3.fc1.bias", TensorType::F32),
    ] {
        let found = tensors.iter().find(|tensor| tensor.name == name).unwrap();
        assert_eq!(found.tensor_type, expected, "{name}");
    }
}

#[test]
fn no_changed_byte_passes_the_checksum() {
    let whole = converted(checkpoint_in(&RANDOM.join("qwen2")), Precision::Q8);
    for at in (0..200).chain((200..whole.len()).step_by(997)).chain([whole.len() - 1]) {
        let mut bytes = whole.clone();
        bytes[at] ^= 1 << (at % 8);
        let file = open("model.gguf", Box::new(Cursor::new(bytes)));
        assert!(!matches!(file.and_then(|mut file| file.verify_checksum()), Ok(true)), "{at}");
    }
}
