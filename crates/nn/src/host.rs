//! Cooperative scheduling: a long computation yields to its host between layers and between tokens.

use std::ops::Index;

use async_trait::async_trait;
use sotto_kernels::DeviceError;

/// Why a computation stopped short.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Halt {
    #[error("the work was cancelled")]
    Cancelled,
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// Work shares passes only within its lane, so that live speech never waits for a long pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Live,
    Ordinary,
}

/// One for each lane.
pub struct Lanes<T>([T; 2]);

impl<T> Lanes<T> {
    pub fn new(make: impl Fn() -> T) -> Self {
        Self([make(), make()])
    }
}

impl<T> Index<Lane> for Lanes<T> {
    type Output = T;

    fn index(&self, lane: Lane) -> &T {
        &self.0[lane as usize]
    }
}

/// Each call has its own.
#[async_trait(?Send)]
pub trait Host {
    fn is_wanted(&self) -> bool;

    fn lane(&self) -> Lane {
        Lane::Ordinary
    }

    /// Yields to other work, if its time slice is over.
    async fn pause(&self) {}

    /// Yields until the calls that have arrived are waiting for a pass too.
    async fn gather(&self) {}

    /// Lets a GPU catch up, pauses, and fails if the call has been cancelled.
    async fn turn(&self) -> Result<(), Halt> {
        sotto_kernels::pace().await;
        self.pause().await;
        if self.is_wanted() { Ok(()) } else { Err(Halt::Cancelled) }
    }
}

/// A host with nothing else to do.
pub struct Uninterrupted;

impl Host for Uninterrupted {
    fn is_wanted(&self) -> bool {
        true
    }
}
