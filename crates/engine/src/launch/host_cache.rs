//! Code that has travelled to a host, kept there by its hash for later applications.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::{Error, ErrorKind, IoContext, Result, SweptDir};

const KEPT_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);

/// The folder with this hash in the user's cache within `scratch`. If there is none, `fill` is
/// given an empty folder, which then takes its place whole.
///
/// ```
/// use firesteel_engine::{IoContext, SweptDir, cached_on_host};
///
/// let scratch = SweptDir::create(&std::env::temp_dir(), "example-", 0o700)?;
/// let fill = |folder: &std::path::Path| std::fs::write(folder.join("a"), "1").cannot(|| "write");
/// let folder = cached_on_host(scratch.path(), "f1e7", fill)?;
/// assert_eq!(cached_on_host(scratch.path(), "f1e7", |_| unreachable!())?, folder);
/// # Ok::<(), firesteel_engine::Error>(())
/// ```
pub fn cached_on_host(
    scratch: &Path,
    hash: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let cache = private_folder(scratch)?;
    let (entry, in_cache) = (cache.join(hash), || format!("write in {}", cache.display()));
    // Workers of one host arrive together, and one download is enough.
    let lock = File::open(&cache).cannot(in_cache)?;
    let _ = lock.lock();
    if !entry.is_dir() {
        remove_unused(&cache);
        let draft = SweptDir::create(&cache, ".", 0o700)?;
        fill(draft.path())?;
        let placed = fs::rename(draft.path(), &entry);
        placed
            .or_else(|error| if entry.is_dir() { Ok(()) } else { Err(error) })
            .cannot(in_cache)?;
    }
    File::open(&entry).and_then(|entry| entry.set_modified(SystemTime::now())).cannot(in_cache)?;
    Ok(entry)
}

/// What is in it will be run, so nobody else may have made it or be able to write to it.
fn private_folder(scratch: &Path) -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let cache = scratch.join(format!("firesteel-cache-{user}"));
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&cache);
    let found = made.and_then(|()| fs::symlink_metadata(&cache));
    let found = found.cannot(|| format!("create {}", cache.display()))?;
    if found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0 {
        return Ok(cache);
    }
    Err(Error::new(
        ErrorKind::Io,
        format!("{} is not a private folder of this user", cache.display()),
    )
    .hint("remove it, or point spark.local.dir at another folder"))
}

fn remove_unused(cache: &Path) {
    for entry in cache.read_dir().into_iter().flatten().flatten() {
        let used = entry.metadata().and_then(|entry| entry.modified());
        if used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > KEPT_UNUSED)) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
