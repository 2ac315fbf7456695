//! A draft in a bucket: a multipart upload to the file's final key, which is left incomplete.
//!
//! Nobody sees it until it is completed, and that copies nothing.

use std::collections::VecDeque;
use std::io::{self, Write};

use firesteel_engine::TaskId;
use object_store::multipart::PartId;
use object_store::{ObjectStoreExt, PutMode};

use super::{Bucket, Draft, Key, Pending, Receipt, Store};
use crate::codec;

const FIRST_PART_BYTES: usize = 8 << 20;
/// An upload may have 10,000 parts, so their size doubles after every so many.
const PARTS_PER_SIZE: usize = 1000;
const IN_FLIGHT: usize = 2;
const NOTE_PREFIX: &str = "_upload-";

pub(super) struct Upload {
    bucket: Bucket,
    key: Key,
    receipt: Receipt,
    unsent: Vec<u8>,
    sending: VecDeque<Pending<PartId>>,
    is_finished: bool,
}

/// An upload cannot be found by listing. A note of each lets the driver abort those of lost tasks.
pub(super) fn note_key(staging: &Key, task: TaskId) -> Key {
    staging.clone().join(format!("{NOTE_PREFIX}{task}"))
}

/// Aborts the upload that an object is a note of, unless its id is `spared`.
pub(super) async fn abort_noted(store: &dyn Store, note: &Key, spared: impl Fn(&str) -> bool) {
    if note.filename().is_some_and(|name| name.starts_with(NOTE_PREFIX))
        && let Ok(Ok(bytes)) =
            async { Ok::<_, object_store::Error>(store.get(note).await?.bytes().await) }.await
        && let Ok((key, id)) = codec::from_bytes::<(String, String)>(&bytes)
        && let Ok(key) = Key::parse(key)
        && !spared(&id)
    {
        // Its own task may have done so.
        let _ = store.abort_multipart(&key, &id).await;
    }
}

pub(super) async fn complete(
    store: &dyn Store,
    key: &Key,
    draft: Receipt,
) -> object_store::Result<()> {
    let parts = draft.parts.into_iter().map(|content_id| PartId { content_id }).collect();
    store.complete_multipart(key, &draft.id, parts).await.map(drop)
}

/// Completing cannot be made conditional, so the drafts first race to put their receipts. Each then
/// completes the winner's, whose own task may have died by now.
pub(super) fn complete_once(bucket: &Bucket, key: Key, draft: Receipt) -> io::Result<()> {
    let name = format!("_chosen-{}", key.filename().unwrap_or_default());
    let (ballot, vote) = (key.parent().unwrap_or_default().join(name), codec::to_bytes(&draft));
    let vote = vote.map_err(io::Error::other)?;
    let winner = bucket.call(|store| async move {
        match store.put_opts(&ballot, vote.into(), PutMode::Create.into()).await {
            Ok(_) | Err(object_store::Error::AlreadyExists { .. }) => {
                store.get(&ballot).await?.bytes().await
            }
            Err(error) => Err(error),
        }
    })?;
    let winner: Receipt = codec::from_bytes(&winner).map_err(io::Error::other)?;
    bucket.call(|store| async move {
        if winner.id != draft.id {
            store.abort_multipart(&key, &draft.id).await?;
        }
        match complete(&*store, &key, winner).await {
            Err(error) if store.head(&key).await.is_err() => Err(error),
            _ => Ok(()),
        }
    })
}

impl Upload {
    pub(super) fn begin(bucket: &Bucket, key: Key, note: Key) -> io::Result<Self> {
        let target = key.clone();
        let id = bucket.call(|store| async move { store.create_multipart(&target).await })?;
        let text = codec::to_bytes(&(key.as_ref(), &id)).map_err(io::Error::other)?;
        let (receipt, (unsent, sending)) =
            (Receipt { id, size: 0, parts: Vec::new() }, Default::default());
        let upload =
            Self { bucket: bucket.clone(), key, receipt, unsent, sending, is_finished: false };
        bucket.call(|store| async move { store.put(&note, text.into()).await })?;
        Ok(upload)
    }

    fn next_part(&self) -> usize {
        self.receipt.parts.len() + self.sending.len()
    }

    /// Sends what is unsent as a part, and waits until at most `in_flight` are on their way.
    fn send(&mut self, in_flight: usize) -> io::Result<()> {
        let (key, id, index) = (self.key.clone(), self.receipt.id.clone(), self.next_part());
        let bytes = std::mem::take(&mut self.unsent);
        if index == 0 || !bytes.is_empty() {
            let request = self
                .bucket
                .start(|store| async move { store.put_part(&key, &id, index, bytes.into()).await });
            self.sending.push_back(request?);
        }
        while self.sending.len() > in_flight
            && let Some(request) = self.sending.pop_front()
        {
            self.receipt.parts.push(request.wait()?.content_id);
        }
        Ok(())
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part_bytes = FIRST_PART_BYTES << (self.next_part() / PARTS_PER_SIZE).min(9);
        let taken = bytes.len().min(part_bytes - self.unsent.len());
        self.unsent.extend_from_slice(&bytes[..taken]);
        self.receipt.size += taken as u64;
        if self.unsent.len() == part_bytes {
            self.send(IN_FLIGHT)?;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Draft for Upload {
    fn finish(mut self: Box<Self>) -> io::Result<Receipt> {
        self.send(0)?;
        self.is_finished = true;
        Ok(self.receipt.clone())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if !self.is_finished {
            self.sending.clear();
            let (key, id) = (self.key.clone(), self.receipt.id.clone());
            let _ = self.bucket.call(|store| async move { store.abort_multipart(&key, &id).await });
        }
    }
}
