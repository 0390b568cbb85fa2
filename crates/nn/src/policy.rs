//! Which precision each tensor gets, in memory and in a converted file.

use sotto_formats::{BLOCK, Block, Checkpoint, GgufTensor, Q8Block, TensorType};
use sotto_kernels::Precision;

/// What a network needs of one of its matrices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// It is never read.
    Nothing,
    /// It stays in f32.
    Exact,
    /// It is never quantized below 8 bits.
    EightBits,
    Any,
}

pub struct PrecisionPolicy<'a> {
    pub(crate) asked: Precision,
    need: &'a dyn Fn(&str) -> Need,
    /// Whoever made a file with 4-bit tensors has chosen which matrices those are.
    is_chosen: bool,
}

impl<'a> PrecisionPolicy<'a> {
    /// `need` is given the name of a tensor of `weights`.
    pub fn new(weights: &Checkpoint, asked: Precision, need: &'a dyn Fn(&str) -> Need) -> Self {
        Self { asked, need, is_chosen: weights.has_four_bit_tensors() }
    }

    /// Of a matrix in memory.
    pub(crate) fn precision(&self, weights: &Checkpoint, name: &str) -> Precision {
        let shape = weights.shape(name).filter(|shape| shape.len() == 2);
        let is_chosen = self.is_chosen && shape.is_some();
        // No file holds such a matrix in four bits, so it gets the same from a converted one.
        let is_ragged = shape.is_some_and(|shape| !shape[1].is_multiple_of(BLOCK));
        match ((self.need)(name), self.asked) {
            (Need::Exact, _) => Precision::F32,
            (_, Precision::Q4) if is_chosen && weights.is_four_bit(name) => Precision::Q4,
            (Need::EightBits, Precision::Q4) => Precision::Q8,
            (_, Precision::Q4) if is_chosen || is_ragged => Precision::Q8,
            (_, asked) => asked,
        }
    }

    /// The type that a converted file holds a tensor in, if it holds it at all.
    ///
    /// One that is no larger than the precision, and loads with no rounding, stays as it is. So do
    /// convolutions, whose rows are reordered before they are quantized.
    pub fn file_type(&self, weights: &Checkpoint, tensor: &GgufTensor) -> Option<TensorType> {
        let GgufTensor { name, shape, tensor_type: found, .. } = tensor;
        let is_matrix = shape.len() == 2 && name.ends_with(".weight");
        let is_in_blocks = is_matrix && shape[1].is_multiple_of(BLOCK);
        ((self.need)(name) != Need::Nothing).then(|| match self.precision(weights, name) {
            Precision::F16 if is_matrix && *found == TensorType::F32 => TensorType::F16,
            Precision::Q8 if is_in_blocks && Q8Block::conversion(*found).is_none() => {
                TensorType::Q8_0
            }
            Precision::Q4 if is_in_blocks && !found.is_four_bit() => TensorType::Q4_1,
            _ => *found,
        })
    }

    /// About the memory that the weights take.
    pub fn bytes(&self, weights: &Checkpoint) -> u64 {
        let bits = |tensor: &GgufTensor| self.precision(weights, &tensor.name).bits() as u64;
        let tensors = weights.tensors().unwrap_or_default();
        tensors.iter().map(|tensor| tensor.values() * bits(tensor) / 8).sum()
    }
}
