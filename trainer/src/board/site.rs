//! The board's files, all of which are in memory, and the names under which it serves them.

use crate::airports::Airports;
use crate::display::Models;
use anyhow::{Result, ensure};
use axum::body::Bytes;
use axum::http::uri::Authority;
use offblock_airport::Code;
use offblock_airport::link::package::LINE;
use std::collections::BTreeMap;
use std::net::IpAddr;

macro_rules! files {
    ($($name:literal),*) => {
        [$(($name, include_bytes!(concat!("../../board/", $name)).as_slice())),*]
    };
}

const PAGE: &str = include_str!("../../board/index.html");

/// What the server gives out beside the feed.
pub struct Site {
    files: BTreeMap<&'static str, Bytes>,
    /// A checksum of them all. A page that meets another than its own loads itself again.
    pub(super) edition: String,
    hosts: Vec<String>,
}

impl Site {
    /// The page with these models and the airports' cities, for displays that reach it by an
    /// address, as `localhost`, or by one of `hosts`.
    pub fn new(models: &Models, airports: &Airports, hosts: &[String]) -> Result<Self> {
        for host in hosts {
            ensure!(
                host.parse::<Authority>().is_ok_and(|it| it.host() == host),
                "--host {host:?} is not a host's name: give it without a scheme or a port, as \
                 board.example.org"
            );
        }
        let codes = (0..=u16::MAX).map(Code);
        let cities = codes.filter_map(|code| Some((code.to_string(), airports.city(code)?)));
        let fixed = files![
            "board.css",
            "board.js",
            "departures.js",
            "draw.js",
            "feed.js",
            "fonts/Inter-Medium.woff2",
            "fonts/Inter-SemiBold.woff2",
            "fonts/LICENSE",
            "gate.js",
            "icon.svg",
            "instance.js",
            "offblock.wasm",
            "tower.js"
        ];
        let mut files = BTreeMap::from(fixed.map(|(name, bytes)| (name, Bytes::from(bytes))));
        files.insert("cities.json", serde_json::to_vec(&Vec::from_iter(cities))?.into());
        // A package whose signature is blank: the page trusts its own server.
        files.insert("models.obp", [vec![0; LINE], models.joined()].concat().into());

        let mut checksum = flate2::Crc::new();
        checksum.update(PAGE.as_bytes());
        files.values().for_each(|bytes| checksum.update(bytes));
        let edition = format!("{:08x}", checksum.sum());
        files.insert("index.html", PAGE.replace("EDITION", &edition).into());
        Ok(Self { files, edition, hosts: hosts.to_vec() })
    }

    /// The media type and the bytes at a request's path.
    pub(super) fn file(&self, path: &str) -> Option<(&'static str, Bytes)> {
        let name = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
        let kind = match name.rsplit_once('.').map(|(_, extension)| extension) {
            Some("css") => "text/css; charset=utf-8",
            Some("html") => "text/html; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            Some("json") => "application/json",
            Some("svg") => "image/svg+xml",
            Some("wasm") => "application/wasm",
            Some("woff2") => "font/woff2",
            Some(_) => "application/octet-stream",
            None => "text/plain; charset=utf-8",
        };
        Some((kind, self.files.get(name)?.clone()))
    }

    /// Whether a `Host` header names this board. Any other name may be that of a web site which
    /// has pointed it at this computer, so as to read the feed through a visitor's browser.
    pub(super) fn is_named(&self, header: &[u8]) -> bool {
        Authority::try_from(header).is_ok_and(|authority| {
            let host = authority.host();
            let mut names = self.hosts.iter().map(String::as_str).chain(["localhost"]);
            host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
                || names.any(|name| name.eq_ignore_ascii_case(host))
        })
    }
}
