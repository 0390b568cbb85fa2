use std::f32::consts::TAU;

use sotto_audio::{FRAME, SAMPLE_RATE, VoiceDetector};

fn speech() -> Vec<f32> {
    let bytes = include_bytes!("../../models/src/whisper/padding.pcm").as_chunks().0.iter();
    bytes.map(|&bytes| f32::from(i16::from_le_bytes(bytes)) / 32_768.0).collect()
}

fn hiss(seconds: usize, level: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..seconds * SAMPLE_RATE).map(|_| (random.f32() - 0.5) * level).collect()
}

/// The indices of the frames that are more likely speech than not.
fn voiced(samples: &[f32]) -> Vec<usize> {
    let (mut detector, frames) = (VoiceDetector::default(), samples.as_chunks::<FRAME>().0);
    (0..frames.len()).filter(|&index| detector.probability(&frames[index]) > 0.5).collect()
}

/// The share of the frames of `speech` that are voiced, when it comes after `before`.
fn found_after(before: &[f32], speech: &[f32]) -> f32 {
    let frames = voiced(&[before, speech].concat());
    let own = frames.iter().filter(|&&frame| frame >= before.len() / FRAME);
    own.count() as f32 / voiced(speech).len() as f32
}

#[test]
fn steady_sound_is_no_voice_at_any_level_or_after_a_mute() {
    for level in [1e-4, 0.01, 1.0] {
        let hum = (0..4 * SAMPLE_RATE).map(|i| level * (TAU * i as f32 / 320.0).sin());
        let muted = [hiss(4, level), vec![0.0; 3 * SAMPLE_RATE], hiss(8, level)].concat();
        assert_eq!((voiced(&muted), voiced(&Vec::from_iter(hum))), (vec![], vec![]), "{level}");
    }
}

#[test]
fn speech_is_found_alike_at_any_gain_and_ends_with_its_sound() {
    let (speech, mut mixed) = (speech(), hiss(6, 0.003));
    mixed[SAMPLE_RATE..].iter_mut().zip(&speech).for_each(|(sum, sample)| *sum += sample);
    let frames = voiced(&mixed);
    let is_loud = |sample: &f32| sample.abs() > 0.02;
    let edges = [speech.iter().position(is_loud), speech.iter().rposition(is_loud)];
    let [start, end] = edges.map(|at| (SAMPLE_RATE + at.unwrap()) / FRAME);
    assert!(frames[0].abs_diff(start) <= 3 && frames[frames.len() - 1].abs_diff(end) <= 3);
    assert!(frames.len() > (end - start) * 2 / 3);
    assert_eq!(voiced(&Vec::from_iter(mixed.iter().map(|sample| sample / 8.0))), frames);
}

#[test]
fn quiet_speech_is_found_after_a_bang_or_a_loud_speaker() {
    let quiet = Vec::from_iter(speech().iter().map(|sample| sample / 100.0));
    let bang = [&hiss(1, 2.0)[..3000], &hiss(1, 1e-4)[..6000]].concat();
    for before in [bang, speech()] {
        assert!(found_after(&before, &quiet) > 0.9);
    }
}

#[test]
fn the_twentieth_repeat_of_a_word_is_found_as_the_first_is() {
    let word = [&speech()[..7000], &[0.0; 4000]].concat();
    assert!(found_after(&word.repeat(19), &word) > 0.9);
}
