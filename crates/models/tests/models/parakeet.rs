//! Parakeet against transformers, and from each kind of file.

use std::collections::BTreeMap;
use std::fs;
use std::io::Cursor;
use std::path::PathBuf;
use std::sync::LazyLock;

use pollster::block_on;
use serde::Deserialize;
use sotto_formats::{Bundle, Checkpoint};
use sotto_kernels::Precision;
use sotto_models::files::{add_converted_shard, convert, default_precision, open};
use sotto_models::parakeet::{Config, Emission, Parakeet, Search};
use sotto_models::registry;
use sotto_nn::Uninterrupted;
use sotto_tasks::asr::ContextGraph;

use crate::fixtures::{Sampled, checkpoint_in, downloaded, fixture, write_random_models};
use crate::whisper::{phrase, sentences};

static RANDOM: LazyLock<PathBuf> = LazyLock::new(|| write_random_models("random-parakeet"));

#[derive(Deserialize)]
struct Case {
    samples: usize,
    encoded: Sampled,
    /// Each token, and its first frame.
    emitted: Vec<(u32, usize)>,
}

fn cases(name: &str) -> Vec<Case> {
    fixture::<BTreeMap<String, _>>("parakeet").remove(name).unwrap()
}

fn load(model: Bundle, precision: Precision) -> Parakeet {
    let config = Config::of(&model).unwrap();
    crate::on_cpu(precision, |loader| Parakeet::load(config, model, loader)).unwrap()
}

fn random(name: &str) -> Bundle {
    checkpoint_in(&RANDOM.join(name))
}

fn clip(samples: usize) -> Vec<f32> {
    phrase().into_iter().cycle().take(samples).collect()
}

fn encode(model: &Parakeet, samples: &[f32]) -> Vec<f32> {
    block_on(model.encode(samples, &Uninterrupted)).unwrap()
}

fn search(
    model: &Parakeet,
    encoded: &[f32],
    width: usize,
    context: Option<&ContextGraph>,
) -> Vec<Emission> {
    block_on(Search { model, width, context, forbidden: &[] }.run(encoded, &Uninterrupted)).unwrap()
}

fn assert_agrees(model: &Parakeet, samples: &[f32], case: &Case, tolerance: f32) {
    let encoded = encode(model, samples);
    case.encoded.assert_close("the encoder", &encoded, tolerance);
    let emitted = search(model, &encoded, 1, None);
    assert_eq!(Vec::from_iter(emitted.iter().map(|it| (it.token, it.start))), case.emitted);
}

#[test]
fn random_models_give_the_tokens_and_frames_of_transformers() {
    for name in ["tdt", "ctc"] {
        let (model, cases) = (load(random(name), Precision::F32), cases(name));
        assert!(cases.last().unwrap().emitted.len() > 20);
        cases.iter().for_each(|case| assert_agrees(&model, &clip(case.samples), case, 5e-4));
    }
}

#[test]
#[ignore = "it needs 5 GB of models: npm test -- speech-models"]
fn real_models_give_the_tokens_and_frames_of_transformers() {
    for id in ["nvidia/parakeet-tdt-0.6b-v3", "nvidia/parakeet-ctc-0.6b"] {
        let model = load(checkpoint_in(&downloaded(id)), Precision::F32);
        assert_agrees(&model, &sentences(), &cases(id)[0], 2e-3);
    }
}

#[test]
fn the_file_of_whisper_cpp_gives_the_same() {
    let file = Cursor::new(fs::read(RANDOM.join("tdt/ggml.bin")).unwrap());
    let model = load(open("ggml.bin", Box::new(file)).unwrap(), Precision::F32);
    cases("tdt").iter().for_each(|case| assert_agrees(&model, &clip(case.samples), case, 5e-4));
}

#[test]
fn every_precision_stays_near_f32() {
    let samples = clip(40_000);
    let exact = encode(&load(random("tdt"), Precision::F32), &samples);
    let norm = |values: &mut dyn Iterator<Item = f32>| values.map(|it| it * it).sum::<f32>().sqrt();
    for (precision, most) in [(Precision::F16, 0.002), (Precision::Q8, 0.04), (Precision::Q4, 0.3)]
    {
        let rounded = encode(&load(random("tdt"), precision), &samples);
        let error = norm(&mut rounded.iter().zip(&exact).map(|(a, b)| a - b));
        assert!(error <= most * norm(&mut exact.iter().copied()), "{precision:?}: {error}");
    }
}

fn converted(model: Bundle, precision: Precision) -> Vec<u8> {
    let mut bytes = Vec::new();
    convert(model, precision, &mut bytes, &|_, _| {}).unwrap();
    bytes
}

#[test]
fn a_converted_file_is_small_and_gives_its_sources_very_output() {
    let (samples, whole) = (clip(20_000), converted(random("tdt"), Precision::F32).len());
    for precision in [Precision::Q8, Precision::Q4] {
        let bytes = converted(random("tdt"), precision);
        assert!(3 * bytes.len() < whole, "{} of {whole} bytes", bytes.len());
        let model = load(open("model.gguf", Box::new(Cursor::new(bytes))).unwrap(), precision);
        assert!(encode(&model, &samples) == encode(&load(random("tdt"), precision), &samples));
    }
}

#[test]
fn converting_on_arrival_gives_the_same_file_however_the_download_is_cut() {
    let input = fs::read(RANDOM.join("tdt/model.safetensors")).unwrap();
    let (config, mut draw) =
        (registry::config(&random("tdt"), None).unwrap(), fastrand::Rng::with_seed(1));
    for precision in Precision::ALL {
        let start = || config.stream_converter("m", &mut Cursor::new(&input), precision).unwrap();
        let mut converter = start();
        let mut output = converter.header().to_vec();
        while let rest @ [_, ..] = &input[converter.position() as usize..] {
            let length = [draw.usize(1..200), draw.usize(1..30_000)][draw.usize(..2)];
            output.extend(converter.push(&rest[..length.min(rest.len())]).unwrap());
            if draw.usize(..4) == 0 {
                converter = start();
                assert!(converter.resume(&mut &output[..], output.len() as u64));
            }
        }
        let other = if precision == Precision::Q8 { Precision::F16 } else { Precision::Q8 };
        let mut other = config.stream_converter("m", &mut Cursor::new(&input), other).unwrap();
        assert!(!other.resume(&mut &output[..], output.len() as u64));

        let mut model = Bundle { weights: Checkpoint::default(), ..random("tdt") };
        add_converted_shard(&mut model, "m", Box::new(Cursor::new(output))).unwrap();
        assert_eq!(default_precision(&model), Precision::Q8);
        assert!(
            converted(model, precision) == converted(random("tdt"), precision),
            "{precision:?}"
        );
    }
}

#[test]
fn beams_keep_time_in_order_and_mostly_agree_with_greedy_ctc() {
    for name in ["tdt", "ctc"] {
        let model = load(random(name), Precision::F32);
        let encoded = encode(&model, &clip(60_000));
        let [greedy, beams] = [1, 8].map(|width| search(&model, &encoded, width, None));
        assert!(beams.len() > 5 && beams.is_sorted_by(|a, b| a.start <= a.end && a.end <= b.start));
        let is_shared = |it: &&Emission| {
            greedy.iter().any(|other| (other.token, other.start) == (it.token, it.start))
        };
        assert!(name == "tdt" || 4 * beams.iter().filter(is_shared).count() > 3 * greedy.len());
    }
}

/// CTC's logits are the encoder's output, so they can be written by hand.
#[test]
fn a_vocabulary_decides_a_close_call_and_no_other() {
    let (model, blank) = (load(random("ctc"), Precision::F32), 49);
    // " ba" and " bi", and the endings "do", "ka" and "la".
    let (ba, bi, d, k, l) = (1, 3, 12, 14, 20);
    let graph = ContextGraph::new(&["bidoka".into()], 1.0);
    let heard = |lead: f32, last: usize| {
        let frames: [&[(usize, f32)]; 4] =
            [&[(ba, 20.0 + lead), (bi, 20.0)], &[(d, 20.0)], &[(last, 20.0)], &[(blank, 20.0)]];
        let logit = |frame: &[(usize, f32)], token| {
            frame.iter().find(|it| it.0 == token).map_or(0.0, |it| it.1)
        };
        let logits =
            frames.iter().flat_map(|frame| (0..=blank).map(move |token| logit(frame, token)));
        let emitted = search(&model, &Vec::from_iter(logits), 4, graph.as_ref());
        Vec::from_iter(emitted.iter().map(|it| it.token as usize))
    };
    assert_eq!(heard(2.0, k), [bi, d, k]);
    assert_eq!(heard(9.0, k), [ba, d, k]);
    // A phrase that is only begun earns nothing.
    assert_eq!(heard(0.5, l), [ba, d, l]);
}
