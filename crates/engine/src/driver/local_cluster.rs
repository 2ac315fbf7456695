//! The `local-cluster` master: executor processes on this machine, each treated as a host.

use std::io;
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use parking_lot::Mutex;

use super::backend::Backend;
use super::dispatcher::Dispatcher;
use crate::blocks::BlockService;
use crate::conf::Settings;
use crate::net::{Credentials, Inbound, Outbound, Secret, Server};
use crate::protocol::{Bootstrap, DRIVER, Hello, ToExecutor};
use crate::{Error, ErrorKind, ExecutorId, IoContext, Program, Result};

const START_TIMEOUT: Duration = Duration::from_secs(120);
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

type Arrival = (Hello, TcpStream, Inbound<TcpStream>);

/// The executor processes. They exit when their connection closes, and dropping this waits for it.
pub(super) struct LocalCluster {
    processes: Vec<Child>,
    slots: u32,
    block_server: Server,
    /// Where executors say hello. It closes once all have.
    door: Option<(Server, Receiver<Arrival>)>,
}

impl LocalCluster {
    pub(super) fn start(
        executors: u32,
        slots: u32,
        settings: &Settings,
        program: &Program,
        blocks: &Arc<BlockService>,
    ) -> Result<Self> {
        let secret = Secret::random().cannot(|| "draw the application's secret")?;
        let credentials = Credentials::new(secret.clone(), &(program.build_id)()?);
        let (arrived, arrivals) = crossbeam_channel::unbounded();
        let greet = move |stream: TcpStream| {
            if let Ok(mut inbound) = stream.try_clone().map(Inbound::new)
                && let Ok(hello) = inbound.receive()
            {
                let _ = arrived.send((hello, stream, inbound));
            }
        };
        let block_server = blocks.listen(&credentials).cannot(|| "listen on loopback")?;
        let door = Server::start(credentials, greet).cannot(|| "listen on loopback")?;
        let driver = door.address();

        let mut cluster =
            Self { processes: Vec::new(), slots, block_server, door: Some((door, arrivals)) };
        for id in (1..=executors).map(ExecutorId) {
            let (settings, secret) = (settings.clone(), secret.clone());
            let fork_server = program.fork_server.clone();
            let bootstrap = Bootstrap { id, slots, settings, fork_server, driver, secret };
            cluster.spawn(program, &bootstrap).cannot(|| format!("start executor {id}"))?;
        }
        Ok(cluster)
    }

    fn spawn(&mut self, program: &Program, bootstrap: &Bootstrap) -> io::Result<()> {
        let mut process = program.executor.command().stdin(Stdio::piped()).spawn()?;
        let input = process.stdin.take();
        self.processes.push(process);
        input.map_or(Ok(()), |input| Outbound(input).send(bootstrap))
    }

    /// Waits for all executors, introduces them to each other and hands them to the dispatcher.
    pub(super) fn admit(
        &mut self,
        dispatcher: &Arc<Mutex<Dispatcher>>,
        blocks: &BlockService,
    ) -> Result<()> {
        let mut arrivals = self.await_arrivals()?;
        arrivals.sort_by_key(|(hello, ..)| hello.id);
        let mut peers = vec![(DRIVER, self.block_server.address())];
        peers.extend(arrivals.iter().map(|(hello, ..)| (hello.id, hello.block_server)));
        blocks.add_peers(&peers);

        let mut locked = dispatcher.lock();
        for (Hello { id, .. }, stream, inbound) in arrivals {
            let backend = Backend::remote(id, stream, inbound, dispatcher.clone())
                .cannot(|| format!("start the threads for executor {id}"))?;
            backend.send(ToExecutor::Peers(peers.clone()));
            locked.add_executor(id, self.slots, backend);
        }
        Ok(())
    }

    fn await_arrivals(&mut self) -> Result<Vec<Arrival>> {
        let failed = |why: String| {
            Error::new(ErrorKind::ProcessLost, why).hint("look for the cause on standard error")
        };
        let deadline = Instant::now() + START_TIMEOUT;
        let mut all = Vec::new();
        let door = self.door.take();
        while let Some((_, arrivals)) = door.as_ref().filter(|_| all.len() < self.processes.len()) {
            all.extend(arrivals.recv_timeout(Duration::from_millis(20)));
            if let Some(status) =
                self.processes.iter_mut().find_map(|p| p.try_wait().ok().flatten())
            {
                return Err(failed(format!("an executor ended as it started ({status})")));
            }
            if Instant::now() > deadline {
                return Err(failed(format!("an executor did not start within {START_TIMEOUT:?}")));
            }
        }
        Ok(all)
    }
}

impl Drop for LocalCluster {
    fn drop(&mut self) {
        let deadline = Instant::now() + EXIT_TIMEOUT;
        for process in &mut self.processes {
            while matches!(process.try_wait(), Ok(None)) && Instant::now() < deadline {
                thread::sleep(Duration::from_micros(200));
            }
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}
