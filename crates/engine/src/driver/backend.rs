//! The backend: the driver's line to one executor.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;

use crossbeam_channel::Sender;
use parking_lot::Mutex;

use crate::blocks::BlockService;
use crate::executor::Executor;
use crate::net::{Inbound, Outbound};
use crate::protocol::{DRIVER, ToDriver, ToExecutor};
use crate::{ExecutorId, Program, Result};

/// Takes in what executors have to say.
pub(super) trait Listener: Send + 'static {
    fn receive(&mut self, from: ExecutorId, message: ToDriver);
    fn lose(&mut self, executor: ExecutorId);
}

pub(super) enum Backend {
    /// In this process: messages are calls, and the executor shares the driver's block manager.
    Local(Executor),
    Remote {
        outbox: Sender<ToExecutor>,
        stream: TcpStream,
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
    pub(super) fn remote(
        id: ExecutorId,
        stream: TcpStream,
        mut inbound: Inbound<TcpStream>,
        listener: Arc<Mutex<impl Listener>>,
    ) -> io::Result<Self> {
        let (outbox, unsent) = crossbeam_channel::unbounded();
        let mut outbound = Outbound(stream.try_clone()?);
        thread::Builder::new()
            .name(format!("firesteel-to-{id}"))
            .spawn(move || unsent.iter().try_for_each(|message| outbound.send(&message)))?;
        thread::Builder::new().name(format!("firesteel-from-{id}")).spawn(move || {
            while let Ok(message) = inbound.receive() {
                listener.lock().receive(id, message);
            }
            listener.lock().lose(id);
        })?;
        Ok(Self::Remote { outbox, stream })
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
            Self::Remote { stream, .. } => _ = stream.shutdown(Shutdown::Both),
        }
    }
}
