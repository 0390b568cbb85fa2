//! Files made for the tests.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};
use std::rc::Rc;

use sotto_formats::{Bundle, Checkpoint, FormatError, Gguf};

/// Written by `tests/reference/make_gguf_fixtures.py`.
pub const TYPES: &[u8] = include_bytes!("../fixtures/types.gguf");

/// A file of any length that is zero between its `head` and its `tail`, and counts its reads.
#[derive(Clone, Default)]
pub struct Sparse {
    head: Rc<[u8]>,
    tail: Vec<u8>,
    length: u64,
    position: u64,
    pub reads: Rc<Cell<usize>>,
}

impl Sparse {
    pub fn new(head: &[u8], zeros: u64, tail: &[u8]) -> Self {
        let length = (head.len() + tail.len()) as u64 + zeros;
        Self { head: head.into(), tail: tail.into(), length, ..Self::default() }
    }

    pub fn of(bytes: &[u8]) -> Self {
        Self::new(bytes, 0, &[])
    }

    pub fn gguf(&self) -> Result<Gguf, FormatError> {
        Gguf::read("model.gguf", &mut self.clone(), Some(self.length))
    }

    pub fn open_gguf(&self) -> Result<Checkpoint, FormatError> {
        Ok(Bundle::from_gguf("model.gguf", Box::new(self.clone()))?.weights)
    }

    pub fn open_safetensors(&self) -> Result<Checkpoint, FormatError> {
        let mut checkpoint = Checkpoint::default();
        checkpoint.add_shard("model.safetensors", Box::new(self.clone()))?;
        Ok(checkpoint)
    }
}

impl Read for Sparse {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (at, tail_start) = (self.position, self.length - self.tail.len() as u64);
        let count = if at < self.head.len() as u64 {
            (&self.head[at as usize..]).read(buffer)?
        } else if at < tail_start {
            io::repeat(0).take(tail_start - at).read(buffer)?
        } else {
            self.tail.get((at - tail_start) as usize..).unwrap_or_default().read(buffer)?
        };
        self.position += count as u64;
        self.reads.update(|reads| reads + 1);
        Ok(count)
    }
}

impl Seek for Sparse {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::End(offset) => self.length.strict_add_signed(offset),
            SeekFrom::Current(offset) => self.position.strict_add_signed(offset),
        };
        Ok(self.position)
    }
}

/// A GGUF header, padded to the default alignment.
pub fn header(keys: &[Vec<u8>], tensors: &[Vec<u8>]) -> Vec<u8> {
    let counts = [tensors.len(), keys.len()].map(|count| (count as u64).to_le_bytes()).concat();
    let mut bytes = [&b"GGUF\x03\0\0\0"[..], &counts, &keys.concat(), &tensors.concat()].concat();
    bytes.resize(bytes.len().next_multiple_of(32), 0);
    bytes
}

/// A GGUF string, or the header of a safetensors file.
pub fn with_length(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

pub fn key(name: &str, kind: u32, value: &[u8]) -> Vec<u8> {
    [&with_length(name)[..], &kind.to_le_bytes(), value].concat()
}

pub fn array(name: &str, kind: u32, count: u64, items: &[u8]) -> Vec<u8> {
    key(name, 9, &[&kind.to_le_bytes()[..], &count.to_le_bytes(), items].concat())
}

pub fn tensor(name: &str, shape: &[u64], kind: u32, start: u64) -> Vec<u8> {
    let sizes: Vec<u8> = shape.iter().rev().flat_map(|size| size.to_le_bytes()).collect();
    let rank = (shape.len() as u32).to_le_bytes();
    [&with_length(name)[..], &rank, &sizes, &kind.to_le_bytes(), &start.to_le_bytes()].concat()
}

pub fn rows(checkpoint: &mut Checkpoint, name: &str) -> Result<Vec<f32>, FormatError> {
    let (shape, mut all) = (checkpoint.shape(name).unwrap().to_vec(), Vec::new());
    checkpoint.read_rows(name, &shape, |rows| all.extend(&*rows))?;
    Ok(all)
}

/// Asserts that `open` fails with `cause` in its message, within a megabyte of memory.
#[track_caller]
pub fn assert_refused<T>(open: impl FnOnce() -> Result<T, FormatError>, cause: &str) {
    let mut message = None;
    let memory = allocation_counter::measure(|| message = open().err().map(|e| e.to_string()));
    assert!(message.as_ref().is_some_and(|text| text.contains(cause)), "{cause}: {message:?}");
    assert!(memory.bytes_max < 1 << 20, "{cause}: {memory:?}");
}
