//! A browser's `Blob` as a file, so that only the piece being read is ever in wasm memory.

use std::io::{self, Read, Seek, SeekFrom};

use js_sys::Uint8Array;
use wasm_bindgen::JsValue;
use web_sys::{Blob, FileReaderSync};

pub struct BlobFile {
    blob: Blob,
    position: u64,
}

impl BlobFile {
    pub fn new(blob: Blob) -> Self {
        Self { blob, position: 0 }
    }

    fn next_bytes(&self, length: usize) -> Result<Uint8Array, JsValue> {
        let start = self.position as f64;
        let piece = self.blob.slice_with_f64_and_f64(start, start + length as f64)?;
        Ok(Uint8Array::new(&FileReaderSync::new()?.read_as_array_buffer(&piece)?.into()))
    }
}

impl Read for BlobFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self
            .next_bytes(buffer.len())
            .map_err(|error| io::Error::other(format!("{error:?}")))?;
        let length = bytes.length() as usize;
        bytes.copy_to(&mut buffer[..length]);
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for BlobFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => (self.blob.size() as u64).checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
