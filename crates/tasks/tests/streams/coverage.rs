//! Detected speech is covered by words or reported, whatever the model does, in files and live.

use std::cell::Cell;

use sotto_tasks::asr::{
    Event, Hypothesis, Language, LanguageHint, Live, Phrase, Recording, StreamOptions, Window,
};

use crate::fake::{
    MS, Played, Script, WINDOW, WORD_MS, audio, play, recognize, skipping, spelling, word,
};

fn as_file(script: &Script, model: impl FnMut(&Window) -> Hypothesis) -> Played {
    play(Recording::new(audio(), WINDOW, StreamOptions::default()), script, 20, model)
}

/// As a file, then live on a fast machine and on a slow one.
fn every_way(script: &Script, model: impl Fn(&Window) -> Hypothesis) -> [Played; 3] {
    let live =
        |cost| play(Live::new(audio(), WINDOW, StreamOptions::default()), script, cost, &model);
    [as_file(script, &model), live(100), live(9000)]
}

fn assert_whole(script: &Script, model: impl Fn(&Window) -> Hypothesis) {
    for (way, played) in every_way(script, model).into_iter().enumerate() {
        assert_eq!((played.text(), played.gaps()), (script.text(), vec![]), "way {way}");
    }
}

fn first_word(window: &Window) -> u32 {
    recognize(window).phrases.first().map_or(0, |phrase| phrase.words[0].tokens[0])
}

#[test]
fn a_sentence_that_is_skipped_in_company_is_transcribed_alone() {
    for pause in [0, 320] {
        let script = Script::default().say(10).pause(pause).say(10).pause(pause).say(10);
        for skipped in [1..=10, 11..=20, 21..=30] {
            assert_whole(&script, |window| {
                let mut words =
                    recognize(window).phrases.into_iter().flat_map(|phrase| phrase.words);
                let is_alone =
                    window.growth.is_none() && words.all(|word| skipped.contains(&word.tokens[0]));
                skipping(window, |token| !is_alone && skipped.contains(&token))
            });
        }
    }
}

#[test]
fn a_word_that_alignment_stretches_over_a_skipped_sentence_does_not_hide_it() {
    let script = Script::default().say(5).pause(320).say(10).pause(320).say(5);
    let stretching = |window: &Window| {
        let mut hypothesis =
            skipping(window, |token| first_word(window) == 1 && (6..=15).contains(&token));
        for word in hypothesis.phrases.iter_mut().flat_map(|phrase| &mut phrase.words) {
            word.time.end +=
                if word.tokens == [5] { ((640 + 10 * WORD_MS) * MS) as i64 } else { 0 };
        }
        hypothesis
    };
    assert_eq!(as_file(&script, stretching).text(), script.text());
}

#[test]
fn a_stray_word_in_a_skipped_sentence_gives_way_to_the_whole_of_it() {
    let script = Script::default().say(10).pause(320).say(12).pause(320).say(10);
    let garbling = |window: &Window| {
        let is_in_company = first_word(window) == 1;
        let is_skipped = |token| is_in_company && token != 15 && (11..=22).contains(&token);
        let mut hypothesis = skipping(window, is_skipped);
        for stray in hypothesis.phrases.iter_mut().flat_map(|phrase| &mut phrase.words) {
            if is_in_company && stray.tokens == [15] {
                stray.text = " and".into();
            }
        }
        hypothesis
    };
    assert_eq!(as_file(&script, garbling).text(), script.text());
}

#[test]
fn a_single_word_between_pauses_is_not_missed() {
    let script = (0..8).fold(Script::default(), |script, _| script.say(1).pause(256));
    assert_whole(&script, |window| skipping(window, |token| token == 4 && first_word(window) != 4));
}

#[test]
fn a_model_that_gives_nothing_for_long_audio_is_given_halves() {
    let script = Script::default().say(20).pause(256).say(30).pause(256).say(20);
    let is_long = |window: &Window| window.samples.len() > 10_000 * MS;
    let played = as_file(&script, |window| skipping(window, |_| is_long(window)));
    assert_eq!((played.text(), played.gaps()), (script.text(), vec![]));
}

#[test]
fn speech_that_gives_no_words_is_a_gap_with_its_time() {
    let script = Script::default().say(5).pause(320).noise(1920).pause(320).say(5).pause(1000);
    for played in every_way(&script, recognize) {
        assert_eq!((played.text(), played.gaps()), (script.text(), vec![[1760, 3680]]));
    }
}

#[test]
fn every_word_is_in_the_text_or_in_a_gap_and_the_work_is_bounded() {
    for seed in 0..8 {
        let (script, hypothesis) = (Script::random(seed, 12), Cell::new(0));
        let is_unintelligible = |token: u32| (token / 12 + seed as u32).is_multiple_of(3);
        let model = |window: &Window| {
            hypothesis.set(hypothesis.get() + window.samples.len());
            skipping(window, is_unintelligible)
        };
        let file = as_file(&script, model);
        let asked = file.windows.iter().map(|window| window.samples.len().max(1500 * MS));
        assert!(hypothesis.get() <= asked.map(|length| 4 * length + 6000 * MS).sum());

        for played in every_way(&script, model) {
            let (text, gaps) = (played.text(), played.gaps());
            let (mut unreported, mut at) = (0, 0);
            for run in script.samples.chunk_by(|a, b| a == b) {
                let (token, middle) = (run[0] as u32, (at + run.len() / 2) / MS);
                at += run.len();
                let is_text = text.split(' ').any(|word| word == spelling(token));
                let is_gap = gaps.iter().any(|&[start, end]| (start..end).contains(&middle));
                assert!(token == 0 || is_text || is_unintelligible(token), "{seed}: {token}");
                // The error of word times hides two words beside one that was found.
                unreported = if token == 0 || is_text || is_gap { 0 } else { unreported + 1 };
                assert!(unreported <= 2, "seed {seed}: word {token} is lost in silence");
            }
        }
    }
}

#[test]
fn a_model_that_pads_every_window_is_asked_again_only_a_few_times() {
    // Its first window is cut at the full 30 s.
    let script = Script::default().noise(30_600);
    let mut calls = 0;
    let played = as_file(&script, |_| {
        calls += 1;
        Hypothesis { padded_to: WINDOW as i64, ..Hypothesis::default() }
    });
    assert!(played.windows.len() == 2 && (9..=16).contains(&calls), "{calls} calls");
}

/// Adds a sentence that nobody said, from `start` to the window's end.
fn hallucinating(window: &Window, text: &str, start: i64, probability: f32) -> Hypothesis {
    let (mut hypothesis, time) = (recognize(window), start..window.length());
    if let Some(last) = hypothesis.phrases.last_mut() {
        last.words.last_mut().unwrap().text += ".";
    }
    let words = text
        .split(' ')
        .map(|text| sotto_tasks::asr::Word { probability, ..word(text, 0, time.clone()) });
    hypothesis.phrases.push(Phrase {
        words: words.collect(),
        time: time.clone(),
        language: hypothesis.language,
    });
    hypothesis
}

/// The fake has no probability of no speech, as large-v3-turbo has none.
#[test]
fn a_sentence_with_no_voice_under_it_goes_and_its_neighbours_stay() {
    let script = Script::default().say(6).pause(1000);
    for text in ["Thank you.", "Subtitles by the community."] {
        let model = |window: &Window| hallucinating(window, text, window.length() - 100, 0.99);
        assert_eq!(as_file(&script, model).text(), script.text() + ".");
    }
}

#[test]
fn over_an_unsure_sound_only_a_likely_sentence_stays() {
    let script = Script::default().clatter(2000);
    let text =
        |text, probability| as_file(&script, |window| hallucinating(window, text, 0, probability));
    assert_eq!(text("Please speak up.", 0.9).text(), "Please speak up.");
    for played in [text("Please speak up.", 0.5), text("Thank you.", 0.99)] {
        assert_eq!((played.text(), played.gaps()), (String::new(), vec![]));
    }
}

#[test]
fn over_clear_speech_an_unlikely_sentence_and_a_stock_phrase_both_stay() {
    let script = Script::default().noise(640);
    for (text, probability) in [("Xerxes Qu.", 0.25), ("Thank you.", 0.6)] {
        let model = |window: &Window| Hypothesis {
            no_speech: Some(0.6),
            ..hallucinating(window, text, 0, probability)
        };
        assert_eq!(as_file(&script, model).text(), text);
    }
}

#[test]
fn repeats_that_were_said_stay() {
    let word = (0..11).fold(Script::default().say(1), |script, _| script.pause(192).repeat(1));
    let phrase = (0..3).fold(Script::default().say(5), |script, _| script.pause(320).repeat(5));
    for script in [word, phrase] {
        assert_eq!(as_file(&script, recognize).text(), script.text());
    }
}

#[test]
fn a_loop_is_transcribed_in_parts_until_the_count_is_the_audios() {
    let script = (0..11).fold(Script::default().say(1), |script, _| script.pause(192).repeat(1));
    // A loop comes cut back to its first time.
    let looping = |window: &Window| {
        let mut hypothesis = recognize(window);
        if hypothesis.phrases[0].words.len() > 3 {
            hypothesis.phrases[0].words.truncate(1);
        }
        hypothesis
    };
    assert_eq!(as_file(&script, looping).text(), script.text());
}

#[test]
fn repeats_with_no_audio_of_their_own_go() {
    let script = Script::default().say(4).pause(500);
    let echoing = |window: &Window| {
        let mut hypothesis = recognize(window);
        let (words, end) = (&mut hypothesis.phrases[0].words, (4 * WORD_MS * MS) as i64);
        let copy = Vec::from_iter(words.iter().map(|it| word(it.text.trim(), 0, end..end)));
        words.extend([copy.clone(), copy].concat());
        hypothesis
    };
    assert_eq!(as_file(&script, echoing).text(), script.text());
}

#[test]
fn a_phrase_that_is_repeated_over_other_speech_gives_way_to_that_speech() {
    let script = Script::default().say(4).pause(320).say(4).pause(320).say(4);
    let stuck = |window: &Window| {
        let mut hypothesis = recognize(window);
        let words = hypothesis.phrases.iter_mut().flat_map(|phrase| &mut phrase.words);
        for (word, token) in words.zip((1..=4).cycle()).filter(|_| first_word(window) == 1) {
            word.text = format!(" {}", spelling(token));
        }
        hypothesis
    };
    assert_eq!(as_file(&script, stuck).text(), script.text());
}

#[test]
fn a_passage_in_another_language_is_transcribed_in_that_language() {
    let script = Script::default().say(10).pause(512).say(10).pause(512).say(10);
    let french = Language::parse("fr");
    let translating = |window: &Window| {
        let mut hypothesis = recognize(window);
        if first_word(window) == 11 {
            assert_eq!(window.language, LanguageHint::Unknown);
            hypothesis.language = french;
        } else {
            let words = hypothesis.phrases.iter_mut().flat_map(|phrase| &mut phrase.words);
            words
                .filter(|word| (11..=20).contains(&word.tokens[0]))
                .for_each(|word| word.text += "x");
            hypothesis.foreign = vec![window.passages()[1].clone()];
        }
        hypothesis
    };
    let played = as_file(&script, translating);
    assert_eq!(played.text(), script.text());
    let languages = played.events.iter().filter_map(|(_, event)| match event {
        Event::Segment { language, .. } => *language,
        _ => None,
    });
    assert_eq!(Vec::from_iter(languages), ["en", "fr", "en"]);
}

#[test]
fn a_garbled_passage_is_replaced_only_by_a_likelier_one() {
    let script = Script::default().say(8).pause(512).say(8);
    for (alone, is_replaced) in [(0.9, true), (0.4, false)] {
        let garbling = |window: &Window| {
            let (mut hypothesis, is_alone) = (recognize(window), first_word(window) == 9);
            for word in hypothesis.phrases[0].words.iter_mut().filter(|word| word.tokens[0] > 8) {
                word.probability = if is_alone { alone } else { 0.4 };
                word.text += if is_alone { "" } else { "x" };
            }
            hypothesis
        };
        assert_eq!(as_file(&script, garbling).text() == script.text(), is_replaced);
    }
}

#[test]
fn a_translation_is_not_held_to_word_times() {
    let script = Script::default().say(12);
    let terse = |window: &Window| {
        assert_eq!(first_word(window), 1, "a part of the sentence is translated again");
        Hypothesis { is_translation: true, ..skipping(window, |token| (4..10).contains(&token)) }
    };
    assert!(as_file(&script, terse).gaps().is_empty());
}

#[test]
fn a_sentence_that_the_prompt_makes_the_model_skip_is_tried_without_it() {
    let script = Script::default().say(3).pause(1000);
    assert_whole(&script, |window| Hypothesis {
        is_prompted: !window.skips_prompt,
        ..skipping(window, |_| !window.skips_prompt)
    });
}

#[test]
fn a_word_on_both_sides_of_a_cut_is_kept_once_unless_it_is_being_repeated() {
    for (rest, expected) in [("on we go", "go on we go"), ("on on on", "go on on on on")] {
        let model = |window: &Window| {
            let text = if window.length() > 3000 * MS as i64 { "go on" } else { rest };
            let step = if text == rest { window.length() / 3 } else { 400 * MS as i64 };
            let words =
                (0..).zip(text.split(' ')).map(|(at, it)| word(it, 0, at * step..(at + 1) * step));
            let phrase = Phrase { words: words.collect(), time: 0..0, language: None };
            Hypothesis { phrases: vec![phrase], ..Hypothesis::default() }
        };
        assert_eq!(as_file(&Script::default().noise(3200), model).text(), expected);
    }
}

#[test]
fn much_text_in_one_place_does_not_hide_a_skip_in_another() {
    let script = Script::default().say(20).pause(320).say(8);
    let wordy = |window: &Window| {
        let mut hypothesis = skipping(window, |token| first_word(window) == 1 && token > 20);
        let first = hypothesis.phrases[0].words.iter_mut().filter(|word| word.tokens[0] <= 8);
        first.for_each(|word| word.text += &"x".repeat(30));
        hypothesis
    };
    assert_eq!(as_file(&script, wordy).text().replace('x', ""), script.text());
}
