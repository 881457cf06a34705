//! Periods of the sample's flights, for tests that edit them and write them as a file.

use crate::{Office, Row, number, table};
use offblock::read::{Tails, flights_and_tails};
use offblock::records::History;
use offblock_tests::repository;
use offblock_tests::samples::time;
use std::sync::LazyLock;

static SAMPLE: LazyLock<(History, Tails)> = LazyLock::new(|| {
    let path = repository("models/nyc-2013/flights.csv.zip");
    flights_and_tails(&[path], &Default::default()).unwrap()
});

/// The flights scheduled from `start` up to, but not including, `end`.
pub fn slice_sample(start: &str, end: &str) -> History {
    let period = time(start)..time(end);
    let flights = SAMPLE.0.flights.iter().filter(|it| period.contains(&it.id.scheduled_departure));
    History { flights: flights.copied().collect(), ..History::default() }
}

pub fn compute_mean<'a>(rows: impl IntoIterator<Item = &'a Row>, column: &str) -> f64 {
    let values = Vec::from_iter(rows.into_iter().map(|row| number(row, column)));
    values.iter().sum::<f64>() / values.len() as f64
}

impl Office {
    pub fn write_flights(&self, name: &str, history: &History) {
        let mut text = Vec::new();
        offblock::clean::write_flights(&mut text, history, &SAMPLE.1).unwrap();
        self.write(name, text);
    }

    /// The rows of `predict --outcomes` for the shipped model of this `kind` on `history`.
    #[track_caller]
    pub fn predict_history(&self, kind: &str, history: &History, options: &str) -> Vec<Row> {
        self.write_flights("flights.csv", history);
        let line = format!("predict models/{kind}.obm --flights flights.csv --outcomes {options}");
        table(&self.run(&line))
    }
}
