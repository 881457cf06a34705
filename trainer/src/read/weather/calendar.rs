//! Resolves the year and month of METAR reports, which have only the day of the month.

use super::heading::IssueTime;
use crate::read::Options;
use crate::read::moment::{self, DAY};
use crate::read::report::{Outcome, Reason};
use anyhow::{Context, Result};
use offblock_airport::{Code, Time};
use std::collections::HashMap;
use std::ops::RangeInclusive;

const NO_MONTH: Reason = Reason(
    Outcome::Stop,
    "the year and month are missing: a METAR report has only its day; give --month YYYY-MM",
);
const WRONG_DAY: Reason =
    Reason(Outcome::Skip, "the report's day is not in --month, or not that of its time stamp");

/// The minutes from one report to the next within which a sequence crosses a month boundary.
const SEQUENCE_WINDOW: RangeInclusive<i32> = -DAY..=7 * DAY;

/// Follows each station's sequence of reports from a time stamp or from `--month`.
pub struct Calendar {
    month: Option<Time>,
    stamp: Option<Time>,
    /// The times of the first and the latest report since `stamp`.
    first_and_latest: Option<(Time, Time)>,
    /// The times of each station's latest two reports, so that one mistyped day has no effect on
    /// the reports after it.
    recent_times: HashMap<Code, [Time; 2]>,
}

impl Calendar {
    pub fn new(options: &Options) -> Result<Self> {
        let parse_month = |month: &str| {
            let (year, month) = month.split_once('-')?;
            Some(Time(moment::midnight(year.parse().ok()?, month.parse().ok()?, 1)?.0))
        };
        let month = options.month.as_ref().map(|month| {
            parse_month(month).with_context(|| format!("`{month}` is not a month such as 2024-09"))
        });
        Ok(Self {
            month: month.transpose()?,
            stamp: None,
            first_and_latest: None,
            recent_times: HashMap::new(),
        })
    }

    /// Starts a new sequence, whose first report must be within two days of `stamp`.
    pub fn set_stamp(&mut self, stamp: Time) {
        self.stamp = Some(stamp);
        self.first_and_latest = None;
        self.recent_times.clear();
    }

    /// The instant of the next report of `airport`.
    pub fn resolve(&mut self, airport: Code, issued: IssueTime) -> Result<Time, &'static Reason> {
        let recent = self.recent_times.get(&airport).copied();
        let time = match (self.first_and_latest, self.stamp) {
            (None, Some(stamp)) => issued.resolve_near(stamp),
            (None, None) => issued.resolve_in_month(self.month.ok_or(&NO_MONTH)?, 0),
            (Some((first, latest)), stamp) => {
                // `--month` names the earliest month, whereas a stamp can follow its reports.
                let earliest = self.month.filter(|_| stamp.is_none()).unwrap_or(Time(i32::MIN));
                let resolve_after = |reference| {
                    issued.resolve_within(reference, SEQUENCE_WINDOW).filter(|&it| it >= earliest)
                };
                let resolve_near_stamp = || issued.resolve_near(stamp?);
                match recent {
                    Some(references @ [own_latest, _]) => references
                        .into_iter()
                        .filter_map(|reference| Some((resolve_after(reference)?, reference)))
                        .min_by_key(|&(time, reference)| (time - reference).0.abs())
                        .map(|(time, _)| time)
                        .or_else(|| {
                            resolve_near_stamp().filter(|&it| (own_latest - it).0 < 14 * DAY)
                        })
                        .or_else(|| issued.resolve_in_month(own_latest, 0)),
                    // A new station starts with the file if that is grouped by station, and at
                    // the latest report if it is sorted by time.
                    None => resolve_near_stamp()
                        .or_else(|| resolve_after(first))
                        .or_else(|| resolve_after(latest))
                        .or_else(|| issued.resolve_in_month(first, 0)),
                }
            }
        };
        let time = time.ok_or(&WRONG_DAY)?;
        let first = self.first_and_latest.map_or(time, |(first, _)| first);
        self.first_and_latest = Some((first, time));
        self.recent_times.insert(airport, [time, recent.map_or(time, |[latest, _]| latest)]);
        Ok(time)
    }
}
