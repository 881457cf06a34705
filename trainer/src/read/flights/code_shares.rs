//! Merges the rows that list one movement under several airlines' flight numbers.

use super::worth;
use crate::records::{Flight, Span, Status};
use offblock_airport::{Code, FlightId, Tail};
use std::collections::BTreeMap;

/// The most flights of one airport and minute that a flight is compared with, which keeps the
/// time linear. Real movements have under 20 flight numbers.
const MAX_COMPARISON_COUNT: usize = 256;
/// Rows without a common tail are merged only if at least one flight in this many has the four
/// times of another. Among New York's 336,776 departures of 2013, two do so by chance.
const MAX_FLIGHTS_PER_TIME_MATCH: usize = 100;

fn get_spans(flight: &Flight) -> [Span; 3] {
    [flight.scheduled_block, flight.departure_delay, flight.arrival_after]
}

/// Whether nothing but the carriers and flight numbers distinguishes `a` from `b`.
#[inline]
fn is_compatible(a: &Flight, b: &Flight) -> bool {
    let get_slot = |id: FlightId| (id.dest, id.origin, id.scheduled_departure);
    let agrees = |(a, b): (Span, Span)| a == b || a == Span::UNKNOWN || b == Span::UNKNOWN;
    get_slot(a.id) == get_slot(b.id)
        && (a.tail == b.tail || [a.tail, b.tail].contains(&Tail::UNKNOWN))
        && (a.status == b.status || [a.status, b.status].contains(&Status::Scheduled))
        && get_spans(a).into_iter().zip(get_spans(b)).all(agrees)
}

/// Whether `a` and `b` are one movement of one known aircraft.
#[inline]
pub fn is_code_share(a: &Flight, b: &Flight) -> bool {
    let has_same_outcome = || get_spans(a) == get_spans(b) && a.departure_delay != Span::UNKNOWN;
    a.tail == b.tail
        && a.tail != Tail::UNKNOWN
        && is_compatible(a, b)
        && (a.id.carrier != b.id.carrier || has_same_outcome())
}

/// Whether two carriers' flights have all four times in common.
#[inline]
fn has_same_times(a: &Flight, b: &Flight) -> bool {
    get_spans(a) == get_spans(b)
        && !get_spans(a).contains(&Span::UNKNOWN)
        && a.id.carrier != b.id.carrier
        && is_compatible(a, b)
}

/// Merges the code shares among the sorted `flights`. `operators` has the operating carrier of
/// flights that another carrier markets. Returns the id that each removed id was merged into.
pub fn merge_code_shares(
    flights: &mut Vec<Flight>,
    operators: &BTreeMap<FlightId, Code>,
) -> BTreeMap<FlightId, FlightId> {
    let mut time_match_count = 0;
    let merged_ids = merge_matches(flights, operators, |flight, operating| {
        let is_operator = operators.get(&flight.id) == Some(&operating.id.carrier);
        time_match_count += usize::from(has_same_times(flight, operating));
        is_code_share(flight, operating) || (is_operator && is_compatible(flight, operating))
    });
    // After any merge the caller repeats the call, so only unexplained matches are counted.
    if merged_ids.is_empty() && time_match_count * MAX_FLIGHTS_PER_TIME_MATCH >= flights.len() {
        return merge_matches(flights, operators, has_same_times);
    }
    merged_ids
}

/// Merges each flight into another of its route and time for which `is_match(flight, other)`.
fn merge_matches(
    flights: &mut Vec<Flight>,
    operators: &BTreeMap<FlightId, Code>,
    mut is_match: impl FnMut(&Flight, &Flight) -> bool,
) -> BTreeMap<FlightId, FlightId> {
    let mut merged_ids = BTreeMap::new();
    let get_group = |flight: &Flight| (flight.id.scheduled_departure, flight.id.origin);
    let mut order = Vec::<usize>::new();
    for group in flights.chunk_by_mut(|a, b| get_group(a) == get_group(b)) {
        if group.len() == 1 {
            continue;
        }
        // On each route the operating flight comes first. It usually has the lowest number.
        order.clear();
        order.extend(0..group.len());
        order.sort_unstable_by_key(|&index| {
            let id = group[index].id;
            (id.dest, operators.contains_key(&id), id.number, id.carrier)
        });
        let mut kept_count = 0;
        for position in 0..order.len() {
            let flight = group[order[position]];
            let candidates = order[..kept_count].iter().rev().take(MAX_COMPARISON_COUNT);
            let operating_index = candidates
                .take_while(|&&index| group[index].id.dest == flight.id.dest)
                .find(|&&index| is_match(&flight, &group[index]));
            if let Some(&index) = operating_index {
                let operating = &mut group[index];
                let tail = operating.tail.max(flight.tail);
                let best = std::cmp::max_by_key(flight, *operating, worth);
                *operating = Flight { id: operating.id, tail, ..best };
                merged_ids.insert(flight.id, operating.id);
            } else {
                order[kept_count] = order[position];
                kept_count += 1;
            }
        }
    }
    if !merged_ids.is_empty() {
        flights.retain(|flight| !merged_ids.contains_key(&flight.id));
    }
    merged_ids
}
