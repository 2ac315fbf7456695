//! Compressed files. A file's suffix names its codec; content is never sniffed.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use firesteel_engine::{IoContext, Result};
use flate2::bufread::ZlibDecoder;
use serde::{Deserialize, Serialize};

use super::storage::Storage;
use super::system::{Draft, InputFile, Receipt};

/// How a file is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Compression {
    /// `.gz`
    Gzip,
    /// `.bz2`
    Bzip2,
    /// `.zst`
    Zstd,
    /// `.deflate`, a zlib stream, as Hadoop writes it.
    Deflate,
}

impl Compression {
    pub(super) fn suffix(self) -> &'static str {
        match self {
            Self::Gzip => "gz",
            Self::Bzip2 => "bz2",
            Self::Zstd => "zst",
            Self::Deflate => "deflate",
        }
    }

    pub(super) fn of(path: &Path) -> Option<Self> {
        let suffix = path.extension()?;
        let all = [Self::Gzip, Self::Bzip2, Self::Zstd, Self::Deflate];
        all.into_iter().find(|codec| suffix.eq_ignore_ascii_case(codec.suffix()))
    }
}

/// The content of a file, decompressed if its name says so.
pub(super) fn open(storage: &Storage, listed: &InputFile) -> Result<Box<dyn Read>> {
    let file = storage.read(listed, 0..u64::MAX)?;
    Ok(match Compression::of(&listed.path).filter(|_| listed.size > 0) {
        None => file,
        Some(Compression::Gzip) => Box::new(flate2::read::MultiGzDecoder::new(file)),
        Some(Compression::Bzip2) => Box::new(bzip2::read::MultiBzDecoder::new(file)),
        Some(Compression::Zstd) => {
            Box::new(zstd::Decoder::new(file).cannot(|| "start a decompressor")?)
        }
        Some(Compression::Deflate) => {
            Box::new(MultiZlibDecoder(ZlibDecoder::new(BufReader::new(file))))
        }
    })
}

/// Reads zlib streams one after another, as `cat` leaves them. The library stops after the first.
struct MultiZlibDecoder(ZlibDecoder<BufReader<Box<dyn Read>>>);

impl Read for MultiZlibDecoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.0.read(buffer)?;
            if length > 0 || buffer.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(length);
            }
            let spare = BufReader::with_capacity(0, Box::new(io::empty()) as _);
            let rest = self.0.reset(spare);
            self.0.reset(rest);
        }
    }
}

macro_rules! drafts {
    ($($encoder:ty),*) => {$(
        impl Draft for $encoder {
            fn finish(self: Box<Self>) -> io::Result<Receipt> {
                <$encoder>::finish(*self)?.finish()
            }
        }
    )*};
}

drafts! {
    flate2::write::GzEncoder<Box<dyn Draft>>,
    flate2::write::ZlibEncoder<Box<dyn Draft>>,
    bzip2::write::BzEncoder<Box<dyn Draft>>,
    zstd::Encoder<'static, Box<dyn Draft>>
}

pub(super) fn compress(
    file: Box<dyn Draft>,
    compression: Option<Compression>,
) -> io::Result<Box<dyn Draft>> {
    let level = flate2::Compression::default();
    Ok(match compression {
        None => file,
        Some(Compression::Gzip) => Box::new(flate2::write::GzEncoder::new(file, level)),
        Some(Compression::Deflate) => Box::new(flate2::write::ZlibEncoder::new(file, level)),
        Some(Compression::Bzip2) => {
            Box::new(bzip2::write::BzEncoder::new(file, Default::default()))
        }
        Some(Compression::Zstd) => {
            let mut encoder = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            Box::new(encoder)
        }
    })
}
