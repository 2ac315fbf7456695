//! Turns a user's path (a file, a folder, a glob or a comma list of them) into files.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use firesteel_engine::{Error, ErrorKind, IoContext, Result};
use globset::GlobBuilder;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct InputFile {
    #[serde(with = "raw_path")]
    pub(super) path: PathBuf,
    pub(super) size: u64,
}

/// Paths as their bytes, since a file's name need not be UTF-8.
pub(super) mod raw_path {
    use super::*;

    pub(in crate::files) fn serialize<S: serde::Serializer>(
        path: &Path,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(path.as_os_str().as_bytes())
    }

    pub(in crate::files) fn deserialize<'de, D: serde::Deserializer<'de>>(
        input: D,
    ) -> Result<PathBuf, D::Error> {
        bytes::Bytes::deserialize(input).map(|bytes| OsStr::from_bytes(&bytes).into())
    }
}

/// What to do about a folder within a folder that is being read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subfolders {
    Refuse,
    Skip,
}

/// The absolute form of a path or a `file:` URL.
pub(crate) fn local_path(path: &Path) -> Result<PathBuf> {
    let stripped = without_scheme(path)?;
    std::path::absolute(stripped).cannot(|| format!("use the path `{}`", path.display()))
}

fn without_scheme(path: &Path) -> Result<&Path> {
    let bytes = path.as_os_str().as_bytes();
    if let Some(rest) = bytes.strip_prefix(b"file://").or(bytes.strip_prefix(b"file:")) {
        return Ok(OsStr::from_bytes(rest).as_ref());
    }
    match path.to_string_lossy().split_once("://") {
        Some((scheme, _)) if !scheme.contains('/') => {
            let message = format!("cannot use {}: {scheme}:// is not supported", path.display());
            Err(Error::new(ErrorKind::InvalidArgument, message)
                .hint("use a path on a mounted file system"))
        }
        _ => Ok(path),
    }
}

/// The files of `paths`, in the order of the list and then by name.
pub(super) fn list(paths: &Path, subfolders: Subfolders) -> Result<Vec<InputFile>> {
    // A name that exists is taken as written, whatever commas or brackets it has.
    let patterns = if local_path(paths)?.exists() { vec![paths] } else { split_list(paths) };
    let mut files = Vec::new();
    for pattern in patterns {
        for path in expand(pattern)? {
            if !path.is_dir() {
                files.push(input_file(path)?);
                continue;
            }
            for entry in visible_entries(&path)? {
                match (entry.is_dir(), subfolders) {
                    (false, _) => files.push(input_file(entry)?),
                    (true, Subfolders::Skip) => {}
                    (true, Subfolders::Refuse) => {
                        let message = format!("{} is a folder, not a file", entry.display());
                        let hint = format!("read {}/* to include subfolders", path.display());
                        return Err(Error::new(ErrorKind::InvalidArgument, message).hint(hint));
                    }
                }
            }
        }
    }
    Ok(files)
}

fn input_file(path: PathBuf) -> Result<InputFile> {
    let metadata = fs::metadata(&path).cannot(|| format!("read {}", path.display()))?;
    if !metadata.is_file() {
        let message =
            format!("{} is a pipe or a device, which tasks cannot read in parts", path.display());
        return Err(Error::new(ErrorKind::InvalidArgument, message).hint("copy it to a file first"));
    }
    Ok(InputFile { path, size: metadata.len() })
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

fn expand(pattern: &Path) -> Result<Vec<PathBuf>> {
    let absolute = local_path(pattern)?;
    let mut matches = vec![PathBuf::new()];
    for component in &absolute {
        let glob = component.to_str().filter(|text| text.contains(['*', '?', '[', '{']));
        let mut deeper = Vec::new();
        for folder in matches {
            let literal = folder.join(component);
            if literal
                .try_exists()
                .or_else(not_a_folder)
                .cannot(|| format!("read {}", literal.display()))?
            {
                deeper.push(literal);
            } else if let Some(glob) = glob.filter(|_| folder.is_dir()) {
                deeper.extend(matching_entries(&folder, glob)?);
            }
        }
        matches = deeper;
    }
    if matches.is_empty() {
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("no file matches {}", absolute.display()),
        )
        .hint("check the path; in a glob, names that start with _ or . are skipped"));
    }
    Ok(matches)
}

fn not_a_folder(error: std::io::Error) -> std::io::Result<bool> {
    use std::io::ErrorKind::{InvalidFilename, NotADirectory};
    if matches!(error.kind(), NotADirectory | InvalidFilename) { Ok(false) } else { Err(error) }
}

fn matching_entries(folder: &Path, glob: &str) -> Result<Vec<PathBuf>> {
    let glob = GlobBuilder::new(glob).empty_alternates(true).build();
    let matcher =
        glob.map_err(|error| Error::new(ErrorKind::InvalidArgument, error))?.compile_matcher();
    let mut entries = visible_entries(folder)?;
    entries.retain(|entry| entry.file_name().is_some_and(|name| matcher.is_match(name)));
    Ok(entries)
}

/// Names that start with `_` or `.` are markers such as `_SUCCESS`, or unfinished output.
fn visible_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let read = || {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<std::io::Result<_>>()
    };
    let mut names: Vec<_> = read().cannot(|| format!("list {}", folder.display()))?;
    names.retain(|name| !matches!(name.as_bytes(), [b'_' | b'.', ..]));
    // By the digits' value as well, so that `part-100000` follows `part-99999`.
    names.sort_by_cached_key(|name| (part_number(name), name.clone()));
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}

/// For a part file whose number has outgrown five digits, that number. It sorts after all others.
fn part_number(name: &OsStr) -> Option<u64> {
    let digits = name.to_str()?.strip_prefix("part-")?.split('.').next()?;
    digits.parse().ok().filter(|_| digits.len() > 5)
}
