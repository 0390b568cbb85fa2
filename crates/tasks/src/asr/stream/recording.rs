//! A recording: windows cut at pauses, with the silence between them skipped.
//!
//! Windows that end in a pause are independent, so several can be transcribed at once, with the same
//! text as in turn.

use std::collections::VecDeque;
use std::ops::Range;

use super::buffer::HANGOVER;
use super::{
    AudioBuffer, Event, LONG_SILENCE, Segment, Stream, StreamOptions, code, time_of, to_stream_time,
};
use crate::asr::coverage::OPEN_END;
use crate::asr::time::{length, middle, ms, seconds, shifted};
use crate::asr::window::ONE_PHRASE;
use crate::asr::{Covered, Fallback, Language, LanguageHint, Phrase, Window};

/// Audio kept on each side of the speech, for what the voice detector misses.
const MARGIN: i64 = ms(500);
/// A pause that a window may end in. Longer ones than the second figure are no better.
const PAUSE: Range<i64> = ms(150)..ms(600);

#[derive(Clone)]
struct Plan {
    range: Range<i64>,
    /// It ends in the middle of speech.
    cut: bool,
}

/// A window that has been planned, and whose text is not yet out.
struct Pending {
    id: u64,
    plan: Plan,
    /// The language that it was requested with.
    hint: Option<Language>,
    covered: Option<Covered>,
}

/// The next window to request.
enum Next {
    /// It comes before all that are pending.
    Stale(Plan),
    Ahead(Plan),
}

pub struct Recording {
    audio: AudioBuffer,
    options: StreamOptions,
    /// The model's window.
    longest: i64,
    /// Everything before this is transcribed.
    done: i64,
    /// Where the last segment ended.
    spoken: i64,
    ended: bool,
    /// In order of time.
    pending: VecDeque<Pending>,
    requests: u64,
    /// The first window must be transcribed again, in the language that was found before it.
    stale: Option<Plan>,
    /// The last that the model was sure of.
    language: Option<Language>,
    events: Vec<Event>,
}

impl Recording {
    /// `window` is the most samples that the model takes.
    pub fn new(audio: AudioBuffer, window: usize, options: StreamOptions) -> Self {
        Self {
            audio,
            options,
            longest: window as i64,
            done: 0,
            spoken: 0,
            ended: false,
            pending: VecDeque::new(),
            requests: 0,
            stale: None,
            language: None,
            events: Vec::new(),
        }
    }

    fn margin(&self) -> i64 {
        MARGIN.min(self.longest / 8)
    }

    fn next(&self) -> Option<Next> {
        if let Some(plan) = &self.stale {
            return Some(Next::Stale(plan.clone()));
        }
        let from = match self.pending.back() {
            None => self.done,
            // The first text should come soon, and it tells the others their language.
            Some(last) if last.id == 0 || last.plan.cut => return None,
            Some(last) => last.plan.range.end,
        };
        self.plan(from).map(Next::Ahead)
    }

    /// The first window after `from`, once enough audio has come that more could not change it.
    fn plan(&self, from: i64) -> Option<Plan> {
        let (margin, end) = (self.margin(), self.audio.end());
        let start = from.max(self.audio.first_voice(from..end)? - margin);
        let limit = start + self.longest;
        if !self.ended && self.audio.settled() < limit + margin + HANGOVER {
            return None;
        }

        let voice = self.audio.voice(start..end.min(limit + margin));
        let pauses = voice.array_windows().map(|[before, after]| before.end..after.start);
        let silence = pauses.clone().find(|pause| pause.end - pause.start >= LONG_SILENCE);
        let speech_end = silence.map_or(voice.last()?.end, |silence| silence.start);
        if speech_end < limit || end <= limit {
            return Some(Plan {
                range: start..(speech_end + margin).min(limit).min(end),
                cut: false,
            });
        }
        let best = pauses
            .filter(|pause| pause.end - pause.start >= PAUSE.start)
            .filter(|pause| (start + self.longest / 2..=limit).contains(&middle(pause)))
            .max_by_key(|pause| (pause.end - pause.start).min(PAUSE.end));
        Some(Plan { range: start..best.as_ref().map_or(limit, middle), cut: best.is_none() })
    }

    fn emit(&mut self, mut phrase: Phrase, window: &Range<i64>) {
        to_stream_time(&mut phrase.words, window, self.spoken);
        let Some(time) = time_of(&phrase.words) else { return };
        self.spoken = time.end;
        let segment = Segment::new(&phrase.words, time, self.options.word_timestamps);
        if !segment.text.is_empty() {
            self.events.push(Event::Segment { segment, language: code(phrase.language) });
        }
    }

    /// Takes what was transcribed in the window at `done`.
    fn settle(&mut self, plan: Plan, hint: Option<Language>, mut covered: Covered) {
        if hint != self.language && covered.language != self.language {
            self.stale = Some(plan);
            return;
        }
        if covered.is_sure_of_language && !covered.phrases.is_empty() {
            self.language = covered.language;
        }
        let Plan { range, cut } = plan;
        let end = if cut { drop_frayed_end(&mut covered, length(&range)) } else { length(&range) };
        covered.phrases.into_iter().for_each(|phrase| self.emit(phrase, &range));
        self.events.extend(covered.gaps.iter().map(|gap| Event::gap(&shifted(gap, range.start))));
        self.advance(range.start + end);
    }

    /// Marks the audio before `time`, and any silence after it, as done.
    fn advance(&mut self, time: i64) {
        let next = self.audio.first_voice(time..self.audio.end()).unwrap_or(self.audio.settled());
        let done = time.max(next - self.margin());
        if done > self.done {
            self.done = done;
            self.audio.forget_before(done);
            self.events.push(Event::Progress { seconds: seconds(done) });
        }
    }
}

/// Drops the words that the next window will transcribe better, and says where that one starts: after
/// the last whole phrase or gap, or else the last whole word. That is never before the middle.
fn drop_frayed_end(covered: &mut Covered, length: i64) -> i64 {
    let Covered { phrases, gaps, .. } = covered;
    let (half, frayed) = (length / 2, length - OPEN_END);
    let words = || phrases.iter().flat_map(|phrase| &phrase.words);
    let is_whole = |end: &i64| (half..=frayed).contains(end);
    let phrase_ends = phrases.iter().map(|phrase| phrase.time.end).filter(is_whole);
    let last = phrase_ends.chain(gaps.iter().map(|gap| gap.end).filter(|&end| end >= half)).max();
    let last = last.or_else(|| words().map(|word| word.time.end).filter(is_whole).max());
    let last = last.unwrap_or(half).max(
        words().filter(|word| word.time.start < half).map(|word| word.time.end).max().unwrap_or(0),
    );
    let next = words().map(|word| word.time.start).find(|&start| start >= last);
    phrases.iter_mut().for_each(|phrase| phrase.words.retain(|word| word.time.start < last));
    gaps.retain(|gap| gap.start < last);
    // Alignment starts a word early rather than late, so little of the pause is taken.
    last + next.map_or(0, |next| ((next - last) / 2).min(PAUSE.start))
}

impl Stream for Recording {
    fn push(&mut self, samples: &[f32]) {
        self.audio.push(samples, drop);
        self.advance(self.done);
    }

    fn flush(&mut self) {
        self.ended = true;
    }

    fn has_work(&self) -> bool {
        self.next().is_some()
    }

    fn request(&mut self) -> Option<Window> {
        let (next, id, hint) = (self.next()?, self.requests, self.language);
        let (Next::Stale(plan) | Next::Ahead(plan)) = &next;
        let (Plan { range, cut }, pending) =
            (plan, Pending { id, plan: plan.clone(), hint, covered: None });
        match next {
            Next::Stale(_) => self.pending.push_front(pending),
            Next::Ahead(_) => self.pending.push_back(pending),
        }
        (self.requests, self.stale) = (id + 1, None);
        Some(Window {
            id,
            open_from: cut.then(|| length(range) / 2),
            language: self.language.map_or(LanguageHint::Unknown, LanguageHint::Likely),
            timestamps: *cut || length(range) > ONE_PHRASE,
            fallback: Fallback::Full,
            ..self.audio.window(range)
        })
    }

    fn accept(&mut self, window: &Window, covered: Covered) {
        let Some(pending) = self.pending.iter_mut().find(|it| it.id == window.id) else { return };
        pending.covered = Some(covered);
        while !matches!(self.next(), Some(Next::Stale(_)))
            && let Some(Pending { plan, hint, covered: Some(covered), .. }) =
                self.pending.pop_front_if(|first| first.covered.is_some())
        {
            self.settle(plan, hint, covered);
        }
    }

    fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    fn held(&self) -> usize {
        self.audio.held().count()
    }
}
