//! One call's settings, and the way from a window's samples to its phrases.

mod align;
mod biasing;
mod detect;
mod loops;
mod phrases;
mod rules;
mod search;
mod second_pass;
mod steps;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use async_lock::{Mutex, MutexGuard};
use async_trait::async_trait;
use sotto_audio::{SAMPLE_RATE, normalized};
use sotto_kernels::{download, pipeline_depth};
use sotto_nn::{Halt, Host};
use sotto_tasks::asr::{
    self, ContextGraph, Ending, Fallback, Growth, Hypothesis, Language, LanguageHint, OptionError,
    SpeechOptions, Task, Window,
};
use sotto_text::Token;

use self::align::{Alignment, Timing};
use self::biasing::Biasing;
use self::detect::{guesses, is_foreign};
use self::rules::WindowRules;
use self::search::{Candidate, Search};
use self::second_pass::Listed;
use self::steps::WindowDecoder;
use super::{Encoded, Queries, Whisper};

/// At a higher chance of no speech, other languages only offer likelier hallucinations.
const RIVALS_BELOW: f32 = 0.4;
/// large-v3-turbo and many fine-tuned models give less than this for no speech, whatever they transcribe.
const NO_OPINION: f32 = 1e-6;
const WIDER_BEAM: usize = 3;
/// The most tokens for some seconds of audio. A script with no tokens of its own takes three a letter.
const MOST_TOKENS: fn(f32) -> usize = |seconds| 24 + (40.0 * seconds) as usize;

pub struct Recognizer {
    model: Rc<Whisper>,
    language: Option<Language>,
    task: Task,
    prompt_text: String,
    /// What comes before the start token.
    prompt: Vec<Token>,
    listed: Option<Listed>,
    beam_size: usize,
    /// The last window that may grow, and its origin.
    growing: RefCell<Option<(i64, Rc<Encoded>)>>,
    /// A call's windows come to the encoder one by one, so that another call's waits for one at most.
    encoding: Mutex<()>,
}

impl Recognizer {
    pub fn new(model: Rc<Whisper>, options: &SpeechOptions) -> Result<Self, OptionError> {
        let vocabulary = &model.vocabulary;
        let english_only = vocabulary.languages.is_empty();
        let language = options.language_or(model.language)?;
        let language = language.or(english_only.then_some(Language::ENGLISH));
        let task = options.task.unwrap_or(model.task);
        if let Some(language) = language
            && language != Language::ENGLISH
            && vocabulary.language(language).is_none()
        {
            return Err(OptionError::MissingLanguage(language.name));
        }
        if english_only && task == Task::Translate {
            return Err(OptionError::CannotTranslate);
        }

        let prompt = vocabulary.prompt(&options.prompt, model.config.max_target_positions)?;
        let listed = ContextGraph::new(&options.vocabulary, biasing::WEIGHT)
            .map(|graph| Listed { graph, phrases: options.vocabulary.clone() });
        let beam_size = options.beam_size.max(if listed.is_some() { WIDER_BEAM } else { 1 });
        let (growing, encoding) = (RefCell::default(), Mutex::new(()));
        Ok(Self {
            model,
            language,
            task,
            prompt_text: options.prompt.clone(),
            prompt,
            listed,
            beam_size,
            growing,
            encoding,
        })
    }
}

#[async_trait(?Send)]
impl asr::Recognizer for Recognizer {
    fn language(&self) -> Option<Language> {
        self.language
    }

    async fn recognize(&self, window: &Window, host: &dyn Host) -> Result<Hypothesis, Halt> {
        let Some(samples) = normalized(&window.samples) else { return Ok(Hypothesis::default()) };
        let encoding = self.encoding.lock().await;
        let encoded = self.encode(&samples, window.growth, host).await?;
        let first = self.decode(window, (&encoded, Some(encoding)), &self.prompt, host).await?;
        let listed = self.listed.as_ref().filter(|_| !window.skips_prompt);
        let list =
            listed.and_then(|it| it.prompt_after(&first, window.fallback != Fallback::Never));
        let Some((listed, list)) = listed.zip(list) else { return Ok(first) };
        let text = format!("{} {}", self.prompt_text, list.text);
        let prompt = self.model.vocabulary.prompt(&text, self.model.config.max_target_positions);
        let prompt = prompt.expect("it is far shorter than a tokenizer's limit");
        let second = self.decode(window, (&encoded, None), &prompt, host).await?;
        Ok(if listed.is_better(&list, &second, &first) { second } else { first })
    }
}

impl Recognizer {
    /// `encoding` is released once the encoder is done.
    async fn decode(
        &self,
        window: &Window,
        (encoded, encoding): (&Rc<Encoded>, Option<MutexGuard<'_, ()>>),
        prompt: &[Token],
        host: &dyn Host,
    ) -> Result<Hypothesis, Halt> {
        let (model, vocabulary) = (&*self.model, &self.model.vocabulary);
        let decoder = WindowDecoder::new(model, encoded, host);

        let hint = self.language.map_or(window.language, LanguageHint::Certain);
        let mut passages = window.passages();
        let may_differ = match hint {
            LanguageHint::Certain(_) => false,
            // Its head start may have won against what was said.
            LanguageHint::Likely(_) => true,
            LanguageHint::Unknown => passages.len() > 1 || !window.forced.is_empty(),
        };
        passages.retain(|_| may_differ);
        let mut cache = model.text();
        let (whole, parts) = decoder.start(&mut cache, &passages).await?;
        // Only now is a GPU known to be done with it.
        drop(encoding);
        let no_speech = whole.log_probability(vocabulary.no_speech).exp();
        let languages = &vocabulary.languages;
        let (guess, rivals) = guesses(hint, languages, |token| whole.log_probability(token));

        let timestamps =
            window.timestamps && (vocabulary.first_timestamp() as usize) < vocabulary.size;
        // The prompt gives way when the forced text would leave no room to go on.
        let positions = model.config.max_target_positions;
        let crowded = prompt.len() + window.forced.len() > positions * 3 / 4;
        let prompt = if crowded || window.skips_prompt { &[] } else { prompt };
        let prefix =
            |language| [prompt, &self.opening(language, timestamps), &window.forced].concat();
        let length = prefix(guess.language).len();
        // Aligning a text that was cut short takes a position after it.
        let room = positions.saturating_sub(length + 2);
        if room == 0 {
            return Ok(Hypothesis { ending: Ending::Truncated, ..Hypothesis::default() });
        }
        let seconds = window.samples.len() as f32 / SAMPLE_RATE as f32;
        let (forced, limit) = (window.forced.len(), room.min(MOST_TOKENS(seconds)));
        let biasing =
            self.listed.as_ref().map(|it| Biasing::new(&it.graph, vocabulary, &window.forced));
        let rules = WindowRules { vocabulary, timestamps, forced, limit, seconds, biasing };
        let cached = usize::from(prompt.is_empty() && length > 1);
        // A GPU cannot queue the steps of a beam search, so it would wait for a read at each.
        let is_widened = window.is_hard && model.is_on_cpu();
        let beam_size = self.beam_size.max(if is_widened { WIDER_BEAM } else { 1 });
        let (cache, fallback) = ((cache, cached), window.fallback);
        let search = Search { decoder, rules: &rules, prefix: &prefix, cache, beam_size, fallback };
        let rivals = if no_speech < RIVALS_BELOW { &rivals[..] } else { &[] };
        let mut best =
            search.best(guess, rivals, &window.draft[..window.draft.len().min(limit)]).await?;
        let ending = best.trim(&rules);
        let Candidate { guess, decoded, queries, .. } = best;
        let (language, is_sure_of_language) = (guess.language, guess.is_sure());

        let mut phrases = Vec::new();
        if decoded.tokens.iter().any(|&token| vocabulary.is_text(token)) {
            let mut tokens = [&prefix(language)[..], &decoded.tokens].concat();
            // A row attends to the token that it predicts, and the last one marks the text's end.
            tokens.pop_if(|last| *last == vocabulary.end);
            let first = length - forced - 1;
            let rows = (prompt.len() + 1).min(first);
            let queries = queries.filter(|_| ending != Ending::Truncated);
            let timings = self.align(encoded, (tokens, rows), first, queries, host).await?;
            phrases = phrases::split(
                vocabulary,
                (&decoded, &timings[forced..]),
                language,
                window.length(),
            );
        }
        let foreign = passages.into_iter().zip(parts).filter_map(|(passage, part)| {
            is_foreign(language, languages, |token| part.log_probability(token)).then_some(passage)
        });
        let no_speech = Some(no_speech).filter(|&probability| probability > NO_OPINION);
        let padded_to = if model.has_stored_padding() { 0 } else { model.window() as i64 };
        let is_prompted = !prompt.is_empty();
        let is_translation = self.task == Task::Translate && language != Language::ENGLISH;
        let (language, foreign) = (Some(language), foreign.collect());
        Ok(Hypothesis {
            language,
            is_sure_of_language,
            phrases,
            ending,
            no_speech,
            is_frame_synchronous: false,
            is_translation,
            padded_to,
            is_prompted,
            foreign,
        })
    }

    async fn encode(
        &self,
        samples: &[f32],
        growth: Option<Growth>,
        host: &dyn Host,
    ) -> Result<Rc<Encoded>, Halt> {
        // Without stored padding, the caches have room for one window.
        let origin = growth.filter(|_| self.model.has_stored_padding()).map(|growth| growth.origin);
        // A second try, which does not grow, leaves the window that it is a part of as it is.
        self.growing.borrow_mut().take_if(|(earlier, _)| origin.is_some_and(|it| it != *earlier));
        let earlier = self.growing.borrow().clone().zip(growth);
        let mut encoded = match earlier {
            Some(((_, earlier), Growth { settled, .. })) => {
                self.model.encode_longer((&earlier, settled), samples, host).await?
            }
            None => self.model.encode(samples, host).await?,
        };
        encoded.trim(origin.is_some());
        let encoded = Rc::new(encoded);
        if let Some(origin) = origin {
            self.growing.replace(Some((origin, encoded.clone())));
        }
        Ok(encoded)
    }

    /// The tokens that tell the decoder what to do.
    fn opening(&self, language: Language, timestamps: bool) -> Vec<Token> {
        let vocabulary = &self.model.vocabulary;
        let task = match self.task {
            Task::Transcribe => vocabulary.transcribe,
            Task::Translate => vocabulary.translate,
        };
        let mut tokens = vec![vocabulary.start];
        tokens.extend(vocabulary.language(language).into_iter().flat_map(|token| [token, task]));
        tokens.extend((!timestamps).then_some(vocabulary.no_timestamps));
        tokens
    }

    /// The timing of what each of `tokens` predicts, from the `first` on. Those before `skipped`
    /// take no part.
    async fn align(
        &self,
        encoded: &Encoded,
        (tokens, skipped): (Vec<Token>, usize),
        first: usize,
        queries: Option<Queries>,
        host: &dyn Host,
    ) -> Result<Vec<Timing>, Halt> {
        let mut alignment = Alignment::new(tokens.len() - first, encoded.sounding);
        let mut heads =
            self.model.alignment_scores(encoded, (tokens, skipped), queries).map(download);
        let mut queue =
            VecDeque::from_iter(heads.by_ref().take(pipeline_depth(&self.model.device)));
        while let Some(scores) = queue.pop_front() {
            host.turn().await?;
            alignment.add(&scores.await?, first - skipped);
            queue.extend(heads.next());
        }
        Ok(alignment.timings())
    }
}
