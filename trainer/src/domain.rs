//! Checks that data and requests lie within what a model was trained for: its airports, its lead
//! times, and its series' period and unit.

use crate::read::Series;
use crate::records::History;
use crate::terminal::log_line;
use crate::totals::{Source, unit};
use anyhow::{Result, bail, ensure};
use offblock_airport::{Code, Minutes, Network, Period, Setup, Task};
use std::ops::RangeInclusive;

/// The lead times from which a gate model's training examples are drawn.
pub const GATE_LEADS: RangeInclusive<Minutes> = Minutes(-300)..=Minutes(180);
/// The most airports that a message lists.
const MAX_LISTED_AIRPORTS: usize = 6;
/// The largest factor between a series' magnitude and that in training, if the value column has
/// the same name. Seasons and storms stay within it; minutes against hours do not.
const MAX_SCALE_RATIO: f64 = 10.0;
/// The same if the column has another name, and so may be another quantity.
const MAX_RENAMED_SCALE_RATIO: f64 = 3.0;

/// The airports that a model forecasts, sorted.
pub fn list_airports(setup: &Setup) -> Vec<Code> {
    match setup.network {
        Some(network) => network.airports().collect(),
        None => setup.zones.airports().collect(),
    }
}

fn format_airports(airports: &[Code]) -> String {
    let listed = Vec::from_iter(airports.iter().take(MAX_LISTED_AIRPORTS).map(Code::to_string));
    match airports.len() - listed.len() {
        0 => listed.join(", "),
        unlisted_count => format!("{} and {unlisted_count} more", listed.join(", ")),
    }
}

/// The lead times that a flight model supports, or `None` if it forecasts at push-back. An arrival
/// model is used from its trained lead until the scheduled departure, as on a display.
pub fn get_lead_range(setup: &Setup) -> Option<RangeInclusive<Minutes>> {
    let lead = setup.lead?;
    let range = if setup.task == Task::Gate { GATE_LEADS } else { Minutes(0)..=lead };
    Some(lead.min(*range.start())..=lead.max(*range.end()))
}

/// Requires that a flight model supports `lead`, where `None` is push-back.
pub fn check_lead(setup: &Setup, lead: Option<Minutes>) -> Result<()> {
    match (get_lead_range(setup), lead) {
        (None, None) => {}
        (None, Some(_)) => bail!(
            "this model forecasts at push-back, from the flight's departure delay: leave out \
             --lead, or train it with --lead"
        ),
        (Some(_), None) => {
            bail!("this model was trained with --lead, and does not forecast at push-back")
        }
        (Some(range), Some(lead)) => ensure!(
            range.contains(&lead),
            "a lead of {0} minutes is outside the model's trained range of {1} to {2} minutes: \
             give a --lead in that range, or train a model with --lead {0}",
            lead.0,
            range.start().0,
            range.end().0
        ),
    }
    Ok(())
}

/// Requires that `source` is the kind of data that a model was trained on. Reports on standard
/// error what is left out because the model does not know its airport.
pub fn check_source(setup: &Setup, source: Source) -> Result<()> {
    match (source, setup.network) {
        (Source::Flights(_), Some(Network { from_flights: false, measure, .. })) => {
            bail!("this model was trained on a series of {measure}: give one with --series")
        }
        (Source::Flights(history), _) => check_flights(setup, history),
        (Source::Series(series, _), Some(network)) => check_series(&network, series),
        (Source::Series(..), None) => {
            bail!("this model needs flight records: give --flights in place of --series")
        }
    }
}

fn check_flights(setup: &Setup, history: &History) -> Result<()> {
    let (Some(first), Some(last)) = (history.flights.first(), history.flights.last()) else {
        bail!("the data holds no flights")
    };
    let mut departure_counts = vec![0usize; 1 << u16::BITS];
    let mut movement_counts = departure_counts.clone();
    for flight in &history.flights {
        departure_counts[usize::from(flight.id.origin.0)] += 1;
        movement_counts[usize::from(flight.id.origin.0)] += 1;
        movement_counts[usize::from(flight.id.dest.0)] += 1;
    }
    let get_departures = |airport: &Code| departure_counts[usize::from(airport.0)];
    let get_movements = |airport: &Code| movement_counts[usize::from(airport.0)];
    let known = list_airports(setup);
    let mut unknown = Vec::from_iter((0..=u16::MAX).map(Code));
    unknown.retain(|airport| get_departures(airport) > 0 && known.binary_search(airport).is_err());
    unknown.sort_by_key(|airport| std::cmp::Reverse(get_departures(airport)));
    let Some(busiest) = unknown.first() else { return Ok(()) };

    // Another airport's records hold a few flights from the model's airports: those bound for it.
    let known_movements: usize = known.iter().map(get_movements).sum();
    let span = last.id.scheduled_departure - first.id.scheduled_departure;
    let day_count = (span.0 / Minutes::DAY.0) as usize + 1;
    let is_another_hub = 3 * get_movements(busiest) > history.flights.len()
        && get_movements(busiest) > 2 * known_movements
        && 10 * known_movements < day_count * setup.capacity.legs as usize;
    // A flight model without a home airport reads rolling delays over every flight in the data.
    let reads_all_flights = setup.network.is_none() && setup.feed.home.is_none();
    let is_wider_network = reads_all_flights && 2 * known_movements < history.flights.len();
    let known_count: usize = known.iter().map(get_departures).sum();
    let unknown_count = history.flights.len() - known_count;
    ensure!(
        known_count > 0 && !is_another_hub && !is_wider_network,
        "the model was trained for {}, and {unknown_count} of these {} flights leave from airports \
         that it does not know ({}): train a model on this data, or give only its airports' flights",
        format_airports(&known),
        history.flights.len(),
        format_airports(&unknown)
    );
    // The other origins in a home airport's feed are those of its arrivals.
    if setup.feed.home.is_none() {
        log_line!(
            "{unknown_count} of {} flights are not forecast: the model was not trained for their \
             origins ({})",
            history.flights.len(),
            format_airports(&unknown)
        );
    }
    Ok(())
}

/// Requires that `series` has the time step of `period`.
pub fn check_step(series: &Series, period: Period) -> Result<()> {
    ensure!(
        series.step == period.length(),
        "the series has a step of {} minutes, and this model needs totals by {}: \
         st-lightgbm takes hours, and magc-gru days",
        series.step.0,
        unit(period)
    );
    Ok(())
}

fn check_series(network: &Network, series: &Series) -> Result<()> {
    check_step(series, network.period)?;
    let known = Vec::from_iter(network.airports());
    let mut unknown = series.airports.clone();
    unknown.retain(|airport| known.binary_search(airport).is_err());
    ensure!(
        unknown.len() < series.airports.len(),
        "the model was trained for {}, and does not know the series' airports ({}): train a model \
         on this series",
        format_airports(&known),
        format_airports(&unknown)
    );
    check_unit(network, series, &known)?;
    if !unknown.is_empty() {
        log_line!(
            "{} of the series' {} airports are left out: the model does not know {}",
            unknown.len(),
            series.airports.len(),
            format_airports(&unknown)
        );
    }
    Ok(())
}

/// A series does not state its unit, so its values at the `known` airports are compared with the
/// model's bounds, and their root mean square with that in training.
fn check_unit(network: &Network, series: &Series, known: &[Code]) -> Result<()> {
    let mismatch = format!(
        "the model was trained on `{}`, and the series' `{}` is in another unit",
        network.measure, series.name
    );
    let remedy = "give the same quantity in the same unit, or train a model on this series";
    let norms: Vec<f32> =
        network.norms.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
    let norms = Vec::from_iter(norms.chunks(2 + network.period.slots()));
    let [min_total, max_total] = network.bounds;
    let mut actual_squares = 0.0;
    let mut expected_squares = 0.0;
    let mut value_count = 0.0;
    for (column, airport) in series.airports.iter().enumerate() {
        let Ok(index) = known.binary_search(airport) else { continue };
        let values = series.values.iter().skip(column).step_by(series.airports.len());
        for &value in values.filter(|value| !value.is_nan()) {
            // The bounds of a model that was trained on a series are only those that it saw.
            ensure!(
                !network.from_flights || (min_total..=max_total).contains(&value),
                "{mismatch}: {value} at {airport} is {}; {remedy}",
                if value < min_total { "negative".into() } else { format!("above {max_total}") }
            );
            actual_squares += f64::from(value).powi(2);
            expected_squares += f64::from(norms[index][0].hypot(norms[index][1])).powi(2);
            value_count += 1.0;
        }
    }
    let actual_rms = f64::sqrt(actual_squares / value_count);
    let expected_rms = f64::sqrt(expected_squares / value_count);
    let ratio = (actual_rms / expected_rms).max(expected_rms / actual_rms);
    let has_same_name = series.name.trim().eq_ignore_ascii_case(network.measure.trim());
    let max_ratio = if has_same_name { MAX_SCALE_RATIO } else { MAX_RENAMED_SCALE_RATIO };
    // Zero is the same in every unit.
    let is_comparable = actual_squares > 0.0;
    ensure!(
        !is_comparable || ratio <= max_ratio,
        "{mismatch}: its root mean square is {actual_rms:.2}, against {expected_rms:.2} in \
         training; {remedy}"
    );
    Ok(())
}
