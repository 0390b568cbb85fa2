//! The fused operations on burn's wgpu backend. Inputs stay in f32, and so does every sum.

mod launch;

use burn::backend::TensorMetadata;
use burn::backend::wgpu::{CubeBackend, CubeTensor};

use self::launch::{WORKGROUP, output, shader};
use crate::backend::{Fused, Maybe};
use crate::kv::{Attending, HeadShape, PageLayout};
use crate::matrix::MatrixLayout;
use crate::ops::{Activation, Norm, Rotary};

fn dims(x: &CubeTensor) -> [usize; 2] {
    x.shape().dims()
}

/// A shader's `Arguments`: sizes, then a list.
fn arguments(sizes: &[usize], list: impl IntoIterator<Item = u32>) -> Vec<u32> {
    sizes.iter().map(|&size| size as u32).chain(list).collect()
}

/// The `Matrix` of `matrix.wgsl`.
fn matrix(layout: MatrixLayout) -> [usize; 4] {
    [layout.outputs, layout.inputs, layout.panel_words(), layout.precision as usize]
}

/// The `Heads` of `kv.wgsl`, for the rows of `x`.
fn heads(shape: HeadShape, x: &CubeTensor) -> [usize; 6] {
    let [rows, stride] = dims(x);
    [shape.heads, shape.group, shape.width, shape.padded_width(), rows, stride]
}

// A shader that lacks an optional operand is bound to another in its place, and never reads it.
impl Fused for CubeBackend {
    fn linear(
        x: CubeTensor,
        words: CubeTensor,
        layout: MatrixLayout,
        bias: Maybe<Self>,
        activation: Activation,
        residual: Maybe<Self>,
    ) -> CubeTensor {
        let (rows, bias, residual) = (dims(&x)[0], bias.into_option(), residual.into_option());
        let rest =
            [rows as u32, bias.is_some().into(), activation as u32, residual.is_some().into()];
        shader!("matrix.wgsl", "linear.wgsl").launch(
            (rows.div_ceil(4) * layout.outputs.div_ceil(4)).div_ceil(WORKGROUP),
            &arguments(&matrix(layout), rest),
            output(&x, rows, activation.columns(layout.outputs)),
            &[&words, &x, bias.as_ref().unwrap_or(&x), residual.as_ref().unwrap_or(&x)],
        )
    }

    fn embed(
        words: CubeTensor,
        layout: MatrixLayout,
        outputs: &[u32],
        added: Maybe<Self>,
    ) -> CubeTensor {
        let (rows, added) = (outputs.len(), added.into_option());
        let rest = [rows as u32, added.is_some().into()].into_iter().chain(outputs.iter().copied());
        shader!("matrix.wgsl", "embed.wgsl").launch(
            (rows * layout.inputs).div_ceil(WORKGROUP),
            &arguments(&matrix(layout), rest),
            output(&words, rows, layout.inputs),
            &[&words, added.as_ref().unwrap_or(&words)],
        )
    }

    fn norm(
        x: CubeTensor,
        kind: Norm,
        weight: CubeTensor,
        bias: Maybe<Self>,
        epsilon: f32,
    ) -> CubeTensor {
        let ([rows, width], bias) = (dims(&x), bias.into_option());
        let rest = [(kind == Norm::Layer).into(), bias.is_some().into(), epsilon.to_bits()];
        shader!("norm.wgsl").launch(
            rows,
            &arguments(&[rows, width], rest),
            output(&x, rows, width),
            &[&x, &weight, bias.as_ref().unwrap_or(&x)],
        )
    }

    fn rotate(
        qkv: CubeTensor,
        Rotary { shape, interleaved, epsilon }: Rotary,
        angles: CubeTensor,
        gains: Maybe<Self>,
    ) -> CubeTensor {
        let ([rows, columns], gains) = (dims(&qkv), gains.into_option());
        let sizes =
            [rows, columns, shape.query_heads(), shape.heads, shape.width, dims(&angles)[1]];
        shader!("rotate.wgsl").launch(
            (rows * columns).div_ceil(WORKGROUP),
            &arguments(&sizes, [interleaved.into(), gains.is_some().into(), epsilon.to_bits()]),
            output(&qkv, rows, columns),
            &[&qkv, &angles, gains.as_ref().unwrap_or(&qkv)],
        )
    }

    fn gather(x: CubeTensor, rows: &[Option<u32>], group: usize) -> CubeTensor {
        let width = dims(&x)[1];
        shader!("gather.wgsl").launch(
            (rows.len() * width).div_ceil(WORKGROUP),
            &arguments(&[rows.len(), width], rows.iter().map(|row| row.unwrap_or(u32::MAX))),
            output(&x, rows.len() / group, width * group),
            &[&x],
        )
    }

    fn copy_row(x: CubeTensor, from: u32, to: u32) -> CubeTensor {
        let width = dims(&x)[1];
        let groups = width.div_ceil(WORKGROUP);
        shader!("copy_row.wgsl").launch(groups, &arguments(&[width], [from, to]), x, &[])
    }

    fn store_kv(
        pages: CubeTensor,
        PageLayout { shape, .. }: PageLayout,
        x: CubeTensor,
        slots: &[u32],
    ) -> CubeTensor {
        shader!("kv.wgsl", "store_kv.wgsl").launch(
            (slots.len() * shape.columns()).div_ceil(WORKGROUP),
            &arguments(&heads(shape, &x), slots.iter().copied()),
            pages,
            &[&x],
        )
    }

    fn attention(
        x: CubeTensor,
        pages: CubeTensor,
        PageLayout { shape, .. }: PageLayout,
        sequences: &[Attending],
    ) -> CubeTensor {
        let rows = dims(&x)[0];
        let (mut list, mut tables) = (Vec::with_capacity(2 * rows), Vec::new());
        for sequence in sequences {
            let table = (2 * rows + tables.len()) as u32;
            list.extend((0..sequence.rows).flat_map(|row| [sequence.visible(row) as u32, table]));
            tables.extend(sequence.pages);
        }
        shader!("kv.wgsl", "score.wgsl", "attention.wgsl").launch(
            rows * shape.query_heads(),
            &arguments(&heads(shape, &x), list.into_iter().chain(tables)),
            output(&x, rows, shape.query_columns()),
            &[&x, &pages],
        )
    }

    fn attention_scores(
        x: CubeTensor,
        pages: CubeTensor,
        PageLayout { shape, .. }: PageLayout,
        head: usize,
        sequence: Attending,
    ) -> CubeTensor {
        let list = [head as u32, sequence.keys as u32].into_iter();
        shader!("kv.wgsl", "score.wgsl", "attention_scores.wgsl").launch(
            (sequence.rows * sequence.keys).div_ceil(WORKGROUP),
            &arguments(&heads(shape, &x), list.chain(sequence.pages.iter().copied())),
            output(&x, sequence.rows, sequence.keys),
            &[&x, &pages],
        )
    }
}
