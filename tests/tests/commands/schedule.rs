//! History followed by a schedule: forecasts are made as of the last known event.

use crate::slices::{compute_mean, slice_sample};
use crate::{Office, Row, mae, number};
use offblock::airports::Airports;
use offblock::cutoff::Cutoff;
use offblock::display::replay::Period;
use offblock::iso::Iso;
use offblock::records::{Flight, History, Span, Status};
use offblock::totals::Source;
use offblock_airport::{Minutes, Time};
use offblock_tests::samples::{NEW_YORK, code, time};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// Local midnights around a calm week, and noon on its third day.
const START: &str = "2013-11-04T05:00Z";
const END: &str = "2013-11-11T05:00Z";
const NOON: &str = "2013-11-06T17:00Z";

/// `history` without the outcomes of the flights that `is_pending` selects.
fn erase_outcomes(history: &History, is_pending: impl Fn(&Flight) -> bool) -> History {
    let mut history = history.clone();
    for flight in history.flights.iter_mut().filter(|flight| is_pending(flight)) {
        flight.departure_delay = Span::UNKNOWN;
        flight.arrival_after = Span::UNKNOWN;
        flight.status = Status::Scheduled;
    }
    history
}

/// `history` with outcomes only for flights scheduled before `at`.
fn truncate_outcomes(history: &History, at: &str) -> History {
    let at = time(at);
    erase_outcomes(history, |flight| flight.id.scheduled_departure >= at)
}

/// `history` as an export at `now` has it, with flights overdue and flights in the air.
fn take_snapshot(history: &History, now: Time) -> History {
    let mut snapshot = erase_outcomes(history, |flight| {
        flight.actual_departure().unwrap_or(flight.id.scheduled_departure) > now
    });
    for flight in snapshot.flights.iter_mut().filter(|flight| !flight.is_pending()) {
        let has_arrived = flight.actual_arrival().is_some_and(|arrival| arrival <= now);
        if !has_arrived {
            flight.arrival_after = Span::UNKNOWN;
        }
        if flight.status == Status::Diverted && flight.scheduled_arrival() > Some(now) {
            flight.status = Status::Flown;
        }
    }
    snapshot
}

fn find_last_event(history: &History) -> Time {
    let times = history.flights.iter().flat_map(|it| [it.actual_departure(), it.actual_arrival()]);
    times.flatten().max().unwrap()
}

fn get_flight_key(row: &Row) -> [&str; 4] {
    ["scheduled_departure", "origin", "carrier", "flight"].map(|column| row[column].as_str())
}

/// Asserts that gate forecasts are those of an ordinary day.
#[track_caller]
fn assert_ordinary(rows: &[Row]) {
    let median = compute_mean(rows, "departure_p50");
    let late_probability = compute_mean(rows, "late_probability");
    assert!((-6.0..6.0).contains(&median), "{median}");
    assert!((0.05..0.35).contains(&late_probability), "{late_probability}");
}

#[test]
fn the_cutoff_of_a_snapshot_is_its_last_event() {
    let history = slice_sample(START, END);
    assert!(Cutoff::find(&history).is_none());
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..50 {
        let now = time(START) + Minutes(random.random_range(600..6 * 1440));
        let snapshot = take_snapshot(&history, now);
        let cutoff = Cutoff::find(&snapshot).unwrap();
        assert_eq!(cutoff.time, find_last_event(&snapshot), "{}", Iso::new(now));
        assert_eq!(cutoff.get_time(code("LGA")), cutoff.time, "{}", Iso::new(now));
    }
}

#[test]
fn a_snapshot_keeps_earlier_forecasts_and_issues_the_rest_at_its_last_event() {
    let office = Office::new();
    let history = slice_sample(START, "2013-11-08T05:00Z");
    let snapshot = take_snapshot(&history, time(NOON) + Minutes(20));
    let last_event = Iso::new(find_last_event(&snapshot)).to_string();
    for (kind, output) in [("gate", "departure_p90"), ("dcnn", "level_0")] {
        let expected = office.predict_history(kind, &history, "");
        let actual = office.predict_history(kind, &snapshot, "");
        let horizon = Iso::new(time(&last_event) + Minutes::hours(3)).to_string();
        let is_forecast = |row: &&Row| kind == "gate" || row["scheduled_departure"] <= horizon;
        assert_eq!(actual.len(), expected.iter().filter(is_forecast).count(), "{kind}");
        let known_count = expected.partition_point(|row| row["issued_at"] <= last_event);
        for (actual, expected) in actual.iter().zip(&expected).take(known_count) {
            assert_eq!(get_flight_key(actual), get_flight_key(expected));
            assert_eq!(actual[output], expected[output]);
        }
        let later = &actual[known_count..];
        assert!(later.len() > 50 && later.iter().all(|row| row["issued_at"] == last_event));
        if kind == "gate" {
            assert!(later.len() > 1000);
            assert_ordinary(later);
        } else {
            let on_time = compute_mean(later, "level_0");
            assert!((0.65..0.95).contains(&on_time), "{on_time}");
        }
    }
}

#[test]
fn a_schedule_days_ahead_is_forecast_no_worse_than_on_schedule() {
    let office = Office::new();
    let history = slice_sample(START, END);
    let mut rows =
        office.predict_history("gate", &truncate_outcomes(&history, NOON), "--from 2013-11-07");
    assert!(rows.iter().all(|row| row["issued_at"] == NOON));
    assert_ordinary(&rows);
    let mut outcomes = office.predict_history("gate", &history, "--from 2013-11-07");
    for table in [&mut rows, &mut outcomes] {
        table.sort_by(|left, right| get_flight_key(left).cmp(&get_flight_key(right)));
    }
    assert_eq!(rows.len(), outcomes.len());
    for (row, outcome) in rows.iter_mut().zip(&outcomes) {
        row.insert("actual".into(), outcome["actual_departure_delay"].clone());
        row.insert("on_schedule".into(), "0".into());
    }
    assert!(mae(&rows, "departure_p50", "actual") < mae(&rows, "on_schedule", "actual"));
}

#[test]
fn later_weather_cancellations_and_a_misdated_outcome_do_not_move_the_cutoff() {
    let office = Office::new();
    let history = slice_sample(START, "2013-11-08T05:00Z");
    let mut truncated = truncate_outcomes(&history, NOON);
    let flight_count = truncated.flights.len();
    truncated.flights[flight_count - 300..].iter_mut().step_by(10).for_each(|flight| {
        flight.status = Status::Cancelled;
    });
    truncated.flights[flight_count - 5] = history.flights[flight_count - 5];
    let predict_until = |weather_end: &str| {
        let mut weather = NEW_YORK.weather.clone();
        weather.retain(|report| (time(START)..=time(weather_end)).contains(&report.at));
        let mut text = Vec::new();
        offblock::clean::write_weather(&mut text, &weather).unwrap();
        office.write("weather.csv", text);
        let mut rows =
            office.predict_history("gate", &truncated, "--weather weather.csv --from 2013-11-07");
        rows.retain(|row| row["actual_departure_delay"].is_empty());
        rows
    };
    let rows = predict_until(END);
    assert!(rows == predict_until(NOON));
    let tomorrow = time("2013-11-07T05:00Z");
    let is_forecast = |it: &&Flight| it.is_pending() && it.id.scheduled_departure >= tomorrow;
    assert_eq!(rows.len(), truncated.flights.iter().filter(is_forecast).count());
    assert!(rows.iter().all(|row| row["issued_at"] == NOON));
    assert_ordinary(&rows);
}

#[test]
fn a_schedule_alone_or_after_a_gap_gets_ordinary_forecasts() {
    let office = Office::new();
    let schedule =
        truncate_outcomes(&slice_sample("2013-11-13T05:00Z", "2013-11-15T05:00Z"), START);
    let first_departure = Iso::new(schedule.flights[0].id.scheduled_departure).to_string();
    let rows = office.predict_history("gate", &schedule, "");
    assert_eq!(rows.len(), schedule.flights.len());
    assert!(rows.iter().all(|row| row["issued_at"] <= first_departure));
    assert_ordinary(&rows);
    office.refuses("predict models/st-lightgbm.obm --flights flights.csv", "past departures");
    office.refuses("train gate --flights flights.csv --out m.obm", "actual departure time");

    let mut history = slice_sample(START, NOON);
    let last_event = Iso::new(find_last_event(&history)).to_string();
    history.flights.extend(schedule.flights);
    let rows = office.predict_history("gate", &history, "--from 2013-11-13");
    assert!(rows.iter().all(|row| row["issued_at"] == last_event));
    assert_ordinary(&rows);
}

#[test]
fn an_airport_whose_outcomes_end_earlier_has_its_own_cutoff() {
    let history = erase_outcomes(&slice_sample(START, "2013-11-08T05:00Z"), |flight| {
        flight.id.origin == code("EWR") && flight.id.scheduled_departure >= time(NOON)
    });
    let rows = Office::new().predict_history("gate", &history, "--from 2013-11-07");
    let (pending, flown): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|row| row["origin"] == "EWR");
    assert!(pending.iter().all(|row| row["issued_at"] == NOON));
    assert_ordinary(&pending);
    let get_lead = |row: &Row| time(&row["scheduled_departure"]) - time(&row["issued_at"]);
    assert!(flown.len() > 500 && flown.iter().all(|row| get_lead(row) == Minutes::HOUR));
}

#[test]
fn a_flight_that_leaves_after_the_cutoff_is_still_forecast_at_push_back() {
    let office = Office::new();
    let evening = "2013-11-06T23:00Z";
    let expected = office.predict_history("ga-bp", &slice_sample(START, evening), "");
    let actual =
        office.predict_history("ga-bp", &truncate_outcomes(&slice_sample(START, END), evening), "");
    assert_eq!(actual.len(), expected.len());
    assert!(actual.last().unwrap()["issued_at"].as_str() > evening);
    for (actual, expected) in actual.iter().zip(&expected) {
        let difference = number(actual, "arrival_delay") - number(expected, "arrival_delay");
        assert!(difference.abs() < 5.0, "{actual:?} {expected:?}");
    }
}

#[test]
fn airport_forecasts_end_with_the_present_period_and_open_periods_have_no_total() {
    let office = Office::new();
    let now = time(NOON) + Minutes(20);
    let cases =
        [("st-lightgbm", START, NOON, 1), ("magc-gru", "2013-08-05T04:00Z", "2013-11-06", 5)];
    for (kind, start, present, step_count) in cases {
        let history = slice_sample(start, END);
        let expected = office.predict_history(kind, &history, "");
        let actual = office.predict_history(kind, &take_snapshot(&history, now), "");
        assert_eq!(actual[actual.len() - step_count]["period"], present, "{kind}");
        for (actual, expected) in actual.iter().zip(&expected) {
            for column in ["airport", "period", "forecast"] {
                assert_eq!(actual[column], expected[column], "{kind}");
            }
            let is_final = actual["actual"] == expected["actual"];
            assert!(is_final || actual["actual"].is_empty(), "{actual:?}");
            assert!(actual["period"].as_str() < present || actual["actual"].is_empty());
            assert!(actual["period"].as_str() >= "2013-11-06" || is_final, "{actual:?}");
        }
    }
}

#[test]
fn a_schedule_changes_neither_the_split_nor_the_scores_of_training() {
    let office = Office::new();
    let midnight = "2013-11-09T05:00Z";
    let extended = truncate_outcomes(&slice_sample(START, "2013-11-19T05:00Z"), midnight);
    office.write_flights("extended.csv", &extended);
    office.write_flights("history.csv", &slice_sample(START, midnight));
    office.write(
        "quick.toml",
        "[gate]\ntrees = [5, 5, 5, 5, 5]\n[st-lightgbm]\nepochs = 1\ntrees = 20\n",
    );
    for (kind, count) in [("gate", "flights"), ("st-lightgbm", "forecasts")] {
        let [expected, actual] = ["history", "extended"].map(|name| {
            office
                .json(&format!("train {kind} --flights {name}.csv --recipe quick.toml --out m.obm"))
        });
        assert_eq!(actual["test_from"], "2013-11-08", "{kind}");
        assert_eq!(actual["training"], expected["training"], "{kind}");
        assert_eq!(actual["scores"][count].as_u64().unwrap(), expected["scores"][count], "{kind}");
    }
}

#[test]
fn a_displays_replay_stops_where_the_outcomes_end() {
    let history = truncate_outcomes(&slice_sample(START, END), NOON);
    let airports = Airports::builtin();
    let make_period =
        |ends| Period::new(ends, None, Source::Flights(&history), (code("JFK"), &airports));
    assert_eq!(make_period([None, None]).unwrap().until, time(NOON));
    assert_eq!(make_period([Some("2013-11-06"), Some("2013-11-08")]).unwrap().until, time(NOON));
    let error = make_period([Some("2013-11-07"), None]).unwrap_err().to_string();
    assert!(error.contains(&format!("outcomes until {NOON}")), "{error}");
}
