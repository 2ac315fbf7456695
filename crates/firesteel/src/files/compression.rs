//! Compressed files. A file's suffix names its codec; content is never sniffed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use flate2::bufread::ZlibDecoder;
use serde::{Deserialize, Serialize};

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
pub(super) fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let file = File::open(path)?;
    let is_empty = file.metadata()?.len() == 0;
    Ok(match Compression::of(path).filter(|_| !is_empty) {
        None => Box::new(file),
        Some(Compression::Gzip) => Box::new(flate2::read::MultiGzDecoder::new(file)),
        Some(Compression::Bzip2) => Box::new(bzip2::read::MultiBzDecoder::new(file)),
        Some(Compression::Zstd) => Box::new(zstd::Decoder::new(file)?),
        Some(Compression::Deflate) => {
            Box::new(MultiZlibDecoder(ZlibDecoder::new(BufReader::new(file))))
        }
    })
}

/// Reads zlib streams one after another, as `cat` leaves them. The library stops after the first.
struct MultiZlibDecoder(ZlibDecoder<BufReader<File>>);

impl Read for MultiZlibDecoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.0.read(buffer)?;
            if length > 0 || buffer.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(length);
            }
            let spare = BufReader::with_capacity(0, self.0.get_ref().get_ref().try_clone()?);
            let rest = self.0.reset(spare);
            self.0.reset(rest);
        }
    }
}

/// A writer whose last bytes can fail too, so that it has to be finished and not just dropped.
pub(super) trait Finish: Write {
    fn finish(&mut self) -> io::Result<()>;
}

macro_rules! finish_with {
    ($($writer:ty => $method:ident),*) => {$(
        impl Finish for $writer {
            fn finish(&mut self) -> io::Result<()> {
                self.$method()
            }
        }
    )*};
}

finish_with! {
    File => flush,
    flate2::write::GzEncoder<File> => try_finish,
    flate2::write::ZlibEncoder<File> => try_finish,
    bzip2::write::BzEncoder<File> => try_finish,
    zstd::Encoder<'static, File> => do_finish
}

pub(super) fn create(path: &Path, compression: Option<Compression>) -> io::Result<Box<dyn Finish>> {
    let (file, level) = (File::create(path)?, flate2::Compression::default());
    Ok(match compression {
        None => Box::new(file),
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
