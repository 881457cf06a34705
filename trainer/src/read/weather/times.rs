//! Resolves the time of each row of a weather table to UTC.

use super::calendar::Calendar;
use super::columns::parse_reading;
use super::heading::IssueTime;
use super::layouts::WeatherField::{self, *};
use super::{Publisher, Row};
use crate::read::clocks::Clocks;
use crate::read::moment::{self, Moment};
use crate::read::report::{Outcome, Reason};
use crate::read::row::{BAD_TIME, Flaw, UNKNOWN_AIRPORT};
use offblock_airport::{Code, LocalTime, Minutes, Time};
use std::collections::HashMap;

const NO_ZONE: Reason = Reason(
    Outcome::Stop,
    "a time has no UTC offset, and the layout does not say its zone; \
     give --weather-zone local (each airport's own), UTC, or a zone's name",
);
const NO_FAMILY_ZONE: Reason = Reason(
    Outcome::Stop,
    "the hours have no UTC offset, and tables of this layout differ; give --weather-zone UTC \
     for one made by anyflights, or --weather-zone local for one made like nycflights13",
);
const SHIFTED_TIME_HOUR: Reason = Reason(
    Outcome::Stop,
    "time_hour contradicts hour: anyflights writes hour in UTC, and shifts time_hour by the \
     offset of the computer's zone; remove the time_hour column and give --weather-zone UTC",
);

/// Whether `wind_gust` is `wind_speed` converted from knots to mph a second time. anyflights writes
/// that in place of the observed gust.
pub fn has_derived_gust(row: &Row) -> bool {
    const MPH_PER_KNOT: f64 = 1.15078;
    let Some(gust) = parse_reading(row, Gust) else { return false };
    // An observed gust of 23 kt in a wind of 20 kt is 0.018 mph from the derived one.
    parse_reading(row, Wind)
        .is_some_and(|wind| wind > 0.0 && (wind * MPH_PER_KNOT - gust).abs() < 0.006)
}

/// The row's date and time, from one column, from a date and a time of day, or from five numbers.
fn parse_moment(row: &Row) -> Result<Option<Moment>, Flaw<WeatherField>> {
    let moment = row.moment(ObservedAt)?;
    if let Some(Moment::Clock(minutes)) = moment
        && let Some(Moment::Day(day)) = row.moment(Date)?
    {
        return Ok(Some(Moment::Local(LocalTime(day.0 + minutes))));
    }
    if moment.is_some() || row.columns.has(ObservedAt) || !row.columns.has(Hour) {
        return Ok(moment);
    }
    let parse_part = |field, max: f64| {
        let part =
            parse_reading(row, field).filter(|it| (0.0..=max).contains(it) && it.fract() == 0.0);
        part.map(|it| it as i64).ok_or(Flaw(&BAD_TIME, Some(field)))
    };
    let day = moment::midnight(
        parse_part(Year, 9999.0)?,
        parse_part(Month, 12.0)?,
        parse_part(Day, 31.0)?,
    );
    let day = day.ok_or(Flaw(&BAD_TIME, Some(Day)))?;
    let minute = if row.columns.has(Minute) { parse_part(Minute, 59.0)? } else { 0 };
    let minute_of_day = parse_part(Hour, 24.0)? * 60 + minute;
    Ok(Some(Moment::Local(LocalTime(day.0 + minute_of_day as i32))))
}

/// Whether `issued` is the time of `row`, read as UTC.
pub fn matches_row_time(row: &Row, issued: IssueTime) -> bool {
    let time = match parse_moment(row) {
        Ok(Some(Moment::Instant(at))) => at,
        Ok(Some(Moment::Local(at))) => Time(at.0),
        _ => return false,
    };
    issued.resolve_near(time) == Some(time)
}

/// Whether a row is from the nycflights13 package itself, whose hours are local.
fn is_nycflights13(row: &Row, airport: Code, local: LocalTime) -> bool {
    ["EWR", "JFK", "LGA"].map(Code::new).contains(&Some(airport))
        && crate::calendar::date(local.day()).year() == 2013
        && !has_derived_gust(row)
}

/// The state that resolving the times of one table needs.
pub struct TimeResolver<'a> {
    pub publisher: Publisher,
    pub clocks: Clocks<'a>,
    /// Whether the user or the layout gives the zone of times without an offset.
    pub has_zone: bool,
    pub has_user_zone: bool,
    pub calendar: Calendar,
    /// The table's offset from UTC in minutes, as its latest METAR showed it.
    pub download_offset: Option<i32>,
    pub latest_times: HashMap<Code, Time>,
}

impl TimeResolver<'_> {
    /// The instant at which the observation in `row` is known. `issued` is the time in its METAR.
    pub fn resolve(
        &mut self,
        row: &Row,
        airport: Code,
        issued: Option<IssueTime>,
    ) -> Result<Time, Flaw<WeatherField>> {
        let flaw = |reason| Flaw(reason, Some(ObservedAt));
        let moment = parse_moment(row)?;
        if self.publisher == Publisher::Nycflights {
            // A row holds the report made near the end of its hour.
            return Ok(self.resolve_hour(row, airport, moment)? + Minutes::HOUR);
        }
        let local = match (moment, issued) {
            (Some(Moment::Instant(at)), _) => return Ok(at),
            (None, Some(issued)) => return self.calendar.resolve(airport, issued).map_err(flaw),
            (Some(Moment::Day(day)), Some(issued)) => {
                return issued.resolve_near(Time(day.0)).ok_or(flaw(&BAD_TIME));
            }
            (Some(Moment::Local(at) | Moment::Day(at)), _) => at,
            _ => return Err(flaw(&BAD_TIME)),
        };
        if !self.publisher.is_noaa() {
            // A report's own time is in UTC, whatever zone the table was downloaded in.
            let own_time = issued.and_then(|issued| issued.resolve_near(Time(local.0)));
            let offset = own_time.map(|at| local.0 - at.0);
            if let Some(offset) = offset.filter(|it| it % 15 == 0 && it.abs() <= 14 * 60) {
                self.download_offset = Some(offset);
                return Ok(Time(local.0 - offset));
            }
            if self.publisher == Publisher::Mesonet
                && !self.has_user_zone
                && let Some(offset) = self.download_offset
            {
                return Ok(Time(local.0 - offset));
            }
        }
        if !self.has_zone {
            return Err(flaw(&NO_ZONE));
        }
        self.convert_local(airport, local)
    }

    /// The start of the hour of a row of the nycflights13 family.
    fn resolve_hour(
        &mut self,
        row: &Row,
        airport: Code,
        moment: Option<Moment>,
    ) -> Result<Time, Flaw<WeatherField>> {
        let flaw = |reason| Flaw(reason, Some(ObservedAt));
        let differs_from_hour_column = |minutes| {
            parse_reading(row, Hour).is_some_and(|it| it != f64::from(LocalTime(minutes).hour()))
        };
        let at = match moment {
            Some(Moment::Instant(at)) => at,
            Some(Moment::Local(local) | Moment::Day(local)) if self.has_zone => {
                return self.convert_local(airport, local);
            }
            // `time_hour` was converted to UTC, and then lost its suffix.
            Some(Moment::Local(at) | Moment::Day(at)) if differs_from_hour_column(at.0) => {
                Time(at.0)
            }
            Some(Moment::Local(local) | Moment::Day(local)) => {
                if !(row.columns.has(Hour) && is_nycflights13(row, airport, local)) {
                    return Err(flaw(&NO_FAMILY_ZONE));
                }
                return self.convert_local(airport, local);
            }
            _ => return Err(flaw(&BAD_TIME)),
        };
        if has_derived_gust(row) && differs_from_hour_column(at.0) {
            return Err(flaw(&SHIFTED_TIME_HOUR));
        }
        Ok(at)
    }

    fn convert_local(
        &mut self,
        airport: Code,
        local: LocalTime,
    ) -> Result<Time, Flaw<WeatherField>> {
        let unknown = Flaw(&UNKNOWN_AIRPORT, Some(Airport));
        let [earlier, later] = self.clocks.instants(airport, local).ok_or(unknown)?;
        // When the clocks go back, the rows pass through the same hour twice.
        let latest = self.latest_times.entry(airport).or_default();
        *latest = if (earlier..later).contains(latest) { later } else { earlier };
        Ok(*latest)
    }
}
