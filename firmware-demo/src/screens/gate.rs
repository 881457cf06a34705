//! The gate screen: one flight, its official status or its forecast, and why.

use super::*;
use crate::font::HUGE;
use offblock_airport::desk::page::{Aircraft, Departure, Expected, Gate};
use offblock_airport::{Minutes, Reason};

/// Where the right-hand column starts.
const COLUMN: i32 = 128;
const LABELS: i32 = 60;

pub fn draw(strip: &mut Strip, gate: &Gate) {
    let flight = gate.flight;
    let end = strip.text((LEFT, HEAD), Style(&TITLE, WHITE, Left), flight.carrier);
    let end = match flight.number {
        0 => end,
        number => strip.text((end + 6, HEAD), Style(&TITLE, WHITE, Left), number),
    };
    let end = strip.text((end + 8, HEAD), Style(&TITLE, GREY, Left), "→");
    strip.text((end + 8, HEAD), Style(&TITLE, WHITE, Left), flight.dest);
    strip.text((LEFT, LABELS), Style(&SMALL, GREY, Left), "SCHEDULED");
    strip.text((LEFT, 87), Style(&TITLE, WHITE, Left), clock(gate.scheduled));
    if let Some(estimate) = gate.estimate {
        let text = format_args!("Airline says {}", clock(estimate));
        strip.text((RIGHT, LABELS), Style(&SMALL, WHITE, Right), text);
    }

    match gate.departure {
        Departure::Expected(expected) => forecast(strip, &expected),
        Departure::Departed(None) => status(strip, "Departed", Some(BLUE), "It has left the gate"),
        Departure::Departed(Some(at)) => {
            status(strip, "Departed", Some(BLUE), format_args!("Left the gate at {}", clock(at)));
        }
        Departure::Cancelled => status(strip, "Cancelled", Some(RED), "Please see your airline"),
        Departure::Diverted => status(strip, "Diverted", Some(RED), "Please see your airline"),
        Departure::WarmingUp => status(strip, "Warming up", None, "No forecast yet"),
        Departure::TooEarly(from) => {
            status(strip, "Scheduled", None, format_args!("Forecast from {}", clock(from)));
        }
        Departure::NotForecast => status(strip, "Scheduled", None, "No departure model is loaded"),
    }
    details(strip, gate);
    let source = match gate.departure {
        Departure::Expected(_) => ADVISORY,
        _ if gate.arrival_delay.is_some() || gate.arrival_level.is_some() => {
            "Arrival forecast is advisory"
        }
        Departure::Departed(_) | Departure::Cancelled | Departure::Diverted => "Official status",
        _ => "Published schedule",
    };
    footing(strip, source);
}

/// A banner in place of a forecast. A status that has no colour of its own is set off quietly.
fn status(strip: &mut Strip, word: &str, colour: Option<Rgb565>, detail: impl Display) {
    let (paper, ink) = colour.map_or((BAND, WHITE), |colour| (colour, NIGHT));
    strip.block([LEFT, 100, RIGHT - LEFT, 66], 6, paper);
    strip.text((MIDDLE, 131), Style(&TITLE, ink, Center), word);
    strip.text((MIDDLE, 154), Style(&BODY, ink, Center), detail);
}

/// Such as `25 min` or `2 h 05`.
fn duration(Minutes(minutes): Minutes) -> impl Display {
    fmt::from_fn(move |out| match minutes {
        ..100 => write!(out, "{minutes} min"),
        _ => write!(out, "{} h {:02}", minutes / 60, minutes % 60),
    })
}

fn forecast(strip: &mut Strip, expected: &Expected) {
    let Expected { at, delay, range: [low, high], late_percent, .. } = *expected;
    let colour = match delay {
        _ if delay >= Minutes::HOUR => RED,
        _ if delay >= Minutes::LATE => AMBER,
        _ => GREEN,
    };
    strip.text((COLUMN, LABELS), Style(&SMALL, GREY, Left), "EXPECTED");
    strip.text((COLUMN - 2, 109), Style(&HUGE, colour, Left), clock(at));
    strip.block([LEFT, 112, 88, 22], 5, colour);
    let badge = fmt::from_fn(|out| match delay {
        Minutes(0) => out.write_str("On time"),
        _ => write!(out, "+{}", duration(delay)),
    });
    strip.text((LEFT + 44, 128), Style(&BODY, NIGHT, Center), badge);
    if low != high {
        let end = strip.text((COLUMN, 130), Style(&BODY, GREY, Left), "Likely ");
        let range = format_args!("{} – {}", clock(low), clock(high));
        strip.text((end, 130), Style(&BODY, WHITE, Left), range);
    }

    const BAR: i32 = 130;
    strip.block([LEFT, 143, RIGHT - LEFT, 1], 0, TRACK);
    let risk = if late_percent >= 50 { AMBER } else { BLUE };
    strip.text((LEFT, 162), Style(&SMALL, GREY, Left), "Chance of delay");
    strip.block([COLUMN, 154, BAR, 8], 3, TRACK);
    strip.block([COLUMN, 154, BAR * i32::from(late_percent) / 100, 8], 3, risk);
    strip.text((RIGHT, 163), Style(&BODY, WHITE, Right), format_args!("{late_percent}%"));
}

fn in_words(reason: Reason) -> &'static str {
    match reason {
        Reason::Inbound => "Late inbound aircraft",
        Reason::Congestion => "Delays across this airport",
        Reason::Carrier => "The airline is running late",
        Reason::Destination => "Conditions at the destination",
        Reason::Weather => "Weather at this airport",
        Reason::Estimate => "The airline expects a delay",
        Reason::Overdue => "Still at the gate past its time",
        Reason::Pattern => "Often late at this time",
    }
}

/// The two most telling of the lines that there are.
fn details(strip: &mut Strip, gate: &Gate) {
    let mut baselines = [186, 208].into_iter();
    let mut line = |label: &str, text: &dyn Display| {
        if let Some(y) = baselines.next() {
            strip.text((LEFT, y), Style(&SMALL, GREY, Left), label);
            strip.text((72, y), Style(&BODY, WHITE, Left), text);
        }
    };
    if let Departure::Expected(Expected { reason: Some(reason), .. }) = gate.departure {
        line("Reason", &in_words(reason));
    }
    if let Some(aircraft) = gate.aircraft {
        let text = fmt::from_fn(|out| match aircraft {
            Aircraft::Unknown => out.write_str("No inbound flight is known"),
            Aircraft::Here(at) => write!(out, "Arrived here at {}", clock(at)),
            Aircraft::OnItsWay(from, due) => {
                write!(out, "En route from {from}, due {}", clock(due))
            }
            Aircraft::Waiting(at) => write!(out, "Has not yet left {at}"),
            Aircraft::Away(to, Some(at)) => write!(out, "Left for {to} at {}", clock(at)),
            Aircraft::Away(to, None) => write!(out, "Flies to {to} first"),
            Aircraft::Diverted => out.write_str("Diverted on its last flight"),
        });
        line("Aircraft", &text);
    }
    match (gate.arrival_delay, gate.arrival_level) {
        (Some(Minutes(..=0)), _) => line("Arrival", &"Expected on time"),
        (Some(delay), _) => line("Arrival", &format_args!("About {} late", duration(delay))),
        (None, Some(level)) => line("Arrival", &format_args!("Likely {}", level.words())),
        (None, None) => {}
    }
}
