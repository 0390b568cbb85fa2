//! Fitting words' times to the voice.
//!
//! An alignment gives every moment to some word, so a word beside a pause, or beside speech that
//! the model skipped, is stretched over it. That would hide what was skipped.

use sotto_audio::FRAME;

use crate::asr::Word;
use crate::asr::activity::{LONGEST_STOP, VoiceActivity};
use crate::asr::time::{Span, length, ms, overlap};

/// How far a word may reach beyond its anchor, and how much further for each digit after the first.
const REACH: i64 = ms(500);
const DIGIT_REACH: i64 = ms(500);
/// The error of a word's start, and of its end if punctuation follows, is up to this.
const TO_AN_EDGE: i64 = ms(750);
/// That of the end of any other word.
const BARE_END: i64 = ms(450);
/// A longer burst holds several words.
pub const LONGEST_WORD: i64 = ms(1000);
/// Less of a burst than this is the edge of a neighbouring word.
const SLIVER: i64 = ms(100);
/// Nobody speaks faster than 25 letters a second.
const SHORTEST_LETTER: i64 = ms(40);
/// And few take this many times as long.
const SLOWEST: i64 = 4;

/// The least time that `word` takes to say. A digit, or a character of Chinese, Japanese or
/// Korean, stands for a syllable.
pub fn shortest_time(word: &Word) -> i64 {
    let letters = word.text.chars().filter(|c| c.is_alphanumeric());
    let units = |c: char| if c.is_numeric() { 3 } else { 1 + usize::from(c >= '\u{2e80}') };
    letters.map(units).sum::<usize>() as i64 * SHORTEST_LETTER
}

/// How much of the voice after `word` may be its own.
pub fn end_error(word: &Word) -> i64 {
    if word.text.ends_with(char::is_alphanumeric) { BARE_END } else { TO_AN_EDGE }
}

/// Narrows the time of each word to the voice at its anchor. None leaves `within`.
pub fn place(words: &mut [&mut Word], voice: &VoiceActivity, within: &Span) {
    // Where the word before ends.
    let mut taken = within.start;
    for word in words.iter_mut() {
        let reach = REACH + DIGIT_REACH * more_digits(word) as i64;
        // The first token of the word after a skip is often found in what was skipped.
        if length(&word.anchor) > reach + SLOWEST * shortest_time(word) {
            word.anchor.start = word.anchor.end - shortest_time(word);
        }
        let anchor = &word.anchor;
        let [start, end] =
            [word.time.start, word.time.end].map(|time| time.clamp(within.start, within.end));
        let mut bursts = voice.bursts(&(start..end), LONGEST_STOP);
        let are_short = bursts.iter().all(|burst| length(burst) <= LONGEST_WORD);
        let is_neighbours = |burst: &Span| {
            let is_shared = || voice.bursts(&(taken - 1..burst.end), LONGEST_STOP).len() == 1;
            (length(burst) < SLIVER && (burst.start > anchor.end || is_shared()))
                || (are_short && is_lesser_part(burst, voice))
        };
        if !bursts.iter().all(is_neighbours) {
            bursts.retain(|burst| !is_neighbours(burst));
        }
        let nearest =
            |at: i64| bursts.iter().max_by_key(|burst| length(&overlap(burst, &(at..at))));
        let voiced = match nearest(anchor.start).zip(nearest(anchor.end)) {
            Some((first, last)) => first.start..last.end,
            None => start..end,
        };
        let [first, last] = [anchor.start, anchor.end].map(|at| at.clamp(voiced.start, voiced.end));
        word.time = overlap(&voiced, &(first - reach..last + reach));
        taken = word.time.end;
    }
    for index in 0..words.len() {
        let before = index.checked_sub(1).map_or(within.start, |before| words[before].time.end);
        let after = words.get(index + 1).map_or(within.end, |after| after.time.start);
        find_burst(words[index], voice, &(before..after));
        reach_edges(words[index], voice, &(before..after));
        spread_number(words[index], voice, &(before..after));
    }
}

/// Whether `part` is well under half of a burst that may be a single word.
fn is_lesser_part(part: &Span, voice: &VoiceActivity) -> bool {
    let near = voice.bursts(&(part.start - LONGEST_WORD..part.end + LONGEST_WORD), LONGEST_STOP);
    let whole = near.iter().find(|burst| burst.contains(&part.start)).map_or(0, length);
    whole < LONGEST_WORD && 5 * length(part) < 2 * whole
}

/// A word that was placed in a pause, or on the edge of its neighbour, takes a short burst close by
/// that has no word.
fn find_burst(word: &mut Word, voice: &VoiceActivity, room: &Span) {
    if voice.voiced_length(&word.time) < SLIVER {
        let mut bursts = voice.bursts(room, LONGEST_STOP);
        bursts.retain(|burst| (SLIVER..=LONGEST_WORD).contains(&length(burst)));
        let distance = |burst: &Span| -length(&overlap(burst, &word.time));
        let nearest = bursts.into_iter().min_by_key(distance);
        word.time = nearest.filter(|it| distance(it) <= LONGEST_STOP).unwrap_or(word.time.clone());
    }
}

/// Punctuation takes some of the time of the words beside it. So a word that is near an edge of its
/// burst, with no other word between, gets the voice up to there. An edge is known to a frame.
fn reach_edges(word: &mut Word, voice: &VoiceActivity, room: &Span) {
    let Span { start, end } = word.time;
    let around = start - TO_AN_EDGE - LONGEST_STOP..end + TO_AN_EDGE + LONGEST_STOP;
    let bursts = voice.bursts(&around, LONGEST_STOP);
    let mut own = bursts.iter().filter(|burst| length(&overlap(burst, &(start..end))) >= 0);
    let Some(first) = own.next() else { return };
    if (room.start.max(start - TO_AN_EDGE)..start - FRAME as i64).contains(&first.start) {
        word.time.start = first.start;
    }
    let last = own.next_back().unwrap_or(first);
    if (end + FRAME as i64 + 1..=room.end.min(end + end_error(word))).contains(&last.end) {
        word.time.end = last.end;
    }
}

fn more_digits(word: &Word) -> usize {
    word.text.chars().filter(|c| c.is_numeric()).count().saturating_sub(1)
}

/// A number is one word, and may be said with a pause after each digit. So it takes the nearest
/// bursts in `room`, until it has one for each.
fn spread_number(word: &mut Word, voice: &VoiceActivity, room: &Span) {
    let own = voice.bursts(&word.time, LONGEST_STOP).len().max(1);
    for _ in own..=more_digits(word) {
        let before = voice.bursts(&(room.start..word.time.start), LONGEST_STOP).pop();
        let after = voice.bursts(&(word.time.end..room.end), LONGEST_STOP).into_iter().next();
        let near = before.into_iter().chain(after).filter(|burst| length(burst) <= LONGEST_WORD);
        let Some(burst) = near.max_by_key(|burst| length(&overlap(burst, &word.time))) else {
            break;
        };
        word.time = word.time.start.min(burst.start)..word.time.end.max(burst.end);
    }
}
