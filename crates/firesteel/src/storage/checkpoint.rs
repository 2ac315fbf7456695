//! Checkpoints, which cut a node off from its ancestors.
//!
//! Partitions are saved by the job that computes them anyway. A follow-up job computes only those
//! that it left out, and then the lineage is cut.

use std::fs;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use firesteel_engine::{BlockWriter, Error, ErrorKind, IoContext, Label, Layer, Lineage, Result};
use serde::{Deserialize, Serialize};

use super::{Checkpoint, StorageLevel};
use crate::batch::Records;
use crate::files::{PartFile, local_path, part_name, read_objects, write_objects};
use crate::ops::random_seed;
use crate::plan::{Application, Dataset, Operator, Planned, Sink, Split, Stream, operator_recipe};

/// Reads a partition's file, after writing it from the node within if it is not there yet.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Files<B> {
    folder: PathBuf,
    is_complete: bool,
    batches: PhantomData<fn(B)>,
}

impl<B: Records> Operator for Files<B> {
    type Output = B;

    fn compute(&self, split: &Split) -> Result<Stream<B>> {
        let path = self.folder.join(part_name(split.partition()));
        if !self.is_complete && !path.exists() {
            let attempt = self.folder.join(format!(".attempt-{}", split.task().task().id));
            let mut file = PartFile::create(attempt.clone(), None)?;
            let written =
                write_objects(split.input::<B>()?, &mut file).and_then(|()| file.finish());
            let renamed =
                || fs::rename(&attempt, &path).cannot(|| format!("write {}", path.display()));
            written.and_then(|()| renamed()).inspect_err(|_| _ = fs::remove_file(&attempt))?;
        }
        read_objects(split.task(), &path)
    }
}

/// All that is left under the cache of a local checkpoint.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Lost<B>(String, PhantomData<fn(B)>);

impl<B: Records> Operator for Lost<B> {
    type Output = B;

    fn compute(&self, split: &Split) -> Result<Stream<B>> {
        let (partition, name) = (split.partition(), &self.0);
        let message = format!("partition {partition} of the local checkpoint of {name} was lost");
        Err(Error::new(ErrorKind::FetchFailed, message)
            .hint("use a reliable checkpoint, which outlives executors"))
    }
}

/// Opens a partition and reads none of it. That is enough for a layer to save it.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Touch<B>(PhantomData<fn(B)>);

impl<B: Records> Sink for Touch<B> {
    fn run(&self, split: &Split, _: &mut BlockWriter) -> Result<()> {
        split.input::<B>().map(drop)
    }
}

impl Application {
    /// Has checkpoints written to a new folder within `path`, which all executors must reach.
    pub fn set_checkpoint_dir(&self, path: &Path) -> Result<()> {
        let folder = local_path(path)?.join(format!("{:016x}", random_seed()));
        fs::create_dir_all(&folder).cannot(|| format!("create {}", folder.display()))?;
        *self.checkpoint_dir.lock() = Some(folder);
        Ok(())
    }

    /// The folder that checkpoints are written to, if one has been set.
    pub fn checkpoint_dir(&self) -> Option<PathBuf> {
        self.checkpoint_dir.lock().clone()
    }
}

impl<B: Records> Dataset<B> {
    /// Has the next job that depends on this dataset save it to files, and cut its lineage.
    pub fn checkpoint(&self, label: &Label) -> Result<()> {
        let Planned { node, persistence, .. } = self.planned()?;
        let parent = self.application().checkpoint_dir().ok_or_else(|| {
            Error::new(ErrorKind::InvalidArgument, "there is nowhere to write a checkpoint")
                .hint("set the context's checkpoint directory first")
        })?;
        let mut persistence = persistence.lock();
        if persistence.checkpoint.is_some() {
            return Ok(());
        }
        let folder = parent.join(format!("rdd-{}", node.id()));
        fs::create_dir_all(&folder).cannot(|| format!("create {}", folder.display()))?;
        let files =
            |is_complete| Files::<B> { folder: folder.clone(), is_complete, batches: PhantomData };
        node.set_layer(Layer::Checkpoint, Some(operator_recipe(files(false))?));
        self.cut_after_next_job(label, files(true))?;
        persistence.checkpoint = Some(Checkpoint { folder: Some(folder), is_complete: false });
        Ok(())
    }

    /// Like [`checkpoint`](Self::checkpoint), but to the executors' memory and disk.
    pub fn local_checkpoint(&self, label: &Label) -> Result<()> {
        let Planned { node, persistence, .. } = self.planned()?;
        let mut persistence = persistence.lock();
        if persistence.checkpoint.is_some() {
            return Ok(());
        }
        if persistence.level != Some(StorageLevel::DiskOnly) {
            self.set_level(&mut persistence.level, StorageLevel::MemoryAndDisk)?;
        }
        node.keep_cache();
        self.cut_after_next_job(label, Lost::<B>(node.label().to_string(), PhantomData))?;
        persistence.checkpoint = Some(Checkpoint { folder: None, is_complete: false });
        Ok(())
    }

    fn cut_after_next_job(&self, label: &Label, replacement: impl Operator) -> Result<()> {
        let Planned { node, persistence, .. } = self.planned()?.clone();
        let (touch, replacement) =
            (self.sink(label, Touch::<B>(PhantomData))?, operator_recipe(replacement)?);
        let target = node.clone();
        let complete = move |application: &Application| {
            let folder = persistence.lock().checkpoint.as_ref().and_then(|c| c.folder.clone());
            let is_saved =
                |&index: &u32| folder.as_ref().is_some_and(|f| f.join(part_name(index)).exists());
            let missing: Vec<u32> =
                (0..node.partitions()).filter(|index| !is_saved(index)).collect();
            if !missing.is_empty() {
                application.run(&touch, missing, (None, false), &mut |_| Ok(()))?;
            }
            node.cut(replacement.clone());
            persistence.lock().checkpoint = Some(Checkpoint { folder, is_complete: true });
            Ok(())
        };
        self.application().follow_ups.lock().push((target, Box::new(complete)));
        Ok(())
    }
}

impl<B> Dataset<B> {
    /// The checkpoint that has been asked for, if any.
    pub fn checkpoint_state(&self) -> Option<Checkpoint> {
        self.planned().ok()?.persistence.lock().checkpoint.clone()
    }
}
