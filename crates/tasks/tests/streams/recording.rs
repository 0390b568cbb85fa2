use sotto_tasks::asr::{
    Event, Hypothesis, Language, LanguageHint, Recording, Segment, Stream, StreamOptions, Window,
};

use crate::fake::{MS, Played, Script, WINDOW, WORD_MS, answer, audio, play, recognize, spelling};

fn transcribe(script: &Script, model: impl FnMut(&Window) -> Hypothesis) -> Played {
    let options = StreamOptions { word_timestamps: true, ..StreamOptions::default() };
    play(Recording::new(audio(), WINDOW, options), script, 20, model)
}

fn segments(played: &Played) -> impl Iterator<Item = &Segment> {
    played.events.iter().filter_map(|(_, event)| match event {
        Event::Segment { segment, .. } => Some(segment),
        _ => None,
    })
}

#[test]
fn no_word_is_lost_or_doubled_and_each_has_its_time() {
    for seed in 0..20 {
        let script = Script::random(seed, 30);
        let played = transcribe(&script, recognize);
        assert_eq!(played.text(), script.text(), "seed {seed}");
        assert!(played.most_held < WINDOW + 2000 * MS);
        for word in segments(&played).flat_map(|segment| segment.words.iter().flatten()) {
            let middle = script.samples[(word.start.midpoint(word.end) * 16_000.0) as usize];
            assert_eq!(word.text, spelling(middle as u32));
            assert!((word.end - word.start - WORD_MS as f64 / 1000.0).abs() < 0.02);
        }
    }
}

#[test]
fn a_window_ends_in_a_pause_if_there_is_one() {
    let played = transcribe(&Script::default().say(80).pause(400).say(80), recognize);
    assert_eq!(played.windows.len(), 2);
    assert!(played.windows[0].samples.ends_with(&[0.0; 150 * MS]));
}

#[test]
fn silence_is_skipped_and_counts_as_progress() {
    let played = transcribe(&Script::default().pause(120_000).say(3).pause(120_000), recognize);
    assert!(matches!(&played.windows[..], [only] if only.samples.len() < 2000 * MS));
    let Some((_, Event::Progress { seconds })) = played.events.last() else { panic!() };
    assert!(*seconds > 240.0);
}

#[test]
fn speech_after_an_early_stop_is_still_transcribed() {
    let script = Script::default().say(150);
    for phrases in 1..=3 {
        let mut is_first = true;
        let faulty = |window: &Window| {
            let mut hypothesis = recognize(window);
            if std::mem::take(&mut is_first) {
                hypothesis.phrases.truncate(phrases);
            }
            hypothesis
        };
        assert_eq!(transcribe(&script, faulty).text(), script.text());
    }
}

#[test]
fn a_model_that_gives_nothing_still_reaches_the_end() {
    let played = transcribe(&Script::default().say(200), |_| Hypothesis::default());
    assert_eq!(played.gaps(), [[0, 30_000], [30_000, 200 * WORD_MS]]);
}

/// A model that often stops early, and whose language depends on its hint.
fn moody(window: &Window) -> Hypothesis {
    let mut hypothesis = recognize(window);
    let first = hypothesis.phrases.first().map_or(0, |phrase| phrase.words[0].tokens[0]);
    if first.is_multiple_of(3) {
        hypothesis.phrases.truncate(1 + first as usize % 4);
    }
    hypothesis.language = match window.language {
        LanguageHint::Likely(language) if !first.is_multiple_of(5) => Some(language),
        _ => Language::parse(["en", "de"][first as usize % 2]),
    };
    hypothesis
}

/// The events, with up to `most` windows answered in any order, and the most that were under way.
fn in_any_order(script: &Script, most: usize) -> (String, usize) {
    let mut recording = Recording::new(audio(), WINDOW, StreamOptions::default());
    let (mut windows, mut widest, mut random) = (Vec::new(), 0, fastrand::Rng::with_seed(0));
    recording.push(&script.samples);
    recording.flush();
    loop {
        let room = most - windows.len();
        windows.extend(std::iter::from_fn(|| recording.request()).take(room));
        widest = widest.max(windows.len());
        if windows.is_empty() {
            return (format!("{:?}", recording.take_events()), widest);
        }
        let window = windows.swap_remove(random.usize(..windows.len()));
        recording.accept(&window, answer(&window, moody));
    }
}

#[test]
fn windows_that_are_transcribed_at_once_give_the_same_segments_as_in_turn() {
    let mut widest = 0;
    for seed in 0..20 {
        let script = Script::random(seed, 60);
        let (together, width) = in_any_order(&script, 6);
        assert_eq!(together, in_any_order(&script, 1).0, "seed {seed}");
        widest = widest.max(width);
    }
    assert_eq!(widest, 6);
}

#[test]
fn speech_that_is_missed_before_a_pause_is_transcribed_once() {
    let script = Script::default().say(80).pause(400).say(80).pause(400).say(80);
    let hasty = |window: &Window| {
        let mut hypothesis = recognize(window);
        hypothesis.phrases.truncate(6);
        hypothesis
    };
    assert_eq!(transcribe(&script, hasty).text(), script.text());
}
