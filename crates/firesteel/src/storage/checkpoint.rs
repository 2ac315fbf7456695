//! Checkpoints, which cut a node off from its ancestors.
//!
//! Partitions are saved by the job that computes them anyway. A follow-up job computes only those
//! that it left out, and then the lineage is cut.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use firesteel_engine::{
    BlockWriter, Error, ErrorKind, Generation, IoContext, Label, Layer, Lineage, Result, ResultUse,
};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::batch::Records;
use crate::files::{
    Entry, PartFile, Storage, on_every_host, part_name, raw_path, read_objects, resolve,
    visible_entries, write_objects,
};
use crate::ops::random_seed;
use crate::plan::{
    Application, Checkpoint, Dataset, Operator, Planned, Sink, Split, StorageLevel, Stream,
    operator_recipe,
};

/// Each generation has a folder of its own, which no task from before its rollback writes to.
fn folder_of(first: &Path, generation: Generation) -> PathBuf {
    if generation == Generation(0) {
        first.to_owned()
    } else {
        first.with_extension(generation.to_string())
    }
}

/// A layer that reads a partition's file, after writing it from the node within if it is not there.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Save<B>(#[serde(with = "raw_path")] PathBuf, PhantomData<fn(B)>);

impl<B: Records> Operator for Save<B> {
    type Output = B;

    fn compute(&self, split: &Split) -> Result<Stream<B>> {
        let (task, name) = (split.task(), split.stored_name());
        let (storage, folder) = (Storage::Task(task.clone()), folder_of(&self.0, name.generation));
        let path = folder.join(part_name(name.partition, None));
        if storage.entry(&path)?.is_none() {
            let (system, writing) =
                (storage.system(&path)?, || format!("write {}", path.display()));
            if name.generation > Generation(0) {
                system.create_folder(&folder).cannot(writing)?;
            }
            // Drafts go to the first folder, which the driver made. A host that lacks it fails here.
            let (scope, mut file) =
                (task.begin_scope(), PartFile::create(task, path.clone(), &self.0, None)?);
            write_objects(split.input::<B>()?, &mut file)?;
            let draft = file.finish()?;
            scope.credit(name)?;
            system.publish_once(&path, &self.0, draft).cannot(writing)?;
        }
        read_part(split, &folder)
    }
}

fn read_part<B: Records>(split: &Split, folder: &Path) -> Result<Stream<B>> {
    let path = folder.join(part_name(split.partition(), None));
    let Some(Entry::File(file)) = Storage::Task(split.task().clone()).entry(&path)? else {
        let message = format!("the checkpoint file {} is missing", path.display());
        return Err(on_every_host(Error::new(ErrorKind::NotFound, message)));
    };
    read_objects(split.task(), &file)
}

/// What a node becomes once all its files are there.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Saved<B>(#[serde(with = "raw_path")] PathBuf, PhantomData<fn(B)>);

impl<B: Records> Operator for Saved<B> {
    type Output = B;

    fn compute(&self, split: &Split) -> Result<Stream<B>> {
        read_part(split, &self.0)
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
        let hint = "use a reliable checkpoint, which outlives executors";
        Err(split.task().note(Error::fetch_failed(message, None).hint(hint)))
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
        let folder = resolve(path)?.join(format!("{:016x}", random_seed()));
        self.create_folder(&folder)?;
        *self.checkpoint_dir.lock() = Some(folder);
        Ok(())
    }

    fn create_folder(&self, folder: &Path) -> Result<()> {
        let created = Storage::Driver(self.clone()).system(folder)?.create_folder(folder);
        created.cannot(|| format!("create {}", folder.display()))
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
        self.application().create_folder(&folder)?;
        let layer = operator_recipe(Save::<B>(folder.clone(), PhantomData))?;
        node.set_layer(Layer::Checkpoint, Some(layer));
        self.cut_after_next_job(label)?;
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
        self.cut_after_next_job(label)?;
        persistence.checkpoint = Some(Checkpoint { folder: None, is_complete: false });
        Ok(())
    }

    fn cut_after_next_job(&self, label: &Label) -> Result<()> {
        let Planned { node, persistence, .. } = self.planned()?.clone();
        let (touch, target) = (self.sink(label, Touch::<B>(PhantomData))?, node.clone());
        let complete = move |application: &Application| loop {
            let first = persistence.lock().checkpoint.as_ref().and_then(|c| c.folder.clone());
            let generation = application.driver().generation(&node);
            let folder = first.as_ref().map(|first| folder_of(first, generation));
            let storage = Storage::Driver(application.clone());
            let files = folder
                .as_ref()
                .map_or(Ok(Vec::new()), |folder| visible_entries(&storage, folder, |_| true))?;
            let saved: HashSet<_> =
                files.iter().filter_map(|file| file.path().file_name()?.to_str()).collect();
            let is_saved = |&index: &u32| saved.contains(&*part_name(index, None));
            let missing: Vec<u32> =
                (0..node.partitions()).filter(|index| !is_saved(index)).collect();
            if !missing.is_empty() {
                application.submit(touch.clone(), missing, ResultUse::Held)?.wait(None)?;
            }
            let replacement = match folder.clone() {
                Some(folder) => operator_recipe(Saved::<B>(folder, PhantomData)),
                None => operator_recipe(Lost::<B>(node.label().to_string(), PhantomData)),
            };
            if application.driver().cut(&node, generation, replacement?) {
                for void in (0..generation.0)
                    .flat_map(|old| Some(folder_of(first.as_ref()?, Generation(old))))
                {
                    let _ = storage.system(&void)?.remove_folder(&void);
                }
                persistence.lock().checkpoint = Some(Checkpoint { folder, is_complete: true });
                return Ok(());
            }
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
