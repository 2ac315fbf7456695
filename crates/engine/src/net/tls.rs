//! A TLS connection that one thread can read while another writes, which rustls's own stream cannot.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use parking_lot::Mutex;

/// The most that is encrypted, or read from the socket, at a time.
const CHUNK_BYTES: usize = 64 << 10;

/// Of a stream and its clones, one may be read and one written.
pub(crate) struct TlsStream {
    /// Never locked while the socket is waited for.
    session: Arc<Mutex<rustls::Connection>>,
    socket: BufReader<TcpStream>,
    encrypted: Vec<u8>,
}

impl TlsStream {
    pub(super) fn handshake(
        mut session: rustls::Connection,
        mut socket: TcpStream,
    ) -> io::Result<Self> {
        session.set_buffer_limit(None);
        while session.is_handshaking() {
            session.complete_io(&mut socket)?;
        }
        Ok(Self::new(Arc::new(Mutex::new(session)), socket))
    }

    fn new(session: Arc<Mutex<rustls::Connection>>, socket: TcpStream) -> Self {
        Self {
            session,
            socket: BufReader::with_capacity(CHUNK_BYTES, socket),
            encrypted: Vec::new(),
        }
    }

    /// Another handle, for writing.
    pub(crate) fn try_clone(&self) -> io::Result<Self> {
        Ok(Self::new(self.session.clone(), self.socket().try_clone()?))
    }

    pub(crate) fn socket(&self) -> &TcpStream {
        self.socket.get_ref()
    }
}

impl Read for TlsStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.session.lock().reader().read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                other => return other,
            }
            // Every message has its length, so the end of the socket needs no notice from TLS.
            if self.socket.fill_buf()?.is_empty() {
                return Ok(0);
            }
            let mut session = self.session.lock();
            let used = session.read_tls(&mut self.socket.buffer())?;
            self.socket.consume(used);
            session.process_new_packets().map_err(io::Error::other)?;
        }
    }
}

impl Write for TlsStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.encrypted.clear();
        let mut session = self.session.lock();
        let taken = session.writer().write(&bytes[..bytes.len().min(CHUNK_BYTES)])?;
        while session.wants_write() {
            session.write_tls(&mut self.encrypted)?;
        }
        drop(session);
        self.socket.get_mut().write_all(&self.encrypted).map(|()| taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
