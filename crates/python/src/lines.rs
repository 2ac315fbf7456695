//! Python records as the lines of a text file or of a piped command.

use firesteel::front::{Batch, PartFile, Stream, end_line};
use firesteel::{Compression, Result};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::column::Column;
use crate::errors::with_python;

/// By Hadoop's class name, or by the codec's own.
pub(crate) fn compression(name: &str) -> PyResult<Compression> {
    let class = name.rsplit('.').next().unwrap_or(name).to_ascii_lowercase();
    match class.trim_end_matches("codec") {
        "gzip" => Ok(Compression::Gzip),
        "bzip2" => Ok(Compression::Bzip2),
        "zstandard" | "zstd" => Ok(Compression::Zstd),
        "default" | "deflate" => Ok(Compression::Deflate),
        _ => Err(PyValueError::new_err(format!(
            "the codec {name} is not supported; use GzipCodec, BZip2Codec, ZStandardCodec or DefaultCodec"
        ))),
    }
}

/// What a piped command is fed for some rows.
pub(crate) fn feed(rows: &Column) -> Result<Vec<u8>> {
    let mut lines = Vec::new();
    for_each_line(rows, &mut |line| {
        let start = lines.len();
        lines.extend_from_slice(line);
        end_line(&mut lines, start);
        Ok(())
    })?;
    Ok(lines)
}

pub(crate) fn write_lines(input: Stream<Column>, file: &mut PartFile) -> Result<()> {
    input.into_iter().try_for_each(|rows| for_each_line(&rows?, &mut |line| file.write_line(line)))
}

/// Visits rows that are all strings or bytes, as bytes.
fn for_each_line(rows: &Column, visit: &mut impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    if let Column::Strs(lines) = rows {
        return lines.iter().try_for_each(|line| visit(line.as_bytes()));
    }
    (0..rows.len()).try_for_each(|row| {
        with_python(|py| {
            let line = rows.get(py, row)?;
            Ok(match line.cast::<PyBytes>() {
                Ok(bytes) => visit(bytes.as_bytes()),
                Err(_) => visit(line.cast::<PyString>()?.to_str()?.as_bytes()),
            })
        })?
    })
}
