//! Instants and durations, to the minute: no flight record is finer.

use bytemuck::{Pod, Zeroable};
use core::ops::{Add, Sub};
use serde::{Deserialize, Serialize};

/// An instant, in minutes since 1970-01-01T00:00Z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct Time(pub i32);

impl Time {
    /// The minute in which a Unix time lies. `None` beyond some 4,000 years from 1970.
    pub fn from_unix(seconds: i64) -> Option<Self> {
        i32::try_from(seconds.div_euclid(60)).ok().map(Self)
    }

    /// Its Unix time, in seconds.
    pub fn unix(self) -> i64 {
        i64::from(self.0) * 60
    }
}

/// A signed duration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct Minutes(pub i32);

impl Minutes {
    /// One hour.
    pub const HOUR: Self = Self(60);
    /// Twenty-four hours.
    pub const DAY: Self = Self(24 * 60);
    /// The least delay at which a flight is late.
    pub const LATE: Self = Self(15);

    /// That many hours.
    pub const fn hours(hours: i32) -> Self {
        Self(hours.saturating_mul(60))
    }
}

// The arithmetic saturates, so that no time in an event can overflow.
impl Add<Minutes> for Time {
    type Output = Time;
    #[inline]
    fn add(self, duration: Minutes) -> Time {
        Time(self.0.saturating_add(duration.0))
    }
}

impl Sub<Minutes> for Time {
    type Output = Time;
    #[inline]
    fn sub(self, duration: Minutes) -> Time {
        Time(self.0.saturating_sub(duration.0))
    }
}

impl Sub for Time {
    type Output = Minutes;
    #[inline]
    fn sub(self, earlier: Time) -> Minutes {
        Minutes(self.0.saturating_sub(earlier.0))
    }
}

/// What a wall clock shows, in minutes since it showed 1970-01-01 00:00.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalTime(pub i32);

impl LocalTime {
    /// Days since 1970-01-01.
    pub fn day(self) -> i32 {
        self.0.div_euclid(Minutes::DAY.0)
    }

    /// Minutes since midnight.
    pub fn minute_of_day(self) -> i32 {
        self.0.rem_euclid(Minutes::DAY.0)
    }

    /// The hour, 0 to 23.
    pub fn hour(self) -> i32 {
        self.minute_of_day() / 60
    }

    /// The weekday, from 0 for Monday to 6 for Sunday.
    pub fn weekday(self) -> i32 {
        (self.day() + 3).rem_euclid(7)
    }

    /// The month (1 to 12) and the day of the month (from 1), in the Gregorian calendar.
    pub fn month_and_day(self) -> (i32, i32) {
        // Years are counted from 1 March, which puts the leap day last.
        let in_400_years = (self.day() + 719_468).rem_euclid(146_097);
        let in_century = (4 * in_400_years + 3) % 146_097 / 4;
        let in_year = (4 * in_century + 3) % 1461 / 4;
        let from_march = (5 * in_year + 2) / 153;
        ((from_march + 2) % 12 + 1, in_year - (153 * from_march + 2) / 5 + 1)
    }
}

/// Days on which US traffic is unlike that of their weekday. A model learns by how much, so
/// elsewhere they come to mean little.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpecialDay {
    /// 4 July, Thanksgiving and the day after, and 24, 25 and 31 December.
    Quiet,
    /// The other days from 17 December to 4 January.
    Rush,
}

impl SpecialDay {
    /// The kind of a day, if it is special.
    pub fn of(time: LocalTime) -> Option<Self> {
        match (time.month_and_day(), time.weekday()) {
            ((7, 4) | (12, 24 | 25 | 31), _) | ((11, 22..=28), 3) | ((11, 23..=29), 4) => {
                Some(Self::Quiet)
            }
            ((12, 17..) | (1, ..=4), _) => Some(Self::Rush),
            _ => None,
        }
    }
}
