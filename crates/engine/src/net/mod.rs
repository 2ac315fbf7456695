//! Connections between an application's processes.

mod auth;
mod channel;
mod server;
mod tls;

pub(crate) use auth::{Credentials, Secret};
pub(crate) use channel::{Channel, MAX_FRAME_BYTES, Outbound, encode};
pub(crate) use server::Server;
pub(crate) use tls::TlsStream;
