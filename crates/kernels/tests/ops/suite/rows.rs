use sotto_kernels::{Norm, Precision, ops, reference};

use super::linear::as_stored;
use super::{Bench, Grid};

pub async fn embed(bench: &mut Bench) {
    let (entries, width, count) = (bench.size(70), bench.size(200), bench.size(20));
    let (table, added) = (bench.uniform(entries, width, 1.0), bench.optional(count, width));
    let rows: Vec<_> = (0..count).map(|_| bench.random.u32(..entries as u32)).collect();
    for precision in Precision::ALL {
        let on_device = added.as_ref().map(|added| added.on(&bench.device));
        let actual = ops::embed(&bench.matrix(&table, precision), &rows, None, on_device.as_ref());
        let added = added.as_ref().map(Grid::plain);
        let expected = reference::embed(as_stored(&table, precision).plain(), &rows, added);
        bench.assert_close(actual, expected).await;
    }
}

pub async fn gather(bench: &mut Bench) {
    let (length, width, count) = (bench.size(40), bench.size(100), bench.size(40));
    let (x, group) = (bench.uniform(length, width, 1.0), bench.size(3));
    let pick = |_| (bench.random.u32(..4) > 0).then(|| bench.random.u32(..length as u32));
    let rows: Vec<_> = (0..count * group).map(pick).collect();
    let actual = ops::gather(&x.on(&bench.device), &rows, group);
    bench.assert_close(actual, reference::gather(x.plain(), &rows, group)).await;
}

pub async fn norm(bench: &mut Bench) {
    let kind = [Norm::Layer, Norm::Rms][bench.within(0..=1)];
    let (rows, width) = (bench.size(12), bench.size(1300));
    let (weight, bias) = (bench.uniform(1, width, 2.0), bench.optional(1, width));
    // Rows of zeros, rows small enough for epsilon to matter, and large ones, all off centre.
    let scales: Vec<_> = (0..rows).map(|_| [0.0, 1e-3, 1.0, 1e6][bench.within(0..=3)]).collect();
    let x = Grid::from_fn(rows, width, |row, column| {
        scales[row] * ((column % 2) as f32 + 0.5 * bench.random.f32())
    });
    let (device, epsilon) = (&bench.device, [1e-5, 1e-6][width % 2]);
    let shift = bias.as_ref().map(|bias| bias.vector_on(device));
    let actual = ops::norm(kind, &x.on(device), &weight.vector_on(device), shift.as_ref(), epsilon);
    let bias = bias.as_ref().map(Grid::plain_vector);
    let expected = reference::norm(kind, x.plain(), weight.plain_vector(), bias, epsilon);
    bench.assert_close(actual, expected).await;
}
