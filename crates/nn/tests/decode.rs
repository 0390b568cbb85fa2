use std::cell::Cell;

use sotto_nn::{Decoded, Decoder, Feed, Halt, Rules, Strategy, decode};

const END: u32 = 0;

/// A model whose logits are a function of everything that its cache holds.
struct Fake<F> {
    logits: F,
    passes: Cell<usize>,
}

impl<F: Fn(&[u32]) -> Vec<f32>> Decoder for Fake<F> {
    type Cache = Vec<u32>;

    async fn forward(&self, feeds: &mut [Feed<'_, Vec<u32>>]) -> Result<Vec<f32>, Halt> {
        self.passes.update(|passes| passes + 1);
        let mut logits = Vec::new();
        for feed in feeds {
            assert!(feed.kept <= feed.cache.len());
            feed.cache.truncate(feed.kept);
            feed.cache.extend(&feed.tokens);
            for hidden in (0..feed.wanted).rev() {
                logits.extend((self.logits)(&feed.cache[..feed.cache.len() - hidden]));
            }
        }
        Ok(logits)
    }
}

struct UpTo(usize);

impl Rules for UpTo {
    fn restrict(&self, _: &[u32], _: &mut [f32]) {}

    fn is_over(&self, chosen: &[u32]) -> bool {
        chosen.last() == Some(&END) || chosen.len() >= self.0
    }
}

fn run(logits: impl Fn(&[u32]) -> Vec<f32>, strategy: Strategy) -> (Decoded, usize) {
    let fake = Fake { logits, passes: Cell::new(0) };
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
            [] => [0.0, 0.6, 0.4],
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
    let (decoded, _) = run(|_| vec![f32::NEG_INFINITY; 3], Strategy::Beam { width: 3 });
    assert!(decoded.tokens.is_empty());
}
