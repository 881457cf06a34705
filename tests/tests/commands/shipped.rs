//! The models in `models/`, held to what their cards say.

use crate::{Office, mae, number, table};
use offblock::model_file::ModelFile;
use offblock::predict::{self, Request};
use offblock::records::{History, Span};
use offblock::replay::{Moment, Timeline};
use offblock::totals::{Source, Windows};
use offblock_airport::{GateForecast, Minutes, State, Time};
use offblock_tests::repository;
use offblock_tests::samples::{NEW_YORK, code, gate, time};

const TEST_PERIOD: &str = "--flights models/nyc-2013/flights.csv.zip --weather models/nyc-2013/weather.csv.gz --from 2013-10-20 --outcomes";

#[test]
fn each_fits_its_device_and_gives_the_hosts_bits_on_cortex_m4() {
    let office = Office::new();
    let flash = ["gate", "ga-bp", "st-lightgbm", "magc-gru", "dcnn"].map(|kind| {
        let verdict = office.json(&format!("validate models/{kind}.obm --on cortex-m4"));
        assert!(verdict["targets"].as_array().unwrap().contains(&"cortex-m4".into()));
        let about = office.json(&format!("inspect models/{kind}.obm"));
        assert!(about["kind"] == kind && about["ram_bytes"].as_u64().unwrap() <= 64 * 1024);
        about["flash_bytes"].as_u64().unwrap()
    });
    assert!(
        flash.iter().all(|&bytes| bytes <= 256 * 1024) && flash[2] + flash[3] <= 360 * 1024,
        "{flash:?}"
    );
}

#[test]
fn the_gate_model_beats_the_reference_with_honest_ranges() {
    let mut rows = table(&Office::new().run(&format!("predict models/gate.obm {TEST_PERIOD}")));
    assert!(rows.iter().all(|row| {
        ["departure_p10", "departure_p50", "departure_p90"]
            .map(|name| number(row, name))
            .is_sorted()
    }));
    rows.retain(|row| !row["actual_departure_delay"].is_empty());
    assert_eq!(rows.len(), 65_366);
    assert!(mae(&rows, "departure_p50", "actual_departure_delay") < 12.99);
    let held = rows.iter().filter(|row| {
        (number(row, "departure_p10")..=number(row, "departure_p90"))
            .contains(&number(row, "actual_departure_delay"))
    });
    assert!((0.77..0.83).contains(&(held.count() as f64 / rows.len() as f64)));
}

#[test]
fn the_others_reach_their_targets() {
    let office = Office::new();
    let rows = table(&office.run(&format!("predict models/ga-bp.obm {TEST_PERIOD}")));
    assert!(
        mae(&rows, "arrival_delay", "actual_arrival_delay")
            < 0.9 * mae(&rows, "actual_departure_delay", "actual_arrival_delay")
    );
    let rows = table(&office.run(&format!("predict models/dcnn.obm {TEST_PERIOD}")));
    // The class frequencies score 0.7557, and "always on time" 75.65%.
    let [log_loss, accuracy] = crate::dcnn::scores(&rows);
    assert!(log_loss < 0.85 * 0.7557 && accuracy > 0.76, "{log_loss} {accuracy}");
    let rows = table(&office.run(&format!("predict models/st-lightgbm.obm {TEST_PERIOD}")));
    assert!(mae(&rows, "forecast", "actual") < 0.98);
    // Persistence, the best of the simple rules, scores 9.3.
    let rows = table(&office.run(&format!("predict models/magc-gru.obm {TEST_PERIOD}")));
    assert!(mae(rows.iter().filter(|row| row["steps_ahead"] == "1"), "forecast", "actual") < 9.0);
}

fn between(from: &str, to: &str) -> History {
    let period = time(from)..time(to);
    let flights =
        NEW_YORK.flights.iter().filter(|flight| period.contains(&flight.id.scheduled_departure));
    let weather = NEW_YORK.weather.iter().filter(|report| period.contains(&report.at));
    History {
        flights: flights.copied().collect(),
        weather: weather.copied().collect(),
        ..History::default()
    }
}

/// Plays a history as a display does, an event at a time. Returns its forecasts, and `inspect`'s
/// finding at the end.
fn on_a_display<T>(
    history: &History,
    lead: Minutes,
    inspect: impl FnOnce(&State) -> T,
) -> (Vec<GateForecast>, T) {
    let (file, request) = (gate(), Request { lead: Some(lead), from: None });
    let forecaster = file.forecaster().unwrap();
    let (setup, mut work) = (forecaster.setup(), vec![0; forecaster.work_words()]);
    let (mut storage, mut forecasts) = (vec![0; setup.capacity.words()], Vec::new());
    let mut state = State::new(setup.feed, setup.capacity, &mut storage).unwrap();
    for moment in Timeline::new(history, setup.feed, &request) {
        match moment {
            Moment::Event(event) => forecaster.tell(&mut state, &event, &mut work).unwrap(),
            Moment::Question(at, flight) => {
                forecaster.advance(&mut state, at, &mut work).unwrap();
                forecasts.push(forecaster.gate(&state, &flight.id, &mut work).unwrap());
            }
        }
    }
    (forecasts, inspect(&state))
}

#[test]
fn predict_corrects_ranges_exactly_as_a_display_does() {
    let (history, file) = (between("2013-12-04T09:00Z", "2013-12-07T09:00Z"), gate());
    for lead in [180, 60, -5].map(Minutes) {
        let mut batched = Vec::new();
        predict::flights(
            &file.forecaster().unwrap(),
            &history,
            &Request { lead: Some(lead), from: None },
            |forecast| {
                batched.push(forecast.values.to_vec());
                Ok(())
            },
        )
        .unwrap();
        let singly = on_a_display(&history, lead, |_| ()).0;
        assert!(
            batched.len() > 500
                && batched == Vec::from_iter(singly.iter().map(|it| it.values().to_vec())),
            "{lead:?}"
        );
    }
}

#[test]
fn a_display_knows_when_its_model_is_no_better_than_the_schedule() {
    let mut history = between("2013-11-04T09:00Z", "2013-11-07T09:00Z");
    let recent = |history: &History| {
        on_a_display(history, Minutes(60), |state| state.track().recent_error(code("JFK")).unwrap())
            .1
    };
    let usual = recent(&history);
    assert!(
        usual.flights > 300.0
            && usual.model < usual.schedule
            && !usual.is_no_better_than_schedule(),
        "{usual:?}"
    );
    history
        .flights
        .iter_mut()
        .for_each(|flight| flight.departure_delay = Span::new(Some(Minutes(0))));
    assert!(recent(&history).is_no_better_than_schedule());
    let (file, end) = (gate(), time("2013-10-30T04:00Z"));
    assert_eq!(file.forecaster().unwrap().setup().age(end).0 / Minutes::DAY.0, 10);
}

#[test]
fn changing_flights_after_a_period_starts_leaves_its_network_inputs_unchanged() {
    let history = between("2013-08-01T04:00Z", "2013-11-08T05:00Z");
    // Midnight in New York, which starts an hour and a day.
    let (mut changed, now): (_, Time) = (history.clone(), time("2013-11-05T05:00Z"));
    for flight in changed.flights.iter_mut().filter(|flight| flight.actual_departure() > Some(now))
    {
        flight.departure_delay =
            Span::new(Some(Minutes(flight.departure_delay.get().unwrap().0 + 200)));
    }
    for kind in ["st-lightgbm", "magc-gru"] {
        let file = ModelFile::read(&repository(&format!("models/{kind}.obm"))).unwrap();
        let (setup, width) = (*file.forecaster().unwrap().setup(), file.model().inputs());
        let [before, after] = [&history, &changed]
            .map(|history| Windows::ready(&setup, Source::Flights(history)).unwrap());
        let issued = before
            .firsts
            .partition_point(|&first| first <= setup.network.unwrap().period.containing(now));
        let bits = |windows: &Windows, rows: usize| {
            Vec::from_iter(windows.rows[..rows * width].iter().map(|x| x.to_bits()))
        };
        assert!(issued > 3 && bits(&before, issued) == bits(&after, issued), "{kind}");
        assert!(bits(&before, before.firsts.len()) != bits(&after, before.firsts.len()), "{kind}");
    }
}
