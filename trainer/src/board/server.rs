//! Answers browsers, on a thread of its own, with the site's files and the hub's feed.

use super::connection::Door;
use super::hub::Reader;
use super::{Hub, Site};
use anyhow::{Context, Result};
use axum::body::Body;
use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use futures_util::StreamExt;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;
use tokio::sync::Semaphore;

/// The page may use its own files and feed, and nothing may turn text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; \
    style-src 'self'; font-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
    form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

/// What displays may take of a server.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How many it feeds at once.
    pub displays: usize,
    /// How long a connection may take no bytes before it is closed.
    pub patience: Duration,
}

impl Default for Limits {
    /// With the connections for files, these stay under Linux's usual 1,024 open files.
    fn default() -> Self {
        Self { displays: 800, patience: Duration::from_secs(30) }
    }
}

struct Shared {
    site: Site,
    feed: Reader,
    displays: Arc<Semaphore>,
}

impl Shared {
    fn feed(&self) -> Response {
        let Ok(place) = self.displays.clone().try_acquire_owned() else {
            let why = "This board feeds as many displays as it can: start another.";
            return (StatusCode::SERVICE_UNAVAILABLE, why).into_response();
        };
        let stream = self.feed.clone().stream().map(move |bytes| {
            let _held = &place;
            Ok::<_, Infallible>(bytes)
        });
        // The second tells nginx to pass the bytes on as they come.
        let headers = [("content-type", "application/octet-stream"), ("x-accel-buffering", "no")];
        (headers, Body::from_stream(stream)).into_response()
    }

    fn respond(&self, request: &Request) -> Response {
        let host = request.headers().get(header::HOST);
        if !host.is_some_and(|host| self.site.is_named(host.as_bytes())) {
            let why = "This board does not answer to that name: use its address, or start it \
                       with --host NAME.";
            return (StatusCode::FORBIDDEN, why).into_response();
        }
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            return (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD")])
                .into_response();
        }
        let path = request.uri().path();
        match self.site.file(path) {
            Some((kind, bytes)) => ([(header::CONTENT_TYPE, kind)], bytes).into_response(),
            None if path == "/feed" => self.feed(),
            None => (StatusCode::NOT_FOUND, "The board is at /.").into_response(),
        }
    }
}

async fn answer(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let headers = [
        ("cache-control", "no-store"),
        // A browser would otherwise keep six connections where it needs one.
        ("connection", "close"),
        ("content-security-policy", POLICY),
        ("cross-origin-resource-policy", "same-origin"),
        ("offblock-edition", &shared.site.edition),
        ("x-content-type-options", "nosniff"),
    ];
    (headers, shared.respond(&request)).into_response()
}

/// A board that is being served, until the process ends.
pub struct Server {
    address: SocketAddr,
    thread: JoinHandle<std::io::Result<()>>,
}

impl Server {
    /// Starts to listen.
    pub fn start(address: SocketAddr, site: Site, hub: &Hub, limits: Limits) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let door = runtime.block_on(async { Door::open(address, limits) }).with_context(|| {
            format!("cannot listen on {address}: choose another --port or --listen")
        })?;
        let displays = Arc::new(Semaphore::new(limits.displays));
        let service = answer.with_state(Arc::new(Shared { site, feed: hub.reader(), displays }));
        let address = door.local_addr()?;
        let serve = move || {
            runtime.block_on(async { axum::serve(door, service.into_make_service()).await })
        };
        Ok(Self { address, thread: std::thread::spawn(serve) })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Goes on serving.
    pub fn wait(self) -> Result<()> {
        Ok(self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
    }
}
