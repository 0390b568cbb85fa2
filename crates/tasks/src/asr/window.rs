//! A window of audio, and a model's hypothesis for it: its language, its text and its word times.

use sotto_text::Token;

use crate::asr::time::{Span, length, ms};
use crate::asr::{Language, VoiceActivity, distance};

/// A pause that may part two speakers, or two languages.
const PASSAGE_PAUSE: i64 = ms(300);
/// Less speech tells too little of its language, or of its likelihood, to be judged alone.
pub(crate) const SHORTEST_PASSAGE: i64 = ms(1200);
/// A window this short is one phrase, and the model is more accurate without timestamps.
pub(crate) const ONE_PHRASE: i64 = ms(10_000);

/// What is known of a window's language beforehand.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LanguageHint {
    #[default]
    Unknown,
    /// It was spoken just before, so only clear evidence overrules it.
    Likely(Language),
    Certain(Language),
}

/// When to decode again, as at a higher temperature.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fallback {
    /// It is a partial, so a later pass will decode it again anyway.
    #[default]
    Never,
    OnLoop,
    /// After a loop or an unlikely text.
    Full,
}

/// Audio to be transcribed, no longer than the model's window.
#[derive(Debug, Default)]
pub struct Window {
    /// Tells a stream which of its windows an answer is for.
    pub id: u64,
    pub samples: Vec<f32>,
    /// Its times, like all of a window's, are samples from the window's start.
    pub voice: VoiceActivity,
    /// The caller has said that all of it may be speech, whatever the detector finds.
    pub is_all_voice: bool,
    /// The speech before this already has its words, or its gap.
    pub checked: i64,
    /// If the speech goes on after the window: from where a later window can take it up.
    pub open_from: Option<i64>,
    pub language: LanguageHint,
    /// The text that the audio starts with. The hypothesis is what follows it.
    pub forced: Vec<Token>,
    /// The letters of each word of that text.
    pub forced_words: Vec<String>,
    /// Whether to leave out the call's prompt.
    pub skips_prompt: bool,
    /// For speculative decoding: a guess at what follows, which saves time and changes nothing.
    pub draft: Vec<Token>,
    /// Whether to split the text into timed phrases.
    pub timestamps: bool,
    pub fallback: Fallback,
    /// The speech has been hard to make out, so a wider search is worth its cost.
    pub is_hard: bool,
    pub growth: Option<Growth>,
}

impl Window {
    pub fn length(&self) -> i64 {
        self.samples.len() as i64
    }

    pub(crate) fn unchecked(&self) -> Span {
        self.checked..self.length()
    }

    /// The speech that is unchecked, from pause to pause.
    pub fn passages(&self) -> Vec<Span> {
        let mut passages = self.voice.bursts(&self.unchecked(), PASSAGE_PAUSE);
        passages.retain(|passage| self.voice.speech_length(passage) >= SHORTEST_PASSAGE);
        passages
    }

    /// `span` as a window of its own, which starts from no text.
    pub(crate) fn excerpt(&self, span: &Span, language: LanguageHint) -> Self {
        Self {
            samples: self.samples[span.start as usize..span.end as usize].to_vec(),
            voice: self.voice.excerpt(span),
            is_all_voice: self.is_all_voice,
            language,
            timestamps: length(span) > ONE_PHRASE,
            fallback: self.fallback,
            skips_prompt: self.skips_prompt,
            ..Self::default()
        }
    }
}

/// A window that will be transcribed again with more audio at its end.
#[derive(Clone, Copy, Debug)]
pub struct Growth {
    /// The same for all windows that start with the same audio.
    pub origin: i64,
    /// Samples at the start whose words are forced, and which need not be encoded again.
    pub settled: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    /// Whole characters, with the space before them if there is one.
    pub text: String,
    pub tokens: Vec<Token>,
    /// All the time that the model gives it, which may take in a pause or speech that was skipped.
    pub time: Span,
    /// Where in that time the model found its first token and its last.
    pub anchor: Span,
    pub probability: f32,
    /// It goes on from the forced text's last word, as an ending or a comma does.
    pub continues: bool,
}

impl Word {
    /// Its letters and digits in lower case, which are the same wherever in a sentence it stands.
    pub fn letters(&self) -> String {
        distance::letters(&self.text).collect()
    }

    pub fn ends_sentence(&self) -> bool {
        self.text.ends_with(['.', '?', '!', '。', '？', '！'])
    }

    /// Keeps it from running into text that it was not decoded after.
    pub fn separate(&mut self) {
        if self.continues && self.text.starts_with(char::is_alphanumeric) {
            self.text.insert(0, ' ');
            self.continues = false;
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Phrase {
    pub words: Vec<Word>,
    pub time: Span,
    pub language: Option<Language>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ending {
    /// The model had no more to say.
    #[default]
    Complete,
    /// It ran out of tokens.
    Truncated,
    /// It repeated itself, and the repeats were removed.
    Looped,
}

/// A model's hypothesis for a window, before any check.
#[derive(Clone, Debug, Default)]
pub struct Hypothesis {
    pub language: Option<Language>,
    pub is_sure_of_language: bool,
    pub phrases: Vec<Phrase>,
    pub ending: Ending,
    /// The probability that the window holds no speech, from a model that can tell.
    pub no_speech: Option<f32>,
    /// The model emits its tokens as it reads the frames, as a transducer or CTC does. So it does not
    /// loop over silence or add stock phrases, but even a word that it makes of a babble has a high probability.
    pub is_frame_synchronous: bool,
    /// A translation's words are only near the speech that they stand for.
    pub is_translation: bool,
    /// The samples that the model pads a window to, if it does. A short stretch then costs as much.
    pub padded_to: i64,
    /// The text followed a prompt.
    pub is_prompted: bool,
    /// The window's passages that sound like another language.
    pub foreign: Vec<Span>,
}
