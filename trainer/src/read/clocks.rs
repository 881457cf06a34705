//! Turns what an airport's clocks showed into UTC, and back.
//! Each airport remembers the span over which its offset holds, so most rows need no look-up.

use super::moment::DAY;
use crate::airports::Airports;
use crate::calendar;
use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use offblock_airport::{Code, LocalTime, Time};
use std::ops::Range;

/// Whose clocks a file's times are read from.
#[derive(Clone, Debug)]
pub enum Zone {
    /// Those of the airport concerned.
    Local,
    /// The same, but never moved for the summer.
    Standard,
    /// One zone's, for every airport.
    Fixed(TimeZone),
}

impl Zone {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "local" => Self::Local,
            "standard" => Self::Standard,
            _ => Self::Fixed(
                jiff::fmt::temporal::DateTimeParser::new()
                    .parse_time_zone(name)
                    .ok()
                    .with_context(|| {
                        format!(
                            "`{name}` is not a time zone; use local, standard, UTC, \
                             an offset such as +08:00, or a name such as Asia/Shanghai"
                        )
                    })?,
            ),
        })
    }
}

struct Clock {
    zone: Option<TimeZone>,
    /// Minutes, local or UTC alike, that lie more than a day from any change of the clocks.
    steady: Range<i32>,
    offset: i32,
}

fn timestamp(minutes: i32) -> Timestamp {
    Timestamp::from_second(i64::from(minutes) * 60).unwrap_or_default()
}

fn minutes(offset: Offset) -> i32 {
    offset.seconds() / 60
}

/// The clocks of all airports.
pub struct Clocks<'a> {
    airports: &'a Airports,
    zone: Zone,
    /// By code: one more than the airport's place in `clocks`, or zero before its first use.
    places: Vec<u16>,
    clocks: Vec<Clock>,
}

impl<'a> Clocks<'a> {
    pub fn new(airports: &'a Airports, zone: Zone) -> Self {
        Self { airports, zone, places: vec![0; 1 << 16], clocks: Vec::new() }
    }

    /// The instants at which the airport's clocks showed `local`, earlier first. They differ in
    /// the hour that is repeated in autumn. `None` if the airport's zone is not known.
    #[inline]
    pub fn instants(&mut self, airport: Code, local: LocalTime) -> Option<[Time; 2]> {
        let place = usize::from(self.places[usize::from(airport.0)]);
        match self.clocks.get(place.wrapping_sub(1)) {
            Some(clock) if clock.steady.contains(&local.0) => {
                Some([Time(local.0 - clock.offset); 2])
            }
            _ => Some(self.look_up(airport, local)?.map(|offset| Time(local.0 - offset))),
        }
    }

    /// Of the instants at which the airport's clocks showed the time of day `clock`, the first at
    /// or after `earliest`; and its repeat, in the hour that is repeated.
    #[inline]
    pub fn next(&mut self, airport: Code, clock: i32, earliest: Time) -> Option<[Time; 2]> {
        // The offset found by taking UTC for local time is at most a change of the clocks off, so
        // the search starts that much early.
        let offset = earliest.0 - self.instants(airport, LocalTime(earliest.0))?[0].0;
        let from = earliest.0 + offset - 120;
        let first = from + (clock - from).rem_euclid(DAY);
        (0..3).find_map(|days| {
            let [earlier, later] = self.instants(airport, LocalTime(first + days * DAY))?;
            (later >= earliest)
                .then_some([if earlier >= earliest { earlier } else { later }, later])
        })
    }

    /// The airport's UTC offset in minutes when its clocks showed `local`.
    fn get_offset(&mut self, airport: Code, local: i32) -> Option<i32> {
        Some(local - self.instants(airport, LocalTime(local))?[0].0)
    }

    /// What the airport's clocks showed at `time`.
    pub fn convert_to_local(&mut self, airport: Code, time: Time) -> Option<LocalTime> {
        // The later offset first: the earlier one can give a skipped time that also maps to `time`.
        let offsets = [DAY, -DAY].map(|shift| self.get_offset(airport, time.0 + shift));
        let mut candidates = offsets.into_iter().flatten().map(|offset| LocalTime(time.0 + offset));
        candidates.find(|&local| self.instants(airport, local).is_some_and(|it| it.contains(&time)))
    }

    /// Whether the airport's clocks change within three days of `time`.
    pub fn is_near_change(&mut self, airport: Code, time: Time) -> bool {
        self.get_offset(airport, time.0 - 3 * DAY) != self.get_offset(airport, time.0 + 3 * DAY)
    }

    #[cold]
    fn look_up(&mut self, airport: Code, local: LocalTime) -> Option<[i32; 2]> {
        let place = &mut self.places[usize::from(airport.0)];
        if *place == 0 {
            let zone = match &self.zone {
                Zone::Fixed(zone) => Some(zone.clone()),
                _ => self.airports.zone(airport),
            };
            self.clocks.push(Clock { zone, steady: 0..0, offset: 0 });
            *place = self.clocks.len() as u16;
        }
        let clock = &mut self.clocks[usize::from(*place) - 1];
        let (zone, near) = (clock.zone.as_ref()?, timestamp(local.0));
        let at =
            |change: jiff::tz::TimeZoneTransition| (change.timestamp().as_second() / 60) as i32;
        // Both searches exclude their start, and a change at `near` itself begins the span.
        let from = zone.preceding(timestamp(local.0 + 1)).next().map_or(i32::MIN, at);
        let to = zone.following(near).next().map_or(i32::MAX, at);
        clock.steady = from.saturating_add(DAY)..to.saturating_sub(DAY);
        clock.offset = minutes(zone.to_offset(near));
        if matches!(self.zone, Zone::Standard) {
            if zone.to_offset_info(near).dst().is_dst() {
                clock.offset = minutes(zone.to_offset(timestamp(from.saturating_sub(1))));
            }
            return Some([clock.offset; 2]);
        }
        let shown = calendar::date(local.day()).at(
            local.hour() as i8,
            (local.minute_of_day() % 60) as i8,
            0,
            0,
        );
        Some(match zone.to_ambiguous_timestamp(shown).offset() {
            AmbiguousOffset::Unambiguous { offset } => [minutes(offset); 2],
            // A time that the clocks skipped is read as if they had not yet been moved.
            AmbiguousOffset::Gap { before, .. } => [minutes(before); 2],
            AmbiguousOffset::Fold { before, after } => [minutes(before), minutes(after)],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    #[test]
    fn a_look_up_at_a_clock_change_does_not_affect_later_ones() {
        let airports = Airports::builtin();
        for name in ["ATL", "LAX", "LHR", "SYD", "LDH"] {
            let airport = Code::new(name).unwrap();
            let zone = airports.zone(airport).unwrap();
            for change in zone.following(timestamp(28_000_000)).take(2) {
                let change = (change.timestamp().as_second() / 60) as i32;
                for (first, days) in [-1, 0, 1].into_iter().flat_map(|it| [(it, -40), (it, 40)]) {
                    let mut clocks = Clocks::new(&airports, Zone::Local);
                    clocks.instants(airport, LocalTime(change + first));
                    let instant = change + days * DAY;
                    let local = LocalTime(instant + minutes(zone.to_offset(timestamp(instant))));
                    assert_eq!(clocks.instants(airport, local), Some([Time(instant); 2]), "{name}");
                }
            }
        }
    }

    #[test]
    fn remembered_offsets_agree_with_the_time_zone_database() {
        let (airports, mut random) = (Airports::builtin(), StdRng::seed_from_u64(1));
        let mut clocks = Clocks::new(&airports, Zone::Local);
        for name in ["JFK", "PHX", "LDH", "GUM", "PPG", "LHR", "KTM"] {
            let airport = Code::new(name).unwrap();
            let zone = airports.zone(airport).unwrap();
            let mut instant = 25_000_000;
            while instant < 26_500_000 {
                instant += random.random_range(-60..120);
                let local = LocalTime(instant + minutes(zone.to_offset(timestamp(instant))));
                assert!(clocks.instants(airport, local).unwrap().contains(&Time(instant)));
                assert_eq!(clocks.convert_to_local(airport, Time(instant)), Some(local));
                let next = clocks.next(airport, local.minute_of_day(), Time(instant - 20));
                assert_eq!(next.map(|it| it[0]), Some(Time(instant)), "{name}");
            }
        }
    }
}
