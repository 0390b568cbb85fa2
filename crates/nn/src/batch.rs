//! Gathers the work of concurrent calls into shared passes. It holds no tensors and no clock.
//!
//! Nothing runs in the background. The call whose work has waited longest runs the next pass, for
//! itself and for whatever else fits, so a lone call is a plain function call.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use async_trait::async_trait;
use event_listener::Event;

use crate::{Halt, Host};

/// What some work takes of a pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub sequences: usize,
    pub rows: usize,
}

impl Size {
    /// A limit on rows alone.
    pub fn rows(rows: usize) -> Self {
        Self { sequences: usize::MAX, rows }
    }

    fn less(self, other: Self) -> Option<Self> {
        Some(Self {
            sequences: self.sequences.checked_sub(other.sequences)?,
            rows: self.rows.checked_sub(other.rows)?,
        })
    }
}

type Outcome<Done> = Rc<Cell<Option<Result<Done, Halt>>>>;

struct Waiting<Work, Done> {
    work: Work,
    size: Size,
    outcome: Outcome<Done>,
}

pub struct Batcher<Work, Done> {
    limit: Size,
    waiting: RefCell<VecDeque<Waiting<Work, Done>>>,
    is_running: Cell<bool>,
    members: Cell<usize>,
    changed: Event,
}

/// A promise of more work. While there are members, a pass waits for the work of each.
pub struct Member<'a, Work, Done>(&'a Batcher<Work, Done>);

/// The host of a pass. One call cannot cancel a pass that it shares.
struct PassHost<'a> {
    leader: &'a dyn Host,
    is_shared: bool,
}

#[async_trait(?Send)]
impl Host for PassHost<'_> {
    fn is_wanted(&self) -> bool {
        self.is_shared || self.leader.is_wanted()
    }

    async fn pause(&self) {
        self.leader.pause().await;
    }
}

impl<Work, Done> Batcher<Work, Done> {
    /// Work that is over `limit` gets a pass of its own.
    pub fn new(limit: Size) -> Self {
        Self {
            limit,
            waiting: RefCell::default(),
            is_running: Cell::new(false),
            members: Cell::new(0),
            changed: Event::new(),
        }
    }

    pub fn join(&self) -> Member<'_, Work, Done> {
        self.members.update(|members| members + 1);
        Member(self)
    }

    /// Does `work` in some pass. If this call is the one to run it, that is by `run`, which gives
    /// a result for each work. The future must be polled to its end: `host` is what cancels it.
    pub async fn submit(
        &self,
        work: Work,
        size: Size,
        host: &dyn Host,
        run: impl AsyncFnOnce(Vec<Work>, &dyn Host) -> Result<Vec<Done>, Halt>,
    ) -> Result<Done, Halt> {
        let outcome = Outcome::default();
        self.waiting.borrow_mut().push_back(Waiting { work, size, outcome: outcome.clone() });
        if self.members.get() > 0 {
            self.notify();
        }
        let mut has_gathered = false;
        loop {
            if let Some(outcome) = outcome.take() {
                return outcome;
            }
            let place = self.place_of(&outcome);
            if let Some(place) = place.filter(|_| !host.is_wanted()) {
                self.waiting.borrow_mut().remove(place);
                self.notify();
                return Err(Halt::Cancelled);
            }
            let is_ready = self.waiting.borrow().len() >= self.members.get();
            if place != Some(0) || !is_ready || self.is_running.get() {
                self.changed.listen().await;
            } else if has_gathered {
                break;
            } else {
                host.gather().await;
                has_gathered = true;
            }
        }

        let (works, outcomes) = self.take_batch();
        self.is_running.set(true);
        let results = run(works, &PassHost { leader: host, is_shared: outcomes.len() > 1 }).await;
        self.is_running.set(false);
        match results {
            Ok(results) => outcomes.iter().zip(results).for_each(|(to, it)| to.set(Some(Ok(it)))),
            Err(halt) => outcomes.iter().for_each(|to| to.set(Some(Err(halt.clone())))),
        }
        self.notify();
        outcome.take().expect("the oldest work is in the pass")
    }

    fn place_of(&self, outcome: &Outcome<Done>) -> Option<usize> {
        self.waiting.borrow().iter().position(|waiting| Rc::ptr_eq(&waiting.outcome, outcome))
    }

    /// The oldest work, and whatever fits beside it.
    fn take_batch(&self) -> (Vec<Work>, Vec<Outcome<Done>>) {
        let (mut room, mut batch) = (self.limit, (Vec::new(), Vec::new()));
        for waiting in self.waiting.take() {
            match room.less(waiting.size).or(batch.0.is_empty().then(Size::default)) {
                Some(rest) => {
                    room = rest;
                    batch.extend([(waiting.work, waiting.outcome)]);
                }
                None => self.waiting.borrow_mut().push_back(waiting),
            }
        }
        batch
    }

    fn notify(&self) {
        self.changed.notify(usize::MAX);
    }
}

impl<Work, Done> Drop for Member<'_, Work, Done> {
    fn drop(&mut self) {
        self.0.members.update(|members| members - 1);
        self.0.notify();
    }
}

/// Forward passes, and the sequences in them.
#[derive(Default)]
pub struct PassCounts(Cell<(u64, u64)>);

impl PassCounts {
    pub fn count(&self, sequences: usize) {
        self.0.update(|(passes, total)| (passes + 1, total + sequences as u64));
    }

    /// The counts since the last call.
    pub fn take(&self) -> (u64, u64) {
        self.0.take()
    }
}
