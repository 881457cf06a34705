//! Converts the rows of any weather layout to reports. A reading that a row's columns lack is taken
//! from its METAR text, if it has one.

use super::calendar::Calendar;
use super::layouts::{self, WeatherField, WeatherField::*};
use super::metar::{self, EMPTY, FORECAST, Metar};
use super::stations::{self, OTHER_STATION};
use super::times::{self, TimeResolver, has_derived_gust};
use super::values::{IMPOSSIBLE, READINGS, Values};
use super::{Publisher, Report, Row, columns, count_readings, noaa};
use crate::airports::Airports;
use crate::read::reader::Reader;
use crate::read::report::{Outcome, Reason};
use crate::read::row::Flaw;
use crate::read::{Options, Unit};
use crate::records::Observation;
use anyhow::Result;
use offblock_airport::{Code, Time};
use std::collections::HashMap;

const SUMMARY: Reason =
    Reason(Outcome::PassOver, "a summary or a synoptic report, not an airport's own");

/// Whether `report_type` is a daily or monthly summary, or a SYNOP. GHCNh appends the source.
fn is_summary(report_type: &[u8]) -> bool {
    ["SOD", "SOM", "FM-12", "FM12"].iter().any(|prefix| {
        report_type.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix.as_bytes()))
    })
}

/// Reads the rows of one table.
struct RowReader<'a> {
    airports: &'a Airports,
    publisher: Publisher,
    times: TimeResolver<'a>,
    /// The airports of the station ids that are already resolved.
    airports_by_station: HashMap<Vec<u8>, Code>,
    is_metric: Option<bool>,
    reports: Vec<Report>,
}

impl RowReader<'_> {
    /// The airport of `row`. The ICAO code in its METAR takes precedence over its station id.
    fn find_airport(
        &mut self,
        row: &Row,
        icao: Option<[u8; 4]>,
    ) -> Result<Code, Flaw<WeatherField>> {
        let station = row.cell(Airport);
        let reported = icao.and_then(|icao| self.airports.find(icao));
        let is_faa_id = icao.is_some_and(|icao| station.eq_ignore_ascii_case(&icao[1..]));
        let has_iata_codes = matches!(self.publisher, Publisher::Other | Publisher::Nycflights);
        if icao.is_none()
            && has_iata_codes
            && let Ok(airport) = row.airport(Airport, self.airports)
        {
            return Ok(self.airports_by_station.get(station).copied().unwrap_or(airport));
        }
        if let Some(&airport) = self.airports_by_station.get(station) {
            return Ok(reported.unwrap_or(airport));
        }
        let find_by_id = || match row.airport(Airport, self.airports) {
            Ok(airport) if station.len() != 3 || (has_iata_codes && !is_faa_id) => Ok(airport),
            _ => {
                let by_call_sign = stations::find_airport(row.cell(CallSign), self.airports);
                by_call_sign.or_else(|reason| {
                    match stations::find_airport(station, self.airports) {
                        Err(_) if icao.is_some() || *reason == OTHER_STATION => Err(&OTHER_STATION),
                        result => result,
                    }
                })
            }
        };
        let airport = reported.map_or_else(find_by_id, Ok).map_err(|it| Flaw(it, Some(Airport)))?;
        if !station.is_empty() {
            self.airports_by_station.insert(station.into(), airport);
        }
        Ok(airport)
    }

    fn read_values(&mut self, row: &Row, metar: Option<&Metar>) -> Values {
        let mut values = match self.publisher {
            Publisher::Lcd => noaa::read_lcd_values(row, &mut self.is_metric),
            Publisher::Isd => noaa::read_isd_values(row),
            Publisher::Ghcnh => noaa::read_ghcnh_values(row),
            _ => columns::read_values(row, &[]),
        };
        match self.publisher {
            Publisher::Nycflights if has_derived_gust(row) => values[Gust] = None,
            // The codes are derived from the METAR, and are less specific.
            Publisher::Isd | Publisher::Ghcnh if metar.is_none() => {
                noaa::add_coded_phenomena(row, &mut values);
            }
            Publisher::Other => noaa::add_sky_layers(row, Unit::Feet, &mut values),
            _ => {}
        }
        metar.inspect(|metar| values.fill(&metar.values));
        values
    }

    fn add_report(&mut self, observation: Observation, revision: u8) {
        self.reports.push(Report::new(observation, revision, self.reports.len()));
    }

    /// Adds a report that shares its cell with the report of the row at `row_time`.
    fn add_extra_report(&mut self, metar: &Metar, row_time: Time) -> Option<()> {
        let (station, issued) = metar.origin?;
        let airport = self.airports.find(station)?;
        let at = issued.resolve_near(row_time)?;
        let (weather, _) = metar.values.finish(true);
        (count_readings(&weather) > 0)
            .then(|| self.add_report(Observation { at, airport, weather }, metar.revision))
    }

    fn read_row(&mut self, row: &Row) -> Result<(), Flaw<WeatherField>> {
        if is_summary(row.cell(ReportType)) {
            return Err(Flaw(&SUMMARY, Some(ReportType)));
        }
        let decoded = row.text(Metar).map(metar::parse_reports).unwrap_or_default();
        // A cell can hold several reports. The row's columns describe the one with the row's time.
        let has_row_time = |metar: &&Metar| {
            metar.origin.is_some_and(|(_, issued)| times::matches_row_time(row, issued))
        };
        let matching = decoded.iter().flatten().find(|it| decoded.len() > 1 && has_row_time(it));
        let metar = matching.or_else(|| decoded.iter().flatten().next());
        let text_error =
            decoded.first().and_then(|it| it.as_ref().err()).filter(|_| metar.is_none());
        if let Some(&reason) = text_error
            && (*reason == FORECAST || !(row.columns.has(ObservedAt) || row.columns.has(Hour)))
        {
            return Err(Flaw(reason, Some(Metar)));
        }
        let origin = metar.and_then(|metar| metar.origin);
        let airport = self.find_airport(row, origin.map(|(station, _)| station))?;
        let at = self.times.resolve(row, airport, origin.map(|(_, issued)| issued))?;
        let values = self.read_values(row, metar);
        let is_gauge_total = matches!(self.publisher, Publisher::Isd | Publisher::Ghcnh)
            && values[Precipitation].is_some()
            && READINGS.iter().all(|it| it.0 == Precipitation || values[it.0].is_none());
        if is_gauge_total {
            return Err(Flaw(&SUMMARY, Some(ReportType)));
        }
        let (weather, impossible) = values.finish(!row.columns.has(Humidity));
        // `ingest` can write a row without readings, and its output must read back unchanged.
        let may_be_empty = self.publisher == Publisher::Other && !row.columns.has(Metar);
        if impossible.is_some() {
            row.remark(&IMPOSSIBLE, impossible);
        } else if count_readings(&weather) == 0 && !may_be_empty {
            let reason = text_error.filter(|_| !self.publisher.is_noaa());
            return Err(Flaw(reason.copied().unwrap_or(&EMPTY), None));
        }
        self.add_report(Observation { at, airport, weather }, metar.map_or(0, |it| it.revision));
        let is_extra = |other: &&Metar| metar.is_some_and(|own| !std::ptr::eq(own, *other));
        for extra in decoded.iter().flatten().filter(is_extra) {
            self.add_extra_report(extra, at);
        }
        Ok(())
    }
}

/// Binds the columns of a nycflights13 table without `time_hour`, if `reader` has such a table.
fn bind_date_parts(reader: &mut Reader<WeatherField>, options: &Options) -> Result<()> {
    let (layout, columns) =
        layouts::NYCFLIGHTS_DATE_PARTS.bind(&reader.columns.header, &options.weather)?;
    if [Airport, Year, Month, Day, Hour].into_iter().all(|field| columns.has(field)) {
        reader.layout = layout;
        reader.columns = columns;
    }
    Ok(())
}

/// Reads every row of the table in `reader`.
pub fn read(
    mut reader: Reader<WeatherField>,
    airports: &Airports,
    options: &Options,
) -> Result<Vec<Report>> {
    if !reader.columns.has(Airport) && !reader.columns.has(ObservedAt) {
        bind_date_parts(&mut reader, options)?;
    }
    let columns = &reader.columns;
    if !columns.has(Metar) {
        if ![Year, Month, Day, Hour].into_iter().all(|field| columns.has(field)) {
            columns.require(ObservedAt, "valid, time_hour, DATE")?;
        }
        if !columns.has(CallSign) {
            columns.require(Airport, "station, origin")?;
        }
        if !READINGS.iter().any(|it| columns.has(it.0)) {
            columns.require(Temperature, "or any other reading, or a METAR report")?;
        }
    }
    let publisher = Publisher::from_layout(reader.layout);
    let times = TimeResolver {
        publisher,
        clocks: reader.clocks(airports),
        has_zone: reader.has_zone(),
        has_user_zone: options.weather.zone.is_some(),
        calendar: Calendar::new(options)?,
        download_offset: None,
        latest_times: HashMap::new(),
    };
    let mut rows = RowReader {
        airports,
        publisher,
        times,
        airports_by_station: HashMap::new(),
        is_metric: None,
        reports: Vec::new(),
    };
    reader.for_each(|row| rows.read_row(row))?;
    Ok(rows.reports)
}
