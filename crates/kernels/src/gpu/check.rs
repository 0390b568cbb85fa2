//! The self-check. It runs every form of every shader that a device's holdings can need, which also
//! compiles them all, and compares the results with the CPU kernels'.

use std::borrow::Cow;

use burn::tensor::{Device, Tensor};
use web_time::Instant;

use super::attention::FEW_QUERIES;
use super::linear::FEW_ROWS;
use super::{Gpu, Resident, with};
use crate::kv::PageLayout;
use crate::pipelining::Pipelining;
use crate::{
    Activation, Attending, DeviceError, HeadShape, KvStore, MatrixBuilder, Norm, PAGE, Penalty,
    Pick, Precision, Restriction, Rotary, Rule, Sampler, Timestamps, TokenSet, download, ops,
    upload, upload_weights,
};

/// Absolute up to a size of 1, and relative above. The second allows for inputs rounded to a byte.
const TOLERANCE: f32 = 5e-3;
const ROUNDED_TOLERANCE: f32 = 5e-2;

struct Case {
    name: &'static str,
    result: Tensor<2>,
    tolerance: f32,
}

fn case(name: &'static str, result: Tensor<2>) -> Case {
    Case { name, result, tolerance: TOLERANCE }
}

/// Values between -1 and 1 with no pattern, which are the same for the same count.
fn noise(count: usize) -> Vec<f32> {
    let hash = |index: usize| ((index + count) as u32).wrapping_pow(3).wrapping_mul(0x9e37_79b9);
    (0..count).map(|index| (hash(index) >> 8) as f32 / (1 << 23) as f32 - 1.0).collect()
}

fn random_rows(rows: usize, columns: usize, device: &Device) -> Tensor<2> {
    upload(noise(rows * columns), columns, device)
}

fn weights(precision: Precision, device: &Device) -> Vec<Case> {
    // Wide enough to give every lane some of a row.
    let (outputs, inputs) = (24, 544);
    let mut builder = MatrixBuilder::new(outputs, inputs, precision);
    builder.push_rows(&Vec::from_iter(noise(outputs * inputs).iter().map(|weight| weight / 16.0)));
    let (matrix, bias) =
        (builder.finish(device), upload_weights(noise(outputs), [outputs], device));
    let is_rounded = precision != precision.unquantized();
    let linear = |(rows, activation): (usize, Activation)| {
        let (x, added) = (
            random_rows(rows, inputs, device),
            random_rows(rows, activation.columns(outputs), device),
        );
        let result = ops::linear(&x, &matrix, Some(&bias), activation, Some(&added));
        let tolerance = if is_rounded { ROUNDED_TOLERANCE } else { TOLERANCE };
        Case { name: "the matmul", result, tolerance }
    };
    let forms =
        [(1, Activation::SwiGlu), (3, Activation::GeluTanh), (FEW_ROWS + 1, Activation::Gelu)];
    let embedded = ops::embed(&matrix, &[23, 5], None, Some(&random_rows(2, inputs, device)));
    forms.map(linear).into_iter().chain([case("the embedding", embedded)]).collect()
}

fn pages(PageLayout { shape, precision }: PageLayout, device: &Device) -> Vec<Case> {
    let shape = HeadShape { heads: 1, group: 2, ..shape };
    let (keys, columns) = (2 * PAGE + 3, shape.query_columns() + 2 * shape.columns());
    let mut store = KvStore::new(shape, precision, 4, device);
    let (qkv, slots) = (random_rows(keys, columns, device), Vec::from_iter(0..keys as u32));
    let rotary = Rotary { interleaved: false, epsilon: 1e-6 };
    let queries = match shape.width / 2 * 2 {
        0 => qkv.clone(),
        turned => ops::rotate_and_store(
            &mut store,
            &qkv,
            &slots,
            rotary,
            &random_rows(keys, turned, device),
            None,
        ),
    };
    ops::store_kv(&mut store, &random_rows(2, columns, device), &[1, 2 * PAGE as u32]);
    ops::copy_page(&mut store, 1, 3);
    let sequence = |rows| Attending { rows, pages: &[0, 3, 2], keys, causal: true };
    let first = |rows: usize| ops::gather(&queries, &Vec::from_iter((0..rows as u32).map(Some)), 1);
    let both = [sequence(1), sequence(FEW_QUERIES + 1)];
    vec![
        case("attention", ops::attention(&first(FEW_QUERIES + 2), &store, &both)),
        case("attention scores", ops::attention_scores(&first(2), &store, 1, sequence(2))),
    ]
}

fn others(device: &Device) -> Vec<Case> {
    let (width, vocabulary) = (300, 1100);
    let (x, gains) = (random_rows(3, width, device), upload_weights(noise(width), [width], device));
    let restriction = Restriction {
        allowed: Some(Cow::Owned(TokenSet(vec![0xf7f7_7f7f; 35]))),
        penalty: Some(Penalty { factor: 1.5, seen: TokenSet(vec![0x1234_5678; 35]) }),
        timestamps: Some(Timestamps {
            chosen: vec![1090, 7].into(),
            first: 1090,
            end: 1080,
            latest_start: 5,
        }),
    };
    let sampler = Sampler { temperature: 0.7, top_k: 9, top_p: 0.8, min_p: 0.05 };
    let picks = [
        Pick::Best(3),
        Pick::Sample { sampler, draw: 0.6 },
        Pick::Given(vec![2, 900, 1091].into()),
    ];
    let rules = picks.map(|pick| Rule { restriction: restriction.clone(), pick });
    let logits = Vec::from_iter(noise(3 * vocabulary).iter().map(|logit| 9.0 * logit));
    let chosen = ops::choose(upload(logits, vocabulary, device), &rules, None);
    vec![
        case("the layer norm", ops::norm(Norm::Layer, &x, &gains, Some(&gains), 1e-5)),
        case("the RMS norm", ops::norm(Norm::Rms, &x, &gains, None, 1e-5)),
        case("gathering", ops::gather(&x, &[Some(2), None], 2)),
        case("the choice of tokens", chosen.picks),
    ]
}

fn cases(residents: &[Resident], device: &Device) -> Vec<Case> {
    let own = residents.iter().flat_map(|&resident| match resident {
        Resident::Weights(precision) => weights(precision, device),
        Resident::Pages(layout) => pages(layout, device),
    });
    own.chain(others(device)).collect()
}

pub async fn self_check(device: &Device) -> Result<(), DeviceError> {
    let residents = with(device, |gpu| gpu.residents.clone());
    let readings =
        Vec::from_iter(cases(&residents, device).into_iter().map(|it| download(it.result)));
    for (reading, known) in readings.into_iter().zip(cases(&residents, &Device::flex())) {
        let mut pairs = reading.await?.into_iter().zip(download(known.result).await?);
        if !pairs.all(|(got, right)| (got - right).abs() <= known.tolerance * right.abs().max(1.0))
        {
            return Err(with(device, |gpu| gpu.health.fail(DeviceError::WrongAnswer(known.name))));
        }
    }
    with(device, Gpu::sweep);

    let mut latency = f64::INFINITY;
    for _ in 0..2 {
        let start = Instant::now();
        download(random_rows(1, 1, device)).await?;
        latency = latency.min(1000.0 * start.elapsed().as_secs_f64());
    }
    with(device, |gpu| gpu.reads.pipelining = Pipelining::new(latency));
    Ok(())
}
