//! Reads weather observations from a `table` of any layout or from a raw METAR `bulletin`, and
//! keeps one for each airport and minute.

mod bulletin;
mod calendar;
mod columns;
mod groups;
mod heading;
mod layouts;
mod metar;
mod noaa;
mod stations;
mod table;
mod times;
mod values;

pub use values::{present_weather, readings};

use super::layout::{Kind, Layout};
use super::reader::{Read, Reader};
use super::report::{Coverage, Tally};
use super::source;
use super::table::Text;
use super::{ColumnMap, Options};
use crate::airports::Airports;
use crate::records::Observation;
use anyhow::{Context, Result, bail, ensure};
use layouts::WeatherField;
use offblock_airport::{Time, Weather};
use rayon::slice::ParallelSliceMut;
use std::path::PathBuf;

type Row<'a> = super::row::Row<'a, WeatherField>;

/// The source of a table, which determines its station ids, times and encodings.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Publisher {
    Mesonet,
    Nycflights,
    Lcd,
    Isd,
    Ghcnh,
    /// Our own layout, a column of METARs, or a recipe's column map.
    Other,
}

impl Publisher {
    fn from_layout(layout: &Layout<WeatherField>) -> Self {
        let publishers = [
            (layouts::MESONET.name, Self::Mesonet),
            (layouts::NYCFLIGHTS.name, Self::Nycflights),
            (layouts::LCD.name, Self::Lcd),
            (layouts::ISD.name, Self::Isd),
            (layouts::GHCNH.name, Self::Ghcnh),
        ];
        publishers.into_iter().find(|it| it.0 == layout.name).map_or(Self::Other, |it| it.1)
    }

    fn is_noaa(self) -> bool {
        matches!(self, Self::Lcd | Self::Isd | Self::Ghcnh)
    }
}

/// An observation, and its priority among those of the same airport and minute.
struct Report {
    observation: Observation,
    /// 0 for an original report. A correction has its revision and then its index in the file.
    priority: u32,
}

impl Report {
    fn new(observation: Observation, revision: u8, index: usize) -> Self {
        const INDEX_BITS: u32 = 27;
        let index = index.min((1 << INDEX_BITS) - 1) as u32;
        let priority = if revision == 0 { 0 } else { u32::from(revision) << INDEX_BITS | index };
        Self { observation, priority }
    }
}

/// The number of readings in `weather`. The phenomena count as one.
fn count_readings(weather: &Weather) -> usize {
    readings(weather).iter().filter(|it| !it.is_nan()).count()
        + usize::from(weather.phenomena.0 != 0)
}

struct Reports<'a> {
    airports: Airports,
    options: &'a Options,
}

impl Read for Reports<'_> {
    type Field = WeatherField;
    type Output = Vec<Report>;
    const KIND: &'static Kind<WeatherField> = &layouts::WEATHER;

    fn map(options: &Options) -> &ColumnMap {
        &options.weather
    }

    fn table(&self, reader: Reader<WeatherField>) -> Result<Self::Output> {
        table::read(reader, &self.airports, self.options)
    }

    fn free_text(&self, text: Text, name: &str, tally: &mut Tally) -> Result<Option<Self::Output>> {
        let is_raw = bulletin::is_raw(&text);
        is_raw.then(|| bulletin::read(text, name, &self.airports, self.options, tally)).transpose()
    }
}

/// Reads weather reports, sorted by time and airport, and says on standard error what it read.
/// Of several reports for one airport and minute, the last correction is kept; without a
/// correction, the report with the most readings.
pub fn weather(paths: &[PathBuf], options: &Options) -> Result<Vec<Observation>> {
    let (sources, mut reports) = (source::find(paths)?, Vec::new());
    let reader = Reports { airports: options.airports()?, options };
    let tally = reader.all(&sources, options, |mut more| reports.append(&mut more))?;
    let get_key = |it: &Report| (it.observation.at, it.observation.airport);
    let get_rank = |it: &Report| {
        let weather = it.observation.weather;
        (it.priority, count_readings(&weather), bytemuck::cast::<_, [u32; 11]>(weather))
    };
    reports.par_sort_unstable_by(|a, b| {
        get_key(a).cmp(&get_key(b)).then_with(|| get_rank(b).cmp(&get_rank(a)))
    });
    reports.dedup_by_key(|report| get_key(report));
    let mut observations: Vec<_> = reports.into_iter().map(|it| it.observation).collect();
    observations.shrink_to_fit();
    let coverage = Coverage::of(observations.iter().map(|it| (it.at, [it.airport])));
    tally.say(observations.len(), "weather report", &sources, &format!(", {coverage}"))?;
    Ok(observations)
}

/// Decodes one raw METAR that was received at about `now`.
pub fn metar(text: &str, now: Time, airports: &Airports) -> Result<Observation> {
    let (values, (station, issued)) = match metar::parse_reports(text.as_bytes()).first() {
        Some(Ok(metar::Metar { origin: Some(origin), values, .. })) => (*values, *origin),
        Some(Err(reason)) if **reason == metar::FORECAST => bail!("the report is {}", reason.1),
        _ => bail!("the report is not a METAR, such as KJFK 071451Z 18012KT 10SM 24/18 A3002"),
    };
    let airport = airports.find(station).context("the report's station is no airport")?;
    let at = issued.resolve_near(now).context("the report's day is not within two days of now")?;
    let (weather, _) = values.finish(true);
    ensure!(count_readings(&weather) > 0, "the report has no readings");
    Ok(Observation { at, airport, weather })
}
