//! An executor in a process of its own.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::Executor;
use super::output::Forwarder;
use crate::blocks::BlockService;
use crate::host::{cores, host_name};
use crate::master::MAX_SLOTS;
use crate::memory::Budget;
use crate::net::{Channel, Outbound, Server, TlsStream};
use crate::protocol::{DRIVER, Hello, Purpose, ToDriver, Welcome};
use crate::{CommandLine, IoContext, Loader, Result, Ticket};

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

    // Peers can reach the address by which the driver was reached, unless that is loopback because
    // this is the driver's own host. Then they are to use the driver's address, whatever they know it as.
    let own_address = match socket.local_addr().cannot(to_driver)?.ip() {
        own if own.is_loopback() && !ticket.is_loopback => SocketAddr::from(([0; 4], 0)),
        own => SocketAddr::new(own, 0),
    };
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

    let slots = ticket.slots.unwrap_or_else(cores).min(MAX_SLOTS);
    let host = host_name();
    let memory = Budget::size(ticket.memory);
    let hello =
        Hello { executor: ticket.executor, host, slots, memory, block_server: server.address() };
    let Welcome { id, mut settings, mut environment, peers } =
        channel.call(&Purpose::Join(hello)).cannot(to_driver)?;
    (settings.memory, settings.local_dir) = (Some(memory), ticket.scratch.clone());
    let blocks = blocks.get_or_init(|| BlockService::new(id, &settings)).clone();
    blocks.use_credentials(credentials);
    let driver = (DRIVER, socket.peer_addr().cannot(to_driver)?);
    [driver].into_iter().chain(peers).for_each(|(peer, address)| blocks.add_peer(peer, address));

    let mut uplink =
        start_uplink(channel.stream(), settings.heartbeat, ticket.timeout).cannot(to_driver)?;
    let forwarder = ticket.is_remote.then(|| Forwarder::start(uplink.clone())).transpose();
    let forwarder = forwarder.cannot(|| "pass on what tasks print")?;
    if let Some(forwarder) = forwarder.clone() {
        environment.push(("TMPDIR".into(), ticket.scratch_or_default().into()));
        uplink = Arc::new(move |message| {
            forwarder.flush();
            uplink(message);
        });
    }
    let fork_server = fork_server.map(|command| CommandLine { environment, ..command });
    let served =
        Executor::start(blocks, slots, load, fork_server.as_ref(), uplink).map(|executor| {
            while let Ok(message) = channel.receive() {
                executor.receive(message);
            }
            executor.stop();
        });
    forwarder.inspect(|forwarder| forwarder.stop());
    served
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
