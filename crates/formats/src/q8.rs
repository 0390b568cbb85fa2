use half::f16;

/// Values that share one scale.
pub const BLOCK: usize = 32;

/// 32 weights as `scale * quants[i]`: the values of GGUF's Q8_0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Q8Block {
    pub scale: f16,
    pub quants: [i8; BLOCK],
}

impl Q8Block {
    /// Quantises up to [`BLOCK`] values. Missing ones are zero.
    pub fn quantise(values: &[f32]) -> Self {
        // The bits of non-negative floats order as integers do, and an integer maximum vectorises.
        let largest = values.iter().map(|v| v.abs().to_bits()).max().unwrap_or(0);
        let scale = f32::from_bits(largest) / 127.0;
        let inverse = if scale.is_normal() { 1.0 / scale } else { 0.0 };
        let mut quants = [0; BLOCK];
        for (quant, value) in quants.iter_mut().zip(values) {
            *quant = (value * inverse).round_ties_even() as i32 as i8;
        }
        Self { scale: f16::from_f32(scale), quants }
    }

    pub fn dequantise(&self) -> [f32; BLOCK] {
        let scale = self.scale.to_f32();
        self.quants.map(|quant| scale * f32::from(quant))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_is_about_half_a_step() {
        let values: Vec<f32> = (0..BLOCK).map(|i| (i as f32 * 1.7).sin() * 3.0).collect();
        let block = Q8Block::quantise(&values);
        assert_eq!(block.quants.iter().map(|q| q.abs()).max(), Some(127));
        for (value, restored) in values.iter().zip(block.dequantise()) {
            assert!((value - restored).abs() <= 0.57 * block.scale.to_f32());
        }
    }

    #[test]
    fn zeros_and_missing_values_stay_zero() {
        assert_eq!(Q8Block::quantise(&[0.0; BLOCK]).dequantise(), [0.0; BLOCK]);
        assert_eq!(Q8Block::quantise(&[1.0, -1.0]).quants[..4], [127, -127, 0, 0]);
    }
}
