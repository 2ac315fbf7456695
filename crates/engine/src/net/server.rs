//! A listener on loopback that hands on authenticated connections only.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::Credentials;

/// Listens until it is dropped.
pub(crate) struct Server {
    listener: TcpListener,
    address: SocketAddr,
}

impl Server {
    /// Calls `serve` on a thread of its own for each peer that passes the handshake.
    pub(crate) fn start(
        credentials: Credentials,
        serve: impl Fn(TcpStream) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let server = Self { address: listener.local_addr()?, listener: listener.try_clone()? };
        let admit = Arc::new(move |stream| credentials.accept(stream).map(&serve));
        thread::Builder::new().name("firesteel-accept".into()).spawn(move || {
            for stream in listener.incoming() {
                let admit = admit.clone();
                let connection = thread::Builder::new().name("firesteel-peer".into());
                match stream.and_then(|stream| connection.spawn(move || admit(stream))) {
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

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;
    use crate::net::Secret;

    fn greeter(credentials: &Credentials) -> Server {
        let greet = |mut stream: TcpStream| stream.write_all(b"welcome").unwrap();
        Server::start(credentials.clone(), greet).unwrap()
    }

    #[test]
    fn only_the_same_build_with_the_same_secret_is_served() {
        let secret = Secret::random().unwrap();
        let credentials = Credentials::new(secret.clone(), b"build");
        let server = greeter(&credentials);

        let stranger = Credentials::new(Secret::random().unwrap(), b"build");
        assert!(stranger.connect(server.address()).unwrap_err().to_string().contains("secret"));
        let rebuilt = Credentials::new(secret, b"another build");
        assert!(rebuilt.connect(server.address()).unwrap_err().to_string().contains("build"));

        let mut greeting = String::new();
        credentials.connect(server.address()).unwrap().read_to_string(&mut greeting).unwrap();
        assert_eq!(greeting, "welcome");
    }

    #[test]
    fn a_peer_that_echoes_the_handshake_is_not_served() {
        let server = greeter(&Credentials::new(Secret::random().unwrap(), b"build"));
        let mut stream = TcpStream::connect(server.address()).unwrap();
        let mut token = [0; 32];
        for _ in 0..2 {
            stream.read_exact(&mut token).unwrap();
            stream.write_all(&token).unwrap();
        }
        assert_eq!(stream.read(&mut token).unwrap(), 0);
    }
}
