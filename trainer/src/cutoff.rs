//! Finds the time at which a history's outcomes end and only its schedule continues. A replay
//! past that time would take every scheduled flight for an overdue one.

use crate::records::{Flight, History, Status};
use offblock_airport::{Code, Minutes, Time};
use std::collections::BTreeMap;

/// The trailing schedule extends across a departed flight if more than this many pending flights
/// precede it, so one misdated outcome does not move the cutoff.
const DEPARTURE_WEIGHT: i64 = 50;
/// The largest total wait of the trailing schedule's flights, at the last event, that is taken for
/// real delay. Beyond it, the outcomes were truncated by scheduled time.
const MAX_TOTAL_WAIT: Minutes = Minutes::hours(2);
/// An airport whose trailing schedule starts this long before the last event has its own cutoff.
/// A pending flight that is older than this at the cutoff is taken for a lost record.
const MAX_WAIT: Minutes = Minutes::hours(6);

/// Finds the start of a trailing run of pending flights, given flights from last to first.
#[derive(Clone, Copy, Default)]
struct ScheduleScan {
    /// Pending flights, less weighted departures, before `start`.
    balance: i64,
    start: Option<Time>,
}

impl ScheduleScan {
    fn push(&mut self, flight: &Flight) {
        if flight.is_pending() {
            self.balance += 1;
        } else if flight.status != Status::Cancelled {
            self.balance -= DEPARTURE_WEIGHT;
        }
        if self.balance > 0 {
            *self = Self { balance: 0, start: Some(flight.id.scheduled_departure) };
        }
    }
}

/// The time up to which a history with pending flights is complete.
#[derive(Debug)]
pub struct Cutoff {
    /// The last actual time or estimate; or, if the outcomes stop at some scheduled time, that time.
    pub time: Time,
    /// The origins whose outcomes end before `time`.
    earlier_times: BTreeMap<Code, Time>,
    /// Each origin's first scheduled departure that is still expected at its cutoff.
    first_pending: BTreeMap<Code, Time>,
}

impl Cutoff {
    /// Returns `None` if no flight of `history` is pending.
    pub fn find(history: &History) -> Option<Self> {
        let pending_ids = || history.flights.iter().filter(|it| it.is_pending()).map(|it| it.id);
        let first_due = pending_ids().next()?.scheduled_departure;
        let mut overall_scan = ScheduleScan::default();
        let mut origin_scans = vec![ScheduleScan::default(); 1 << u16::BITS];
        let mut last_event = history.estimates.last().map(|estimate| estimate.at);
        for flight in history.flights.iter().rev() {
            overall_scan.push(flight);
            origin_scans[usize::from(flight.id.origin.0)].push(flight);
            last_event = last_event.max(flight.actual_departure()).max(flight.actual_arrival());
        }
        let last_event = last_event.unwrap_or(first_due);
        let truncation = overall_scan.start.filter(|&start| {
            let due = pending_ids().map(|id| id.scheduled_departure).filter(|&due| due >= start);
            let total_wait: i64 = due.map(|due| i64::from((last_event - due).0.max(0))).sum();
            total_wait > MAX_TOTAL_WAIT.0.into()
        });
        let time = truncation.unwrap_or(last_event);
        let threshold = truncation.unwrap_or(last_event - MAX_WAIT);
        let earlier_times = (0..=u16::MAX).zip(origin_scans).filter_map(|(code, scan)| {
            Some((Code(code), scan.start.filter(|&start| start < threshold)?))
        });
        let mut cutoff =
            Self { time, earlier_times: earlier_times.collect(), first_pending: BTreeMap::new() };
        for id in pending_ids() {
            if id.scheduled_departure >= cutoff.get_time(id.origin) - MAX_WAIT {
                cutoff.first_pending.entry(id.origin).or_insert(id.scheduled_departure);
            }
        }
        Some(cutoff)
    }

    /// The cutoff for departures from `origin`.
    pub fn get_time(&self, origin: Code) -> Time {
        self.earlier_times.get(&origin).copied().unwrap_or(self.time)
    }

    /// Whether `flight` is pending and its outcome is still expected.
    pub fn awaits(&self, flight: &Flight) -> bool {
        let is_current = |&first: &Time| flight.id.scheduled_departure >= first;
        flight.is_pending() && self.first_pending.get(&flight.id.origin).is_some_and(is_current)
    }

    /// The last time at which a replay has no falsely overdue departure from `origin`. `None` if
    /// it never has one.
    pub fn get_replay_limit(&self, origin: Code) -> Option<Time> {
        Some(self.get_time(origin).max(*self.first_pending.get(&origin)?))
    }

    /// The same for all origins that have no earlier cutoff of their own.
    pub fn get_overall_replay_limit(&self) -> Option<Time> {
        Some(self.time.max(*self.first_pending.values().min()?))
    }
}
