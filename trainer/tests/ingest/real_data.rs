//! Whole data sets, publishers' samples, and small cases with their right answers.
//! They lie in `../shared`, beside the repository.

use offblock::read::{self, Options};
use offblock::records::{Flight, Status};
use offblock_fuzz::table::{assert_flights_read_back, assert_weather_reads_back};
use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

fn shared(folder: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(folder);
    if !path.is_dir() {
        // Unlike `eprintln!`, this is shown for a test that passes.
        let _ = writeln!(io::stderr(), "skipped: ../shared/{folder} is absent");
    }
    path.is_dir().then_some(path)
}

fn files(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into_string().unwrap(), entry.path()))
}

#[test]
fn data_sets_are_read_whole_and_read_back_bit_for_bit() {
    let Some(data) = shared("data") else { return };
    for (set, count) in [("nyc-2013", 336_776), ("sea-2015", 242_579), ("us-week-2024", 151_878)] {
        for (name, path) in files(&data.join(set)) {
            if name.starts_with("weather") {
                assert_weather_reads_back(read::weather(&[path], &Options::default()).unwrap());
            } else {
                let read = read::flights_and_tails(&[path], &Options::default()).unwrap();
                assert_eq!(read.0.flights.len(), count);
                assert_flights_read_back(read);
            }
        }
    }
}

/// A wrong day or zone in either direction would have an aircraft in two places at once.
#[test]
fn aircraft_land_before_they_leave_again() {
    let Some(data) = shared("data") else { return };
    for set in ["sea-2015", "us-week-2024"] {
        let path = data.join(set).join("flights.csv.gz");
        let mut flights = read::history(&[path], &[], &Options::default()).unwrap().flights;
        flights.retain(|flight| flight.status == Status::Flown);
        flights.sort_by_key(|flight| (flight.tail, flight.actual_departure()));
        let overlap = |it: &&[Flight]| {
            it[0].tail == it[1].tail && it[0].actual_arrival() > it[1].actual_departure()
        };
        let overlaps = flights.windows(2).filter(overlap).count();
        // The records themselves have a few wrong tail numbers.
        assert!(overlaps * 500 < flights.len(), "{set}: {overlaps}");
    }
}

#[test]
fn every_publishers_sample_is_read() {
    let Some(layouts) = shared("data/layouts") else { return };
    let options = Options { month: Some("2017-01".into()), ..Options::default() };
    for (name, path) in files(&layouts) {
        if ["iem", "noaa", "metar"].iter().any(|start| name.starts_with(start)) {
            assert_weather_reads_back(read::weather(&[path], &options).unwrap());
        } else {
            assert_flights_read_back(read::flights_and_tails(&[path], &options).unwrap());
        }
    }
}

fn records(text: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn agrees(want: &str, got: &str) -> bool {
    let numbers = want.parse::<f64>().ok().zip(got.parse::<f64>().ok());
    want == "*" || want == got || numbers.is_some_and(|(a, b)| (a - b).abs() <= a.abs() / 100.0)
}

#[test]
fn every_case_gives_its_answer() {
    let Some(cases) = shared("cases") else { return };
    for kind in ["flights", "weather"] {
        for (name, path) in
            files(&cases.join(kind)).filter(|(name, _)| name.matches('.').count() == 1)
        {
            let run = crate::ingest(&format!("--{kind}"), fs::read(&path).unwrap());
            // A flight needs a scheduled departure.
            if name.starts_with("arrivals-without-departure-times") {
                run.is_refused(&["arrivals alone"]);
                continue;
            }
            let may_succeed = run.is_success && path.with_extension("want.csv").exists();
            if let Ok(words) = fs::read_to_string(path.with_extension("refused.txt"))
                && !may_succeed
            {
                run.is_refused(&[words.trim()]);
                continue;
            }
            let wanted = records(&fs::read_to_string(path.with_extension("want.csv")).unwrap());
            let got = records(&run.out);
            assert_eq!(wanted.len(), got.len(), "{name}: {}", run.err);
            for want in wanted {
                let is_it =
                    |got: &HashMap<_, String>| want.iter().all(|(key, it)| agrees(it, &got[key]));
                assert!(got.iter().any(is_it), "{name}: {want:?} is not in\n{}", run.out);
            }
        }
    }
}
