//! Converts a safetensors file as it is downloaded. `pkg/src/loading/fetch/converting.ts` drives it.

use std::io::{Seek, SeekFrom};

use wasm_bindgen::prelude::*;

use crate::errors::Coded;
use crate::io::{Readable, Reader};

#[wasm_bindgen]
pub struct StreamConverter(pub(crate) sotto_formats::StreamConverter);

#[wasm_bindgen]
impl StreamConverter {
    /// The length of the input's header.
    #[wasm_bindgen(js_name = dataStart)]
    pub fn data_start(&self) -> f64 {
        self.0.data_start as f64
    }

    /// How much of the input it has taken.
    pub fn position(&self) -> f64 {
        self.0.position() as f64
    }

    /// What the output starts with.
    pub fn header(&self) -> Vec<u8> {
        self.0.header().to_vec()
    }

    /// Goes on from an earlier output, and says whether it can.
    pub fn resume(&mut self, output: Readable) -> bool {
        let mut output = Reader::new(output);
        let length = output.seek(SeekFrom::End(0)).and_then(|end| output.rewind().map(|()| end));
        length.is_ok_and(|length| self.0.resume(&mut output, length))
    }

    /// Takes the next bytes of the input, and gives the next of the output.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Vec<u8>, Coded> {
        Ok(self.0.push(bytes)?)
    }
}
