//! How many steps of decoding to keep queued ahead of the one that is being read back.
//!
//! Too few leave the device idle while a read is on its way, which takes Firefox up to 100 ms. Too
//! many are wasted when the text ends.

use crate::choice::HISTORY;

const LEAST: usize = 2;
/// The time of a step until one has been seen, in milliseconds.
const FIRST_GUESS: f64 = 10.0;
/// The queue should outlast a read by this much.
const MARGIN: f64 = 1.5;

pub struct Pipelining {
    /// Of a read from an idle device, in milliseconds.
    latency: f64,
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
}
