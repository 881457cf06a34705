//! The departures board's server, with displays that read its feed over TCP. `tests/web` has
//! the page, in a browser.

use offblock::airports::Airports;
use offblock::board::{Hub, Limits, Server, Site};
use offblock::display::{Feeder, Models};
use offblock::replay;
use offblock_airport::desk::{Desk, Screen, View};
use offblock_airport::link::{self, Broadcast, Frame, Packet, Receiver, Request};
use offblock_airport::{Feed, Minutes};
use offblock_tests::repository;
use offblock_tests::samples::{NEW_YORK, code};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::time::Duration;

/// Only a fault makes anything wait this long.
const FOREVER: Duration = Duration::from_secs(300);

fn models() -> Models {
    Models::read(&[repository("models/ga-bp.obm")]).unwrap()
}

fn serve(models: &Models, limits: Limits) -> (Hub, SocketAddr) {
    let site = Site::new(models, &Airports::builtin(), &["Board.example".into()]).unwrap();
    let hub = Hub::default();
    let server = Server::start((Ipv4Addr::LOCALHOST, 0).into(), site, &hub, limits).unwrap();
    (hub, server.address())
}

fn connect(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(FOREVER)).unwrap();
    stream
}

/// The status, the headers and the body. HTTP/1.0 has no chunks to undo.
fn ask(address: SocketAddr, request: &str, host: &str) -> (u16, String, BufReader<TcpStream>) {
    let (mut stream, mut head) = (connect(address), String::new());
    stream.write_all(format!("{request} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes()).unwrap();
    let mut body = BufReader::new(stream);
    while body.read_line(&mut head).unwrap() > "\r\n".len() {}
    (head.split(' ').nth(1).unwrap().parse().unwrap(), head, body)
}

fn feed(address: SocketAddr) -> BufReader<TcpStream> {
    let (status, _, body) = ask(address, "GET /feed", "localhost");
    assert_eq!(status, 200);
    body
}

fn knowledge(desk: &Desk) -> Vec<Vec<u8>> {
    desk.snapshot().map(|piece| postcard::to_vec(&piece).unwrap()).collect()
}

/// A display that decodes all that it is sent.
struct Display<'a> {
    feed: BufReader<TcpStream>,
    desk: Desk<'a>,
    bytes: usize,
    snapshots: usize,
}

impl<'a> Display<'a> {
    fn new(address: SocketAddr, models: &'a Models, memory: &'a mut Vec<u32>) -> Self {
        Self { feed: feed(address), desk: models.desk(memory).unwrap(), bytes: 0, snapshots: 0 }
    }

    /// Reads until a pulse finds it with the host's clock and view.
    fn catch_up(&mut self, host: &Desk) {
        let mut receiver = Receiver::default();
        for byte in self.feed.by_ref().bytes() {
            self.bytes += 1;
            if !receiver.push(byte.unwrap()) {
                continue;
            }
            match receiver.packet().unwrap().body {
                Broadcast::Request(request) => {
                    self.snapshots += usize::from(request == Request::Clear);
                    link::tell(&mut self.desk, request).unwrap();
                }
                Broadcast::Pulse(_) => {
                    if (self.desk.clock(), self.desk.view()) == (host.clock(), host.view()) {
                        return;
                    }
                }
            }
        }
        panic!("the feed has ended");
    }
}

/// Reads as fast as it can, until it is told to show `view`.
fn skim(mut feed: impl BufRead, view: View) {
    let body = Broadcast::Request(Request::Show(view));
    let wanted = Frame::new(&Packet { session: 0, sequence: 0, body }).unwrap();
    let mut frame = Vec::new();
    while frame != wanted.bytes()[1..] {
        frame.clear();
        assert!(feed.read_until(0, &mut frame).unwrap() > 0, "the feed has ended");
    }
}

#[test]
fn two_hundred_displays_are_fed_while_one_is_stalled() {
    let (models, [ours, first, second, third]) = (models(), &mut [const { Vec::new() }; 4]);
    let (hub, address) = serve(&models, Limits { patience: FOREVER, ..Limits::default() });
    let mut feeder = Feeder::new(hub, models.desk(ours).unwrap());
    let [mut stalled, mut prompt] = [first, second].map(|it| Display::new(address, &models, it));
    let last = View { screen: Screen::Gate, airport: code("JFK"), flight: Some((code("B6"), 1)) };
    let others = Vec::from_iter((0..198).map(|_| {
        let feed = feed(address);
        std::thread::spawn(move || skim(feed, last))
    }));

    let mut events = replay::events(&NEW_YORK, Feed::default()).peekable();
    let start = events.peek().unwrap().at;
    for hours in 0..24 * 30 {
        while let Some(event) = events.next_if(|it| it.at <= start + Minutes::hours(hours)) {
            feeder.tell(event);
        }
        feeder.flush().unwrap();
        prompt.catch_up(feeder.desk());
    }
    feeder.show(last);
    feeder.flush().unwrap();
    others.into_iter().for_each(|display| display.join().unwrap());

    let mut late = Display::new(address, &models, third);
    for display in [&mut prompt, &mut stalled, &mut late] {
        display.catch_up(feeder.desk());
        assert!(knowledge(&display.desk) == knowledge(feeder.desk()));
    }
    // Nothing was kept for the stalled one: it got a snapshot in place of what it had missed.
    assert_eq!([prompt.snapshots, stalled.snapshots, late.snapshots], [1, 2, 1]);
    let [stalled, late, all] = [stalled.bytes, late.bytes, prompt.bytes];
    assert!(stalled < all / 2 && late < all / 4, "{stalled} and {late} of {all} bytes");
}

#[test]
fn a_display_past_the_limit_is_refused_until_one_leaves() {
    let limits = Limits { displays: 2, patience: FOREVER };
    let (_hub, address) = serve(&models(), limits);
    let [first, _second] = [feed(address), feed(address)];
    assert_eq!(ask(address, "GET /feed", "localhost").0, 503);
    assert_eq!(ask(address, "GET /", "localhost").0, 200);
    drop(first);
    assert!((0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        ask(address, "GET /feed", "localhost").0 == 200
    }));
}

#[test]
fn a_connection_that_takes_nothing_is_closed() {
    let limits = Limits { patience: Duration::from_millis(200), ..Limits::default() };
    let (_hub, address) = serve(&models(), limits);
    let (mut stream, mut answer) = (connect(address), Vec::new());
    stream.write_all(b"GET / HTTP/1.1\r\nHo").unwrap();
    let outcome = stream.read_to_end(&mut answer).map_err(|error| error.kind());
    assert!(matches!(outcome, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{outcome:?}");
}

#[test]
fn it_serves_only_its_own_files_under_its_own_names() {
    let (_hub, address) = serve(&models(), Limits::default());
    for (request, host, expected) in [
        ("GET /", "localhost", 200),
        ("GET /?view=gate", "LOCALHOST:8080", 200),
        ("HEAD /offblock.wasm", "127.0.0.1:8080", 200),
        ("GET /models.obp", "[::1]:8080", 200),
        ("GET /board.css", "board.example", 200),
        ("GET /", "other.example", 403),
        ("GET /feed", "localhost.other.example", 403),
        ("GET /feed", "127.0.0.1.other.example", 403),
        ("GET /", "", 403),
        ("POST /feed", "localhost", 405),
        ("GET /Cargo.toml", "localhost", 404),
        ("GET /../Cargo.toml", "localhost", 404),
        ("GET /fonts/%2e%2e/board.js", "localhost", 404),
        ("GET /fonts/", "localhost", 404),
    ] {
        let (status, head, _) = ask(address, request, host);
        assert_eq!(status, expected, "{request} of {host}");
        assert!(head.contains("content-security-policy: default-src 'none';"), "{head}");
    }
    let misnamed = Site::new(&models(), &Airports::builtin(), &["http://board:80".into()]);
    assert!(misnamed.is_err_and(|error| error.to_string().contains("without a scheme")));
}
