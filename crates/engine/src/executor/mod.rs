//! The executor: it owns blocks and memory, and runs tasks on its slots.

mod kill_switch;
mod output;
mod process;
mod session;
mod slot;

use std::sync::Arc;
use std::thread;

use crossbeam_channel::Sender;
use foldhash::HashMap;
use parking_lot::Mutex;

pub use self::process::run_executor;
use self::session::{Session, Stage};
use self::slot::Slot;
use crate::blocks::BlockService;
use crate::protocol::{ToDriver, ToExecutor};
use crate::worker::ForkServer;
use crate::{CommandLine, IoContext, Loader, Result, StageId, TaskId};

/// Sends a message to the driver, or drops it if the driver is gone.
pub(crate) type Uplink = Arc<dyn Fn(ToDriver) + Send + Sync>;

type Sessions = Arc<Mutex<HashMap<TaskId, Arc<Session>>>>;

pub(crate) struct Executor {
    blocks: Arc<BlockService>,
    slots: u32,
    uplink: Uplink,
    fork_server: Option<Arc<ForkServer>>,
    stages: Mutex<HashMap<StageId, Arc<Stage>>>,
    sessions: Sessions,
    /// Idle slots wait here, and end when it is closed.
    queue: Mutex<Option<Sender<Arc<Session>>>>,
}

impl Executor {
    pub(crate) fn start(
        blocks: Arc<BlockService>,
        slots: u32,
        load: Loader,
        fork_server: Option<&CommandLine>,
        uplink: Uplink,
    ) -> Result<Self> {
        let fork_server = fork_server
            .map(|command| ForkServer::start(command, &blocks.manager.budget))
            .transpose()?;
        let (queue, waiting) = crossbeam_channel::unbounded::<Arc<Session>>();
        let sessions = Sessions::default();
        for index in 0..slots {
            let (waiting, sessions) = (waiting.clone(), sessions.clone());
            let fork_server = fork_server.clone();
            let serve = move || {
                let mut slot = Slot::new(load, fork_server);
                for session in waiting {
                    let report = slot.run(&session);
                    sessions.lock().remove(&session.task.id);
                    session.finish(report);
                }
            };
            let builder = thread::Builder::new().name(format!("firesteel-slot-{index}"));
            builder.stack_size(8 << 20).spawn(serve).cannot(|| "start a thread for a slot")?;
        }
        let queue = Mutex::new(Some(queue));
        Ok(Self { blocks, slots, uplink, fork_server, stages: Mutex::default(), sessions, queue })
    }

    /// Never waits for a task and never calls the uplink, so the driver may hold its lock.
    pub(crate) fn receive(&self, message: ToExecutor) {
        let session = |task| self.sessions.lock().get(&task).cloned();
        match message {
            ToExecutor::PeerJoined(peer, address) => self.blocks.add_peer(peer, address),
            ToExecutor::PeerLost(peer) => self.blocks.remove_peer(peer),
            ToExecutor::Stage(description, inputs) => {
                self.stages
                    .lock()
                    .insert(description.id, Stage::new(description, inputs, self.slots));
            }
            ToExecutor::Launch(task, remote) => {
                let stage = self.stages.lock().get(&task.stage).cloned();
                if let (Some(stage), Some(queue)) = (stage, &*self.queue.lock()) {
                    let session = Session::new(task, stage, remote, &self.blocks, &self.uplink);
                    self.sessions.lock().insert(task.id, session.clone());
                    let _ = queue.send(session);
                }
            }
            ToExecutor::Kill(task) => _ = session(task).map(|session| session.switch.kill()),
            ToExecutor::Gathered(task, messages) => {
                _ = session(task).map(|session| session.switch.wake(messages));
            }
            ToExecutor::ForgetStage(stage) => _ = self.stages.lock().remove(&stage),
            ToExecutor::Free(owner) => drop(self.blocks.manager.remove(owner)),
        }
    }

    /// Does not wait for threads: one that is deep in a user's function ends at its next batch.
    pub(crate) fn stop(&self) {
        self.queue.lock().take();
        self.stages.lock().clear();
        self.sessions.lock().values().for_each(|session| session.switch.kill());
        if let Some(fork_server) = &self.fork_server {
            fork_server.stop();
        }
        self.blocks.close();
    }
}
