//! Reading and writing files.

mod compression;
mod decoding;
mod lines;
mod listing;
mod objects;
mod output;
mod whole;

pub use compression::Compression;
pub use decoding::Decoding;
pub(crate) use lines::MAX_LINE_BYTES;
pub(crate) use listing::local_path;
pub use objects::ObjectReader;
pub(crate) use objects::{read_objects, write_objects};
pub use output::PartFile;
pub(crate) use output::part_name;
