//! Finds tail numbers whose flights no one aircraft could fly, such as `A320` or `SPARE`.
//! Real tails have a few overlapping flights too, where a swap was recorded wrongly.

use super::code_shares::is_code_share;
use crate::records::{Flight, Status};
use foldhash::fast::RandomState;
use offblock_airport::{Minutes, Tail, Time};
use std::collections::HashMap;

/// The block time assumed for a flight without an arrival, and for a leg that the data lacks.
const MIN_BLOCK: Minutes = Minutes(30);
/// A placeholder has at least this many flights that overlap an earlier one.
const MIN_CONFLICT_COUNT: u64 = 2;
/// A placeholder has at most this many flights for each such conflict.
const MAX_FLIGHTS_PER_CONFLICT: u64 = 5;

/// One tail's flights so far.
struct Rotation {
    previous: Flight,
    flight_count: u64,
    /// Flights that overlap the previous one.
    conflict_count: u64,
    /// Those of them whose actual times confirm the overlap.
    confirmed_count: u64,
}

/// The departure and the arrival: the actual ones, or the scheduled ones.
#[inline]
fn get_interval(flight: &Flight, is_actual: bool) -> (Time, Time) {
    let start = flight.actual_departure().filter(|_| is_actual);
    let start = start.unwrap_or(flight.id.scheduled_departure);
    let end = if is_actual { flight.actual_arrival() } else { flight.scheduled_arrival() };
    (start, end.unwrap_or(start + MIN_BLOCK))
}

/// Whether one aircraft could fly `first` and then `second`.
#[inline]
fn can_precede(first: &Flight, second: &Flight, is_actual: bool) -> bool {
    let (start, end) = get_interval(first, is_actual);
    let positioning = match second.id.origin {
        origin if origin == first.id.dest => Minutes(0),
        // Winds make the way back shorter, but not by half.
        origin if origin == first.id.origin => Minutes((end - start).0 / 2),
        _ => MIN_BLOCK,
    };
    end + positioning <= get_interval(second, is_actual).0
}

impl Rotation {
    fn new(first: Flight) -> Self {
        Self { previous: first, flight_count: 1, conflict_count: 0, confirmed_count: 0 }
    }

    #[inline]
    fn add_flight(&mut self, flight: &Flight) {
        let previous = &self.previous;
        let has_actual_times =
            [previous, flight].iter().all(|it| it.departure_delay.get().is_some());
        let was_flown_in_turn = || {
            has_actual_times
                && (can_precede(previous, flight, true) || can_precede(flight, previous, true))
        };
        if can_precede(previous, flight, false) || was_flown_in_turn() {
            self.previous = *flight;
        } else if is_code_share(previous, flight) {
            return;
        } else {
            self.conflict_count += 1;
            self.confirmed_count += u64::from(has_actual_times);
            // Keeping the flight that ends first counts one wrong record as one conflict.
            if get_interval(flight, false).1 < get_interval(previous, false).1 {
                self.previous = *flight;
            }
        }
        self.flight_count += 1;
    }

    fn is_impossible(&self) -> bool {
        // A swap makes a real aircraft's schedules overlap, so an unconfirmed conflict counts half.
        let half_conflicts = self.conflict_count + self.confirmed_count;
        self.conflict_count >= MIN_CONFLICT_COUNT
            && half_conflicts * MAX_FLIGHTS_PER_CONFLICT >= 2 * self.flight_count
    }
}

/// Makes the placeholder tails of the sorted `flights` unknown, and calls `on_removal` with each
/// flight as it was before.
pub fn remove_placeholder_tails(flights: &mut [Flight], mut on_removal: impl FnMut(&Flight)) {
    let mut rotations = HashMap::<_, Rotation, RandomState>::default();
    for flight in &*flights {
        if flight.tail != Tail::UNKNOWN && flight.status != Status::Cancelled {
            rotations
                .entry(flight.tail)
                .and_modify(|rotation| rotation.add_flight(flight))
                .or_insert_with(|| Rotation::new(*flight));
        }
    }
    rotations.retain(|_, rotation| rotation.is_impossible());
    if !rotations.is_empty() {
        for flight in flights.iter_mut().filter(|flight| rotations.contains_key(&flight.tail)) {
            on_removal(flight);
            flight.tail = Tail::UNKNOWN;
        }
    }
}
