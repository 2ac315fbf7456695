//! The block connection: reads blocks wherever they are, and serves ours to the other processes.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{BlockId, BlockManager, Found, Location, Query};
use crate::conf::Settings;
use crate::net::{Channel, Credentials, Server};
use crate::{Error, ErrorKind, ExecutorId, Result};

/// An answer carries about this many bytes of pieces. The rest are fetched one by one, as read.
const ANSWER_BYTES: usize = 2 << 20;

type Answer = Result<Option<Vec<Found>>>;

struct Peer {
    address: SocketAddr,
    idle: Vec<Channel<TcpStream>>,
}

pub(crate) struct BlockService {
    pub(crate) id: ExecutorId,
    pub(crate) manager: BlockManager,
    credentials: OnceLock<Credentials>,
    peers: Mutex<HashMap<ExecutorId, Peer>>,
    copying: Mutex<()>,
}

impl BlockService {
    pub(crate) fn new(id: ExecutorId, settings: &Settings) -> Arc<Self> {
        let manager = BlockManager::new(settings);
        let (peers, copying) = Default::default();
        Arc::new(Self { id, manager, credentials: OnceLock::new(), peers, copying })
    }

    /// Starts the block server. Without it, only this process's blocks can be read.
    pub(crate) fn listen(self: &Arc<Self>, credentials: &Credentials) -> io::Result<Server> {
        let service = self.clone();
        Server::start(self.credentials.get_or_init(|| credentials.clone()).clone(), move |stream| {
            let mut channel = Channel::new(stream);
            while let Ok(query) = channel.receive()
                && channel.send(&service.answer(&query)).is_ok()
            {}
        })
    }

    pub(crate) fn add_peers(&self, peers: &[(ExecutorId, SocketAddr)]) {
        let peers = peers.iter().map(|&(id, address)| (id, Peer { address, idle: Vec::new() }));
        self.peers.lock().extend(peers);
    }

    /// What `holder` has for a query; none if it lacks a block that the query names.
    pub(crate) fn find(&self, holder: ExecutorId, query: &Query) -> Answer {
        if holder == self.id {
            return Ok(self.manager.find(query));
        }
        self.ask(holder, query).unwrap_or_else(|error| {
            let message = format!("cannot fetch a block from executor {holder}: {error}");
            Err(Error::new(ErrorKind::FetchFailed, message))
        })
    }

    /// Like [`find`](Self::find), for blocks that must exist.
    pub(crate) fn fetch(&self, holder: ExecutorId, query: &Query) -> Result<Vec<Found>> {
        self.find(holder, query)?.ok_or_else(|| {
            let message = format!("executor {holder} no longer holds a block that the job needs");
            Error::new(ErrorKind::FetchFailed, message).hint("run the action again")
        })
    }

    /// Finds a block here, after copying it from `holder` if no task has done so yet.
    pub(crate) fn copy_once(&self, holder: ExecutorId, block: BlockId) -> Answer {
        let _one_at_a_time = self.copying.lock();
        let query = Query::whole(block);
        if self.manager.find(&query).is_none()
            && let Some(found) = self.find(holder, &query)?
        {
            let pieces = found.iter().map(|found| self.read(&found.piece.location));
            self.manager.put_bytes(block, pieces.collect::<Result<_>>()?)?;
        }
        Ok(self.manager.find(&query))
    }

    pub(crate) fn read(&self, location: &Location) -> Result<Bytes> {
        let Location::Remote { holder, query, .. } = location else { return location.read() };
        let found = self.fetch(*holder, query)?.pop();
        found
            .ok_or_else(|| Error::internal("a piece was answered with nothing"))?
            .piece
            .location
            .read()
    }

    fn ask(&self, holder: ExecutorId, query: &Query) -> io::Result<Answer> {
        let peer = self.peers.lock().get_mut(&holder).map(|peer| (peer.address, peer.idle.pop()));
        let mut channel = match (peer, self.credentials.get()) {
            (Some((_, Some(idle))), _) => idle,
            (Some((address, None)), Some(credentials)) => {
                Channel::new(credentials.connect(address)?)
            }
            _ => return Err(io::Error::other("its address is not known")),
        };
        let answer = channel.call(query)?;
        self.peers.lock().entry(holder).and_modify(|peer| peer.idle.push(channel));
        Ok(answer)
    }

    fn answer(&self, query: &Query) -> Answer {
        let Some(mut all) = self.manager.find(query) else { return Ok(None) };
        let mut sent = 0;
        for Found { block, index, piece, is_remote, .. } in &mut all {
            *is_remote = true;
            piece.location = if sent < ANSWER_BYTES {
                Location::Memory(piece.location.read().inspect(|bytes| sent += bytes.len())?)
            } else {
                let (query, length) =
                    (Box::new(Query::Piece(*block, *index)), piece.location.length());
                Location::Remote { holder: self.id, query, length }
            };
        }
        Ok(Some(all))
    }

    pub(crate) fn close(&self) {
        self.peers.lock().clear();
        self.manager.close();
    }
}
