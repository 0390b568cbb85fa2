//! whisper.cpp's file: the sizes, mel filters, the vocabulary, and then each tensor after its own
//! header. Nothing in it is aligned.

use std::io::{Read, SeekFrom};

use crate::error::holds;
use crate::gguf::{Reader, tensor_type};
use crate::limits::{self, MAX_ARRAY_ITEMS, MAX_GGUF_DIMENSIONS, MAX_NAME_BYTES, MAX_TENSORS};
use crate::{Checkpoint, FormatError, GgufTensor, Source};

/// "ggml" as a little-endian number.
pub(crate) const MAGIC: [u8; 4] = *b"lmgg";
/// A file's type is this many times the version of its quantized blocks, plus their kind.
const VERSION_FACTOR: u32 = 1000;
const BLOCKS_VERSION: u32 = 2;
const PARAKEET_FFT: u32 = 512;
const MOST_DURATIONS: u64 = 64;
const LONGEST_TOKEN: u32 = 1 << 10;
const LONGEST_TENSOR_HEADER: u64 = 4 * (3 + MAX_GGUF_DIMENSIONS) + MAX_NAME_BYTES;

/// The sizes of the encoder, or of the decoder.
#[derive(Clone, Copy, Debug)]
pub struct GgmlStack {
    pub positions: u32,
    pub width: u32,
    pub heads: u32,
    pub layers: u32,
}

#[derive(Debug)]
pub struct GgmlParakeet {
    pub subsampling_factor: u32,
    pub subsampling_channels: u32,
    pub conv_kernel: u32,
    pub decoder_width: u32,
    pub decoder_layers: u32,
    pub max_symbols: u32,
    pub durations: Vec<u32>,
}

/// The sizes that only one of the two architectures has.
#[derive(Debug)]
pub enum GgmlModel {
    Whisper { decoder: GgmlStack },
    Parakeet(GgmlParakeet),
}

/// All that comes before the tensors.
#[derive(Debug)]
pub struct Ggml {
    pub file: String,
    /// With Whisper's control tokens, which `tokens` leaves out, and without Parakeet's blank.
    pub vocabulary: u32,
    pub encoder: GgmlStack,
    pub mel_bins: u32,
    pub model: GgmlModel,
    /// The bytes of each token, in the order of their ids.
    pub tokens: Vec<Vec<u8>>,
    length: u64,
}

impl Ggml {
    /// As [`Gguf::read`](crate::Gguf::read), for a file that starts as this kind does.
    pub fn read(
        file: &str,
        source: &mut impl Read,
        file_length: Option<u64>,
    ) -> Result<Self, FormatError> {
        let reader = &mut Reader::new(file, source, file_length);
        reader.array::<4>()?;
        let (vocabulary, encoder, next) = (reader.u32()?, stack(reader)?, stack(reader)?);
        // Nothing names the architecture. Where Whisper has its decoder's heads, Parakeet has its FFT's size.
        let (mel_bins, file_type, model) = if next.heads == PARAKEET_FFT {
            (next.positions, next.width, GgmlModel::Parakeet(parakeet(reader, next.layers)?))
        } else {
            let (mel_bins, file_type) = (reader.u32()?, reader.u32()?);
            skip_filters(reader)?;
            (mel_bins, file_type, GgmlModel::Whisper { decoder: next })
        };
        if file_type % VERSION_FACTOR > 1 && file_type / VERSION_FACTOR != BLOCKS_VERSION {
            let cause = "its quantized blocks are of a version that whisper.cpp has retired";
            return Err(reader.damaged(cause.into()));
        }

        let (count, mut tokens) = (reader.u32()?, Vec::new());
        for _ in 0..reader.bounded(count.into(), MAX_ARRAY_ITEMS, "tokens")? {
            let (length, mut token) = (reader.u32()?, Vec::new());
            let length = reader.bounded(length.into(), LONGEST_TOKEN.into(), "bytes in a token")?;
            reader.append(length, &mut token)?;
            tokens.push(token);
        }
        let (file, length) = (file.into(), reader.position());
        Ok(Self { file, vocabulary, encoder, mel_bins, model, tokens, length })
    }

    /// The tensors of the whole file, under OpenAI's or NeMo's names.
    pub fn weights(&self, mut source: Box<dyn Source>) -> Result<Checkpoint, FormatError> {
        let (found, mut at) = (source.seek(SeekFrom::End(0))?, self.length);
        let mut tensors = Vec::new();
        while at < found {
            source.seek(SeekFrom::Start(at))?;
            let mut header = Vec::with_capacity(LONGEST_TENSOR_HEADER as usize);
            source.by_ref().take(LONGEST_TENSOR_HEADER).read_to_end(&mut header)?;
            let header = &mut &header[..];
            let reader = &mut Reader::unbuffered(&self.file, header);
            reader.bounded(tensors.len() as u64 + 1, MAX_TENSORS, "tensors")?;
            let tensor = read_tensor(reader, at)?;
            at = tensor.end();
            holds(&self.file, found, at)?;
            tensors.push(tensor);
        }
        Checkpoint::listed(tensors, source)
    }
}

fn stack(reader: &mut Reader) -> Result<GgmlStack, FormatError> {
    let [positions, width] = [reader.u32()?, reader.u32()?];
    Ok(GgmlStack { positions, width, heads: reader.u32()?, layers: reader.u32()? })
}

/// The rest of its sizes, its mel filters and window, and its durations.
fn parakeet(reader: &mut Reader, subsampling_factor: u32) -> Result<GgmlParakeet, FormatError> {
    let [subsampling_channels, conv_kernel] = [reader.u32()?, reader.u32()?];
    let [decoder_width, decoder_layers] = [reader.u32()?, reader.u32()?];
    let [durations, max_symbols] = [reader.u32()?, reader.u32()?];
    skip_filters(reader)?;
    let window = reader.u32()?;
    skip_floats(reader, window.into())?;
    let durations = 0..reader.bounded(durations.into(), MOST_DURATIONS, "durations")?;
    let durations = durations.map(|_| reader.u32()).collect::<Result<_, _>>()?;
    Ok(GgmlParakeet {
        subsampling_factor,
        subsampling_channels,
        conv_kernel,
        decoder_width,
        decoder_layers,
        max_symbols,
        durations,
    })
}

fn skip_filters(reader: &mut Reader) -> Result<(), FormatError> {
    let count = u64::from(reader.u32()?) * u64::from(reader.u32()?);
    skip_floats(reader, count)
}

fn skip_floats(reader: &mut Reader, count: u64) -> Result<(), FormatError> {
    let count = reader.bounded(count, MAX_ARRAY_ITEMS, "mel weights")?;
    reader.append(count * size_of::<f32>(), &mut Vec::new())
}

/// `at` is where the tensor's header is in the file.
fn read_tensor(reader: &mut Reader, at: u64) -> Result<GgufTensor, FormatError> {
    let [rank, name_bytes, type_id] = [reader.u32()?, reader.u32()?, reader.u32()?];
    let rank = reader.bounded(rank.into(), MAX_GGUF_DIMENSIONS, "dimensions")?;
    let mut sizes =
        (0..rank).map(|_| reader.u32().map(u64::from)).collect::<Result<Vec<_>, _>>()?;
    let name = reader.text(name_bytes.into(), MAX_NAME_BYTES, "bytes in a name")?.to_owned();
    sizes.reverse();
    // The convolutions' biases are columns.
    if name.ends_with(".bias") && matches!(sizes[..], [_, 1]) {
        sizes.pop();
    }
    let too_large = || reader.damaged(format!("{name} has too many values"));
    let shape = limits::checked_shape(&sizes).ok_or_else(too_large)?;
    let tensor_type = tensor_type(type_id, &name)?;
    GgufTensor { name, shape, tensor_type, start: at + reader.position() }.in_blocks(reader)
}
