//! ggml's quantized blocks, unpacked to integer quants with a scale and an offset for each group.

use std::array::from_fn;

use half::f16;

use crate::{Q4Block, Q8Block};

/// `N` weights as `scale * quants[i] + offset`.
pub struct Group<const N: usize> {
    pub scale: f32,
    pub offset: f32,
    pub quants: [i8; N],
}

/// Adding this changes no value, not even the sign of a zero.
const NO_OFFSET: f32 = -0.0;

impl<const N: usize> Group<N> {
    #[inline]
    pub fn dequantize(&self, values: &mut [f32; N]) {
        for (value, &quant) in values.iter_mut().zip(&self.quants) {
            *value = self.scale * f32::from(quant) + self.offset;
        }
    }
}

impl From<Q8Block> for Group<32> {
    #[inline]
    fn from(Q8Block { scale, quants }: Q8Block) -> Self {
        Self { scale: widen_f16(scale.to_le_bytes()), offset: NO_OFFSET, quants }
    }
}

/// An f16 scale, then 32 signed bytes.
#[inline]
pub fn q8_0(block: &[u8; 34]) -> Q8Block {
    Q8Block { scale: f16::from_le_bytes(field(block, 0)), quants: from_fn(|i| block[2 + i] as i8) }
}

/// An f16 scale, then 32 nibbles that are 8 too high.
#[inline]
pub fn q4_0(block: &[u8; 18]) -> Q8Block {
    let quants = nibbles(field(block, 2)).map(|quant| quant - 8);
    Q8Block { scale: f16::from_le_bytes(field(block, 0)), quants }
}

#[inline]
pub fn q4_0_packed(block: &[u8; 18]) -> Q4Block {
    let (zero, quants) = (8 * Q4Block::ZERO_STEPS as i16, nibbles(field(block, 2)));
    Q4Block { scale: f16::from_le_bytes(field(block, 0)), zero, quants: quants.map(|q| q as u8) }
}

/// An f16 scale, then 32 five-bit quants that are 16 too high.
#[inline]
pub fn q5_0(block: &[u8; 22]) -> Q8Block {
    let quants = five_bits(field(block, 2), field(block, 6)).map(|quant| quant - 16);
    Q8Block { scale: f16::from_le_bytes(field(block, 0)), quants }
}

/// An f16 scale and offset, then 32 nibbles.
#[inline]
pub fn q4_1(block: &[u8; 20]) -> Group<32> {
    Group { scale: float(block, 0), offset: float(block, 2), quants: nibbles(field(block, 4)) }
}

/// An f16 scale and offset, then 32 five-bit quants.
#[inline]
pub fn q5_1(block: &[u8; 24]) -> Group<32> {
    let quants = five_bits(field(block, 4), field(block, 8));
    Group { scale: float(block, 0), offset: float(block, 2), quants }
}

/// 16 bytes of scales, then a run of 32 bytes for each two groups, the first in the low nibbles.
#[inline]
pub fn q4_k(block: &[u8; 144]) -> [Group<32>; 8] {
    k_groups(field(block, 0), |group| shifted(field(block, 16 + group / 2 * 32), group % 2 * 4, 15))
}

/// As Q4_K, with 32 bytes before the nibbles whose bit `n` is the fifth bit in group `n`.
#[inline]
pub fn q5_k(block: &[u8; 176]) -> [Group<32>; 8] {
    k_groups(field(block, 0), |group| {
        let low = shifted(field(block, 48 + group / 2 * 32), group % 2 * 4, 15);
        join(low, shifted(field(block, 16), group, 1))
    })
}

/// 128 bytes of nibbles, 64 of upper bit pairs, a signed factor for each group, and an f16 scale.
///
/// Each half of the block has half of those bytes, and uses the lowest bits of all of them first.
/// The quants are 32 too high.
#[inline]
pub fn q6_k(block: &[u8; 210]) -> [Group<16>; 16] {
    let scale = float(block, 208);
    from_fn(|group| {
        let (half, at) = (group / 8, group % 8 * 16);
        let low = shifted(field(block, half * 64 + at % 64), at / 64 * 4, 15);
        let high = shifted(field(block, 128 + half * 32 + at % 32), at / 32 * 2, 3);
        let quants = join(low, high).map(|quant| quant - 32);
        Group { scale: scale * f32::from(block[192 + group] as i8), offset: NO_OFFSET, quants }
    })
}

/// `head` is an f16 scale and an f16 minimum, then a six-bit factor of each for every group.
#[inline]
fn k_groups(head: [u8; 16], quants: impl Fn(usize) -> [i8; 32]) -> [Group<32>; 8] {
    let (scale, minimum) = (float(&head, 0), float(&head, 2));
    from_fn(|group| {
        // The first four groups have the low six bits of a byte. The others have the two bits
        // left over, above a nibble of the last four bytes.
        let factor = |at: usize, shift: u8| {
            let (byte, nibble) = (head[at + group % 4], (head[12 + group % 4] >> shift) & 15);
            f32::from(if group < 4 { byte & 63 } else { ((byte >> 6) << 4) | nibble })
        };
        let (scale, offset) = (scale * factor(4, 0), -(minimum * factor(8, 4)));
        Group { scale, offset, quants: quants(group) }
    })
}

/// All the low nibbles, then all the high ones.
#[inline]
fn nibbles(bytes: [u8; 16]) -> [i8; 32] {
    let mut quants = [0; 32];
    quants[..16].copy_from_slice(&shifted(bytes, 0, 15));
    quants[16..].copy_from_slice(&shifted(bytes, 4, 15));
    quants
}

/// Bit `n` of `high` goes above nibble `n` of `low`.
#[inline]
fn five_bits(high: [u8; 4], low: [u8; 16]) -> [i8; 32] {
    join(nibbles(low), from_fn(|i| i8::from(high[i / 8] & (1 << (i % 8)) != 0)))
}

#[inline]
fn shifted<const N: usize>(bytes: [u8; N], shift: usize, mask: u8) -> [i8; N] {
    bytes.map(|byte| ((byte >> shift) & mask) as i8)
}

#[inline]
fn join<const N: usize>(nibbles: [i8; N], high: [i8; N]) -> [i8; N] {
    from_fn(|i| nibbles[i] | (high[i] << 4))
}

#[inline]
fn field<const N: usize>(block: &[u8], at: usize) -> [u8; N] {
    *block[at..].first_chunk().expect("the field is within its block")
}

#[inline]
fn float(block: &[u8], at: usize) -> f32 {
    widen_f16(field(block, at))
}

/// Unlike `f16::to_f32`, this vectorises in wasm.
#[inline]
pub fn widen_f16(bytes: [u8; 2]) -> f32 {
    let bits = i32::from(u16::from_le_bytes(bytes));
    let (sign, magnitude) = ((bits >> 15) << 31, bits & 0x7fff);
    let subnormal = (magnitude as f32 / (1 << 24) as f32).to_bits() as i32;
    let exponent_gain = if magnitude < 0x7c00 { 127 - 15 } else { 255 - 31 };
    let normal = (magnitude << 13) + (exponent_gain << 23);
    f32::from_bits((sign | if magnitude < 0x400 { subnormal } else { normal }) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_f16_widens_exactly() {
        for bits in 0..=u16::MAX {
            let (ours, theirs) = (widen_f16(bits.to_le_bytes()), f16::from_bits(bits).to_f32());
            assert!(ours.to_bits() == theirs.to_bits() || (ours.is_nan() && theirs.is_nan()));
        }
    }
}
