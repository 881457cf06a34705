//! What a display says, as JSON. Each variant is a `kind`; times are minutes on the wall clock
//! since 1970. The patterns are whole, so that nothing new on a page is left out unnoticed.

use crate::json::Json;
use offblock_airport::desk::page::*;
use offblock_airport::{FlightId, Level, Minutes};

impl From<Page> for Json {
    fn from(Page { airport, clock, caution, body }: Page) -> Self {
        object! { airport: airport, clock: clock, caution: caution, body: body }
    }
}

impl From<Body> for Json {
    fn from(body: Body) -> Self {
        match body {
            Body::NoModel => object! { kind: "no_model" },
            Body::NoClock => object! { kind: "no_clock" },
            Body::Silent(since) => object! { kind: "silent", since: since },
            Body::NoTotals => object! { kind: "no_totals" },
            Body::WarmingUp => object! { kind: "warming_up" },
            Body::NoFlight => object! { kind: "no_flight" },
            Body::Gate(gate) => object! { kind: "gate", gate: gate },
            Body::Tower(Tower { measure, hour, airports }) => {
                let airports = airports.into_iter().map(|Hours { airport, past, next }| {
                    object! { airport: airport, past: Json::list(past), next: next }
                });
                object! { kind: "tower", measure: &*measure, hour: hour, airports: Json::list(airports) }
            }
            Body::Outlook(Outlook { measure, on_time_rate, days }) => {
                let days = days.into_iter().map(|(start, value)| {
                    object! { start: start, value: round_total(value) }
                });
                object! {
                    kind: "outlook",
                    measure: &*measure,
                    on_time_rate: on_time_rate,
                    days: Json::list(days),
                }
            }
        }
    }
}

impl From<Gate> for Json {
    fn from(gate: Gate) -> Self {
        let Gate { flight, scheduled, departure, aircraft, estimate, arrival_delay, arrival_level } =
            gate;
        let FlightId { carrier, number, dest, .. } = flight;
        object! {
            carrier: carrier,
            number: number,
            dest: dest,
            scheduled: scheduled,
            departure: departure,
            aircraft: aircraft,
            estimate: estimate,
            arrival_delay: arrival_delay,
            arrival_level: arrival_level.map(Level::words),
        }
    }
}

impl From<Departure> for Json {
    fn from(departure: Departure) -> Self {
        match departure {
            Departure::Departed(at) => object! { kind: "departed", at: at },
            Departure::Cancelled => object! { kind: "cancelled" },
            Departure::Diverted => object! { kind: "diverted" },
            Departure::WarmingUp => object! { kind: "warming_up" },
            Departure::TooEarly(from) => object! { kind: "too_early", from: from },
            Departure::NotForecast => object! { kind: "not_forecast" },
            Departure::Expected(Expected { at, delay, range, late_percent, reason }) => object! {
                kind: "expected",
                at: at,
                delay: delay,
                is_late: delay >= Minutes::LATE,
                range: Json::list(range),
                late_percent: late_percent,
                reason: reason,
            },
        }
    }
}

impl From<Aircraft> for Json {
    fn from(aircraft: Aircraft) -> Self {
        match aircraft {
            Aircraft::Unknown => object! { kind: "unknown" },
            Aircraft::Here(at) => object! { kind: "here", at: at },
            Aircraft::OnItsWay(from, due) => object! { kind: "on_its_way", airport: from, at: due },
            Aircraft::Waiting(at) => object! { kind: "waiting", airport: at },
            Aircraft::Away(to, left) => object! { kind: "away", airport: to, at: left },
            Aircraft::Diverted => object! { kind: "diverted" },
        }
    }
}
