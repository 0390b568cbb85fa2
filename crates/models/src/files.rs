//! Opens a file that holds a whole model, and writes one.

use std::io::{SeekFrom, Write};

use sotto_formats::{Bundle, Checkpoint, Container, FormatError, Ggml, GgmlModel, Gguf, Source};
use sotto_kernels::Precision;
use sotto_tasks::LoadError;

use crate::{parakeet, registry, whisper};

/// What `"auto"` means for a converted file.
const DTYPE_KEY: &str = "sotto.dtype";

/// Writes `model` as the file that loads fastest at `precision`. `progress` is told how many weights
/// have been written, and of how many.
pub fn convert(
    mut model: Bundle,
    precision: Precision,
    out: impl Write,
    progress: &dyn Fn(u64, u64),
) -> Result<(), LoadError> {
    model.metadata.set(DTYPE_KEY, precision.name());
    registry::config(&model, None)?.write(model, precision, out, progress)
}

/// Opens a GGUF file, or one of whisper.cpp's. `file` names it in errors.
pub fn open(file: &str, mut source: Box<dyn Source>) -> Result<Bundle, FormatError> {
    match Container::of(file, &mut source)? {
        Container::Gguf => Bundle::from_gguf(file, source),
        Container::Ggml => {
            let length = source.seek(SeekFrom::End(0))?;
            source.rewind()?;
            let header = Ggml::read(file, &mut source, Some(length))?;
            from_ggml(&header, header.weights(source)?)
        }
    }
}

/// As much of such a file as its `start` tells, or `None` if more of it is needed. The weights
/// cannot be read. `length` is that of the whole file, where it is known.
pub fn outline(
    file: &str,
    mut start: impl Source,
    length: Option<u64>,
) -> Result<Option<Bundle>, FormatError> {
    let outline = Container::of(file, &mut start).and_then(|container| match container {
        Container::Gguf => Bundle::outline(Gguf::read(file, &mut start, length)?),
        Container::Ggml => from_ggml(&Ggml::read(file, &mut start, length)?, Checkpoint::default()),
    });
    match outline {
        Err(FormatError::Incomplete(_)) => Ok(None),
        outline => outline.map(Some),
    }
}

fn from_ggml(file: &Ggml, weights: Checkpoint) -> Result<Bundle, FormatError> {
    match &file.model {
        GgmlModel::Whisper { decoder } => whisper::from_ggml(file, *decoder, weights),
        GgmlModel::Parakeet(sizes) => parakeet::from_ggml(file, sizes, weights),
    }
}

/// Adds a checkpoint's file that was converted as it arrived.
pub fn add_converted_shard(
    model: &mut Bundle,
    file: &str,
    source: Box<dyn Source>,
) -> Result<(), FormatError> {
    // It may have four bits now, but the checkpoint had more.
    model.metadata.set(DTYPE_KEY, Precision::Q8.name());
    model.weights.add_converted_shard(file, source)
}

/// What `"auto"` means. Four bits are for files that have lost the rest already.
pub fn default_precision(model: &Bundle) -> Precision {
    let converted = model.metadata.get(DTYPE_KEY).ok().flatten().and_then(Precision::named);
    let usual = if model.weights.has_four_bit_tensors() { Precision::Q4 } else { Precision::Q8 };
    converted.unwrap_or(usual)
}
