//! A model's tensors, in one file or several, read a few rows at a time.

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom};

use safetensors::Dtype;

use crate::limits::{self, MAX_GGUF_DIMENSIONS, MAX_ROW_VALUES};
use crate::safetensors::Header;
use crate::{Block, FormatError, GgufTensor, TensorType};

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
    fn readable_type(&self, name: &str) -> Result<TensorType, FormatError> {
        self.tensor_type.map_err(|dtype| FormatError::Dtype { name: name.into(), dtype })
    }

    fn is_four_bit(&self) -> bool {
        self.tensor_type.is_ok_and(TensorType::is_four_bit)
    }
}

/// The tensors of one model, by name.
#[derive(Default)]
pub struct Checkpoint {
    pub(crate) shards: Vec<Box<dyn Source>>,
    entries: HashMap<String, Entry>,
}

impl Checkpoint {
    /// Adds the tensors of one safetensors file. `file` is its path in the checkpoint: if that has a
    /// folder, the folder's name and a dot go in front of each tensor's.
    pub fn add_shard(
        &mut self,
        file: &str,
        mut source: Box<dyn Source>,
    ) -> Result<(), FormatError> {
        self.list_shard(file, Header::read(file, &mut *source)?);
        self.shards.push(source);
        Ok(())
    }

    /// Adds the tensors of a file that a [`crate::StreamConverter`] wrote.
    pub fn add_converted_shard(
        &mut self,
        file: &str,
        source: Box<dyn Source>,
    ) -> Result<(), FormatError> {
        let Self { shards, entries } = crate::Bundle::from_gguf(file, source)?.weights;
        for (name, entry) in entries {
            self.entries.insert(name, Entry { shard: self.shards.len(), ..entry });
        }
        self.shards.extend(shards);
        Ok(())
    }

    /// The tensors that the `start` of a safetensors file lists, which cannot be read, and the length
    /// of that list.
    pub fn outline(file: &str, start: &mut dyn Source) -> Result<(Self, u64), FormatError> {
        let found = start.seek(SeekFrom::End(0))?;
        let (header, mut weights) = (Header::parse(file, start, found)?, Self::default());
        let data_start = header.data_start;
        weights.list_shard(file, header);
        Ok((weights, data_start))
    }

    fn list_shard(&mut self, file: &str, Header { data_start, tensors, .. }: Header) {
        let shard = self.shards.len();
        let prefix =
            file.rsplit_once('/').map_or(String::new(), |(folder, _)| format!("{folder}."));
        for (name, tensor) in tensors {
            let name = prefix.clone() + &name;
            let (start, tensor_type) = (data_start + tensor.data_offsets.0, tensor.tensor_type());
            self.entries.insert(name, Entry { shard, start, shape: tensor.shape, tensor_type });
        }
    }

    /// The tensors that a header lists in `source`.
    pub(crate) fn listed(
        tensors: Vec<GgufTensor>,
        source: Box<dyn Source>,
    ) -> Result<Self, FormatError> {
        let entries = tensors.into_iter().map(|GgufTensor { name, shape, tensor_type, start }| {
            (name, Entry { shard: 0, start, shape, tensor_type: Ok(tensor_type) })
        });
        Ok(Self { shards: vec![source], entries: by_name(entries)? })
    }

    /// The same tensors, under the names that `rename` gives.
    pub fn renamed(self, rename: impl Fn(&str) -> String) -> Result<Self, FormatError> {
        let entries = self.entries.into_iter().map(|(name, entry)| (rename(&name), entry));
        Ok(Self { shards: self.shards, entries: by_name(entries)? })
    }

    /// The same tensors, with no dimensions of size 1 in those that have more than two.
    pub fn squeezed(mut self) -> Self {
        for entry in self.entries.values_mut().filter(|entry| entry.shape.len() > 2) {
            entry.shape.retain(|&size| size != 1);
        }
        self
    }

    /// In the files' order. Masks and indices that GGUF cannot hold are left out.
    pub fn tensors(&self) -> Result<Vec<GgufTensor>, FormatError> {
        let is_kept = |(name, entry): &(&String, &Entry)| {
            let is_parameter = name.ends_with(".weight") || name.ends_with(".bias");
            entry.shape.len() as u64 <= MAX_GGUF_DIMENSIONS
                && (is_parameter || entry.tensor_type.is_ok())
        };
        let mut kept = Vec::from_iter(self.entries.iter().filter(is_kept));
        kept.sort_unstable_by_key(|&(name, entry)| (entry.shard, entry.start, name));
        let listing = |(name, entry): (&String, &Entry)| {
            let (shape, tensor_type) = (entry.shape.clone(), entry.readable_type(name)?);
            Ok(GgufTensor { name: name.clone(), shape, tensor_type, start: entry.start })
        };
        kept.into_iter().map(listing).collect()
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

    /// Where the last tensor ends, if they are all in one file.
    pub fn end(&self) -> u64 {
        let tensors = self.tensors().unwrap_or_default();
        tensors.iter().map(GgufTensor::end).max().unwrap_or(0)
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
        mut take: impl FnMut(&mut [f32]),
    ) -> Result<(), FormatError> {
        self.expect(name, shape)?;
        self.read_values(name, |values| {
            take(values);
            Ok(())
        })
    }

    /// Hands `take` pieces of a tensor as bytes of `wanted`, with the number of values in each.
    pub(crate) fn read_as(
        &mut self,
        name: &str,
        wanted: TensorType,
        mut take: impl FnMut(&[u8], usize) -> io::Result<()>,
    ) -> Result<(), FormatError> {
        if self.entries[name].tensor_type == Ok(wanted) {
            let (values, bytes) = wanted.block();
            let copy = |piece: &[u8]| Ok(take(piece, piece.len() / bytes * values)?);
            return self.read_pieces(name, wanted, copy);
        }
        let mut bytes = Vec::new();
        self.read_values(name, |values| match wanted.quantize(values, &mut bytes) {
            true => Ok(take(&bytes, values.len())?),
            false => Err(FormatError::Overflow(name.into())),
        })
    }

    fn read_values(
        &mut self,
        name: &str,
        mut take: impl FnMut(&mut [f32]) -> Result<(), FormatError>,
    ) -> Result<(), FormatError> {
        let (tensor_type, mut values) = (self.entries[name].readable_type(name)?, Vec::new());
        self.read_pieces(name, tensor_type, |bytes| {
            tensor_type.read(name, bytes, &mut values)?;
            take(&mut values)
        })
    }

    /// Hands a tensor to `take` with the file's own quants, in pieces of whole rows.
    ///
    /// If `B` cannot hold those, this reads nothing and returns false.
    pub fn read_blocks<B: Block>(
        &mut self,
        name: &str,
        shape: &[usize],
        mut take: impl FnMut(&mut [B]),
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
            take(&mut blocks);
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

fn by_name(
    entries: impl Iterator<Item = (String, Entry)>,
) -> Result<HashMap<String, Entry>, FormatError> {
    let mut named = HashMap::new();
    for (name, entry) in entries {
        if named.contains_key(&name) {
            return Err(FormatError::Duplicate(name));
        }
        named.insert(name, entry);
    }
    Ok(named)
}
