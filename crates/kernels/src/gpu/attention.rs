//! The operations on pages. A store's units are its heads, and each part takes a launch of its own.

use burn::backend::wgpu::CubeTensor;
use burn::tensor::DType;

use super::memory::Part;
use super::recorder::Launch;
use super::shaders::{Heads, Shader};
use super::{Gpu, Resident, dims};
use crate::kv::PageLayout;
use crate::{Attending, Rotary};

/// A sequence with up to this many rows gets a workgroup for each.
pub const FEW_QUERIES: usize = 8;
const TILE_ROWS: usize = 32;
const WORKGROUP: usize = 64;
/// The size of `attention.wgsl`'s `Band`.
const BAND_WORDS: usize = 5;

/// A store, and the rows that an operation brings to it.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub pages: &'a CubeTensor,
    pub layout: PageLayout,
    pub x: &'a CubeTensor,
}

impl Operands<'_> {
    fn heads(&self) -> Heads {
        let (precision, width) = (self.layout.precision, self.layout.shape.width);
        Heads { precision, width, is_aligned: (width | dims(self.x)[1]).is_multiple_of(4) }
    }

    /// The arguments of `pages.wgsl`, up to those for rotary embedding.
    fn arguments(&self, part: &Part) -> [usize; 7] {
        let ([rows, stride], shape) = (dims(self.x), self.layout.shape);
        [
            part.units.start,
            part.units.len(),
            dims(self.pages)[0],
            shape.heads,
            shape.group,
            rows,
            stride,
        ]
    }
}

/// Cuts the rows of the `wanted` sequences into bands. Gives their number, and the shader's list.
fn bands(
    sequences: &[Attending],
    height: usize,
    wanted: impl Fn(&Attending) -> bool,
) -> (usize, Vec<u32>) {
    let count: usize =
        sequences.iter().filter(|it| wanted(it)).map(|it| it.rows.div_ceil(height)).sum();
    let (mut list, mut tables, mut first_row) = (Vec::new(), Vec::new(), 0);
    for sequence in sequences {
        if wanted(sequence) {
            let (table, slope) = (BAND_WORDS * count + tables.len(), sequence.causal.into());
            for row in (0..sequence.rows).step_by(height) {
                let band = [
                    first_row + row,
                    height.min(sequence.rows - row),
                    sequence.visible(row),
                    slope,
                    table,
                ];
                list.extend(band.map(|word| word as u32));
            }
            tables.extend(sequence.pages);
        }
        first_row += sequence.rows;
    }
    (count, [list, tables].concat())
}

impl Gpu {
    pub(super) fn resize_pages(
        &mut self,
        old: &CubeTensor,
        layout: PageLayout,
        kept: usize,
        capacity: usize,
    ) -> CubeTensor {
        self.note(Resident::Pages(layout));
        self.sweep();
        let (heads, page) = (layout.shape.heads, layout.gpu_head_bytes());
        let new =
            self.memory.lasting(&[capacity, heads * page / 4], DType::F32, heads, capacity * page);
        for head in (0..heads).filter(|_| kept > 0) {
            let place = |pages| {
                let part = part_with(self.memory.parts(pages), head);
                (&part.buffer, (head - part.units.start) * dims(pages)[0] * page)
            };
            self.recorder.copy(place(old), place(&new), kept * page);
        }
        new
    }

    pub(super) fn copy_page(&mut self, pages: &CubeTensor, layout: PageLayout, from: u32, to: u32) {
        let paged = Operands { pages, layout, x: pages };
        for part in self.memory.parts(pages) {
            self.recorder.launch(Launch {
                shader: Shader::CopyPage(paged.heads()),
                groups: part.units.len(),
                arguments: &paged.arguments(part),
                list: &[from, to],
                writes: &[&part.buffer],
                reads: &[],
                multiplications: 0,
            });
        }
    }

    /// Gives the queries, if they turn.
    pub(super) fn store(
        &mut self,
        paged: Operands,
        slots: &[u32],
        turn: Option<(Rotary, &CubeTensor, Option<&CubeTensor>)>,
    ) -> CubeTensor {
        let shape = paged.layout.shape;
        let out = self.memory.scratch(slots.len(), turn.map_or(1, |_| shape.query_columns()));
        let rest = turn.map_or([0; 4], |(rotary, angles, gains)| {
            [
                dims(angles)[1],
                rotary.interleaved.into(),
                gains.is_some().into(),
                rotary.epsilon.to_bits() as usize,
            ]
        });
        let operands = [Some(paged.x), turn.map(|turn| turn.1), turn.and_then(|turn| turn.2)];
        let members = 2 + turn.map_or(0, |_| shape.group);
        for part in self.memory.parts(paged.pages) {
            let invocations = slots.len() * part.units.len() * members * shape.width.div_ceil(4);
            self.recorder.launch(Launch {
                shader: Shader::Store(paged.heads()),
                groups: invocations.div_ceil(WORKGROUP),
                arguments: &[&paged.arguments(part)[..], &rest].concat(),
                list: slots,
                writes: &[&part.buffer, self.memory.buffer(&out)],
                reads: &operands.map(|it| it.map(|it| self.memory.buffer(it))),
                multiplications: 0,
            });
        }
        out
    }

    pub(super) fn attention(&mut self, paged: Operands, sequences: &[Attending]) -> CubeTensor {
        let shape = paged.layout.shape;
        let out = self.memory.scratch(dims(paged.x)[0], shape.query_columns());
        let forms = [
            (Shader::AttentionRow(paged.heads()), 1),
            (Shader::AttentionTile(paged.heads()), TILE_ROWS),
        ];
        for (shader, height) in forms {
            let wanted = |sequence: &Attending| (sequence.rows <= FEW_QUERIES) == (height == 1);
            let (count, list) = bands(sequences, height, wanted);
            let scores: u64 = sequences
                .iter()
                .filter(|it| wanted(it))
                .map(|it| it.rows as u64 * it.keys as u64)
                .sum();
            for part in self.memory.parts(paged.pages).iter().filter(|_| count > 0) {
                let heads = part.units.len() * shape.group;
                self.recorder.launch(Launch {
                    shader,
                    groups: count * heads,
                    arguments: &paged.arguments(part),
                    list: &list,
                    writes: &[self.memory.buffer(&out)],
                    reads: &[Some(self.memory.buffer(paged.x)), Some(&part.buffer)],
                    multiplications: scores * (2 * heads * shape.width) as u64,
                });
            }
        }
        out
    }

    pub(super) fn attention_scores(
        &mut self,
        paged: Operands,
        head: usize,
        sequence: Attending,
    ) -> CubeTensor {
        let (Attending { rows, keys, pages, .. }, group) = (sequence, paged.layout.shape.group);
        let out = self.memory.scratch(rows, keys);
        let part = part_with(self.memory.parts(paged.pages), head / group);
        let start = [0, rows, keys, 0, BAND_WORDS + 1, head - part.units.start * group];
        self.recorder.launch(Launch {
            shader: Shader::AttentionScores(paged.heads()),
            groups: (rows * keys).div_ceil(WORKGROUP),
            arguments: &paged.arguments(part),
            list: &[&start.map(|word| word as u32), pages].concat(),
            writes: &[self.memory.buffer(&out)],
            reads: &[Some(self.memory.buffer(paged.x)), Some(&part.buffer)],
            multiplications: 0,
        });
        out
    }
}

fn part_with(parts: &[Part], head: usize) -> &Part {
    parts.iter().find(|part| part.units.contains(&head)).expect("the store has that head")
}
