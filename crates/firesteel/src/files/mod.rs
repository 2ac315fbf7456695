//! Reading and writing files.

#[cfg(feature = "object-stores")]
mod bucket;
mod compression;
mod decoding;
mod glob;
mod lines;
mod listing;
mod local;
mod objects;
mod output;
mod storage;
mod system;
mod whole;

pub use compression::Compression;
pub use decoding::Decoding;
pub(crate) use listing::visible_entries;
pub use objects::ObjectReader;
pub(crate) use objects::{read_objects, write_objects};
pub use output::PartFile;
pub(crate) use output::part_name;
pub use storage::url_of;
pub(crate) use storage::{Storage, on_every_host, resolve};
pub(crate) use system::{Entry, raw_path};
