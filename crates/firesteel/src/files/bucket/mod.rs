//! Object stores, through the `object_store` crate. A folder is a prefix that some key has.

mod output;
mod ranges;
mod settings;
mod upload;

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use firesteel_engine::{Result, TaskId};
use futures_util::{StreamExt, TryStreamExt};
use object_store::multipart::MultipartStore;
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use super::storage::{Options, split_url};
use super::system::{Draft, Entry, FileSystem, InputFile, Output, Receipt};

trait Store: ObjectStore + MultipartStore {}

impl<T: ObjectStore + MultipartStore> Store for T {}

#[derive(Clone)]
struct Bucket(Arc<dyn Store>);

/// A bucket's client is kept, with its connections, for as long as its options stay the same.
pub(super) fn open(scheme: &str, name: &str, options: Options) -> Result<Arc<dyn FileSystem>> {
    static OPEN: Mutex<Vec<(String, Options, Bucket)>> = Mutex::new(Vec::new());
    let (root, mut open) = (format!("{scheme}://{name}"), OPEN.lock());
    open.retain(|(other, old, _)| *other != root || *old == options);
    if let Some((.., bucket)) = open.iter().find(|(other, ..)| *other == root) {
        return Ok(Arc::new(bucket.clone()));
    }
    let bucket = Bucket(settings::connect(scheme, name, &options)?);
    open.push((root, options, bucket.clone()));
    Ok(Arc::new(bucket))
}

/// A request that is under way. Dropping it abandons it.
struct Pending<T>(JoinHandle<object_store::Result<T>>);

impl<T: Send + 'static> Pending<T> {
    fn wait(mut self) -> io::Result<T> {
        futures_executor::block_on(&mut self.0)?.map_err(explain)
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}

fn explain(error: object_store::Error) -> io::Error {
    use object_store::Error::*;
    let text = error.to_string();
    // The store's own reason is in the XML of its answer.
    let inside =
        |tag| text.split_once(&format!("<{tag}>"))?.1.split_once('<').map(|(text, _)| text);
    let said =
        inside("Code").zip(inside("Message")).map(|(code, message)| format!("{message} ({code})"));
    let cause =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source())
            .last();
    let said = said.unwrap_or_else(|| match cause.map(ToString::to_string) {
        Some(cause) if !text.contains(&cause) => format!("{text}: {cause}"),
        _ => text.clone(),
    });
    match error {
        NotFound { .. } => io::Error::new(io::ErrorKind::NotFound, said),
        AlreadyExists { .. } => io::Error::new(io::ErrorKind::AlreadyExists, said),
        Precondition { .. } => {
            io::Error::new(io::ErrorKind::InvalidData, "it has changed since it was listed")
        }
        _ if matches!(error, PermissionDenied { .. } | Unauthenticated { .. })
            || text.contains("403 Forbidden") =>
        {
            io::Error::new(
                io::ErrorKind::PermissionDenied,
                format!("the credentials are wrong, or lack permission: {said}"),
            )
        }
        _ => io::Error::other(said),
    }
}

fn key_of(path: &Path) -> io::Result<Key> {
    let rest =
        split_url(path).and_then(|(_, rest)| rest.split_once('/')).map_or("", |(_, key)| key);
    Key::parse(rest).map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))
}

fn listed(path: PathBuf, object: ObjectMeta) -> Entry {
    Entry::File(InputFile { path, size: object.size, version: object.e_tag })
}

impl Bucket {
    fn start<T, F>(&self, request: impl FnOnce(Arc<dyn Store>) -> F) -> io::Result<Pending<T>>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
            let threads =
                std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4));
            let mut builder = tokio::runtime::Builder::new_multi_thread();
            builder.worker_threads(threads).thread_name("firesteel-store").enable_all().build()
        });
        let runtime = RUNTIME.as_ref().map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Pending(runtime.spawn(request(self.0.clone()))))
    }

    fn call<T, F>(&self, request: impl FnOnce(Arc<dyn Store>) -> F) -> io::Result<T>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        self.start(request)?.wait()
    }

    /// All keys below a prefix, at any depth.
    fn keys(&self, prefix: Key) -> io::Result<Vec<Key>> {
        self.call(|store| async move {
            store.list(Some(&prefix)).map_ok(|object| object.location).try_collect().await
        })
    }

    fn delete(&self, keys: Vec<Key>) -> io::Result<()> {
        let keys = futures_util::stream::iter(keys).map(Ok).boxed();
        self.call(|store| async move { store.delete_stream(keys).try_collect::<Vec<_>>().await })
            .map(drop)
    }
}

impl FileSystem for Bucket {
    fn entry(&self, path: &Path) -> io::Result<Option<Entry>> {
        let (key, path) = (key_of(path)?, path.to_owned());
        self.call(|store| async move {
            let refusal = match key.is_root() {
                false => match store.head(&key).await {
                    Ok(object) => return Ok(Some(listed(path, object))),
                    Err(error @ object_store::Error::Generic { .. }) => return Err(error),
                    Err(error) => Some(error)
                        .filter(|error| !matches!(error, object_store::Error::NotFound { .. })),
                },
                true => None,
            };
            // Unlike the answer to `HEAD`, this one says what is wrong.
            match store.list(Some(&key)).try_next().await? {
                Some(_) => Ok(Some(Entry::Folder(path))),
                None => refusal.map_or(Ok(None), Err),
            }
        })
    }

    fn entries(
        &self,
        folder: &Path,
        wanted: &dyn Fn(&OsStr) -> bool,
    ) -> io::Result<Vec<(OsString, Entry)>> {
        let prefix = key_of(folder)?;
        let own = prefix.clone();
        let all =
            self.call(|store| async move { store.list_with_delimiter(Some(&prefix)).await })?;
        output::refuse_unfinished(&all)?;
        // Some tools mark a folder with an empty object of its own name.
        let name = |key: &Key| {
            Some(OsString::from(key.filename().filter(|_| *key != own)?))
                .filter(|name| wanted(name))
        };
        let folders = all
            .common_prefixes
            .iter()
            .filter_map(name)
            .map(|name| (name.clone(), Entry::Folder(folder.join(name))));
        let files = all.objects.into_iter().filter_map(|object| {
            name(&object.location).map(|name| (name.clone(), listed(folder.join(name), object)))
        });
        Ok(folders.chain(files).collect())
    }

    fn read(&self, file: &InputFile, range: Range<u64>) -> io::Result<Box<dyn Read>> {
        Ok(Box::new(ranges::Reader::new(self, file, range)?))
    }

    fn draft(&self, path: &Path, staging: &Path, task: TaskId) -> io::Result<Box<dyn Draft>> {
        Ok(Box::new(upload::Upload::begin(
            self,
            key_of(path)?,
            upload::note_key(&key_of(staging)?, task),
        )?))
    }

    fn publish_once(&self, path: &Path, _: &Path, draft: Receipt) -> io::Result<()> {
        upload::complete_once(self, key_of(path)?, draft)
    }

    fn begin_output(&self, target: &Path) -> Result<Box<dyn Output>> {
        Ok(Box::new(output::Prefix::begin(self, target)?))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        // There is nothing to create, but a wrong bucket or password should be told of now.
        self.entry(path).map(drop)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        self.delete(self.keys(key_of(path)?)?)
    }
}
