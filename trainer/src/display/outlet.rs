//! Where a feed goes: down a serial link to one display, or to a board's browsers.

use anyhow::Result;
use offblock_airport::desk::Desk;
use offblock_airport::link::{PAYLOAD, Request};
use serde::Serialize;

/// The far end of a [`super::Feeder`].
pub trait Outlet {
    /// Gets ready for a snapshot of `desk`, which replaces all that was sent before.
    fn open(&mut self, desk: &Desk) -> Result<()>;

    /// Sends a request that has nothing to return.
    fn send(&mut self, request: Request) -> Result<()>;

    /// Hears that what was sent adds up to `desk`, and that the feed is alive.
    fn settle(&mut self, _desk: &Desk) -> Result<()> {
        Ok(())
    }

    /// Sends `items` in as few requests as hold them.
    fn send_all(
        &mut self,
        items: impl IntoIterator<Item = impl Serialize>,
        request: fn(&[u8]) -> Request,
    ) -> Result<()> {
        let mut list = Vec::new();
        for item in items {
            let whole = list.len();
            postcard::to_extend(&item, &mut list)?;
            if list.len() > PAYLOAD {
                self.send(request(&list[..whole]))?;
                list.drain(..whole);
            }
        }
        if list.is_empty() { Ok(()) } else { self.send(request(&list)) }
    }

    /// Sends all that `desk` knows, and then what it shows.
    fn send_snapshot(&mut self, desk: &Desk) -> Result<()> {
        self.send(Request::Clear)?;
        self.send_all(desk.snapshot(), |list| Request::Restore(list))?;
        self.send(Request::Show(desk.view()))
    }
}
