//! The decode loop: greedy search, sampling and beam search, with an optional draft.

use sotto_text::Token;

use crate::{Halt, select};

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

    /// The wanted logits of each feed, row after row.
    fn forward(
        &self,
        feeds: &mut [Feed<Self::Cache>],
    ) -> impl Future<Output = Result<Vec<f32>, Halt>>;
}

/// What a search may choose. `chosen` is always the tokens after the prefix.
pub trait Rules {
    /// Sets the logits of forbidden tokens to minus infinity.
    fn restrict(&self, chosen: &[Token], logits: &mut [f32]);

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
        temperature: f32,
        random: fastrand::Rng,
    },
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

    fn then(&self, token: Token, log_probability: f32) -> Self {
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
    let mut logits = decoder.forward(&mut [first]).await?;
    let vocabulary = logits.len() / wanted;
    let mut finished = Vec::new();
    // The row of `logits` that continues the first beam.
    let mut row = 0;

    loop {
        let mut candidates = Vec::new();
        let rows = logits.chunks_exact_mut(vocabulary).skip(row);
        for (parent, ((beam, _), logits)) in beams.iter().zip(rows).enumerate() {
            rules.restrict(&beam.tokens, logits);
            let tokens = match &mut strategy {
                Strategy::Greedy { .. } => select::best(logits, 1),
                Strategy::Beam { .. } => select::best(logits, width + 1),
                Strategy::Sample { temperature, random } => {
                    Vec::from_iter(select::sample(logits, *temperature, random))
                }
            };
            if tokens.is_empty() {
                finished.push(beam.clone());
            }
            let denominator = select::log_sum_exp(logits);
            let longer = |token| (beam.then(token, logits[token as usize] - denominator), parent);
            candidates.extend(tokens.into_iter().map(longer));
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
        let kept = prefix.len() + length - 1;
        let feeds = beams.iter_mut().map(|(beam, cache)| {
            let tokens = beam.tokens[length - 1..].to_vec();
            Feed { cache, kept, tokens, wanted: 1 }
        });
        (logits, row) = (decoder.forward(&mut feeds.collect::<Vec<_>>()).await?, 0);
    }
}
