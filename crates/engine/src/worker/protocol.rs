//! The messages between an executor and its fork server and workers.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use crate::Task;
use crate::protocol::{StageDescription, TaskReport};
use crate::task::Request;

#[derive(Serialize, Deserialize)]
pub(super) struct ToWorker {
    pub(super) task: Task,
    /// Left out when it is the stage of the worker's last task.
    pub(super) stage: Option<Arc<StageDescription>>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum FromWorker {
    Request(Request),
    Ended(TaskReport),
}

/// An order to the fork server. It is one number, with a socket attached or not, and so is the
/// answer.
pub(super) enum Order {
    /// Fork a worker that talks over this socket. The answer is its process id, or 0.
    Fork(OwnedFd),
    /// Kill this worker. The answer is its wait status.
    Reap(Pid),
}

impl Order {
    pub(super) fn send(self, mut server: &UnixStream) -> io::Result<i32> {
        let (number, sockets) = match &self {
            Self::Fork(socket) => (0, vec![socket.as_fd()]),
            Self::Reap(pid) => (pid.as_raw_pid(), Vec::new()),
        };
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&sockets));
        sendmsg(
            server,
            &[IoSlice::new(&number.to_ne_bytes())],
            &mut attached,
            SendFlags::NOSIGNAL,
        )?;
        let mut answer = [0; 4];
        server.read_exact(&mut answer)?;
        Ok(i32::from_ne_bytes(answer))
    }

    /// The next order, or none once the executor is gone.
    pub(super) fn receive(executor: &UnixStream) -> Option<Self> {
        let mut number = [0; 4];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut attached = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC;
        rustix::io::retry_on_intr(|| {
            recvmsg(executor, &mut [IoSliceMut::new(&mut number)], &mut attached, flags)
        })
        .ok()?;
        if let Some(pid) = Pid::from_raw(i32::from_ne_bytes(number)) {
            return Some(Self::Reap(pid));
        }
        match attached.drain().next()? {
            RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next().map(Self::Fork),
            _ => None,
        }
    }

    pub(super) fn answer(mut executor: &UnixStream, number: i32) -> io::Result<()> {
        executor.write_all(&number.to_ne_bytes())
    }
}
