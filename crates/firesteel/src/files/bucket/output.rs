//! An output folder in a bucket, which has no rename.
//!
//! The driver completes the uploads of the accepted attempts, and then writes `_SUCCESS`. Until then
//! the folder has a subfolder `_unfinished`. A folder that a killed driver left so is refused by
//! readers, and cleared by the next save.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firesteel_engine::{IoContext, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{ListResult, ObjectStoreExt, PutPayload};

use super::{Bucket, Key, Output, Receipt, key_of, upload};
use crate::files::system::already_exists;
use crate::ops::random_seed;

const UNFINISHED: &str = "_unfinished";
const SUCCESS: &str = "_SUCCESS";
/// An empty object that a save keeps in its own subfolder of that, for as long as the folder is its.
const CLAIM: &str = "claim";
const PARALLEL_REQUESTS: usize = 32;

pub(super) struct Prefix {
    bucket: Bucket,
    target: PathBuf,
    key: Key,
    staging: PathBuf,
    claim: Key,
    is_committed: bool,
}

fn is_unfinished(folder: &ListResult) -> bool {
    folder.common_prefixes.iter().any(|key| key.filename() == Some(UNFINISHED))
        && !folder.objects.iter().any(|object| object.location.filename() == Some(SUCCESS))
}

pub(super) fn refuse_unfinished(folder: &ListResult) -> io::Result<()> {
    match is_unfinished(folder) {
        true => Err(io::Error::new(io::ErrorKind::InvalidData, "a save to it has not finished")),
        false => Ok(()),
    }
}

impl Prefix {
    pub(super) fn begin(bucket: &Bucket, target: &Path) -> Result<Self> {
        let saving = || format!("save to {}", target.display());
        let staging = target.join(UNFINISHED).join(format!("{:016x}", random_seed()));
        let (key, claim) =
            (key_of(target).cannot(saving)?, key_of(&staging.join(CLAIM)).cannot(saving)?);
        let (bucket, target) = (bucket.clone(), target.to_owned());
        // Until the folder is ours, dropping this must not clear it.
        let mut prefix =
            Self { bucket, target: target.clone(), key, staging, claim, is_committed: true };
        if super::FileSystem::entry(&prefix.bucket, &target).cannot(saving)?.is_some() {
            if !is_unfinished(&prefix.list().cannot(saving)?) {
                return Err(already_exists(&target));
            }
            prefix.clear().cannot(saving)?;
        }
        prefix.put_empty(prefix.claim.clone()).cannot(saving)?;
        prefix.is_committed = false;
        Ok(prefix)
    }

    fn list(&self) -> io::Result<ListResult> {
        let key = self.key.clone();
        self.bucket.call(|store| async move { store.list_with_delimiter(Some(&key)).await })
    }

    fn put_empty(&self, key: Key) -> io::Result<()> {
        self.bucket.call(|store| async move { store.put(&key, PutPayload::new()).await }).map(drop)
    }

    /// Fails if another save has taken this one for dead, and the folder over, or has begun beside it.
    fn check_claim(&self) -> io::Result<()> {
        let all = self.bucket.keys(self.key.clone().join(UNFINISHED))?;
        match all.iter().filter(|key| key.filename() == Some(CLAIM)).eq([&self.claim]) {
            true => Ok(()),
            false => Err(io::Error::other("another job is saving to the same folder")),
        }
    }

    /// Removes an unfinished save's files, and last of all what marks the folder as unfinished.
    fn clear(&self) -> io::Result<()> {
        let files = self.list()?.objects.into_iter().map(|object| object.location);
        self.bucket.delete(
            files
                .filter(|key| key.filename().is_some_and(|name| name.starts_with("part-")))
                .collect(),
        )?;
        self.remove_notes(self.key.clone().join(UNFINISHED), HashSet::new())
    }

    fn remove_notes(&self, folder: Key, completed: HashSet<String>) -> io::Result<()> {
        let (notes, completed) = (self.bucket.keys(folder)?, Arc::new(completed));
        let unread = notes.clone();
        self.bucket.call(|store| async move {
            let abort = |note| {
                let (store, completed) = (store.clone(), completed.clone());
                async move { upload::abort_noted(&*store, &note, |id| completed.contains(id)).await }
            };
            stream::iter(unread).for_each_concurrent(PARALLEL_REQUESTS, abort).await;
            Ok(())
        })?;
        self.bucket.delete(notes)
    }
}

impl Output for Prefix {
    fn staging(&self) -> &Path {
        &self.staging
    }

    fn commit(mut self: Box<Self>, files: Vec<(String, Receipt)>) -> Result<()> {
        let (folder, completed) =
            (self.key.clone(), files.iter().map(|(_, draft)| draft.id.clone()).collect());
        let complete_all = |store: Arc<dyn super::Store>| async move {
            let complete = |(name, draft): (String, Receipt)| {
                let (store, key) = (store.clone(), folder.clone().join(name));
                async move { upload::complete(&*store, &key, draft).await }
            };
            stream::iter(files).map(Ok).try_for_each_concurrent(PARALLEL_REQUESTS, complete).await
        };
        let finish = || {
            self.check_claim()?;
            self.bucket.call(complete_all)?;
            self.check_claim()?;
            self.put_empty(self.key.clone().join(SUCCESS))
        };
        finish().cannot(|| format!("finish {}", self.target.display()))?;
        self.is_committed = true;
        // The output is whole, whether this works or not.
        let _ = self.remove_notes(self.key.clone().join(UNFINISHED), completed);
        Ok(())
    }
}

impl Drop for Prefix {
    fn drop(&mut self) {
        if self.is_committed {
            return;
        }
        let is_ours =
            self.check_claim().is_ok() && self.list().is_ok_and(|folder| is_unfinished(&folder));
        let own_notes =
            || self.remove_notes(self.claim.parent().unwrap_or(self.claim.clone()), HashSet::new());
        let _ = if is_ours { self.clear() } else { own_notes() };
    }
}
