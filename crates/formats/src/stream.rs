//! Converts a safetensors file as it arrives, so that its full size is never held anywhere.
//!
//! The output is a GGUF file of the same tensors in the same order, with no description. Each block
//! of it depends on one block of the input, so a download can go on from wherever the output ends.

use std::io::Read;

use crate::gguf::{DEFAULT_ALIGNMENT, Writer};
use crate::{Checkpoint, FormatError, GgufTensor, Metadata, TensorType};

struct Tensor {
    input: GgufTensor,
    output_type: TensorType,
}

impl Tensor {
    /// The bytes of one block of the output: as it arrives, and converted.
    fn block(&self) -> (u64, u64) {
        let (values, bytes) = self.output_type.block();
        (self.input.tensor_type.bytes(values as u64), bytes as u64)
    }

    /// With the padding after it.
    fn output_bytes(&self) -> u64 {
        self.output_type.bytes(self.input.values()).next_multiple_of(DEFAULT_ALIGNMENT.into())
    }
}

pub struct StreamConverter {
    header: Vec<u8>,
    /// Those that are not yet written, the next one last.
    tensors: Vec<Tensor>,
    /// The length of the input's own header.
    pub data_start: u64,
    /// In the input, after `pending`.
    position: u64,
    /// Less than a block, between calls.
    pending: Vec<u8>,
}

impl StreamConverter {
    /// `weights` and `data_start` are from [`Checkpoint::outline`]. `choose` gives a tensor's new type, or
    /// `None` to leave it out.
    pub fn new(
        weights: &Checkpoint,
        data_start: u64,
        choose: &dyn Fn(&GgufTensor) -> Option<TensorType>,
    ) -> Result<Self, FormatError> {
        let (mut tensors, mut outputs, mut header) = (Vec::new(), Vec::new(), Vec::new());
        for input in weights.tensors()?.into_iter().filter(|tensor| tensor.values() > 0) {
            let Some(output_type) = choose(&input) else { continue };
            outputs.push(GgufTensor { tensor_type: output_type, ..input.clone() });
            tensors.push(Tensor { input, output_type });
        }
        tensors.reverse();
        Writer::new(&mut header).header(&Metadata::new(""), &outputs)?;
        Ok(Self { header, tensors, position: data_start, data_start, pending: Vec::new() })
    }

    /// What the output starts with.
    pub fn header(&self) -> &[u8] {
        &self.header
    }

    /// How much of the input it has taken.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Goes on after `length` bytes of an earlier `output`. It returns false if this converter would not
    /// have written them, and is then of no use.
    pub fn resume(&mut self, output: &mut dyn Read, length: u64) -> bool {
        let mut header = vec![0; self.header.len()];
        if output.read_exact(&mut header).is_err() || header != self.header {
            return false;
        }
        let mut left = length - header.len() as u64;
        while let Some(tensor) = self.tensors.pop_if(|next| next.output_bytes() <= left) {
            (left, self.position) = (left - tensor.output_bytes(), tensor.input.end());
        }
        let Some(next) = self.tensors.last() else { return left == 0 };
        let (input_block, output_block) = next.block();
        self.position = next.input.start + left / output_block * input_block;
        left.is_multiple_of(output_block) && self.position < next.input.end()
    }

    /// Takes the next bytes of the input, and gives the next of the output.
    pub fn push(&mut self, mut bytes: &[u8]) -> Result<Vec<u8>, FormatError> {
        let (mut out, mut values, mut converted) = (Vec::new(), Vec::new(), Vec::new());
        while let Some(tensor) = self.tensors.last().filter(|_| !bytes.is_empty()) {
            let (Tensor { input, output_type }, end) = (tensor, tensor.input.end());
            let within =
                |at: u64| at.saturating_sub(self.position).min(bytes.len() as u64) as usize;
            let (skipped, taken) = (within(input.start), within(end));
            self.pending.extend(&bytes[skipped..taken]);
            (bytes, self.position) = (&bytes[taken..], self.position + taken as u64);

            let whole = self.pending.len() - self.pending.len() % tensor.block().0 as usize;
            if *output_type == input.tensor_type {
                out.extend(&self.pending[..whole]);
            } else {
                input.tensor_type.read(&input.name, &self.pending[..whole], &mut values)?;
                if !output_type.quantize(&values, &mut converted) {
                    return Err(FormatError::Overflow(input.name.clone()));
                }
                out.extend(&converted);
            }
            self.pending.drain(..whole);
            if self.position == end {
                let padding = tensor.output_bytes() - output_type.bytes(input.values());
                out.resize(out.len() + padding as usize, 0);
                self.tensors.pop();
            }
        }
        self.position += bytes.len() as u64;
        Ok(out)
    }
}
