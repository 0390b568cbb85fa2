//! Audio in which each sample is the number of the word being said, and a model that reads it.

use std::cell::RefCell;

use pollster::block_on;
use sotto_tasks::asr::{
    AudioBuffer, Covered, Event, Hypothesis, Language, Phrase, Stream, Window, Word, transcribe,
};

pub const MS: usize = 16;
pub const WINDOW: usize = 30_000 * MS;
pub const WORD_MS: usize = 288;
/// What the samples of a noise are: one that the detector is sure is speech, and one that may be.
const LIKE_SPEECH: f32 = -1.0;
const FAINT: f32 = -0.5;

#[derive(Clone, Default)]
pub struct Script {
    pub samples: Vec<f32>,
    said: Vec<usize>,
}

impl Script {
    /// Each word is a new one.
    pub fn say(self, words: usize) -> Self {
        let first = self.said.last().map_or(1, |last| last + 1);
        (first..first + words).fold(self, Self::word)
    }

    /// Says the last `words` again.
    pub fn repeat(self, words: usize) -> Self {
        let last = self.said[self.said.len() - words..].to_vec();
        last.into_iter().fold(self, Self::word)
    }

    fn word(mut self, word: usize) -> Self {
        self.said.push(word);
        self.sound(WORD_MS, word as f32)
    }

    fn sound(mut self, ms: usize, value: f32) -> Self {
        self.samples.resize(self.samples.len() + ms * MS, value);
        self
    }

    pub fn pause(self, ms: usize) -> Self {
        self.sound(ms, 0.0)
    }

    /// Sound that the detector takes for speech, and the model for nothing.
    pub fn noise(self, ms: usize) -> Self {
        self.sound(ms, LIKE_SPEECH)
    }

    /// Sound that the detector is unsure of.
    pub fn clatter(self, ms: usize) -> Self {
        self.sound(ms, FAINT)
    }

    /// Phrases and pauses of random lengths.
    pub fn random(seed: u64, phrases: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..phrases).fold(Self::default(), |script, _| {
            let words = if random.u8(..8) == 0 { random.usize(..150) } else { random.usize(..12) };
            let longest = if random.bool() { 700 } else { 5000 };
            script.say(1 + words).pause(random.usize(..longest))
        })
    }

    pub fn text(&self) -> String {
        Vec::from_iter(self.said.iter().map(|&word| spelling(word as u32))).join(" ")
    }
}

/// A word's number in letters, since digits are timed as numbers are said.
pub fn spelling(token: u32) -> String {
    token.to_string().bytes().map(|digit| char::from(digit - b'0' + b'a')).collect()
}

/// Its detector is a little less sure where one word follows another.
pub fn audio() -> AudioBuffer {
    let mut last = 0.0;
    AudioBuffer::with_detector(true, move |frame| {
        let before = std::mem::replace(&mut last, frame[frame.len() - 1]);
        let probability = |&sample: &f32| match sample {
            0.0 => 0.0,
            FAINT => 0.6,
            _ if before > 0.0 && last > before => 0.98,
            _ => 1.0,
        };
        frame.iter().map(probability).fold(0.0, f32::max)
    })
}

pub fn word(text: &str, token: u32, time: std::ops::Range<i64>) -> Word {
    let middle = time.start.midpoint(time.end);
    let (text, tokens, anchor) = (format!(" {text}"), vec![token], middle..middle);
    Word { text, tokens, time, anchor, probability: 1.0, continues: false }
}

/// Transcribes every word after the forced ones. A word that the window cuts off is garbled, unless
/// almost all of it is there or almost none.
pub fn recognize(window: &Window) -> Hypothesis {
    let (mut words, mut at) = (Vec::new(), 0);
    for run in window.samples.chunk_by(|a, b| a == b) {
        let (token, time) = (run[0] as u32, at..at + run.len() as i64);
        at = time.end;
        if token > window.forced.last().copied().unwrap_or(0) && run.len() > 40 * MS {
            let cut = if run.len() < (WORD_MS - 40) * MS { "-" } else { "" };
            words.push(word(&(spelling(token) + cut), token, time));
        }
    }
    let language = Some(Language::ENGLISH);
    let phrases = words.chunks(if window.timestamps { 8 } else { usize::MAX }).map(|words| {
        let time = words[0].time.start..words[words.len() - 1].time.end;
        Phrase { words: words.to_vec(), time, language }
    });
    Hypothesis {
        language,
        is_sure_of_language: true,
        phrases: phrases.collect(),
        ..Hypothesis::default()
    }
}

/// Leaves out the words that `is_skipped` picks by their numbers.
pub fn skipping(window: &Window, is_skipped: impl Fn(u32) -> bool) -> Hypothesis {
    let mut hypothesis = recognize(window);
    hypothesis
        .phrases
        .iter_mut()
        .for_each(|it| it.words.retain(|word| !is_skipped(word.tokens[0])));
    hypothesis.phrases.retain(|phrase| !phrase.words.is_empty());
    hypothesis
}

/// A window's checked text. The model is also asked for each stretch that needs it.
pub fn answer(window: &Window, model: impl FnMut(&Window) -> Hypothesis) -> Covered {
    let model = RefCell::new(model);
    block_on(transcribe(window, async |window| Ok(model.borrow_mut()(window)))).unwrap()
}

#[derive(Default)]
pub struct Played {
    /// With the millisecond at which each came.
    pub events: Vec<(usize, Event)>,
    /// Those that the stream asked for, and that were transcribed to the end.
    pub windows: Vec<Window>,
    pub most_held: usize,
}

impl Played {
    /// In milliseconds.
    pub fn gaps(&self) -> Vec<[usize; 2]> {
        let gap = |(_, event): &(usize, Event)| match event {
            Event::Gap { gap } => {
                Some([gap.start, gap.end].map(|at| (at * 1000.0).round() as usize))
            }
            _ => None,
        };
        self.events.iter().filter_map(gap).collect()
    }

    pub fn starts(&self) -> usize {
        self.events.iter().filter(|(_, event)| matches!(event, Event::SpeechStart)).count()
    }

    /// That of the segments, or of the final updates.
    pub fn text(&self) -> String {
        let texts = self.events.iter().filter_map(|(_, event)| match event {
            Event::Segment { segment, .. } | Event::Update { segment, is_final: true, .. } => {
                Some(segment.text.as_str()).filter(|text| !text.is_empty())
            }
            _ => None,
        });
        Vec::from_iter(texts).join(" ")
    }
}

/// Plays a script in real time, then flushes. Transcribing a window takes `cost_ms`.
pub fn play(
    mut stream: impl Stream,
    script: &Script,
    cost_ms: usize,
    mut model: impl FnMut(&Window) -> Hypothesis,
) -> Played {
    let (mut played, mut chunks) = (Played::default(), script.samples.chunks(20 * MS));
    let mut running: Option<(usize, Window)> = None;
    for now in (20..).step_by(20) {
        assert!(now < 100 * script.samples.len() / MS + 10_000, "the stream never finishes");
        let chunk = chunks.next();
        match chunk {
            Some(chunk) => stream.push(chunk),
            None => stream.flush(),
        }
        played.most_held = played.most_held.max(stream.held());
        running.take_if(|_| !stream.is_wanted());
        if let Some((_, window)) = running.take_if(|(done, _)| *done <= now) {
            stream.accept(&window, answer(&window, &mut model));
            played.windows.push(window);
        }
        running = running.or_else(|| Some((now + cost_ms, stream.request()?)));
        played.events.extend(stream.take_events().into_iter().map(|event| (now, event)));
        if chunk.is_none() && running.is_none() {
            break;
        }
    }
    played
}
