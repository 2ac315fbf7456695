//! Serves the UI on loopback. Every path starts with a token, so no cookie is needed.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use axum::Router;
use axum::extract::State;
use axum::http::header::{self, HeaderMap};
use axum::http::{Method, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use firesteel_engine::{Conf, IoContext, JobId, Result};
use subtle::ConstantTimeEq;
use tokio::sync::oneshot;

use crate::feed::Feed;
use crate::{api, page, prometheus};

const FIRST_PORT: u16 = 4040;
/// After so many busy ports in a row, the system picks one.
const PORTS_TRIED: usize = 100;

/// A running web server. Dropping it closes its port.
#[derive(Debug)]
pub struct Server {
    url: String,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

struct Site {
    feed: Arc<Feed>,
    token: String,
}

impl Server {
    /// Only the port is opened on this thread, so an application starts no later for its UI.
    pub(crate) fn start(feed: Arc<Feed>, conf: &Conf) -> Result<Self> {
        let token =
            conf.parsed("firesteel.ui.token", "16 or more letters, digits, - and _", |token| {
                let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
                (token.len() >= 16 && token.bytes().all(is_plain)).then(|| token.to_owned())
            })?;
        let token = token.map_or_else(page::secret, Ok)?;
        let first =
            conf.parsed("spark.ui.port", "a port, or 0 for any", |port| port.parse().ok())?;
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let preferred = (first.unwrap_or(FIRST_PORT)..=u16::MAX)
            .take(PORTS_TRIED)
            .find_map(|port| bind(port).ok());
        let listen = || {
            let listener = preferred.map_or_else(|| bind(0), Ok)?;
            listener.set_nonblocking(true)?;
            listener.local_addr().map(|address| (listener, address))
        };
        let (listener, address) = listen()
            .cannot(|| "open a port for the UI")
            .map_err(|error| error.hint("set spark.ui.enabled=false"))?;

        let (url, (alive, dropped)) = (format!("http://{address}/{token}"), oneshot::channel());
        let run = move || {
            if let Err(error) = serve(listener, Site { feed, token }, dropped) {
                firesteel_engine::log!(WARN, "the UI cannot be served: {error}");
            }
        };
        let thread = thread::Builder::new().name("firesteel-ui".into()).spawn(run);
        Ok(Self { url, running: Some((alive, thread.cannot(|| "start a thread")?)) })
    }

    /// Where the UI is, with its token.
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((alive, thread)) = self.running.take() {
            drop(alive);
            let _ = thread.join();
        }
    }
}

fn serve(listener: TcpListener, site: Site, dropped: oneshot::Receiver<()>) -> std::io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let router = Router::new().fallback(respond).with_state(Arc::new(site));
        tokio::spawn(
            axum::serve(tokio::net::TcpListener::from_std(listener)?, router).into_future(),
        );
        let _ = dropped.await;
        Ok(())
    })
}

async fn respond(
    State(site): State<Arc<Site>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> impl IntoResponse {
    let bearer = headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    let is_token = |given: &[u8]| bool::from(given.ct_eq(site.token.as_bytes()));
    let path = uri.path().trim_matches('/');
    let response = match path.split_once('/').unwrap_or((path, "")) {
        (first, rest) if is_token(first.as_bytes()) => site.answer(&method, rest),
        _ if bearer.is_some_and(is_token) => site.answer(&method, path),
        _ => {
            let advice =
                "This needs the whole URL that the application gave, which ends in a token.\n";
            (StatusCode::FORBIDDEN, advice).into_response()
        }
    };
    let safety = [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
    ];
    (safety, response)
}

impl Site {
    fn answer(&self, method: &Method, path: &str) -> Response {
        let found = match (method.as_str(), path) {
            ("GET", "") => page::render(None).ok().map(|page| Html(page).into_response()),
            ("GET", "metrics") => {
                let kind = [(header::CONTENT_TYPE, "text/plain; version=0.0.4")];
                Some((kind, prometheus::render(&self.feed.model())).into_response())
            }
            ("GET", _) => path
                .strip_prefix("api/")
                .and_then(|path| api::answer(&self.feed, path))
                .map(|answer| {
                    ([(header::CONTENT_TYPE, "application/json")], answer.to_string())
                        .into_response()
                }),
            ("POST", _) => self.cancel(path).map(|()| StatusCode::NO_CONTENT.into_response()),
            _ => None,
        };
        found.unwrap_or_else(|| {
            (StatusCode::NOT_FOUND, "There is no such page, job or stage.\n").into_response()
        })
    }

    fn cancel(&self, path: &str) -> Option<()> {
        let id = JobId(path.strip_prefix("api/jobs/")?.strip_suffix("/cancel")?.parse().ok()?);
        self.feed.model().jobs.get(&id)?;
        self.feed.driver.get().and_then(Weak::upgrade)?.cancel(|job, _| job == id);
        Some(())
    }
}
