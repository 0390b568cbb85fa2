//! The header of a GGUF file: its metadata and its list of tensors.

mod metadata;
mod reader;
mod tensor;
mod value;
mod writer;

use std::io::Read;

pub use metadata::Metadata;
pub(crate) use reader::Reader;
pub use tensor::GgufTensor;
pub(crate) use tensor::tensor_type;
pub use value::{FromValue, Strings};
pub(crate) use writer::Writer;

use crate::FormatError;
use crate::error::holds;
use crate::limits::{MAX_KEYS, MAX_TENSORS};

pub(crate) const DEFAULT_ALIGNMENT: u32 = 32;

#[derive(Debug)]
pub struct Gguf {
    pub metadata: Metadata,
    /// In the header's order.
    pub tensors: Vec<GgufTensor>,
    /// The bytes that the whole file has at least.
    pub length: u64,
}

impl Gguf {
    /// Reads the header from `source`, which stands at the start of the file. `file` names it in
    /// errors.
    ///
    /// `source` may hold only the first part of the file: if that ends within the header, the
    /// error is [`FormatError::Incomplete`]. `file_length` is that of the whole file, where known.
    pub fn read(
        file: &str,
        source: &mut impl Read,
        file_length: Option<u64>,
    ) -> Result<Self, FormatError> {
        Self::parse(&mut Reader::new(file, source, file_length))
    }

    fn parse(reader: &mut Reader) -> Result<Self, FormatError> {
        check_version(reader)?;
        let tensors = reader.count(MAX_TENSORS, "tensors")?;
        let keys = reader.count(MAX_KEYS, "metadata keys")?;
        let metadata = Metadata::read(reader, keys)?;

        if let Some(parts @ 2..) = metadata.get::<u64>("split.count")? {
            return Err(FormatError::Split { file: reader.file.into(), parts });
        }
        let alignment = metadata.get("general.alignment")?.unwrap_or(DEFAULT_ALIGNMENT);
        if !alignment.is_power_of_two() {
            return Err(reader.damaged(format!("its alignment, {alignment}, is no power of two")));
        }
        let tensors = tensor::read_list(reader, tensors, alignment.into())?;
        let length = tensors.iter().map(GgufTensor::end).fold(reader.position(), u64::max);
        if let Some(found) = reader.file_length {
            holds(reader.file, found, length)?;
        }
        Ok(Self { metadata, tensors, length })
    }
}

fn check_version(reader: &mut Reader) -> Result<(), FormatError> {
    let file = reader.file;
    // Byte by byte, so that a very short file of another kind is not called cut short.
    for letter in *b"GGUF" {
        if reader.array()? != [letter] {
            return Err(FormatError::NotGguf(file.into()));
        }
    }
    match reader.u32()? {
        2 | 3 => Ok(()),
        version if matches!(version.swap_bytes(), 1..=3) => {
            Err(FormatError::BigEndian(file.into()))
        }
        version => Err(FormatError::Version { file: file.into(), version }),
    }
}
