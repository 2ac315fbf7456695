//! `listen://HOST:PORT`: people start the executors, by hand or by ssh, with a ticket from a file.

use std::io::Write;
use std::net::ToSocketAddrs;
use std::path::{Path, PathBuf};

use firesteel_engine::{
    Conf, Error, ErrorKind, ExecutorId, Exit, IoContext, LaunchPlan, Launcher, Result, Ticket,
    host_name, log,
};

pub(crate) struct Listen {
    plan: LaunchPlan,
    slots: Option<u32>,
    file: PathBuf,
    has_written: bool,
}

impl Listen {
    pub(crate) fn new(address: &str, conf: &Conf) -> Result<Self> {
        let bind = address.to_socket_addrs().ok().and_then(|mut all| all.next());
        let (Some(bind), Some((host, _))) = (bind, address.rsplit_once(':')) else {
            return Err(Error::new(ErrorKind::InvalidArgument, format!("cannot listen on `{address}`"))
                .hint("write listen://HOST:PORT, with a name or an address of this host, or 0.0.0.0 for all"));
        };
        let own = if bind.ip().is_unspecified() { host_name() } else { host.to_owned() };
        // A name may stand for loopback on its own host alone.
        let is_name = host.parse::<std::net::IpAddr>().is_err()
            && !host.starts_with('[')
            && host != "localhost";
        let bind =
            if is_name && bind.ip().is_loopback() { ([0; 4], bind.port()).into() } else { bind };
        let executors = conf.count("spark.executor.instances")?.unwrap_or(1);
        let plan = LaunchPlan {
            is_by_hand: true,
            slots: None,
            bind,
            ..crate::plan(conf, executors, 0, &own)?
        };
        let in_home = || {
            std::env::home_dir()
                .unwrap_or_default()
                .join(format!(".firesteel/ticket-{}", bind.port()))
        };
        let file = conf.get("firesteel.listen.ticketFile").map_or_else(in_home, PathBuf::from);
        Ok(Self { plan, slots: conf.count("spark.executor.cores")?, file, has_written: false })
    }
}

impl Launcher for Listen {
    fn plan(&self) -> LaunchPlan {
        self.plan.clone()
    }

    fn open(&mut self, ticket: &Ticket) -> Result<()> {
        let mut ticket = ticket.clone();
        ticket.slots = self.slots;
        let file = self.file.display();
        write_privately(&self.file, &ticket.to_line())
            .cannot(|| format!("write the ticket {file}"))?;
        self.has_written = true;
        log!(WARN, "waiting for executors. Start each with: ssh HOST firesteel executor < {file}");
        Ok(())
    }

    fn start(&mut self, _: ExecutorId, _: Ticket) -> Result<()> {
        Err(Error::internal("executors that are started by hand were asked for"))
    }

    fn watch(&mut self) -> Vec<(ExecutorId, Exit)> {
        Vec::new()
    }

    /// Closing its connection is all that can be done, and the engine does that.
    fn stop(&mut self, _: ExecutorId, _: bool) -> Option<Exit> {
        None
    }
}

impl Drop for Listen {
    fn drop(&mut self) {
        if self.has_written {
            let _ = std::fs::remove_file(&self.file);
        }
    }
}

/// The file appears whole, and is readable by its owner alone. Only an old ticket is replaced.
fn write_privately(path: &Path, text: &str) -> std::io::Result<()> {
    if std::fs::read(path).is_ok_and(|old| !old.is_empty() && !old.starts_with(b"firesteel ")) {
        return Err(std::io::Error::other("another file has that name"));
    }
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
