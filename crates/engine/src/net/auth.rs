//! Mutual authentication. A task is code, so nothing is decoded until the peer has proved that it
//! knows the application's secret and is the same build.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde::{Deserialize, Serialize};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);

type Token = [u8; 32];

/// Drawn for each application. It has no `Debug`, so it cannot end up in a message.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Secret(Token);

impl Secret {
    pub(crate) fn random() -> io::Result<Self> {
        random_token().map(Self)
    }
}

#[derive(Clone, Copy)]
enum Role {
    Client,
    Server,
}

#[derive(Clone)]
pub(crate) struct Credentials {
    secret: Secret,
    build: blake3::Hash,
}

impl Credentials {
    pub(crate) fn new(secret: Secret, build_id: &[u8]) -> Self {
        Self { secret, build: blake3::hash(build_id) }
    }

    pub(crate) fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        self.handshake(TcpStream::connect(address)?, Role::Client, Role::Server)
    }

    pub(crate) fn accept(&self, stream: TcpStream) -> io::Result<TcpStream> {
        self.handshake(stream, Role::Server, Role::Client)
    }

    fn handshake(&self, mut stream: TcpStream, we: Role, they: Role) -> io::Result<TcpStream> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(HANDSHAKE_TIMEOUT))?;
        let mut exchange = |ours: &Token| -> io::Result<Token> {
            let mut theirs = Token::default();
            stream.write_all(ours)?;
            stream.read_exact(&mut theirs)?;
            Ok(theirs)
        };
        let refuse = |why| Err(io::Error::new(io::ErrorKind::PermissionDenied, why));

        let ours = random_token()?;
        let theirs = exchange(&ours)?;
        // The role in each proof keeps a peer from sending our own proof back to us.
        let proof = exchange(self.proof(we, &theirs, &ours).as_bytes())?;
        if self.proof(they, &ours, &theirs) != proof {
            return refuse("the peer does not know this application's secret");
        }
        if self.build != exchange(self.build.as_bytes())? {
            return refuse("the peer is a different build of the program");
        }
        stream.set_read_timeout(None)?;
        Ok(stream)
    }

    /// Comparing a `blake3::Hash` takes constant time.
    fn proof(&self, role: Role, challenge: &Token, own_token: &Token) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new_keyed(&self.secret.0);
        hasher.update(&[role as u8]).update(challenge).update(own_token).finalize()
    }
}

fn random_token() -> io::Result<Token> {
    let mut token = Token::default();
    getrandom::fill(&mut token)?;
    Ok(token)
}
