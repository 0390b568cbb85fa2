//! A recording: windows cut at pauses, with the silence between them skipped.

use std::ops::Range;

use super::{
    Event, LONG_SILENCE, Segment, Stream, StreamOptions, Tape, code, ms, seconds, time_of,
};
use crate::{Effort, Ending, Heard, Language, Phrase, Spoken, Window};

/// Audio kept on each side of the speech, for what the voice detector misses.
const MARGIN: i64 = ms(500);
/// A pause that a window may end in. Longer ones than the second figure are no better.
const PAUSE: Range<i64> = ms(150)..ms(600);
/// A window this short is one phrase, and the model is more accurate without timestamps.
const ONE_PHRASE: i64 = ms(10_000);
/// Voice after the last phrase that shows the model to have stopped early.
const MISSED: i64 = ms(1000);
/// A window that loops or stops at its start is halved down to this length.
const SHORTEST_RETRY: i64 = ms(4000);

#[derive(Clone)]
struct Plan {
    range: Range<i64>,
    /// It ends in the middle of speech.
    cut: bool,
}

impl Plan {
    /// Whether the next window may start where `phrase` ends, without the passes piling up.
    fn makes_headway(&self, phrase: &Phrase) -> bool {
        phrase.time.end >= (self.range.end - self.range.start) / 8
    }
}

pub struct Recording {
    tape: Tape,
    options: StreamOptions,
    /// The model's window.
    longest: i64,
    /// The longest that the next window may be.
    allowed: i64,
    /// Everything before this is transcribed.
    done: i64,
    /// Where the last segment ended.
    spoken: i64,
    ended: bool,
    requested: Option<Plan>,
    /// The last that the model was sure of.
    language: Option<Language>,
    events: Vec<Event>,
}

impl Recording {
    /// `window` is the most samples that the model takes.
    pub fn new(tape: Tape, window: usize, options: StreamOptions) -> Self {
        Self {
            tape,
            options,
            longest: window as i64,
            allowed: window as i64,
            done: 0,
            spoken: 0,
            ended: false,
            requested: None,
            language: None,
            events: Vec::new(),
        }
    }

    fn margin(&self) -> i64 {
        MARGIN.min(self.longest / 8)
    }

    /// The next window, once enough audio has come that more could not change it.
    fn plan(&self) -> Option<Plan> {
        let (margin, end) = (self.margin(), self.tape.end());
        let start = self.done.max(self.tape.voice(self.done..end).next()?.start - margin);
        let limit = start + self.allowed;
        if !self.ended && self.tape.settled() < limit + margin {
            return None;
        }

        let voice: Vec<_> = self.tape.voice(start..limit + margin).collect();
        let pauses = voice.array_windows().map(|[before, after]| before.end..after.start);
        let silence = pauses.clone().find(|pause| pause.end - pause.start >= LONG_SILENCE);
        let speech_end = silence.map_or(voice.last()?.end, |silence| silence.start);
        if speech_end < limit || end <= limit {
            return Some(Plan {
                range: start..(speech_end + margin).min(limit).min(end),
                cut: false,
            });
        }
        let middle = |pause: &Range<i64>| pause.start.midpoint(pause.end);
        let best = pauses
            .filter(|pause| pause.end - pause.start >= PAUSE.start)
            .filter(|pause| (start + self.allowed / 2..=limit).contains(&middle(pause)))
            .max_by_key(|pause| (pause.end - pause.start).min(PAUSE.end));
        Some(Plan { range: start..best.as_ref().map_or(limit, middle), cut: best.is_none() })
    }

    /// Whether the voice goes on after `last`, the model's last phrase.
    fn stops_early(&self, Plan { range, .. }: &Plan, last: &Phrase) -> bool {
        self.tape.voiced_length(range.start + last.time.end..range.end) > MISSED
    }

    /// Drops the phrases that the next window will hear better, and says where that one starts.
    fn resume(&self, plan: &Plan, heard: &mut Heard) -> i64 {
        let (Plan { range, cut }, phrases) = (plan, &mut heard.phrases);
        let unfinished = *cut || heard.ending != Ending::Complete;
        let reaches_end = |last: &Phrase| range.start + last.time.end > range.end - MISSED;
        let doubtful = |last: &Phrase| !last.closed || (*cut && reaches_end(last));
        if let [.., before, last] = &phrases[..]
            && unfinished
            && doubtful(last)
            && plan.makes_headway(before)
        {
            phrases.pop();
        }
        match phrases.last().filter(|last| plan.makes_headway(last)) {
            Some(last) if unfinished || self.stops_early(plan, last) => range.start + last.time.end,
            _ => range.end,
        }
    }

    fn emit(&mut self, mut phrase: Phrase, window: &Range<i64>, language: Option<Language>) {
        let [start, end] = [phrase.time.start, phrase.time.end].map(|time| window.start + time);
        let margin = self.margin();
        if start >= window.end || self.tape.trimmed(start - margin..end + margin).is_none() {
            return;
        }
        let stamped = start.max(self.spoken)..end.max(self.spoken);
        let mut time = self.tape.trimmed(stamped.clone()).unwrap_or(stamped);
        if self.options.word_timestamps {
            self.tape.place(&mut phrase.words, window, self.spoken);
            time = time_of(&phrase.words).unwrap_or(time);
        }
        self.spoken = time.end;
        let segment = Segment::new(&phrase.words, time, self.options.word_timestamps);
        self.events.push(Event::Segment { segment, language: code(language) });
    }

    /// Marks the audio before `time`, and any silence after it, as done.
    fn advance(&mut self, time: i64) {
        let voice = self.tape.voice(time..self.tape.end()).next();
        let next = voice.map_or(self.tape.settled(), |voice| voice.start);
        let done = time.max(next - self.margin());
        if done > self.done {
            self.done = done;
            self.tape.forget_before(done);
            self.events.push(Event::Progress { seconds: seconds(done) });
        }
    }
}

impl Stream for Recording {
    fn push(&mut self, samples: &[f32]) {
        self.tape.push(samples, drop);
        self.advance(self.done);
    }

    fn flush(&mut self) {
        self.ended = true;
    }

    fn has_work(&self) -> bool {
        self.plan().is_some()
    }

    fn request(&mut self) -> Option<Window> {
        self.requested = self.plan();
        let Plan { range, cut } = self.requested.as_ref()?;
        Some(Window {
            samples: self.tape.samples(range),
            language: self.language.map_or(Spoken::Unknown, Spoken::Likely),
            timestamps: *cut || range.end - range.start > ONE_PHRASE,
            align: self.options.word_timestamps,
            effort: Effort::Thorough,
            ..Window::default()
        })
    }

    fn accept(&mut self, mut heard: Heard) {
        let Some(plan) = self.requested.take() else { return };
        let half = (plan.range.end - plan.range.start) / 2;
        let is_troubled = heard.ending != Ending::Complete
            || heard.phrases.last().is_some_and(|last| self.stops_early(&plan, last));
        // With no timestamp to resume from, the speech after the trouble would be lost.
        let can_resume = heard.phrases.iter().any(|one| one.closed && plan.makes_headway(one));
        if is_troubled && !can_resume && half >= SHORTEST_RETRY {
            self.allowed = half;
            return;
        }
        self.allowed = self.longest;
        if heard.is_sure_of_language && !heard.phrases.is_empty() {
            self.language = heard.language;
        }
        let resume = self.resume(&plan, &mut heard);
        heard.phrases.into_iter().for_each(|phrase| self.emit(phrase, &plan.range, heard.language));
        self.advance(resume);
    }

    fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    fn held(&self) -> usize {
        self.tape.held().count()
    }
}
