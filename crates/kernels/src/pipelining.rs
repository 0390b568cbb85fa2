//! How much work to keep queued on a GPU.

use crate::choice::HISTORY;

const LEAST: usize = 2;
/// The time of a step until one has been seen, in milliseconds.
const FIRST_GUESS: f64 = 10.0;
/// The queue should outlast a read by this much.
const MARGIN: f64 = 1.5;

/// How many steps of decoding to keep queued ahead of the one that is being read back.
///
/// Too few leave the device idle while a read is on its way, which takes Firefox up to 100 ms. Too
/// many are wasted when the text ends.
pub struct Pipelining {
    /// Of a read from an idle device, in milliseconds.
    pub latency: f64,
    depth: usize,
}

impl Pipelining {
    pub fn new(latency: f64) -> Self {
        let mut pipelining = Self { latency, depth: LEAST };
        pipelining.depth = pipelining.enough_for(FIRST_GUESS);
        pipelining
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    /// A read took `milliseconds`, and was the last of `queued` when it began.
    pub fn observe(&mut self, milliseconds: f64, queued: usize) {
        // The reads that fill the queue wait no less than those that keep it full.
        if queued >= self.depth {
            self.depth = self.enough_for(milliseconds / queued as f64).max(self.depth - 1);
        }
    }

    fn enough_for(&self, step: f64) -> usize {
        ((MARGIN * self.latency / step.max(0.01)).ceil() as usize + 1).clamp(LEAST, HISTORY)
    }
}

/// The multiplications that one submit of a long pass should hold, by the time that earlier ones took.
pub struct SubmitBudget(f64);

impl SubmitBudget {
    const MILLISECONDS: f64 = 30.0;
    /// It takes a phone about that long, and is more than a token of a 1B model.
    const LEAST: f64 = 2e9;

    pub fn multiplications(&self) -> u64 {
        self.0 as u64
    }

    /// Where a pass that is not paced is cut.
    pub fn longest(&self) -> u64 {
        5 * self.multiplications()
    }

    /// A submit took `milliseconds`. Its end is noticed as late as a read's, so it should outlast
    /// two of those.
    pub fn observe(&mut self, multiplications: u64, milliseconds: f64, latency: f64) {
        let rate = multiplications as f64 / milliseconds.max(0.01);
        self.0 = (rate * Self::MILLISECONDS.max(2.0 * latency)).clamp(Self::LEAST, 2.0 * self.0);
    }
}

impl Default for SubmitBudget {
    fn default() -> Self {
        Self(Self::LEAST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(latency: f64, step: f64) -> usize {
        let mut pipelining = Pipelining::new(latency);
        for _ in 0..100 {
            let queued = pipelining.depth();
            pipelining.observe((latency + step).max(queued as f64 * step), queued);
        }
        pipelining.depth()
    }

    #[test]
    fn the_queue_outlasts_a_read_and_is_little_longer() {
        assert_eq!([settled(1.0, 10.0), settled(1.0, 500.0), settled(0.0, 0.0)], [2, 2, 2]);
        assert_eq!([settled(100.0, 25.0), settled(2.0, 0.5)], [7, 7]);
        assert_eq!(settled(100.0, 1.0), HISTORY);
    }

    #[test]
    fn a_submit_takes_about_the_same_time_on_any_gpu() {
        let settled_ms = |a_millisecond: f64, latency: f64| {
            let mut budget = SubmitBudget::default();
            for _ in 0..30 {
                let work = budget.multiplications();
                budget.observe(work, (work as f64 / a_millisecond).max(latency), latency);
            }
            assert!(budget.longest() > budget.multiplications());
            (budget.multiplications() as f64 / a_millisecond).round()
        };
        assert_eq!([settled_ms(7e8, 1.0), settled_ms(2e10, 1.0)], [30.0, 30.0]);
        assert_eq!([settled_ms(4e7, 1.0), settled_ms(7e8, 100.0)], [50.0, 200.0]);
    }
}
