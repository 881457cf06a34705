//! Series and routes.

mod periods;

use crate::Desk;
use anyhow::Result;
use offblock::iso::Iso;
use offblock::read::{self, Options};
use offblock_airport::Minutes;
use std::path::Path;

const SERIES: &str = "date,airport,rate\n2020-01-13,SEA,1.5\n2020-01-13,ATL,2\n2020-01-14,ATL,NA\n2020-01-16,SEA,1200\n";
const ROUTES: &str = "origin,dest,flights\nSEA,ATL,1.5\nATL,SEA,2\nSEA,ATL,1200\n";

fn parse<T>(reader: fn(&Path, &Options) -> Result<T>, text: &str) -> Result<T, String> {
    reader(&Desk::new().put("table", text), &Options::default()).map_err(|it| format!("{it:#}"))
}

/// `table` as it is, and as spreadsheets and pandas save it.
fn as_saved(table: &str) -> [String; 4] {
    let european = table.replace(',', ";").replace('.', ",").replace("1200", "1.200");
    let indexed = table.lines().enumerate().map(|(at, line)| match at {
        0 => format!(",{line}\n"),
        _ => format!("{at},{line}\n"),
    });
    [
        table.into(),
        format!("\u{feff}Export, January\r\n\r\n{};;\r\n", european.replace('\n', "\r\n")),
        table.replace(',', " \t ").replace("SEA", "ksea"),
        indexed.collect(),
    ]
}

#[test]
fn a_series_fills_a_grid_with_gaps() {
    for table in as_saved(SERIES) {
        let series = parse(read::series, &table).unwrap();
        assert_eq!(format!("{} {:?}", series.name, series.airports), "rate [ATL, SEA]");
        assert_eq!(Iso::new(series.start).as_str(), "2020-01-13T00:00Z");
        assert_eq!((series.step, series.dates_only), (Minutes::DAY, true));
        assert_eq!(format!("{:?}", series.values), "[2.0, 1.5, NaN, NaN, NaN, NaN, NaN, 1200.0]");
    }
    let hourly = "n,airport,time\n1,SEA,2020-01-01T01:00+01:00\n2,SEA,2020-01-01T01:00Z\n";
    let series = parse(read::series, hourly).unwrap();
    assert_eq!(
        (series.step, series.dates_only, series.values),
        (Minutes::HOUR, false, vec![1.0, 2.0])
    );
}

#[test]
fn value_column_is_the_only_one_with_numbers() {
    let table = "date,city,airport,rate,note\n2020-01-13,Seattle,SEA,NA,\n\
        2020-01-14,Seattle,SEA,1.5,late data\n2020-01-15,Seattle,SEA,2,\n";
    let series = parse(read::series, table).unwrap();
    assert_eq!(format!("{} {:?}", series.name, series.values), "rate [NaN, 1.5, 2.0]");
    let routes = parse(read::routes, "origin,dest,note,n\nSEA,ATL,new,3\n").unwrap();
    assert_eq!(format!("{routes:?}"), "[(SEA, ATL, 3.0)]");
}

#[test]
fn a_series_that_is_no_grid_is_refused() {
    let in_minutes = (0..80).map(|it| format!("2020-01-01 00:{:02},A{it:02},1\n", it % 60));
    for (table, words) in [
        (format!("{SERIES}2020-01-13,SEA,3\n"), "duplicate rows for SEA at 2020-01-13"),
        (format!("{SERIES}2020-01-17,SEA,3\n2020-01-17 10:00,SEA,3\n"), "uneven"),
        (
            SERIES
                .replace("-14", "-13")
                .replace("-16", "-13")
                .replace("ATL,NA", "BOS,1")
                .replace("SEA,12", "MIA,"),
            "only one period",
        ),
        (SERIES.replace('\n', ",7\n").replace("rate,7", "rate,other"), "`value`"),
        (format!("time,airport,n\n{}2090-01-01,SEA,1", String::from_iter(in_minutes)), "limit"),
    ] {
        let message = parse(read::series, &table).unwrap_err();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn routes_are_added_up() {
    for table in as_saved(ROUTES) {
        let routes = parse(read::routes, &table).unwrap();
        assert_eq!(format!("{routes:?}"), "[(ATL, SEA, 2.0), (SEA, ATL, 1201.5)]");
    }
}
