use std::cell::Cell;

use burn::tensor::{Device, Tensor};
use sotto_kernels::{
    Matrix, MatrixBuilder, Penalty, Precision, Restriction, Sampler, Unread, download, ops, upload,
};
use sotto_nn::{Decoded, Decoder, Feed, Halt, Rules, Strategy, decode};

const END: u32 = 0;

/// A model whose logits are a function of everything that its cache holds.
struct Fake<F> {
    logits: F,
    lead: usize,
    passes: Cell<usize>,
}

/// A table whose rows are their own numbers.
fn numbers() -> Matrix {
    let mut builder = MatrixBuilder::new(20, 1, Precision::F32);
    builder.push_rows(&Vec::from_iter((0..20u8).map(f32::from)));
    builder.finish(&Device::flex())
}

impl<F: Fn(&[u32]) -> Vec<f32>> Decoder for Fake<F> {
    type Cache = Vec<u32>;

    async fn forward(
        &self,
        feeds: &mut [Feed<'_, Vec<u32>>],
        unread: Option<&Unread>,
    ) -> Result<Tensor<2>, Halt> {
        self.passes.update(|passes| passes + 1);
        let mut logits = Vec::new();
        for feed in feeds {
            assert!(feed.kept <= feed.cache.len());
            feed.cache.truncate(feed.kept);
            let fed = download(ops::embed(&numbers(), &feed.tokens, unread, None)).await?;
            feed.cache.extend(fed.into_iter().map(|token| token as u32));
            for hidden in (0..feed.wanted).rev() {
                logits.push((self.logits)(&feed.cache[..feed.cache.len() - hidden]));
            }
        }
        Ok(upload(logits.concat(), logits[0].len(), &Device::flex()))
    }

    fn lead(&self) -> usize {
        self.lead
    }
}

struct UpTo(usize);

impl Rules for UpTo {
    fn restriction(&self, chosen: &[u32]) -> Restriction<'_> {
        let penalty = Penalty { factor: 1.2, seen: chosen.iter().copied().collect() };
        Restriction { penalty: Some(penalty), ..Restriction::default() }
    }

    fn horizon(&self) -> usize {
        self.0
    }

    fn is_over(&self, chosen: &[u32]) -> bool {
        chosen.last() == Some(&END) || chosen.len() >= self.0
    }
}

fn run(logits: impl Fn(&[u32]) -> Vec<f32>, strategy: Strategy) -> (Decoded, usize) {
    run_ahead(1, logits, strategy)
}

fn run_ahead(
    lead: usize,
    logits: impl Fn(&[u32]) -> Vec<f32>,
    strategy: Strategy,
) -> (Decoded, usize) {
    let fake = Fake { logits, lead, passes: Cell::new(0) };
    let decoded = pollster::block_on(decode(&fake, (vec![7], 1), &[7, 8], &UpTo(12), strategy));
    (decoded.unwrap(), fake.passes.get())
}

fn chaotic(seed: u64) -> impl Fn(&[u32]) -> Vec<f32> {
    move |tokens| {
        let seed = tokens.iter().fold(seed, |hash, &t| hash.wrapping_mul(31) + u64::from(t));
        let mut random = fastrand::Rng::with_seed(seed);
        (0..20).map(|_| random.f32() * 4.0).collect()
    }
}

#[test]
fn no_draft_changes_the_result_and_a_right_one_saves_its_passes() {
    for seed in 0..50 {
        let (plain, passes) = run(chaotic(seed), Strategy::Greedy { draft: &[] });
        assert_eq!(passes, plain.tokens.len());
        for right in 0..plain.tokens.len() {
            let wrong = (plain.tokens[right] + 1) % 20;
            let draft = [&plain.tokens[..right], &[wrong], &plain.tokens[right + 1..]].concat();
            let (drafted, fewer) = run(chaotic(seed), Strategy::Greedy { draft: &draft });
            assert_eq!(drafted.tokens, plain.tokens);
            assert_eq!(drafted.log_probabilities, plain.log_probabilities);
            assert_eq!(fewer, passes - right);
        }
    }
}

#[test]
fn steps_that_are_queued_ahead_change_nothing_and_stop_at_the_horizon() {
    let strategies: [fn() -> Strategy<'static>; 4] = [
        || Strategy::Greedy { draft: &[] },
        || Strategy::Greedy { draft: &[3, 4] },
        || Strategy::Beam { width: 3 },
        || Strategy::Sample { sampler: Sampler::at(0.8), random: fastrand::Rng::with_seed(1) },
    ];
    let mut wasted = 0;
    for (seed, strategy) in (0..100).zip(strategies.into_iter().cycle()) {
        let (plain, passes) = run(chaotic(seed), strategy());
        for lead in [2, 5, 32] {
            let (ahead, more) = run_ahead(lead, chaotic(seed), strategy());
            assert_eq!(ahead.tokens, plain.tokens);
            assert_eq!(ahead.log_probabilities, plain.log_probabilities);
            assert!(more < passes + lead && more <= 12, "{more} passes for {passes}");
            wasted += more - passes;
        }
    }
    assert!(wasted > 0, "nothing was queued ahead");
}

#[test]
fn a_beam_of_one_is_greedy() {
    for seed in 0..50 {
        let (greedy, _) = run(chaotic(seed), Strategy::Greedy { draft: &[] });
        assert_eq!(run(chaotic(seed), Strategy::Beam { width: 1 }).0.tokens, greedy.tokens);
    }
}

#[test]
fn a_beam_finds_the_likelier_path_behind_a_less_likely_start() {
    let logits = |tokens: &[u32]| {
        let probabilities: [f32; 3] = match tokens[2..] {
            [] => [1e-12, 0.6, 0.4],
            [1] => [0.4, 0.3, 0.3],
            _ => [1.0, 0.0, 0.0],
        };
        probabilities.map(f32::ln).to_vec()
    };
    assert_eq!(run(logits, Strategy::Greedy { draft: &[] }).0.tokens, [1, END]);
    assert_eq!(run(logits, Strategy::Beam { width: 2 }).0.tokens, [2, END]);
}

#[test]
fn a_search_with_no_token_left_ends() {
    struct Nothing;
    impl Rules for Nothing {
        fn restriction(&self, _: &[u32]) -> Restriction<'_> {
            Restriction { allowed: Some(Default::default()), ..Restriction::default() }
        }

        fn horizon(&self) -> usize {
            0
        }

        fn is_over(&self, _: &[u32]) -> bool {
            false
        }
    }
    let fake = Fake { logits: chaotic(0), lead: 1, passes: Cell::new(0) };
    let search = decode(&fake, (vec![], 0), &[7], &Nothing, Strategy::Beam { width: 3 });
    assert!(pollster::block_on(search).unwrap().tokens.is_empty());
}
