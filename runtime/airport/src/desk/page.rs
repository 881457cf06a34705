//! What a display says, as plain values. Whoever draws a page adds words and no judgement.

use crate::{Code, FlightId, Level, LocalTime, Minutes, Reason};

/// Airports on the tower screen.
pub const TOWER_AIRPORTS: usize = 4;
/// Past hours on the tower screen.
pub const TOWER_HOURS: usize = 6;
/// Days on the outlook screen.
pub const OUTLOOK_DAYS: usize = 5;

/// All that is on the screen.
#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    /// Where the display is, or [`Code::NONE`] until it is told.
    pub airport: Code,
    /// The time: local, or UTC on the tower screen. `None` unless it is known to be right.
    pub clock: Option<LocalTime>,
    /// Why the forecasts deserve less trust than usual.
    pub caution: Option<Caution>,
    /// The rest.
    pub body: Body,
}

/// A reason to trust a forecast less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Caution {
    /// The state had no room for something in the last day.
    MemoryFull,
    /// The airport's latest weather report is two hours old, or there is none.
    OldWeather,
    /// Over the last days, the schedule has been as near the truth as the gate model.
    NoBetterThanSchedule,
}

/// A screen, or why there is none.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// No model that is loaded forecasts this screen for this airport.
    NoModel,
    /// No event has told the time yet.
    NoClock,
    /// The feed has stopped, at this time if the zone is known.
    Silent(Option<LocalTime>),
    /// The feed goes on, but without the totals that the model reads.
    NoTotals,
    /// Too little of the recent past is known.
    WarmingUp,
    /// The flight to show is not on the schedule.
    NoFlight,
    /// One departure.
    Gate(Gate),
    /// Delayed departures by the hour.
    Tower(Tower),
    /// The coming days.
    Outlook(Outlook),
}

/// The gate screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gate {
    /// The flight.
    pub flight: FlightId,
    /// Its scheduled departure.
    pub scheduled: LocalTime,
    /// Its official status, or else its forecast.
    pub departure: Departure,
    /// Where its aircraft is, while it has yet to leave.
    pub aircraft: Option<Aircraft>,
    /// The airline's own estimate, while that lies ahead.
    pub estimate: Option<LocalTime>,
    /// The arrival delay that an arrival model forecasts, in five-minute steps.
    pub arrival_delay: Option<Minutes>,
    /// The median of the levels that a model of arrival levels forecasts.
    pub arrival_level: Option<Level>,
}

/// What is said of a departure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Departure {
    /// It has left its stand, at this time if that is known.
    Departed(Option<LocalTime>),
    /// It was cancelled.
    Cancelled,
    /// It went to another airport.
    Diverted,
    /// Too little of the recent past is known.
    WarmingUp,
    /// Forecasts start at this time.
    TooEarly(LocalTime),
    /// No model that is loaded forecasts departures.
    NotForecast,
    /// A forecast.
    Expected(Expected),
}

/// A departure's forecast, in five-minute steps from its scheduled time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expected {
    /// The median. It is neither in the past nor before the scheduled time.
    pub at: LocalTime,
    /// How long that is after the scheduled time.
    pub delay: Minutes,
    /// From the tenth percentile, or now, to the ninetieth.
    pub range: [LocalTime; 2],
    /// The chance of leaving late, in steps of five. It is 100 only once that is a fact.
    pub late_percent: u8,
    /// What adds most to the delay.
    pub reason: Option<Reason>,
}

/// Where a flight's aircraft is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aircraft {
    /// The feed does not say.
    Unknown,
    /// It reached its stand here at this time.
    Here(LocalTime),
    /// It has left an airport for this one, and is due at about this time.
    OnItsWay(Code, LocalTime),
    /// It has yet to leave this airport for ours.
    Waiting(Code),
    /// It flies to this airport first, and left for it at this time if it has. The feed lacks
    /// its way back.
    Away(Code, Option<LocalTime>),
    /// It was diverted.
    Diverted,
}

/// What a model's totals are, such as `delayed departures`.
pub type Measure = heapless::String<32>;

/// The tower screen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tower {
    /// What is counted.
    pub measure: Measure,
    /// The hour of the day that is forecast, in UTC.
    pub hour: i32,
    /// This airport, and then the busiest of the model's others.
    pub airports: heapless::Vec<Hours, TOWER_AIRPORTS>,
}

/// An airport's delayed departures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hours {
    /// The airport.
    pub airport: Code,
    /// The last hours, oldest first, where known.
    pub past: [Option<i32>; TOWER_HOURS],
    /// The forecast for the hour after those.
    pub next: i32,
}

/// Rounds a total or its forecast for display: to the nearest integer, with ties away from zero.
pub fn round_total(value: f32) -> i32 {
    // `core` has no `f32::round`. This subtraction is exact, whereas adding 0.5 is not.
    let whole = value as i32;
    whole.saturating_add((2.0 * (value - whole as f32)) as i32)
}

/// The outlook screen.
#[derive(Clone, Debug, PartialEq)]
pub struct Outlook {
    /// What the values are.
    pub measure: Measure,
    /// Whether they are on-time percentages. Otherwise they are in a series' own unit.
    pub on_time_rate: bool,
    /// Each day's start, and its forecast.
    pub days: heapless::Vec<(LocalTime, f32), OUTLOOK_DAYS>,
}
