//! Object files, pickle files and checkpoints: frames of records, in the versioned container that
//! `docs/formats.md` describes.

use std::io::{self, BufReader, Read};
use std::marker::PhantomData;
use std::path::Path;

use firesteel_engine::{Error, ErrorKind, IoContext, Label, Result, TaskEnv};
use serde::{Deserialize, Serialize};

use super::PartFile;
use super::listing::{Subfolders, list};
use super::storage::Storage;
use super::system::InputFile;
use crate::batch::Records;
use crate::plan::{Application, Blueprint, Dataset, Operator, Split, Stream};

const MAGIC: [u8; 8] = *b"FIRESTL\0";
const VERSION: u32 = 1;

pub(crate) fn write_objects<B: Records>(input: Stream<B>, file: &mut PartFile) -> Result<()> {
    file.write(&[&MAGIC[..], &VERSION.to_le_bytes(), &B::ENCODING].concat())?;
    let mut write_frame = |frame: &[u8]| {
        file.write(&(frame.len() as u64).to_le_bytes())?;
        file.write(&crc32fast::hash(frame).to_le_bytes())?;
        file.write(frame)
    };
    let mut frame = Vec::new();
    for batch in input {
        frame.clear();
        batch?.encode_all(&mut frame)?;
        write_frame(&frame)?;
    }
    // An empty frame marks the end, so that a file cut off between two frames is noticed.
    write_frame(&[])
}

pub(crate) fn read_objects<B: Records>(task: &TaskEnv, file: &InputFile) -> Result<Stream<B>> {
    let bytes = Storage::Task(task.clone()).read(file, 0..u64::MAX)?;
    Ok(Stream::of(task, ObjectReader::new(bytes, file.path.display().to_string())?))
}

/// The batches of one file.
pub struct ObjectReader<B> {
    file: BufReader<Box<dyn Read>>,
    name: String,
    frame: Vec<u8>,
    batches: PhantomData<fn() -> B>,
}

impl<B: Records> ObjectReader<B> {
    /// Checks the header. Errors call the file `name`.
    pub fn new(file: Box<dyn Read>, name: String) -> Result<Self> {
        let mut file = BufReader::new(file);
        check_header::<B>(&mut file, &name)?;
        Ok(Self { file, name, frame: Vec::new(), batches: PhantomData })
    }
}

impl<B: Records> Iterator for ObjectReader<B> {
    type Item = Result<B>;

    fn next(&mut self) -> Option<Result<B>> {
        let Self { file, name, frame, .. } = self;
        if let Err(error) = read_frame(file, frame).cannot(|| format!("read {name}")) {
            return Some(Err(error));
        }
        let decode = || B::decode_all(&[&frame]).map_err(|error| in_file(name, error.message()));
        (!frame.is_empty()).then(decode)
    }
}

fn in_file(name: &str, problem: &str) -> Error {
    Error::new(ErrorKind::InvalidData, format!("cannot read {name}: {problem}"))
}

fn array<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}

fn check_header<B: Records>(file: &mut impl Read, name: &str) -> Result<()> {
    let mut read =
        || io::Result::Ok((array(file)?, u32::from_le_bytes(array(file)?), array(file)?));
    match read() {
        Ok((MAGIC, VERSION, encoding)) if encoding == B::ENCODING => Ok(()),
        Ok((MAGIC, VERSION, _)) => Err(in_file(name, "it was saved from the other language").hint(
            "read pickle files from Python and object files from Rust, or exchange text files",
        )),
        Ok((MAGIC, version, _)) => {
            Err(in_file(name, &format!("its format is version {version}"))
                .hint("upgrade firesteel"))
        }
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
            Err(error).cannot(|| format!("read {name}"))
        }
        _ => Err(in_file(name, "it is not an object or pickle file of firesteel")
            .hint("for a file that Spark saved, have Spark save it again as text")),
    }
}

fn read_frame(file: &mut impl Read, frame: &mut Vec<u8>) -> io::Result<()> {
    let (length, checksum) = (u64::from_le_bytes(array(file)?), u32::from_le_bytes(array(file)?));
    frame.clear();
    let read = file.take(length).read_to_end(frame)? as u64;
    let has_excess = length == 0 && file.read(&mut [0])? > 0;
    if read < length || crc32fast::hash(frame) != checksum || has_excess {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "it is damaged or cut off"));
    }
    Ok(())
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct ObjectFiles<B>(Vec<InputFile>, PhantomData<fn(B)>);

impl<B: Records> Operator for ObjectFiles<B> {
    type Output = B;

    fn compute(&self, split: &Split) -> Result<Stream<B>> {
        read_objects(split.task(), &self.0[split.partition() as usize])
    }
}

impl<B: Records> Dataset<B> {
    /// What [`save_objects`](Self::save_objects) wrote, a partition for each file.
    pub fn object_files(application: &Application, label: &Label, paths: &Path) -> Self {
        Self::new(application, label, || {
            let files = list(application, paths, Subfolders::Refuse)?;
            Blueprint::new(files.len() as u32, Vec::new(), ObjectFiles::<B>(files, PhantomData))
        })
    }

    /// Saves the rows in a new folder.
    pub fn save_objects(&self, label: &Label, path: &Path) -> Result<()> {
        self.save(label, path, None, write_objects)
    }
}
