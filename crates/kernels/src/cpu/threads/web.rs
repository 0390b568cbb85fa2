//! Helpers in a browser: workers with an instance of this module each, on one shared memory.
//!
//! `pkg/src/worker/pool.ts` hands out the items, and its atomic operations order the threads' reads
//! and writes. So Rust needs no atomics, which its standard library for wasm is built without.

use std::cell::RefCell;

use wasm_bindgen::prelude::*;
use wide::i32x4;

use super::Task;

/// An item's frames take a few kilobytes.
const STACK_BYTES: usize = 256 << 10;

#[wasm_bindgen(typescript_custom_section)]
const POOL: &str = r#"
export interface Pool {
  readonly threads: number;
  /** Calls `work` once for each item, and returns when every call has. */
  run(task: number, items: number): void;
}
"#;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Pool")]
    pub type Pool;

    #[wasm_bindgen(method, getter)]
    fn threads(this: &Pool) -> usize;

    #[wasm_bindgen(method)]
    fn run(this: &Pool, task: usize, items: usize);
}

thread_local!(static INSTALLED: RefCell<Option<(usize, Pool)>> = const { RefCell::new(None) });

#[wasm_bindgen(js_name = usePool)]
pub fn use_pool(pool: Option<Pool>) {
    INSTALLED.set(pool.map(|pool| (pool.threads(), pool)));
}

/// The top of a stack for one helper.
#[wasm_bindgen(js_name = newStack)]
pub fn new_stack() -> usize {
    let stack = Box::leak(Box::<[i32x4]>::new_uninit_slice(STACK_BYTES / size_of::<i32x4>()));
    stack.as_mut_ptr_range().end.expose_provenance()
}

pub fn threads() -> usize {
    INSTALLED.with_borrow(|installed| installed.as_ref().map_or(1, |&(threads, _)| threads))
}

pub fn run(items: usize, task: Task) {
    INSTALLED.with_borrow(|installed| {
        let (_, pool) = installed.as_ref().expect("there is more than one thread");
        pool.run((&raw const task).expose_provenance(), items);
    });
}

/// The only function that a helper calls. It has no bindings, which would use the allocator.
///
/// # Safety
///
/// `task` must be what `Pool::run` was given, in a call that has not returned.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
unsafe extern "C" fn work(task: *const Task, item: usize, thread: usize) {
    // SAFETY: `run` keeps the task alive, as the caller promises.
    unsafe { (*task)(item, thread) }
}
