//! Files read whole, and files of fixed-length records.

use std::io::Read;
use std::marker::PhantomData;
use std::path::Path;

use bytes::Bytes;
use firesteel_engine::{Error, ErrorKind, IoContext, Label, Result};
use serde::{Deserialize, Serialize};

use super::compression;
use super::decoding::{Decoding, Mark, TextReader, too_long};
use super::lines::MAX_SPLIT_BYTES;
use super::listing::{Subfolders, list};
use super::storage::{Storage, url_of};
use super::system::InputFile;
use crate::Text;
use crate::batch::{MAX_LINE_BYTES, Pairs};
use crate::plan::{Application, Blueprint, Dataset, Operator, Split, Stream};
use crate::ship::Shippable;

/// Reads a whole file as one value.
trait Content<T>: Shippable + Clone {
    fn read(&self, storage: &Storage, file: &InputFile) -> Result<T>;
}

#[derive(Clone, Serialize, Deserialize)]
struct Binary;

impl Content<Bytes> for Binary {
    fn read(&self, storage: &Storage, file: &InputFile) -> Result<Bytes> {
        if file.size > MAX_LINE_BYTES as u64 {
            return Err(too_long("a size", &file.path));
        }
        let mut bytes = Vec::with_capacity(file.size as usize);
        let read = storage.read(file, 0..u64::MAX)?.read_to_end(&mut bytes);
        read.cannot(|| format!("read {}", file.path.display())).map(|_| bytes.into())
    }
}

/// The byte order mark and the line ends stay in the text.
impl Content<Text> for Decoding {
    fn read(&self, storage: &Storage, file @ InputFile { path, .. }: &InputFile) -> Result<Text> {
        let mut reader =
            TextReader::of_whole(compression::open(storage, file)?, path, self, Mark::Keep)?;
        let mut text = String::new();
        while reader.read(&mut text)? {
            if text.len() > MAX_LINE_BYTES {
                return Err(too_long("a text", path));
            }
        }
        Ok(text.into())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "C: Shippable")]
struct WholeFiles<C, T> {
    partitions: Vec<Vec<InputFile>>,
    content: C,
    values: PhantomData<fn() -> T>,
}

impl<C: Content<T>, T: 'static> Operator for WholeFiles<C, T> {
    type Output = Pairs<Vec<Text>, Vec<T>>;

    fn compute(&self, split: &Split) -> Result<Stream<Self::Output>> {
        let (files, content) =
            (self.partitions[split.partition() as usize].clone(), self.content.clone());
        let storage = Storage::Task(split.task().clone());
        let read = move |file: InputFile| {
            let name = url_of(&file.path).into();
            Ok(Pairs { keys: vec![name], values: vec![content.read(&storage, &file)?] })
        };
        Ok(Stream::of(split.task(), files.into_iter().map(read)))
    }
}

fn whole_files<T: 'static>(
    application: &Application,
    paths: &Path,
    at_least: u32,
    content: impl Content<T>,
) -> Result<Blueprint> {
    let files = list(application, paths, Subfolders::Skip)?;
    // One is added to each size, so that empty files are spread out too.
    let total: u64 = files.iter().map(|file| file.size + 1).sum();
    let share = (total / u64::from(at_least)).clamp(1, MAX_SPLIT_BYTES);
    let (mut partitions, mut filled) = (Vec::<Vec<InputFile>>::new(), 0);
    for file in files {
        let size = file.size + 1;
        match partitions.last_mut().filter(|_| filled < share) {
            Some(partition) => partition.push(file),
            None => {
                partitions.push(vec![file]);
                filled = 0;
            }
        }
        filled += size;
    }
    Blueprint::new(
        partitions.len() as u32,
        Vec::new(),
        WholeFiles { partitions, content, values: PhantomData },
    )
}

impl Dataset<Pairs<Vec<Text>, Vec<Text>>> {
    /// Each file's URL and text, decompressed if its name says so.
    pub fn whole_text_files(
        application: &Application,
        label: &Label,
        paths: &Path,
        partitions: u32,
        decoding: Decoding,
    ) -> Self {
        Self::new(application, label, || whole_files(application, paths, partitions, decoding))
    }
}

impl Dataset<Pairs<Vec<Text>, Vec<Bytes>>> {
    /// Each file's URL and bytes, as they are on disk.
    pub fn binary_files(
        application: &Application,
        label: &Label,
        paths: &Path,
        partitions: u32,
    ) -> Self {
        Self::new(application, label, || whole_files(application, paths, partitions, Binary))
    }
}

#[derive(Serialize, Deserialize)]
struct FixedRecords {
    length: u64,
    /// A file, where its split starts, and how many records that has.
    splits: Vec<(InputFile, u64, u64)>,
}

impl Operator for FixedRecords {
    type Output = Vec<Bytes>;

    fn compute(&self, split: &Split) -> Result<Stream<Vec<Bytes>>> {
        let (listed, start, mut left) = self.splits[split.partition() as usize].clone();
        let mut file =
            Storage::Task(split.task().clone()).read(&listed, start..start + left * self.length)?;
        let (path, length) = (listed.path, self.length as usize);
        Ok(Stream::new(split.task(), move |want: usize| {
            let count = left.min(want as u64) as usize;
            left -= count as u64;
            let mut bytes = vec![0; count * length];
            file.read_exact(&mut bytes).cannot(|| format!("read {}", path.display()))?;
            Ok((count > 0).then(|| bytes.chunks(length).map(Bytes::copy_from_slice).collect()))
        }))
    }
}

impl Dataset<Vec<Bytes>> {
    /// The files' bytes, cut into records of `length`.
    pub fn binary_records(
        application: &Application,
        label: &Label,
        paths: &Path,
        length: i64,
    ) -> Self {
        Self::new(application, label, || {
            let valid =
                u64::try_from(length).ok().filter(|n| (1..=MAX_LINE_BYTES as u64).contains(n));
            let length = valid.ok_or_else(|| {
                let message =
                    format!("a record's length must be from 1 byte to 1 GiB, not {length}");
                Error::new(ErrorKind::InvalidArgument, message)
            })?;
            let mut splits = Vec::new();
            for file in list(application, paths, Subfolders::Refuse)? {
                let (records, rest) = (file.size / length, file.size % length);
                if rest > 0 {
                    let path = file.path.display();
                    let message = format!("{path} ends with {rest} bytes of a record of {length}");
                    return Err(
                        Error::new(ErrorKind::InvalidData, message).hint("check the record length")
                    );
                }
                let step = (MAX_SPLIT_BYTES / length).max(1);
                let firsts = (0..records).step_by(step as usize);
                splits.extend(
                    firsts.map(|first| (file.clone(), first * length, step.min(records - first))),
                );
            }
            Blueprint::new(splits.len() as u32, Vec::new(), FixedRecords { length, splits })
        })
    }
}
