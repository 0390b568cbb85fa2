//! The self-check. It runs every form of every shader that a device's holdings can need, and compares
//! the results with the CPU kernels'. A dry run of it finds the shaders to compile.

use std::borrow::Cow;

use burn::tensor::{Device, Tensor};
use wasm_bindgen_futures::JsFuture;
use web_time::Instant;

use super::health::refusal;
use super::{Gpu, Resident, with};
use crate::kv::PageLayout;
use crate::pipelining::Pipelining;
use crate::{
    Activation, Attending, DeviceError, HeadShape, KvStore, Mask, Matrix, MatrixBuilder, Norm,
    PAGE, Patches, Penalty, Pick, Precision, Restriction, Rotary, Rule, Sampler, Taps, Tile,
    Tiling, Timestamps, TokenSet, download, ops, upload, upload_weights,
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

fn random_matrix(outputs: usize, inputs: usize, precision: Precision, device: &Device) -> Matrix {
    let mut builder = MatrixBuilder::new(outputs, inputs, precision);
    builder.push_rows(&Vec::from_iter(noise(outputs * inputs).iter().map(|weight| weight / 16.0)));
    builder.finish(device)
}

fn matmul(result: Tensor<2>, precision: Precision) -> Case {
    let is_rounded = precision != precision.unquantized();
    Case {
        name: "the matmul",
        result,
        tolerance: if is_rounded { ROUNDED_TOLERANCE } else { TOLERANCE },
    }
}

fn weights(precision: Precision, tile: Tile, device: &Device) -> Vec<Case> {
    // Wide enough to give every lane some of a row, and more than one tile each way.
    let (outputs, inputs, many_rows) = (72, 544, 67);
    let matrix = random_matrix(outputs, inputs, precision, device);
    let [bias, gains] =
        [outputs, inputs].map(|length| upload_weights(noise(length), [length], device));
    let linear = |rows: usize, activation: Activation| {
        let x = random_rows(rows, inputs, device);
        let added = random_rows(rows, activation.columns(outputs), device);
        ops::linear(&x, &matrix, Some(&bias), activation, Some(&added))
    };
    let mut results = vec![linear(1, Activation::SwiGlu), linear(5, Activation::GeGlu)];
    for tile in [Tile::Short, tile] {
        crate::set_tiling(device, Tiling { tile, is_for_all_sizes: true });
        results.push(linear(many_rows, Activation::Gelu));
    }
    for (rows, kind) in [(1, Norm::Rms), (5, Norm::Layer)] {
        let x = ops::norm(kind, &random_rows(rows, inputs, device), &gains, Some(&gains), 1e-5);
        results.extend([ops::linear(&x, &matrix, None, Activation::Identity, None), x]);
    }
    let taps = Taps { first: -3, outputs: 5, count: 17, dilation: 2, negative_slope: 0.1 };
    let signal = random_rows(30, inputs / taps.count, device);
    results.push(ops::conv1d(&signal, taps, &matrix, Some(&bias), Activation::GatedTanh, None));
    let embedded = ops::embed(&matrix, &[71, 5], None, Some(&random_rows(2, inputs, device)));
    let results = results.into_iter().map(|result| matmul(result, precision));
    results.chain([case("the embedding", embedded)]).collect()
}

/// Attention's output is also given to matrices of each of `precisions`, which merge its splits.
fn pages(
    PageLayout { shape, precision }: PageLayout,
    precisions: &[Precision],
    device: &Device,
) -> Vec<Case> {
    let shape = HeadShape { heads: 2, group: 2, ..shape };
    let (keys, columns) = (33 * PAGE + 3, shape.query_columns() + 2 * shape.columns());
    let (mut store, mut table) =
        (KvStore::new(shape, precision, 35, device), Vec::from_iter(0..34));
    // Scores this large pick out a few keys, so that a wrong one shows.
    let sharp = |rows: usize| {
        upload(noise(rows * columns).iter().map(|it| 2.0 * it).collect(), columns, device)
    };
    let rotary = Rotary { interleaved: false, epsilon: 1e-6 };
    let turn = |store: &mut KvStore, slots: &[u32]| {
        let qkv = sharp(slots.len());
        if shape.width < 2 {
            ops::store_kv(store, &qkv, slots);
            return qkv;
        }
        ops::rotate_and_store(
            store,
            &qkv,
            slots,
            rotary,
            &random_rows(slots.len(), shape.width / 2 * 2, device),
            None,
        )
    };
    let queries = turn(&mut store, &Vec::from_iter(0..keys as u32));
    ops::store_kv(&mut store, &sharp(2), &[1, 2 * PAGE as u32]);
    ops::copy_page(&mut store, 1, 34);
    table[1] = 34;
    let sequence = |rows, keys: usize| Attending {
        rows,
        pages: &table[..keys.div_ceil(PAGE)],
        keys,
        mask: Mask::Causal,
    };
    let first = |rows: usize| ops::gather(&queries, &Vec::from_iter((0..rows as u32).map(Some)), 1);
    let ragged = [sequence(1, keys), sequence(34, 4 * PAGE + 3)];
    let sliding = ragged.map(|sequence| Attending { mask: Mask::SlidingWindow(20), ..sequence });
    let mut cases = vec![
        case("attention", ops::attention(&first(35), &store, &ragged)),
        case("attention", ops::attention(&first(35), &store, &sliding)),
        case("attention", ops::attention(&first(2), &store, &[sequence(2, keys)])),
        case("attention scores", ops::attention_scores(&first(2), &store, 1, sequence(2, 70))),
    ];
    let newest = turn(&mut store, &[keys as u32]);
    cases.push(case("attention", ops::attention(&newest, &store, &[sequence(1, keys + 1)])));
    for &precision in precisions {
        let matrix = random_matrix(8, shape.query_columns(), precision, device);
        for rows in [1, 2] {
            let attended = ops::attention(&first(rows), &store, &[sequence(rows, 5 * PAGE)]);
            cases.push(matmul(
                ops::linear(&attended, &matrix, None, Activation::Identity, None),
                precision,
            ));
        }
    }
    cases
}

fn conv_state(device: &Device) -> Vec<Case> {
    let channels = 200;
    let mut store = KvStore::new(HeadShape::conv_state(channels), Precision::F32, 2, device);
    let (bcx, weight) = (random_rows(2, 3 * channels, device), random_rows(3, channels, device));
    let first = ops::short_conv(&mut store, &bcx, &weight, &[None, Some(0), Some(0), Some(1)]);
    ops::copy_page(&mut store, 0, 1);
    let slots = [1, 2, 2, 3].map(|position| Some(PAGE as u32 + position));
    let next = ops::short_conv(&mut store, &bcx, &weight, &slots);
    [first, next].map(|result| case("the short convolution", result)).into()
}

fn others(device: &Device) -> Vec<Case> {
    // More than one chunk of the vocabulary.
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
    let logits = upload(logits, vocabulary, device);
    let chosen = ops::choose(logits.clone(), &rules, None);
    // A step that is queued before the first is read.
    let next = ops::choose(logits, &rules, Some(&chosen.pending([0, 1, 0].into_iter(), 1)));
    let patches = Patches { frequencies: 5, kernel: [3, 3], stride: 2, first: -1, times: 2 };
    let [image, filters, qkv, positions, biases] =
        [[20, 70], [10, 70], [70, 36], [141, 12], [4, 6]]
            .map(|it| random_rows(it[0], it[1], device));
    vec![
        case(
            "the depthwise convolution",
            ops::depthwise_conv(&image, patches, &filters, Activation::Silu),
        ),
        case("Transformer-XL attention", ops::xl_attention(&qkv, &positions, &biases)),
        case("the layer norm", ops::norm(Norm::Layer, &x, &gains, Some(&gains), 1e-5)),
        case("the RMS norm", ops::norm_and_add(Norm::Rms, &x, &gains, None, 1e-5, Some(&x))),
        case("gathering", ops::gather(&x, &[Some(2), None], 2)),
        case("relative attention", ops::relative_attention(&qkv, &random_rows(10, 6, device))),
        case("the choice of tokens", chosen.picks),
        case("the choice of tokens", next.picks),
    ]
}

fn cases(residents: &[Resident], tiling: Tiling, device: &Device) -> Vec<Case> {
    let precisions = Vec::from_iter(residents.iter().filter_map(|resident| match resident {
        Resident::Weights(precision) => Some(*precision),
        Resident::Pages(_) => None,
    }));
    let own = residents.iter().flat_map(|&resident| match resident {
        Resident::Weights(precision) => weights(precision, tiling.tile, device),
        Resident::Pages(layout) if layout.shape.is_conv_state() => conv_state(device),
        Resident::Pages(layout) => pages(layout, &precisions, device),
    });
    let all = own.chain(others(device)).collect();
    crate::set_tiling(device, tiling);
    all
}

/// Compiles, side by side, the shaders that `work` would launch.
async fn compile<T>(device: &Device, work: impl FnOnce() -> T) -> Result<(), DeviceError> {
    with(device, |gpu| {
        gpu.submit();
        gpu.recorder.missing = Some(Vec::new());
    });
    drop(work());
    let started = with(device, |gpu| {
        gpu.submit();
        let missing = gpu.recorder.missing.take().into_iter().flatten();
        let started = missing.map(|shader| gpu.recorder.pipelines.start(shader));
        Vec::from_iter(started.map(|(program, promise)| (program, JsFuture::from(promise))))
    });
    for (program, compiled) in started {
        let compiled = compiled.await;
        with(device, |gpu| match compiled {
            Ok(pipeline) => {
                gpu.recorder.pipelines.finish(&program, pipeline);
                Ok(())
            }
            Err(error) => Err(gpu.health.fail(refusal(&error))),
        })?;
    }
    Ok(())
}

pub async fn precompile(device: &Device, precision: Precision) -> Result<(), DeviceError> {
    let tiling = with(device, |gpu| gpu.tiling);
    compile(device, || cases(&[Resident::Weights(precision)], tiling, device)).await
}

pub async fn self_check(device: &Device) -> Result<(), DeviceError> {
    let (residents, tiling) = with(device, |gpu| (gpu.residents.clone(), gpu.tiling));
    let cpu = Device::flex();
    let cases = |device| cases(&residents, tiling, device);
    compile(device, || cases(device)).await?;
    let readings = Vec::from_iter(cases(device).into_iter().map(|it| download(it.result)));
    for (reading, known) in readings.into_iter().zip(cases(&cpu)) {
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
