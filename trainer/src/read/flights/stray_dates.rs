//! Removes the few flights that are dated far from all others, as a mistyped year makes them.
//! One such flight would otherwise set the start or the end of the data's period.

use crate::records::{Flight, Status};
use offblock_airport::Minutes;

const DAY: i32 = Minutes::DAY.0;
/// A gap longer than this separates two clusters of flights.
const CLUSTER_GAP: Minutes = Minutes(60 * DAY);
/// How far after the other flights a schedule of any size may lie.
const SCHEDULE_HORIZON: Minutes = Minutes(300 * DAY);
/// A cluster of at most this many flights is stray, whatever its density.
const MAX_ISOLATED_COUNT: usize = 5;
/// There are at least this many flights in the largest cluster for each stray one.
const MIN_SIZE_RATIO: usize = 20;
/// The largest cluster has at least this many times a stray cluster's flights per day.
const MIN_DENSITY_RATIO: usize = 100;

fn count_days(flights: &[Flight]) -> usize {
    let get_day = |flight: &Flight| flight.id.scheduled_departure.0.div_euclid(DAY);
    flights.chunk_by(|a, b| get_day(a) == get_day(b)).count()
}

fn get_gap(earlier: &Flight, later: &Flight) -> Minutes {
    later.id.scheduled_departure - earlier.id.scheduled_departure
}

fn is_schedule(flights: &[Flight]) -> bool {
    flights.iter().all(|flight| flight.status == Status::Scheduled)
}

/// Removes the stray clusters at both ends of the sorted `flights`, and returns their flights.
pub fn remove_stray_flights(flights: &mut Vec<Flight>) -> Vec<Flight> {
    let clusters: Vec<_> = flights.chunk_by(|a, b| get_gap(a, b) <= CLUSTER_GAP).collect();
    let Some(largest) = clusters.iter().max_by_key(|it| it.len()).filter(|_| clusters.len() > 1)
    else {
        return Vec::new();
    };
    let usual_density = largest.len() / count_days(largest);
    let is_stray = |cluster: &[Flight]| {
        let is_sparse = || {
            let density = cluster.len().div_ceil(count_days(cluster));
            density <= (usual_density / MIN_DENSITY_RATIO).max(1) && !is_schedule(cluster)
        };
        cluster.len() * MIN_SIZE_RATIO <= largest.len()
            && (cluster.len() <= MAX_ISOLATED_COUNT || is_sparse())
    };
    let is_upcoming = |earlier: &[Flight], cluster: &[Flight]| {
        is_schedule(cluster)
            && get_gap(&earlier[earlier.len() - 1], &cluster[0]) <= SCHEDULE_HORIZON
    };
    let leading = clusters.iter().take_while(|cluster| is_stray(cluster));
    let leading_count: usize = leading.map(|cluster| cluster.len()).sum();
    let trailing = clusters.array_windows().rev();
    let trailing = trailing.take_while(|[earlier, it]| {
        is_stray(it) && (is_stray(earlier) || !is_upcoming(earlier, it))
    });
    let trailing_count: usize = trailing.map(|[_, cluster]| cluster.len()).sum();
    // With this many isolated flights, the data itself is sparse.
    if (leading_count + trailing_count) * MIN_SIZE_RATIO > flights.len() {
        return Vec::new();
    }
    let trailing = flights.split_off(flights.len() - trailing_count);
    flights.drain(..leading_count).chain(trailing).collect()
}
