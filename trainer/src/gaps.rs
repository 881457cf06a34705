//! Tells the hours that are missing from an airport's flight records from those in which it had
//! no flights, by the number of flights that its other records imply for them.

use offblock_airport::{Code, LocalTime, Period, Zones};

/// A shorter run of hours without records, such as a night or a holiday evening, is never a gap.
const MIN_GAP_HOURS: usize = 18;
/// A run of hours without records is a gap if this many flights are expected in it.
const MIN_EXPECTED_FLIGHTS: f32 = 8.0;

/// One airport's flight records by hour.
struct Traffic {
    /// Each hour's start on the airport's clocks.
    local_times: Vec<LocalTime>,
    /// Each hour's number of records.
    flight_counts: Vec<u32>,
    /// The mean number of records by local hour, on days that have any.
    hour_means: [f32; 24],
    /// By weekday, the probability that a day has any record.
    weekday_shares: [f32; 7],
}

impl Traffic {
    fn new(local_times: Vec<LocalTime>, flight_counts: Vec<u32>) -> Self {
        let mut hour_sums = [0.0; 24];
        let mut active_days = Vec::new();
        for (local, &count) in local_times.iter().zip(&flight_counts).filter(|it| *it.1 > 0) {
            hour_sums[local.hour() as usize] += count as f32;
            active_days.push(local.day());
        }
        active_days.dedup();
        // Only the week after an active day counts, so a long gap does not dilute the shares.
        let get_weekday = |day| LocalTime(Period::Day.start(day).0).weekday() as usize;
        let mut active_counts = [1.0; 7];
        let mut day_counts = [1.0; 7];
        for (index, &day) in active_days.iter().enumerate() {
            let end = active_days.get(index + 1).map_or(day + 1, |&next| next.min(day + 7));
            active_counts[get_weekday(day)] += 1.0;
            (day..end).for_each(|day| day_counts[get_weekday(day)] += 1.0);
        }
        Self {
            local_times,
            flight_counts,
            hour_means: hour_sums.map(|sum| sum / active_days.len().max(1) as f32),
            weekday_shares: std::array::from_fn(|day| active_counts[day] / day_counts[day]),
        }
    }

    fn expect_flights(&self, hour_index: usize) -> f32 {
        let local = self.local_times[hour_index];
        self.hour_means[local.hour() as usize] * self.weekday_shares[local.weekday() as usize]
    }

    /// The flights expected in those of `hour_indices` that share a local day with `hour_index`.
    fn expect_same_day(&self, hour_index: usize, hour_indices: impl Iterator<Item = usize>) -> f32 {
        let day = self.local_times[hour_index].day();
        let same_day = hour_indices.take_while(|&index| self.local_times[index].day() == day);
        same_day.map(|index| self.expect_flights(index)).sum()
    }
}

/// Returns whether each cell of `flight_counts` is missing from the data. Both are by hour, from
/// `first_hour`, and then by airport.
pub fn find_gaps(
    flight_counts: &[u32],
    first_hour: i32,
    airports: &[Code],
    zones: Zones,
) -> Vec<bool> {
    let airport_count = airports.len();
    let hour_count = flight_counts.len() / airport_count;
    let mut gaps = vec![false; flight_counts.len()];
    let first_cell = flight_counts.iter().position(|&count| count > 0).unwrap_or(0);
    let last_cell = flight_counts.iter().rposition(|&count| count > 0).unwrap_or(0);
    let first_index = first_cell / airport_count;
    let last_index = last_cell / airport_count;
    let mut expected_before = 0.0;
    let mut expected_after = 0.0;
    for (column, &airport) in airports.iter().enumerate() {
        let hours = (first_hour..).take(hour_count);
        let traffic = Traffic::new(
            hours.map(|hour| Period::Hour.local(hour, airport, zones)).collect(),
            flight_counts[column..].iter().step_by(airport_count).copied().collect(),
        );
        expected_before += traffic.expect_same_day(first_index, (0..first_index).rev());
        expected_after += traffic.expect_same_day(last_index, last_index + 1..hour_count);
        let mut mark_gap = |run: std::ops::Range<usize>| {
            run.for_each(|index| gaps[index * airport_count + column] = true);
        };
        let counts = &traffic.flight_counts[first_index..=last_index];
        if counts.iter().all(|&count| count == 0) {
            mark_gap(0..hour_count);
            continue;
        }
        let mut start = first_index;
        for chunk in counts.chunk_by(|&left, &right| left == 0 && right == 0) {
            let run = start..start + chunk.len();
            start = run.end;
            let expected_flights: f32 = run.clone().map(|it| traffic.expect_flights(it)).sum();
            if run.len() >= MIN_GAP_HOURS && expected_flights >= MIN_EXPECTED_FLIGHTS {
                // A gap that touches an end of the data continues past it.
                let gap_start = if run.start == first_index { 0 } else { run.start };
                let gap_end = if run.end > last_index { hour_count } else { run.end };
                mark_gap(gap_start..gap_end);
            }
        }
    }
    // The data may start or end in the middle of a day.
    if expected_before >= MIN_EXPECTED_FLIGHTS {
        gaps[..first_index * airport_count].fill(true);
    }
    if expected_after >= MIN_EXPECTED_FLIGHTS {
        gaps[(last_index + 1) * airport_count..].fill(true);
    }
    gaps
}
