//! Sends what tasks print on another host to the driver's own standard output and error.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};

use super::Uplink;
use crate::protocol::ToDriver;

/// A line that is longer goes in parts.
const MAX_HELD_BYTES: usize = 64 << 10;

/// Takes over this process's output and error, and those of the processes that it starts.
pub(super) struct Forwarder {
    streams: [Stream; 2],
    uplink: Uplink,
}

struct Stream {
    is_error: bool,
    pipe: PipeReader,
    /// A line that has not ended. It waits, so that two executors' lines do not mix.
    unsent: Mutex<Vec<u8>>,
    original: OwnedFd,
}

impl Forwarder {
    pub(super) fn start(uplink: Uplink) -> io::Result<Arc<Self>> {
        let forwarder =
            Arc::new(Self { streams: [Stream::new(false)?, Stream::new(true)?], uplink });
        let own = forwarder.clone();
        thread::Builder::new().name("firesteel-output".into()).spawn(move || {
            let mut pipes =
                own.streams.each_ref().map(|each| PollFd::new(&each.pipe, PollFlags::IN));
            while rustix::io::retry_on_intr(|| poll(&mut pipes, None)).is_ok() && own.send(false) {}
        })?;
        Ok(forwarder)
    }

    /// Sends all that has been printed. A task's end must not overtake it: the driver may exit.
    pub(super) fn flush(&self) {
        let _ = io::Write::flush(&mut io::stdout());
        self.send(true);
    }

    /// Lets this process speak for itself again.
    pub(super) fn stop(&self) {
        self.streams.iter().for_each(|stream| _ = redirect(&stream.original, stream.is_error));
    }

    /// Returns whether more may come.
    fn send(&self, is_final: bool) -> bool {
        let mut is_open = true;
        for Stream { is_error, pipe, unsent, .. } in &self.streams {
            let mut unsent = unsent.lock();
            // The pipe never blocks, and holds less than this.
            is_open &= !matches!(pipe.take(1 << 20).read_to_end(&mut unsent), Ok(0));
            let lines = unsent.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
            let ready =
                if is_final || unsent.len() > MAX_HELD_BYTES { unsent.len() } else { lines };
            if ready > 0 {
                let text = Vec::from_iter(unsent.drain(..ready)).into();
                (self.uplink)(ToDriver::Printed { is_error: *is_error, text });
            }
        }
        is_open
    }
}

impl Stream {
    fn new(is_error: bool) -> io::Result<Self> {
        let (pipe, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&pipe, true)?;
        let original = match is_error {
            true => io::stderr().as_fd().try_clone_to_owned()?,
            false => io::stdout().as_fd().try_clone_to_owned()?,
        };
        redirect(&writer, is_error)?;
        Ok(Self { is_error, pipe, unsent: Mutex::default(), original })
    }
}

fn redirect(target: impl AsFd, is_error: bool) -> rustix::io::Result<()> {
    if is_error { rustix::stdio::dup2_stderr(target) } else { rustix::stdio::dup2_stdout(target) }
}
