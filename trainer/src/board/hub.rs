//! One feed for many displays. It is written once into a journal of bounded size, which each
//! display reads at its own pace. One that is new, or has fallen behind, starts from a snapshot.

use crate::display::{Feeder, Outlet};
use anyhow::{Context, Result};
use axum::body::Bytes;
use offblock_airport::desk::Desk;
use offblock_airport::link::{Broadcast, Frame, Packet, Request};
use std::time::Instant;
use tokio::sync::watch;

/// The most bytes of the log that are copied for a display at once.
const PIECE: usize = 16 << 10;
/// A new snapshot is taken when the log since the last is longer than it, and than this.
const LEAST_LOG: usize = 64 << 10;

fn frame(body: Broadcast) -> Option<Frame> {
    Frame::new(&Packet { session: 0, sequence: 0, body })
}

/// Positions count the bytes of the feed since it began.
#[derive(Default)]
struct Journal {
    snapshot: Bytes,
    snapshot_at: u64,
    /// The frames since the snapshot before that, so that a display which keeps up needs neither.
    log: Vec<u8>,
    log_at: u64,
    heartbeat: Option<Instant>,
}

impl Journal {
    fn end(&self) -> u64 {
        self.log_at + self.log.len() as u64
    }

    /// Adds a snapshot of the present, and forgets the log before `keep_from`.
    fn renew(&mut self, snapshot: Vec<u8>, keep_from: u64) {
        let forgotten = self.log.len().min((keep_from - self.log_at) as usize);
        (self.log, self.log_at) = (self.log.split_off(forgotten), keep_from);
        (self.snapshot, self.snapshot_at) = (snapshot.into(), self.end());
    }
}

/// The [`Outlet`] of a board's feed.
#[derive(Default)]
pub struct Hub {
    journal: watch::Sender<Journal>,
    /// Frames that the journal has yet to get.
    frames: Vec<u8>,
    /// Whether those start with a snapshot.
    is_new: bool,
}

impl Hub {
    /// A reader that has read nothing.
    pub(super) fn reader(&self) -> Reader {
        Reader { journal: self.journal.clone(), position: None }
    }
}

impl Outlet for Hub {
    fn open(&mut self, _: &Desk) -> Result<()> {
        (self.frames, self.is_new) = (Vec::new(), true);
        Ok(())
    }

    fn send(&mut self, request: Request) -> Result<()> {
        let frame = frame(Broadcast::Request(request)).context("a request is too long")?;
        self.frames.extend(frame.bytes());
        Ok(())
    }

    fn settle(&mut self, desk: &Desk) -> Result<()> {
        let (frames, is_new) = (std::mem::take(&mut self.frames), std::mem::take(&mut self.is_new));
        let mut is_long = false;
        self.journal.send_modify(|journal| {
            if is_new {
                // Past the end, where no display can be.
                journal.renew(frames, journal.end() + 1);
            } else {
                journal.log.extend(frames);
            }
            journal.heartbeat = Some(Instant::now());
            is_long =
                journal.end() - journal.snapshot_at > journal.snapshot.len().max(LEAST_LOG) as u64;
        });
        if is_long {
            self.send_snapshot(desk)?;
            let snapshot = std::mem::take(&mut self.frames);
            self.journal.send_modify(|journal| journal.renew(snapshot, journal.snapshot_at));
        }
        Ok(())
    }
}

/// One display's place in the feed. It outlasts the [`Hub`], whose heartbeat then ages.
#[derive(Clone)]
pub(super) struct Reader {
    journal: watch::Sender<Journal>,
    position: Option<u64>,
}

impl Reader {
    /// The display's next bytes, and whether they bring it up to date.
    fn read(&mut self, journal: &Journal) -> (Bytes, bool) {
        let Some(position) = self.position.filter(|&position| position >= journal.log_at) else {
            self.position = Some(journal.snapshot_at);
            return (journal.snapshot.clone(), false);
        };
        let unread = &journal.log[(position - journal.log_at) as usize..];
        let mut bytes = unread[..unread.len().min(PIECE)].to_vec();
        self.position = Some(position + bytes.len() as u64);
        let is_all = unread.len() <= PIECE;
        if is_all {
            let age = journal.heartbeat.map_or(u64::MAX, |at| at.elapsed().as_secs());
            // Far from where a display's seconds wrap.
            let pulse = Broadcast::Pulse(age.min(u16::MAX.into()) as u32);
            bytes.extend(frame(pulse).unwrap_or_default().bytes());
        }
        (bytes.into(), is_all)
    }

    /// The feed, without end. It says something at least every [`Feeder::HEARTBEAT`], so that a
    /// display can tell a quiet feed from a dead connection.
    pub fn stream(self) -> impl futures_util::Stream<Item = Bytes> {
        let changes = self.journal.subscribe();
        futures_util::stream::unfold(
            (self, changes, false),
            async |(mut reader, mut changes, waits)| {
                if waits {
                    let _ = tokio::time::timeout(Feeder::HEARTBEAT, changes.changed()).await;
                }
                let (bytes, is_all) = reader.read(&changes.borrow_and_update());
                Some((bytes, (reader, changes, is_all)))
            },
        )
    }
}
