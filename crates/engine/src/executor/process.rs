//! An executor in a process of its own.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Executor;
use crate::blocks::BlockService;
use crate::net::{Credentials, Inbound, Outbound};
use crate::protocol::{Bootstrap, Hello};
use crate::{IoContext, Loader, Result};

/// Makes this process an executor for the driver that started it, until that driver is gone.
///
/// The caller should exit when this returns, without waiting for other threads.
pub fn run_executor(build_id: &[u8], load: Loader) -> Result<()> {
    let Bootstrap { id, slots, settings, fork_server, driver, secret } =
        Inbound::new(io::stdin()).receive().cannot(|| "read the executor's settings")?;
    let credentials = Credentials::new(secret, build_id);
    let blocks = BlockService::new(id, &settings);
    let server = blocks.listen(&credentials).cannot(|| "start the block server")?;

    let connect = || -> io::Result<_> {
        let stream = credentials.connect(driver)?;
        let mut outbound = Outbound(stream.try_clone()?);
        outbound.send(&Hello { id, block_server: server.address() })?;
        Ok((Inbound::new(stream), Mutex::new(outbound)))
    };
    let (mut inbound, outbound) = connect().cannot(|| format!("reach the driver at {driver}"))?;

    // A failed send needs no handling here: the next receive fails too.
    let uplink = Arc::new(move |message| _ = outbound.lock().send(&message));
    let executor = Executor::start(blocks, slots, load, fork_server.as_ref(), uplink)?;
    while let Ok(message) = inbound.receive() {
        executor.receive(message);
    }
    executor.stop();
    Ok(())
}
