//! A converted file ends with the XXH3 hash of all its other bytes, as a little-endian u64.

use std::io::{self, BufWriter, SeekFrom, Write};

use xxhash_rust::xxh3::Xxh3Default;

use crate::{FormatError, Source};

const PIECE_BYTES: usize = 1 << 20;
const CHECKSUM_BYTES: u64 = 8;

struct Hashing<W> {
    out: W,
    hash: Xxh3Default,
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.hash.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Writes in large pieces, and ends the file with the checksum.
pub struct ChecksumWriter<W: Write>(BufWriter<Hashing<W>>);

impl<W: Write> ChecksumWriter<W> {
    pub fn new(out: W) -> Self {
        Self(BufWriter::with_capacity(PIECE_BYTES, Hashing { out, hash: Xxh3Default::new() }))
    }

    pub fn body(&mut self) -> &mut dyn Write {
        &mut self.0
    }

    pub fn finish(self) -> io::Result<()> {
        let Hashing { mut out, hash } = self.0.into_inner().map_err(io::Error::from)?;
        out.write_all(&hash.digest().to_le_bytes())?;
        out.flush()
    }
}

/// Reads all of `source`, and leaves it at its start. `file` names it in errors.
pub fn verify_checksum(file: &str, source: &mut dyn Source) -> Result<(), FormatError> {
    let broken = || FormatError::Checksum(file.into());
    let mut left = source.seek(SeekFrom::End(0))?.checked_sub(CHECKSUM_BYTES).ok_or_else(broken)?;
    let (mut hash, mut piece, mut checksum) = (Xxh3Default::new(), Vec::new(), [0; _]);
    source.rewind()?;
    while left > 0 {
        piece.resize(left.min(PIECE_BYTES as u64) as usize, 0);
        source.read_exact(&mut piece)?;
        hash.update(&piece);
        left -= piece.len() as u64;
    }
    source.read_exact(&mut checksum)?;
    source.rewind()?;
    if hash.digest() == u64::from_le_bytes(checksum) { Ok(()) } else { Err(broken()) }
}
