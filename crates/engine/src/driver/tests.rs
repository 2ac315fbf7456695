//! Peers that must be refused, while a job goes on. The executor is a thread behind real sockets.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::thread;

use crossbeam_channel::Sender;

use crate::net::{Channel, Credentials, MAX_FRAME_BYTES, Secret, TlsStream};
use crate::protocol::Purpose;
use crate::*;

const BUILD: &str = "build 1";

struct Threads(Sender<Ticket>);

impl Launcher for Threads {
    fn plan(&self) -> LaunchPlan {
        let (bind, host) = (([127, 0, 0, 1], 0).into(), "127.0.0.1".into());
        LaunchPlan { executors: 1, is_by_hand: false, slots: None, bind, host }
    }

    fn start(&mut self, _: ExecutorId, ticket: Ticket) -> Result<()> {
        self.0.send(ticket.clone()).map_err(Error::internal)?;
        let ticket = Ticket { is_remote: false, ..ticket };
        thread::spawn(move || run_executor(&ticket, BUILD, load, None));
        Ok(())
    }

    fn watch(&mut self) -> Vec<(ExecutorId, Exit)> {
        Vec::new()
    }

    fn stop(&mut self, _: ExecutorId, _: bool) -> Option<Exit> {
        None
    }
}

/// Its result is too large to travel directly, so it crosses the executor's block server.
struct Sevens;

impl TaskCode for Sevens {
    fn run(self: Arc<Self>, _: &TaskEnv, output: &mut BlockWriter) -> Result<()> {
        output.write(0, &vec![7; 2 << 20])
    }
}

fn load(_: TaskBinary) -> Result<Arc<dyn TaskCode>> {
    Ok(Arc::new(Sevens))
}

/// Runs `attack` against the driver's port and the executor's, in the middle of a job.
fn during_a_job(attack: impl Fn(&Ticket, SocketAddr) -> std::io::Result<()>) -> Result<()> {
    let (mut conf, (sender, tickets)) = (Conf::default(), crossbeam_channel::unbounded());
    conf.set("spark.master", "listen://test");
    let (build, executor, check_signals) = (|| Ok(BUILD.into()), CommandLine::default(), || Ok(()));
    let program = Program {
        build,
        load,
        portable: executor.clone(),
        executor,
        fork_server: None,
        check_signals,
    };
    let driver = Driver::start(&conf, &program, Box::new(drop), |_| Ok(Box::new(Threads(sender))))?;
    let label = Label { operator: "sevens".into(), file: file!().into(), line: line!() };
    let recipe = Recipe { bytes: Default::default(), keeps: Vec::new() };
    let root = Node::new(driver.claim(), label, 8, Vec::new(), recipe, false);
    let mut job = driver.submit(root, (0..8).collect(), JobProperties::default())?;

    let ticket: Ticket = tickets.recv().map_err(Error::internal)?;
    let executor = driver.blocks.address_of(ExecutorId(1)).ok_or(Error::internal("no executor"))?;
    for address in [ticket.driver.parse().map_err(Error::internal)?, executor] {
        assert!(address.ip().is_loopback());
        attack(&ticket, address).cannot(|| "attack")?;
    }
    let mut bytes = Vec::new();
    while let Progress::Result(result) = job.wait(None)? {
        bytes.push(result.pieces.collect::<Result<Vec<_>>>()?.concat());
    }
    assert!(bytes == vec![vec![7; 2 << 20]; 8] && tickets.is_empty());
    Ok(())
}

fn connect(
    ticket: &Ticket,
    secret: &Secret,
    build: &str,
    to: SocketAddr,
) -> std::io::Result<TlsStream> {
    Credentials::new(secret, Some(build), ticket.timeout)?.connect(TcpStream::connect(to)?)
}

fn is_hung_up_on(mut stream: impl Read) -> bool {
    let mut answer = Vec::new();
    let end = stream.read_to_end(&mut answer).map_err(|error| error.kind());
    // A peer that speaks no TLS may be sent an alert, of seven bytes.
    answer.len() <= 7 && matches!(end, Ok(_) | Err(std::io::ErrorKind::ConnectionReset))
}

#[test]
fn a_peer_without_the_secret_is_refused_by_every_port() -> Result<()> {
    during_a_job(|ticket, address| {
        let refusal = connect(ticket, &Secret::random()?, BUILD, address).err();
        assert!(refusal.is_some_and(|error| error.to_string().contains("secret")));
        let mut plain = Channel::new(TcpStream::connect(address)?);
        plain.send(&Purpose::ReadBlocks)?;
        assert!(is_hung_up_on(plain.stream()));
        Ok(())
    })
}

#[test]
fn a_peer_that_trusts_the_server_but_has_no_certificate_is_refused() -> Result<()> {
    during_a_job(|ticket, address| {
        let credentials = Credentials::new(&ticket.secret, Some(BUILD), ticket.timeout)?;
        let refusal = credentials.without_certificate().connect(TcpStream::connect(address)?).err();
        assert!(refusal.is_some());
        Ok(())
    })
}

#[test]
fn a_different_build_is_refused_with_both_names() -> Result<()> {
    during_a_job(|ticket, address| {
        let refusal = connect(ticket, &ticket.secret, "build 2", address).err();
        let expected = "the peer runs build 1, and this process runs build 2";
        assert_eq!(refusal.map(|error| error.to_string()).as_deref(), Some(expected));
        Ok(())
    })
}

#[test]
fn an_oversized_truncated_or_senseless_frame_is_refused() -> Result<()> {
    during_a_job(|ticket, address| {
        for (length, is_cut_off) in
            [(MAX_FRAME_BYTES + 1, false), (u64::MAX, false), (9, true), (4, false)]
        {
            let mut stream = connect(ticket, &ticket.secret, BUILD, address)?;
            stream.write_all(&[&length.to_le_bytes()[..], &[0xff; 4]].concat())?;
            if is_cut_off {
                stream.socket().shutdown(std::net::Shutdown::Write)?;
            }
            assert!(is_hung_up_on(stream), "a frame of {length} bytes");
        }
        Ok(())
    })
}
