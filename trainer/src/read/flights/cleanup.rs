//! The checks that need all flights of a run: placeholder tails, code shares and stray dates.

use super::code_shares::merge_code_shares;
use super::placeholder_tails::remove_placeholder_tails;
use super::stray_dates::remove_stray_flights;
use crate::iso::Iso;
use crate::read::report::{Outcome, Reason, Tally};
use crate::records::{Estimate, Flight};
use offblock_airport::{Code, FlightId};
use std::collections::{BTreeMap, BTreeSet};

const PLACEHOLDER_TAIL: Reason = Reason(
    Outcome::Keep,
    "a tail number was left empty, as no one aircraft could fly all of its flights",
);
const CODE_SHARE: Reason = Reason(Outcome::PassOver, "a code share of another flight");
const STRAY_DATE: Reason = Reason(
    Outcome::Skip,
    "the date is months from those of all other flights; correct its year, or give such flights \
     in a run of their own",
);

fn format_flight(id: FlightId) -> String {
    let FlightId { carrier, number, origin, dest, scheduled_departure } = id;
    let number = if number == 0 { String::new() } else { number.to_string() };
    let departure = Iso::new(scheduled_departure);
    format!("{carrier}{number} {origin}-{dest} at {departure}").trim_start().into()
}

/// Cleans the sorted `flights` and their `estimates`, and counts each change in `tally`.
/// `operators` has the operating carrier of flights that another carrier markets.
pub fn clean_flights(
    flights: &mut Vec<Flight>,
    estimates: &mut Vec<Estimate>,
    operators: &BTreeMap<FlightId, Code>,
    tally: &mut Tally,
) {
    // A removal changes the counts that the other checks use, and the result must be stable.
    loop {
        let flight_count = flights.len();
        remove_placeholder_tails(flights, |flight| {
            tally.count_accepted_row(PLACEHOLDER_TAIL, || format_flight(flight.id));
        });
        let merged_ids = merge_code_shares(flights, operators);
        for (&id, &operating_id) in &merged_ids {
            tally.count_accepted_row(CODE_SHARE, || {
                format!("{} is {}{}", format_flight(id), operating_id.carrier, operating_id.number)
            });
        }
        let stray_ids: BTreeSet<_> = remove_stray_flights(flights).iter().map(|it| it.id).collect();
        for &id in &stray_ids {
            tally.count_accepted_row(STRAY_DATE, || format_flight(id));
        }
        if flights.len() == flight_count {
            return;
        }
        estimates.retain_mut(|estimate| {
            estimate.flight = *merged_ids.get(&estimate.flight).unwrap_or(&estimate.flight);
            !stray_ids.contains(&estimate.flight)
        });
    }
}
