//! Runs calls side by side on one thread, as a worker does.

use std::cell::Cell;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use sotto_nn::Host;

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Polls only the tasks that were woken, so a lost wake-up shows as a deadlock.
pub fn run_all<F: Future>(tasks: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let start = |task| (Box::pin(task), Arc::new(Woken(true.into())), None);
    let mut tasks = Vec::from_iter(tasks.into_iter().map(start));
    while tasks.iter().any(|(_, _, output)| output.is_none()) {
        let mut is_stuck = true;
        for (task, woken, output) in &mut tasks {
            if output.is_none() && woken.0.swap(false, Ordering::Relaxed) {
                is_stuck = false;
                let waker = Waker::from(woken.clone());
                if let Poll::Ready(done) = task.as_mut().poll(&mut Context::from_waker(&waker)) {
                    *output = Some(done);
                }
            }
        }
        assert!(!is_stuck, "every task waits for another");
    }
    tasks.into_iter().filter_map(|(_, _, output)| output).collect()
}

/// Lets every other task run, `rounds` times.
pub async fn wait(mut rounds: usize) {
    poll_fn(|context| {
        context.waker().wake_by_ref();
        let Some(left) = rounds.checked_sub(1) else { return Poll::Ready(()) };
        rounds = left;
        Poll::Pending
    })
    .await
}

/// A host that lets the others run at each turn, and cancels after this many checks.
pub struct Impatient(pub Cell<usize>);

impl Impatient {
    pub fn never() -> Self {
        Self(usize::MAX.into())
    }
}

#[async_trait::async_trait(?Send)]
impl Host for Impatient {
    fn is_wanted(&self) -> bool {
        self.0.replace(self.0.get().saturating_sub(1)) > 0
    }

    async fn pause(&self) {
        wait(1).await;
    }

    async fn gather(&self) {
        wait(1).await;
    }
}
