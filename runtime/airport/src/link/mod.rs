//! What a host and a display say to each other. The host sends one request and repeats it until
//! the reply comes, so it never outruns a display that is busy erasing. `docs/display.md` has more.

mod frame;
mod listen;
pub mod package;

use crate::desk::{MAX_MODELS, View};
use crate::{FlightId, GateForecast};
pub use frame::{Frame, Receiver};
pub use listen::{Broadcast, Heartbeat, tell};
use serde::{Deserialize, Serialize};

/// The version of these messages. Variants are only appended; any other change raises it.
pub const PROTOCOL: u8 = 1;
/// The speed of the serial line, with eight data bits, no parity and one stop bit.
pub const BAUD: u32 = 115_200;
/// The most bytes in the list or data of one message.
pub const PAYLOAD: usize = 480;
/// The screen's width in pixels.
pub const WIDTH: usize = 320;
/// The screen's height in pixels.
pub const HEIGHT: usize = 240;

/// A message with its place in a conversation. A reply has its request's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Packet<Body> {
    /// Chosen at random by the host, for each [`Request::Hello`].
    pub session: u32,
    /// Counts the session's requests.
    pub sequence: u32,
    /// The message.
    pub body: Body,
}

/// What a host asks of a display.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request<'a> {
    /// Opens a session, and asks for the [`Status`].
    Hello,
    /// Forget every event: a snapshot follows.
    Clear,
    /// The [`items`] of a snapshot, each a [`crate::desk::Piece`].
    Restore(&'a [u8]),
    /// What to show. It ends a snapshot.
    Show(View),
    /// [`items`], each an [`crate::Event`]. It is also the heartbeat.
    Events(&'a [u8]),
    /// Asks for a flight's forecast.
    Forecast(FlightId),
    /// Asks for the screen's pixels from this one on, counted along the rows.
    Pixels(u32),
    /// Erases a sector of the spare slot. Sector 0 comes first.
    Erase(u8),
    /// Writes part of a [`package`] into the spare slot, at an offset in the package.
    Write(u32, &'a [u8]),
    /// Checks the package, which has this many bytes, and switches to it.
    Commit(u32),
}

/// What a display answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply<'a> {
    /// It does not know the session: it has restarted, or has spoken to another host.
    Restarted,
    /// The answer to [`Request::Hello`].
    Status(#[serde(borrow)] Status<'a>),
    /// It did as asked.
    Done,
    /// It did not, for this reason.
    Refused(&'a str),
    /// The forecast, if it has a gate model.
    Forecast(Option<GateForecast>),
    /// Runs of equal pixels: a count, then a little-endian RGB565 colour.
    Pixels(&'a [u8]),
    /// A `defmt` record. It is sent unasked, and its packet's numbers are zero.
    Log(&'a [u8]),
}

/// How a display is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status<'a> {
    /// Its [`PROTOCOL`].
    pub protocol: u8,
    /// The checksums of the model files in use.
    pub models: heapless::Vec<u32, MAX_MODELS>,
    /// Why it does not use the newest models in its flash, or nothing.
    pub fault: &'a str,
    /// Days from the end of its oldest model's training to its clock.
    pub model_age_days: Option<i32>,
    /// Its gate model's recent error at its airport.
    pub recent_error: Option<crate::RecentError>,
    /// Rows that found no room in its state.
    pub dropped: u32,
    /// Bytes of RAM that its models leave free.
    pub free_memory: u32,
    /// Bytes of stack that it has never used.
    pub free_stack: u32,
}

/// Why bytes are not the `postcard` encoding of a value.
pub type DecodeError =
    postcard::DeserializerError<postcard::UnexpectedEnd, core::convert::Infallible>;

/// The values of a list, which are `postcard` encodings one after the other.
pub fn items<'a, T: Deserialize<'a>>(
    mut list: &'a [u8],
) -> impl Iterator<Item = Result<T, DecodeError>> {
    core::iter::from_fn(move || {
        let bytes = Some(core::mem::take(&mut list)).filter(|bytes| !bytes.is_empty())?;
        Some(postcard::take_from_bytes(bytes).map(|(item, rest)| {
            list = rest;
            item
        }))
    })
}
