//! A window's words while they are checked and mended.

use super::placement::{end_error, place, shortest_time};
use super::{Attempt, MARGIN, hallucination, repeats};
use crate::asr::activity::{LONGEST_STOP, VoiceActivity};
use crate::asr::time::{Span, length, middle, ms, overlap, shifted};
use crate::asr::{Hypothesis, Language, Phrase, Window, Word};

/// Beside a word in the same burst, less speech than this is within the error of word times.
const SHORTEST_HOLE: i64 = ms(600);
/// That length for a translation, and the pause that its words are taken not to cross.
const IN_TRANSLATION: (i64, i64) = (ms(2500), ms(700));
const NEARBY: i64 = ms(2000);
/// A shorter sound between two words is a click of the tongue.
const SHORTEST_BURST: i64 = ms(150);
/// How far into a pause a word of the speech beside it may be placed.
const STRAY: i64 = ms(1500);
/// The most words that a stretch may share with a neighbour, where it was cut from it in mid-speech.
const MOST_SHARED: usize = 3;
/// How much likelier a second try must be, in mean log-probability, to replace the first.
const BETTER_BY: f32 = 0.15;
/// How much less likely a passage may be in its own language than it was as a translation.
const TRANSLATION_ALLOWANCE: f32 = 0.4;

pub type SpeechTest = fn(&VoiceActivity, &Span) -> bool;

#[derive(Clone)]
struct Entry {
    word: Word,
    starts_phrase: bool,
    language: Option<Language>,
    is_sure_of_language: bool,
    is_translation: bool,
    attempt: Attempt,
}

/// Words in order of time.
#[derive(Clone, Default)]
pub struct Text(Vec<Entry>);

impl Text {
    /// The words that were `hypothesis`, placed on the voice, less those that were not said.
    pub fn new(mut hypothesis: Hypothesis, window: &Window, attempt: Attempt) -> Self {
        let mut words = Vec::from_iter(hypothesis.phrases.iter_mut().flat_map(|it| &mut it.words));
        place(&mut words, &window.voice, &window.unchecked());
        repeats::time_by_bursts(&mut words, window);
        hallucination::remove(&mut hypothesis, window, attempt);
        let Hypothesis { language, is_sure_of_language, is_translation, .. } = hypothesis;
        let may_loop = !hypothesis.is_frame_synchronous;
        let words = hypothesis.phrases.into_iter().flat_map(|it| it.words.into_iter().enumerate());
        let entry = |(index, word)| Entry {
            word,
            starts_phrase: index == 0,
            language,
            is_sure_of_language,
            is_translation,
            attempt,
        };
        let mut text = Self(words.map(entry).collect());
        if may_loop {
            for copy in repeats::unvoiced(&text.words(), &window.voice).into_iter().rev() {
                text.0.drain(copy);
            }
        }
        text
    }

    pub fn words(&self) -> Vec<&Word> {
        self.0.iter().map(|entry| &entry.word).collect()
    }

    /// Where the last word ends.
    pub fn end(&self) -> i64 {
        self.0.last().map_or(0, |last| last.word.time.end)
    }

    pub fn recovered_until(&self) -> i64 {
        self.0
            .iter()
            .rfind(|entry| entry.attempt == Attempt::Again)
            .map_or(0, |it| it.word.time.end)
    }

    pub fn log_probability(&self) -> f32 {
        hallucination::log_probability(self.words())
    }

    pub fn is_first_try(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|entry| entry.attempt == Attempt::First)
    }

    /// Whether these words, from a passage alone, are better than the `old` ones that it was given
    /// in its window's `language`.
    pub fn is_better_than(&self, old: &Self, language: Option<Language>) -> bool {
        let is_foreign = self.0.iter().any(|it| it.is_sure_of_language && it.language != language);
        let margin = if is_foreign { -TRANSLATION_ALLOWANCE } else { BETTER_BY };
        old.0.is_empty() || self.log_probability() > old.log_probability() + margin
    }

    /// Whether these words could replace those that `other` has in `span`, with no speech lost.
    pub fn covers_as_much_as(&self, other: &Self, window: &Window, span: &Span) -> bool {
        let missed = |text: &Self| text.uncovered_length(&window.voice, span);
        !self.0.is_empty() && missed(self) <= missed(&other.within(span, &window.voice))
    }

    /// How much of the speech in `span` has no words.
    pub fn uncovered_length(&self, voice: &VoiceActivity, span: &Span) -> i64 {
        let stretches = self.uncovered(voice, span, VoiceActivity::has_speech);
        stretches.iter().map(|stretch| voice.speech_length(stretch)).sum()
    }

    /// The stretches of `span` that have no words, from a burst that passes `test` to the last that does.
    pub fn uncovered(&self, voice: &VoiceActivity, span: &Span, test: SpeechTest) -> Vec<Span> {
        let is_translation = self.0.iter().any(|entry| entry.is_translation);
        let befores = [None].into_iter().chain(self.0.iter().map(|entry| Some(&entry.word)));
        let ends = self.0.iter().map(|entry| entry.word.time.start).chain([span.end]);
        let stretch = |(before, end): (Option<&Word>, i64)| {
            let start = before.map_or(span.start, |word| word.time.end);
            let (shortest_hole, pause) = match before {
                _ if is_translation => IN_TRANSLATION,
                Some(word) => (SHORTEST_HOLE.min(end_error(word)), LONGEST_STOP),
                None => (SHORTEST_HOLE, LONGEST_STOP),
            };
            let mut bursts = voice.bursts(&overlap(&(start..end), span), pause);
            let is_own = |burst: &Span| {
                let around = burst.start - pause..burst.end + pause;
                length(burst) >= SHORTEST_BURST && voice.trimmed(&around).as_ref() == Some(burst)
            };
            bursts.retain(|burst| voice.speech_length(burst) >= shortest_hole || is_own(burst));
            let first = bursts.iter().find(|burst| test(voice, burst))?;
            Some(first.start..bursts.iter().rfind(|burst| test(voice, burst))?.end)
        };
        // Words that need all the time around a stretch have left nothing out, whatever their own say.
        let is_crowded = |stretch: &Span| {
            let around = stretch.start - NEARBY..stretch.end + NEARBY;
            let needed = self.0[self.indices(&around)].iter().map(|it| shortest_time(&it.word));
            needed.sum::<i64>() >= length(&overlap(&around, span))
        };
        befores.zip(ends).filter_map(stretch).filter(|stretch| !is_crowded(stretch)).collect()
    }

    fn indices(&self, span: &Span) -> std::ops::Range<usize> {
        let before = |time| self.0.partition_point(|entry| middle(&entry.word.time) < time);
        before(span.start)..before(span.end + 1)
    }

    /// The words of `span` and its margins, with any of their sentences' that have strayed further
    /// into a pause.
    fn indices_around(&self, span: &Span, voice: &VoiceActivity) -> std::ops::Range<usize> {
        let [mut own, near] = [MARGIN, STRAY].map(|it| self.indices(&voice.with_pauses(span, it)));
        let goes_on = |index: usize| !self.0[index].word.ends_sentence();
        while !own.is_empty() && own.start > near.start && goes_on(own.start - 1) {
            own.start -= 1;
        }
        while !own.is_empty() && own.end < near.end && goes_on(own.end - 1) {
            own.end += 1;
        }
        own
    }

    /// The words in so long a time before `time`.
    pub fn before(&self, time: i64, length: i64) -> Vec<&Word> {
        self.0[self.indices(&(time - length..time))].iter().map(|entry| &entry.word).collect()
    }

    /// Puts `new` in place of the last of those words.
    pub fn replace_last_before(&mut self, time: i64, new: Self) {
        let end = self.indices(&(time..time)).end;
        self.splice(end - 1..end, new);
    }

    pub fn within(&self, span: &Span, voice: &VoiceActivity) -> Self {
        Self(self.0[self.indices_around(span, voice)].to_vec())
    }

    /// Puts `new` in place of the words in `span`.
    pub fn replace(&mut self, span: &Span, new: Self, voice: &VoiceActivity) {
        self.splice(self.indices_around(span, voice), new);
    }

    /// Adds the words of a `stretch` that had none.
    pub fn insert(&mut self, stretch: &Span, mut new: Self, window: &Window) {
        let at = self.indices(&(middle(stretch)..stretch.end)).start;
        let letters =
            |entries: &[Entry]| Vec::from_iter(entries.iter().map(|it| it.word.letters()));
        let before = [&window.forced_words[..], &letters(&self.0[..at])].concat();
        let is_cut_at = |time: i64| window.voice.voiced_length(&(time - 1..time + 1)) == 2;
        if is_cut_at(stretch.start) {
            new.0.drain(..doubled(&before, &letters(&new.0)));
        }
        if is_cut_at(stretch.end) {
            new.0.truncate(new.0.len() - doubled(&letters(&new.0), &letters(&self.0[at..])));
        }
        if !new.0.is_empty() {
            self.splice(at..at, new);
        }
    }

    fn splice(&mut self, indices: std::ops::Range<usize>, mut new: Self) {
        let earliest = self.0[..indices.start].last().map_or(0, |last| last.word.time.end);
        let latest = self.0.get(indices.end).map_or(i64::MAX, |next| next.word.time.start);
        for Entry { word: Word { time, .. }, .. } in &mut new.0 {
            let [start, end] = [time.start, time.end].map(|time| time.min(latest).max(earliest));
            *time = start..end;
        }
        for first in new.0.first_mut().into_iter().chain(self.0.get_mut(indices.end)) {
            first.starts_phrase = true;
            first.word.separate();
        }
        self.0.splice(indices, new.0);
    }

    pub fn shifted(mut self, by: i64) -> Self {
        for Entry { word, .. } in &mut self.0 {
            (word.time, word.anchor) = (shifted(&word.time, by), shifted(&word.anchor, by));
        }
        self
    }

    pub fn into_phrases(self) -> Vec<Phrase> {
        let phrase = |entries: &[Entry]| Phrase {
            words: entries.iter().map(|entry| entry.word.clone()).collect(),
            time: entries[0].word.time.start..entries[entries.len() - 1].word.time.end,
            language: entries[0].language,
        };
        self.0.chunk_by(|_, next| !next.starts_phrase).map(phrase).collect()
    }
}

/// How many words at the end of `before` were transcribed again at the start of `after`. None were
/// if either side repeats them on its own, since the speaker then does.
fn doubled(before: &[String], after: &[String]) -> usize {
    let is_doubled = |&count: &usize| before.ends_with(&after[..count]);
    let count = (1..=MOST_SHARED.min(after.len())).find(is_doubled).unwrap_or(0);
    let (shared, rest) = after.split_at(count);
    let is_repeat = rest.starts_with(shared) || before[..before.len() - count].ends_with(shared);
    if is_repeat { 0 } else { count }
}
