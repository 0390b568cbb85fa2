//! The header of a Hugging Face safetensors file.
//!
//! The `safetensors` crate counts a tensor's bits in `usize`, so in wasm it would refuse a sound
//! tensor of 512 MiB. It also bounds no count.

use std::collections::HashMap;
use std::fmt;
use std::io::{BufReader, Read, SeekFrom};

use safetensors::Dtype;
use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::error::holds;
use crate::limits::{
    self, HEADER_BUFFER_BYTES, MAX_HEADER_BYTES, MAX_NAME_BYTES, MAX_SAFETENSORS_DIMENSIONS,
    MAX_TENSOR_VALUES, MAX_TENSORS,
};
use crate::{FormatError, Source, TensorType};

pub struct Header {
    pub data_start: u64,
    /// The bytes that the whole file has.
    length: u64,
    pub tensors: HashMap<String, Tensor>,
}

#[derive(Deserialize)]
pub struct Tensor {
    dtype: Dtype,
    #[serde(deserialize_with = "shape")]
    pub shape: Vec<usize>,
    /// The start and the end, counted from the end of the header.
    pub data_offsets: (u64, u64),
}

/// Checks the `start` of a file that is still downloading, against its whole `length` where that is
/// known. Returns the length that the header implies, or `None` if that goes on after `start`.
pub fn check_safetensors(
    file: &str,
    start: &mut dyn Source,
    length: Option<u64>,
) -> Result<Option<u64>, FormatError> {
    let found = start.seek(SeekFrom::End(0))?;
    let (expected, is_read) = match Header::parse(file, start, found) {
        Err(FormatError::Truncated { expected, .. }) => (expected, false),
        header => (header?.length, true),
    };
    holds(file, length.unwrap_or(u64::MAX), expected).map(|()| is_read.then_some(expected))
}

impl Header {
    pub fn read(file: &str, source: &mut dyn Source) -> Result<Self, FormatError> {
        let found = source.seek(SeekFrom::End(0))?;
        let header = Self::parse(file, source, found)?;
        holds(file, found, header.length).map(|()| header)
    }

    /// Of a file of which `found` bytes are there, which need not hold its tensors.
    pub fn parse(file: &str, source: &mut dyn Source, found: u64) -> Result<Self, FormatError> {
        holds(file, found, 8)?;
        let mut length = [0; 8];
        source.rewind()?;
        source.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length);
        if length > MAX_HEADER_BYTES {
            return Err(FormatError::NotSafetensors(file.into()));
        }
        let data_start = 8 + length;
        holds(file, found, data_start)?;

        // Parsed as it arrives, so a false length sets nothing aside.
        let json = BufReader::with_capacity(HEADER_BUFFER_BYTES, source.take(length));
        let mut json = serde_json::Deserializer::from_reader(json);
        let parsed = json.deserialize_map(Tensors).and_then(|all| json.end().map(|()| all));
        let tensors = parsed.map_err(|source| match source.is_io() {
            true => FormatError::Io(source.into()),
            false => FormatError::Header { file: file.into(), source },
        })?;
        let data_bytes = data_bytes(&tensors)
            .map_err(|cause| FormatError::Damaged { file: file.into(), cause })?;
        Ok(Self { data_start, length: data_start + data_bytes, tensors })
    }
}

impl Tensor {
    /// The tensor's type, as an error if it cannot be read.
    pub fn tensor_type(&self) -> Result<TensorType, Dtype> {
        match self.dtype {
            Dtype::F32 => Ok(TensorType::F32),
            Dtype::F16 => Ok(TensorType::F16),
            Dtype::BF16 => Ok(TensorType::BF16),
            other => Err(other),
        }
    }
}

/// The size of all tensors, which the format lays end to end.
fn data_bytes(tensors: &HashMap<String, Tensor>) -> Result<u64, String> {
    let mut ordered: Vec<_> = tensors.iter().collect();
    ordered.sort_unstable_by_key(|(_, tensor)| tensor.data_offsets);
    ordered.into_iter().try_fold(0, |at, (name, tensor)| {
        let (start, end) = tensor.data_offsets;
        let bits = limits::values(&tensor.shape) * tensor.dtype.bitsize() as u64;
        if start != at {
            return Err(format!("{name} does not start where the tensor before it ends"));
        }
        if !bits.is_multiple_of(8) || end != start + bits / 8 {
            return Err(format!("the size of {name} does not match its shape"));
        }
        Ok(end)
    })
}

struct Tensors;

impl<'de> Visitor<'de> for Tensors {
    type Value = HashMap<String, Tensor>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("tensors by name")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut tensors = HashMap::new();
        while let Some(name) = map.next_key::<String>()? {
            let refuse = |cause: String| Err(Error::custom(cause));
            if name == "__metadata__" {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            if name.len() as u64 > MAX_NAME_BYTES {
                return refuse(format!("a name is longer than {MAX_NAME_BYTES} bytes"));
            }
            if tensors.len() as u64 == MAX_TENSORS {
                return refuse(format!("it has more than {MAX_TENSORS} tensors"));
            }
            if tensors.contains_key(&name) {
                return refuse(format!("it has two tensors named {name}"));
            }
            tensors.insert(name, map.next_value()?);
        }
        Ok(tensors)
    }
}

fn shape<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<usize>, D::Error> {
    json.deserialize_seq(Shape)
}

struct Shape;

impl<'de> Visitor<'de> for Shape {
    type Value = Vec<usize>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "a shape of at most {MAX_SAFETENSORS_DIMENSIONS} dimensions")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sizes: A) -> Result<Self::Value, A::Error> {
        let mut dimensions = Vec::new();
        while let Some(size) = sizes.next_element()? {
            dimensions.push(size);
            if dimensions.len() > MAX_SAFETENSORS_DIMENSIONS {
                return Err(Error::invalid_length(dimensions.len(), &self));
            }
        }
        let too_many = || Error::custom(format!("a tensor has over {MAX_TENSOR_VALUES} values"));
        limits::checked_shape(&dimensions).ok_or_else(too_many)
    }
}
