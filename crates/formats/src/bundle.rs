//! A model's description and its weights, whichever files they come from, and Sotto's own file.

use std::io::{self, Read, SeekFrom, Write};

use crate::gguf::Writer;
use crate::limits::MAX_HEADER_BYTES;
use crate::{
    Checkpoint, ChecksumWriter, FormatError, Gguf, GgufTensor, Metadata, Source, TensorType, ggml,
    verify_checksum,
};

/// Of the file that [`Bundle::write`] makes. `docs/models.md` describes it.
const FORMAT_VERSION: u32 = 1;
const VERSION_KEY: &str = "sotto.format_version";

pub struct Bundle {
    pub metadata: Metadata,
    pub weights: Checkpoint,
}

/// The kinds of file that hold a whole model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Container {
    Gguf,
    Ggml,
}

impl Container {
    /// Tells by its first bytes, and leaves `source` at its start.
    pub fn of(file: &str, source: &mut dyn Source) -> Result<Self, FormatError> {
        let mut magic = Vec::new();
        source.rewind()?;
        source.take(4).read_to_end(&mut magic)?;
        source.rewind()?;
        // Whatever is too short to tell is left to GGUF's reader, which says so.
        match magic {
            _ if magic == ggml::MAGIC => Ok(Self::Ggml),
            _ if b"GGUF".starts_with(&magic) => Ok(Self::Gguf),
            _ if ggml::MAGIC.starts_with(&magic) => Err(FormatError::Incomplete(file.into())),
            // `torch.save` writes a zip file, and before version 1.6 wrote a bare pickle.
            _ if magic == b"PK\x03\x04" && file.ends_with(".bin")
                || magic == b"\x80\x02\x8a\x0a" =>
            {
                Err(FormatError::PyTorch(file.into()))
            }
            _ => Err(FormatError::UnknownContainer(file.into())),
        }
    }
}

impl Bundle {
    /// A model that is described by the text files of a Hugging Face checkpoint, which are still to
    /// be added. `label` names it in errors.
    pub fn new(label: &str, weights: Checkpoint) -> Self {
        let mut metadata = Metadata::new(label);
        metadata.set("general.architecture", "sotto");
        Self { metadata, weights }
    }

    /// Opens a whole GGUF file.
    pub fn from_gguf(file: &str, mut source: Box<dyn Source>) -> Result<Self, FormatError> {
        let length = source.seek(SeekFrom::End(0))?;
        source.rewind()?;
        let header = Gguf::read(file, &mut source, Some(length))?;
        Self::from_header(header, source)
    }

    /// A model whose file is still downloading. Its weights are listed, and cannot be read.
    pub fn outline(header: Gguf) -> Result<Self, FormatError> {
        Self::from_header(header, Box::new(io::empty()))
    }

    fn from_header(header: Gguf, source: Box<dyn Source>) -> Result<Self, FormatError> {
        let Gguf { metadata, tensors, .. } = header;
        match metadata.get(VERSION_KEY)? {
            Some(version) if version > FORMAT_VERSION => {
                Err(FormatError::Newer { file: metadata.file().into(), version })
            }
            _ => Ok(Self { metadata, weights: Checkpoint::listed(tensors, source)? }),
        }
    }

    /// Reads a file that [`Self::write`] made to its end, and fails if it has changed. Returns false
    /// for any other.
    pub fn verify_checksum(&mut self) -> Result<bool, FormatError> {
        match (self.metadata.get::<u32>(VERSION_KEY)?, &mut self.weights.shards[..]) {
            (Some(_), [source]) => verify_checksum(self.metadata.file(), source).map(|()| true),
            _ => Ok(false),
        }
    }

    /// The text of one of the checkpoint's files, such as `config.json`.
    pub fn document(&self, name: &str) -> Result<Option<&str>, FormatError> {
        self.metadata.get(&document_key(name))
    }

    pub fn require_document(&self, name: &str) -> Result<&str, FormatError> {
        let file = self.metadata.file();
        let missing = || FormatError::MissingDocument { file: file.into(), name: name.into() };
        self.document(name)?.ok_or_else(missing)
    }

    pub fn add_document(&mut self, name: &str, text: String) {
        self.metadata.set(&document_key(name), text);
    }

    /// Writes one GGUF file, a few rows at a time, and then its checksum.
    ///
    /// `choose` gives a tensor's new type, or `None` to leave it out. `progress` is told how many
    /// weights have been written, and of how many.
    pub fn write(
        mut self,
        out: impl Write,
        choose: impl Fn(&Checkpoint, &GgufTensor) -> Option<TensorType>,
        progress: &dyn Fn(u64, u64),
    ) -> Result<(), FormatError> {
        let retyped = |tensor: GgufTensor| {
            Some(GgufTensor { tensor_type: choose(&self.weights, &tensor)?, ..tensor })
        };
        let tensors = Vec::from_iter(self.weights.tensors()?.into_iter().filter_map(retyped));
        let (total, mut done) = (tensors.iter().map(GgufTensor::values).sum(), 0);
        self.metadata.set(VERSION_KEY, FORMAT_VERSION);
        for outdated in ["general.alignment", "general.file_type"] {
            self.metadata.remove(outdated);
        }

        let mut file = ChecksumWriter::new(out);
        let mut out = Writer::new(file.body());
        out.header(&self.metadata, &tensors)?;
        if out.position() > MAX_HEADER_BYTES {
            return Err(FormatError::LongDescription(self.metadata.file().into()));
        }
        drop(self.metadata);
        for GgufTensor { name, tensor_type, .. } in &tensors {
            self.weights.read_as(name, *tensor_type, |bytes, values| {
                done += values as u64;
                progress(done, total);
                out.bytes(bytes)
            })?;
            out.align()?;
        }
        Ok(file.finish()?)
    }
}

/// GGUF has a key of its own for the tokenizer.
fn document_key(name: &str) -> String {
    match name {
        "tokenizer.json" => "tokenizer.huggingface.json".into(),
        other => format!("sotto.file.{other}"),
    }
}
