//! Hours that are missing from an airport's flight records, and hours without flights.

use crate::slices::{compute_mean, slice_sample};
use crate::{Office, Row};
use offblock::model_file::ModelFile;
use offblock::records::{Flight, History};
use offblock::totals::{Source, Truth, Windows};
use offblock_airport::{Minutes, Period, Signal};
use offblock_tests::repository;
use offblock_tests::samples::{code, time};

const START: &str = "2013-11-04T05:00Z";
const END: &str = "2013-11-11T05:00Z";

/// `history` without EWR's departures from `start` up to `end`.
fn remove_newark(history: &History, start: &str, end: &str) -> History {
    let gap = time(start)..time(end);
    let mut history = history.clone();
    history
        .flights
        .retain(|it| it.id.origin != code("EWR") || !gap.contains(&it.id.scheduled_departure));
    history
}

fn load_model() -> ModelFile {
    ModelFile::read(&repository("models/st-lightgbm.obm")).unwrap()
}

#[test]
fn missing_days_at_one_airport_have_no_totals_and_keep_a_usual_forecast() {
    let office = Office::new();
    let history = slice_sample(START, END);
    let expected = office.predict_history("st-lightgbm", &history, "");
    let gaps = [
        ("2013-11-07T05:00Z", "2013-11-08T05:00Z"),
        ("2013-11-07T00:00Z", "2013-11-09T00:00Z"),
        ("2013-11-09T17:00Z", END),
        (START, END),
    ];
    for (start, end) in gaps {
        let actual = office.predict_history(
            "st-lightgbm",
            &remove_newark(&history, start, end),
            "--from 2013-11-06",
        );
        let expected = &expected[expected.len() - actual.len()..];
        let is_missing =
            |row: &&Row| row["airport"] == "EWR" && (start..end).contains(&row["period"].as_str());
        for (actual, expected) in actual.iter().zip(expected) {
            assert_eq!(actual["period"], expected["period"]);
            // A night that adjoins the gap is part of it.
            let is_night = actual["airport"] == "EWR" && expected["actual"] == "0.0";
            if is_missing(&actual) {
                assert_eq!(actual["actual"], "", "{actual:?}");
            } else if !is_night {
                assert_eq!(actual["actual"], expected["actual"], "{actual:?}");
            }
        }
        let mean_forecast = compute_mean(actual.iter().filter(is_missing), "forecast");
        assert!(mean_forecast > 1.5, "{start}: {mean_forecast}");
    }
}

#[test]
fn a_model_reads_missing_hours_as_missing_and_other_airports_as_before() {
    let file = load_model();
    let setup = *file.forecaster().unwrap().setup();
    let network = setup.network.unwrap();
    let history = slice_sample(START, END);
    let gap_end = "2013-11-08T17:00Z";
    let first = Period::Hour.containing(time(gap_end));
    let [expected, actual] =
        [history.clone(), remove_newark(&history, "2013-11-06T17:00Z", gap_end)].map(|history| {
            let windows = Windows::ready(&setup, Source::Flights(&history)).unwrap();
            let index = windows.firsts.binary_search(&first).unwrap();
            windows.rows.chunks(file.model().inputs()).nth(index).unwrap().to_vec()
        });
    let inputs = network.tables().flat_map(|table| {
        (0..3).flat_map(move |airport| table.iter().map(move |&[signal, _]| (airport, signal)))
    });
    let mut checked_count = 0;
    for (index, (airport, signal)) in inputs.enumerate() {
        match (airport, Signal::ALL[usize::from(signal)]) {
            (0, Signal::Total) => assert!(actual[index].is_nan()),
            (0, Signal::Score | Signal::Anomaly) => assert_eq!(actual[index], 0.0),
            (1.., Signal::Total | Signal::Score | Signal::Scheduled | Signal::Overdue) => {
                assert_eq!(actual[index], expected[index]);
            }
            _ => continue,
        }
        checked_count += 1;
    }
    assert!(checked_count > 30, "{checked_count}");
}

#[test]
fn training_does_not_score_missing_days() {
    let office = Office::new();
    let history = remove_newark(&slice_sample(START, END), "2013-11-09T05:00Z", END);
    office.write_flights("flights.csv", &history);
    office.write("quick.toml", "[st-lightgbm]\nepochs = 1\ntrees = 20\n");
    let result = office.json(
        "train st-lightgbm --flights flights.csv --recipe quick.toml --test-from 2013-11-09 --out m.obm",
    );
    assert_eq!(result["scores"]["forecasts"], 2 * 48);
}

#[test]
fn a_small_airports_days_without_flights_have_no_delays() {
    let file = load_model();
    let setup = *file.forecaster().unwrap().setup();
    let full_history = slice_sample(START, "2013-12-16T05:00Z");
    let get_day =
        |flight: &Flight| (flight.id.scheduled_departure - time(START)).0 / Minutes::DAY.0;
    // Ten flights a day with none at weekends, and two flights on irregular days.
    type DayFilter = fn(i32) -> bool;
    let timetables: [(usize, DayFilter); 2] =
        [(10, |day| day % 7 < 5), (2, |day| day * day % 11 < 4)];
    for (daily_count, is_active) in timetables {
        let mut history = full_history.clone();
        let mut counts = [0; 42];
        history.flights.retain(|flight| {
            let day = get_day(flight);
            counts[day as usize] += usize::from(flight.id.origin == code("EWR"));
            flight.id.origin != code("EWR") || is_active(day) && counts[day as usize] <= daily_count
        });
        let truth = Truth::for_model(&setup, Source::Flights(&history)).unwrap();
        assert_eq!(truth.periods().len(), 42 * 24);
        for (hour_index, hour) in (0..).zip(truth.periods()) {
            let total = truth.get(hour, 0);
            assert!(total == 0.0 || is_active(hour_index / 24) && total > 0.0, "{hour_index}");
        }
    }
}

#[test]
fn hours_after_the_data_ends_at_noon_are_not_forecast() {
    let history = slice_sample(START, "2013-11-06T17:00Z");
    let rows = Office::new().predict_history("st-lightgbm", &history, "");
    assert_eq!(rows.last().unwrap()["period"], "2013-11-06T16:00Z");
}

#[test]
fn a_long_gap_at_every_airport_is_not_forecast() {
    let office = Office::new();
    let mut history = slice_sample("2013-01-01T05:00Z", "2013-04-05T04:00Z");
    history.flights.extend(slice_sample(START, END).flights);
    for kind in ["st-lightgbm", "magc-gru"] {
        let rows = office.predict_history(kind, &history, "--from 2013-04-02");
        let count_rows = |start, end| {
            rows.iter().filter(|row| (start..end).contains(&row["period"].as_str())).count()
        };
        assert_eq!(count_rows("2013-04-17", "2013-11-04"), 0, "{kind}");
        assert!(count_rows("2013-04-02", "2013-04-05") > 0 && count_rows("2013-11-04", END) > 0);
    }
}
