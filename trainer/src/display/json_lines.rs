//! One line of a live feed. `docs/display.md` documents the format.

use super::view::{self, Choice};
use crate::airports::Airports;
use crate::read;
use crate::terminal::printable;
use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use offblock_airport::{Event, FlightId, Minutes, News, Tail, Time};
use serde::Deserialize;
use serde_json::Value;

/// What a line says.
pub(super) enum Said {
    Event(Event),
    Show(Choice),
}

/// Every field of every kind of line. A misspelt one is an error, not a fact that goes missing.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Line {
    event: String,
    at: Option<String>,
    carrier: Option<String>,
    flight: Option<Value>,
    origin: Option<String>,
    dest: Option<String>,
    scheduled_departure: Option<String>,
    scheduled_arrival: Option<String>,
    estimated_departure: Option<String>,
    tail: Option<String>,
    report: Option<String>,
    airport: Option<String>,
    start: Option<String>,
    minutes: Option<u16>,
    value: Option<f32>,
    screen: Option<String>,
}

/// The minute in which an instant lies.
pub(super) fn minute(at: Timestamp) -> Result<Time> {
    let minute = i32::try_from(at.as_second().div_euclid(60)).ok().filter(|&minute| minute > 0);
    minute.map(Time).with_context(|| format!("{at} is out of range"))
}

fn instant(text: &Option<String>, name: &str) -> Result<Option<Time>> {
    let parse = |text: &str| {
        minute(text.trim().parse().map_err(|_| {
            anyhow!("`{name}` is {text:?}: write an instant with its zone, as 2024-09-07T14:05Z")
        })?)
    };
    text.as_deref().filter(|text| !text.is_empty()).map(parse).transpose()
}

fn required<T>(value: Option<T>, name: &str) -> Result<T> {
    value.with_context(|| format!("`{name}` is missing"))
}

impl Line {
    pub fn parse(text: &[u8]) -> Result<Self> {
        serde_json::from_slice(text).map_err(|error| {
            // Its own line number is always 1.
            anyhow!(printable(&error.to_string().replace(" at line 1 ", " at ")))
        })
    }

    /// When it happened, if the line says.
    pub fn at(&self) -> Result<Option<Time>> {
        instant(&self.at, "at")
    }

    fn designator(&self) -> Option<String> {
        let number = self.flight.as_ref()?;
        Some(number.as_str().map_or_else(|| number.to_string(), |text| text.trim().into()))
    }

    fn flight(&self, known: &Airports) -> Result<FlightId> {
        let name = required(self.designator(), "flight")?;
        let (prefix, number) = read::flight_name(&name).with_context(|| {
            format!("`flight` is {name:?}: write its number, as 410 or \"DL410\"")
        })?;
        let carrier = match &self.carrier {
            Some(name) => read::carrier(name.trim().as_bytes())
                .with_context(|| format!("`carrier` is {name:?}: write its code, as \"DL\""))?,
            None => required(prefix, "carrier")?,
        };
        let airport =
            |name: &Option<String>, field| view::airport(required(name.as_ref(), field)?, known);
        let departure = instant(&self.scheduled_departure, "scheduled_departure")?;
        Ok(FlightId {
            scheduled_departure: required(departure, "scheduled_departure")?,
            origin: airport(&self.origin, "origin")?,
            carrier,
            number,
            dest: airport(&self.dest, "dest")?,
        })
    }

    /// What the line says, given that it happened `at`.
    pub fn said(self, at: Time, known: &Airports) -> Result<Said> {
        let flight = || self.flight(known);
        let tail = self.tail.as_ref().and_then(|tail| read::registration(tail.trim().as_bytes()));
        let tail = tail.map_or(Tail::UNKNOWN, Tail::new);
        let news = match self.event.to_lowercase().replace(['-', '_', ' '], "").as_str() {
            "tick" => News::Tick,
            "schedule" | "scheduled" => {
                let (flight, arrival) =
                    (flight()?, instant(&self.scheduled_arrival, "scheduled_arrival")?);
                ensure!(
                    flight.scheduled_departure - at <= Minutes::hours(25),
                    "the flight is more than a day ahead, and a display has room for one day: \
                     send it again then"
                );
                News::Scheduled { flight, arrival, tail }
            }
            "offblock" => News::OffBlock(flight()?),
            "onblock" => News::OnBlock(flight()?),
            "cancellation" | "cancelled" => News::Cancelled(flight()?),
            "diversion" | "diverted" => News::Diverted(flight()?),
            "aircraftchange" => News::AircraftChanged(
                flight()?,
                required(self.tail.as_ref(), "tail").map(|_| tail)?,
            ),
            "estimate" => {
                let estimate = instant(&self.estimated_departure, "estimated_departure")?;
                News::Estimated(flight()?, required(estimate, "estimated_departure")?)
            }
            "metar" => {
                let report = read::metar(required(self.report.as_ref(), "report")?, at, known)?;
                let news = News::Weather(report.airport, report.weather);
                // Routine reports are stamped up to some minutes after they are sent.
                ensure!(report.at - at <= Minutes::LATE, "the report's time is in the future");
                return Ok(Said::Event(Event { at: report.at.min(at), news }));
            }
            "total" => News::Total {
                airport: view::airport(required(self.airport.as_ref(), "airport")?, known)?,
                start: required(instant(&self.start, "start")?, "start")?,
                length: Minutes(required(self.minutes, "minutes")?.into()),
                value: required(self.value.filter(|value| value.is_finite()), "value")?,
            },
            "show" => {
                let carrier = self.carrier.clone().unwrap_or_default();
                let flight = self.designator().map(|name| match read::flight_name(&name) {
                    Some((None, _)) => format!("{carrier} {name}"),
                    _ => name,
                });
                return Ok(Said::Show(Choice { show: self.screen, airport: self.airport, flight }));
            }
            _ => bail!(
                "`event` is {:?}: use schedule, off_block, on_block, cancellation, diversion, \
                 aircraft_change, estimate, metar, total, show or tick",
                self.event
            ),
        };
        Ok(Said::Event(Event { at, news }))
    }
}
