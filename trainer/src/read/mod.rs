//! Reads the files that people have. A `source` yields a `table`, a `layout` names its columns,
//! the `reader` walks each `row`, and `flights`, `weather` and `series` turn rows into records.

mod binding;
mod cell;
mod clocks;
mod evidence;
mod flights;
#[cfg_attr(not(feature = "formats"), path = "formats/absent.rs")]
mod formats;
mod layout;
mod limits;
mod moment;
mod options;
mod reader;
mod report;
mod row;
mod rows;
mod series;
mod source;
mod spelling;
mod table;
mod units;
mod weather;

pub use flights::{Tails, carrier, flight_name, registration};
pub use moment::date;
pub use options::{ColumnMap, DateOrder, Decimal, Options};
pub use rows::{Rows, rows};
pub use series::{Series, routes, series};
pub use units::Unit;
pub use weather::{metar, present_weather, readings, weather};

use crate::records::History;
use anyhow::{Result, bail, ensure};
use offblock_airport::Minutes;
use report::Coverage;
use std::path::PathBuf;

/// Reads flights and the weather that goes with them, and says on standard error what it read.
/// The result is sorted, holds no record twice, and does not depend on the order of the files.
pub fn history(flights: &[PathBuf], weather: &[PathBuf], options: &Options) -> Result<History> {
    ensure!(!flights.is_empty(), "no flights were given; name their files with --flights");
    let (history, _, flown) = flights::read(flights, options, false)?;
    if weather.is_empty() {
        return Ok(history);
    }
    let weather = self::weather(weather, options)?;
    let period = flown.first - Minutes::DAY..=flown.last + Minutes::DAY;
    let matches = weather.iter().any(|it| flown.has(it.airport) && period.contains(&it.at));
    if !matches {
        let observed = Coverage::of(weather.iter().map(|it| (it.at, [it.airport])));
        bail!(
            "the weather matches none of the flights: the flights are {flown}, and the weather is \
             {observed}; give weather for the same airports and days, or leave --weather out"
        );
    }
    Ok(History { weather, ..history })
}

/// Reads flights as [`history`] does, and also how their tail numbers are written.
pub fn flights_and_tails(paths: &[PathBuf], options: &Options) -> Result<(History, Tails)> {
    flights::read(paths, options, true).map(|(flights, tails, _)| (flights, tails))
}
