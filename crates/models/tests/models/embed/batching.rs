//! Calls that overlap.

use sotto_kernels::Precision;
use sotto_nn::Halt;

use super::{files, load};
use crate::tasks::{Impatient, run_all};

#[test]
fn calls_share_passes_within_the_limits_and_keep_their_vectors() {
    for precision in [Precision::F32, Precision::Q8] {
        let model = load(files("plain"), precision).unwrap();
        let embed = async |words: usize| {
            let texts = vec![model.tokenize(&"the ".repeat(words))];
            model.embed(texts, &Impatient::never()).await.unwrap()
        };
        // First the limit on texts is met, and then that on rows.
        for (lengths, passes) in [(vec![40, 0, 31, 7, 1, 30, 2, 3], 2), (vec![99; 4], 2)] {
            let alone = Vec::from_iter(lengths.iter().flat_map(|&words| run_all([embed(words)])));
            model.passes.take();
            assert!(run_all(lengths.iter().copied().map(embed)) == alone, "{precision:?}");
            assert_eq!(model.passes.take(), (passes, lengths.len() as u64));
        }
    }
}

#[test]
fn a_cancelled_call_leaves_the_others_as_they_were() {
    let model = load(files("bert"), Precision::Q8).unwrap();
    let embed = async |(text, checks): (&str, usize)| {
        model.embed(vec![model.tokenize(text); 2], &Impatient(checks.into())).await
    };
    let [expected] = run_all([embed(("bridge", usize::MAX))]).try_into().unwrap();
    let mut cancelled = 0;
    for checks in 0..6 {
        let mut results = run_all([("ferry", checks), ("bridge", usize::MAX)].map(embed));
        assert_eq!(results.pop().unwrap().ok(), expected.clone().ok());
        cancelled += usize::from(matches!(results[0], Err(Halt::Cancelled)));
    }
    assert!(cancelled > 0 && expected.is_ok());
    assert!(matches!(run_all([embed(("ferry", 3))])[0], Err(Halt::Cancelled)));
}
