//! The decoder, listening to one window, in passes that it shares with other windows.

use std::cell::RefCell;
use std::rc::Rc;

use sotto_kernels::{Pick, Picked, Restriction, Rule, lead};
use sotto_nn::{Ahead, Decoder, Feed, Halt, Host, Seat, Sequence, Step, Taken};
use sotto_text::Token;

use crate::model::{Audio, Queries};
use crate::time::Span;
use crate::{Encoded, Whisper};

/// Other windows wait for its next step until it is dropped.
pub struct Listener<'a, H> {
    model: &'a Whisper,
    encoded: &'a Rc<Encoded>,
    seat: Seat<'a, Audio>,
    host: &'a H,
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

impl<'a, H: Host> Listener<'a, H> {
    pub fn new(model: &'a Whisper, encoded: &'a Rc<Encoded>, host: &'a H) -> Self {
        let seat = model.steps[host.lane()].seat();
        Self { model, encoded, seat, host, queries: RefCell::default() }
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
            if let Some(taken) = self.take(&mut feeds, &rules, None, excerpts).await? {
                let mut rows = Vec::from_iter(taken.picks().await?.into_iter().map(AfterStart));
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
        ahead: Option<Ahead>,
        excerpts: Vec<Sequence>,
    ) -> Result<Option<Taken>, Halt> {
        let queries = self.queries.borrow().clone();
        let source = Audio { encoded: self.encoded.clone(), excerpts, queries };
        let step = Step { pass: self.model.pass(feeds), source, rules: rules.to_vec(), ahead };
        self.seat.take(step, self.model, self.host).await
    }
}

impl<H: Host> Decoder for Listener<'_, H> {
    type Cache = Sequence;

    async fn step(
        &self,
        feeds: &mut [Feed<'_, Sequence>],
        rules: &[Rule<'static>],
        ahead: Option<Ahead>,
    ) -> Result<Option<Taken>, Halt> {
        self.take(feeds, rules, ahead, Vec::new()).await
    }

    fn lead(&self) -> usize {
        lead(&self.model.device)
    }
}
