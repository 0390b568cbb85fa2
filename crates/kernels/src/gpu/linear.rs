//! The operations that read packed weights. A matrix that is split takes a launch for each part.

use burn::backend::wgpu::CubeTensor;

use super::memory::Part;
use super::recorder::Launch;
use super::shaders::Shader;
use super::{Gpu, dims};
use crate::matrix::{GROUP, MatrixLayout, PANEL};
use crate::{Activation, Precision};

/// Up to this many rows are taken a few at a time. More would leave less than three quarters of a
/// tile empty.
pub const FEW_ROWS: usize = 16;
const ROWS_TOGETHER: usize = 4;
/// A tile's rows, and its outputs.
const TILE: usize = 64;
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
        let is_packed =
            self.features.has_packed_dot && matches!(precision, Precision::Q8 | Precision::Q4);
        let (shader, [band, span]) = match rows {
            1 => (Shader::LinearRows(precision, 1), [1, PANEL]),
            ..=FEW_ROWS => (Shader::LinearRows(precision, ROWS_TOGETHER), [ROWS_TOGETHER, PANEL]),
            _ if is_packed => (Shader::LinearPackedTile(precision), [TILE; 2]),
            _ => (Shader::LinearTile(precision), [TILE; 2]),
        };
        let levels = matches!(shader, Shader::LinearPackedTile(_)).then(|| self.levels(x, layout));
        let out = self.memory.scratch(rows, activation.columns(layout.outputs));
        let operands = [Some(levels.as_ref().unwrap_or(x)), bias, residual];
        let [x, bias, residual] = operands.map(|it| it.map(|it| self.memory.buffer(it)));
        let rest = [
            layout.outputs,
            rows,
            bias.is_some().into(),
            activation as usize,
            residual.is_some().into(),
        ];
        for part in self.memory.parts(words) {
            let outputs = part.units.len() * GROUP;
            self.recorder.launch(Launch {
                shader,
                groups: rows.div_ceil(band) * outputs.div_ceil(span),
                arguments: &[&matrix(layout, part)[..], &rest].concat(),
                list: &[],
                writes: &[self.memory.buffer(&out)],
                reads: &[Some(&part.buffer), x, bias, residual],
                multiplications: (rows * layout.inputs) as u64 * outputs as u64,
            });
        }
        out
    }

    fn levels(&mut self, x: &CubeTensor, layout: MatrixLayout) -> CubeTensor {
        let rows = dims(x)[0];
        let out = self.memory.scratch(rows, layout.blocks() * LEVEL_WORDS);
        self.recorder.launch(Launch {
            shader: Shader::Levels,
            groups: (rows * layout.blocks()).div_ceil(WORKGROUP),
            arguments: &[rows, layout.inputs],
            list: &[],
            writes: &[self.memory.buffer(&out)],
            reads: &[Some(self.memory.buffer(x))],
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
        let [history, added] = [history, added].map(|it| it.map(|it| self.memory.buffer(it)));
        let rest = [tokens.len(), history.is_some().into(), added.is_some().into()];
        for part in self.memory.parts(words) {
            self.recorder.launch(Launch {
                shader: Shader::Embed(layout.precision),
                groups: (tokens.len() * layout.inputs.div_ceil(8)).div_ceil(WORKGROUP),
                arguments: &[&matrix(layout, part)[..], &rest].concat(),
                list: tokens,
                writes: &[self.memory.buffer(&out)],
                reads: &[Some(&part.buffer), history, added],
                multiplications: 0,
            });
        }
        out
    }
}
