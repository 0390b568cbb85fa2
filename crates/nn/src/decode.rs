//! The decode loop: greedy search, sampling, beam search, and speculative decoding from a draft.
//!
//! The device chooses the tokens, and can feed each one to the next step itself. So steps are queued
//! ahead of the one that is being read, and those that turn out to be past the end are dropped.

use std::collections::VecDeque;

use sotto_kernels::{Pick, Picked, Restriction, Rule, Sampler};
use sotto_text::Token;

use crate::{Feed, Halt, InFlight, Submitted};

/// One search's way to the model.
pub trait Decoder {
    type Cache: Clone;

    /// Feeds the tokens, and picks from each wanted row by its rule. Gives nothing if the step must be
    /// tried again, after those before it have been read.
    fn step(
        &self,
        feeds: &mut [Feed<Self::Cache>],
        rules: &[Rule<'static>],
        in_flight: Option<InFlight>,
    ) -> impl Future<Output = Result<Option<Submitted>, Halt>>;

    /// Takes a step that follows no pending one, and waits for its picks.
    fn pick(
        &self,
        feeds: &mut [Feed<Self::Cache>],
        rules: &[Rule<'static>],
    ) -> impl Future<Output = Result<Vec<Vec<Picked>>, Halt>> {
        async {
            loop {
                if let Some(submitted) = self.step(feeds, rules, None).await? {
                    return Ok(submitted.picks().await?);
                }
            }
        }
    }

    /// How many steps to keep queued.
    fn pipeline_depth(&self) -> usize;
}

/// What a search may choose. `chosen` is always the tokens after the prefix.
pub trait Rules {
    fn restriction<'a>(&'a self, chosen: &'a [Token]) -> Restriction<'a>;

    /// Up to this length, the restriction after one token or more also serves for those after it.
    fn horizon(&self) -> usize;

    /// Whether nothing follows `chosen`. This must become true at some length.
    ///
    /// Outside beam search, it is asked once for each token as that is chosen.
    fn is_over(&self, chosen: &[Token]) -> bool;

    /// For shallow fusion in beam search: what is added to the log-probability of `chosen`.
    fn bonus(&self, _chosen: &[Token]) -> f32 {
        0.0
    }

    /// A speculative guess at the tokens after `chosen`, each with the restriction that follows it.
    /// They are fed with the next step, and accepted up to the first that is not the one picked.
    fn draft(&self, _chosen: &[Token]) -> Vec<(Token, Restriction<'static>)> {
        Vec::new()
    }
}

pub enum Strategy<'a> {
    /// The likeliest token at each step. `draft` is a speculative guess at them: one pass verifies it,
    /// and its tokens are accepted up to the first wrong one.
    Greedy {
        draft: &'a [Token],
    },
    /// Each beam goes on with its likeliest `candidates`, of which there must be more than beams.
    Beam {
        width: usize,
        candidates: usize,
    },
    Sample {
        sampler: Sampler,
        random: fastrand::Rng,
    },
}

impl Strategy<'_> {
    fn pick(&mut self) -> Pick<'static> {
        match self {
            Self::Greedy { .. } => Pick::Best(1),
            Self::Beam { candidates, .. } => Pick::Best(*candidates),
            Self::Sample { sampler, random } => {
                Pick::Sample { sampler: *sampler, draw: random.f32() }
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Decoded {
    pub tokens: Vec<Token>,
    pub log_probabilities: Vec<f32>,
    /// From [`Rules::bonus`].
    pub bonus: f32,
}

impl Decoded {
    pub fn mean_score(&self) -> f32 {
        self.score() / self.tokens.len().max(1) as f32
    }

    /// The log-probability of all the tokens, with their bonus.
    pub fn score(&self) -> f32 {
        self.log_probabilities.iter().sum::<f32>() + self.bonus
    }

    fn then(&self, Picked { token, log_probability }: Picked, rules: &impl Rules) -> Self {
        let mut longer = self.clone();
        longer.tokens.push(token);
        longer.log_probabilities.push(log_probability);
        longer.bonus = rules.bonus(&longer.tokens);
        longer
    }
}

/// Continues `prefix`, of which `cache` holds the first `cached` positions and not the last.
pub async fn decode<D: Decoder>(
    decoder: &D,
    (cache, cached): (D::Cache, usize),
    prefix: &[Token],
    rules: &impl Rules,
    mut strategy: Strategy<'_>,
) -> Result<Decoded, Halt> {
    let (width, mut draft) = match strategy {
        Strategy::Greedy { draft } => (1, draft.to_vec()),
        Strategy::Beam { width, .. } => (width, Vec::new()),
        Strategy::Sample { .. } => (1, Vec::new()),
    };
    // Beams change places at each step, so theirs can be neither queued nor drafted.
    let is_single = !matches!(strategy, Strategy::Beam { .. });
    // Each position has one draw, since a seed must give the same text however the steps fall.
    let mut drawn = Vec::new();
    let mut pick_at = |position: usize| {
        drawn.resize_with(drawn.len().max(position + 1), || strategy.pick());
        drawn[position].clone()
    };
    let mut beams = vec![(Decoded::default(), cache)];
    let (tokens, wanted) = ([&prefix[cached..], &draft].concat(), 1 + draft.len());
    let first = Feed { cache: &mut beams[0].1, kept: cached, tokens, wanted };
    let guessed = (0..wanted).map(|length| rule(rules, &draft[..length], pick_at(length)));
    let mut picks = decoder.pick(&mut [first], &Vec::from_iter(guessed)).await?;
    let (mut finished, mut queue) = (Vec::new(), VecDeque::<Submitted>::new());
    let mut is_draining = false;
    // The row of `picks` that continues the first beam.
    let mut row = 0;

    loop {
        let mut candidates = Vec::new();
        for (parent, ((beam, _), picks)) in beams.iter().zip(&picks[row..]).enumerate() {
            if picks.is_empty() {
                finished.push(beam.clone());
            }
            candidates.extend(picks.iter().map(|&picked| (beam.then(picked, rules), parent)));
        }

        candidates.sort_by(|(a, _), (b, _)| b.score().total_cmp(&a.score()));
        let mut survivors = Vec::new();
        for (candidate, parent) in candidates {
            if survivors.len() == width {
                break;
            } else if rules.is_over(&candidate.tokens) {
                finished.push(candidate);
            } else {
                survivors.push((candidate, beams[parent].1.clone()));
            }
        }
        beams = survivors;
        if beams.is_empty() || finished.len() >= width {
            let score = Decoded::mean_score;
            let best = finished.into_iter().max_by(|a, b| score(a).total_cmp(&score(b)));
            return Ok(best.unwrap_or_default());
        }

        let length = beams[0].0.tokens.len();
        if draft.get(row) == beams[0].0.tokens.last() {
            row += 1;
            continue;
        }
        let foreseen = if is_single { rules.horizon().saturating_sub(length) } else { 0 };
        let depth = decoder.pipeline_depth().min(foreseen).max(1);
        is_draining &= !queue.is_empty();
        while !is_draining && queue.len() < depth {
            let in_flight =
                queue.back().cloned().map(|newest| InFlight { newest, count: queue.len() });
            let kept = prefix.len() + length + queue.len() - 1;
            let pick = pick_at(length + queue.len());
            let own = beams.iter().map(|(beam, _)| rule(rules, &beam.tokens, pick.clone()));
            let mut own = Vec::from_iter(own);
            draft.clear();
            if is_single && depth == 1 {
                for (token, restriction) in rules.draft(&beams[0].0.tokens) {
                    draft.push(token);
                    own.push(Rule { restriction, pick: pick_at(length + draft.len()) });
                }
            }
            let feeds = beams.iter_mut().map(|(beam, cache)| {
                let tokens = [&beam.tokens[length - 1..], &draft].concat();
                Feed { cache, kept, wanted: tokens.len(), tokens }
            });
            match decoder.step(&mut Vec::from_iter(feeds), &own, in_flight).await? {
                Some(submitted) => queue.push_back(submitted),
                None => is_draining = !queue.is_empty(),
            }
        }
        (picks, row) = (queue.pop_front().expect("one is queued").picks().await?, 0);
    }
}

fn rule(rules: &impl Rules, chosen: &[Token], pick: Pick<'static>) -> Rule<'static> {
    Rule { restriction: rules.restriction(chosen).into_owned(), pick }
}
