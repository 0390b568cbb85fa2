//! The worker's files, so that only the piece being read or written is ever in wasm memory.

use std::io::{self, Read, Seek, SeekFrom, Write};

use wasm_bindgen::prelude::*;

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = r#"
export interface Readable {
  readonly name: string;
  readonly size: number;
  /** It is what a `StreamConverter` made of the safetensors file with this name. */
  readonly isConverted?: boolean;
  /** Returns how many bytes it has read. */
  read(into: Uint8Array, at: number): number;
}
export interface Writable {
  append(bytes: Uint8Array): void;
}
"#;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Readable")]
    pub type Readable;

    #[wasm_bindgen(method, getter)]
    pub fn name(this: &Readable) -> String;

    #[wasm_bindgen(method, getter, js_name = isConverted)]
    pub fn is_converted(this: &Readable) -> Option<bool>;

    #[wasm_bindgen(method, getter)]
    fn size(this: &Readable) -> f64;

    #[wasm_bindgen(method, catch)]
    fn read(this: &Readable, into: &mut [u8], at: f64) -> Result<usize, js_sys::Error>;

    #[wasm_bindgen(typescript_type = "Writable")]
    pub type Writable;

    #[wasm_bindgen(method, catch)]
    fn append(this: &Writable, bytes: &[u8]) -> Result<(), js_sys::Error>;
}

pub struct Reader {
    file: Readable,
    position: u64,
}

impl Reader {
    pub fn new(file: Readable) -> Self {
        Self { file, position: 0 }
    }
}

fn io_error(error: js_sys::Error) -> io::Error {
    io::Error::other(String::from(error.message()))
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer, self.position as f64).map_err(io_error)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => (self.file.size() as u64).checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl Write for Writable {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes).map(|()| bytes.len()).map_err(io_error)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
