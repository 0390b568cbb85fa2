//! Hugging Face safetensors, in one file or several, read a few rows at a time.

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom};

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

/// The limit that the safetensors format sets on its header.
const MAX_HEADER_BYTES: u64 = 100_000_000;
/// The header's offsets are read as `usize`, which has 32 bits in wasm.
const MAX_FILE_BYTES: u64 = u32::MAX as u64;
/// Values converted at a time.
const PIECE_VALUES: usize = 1 << 19;

/// A file that weights are read from.
pub trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("{0} is not a safetensors file")]
    NotSafetensors(String),
    #[error("{0} is 4 GiB or more, and must be saved in smaller shards or as f16")]
    TooLarge(String),
    #[error("the header of {file} is damaged: {source}")]
    Header { file: String, source: serde_json::Error },
    #[error("{file} is cut short: it holds {found} of {expected} bytes")]
    Truncated { file: String, found: u64, expected: u64 },
    #[error("the weights have no tensor named {0}")]
    Missing(String),
    #[error("{name} has the shape {found:?}, but config.json implies {expected:?}")]
    Shape { name: String, found: Vec<usize>, expected: Vec<usize> },
    #[error("{name} is stored as {dtype:?}; only F32, F16 and BF16 can be read")]
    Dtype { name: String, dtype: Dtype },
    #[error("{0} holds a value that is NaN or infinite")]
    NotFinite(String),
    #[error("the weights could not be read: {0}")]
    Io(#[from] io::Error),
}

struct Entry {
    shard: usize,
    data_start: u64,
    info: TensorInfo,
}

/// The tensors of one model, by name.
#[derive(Default)]
pub struct Checkpoint {
    shards: Vec<Box<dyn Source>>,
    entries: HashMap<String, Entry>,
}

impl Checkpoint {
    /// Adds the tensors of one file. `file` names it in errors.
    pub fn add_shard(
        &mut self,
        file: &str,
        mut source: Box<dyn Source>,
    ) -> Result<(), FormatError> {
        let found = source.seek(SeekFrom::End(0))?;
        if found > MAX_FILE_BYTES {
            return Err(FormatError::TooLarge(file.into()));
        }
        let holds = |expected| {
            (found >= expected).then_some(()).ok_or_else(|| FormatError::Truncated {
                file: file.into(),
                found,
                expected,
            })
        };
        holds(8)?;
        let mut length = [0; 8];
        source.rewind()?;
        source.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length);
        if length > MAX_HEADER_BYTES {
            return Err(FormatError::NotSafetensors(file.into()));
        }
        let data_start = 8 + length;
        holds(data_start)?;

        let mut header = vec![0; length as usize];
        source.read_exact(&mut header)?;
        let metadata: Metadata = serde_json::from_slice(&header)
            .map_err(|source| FormatError::Header { file: file.into(), source })?;
        holds(data_start + metadata.data_len() as u64)?;

        let shard = self.shards.len();
        self.shards.push(source);
        for (name, info) in metadata.tensors() {
            self.entries.insert(name, Entry { shard, data_start, info: info.clone() });
        }
        Ok(())
    }

    pub fn contains(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    /// The number of values in all tensors together.
    pub fn values(&self) -> u64 {
        let count = |entry: &Entry| entry.info.shape.iter().product::<usize>() as u64;
        self.entries.values().map(count).sum()
    }

    /// Succeeds if the tensor exists with this shape, so memory can be set aside for it.
    pub fn expect(&self, name: &str, shape: &[usize]) -> Result<(), FormatError> {
        let entry = self.entries.get(name).ok_or_else(|| FormatError::Missing(name.into()))?;
        if entry.info.shape != shape {
            let (found, expected) = (entry.info.shape.clone(), shape.to_vec());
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
        let Entry { shard, data_start, info } = &self.entries[name];
        let convert: fn(&[u8], &mut Vec<f32>) = match info.dtype {
            Dtype::F32 => |bytes, out| widen(bytes, out, f32::from_le_bytes),
            Dtype::F16 => |bytes, out| widen(bytes, out, |b| f16::from_le_bytes(b).to_f32()),
            Dtype::BF16 => |bytes, out| widen(bytes, out, |b| bf16::from_le_bytes(b).to_f32()),
            dtype => return Err(FormatError::Dtype { name: name.into(), dtype }),
        };
        let row = shape.iter().skip(1).product::<usize>().max(1);
        let piece_bytes = (PIECE_VALUES / row).max(1) * row * (info.dtype.bitsize() / 8);

        let (start, end) = info.data_offsets;
        let source = &mut self.shards[*shard];
        source.seek(SeekFrom::Start(data_start + start as u64))?;
        let (mut bytes, mut values) = (Vec::new(), Vec::new());
        for at in (start..end).step_by(piece_bytes) {
            bytes.resize(piece_bytes.min(end - at), 0);
            source.read_exact(&mut bytes)?;
            convert(&bytes, &mut values);
            if !values.iter().fold(true, |all, value| all & value.is_finite()) {
                return Err(FormatError::NotFinite(name.into()));
            }
            take(&values);
        }
        Ok(())
    }
}

fn widen<const N: usize>(bytes: &[u8], out: &mut Vec<f32>, value: impl Fn([u8; N]) -> f32) {
    out.clear();
    out.extend(bytes.as_chunks().0.iter().map(|&bytes| value(bytes)));
}
