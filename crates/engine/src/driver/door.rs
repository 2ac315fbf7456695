//! Sorts the peers that connect to the driver's one port by what they have come for.

use std::io;
use std::sync::Arc;

use crossbeam_channel::Sender;

use crate::blocks::BlockService;
use crate::launch::send_program;
use crate::net::{Channel, TlsStream};
use crate::protocol::{Hello, Purpose};
use crate::{CommandLine, ExecutorId};

/// What the supervisor is told.
pub(super) enum News {
    Arrived(Hello, Box<Channel<TlsStream>>),
    /// A peer knew the secret, but was another build.
    Refused(io::Error),
    Disconnected(ExecutorId, io::Error),
    Stop,
}

pub(super) struct Door {
    pub(super) news: Sender<News>,
    pub(super) blocks: Arc<BlockService>,
    pub(super) portable: CommandLine,
    pub(super) build: String,
}

impl Door {
    pub(super) fn greet(&self, peer: io::Result<TlsStream>) {
        let mut channel = match peer {
            Ok(stream) => Channel::new(stream),
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                return drop(self.news.send(News::Refused(error)));
            }
            Err(_) => return,
        };
        match channel.receive() {
            Ok(Purpose::Join(hello)) => _ = self.news.send(News::Arrived(hello, Box::new(channel))),
            Ok(Purpose::ReadBlocks) => self.blocks.serve(channel),
            Ok(Purpose::FetchProgram) => _ = send_program(channel, &self.portable, &self.build),
            Err(_) => {}
        }
    }
}
