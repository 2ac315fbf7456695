//! Turns a user's path (a file, a folder, a glob or a comma list of them) into files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use firesteel_engine::{Error, ErrorKind, IoContext, Result};

use super::glob::{self, is_glob};
use super::storage::{Storage, resolve, split_url};
use super::system::{Entry, InputFile};
use crate::plan::Application;

/// What to do about a folder within a folder that is being read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subfolders {
    Refuse,
    Skip,
}

/// The files of `paths`, in the order of the list and then by name.
pub(super) fn list(
    application: &Application,
    paths: &Path,
    subfolders: Subfolders,
) -> Result<Vec<InputFile>> {
    let storage = Storage::Driver(application.clone());
    let mut matches = Vec::new();
    // A name that exists is taken as written, whatever commas or brackets it has.
    let is_one = |path: &Path| split_url(path).is_none_or(|(_, rest)| !rest.contains("://"));
    match is_one(paths).then(|| storage.entry(&resolve(paths)?)).transpose()?.flatten() {
        Some(entry) => matches.push(entry),
        None => {
            for pattern in split_list(paths) {
                matches.extend(expand(&storage, &resolve(pattern)?)?);
            }
        }
    }
    let mut files = Vec::new();
    for entry in matches {
        let Entry::Folder(folder) = entry else {
            files.push(as_file(entry)?);
            continue;
        };
        for entry in visible_entries(&storage, &folder, |_| true)? {
            match entry {
                Entry::Folder(_) if subfolders == Subfolders::Skip => {}
                entry => files.push(as_file(entry)?),
            }
        }
    }
    Ok(files)
}

fn as_file(entry: Entry) -> Result<InputFile> {
    let invalid = |path: &Path, what| {
        Error::new(ErrorKind::InvalidArgument, format!("{} is {what}", path.display()))
    };
    match entry {
        Entry::File(file) => Ok(file),
        Entry::Folder(path) => {
            let hint = format!(
                "read {}/* to include subfolders",
                path.parent().unwrap_or(&path).display()
            );
            Err(invalid(&path, "a folder, not a file").hint(hint))
        }
        Entry::Other(path) => {
            Err(invalid(&path, "a pipe or a device, which tasks cannot read in parts")
                .hint("copy it to a file first"))
        }
    }
}

/// Splits at commas, but not at those of a glob's `{a,b}`.
fn split_list(paths: &Path) -> Vec<&Path> {
    let mut depth = 0;
    let at_comma = |byte: &u8| {
        depth += i32::from(*byte == b'{') - i32::from(*byte == b'}');
        *byte == b',' && depth <= 0
    };
    paths
        .as_os_str()
        .as_bytes()
        .split(at_comma)
        .map(|part| OsStr::from_bytes(part).as_ref())
        .collect()
}

fn expand(storage: &Storage, pattern: &Path) -> Result<Vec<Entry>> {
    let (root, rest) = match split_url(pattern) {
        Some((scheme, rest)) => {
            let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
            (PathBuf::from(format!("{scheme}://{bucket}")), Path::new(key))
        }
        None => (PathBuf::new(), pattern),
    };
    // What is not listed is not looked up until the end: in a bucket each look is a request.
    let mut matches: Vec<(PathBuf, Option<Entry>)> = vec![(root, None)];
    for component in rest {
        let glob = component.to_str().filter(|text| is_glob(text));
        let mut deeper = Vec::new();
        for (folder, _) in
            matches.into_iter().filter(|(_, entry)| matches!(entry, None | Some(Entry::Folder(_))))
        {
            let literal = folder.join(component);
            match glob {
                Some(glob) if storage.entry(&literal)?.is_none() => {
                    let found = matching_entries(storage, &folder, glob)?.into_iter();
                    deeper.extend(found.map(|entry| (entry.path().to_owned(), Some(entry))));
                }
                _ => deeper.push((literal, None)),
            }
        }
        matches = deeper;
    }
    let look_up = |(path, entry): (PathBuf, Option<Entry>)| {
        entry.map(Ok).or_else(|| storage.entry(&path).transpose())
    };
    let found: Vec<Entry> = matches.into_iter().filter_map(look_up).collect::<Result<_>>()?;
    if found.is_empty() {
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("no file matches {}", pattern.display()),
        )
        .hint("check the path; in a glob, names that start with _ or . are skipped"));
    }
    Ok(found)
}

fn matching_entries(storage: &Storage, folder: &Path, glob: &str) -> Result<Vec<Entry>> {
    let pattern = glob::compile(glob)?;
    visible_entries(storage, folder, |name| pattern.is_match(&name.to_string_lossy()))
}

/// Names that start with `_` or `.` are markers such as `_SUCCESS`, or unfinished output.
pub(crate) fn visible_entries(
    storage: &Storage,
    folder: &Path,
    wanted: impl Fn(&OsStr) -> bool,
) -> Result<Vec<Entry>> {
    let is_listed = |name: &OsStr| !matches!(name.as_bytes(), [b'_' | b'.', ..]) && wanted(name);
    let entries = storage.system(folder)?.entries(folder, &is_listed);
    let mut entries = entries.cannot(|| format!("list {}", folder.display()))?;
    // By the digits' value as well, so that `part-100000` follows `part-99999`.
    entries.sort_by_cached_key(|(name, _)| (part_number(name), name.clone()));
    Ok(entries.into_iter().map(|(_, entry)| entry).collect())
}

/// For a part file whose number has outgrown five digits, that number. It sorts after all others.
fn part_number(name: &OsStr) -> Option<u64> {
    let digits = name.to_str()?.strip_prefix("part-")?.split('.').next()?;
    digits.parse().ok().filter(|_| digits.len() > 5)
}
