//! Telling a speaker who repeats themselves from a decoder that does: by the audio under each copy.

use std::ops::Range;

use super::Attempt;
use super::placement::{LONGEST_WORD, shortest_time};
use super::text::Text;
use crate::asr::activity::{LONGEST_STOP, VoiceActivity};
use crate::asr::time::{Span, length, ms, overlap};
use crate::asr::{Window, Word};

/// A phrase of this many words is suspect when it comes twice, and a shorter one the third time.
const LONG_PHRASE: usize = 4;
const LONGEST_PHRASE: usize = 40;
/// A stretch is widened by up to this, to begin and end in a pause.
const TO_A_PAUSE: i64 = ms(1500);

/// Copies of one phrase, back to back.
struct Repeat {
    first: usize,
    period: usize,
    count: usize,
}

impl Repeat {
    /// Each copy's words, by index.
    fn copies(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = (self.first..).step_by(self.period).take(self.count);
        starts.map(|start| start..start + self.period)
    }

    fn is_suspect(&self) -> bool {
        self.count > 2 || self.period >= LONG_PHRASE
    }
}

fn find(words: &[&Word]) -> Vec<Repeat> {
    let letters = Vec::from_iter(words.iter().map(|word| word.letters()));
    let (mut repeats, mut first) = (Vec::new(), 0);
    while first < letters.len() {
        let rest = &letters[first..];
        let of_period = |period| {
            let count = rest.chunks(period).take_while(|copy| *copy == &rest[..period]).count();
            Repeat { first, period, count }
        };
        let found =
            (1..=LONGEST_PHRASE.min(rest.len() / 2)).map(of_period).filter(|it| it.count > 1);
        let longest = found.min_by_key(|it| std::cmp::Reverse(it.period * it.count));
        first += longest.as_ref().map_or(1, |it| it.period * it.count);
        repeats.extend(longest);
    }
    repeats
}

fn time_of(words: &[&Word]) -> Span {
    words[0].time.start..words[words.len() - 1].time.end
}

/// Gives each copy of a repeated word its own burst, where there are as many of one as of the other.
/// Alignment can hardly tell the copies apart.
pub fn time_by_bursts(words: &mut [&mut Word], window: &Window) {
    let repeats = find(&Vec::from_iter(words.iter().map(|word| &**word)));
    for Repeat { first, count, .. } in repeats.into_iter().filter(|repeat| repeat.period == 1) {
        let start = first.checked_sub(1).map_or(window.checked, |before| words[before].time.end);
        let end = words.get(first + count).map_or(window.length(), |after| after.time.start);
        let mut bursts = window.voice.bursts(&(start..end), LONGEST_STOP / 2);
        bursts.retain(|burst| window.voice.speech_length(burst) > 0);
        if bursts.len() == count && bursts.iter().all(|burst| length(burst) <= LONGEST_WORD) {
            words[first..].iter_mut().zip(bursts).for_each(|(word, burst)| word.time = burst);
        }
    }
}

/// The copies that there is not voice enough for, by their words' indices and in order.
/// One copy of each phrase always stays.
pub fn unvoiced(words: &[&Word], voice: &VoiceActivity) -> Vec<Range<usize>> {
    let mut unvoiced = Vec::new();
    for repeat in find(words).into_iter().filter(Repeat::is_suspect) {
        let voiced = |copy: &Range<usize>| voice.voiced_length(&time_of(&words[copy.clone()]));
        let mut copies = Vec::from_iter(repeat.copies());
        let needed: i64 = words[copies[0].clone()].iter().map(|word| shortest_time(word)).sum();
        copies.sort_unstable_by_key(|copy| (-voiced(copy), copy.start));
        unvoiced.extend(copies.into_iter().skip(1).filter(|copy| voiced(copy) < needed));
    }
    unvoiced.sort_unstable_by_key(|copy| (copy.start, copy.end));
    unvoiced
}

/// The stretches whose repeats have voice under them, and must still be confirmed by transcribing
/// them apart: a decoder loses count of a repeated word, and can repeat a phrase over other speech.
pub fn unconfirmed(text: &Text, window: &Window, attempt: Attempt) -> Vec<Span> {
    let (words, bursts) =
        (text.words(), window.voice.bursts(&window.unchecked(), LONGEST_STOP / 2));
    let stretch = |repeat: Repeat| {
        let times = Vec::from_iter(repeat.copies().map(|copy| time_of(&words[copy])));
        let is_parted = |[a, b]: &[Span; 2]| {
            let holds = |burst, time| length(&overlap(burst, time)) > 0;
            !bursts.iter().any(|burst| holds(burst, a) && holds(burst, b))
        };
        let parted = times.array_windows().filter(|pair| is_parted(pair)).count();
        let is_miscounted = parted > 0 && parted < repeat.count - 1;
        let may_be_loop = repeat.period > 1 && attempt == Attempt::First;
        let span = times[usize::from(!is_miscounted)].start..times[repeat.count - 1].end;
        let is_over = window.open_from.is_none() || span.end < window.length() - TO_A_PAUSE;
        (is_over && (is_miscounted || may_be_loop)).then(|| widened(span, &bursts))
    };
    find(&words).into_iter().filter(Repeat::is_suspect).filter_map(stretch).collect()
}

fn widened(Range { start, end }: Span, bursts: &[Span]) -> Span {
    let edges = |at: i64| bursts.iter().find(|burst| (burst.start..=burst.end).contains(&at));
    let start =
        edges(start).map(|it| it.start).filter(|at| start - at <= TO_A_PAUSE).unwrap_or(start);
    start..edges(end).map(|it| it.end).filter(|at| at - end <= TO_A_PAUSE).unwrap_or(end)
}
