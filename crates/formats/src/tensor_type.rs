//! The types that weights are stored in, and their conversion.

use half::f16;

use crate::unpack::{self, Group};
use crate::{FormatError, Q4Block, Q8Block, pack};

/// A type that can be read, under ggml's name for it.
#[allow(non_camel_case_types)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TensorType {
    F32,
    F16,
    BF16,
    Q8_0,
    Q4_0,
    Q4_1,
    Q5_0,
    Q5_1,
    Q4_K,
    Q5_K,
    Q6_K,
}

/// Replaces a list of blocks with those of some bytes.
type Conversion<B> = fn(&[u8], &mut Vec<B>);

/// 32 quantized weights, as a model holds them.
pub trait Block: Sized {
    /// For the types whose quants it can take as they are.
    fn conversion(from: TensorType) -> Option<Conversion<Self>>;

    fn is_finite(&self) -> bool;

    fn multiply(&mut self, factor: f32);
}

impl Block for Q8Block {
    fn conversion(from: TensorType) -> Option<Conversion<Self>> {
        match from {
            TensorType::Q8_0 => Some(|bytes, out| repack(bytes, out, |b| [unpack::q8_0(b)])),
            TensorType::Q4_0 => Some(|bytes, out| repack(bytes, out, |b| [unpack::q4_0(b)])),
            TensorType::Q5_0 => Some(|bytes, out| repack(bytes, out, |b| [unpack::q5_0(b)])),
            _ => None,
        }
    }

    fn multiply(&mut self, factor: f32) {
        self.scale = f16::from_f32(self.scale.to_f32() * factor);
    }

    fn is_finite(&self) -> bool {
        self.scale.is_finite()
    }
}

impl Block for Q4Block {
    fn conversion(from: TensorType) -> Option<Conversion<Self>> {
        match from {
            TensorType::Q4_0 => Some(|bytes, out| repack(bytes, out, |b| [unpack::q4_0_packed(b)])),
            TensorType::Q4_1 => Some(|bytes, out| repack(bytes, out, |b| [unpack::q4_1(b)])),
            TensorType::Q4_K => Some(|bytes, out| repack(bytes, out, unpack::q4_k)),
            _ => None,
        }
    }

    fn multiply(&mut self, factor: f32) {
        self.scale = f16::from_f32(self.scale.to_f32() * factor);
    }

    fn is_finite(&self) -> bool {
        self.scale.is_finite()
    }
}

impl TensorType {
    pub fn is_four_bit(self) -> bool {
        Q4Block::conversion(self).is_some()
    }

    /// The values and the bytes in one block.
    pub(crate) fn block(self) -> (usize, usize) {
        match self {
            Self::F32 => (1, 4),
            Self::F16 | Self::BF16 => (1, 2),
            Self::Q8_0 => (32, 34),
            Self::Q4_0 => (32, 18),
            Self::Q4_1 => (32, 20),
            Self::Q5_0 => (32, 22),
            Self::Q5_1 => (32, 24),
            Self::Q4_K => (256, 144),
            Self::Q5_K => (256, 176),
            Self::Q6_K => (256, 210),
        }
    }

    /// The size of `values` values, which are whole blocks.
    pub(crate) fn bytes(self, values: u64) -> u64 {
        let (block_values, block_bytes) = self.block();
        values / block_values as u64 * block_bytes as u64
    }

    /// Replaces `out` with the bytes of whole blocks. Returns false if a value is too large.
    pub(crate) fn quantize(self, values: &[f32], out: &mut Vec<u8>) -> bool {
        out.clear();
        match self {
            Self::F16 => pack::f16(values, out),
            Self::Q8_0 => pack::q8_0(values, out),
            Self::Q4_1 => pack::q4_1(values, out),
            other => panic!("nothing is converted to {other:?}"),
        }
    }

    /// As [`Self::dequantize`], for part of the tensor `name`, whose values must be finite.
    pub(crate) fn read(
        self,
        name: &str,
        bytes: &[u8],
        out: &mut Vec<f32>,
    ) -> Result<(), FormatError> {
        self.dequantize(bytes, out);
        let are_finite = out.iter().fold(true, |all, value| all & value.is_finite());
        if are_finite { Ok(()) } else { Err(FormatError::NotFinite(name.into())) }
    }

    /// Replaces `out` with the values of whole blocks.
    pub(crate) fn dequantize(self, bytes: &[u8], out: &mut Vec<f32>) {
        let (block_values, block_bytes) = self.block();
        out.resize(bytes.len() / block_bytes * block_values, 0.0);
        match self {
            Self::F32 => widen(bytes, out, f32::from_le_bytes),
            Self::F16 => widen(bytes, out, unpack::widen_f16),
            Self::BF16 => {
                widen(bytes, out, |b| f32::from_bits(u32::from(u16::from_le_bytes(b)) << 16))
            }
            Self::Q8_0 => expand(bytes, out, |block| [unpack::q8_0(block).into()]),
            Self::Q4_0 => expand(bytes, out, |block| [unpack::q4_0(block).into()]),
            Self::Q5_0 => expand(bytes, out, |block| [unpack::q5_0(block).into()]),
            Self::Q4_1 => expand(bytes, out, |block| [unpack::q4_1(block)]),
            Self::Q5_1 => expand(bytes, out, |block| [unpack::q5_1(block)]),
            Self::Q4_K => expand(bytes, out, unpack::q4_k),
            Self::Q5_K => expand(bytes, out, unpack::q5_k),
            Self::Q6_K => expand(bytes, out, unpack::q6_k),
        }
    }
}

fn widen<const BYTES: usize>(bytes: &[u8], out: &mut [f32], value: impl Fn([u8; BYTES]) -> f32) {
    for (out, &bytes) in out.iter_mut().zip(bytes.as_chunks().0) {
        *out = value(bytes);
    }
}

fn expand<const BYTES: usize, const N: usize, const GROUPS: usize>(
    bytes: &[u8],
    out: &mut [f32],
    unpack: impl Fn(&[u8; BYTES]) -> [Group<N>; GROUPS],
) {
    let blocks = out.as_chunks_mut::<N>().0.as_chunks_mut::<GROUPS>().0;
    for (out, block) in blocks.iter_mut().zip(bytes.as_chunks().0) {
        for (out, group) in out.iter_mut().zip(&unpack(block)) {
            group.dequantize(out);
        }
    }
}

fn repack<const BYTES: usize, const BLOCKS: usize, U: Into<B>, B>(
    bytes: &[u8],
    out: &mut Vec<B>,
    unpack: impl Fn(&[u8; BYTES]) -> [U; BLOCKS],
) {
    out.clear();
    out.extend(bytes.as_chunks().0.iter().flat_map(unpack).map(Into::into));
}
