//! An executor in a process of its own.

use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::Executor;
use crate::blocks::BlockService;
use crate::net::{Channel, Credentials, Outbound, Server, TlsStream};
use crate::protocol::{DRIVER, Hello, Purpose, ToDriver, Welcome};
use crate::{CommandLine, Error, ErrorKind, IoContext, Loader, Result, Ticket};

/// Makes this process an executor for the driver that `ticket` names, until
/// that driver is gone. `build` and `fork_server` are as in [`Program`](crate::Program).
///
/// The caller should exit when this returns, without waiting for other threads.
pub fn run_executor(
    ticket: &Ticket,
    build: &str,
    load: Loader,
    fork_server: Option<CommandLine>,
) -> Result<()> {
    let (credentials, mut channel) = ticket.connect(Some(build))?;
    let to_driver = || format!("join the driver at {}", ticket.driver);
    let socket = channel.stream().socket().try_clone().cannot(to_driver)?;

    // Peers can reach the address by which the driver was reached. Under `local-cluster` it is loopback.
    let own_address = SocketAddr::new(socket.local_addr().cannot(to_driver)?.ip(), 0);
    let blocks = Arc::new(std::sync::OnceLock::<Arc<BlockService>>::new());
    let served = blocks.clone();
    let server = Server::start(own_address, credentials.clone(), move |peer| {
        if let Ok(mut channel) = peer.map(Channel::new)
            && let Ok(Purpose::ReadBlocks) = channel.receive()
        {
            served.wait().serve(channel);
        }
    });
    let server = server.cannot(|| "start the block server")?;

    let cores = || thread::available_parallelism().map_or(1, |count| count.get() as u32);
    let slots = ticket.slots.unwrap_or_else(cores);
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let hello = Hello { executor: ticket.executor, host, slots, block_server: server.address() };
    let Welcome { id, mut settings, environment, peers } =
        channel.call(&Purpose::Join(hello)).cannot(to_driver)?;
    settings.memory = settings.memory.or(ticket.memory);
    settings.local_dir = settings.local_dir.or(ticket.scratch.clone());
    let blocks = blocks.get_or_init(|| BlockService::new(id, &settings)).clone();
    blocks.use_credentials(credentials);
    let driver = (DRIVER, socket.peer_addr().cannot(to_driver)?);
    peers.into_iter().chain([driver]).for_each(|(peer, address)| blocks.add_peer(peer, address));

    let uplink =
        start_uplink(channel.stream(), settings.heartbeat, ticket.timeout).cannot(to_driver)?;
    let fork_server = fork_server.map(|command| CommandLine { environment, ..command });
    let executor = Executor::start(blocks, slots, load, fork_server.as_ref(), uplink)?;
    while let Ok(message) = channel.receive() {
        executor.receive(message);
    }
    executor.stop();
    Ok(())
}

fn start_uplink(
    stream: &TlsStream,
    beat: Duration,
    timeout: Duration,
) -> io::Result<super::Uplink> {
    // A driver may be silent or stopped for long. It is gone when its host no longer acknowledges
    // our heartbeats.
    let socket = stream.socket();
    socket.set_read_timeout(None)?;
    socket.set_write_timeout(None)?;
    let milliseconds = timeout.as_millis().min(i32::MAX as u128) as u32;
    rustix::net::sockopt::set_tcp_user_timeout(socket, milliseconds)?;
    let outbound = Mutex::new(Outbound(stream.try_clone()?));
    let uplink = Arc::new(move |message| {
        let mut outbound = outbound.lock();
        if outbound.send(&message).is_err() {
            let _ = outbound.0.socket().shutdown(std::net::Shutdown::Both);
        }
    });
    let heart = uplink.clone();
    thread::Builder::new().name("firesteel-heartbeat".into()).spawn(move || {
        loop {
            thread::sleep(beat);
            heart(ToDriver::Heartbeat);
        }
    })?;
    Ok(uplink)
}

impl Ticket {
    /// Reads the ticket that this process was handed.
    pub fn read() -> Result<Self> {
        let mut line = String::new();
        io::stdin().read_line(&mut line).cannot(|| "read the executor's ticket")?;
        // The parser's own message could quote the secret.
        serde_json::from_str(&line).map_err(|_| {
            Error::new(ErrorKind::InvalidData, "standard input does not hold an executor's ticket")
                .hint("pass the line that the driver has written, unchanged")
        })
    }

    pub(crate) fn connect(&self, build: Option<&str>) -> Result<(Credentials, Channel<TlsStream>)> {
        let connect = || {
            let credentials = Credentials::new(&self.secret, build, self.timeout)?;
            let mut socket = Err(io::Error::other("its name has no address"));
            for address in self.driver.to_socket_addrs()? {
                socket = socket.or_else(|_| TcpStream::connect_timeout(&address, self.timeout));
            }
            let stream = credentials.connect(socket?)?;
            io::Result::Ok((credentials, Channel::new(stream)))
        };
        connect().cannot(|| format!("join the driver at {}", self.driver))
    }
}
