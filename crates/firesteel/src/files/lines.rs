//! Text files as lines, cut into splits that are read in parallel.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;

use firesteel_engine::{Error, IoContext, Label, Result};
use memchr::{memchr2, memchr2_iter, memrchr2};
use serde::{Deserialize, Serialize};

use super::compression::{self, Compression};
use super::decoding::{Decoding, TextReader, too_long};
use super::listing::{InputFile, Subfolders, list};
use crate::Text;
use crate::plan::{Application, Blueprint, Dataset, Operator, Source, Split, Stream};

/// The limit for a line, and for a file that is read whole.
pub(crate) const MAX_LINE_BYTES: usize = 1 << 30;
pub(super) const MAX_SPLIT_BYTES: u64 = 32 << 20;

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
    for (file, InputFile { path, size }) in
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
        let place = self.splits[split.partition() as usize];
        let path = &self.files[place.file].path;
        let reader = self.open(path, place).cannot(|| format!("read {}", path.display()))??;
        Ok(Stream::new(
            split.task(),
            Lines { reader: Some(reader), text: String::new(), error: None },
        ))
    }
}

impl TextFiles {
    fn open(
        &self,
        path: &Path,
        FileSplit { start, end, .. }: FileSplit,
    ) -> io::Result<Result<TextReader>> {
        let (mut content, mut head) = (compression::open(path)?, Vec::new());
        content.by_ref().take(3).read_to_end(&mut head)?;
        let (encoding, mark) = self.decoding.of_file(&head);
        let reader = |input, offset| {
            Ok(Ok(TextReader::new(input, (path, offset), encoding, &self.decoding)))
        };

        // In UTF-16 a line feed cannot be told from its bytes, so the first split reads all.
        if Compression::of(path).is_some() || !encoding.is_ascii_compatible() {
            let all = io::Cursor::new(head.split_off(mark)).chain(content);
            return reader(Box::new(all.take(if start == 0 { u64::MAX } else { 0 })), mark as u64);
        }
        let mut file = File::open(path)?;
        let first = if start == 0 { Some(mark as u64) } else { next_line(&file, start)? };
        let last = end.map_or(Ok(Some(u64::MAX)), |end| next_line(&file, end))?;
        let Some((first, last)) = first.zip(last) else { return Ok(Err(too_long("a line", path))) };
        file.seek(io::SeekFrom::Start(first))?;
        reader(Box::new(file.take(last.saturating_sub(first))), first)
    }
}

/// Where the first line that starts after byte `from` does, or none if that is past the limit.
fn next_line(file: &File, from: u64) -> io::Result<Option<u64>> {
    let (mut window, mut offset) = (vec![0; 4 << 10], from);
    while offset - from <= MAX_LINE_BYTES as u64 {
        let length = file.read_at(&mut window, offset)?;
        match memchr2(b'\n', b'\r', &window[..length]) {
            Some(index) => {
                let (after, mut next) = (offset + index as u64 + 1, [0]);
                let is_crlf = window[index] == b'\r'
                    && file.read_at(&mut next, after)? == 1
                    && next == *b"\n";
                return Ok(Some(after + u64::from(is_crlf)));
            }
            None if length == 0 => return Ok(Some(offset)),
            None => offset += length as u64,
        }
        window.resize((2 * window.len()).min(1 << 20), 0);
    }
    Ok(None)
}

/// Lines end at LF, CRLF or a lone CR.
struct Lines {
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
        let block = Text::from(&self.text[..whole_lines]);
        self.text.drain(..whole_lines);
        if whole_lines > 1 << 20 {
            self.text.shrink_to_fit();
        }
        if !matches!(outcome, Ok(true)) {
            (self.reader, self.error) = (None, outcome.err());
        }
        Ok(Some(split_lines(&block)))
    }
}

fn split_lines(block: &Text) -> Vec<Text> {
    let bytes = block.as_bytes();
    let (mut lines, mut start) = (Vec::with_capacity((bytes.len() / 32).min(4096)), 0);
    for end in memchr2_iter(b'\n', b'\r', bytes) {
        let ends_crlf = end == start && end > 0 && bytes[end - 1..=end] == *b"\r\n";
        if !ends_crlf {
            lines.push(block.slice(start..end));
        }
        start = end + 1;
    }
    if start < bytes.len() {
        lines.push(block.slice(start..));
    }
    lines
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
            let files = list(paths, Subfolders::Refuse)?;
            let splits = plan_splits(&files, partitions);
            Blueprint::new(splits.len() as u32, Vec::new(), TextFiles { files, splits, decoding })
        })
    }
}
