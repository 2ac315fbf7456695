//! Messages over a byte stream: each is its length, then its postcard encoding.

use std::io::{self, BufReader, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A longer frame is refused unread. A piece of a block is at most half of this.
pub(crate) const MAX_FRAME_BYTES: u64 = 4 << 30;
/// A claimed length reserves no more than this before the bytes have really arrived.
const TRUSTED_LENGTH: u64 = 8 << 20;

/// Appends the encoding of one of the engine's own values.
pub(crate) fn encode(value: &impl Serialize, out: Vec<u8>) -> io::Result<Vec<u8>> {
    postcard::to_io(value, out).map_err(io::Error::other)
}

fn check_length(length: u64) -> io::Result<u64> {
    let too_long = || io::Error::new(io::ErrorKind::InvalidData, "a message takes over 4 GiB");
    Some(length).filter(|&length| length <= MAX_FRAME_BYTES).ok_or_else(too_long)
}

pub(crate) struct Outbound<W>(pub(crate) W);

impl<W: Write> Outbound<W> {
    pub(crate) fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut frame = Vec::with_capacity(256);
        frame.extend([0; 8]);
        let mut frame = encode(message, frame)?;
        let length = check_length(frame.len() as u64 - 8)?;
        frame[..8].copy_from_slice(&length.to_le_bytes());
        self.0.write_all(&frame)
    }
}

struct Inbound<R>(BufReader<R>);

impl<R: Read> Inbound<R> {
    fn new(stream: R) -> Self {
        Self(BufReader::new(stream))
    }

    fn receive<M: DeserializeOwned>(&mut self) -> io::Result<M> {
        let mut length = [0; 8];
        self.0.read_exact(&mut length)?;
        let length = check_length(u64::from_le_bytes(length))?;
        let mut frame = Vec::with_capacity(length.min(TRUSTED_LENGTH) as usize);
        if (self.0.by_ref().take(length).read_to_end(&mut frame)? as u64) < length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        postcard::from_bytes(&frame).map_err(io::Error::other)
    }
}

/// Both directions of a stream that one thread uses at a time.
pub(crate) struct Channel<S>(Inbound<S>);

impl<S: Read + Write> Channel<S> {
    pub(crate) fn new(stream: S) -> Self {
        Self(Inbound::new(stream))
    }

    pub(crate) fn stream(&self) -> &S {
        self.0.0.get_ref()
    }

    pub(crate) fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        Outbound(self.0.0.get_mut()).send(message)
    }

    pub(crate) fn receive<M: DeserializeOwned>(&mut self) -> io::Result<M> {
        self.0.receive()
    }

    pub(crate) fn call<M: DeserializeOwned>(&mut self, request: &impl Serialize) -> io::Result<M> {
        self.send(request)?;
        self.receive()
    }
}
