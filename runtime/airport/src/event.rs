//! Everything that a display can be told. The trainer replays history as the same events.

use crate::{Code, Minutes, Tail, Time, Weather};
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// What names one flight on one day. Ids sort by scheduled departure first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct FlightId {
    /// When the flight is scheduled to leave its stand.
    pub scheduled_departure: Time,
    /// Where it leaves from.
    pub origin: Code,
    /// Who operates it.
    pub carrier: Code,
    /// Its number, or 0 where the records have none.
    pub number: u16,
    /// Where it is scheduled to go.
    pub dest: Code,
}

impl FlightId {
    /// A flight by its codes, such as `("B6", 1407, "JFK", "IAD", time)`. `None` unless each is
    /// one to three letters or digits.
    pub fn new(carrier: &str, number: u16, origin: &str, dest: &str, at: Time) -> Option<Self> {
        let (carrier, origin, dest) = (Code::new(carrier)?, Code::new(origin)?, Code::new(dest)?);
        Some(Self { scheduled_departure: at, origin, carrier, number, dest })
    }
}

/// Something that became known at `at`. Each event moves the clock forward to its time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Event {
    /// When it happened.
    pub at: Time,
    /// What happened.
    pub news: News,
}

/// What an [`Event`] says. The link carries the variant's number, so variants are only appended.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum News {
    /// Only that time has passed.
    Tick,
    /// A flight is on the schedule. Said again, it updates the arrival and the aircraft.
    Scheduled {
        /// The flight.
        flight: FlightId,
        /// Its scheduled arrival, where known.
        arrival: Option<Time>,
        /// Its aircraft, or [`Tail::UNKNOWN`].
        tail: Tail,
    },
    /// A flight left its stand.
    OffBlock(FlightId),
    /// A flight reached its stand at the destination.
    OnBlock(FlightId),
    /// A flight was cancelled.
    Cancelled(FlightId),
    /// A flight went to another airport.
    Diverted(FlightId),
    /// Another aircraft will fly the flight.
    AircraftChanged(FlightId, Tail),
    /// The airline's own estimate of a flight's off-block time.
    Estimated(FlightId, Time),
    /// An airport's weather report.
    Weather(Code, Weather),
    /// An airport's total for a period, such as an hour's delayed departures.
    Total {
        /// The airport.
        airport: Code,
        /// When the period starts.
        start: Time,
        /// How long it is.
        length: Minutes,
        /// The total.
        value: f32,
    },
}
