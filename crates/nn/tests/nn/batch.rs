use std::cell::RefCell;

use sotto_kernels::DeviceError;
use sotto_nn::{Batcher, Halt, Host, Size};

use crate::tasks::{Impatient, run_all, wait};

const BROKEN: usize = 13;

/// A model that doubles numbers, each of which takes that many rows.
struct Doubler {
    batcher: Batcher<usize, usize>,
    passes: RefCell<Vec<Vec<usize>>>,
}

impl Doubler {
    fn new(sequences: usize, rows: usize) -> Self {
        Self { batcher: Batcher::new(Size { sequences, rows }), passes: RefCell::default() }
    }

    async fn double(&self, rows: usize, host: &Impatient) -> Result<usize, Halt> {
        let run = async |numbers: Vec<usize>, host: &dyn Host| {
            self.passes.borrow_mut().push(numbers.clone());
            for _ in 0..10 {
                host.turn().await?;
            }
            if numbers.contains(&BROKEN) {
                return Err(DeviceError::Lost.into());
            }
            Ok(numbers.iter().map(|number| 2 * number).collect())
        };
        self.batcher.submit(rows, Size { sequences: 1, rows }, host, run).await
    }

    /// Each call is a number, the round that it comes in, and the checks before it is cancelled.
    fn serve(&self, calls: &[(usize, usize, usize)]) -> Vec<Option<usize>> {
        run_all(calls.iter().map(async |&(number, round, patience)| {
            wait(round).await;
            self.double(number, &Impatient(patience.into())).await.ok()
        }))
    }
}

const EVER: usize = usize::MAX;

#[test]
fn a_pass_takes_whatever_is_waiting_and_fits_oldest_first() {
    let model = Doubler::new(3, 10);
    let calls = [1, 8, 3, 1, 20, 2, 2, 2].map(|number| (number, 0, EVER));
    assert_eq!(model.serve(&calls), calls.map(|(number, ..)| Some(2 * number)));
    assert_eq!(model.passes.take(), [&[1, 8, 1][..], &[3, 2, 2], &[20], &[2]]);
}

#[test]
fn a_lone_call_does_not_wait_for_later_ones() {
    let model = Doubler::new(8, 100);
    model.serve(&[(1, 0, EVER), (2, 3, EVER), (3, 6, EVER)]);
    assert_eq!(model.passes.take(), [&[1][..], &[2, 3]]);
}

#[test]
fn a_cancelled_call_leaves_the_queue_and_stops_only_a_pass_of_its_own() {
    let model = Doubler::new(8, 100);
    assert_eq!(model.serve(&[(1, 0, 4)]), [None]);
    assert_eq!(model.serve(&[(2, 0, 4), (3, 0, EVER)]), [Some(4), Some(6)]);
    assert_eq!(model.serve(&[(4, 0, EVER), (5, 3, 1), (6, 3, EVER)]), [Some(8), None, Some(12)]);
    assert_eq!(model.passes.take(), [&[1][..], &[2, 3], &[4], &[6]]);
}

#[test]
fn a_failed_pass_fails_only_the_calls_in_it() {
    let results = Doubler::new(2, 100).serve(&[1, BROKEN, 3].map(|number| (number, 0, EVER)));
    assert_eq!(results, [None, None, Some(6)]);
}

#[test]
fn a_pass_waits_for_each_member_until_it_leaves() {
    let model = Doubler::new(8, 100);
    run_all([(1, 3), (2, 2)].map(async |(number, steps)| {
        let _member = model.batcher.join();
        for _ in 0..steps {
            wait(30 * number).await;
            model.double(number, &Impatient::never()).await.unwrap();
        }
    }));
    assert_eq!(model.passes.take(), [&[1, 2][..], &[1, 2], &[1]]);
}
