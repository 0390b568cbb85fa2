//! Telling speech from the text that a model hallucinates for music, noise and silence.
//!
//! Each sentence is judged by the voice under it. The model's own doubt only settles the cases
//! that the voice leaves open, since some models never have any.

use super::Attempt;
use super::placement::shortest_time;
use crate::asr::time::{length, ms};
use crate::asr::{Hypothesis, Window, Word};

/// What subtitles say over sound with no words in it, and so what Whisper has learned to.
const STOCK_PHRASES: [&str; 11] = [
    "you",
    "thankyou",
    "thankyouverymuch",
    "thankyousomuch",
    "thanks",
    "thanksforwatching",
    "thankyouforwatching",
    "bye",
    "music",
    "theend",
    "ご視聴ありがとうございました",
];
/// The error of word times.
const SLACK: i64 = ms(100);
/// The same after forced words, whose times are from an earlier pass.
const FORCED_SLACK: i64 = ms(400);
const TRANSLATION_SLACK: i64 = ms(1500);
/// Text that the model has spread over this long is taken to be sung or whispered.
const SUSTAINED: i64 = ms(1000);
/// Less speech than this gives the model little to go on.
const SHORT: i64 = ms(1600);
/// The probability of no speech counts as at least this.
const LEAST_NO_SPEECH: f32 = 0.2;
/// A lone sound up to this long may be one word.
const ONE_WORD: i64 = ms(600);

/// What the detector found under a sentence.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Support {
    None,
    /// Something that may be a voice.
    Faint,
    /// The caller has said that there may be speech anywhere.
    Assumed,
    /// Voice that the detector is nearly sure of.
    Likely,
    /// Speech, and enough of it for the text.
    Clear,
}

/// How the sentence came to be transcribed.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Setting {
    InContext,
    /// It is short, and the model passed over it when it had the context.
    Alone,
    /// It was also cut out of sound that goes on, as the chatter between two sentences is.
    Cut,
}

#[derive(Clone, Copy, Debug)]
struct Evidence {
    support: Support,
    is_stock_phrase: bool,
    setting: Setting,
    no_speech: Option<f32>,
    is_frame_synchronous: bool,
    log_probability: f32,
}

/// The doubt at which a sentence is dropped.
struct Limits {
    /// Of the probability of no speech times the negated mean log-probability: for any text, and
    /// for a stock phrase.
    with_no_speech: [f32; 2],
    /// The same of the negated mean log-probability alone, for a model that gives nothing else.
    without: [f32; 2],
}

impl Evidence {
    fn limits(&self) -> Limits {
        let (with_no_speech, without) = match (self.support, self.setting) {
            (Support::Clear, Setting::InContext) => ([1.3, 0.6], [2.0, 1.0]),
            (Support::Clear, Setting::Alone) => ([0.55, 0.15], [0.9, 0.25]),
            (Support::Clear, Setting::Cut) if self.is_frame_synchronous => {
                ([0.15, 0.0], [0.25, 0.0])
            }
            (Support::Clear, Setting::Cut) => ([0.3, 0.0], [0.5, 0.0]),
            (Support::Likely, Setting::InContext) => ([0.7, 0.1], [0.5, 0.0]),
            (Support::Assumed, _) => ([0.4, 0.1], [2.0, 0.0]),
            (Support::Likely | Support::Faint, _) => ([0.24, 0.0], [0.35, 0.0]),
            (Support::None, _) => ([0.0, 0.0], [0.0, 0.0]),
        };
        Limits { with_no_speech, without }
    }

    fn is_hallucination(&self) -> bool {
        let (limits, kind) = (self.limits(), usize::from(self.is_stock_phrase));
        let surprise = (-self.log_probability).max(0.0);
        match self.no_speech {
            Some(it) => it.max(LEAST_NO_SPEECH) * surprise >= limits.with_no_speech[kind],
            None => surprise >= limits.without[kind],
        }
    }
}

/// The mean over `words`.
pub fn log_probability<'a>(words: impl IntoIterator<Item = &'a Word>) -> f32 {
    let add = |(sum, count), word: &Word| (sum + word.probability.ln(), count + 1.0);
    let (sum, count) = words.into_iter().fold((0.0, 0.0), add);
    sum / f32::max(count, 1.0)
}

/// `slack` is the error of the words' times: before them, and after them.
fn support(words: &[Word], window: &Window, [before, after]: [i64; 2]) -> Support {
    let span = words[0].time.start - before..words[words.len() - 1].time.end + after;
    let (voice, needed) = (&window.voice, words.iter().map(shortest_time).sum::<i64>());
    let voiced = voice.voiced_length(&span);
    let is_lone_word =
        voice.voiced_length(&(0..window.length())) <= ONE_WORD && voice.speech_length(&span) > 0;
    if 2 * voiced >= needed && voice.has_speech(&span) {
        Support::Clear
    } else if window.is_all_voice {
        Support::Assumed
    } else if 2 * voiced >= needed && (voice.is_likely_speech(&span) || is_lone_word) {
        Support::Likely
    } else if 2 * voiced >= needed
        || voiced == length(&span)
        || length(&span) >= needed.max(SUSTAINED)
    {
        Support::Faint
    } else {
        Support::None
    }
}

/// Removes the sentences that were not said. The words must have been placed.
pub fn remove(hypothesis: &mut Hypothesis, window: &Window, attempt: Attempt) {
    let (&mut Hypothesis { no_speech, is_frame_synchronous, .. }, all) =
        (&mut *hypothesis, 0..window.length());
    let is_cut = window.voice.trimmed(&all).is_some_and(|it| it.start == 0 || it.end == all.end);
    let setting = match attempt {
        Attempt::Again if window.voice.speech_length(&all) < SHORT && is_cut => Setting::Cut,
        Attempt::Again if window.voice.speech_length(&all) < SHORT => Setting::Alone,
        _ => Setting::InContext,
    };
    let slack = if hypothesis.is_translation { TRANSLATION_SLACK } else { SLACK };
    // The first words may finish a sentence that the forced text began.
    let mut goes_on = !window.forced.is_empty()
        && hypothesis.phrases.first().is_some_and(|first| {
            first.words[0].time.start < window.checked + FORCED_SLACK
                && !first.words[0].text.contains(char::is_uppercase)
        });
    let mut is_said = |words: &&[Word]| {
        let goes_on = std::mem::take(&mut goes_on);
        let letters = String::from_iter(words.iter().map(Word::letters));
        let before = if goes_on { slack.max(FORCED_SLACK) } else { slack };
        let evidence = Evidence {
            support: support(words, window, [before, slack]),
            is_stock_phrase: !goes_on
                && !is_frame_synchronous
                && STOCK_PHRASES.contains(&&*letters),
            setting,
            no_speech,
            is_frame_synchronous,
            log_probability: log_probability(*words),
        };
        !evidence.is_hallucination()
    };
    for phrase in &mut hypothesis.phrases {
        let sentences = phrase.words.split_inclusive(Word::ends_sentence);
        phrase.words = sentences.filter(&mut is_said).flatten().cloned().collect();
    }
}
