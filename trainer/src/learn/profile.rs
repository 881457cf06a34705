//! The delay profile: mean delays by carrier, airport, month, weekday and hour. The means also
//! serve as category codes, whose order then means something to a split or a weight.

use crate::calendar::Calendar;
use crate::records::Flight;
use crate::score::rounded;
use offblock_airport::{Category, Code, Codes, Minutes};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A code is drawn towards the overall mean as if by this many more flights.
const PRIOR_FLIGHTS: f64 = 50.0;
const CATEGORIES: [(Category, &str); 6] = [
    (Category::Carrier, "carrier"),
    (Category::Origin, "origin"),
    (Category::Dest, "dest"),
    (Category::Month, "month"),
    (Category::Weekday, "weekday"),
    (Category::Hour, "hour"),
];

/// Which end of a flight a delay is of.
#[derive(Clone, Copy)]
pub enum End {
    Departure,
    Arrival,
}

#[derive(Clone, Copy, Default)]
struct Total {
    minutes: f64,
    flights: f64,
}

pub struct Profile {
    /// The totals at each [`End`], for each value of each category.
    totals: [BTreeMap<u16, [Total; 2]>; 6],
}

impl Profile {
    pub fn new<'a>(flights: impl Iterator<Item = &'a Flight>, calendar: &Calendar) -> Self {
        let mut totals = vec![[Total::default(); 2]; CATEGORIES.len() << 16];
        for flight in flights {
            let (id, local) = (&flight.id, calendar.local(&flight.id));
            let [month, weekday, hour] =
                [local.month_and_day().0, local.weekday(), local.hour()].map(|x| x as u16);
            let delays = [flight.scored_departure_delay(), flight.scored_arrival_delay()];
            for (category, value) in
                [id.carrier.0, id.origin.0, id.dest.0, month, weekday, hour].into_iter().enumerate()
            {
                for (total, delay) in
                    totals[category << 16 | usize::from(value)].iter_mut().zip(delays)
                {
                    if let Some(Minutes(delay)) = delay {
                        total.minutes += f64::from(delay);
                        total.flights += 1.0;
                    }
                }
            }
        }
        let seen = |category: usize| {
            let values = (0..=u16::MAX).zip(totals[category << 16..].iter().copied());
            values.filter(|(_, totals)| totals[0].flights > 0.0).collect()
        };
        Self { totals: std::array::from_fn(seen) }
    }

    /// A model file's [`Codes`]: the mean delays at one end.
    pub fn codes(&self, end: End) -> Vec<u8> {
        let mut codes = Vec::new();
        for ((category, _), values) in CATEGORIES.into_iter().zip(&self.totals) {
            let totals = || values.values().map(|totals| totals[end as usize]);
            let flights: f64 = totals().map(|total| total.flights).sum();
            let overall = totals().map(|total| total.minutes).sum::<f64>() / flights.max(1.0);
            for (&value, total) in values.keys().zip(totals()) {
                let mean =
                    (total.minutes + overall * PRIOR_FLIGHTS) / (total.flights + PRIOR_FLIGHTS);
                codes.extend(Codes::record(category, value, mean as f32));
            }
        }
        codes
    }

    /// Codes that rank each category's values by their flights, from 1 for the commonest.
    pub fn ranks(&self) -> Vec<u8> {
        let mut codes = Vec::new();
        for ((category, _), values) in CATEGORIES.into_iter().zip(&self.totals) {
            let mut ranked = Vec::from_iter(values.keys().copied());
            ranked.sort_by(|a, b| values[b][0].flights.total_cmp(&values[a][0].flights));
            let ranks = BTreeMap::from_iter(ranked.into_iter().zip(1..));
            codes.extend(
                ranks.into_iter().flat_map(|(value, rank): (_, u32)| {
                    Codes::record(category, value, rank as f32)
                }),
            );
        }
        codes
    }

    pub fn json(&self) -> Value {
        let table = |((category, name), values): ((Category, &str), &BTreeMap<u16, [Total; 2]>)| {
            let rows = values.iter().map(|(&value, totals)| {
                let [departure, arrival] = totals.map(|total| rounded(total.minutes / total.flights));
                let value = if category < Category::Month { json!(Code(value).to_string()) } else { json!(value) };
                json!({ "value": value, "flights": totals[0].flights, "departure": departure, "arrival": arrival })
            });
            (name.to_owned(), Value::from_iter(rows))
        };
        CATEGORIES.into_iter().zip(&self.totals).map(table).collect()
    }
}
