//! Event logs: a header and then an event to a line, in JSON. `docs/formats.md` has the format.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use firesteel_engine::{Conf, Error, ErrorKind, Event, IoContext, Result};
use serde::{Deserialize, Serialize};

use crate::header::Header;
use crate::model::{Micros, Model};

const FORMAT: &str = "firesteel-events";
const VERSION: u32 = 1;
const MAX_LINE_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Opening<H> {
    format: String,
    version: u32,
    #[serde(flatten)]
    header: H,
}

/// An event with its time.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) at: Micros,
    #[serde(flatten)]
    pub(crate) event: Event,
}

pub(crate) struct Writer {
    pub(crate) path: PathBuf,
    file: File,
}

impl Writer {
    /// A new log, if the settings ask for one.
    pub(crate) fn create(conf: &Conf, header: &Header) -> Result<Option<Self>> {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        if conf.flag("spark.eventLog.enabled")? != Some(true) {
            return Ok(None);
        }
        let folder =
            conf.parsed("spark.eventLog.dir", "a folder on a mounted file system", |dir| {
                let dir = dir.strip_prefix("file://").or(dir.strip_prefix("file:")).unwrap_or(dir);
                std::path::absolute(dir).ok().filter(|_| !dir.contains("://"))
            })?;
        let (process, number) = (std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let path = folder
            .unwrap_or(FORMAT.into())
            .join(format!("{}-{process}-{number}.jsonl", header.started));
        let create = || -> io::Result<Self> {
            let path = std::path::absolute(&path)?;
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            // Its errors may quote records.
            let file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
            let mut writer = Self { path, file };
            writer.write([Opening { format: FORMAT.into(), version: VERSION, header }])?;
            Ok(writer)
        };
        let created = create().cannot(|| format!("write the event log {}", path.display()));
        created.map(Some).map_err(|error| error.hint("set spark.eventLog.dir to a folder of yours"))
    }

    /// Nothing stays in a buffer, which a killed driver would lose and a forked one write twice.
    pub(crate) fn write(&mut self, lines: impl IntoIterator<Item: Serialize>) -> io::Result<()> {
        let mut file = BufWriter::with_capacity(64 << 10, &self.file);
        for line in lines {
            serde_json::to_writer(&mut file, &line)?;
            file.write_all(b"\n")?;
        }
        file.flush()
    }
}

/// Replays a log. One that was cut off ends at its last whole event.
pub(crate) fn read(path: &Path) -> Result<Model> {
    let reading = || format!("read {}", path.display());
    let invalid =
        |why: String| Error::new(ErrorKind::InvalidData, format!("{} {why}", path.display()));
    let (mut file, mut line) = (BufReader::new(File::open(path).cannot(reading)?), Vec::new());
    let mut read_line = |line: &mut Vec<u8>| {
        line.clear();
        file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', line).cannot(reading)?;
        let is_last = file.fill_buf().cannot(reading)?.is_empty();
        Ok::<_, Error>(is_last)
    };

    let mut is_last = read_line(&mut line)?;
    let first = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
    let opening = serde_json::from_slice::<Opening<serde_json::Value>>(first).ok();
    let not_a_log = || {
        invalid("is not an event log of firesteel's".into())
            .hint("open a .jsonl file from spark.eventLog.dir, uncompressed and in UTF-8")
    };
    let Opening { version, header, .. } =
        opening.filter(|it| it.format == FORMAT).ok_or_else(not_a_log)?;
    if version > VERSION {
        return Err(invalid(format!(
            "is an event log of version {version}, and this reads up to {VERSION}"
        ))
        .hint("upgrade firesteel"));
    }

    let mut model = Model::new(serde_json::from_value(header).map_err(|_| not_a_log())?);
    for number in 2u64.. {
        if is_last {
            break;
        }
        is_last = read_line(&mut line)?;
        match serde_json::from_slice(&line) {
            Ok(Entry { at, event }) => model.apply(at, event),
            Err(_) if is_last || line.trim_ascii().is_empty() => {}
            Err(error) => {
                return Err(invalid(format!("is damaged in line {number}: {error}"))
                    .hint("remove that line to open the rest"));
            }
        }
    }
    Ok(model)
}
