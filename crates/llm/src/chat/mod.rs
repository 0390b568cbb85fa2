//! Continuing a prompt, from whatever an earlier call has left in the cache.

mod prefixes;
mod reply;
mod sampling;

use std::cell::{Cell, RefCell};

use burn::tensor::{Device, Tensor};
use serde::Deserialize;
use sotto_kernels::{Unread, download, lead};
use sotto_nn::{Decoder, Feed, Halt, Host, Sequence, Strategy, decode};
use sotto_text::{Detokenizer, Token, Tokenizer};

use self::prefixes::Prefixes;
use self::reply::Reply;
pub use self::reply::{Constraint, Finish, Progress};
pub use self::sampling::Sampling;
use crate::{ChatTemplate, LoadError, Model, Package, Plan, PromptError};

/// A prompt and a reply, in tokens: enough to reach both the tiled kernels and the single-row ones.
const WARM_UP: (usize, usize) = (17, 5);

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GenerateOptions {
    pub max_tokens: Option<usize>,
    pub sampling: Sampling,
    pub seed: f64,
    pub stop: Vec<String>,
}

pub struct Chat {
    pub model: Model,
    pub tokenizer: Tokenizer,
    pub template: Option<ChatTemplate>,
    /// The tokens that end a reply.
    pub ends: Vec<Token>,
    pub plan: Plan,
    sampling: Sampling,
    prefixes: RefCell<Prefixes<Sequence>>,
}

/// One call's cache. It is kept apart from the decode loop so that it outlives a cancellation.
struct Conversation<'a, H> {
    chat: &'a Chat,
    host: &'a H,
    cache: Cell<Option<Sequence>>,
    /// The positions whose keys and values are complete.
    length: Cell<usize>,
}

impl<H: Host> Conversation<'_, H> {
    /// Adds at most a chunk of `tokens` to the cache.
    async fn pass(
        &self,
        tokens: &[Token],
        wanted: usize,
        unread: Option<&Unread>,
    ) -> Result<Tensor<2>, Halt> {
        let (Chat { model, plan, prefixes, .. }, kept) = (self.chat, self.length.get());
        let mut cache = self.cache.take().unwrap_or_else(|| model.sequence());
        while model.positions_held() + cache.room_for(tokens.len()) > plan.cached_positions
            && prefixes.borrow_mut().forget_oldest()
        {}
        let feed = Feed { cache: &mut cache, kept, tokens: tokens.to_vec(), wanted };
        let result = model.logits(&mut [feed], unread, self.host).await;
        self.cache.set(Some(cache));
        result.inspect(|_| self.length.set(kept + tokens.len()))
    }

    /// Waits for each chunk, or a GPU would be given a whole prompt before an abort was seen.
    async fn read(&self, tokens: &[Token]) -> Result<(), Halt> {
        for chunk in tokens.chunks(self.chat.plan.chunk) {
            download(self.pass(chunk, 0, None).await?).await?;
        }
        Ok(())
    }
}

impl<H: Host> Decoder for Conversation<'_, H> {
    type Cache = ();

    async fn forward(
        &self,
        feeds: &mut [Feed<'_, ()>],
        unread: Option<&Unread>,
    ) -> Result<Tensor<2>, Halt> {
        let (tokens, chunk) = (&feeds[0].tokens, self.chat.plan.chunk);
        let (earlier, last) = tokens.split_at((tokens.len() - 1) / chunk * chunk);
        self.read(earlier).await?;
        self.pass(last, 1, unread).await
    }

    fn lead(&self) -> usize {
        lead(&self.chat.model.device)
    }
}

impl Chat {
    /// `progress` is told how many weights have been read, and of how many.
    pub fn load(
        package: Package,
        plan: Plan,
        device: &Device,
        progress: &dyn Fn(u64, u64),
    ) -> Result<Self, LoadError> {
        let Package { config, weights, tokenizer, template, mut ends, sampling } = package;
        let (tokens, rows) = (tokenizer.size(), config.vocab_size);
        if tokens > rows {
            return Err(LoadError::Vocabulary { tokens, rows });
        }
        ends.retain(|&end| (end as usize) < tokens);
        let model = Model::load(&config, weights, device, plan, progress)?;
        let prefixes = RefCell::new(Prefixes::new());
        Ok(Self { model, tokenizer, template, ends, plan, sampling, prefixes })
    }

    /// Runs every kernel, so that the first real call finds them compiled.
    pub async fn warm_up(&mut self, host: &impl Host) -> Result<(), Halt> {
        let prompt = vec![0; WARM_UP.0.min(self.plan.context.div_ceil(2))];
        let options = GenerateOptions { max_tokens: Some(WARM_UP.1), ..GenerateOptions::default() };
        // The reply must not end early.
        let ends = std::mem::take(&mut self.ends);
        let outcome = self.generate(&prompt, options, None, &|_| {}, host).await;
        (self.ends, self.prefixes) = (ends, RefCell::new(Prefixes::new()));
        self.model.take_pass_counts();
        outcome.map(drop)
    }

    /// Fails unless [`Self::generate`] can take `prompt`.
    pub fn admit(&self, prompt: &[Token]) -> Result<(), PromptError> {
        match (prompt.len(), self.plan.context) {
            (0, _) => Err(PromptError::Empty),
            (tokens, context) if tokens > context => Err(PromptError::TooLong { tokens, context }),
            _ => Ok(()),
        }
    }

    /// Continues an admitted prompt. Whatever was computed stays cached, even if this halts.
    pub async fn generate(
        &self,
        prompt: &[Token],
        options: GenerateOptions,
        constraint: Option<&dyn Constraint>,
        report: &dyn Fn(Progress),
        host: &impl Host,
    ) -> Result<Finish, Halt> {
        // The last token is always computed, for its logits.
        let found =
            self.prefixes.borrow().find(&prompt[..prompt.len() - 1]).map(|(cache, length)| {
                let mut cache = cache.clone();
                cache.truncate(length);
                cache
            });
        self.prefixes.borrow_mut().supersede(prompt);
        let cached = found.as_ref().map_or(0, Sequence::positions);
        report(Progress::Cached(cached));
        let (cache, length) = (Cell::new(found), Cell::new(cached));
        let conversation = Conversation { chat: self, host, cache, length };

        let (sampling, room) =
            (options.sampling.or(self.sampling), self.plan.context - prompt.len());
        let reply = Reply {
            chat: self,
            prompt,
            sampling,
            limit: options.max_tokens.map_or(room, |most| most.min(room)),
            constraint,
            report,
            chosen: RefCell::default(),
            text: RefCell::new(Detokenizer::new(options.stop)),
            finish: Cell::new(Finish::Length),
        };
        let random = fastrand::Rng::with_seed(options.seed.to_bits());
        let strategy = match sampling.sampler() {
            Some(sampler) => Strategy::Sample { sampler, random },
            None => Strategy::Greedy { draft: &[] },
        };
        let outcome = match reply.limit {
            0 => conversation.read(&prompt[cached..]).await,
            _ => decode(&conversation, ((), cached), prompt, &reply, strategy).await.map(drop),
        };

        // After a device's failure, nothing that it computed can be trusted.
        if let (Some(mut cache), Ok(()) | Err(Halt::Cancelled)) =
            (conversation.cache.take(), &outcome)
        {
            // Steps that were queued ahead have gone further than the tokens that are known.
            let chosen = reply.chosen.borrow();
            let mut tokens = [prompt, &chosen[..chosen.len().saturating_sub(1)]].concat();
            tokens.truncate(conversation.length.get());
            cache.truncate(tokens.len());
            self.prefixes.borrow_mut().keep(tokens, prompt.len(), cache);
        }
        outcome.map(|()| reply.end())
    }
}
