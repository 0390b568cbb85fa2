//! The operations that read packed weights. A matrix that is split takes a launch for each part.

use burn::backend::wgpu::CubeTensor;

use super::deferred::Deferred;
use super::memory::{Part, is_same, shares_buffer};
use super::recorder::Launch;
use super::shaders::{Input, Shader};
use super::{Gpu, dims};
use crate::matrix::{GROUP, MatrixLayout, PANEL};
use crate::{Activation, Precision, Tile, Tiling};

/// Up to this many rows are taken a few at a time. More would fill over half of a short tile.
pub const FEW_ROWS: usize = 16;
const ROWS_TOGETHER: usize = 4;
const TILE_OUTPUTS: usize = 64;
/// Fewer tall tiles than this would leave much of a GPU idle.
const ENOUGH_TILES: usize = 48;
/// Each workgroup repeats an absorbed operation, which over a vocabulary costs more than a launch.
const MOST_ABSORBING_OUTPUTS: usize = 32_768;
const WORKGROUP: usize = 64;
/// What `levels.wgsl` makes of a block.
const LEVEL_WORDS: usize = 12;

/// The arguments that `matrix.wgsl` reads.
fn matrix(layout: MatrixLayout, part: &Part) -> [usize; 4] {
    [layout.inputs, layout.panel_words(), part.units.start * GROUP, part.units.len() * GROUP / 4]
}

impl Gpu {
    pub(super) fn linear(
        &mut self,
        x: &CubeTensor,
        (words, layout): (&CubeTensor, MatrixLayout),
        bias: Option<&CubeTensor>,
        activation: Activation,
        residual: Option<&CubeTensor>,
    ) -> CubeTensor {
        let (rows, precision) = (dims(x)[0], layout.precision);
        let absorbed = self.absorb(|deferred| {
            let fits = match deferred {
                Deferred::Norm(norm) => is_same(&norm.out, x) && residual.is_none(),
                Deferred::Merge(merge) => {
                    is_same(&merge.out, x)
                        && merge.width.is_multiple_of(4)
                        && !residual.is_some_and(|it| shares_buffer(it, x))
                }
                Deferred::Store(_) => false,
            };
            fits && rows <= FEW_ROWS
                && layout.outputs <= MOST_ABSORBING_OUTPUTS
                && !bias.is_some_and(|it| shares_buffer(it, x))
        });
        let tile = (rows > FEW_ROWS).then(|| self.tile(rows, layout));
        let levels = (tile == Some(Tile::Packed)).then(|| self.levels(x, layout));
        let out = self.memory.scratch(rows, activation.columns(layout.outputs));
        let mut arguments = vec![
            layout.outputs,
            rows,
            bias.is_some().into(),
            activation as usize,
            residual.is_some().into(),
        ];
        let (input, operands) = match &absorbed {
            Some(Deferred::Norm(norm)) => {
                arguments.extend(norm.arguments());
                (
                    Input::Normed,
                    vec![Some(&norm.x), bias, norm.bias.as_ref(), Some(x), Some(&norm.weight)],
                )
            }
            Some(Deferred::Merge(merge)) => {
                arguments.extend([0, 0, 0, merge.splits, merge.width / 4]);
                (Input::Partials, vec![Some(&merge.partials), bias, residual, Some(x)])
            }
            _ => (Input::Plain, vec![Some(levels.as_ref().unwrap_or(x)), bias, residual]),
        };
        let together = if rows == 1 { 1 } else { ROWS_TOGETHER };
        let (shader, [band, span]) = match tile {
            Some(tile) => (Shader::LinearTile(precision, tile), [tile.rows(), TILE_OUTPUTS]),
            None => (Shader::LinearRows(precision, together, input), [together, PANEL]),
        };
        for part in self.memory.parts(words) {
            let mut buffers = vec![Some(self.memory.buffer(&out)), Some(&part.buffer)];
            buffers.extend(operands.iter().map(|it| it.map(|it| self.memory.buffer(it))));
            let outputs = part.units.len() * GROUP;
            self.recorder.launch(Launch {
                shader,
                groups: rows.div_ceil(band) * outputs.div_ceil(span),
                arguments: &[&matrix(layout, part)[..], &arguments].concat(),
                list: &[],
                buffers: &buffers,
                multiplications: (rows * layout.inputs) as u64 * outputs as u64,
            });
        }
        out
    }

    fn tile(&self, rows: usize, layout: MatrixLayout) -> Tile {
        let Tiling { tile, is_for_all_sizes } = self.tiling;
        let tiles = rows.div_ceil(tile.rows()) * layout.outputs.div_ceil(TILE_OUTPUTS);
        let can_pack = self.features.has_packed_dot
            && matches!(layout.precision, Precision::Q8 | Precision::Q4);
        match tile {
            _ if !is_for_all_sizes && (rows <= Tile::Short.rows() || tiles < ENOUGH_TILES) => {
                Tile::Short
            }
            Tile::Packed if !can_pack => Tile::Tall,
            tile => tile,
        }
    }

    fn levels(&mut self, x: &CubeTensor, layout: MatrixLayout) -> CubeTensor {
        let rows = dims(x)[0];
        let out = self.memory.scratch(rows, layout.blocks() * LEVEL_WORDS);
        self.recorder.launch(Launch {
            shader: Shader::Levels,
            groups: (rows * layout.blocks()).div_ceil(WORKGROUP),
            arguments: &[rows, layout.inputs],
            list: &[],
            buffers: &self.memory.buffers([Some(&out), Some(x)]),
            multiplications: 0,
        });
        out
    }

    pub(super) fn embed(
        &mut self,
        (words, layout): (&CubeTensor, MatrixLayout),
        tokens: &[u32],
        history: Option<&CubeTensor>,
        added: Option<&CubeTensor>,
    ) -> CubeTensor {
        let out = self.memory.scratch(tokens.len(), layout.inputs);
        let [history, added] = self.memory.buffers([history, added]);
        let rest = [tokens.len(), history.is_some().into(), added.is_some().into()];
        for part in self.memory.parts(words) {
            self.recorder.launch(Launch {
                shader: Shader::Embed(layout.precision),
                groups: (tokens.len() * layout.inputs.div_ceil(8)).div_ceil(WORKGROUP),
                arguments: &[&matrix(layout, part)[..], &rest].concat(),
                list: tokens,
                buffers: &[Some(self.memory.buffer(&out)), Some(&part.buffer), history, added],
                multiplications: 0,
            });
        }
        out
    }
}
