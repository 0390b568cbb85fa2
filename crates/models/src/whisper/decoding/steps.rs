//! One window's decoder steps, in passes that it shares with other windows.

use std::cell::RefCell;
use std::rc::Rc;

use sotto_kernels::{Pick, Picked, Restriction, Rule, pipeline_depth};
use sotto_nn::{BatchSlot, Decoder, Feed, Halt, Host, InFlight, Sequence, Step, Submitted};
use sotto_text::Token;

use crate::whisper::{Audio, Encoded, Queries, Whisper};
use sotto_tasks::asr::time::Span;

/// Other windows wait for its next step until it is dropped.
pub struct WindowDecoder<'a> {
    model: &'a Whisper,
    encoded: &'a Rc<Encoded>,
    slot: BatchSlot<'a, Audio>,
    host: &'a dyn Host,
    /// Where the search under way keeps its queries, if it does.
    queries: RefCell<Option<Rc<RefCell<Queries>>>>,
}

/// What follows the start token: each language, and no speech.
pub struct AfterStart(Vec<Picked>);

impl AfterStart {
    pub fn log_probability(&self, token: Token) -> f32 {
        let picked = self.0.iter().find(|picked| picked.token == token);
        picked.map_or(f32::NEG_INFINITY, |picked| picked.log_probability)
    }
}

impl<'a> WindowDecoder<'a> {
    pub fn new(model: &'a Whisper, encoded: &'a Rc<Encoded>, host: &'a dyn Host) -> Self {
        let slot = model.steps[host.lane()].slot();
        Self { model, encoded, slot, host, queries: RefCell::default() }
    }

    /// Feeds the start token to `cache`. Gives what follows it in the whole window, and then in
    /// each of `passages` alone, which costs a row of the same pass.
    pub async fn start(
        &self,
        cache: &mut Sequence,
        passages: &[Span],
    ) -> Result<(AfterStart, Vec<AfterStart>), Halt> {
        let vocabulary = &self.model.vocabulary;
        let mut others = vec![cache.clone(); passages.len()];
        let feed = |cache| Feed { cache, kept: 0, tokens: vec![vocabulary.start], wanted: 1 };
        let mut feeds = Vec::from_iter([cache].into_iter().chain(&mut others).map(feed));
        let languages = vocabulary.languages.iter().map(|&(_, token)| token);
        let pick = Pick::Given(languages.chain([vocabulary.no_speech]).collect());
        let rules = vec![Rule { restriction: Restriction::default(), pick }; feeds.len()];
        loop {
            let excerpts = passages.iter().map(|span| self.encoded.excerpt(span)).collect();
            if let Some(submitted) = self.take(&mut feeds, &rules, None, excerpts).await? {
                let mut rows = Vec::from_iter(submitted.picks().await?.into_iter().map(AfterStart));
                return Ok((rows.remove(0), rows));
            }
        }
    }

    /// Runs a search of one sequence, and gives its queries too if the device keeps them.
    pub async fn with_queries<T>(&self, search: impl Future<Output = T>) -> (T, Option<Queries>) {
        self.queries.replace(self.model.is_on_cpu().then(Rc::default));
        (search.await, self.queries.take().map(|queries| queries.take()))
    }

    async fn take(
        &self,
        feeds: &mut [Feed<'_, Sequence>],
        rules: &[Rule<'static>],
        in_flight: Option<InFlight>,
        excerpts: Vec<Sequence>,
    ) -> Result<Option<Submitted>, Halt> {
        let queries = self.queries.borrow().clone();
        let source = Audio { encoded: self.encoded.clone(), excerpts, queries };
        let step = Step { pass: self.model.pass(feeds), source, rules: rules.to_vec(), in_flight };
        self.slot.take(step, self.model, self.host).await
    }
}

impl Decoder for WindowDecoder<'_> {
    type Cache = Sequence;

    async fn step(
        &self,
        feeds: &mut [Feed<'_, Sequence>],
        rules: &[Rule<'static>],
        in_flight: Option<InFlight>,
    ) -> Result<Option<Submitted>, Halt> {
        self.take(feeds, rules, in_flight, Vec::new()).await
    }

    fn pipeline_depth(&self) -> usize {
        pipeline_depth(&self.model.device)
    }
}
