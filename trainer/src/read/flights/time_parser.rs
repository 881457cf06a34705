//! Parses the time cells of a flight table into clock times, local times and instants. Resolves
//! the forms that need the row's date or the rest of the file, such as `09:45+1` and bare dates.

use super::layouts::FlightField::{self, *};
use super::zone_usage::{UtcMarker, ZoneUsage};
use super::{Result, Row};
use crate::read::cell::whole_number;
use crate::read::clocks::Clocks;
use crate::read::evidence::{Evidence, Property};
use crate::read::moment::{self, DAY, Moment};
use crate::read::report::{Outcome, Reason};
use crate::read::row::{BAD_TIME, Flaw};
use crate::read::spelling::Spelling;
use crate::read::{DateOrder, Options};
use offblock_airport::{Code, LocalTime, Minutes, Time};

const NO_DATE: Reason = Reason(
    Outcome::Stop,
    "times of day need a date, and there is no column for one (FL_DATE, or year, month and day); \
     if it has another name, give that in a --recipe: [data.flights.columns] date = \"its name\"",
);
const NO_ZONE: Reason = Reason(
    Outcome::Stop,
    "a time has no UTC offset, and the layout does not say its zone; \
     give --flight-zone local (each airport's own), UTC, or a zone's name",
);
const OFFSET_OVERRIDDEN: Reason = Reason(
    Outcome::Keep,
    "every UTC offset is +00:00, so the times were read in the zone that --flight-zone or the \
     recipe gives",
);
pub const PLACEHOLDER_TIME: Reason =
    Reason(Outcome::Keep, "a zero that stands for a missing time was not used");

/// The length of `YYYY-MM-DD`.
const ISO_DATE_LENGTH: usize = 10;

/// Where the zone of a table's timestamps comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ZoneSource {
    Unknown,
    Layout,
    User,
}

/// Compares the date column with scheduled departures, for as long as these all have one date.
#[derive(Default)]
struct DateComparison {
    timestamp_day: Option<i32>,
    has_several_timestamp_days: bool,
    first_flight_day: Option<i32>,
    has_several_flight_days: bool,
    row_count: u64,
    mismatch_count: u64,
}

/// Parses the time cells of one table. [`Self::begin_row`] comes first for each row.
pub struct TimeParser<'a> {
    pub clocks: Clocks<'a>,
    pub zone_usage: ZoneUsage,
    zone_source: ZoneSource,
    /// The last date cell and its value: rows come in runs of one date.
    last_date: (Vec<u8>, Option<Moment>),
    date_comparison: DateComparison,
    /// The current row's origin.
    origin: Code,
    /// The current row's scheduled departure.
    departure: Option<Moment>,
}

fn has_date_parts(row: &Row) -> bool {
    [Year, Month, Day].into_iter().all(|field| row.columns.has(field))
}

fn has_date(row: &Row) -> bool {
    row.columns.has(Date) || has_date_parts(row)
}

#[inline]
fn parse_date_part(row: &Row, field: FlightField) -> Option<i64> {
    match whole_number(row.cell(field), row.spelling) {
        Some(number) => Some(number as i64).filter(|&whole| whole as f64 == number),
        None if field == Month => moment::month_named(row.cell(field)),
        None => None,
    }
}

#[inline]
fn parse_date_parts(row: &Row) -> Option<LocalTime> {
    let parse = |field| parse_date_part(row, field);
    moment::midnight(parse(Year)?, parse(Month)?, parse(Day)?)
}

fn get_local_property(field: FlightField) -> Property {
    match field {
        ScheduledDeparture => Property::LocalScheduledDepartures,
        ActualDeparture => Property::LocalActualDepartures,
        ScheduledArrival => Property::LocalScheduledArrivals,
        ActualArrival => Property::LocalActualArrivals,
        _ => Property::LocalEstimates,
    }
}

fn get_distinct_property(field: FlightField) -> Option<Property> {
    match field {
        ScheduledArrival => Some(Property::DistinctScheduledDates),
        ActualDeparture | ActualArrival => Some(Property::DistinctActualDates),
        _ => None,
    }
}

impl<'a> TimeParser<'a> {
    pub fn new(clocks: Clocks<'a>, zone_source: ZoneSource) -> Self {
        Self {
            clocks,
            zone_usage: ZoneUsage::default(),
            zone_source,
            last_date: (Vec::new(), None),
            date_comparison: DateComparison::default(),
            origin: Code::NONE,
            departure: None,
        }
    }

    /// Parses the row's scheduled departure, which its other cells are relative to.
    #[inline(always)]
    pub fn begin_row(&mut self, row: &Row, origin: Code) -> Result<Option<Moment>> {
        self.origin = origin;
        self.departure = None;
        self.departure = self.parse_time(row, ScheduledDeparture, origin)?;
        Ok(self.departure)
    }

    /// Parses `field`, a time at `airport`. The result is never [`Moment::Day`].
    #[inline(always)]
    pub fn parse_time(
        &mut self,
        row: &Row,
        field: FlightField,
        airport: Code,
    ) -> Result<Option<Moment>> {
        match row.moment(field) {
            Ok(None) => Ok(None),
            // Among Unix times, zero is the epoch.
            Ok(Some(Moment::Clock(0)))
                if matches!(self.departure, Some(Moment::Instant(_)))
                    && !row.cell(field).contains(&b':') =>
            {
                Ok(None)
            }
            Ok(clock @ Some(Moment::Clock(_))) => Ok(clock),
            Ok(Some(Moment::Instant(at))) => Ok(Some(self.check_instant(row, field, airport, at))),
            Ok(Some(Moment::Local(at))) => self.check_local_time(row, field, at).map(Some),
            Ok(Some(Moment::Day(day))) => self.expand_bare_date(row, field, day).map(Some),
            Err(flaw) => self.parse_other_form(row, field, flaw),
        }
    }

    /// Whether `field` has the scheduled departure's date in every row of the file.
    pub fn has_departure_date(&self, row: &Row, field: FlightField) -> bool {
        matches!(self.departure, Some(Moment::Local(_) | Moment::Instant(_)))
            && get_distinct_property(field).is_some_and(|it| !row.spelling.evidence.has(it))
    }

    #[inline]
    fn record_distinct_date(&self, row: &Row, field: FlightField, moment: Moment) {
        let evidence = &row.spelling.evidence;
        let Some(property) = get_distinct_property(field).filter(|&it| !evidence.is_recorded(it))
        else {
            return;
        };
        let get_date = |field| row.cell(field).get(..ISO_DATE_LENGTH);
        let is_same_date = match (self.departure, moment) {
            (Some(Moment::Local(departure)), Moment::Local(at)) => departure.day() == at.day(),
            _ => get_date(field) == get_date(ScheduledDeparture),
        };
        if !is_same_date {
            evidence.record(property);
        }
    }

    #[inline]
    fn check_instant(&mut self, row: &Row, field: FlightField, airport: Code, at: Time) -> Moment {
        self.record_distinct_date(row, field, Moment::Instant(at));
        if self.zone_source == ZoneSource::User && field != EstimatedAt {
            self.apply_user_zone(row, field, airport, at)
        } else {
            Moment::Instant(at)
        }
    }

    /// Some publishers append `+00:00` to local times. The user's zone overrides that offset.
    fn apply_user_zone(
        &mut self,
        row: &Row,
        field: FlightField,
        airport: Code,
        at: Time,
    ) -> Moment {
        let evidence = &row.spelling.evidence;
        let local = LocalTime(at.0);
        let is_affected = self.clocks.instants(airport, local) != Some([at; 2]);
        match UtcMarker::parse(row.cell(field)) {
            UtcMarker::ZeroOffset if !evidence.has(Property::NonUtcTimestamps) => {
                if is_affected {
                    self.zone_usage.has_overridden_offsets = true;
                    row.remark(&OFFSET_OVERRIDDEN, Some(field));
                }
                return Moment::Local(local);
            }
            UtcMarker::Name => self.zone_usage.has_utc_names |= is_affected,
            UtcMarker::OtherOffset => {
                self.zone_usage.has_other_offsets = true;
                evidence.record(Property::NonUtcTimestamps);
            }
            UtcMarker::ZeroOffset | UtcMarker::Authoritative => {}
        }
        Moment::Instant(at)
    }

    fn check_local_time(&mut self, row: &Row, field: FlightField, at: LocalTime) -> Result<Moment> {
        let evidence = &row.spelling.evidence;
        if evidence.has(Property::PlaceholderDate) {
            return Ok(Moment::Clock(at.minute_of_day()));
        }
        if self.zone_source == ZoneSource::Unknown {
            return Err(Flaw(&NO_ZONE, Some(field)));
        }
        self.zone_usage.has_local_times = true;
        evidence.record(Property::NonUtcTimestamps);
        evidence.record(get_local_property(field));
        self.record_distinct_date(row, field, Moment::Local(at));
        if field == ScheduledDeparture && !self.date_comparison.has_several_timestamp_days {
            self.date_comparison.add_row(row, at.day());
        }
        Ok(Moment::Local(at))
    }

    /// R omits the time of a timestamp at midnight. A column of nothing but dates has no times.
    #[cold]
    fn expand_bare_date(
        &mut self,
        row: &Row,
        field: FlightField,
        day: LocalTime,
    ) -> Result<Moment> {
        if !row.spelling.evidence.has(get_local_property(field)) {
            return Err(Flaw(&BAD_TIME, Some(field)));
        }
        match self.departure {
            // This may also be the flight's date joined to an empty time.
            Some(Moment::Local(departure)) if departure.day() == day.day() => Ok(Moment::Clock(0)),
            _ => self.check_local_time(row, field, day),
        }
    }

    /// Parses a clock time with a day offset, or under the date of an epoch.
    #[cold]
    fn parse_other_form(
        &mut self,
        row: &Row,
        field: FlightField,
        flaw: Flaw<FlightField>,
    ) -> Result<Option<Moment>> {
        let text = row.cell(field);
        if let Some(minutes) = moment::parse_clock_with_day_offset(text, row.spelling) {
            let at = LocalTime(self.get_departure_date(row)?.0 + minutes);
            get_distinct_property(field).inspect(|&it| row.spelling.evidence.record(it));
            return Ok(Some(Moment::Local(at)));
        }
        let clock = moment::parse_clock_under_epoch(text).ok_or(flaw)?;
        // Among real timestamps, the epoch stands for a missing one.
        let is_missing = match self.departure {
            Some(Moment::Instant(_)) => true,
            Some(Moment::Local(_)) if clock == 0 => true,
            None if !has_date(row) => true,
            _ => row.spelling.evidence.has(get_local_property(field)),
        };
        if is_missing {
            row.remark(&PLACEHOLDER_TIME, Some(field));
        }
        Ok((!is_missing).then_some(Moment::Clock(clock)))
    }

    /// Parses the time in a status, such as `00:12`, `00:12+1` or `00:12 (15/12/2023)`.
    pub fn parse_status_time(&mut self, row: &Row, text: &[u8]) -> Result<Option<Moment>> {
        if let Some(minutes) = moment::parse_clock_with_day_offset(text, row.spelling) {
            return Ok(Some(Moment::Local(LocalTime(self.get_departure_date(row)?.0 + minutes))));
        }
        let mut parts = text.split(|byte| b"()".contains(byte)).map(<[u8]>::trim_ascii);
        let time = parts.next().filter(|time| time.len() >= 4);
        let time = time.and_then(|time| moment::parse(time, row.spelling));
        let (Some(Moment::Clock(clock)), Some(note)) = (time, parts.next()) else {
            return Ok(time.filter(|time| !matches!(time, Moment::Day(_))));
        };
        // Of the two orders of day and month, the right one is nearer to the schedule.
        let departure_date = self.get_departure_date(row)?;
        let dates = [DateOrder::DayFirst, DateOrder::MonthFirst].into_iter().filter_map(|order| {
            let options = Options { date_order: Some(order), ..Options::default() };
            match moment::parse(note, &Spelling::new(&options, b',', false))? {
                Moment::Day(date) => Some(date),
                _ => None,
            }
        });
        let date = dates.min_by_key(|date| date.0.abs_diff(departure_date.0));
        Ok(date.map(|date| Moment::Local(LocalTime(date.0 + clock))).or(time))
    }

    /// The flight's date, from the date columns or else from the scheduled departure.
    fn get_departure_date(&mut self, row: &Row) -> Result<LocalTime> {
        let departure = match self.departure.filter(|_| !has_date(row)) {
            Some(Moment::Local(at)) => Some(at),
            Some(Moment::Instant(at)) => self.clocks.convert_to_local(self.origin, at),
            _ => None,
        };
        departure.map_or_else(|| self.parse_date(row), |at| Ok(LocalTime(at.day() * DAY)))
    }

    /// The local date of the scheduled departure, from the date columns.
    #[inline]
    pub fn parse_date(&mut self, row: &Row) -> Result<LocalTime> {
        if has_date_parts(row) {
            return parse_date_parts(row).ok_or(Flaw(&BAD_TIME, None));
        }
        if !row.columns.has(Date) {
            return Err(Flaw(&NO_DATE, None));
        }
        let text = row.cell(Date);
        if self.last_date.0 != text {
            let date = row.moment(Date)?;
            // A month column beside the date shows which of its numbers is the month.
            if let (Some(Moment::Day(at) | Moment::Local(at)), Some(month)) =
                (date, parse_date_part(row, Month))
                && let (read_month, read_day @ ..=12) = at.month_and_day()
            {
                row.spelling
                    .day_first
                    .judge(month == i64::from(read_month), month == i64::from(read_day));
            }
            text.clone_into(&mut self.last_date.0);
            self.last_date.1 = date;
        }
        let date = match self.last_date.1 {
            Some(Moment::Day(at) | Moment::Local(at)) => Some(at),
            Some(Moment::Instant(at)) => self.convert_to_date(text, at),
            _ => None,
        };
        date.map(|at| LocalTime(at.day() * DAY)).ok_or(Flaw(&BAD_TIME, Some(Date)))
    }

    /// A local time on the date that `at` stands for. Programs store a date as its midnight in
    /// UTC, at the airport, or in the zone of the computer.
    fn convert_to_date(&mut self, text: &[u8], at: Time) -> Option<LocalTime> {
        let at_origin = self.clocks.convert_to_local(self.origin, at);
        let is_departure =
            |it: &LocalTime| self.departure == Some(Moment::Clock(it.minute_of_day()));
        let minute = at.0.rem_euclid(DAY);
        if minute == 0 {
            return Some(LocalTime(at.0));
        }
        if let Some((date, [b'T' | b' ', b'0', b'0', b':', b'0', b'0', ..])) =
            text.split_at_checked(ISO_DATE_LENGTH)
            && let Some(Moment::Day(date)) = moment::parse(date, &Spelling::default())
        {
            return Some(date);
        }
        if let Some(local) = at_origin.filter(|it| it.minute_of_day() == 0) {
            return Some(local);
        }
        // From 11:00 to 12:00 UTC it is midnight on both sides of the date line.
        let is_ambiguous = (Minutes::hours(11).0..=Minutes::hours(12).0).contains(&minute);
        let nearest_midnight = LocalTime(at.0 + DAY / 2);
        let is_midnight_somewhere = minute % 30 == 0 && !is_ambiguous;
        match at_origin.filter(is_departure) {
            Some(local) if !is_midnight_somewhere => Some(local),
            _ => is_midnight_somewhere.then_some(nearest_midnight),
        }
    }

    /// Records what only the whole table shows. `is_flight_date` says that the layout defines its
    /// date column as the flight's date.
    pub fn finish_table(&self, evidence: &Evidence, is_flight_date: bool) {
        let comparison = &self.date_comparison;
        let is_new_year = |day| LocalTime(day * DAY).month_and_day() == (1, 1);
        if !comparison.has_several_timestamp_days
            && comparison.mismatch_count * 2 > comparison.row_count
            && (is_flight_date
                || comparison.has_several_flight_days
                || comparison.timestamp_day.is_some_and(is_new_year))
        {
            evidence.record(Property::PlaceholderDate);
        }
    }
}

impl DateComparison {
    #[cold]
    fn add_row(&mut self, row: &Row, timestamp_day: i32) {
        self.has_several_timestamp_days |=
            *self.timestamp_day.get_or_insert(timestamp_day) != timestamp_day;
        // The date column may go unused, so its spelling must not count as the file's.
        let date = match moment::parse(row.cell(Date), &Spelling::default()) {
            Some(Moment::Day(at) | Moment::Local(at)) => Some(at),
            Some(Moment::Instant(at)) => Some(LocalTime(at.0)),
            _ => parse_date_parts(row),
        };
        if let Some(day) = date.map(LocalTime::day) {
            self.has_several_flight_days |= *self.first_flight_day.get_or_insert(day) != day;
            self.row_count += 1;
            self.mismatch_count += u64::from(day.abs_diff(timestamp_day) > 1);
        }
    }
}
