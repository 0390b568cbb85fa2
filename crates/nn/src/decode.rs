//! The decode loop: greedy search, sampling and beam search, with an optional draft.
//!
//! The device chooses the tokens, and can feed each one to the next step itself. So steps are queued
//! ahead of the one that is being read, and those that turn out to be past the end are dropped.

use std::collections::VecDeque;

use burn::tensor::Tensor;
use sotto_kernels::{Pick, Picked, Restriction, Rule, Sampler, Unread, ops};
use sotto_text::Token;

use crate::Halt;

/// One sequence's share of a forward pass.
pub struct Feed<'a, Cache> {
    pub cache: &'a mut Cache,
    /// Positions of the cache that still hold. `tokens` follow them.
    pub kept: usize,
    pub tokens: Vec<Token>,
    /// How many of the last tokens need logits.
    pub wanted: usize,
}

impl<Cache> Feed<'_, Cache> {
    /// Of the rows of all `feeds`, those that need logits.
    pub fn wanted_rows(feeds: &[Self]) -> Vec<Option<u32>> {
        let (mut wanted, mut end) = (Vec::new(), 0);
        for feed in feeds {
            end += feed.tokens.len() as u32;
            wanted.extend((end - feed.wanted as u32..end).map(Some));
        }
        wanted
    }
}

pub trait Decoder {
    type Cache: Clone;

    /// The wanted logits of each feed, row after row. With `unread`, each feed has one token, which
    /// stands in for its newest unread one.
    fn forward(
        &self,
        feeds: &mut [Feed<Self::Cache>],
        unread: Option<&Unread>,
    ) -> impl Future<Output = Result<Tensor<2>, Halt>>;

    /// How many steps to keep queued.
    fn lead(&self) -> usize;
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
}

pub enum Strategy<'a> {
    /// The likeliest token at each step. As far as `draft` guesses them, they cost one pass in all.
    Greedy {
        draft: &'a [Token],
    },
    Beam {
        width: usize,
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
            Self::Beam { width } => Pick::Best(*width + 1),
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
}

impl Decoded {
    pub fn mean_log_probability(&self) -> f32 {
        self.total() / self.tokens.len().max(1) as f32
    }

    /// The log-probability of all the tokens.
    pub fn total(&self) -> f32 {
        self.log_probabilities.iter().sum()
    }

    fn then(&self, Picked { token, log_probability }: Picked) -> Self {
        let mut longer = self.clone();
        longer.tokens.push(token);
        longer.log_probabilities.push(log_probability);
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
    let (width, draft) = match strategy {
        Strategy::Greedy { draft } => (1, draft),
        Strategy::Beam { width } => (width, &[][..]),
        Strategy::Sample { .. } => (1, &[][..]),
    };
    let mut beams = vec![(Decoded::default(), cache)];
    let (tokens, wanted) = ([&prefix[cached..], draft].concat(), 1 + draft.len());
    let first = Feed { cache: &mut beams[0].1, kept: cached, tokens, wanted };
    let logits = decoder.forward(&mut [first], None).await?;
    let guessed = (0..wanted).map(|length| rules.restriction(&draft[..length]));
    let guessed = guessed.map(|restriction| Rule { restriction, pick: strategy.pick() });
    let mut choices = ops::choose(logits, &Vec::from_iter(guessed), None);
    let mut picks = choices.read().await?;
    let (mut finished, mut queue) = (Vec::new(), VecDeque::new());
    // The row of `picks` that continues the first beam.
    let mut row = 0;

    loop {
        let mut candidates = Vec::new();
        for (parent, ((beam, _), picks)) in beams.iter().zip(&picks[row..]).enumerate() {
            if picks.is_empty() {
                finished.push(beam.clone());
            }
            candidates.extend(picks.iter().map(|&picked| (beam.then(picked), parent)));
        }

        candidates.sort_by(|(a, _), (b, _)| b.total().total_cmp(&a.total()));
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
            let score = Decoded::mean_log_probability;
            let best = finished.into_iter().max_by(|a, b| score(a).total_cmp(&score(b)));
            return Ok(best.unwrap_or_default());
        }

        let length = beams[0].0.tokens.len();
        if draft.starts_with(&beams[0].0.tokens) {
            row = length;
            continue;
        }
        // Beams change places at each step, so theirs cannot be queued.
        let is_single = !matches!(strategy, Strategy::Beam { .. });
        let foreseen = if is_single { rules.horizon().saturating_sub(length) } else { 0 };
        while queue.len() < decoder.lead().min(foreseen).max(1) {
            let unread = (!queue.is_empty()).then(|| choices.unread(queue.len()));
            let kept = prefix.len() + length + queue.len() - 1;
            let feeds = beams.iter_mut().map(|(beam, cache)| {
                let tokens = beam.tokens[length - 1..].to_vec();
                Feed { cache, kept, tokens, wanted: 1 }
            });
            let logits = decoder.forward(&mut Vec::from_iter(feeds), unread.as_ref()).await?;
            let restrictions = beams.iter().map(|(beam, _)| rules.restriction(&beam.tokens));
            let own = restrictions.map(|restriction| Rule { restriction, pick: strategy.pick() });
            choices = ops::choose(logits, &Vec::from_iter(own), unread.as_ref());
            queue.push_back(choices.read());
        }
        (picks, row) = (queue.pop_front().expect("one is queued").await?, 0);
    }
}
