//! Audio of any length, transcribed in windows. Times are samples since the stream began.

mod buffer;
mod commit;
mod live;
mod pauses;
mod recording;

use serde::{Deserialize, Serialize};

pub use self::buffer::AudioBuffer;
pub use self::live::Live;
pub use self::recording::Recording;
use crate::asr::time::{Span, ms, seconds};
use crate::asr::words::has_letters;
use crate::asr::{Covered, Language, Window, Word};

/// A silence this long ends a window: the model would fill it with hallucinated text.
const LONG_SILENCE: i64 = ms(3000);

pub trait Stream {
    /// Adds mono samples at 16 kHz. This may happen while a window is being transcribed.
    fn push(&mut self, samples: &[f32]);

    /// Asks for everything so far to be final. A recording takes no audio after this.
    fn flush(&mut self);

    /// Whether there is a window to transcribe.
    fn has_work(&self) -> bool;

    /// The window to transcribe next. Live speech forgets an earlier one that got no answer. A recording
    /// may have several under way, and waits for each.
    fn request(&mut self) -> Option<Window>;

    /// Whether the requested window is still worth finishing.
    fn is_wanted(&self) -> bool {
        true
    }

    /// Takes the answer for a window that was requested.
    fn accept(&mut self, window: &Window, covered: Covered);

    fn take_events(&mut self) -> Vec<Event>;

    /// The samples that are held in memory.
    fn held(&self) -> usize;
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StreamOptions {
    pub word_timestamps: bool,
    pub vad: bool,
    pub end_silence_ms: f64,
}

impl Default for StreamOptions {
    fn default() -> Self {
        Self { word_timestamps: false, vad: true, end_silence_ms: 400.0 }
    }
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    SpeechStart,
    /// A recording has been transcribed up to here.
    Progress {
        seconds: f64,
    },
    Segment {
        segment: Segment,
        language: Option<&'static str>,
    },
    Gap {
        gap: Gap,
    },
    Update {
        id: u32,
        segment: Segment,
        stable: String,
        is_final: bool,
        /// The voice has paused, and this text will be final unless it goes on.
        is_paused: bool,
        language: Option<&'static str>,
    },
}

/// Times are in seconds.
#[derive(Debug, Serialize)]
pub struct Segment {
    pub text: String,
    pub start: f64,
    pub end: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub words: Option<Vec<TimedWord>>,
}

#[derive(Debug, Serialize)]
pub struct TimedWord {
    pub text: String,
    pub start: f64,
    pub end: f64,
    pub probability: f32,
}

/// Speech that gave no words. Times are in seconds.
#[derive(Debug, Serialize)]
pub struct Gap {
    pub start: f64,
    pub end: f64,
}

impl Event {
    fn gap(time: &Span) -> Self {
        Self::Gap { gap: Gap { start: seconds(time.start), end: seconds(time.end) } }
    }
}

impl Segment {
    fn new(words: &[Word], time: Span, with_words: bool) -> Self {
        let words = from_first_letter(words);
        let timed = words.chunk_by(|_, next| next.continues).map(|parts| TimedWord {
            text: text_of(parts),
            start: seconds(parts[0].time.start),
            end: seconds(parts[parts.len() - 1].time.end),
            probability: parts[0].probability,
        });
        Self {
            text: text_of(words),
            start: seconds(time.start),
            end: seconds(time.end),
            words: with_words.then(|| timed.collect()),
        }
    }
}

/// Without the punctuation that belongs to the text before.
fn from_first_letter(words: &[Word]) -> &[Word] {
    &words[words.iter().position(|word| has_letters(&word.text)).unwrap_or(words.len())..]
}

fn text_of(words: &[Word]) -> String {
    let words = from_first_letter(words).iter();
    words.map(|word| word.text.as_str()).collect::<String>().trim().into()
}

/// From the first word's start to the last one's end.
fn time_of(words: &[Word]) -> Option<Span> {
    Some(words.first()?.time.start..words.last()?.time.end)
}

/// Moves words from the time of their `window` to the stream's, and none before `earliest`.
fn to_stream_time(words: &mut [Word], window: &Span, earliest: i64) {
    for Word { time, .. } in words {
        let [start, end] = [time.start, time.end].map(|time| (window.start + time).max(earliest));
        *time = start..end;
    }
}

fn code(language: Option<Language>) -> Option<&'static str> {
    language.map(|language| language.code)
}
