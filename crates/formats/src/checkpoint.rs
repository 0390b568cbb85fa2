//! A model's tensors, in one file or several, read a few rows at a time.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};

use safetensors::Dtype;

use crate::error::holds;
use crate::limits::{self, MAX_ROW_VALUES};
use crate::safetensors::Header;
use crate::{Block, FormatError, Gguf, TensorType};

/// Values converted at a time.
const PIECE_VALUES: usize = 1 << 19;

/// A file that weights are read from.
pub trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

struct Entry {
    shard: usize,
    start: u64,
    shape: Vec<usize>,
    /// Safetensors may hold masks and indices that no model reads, so their types fail late.
    tensor_type: Result<TensorType, Dtype>,
}

impl Entry {
    fn is_four_bit(&self) -> bool {
        self.tensor_type.is_ok_and(TensorType::is_four_bit)
    }
}

/// The tensors of one model, by name.
#[derive(Default)]
pub struct Checkpoint {
    shards: Vec<Box<dyn Source>>,
    entries: HashMap<String, Entry>,
}

impl Checkpoint {
    /// Adds the tensors of one safetensors file. `file` names it in errors.
    pub fn add_shard(
        &mut self,
        file: &str,
        mut source: Box<dyn Source>,
    ) -> Result<(), FormatError> {
        let Header { data_start, tensors, .. } = Header::read(file, &mut *source)?;
        let shard = self.shards.len();
        self.shards.push(source);
        for (name, tensor) in tensors {
            let (start, tensor_type) = (data_start + tensor.data_offsets.0, tensor.tensor_type());
            self.entries.insert(name, Entry { shard, start, shape: tensor.shape, tensor_type });
        }
        Ok(())
    }

    /// Adds the tensors of the whole file whose header is `gguf`, under the names `rename` gives.
    pub fn add_gguf(
        &mut self,
        gguf: &Gguf,
        mut source: Box<dyn Source>,
        rename: impl Fn(&str) -> String,
    ) -> Result<(), FormatError> {
        holds(gguf.file(), source.seek(SeekFrom::End(0))?, gguf.length())?;
        let (shard, mut entries) = (self.shards.len(), HashMap::new());
        for tensor in gguf.tensors() {
            let name = rename(&tensor.name);
            if self.contains(&name) || entries.contains_key(&name) {
                return Err(FormatError::Duplicate(name));
            }
            let (shape, tensor_type) = (tensor.shape.clone(), Ok(tensor.tensor_type));
            entries.insert(name, Entry { shard, start: tensor.start, shape, tensor_type });
        }
        self.shards.push(source);
        self.entries.extend(entries);
        Ok(())
    }

    pub fn contains(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.entries.get(name).map(|entry| &*entry.shape)
    }

    /// The number of values in all tensors together.
    pub fn values(&self) -> u64 {
        self.entries.values().map(|entry| limits::values(&entry.shape)).sum()
    }

    pub fn is_four_bit(&self, name: &str) -> bool {
        self.entries.get(name).is_some_and(Entry::is_four_bit)
    }

    pub fn has_four_bit_tensors(&self) -> bool {
        self.entries.values().any(Entry::is_four_bit)
    }

    /// Succeeds if the tensor exists with this shape, so memory can be set aside for it.
    pub fn expect(&self, name: &str, shape: &[usize]) -> Result<(), FormatError> {
        let found = self.shape(name).ok_or_else(|| FormatError::Missing(name.into()))?;
        if found != shape {
            let (found, expected) = (found.to_vec(), shape.to_vec());
            return Err(FormatError::Shape { name: name.into(), found, expected });
        }
        Ok(())
    }

    /// Hands a tensor to `take` as f32, in pieces of whole rows of its first dimension.
    pub fn read_rows(
        &mut self,
        name: &str,
        shape: &[usize],
        mut take: impl FnMut(&[f32]),
    ) -> Result<(), FormatError> {
        self.expect(name, shape)?;
        let tensor_type = self.entries[name]
            .tensor_type
            .map_err(|dtype| FormatError::Dtype { name: name.into(), dtype })?;
        let mut values = Vec::new();
        self.read_pieces(name, tensor_type, |bytes| {
            tensor_type.dequantise(bytes, &mut values);
            if !values.iter().fold(true, |all, value| all & value.is_finite()) {
                return Err(FormatError::NotFinite(name.into()));
            }
            take(&values);
            Ok(())
        })
    }

    /// Hands a tensor to `take` with the file's own quants, in pieces of whole rows.
    ///
    /// If `B` cannot hold those, this reads nothing and returns false.
    pub fn read_blocks<B: Block>(
        &mut self,
        name: &str,
        shape: &[usize],
        mut take: impl FnMut(&[B]),
    ) -> Result<bool, FormatError> {
        self.expect(name, shape)?;
        let Ok(tensor_type) = self.entries[name].tensor_type else { return Ok(false) };
        let Some(convert) = B::conversion(tensor_type) else { return Ok(false) };
        let mut blocks = Vec::new();
        self.read_pieces(name, tensor_type, |bytes| {
            convert(bytes, &mut blocks);
            if !blocks.iter().all(B::is_finite) {
                return Err(FormatError::NotFinite(name.into()));
            }
            take(&blocks);
            Ok(())
        })?;
        Ok(true)
    }

    fn read_pieces(
        &mut self,
        name: &str,
        tensor_type: TensorType,
        mut take: impl FnMut(&[u8]) -> Result<(), FormatError>,
    ) -> Result<(), FormatError> {
        let Entry { shard, start, shape, .. } = &self.entries[name];
        // A vector's rows are single values, but its blocks cannot be divided.
        let row = shape.iter().skip(1).product::<usize>().max(tensor_type.block().0);
        if row > MAX_ROW_VALUES {
            return Err(FormatError::LongRows { name: name.into(), values: row });
        }
        let piece_bytes = tensor_type.bytes(((PIECE_VALUES / row).max(1) * row) as u64);

        let source = &mut self.shards[*shard];
        source.seek(SeekFrom::Start(*start))?;
        let (mut bytes, mut left) = (Vec::new(), tensor_type.bytes(limits::values(shape)));
        while left > 0 {
            bytes.resize(piece_bytes.min(left) as usize, 0);
            source.read_exact(&mut bytes)?;
            take(&bytes)?;
            left -= bytes.len() as u64;
        }
        Ok(())
    }
}
