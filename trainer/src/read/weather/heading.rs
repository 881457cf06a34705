//! Finds the heading of a METAR, SPECI or TAF in a sequence of upper-case groups.

use super::groups::{is_reading, is_wind, parse_fixed};
use super::stations::is_icao_code;
use crate::calendar;
use crate::read::moment::{DAY, midnight};
use offblock_airport::{LocalTime, Time};
use std::ops::{Range, RangeInclusive};

/// The day of the month and the time of a report, in UTC.
#[derive(Clone, Copy)]
pub struct IssueTime {
    day: i64,
    minute_of_day: i32,
    /// Whether the group ends with `Z`. An old TAF's validity period is six digits without it.
    pub has_suffix: bool,
}

impl IssueTime {
    /// Parses `010051Z` or `010051`.
    fn parse(group: &[u8]) -> Option<Self> {
        let (digits, suffix) = group.split_at_checked(6)?;
        let value = parse_fixed(digits, 6)? as i32;
        let (day, hour, minute) = (value / 10_000, value / 100 % 100, value % 100);
        let is_valid = (1..=31).contains(&day) && hour < 24 && minute < 60;
        (is_valid && matches!(suffix, b"" | b"Z" | b"UTC")).then_some(Self {
            day: day.into(),
            minute_of_day: hour * 60 + minute,
            has_suffix: !suffix.is_empty(),
        })
    }

    /// This time in the month that is `month_offset` months after that of `reference`.
    pub fn resolve_in_month(self, reference: Time, month_offset: i64) -> Option<Time> {
        let date = calendar::date(LocalTime(reference.0).day());
        let month = i64::from(date.year()) * 12 + i64::from(date.month()) - 1 + month_offset;
        Some(Time(midnight(month / 12, month % 12 + 1, self.day)?.0 + self.minute_of_day))
    }

    /// This time in the month that puts it within `window` minutes of `reference`.
    pub fn resolve_within(self, reference: Time, window: RangeInclusive<i32>) -> Option<Time> {
        let months = [0, 1, -1].into_iter();
        let mut candidates = months.filter_map(|offset| self.resolve_in_month(reference, offset));
        candidates.find(|&time| window.contains(&(time - reference).0))
    }

    /// This time in the month that puts it within two days of `reference`.
    pub fn resolve_near(self, reference: Time) -> Option<Time> {
        self.resolve_within(reference, -2 * DAY..=2 * DAY)
    }
}

/// The groups that precede a report's readings, such as `METAR COR LEMD 051600Z`.
pub struct Heading {
    /// The indices of the heading's groups.
    pub span: Range<usize>,
    /// The station's ICAO code.
    pub station: [u8; 4],
    /// `None` in a forecast.
    pub issue_time: Option<IssueTime>,
}

/// The correction number in `group`: 1 for `COR` and `CCA`, 2 for `CCB`, and so on.
pub fn parse_revision(group: &[u8]) -> Option<u8> {
    match group {
        b"COR" => Some(1),
        [b'C', b'C', letter @ b'A'..=b'Z'] => Some(letter - b'A' + 1),
        _ => None,
    }
}

/// Whether `group` is a report type or a modifier. Stations put them anywhere in the heading.
pub fn is_keyword(group: &[u8]) -> bool {
    matches!(group, b"METAR" | b"SPECI" | b"AUTO" | b"AMD" | b"RTD" | [b'R', b'R', b'A'..=b'Z'])
        || parse_revision(group).is_some()
}

/// Whether `groups` start with a TAF's validity period: `0812/0918`, or `081218` before 2008.
pub fn starts_with_validity_period(groups: &[&[u8]]) -> bool {
    match groups {
        [[from @ .., b'/', _, _, _, _], ..] if parse_fixed(from, 4).is_some() => true,
        [period, next, ..] => parse_fixed(period, 6).is_some() && is_wind(next),
        _ => false,
    }
}

impl Heading {
    /// The first heading in `groups`. With `is_inside_report`, a station and a time are not
    /// sufficient, because remarks have groups such as `NEXT 081500Z`.
    pub fn find(groups: &[&[u8]], is_inside_report: bool) -> Option<Self> {
        (0..groups.len()).find_map(|index| Self::parse_at(groups, index, is_inside_report))
    }

    /// The heading whose station is `groups[index]`.
    fn parse_at(groups: &[&[u8]], index: usize, is_inside_report: bool) -> Option<Self> {
        let is_station = is_icao_code(groups[index]) && !is_keyword(groups[index]);
        let station = groups[index].try_into().ok().filter(|_| is_station)?;
        let skip_keywords = |from: usize| {
            let is_skipped = |group: &&&[u8]| is_keyword(group) || matches!(**group, b"Z" | b"UTC");
            from + groups[from..].iter().take_while(is_skipped).count()
        };
        let is_prefix = |group: &&&[u8]| is_keyword(group) || **group == b"TAF";
        let start = index - groups[..index].iter().rev().take_while(is_prefix).count();
        let time_index = skip_keywords(index + 1);
        let has_forecast_keyword = groups[start..index].contains(&&b"TAF"[..]);
        let issue_time = groups.get(time_index).and_then(|group| IssueTime::parse(group));
        let Some(issue_time) = issue_time.filter(|_| !has_forecast_keyword) else {
            let is_forecast =
                has_forecast_keyword || starts_with_validity_period(&groups[time_index..]);
            return is_forecast.then_some(Self {
                span: start..time_index,
                station,
                issue_time: None,
            });
        };
        let end = skip_keywords(time_index + 1);
        if starts_with_validity_period(&groups[end..]) {
            return Some(Self { span: start..end, station, issue_time: None });
        }
        let has_body = || groups.get(end).is_some_and(|next| *next == b"NIL" || is_reading(next));
        let has_keyword = end - start > 2;
        // A bulletin's own heading, `SAUS70 KWBC 081400 CCA`, has no suffix and no body.
        let is_confirmed = (issue_time.has_suffix && (!is_inside_report || has_keyword))
            || start < index
            || has_body();
        is_confirmed.then_some(Self { span: start..end, station, issue_time: Some(issue_time) })
    }
}
