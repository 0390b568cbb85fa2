use burn::tensor::{Tensor, TensorData};
use sotto_kernels::{Activation, Norm, Precision, ops, reference, upload_weights};

use super::Bench;

/// A chain of steps, each on the device and as a reference. Some results are used again later, so
/// a buffer that is reused too soon or written in place shows.
pub async fn stock_and_fused_operations_in_any_order(bench: &mut Bench) {
    let (size, device) = ([3, 8, 20][bench.within(0..=2)], bench.device.clone());
    let start = bench.uniform(size, size, 1.0);
    let mut results = vec![(start.on(&device), start.plain())];
    // burn submits by itself once it has queued 32 launches.
    for _ in 0..bench.within(1..=60) {
        let (x, plain) = results.swap_remove(bench.within(0..=results.len() - 1));
        if results.len() < 3 && bench.random.bool() {
            results.push((x.clone(), plain.clone()));
        }
        let other = bench.uniform(size, size, 1.0 / size as f32);
        let stock =
            || Tensor::from_data(TensorData::new(other.values.clone(), [size, size]), &device);
        let rows = Vec::from_iter((0..2 * size).map(|_| Some(bench.random.u32(..size as u32))));
        results.push(match bench.within(0..=8) {
            0 => (x * 0.5, plain * 0.5),
            1 => (x + stock(), plain + other.plain()),
            2 => (x.transpose(), plain.transpose()),
            3 => (0..40).fold((x, plain), |(x, plain), _| (-x, -plain)),
            4 => (
                ops::gather(&x, &rows, 1).narrow(0, size, size),
                reference::gather(plain, &rows[size..], 1),
            ),
            5 => {
                let weight = bench.matrix(&other, Precision::F32);
                let sum = ops::linear(&x, &weight, None, Activation::Identity, Some(&stock()));
                (sum, plain.matmul(other.plain().transpose()) + other.plain())
            }
            6 => {
                let gain = |all: Tensor<2>| all.narrow(0, 1, 1).squeeze_dim(0);
                let normalized = ops::norm(Norm::Rms, &x, &gain(stock()), None, 1.0);
                (normalized, reference::norm(Norm::Rms, plain, gain(other.plain()), None, 1.0))
            }
            7 => {
                let weight = upload_weights(other.values.clone(), [size, size], &device);
                (x.matmul(weight), plain.matmul(other.plain()))
            }
            _ => (x + other.on(&device), plain + other.plain()),
        });
    }
    for (x, plain) in results {
        let x = match bench.random.bool() {
            true => Tensor::from_data(x.into_data_async().await.unwrap(), &plain.device()),
            false => x,
        };
        bench.assert_close(x, plain).await;
    }
}
