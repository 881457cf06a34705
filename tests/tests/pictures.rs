//! Each screen and each degraded state looks as its picture in `docs/screens` does.
//! After a change that is meant, `OFFBLOCK_REDRAW=1 ./x test` draws them again.

use offblock_airport::desk::page::*;
use offblock_airport::{FlightId, LocalTime, Minutes, Reason};
use offblock_tests::assert_matches_screenshot;
use offblock_tests::hosted::picture_of;
use offblock_tests::samples::code;

/// A time on Tuesday 10 December 2013.
fn at(hour: i32, minute: i32) -> LocalTime {
    LocalTime(16_049 * 1440 + hour * 60 + minute)
}

fn page(clock: Option<LocalTime>, body: Body) -> Page {
    Page { airport: code("SEA"), clock, caution: None, body }
}

fn gate(clock: LocalTime, departure: Departure, change: impl FnOnce(&mut Gate)) -> Page {
    let flight =
        FlightId { carrier: code("AS"), number: 312, dest: code("SFO"), ..FlightId::default() };
    let (aircraft, estimate, arrival_delay, arrival_level) = (None, None, None, None);
    let mut gate = Gate {
        flight,
        scheduled: at(17, 40),
        departure,
        aircraft,
        estimate,
        arrival_delay,
        arrival_level,
    };
    change(&mut gate);
    page(Some(clock), Body::Gate(gate))
}

fn expected([low, delay, high]: [i32; 3], late_percent: u8, reason: Option<Reason>) -> Departure {
    let range = [at(17, 40 + low), at(17, 40 + high)];
    let (at, delay) = (at(17, 40 + delay), Minutes(delay));
    Departure::Expected(Expected { at, delay, range, late_percent, reason })
}

fn gates() -> Vec<(&'static str, Page)> {
    let now = at(16, 52);
    let late = gate(now, expected([20, 35, 65], 90, Some(Reason::Inbound)), |gate| {
        gate.aircraft = Some(Aircraft::OnItsWay(code("ANC"), at(17, 35)));
    });
    let punctual = gate(now, expected([0, 0, 10], 5, None), |gate| {
        gate.aircraft = Some(Aircraft::Here(at(16, 31)));
    });
    let widest = gate(at(20, 4), expected([145, 380, 640], 100, Some(Reason::Overdue)), |gate| {
        (gate.flight.carrier, gate.flight.number, gate.flight.dest) =
            (code("WN"), 4808, code("MDW"));
        gate.estimate = Some(at(23, 30));
        gate.aircraft = Some(Aircraft::Away(code("MDW"), Some(at(14, 20))));
    });
    let departed = gate(at(18, 15), Departure::Departed(Some(at(18, 12))), |gate| {
        gate.arrival_delay = Some(Minutes(25));
    });
    let waiting = |gate: &mut Gate| gate.aircraft = Some(Aircraft::Waiting(code("ANC")));
    vec![
        ("gate", late.clone()),
        ("gate-on-time", punctual.clone()),
        ("gate-long-delay", widest),
        ("gate-departed", departed),
        ("gate-cancelled", gate(now, Departure::Cancelled, |_| {})),
        ("gate-diverted", gate(at(19, 50), Departure::Diverted, |_| {})),
        ("gate-too-early", gate(at(12, 5), Departure::TooEarly(at(14, 40)), waiting)),
        (
            "gate-warming-up",
            gate(now, Departure::WarmingUp, |it| it.aircraft = Some(Aircraft::Unknown)),
        ),
        ("drifted", Page { caution: Some(Caution::NoBetterThanSchedule), ..late.clone() }),
        ("old-weather", Page { caution: Some(Caution::OldWeather), ..punctual }),
        ("memory-full", Page { caution: Some(Caution::MemoryFull), ..late }),
    ]
}

fn others() -> Vec<(&'static str, Page)> {
    let hours = |airport, past: [i32; TOWER_HOURS], next| Hours {
        airport: code(airport),
        past: past.map(Some),
        next,
    };
    let mut airports = [
        hours("SEA", [2, 3, 7, 12, 9, 14], 11),
        hours("SFO", [6, 9, 15, 18, 21, 17], 16),
        hours("LAX", [4, 3, 5, 4, 8, 6], 7),
        hours("PDX", [0, 1, 0, 2, 1, 3], 2),
    ];
    airports[3].past[0] = None;
    let measure = "delayed departures".try_into().unwrap();
    let tower = Tower { measure, hour: 1, airports: airports.into() };
    let days = (0..).zip([84.2, 71.0, 58.6, 77.5, 88.1]).map(|(day, rate)| (at(24 * day, 0), rate));
    let measure = "on-time rate".try_into().unwrap();
    let outlook = Outlook { measure, on_time_rate: true, days: days.collect() };
    vec![
        ("tower", page(Some(at(1, 12)), Body::Tower(tower))),
        ("outlook", page(Some(at(6, 30)), Body::Outlook(outlook))),
        ("no-model", page(None, Body::NoModel)),
        ("no-clock", page(None, Body::NoClock)),
        ("silent", page(None, Body::Silent(Some(at(16, 52))))),
        ("no-totals", page(Some(at(16, 52)), Body::NoTotals)),
        ("warming-up", page(Some(at(16, 52)), Body::WarmingUp)),
        ("no-flight", page(Some(at(2, 10)), Body::NoFlight)),
    ]
}

#[test]
fn every_screen_is_as_pictured() {
    for (name, page) in [gates(), others()].concat() {
        assert_matches_screenshot(&picture_of(&page), name);
    }
}

#[test]
fn totals_are_rounded_as_the_standard_library_rounds() {
    let special_values = [0.499_999_97, 8_388_609.0, f32::MAX, f32::INFINITY, f32::NAN];
    let values = (0..1000).map(|tenths| tenths as f32 / 10.0).chain(special_values);
    for value in values.flat_map(|value| [value, -value]) {
        assert_eq!(round_total(value), value.round() as i32, "{value}");
    }
}

#[test]
fn the_outlook_shows_negative_values_rounded_to_the_nearest() {
    let values = [-2.7, -1.2, -0.4, 4.6, 12.0];
    let days = (0..).zip(values).map(|(day, value)| (at(24 * day, 0), value)).collect();
    let outlook = Outlook { measure: "mean delay".try_into().unwrap(), on_time_rate: false, days };
    let picture = picture_of(&page(Some(at(6, 30)), Body::Outlook(outlook)));
    assert_matches_screenshot(&picture, "outlook-negative");
}
