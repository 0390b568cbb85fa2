use sotto_tasks::asr::{Event, Hypothesis, LanguageHint, Live, Phrase, StreamOptions, Window};

use crate::fake::{MS, Played, Script, WINDOW, WORD_MS, audio, play, recognize, skipping, word};

#[derive(Debug)]
struct Update {
    at: usize,
    id: u32,
    text: String,
    stable: String,
    is_final: bool,
}

fn live() -> Live {
    Live::new(audio(), WINDOW, StreamOptions::default())
}

/// The updates, once they are seen to keep the API's promises.
fn updates(played: &Played) -> Vec<Update> {
    let mut updates: Vec<Update> = Vec::new();
    for (at, event) in &played.events {
        let Event::Update { id, segment, stable, is_final, .. } = event else { continue };
        let (text, stable) = (segment.text.clone(), stable.clone());
        let update = Update { at: *at, id: *id, text, stable, is_final: *is_final };
        assert!(update.text.starts_with(&update.stable), "{update:?}");
        assert!(!update.is_final || update.text == update.stable, "{update:?}");
        if let Some(last) = updates.last() {
            assert_eq!(update.id, last.id + u32::from(last.is_final));
            assert!(last.is_final || update.stable.starts_with(&last.stable), "{update:?}");
        }
        updates.push(update);
    }
    assert!(updates.last().is_none_or(|last| last.is_final));
    updates
}

fn finals(played: &Played) -> Vec<Update> {
    updates(played).into_iter().filter(|update| update.is_final).collect()
}

/// The text, once the updates are seen to keep their promises.
fn text(played: &Played) -> String {
    updates(played);
    played.text()
}

#[test]
fn the_final_is_ready_when_the_silence_runs_out() {
    for words in 1..30 {
        let script = Script::default().pause(1024).say(words).pause(2000);
        let finals = finals(&play(live(), &script, 140, recognize));
        assert_eq!((finals.len(), &finals[0].text), (1, &script.text()));
        let delay = finals[0].at - (1024 + words * WORD_MS);
        assert!((400..=440).contains(&delay), "{delay} ms after {words} words");
    }
}

#[test]
fn only_the_audio_of_forced_words_is_settled_and_an_origin_keeps_its_audio() {
    let script = Script::random(3, 30);
    let windows = play(live(), &script, 140, recognize).windows;
    for window in &windows {
        let growth = window.growth.unwrap();
        assert!(script.samples[growth.origin as usize..].starts_with(&window.samples));
        let last = window.forced.last().map_or(0.0, |&token| token as f32);
        assert!(window.samples[..growth.settled].iter().all(|&word| word <= last));
    }
    assert!(windows.iter().any(|window| window.growth.unwrap().settled > 5000 * MS));
}

#[test]
fn speech_is_announced_at_once_and_keeps_its_pre_roll() {
    let played = play(live(), &Script::default().pause(2000).say(3).pause(1000), 100, recognize);
    assert!(matches!(played.events[0], (2080..=2100, Event::SpeechStart)));
    let lead = played.windows[0].samples.iter().take_while(|&&sample| sample == 0.0).count();
    assert!(lead >= 300 * MS);
}

#[test]
fn silence_and_clicks_cost_no_pass_and_no_memory() {
    let played =
        play(live(), &Script::default().pause(30_000).noise(10).pause(30_000), 100, recognize);
    assert!(played.windows.is_empty() && played.events.is_empty());
    assert!(played.most_held < 1000 * MS);
}

#[test]
fn a_sound_that_is_not_speech_gets_an_empty_final() {
    let finals = finals(&play(live(), &Script::default().noise(900).pause(1000), 100, recognize));
    assert_eq!(Vec::from_iter(finals.iter().map(|update| &update.text)), [""]);
}

#[test]
fn a_sound_that_may_be_a_voice_is_transcribed_and_announced_only_if_it_gives_words() {
    let script = (0..12).fold(Script::default(), |script, _| script.clatter(500).pause(2500));
    let played = play(live(), &script, 100, recognize);
    assert!(played.events.is_empty() && played.windows.len() >= 12);

    let whisper = |window: &Window| {
        let words = vec![word("Hush.", 1, 0..window.length())];
        let phrase = Phrase { words, time: 0..window.length(), language: None };
        Hypothesis { phrases: vec![phrase], ..Hypothesis::default() }
    };
    let played = play(live(), &Script::default().clatter(500).pause(1000), 100, whisper);
    assert!(matches!(played.events[0], (_, Event::SpeechStart)));
    assert_eq!((text(&played), played.starts()), ("Hush.".into(), 1));
}

#[test]
fn a_sentence_goes_on_through_a_moment_that_the_detector_is_unsure_of() {
    let script = Script::default().say(4).clatter(600).say(4).pause(1000);
    let finals = finals(&play(live(), &script, 100, recognize));
    assert_eq!((finals.len(), &finals[0].text), (1, &script.text()));
}

#[test]
fn a_final_pass_is_discarded_if_speech_resumes() {
    let script = Script::default().say(4).pause(340).say(4).pause(1000);
    let finals = finals(&play(live(), &script, 60, recognize));
    assert_eq!((finals.len(), &finals[0].text), (1, &script.text()));
}

#[test]
fn context_is_carried_over_a_short_pause_and_not_a_long_one() {
    for (pause, is_carried) in [(600, true), (3000, false)] {
        let script = Script::default().say(5).pause(pause).say(2).pause(1000);
        let played = play(live(), &script, 100, recognize);
        assert_eq!(finals(&played)[1].text, "g h");
        assert_eq!(played.windows.last().unwrap().forced.contains(&5), is_carried);
    }
}

#[test]
fn a_doubtful_answer_is_kept_however_soon_it_follows() {
    let doubtful = |window: &Window| {
        let is_answer = |token| token > 5;
        let mut hypothesis =
            skipping(window, |token| is_answer(token) && window.forced.contains(&5));
        for word in hypothesis.phrases.iter_mut().flat_map(|phrase| &mut phrase.words) {
            if is_answer(word.tokens[0]) {
                word.probability = 0.3;
            }
        }
        hypothesis
    };
    for pause in [600, 3000] {
        let script = Script::default().say(5).pause(pause).say(2).pause(1000);
        let played = play(live(), &script, 100, doubtful);
        assert_eq!((played.text(), played.gaps()), (script.text(), vec![]), "{pause}");
    }
}

#[test]
fn stable_text_trails_by_two_seconds_even_if_passes_never_agree() {
    let mut pass = 0;
    let fickle = |window: &Window| {
        let mut hypothesis = recognize(window);
        pass += 1;
        let words = hypothesis.phrases.iter_mut().flat_map(|phrase| &mut phrase.words);
        words.for_each(|word| word.text += &format!("-{pass}"));
        hypothesis
    };
    let script = Script::default().say(60);
    for (played, most) in
        [(play(live(), &script, 100, recognize), 1650), (play(live(), &script, 100, fickle), 2000)]
    {
        for update in updates(&played).iter().filter(|update| update.at > 2400) {
            let next_word_end = (update.stable.split(' ').count() + 1) * WORD_MS;
            assert!(update.at < next_word_end + most, "{update:?}");
        }
    }
}

#[test]
fn nothing_is_committed_early_in_a_doubtful_language() {
    let unsure = |window: &Window| Hypothesis { is_sure_of_language: false, ..recognize(window) };
    let played = play(live(), &Script::default().say(12).pause(2000).say(2), 100, unsure);
    assert!(updates(&played).iter().all(|update| update.is_final || update.stable.is_empty()));
    assert!(played.windows.iter().all(|window| window.language == LanguageHint::Unknown));
}

#[test]
fn the_search_is_widened_only_while_the_model_is_unsure_of_its_words() {
    let noisy_for_a_while = |window: &Window| {
        let mut hypothesis = recognize(window);
        let words = hypothesis.phrases.iter_mut().flat_map(|phrase| &mut phrase.words);
        words.filter(|word| (30..70).contains(&word.tokens[0])).for_each(|it| it.probability = 0.5);
        hypothesis
    };
    let windows = play(live(), &Script::default().say(120), 100, noisy_for_a_while).windows;
    let spells = windows.chunk_by(|a, b| a.is_hard == b.is_hard).map(|spell| spell[0].is_hard);
    assert_eq!(Vec::from_iter(spells), [false, true, false]);
}

#[test]
fn ten_minutes_with_no_pause_keep_cost_and_memory_level() {
    let script = Script::default().say(600_000 / WORD_MS);
    let played = play(live(), &script, 200, recognize);
    assert_eq!(text(&played), script.text());
    assert!(played.most_held < 13_000 * MS);
    assert!(updates(&played).iter().all(|update| update.text.split(' ').count() < 120));
    assert!(
        updates(&played).windows(2).all(|pair| pair[1].is_final || pair[1].at - pair[0].at <= 400)
    );
}

#[test]
fn a_model_that_stops_at_the_forced_words_loses_none() {
    let stuck = |window: &Window| {
        if window.forced.is_empty() { recognize(window) } else { Hypothesis::default() }
    };
    let script = Script::default().say(40).pause(600).say(1).pause(1000);
    assert_eq!(text(&play(live(), &script, 100, stuck)), script.text());
}

#[test]
fn speech_after_an_early_stop_is_still_transcribed_when_no_later_pass_would() {
    let brief = |window: &Window| {
        let mut hypothesis = recognize(window);
        hypothesis.phrases.iter_mut().for_each(|phrase| phrase.words.truncate(5));
        hypothesis
    };
    for words in [40, 150] {
        let script =
            (0..words / 5).fold(Script::default(), |it, _| it.say(5).pause(96)).pause(1000);
        assert_eq!(text(&play(live(), &script, 20_000, brief)), script.text());
    }
}

#[test]
fn a_long_silence_inside_an_utterance_is_not_transcribed_and_does_not_end_it() {
    let options = StreamOptions { end_silence_ms: f64::INFINITY, ..StreamOptions::default() };
    let script = Script::default().say(1).pause(60_000).say(3).pause(5000);
    for cost in [100, 20_000, 100_000] {
        let played = play(Live::new(audio(), WINDOW, options), &script, cost, recognize);
        assert!(played.windows.iter().all(|window| window.samples.len() < 2000 * MS));
        assert_eq!(Vec::from_iter(finals(&played).iter().map(|it| &it.text)), [&script.text()]);
        assert_eq!(played.starts(), 1);
    }
}

#[test]
fn every_word_is_transcribed_once_however_slow_the_machine() {
    for seed in 0..12 {
        let script = Script::random(seed, 14);
        for cost in [20, 300, 3000, 20_000] {
            assert_eq!(
                text(&play(live(), &script, cost, recognize)),
                script.text(),
                "{seed}, {cost} ms"
            );
        }
    }
}
