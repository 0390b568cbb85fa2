//! Bounds the work in flight during a long pass, so that an abort, live speech and the compositor
//! never wait behind more than two submits.

use burn::backend::wgpu::wgpu;
use js_sys::Promise;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_time::Instant;

use super::{Gpu, with_newest};
use crate::pipelining::SubmitBudget;

#[wasm_bindgen]
extern "C" {
    type GpuQueue;
    #[wasm_bindgen(method, js_name = onSubmittedWorkDone)]
    fn work_done(this: &GpuQueue) -> Promise;
}

struct InFlight {
    done: JsFuture,
    multiplications: u64,
    since: Instant,
}

pub struct Pacing {
    queue: wgpu::Queue,
    pub budget: SubmitBudget,
    in_flight: Option<InFlight>,
}

impl Pacing {
    pub fn new(queue: wgpu::Queue) -> Self {
        Self { queue, budget: SubmitBudget::default(), in_flight: None }
    }

    /// A read ends a pass, and the time until the next says nothing of the GPU.
    pub fn end_pass(&mut self) {
        self.in_flight = None;
    }
}

impl Gpu {
    /// Submits what is recorded, if that fills the budget, and then gives the submit before it.
    fn submit_if_due(&mut self) -> Option<InFlight> {
        let multiplications = self.recorder.multiplications;
        if multiplications < self.pacing.budget.multiplications() {
            return None;
        }
        self.recorder.submit();
        let queue: &GpuQueue = self.pacing.queue.as_webgpu()?.unchecked_ref();
        let done = queue.work_done().into();
        self.pacing.in_flight.replace(InFlight { done, multiplications, since: Instant::now() })
    }
}

pub async fn pace() {
    let Some(earlier) = with_newest(Gpu::submit_if_due).flatten() else { return };
    // A failure shows in the pass's read.
    drop(earlier.done.await);
    with_newest(|gpu| {
        let milliseconds = 1000.0 * earlier.since.elapsed().as_secs_f64();
        gpu.pacing.budget.observe(
            earlier.multiplications,
            milliseconds,
            gpu.reads.pipelining.latency,
        );
        gpu.recorder.longest_submit = gpu.pacing.budget.longest();
        // The GPU starts on the later submit only now.
        gpu.pacing.in_flight.iter_mut().for_each(|later| later.since = Instant::now());
    });
}
