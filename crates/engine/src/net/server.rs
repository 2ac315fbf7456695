//! A listener that hands on authenticated connections only.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::{Credentials, TlsStream};

/// Listens until it is dropped.
pub(crate) struct Server {
    listener: TcpListener,
    address: SocketAddr,
}

impl Server {
    /// Calls `serve` on a thread of its own with the outcome of each peer's handshake.
    pub(crate) fn start(
        address: SocketAddr,
        credentials: Credentials,
        serve: impl Fn(io::Result<TlsStream>) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind(address)?;
        let server = Self { address: listener.local_addr()?, listener: listener.try_clone()? };
        let admit = Arc::new(move |socket| serve(credentials.accept(socket)));
        thread::Builder::new().name("firesteel-accept".into()).spawn(move || {
            for socket in listener.incoming() {
                let admit = admit.clone();
                let connection = thread::Builder::new().name("firesteel-peer".into());
                match socket.and_then(|socket| connection.spawn(move || admit(socket))) {
                    Ok(_) => {}
                    // This is how a listener that was shut down answers.
                    Err(error) if error.kind() == io::ErrorKind::InvalidInput => return,
                    // Out of descriptors or threads: there may be some again soon.
                    Err(_) => thread::sleep(Duration::from_millis(10)),
                }
            }
        })?;
        Ok(server)
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = rustix::net::shutdown(&self.listener, rustix::net::Shutdown::Both);
    }
}
