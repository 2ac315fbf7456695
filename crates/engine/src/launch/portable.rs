//! How the driver's program reaches a host that has nothing but the `firesteel` command.

use std::convert::Infallible;
use std::ffi::OsStr;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

use bytes::Bytes;

use super::{Ticket, cached_on_host};
use crate::blocks::checksum;
use crate::net::{Channel, TlsStream};
use crate::protocol::Purpose;
use crate::{CommandLine, IoContext, Result};

const CHUNK_BYTES: u64 = 1 << 20;

/// The driver's side. `command` is [`Program::portable`](crate::Program::portable).
pub(crate) fn send_program(
    mut host: Channel<TlsStream>,
    command: &CommandLine,
    build: &str,
) -> io::Result<()> {
    let () = host.call(&(command, checksum(build.as_bytes())))?;
    let binary = File::open(&command.program)?;
    loop {
        let mut chunk = Vec::new();
        let length = (&binary).take(CHUNK_BYTES).read_to_end(&mut chunk)?;
        host.send(&Bytes::from(chunk))?;
        if length == 0 {
            return Ok(());
        }
    }
}

/// Replaces this process with an executor of the driver's program: its binary, fetched unless this
/// host has it, or else its Python package under the interpreter `python`.
pub fn become_executor(ticket: &Ticket, python: &OsStr) -> Result<Infallible> {
    let fetching = || format!("fetch the program from the driver at {}", ticket.driver);
    let (_, mut driver) = ticket.connect(None)?;
    let (mut command, hash): (CommandLine, u64) =
        driver.call(&Purpose::FetchProgram).cannot(fetching)?;
    command.program = if command.program.is_empty() {
        python.to_owned()
    } else {
        let download =
            |folder: &Path| download(&mut driver, &folder.join("program")).cannot(fetching);
        let folder =
            cached_on_host(&ticket.scratch_or_default(), &format!("{hash:016x}"), download)?;
        folder.join("program").into()
    };
    // It keeps its process group, so that Ctrl-C where it was started still ends it.
    let error = command.in_this_group().stdin(ticket.as_input()?).exec();
    Err(error).cannot(|| format!("start {}", command.program.display())).map_err(|error| {
        error.hint("the host needs the driver's kind of processor and C library, and a scratch folder that allows programs")
    })
}

fn download(driver: &mut Channel<TlsStream>, path: &Path) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o700).open(path)?;
    let mut chunk: Bytes = driver.call(&())?;
    while !chunk.is_empty() {
        file.write_all(&chunk)?;
        chunk = driver.receive()?;
    }
    file.sync_all()
}
