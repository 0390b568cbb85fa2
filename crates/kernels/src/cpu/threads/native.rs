//! Helpers outside a browser, which last for one operation.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Task;

thread_local!(static THREADS: Cell<usize> = const { Cell::new(1) });

/// Sets how many threads the calling thread's operations use, itself included.
pub fn set_threads(count: usize) {
    THREADS.set(count.max(1));
}

pub fn threads() -> usize {
    THREADS.get()
}

pub fn run(items: usize, task: Task) {
    let next = AtomicUsize::new(0);
    let work = |thread| {
        let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        claims.take_while(|&item| item < items).for_each(|item| task(item, thread));
    };
    std::thread::scope(|scope| {
        for thread in 1..threads() {
            scope.spawn(move || work(thread));
        }
        work(0);
    });
}
