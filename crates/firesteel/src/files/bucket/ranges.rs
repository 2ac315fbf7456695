//! Reads a stretch of an object as several ranges at once, ahead of the reader.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;

use bytes::{Buf, Bytes};
use object_store::GetOptions;

use super::{Bucket, InputFile, Key, Pending, key_of};

const RANGE_BYTES: u64 = 4 << 20;
const IN_FLIGHT: usize = 4;

pub(super) struct Reader {
    bucket: Bucket,
    key: Key,
    version: Option<String>,
    unrequested: Range<u64>,
    requested: VecDeque<Pending<Bytes>>,
    arrived: Bytes,
}

impl Reader {
    pub(super) fn new(bucket: &Bucket, file: &InputFile, range: Range<u64>) -> io::Result<Self> {
        Ok(Self {
            bucket: bucket.clone(),
            key: key_of(&file.path)?,
            version: file.version.clone(),
            unrequested: range.start..range.end.min(file.size),
            requested: VecDeque::new(),
            arrived: Bytes::new(),
        })
    }

    fn request_more(&mut self) -> io::Result<()> {
        while self.requested.len() < IN_FLIGHT && !self.unrequested.is_empty() {
            let Range { start, end } = self.unrequested;
            self.unrequested.start = end.min(start + RANGE_BYTES);
            let (range, if_match) =
                (Some((start..self.unrequested.start).into()), self.version.clone());
            let (key, options) =
                (self.key.clone(), GetOptions { range, if_match, ..GetOptions::default() });
            let request = self
                .bucket
                .start(|store| async move { store.get_opts(&key, options).await?.bytes().await });
            self.requested.push_back(request?);
        }
        Ok(())
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.arrived.is_empty() {
            self.request_more()?;
            self.arrived =
                self.requested.pop_front().map(Pending::wait).transpose()?.unwrap_or_default();
        }
        (&mut self.arrived).reader().read(buffer)
    }
}
