//! Connections to the other processes' block servers.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::{Arc, OnceLock, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::ExecutorId;
use crate::net::{Channel, Credentials, TlsStream};
use crate::protocol::{DRIVER, Purpose};

struct Connection {
    channel: Channel<TlsStream>,
    _socket: Arc<TcpStream>,
}

struct Peer {
    address: SocketAddr,
    idle: Vec<Connection>,
    /// Those in use too, so that no task goes on waiting for a peer that is known to be lost.
    sockets: Vec<Weak<TcpStream>>,
}

#[derive(Default)]
pub(super) struct Peers {
    pub(super) credentials: OnceLock<Credentials>,
    all: Mutex<HashMap<ExecutorId, Peer>>,
}

impl Peers {
    pub(super) fn add(&self, id: ExecutorId, mut address: SocketAddr) {
        if let Some(driver) = self.address(DRIVER).filter(|_| address.ip().is_unspecified()) {
            address.set_ip(driver.ip());
        }
        self.all.lock().insert(id, Peer { address, idle: Vec::new(), sockets: Vec::new() });
    }

    pub(super) fn remove(&self, id: ExecutorId) {
        let sockets = self.all.lock().remove(&id).into_iter().flat_map(|peer| peer.sockets);
        sockets
            .filter_map(|socket| socket.upgrade())
            .for_each(|open| _ = open.shutdown(Shutdown::Both));
    }

    pub(super) fn address(&self, id: ExecutorId) -> Option<SocketAddr> {
        self.all.lock().get(&id).map(|peer| peer.address)
    }

    pub(super) fn clear(&self) {
        self.all.lock().clear();
    }

    /// Asks a peer. A connection that breaks is replaced once, since it may only have gone stale.
    pub(super) fn call<A: DeserializeOwned>(
        &self,
        id: ExecutorId,
        question: &impl Serialize,
    ) -> io::Result<A> {
        let ask = |mut connection: Connection| {
            let answer = connection.channel.call(question)?;
            self.all.lock().entry(id).and_modify(|peer| peer.idle.push(connection));
            io::Result::Ok(answer)
        };
        let idle = self.all.lock().get_mut(&id).and_then(|peer| peer.idle.pop());
        let outcome = match idle.map_or_else(|| self.connect(id), Ok).and_then(ask) {
            Err(error) if !is_timeout(&error) => self.connect(id).and_then(ask),
            outcome => outcome,
        };
        outcome.map_err(|error| match is_timeout(&error) {
            true => io::Error::other("it does not answer within spark.network.timeout"),
            false => error,
        })
    }

    fn connect(&self, id: ExecutorId) -> io::Result<Connection> {
        let lost = || io::Error::other("it has been lost");
        let address = self.address(id).ok_or_else(lost)?;
        let credentials = self.credentials.get().ok_or_else(lost)?;
        let socket = Arc::new(TcpStream::connect_timeout(&address, credentials.timeout())?);
        {
            let mut all = self.all.lock();
            let sockets = &mut all.get_mut(&id).ok_or_else(lost)?.sockets;
            sockets.retain(|socket| socket.strong_count() > 0);
            sockets.push(Arc::downgrade(&socket));
        }
        let mut channel = Channel::new(credentials.connect(socket.try_clone()?)?);
        channel.send(&Purpose::ReadBlocks)?;
        Ok(Connection { channel, _socket: socket })
    }
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut)
}
