//! The header's list of tensors.

use std::collections::HashSet;

use super::reader::Reader;
use crate::limits::{self, MAX_GGUF_BYTES, MAX_GGUF_DIMENSIONS, MAX_TENSOR_VALUES};
use crate::{FormatError, TensorType};

/// ggml's types by their numbers, with the retired ones that older files have.
#[rustfmt::skip]
const TYPE_NAMES: [&str; 42] = [
    "F32", "F16", "Q4_0", "Q4_1", "Q4_2", "Q4_3", "Q5_0", "Q5_1", "Q8_0", "Q8_1",
    "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "Q8_K", "IQ2_XXS", "IQ2_XS", "IQ3_XXS", "IQ1_S",
    "IQ4_NL", "IQ3_S", "IQ2_S", "IQ4_XS", "I8", "I16", "I32", "I64", "F64", "IQ1_M",
    "BF16", "Q4_0_4_4", "Q4_0_4_8", "Q4_0_8_8", "TQ1_0", "TQ2_0", "IQ4_NL_4_4", "IQ4_NL_4_8",
    "IQ4_NL_8_8", "MXFP4", "NVFP4", "Q1_0",
];

#[derive(Clone, Debug)]
pub struct GgufTensor {
    pub name: String,
    /// Outermost first, as in PyTorch. The file has the reverse.
    pub shape: Vec<usize>,
    pub tensor_type: TensorType,
    /// Where the data is in the file.
    pub(crate) start: u64,
}

impl GgufTensor {
    pub fn values(&self) -> u64 {
        limits::values(&self.shape)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.tensor_type.bytes(self.values())
    }

    pub(crate) fn end(&self) -> u64 {
        self.start + self.bytes()
    }

    pub(super) fn type_id(&self) -> u32 {
        let name = format!("{:?}", self.tensor_type);
        TYPE_NAMES.iter().position(|&known| known == name).expect("types have ggml's names") as u32
    }

    /// Fails unless its rows are whole blocks.
    pub(crate) fn in_blocks(self, reader: &Reader) -> Result<Self, FormatError> {
        let Self { name, shape, tensor_type, .. } = &self;
        let (row, block) = (shape.last().copied().unwrap_or(1), tensor_type.block().0);
        if row.is_multiple_of(block) {
            return Ok(self);
        }
        let fault = format!("has rows of {row} values, but {tensor_type:?} has blocks of {block}");
        Err(reader.damaged(format!("{name} {fault}")))
    }

    /// Leaves `start` counted from the end of the header, which is not known yet.
    fn read(reader: &mut Reader, alignment: u64) -> Result<Self, FormatError> {
        let name = reader.name()?;
        let shape = read_shape(reader, &name)?;
        let tensor_type = tensor_type(reader.u32()?, &name)?;
        let start = reader.u64()?;

        let fault = if start > MAX_GGUF_BYTES {
            format!("starts at byte {start}, beyond the end of any model")
        } else if !start.is_multiple_of(alignment) {
            format!("is not aligned to {alignment} bytes")
        } else {
            return Self { name, shape, tensor_type, start }.in_blocks(reader);
        };
        Err(reader.damaged(format!("{name} {fault}")))
    }
}

/// Reads the list, which ends the header.
pub fn read_list(
    reader: &mut Reader,
    count: usize,
    alignment: u64,
) -> Result<Vec<GgufTensor>, FormatError> {
    let (mut tensors, mut names) = (Vec::new(), HashSet::new());
    for _ in 0..count {
        let tensor = GgufTensor::read(reader, alignment)?;
        if !names.insert(tensor.name.clone()) {
            return Err(reader.damaged(format!("it has two tensors named {}", tensor.name)));
        }
        tensors.push(tensor);
    }
    let data_start = reader.position().next_multiple_of(alignment);
    for tensor in &mut tensors {
        tensor.start += data_start;
    }

    // Tensors that shared bytes would let a small file ask for any amount of memory.
    let mut ordered: Vec<_> = tensors.iter().collect();
    ordered.sort_unstable_by_key(|tensor| (tensor.start, tensor.end()));
    if let Some([first, second]) = ordered.array_windows().find(|[a, b]| a.end() > b.start) {
        return Err(reader.damaged(format!("{} overlaps {}", first.name, second.name)));
    }
    Ok(tensors)
}

fn read_shape(reader: &mut Reader, name: &str) -> Result<Vec<usize>, FormatError> {
    let rank = reader.u32()?;
    if u64::from(rank) > MAX_GGUF_DIMENSIONS {
        return Err(reader.damaged(format!("{name} has {rank} dimensions")));
    }
    let mut dimensions = (0..rank).map(|_| reader.u64()).collect::<Result<Vec<_>, _>>()?;
    dimensions.reverse();
    limits::checked_shape(&dimensions)
        .ok_or_else(|| reader.damaged(format!("{name} has over {MAX_TENSOR_VALUES} values")))
}

pub fn tensor_type(id: u32, name: &str) -> Result<TensorType, FormatError> {
    let unsupported = |found| Err(FormatError::UnsupportedType { name: name.into(), found });
    let Some(&type_name) = TYPE_NAMES.get(id as usize) else {
        return unsupported(format!("the unknown type {id}"));
    };
    match type_name {
        "F32" => Ok(TensorType::F32),
        "F16" => Ok(TensorType::F16),
        "BF16" => Ok(TensorType::BF16),
        "Q8_0" => Ok(TensorType::Q8_0),
        "Q4_0" => Ok(TensorType::Q4_0),
        "Q4_1" => Ok(TensorType::Q4_1),
        "Q5_0" => Ok(TensorType::Q5_0),
        "Q5_1" => Ok(TensorType::Q5_1),
        "Q4_K" => Ok(TensorType::Q4_K),
        "Q5_K" => Ok(TensorType::Q5_K),
        "Q6_K" => Ok(TensorType::Q6_K),
        other => unsupported(other.into()),
    }
}
