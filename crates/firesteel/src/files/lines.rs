//! Text files as lines, cut into splits that are read in parallel.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use firesteel_engine::{Error, IoContext, Label, Origin, Result, printable};
use memchr::{memchr2, memrchr2};
use serde::{Deserialize, Serialize};

use super::compression::{self, Compression};
use super::decoding::{Decoding, Mark, TextReader, too_long};
use super::listing::{Subfolders, list};
use super::storage::Storage;
use super::system::InputFile;
use crate::batch::MAX_LINE_BYTES;
use crate::plan::{Application, Blueprint, Dataset, Operator, Source, Split, Stream};
use crate::text::{LineCutter, Text};

pub(super) const MAX_SPLIT_BYTES: u64 = 32 << 20;
/// To number a line for an error, so much of the file before its split is read.
const MAX_COUNTED_BYTES: u64 = 4 << 30;

/// The lines that start after byte `start` and no later than byte `end`. The first split of a file
/// has the first line too, and the last split reads to the end even if the file has grown.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct FileSplit {
    file: usize,
    start: u64,
    end: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct TextFiles {
    files: Vec<InputFile>,
    splits: Vec<FileSplit>,
    decoding: Decoding,
}

/// Splits of the same size, but for each file's last, which may be a tenth larger.
fn plan_splits(files: &[InputFile], at_least: u32) -> Vec<FileSplit> {
    let total: u64 = files.iter().map(|file| file.size).sum();
    let step = (total / u64::from(at_least)).clamp(1, MAX_SPLIT_BYTES);
    let mut splits = Vec::new();
    for (file, InputFile { path, size, .. }) in
        files.iter().enumerate().filter(|(_, file)| file.size > 0)
    {
        let (mut start, can_split) = (0, Compression::of(path).is_none());
        while can_split && (size - start) * 10 > step * 11 {
            splits.push(FileSplit { file, start, end: Some(start + step) });
            start += step;
        }
        splits.push(FileSplit { file, start, end: None });
    }
    splits
}

impl Operator for TextFiles {
    type Output = Vec<Text>;

    fn compute(&self, split: &Split) -> Result<Stream<Vec<Text>>> {
        self.lines(split, self.splits[split.partition() as usize])
    }

    fn origin(&self, split: &Split, row: u64) -> Option<Origin> {
        let FileSplit { file, start, .. } = self.splits[split.partition() as usize];
        let lines_before = match start {
            0 => Some(0),
            1..=MAX_COUNTED_BYTES => {
                let before = FileSplit { file, start: 0, end: Some(start) };
                self.lines(split, before).and_then(Stream::count_rows).ok()
            }
            _ => None,
        };
        let path = printable(&self.files[file].path.to_string_lossy(), 4096);
        let place = match lines_before {
            Some(lines) => format!("{path}, line {}", lines + row + 1),
            None => format!("{path}, line {} of those that start after byte {start}", row + 1),
        };
        Some(Origin { place: Some(place), ..self.compute(split).ok()?.origin_at(row)? })
    }
}

impl TextFiles {
    fn lines(&self, split: &Split, place: FileSplit) -> Result<Stream<Vec<Text>>> {
        let reader = Some(self.open(&Storage::Task(split.task().clone()), place)?);
        Ok(Stream::new(split.task(), Lines { reader, ..Lines::default() }))
    }

    fn open(
        &self,
        storage: &Storage,
        FileSplit { file, start, end }: FileSplit,
    ) -> Result<TextReader> {
        let file @ InputFile { path, .. } = &self.files[file];
        if (start, end) == (0, None) {
            return TextReader::of_whole(
                compression::open(storage, file)?,
                path,
                &self.decoding,
                Mark::Drop,
            );
        }
        let (encoding, mark) = self.decoding.of_file(&window(storage, file, 0..3)?);
        let range = if encoding.is_ascii_compatible() {
            let first = if start == 0 { mark as u64 } else { next_line(storage, file, start)? };
            first..end.map_or(Ok(u64::MAX), |end| next_line(storage, file, end))?
        } else {
            // In UTF-16 a line feed cannot be told from its bytes, so the first split reads all.
            mark as u64..if start == 0 { u64::MAX } else { 0 }
        };
        Ok(TextReader::new(
            storage.read(file, range.clone())?,
            (path, range.start),
            encoding,
            &self.decoding,
        ))
    }
}

fn window(storage: &Storage, file: &InputFile, range: Range<u64>) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity((range.end - range.start) as usize);
    let read = storage.read(file, range)?.read_to_end(&mut bytes);
    read.cannot(|| format!("read {}", file.path.display())).map(|_| bytes)
}

/// Where the first line that starts after byte `from` does.
fn next_line(storage: &Storage, file: &InputFile, from: u64) -> Result<u64> {
    let (mut offset, mut length) = (from, 4 << 10);
    while offset - from <= MAX_LINE_BYTES as u64 {
        // One more byte tells whether a CR at the end is half of a CRLF.
        let bytes = window(storage, file, offset..offset + length as u64 + 1)?;
        match memchr2(b'\n', b'\r', &bytes[..length.min(bytes.len())]) {
            Some(index) => {
                return Ok(offset
                    + index as u64
                    + 1
                    + u64::from(bytes[index..].starts_with(b"\r\n")));
            }
            None if bytes.len() <= length => return Ok(offset + bytes.len() as u64),
            None => (offset, length) = (offset + length as u64, (4 * length).min(4 << 20)),
        }
    }
    Err(too_long("a line", &file.path))
}

#[derive(Default)]
struct Lines {
    cutter: LineCutter,
    reader: Option<TextReader>,
    /// Decoded text whose line has not ended yet.
    text: String,
    /// Held back until the lines before it have been taken.
    error: Option<Error>,
}

impl Source<Vec<Text>> for Lines {
    fn pull(&mut self, _: usize) -> Result<Option<Vec<Text>>> {
        let Some(reader) = &mut self.reader else { return self.error.take().map_or(Ok(None), Err) };
        let searched = self.text.len().saturating_sub(1);
        let outcome = reader.read(&mut self.text);
        if self.text.len() > MAX_LINE_BYTES {
            return Err(reader.too_long("a line"));
        }
        let bytes = self.text.as_bytes();
        let whole_lines = match outcome {
            Ok(false) => bytes.len(),
            // A CR at the very end may be half of a CRLF.
            _ => {
                let settled =
                    bytes.strip_suffix(b"\r").filter(|_| outcome.is_ok()).unwrap_or(bytes);
                let last_end = memrchr2(b'\n', b'\r', &settled[searched.min(settled.len())..]);
                last_end.map_or(0, |index| searched + index + 1)
            }
        };
        let lines = self.cutter.cut(&self.text[..whole_lines]);
        self.text.drain(..whole_lines);
        if whole_lines > 1 << 20 {
            self.text.shrink_to_fit();
        }
        if !matches!(outcome, Ok(true)) {
            (self.reader, self.error) = (None, outcome.err());
        }
        Ok(Some(lines))
    }
}

impl Dataset<Vec<Text>> {
    /// The lines of the files at `paths`, which are listed now, in about `partitions` or more splits.
    pub fn text_files(
        application: &Application,
        label: &Label,
        paths: &Path,
        partitions: u32,
        decoding: Decoding,
    ) -> Self {
        Self::new(application, label, || {
            let files = list(application, paths, Subfolders::Refuse)?;
            let splits = plan_splits(&files, partitions);
            Blueprint::new(splits.len() as u32, Vec::new(), TextFiles { files, splits, decoding })
        })
    }
}
