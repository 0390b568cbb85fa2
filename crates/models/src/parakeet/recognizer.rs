//! One call's settings, and the way from a window's samples to its phrases.

use std::rc::Rc;

use async_trait::async_trait;
use sotto_audio::{HOP, audible};
use sotto_nn::{Halt, Host};
use sotto_tasks::asr::time::ms;
use sotto_tasks::asr::{
    self, ContextGraph, Hypothesis, Language, OptionError, Phrase, SpeechOptions, Task, Window,
    Word, forced, words,
};
use sotto_text::Token;

use super::Parakeet;
use super::pieces::Languages;
use super::search::{Emission, Search};

/// With a vocabulary: the bonus for each of its letters, in nats, and the fewest beams.
const BIASING: (f32, usize) = (1.0, 4);
/// How long a word may go on after its last token's duration.
const WORD_TAIL: i64 = ms(160);
/// A pause that ends a phrase, with no punctuation to tell.
const PHRASE_PAUSE: i64 = ms(800);

pub struct Recognizer {
    model: Rc<Parakeet>,
    language: Option<Language>,
    /// The tokens in scripts that the language does not use.
    forbidden: Vec<Token>,
    context: Option<ContextGraph>,
    beam_size: usize,
}

impl Recognizer {
    pub fn new(model: Rc<Parakeet>, options: &SpeechOptions) -> Result<Self, OptionError> {
        let pieces = &model.pieces;
        let only = (pieces.languages == Languages::English).then_some(Language::ENGLISH);
        let language = options.language_or(None)?.or(only);
        if let Some(language) = language.filter(|&language| !pieces.knows(language)) {
            return Err(OptionError::MissingLanguage(language.name));
        }
        if options.task == Some(Task::Translate) {
            return Err(OptionError::OnlyTranscribes);
        }
        if !options.prompt.trim().is_empty() {
            return Err(OptionError::TakesNoPrompt);
        }
        let forbidden = language.map(|language| pieces.foreign_to(language)).unwrap_or_default();
        let context = ContextGraph::new(&options.vocabulary, BIASING.0);
        let beam_size = options.beam_size.max(if context.is_some() { BIASING.1 } else { 1 });
        Ok(Self { model, language, forbidden, context, beam_size })
    }

    fn samples(&self, frames: usize) -> i64 {
        (frames * self.model.config.encoder_config.frame()) as i64
    }

    /// The first token after the forced text's `end`, if the model has joined it to a word from before.
    /// It does so with digits that are said across a pause.
    fn joined_at(&self, emitted: &[Emission], end: i64) -> Option<usize> {
        let text = |it: &Emission| self.model.pieces.text(it.token);
        let is_new = |it: &Emission| self.samples(it.start) >= end + 2 * forced::DRIFT;
        let first = emitted.iter().position(|it| is_new(it) && words::has_letters(text(it)))?;
        let word =
            emitted[..=first].iter().rfind(|it| text(it).starts_with(' ')).unwrap_or(&emitted[0]);
        (self.samples(word.start) < end - forced::DRIFT).then_some(first)
    }

    /// None of them goes past `length`.
    fn words(&self, emitted: &[Emission], length: i64) -> Vec<Word> {
        let (pieces, samples) = (&self.model.pieces, |frames| self.samples(frames).min(length));
        let grouped = words::group(emitted.iter().map(|it| pieces.text(it.token).into()));
        let starts = grouped.iter().skip(1).map(|word| samples(emitted[word.tokens.start].start));
        let word = |(word, next): (&words::Grouped, i64)| {
            let (own, last) = (&emitted[word.tokens.clone()], emitted[word.spoken_end - 1]);
            let start = samples(own[0].start);
            Word {
                text: word.text.clone(),
                tokens: own.iter().map(|it| it.token).collect(),
                time: start..next.min(samples(last.end) + WORD_TAIL),
                anchor: start..samples(last.start),
                probability: own.iter().map(|it| it.probability).sum::<f32>() / own.len() as f32,
                continues: word.continues,
            }
        };
        grouped.iter().zip(starts.chain([length])).map(word).collect()
    }
}

#[async_trait(?Send)]
impl asr::Recognizer for Recognizer {
    fn language(&self) -> Option<Language> {
        self.language
    }

    async fn recognize(&self, window: &Window, host: &dyn Host) -> Result<Hypothesis, Halt> {
        let (model, language) = (&*self.model, self.language);
        let samples = audible(&window.samples).filter(|samples| samples.len() >= 2 * HOP);
        let Some(samples) = samples else { return Ok(Hypothesis::default()) };
        let (width, context) = (self.beam_size, self.context.as_ref());
        let search = Search { model, width, context, forbidden: &self.forbidden };
        let emitted = search.run(&model.encode(&samples, host).await?, host).await?;

        let split = forced::end(window).and_then(|end| self.joined_at(&emitted, end));
        let (old, new) = emitted.split_at(split.unwrap_or(0));
        let between = new.first().map_or(0, |first| self.samples(first.start));
        let mut words = [self.words(old, between), self.words(new, window.length())].concat();
        let forced = String::from_iter(window.forced.iter().map(|&token| model.pieces.text(token)));
        words.drain(..forced::repeated(&words, &forced, window));
        if let Some(first) = words.first_mut() {
            first.separate();
        }
        let phrase = |words: &[Word]| {
            let time = words[0].time.start..words[words.len() - 1].time.end;
            Phrase { words: words.to_vec(), time, language }
        };
        let mut phrases = Vec::from_iter(words.chunk_by(|a, b| !ends_phrase(a, b)).map(phrase));
        phrases.retain(|phrase| phrase.words.iter().any(|word| words::has_letters(&word.text)));
        // It never settles on a language, so there is nothing for live speech to wait for.
        Ok(Hypothesis {
            language,
            is_sure_of_language: true,
            is_frame_synchronous: true,
            phrases,
            ..Hypothesis::default()
        })
    }
}

fn ends_phrase(word: &Word, next: &Word) -> bool {
    let pause = next.time.start - word.time.end;
    // Such as "Mr." and initials.
    let may_be_title = word.text.trim().len() <= 4 && word.text.contains(char::is_uppercase);
    pause >= PHRASE_PAUSE || (word.ends_sentence() && (pause > 0 || !may_be_title))
}
