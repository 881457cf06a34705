//! The host's end of the link: one request at a time, repeated until its reply comes.

use super::Outlet;
use crate::terminal::printable;
use anyhow::{Result, bail, ensure};
use offblock_airport::desk::Desk;
use offblock_airport::link::package::{LINE, SECTOR};
use offblock_airport::link::{Frame, PAYLOAD, PROTOCOL, Packet, Receiver, Reply, Request};
use rand::TryRng;
use serde::Serialize;
use std::fmt;
use std::time::{Duration, Instant};

/// How long a reply is awaited before its request is repeated.
const WAIT: Duration = Duration::from_millis(500);
/// How often a request is sent. It outlasts the display's watchdog, and so any erase or check.
const TRIES: usize = 80;

/// A line to a display. It may lose, repeat, reorder or spoil bytes.
pub trait Wire {
    /// Sends bytes.
    fn send(&mut self, bytes: &[u8]) -> Result<()>;
    /// The bytes that have come, or none after waiting that long.
    fn receive(&mut self, wait: Duration) -> Result<Vec<u8>>;
    /// Takes one of the display's `defmt` records.
    fn log(&mut self, _record: &[u8]) {}
}

/// The session is over. Another can be opened with [`Link::hello`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lost {
    /// The display no longer knows the session.
    Restarted,
    /// No reply came.
    Silent,
}

impl fmt::Display for Lost {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Restarted => "the display restarted, or another program uses its port: try again",
            Self::Silent => "the display does not answer: check its power, wiring and port",
        })
    }
}

impl std::error::Error for Lost {}

/// How a display is.
#[derive(Clone, Debug, Serialize)]
pub struct Health {
    /// The checksums of the model files in use.
    pub models: Vec<u32>,
    /// Why it does not use the newest models in its flash.
    pub fault: Option<String>,
    /// Days from the end of its oldest model's training to its clock.
    pub model_age_days: Option<i32>,
    /// Its gate model's mean absolute error over the last days, beside the schedule's.
    pub recent_error: Option<offblock_airport::RecentError>,
    /// Rows that found no room in its state.
    pub dropped_rows: u32,
    /// Bytes of RAM that its models leave free.
    pub free_memory: u32,
    /// Bytes of stack that it has never used.
    pub free_stack: u32,
}

/// A conversation with one display.
pub struct Link {
    wire: Box<dyn Wire>,
    receiver: Receiver,
    session: u32,
    sequence: u32,
}

impl Link {
    /// A link without a session yet.
    pub fn new(wire: impl Wire + 'static) -> Self {
        Self { wire: Box::new(wire), receiver: Receiver::default(), session: 0, sequence: 0 }
    }

    /// Opens a new session.
    pub fn hello(&mut self) -> Result<Health> {
        (self.session, self.sequence) = (rand::rngs::SysRng.try_next_u32()?.max(1), 0);
        let (protocol, health) = self.ask(Request::Hello, |reply| {
            let Reply::Status(status) = reply else { return None };
            let health = Health {
                models: status.models.to_vec(),
                fault: Some(printable(status.fault)).filter(|fault| !fault.is_empty()),
                model_age_days: status.model_age_days,
                recent_error: status.recent_error,
                dropped_rows: status.dropped,
                free_memory: status.free_memory,
                free_stack: status.free_stack,
            };
            Some((status.protocol, health))
        })?;
        ensure!(
            protocol == PROTOCOL,
            "the display speaks version {protocol} of the link and this command version \
             {PROTOCOL}: flash it again, or use the offblock that built its firmware"
        );
        Ok(health)
    }

    /// Sends a request, and gives what `read` makes of the reply.
    pub fn ask<T>(&mut self, body: Request, read: impl Fn(Reply) -> Option<T>) -> Result<T> {
        self.sequence += 1;
        let (session, sequence) = (self.session, self.sequence);
        let Some(frame) = Frame::new(&Packet { session, sequence, body }) else {
            bail!("a request is too long for the link");
        };
        for _ in 0..TRIES {
            self.wire.send(frame.bytes())?;
            let sent = Instant::now();
            while let Some(wait) = WAIT.checked_sub(sent.elapsed()) {
                let bytes = self.wire.receive(wait)?;
                // What follows the reply in these bytes may be a log record.
                let answers: Vec<_> = bytes.iter().filter_map(|&it| self.take(it, &read)).collect();
                if let Some(answer) = answers.into_iter().next() {
                    return answer;
                } else if bytes.is_empty() {
                    break;
                }
            }
        }
        Err(Lost::Silent.into())
    }

    fn take<T>(&mut self, byte: u8, read: impl Fn(Reply) -> Option<T>) -> Option<Result<T>> {
        self.receiver.push(byte).then_some(())?;
        let Packet { session, sequence, body } = self.receiver.packet::<Reply>()?;
        match body {
            Reply::Log(record) => {
                self.wire.log(record);
                None
            }
            _ if (session, sequence) != (self.session, self.sequence) => None,
            Reply::Restarted => Some(Err(Lost::Restarted.into())),
            Reply::Refused(why) => {
                Some(Err(anyhow::anyhow!("the display refuses: {}", printable(why))))
            }
            reply => read(reply).map(Ok),
        }
    }

    /// Sends a request that has nothing to return.
    pub fn order(&mut self, request: Request) -> Result<()> {
        self.ask(request, |reply| (reply == Reply::Done).then_some(()))
    }

    /// Installs a signed package, and tells `sent` of its bytes as they go. On any failure the
    /// display has its old models or, if only the last reply was lost, the new ones.
    pub fn update(&mut self, package: &[u8], mut sent: impl FnMut(usize)) -> Result<Health> {
        self.hello()?;
        for sector in 0..(LINE + package.len()).div_ceil(SECTOR) {
            self.order(Request::Erase(sector as u8))?;
        }
        for (offset, part) in (0..).step_by(PAYLOAD).zip(package.chunks(PAYLOAD)) {
            self.order(Request::Write(offset, part))?;
            sent(part.len());
        }
        self.order(Request::Commit(package.len() as u32))?;
        self.hello()
    }
}

impl Outlet for Link {
    fn open(&mut self, desk: &Desk) -> Result<()> {
        let mut health = self.hello()?;
        if let (Some(fault), []) = (&health.fault, &health.models[..]) {
            bail!("the display cannot use its models: {fault}");
        }
        let mut ours: Vec<u32> = desk.models().map(|(checksum, _)| checksum).collect();
        ours.sort_unstable();
        health.models.sort_unstable();
        ensure!(
            health.models == ours,
            "the display has the models {:08x?} and these files are {ours:08x?}: name the files \
             that it has, or send it these with `offblock display update`",
            health.models
        );
        Ok(())
    }

    fn send(&mut self, request: Request) -> Result<()> {
        self.order(request)
    }
}
