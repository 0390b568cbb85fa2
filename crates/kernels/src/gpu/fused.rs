//! The backend extension. Its simplest operations are launched here, and the others are passed on.

use burn::backend::wgpu::{CubeBackend, CubeTensor};

use super::attention::Turn;
use super::deferred::{Deferred, Normalize};
use super::pages::Operands;
use super::recorder::Launch;
use super::shaders::Shader;
use super::{adopt, dims, record, record_absorbing};
use crate::backend::{Fused, Maybe};
use crate::kv::PageLayout;
use crate::matrix::MatrixLayout;
use crate::{Activation, Attending, Norm, Patches, Rotary, Rule, Taps};

const GATHER_WORKGROUP: usize = 256;

fn optional(tensor: Maybe<CubeBackend>) -> Option<CubeTensor> {
    tensor.into_option().map(adopt)
}

impl Fused for CubeBackend {
    fn linear(
        x: CubeTensor,
        words: CubeTensor,
        layout: MatrixLayout,
        bias: Maybe<Self>,
        activation: Activation,
        residual: Maybe<Self>,
    ) -> CubeTensor {
        let (x, bias, residual) = (adopt(x), optional(bias), optional(residual));
        record_absorbing(&x, |gpu| {
            gpu.linear(&x, (&words, layout), bias.as_ref(), activation, residual.as_ref())
        })
    }

    fn conv1d(
        x: CubeTensor,
        taps: Taps,
        words: CubeTensor,
        layout: MatrixLayout,
        bias: Maybe<Self>,
        activation: Activation,
        residual: Maybe<Self>,
    ) -> CubeTensor {
        let ([length, width], x) = (dims(&x), adopt(x));
        let Taps { first, outputs, count, dilation, negative_slope } = taps;
        let (first, slope) = (first as usize, negative_slope.to_bits() as usize);
        let columns = record(&x, |gpu| {
            let out = gpu.memory.scratch(outputs, count * width);
            gpu.recorder.launch(Launch {
                shader: Shader::Taps,
                groups: (outputs * count * width).div_ceil(GATHER_WORKGROUP),
                arguments: &[length, width, first, outputs, count, dilation, slope],
                list: &[],
                buffers: &gpu.memory.buffers([Some(&out), Some(&x)]),
                multiplications: 0,
            });
            out
        });
        Self::linear(columns, words, layout, bias, activation, residual)
    }

    fn depthwise_conv(
        x: CubeTensor,
        patches: Patches,
        weight: CubeTensor,
        activation: Activation,
    ) -> CubeTensor {
        let ([rows, columns], channels) = (dims(&x), dims(&weight)[1]);
        let (x, weight, outputs) = (adopt(x), adopt(weight), patches.outputs());
        let Patches { frequencies, kernel: [tall, wide], stride, first, .. } = patches;
        let image = [rows / frequencies, frequencies, columns, channels];
        let filter = [tall, wide, stride, first as usize, outputs, activation as usize];
        record(&x, |gpu| {
            let out = gpu.memory.scratch(outputs, channels);
            gpu.recorder.launch(Launch {
                shader: Shader::Depthwise,
                groups: (outputs * channels).div_ceil(GATHER_WORKGROUP),
                arguments: &[&image[..], &filter].concat(),
                list: &[],
                buffers: &gpu.memory.buffers([Some(&out), Some(&x), Some(&weight)]),
                multiplications: outputs as u64 * (tall * wide * channels) as u64,
            });
            out
        })
    }

    fn embed(
        words: CubeTensor,
        layout: MatrixLayout,
        outputs: &[u32],
        history: Maybe<Self>,
        added: Maybe<Self>,
    ) -> CubeTensor {
        let (history, added) = (optional(history), optional(added));
        record(&words, |gpu| gpu.embed((&words, layout), outputs, history.as_ref(), added.as_ref()))
    }

    fn norm(
        x: CubeTensor,
        kind: Norm,
        weight: CubeTensor,
        bias: Maybe<Self>,
        epsilon: f32,
        residual: Maybe<Self>,
    ) -> CubeTensor {
        let ([rows, width], x, weight, bias) = (dims(&x), adopt(x), adopt(weight), optional(bias));
        let residual = optional(residual);
        record(&x, |gpu| {
            let out = gpu.memory.scratch(rows, width);
            let norm = Normalize { x: x.clone(), kind, weight, bias, epsilon, out: out.clone() };
            match residual {
                Some(residual) => gpu.normalize(&norm, Some(&residual)),
                None => gpu.deferred = Some(Deferred::Norm(norm)),
            }
            out
        })
    }

    fn short_conv(
        pages: CubeTensor,
        bcx: CubeTensor,
        weight: CubeTensor,
        slots: &[Option<u32>],
    ) -> (CubeTensor, CubeTensor) {
        let (bcx, weight) = (adopt(bcx), adopt(weight));
        let out = record(&pages, |gpu| gpu.short_conv(&pages, &bcx, &weight, slots));
        (pages, out)
    }

    fn gather(x: CubeTensor, rows: &[Option<u32>], group: usize) -> CubeTensor {
        let (width, x) = (dims(&x)[1], adopt(x));
        record(&x, |gpu| {
            let out = gpu.memory.scratch(rows.len() / group, width * group);
            gpu.recorder.launch(Launch {
                shader: Shader::Gather,
                groups: (rows.len() * width).div_ceil(GATHER_WORKGROUP),
                arguments: &[rows.len(), width],
                list: &Vec::from_iter(rows.iter().map(|row| row.unwrap_or(u32::MAX))),
                buffers: &gpu.memory.buffers([Some(&out), Some(&x)]),
                multiplications: 0,
            });
            out
        })
    }

    fn resize_pages(
        pages: CubeTensor,
        layout: PageLayout,
        kept: usize,
        capacity: usize,
    ) -> CubeTensor {
        record(&pages, |gpu| gpu.resize_pages(&pages, layout, kept, capacity))
    }

    fn copy_page(pages: CubeTensor, layout: PageLayout, from: u32, to: u32) -> CubeTensor {
        record(&pages, |gpu| gpu.copy_page(&pages, layout, from, to));
        pages
    }

    fn store_kv(pages: CubeTensor, layout: PageLayout, x: CubeTensor, slots: &[u32]) -> CubeTensor {
        let paged = Operands { pages: pages.clone(), layout, x: adopt(x) };
        record(&pages, |gpu| gpu.store(paged, slots, None));
        pages
    }

    fn rotate_and_store(
        pages: CubeTensor,
        layout: PageLayout,
        qkv: CubeTensor,
        slots: &[u32],
        rotary: Rotary,
        angles: CubeTensor,
        gains: Maybe<Self>,
    ) -> (CubeTensor, CubeTensor) {
        let paged = Operands { pages: pages.clone(), layout, x: adopt(qkv) };
        let turn = Turn { rotary, angles: adopt(angles), gains: optional(gains) };
        let queries = record(&pages, |gpu| gpu.store(paged, slots, Some(turn)));
        (pages, queries)
    }

    fn attention(
        x: CubeTensor,
        pages: CubeTensor,
        layout: PageLayout,
        sequences: &[Attending],
    ) -> CubeTensor {
        let paged = Operands { pages, layout, x: adopt(x) };
        record_absorbing(&paged.x, |gpu| gpu.attention(&paged, sequences))
    }

    fn relative_attention(qkv: CubeTensor, relative: CubeTensor) -> CubeTensor {
        let ([rows, columns], [distances, width]) = (dims(&qkv), dims(&relative));
        let (qkv, relative, heads) = (adopt(qkv), adopt(relative), columns / 3 / width);
        record(&qkv, |gpu| {
            let out = gpu.memory.scratch(rows, heads * width);
            gpu.recorder.launch(Launch {
                shader: Shader::RelativeAttention,
                groups: rows * heads,
                arguments: &[rows, heads, width, distances / 2],
                list: &[],
                buffers: &gpu.memory.buffers([Some(&out), Some(&qkv), Some(&relative)]),
                multiplications: (2 * rows * rows) as u64 * (heads * width) as u64,
            });
            out
        })
    }

    fn xl_attention(qkv: CubeTensor, positions: CubeTensor, biases: CubeTensor) -> CubeTensor {
        let (rows, [distances, columns], width) =
            (dims(&qkv)[0], dims(&positions), dims(&biases)[1]);
        let [qkv, positions, biases] = [qkv, positions, biases].map(adopt);
        record(&qkv, |gpu| {
            let out = gpu.memory.scratch(rows, columns);
            gpu.recorder.launch(Launch {
                shader: Shader::XlAttention,
                groups: rows * columns / width,
                arguments: &[rows, columns / width, width, distances / 2],
                list: &[],
                buffers: &gpu.memory.buffers([&out, &qkv, &positions, &biases].map(Some)),
                multiplications: (3 * rows * rows) as u64 * columns as u64,
            });
            out
        })
    }

    fn attention_scores(
        x: CubeTensor,
        pages: CubeTensor,
        layout: PageLayout,
        head: usize,
        sequence: Attending,
    ) -> CubeTensor {
        let paged = Operands { pages, layout, x: adopt(x) };
        record(&paged.x, |gpu| gpu.attention_scores(&paged, head, sequence))
    }

    fn choose(
        logits: CubeTensor,
        rules: &[Rule],
        earlier: Maybe<Self>,
        pending: usize,
    ) -> (CubeTensor, CubeTensor) {
        let (logits, earlier) = (adopt(logits), optional(earlier));
        record(&logits, |gpu| gpu.choose(&logits, rules, earlier.as_ref(), pending))
    }
}
