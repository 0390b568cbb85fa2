//! A linear layer in 16-bit integers, for one row at a time.

use bytemuck::cast;
use wide::{f32x4, i16x8, i32x4};

/// Vectors of four outputs that are summed together.
const TILE: usize = 8;
const TILE_OUTPUTS: usize = 4 * TILE;

pub struct Linear {
    /// For each tile and each pair of inputs, the two weights of each output.
    weights: Vec<[i16x8; TILE]>,
    scales: Vec<f32>,
    bias: Vec<f32>,
}

impl Linear {
    /// Takes one layer from the start of `packed`, which `build.rs` wrote.
    pub fn read(packed: &mut &[u8], inputs: usize, outputs: usize) -> Self {
        let bytes = usize::from(*packed.split_off_first().expect("the layer is there"));
        let pairs = inputs.div_ceil(2);
        let mut weights = vec![[[0i16; 8]; TILE]; outputs.div_ceil(TILE_OUTPUTS) * pairs];
        let (mut bias, mut scales) = (Vec::new(), Vec::new());
        for output in 0..outputs {
            let row = packed.split_off(..8 + inputs * bytes).expect("the layer is whole");
            let floats = row.as_chunks().0;
            bias.push(f32::from_le_bytes(floats[0]));
            scales.push(f32::from_le_bytes(floats[1]));
            for (input, weight) in row[8..].chunks(bytes).enumerate() {
                let tile = &mut weights[output / TILE_OUTPUTS * pairs + input / 2];
                tile[output / 4 % TILE][output % 4 * 2 + input % 2] = match *weight {
                    [low, high] => i16::from_le_bytes([low, high]),
                    _ => weight[0].cast_signed().into(),
                };
            }
        }
        Self { weights: weights.into_iter().map(cast).collect(), scales, bias }
    }

    pub fn forward(&self, input: &[f32]) -> Vec<f32> {
        let (fours, rest) = input.as_chunks::<4>();
        let mut last = [0.0; 4];
        last[..rest.len()].copy_from_slice(rest);
        let fours = fours.iter().chain([&last]).map(|&four| f32x4::from_array(four));
        let top = fours.clone().fold(f32x4::splat(1e-20), |top, four| top.fast_max(four.abs()));
        let step = top.reduce_max() / f32::from(i16::MAX);

        // Padding and rectifiers leave many pairs of zeros, which are skipped.
        let mut pairs = Vec::with_capacity(input.len().div_ceil(2));
        for (index, four) in fours.enumerate() {
            let [a, b, c, d] = (four * step.recip()).fast_round_int().to_array().map(|x| x as i16);
            for (index, pair) in [(2 * index, [a, b]), (2 * index + 1, [c, d])] {
                if pair != [0; 2] {
                    pairs.push((index, cast::<_, i32>(pair)));
                }
            }
        }

        let mut output = Vec::with_capacity(self.bias.len().next_multiple_of(TILE_OUTPUTS));
        for tile in self.weights.chunks_exact(input.len().div_ceil(2)) {
            let mut sums = [i32x4::ZERO; TILE];
            for &(index, pair) in &pairs {
                let pair: i16x8 = cast(i32x4::splat(pair));
                for (sum, weights) in sums.iter_mut().zip(&tile[index]) {
                    *sum += weights.dot(pair);
                }
            }
            output.extend(cast::<_, [f32; TILE_OUTPUTS]>(sums.map(f32x4::from_i32x4)));
        }
        output.truncate(self.bias.len());
        for ((value, scale), bias) in output.iter_mut().zip(&self.scales).zip(&self.bias) {
            *value = *value * step * scale + bias;
        }
        output
    }
}
