//! Airport totals over time, and the routes between the airports.

mod periods;
mod value_column;

use super::layout::{Kind, Layout, fields};
use super::moment::{DAY, Moment};
use super::reader::{Read, Reader};
use super::report::{Coverage, Outcome, Reason};
use super::row::{BAD_TIME, Flaw, UNKNOWN_AIRPORT};
use super::{ColumnMap, Options, source};
use crate::airports::Airports;
use crate::iso::Iso;
use anyhow::{Context, Result, bail, ensure};
use offblock_airport::{Code, Minutes, Time};
use periods::Total;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::slice;
use value_column::ValueColumn;

/// The most periods times airports: hourly totals for 400 airports over 28 years.
const MAX_VALUES: usize = 100_000_000;

/// One value for each airport and period.
#[derive(Clone, Debug)]
pub struct Series {
    /// The name of the value's column.
    pub name: String,
    /// The airports, sorted.
    pub airports: Vec<Code>,
    /// When the first period starts. A date starts at midnight UTC.
    pub start: Time,
    /// How long a period is.
    pub step: Minutes,
    /// Whether the periods are dates, not times.
    pub dates_only: bool,
    /// By period and then airport; NaN where there is none.
    pub values: Vec<f32>,
}

fields!(SeriesField {
    Period "time",
    Airport "airport",
    Value "value",
    Unnamed2 "unnamed_value_2",
    Unnamed3 "unnamed_value_3",
    Unnamed4 "unnamed_value_4",
});

fields!(RouteField {
    Origin "origin",
    Dest "dest",
    Flights "flights",
    Unnamed2 "unnamed_value_2",
    Unnamed3 "unnamed_value_3",
    Unnamed4 "unnamed_value_4",
});

struct Totals(Airports);

impl Read for Totals {
    type Field = SeriesField;
    /// The name of the value's column, and the rows.
    type Output = (String, Vec<Total>);
    const KIND: &'static Kind<SeriesField> = &Kind {
        name: "series",
        layouts: &[&Layout {
            name: "series",
            columns: &[
                (
                    SeriesField::Period,
                    "period timestamp datetime time_hour date FL_DATE day hour 时间 日期",
                ),
                (SeriesField::Airport, "origin station iata icao code airport_code 机场"),
            ],
            ..Layout::PLAIN
        }],
        signature: None,
    };

    fn map(options: &Options) -> &ColumnMap {
        &options.series
    }

    fn table(&self, mut reader: Reader<SeriesField>) -> Result<Self::Output> {
        use SeriesField::*;
        reader.columns.require(Period, "date, period")?;
        reader.columns.require(Airport, "origin")?;
        let mut values =
            ValueColumn::bind(&mut reader.columns, [Value, Unnamed2, Unnamed3, Unnamed4])?;
        let has_zone = reader.has_zone();
        let mut clocks = reader.clocks(&self.0);
        let mut rows = Vec::new();
        let mut repeated_times = HashSet::new();
        reader.for_each(|row| {
            let airport = row.airport(Airport, &self.0)?;
            let value = values.read_number(row)?.map_or(f32::NAN, |it| it as f32);
            let (time, utc_offset) = match row.moment(Period)? {
                Some(Moment::Instant(at)) => (at, periods::parse_utc_offset(row.cell(Period))),
                Some(Moment::Local(at)) if has_zone => {
                    let unknown = Flaw(&UNKNOWN_AIRPORT, Some(Airport));
                    let [earlier, later] = clocks.instants(airport, at).ok_or(unknown)?;
                    // When the clocks go back, the rows pass through the same hour twice.
                    let is_repeat = earlier != later && !repeated_times.insert((airport, earlier));
                    let time = if is_repeat { later } else { earlier };
                    (time, Some(at.0 - time.0))
                }
                Some(Moment::Day(at) | Moment::Local(at)) => (Time(at.0), Some(0)),
                _ => return Err(Flaw(&BAD_TIME, Some(Period))),
            };
            rows.push(Total { time, utc_offset: utc_offset.map(|it| it as i16), airport, value });
            Ok(())
        })?;
        periods::align(&mut rows, &mut clocks, has_zone);
        Ok((values.into_name(), rows))
    }
}

/// The length of a period: the commonest gap between `times`, which all must be in step with.
fn step(times: &[Time]) -> Result<Minutes> {
    let mut gaps = BTreeMap::new();
    times.windows(2).for_each(|pair| *gaps.entry(pair[1] - pair[0]).or_insert(0) += 1);
    let commonest = gaps.iter().rev().max_by_key(|(_, count)| **count).map(|(gap, _)| *gap);
    let step = commonest.context("there is only one period; a series needs at least two")?;
    if let Some(pair) = times.windows(2).find(|pair| (pair[1] - pair[0]).0 % step.0 != 0) {
        bail!(
            "the time step is uneven: most periods are {} minutes apart, but {} follows {}; \
             give every row the start of a period of one length",
            step.0,
            Iso::new(pair[1]),
            Iso::new(pair[0])
        );
    }
    Ok(step)
}

fn grid(name: String, mut rows: Vec<Total>) -> Result<Series> {
    let get_key = |row: &Total| (row.time, row.airport);
    rows.sort_by_key(get_key);
    if let Some(pair) = rows.windows(2).find(|it| get_key(&it[0]) == get_key(&it[1])) {
        bail!(
            "there are duplicate rows for {} at {} ({} and {}); keep one row for each airport and period",
            pair[0].airport,
            Iso::new(pair[0].time),
            pair[0].value,
            pair[1].value
        );
    }
    let mut times: Vec<_> = rows.iter().map(|row| row.time).collect();
    times.dedup();
    let step = step(&times)?;
    let airports = Vec::from_iter(BTreeSet::from_iter(rows.iter().map(|row| row.airport)));
    let (start, last) = (times[0], times[times.len() - 1]);
    let period = |time: Time| ((time - start).0 / step.0) as usize;
    let size = (period(last) + 1).saturating_mul(airports.len());
    ensure!(
        size <= MAX_VALUES,
        "from {} to {} there are {size} periods times airports, past the limit of {MAX_VALUES}; \
         look for a mistyped date",
        Iso::new(start),
        Iso::new(last)
    );
    let mut values = vec![f32::NAN; size];
    for Total { time, airport, value, .. } in rows {
        values[period(time) * airports.len() + airports.partition_point(|&it| it < airport)] =
            value;
    }
    let dates_only = times.iter().all(|time| time.0 % DAY == 0);
    Ok(Series { name, airports, start, step, dates_only, values })
}

/// Reads a table of time, airport and one value, and says on standard error what it read.
pub fn series(path: &Path, options: &Options) -> Result<Series> {
    let source = source::find_one(path)?;
    let ((name, rows), tally) = Totals(options.airports()?).source(&source, options)?;
    let coverage = Coverage::of(rows.iter().map(|row| (row.time, [row.airport])));
    tally.say(rows.len(), "total", slice::from_ref(&source), &format!(", {coverage}"))?;
    grid(name, rows).context(source.name)
}

struct Routes(Airports);

impl Read for Routes {
    type Field = RouteField;
    type Output = BTreeMap<(Code, Code), f32>;
    const KIND: &'static Kind<RouteField> = &Kind {
        name: "routes",
        layouts: &[&Layout {
            name: "routes",
            columns: &[
                (RouteField::Origin, "from source origin_airport 出发机场"),
                (RouteField::Dest, "to destination target destination_airport 到达机场"),
                (RouteField::Flights, "count weight"),
            ],
            ..Layout::PLAIN
        }],
        signature: None,
    };

    fn map(options: &Options) -> &ColumnMap {
        &options.routes
    }

    fn table(&self, mut reader: Reader<RouteField>) -> Result<Self::Output> {
        use RouteField::*;
        const NO_COUNT: Reason =
            Reason(Outcome::Skip, "the count of flights is missing or negative");
        reader.columns.require(Origin, "from")?;
        reader.columns.require(Dest, "to, destination")?;
        let mut counts =
            ValueColumn::bind(&mut reader.columns, [Flights, Unnamed2, Unnamed3, Unnamed4])?;
        let mut routes = BTreeMap::new();
        reader.for_each(|row| {
            let route = (row.airport(Origin, &self.0)?, row.airport(Dest, &self.0)?);
            let count = counts.read_number(row)?.filter(|&count| count >= 0.0);
            *routes.entry(route).or_default() +=
                count.ok_or(Flaw(&NO_COUNT, Some(counts.get_field())))? as f32;
            Ok(())
        })?;
        Ok(routes)
    }
}

/// Reads a table of origin, destination and number of flights, sorted. A route's rows are added up.
pub fn routes(path: &Path, options: &Options) -> Result<Vec<(Code, Code, f32)>> {
    let source = source::find_one(path)?;
    let (routes, tally) = Routes(options.airports()?).source(&source, options)?;
    tally.say(routes.len(), "route", &[source], "")?;
    Ok(routes.into_iter().map(|((origin, dest), count)| (origin, dest, count)).collect())
}
