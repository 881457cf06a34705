//! How the other departures at a flight's airport are faring. Flights still at the gate count with
//! their wait so far, which shows a bad hour long before its delays are final.

use super::{F, Features};
use crate::{FlightId, Leg, Minutes, State};
use core::hint::select_unpredictable;
use core::ops::Range;

const RECENT: Minutes = Minutes::hours(3);
const NEARBY: Minutes = Minutes(30);

/// A sum of integers, so that the order of the flights does not matter. It lies above their
/// count, and one addition serves both.
#[derive(Clone, Copy, Default)]
struct Mean(i64);

impl Mean {
    #[inline(always)]
    fn add_if(&mut self, counts: bool, value: i32) {
        self.0 = self.0.wrapping_add(select_unpredictable(counts, i64::from(value) << 32 | 1, 0));
    }

    fn sum(self) -> i32 {
        (self.0 >> 32) as i32
    }

    fn count(self) -> i32 {
        self.0 as i32
    }

    fn get(self) -> Option<f32> {
        mean(self.sum(), self.count())
    }
}

fn mean(sum: i32, count: i32) -> Option<f32> {
    (count > 0).then(|| sum as f32 / count as f32)
}

/// Departures other than one flight. All but the first count leave out the cancelled.
#[derive(Clone, Copy, Default)]
struct Tally {
    cancelled: i32,
    delays: Mean,
    carrier_delays: Mean,
    dest_delays: Mean,
    late: i32,
    left_lately: i32,
    waits: Mean,
    late_waits: i32,
    carrier_waits: Mean,
    dest_wait: i32,
}

impl Tally {
    /// This, with the departures from the origin of `flight` that were due some minutes `ago`.
    /// `own` is that flight's leg.
    fn with(
        mut self,
        ago: Range<Minutes>,
        flight: &FlightId,
        own: *const Leg,
        state: &State,
    ) -> Self {
        let now = state.now();
        for leg in state.departures(flight.origin, now - Minutes(ago.end.0 - 1), now - ago.start) {
            let since = now.0.wrapping_sub(leg.id.scheduled_departure.0);
            let (same_carrier, same_dest) =
                (leg.id.carrier == flight.carrier, leg.id.dest == flight.dest);
            let delay = if core::ptr::eq(leg, own) {
                continue;
            } else if leg.is_cancelled() {
                self.cancelled += 1;
                continue;
            } else if leg.is_waiting() {
                self.waits.add_if(true, since);
                self.late_waits += i32::from(since >= Minutes::LATE.0);
                self.carrier_waits.add_if(same_carrier, since);
                self.dest_wait = self.dest_wait.max(select_unpredictable(same_dest, since, 0));
                since
            } else {
                let delay = leg.departure_delay().map_or(0, |delay| delay.0.max(-15));
                self.left_lately += i32::from(since - delay < Minutes::HOUR.0);
                delay
            };
            self.late += i32::from(delay >= Minutes::LATE.0);
            self.delays.add_if(true, delay);
            self.carrier_delays.add_if(same_carrier, delay);
            self.dest_delays.add_if(same_dest, delay);
        }
        self
    }
}

impl Features {
    pub(super) fn traffic(&mut self, flight: &FlightId, own: Option<&Leg>, state: &State) {
        let own = own.map_or(core::ptr::null(), core::ptr::from_ref);
        let with = |tally: Tally, ago| tally.with(ago, flight, own, state);
        let earlier = with(Tally::default(), Minutes::HOUR..Minutes(RECENT.0 + 1));
        let could_be_late = with(earlier, Minutes::LATE..Minutes::HOUR);
        let all = with(could_be_late, Minutes(0)..Minutes::LATE);
        let (flying, running) =
            (all.delays.count(), Mean(all.delays.0.wrapping_sub(earlier.delays.0)));
        self.set(F::Overdue, all.waits.count());
        self.set(F::OverdueLate, mean(all.late_waits, flying));
        self.set(F::OverdueWait, all.waits.get().unwrap_or_default());
        self.set(F::RunningDelay, running.get());
        self.set(F::EarlierDelay, earlier.delays.get());
        self.set(F::LateShare, mean(could_be_late.late, could_be_late.delays.count()));
        self.set(F::CancelledShare, mean(all.cancelled, all.cancelled + flying));
        self.set(F::Backlog, running.count() - all.left_lately);
        self.set(F::CarrierOverdue, mean(all.carrier_waits.sum(), all.carrier_delays.count()));
        self.set(F::CarrierRunningDelay, all.carrier_delays.get());
        self.set(F::DestOverdue, all.dest_wait);
        self.set(F::DestRunningDelay, all.dest_delays.get());

        let (scheduled, mut demand, mut own) = (flight.scheduled_departure, 0, 0);
        for leg in state.departures(flight.origin, scheduled - NEARBY, scheduled + NEARBY) {
            demand += 1;
            own += i32::from(leg.id.carrier == flight.carrier);
        }
        self.set(F::Demand, demand);
        self.set(F::CarrierDemand, own);
    }
}
