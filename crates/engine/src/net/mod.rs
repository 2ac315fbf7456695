//! Connections between an application's processes.

mod auth;
mod channel;
mod server;

pub(crate) use auth::{Credentials, Secret};
pub(crate) use channel::{Channel, Inbound, Outbound, encode};
pub(crate) use server::Server;
