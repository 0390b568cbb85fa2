//! Continuing a prompt, from whatever an earlier call has left in the cache.

mod prefixes;
mod reply;
mod sampling;

use std::cell::{Cell, RefCell};

use burn::tensor::Device;
use serde::Deserialize;
use sotto_nn::{Decoder, Feed, Halt, Host, Sequence, Strategy, decode};
use sotto_text::{Detokenizer, Token, Tokenizer};

use self::prefixes::Prefixes;
use self::reply::Reply;
pub use self::reply::{Constraint, Finish, Progress};
pub use self::sampling::Sampling;
use crate::{ChatTemplate, LoadError, Model, Package, Plan, PromptError};

/// A prompt's tokens in one pass. More would not be faster, and an abort loses a pass's work.
const CHUNK: usize = 128;
/// Enough rows to reach both the tiled kernels and the single-row ones.
const WARM_UP: (usize, usize) = (17, 4);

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
    /// The tokens whose keys and values are complete.
    tokens: RefCell<Vec<Token>>,
}

impl<H: Host> Conversation<'_, H> {
    /// Adds `tokens` to the cache, and gives `wanted` rows of logits after the last.
    async fn read(&self, tokens: &[Token], wanted: usize) -> Result<Vec<f32>, Halt> {
        let (Chat { model, plan, prefixes, .. }, mut logits) = (self.chat, Vec::new());
        let mut chunks = tokens.chunks(CHUNK).peekable();
        while let Some(chunk) = chunks.next() {
            let kept = self.tokens.borrow().len();
            let mut cache = self.cache.take().unwrap_or_else(|| model.sequence());
            while model.positions_held() + cache.room_for(chunk.len()) > plan.cached_positions
                && prefixes.borrow_mut().forget_oldest()
            {}
            let wanted = if chunks.peek().is_none() { wanted } else { 0 };
            let feed = Feed { cache: &mut cache, kept, tokens: chunk.to_vec(), wanted };
            let result = model.logits(&mut [feed], self.host).await;
            self.cache.set(Some(cache));
            logits = result?;
            self.tokens.borrow_mut().extend(chunk);
        }
        Ok(logits)
    }
}

impl<H: Host> Decoder for Conversation<'_, H> {
    type Cache = ();

    async fn forward(&self, feeds: &mut [Feed<'_, ()>]) -> Result<Vec<f32>, Halt> {
        self.read(&feeds[0].tokens, 1).await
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
    pub async fn warm_up(&self, host: &impl Host) -> Result<(), Halt> {
        let conversation =
            Conversation { chat: self, host, cache: Cell::default(), tokens: RefCell::default() };
        conversation.read(&[0; WARM_UP.0], 1).await?;
        for _ in 0..WARM_UP.1 {
            conversation.read(&[0], 1).await?;
        }
        self.model.take_pass_counts();
        Ok(())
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
        let tokens = RefCell::new(prompt[..cached].to_vec());
        let conversation = Conversation { chat: self, host, cache: Cell::new(found), tokens };

        let (sampling, room) =
            (options.sampling.or(self.sampling), self.plan.context - prompt.len());
        let reply = Reply {
            chat: self,
            prompt,
            sampling,
            limit: options.max_tokens.map_or(room, |most| most.min(room)),
            constraint,
            report,
            text: RefCell::new(Detokenizer::new(options.stop)),
            finish: Cell::new(Finish::Length),
        };
        let random = fastrand::Rng::with_seed(options.seed.to_bits());
        let strategy = match sampling.warmth() {
            Some(temperature) => Strategy::Sample { temperature, random },
            None => Strategy::Greedy { draft: &[] },
        };
        let outcome = match reply.limit {
            0 => conversation.read(&prompt[cached..], 0).await.map(|_| report(Progress::Read)),
            _ => decode(&conversation, ((), cached), prompt, &reply, strategy).await.map(drop),
        };

        // After a device's failure, nothing that it computed can be trusted.
        if let (Some(mut cache), Ok(()) | Err(Halt::Cancelled)) =
            (conversation.cache.take(), &outcome)
        {
            let tokens = conversation.tokens.take();
            cache.truncate(tokens.len());
            self.prefixes.borrow_mut().keep(tokens, prompt.len(), cache);
        }
        outcome.map(|()| reply.end())
    }
}
