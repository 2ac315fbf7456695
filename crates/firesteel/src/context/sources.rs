//! The RDDs that have no parent.

use std::ops::Range;
use std::path::Path;

use bytes::Bytes;
use firesteel_engine::{Label, Result};

use super::Context;
use crate::batch::{Batch, Pairs, Record};
use crate::custom::{self, CustomRdd};
use crate::files::Decoding;
use crate::ops::slice_start;
use crate::plan::{Dataset, label, partition_count};
use crate::{Rdd, Text};

/// How to read text files.
///
/// ```
/// # let sc = firesteel::Context::new("local[2]")?;
/// # let dir = tempfile::tempdir().unwrap();
/// use firesteel::TextOptions;
///
/// let path = dir.path().join("menu.txt");
/// std::fs::write(&path, b"caf\xe9").unwrap();
/// let lines = sc.text_file_with(&path, TextOptions::default().encoding("latin1").min_partitions(8));
/// assert_eq!(lines.collect()?, ["café"]);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TextOptions {
    min_partitions: Option<usize>,
    encoding: Option<String>,
}

impl TextOptions {
    /// Cuts the input into about this many partitions or more. The default is one for each slot.
    pub fn min_partitions(self, count: usize) -> Self {
        Self { min_partitions: Some(count), ..self }
    }

    /// The files' encoding, in place of `firesteel.text.encoding`. A byte order mark overrides both.
    pub fn encoding(self, name: impl Into<String>) -> Self {
        Self { encoding: Some(name.into()), ..self }
    }
}

impl Context {
    fn source<T>(&self, make: impl FnOnce() -> Result<Dataset<Vec<T>>>) -> Rdd<T> {
        Rdd::new(make().unwrap_or_else(|error| Dataset::failed(&self.0, error)))
    }

    /// Spreads a collection evenly over some partitions.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize(1..=5, 2).glom().collect()?, [vec![1, 2], vec![3, 4, 5]]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn parallelize<T: Record>(
        &self,
        items: impl IntoIterator<Item = T>,
        partitions: usize,
    ) -> Rdd<T> {
        let (label, items) = (label("parallelize"), Vec::from_iter(items));
        self.source(|| {
            let (count, length) = (partition_count(partitions)?, items.len() as u64);
            let starts = (0..count).map(|index| slice_start(index, count, length) as usize);
            Ok(Dataset::parallelize(&self.0, &label, items.cut(starts)))
        })
    }

    /// A range of numbers, of which no process ever holds all.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..1_000_000_000_000, 8).take(2)?, [0, 1]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn range(&self, numbers: Range<i64>, partitions: usize) -> Rdd<i64> {
        let label = label("range");
        let length = numbers.end.max(numbers.start).abs_diff(numbers.start);
        let numbers = (numbers.start, 1, length);
        self.source(|| Ok(Dataset::range(&self.0, &label, numbers, partition_count(partitions)?)))
    }

    /// An RDD with no partitions.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.empty::<u8>().count()?, 0);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn empty<T: 'static>(&self) -> Rdd<T> {
        Rdd::new(Dataset::empty(&self.0, &label("empty")))
    }

    /// The records of all these RDDs, one RDD after another.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.union([sc.range(0..1, 1), sc.range(5..7, 1)]).collect()?, [0, 5, 6]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn union<T: 'static>(&self, rdds: impl IntoIterator<Item = Rdd<T>>) -> Rdd<T> {
        let inputs: Vec<_> = rdds.into_iter().map(|rdd| rdd.data).collect();
        Rdd::new(Dataset::union(&self.0, &label("union"), &inputs))
    }

    /// The lines of a file, a folder, a glob, or a comma list of those. With the feature
    /// `object-stores`, here and in every reader and writer, a path may be a URL such as `s3://logs/a`.
    ///
    /// Files are listed now, but a missing one is reported by the first action. Those named `.gz`,
    /// `.bz2`, `.zst` or `.deflate` are decompressed. Bytes that are not UTF-8 fail the job.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// # let dir = tempfile::tempdir().unwrap();
    /// std::fs::write(dir.path().join("a.log"), "one\r\ntwo").unwrap();
    /// assert_eq!(sc.text_file(dir.path().join("*.log")).collect()?, ["one", "two"]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn text_file(&self, paths: impl AsRef<Path>) -> Rdd<Text> {
        self.text_file_with(paths, TextOptions::default())
    }

    /// Like [`text_file`](Self::text_file), with [options](TextOptions).
    #[track_caller]
    pub fn text_file_with(&self, paths: impl AsRef<Path>, options: TextOptions) -> Rdd<Text> {
        let label = label("text_file");
        self.source(|| {
            let (partitions, decoding) = self.resolve(options)?;
            Ok(Dataset::text_files(&self.0, &label, paths.as_ref(), partitions, decoding))
        })
    }

    fn resolve(&self, options: TextOptions) -> Result<(u32, Decoding)> {
        let partitions =
            options.min_partitions.map_or(Ok(self.0.default_parallelism()), partition_count);
        Ok((partitions?, Decoding::new(self.conf(), options.encoding.as_deref())?))
    }

    /// Each file's URL with all its text.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// # let dir = tempfile::tempdir().unwrap();
    /// std::fs::write(dir.path().join("note"), "a\nb\n").unwrap();
    /// let files = sc.whole_text_files(dir.path(), Default::default());
    /// assert_eq!(files.values().collect()?, ["a\nb\n"]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn whole_text_files(
        &self,
        paths: impl AsRef<Path>,
        options: TextOptions,
    ) -> Rdd<(Text, Text)> {
        let label = label("whole_text_files");
        self.source(|| {
            let (partitions, decoding) = self.resolve(options)?;
            let files =
                Dataset::whole_text_files(&self.0, &label, paths.as_ref(), partitions, decoding);
            Ok(tuples(&files, &label))
        })
    }

    /// Each file's URL with all its bytes.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// # let dir = tempfile::tempdir().unwrap();
    /// std::fs::write(dir.path().join("blob"), [0, 255]).unwrap();
    /// assert_eq!(sc.binary_files(dir.path()).values().collect()?, [&[0, 255][..]]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn binary_files(&self, paths: impl AsRef<Path>) -> Rdd<(Text, Bytes)> {
        let (label, partitions) = (label("binary_files"), self.0.default_parallelism());
        Rdd::new(tuples(
            &Dataset::binary_files(&self.0, &label, paths.as_ref(), partitions),
            &label,
        ))
    }

    /// The bytes of some files, in records of one length. A partial last record is an error.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// # let dir = tempfile::tempdir().unwrap();
    /// std::fs::write(dir.path().join("blob"), "abcd").unwrap();
    /// assert_eq!(sc.binary_records(dir.path(), 2).collect()?, ["ab", "cd"]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn binary_records(&self, paths: impl AsRef<Path>, length: u32) -> Rdd<Bytes> {
        let label = label("binary_records");
        Rdd::new(Dataset::binary_records(&self.0, &label, paths.as_ref(), length.into()))
    }

    /// The records that [`Rdd::save_as_object_file`] saved.
    #[track_caller]
    pub fn object_file<T: Record>(&self, paths: impl AsRef<Path>) -> Rdd<T> {
        Rdd::new(Dataset::object_files(&self.0, &label("object_file"), paths.as_ref()))
    }

    /// Makes an [`Rdd`] of a [`CustomRdd`].
    #[track_caller]
    pub fn custom<R: CustomRdd>(&self, rdd: R) -> Rdd<R::Item> {
        custom::plan(&self.0, &label("custom"), rdd)
    }
}

fn tuples<K: 'static, V: 'static>(
    pairs: &Dataset<Pairs<Vec<K>, Vec<V>>>,
    label: &Label,
) -> Dataset<Vec<(K, V)>> {
    Rdd::from_pairs(pairs, label).data
}
