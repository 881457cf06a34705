//! The display's end of the feed, which the firmware and the departures board share: what the
//! requests do to a desk, and when the feed counts as silent.

use super::{Request, items};
use crate::Event;
use crate::desk::{Desk, Piece};
use serde::{Deserialize, Serialize};

/// What a host sends to displays that only listen. Its packets' numbers are zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Broadcast<'a> {
    /// One of the requests that [`tell`] passes on.
    Request(#[serde(borrow)] Request<'a>),
    /// The display is up to date, and the last heartbeat was this many seconds ago.
    Pulse(u32),
}

/// When the feed was last heard, in seconds since some moment. They may wrap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Heartbeat(Option<u32>);

impl Heartbeat {
    /// Seconds without a heartbeat after which the feed is silent. One comes every five.
    pub const SILENCE: u32 = 60;

    /// Notes a heartbeat.
    pub fn beat(&mut self, at: u32) {
        self.0 = Some(at);
    }

    /// Whether the feed has stopped, or never began. Only a heartbeat ends a silence.
    pub fn is_silent(&mut self, now: u32) -> bool {
        self.0 = self.0.filter(|&heard| now.wrapping_sub(heard) < Self::SILENCE);
        self.0.is_none()
    }
}

/// Passes on what the feed says. `None` if part of it cannot be decoded.
pub fn tell(desk: &mut Desk, request: Request) -> Option<()> {
    match request {
        Request::Clear => desk.clear(),
        Request::Restore(list) => {
            for piece in items::<Piece>(list) {
                desk.restore(&piece.ok()?);
            }
        }
        Request::Show(view) => desk.show(view),
        Request::Events(list) => {
            for event in items::<Event>(list) {
                desk.apply(&event.ok()?);
            }
        }
        _ => {}
    }
    Some(())
}
