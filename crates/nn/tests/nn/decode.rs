use std::cell::{Cell, RefCell};
use std::rc::Rc;

use burn::tensor::{Device, Tensor};
use sotto_kernels::{
    HeadShape, Matrix, MatrixBuilder, Penalty, PendingTokens, Precision, Restriction, Rule,
    Sampler, download, ops, upload,
};
use sotto_nn::{
    BatchSlot, Decoded, Decoder, Feed, Forward, Halt, Host, InFlight, PagePool, Pass, PassCounts,
    Rules, Step, Steps, Strategy, Submitted, decode,
};

use crate::tasks::{Impatient, run_all, wait};

const END: u32 = 0;

type Logits = dyn Fn(&[u32]) -> Vec<f32>;
type History = Rc<RefCell<Vec<u32>>>;

/// A model whose logits are a function of everything that a sequence has been fed.
struct Fake {
    logits: Box<Logits>,
    pipeline_depth: usize,
    steps: Steps<Vec<(History, usize, usize)>>,
    passes: PassCounts,
    /// Passes whose tokens only the device knew.
    ahead: Cell<usize>,
}

/// A table whose rows are their own numbers.
fn numbers() -> Matrix {
    let mut builder = MatrixBuilder::new(20, 1, Precision::F32);
    builder.push_rows(&Vec::from_iter((0..20u8).map(f32::from)));
    builder.finish(&Device::flex())
}

impl Forward for Fake {
    /// For each feed: its history, its rows, and those that are wanted.
    type Source = Vec<(History, usize, usize)>;

    async fn forward(
        &self,
        pass: &Pass,
        sources: &[(usize, Self::Source)],
        pending: Option<&PendingTokens>,
        _: &[Rule<'_>],
        _: &dyn Host,
    ) -> Result<Tensor<2>, Halt> {
        self.passes.count(pass.sequences());
        self.ahead.update(|ahead| ahead + usize::from(pending.is_some()));
        let fed = download(ops::embed(&numbers(), &pass.tokens, pending, None)).await?;
        let (mut fed, mut logits) = (fed.into_iter().map(|token| token as u32), Vec::new());
        for (history, rows, wanted) in sources.iter().flat_map(|(_, feeds)| feeds) {
            let mut history = history.borrow_mut();
            history.extend(fed.by_ref().take(*rows));
            for hidden in (0..*wanted).rev() {
                logits.push((self.logits)(&history[..history.len() - hidden]));
            }
        }
        Ok(upload(logits.concat(), logits[0].len(), &Device::flex()))
    }
}

struct Search<'a> {
    model: &'a Fake,
    slot: BatchSlot<'a, <Fake as Forward>::Source>,
    host: Impatient,
}

impl Decoder for Search<'_> {
    type Cache = Vec<u32>;

    async fn step(
        &self,
        feeds: &mut [Feed<'_, Vec<u32>>],
        rules: &[Rule<'static>],
        in_flight: Option<InFlight>,
    ) -> Result<Option<Submitted>, Halt> {
        let shape = HeadShape { heads: 1, group: 1, width: 2 };
        let mut pool = PagePool::new(0, shape, Precision::F32, 0, &Device::flex());
        let (mut pass, mut source) = (Pass::default(), Vec::new());
        for Feed { cache, kept, tokens, wanted } in feeds.iter() {
            source.push((Rc::new(RefCell::new(cache[..*kept].to_vec())), tokens.len(), *wanted));
            let (cache, tokens) = (&mut pool.sequence(), tokens.clone());
            pass.append(Pass::over(
                &mut [Feed { cache, kept: 0, tokens, wanted: *wanted }],
                &mut pool,
            ));
        }
        let step = Step { pass, source: source.clone(), rules: rules.to_vec(), in_flight };
        let submitted = self.slot.take(step, self.model, &self.host).await?;
        feeds.iter_mut().zip(source).for_each(|(feed, (history, ..))| *feed.cache = history.take());
        Ok(submitted)
    }

    fn pipeline_depth(&self) -> usize {
        self.model.pipeline_depth
    }
}

impl Fake {
    fn new(pipeline_depth: usize, logits: impl Fn(&[u32]) -> Vec<f32> + 'static) -> Self {
        let (logits, steps) = (Box::new(logits), Steps::new(4));
        Self { logits, pipeline_depth, steps, passes: PassCounts::default(), ahead: Cell::new(0) }
    }

    async fn search(
        &self,
        last: u32,
        rules: &impl Rules,
        strategy: Strategy<'_>,
        host: Impatient,
    ) -> Result<Decoded, Halt> {
        let search = Search { model: self, slot: self.steps.slot(), host };
        decode(&search, (vec![7], 1), &[7, last], rules, strategy).await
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

fn run(logits: impl Fn(&[u32]) -> Vec<f32> + 'static, strategy: Strategy) -> (Decoded, usize) {
    run_ahead(1, logits, strategy)
}

fn run_ahead(
    pipeline_depth: usize,
    logits: impl Fn(&[u32]) -> Vec<f32> + 'static,
    strategy: Strategy,
) -> (Decoded, usize) {
    let fake = Fake::new(pipeline_depth, logits);
    let decoded = pollster::block_on(fake.search(8, &UpTo(12), strategy, Impatient::never()));
    (decoded.unwrap(), fake.passes.take().0 as usize)
}

const STRATEGIES: [fn() -> Strategy<'static>; 4] = [
    || Strategy::Greedy { draft: &[] },
    || Strategy::Greedy { draft: &[3, 4] },
    || Strategy::Beam { width: 3, candidates: 4 },
    || Strategy::Sample { sampler: Sampler::at(0.8), random: fastrand::Rng::with_seed(1) },
];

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

/// Drafts up to three tokens of `text` at each step.
struct Drafting(Vec<u32>);

impl Rules for Drafting {
    fn restriction(&self, chosen: &[u32]) -> Restriction<'_> {
        UpTo(12).restriction(chosen).into_owned()
    }

    fn horizon(&self) -> usize {
        UpTo(12).horizon()
    }

    fn is_over(&self, chosen: &[u32]) -> bool {
        UpTo(12).is_over(chosen)
    }

    fn draft(&self, chosen: &[u32]) -> Vec<(u32, Restriction<'static>)> {
        let mut tokens = chosen.to_vec();
        let guess = |&token: &u32| {
            tokens.push(token);
            (token, self.restriction(&tokens).into_owned())
        };
        self.0.iter().skip(chosen.len()).take(3).map(guess).collect()
    }
}

#[test]
fn drafts_along_the_way_change_no_search_and_no_sample() {
    for (seed, strategy) in (0..200).zip(STRATEGIES.into_iter().cycle()) {
        let ((plain, passes), mut random) =
            (run(chaotic(seed), strategy()), fastrand::Rng::with_seed(seed));
        for share_wrong in [0.0, 0.3, 1.0] {
            let spoiled = |&token: &u32| (token + u32::from(random.f32() < share_wrong)) % 20;
            let (rules, fake) =
                (Drafting(plain.tokens.iter().map(spoiled).collect()), Fake::new(1, chaotic(seed)));
            let drafted =
                pollster::block_on(fake.search(8, &rules, strategy(), Impatient::never())).unwrap();
            assert_eq!(
                (&drafted.tokens, drafted.log_probabilities),
                (&plain.tokens, plain.log_probabilities.clone())
            );
            if share_wrong == 0.0 && !matches!(strategy(), Strategy::Beam { .. }) {
                assert_eq!(fake.passes.take().0 as usize, 1 + (passes - 1).div_ceil(4));
            }
        }
    }
}

#[test]
fn steps_that_are_queued_ahead_change_nothing_and_stop_at_the_horizon() {
    let mut wasted = 0;
    for (seed, strategy) in (0..100).zip(STRATEGIES.into_iter().cycle()) {
        let (plain, passes) = run(chaotic(seed), strategy());
        for pipeline_depth in [2, 5, 32] {
            let (ahead, more) = run_ahead(pipeline_depth, chaotic(seed), strategy());
            assert_eq!(ahead.tokens, plain.tokens);
            assert_eq!(ahead.log_probabilities, plain.log_probabilities);
            assert!(more < passes + pipeline_depth && more <= 12, "{more} passes for {passes}");
            wasted += more - passes;
        }
    }
    assert!(wasted > 0, "nothing was queued ahead");
}

#[test]
fn searches_that_come_go_and_are_cancelled_get_what_they_would_alone() {
    let (mut passes, mut sequences) = (0, 0);
    for (seed, pipeline_depth) in (0..150).zip([1, 2, 6].into_iter().cycle()) {
        let (fake, mut random) =
            (Fake::new(pipeline_depth, chaotic(seed)), fastrand::Rng::with_seed(seed));
        let calls = Vec::from_iter((0..6).map(|last| {
            let patience = if random.u8(..4) == 0 { random.usize(..40) } else { usize::MAX };
            let strategy = STRATEGIES[random.usize(..4)];
            (last, UpTo(random.usize(3..20)), strategy, random.usize(..20), patience)
        }));
        let results =
            run_all(calls.iter().map(async |(last, rules, strategy, round, patience)| {
                wait(*round).await;
                fake.search(*last, rules, strategy(), Impatient((*patience).into())).await
            }));
        for ((last, rules, strategy, _, patience), result) in calls.iter().zip(results) {
            let alone = Fake::new(1, chaotic(seed));
            let alone =
                pollster::block_on(alone.search(*last, rules, strategy(), Impatient::never()));
            match result {
                Ok(decoded) => assert_eq!(decoded.tokens, alone.unwrap().tokens, "seed {seed}"),
                Err(halt) => assert!(matches!(halt, Halt::Cancelled) && *patience < usize::MAX),
            }
        }
        let counts = fake.passes.take();
        (passes, sequences) = (passes + counts.0, sequences + counts.1);
    }
    assert!(sequences > 2 * passes, "{sequences} sequences in {passes} passes");
}

#[test]
fn a_batch_queues_steps_ahead_while_its_members_come_and_go() {
    let fake = Fake::new(4, |tokens| [vec![-99.0], chaotic(0)(tokens).split_off(1)].concat());
    run_all([(40, 0), (20, 0), (40, 30)].map(async |(length, round)| {
        wait(round).await;
        let greedy = Strategy::Greedy { draft: &[] };
        fake.search(8, &UpTo(length), greedy, Impatient::never()).await.unwrap();
    }));
    let (passes, sequences) = fake.passes.take();
    assert_eq!(sequences, 100);
    assert!(passes < 60 && fake.ahead.get() as u64 + 8 >= passes, "{:?} of {passes}", fake.ahead);
}

#[test]
fn a_row_that_is_not_a_number_fails_alone() {
    let fake = Fake::new(1, |tokens| vec![if tokens[1] == 9 { f32::NAN } else { 0.0 }; 20]);
    let results = run_all([8, 9].map(async |last| {
        fake.search(last, &UpTo(5), Strategy::Greedy { draft: &[] }, Impatient::never()).await
    }));
    assert_eq!(fake.passes.take(), (1, 2));
    assert!(matches!(results[..], [Ok(_), Err(Halt::Device(_))]));
}

#[test]
fn a_beam_of_one_is_greedy() {
    for seed in 0..50 {
        let (greedy, _) = run(chaotic(seed), Strategy::Greedy { draft: &[] });
        assert_eq!(
            run(chaotic(seed), Strategy::Beam { width: 1, candidates: 2 }).0.tokens,
            greedy.tokens
        );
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
    assert_eq!(run(logits, Strategy::Beam { width: 2, candidates: 3 }).0.tokens, [2, END]);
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
    let fake = Fake::new(1, chaotic(0));
    let search =
        fake.search(8, &Nothing, Strategy::Beam { width: 3, candidates: 4 }, Impatient::never());
    assert!(pollster::block_on(search).unwrap().tokens.is_empty());
}
