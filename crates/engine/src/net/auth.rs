//! Mutual TLS. A task is code, so nothing is decoded until the peer has proved that it knows the
//! application's secret and is the same build.
//!
//! The secret is the seed of an Ed25519 key. Every process makes the same certificate from it, and
//! trusts no other.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::{PrivateKeyDer, PrivatePkcs8KeyDer, ServerName};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection};
use serde::{Deserialize, Serialize};

use super::TlsStream;

const NAME: &str = "firesteel";
/// What comes before an Ed25519 seed in PKCS #8, by RFC 8410.
const KEY_HEADER: [u8; 16] = [48, 46, 2, 1, 0, 48, 5, 6, 3, 43, 101, 112, 4, 34, 4, 32];

/// Drawn for each application. It has no `Debug`, so it cannot end up in a message.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Secret(#[serde(with = "hex")] [u8; 32]);

impl Secret {
    pub(crate) fn random() -> io::Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed)?;
        Ok(Self(seed))
    }
}

#[derive(Clone)]
pub(crate) struct Credentials {
    client: Arc<ClientConfig>,
    server: Arc<ServerConfig>,
    /// Names the build in words. None is for a process that has come to fetch it.
    build: Option<Arc<str>>,
    /// How long any read or write may wait for the peer.
    timeout: Duration,
}

impl Credentials {
    pub(crate) fn new(secret: &Secret, build: Option<&str>, timeout: Duration) -> io::Result<Self> {
        let configure = || -> Result<_, Box<dyn std::error::Error + Send + Sync>> {
            let key = PrivatePkcs8KeyDer::from([&KEY_HEADER[..], &secret.0].concat());
            let pair = rcgen::KeyPair::from_pkcs8_der_and_sign_algo(&key, &rcgen::PKCS_ED25519)?;
            let certificate = rcgen::CertificateParams::new([NAME.into()])?.self_signed(&pair)?;
            let (chain, key) = (vec![certificate.der().clone()], PrivateKeyDer::from(key));
            let mut roots = RootCertStore::empty();
            roots.add(chain[0].clone())?;

            let (roots, crypto) =
                (Arc::new(roots), Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
            let clients =
                WebPkiClientVerifier::builder_with_provider(roots.clone(), crypto.clone());
            let mut server = ServerConfig::builder_with_provider(crypto.clone())
                .with_protocol_versions(&[&rustls::version::TLS13])?
                .with_client_cert_verifier(clients.build()?)
                .with_single_cert(chain.clone(), key.clone_key())?;
            server.send_tls13_tickets = 0;
            let client = ClientConfig::builder_with_provider(crypto)
                .with_protocol_versions(&[&rustls::version::TLS13])?
                .with_root_certificates(roots)
                .with_client_auth_cert(chain, key)?;
            Ok((Arc::new(client), Arc::new(server)))
        };
        let (client, server) = configure().map_err(io::Error::other)?;
        Ok(Self { client, server, build: build.map(Into::into), timeout })
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout
    }

    pub(crate) fn connect(&self, socket: TcpStream) -> io::Result<TlsStream> {
        let name = ServerName::try_from(NAME).map_err(io::Error::other)?;
        let session = ClientConnection::new(self.client.clone(), name).map_err(io::Error::other)?;
        self.handshake(session.into(), socket)
    }

    pub(crate) fn accept(&self, socket: TcpStream) -> io::Result<TlsStream> {
        let session = ServerConnection::new(self.server.clone()).map_err(io::Error::other)?;
        self.handshake(session.into(), socket)
    }

    /// A different build is refused with [`io::ErrorKind::Unsupported`].
    fn handshake(&self, session: rustls::Connection, socket: TcpStream) -> io::Result<TlsStream> {
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(self.timeout))?;
        socket.set_write_timeout(Some(self.timeout))?;
        let mut stream = TlsStream::handshake(session, socket).map_err(|error| {
            let message = format!("the peer does not know this application's secret ({error})");
            match error.kind() {
                io::ErrorKind::InvalidData => {
                    io::Error::new(io::ErrorKind::PermissionDenied, message)
                }
                _ => error,
            }
        })?;
        // Every version must exchange these 256 bytes alike, so that any two can name each other.
        let (ours, mut theirs) = (self.build.as_deref().unwrap_or_default(), [0; 256]);
        stream.write_all(&format!("{ours:256}").as_bytes()[..256])?;
        stream.read_exact(&mut theirs)?;
        let theirs = String::from_utf8_lossy(theirs.trim_ascii_end());
        if ours != theirs && !ours.is_empty() && !theirs.is_empty() {
            let message = format!("the peer runs {theirs}, and this process runs {ours}");
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        Ok(stream)
    }
}

#[cfg(test)]
impl Credentials {
    /// A client that accepts the server, and proves nothing itself.
    pub(crate) fn without_certificate(mut self) -> Self {
        #[derive(Debug)]
        struct Anonymous;

        impl rustls::client::ResolvesClientCert for Anonymous {
            fn resolve(
                &self,
                _: &[&[u8]],
                _: &[rustls::SignatureScheme],
            ) -> Option<Arc<rustls::sign::CertifiedKey>> {
                None
            }

            fn has_certs(&self) -> bool {
                false
            }
        }
        Arc::make_mut(&mut self.client).client_auth_cert_resolver = Arc::new(Anonymous);
        self
    }
}
