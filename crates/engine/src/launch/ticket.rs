//! What an executor is handed when it is started.

use std::io::{self, BufRead, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::net::{Channel, Credentials, Secret, TlsStream};
use crate::{Error, ErrorKind, ExecutorId, IoContext, Result};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// All that an executor needs to join its driver. It holds the application's secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    pub(crate) driver: String,
    pub(crate) secret: Secret,
    pub(crate) timeout: Duration,
    /// Whether the driver listens on loopback alone.
    pub(crate) is_loopback: bool,
    /// Whether the executor has other files and another terminal than the driver.
    pub(crate) is_remote: bool,
    /// The id under which the driver awaits it. One that is started by hand has none.
    pub executor: Option<ExecutorId>,
    /// How many tasks it runs at once. The default is one for each core that it finds.
    pub slots: Option<u32>,
    /// Its memory budget in bytes. The default is `spark.executor.memory`, or a share of its host's.
    pub memory: Option<u64>,
    /// Its scratch folder. The default is its temporary folder.
    pub scratch: Option<PathBuf>,
}

impl Ticket {
    /// One line of text, which must be kept from other users.
    pub fn to_line(&self) -> String {
        format!("firesteel {VERSION} {}\n", serde_json::to_string(self).unwrap_or_default())
    }

    /// Reads what [`to_line`](Self::to_line) wrote.
    pub fn read(input: impl BufRead) -> Result<Self> {
        let mut line = String::new();
        input.take(1 << 16).read_line(&mut line).cannot(|| "read the executor's ticket")?;
        let invalid = |message| Error::new(ErrorKind::InvalidData, message);
        match line.strip_prefix("firesteel ").and_then(|rest| rest.split_once(' ')) {
            // The parser's own message could quote the secret.
            Some((VERSION, json)) if let Ok(ticket) = serde_json::from_str(json) => Ok(ticket),
            Some((version, _)) if version != VERSION && version.len() < 32 => Err(invalid(
                format!("the driver runs firesteel {version}, and this host {VERSION}"),
            )
            .hint("install the same version on every host")),
            _ => Err(invalid("that is not an executor's ticket".to_owned())
                .hint("pass the line that the driver has written, unchanged")),
        }
    }

    /// A pipe that holds the ticket, to be a process's standard input. No other user can see it.
    pub(crate) fn as_input(&self) -> Result<io::PipeReader> {
        let fill = |(reader, mut writer): (_, io::PipeWriter)| {
            writer.write_all(self.to_line().as_bytes()).map(|()| reader)
        };
        io::pipe().and_then(fill).cannot(|| "hand an executor its ticket")
    }

    pub(crate) fn scratch_or_default(&self) -> PathBuf {
        self.scratch.clone().unwrap_or_else(std::env::temp_dir)
    }

    pub(crate) fn connect(&self, build: Option<&str>) -> Result<(Credentials, Channel<TlsStream>)> {
        let reach = || {
            let mut socket = Err(io::Error::other("its name has no address"));
            for address in self.driver.to_socket_addrs()? {
                socket = socket.or_else(|_| TcpStream::connect_timeout(&address, self.timeout));
            }
            socket
        };
        let socket =
            reach().cannot(|| format!("reach the driver at {}", self.driver)).map_err(|error| {
                error.hint(
                    "set spark.driver.host to an address of the driver that this host can reach",
                )
            })?;
        let join = || {
            let credentials = Credentials::new(&self.secret, build, self.timeout)?;
            credentials.connect(socket).map(|stream| (credentials, Channel::new(stream)))
        };
        join().cannot(|| format!("join the driver at {}", self.driver))
    }
}
