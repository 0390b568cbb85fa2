//! Shares an operation's items among the calling thread and its helpers.
//!
//! A thread takes the next item when it is free, so a slow core just takes fewer. What an item
//! computes never depends on which thread has it, or on how many there are.
//!
//! **An item must not allocate.** In wasm, helpers share a memory whose allocator has no lock.

#[cfg_attr(target_arch = "wasm32", path = "web.rs")]
#[cfg_attr(not(target_arch = "wasm32"), path = "native.rs")]
mod pool;

use std::marker::PhantomData;

#[cfg(not(target_arch = "wasm32"))]
pub use self::pool::set_threads;
pub use self::pool::threads;

/// Takes an item's number, and the number of the thread that it is on.
type Task<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// Calls `task` once for each item, with scratch space that `make` made for its thread.
#[allow(unsafe_code)]
pub fn spread<S: Send>(items: usize, make: impl Fn() -> S, task: impl Fn(usize, &mut S) + Sync) {
    if items < 2 || threads() < 2 {
        let mut scratch = make();
        return (0..items).for_each(|item| task(item, &mut scratch));
    }
    let mut scratch: Vec<S> = (0..threads()).map(|_| make()).collect();
    let scratch = Parts::new(&mut scratch);
    // SAFETY: each thread has a number of its own, and runs one item at a time.
    pool::run(items, &|item, thread| task(item, unsafe { &mut scratch.part(thread, 1)[0] }));
}

/// Calls `task` with the index of each chunk of `values`, and the chunk.
#[allow(unsafe_code)]
pub fn chunks<T: Send>(values: &mut [T], size: usize, task: impl Fn(usize, &mut [T]) + Sync) {
    let (length, parts) = (values.len(), Parts::new(values));
    spread(length.div_ceil(size), <()>::default, |item, ()| {
        // SAFETY: chunks do not overlap, and each is taken once.
        task(item, unsafe { parts.part(item * size, size.min(length - item * size)) });
    });
}

/// A slice that several threads change, each in places of its own.
pub struct Parts<'a, T> {
    start: *mut T,
    length: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: an element is only ever reached by one thread at a time, as `part` demands.
#[allow(unsafe_code)]
unsafe impl<T: Send> Sync for Parts<'_, T> {}

impl<'a, T> Parts<'a, T> {
    pub fn new(values: &'a mut [T]) -> Self {
        Self { start: values.as_mut_ptr(), length: values.len(), borrow: PhantomData }
    }

    /// # Safety
    ///
    /// No other part that is in use may overlap this one.
    #[allow(unsafe_code, clippy::mut_from_ref)]
    #[inline(always)]
    pub unsafe fn part(&self, first: usize, length: usize) -> &mut [T] {
        assert!(first <= self.length && length <= self.length - first);
        // SAFETY: the range is within the slice, and the caller keeps it to itself.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(first), length) }
    }
}
