//! Live speech: a window that slides along each utterance, transcribed again as it grows.

use std::ops::Range;

use sotto_audio::FRAME;

use super::commit::{LONGEST_LAG, Words, tokens};
use super::pauses::{Utterance, Utterances};
use super::{
    AudioBuffer, Event, Segment, Stream, StreamOptions, code, text_of, time_of, to_stream_time,
};
use crate::asr::time::{length, ms, shifted};
use crate::asr::{Covered, Fallback, Growth, Language, LanguageHint, Window, Word};

/// Audio kept before the voice, for a soft first syllable.
const PRE_ROLL: i64 = ms(400);
/// Audio kept after the voice. The final pass starts this far into a pause.
const TAIL: i64 = ms(128);
/// A pause this long will probably end the utterance, so a partial gives way to the final pass.
const LIKELY_END: i64 = ms(256);
/// New audio between partials.
const PARTIAL_STEP: i64 = ms(224);
/// Committing fixes the language, so it waits for a window this long: if the model is unsure of
/// the language, and if it is sure.
const FIRST_COMMIT: [i64; 2] = [ms(4500), ms(2000)];
/// A window that reaches this length slides forward, to keep the cost of a pass level.
const SLIDE_AT: i64 = ms(12_000);
/// The audio that a window keeps when it slides. With less, more words are wrong in noise.
const KEPT: i64 = ms(7000);
/// A pause is held in memory until its utterance ends, so one of ten minutes always ends it.
const LONGEST_PAUSE_MS: f64 = 600_000.0;
/// The longest window, for catching up.
const LONGEST: i64 = ms(15_000);
/// An utterance that starts within this of the last is transcribed after that one's last words.
const CARRY_GAP: i64 = ms(1000);
const CARRIED: i64 = ms(2500);
/// An update that has this much stable speech is made final: at a sentence's end, or anywhere.
const RELEASE_AT: [i64; 2] = [ms(20_000), ms(30_000)];
/// Voice after the forced words that should have given text: in a final pass, and in a partial.
const STALLED: [i64; 2] = [ms(500), ms(1200)];

#[derive(Clone)]
struct Pass {
    range: Range<i64>,
    /// It reaches the pause, so it is the final pass if the pause lasts.
    conclusive: bool,
}

pub struct Live {
    audio: AudioBuffer,
    options: StreamOptions,
    longest: i64,
    utterances: Utterances,
    /// Where the last utterance's voice ended, while its words can still be carried.
    carried: Option<i64>,
    /// The last flush. Nothing is carried over it.
    flushed: i64,
    /// The window starts no earlier than this.
    from: i64,
    words: Words,
    /// The speech before this has committed words, or a reported gap.
    checked: i64,
    /// Those of the last pass that are not yet reported.
    gaps: Vec<Range<i64>>,
    requested: Option<Pass>,
    /// The last pass over the current utterance.
    last_pass: Option<Pass>,
    id: u32,
    /// Whether an update with this id has gone out.
    announced: bool,
    /// That of the latest words.
    language: Option<Language>,
    /// The last that the model was sure of.
    known: Option<Language>,
    events: Vec<Event>,
}

impl Live {
    /// `window` is the most samples that the model takes.
    pub fn new(audio: AudioBuffer, window: usize, options: StreamOptions) -> Self {
        Self {
            audio,
            options,
            longest: LONGEST.min(window as i64),
            utterances: Utterances::new(ms(options.end_silence_ms.min(LONGEST_PAUSE_MS) as i64)),
            carried: None,
            flushed: 0,
            from: 0,
            words: Words::default(),
            checked: 0,
            gaps: Vec::new(),
            requested: None,
            last_pass: None,
            id: 0,
            announced: false,
            language: None,
            known: None,
            events: Vec::new(),
        }
    }

    /// The pass that would take in the most of the current utterance.
    fn fullest_pass(&self) -> Option<Pass> {
        let Utterance { voice, closed, .. } = self.utterances.waiting.front()?;
        let pause = (voice.end + TAIL).min(closed.unwrap_or(i64::MAX)).max(self.from);
        let end = pause.min(self.audio.end()).min(self.from + self.longest);
        Some(Pass { range: self.from..end, conclusive: end == pause })
    }

    fn plan(&self) -> Option<Pass> {
        let (pass, voice) = (self.fullest_pass()?, &self.utterances.waiting.front()?.voice);
        let last = self.last_pass.as_ref().map_or(voice.start, |last| last.range.end);
        let is_due = if pass.conclusive {
            !self.is_concluded()
        } else {
            self.is_last_chance(&pass) || pass.range.end - last >= PARTIAL_STEP
        };
        is_due.then_some(pass)
    }

    /// Whether some of this pass's audio may never be transcribed again.
    fn is_last_chance(&self, pass: &Pass) -> bool {
        pass.conclusive || pass.range.end - pass.range.start == self.longest
    }

    /// Whether the last pass is the one that a final update needs.
    fn is_concluded(&self) -> bool {
        let passes = self.last_pass.as_ref().zip(self.fullest_pass());
        passes.is_some_and(|(last, fullest)| last.conclusive && last.range.end == fullest.range.end)
    }

    /// Ends the utterances that are over, and lets go of the audio that no window will need.
    fn settle(&mut self) {
        if let Some(Utterance { voice, closed: Some(_), is_continued, .. }) =
            self.utterances.waiting.front().cloned()
            && self.is_concluded()
        {
            self.words.commit(self.words.tentative().len());
            self.commit_gaps(i64::MAX);
            self.emit(!is_continued);
            self.slide(voice.end - CARRIED, voice.end + TAIL);
            self.utterances.waiting.pop_front();
            self.carried = Some(voice.end);
            let end = self.last_pass.take().map_or(voice.end, |last| last.range.end);
            if self.words.forced().is_empty() {
                self.restart(end);
            }
        }
        if self.last_pass.is_none() && self.requested.is_none() {
            let next = self.utterances.waiting.front();
            let start = next.map_or(self.audio.settled(), |next| next.voice.start);
            let is_parted = |end| start - end > CARRY_GAP || (end..=start).contains(&self.flushed);
            if self.carried.is_none_or(is_parted) {
                let flushed = if self.flushed <= start { self.flushed } else { 0 };
                let ended = self.carried.map_or(0, |end| (end + TAIL).min(start));
                self.restart((start - PRE_ROLL).max(flushed).max(ended));
            }
        }
        self.audio.forget_before(self.from);
    }

    /// Starts the window at `time`, with no words before it.
    fn restart(&mut self, time: i64) {
        self.from = self.from.max(time);
        self.words.slide(i64::MAX);
        self.carried = None;
    }

    /// Starts the window at the committed word that holds `time`, or the last one before it.
    /// The window has reached `end`.
    fn slide(&mut self, time: i64, end: i64) {
        let forced = self.words.forced();
        let first = forced.iter().position(|word| word.time.end > time);
        // Cut where the word before it ended, which keeps the pause between them.
        let before = first.unwrap_or(forced.len().saturating_sub(1)).checked_sub(1);
        let cut = before.map_or(self.from, |before| forced[before].time.end);
        // Sound with no words in it is let go of too, only later.
        self.from = self.from.max(cut).max(end - self.longest * 2 / 3);
        self.words.slide(self.from);
    }

    /// Whether the model has stopped at the forced words though the speech goes on.
    fn is_stalled(&self, pass: &Pass) -> bool {
        let Some(last) = self.words.forced().last() else { return false };
        let after = self.carried.map_or(last.time.end, |end| end.max(last.time.end));
        let is_new = self.has_only_carried_words();
        let enough = if !pass.conclusive { STALLED[1] } else { STALLED[0] * i64::from(!is_new) };
        self.audio.activity.speech_length(&(after.max(self.checked)..pass.range.end)) > enough
    }

    /// Whether all the forced words are those of the last utterance.
    fn has_only_carried_words(&self) -> bool {
        self.carried.is_some() && self.words.stable().is_empty()
    }

    /// Where the text that will not change ends.
    fn spoken(&self) -> i64 {
        self.words.committed_until().unwrap_or(0).max(self.carried.unwrap_or(0))
    }

    /// Reports the gaps that start before `time`, or before a committed word.
    fn commit_gaps(&mut self, time: i64) {
        let time = time.max(self.spoken());
        for gap in self.gaps.extract_if(.., |gap| gap.start < time) {
            self.checked = gap.end;
            self.events.push(Event::gap(&gap));
        }
    }

    /// Tells the caller that the utterance at `index` has started, unless they know.
    fn announce(&mut self, index: usize) {
        if self.utterances.waiting.get(index).is_some_and(|utterance| !utterance.is_announced) {
            self.utterances.announce(index);
            self.events.push(Event::SpeechStart);
        }
    }

    /// Commits `count` more words, and ends the update among them if it has grown long.
    fn commit(&mut self, count: usize) {
        for _ in 0..count {
            self.words.commit(1);
            let stable = self.words.stable();
            let length = time_of(stable).map_or(0, |time| length(&time));
            if length >= RELEASE_AT[usize::from(!stable.last().is_some_and(Word::ends_sentence))] {
                self.emit(true);
            }
        }
    }

    fn emit(&mut self, is_final: bool) {
        if !self.words.shown().is_empty() {
            self.announce(0);
        }
        let words = if is_final { self.words.stable() } else { self.words.shown() };
        let is_owed = is_final && self.utterances.waiting.front().is_some_and(|it| it.is_announced);
        if words.is_empty() && !is_owed && !self.announced {
            return;
        }
        let voice = self.utterances.waiting.front().map_or(0..0, |current| current.voice.clone());
        let spoken = self.words.committed_until().unwrap_or(0);
        let time = time_of(words).unwrap_or(voice.start.max(spoken)..voice.end.max(spoken));
        self.events.push(Event::Update {
            id: self.id,
            segment: Segment::new(words, time, self.options.word_timestamps),
            stable: text_of(self.words.stable()),
            is_final,
            is_paused: !is_final && self.is_concluded(),
            language: code(self.language),
        });
        self.announced = !is_final;
        if is_final {
            self.id += 1;
            self.words.release();
        }
    }
}

impl Stream for Live {
    fn push(&mut self, samples: &[f32]) {
        // Noise often sounds like a voice for a moment. That is transcribed, and is announced only
        // if it gives words.
        for piece in samples.chunks(FRAME) {
            self.audio.push(piece, |burst| self.utterances.add_burst(burst));
            let waiting = &self.utterances.waiting;
            if waiting
                .back()
                .is_some_and(|last| !last.is_announced && self.audio.has_speech(&last.voice))
            {
                self.announce(waiting.len() - 1);
            }
        }
        self.utterances.silent_until(self.audio.settled());
        self.settle();
    }

    fn flush(&mut self) {
        self.audio.split();
        self.flushed = self.audio.end();
        self.utterances.close(self.flushed);
        self.settle();
    }

    fn has_work(&self) -> bool {
        self.plan().is_some()
    }

    fn request(&mut self) -> Option<Window> {
        self.requested = self.plan();
        let pass = self.requested.as_ref()?;
        let is_settled = !self.words.stable().is_empty();
        let origin = pass.range.start;
        let forced_until = self.words.forced().last().map_or(origin, |word| word.time.end);
        Some(Window {
            checked: (self.spoken().max(self.checked) - origin).clamp(0, length(&pass.range)),
            open_from: (!pass.conclusive).then(|| length(&pass.range) - self.longest / 2),
            language: match self.language {
                Some(language) if is_settled => LanguageHint::Certain(language),
                _ => self.known.map_or(LanguageHint::Unknown, LanguageHint::Likely),
            },
            forced: tokens(self.words.forced()),
            forced_words: self.words.forced().iter().map(Word::letters).collect(),
            draft: tokens(self.words.tentative()),
            fallback: if self.is_last_chance(pass) { Fallback::OnLoop } else { Fallback::Never },
            is_hard: self.words.are_hard(),
            growth: Some(Growth { origin, settled: (forced_until - origin).max(0) as usize }),
            ..self.audio.window(&pass.range)
        })
    }

    fn is_wanted(&self) -> bool {
        let (Some(requested), Some(fullest), Some(utterance)) =
            (&self.requested, self.fullest_pass(), self.utterances.waiting.front())
        else {
            return false;
        };
        let is_ending =
            !requested.conclusive && self.audio.settled() - utterance.voice.end >= LIKELY_END;
        let is_overtaken = fullest.conclusive && (utterance.closed.is_some() || is_ending);
        !is_overtaken || requested.range.end == fullest.range.end
    }

    fn accept(&mut self, _: &Window, covered: Covered) {
        let Some(mut pass) = self.requested.take() else { return };
        let Range { start, end } = pass.range;
        let Covered { language, is_sure_of_language, phrases, gaps, recovered_until } = covered;
        let language = phrases.last().map_or(language, |last| last.language);
        let mut words = Vec::from_iter(phrases.into_iter().flat_map(|phrase| phrase.words));
        let spoken = self.spoken();
        to_stream_time(&mut words, &pass.range, spoken.min(end));
        self.gaps = gaps.iter().map(|gap| shifted(gap, start)).collect();

        // An utterance is not given up before it has been transcribed apart from the one before.
        let is_stuck = if gaps.is_empty() {
            self.is_stalled(&pass)
        } else {
            pass.conclusive && self.has_only_carried_words()
        };
        if words.is_empty() && is_stuck {
            self.restart(spoken);
            self.gaps.clear();
            pass.conclusive = false;
        } else {
            // The next pass would skip recovered words again, and might leave too few to be missed.
            let recovered = words.partition_point(|word| word.time.end <= start + recovered_until);
            let ripe = self.words.revise(words, end).max(recovered);
            let first_commit = FIRST_COMMIT[usize::from(is_sure_of_language)];
            // The last utterance's words tell nothing of a language that is in doubt.
            let from =
                self.carried.filter(|_| !is_sure_of_language && self.words.stable().is_empty());
            let may_commit = end - from.unwrap_or(start).max(start)
                >= first_commit.min(self.longest)
                || end - start >= SLIDE_AT.min(self.longest);
            if !self.words.tentative().is_empty() {
                self.language = language;
                if is_sure_of_language && (pass.conclusive || (may_commit && ripe > 0)) {
                    self.known = language;
                }
            }
            if may_commit {
                self.commit(ripe);
                self.commit_gaps(end - LONGEST_LAG);
            }
            if end - start >= SLIDE_AT.min(self.longest) {
                self.slide(end - KEPT, end);
            }
        }
        self.last_pass = Some(pass);
        let is_closed =
            self.utterances.waiting.front().is_some_and(|current| current.closed.is_some());
        if !(is_closed && self.is_concluded()) {
            self.emit(false);
        }
        self.settle();
    }

    fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    fn held(&self) -> usize {
        self.audio.held().count()
    }
}
