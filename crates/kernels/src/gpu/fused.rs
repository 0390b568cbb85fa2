//! The backend extension. Its two simplest operations are launched here, and the others are passed on.

use burn::backend::wgpu::{CubeBackend, CubeTensor};

use super::attention::Operands;
use super::recorder::Launch;
use super::shaders::Shader;
use super::{adopt, dims, record};
use crate::backend::{Fused, Maybe};
use crate::kv::PageLayout;
use crate::matrix::MatrixLayout;
use crate::{Activation, Attending, Norm, Rotary, Rule};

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
        record(&x, |gpu| {
            gpu.linear(&x, (&words, layout), bias.as_ref(), activation, residual.as_ref())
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
    ) -> CubeTensor {
        let ([rows, width], x, weight, bias) = (dims(&x), adopt(x), adopt(weight), optional(bias));
        record(&x, |gpu| {
            let out = gpu.memory.scratch(rows, width);
            gpu.recorder.launch(Launch {
                shader: Shader::Norm,
                groups: rows,
                arguments: &[
                    width,
                    (kind == Norm::Layer).into(),
                    bias.is_some().into(),
                    epsilon.to_bits() as usize,
                ],
                list: &[],
                writes: &[gpu.memory.buffer(&out)],
                reads: &[Some(&x), Some(&weight), bias.as_ref()]
                    .map(|it| it.map(|it| gpu.memory.buffer(it))),
                multiplications: 0,
            });
            out
        })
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
                writes: &[gpu.memory.buffer(&out)],
                reads: &[Some(gpu.memory.buffer(&x))],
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
        let x = adopt(x);
        record(&x, |gpu| gpu.store(Operands { pages: &pages, layout, x: &x }, slots, None));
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
        let (qkv, angles) = (adopt(qkv), adopt(angles));
        let (paged, gains) = (Operands { pages: &pages, layout, x: &qkv }, optional(gains));
        let queries =
            record(&qkv, |gpu| gpu.store(paged, slots, Some((rotary, &angles, gains.as_ref()))));
        (pages, queries)
    }

    fn attention(
        x: CubeTensor,
        pages: CubeTensor,
        layout: PageLayout,
        sequences: &[Attending],
    ) -> CubeTensor {
        let x = adopt(x);
        record(&x, |gpu| gpu.attention(Operands { pages: &pages, layout, x: &x }, sequences))
    }

    fn attention_scores(
        x: CubeTensor,
        pages: CubeTensor,
        layout: PageLayout,
        head: usize,
        sequence: Attending,
    ) -> CubeTensor {
        let x = adopt(x);
        record(&x, |gpu| {
            gpu.attention_scores(Operands { pages: &pages, layout, x: &x }, head, sequence)
        })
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
