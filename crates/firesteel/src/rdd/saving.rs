//! Keeping an RDD: in the cache, in a checkpoint, or in files.

use std::fmt::{Display, Write};
use std::path::{Path, PathBuf};

use firesteel_engine::{Error, ErrorKind, Result};

use super::Rdd;
use crate::files::{Compression, PartFile};
use crate::plan::{Stream, label};
use crate::{Record, StorageLevel};

impl<T: Record> Rdd<T> {
    /// Keeps each partition in memory once a job has computed it, for this RDD and all made from it.
    ///
    /// The partitions are dropped by [`unpersist`](Self::unpersist), or with the last RDD that could
    /// use them.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let squares = sc.range(0..9, 2).map(|n| n * n).cache();
    /// assert_eq!((squares.count()?, squares.max()?), (9, Some(64)));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn cache(&self) -> Self {
        self.persist(StorageLevel::MemoryOnly)
    }

    /// Like [`cache`](Self::cache), at any level. To change the level, unpersist first.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// use firesteel::StorageLevel;
    ///
    /// let kept = sc.range(0..9, 2).persist(StorageLevel::DiskOnly);
    /// assert_eq!(kept.storage_level(), Some(StorageLevel::DiskOnly));
    /// kept.unpersist();
    /// assert_eq!(kept.storage_level(), None);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn persist(&self, level: StorageLevel) -> Self {
        self.attempt(|| self.data.persist(level).map(|()| self.clone()))
    }

    /// Has the next action that depends on this RDD save it to the
    /// [checkpoint folder](crate::Context::set_checkpoint_dir), and then forget its lineage.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// # let dir = tempfile::tempdir().unwrap();
    /// sc.set_checkpoint_dir(dir.path())?;
    /// let squares = sc.range(0..9, 2).map(|n| n * n);
    /// squares.checkpoint()?;
    /// squares.count()?;
    /// assert!(squares.is_checkpointed() && squares.checkpoint_file().is_some());
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn checkpoint(&self) -> Result<()> {
        self.data.checkpoint(&label("checkpoint"))
    }

    /// Like [`checkpoint`](Self::checkpoint), but to the executors' memory and disks. That is
    /// faster, and lost with an executor.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let squares = sc.range(0..9, 2).map(|n| n * n);
    /// squares.local_checkpoint()?;
    /// squares.count()?;
    /// assert_eq!(squares.to_debug_string()?.lines().count(), 1);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn local_checkpoint(&self) -> Result<()> {
        self.data.local_checkpoint(&label("local_checkpoint"))
    }

    /// Saves the records in a new folder, in a format that later releases read too.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// # let dir = tempfile::tempdir().unwrap();
    /// let path = dir.path().join("pairs");
    /// sc.parallelize([('a', Some(1))], 2).save_as_object_file(&path)?;
    /// assert_eq!(sc.object_file::<(char, Option<u8>)>(&path).collect()?, [('a', Some(1))]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn save_as_object_file(&self, path: impl AsRef<Path>) -> Result<()> {
        self.data.save_objects(&label("save_as_object_file"), path.as_ref())
    }
}

impl<T> Rdd<T> {
    /// Drops the partitions that [`persist`](Self::persist) has kept, and keeps no more.
    pub fn unpersist(&self) {
        self.data.unpersist();
    }

    /// Where its partitions are kept, if it is persisted.
    pub fn storage_level(&self) -> Option<StorageLevel> {
        self.data.storage_level()
    }

    /// Whether a checkpoint of either kind is complete.
    pub fn is_checkpointed(&self) -> bool {
        self.data.checkpoint_state().is_some_and(|checkpoint| checkpoint.is_complete)
    }

    /// The folder of its complete checkpoint, which [`object_file`](crate::Context::object_file) reads.
    pub fn checkpoint_file(&self) -> Option<PathBuf> {
        self.data.checkpoint_state().filter(|checkpoint| checkpoint.is_complete)?.folder
    }
}

impl<T: Display + 'static> Rdd<T> {
    /// Saves a line for each record in a new folder, with a file for each partition.
    ///
    /// The folder appears whole or not at all, so a failed save can simply be run again.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// # let dir = tempfile::tempdir().unwrap();
    /// let path = dir.path().join("numbers");
    /// sc.range(0..3, 2).save_as_text_file(&path)?;
    /// assert_eq!(std::fs::read_to_string(path.join("part-00001")).unwrap(), "1\n2\n");
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn save_as_text_file(&self, path: impl AsRef<Path>) -> Result<()> {
        self.data.save(&label("save_as_text_file"), path.as_ref(), None, write_lines)
    }

    /// Like [`save_as_text_file`](Self::save_as_text_file), with each file compressed.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// # let dir = tempfile::tempdir().unwrap();
    /// let path = dir.path().join("numbers");
    /// sc.range(0..2, 1).save_as_compressed_text_file(&path, firesteel::Compression::Zstd)?;
    /// assert_eq!(sc.text_file(path.join("part-00000.zst")).collect()?, ["0", "1"]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn save_as_compressed_text_file(
        &self,
        path: impl AsRef<Path>,
        codec: Compression,
    ) -> Result<()> {
        self.data.save(&label("save_as_text_file"), path.as_ref(), Some(codec), write_lines)
    }
}

fn write_lines<T: Display + 'static>(input: Stream<Vec<T>>, file: &mut PartFile) -> Result<()> {
    let mut lines = String::new();
    for batch in input {
        lines.clear();
        for record in batch? {
            write!(lines, "{record}").map_err(|error| Error::new(ErrorKind::Function, error))?;
            lines.push('\n');
        }
        file.write(lines.as_bytes())?;
    }
    Ok(())
}
