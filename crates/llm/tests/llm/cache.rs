//! The prefix cache saves work, keeps to its budget, and never changes a reply.

use std::cell::{Cell, RefCell};

use pollster::block_on;
use sotto_kernels::Precision;
use sotto_llm::{Chat, GenerateOptions, Progress, Wishes};
use sotto_nn::{Halt, Host};
use sotto_text::Token;

use crate::{RANDOM, load};

/// Cancels after this many turns.
struct Impatient(Cell<usize>);

impl Host for Impatient {
    async fn turn(&self) -> Result<(), Halt> {
        self.0.set(self.0.get().checked_sub(1).ok_or(Halt::Cancelled)?);
        Ok(())
    }
}

fn chat(context: usize) -> Chat {
    let wishes = Wishes { context_length: Some(context), cache_bytes: None };
    load(&RANDOM.join("llama3"), Precision::Q8, wishes)
}

/// The reply's text, unless it was cancelled, and the tokens that were cached.
fn reply(chat: &Chat, prompt: &[Token], turns: usize) -> (Option<String>, usize) {
    let (text, cached) = (RefCell::new(String::new()), Cell::new(0));
    let report = |progress: Progress| match progress {
        Progress::Cached(tokens) => cached.set(tokens),
        Progress::Token(part) | Progress::Rest(part) => text.borrow_mut().push_str(part),
        Progress::Read => {}
    };
    let options = GenerateOptions { max_tokens: Some(8), ..GenerateOptions::default() };
    let outcome = block_on(chat.generate(prompt, options, None, &report, &Impatient(turns.into())));
    (outcome.ok().map(|_| text.take()), cached.get())
}

#[test]
fn two_chats_that_alternate_keep_their_history_and_share_their_start() {
    let (chat, system) = (chat(256), Vec::from_iter(0..45));
    let mut prompts = [system.clone(), system];
    for turn in 0..20 {
        let prompt = &mut prompts[turn % 2];
        let before = prompt.len();
        prompt.extend([300 + turn as Token; 19]);
        assert_eq!(reply(&chat, prompt, usize::MAX).1, if turn == 0 { 0 } else { before });
    }
}

#[test]
fn the_default_budget_holds_two_whole_contexts() {
    let chat = chat(128);
    let cached = [1, 2, 1, 2].map(|token| reply(&chat, &[token; 120], usize::MAX).1);
    assert_eq!(cached, [0, 0, 119, 119]);
}

#[test]
fn no_order_of_calls_and_cancellations_changes_a_reply_or_breaks_the_budget() {
    let (shared, mut random) = (chat(300), fastrand::Rng::with_seed(0));
    let (mut prompts, mut saved) = (vec![Vec::new()], 0);
    for _ in 0..120 {
        let mut prompt = random.choice(&prompts).unwrap().clone();
        prompt.truncate(random.usize(..=2 * prompt.len()));
        prompt.extend((0..random.usize(1..150)).map(|_| random.u32(..300)));
        prompt.truncate(300);
        let turns = if random.bool() { usize::MAX } else { random.usize(..12) };
        let (text, cached) = reply(&shared, &prompt, turns);
        if text.is_some() {
            assert_eq!(text, reply(&chat(300), &prompt, usize::MAX).0);
        }
        assert!(cached < prompt.len());
        assert!(shared.model.positions_held() <= shared.plan.cached_positions);
        saved += cached;
        prompts.push(prompt);
    }
    assert!(saved > 1000, "{saved}");
}
