//! One rule for every model and stream: detected speech is covered by words, or reported.
//!
//! Speech models skip sentences, hallucinate and fall into loops, above all in long or mixed
//! audio. So a window's text is checked against its voice activity, and each stretch that fails a
//! check is transcribed again on its own, by the same steps. What has no words in the end is a gap.

mod hallucination;
mod placement;
mod repeats;
mod text;

use std::cell::Cell;

use sotto_nn::Halt;

use self::text::{SpeechTest, Text};
use crate::asr::activity::LONGEST_STOP;
use crate::asr::time::{Span, length, middle, ms, overlap, shifted};
use crate::asr::window::SHORTEST_PASSAGE;
use crate::asr::{Fallback, Hypothesis, Language, LanguageHint, Phrase, VoiceActivity, Window};

/// Audio that is taken on each side of a stretch. It stops short of a neighbour, who may be louder.
const MARGIN: i64 = ms(300);
/// A stretch with more than this share of a window's voice would only fail as the window did, so it
/// is transcribed in two halves.
const ALMOST_ALL: f32 = 0.85;
/// Speech with no pause in it is halved only if it is this long.
const SHORTEST_HALVED: i64 = ms(1500);
/// The words before a stretch that the model is made to go on from.
const CONTEXT: i64 = ms(2500);
/// What may be spent on transcribing again: this multiple of the window's own cost, and as much as
/// `SPARE_TRIES` short stretches take. None costs less than `LEAST_COST`, or the model's padding.
const BUDGET: i64 = 3;
const SPARE_TRIES: i64 = 4;
const LEAST_COST: i64 = ms(1500);
/// The end of a window that stops in mid-speech, where no text can be expected yet.
pub(crate) const OPEN_END: i64 = ms(1000);
/// A passage with a lower mean log-probability gets a second try on its own.
const DOUBTFUL: f32 = -0.6;

/// A window's checked text. Times are samples from its start.
#[derive(Clone, Debug, Default)]
pub struct Covered {
    /// That of the window as a whole. A phrase may be in another.
    pub language: Option<Language>,
    pub is_sure_of_language: bool,
    pub phrases: Vec<Phrase>,
    /// Speech that gave no words.
    pub gaps: Vec<Span>,
    /// Where the last word ends that took a second try, unless the window may have cut it off.
    pub recovered_until: i64,
}

/// Transcribes a window with `recognize`, which is called again for each stretch that needs it.
pub async fn transcribe(
    window: &Window,
    recognize: impl AsyncFn(&Window) -> Result<Hypothesis, Halt>,
) -> Result<Covered, Halt> {
    let hypothesis = recognize(window).await?;
    let (language, least_cost) = (hypothesis.language, hypothesis.padded_to.max(LEAST_COST));
    let is_sure_of_language = hypothesis.is_sure_of_language && hypothesis.foreign.is_empty();
    let budget = Cell::new(BUDGET * window.length().max(least_cost) + SPARE_TRIES * least_cost);
    let review = Review { recognize, budget, least_cost };
    let text = review.check(window, hypothesis, Attempt::First).await?;
    let gaps = missed(window, &text, VoiceActivity::has_speech);
    let recovered_until = text.recovered_until().min(window.length() - OPEN_END);
    Ok(Covered {
        language,
        is_sure_of_language,
        phrases: text.into_phrases(),
        gaps,
        recovered_until,
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Attempt {
    First,
    Again,
}

/// The stretches of speech that have no words, less those that are left for a later window.
fn missed(window: &Window, text: &Text, test: SpeechTest) -> Vec<Span> {
    let is_left = |stretch: &Span| {
        window.open_from.is_some_and(|open| stretch.start >= open)
            && (stretch.end > window.length() - OPEN_END || text.end() <= stretch.start)
    };
    let mut stretches = text.uncovered(&window.voice, &window.unchecked(), test);
    stretches.retain(|stretch| !is_left(stretch));
    stretches
}

struct Review<R> {
    recognize: R,
    /// Samples that may still be transcribed again.
    budget: Cell<i64>,
    least_cost: i64,
}

impl<R: AsyncFn(&Window) -> Result<Hypothesis, Halt>> Review<R> {
    /// The text of `window`, from what was `hypothesis` in it.
    async fn check(
        &self,
        window: &Window,
        hypothesis: Hypothesis,
        attempt: Attempt,
    ) -> Result<Text, Halt> {
        let (language, foreign) = (hypothesis.language, hypothesis.foreign.clone());
        let is_prompted = hypothesis.is_prompted;
        let is_thorough = window.fallback == Fallback::Full && attempt == Attempt::First;
        let mut text = Text::new(hypothesis, window, attempt);
        let hint = match language {
            Some(language) if !text.words().is_empty() => LanguageHint::Likely(language),
            _ => window.language,
        };

        // What a stretch lacks after its own checks is not looked for again.
        let mut mended = Vec::new();
        // The model translates or garbles speech that is not in the language of its window.
        for passage in &foreign {
            if self.try_again(passage, window, &mut text, language).await? {
                mended.push(passage.clone());
            }
        }
        for stretch in repeats::unconfirmed(&text, window, attempt) {
            let own = self.in_halves_or_whole(window, &stretch, hint).await?;
            if own.covers_as_much_as(&text, window, &stretch) {
                text.replace(&stretch, own, &window.voice);
                mended.push(stretch);
            }
        }
        // A few stray words in a passage are no guide to where the rest begin and end.
        for passage in window.passages().iter().filter(|_| is_thorough) {
            let missing = text.uncovered_length(&window.voice, passage);
            let is_sparse = 2 * missing > window.voice.speech_length(passage)
                && text.within(passage, &window.voice).is_first_try();
            if is_sparse && !is_almost_all(window, passage) {
                let own = self.alone(window, passage, hint).await?;
                if own.uncovered_length(&window.voice, passage) < missing / 2 {
                    text.replace(passage, own, &window.voice);
                    mended.push(passage.clone());
                }
            }
        }
        // What is tried for a partial and gives nothing must become a gap, or each pass would try it.
        let is_worth_trying: SpeechTest = match window.fallback {
            Fallback::Never => VoiceActivity::has_speech,
            Fallback::OnLoop | Fallback::Full => VoiceActivity::may_have_speech,
        };
        for stretch in missed(window, &text, is_worth_trying) {
            if mended.iter().any(|span| length(&overlap(span, &stretch)) == length(&stretch)) {
                continue;
            }
            let own = self.recover(window, &stretch, hint).await?;
            text.insert(&stretch, own, window);
        }
        if attempt == Attempt::First {
            // A model may skip what its prompt has said already.
            for stretch in
                missed(window, &text, VoiceActivity::has_speech).iter().filter(|_| is_prompted)
            {
                let span = with_margins(window, stretch);
                let part = Window { skips_prompt: true, ..window.excerpt(&span, hint) };
                text.insert(stretch, self.part(part, span.start).await?, window);
            }
            for stretch in missed(window, &text, VoiceActivity::has_speech) {
                self.continue_into(&stretch, window, &mut text, hint).await?;
            }
        }
        if is_thorough {
            for passage in window.passages().iter().filter(|passage| !foreign.contains(passage)) {
                let old = text.within(passage, &window.voice);
                let is_doubtful = old.is_first_try() && old.log_probability() < DOUBTFUL;
                if is_doubtful && !is_almost_all(window, passage) {
                    self.try_again(passage, window, &mut text, language).await?;
                }
            }
        }
        Ok(text)
    }

    /// Transcribes a passage alone, and says whether that has replaced the words that it had.
    async fn try_again(
        &self,
        passage: &Span,
        window: &Window,
        text: &mut Text,
        language: Option<Language>,
    ) -> Result<bool, Halt> {
        let own = self.alone(window, passage, LanguageHint::Unknown).await?;
        let is_better = own.is_better_than(&text.within(passage, &window.voice), language)
            && own.covers_as_much_as(text, window, passage);
        if is_better {
            text.replace(passage, own, &window.voice);
        }
        Ok(is_better)
    }

    /// Transcribes a stretch that got no words, in a way that differs from the try that failed.
    async fn recover(
        &self,
        window: &Window,
        stretch: &Span,
        hint: LanguageHint,
    ) -> Result<Text, Halt> {
        if !is_almost_all(window, stretch) {
            return self.alone(window, stretch, hint).await;
        }
        match halves(window, stretch) {
            Some(halves) => self.each(window, halves, hint).await,
            None => Ok(Text::default()),
        }
    }

    async fn in_halves_or_whole(
        &self,
        window: &Window,
        stretch: &Span,
        hint: LanguageHint,
    ) -> Result<Text, Halt> {
        match halves(window, stretch) {
            Some(halves) => self.each(window, halves, hint).await,
            None => self.recover(window, stretch, hint).await,
        }
    }

    async fn each(
        &self,
        window: &Window,
        [a, b]: [Span; 2],
        hint: LanguageHint,
    ) -> Result<Text, Halt> {
        let mut text = self.alone(window, &a, hint).await?;
        text.insert(&b, self.alone(window, &b, hint).await?, window);
        Ok(text)
    }

    /// The checked text of `stretch`, as a window of its own: at its own loudness, in its own
    /// language and with no forced text. There is none once the budget is spent.
    async fn alone(
        &self,
        window: &Window,
        stretch: &Span,
        language: LanguageHint,
    ) -> Result<Text, Halt> {
        let span = with_margins(window, stretch);
        let language = match language {
            LanguageHint::Likely(language) if length(stretch) < SHORTEST_PASSAGE => {
                LanguageHint::Certain(language)
            }
            other => other,
        };
        self.part(window.excerpt(&span, language), span.start).await
    }

    /// The last resort for a stretch that the model takes for no speech, as it may a single word or
    /// speech under music: it is made to go on from the words before.
    async fn continue_into(
        &self,
        stretch: &Span,
        window: &Window,
        text: &mut Text,
        language: LanguageHint,
    ) -> Result<(), Halt> {
        // A short stretch in unbroken sound is nearly always chatter in the background.
        let is_cut = window.voice.with_pauses(stretch, MARGIN).start == stretch.start;
        if is_cut && window.voice.speech_length(stretch) < SHORTEST_PASSAGE {
            return Ok(());
        }
        let context = text.before(stretch.start, CONTEXT);
        // The last word is decoded again, since the model ended the text with it.
        let [forced @ .., last] = &context[..] else { return Ok(()) };
        let Some(first) = forced.first() else { return Ok(()) };
        let span = with_margins(window, &(first.time.start..stretch.end));
        let part = Window {
            forced: forced.iter().flat_map(|word| word.tokens.iter().copied()).collect(),
            checked: last.time.start - span.start,
            timestamps: false,
            ..window.excerpt(&span, language)
        };
        let rest = self.part(part, span.start).await?;
        if rest.words().len() > 1 && rest.end() > stretch.start {
            text.replace_last_before(stretch.start, rest);
        }
        Ok(())
    }

    /// The checked text of a part of a window, which starts at `origin`.
    async fn part(&self, part: Window, origin: i64) -> Result<Text, Halt> {
        let left = self.budget.get() - part.length().max(self.least_cost);
        if left < 0 {
            return Ok(Text::default());
        }
        self.budget.set(left);
        let hypothesis = (self.recognize)(&part).await?;
        if !part.forced.is_empty() {
            return Ok(Text::new(hypothesis, &part, Attempt::Again).shifted(origin));
        }
        Ok(Box::pin(self.check(&part, hypothesis, Attempt::Again)).await?.shifted(origin))
    }
}

fn with_margins(window: &Window, stretch: &Span) -> Span {
    overlap(&window.voice.with_pauses(stretch, MARGIN), &(0..window.length()))
}

fn is_almost_all(window: &Window, stretch: &Span) -> bool {
    let all = window.voice.trimmed(&(0..window.length())).map_or(0, |voice| length(&voice));
    let all = all.max(window.length() - 4 * MARGIN);
    window.forced.is_empty() && length(stretch) as f32 > ALMOST_ALL * all as f32
}

/// Splits `stretch` at a long pause near its middle, or else where a voice is least likely there.
fn halves(window: &Window, stretch: &Span) -> Option<[Span; 2]> {
    let centrality = |at: i64| (at - stretch.start).min(stretch.end - at);
    let bursts = window.voice.bursts(stretch, LONGEST_STOP / 2);
    let pauses = bursts.array_windows().map(|[before, after]| before.end..after.start);
    let pause = pauses.max_by_key(|pause| length(pause).min(MARGIN) * centrality(middle(pause)));
    let cut = pause.or_else(|| {
        let central = shifted(&(0..length(stretch) / 2), stretch.start + length(stretch) / 4);
        let frames = window.voice.frames(&central).filter(|_| length(stretch) >= SHORTEST_HALVED);
        let faintest = frames.min_by(|a, b| a.probability.total_cmp(&b.probability))?;
        Some(faintest.time.start..faintest.time.start)
    })?;
    Some([stretch.start..cut.start, cut.end..stretch.end])
}
