//! Choosing tokens, against the rules as transformers states them: in f64, and by sorting.

use std::borrow::Cow;

use burn::tensor::Device;
use sotto_kernels::{
    Choices, DeviceError, Penalty, PendingTokens, Pick, Picked, Precision, Restriction, Rule,
    Sampler, Timestamps, TokenSet, ops,
};

use super::{Bench, Grid, TOLERANCE, read};

const NEVER: f64 = f64::NEG_INFINITY;

/// One row's rules, and the tokens that it has so far.
struct Row {
    allowed: Option<Vec<u32>>,
    penalty: Option<f32>,
    /// The first timestamp, the end of text, and the latest start.
    timestamps: Option<[u32; 3]>,
    chosen: Vec<u32>,
}

fn log_sum_exp(logits: &[f64]) -> f64 {
    logits.iter().map(|logit| logit.exp()).sum::<f64>().ln()
}

/// The tokens that are not forbidden, likeliest first.
fn ranked(logits: &[f64]) -> Vec<u32> {
    let mut tokens =
        Vec::from_iter((0..logits.len() as u32).filter(|&t| logits[t as usize] > NEVER));
    tokens.sort_by(|&a, &b| logits[b as usize].total_cmp(&logits[a as usize]));
    tokens
}

impl Row {
    fn random(bench: &mut Bench, vocabulary: usize) -> Self {
        let (random, size) = (&mut bench.random, vocabulary as u32);
        let (share, cut, first) = (random.f32(), random.u32(size / 2..=size), random.u32(..size));
        let allowed = Vec::from_iter((0..cut).filter(|_| random.f32() < share));
        Self {
            allowed: random.bool().then_some(allowed),
            // These leave no rounding that could turn a tie.
            penalty: random.bool().then(|| [0.5, 2.0][usize::from(random.bool())]),
            timestamps: random.bool().then(|| [first, random.u32(..=first), random.u32(..size)]),
            chosen: (0..random.u32(..5)).map(|_| random.u32(..size)).collect(),
        }
    }

    /// With the last `pending` tokens left out.
    fn rule<'a>(&'a self, pick: Pick<'a>, pending: usize) -> Rule<'a> {
        let chosen = &self.chosen[..self.chosen.len() - pending];
        let set = |tokens: &[u32]| TokenSet::from_iter(tokens.iter().copied());
        let restriction = Restriction {
            allowed: self.allowed.as_deref().map(set).map(Cow::Owned),
            penalty: self.penalty.map(|factor| Penalty { factor, seen: set(chosen) }),
            timestamps: self.timestamps.map(|[first, end, latest_start]| Timestamps {
                chosen: chosen.into(),
                first,
                end,
                latest_start,
            }),
        };
        Rule { restriction, pick }
    }

    fn is_open(&self, token: u32) -> bool {
        let is_allowed = self.allowed.as_ref().is_none_or(|all| all.binary_search(&token).is_ok());
        let Some([first, end, latest_start]) = self.timestamps else { return is_allowed };
        let was_time = |back| self.chosen.iter().nth_back(back).is_none_or(|&t| t >= first);
        is_allowed
            && match self.chosen.iter().rfind(|&&t| t >= first) {
                None => (first..=first + latest_start).contains(&token),
                Some(_) if was_time(0) && was_time(1) => token < first,
                Some(&latest) if was_time(0) => (end..first).contains(&token) || token >= latest,
                Some(&latest) => token < first || token > latest,
            }
    }

    fn restricted(&self, logits: &[f32]) -> Vec<f64> {
        let own = |(token, &logit): (u32, &f32)| match self.penalty {
            _ if !self.is_open(token) => NEVER,
            Some(by) if self.chosen.contains(&token) => {
                f64::from(if logit < 0.0 { logit * by } else { logit / by })
            }
            _ => f64::from(logit),
        };
        let mut logits = Vec::from_iter((0..).zip(logits).map(own));
        if let Some([first, ..]) = self.timestamps {
            let (text, times) = logits.split_at_mut(first as usize);
            // A lone timestamp that ties with the best text is not likelier than it.
            let together = log_sum_exp(times) - 1e-9;
            if text.iter().all(|&logit| logit < together) {
                text.fill(NEVER);
            }
        }
        logits
    }
}

fn drawn(logits: &[f64], sampler: Sampler, draw: f32) -> Option<u32> {
    let mut kept = ranked(logits);
    let top = logits[*kept.first()? as usize];
    let weight =
        |token: &u32| ((logits[*token as usize] - top) / f64::from(sampler.temperature)).exp();
    let keep_through = |kept: &mut Vec<u32>, last: Option<u32>| {
        kept.retain(|token| last.is_none_or(|last| weight(token) >= weight(&last)));
    };
    // The first token at which the weights so far reach a share of them all.
    let reaching = |tokens: &[u32], share: f32| {
        let mut left = f64::from(share) * tokens.iter().map(weight).sum::<f64>();
        tokens.iter().copied().find(|token| {
            left -= weight(token);
            left <= 0.0
        })
    };
    let last = sampler.top_k.checked_sub(1).and_then(|index| kept.get(index).copied());
    keep_through(&mut kept, last);
    let last = reaching(&kept, sampler.top_p);
    keep_through(&mut kept, last);
    kept.retain(|token| weight(token) >= f64::from(sampler.min_p));
    kept.sort_unstable();
    reaching(&kept, draw)
}

fn expected(logits: &[f64], pick: &Pick) -> Vec<u32> {
    match *pick {
        Pick::Best(count) => ranked(logits).into_iter().take(count).collect(),
        Pick::Sample { sampler, draw } => Vec::from_iter(drawn(logits, sampler, draw)),
        Pick::Given(ref tokens) => {
            tokens.iter().copied().filter(|&t| logits[t as usize] > NEVER).collect()
        }
    }
}

/// Logits within 16 of each other, even after a penalty. In half of the cases many of them tie.
fn logits(bench: &mut Bench, rows: usize, vocabulary: usize) -> Grid {
    let (mut grid, has_ties) = (bench.uniform(rows, vocabulary, 4.0), bench.random.bool());
    grid.values
        .iter_mut()
        .filter(|_| has_ties)
        .for_each(|logit| *logit = (*logit * 8.0).round() / 8.0 + 0.0);
    grid
}

/// Chooses once, and compares.
async fn check(
    bench: &mut Bench,
    rows: &[(&Row, Pick<'_>)],
    vocabulary: usize,
    (pending, count): (Option<&PendingTokens>, usize),
) -> (Choices, Vec<Vec<Picked>>) {
    let logits = logits(bench, rows.len(), vocabulary);
    let rules = Vec::from_iter(rows.iter().map(|(row, pick)| row.rule(pick.clone(), count)));
    let choices = ops::choose(logits.on(&bench.device), &rules, pending);
    let all = choices.read().await.unwrap();
    for (((row, pick), logits), picks) in
        rows.iter().zip(logits.values.chunks(vocabulary)).zip(&all)
    {
        let logits = row.restricted(logits);
        let tokens = Vec::from_iter(picks.iter().map(|picked| picked.token));
        assert_eq!(tokens, expected(&logits, pick), "seed {}: {pick:?}", bench.seed);
        for picked in picks {
            let right = (logits[picked.token as usize] - log_sum_exp(&logits)) as f32;
            let error = (picked.log_probability - right).abs() / right.abs().max(1.0);
            assert!(error <= TOLERANCE, "seed {}: {picked:?}, not {right}", bench.seed);
            bench.largest_error = bench.largest_error.max(error);
        }
    }
    (choices, all)
}

pub async fn best_and_given_tokens(bench: &mut Bench) {
    let vocabulary = bench.size(5000);
    let given = Vec::from_iter((0..bench.size(300)).map(|_| bench.random.u32(..vocabulary as u32)));
    let picks = [Pick::Best(1), Pick::Given(given.into()), Pick::Best(bench.size(17))];
    let rows = picks.each_ref().map(|_| Row::random(bench, vocabulary));
    check(bench, &Vec::from_iter(rows.iter().zip(picks)), vocabulary, (None, 0)).await;
}

pub async fn samples(bench: &mut Bench) {
    let vocabulary = bench.size(3000);
    let picks = [(); 4].map(|()| {
        let temperature = [0.05, 0.7, 1.0, 30.0][bench.within(0..=3)];
        let top_k = [0, bench.size(60)][bench.within(0..=1)];
        let top_p = [1.0, 0.0, bench.random.f32(), bench.random.f32()][bench.within(0..=3)];
        let min_p = [0.0, 0.0, 1.0, bench.random.f32()][bench.within(0..=3)];
        Pick::Sample {
            sampler: Sampler { temperature, top_k, top_p, min_p },
            draw: bench.random.f32(),
        }
    });
    let rows = picks.each_ref().map(|_| Row::random(bench, vocabulary));
    check(bench, &Vec::from_iter(rows.iter().zip(picks)), vocabulary, (None, 0)).await;
}

/// Each step is told of the tokens of those before only through the device, as is the embedding.
pub async fn pending_tokens_count_as_chosen(bench: &mut Bench) {
    let vocabulary = 8 + bench.size(60);
    let mut rows = [(); 2].map(|()| Row { allowed: None, ..Row::random(bench, vocabulary) });
    let table =
        bench.matrix(&Grid::from_fn(vocabulary, 1, |token, _| token as f32), Precision::F32);
    let mut pending = None;
    for count in 0..bench.size(31) {
        let picks = rows.each_ref().map(|row| (row, Pick::Best(1)));
        let (choices, all) = check(bench, &picks, vocabulary, (pending.as_ref(), count)).await;
        let tokens = Vec::from_iter(all.concat().iter().map(|picked| picked.token));
        if tokens.len() < rows.len() {
            return;
        }
        pending = Some(choices.pending(0..rows.len(), count + 1));
        let embedded = read(ops::embed(&table, &[0, 0], pending.as_ref(), None)).await;
        assert_eq!(embedded, Vec::from_iter(tokens.iter().map(|&token| token as f32)));
        rows.iter_mut().zip(tokens).for_each(|(row, token)| row.chosen.push(token));
    }
}

pub async fn a_broken_row_is_an_error(bench: &mut Bench) {
    let (vocabulary, value) = (bench.size(3000), [f32::NAN, f32::INFINITY][bench.within(0..=1)]);
    let sample =
        Pick::Sample { sampler: Sampler { top_k: 3, top_p: 0.5, ..Sampler::at(1.0) }, draw: 0.5 };
    let (row, pick) = (
        Row::random(bench, vocabulary),
        [Pick::Best(2), sample, Pick::Given(vec![0].into())][bench.within(0..=2)].clone(),
    );
    // On the CPU, one value that is not a number reaches every logit. A GPU can spoil any one alone.
    let spoiled = (bench.device != Device::flex()).then(|| bench.within(0..=vocabulary - 1));
    let at = |_, token| if spoiled.is_none_or(|it| it == token) { value } else { 1.0 };
    let logits = Grid::from_fn(1, vocabulary, at).on(&bench.device);
    let result = ops::choose(logits, &[row.rule(pick, 0)], None).read().await;
    assert!(matches!(result, Err(DeviceError::NotANumber)), "seed {}: {result:?}", bench.seed);
}
