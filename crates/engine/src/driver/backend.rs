//! The backend: the driver's line to one executor.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;

use crossbeam_channel::Sender;
use parking_lot::Mutex;

use crate::blocks::BlockService;
use crate::executor::Executor;
use crate::net::{Channel, Outbound, TlsStream};
use crate::protocol::{DRIVER, TaskOutput, TaskReport, ToDriver, ToExecutor};
use crate::{ExecutorId, Program, Result};

/// Takes in what executors have to say.
pub(super) trait Listener: Send + 'static {
    fn receive(&mut self, from: ExecutorId, message: ToDriver);
}

pub(super) enum Backend {
    /// In this process: messages are calls, and the executor shares the driver's block manager.
    Local(Executor),
    Remote {
        outbox: Sender<ToExecutor>,
        socket: TcpStream,
    },
}

impl Backend {
    pub(super) fn local(
        blocks: &Arc<BlockService>,
        slots: u32,
        program: &Program,
        listener: Weak<Mutex<impl Listener>>,
    ) -> Result<Self> {
        let uplink = Arc::new(move |message| {
            if let Some(listener) = listener.upgrade() {
                listener.lock().receive(DRIVER, message);
            }
        });
        let fork_server = program.fork_server.as_ref();
        Executor::start(blocks.clone(), slots, program.load, fork_server, uplink).map(Self::Local)
    }

    /// Starts a thread for each direction, so that a slow executor never blocks the scheduler.
    ///
    /// `disconnected` is told once, whether the connection closes, breaks or falls silent.
    pub(super) fn remote(
        id: ExecutorId,
        mut channel: Channel<TlsStream>,
        blocks: &Arc<BlockService>,
        listener: Arc<Mutex<impl Listener>>,
        disconnected: impl FnOnce(io::Error) + Send + 'static,
    ) -> io::Result<Self> {
        let (outbox, unsent) = crossbeam_channel::unbounded();
        let socket = channel.stream().socket().try_clone()?;
        let mut outbound = Outbound(channel.stream().try_clone()?);
        thread::Builder::new().name(format!("firesteel-to-{id}")).spawn(move || {
            let _ = unsent.iter().try_for_each(|message| outbound.send(&message));
            outbound.0.socket().shutdown(Shutdown::Both)
        })?;
        let blocks = blocks.clone();
        let mut listen = move || -> io::Result<std::convert::Infallible> {
            loop {
                match channel.receive()? {
                    ToDriver::Heartbeat => {}
                    ToDriver::Printed { is_error: true, text } => print(io::stderr().lock(), &text),
                    ToDriver::Printed { text, .. } => print(io::stdout().lock(), &text),
                    message => deliver(id, message, &blocks, &listener)?,
                }
            }
        };
        thread::Builder::new().name(format!("firesteel-from-{id}")).spawn(move || {
            let Err(error) = listen();
            disconnected(error);
        })?;
        Ok(Self::Remote { outbox, socket })
    }

    pub(super) fn send(&self, message: ToExecutor) {
        match self {
            Self::Local(executor) => executor.receive(message),
            // A broken connection is reported once, by the thread that reads from it.
            Self::Remote { outbox, .. } => _ = outbox.send(message),
        }
    }

    pub(super) fn stop(self) {
        match self {
            Self::Local(executor) => executor.stop(),
            Self::Remote { socket, .. } => _ = socket.shutdown(Shutdown::Both),
        }
    }
}

fn print(mut stream: impl io::Write, text: &[u8]) {
    let _ = stream.write_all(text).and_then(|()| stream.flush());
}

/// An indirect result is fetched before its task counts, so that losing it is a failure of that
/// task, which can be retried.
fn deliver(
    from: ExecutorId,
    mut message: ToDriver,
    blocks: &Arc<BlockService>,
    listener: &Arc<Mutex<impl Listener>>,
) -> io::Result<()> {
    let ToDriver::Ended(_, TaskReport { output: Ok(TaskOutput::Indirect(block)), .. }) = message
    else {
        listener.lock().receive(from, message);
        return Ok(());
    };
    let (blocks, listener) = (blocks.clone(), listener.clone());
    let fetch = move || {
        if let (Err(error), ToDriver::Ended(_, report)) = (blocks.copy(from, block), &mut message) {
            report.output = Err(error.beyond_recomputing());
        }
        listener.lock().receive(from, message);
    };
    thread::Builder::new().name("firesteel-result".into()).spawn(fetch).map(drop)
}
