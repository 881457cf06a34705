//! Flight and weather records in UTC, as the readers give them and the replay takes them.

use offblock_airport::{Code, FlightId, Minutes, Tail, Time, Weather};

/// How a flight ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// It has not left yet.
    Scheduled,
    /// It left for its destination.
    Flown,
    /// It was cancelled, perhaps after leaving its stand.
    Cancelled,
    /// It went to another airport.
    Diverted,
}

/// A duration that may be unknown, in two bytes: eight years of US flights must fit in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(i16);

impl Span {
    /// The duration is not known.
    pub const UNKNOWN: Self = Self(i16::MIN);

    /// A duration of more than 22 days either way is unknown.
    pub fn new(duration: Option<Minutes>) -> Self {
        duration.and_then(|minutes| i16::try_from(minutes.0).ok()).map_or(Self::UNKNOWN, Self)
    }

    /// The duration, where known.
    pub fn get(self) -> Option<Minutes> {
        (self != Self::UNKNOWN).then_some(Minutes(self.0.into()))
    }
}

/// One flight and its outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flight {
    /// Which flight it is.
    pub id: FlightId,
    /// The aircraft that flew it.
    pub tail: Tail,
    /// From the scheduled departure to the scheduled arrival.
    pub scheduled_block: Span,
    /// From the scheduled departure to the actual one.
    pub departure_delay: Span,
    /// From the scheduled departure to the actual arrival.
    pub arrival_after: Span,
    /// How it ended.
    pub status: Status,
}

impl Flight {
    fn after(&self, span: Span) -> Option<Time> {
        Some(self.id.scheduled_departure + span.get()?)
    }

    /// Whether it is on the schedule with no outcome.
    pub fn is_pending(&self) -> bool {
        self.status == Status::Scheduled
            && self.departure_delay == Span::UNKNOWN
            && self.arrival_after == Span::UNKNOWN
    }

    /// When it left its stand.
    pub fn actual_departure(&self) -> Option<Time> {
        self.after(self.departure_delay)
    }

    /// When it was scheduled to arrive.
    pub fn scheduled_arrival(&self) -> Option<Time> {
        self.after(self.scheduled_block)
    }

    /// When it arrived.
    pub fn actual_arrival(&self) -> Option<Time> {
        self.after(self.arrival_after)
    }

    /// The departure delay that forecasts are scored against: none for a cancelled flight.
    pub fn scored_departure_delay(&self) -> Option<Minutes> {
        self.departure_delay.get().filter(|_| self.status != Status::Cancelled)
    }

    /// The arrival delay that forecasts are scored against: none unless the flight was flown.
    pub fn scored_arrival_delay(&self) -> Option<Minutes> {
        let delay = self.actual_arrival()? - self.scheduled_arrival()?;
        (self.status == Status::Flown).then_some(delay)
    }
}

/// One weather report.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    /// When the report became known.
    pub at: Time,
    /// Where it was made.
    pub airport: Code,
    /// What it says.
    pub weather: Weather,
}

/// An airline's estimate of a flight's off-block time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Estimate {
    /// When it was given.
    pub at: Time,
    /// The flight.
    pub flight: FlightId,
    /// The time that it names.
    pub off_block: Time,
}

/// All that happened in a period.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Flights, sorted by id, and so by scheduled departure.
    pub flights: Vec<Flight>,
    /// Weather reports, sorted by time and then airport.
    pub weather: Vec<Observation>,
    /// Airlines' estimates, sorted.
    pub estimates: Vec<Estimate>,
}
