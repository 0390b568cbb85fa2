//! The header of a GGUF file: its metadata and its list of tensors.

mod reader;
mod tensor;
mod value;

use std::collections::HashMap;
use std::io::Read;

use reader::Reader;
pub use tensor::GgufTensor;
use value::Value;
pub use value::{FromValue, Strings};

use crate::FormatError;
use crate::error::holds;
use crate::limits::{MAX_KEYS, MAX_TENSORS};

const DEFAULT_ALIGNMENT: u32 = 32;

#[derive(Debug)]
pub struct Gguf {
    file: String,
    metadata: HashMap<String, Value>,
    tensors: Vec<GgufTensor>,
    length: u64,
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
        let metadata = read_metadata(reader, keys)?;
        let mut gguf = Self { file: reader.file.into(), metadata, tensors: Vec::new(), length: 0 };

        if let Some(parts @ 2..) = gguf.get::<u64>("split.count")? {
            return Err(FormatError::Split { file: gguf.file, parts });
        }
        let alignment = gguf.get("general.alignment")?.unwrap_or(DEFAULT_ALIGNMENT);
        if !alignment.is_power_of_two() {
            return Err(reader.damaged(format!("its alignment, {alignment}, is no power of two")));
        }
        gguf.tensors = tensor::read_list(reader, tensors, alignment.into())?;
        gguf.length = gguf.tensors.iter().map(GgufTensor::end).fold(reader.position(), u64::max);
        if let Some(found) = reader.file_length {
            holds(&gguf.file, found, gguf.length)?;
        }
        Ok(gguf)
    }

    /// The name that the file has in errors.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The bytes that the whole file has at least.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// The tensors, in the header's order.
    pub fn tensors(&self) -> &[GgufTensor] {
        &self.tensors
    }

    /// The metadata under `key`, if any. A value that `T` cannot hold is an error.
    pub fn get<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<Option<T>, FormatError> {
        let Some(value) = self.metadata.get(key) else { return Ok(None) };
        T::from_value(value).map(Some).ok_or_else(|| FormatError::KeyType {
            file: self.file.clone(),
            key: key.into(),
            expected: T::description(),
        })
    }

    /// As [`Self::get`], for a key that must be there.
    pub fn require<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<T, FormatError> {
        let missing = || FormatError::MissingKey { file: self.file.clone(), key: key.into() };
        self.get(key)?.ok_or_else(missing)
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

fn read_metadata(reader: &mut Reader, keys: usize) -> Result<HashMap<String, Value>, FormatError> {
    let mut metadata = HashMap::new();
    for _ in 0..keys {
        let key = reader.name()?;
        if metadata.contains_key(&key) {
            return Err(reader.damaged(format!("it has two keys named {key}")));
        }
        let value = Value::read(reader, &key)?;
        metadata.insert(key, value);
    }
    Ok(metadata)
}
