//! The block connection: reads blocks wherever they are, and serves ours to the other processes.

use std::fmt::Display;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_scheduler::Missing;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::peers::Peers;
use super::{BlockId, BlockManager, BlockName, Found, Location, Query, checksum};
use crate::net::{Channel, Credentials, TlsStream};
use crate::protocol::DRIVER;
use crate::settings::Settings;
use crate::{Error, ErrorKind, ExecutorId, Result};

/// An answer carries about this many bytes of pieces. The rest are fetched one by one, as read.
const ANSWER_BYTES: usize = 2 << 20;

type Answer = Result<Option<Vec<Found>>>;

pub(crate) struct BlockService {
    pub(crate) id: ExecutorId,
    pub(crate) manager: BlockManager,
    peers: Peers,
    /// A lock for each broadcast that is being copied. One for all could deadlock two hosts.
    copying: Mutex<HashMap<BlockId, Arc<Mutex<()>>>>,
}

impl BlockService {
    pub(crate) fn new(id: ExecutorId, settings: &Settings) -> Arc<Self> {
        let (peers, copying) = Default::default();
        Arc::new(Self { id, manager: BlockManager::new(settings), peers, copying })
    }

    /// Without them, only this process's blocks can be read.
    pub(crate) fn use_credentials(&self, credentials: Credentials) {
        self.peers.credentials.get_or_init(|| credentials);
    }

    pub(crate) fn add_peer(&self, id: ExecutorId, address: SocketAddr) {
        self.peers.add(id, address);
    }

    #[cfg(test)]
    pub(crate) fn address_of(&self, id: ExecutorId) -> Option<SocketAddr> {
        self.peers.address(id)
    }

    pub(crate) fn remove_peer(&self, id: ExecutorId) {
        self.peers.remove(id);
    }

    /// Answers one peer until it hangs up or sends what is no query.
    pub(crate) fn serve(&self, mut channel: Channel<TlsStream>) {
        let socket = channel.stream().socket();
        // The connection may lie idle for long. Keepalives end it if the peer's host is gone.
        let _ = (
            socket.set_read_timeout(None),
            rustix::net::sockopt::set_socket_keepalive(socket, true),
        );
        while let Ok(query) = channel.receive()
            && channel.send(&self.answer(&query)).is_ok()
        {}
    }

    /// What `holder` has for a query; none if it lacks a block that the query names.
    pub(crate) fn find(&self, holder: ExecutorId, query: &Query) -> Answer {
        if holder == self.id {
            return Ok(self.manager.find(query));
        }
        let mut answer = self.peers.call::<Answer>(holder, query).unwrap_or_else(|error| {
            let message = format!("cannot fetch a block from executor {holder}: {error}");
            Err(Error::fetch_failed(
                message,
                (holder != DRIVER).then_some(Missing::Executor(holder)),
            ))
        })?;
        for found in answer.iter_mut().flatten() {
            if matches!(&found.piece.location, Location::Memory(bytes) if checksum(bytes) != found.piece.checksum)
            {
                found.leave_with(holder);
            }
        }
        Ok(answer)
    }

    /// Reads a piece. One that is damaged here has been tried once already, as has one that came
    /// damaged from its holder, so this is the second and last try.
    pub(crate) fn read(&self, found: &Found) -> Result<Bytes> {
        let Location::Remote { holder, .. } = found.piece.location else {
            return self.read_here(found);
        };
        let answer = self.find(holder, &Query::Piece(found.block, found.index))?;
        match answer.and_then(|mut all| all.pop()).map(|found| found.piece.location) {
            Some(Location::Memory(bytes)) => Ok(bytes),
            Some(_) => Err(lost(found.block, holder, "it arrives damaged")),
            None => Err(lost(found.block, holder, "it is no longer there")),
        }
    }

    fn read_here(&self, found: &Found) -> Result<Bytes> {
        found.piece.read().map_err(|error| {
            if error.kind() != ErrorKind::FetchFailed {
                return error;
            }
            self.manager.discard_damaged(found.block, self.id != DRIVER);
            lost(found.block, self.id, error.message())
        })
    }

    /// Stores a copy of a block that `holder` has.
    pub(crate) fn copy(&self, holder: ExecutorId, block: BlockId) -> Result<()> {
        let found = self.find(holder, &Query::whole(block))?;
        let found = found.ok_or_else(|| lost(block, holder, "it is no longer there"))?;
        self.manager.put_bytes(block, found.iter().map(|found| self.read(found)))
    }

    /// Finds a broadcast here, after copying it if no task has done so yet.
    pub(crate) fn copy_once(&self, block: BlockId) -> Answer {
        let turn = self.copying.lock().entry(block).or_default().clone();
        let _one_at_a_time = turn.lock();
        let query = Query::whole(block);
        let copy = |query: &Query| match self.find(DRIVER, query)? {
            Some(found) => {
                self.manager.put_bytes(block, found.iter().map(|found| self.read(found)))
            }
            None => Ok(()),
        };
        let copied = match self.manager.find(&query) {
            None => copy(&Query::Broadcast(block, self.id)).or_else(|_| copy(&query)),
            Some(_) => Ok(()),
        };
        self.copying.lock().remove(&block);
        copied.map(|()| self.manager.find(&query))
    }

    fn answer(&self, query: &Query) -> Answer {
        if let Query::Piece(block @ BlockId { name: BlockName::Broadcast, .. }, 0) = *query {
            self.copy_once(block)?;
        }
        let Some(mut all) = self.manager.find(query) else { return Ok(None) };
        if let Query::Broadcast(block, asker) = *query
            && all.iter().map(|found| found.piece.location.length()).sum::<u64>()
                > ANSWER_BYTES as u64
            && let Some(upstream) = self.manager.upstream_of(block, asker)
        {
            all.iter_mut().for_each(|found| found.leave_with(upstream));
            return Ok(Some(all));
        }
        let mut sent = 0;
        for found in &mut all {
            found.is_remote = true;
            let bytes = match query {
                Query::Piece(..) => Some(self.read_here(found)?),
                // A damaged piece may be of an attempt that nobody will read, so it is left for later.
                _ => (sent < ANSWER_BYTES).then(|| found.piece.read().ok()).flatten(),
            };
            match bytes {
                Some(bytes) => sent += found.piece.fill(bytes),
                None => found.leave_with(self.id),
            }
        }
        Ok(Some(all))
    }

    pub(crate) fn close(&self) {
        self.peers.clear();
        self.manager.close();
    }
}

/// The failure to read a block, which tells the scheduler what to compute again.
fn lost(block: BlockId, holder: ExecutorId, why: impl Display) -> Error {
    let message = format!("cannot read {block} on executor {holder}: {why}");
    Error::fetch_failed(message, block.missing(holder))
}
