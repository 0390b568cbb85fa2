//! TDT and CTC decoding, as one beam search over the encoder's frames. With one beam it is greedy.
//!
//! A step emits a token or the blank, and moves on by a duration. CTC's is always one frame, and a
//! token that it repeats in the next frame is the same one.

use std::rc::Rc;

use sotto_kernels::{DeviceError, select};
use sotto_nn::{Halt, Host};
use sotto_tasks::asr::{ContextGraph, ContextState};
use sotto_text::Token;

use super::Parakeet;
use super::transducer::{Prediction, Transducer};

/// With a vocabulary, the tokens that each beam may go on with. Its bonus cannot bring in a less likely one.
const CANDIDATES: usize = 16;
/// A beam this far behind the best, in nats, is dropped.
const RANGE: f32 = 8.0;

/// Times are in frames.
#[derive(Clone, Copy, Debug)]
pub struct Emission {
    pub token: Token,
    pub start: usize,
    pub end: usize,
    pub probability: f32,
}

#[derive(Clone, Default)]
struct Beam {
    emitted: Vec<Emission>,
    /// The next to be read.
    frame: usize,
    log_probability: f32,
    context: ContextState,
    /// A transducer's state, and the token that it has still to be given.
    prediction: Option<Rc<Prediction>>,
    unread: Option<Token>,
}

impl Beam {
    fn score(&self) -> f32 {
        self.log_probability + self.context.bonus()
    }

    /// CTC's last token, if the frame before had it.
    fn held(&self) -> Option<Token> {
        self.emitted.last().filter(|last| last.end == self.frame).map(|last| last.token)
    }
}

pub struct Search<'a> {
    pub model: &'a Parakeet,
    pub width: usize,
    pub context: Option<&'a ContextGraph>,
    /// Tokens that give their chance to the others.
    pub forbidden: &'a [Token],
}

impl Search<'_> {
    /// `encoded` is from [`Parakeet::encode`].
    pub async fn run(&self, encoded: &[f32], host: &dyn Host) -> Result<Vec<Emission>, Halt> {
        let (model, columns) = (self.model, self.model.config.projected_width());
        if encoded.iter().any(|value| !value.is_finite()) {
            return Err(DeviceError::NotANumber.into());
        }
        let prediction = model.transducer.as_ref().map(|transducer| Rc::new(transducer.start()));
        let mut beams =
            vec![Beam { prediction, unread: Some(model.config.blank()), ..Beam::default() }];
        while let Some(frame) = beams.iter().map(|beam| beam.frame).min()
            && let Some(row) = encoded.chunks(columns).nth(frame)
        {
            host.turn().await?;
            let mut due = Vec::from_iter(beams.extract_if(.., |beam| beam.frame == frame));
            let mut logits = match &model.transducer {
                Some(transducer) => joint(transducer, row, &mut due).await?,
                None => row.repeat(due.len()),
            };
            let outputs = logits.len() / due.len();
            for (beam, logits) in due.iter().zip(logits.chunks_mut(outputs)) {
                self.extend(beam, logits, encoded.len() / columns, &mut beams)?;
            }
            self.prune(&mut beams);
        }
        let score = |beam: &Beam| {
            beam.log_probability + self.context.map_or(0.0, |it| it.final_bonus(&beam.context))
        };
        let best = beams.into_iter().max_by(|a, b| score(a).total_cmp(&score(b)));
        Ok(best.map(|beam| beam.emitted).unwrap_or_default())
    }

    /// Adds the likeliest steps from `beam` to `beams`. None goes past the last of the `frames`.
    fn extend(
        &self,
        beam: &Beam,
        logits: &mut [f32],
        frames: usize,
        beams: &mut Vec<Beam>,
    ) -> Result<(), Halt> {
        let (config, blank) = (&self.model.config, self.model.config.blank());
        let (tokens, durations) = logits.split_at_mut(config.vocab_size);
        self.forbid(tokens);
        let total = select::log_sum_exp(tokens);
        if !total.is_finite() {
            return Err(DeviceError::NotANumber.into());
        }
        // More than one duration would fill the beams with the same text.
        let duration =
            select::best(durations, 1).first().map_or(1, |&at| config.durations[at as usize]);
        let at_this_frame =
            beam.emitted.iter().rev().take_while(|it| it.start == beam.frame).count();
        let count = if self.context.is_some() { CANDIDATES } else { self.width };
        for (rank, token) in select::best(tokens, count).into_iter().enumerate() {
            // In noise, silence is likelier than any one text, so beams would settle on none.
            if token == blank && rank > 0 && config.is_transducer() {
                continue;
            }
            let log_probability = tokens[token as usize] - total;
            let is_held = !config.is_transducer() && beam.held() == Some(token);
            let is_new = token != blank && !is_held;
            let context = match self.context.filter(|_| is_new) {
                Some(graph) => {
                    graph.advance(&beam.context, self.model.pieces.text(token).as_bytes())
                }
                None => beam.context.clone(),
            };
            let must_move = token == blank || at_this_frame + 1 >= config.max_symbols_per_step;
            let frame = frames.min(beam.frame + duration.max(must_move.into()));
            let (mut next, probability) =
                (Beam { frame, context, ..beam.clone() }, log_probability.exp());
            next.log_probability += log_probability;
            if is_new {
                next.emitted.push(Emission { token, start: beam.frame, end: frame, probability });
                next.unread = Some(token);
            } else if let Some(last) = next.emitted.last_mut().filter(|_| is_held) {
                (last.end, last.probability) = (frame, last.probability.max(probability));
            }
            beams.push(next);
        }
        Ok(())
    }

    /// The best of the others takes the place of the best forbidden token, or the blank would take it and
    /// a word would be lost.
    fn forbid(&self, logits: &mut [f32]) {
        if self.forbidden.is_empty() {
            return;
        }
        let blank = self.model.config.blank() as usize;
        let silence = std::mem::replace(&mut logits[blank], f32::NEG_INFINITY);
        let best = select::largest(logits);
        self.forbidden.iter().for_each(|&token| logits[token as usize] = f32::NEG_INFINITY);
        logits[blank] = silence - (best - select::largest(logits));
    }

    /// Joins the beams that differ only in their timing, and keeps the best.
    fn prune(&self, beams: &mut Vec<Beam>) {
        let is_ctc = !self.model.config.is_transducer();
        let is_same = |a: &Beam, b: &Beam| {
            let tokens = |beam: &Beam| Vec::from_iter(beam.emitted.iter().map(|it| it.token));
            (a.frame, a.emitted.len()) == (b.frame, b.emitted.len())
                && (!is_ctc || a.held() == b.held())
                && tokens(a) == tokens(b)
        };
        let mut kept = Vec::<Beam>::new();
        while let Some(best) =
            (0..beams.len()).max_by(|&a, &b| beams[a].score().total_cmp(&beams[b].score()))
            && kept.len() < self.width
            && kept.first().is_none_or(|first| beams[best].score() > first.score() - RANGE)
        {
            let mut best = beams.remove(best);
            let same = beams.extract_if(.., |other| is_same(&best, other));
            let more: f32 =
                same.map(|other| (other.log_probability - best.log_probability).exp()).sum();
            best.log_probability += (1.0 + more).ln();
            kept.push(best);
        }
        *beams = kept;
    }
}

/// The logits of each of `beams` at a `frame`, once the prediction network has read their tokens.
async fn joint(
    transducer: &Transducer,
    frame: &[f32],
    beams: &mut [Beam],
) -> Result<Vec<f32>, Halt> {
    let steps = Vec::from_iter(beams.iter().filter_map(|it| it.prediction.clone().zip(it.unread)));
    if !steps.is_empty() {
        let waiting = beams.iter_mut().filter(|beam| beam.unread.is_some());
        for (beam, prediction) in waiting.zip(transducer.predict(&steps).await?) {
            (beam.prediction, beam.unread) = (Some(Rc::new(prediction)), None);
        }
    }
    let states = Vec::from_iter(beams.iter().filter_map(|beam| beam.prediction.as_deref()));
    transducer.joint(frame, &states).await
}
