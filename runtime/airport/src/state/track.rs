//! A gate model's recent record. An hour before each departure its forecast is noted as a
//! promise; how those turn out stretches the next ranges, and shows when the model has drifted.
//! All sums are integers, so they do not depend on the order of the flights.

use super::table::{Rows, words_for};
use crate::{Capacity, Code, Event, FlightId, GateForecast, Minutes, News, Time};
use bytemuck::{Pod, Zeroable};
use offblock_runtime::math::finite;
use serde::{Deserialize, Serialize};

/// Minutes between reviews of the promises.
const REVIEW: i32 = 10;
/// Reviews in which an outcome's weight falls to 1/e: four hours, and three days.
const MEMORY: [u32; 2] = [24, 432];
/// After this many reviews without news, nothing is left of a record.
const FORGOTTEN: i32 = 4000;
/// The weight of one fresh outcome.
const ONE: u32 = 1024;
/// The share of flights that should fall on each side of a range.
const MISSES: f32 = 0.1;
/// Outcomes that the longer view counts for, against the last hours and against the last days.
const PRIOR: [f32; 2] = [12.0, 100.0];
/// How far a side of the range stretches for each share of flights that it misses too many.
const GAIN: f32 = 4.5;
/// The least and most that it is stretched.
const STRETCH: (f32, f32) = (0.8, 3.0);
/// Flights that a verdict on the model rests on, at least.
const TELLING_FLIGHTS: f32 = 100.0;
const NOT_LEFT: i16 = i16::MAX;

/// A flight's forecast, in whole minutes of delay, until it has been scored.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
pub struct Promise {
    flight: FlightId,
    /// P10 rounded up, P50, and P90 rounded down. Once the range is judged, P90 is `i16::MIN`.
    quantiles: [i16; 3],
    left: i16,
}

/// How one airport's promises have turned out.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    airport: u32,
    /// Over each [`MEMORY`]: ranges judged, and those that the flight left before, and after.
    ranges: [[u32; 3]; 2],
    /// Over the longer: departures, and the model's and the schedule's absolute errors.
    errors: [u32; 3],
}

/// A model's error at one airport over about the last three days.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct RecentError {
    /// How many departures it rests on, counting older ones for less.
    pub flights: f32,
    /// The mean absolute error of P50 an hour ahead, in minutes.
    pub model: f32,
    /// That of "on schedule".
    pub schedule: f32,
}

impl RecentError {
    /// Whether enough flights show that the schedule itself would have done as well.
    pub fn is_no_better_than_schedule(&self) -> bool {
        self.flights >= TELLING_FLIGHTS && self.model >= self.schedule
    }
}

/// Promises and records. It is part of a [`crate::State`].
///
/// A promise that finds no room is simply not made, so capacity is the size of a sample.
pub struct Track<'a> {
    pub(super) promises: Rows<'a, Promise>,
    pub(super) records: Rows<'a, Record>,
    /// The number of the last review.
    reviewed: Option<i32>,
}

fn floor(x: f32) -> i16 {
    let whole = x.clamp(-30_000.0, 30_000.0) as i16;
    whole - i16::from(f32::from(whole) > x)
}

fn add(sums: &mut [u32; 3], outcome: [u32; 3]) {
    sums.iter_mut()
        .zip(outcome)
        .for_each(|(sum, outcome)| *sum = sum.saturating_add(outcome * ONE));
}

fn record<'r>(records: &'r mut Rows<Record>, airport: Code) -> Option<&'r mut Record> {
    let airport = airport.0.into();
    let known = records.all().iter().position(|record| record.airport == airport);
    let at = known.or_else(|| records.push(Record { airport, ..Record::zeroed() }))?;
    records.get_mut(at)
}

impl<'a> Track<'a> {
    /// How long before its scheduled departure a flight's promise is made.
    pub const LEAD: Minutes = Minutes::HOUR;

    /// Words of storage for the promises and records of a capacity.
    pub const fn words(capacity: Capacity) -> usize {
        words_for::<Promise>(capacity.promises as usize)
            .saturating_add(words_for::<Record>(capacity.records as usize))
    }

    /// An empty track, taken off the front of `storage`.
    pub fn new(capacity: Capacity, storage: &mut &'a mut [u32]) -> Option<Self> {
        let promises = Rows::new(storage, capacity.promises as usize)?;
        Some(Self {
            promises,
            records: Rows::new(storage, capacity.records as usize)?,
            reviewed: None,
        })
    }

    pub(super) fn clear(&mut self) {
        self.promises.retain(|_| false);
        self.records.retain(|_| false);
        self.reviewed = None;
    }

    pub(super) fn set_clock(&mut self, clock: Option<Time>) {
        self.reviewed = clock.map(|now| now.0.div_euclid(REVIEW));
    }

    /// Notes a flight's uncorrected forecast.
    pub fn promise(&mut self, flight: FlightId, forecast: &GateForecast) {
        if record(&mut self.records, flight.origin).is_some() {
            let quantiles = [
                -floor(-forecast.departure_p10),
                floor(forecast.departure_p50 + 0.5),
                floor(forecast.departure_p90),
            ];
            self.promises.push(Promise { flight, quantiles, left: NOT_LEFT });
        }
    }

    /// Takes in an event. Only departures and cancellations matter to it.
    #[inline]
    pub fn apply(&mut self, event: &Event) {
        self.advance(event.at);
        match event.news {
            News::OffBlock(flight) => _ = self.left(&flight, event.at),
            News::Cancelled(flight) => self.promises.retain(|promise| promise.flight != flight),
            _ => {}
        }
    }

    fn left(&mut self, flight: &FlightId, at: Time) -> Option<()> {
        let open = self
            .promises
            .all()
            .iter()
            .position(|promise| promise.flight == *flight && promise.left == NOT_LEFT)?;
        let (promise, delay) =
            (self.promises.get_mut(open)?, (at - flight.scheduled_departure).0.clamp(-1440, 1440));
        promise.left = delay as i16;
        let errors = [1, delay.abs_diff(promise.quantiles[1].into()), delay.unsigned_abs()];
        add(&mut record(&mut self.records, flight.origin)?.errors, errors);
        Some(())
    }

    /// Holds the reviews that are due by `now`.
    #[inline]
    pub fn advance(&mut self, now: Time) {
        let due = now.0.div_euclid(REVIEW);
        let last = *self.reviewed.get_or_insert(due);
        if due - last > FORGOTTEN {
            self.clear();
        } else if !self.records.all().is_empty() {
            (last + 1..due + 1).for_each(|review| self.review(Time(review * REVIEW)));
        }
        self.reviewed = Some(due.max(last));
    }

    /// A range is judged as soon as its P90 has passed, whether or not the flight has left.
    /// Waiting for it to leave would bring the worst news last.
    fn review(&mut self, now: Time) {
        for Record { ranges: [fast, slow], errors, .. } in self.records.all_mut() {
            for (sums, memory) in [(fast, MEMORY[0]), (slow, MEMORY[1]), (errors, MEMORY[1])] {
                sums.iter_mut().for_each(|sum| *sum -= sum.div_ceil(memory.max(1)));
            }
        }
        for Promise { flight, quantiles: [low, _, high], left } in self.promises.all_mut() {
            if *high != i16::MIN && flight.scheduled_departure + Minutes((*high).into()) < now {
                let outcome = [1, u32::from(left < low), u32::from(left > high)];
                let ranges = record(&mut self.records, flight.origin)
                    .into_iter()
                    .flat_map(|record| &mut record.ranges);
                ranges.for_each(|sums| add(sums, outcome));
                *high = i16::MIN;
            }
        }
        self.promises.retain(|promise| {
            let is_open = promise.quantiles[2] != i16::MIN || promise.left == NOT_LEFT;
            is_open && now - promise.flight.scheduled_departure < Minutes::DAY
        });
    }

    fn record(&self, airport: Code) -> Option<&Record> {
        self.records.all().iter().find(|record| record.airport == u32::from(airport.0))
    }

    /// Stretches each side of a forecast's range by how often that side has lately been missed
    /// at the airport. It is made `lead` before the scheduled departure.
    pub fn correct(&self, airport: Code, forecast: GateForecast, lead: Minutes) -> GateForecast {
        let judged = self.record(airport).filter(|record| record.ranges[1][0] > 0);
        let Some(Record { ranges: [fast, slow], .. }) = judged else { return forecast };
        let [low, median, high, late, arrival] = forecast.values();
        let stretched = |side: usize, end: f32| {
            let views = [(slow, PRIOR[1]), (fast, PRIOR[0])].into_iter();
            let missed = views.fold(MISSES, |longer, (sums, prior)| {
                let prior = prior * ONE as f32;
                (sums[side] as f32 + longer * prior) / (sums[0] as f32 + prior)
            });
            let stretch = (1.0 + GAIN * (missed - MISSES)).clamp(STRETCH.0, STRETCH.1);
            finite(median + (end - median) * stretch)
        };
        GateForecast::new([stretched(1, low), median, stretched(2, high), late, arrival], lead)
    }

    /// The model's recent error at an airport, once a promise there has been scored.
    pub fn recent_error(&self, airport: Code) -> Option<RecentError> {
        let [flights, model, schedule] = self.record(airport)?.errors.map(|sum| sum as f32);
        (flights > 0.0).then(|| RecentError {
            flights: flights / ONE as f32,
            model: model / flights,
            schedule: schedule / flights,
        })
    }
}
