//! Turns a file's bytes into text, without guessing.

use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::{Decoder, DecoderResult, Encoding};
use firesteel_engine::{Conf, Error, ErrorKind, IoContext, Result};
use serde::{Deserialize, Serialize};

/// Small enough that bytes and text stay in the processor's cache.
const CHUNK_BYTES: usize = 64 << 10;

/// The encoding of text files, and what to do about bytes that are not valid in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decoding {
    name: String,
    replaces_errors: bool,
}

impl Decoding {
    /// As the settings say, or in `encoding` if that is given.
    pub fn new(conf: &Conf, encoding: Option<&str>) -> Result<Self> {
        let label = encoding.or(conf.get("firesteel.text.encoding")).unwrap_or("utf-8");
        let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::new(ErrorKind::InvalidArgument, format!("unknown text encoding `{label}`"))
                .hint("use a name such as utf-8, utf-16le, latin1, windows-1252, shift_jis or gbk")
        })?;
        let errors = conf.parsed("firesteel.text.errors", "strict or replace", |value| {
            matches!(value, "strict" | "replace").then_some(value == "replace")
        })?;
        Ok(Self { name: encoding.name().to_owned(), replaces_errors: errors.unwrap_or(false) })
    }

    /// Makes each byte a character whose lowest eight bits are that byte, so that none is lost.
    pub fn raw_bytes() -> Self {
        Self { name: encoding_rs::X_USER_DEFINED.name().to_owned(), replaces_errors: false }
    }

    /// The encoding of a file that starts with `head`, and the length of its byte order mark.
    pub(super) fn of_file(&self, head: &[u8]) -> (&'static Encoding, usize) {
        let named = Encoding::for_label(self.name.as_bytes()).unwrap_or(encoding_rs::UTF_8);
        match Encoding::for_bom(head) {
            Some(marked) if named != encoding_rs::X_USER_DEFINED => marked,
            Some((marked, length)) if marked == encoding_rs::UTF_8 => (named, length),
            _ => (named, 0),
        }
    }
}

/// What becomes of a byte order mark.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    Keep,
    Drop,
}

/// Decodes a stretch of a file, a chunk at a time.
pub(super) struct TextReader {
    input: Box<dyn Read>,
    decoder: Decoder,
    replaces_errors: bool,
    path: PathBuf,
    /// Where in the file the next chunk starts.
    offset: u64,
    chunk: Vec<u8>,
}

impl TextReader {
    /// `input` starts at `offset` in the file at `path`.
    pub(super) fn new(
        input: Box<dyn Read>,
        (path, offset): (&Path, u64),
        encoding: &'static Encoding,
        decoding: &Decoding,
    ) -> Self {
        let (decoder, path) = (encoding.new_decoder_without_bom_handling(), path.to_owned());
        let chunk = Vec::with_capacity(CHUNK_BYTES);
        Self { input, decoder, replaces_errors: decoding.replaces_errors, path, offset, chunk }
    }

    /// A reader of all of a file, whose first bytes it looks at for a byte order mark.
    pub(super) fn of_whole(
        mut input: Box<dyn Read>,
        path: &Path,
        decoding: &Decoding,
        mark: Mark,
    ) -> Result<Self> {
        let mut head = Vec::new();
        input
            .by_ref()
            .take(3)
            .read_to_end(&mut head)
            .cannot(|| format!("read {}", path.display()))?;
        let (encoding, length) = decoding.of_file(&head);
        let skipped = if let Mark::Drop = mark { length } else { 0 };
        let input = Box::new(std::io::Cursor::new(head.split_off(skipped)).chain(input));
        Ok(Self::new(input, (path, skipped as u64), encoding, decoding))
    }

    /// Appends the next chunk's text. Returns false if that was the last, and must not be called again.
    pub(super) fn read(&mut self, text: &mut String) -> Result<bool> {
        self.chunk.resize(CHUNK_BYTES, 0);
        let length = loop {
            match self.input.read(&mut self.chunk) {
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                other => break other.cannot(|| format!("read {}", self.path.display()))?,
            }
        };
        let mut bytes = &self.chunk[..length];
        loop {
            text.reserve(bytes.len() + 16);
            let (outcome, read) =
                self.decoder.decode_to_string_without_replacement(bytes, text, length == 0);
            self.offset += read as u64;
            bytes = &bytes[read..];
            match outcome {
                DecoderResult::InputEmpty => return Ok(length > 0),
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(..) if self.replaces_errors => {
                    text.push(char::REPLACEMENT_CHARACTER)
                }
                DecoderResult::Malformed(bad, after) => {
                    return Err(self.malformed(self.offset - u64::from(bad + after)));
                }
            }
        }
    }

    fn malformed(&self, offset: u64) -> Error {
        let (path, encoding) = (self.path.display(), self.decoder.encoding().name());
        Error::new(
            ErrorKind::InvalidData,
            format!("{path} is not valid {encoding} at byte {offset}"),
        )
        .hint(
            "name its encoding in firesteel.text.encoding or in the reader's encoding option, \
             or set firesteel.text.errors=replace to read such bytes as U+FFFD",
        )
    }

    pub(super) fn too_long(&self, what: &str) -> Error {
        too_long(what, &self.path)
    }
}

pub(super) fn too_long(what: &str, path: &Path) -> Error {
    let message =
        format!("{} has {what} of over 1 GiB, which is the limit for a record", path.display());
    Error::new(ErrorKind::LimitExceeded, message)
        .hint("check that it is the file you meant, or split it up")
}
