//! Values as the bytes of the types that a conversion writes.

use half::f16;

use crate::{BLOCK, Q4Block, Q8Block};

// Each of these appends to `out`, and returns false if a value is too large for the type.

pub fn f16(values: &[f32], out: &mut Vec<u8>) -> bool {
    out.extend(values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()));
    values.iter().all(|value| value.abs() <= f16::MAX.to_f32())
}

pub fn q8_0(values: &[f32], out: &mut Vec<u8>) -> bool {
    values.chunks(BLOCK).map(Q8Block::quantize).all(|Q8Block { scale, quants }| {
        out.extend_from_slice(&scale.to_le_bytes());
        out.extend_from_slice(bytemuck::cast_slice(&quants));
        scale.is_finite()
    })
}

pub fn q4_1(values: &[f32], out: &mut Vec<u8>) -> bool {
    values.chunks(BLOCK).map(Q4Block::quantize).all(|block| {
        let (low, high) = block.quants.split_at(BLOCK / 2);
        out.extend([block.scale, block.offset()].map(f16::to_le_bytes).as_flattened());
        out.extend(low.iter().zip(high).map(|(low, high)| low | high << 4));
        block.scale.is_finite() && block.offset().is_finite()
    })
}
