//! Aligns the timestamps of a series with the runtime's periods: UTC hours, and dates.

use crate::read::cell::digits;
use crate::read::clocks::Clocks;
use crate::read::moment::DAY;
use offblock_airport::{Code, LocalTime, Minutes, Time};
use std::collections::BTreeSet;
use std::iter;

const HOUR: i32 = Minutes::HOUR.0;
/// How far the interval between daily timestamps may differ from whole days, in minutes. It allows
/// for a change of the clocks, and for an export that runs at a slightly different time each day.
const DAILY_TOLERANCE: i32 = 3 * HOUR;

/// One row of a series.
pub struct Total {
    pub time: Time,
    /// The minutes from `time` to the date and time as written. `None` for a timestamp in UTC,
    /// which may have been converted from a local one.
    pub utc_offset: Option<i16>,
    pub airport: Code,
    pub value: f32,
}

/// The UTC offset at the end of `timestamp`, in minutes, unless it is zero or absent.
pub fn parse_utc_offset(timestamp: &[u8]) -> Option<i32> {
    let text = timestamp.split(|&byte| byte == b'[').next()?;
    let sign_index = text.iter().rposition(|byte| !byte.is_ascii_digit() && *byte != b':')?;
    let (prefix, offset) = text.split_at(sign_index + 1);
    let is_negative = prefix.ends_with(b"-") || prefix.ends_with("−".as_bytes());
    let (hours, minutes) = match offset {
        [hours @ .., b':', _, _] => (hours, &offset[hours.len() + 1..]),
        [_, _, _, _] => offset.split_at(2),
        hours => (hours, &b"0"[..]),
    };
    let offset = (digits(hours).filter(|&hours| hours < 24)? * 60 + digits(minutes)?) as i32;
    (offset != 0 && (is_negative || prefix.ends_with(b"+"))).then_some(if is_negative {
        -offset
    } else {
        offset
    })
}

/// The local date of `time` at `airport`, as its first minute, and whether `time` starts that date.
fn find_local_date(clocks: &mut Clocks, airport: Code, time: Time) -> Option<(i32, bool)> {
    let utc_date = time.0 - time.0.rem_euclid(DAY);
    [utc_date + DAY, utc_date, utc_date - DAY].into_iter().find_map(|date| {
        let [start, _] = clocks.instants(airport, LocalTime(date))?;
        (start <= time).then_some((date, start == time))
    })
}

/// Moves each row of a daily series to midnight UTC of its date.
fn align_days(rows: &mut [Total], clocks: &mut Clocks, has_zone: bool) {
    // UTC timestamps are converted local midnights if all of them are midnight at the row's own
    // airport (`None`), or all at the same airport.
    let airports = iter::once_with(|| BTreeSet::from_iter(rows.iter().map(|row| row.airport)));
    let mut candidates = [None].into_iter().chain(airports.flatten().map(Some));
    let zone_airport = candidates.find(|candidate| {
        has_zone
            || rows.iter().filter(|row| row.utc_offset.is_none()).all(|row| {
                find_local_date(clocks, candidate.unwrap_or(row.airport), row.time)
                    .is_some_and(|(_, is_midnight)| is_midnight)
            })
    });
    for row in rows {
        let local_date = zone_airport
            .filter(|_| row.utc_offset.is_none())
            .and_then(|airport| find_local_date(clocks, airport.unwrap_or(row.airport), row.time));
        let written = row.time.0 + i32::from(row.utc_offset.unwrap_or(0));
        row.time = Time(local_date.map_or(written - written.rem_euclid(DAY), |(date, _)| date));
    }
}

/// Sorts `rows` and, if they are daily or hourly, moves each to the start of its period.
/// `has_zone` says whether the user chose the zone of `clocks`.
pub fn align(rows: &mut [Total], clocks: &mut Clocks, has_zone: bool) {
    rows.sort_by_key(|row| row.time);
    // Airports in different zones start their periods at different instants.
    let mut latest_times = vec![None; 1 << 16];
    let mut has_intervals = false;
    let mut is_daily = true;
    let mut is_hourly = true;
    for row in rows.iter() {
        let previous = latest_times[usize::from(row.airport.0)].replace(row.time);
        if let Some(interval) = previous.map(|it| (row.time - it).0).filter(|&it| it > 0) {
            let padded = interval + DAILY_TOLERANCE;
            has_intervals = true;
            is_daily &= padded >= DAY && padded % DAY <= 2 * DAILY_TOLERANCE;
            is_hourly &= interval % HOUR == 0;
        }
    }
    if has_intervals && is_daily {
        align_days(rows, clocks, has_zone);
    } else if has_intervals && is_hourly {
        // As on a display, a total belongs to the UTC hour in which its period starts.
        rows.iter_mut().for_each(|row| row.time.0 -= row.time.0.rem_euclid(HOUR));
    }
}
