//! The command line, as users run it: training, forecasting, validating and reporting.

mod dcnn;
mod domain;
mod flights;
mod gaps;
mod gpu;
mod schedule;
mod shipped;
mod slices;
mod totals;
mod training;

use offblock::records::History;
use offblock_tests::samples::{NEW_YORK, time};
use offblock_tests::{offblock, refuses, repository, succeeds};
use serde_json::Value;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// A folder to run commands in.
struct Office(TempDir);

type Row = HashMap<String, String>;

fn table(csv: &str) -> Vec<Row> {
    let mut lines = csv.lines().map(|line| line.split(',').map(str::to_owned));
    let header: Vec<String> = lines.next().unwrap().collect();
    lines.map(|cells| header.iter().cloned().zip(cells).collect()).collect()
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or(f64::NAN)
}

/// The mean absolute difference of two columns, over the rows that have both.
fn mae<'a>(rows: impl IntoIterator<Item = &'a Row>, forecast: &str, outcome: &str) -> f64 {
    let errors = rows.into_iter().map(|row| (number(row, forecast) - number(row, outcome)).abs());
    let errors: Vec<f64> = errors.filter(|error| !error.is_nan()).collect();
    errors.iter().sum::<f64>() / errors.len() as f64
}

/// Copies `source` recursively. A symbolic link would need extra privileges on Windows.
fn copy_directory(source: &Path, destination: &Path) {
    std::fs::create_dir(destination).unwrap();
    for entry in source.read_dir().unwrap().map(Result::unwrap) {
        let entry_destination = destination.join(entry.file_name());
        if entry.path().is_dir() {
            copy_directory(&entry.path(), &entry_destination);
        } else {
            std::fs::copy(entry.path(), entry_destination).unwrap();
        }
    }
}

impl Office {
    /// A new folder, in which `models` is a copy of the shipped models and the sample.
    fn new() -> Self {
        let office = Self(TempDir::new().unwrap());
        copy_directory(&repository("models"), &office.path("models"));
        office
    }

    /// The same with the sample's first fortnight in `flights.csv` and `weather.csv`.
    fn with_fortnight() -> Self {
        let (office, end) = (Self::new(), time("2013-01-15T05:00Z"));
        let flights =
            succeeds(&mut office.command("ingest --flights models/nyc-2013/flights.csv.zip"));
        let early = flights
            .lines()
            .enumerate()
            .filter(|(at, line)| *at == 0 || line.split(',').nth(5) < Some("2013-01-15T05"));
        office.write("flights.csv", String::from_iter(early.map(|(_, line)| format!("{line}\n"))));
        let History { weather, .. } = &*NEW_YORK;
        let mut text = Vec::new();
        offblock::clean::write_weather(
            &mut text,
            &weather[..weather.partition_point(|it| it.at < end)],
        )
        .unwrap();
        office.write("weather.csv", text);
        office
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = offblock(self.0.path());
        command.args(line.split_whitespace());
        command
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        succeeds(&mut self.command(line))
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// Runs a command that must fail for `cause`, and leave the folder as it was.
    #[track_caller]
    fn refuses(&self, line: &str, cause: &str) {
        let files = || {
            let entries = self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
            std::collections::BTreeMap::from_iter(
                entries.map(|path| (path.clone(), std::fs::read(path).ok())),
            )
        };
        let before = files();
        refuses(&mut self.command(line), cause);
        assert!(before == files(), "`{line}` changed the folder");
    }
}
