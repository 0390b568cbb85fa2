//! Weight matrices, packed once at load into the layout that every kernel reads.
//!
//! Outputs are grouped into panels of [`PANEL`], so that one vector holds the weights of four
//! outputs and no kernel sums across lanes. In 32-bit words, a panel is:
//!
//! - `F32`: for each input, one word an output.
//! - `Q8`: for each block of 32 inputs, one header word an output, then eight steps of one word an
//!   output, each word holding the weights of four consecutive inputs.
//!
//! A header is the block's scale as an f32. The scale is an f16 value, which leaves the low 13 bits
//! free, and they hold the signed sum of the block's quants.

use burn::tensor::{Bytes, DType, Device, Int, Tensor, TensorData};
use sotto_formats::{BLOCK, Q8Block};
use wide::i32x4;

pub(crate) const PANEL: usize = 8;
/// Words of quants that one output has in a block.
pub(crate) const STEPS: usize = BLOCK / 4;
pub(crate) const SUM_BITS: u32 = 13;
pub(crate) const SUM_MASK: i32 = (1 << SUM_BITS) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    F32,
    Q8,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct MatrixLayout {
    pub outputs: usize,
    pub inputs: usize,
    pub precision: Precision,
}

impl MatrixLayout {
    pub fn panel_words(&self) -> usize {
        match self.precision {
            Precision::F32 => PANEL * self.inputs,
            Precision::Q8 => PANEL * self.inputs.div_ceil(BLOCK) * (1 + STEPS),
        }
    }

    /// The index of an output's first word. Its later words follow [`PANEL`] apart.
    fn first_word(&self, output: usize) -> usize {
        output / PANEL * self.panel_words() + output % PANEL
    }

    /// Writes the weights of one output to `row`.
    pub fn unpack(&self, words: &[i32], output: usize, row: &mut [f32]) {
        let word = |index: usize| words[self.first_word(output) + index * PANEL];
        for (input, value) in row.iter_mut().enumerate() {
            *value = match self.precision {
                Precision::F32 => f32::from_bits(word(input) as u32),
                Precision::Q8 => {
                    let header = input / BLOCK * (1 + STEPS);
                    let scale = f32::from_bits((word(header) & !SUM_MASK) as u32);
                    let quants = word(header + 1 + input % BLOCK / 4).to_le_bytes();
                    scale * f32::from(quants[input % 4] as i8)
                }
            };
        }
    }
}

/// A packed `[outputs, inputs]` weight on a device.
#[derive(Clone, Debug)]
pub struct Matrix {
    pub(crate) words: Tensor<1, Int>,
    pub(crate) layout: MatrixLayout,
}

/// Packs a matrix from rows that arrive a few at a time.
pub struct MatrixBuilder {
    layout: MatrixLayout,
    /// Held as vectors so that no load of one straddles a cache line.
    words: Vec<i32x4>,
    /// Rows arrive as this many runs, which take turns in the matrix.
    runs: usize,
    filled: usize,
}

impl MatrixBuilder {
    pub fn new(outputs: usize, inputs: usize, precision: Precision) -> Self {
        let layout = MatrixLayout { outputs, inputs, precision };
        let words = vec![i32x4::ZERO; outputs.div_ceil(PANEL) * layout.panel_words() / 4];
        Self { layout, words, runs: 1, filled: 0 }
    }

    /// The first half of the rows become the even outputs, and the second half the odd ones.
    pub fn paired(self) -> Self {
        assert!(self.layout.outputs.is_multiple_of(2));
        Self { runs: 2, ..self }
    }

    /// Appends whole rows of `inputs` values.
    pub fn push_rows(&mut self, rows: &[f32]) {
        for row in rows.chunks_exact(self.layout.inputs) {
            match self.layout.precision {
                Precision::F32 => {
                    let words = self.next_row();
                    for (input, value) in row.iter().enumerate() {
                        words[input * PANEL] = value.to_bits() as i32;
                    }
                }
                Precision::Q8 => self.push_row(row.chunks(BLOCK).map(Q8Block::quantise)),
            }
        }
    }

    /// Appends whole rows that are already quantised, to a matrix of [`Precision::Q8`].
    pub fn push_blocks(&mut self, rows: &[Q8Block]) {
        assert_eq!(self.layout.precision, Precision::Q8);
        for row in rows.chunks_exact(self.layout.inputs.div_ceil(BLOCK)) {
            self.push_row(row.iter().copied());
        }
    }

    fn push_row(&mut self, blocks: impl Iterator<Item = Q8Block>) {
        for (block, words) in blocks.zip(self.next_row().chunks_mut((1 + STEPS) * PANEL)) {
            pack_block(&block, words);
        }
    }

    /// The words from the next row's first on.
    fn next_row(&mut self) -> &mut [i32] {
        let run = self.layout.outputs / self.runs;
        let output = self.filled % run * self.runs + self.filled / run;
        self.filled += 1;
        &mut bytemuck::cast_slice_mut(&mut self.words)[self.layout.first_word(output)..]
    }

    pub fn finish(self, device: &Device) -> Matrix {
        assert_eq!(self.filled, self.layout.outputs, "every row is pushed");
        let shape = [self.words.len() * 4];
        let data = TensorData::from_bytes(Bytes::from_elems(self.words), shape, DType::I32);
        Matrix { words: Tensor::from_data(data, (device, DType::I32)), layout: self.layout }
    }
}

/// Writes one output's block to every [`PANEL`]th word.
pub(crate) fn pack_block(block: &Q8Block, words: &mut [i32]) {
    let sum: i32 = block.quants.iter().map(|&quant| i32::from(quant)).sum();
    words[0] = block.scale.to_f32().to_bits() as i32 | (sum & SUM_MASK);
    let steps: [i32; STEPS] = bytemuck::cast(block.quants);
    for (step, word) in steps.into_iter().enumerate() {
        words[(1 + step) * PANEL] = word;
    }
}
