//! Labels, as people read them.

use firesteel_engine::{Label, printable};

/// A label with the file's name alone, safe for a terminal.
pub(crate) fn short(Label { operator, file, line }: &Label) -> String {
    let file = file.rsplit('/').next().unwrap_or_default();
    printable(&format!("{operator} at {file}:{line}"), 120)
}
