//! Forecasts for a set of airports together: next hour's delayed departures for the tower, and
//! the next days for the outlook. This says what such a model reads, and keeps its history.

mod signal;

use crate::state::Account;
use crate::{Code, Event, Minutes, News, Period, Progress, SpecialDay, State, Zones};
use serde::{Deserialize, Serialize};
pub use signal::Signal;
use signal::Site;

/// An hour's total includes the flights that are late and still waiting, for this many hours.
const OPEN_HOURS: i32 = 12;

/// Whether a network forecast can be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Readiness {
    /// Yes, starting with the period that has this number.
    Ready(i32),
    /// Not until this many more periods of history have passed, or been given as totals.
    WarmingUp(u32),
}

/// What an airport-network model reads. Its outputs are each airport's forecasts in turn.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Network<'a> {
    /// What each total covers.
    pub period: Period,
    /// What the totals are, such as `delayed_departures`.
    pub measure: &'a str,
    /// Whether the display counts them from flight events: an hour's delayed departures, or a
    /// day's on-time rate. Otherwise they arrive as [`News::Total`].
    pub from_flights: bool,
    /// The least and the most that a total can be.
    pub bounds: [f32; 2],
    /// What a day's usual total is multiplied by on each kind of [`SpecialDay`].
    pub special_days: [f32; 2],
    /// How many past periods it needs.
    pub window: u8,
    /// The airports' [`Code`]s, sorted, as little-endian `u16`s.
    pub airports: &'a [u8],
    /// For each airport, its mean, standard deviation and usual totals, as little-endian `f32`s.
    pub norms: &'a [u8],
    /// The input row, as tables with a row for each airport. Each is its number of columns, and
    /// then a [`Signal`]'s number and a lag for each column, all in single bytes.
    pub layout: &'a [u8],
}

impl<'a> Network<'a> {
    /// The airports, in the order of the outputs.
    pub fn airports(&self) -> impl ExactSizeIterator<Item = Code> + Clone + use<'a> {
        self.airports.as_chunks().0.iter().map(|&bytes| Code(u16::from_le_bytes(bytes)))
    }

    /// The mean total of the airport with this index.
    pub fn mean(&self, airport: usize) -> f32 {
        self.norm(airport, 0)
    }

    /// Each table of the layout, as its columns' signal numbers and lags.
    pub fn tables(&self) -> impl Iterator<Item = &'a [[u8; 2]]> + use<'a> {
        let mut layout = self.layout;
        core::iter::from_fn(move || {
            let columns = usize::from(*layout.split_off_first()?);
            Some(layout.split_off(..2 * columns)?.as_chunks().0)
        })
    }

    /// Each column's signal; `None` for one that this runtime lacks.
    pub fn signals(&self) -> impl Iterator<Item = Option<Signal>> + use<'a> {
        self.tables().flatten().map(|&[signal, _]| Signal::ALL.get(usize::from(signal)).copied())
    }

    /// Values in the input row, if the tables agree and every signal is known.
    pub fn inputs(&self) -> Option<usize> {
        let airports = self.airports().len();
        let whole = self.norms.len() == airports * (2 + self.period.slots()) * 4
            && self.signals().all(|signal| signal.is_some())
            && self.bounds[0] <= self.bounds[1]
            && self.bound(0.0).is_finite();
        self.signals().count().checked_mul(airports).filter(|_| whole)
    }

    /// An airport's total for a period, as far as it is known now.
    pub fn total(&self, state: &State, airport: Code, number: i32) -> Option<f32> {
        let counted = state.totals().get(Account::Total(self.period), airport, number);
        if !self.from_flights || self.period == Period::Day {
            return counted;
        }
        let (start, now) = (self.period.start(number), state.now());
        let open = now - start <= Minutes::hours(OPEN_HOURS);
        let due = open.then(|| {
            state.departures(airport, start, (start + Minutes(59)).min(now - Minutes::LATE))
        });
        let waiting =
            due.into_iter().flatten().filter(|leg| leg.progress() == Progress::Scheduled).count();
        let watched =
            state.heard(self.period).is_some_and(|(first, _)| number >= first && start <= now);
        counted.or(watched.then_some(0.0)).map(|late| late + waiting as f32)
    }

    /// A period's usual total at the airport with this index: its median in training at that local
    /// hour, or on that weekday, with the factor of a special day.
    pub fn usual(&self, airport: usize, number: i32, zones: Zones) -> f32 {
        let local =
            self.period.local(number, self.airports().nth(airport).unwrap_or_default(), zones);
        let special = SpecialDay::of(local).filter(|_| self.period == Period::Day);
        self.norm(airport, 2 + self.period.slot(local))
            * special.map_or(1.0, |day| self.special_days[day as usize])
    }

    /// One of an airport's norms: 0 is its mean, and 1 its standard deviation.
    fn norm(&self, airport: usize, at: usize) -> f32 {
        let norms = self.norms.as_chunks().0.get(airport * (2 + self.period.slots()) + at);
        norms.map_or(f32::NAN, |&bytes| f32::from_le_bytes(bytes))
    }

    /// Counts a departure into its airport's total. The state must not have had the event yet.
    pub(crate) fn count(&self, state: &mut State, zones: Zones, event: &Event) -> Option<()> {
        let (true, News::OffBlock(flight)) = (self.from_flights, event.news) else { return None };
        let local = |time| zones.local(flight.origin, time);
        let day = local(flight.scheduled_departure)?.day();
        let news = state.leg(&flight).is_none_or(|leg| leg.progress() == Progress::Scheduled);
        (news && state.feed().serves(&flight)).then_some(())?;
        state.advance(event.at);
        let (airport, total) = (flight.origin, Account::Total(self.period));
        let late = event.at - flight.scheduled_departure >= Minutes::LATE;
        let get =
            |account, number| state.totals().get(account, airport, number).unwrap_or_default();
        if self.period == Period::Hour {
            let hour = self.period.containing(flight.scheduled_departure);
            state.set_total(total, airport, hour, get(total, hour) + f32::from(late));
            state.hear(self.period, self.period.containing(event.at) + 1);
        } else {
            let flights = get(Account::DayFlights, day);
            // The count behind the rate comes back exactly, so no rounding builds up.
            let on_time =
                (get(total, day) * flights / 100.0 + 0.5) as u32 as f32 + f32::from(!late);
            state.set_total(total, airport, day, 100.0 * on_time / (flights + 1.0));
            state.set_total(Account::DayFlights, airport, day, flights + 1.0);
            state.hear(self.period, local(event.at)?.day() + 1);
        }
        Some(())
    }

    /// Whether the state has the history for a forecast, and which period that starts with.
    ///
    /// From flights, that is the present hour, or the latest date at any of the airports; the
    /// model was trained for the moment when it starts. From totals, it follows the last one.
    pub fn readiness(&self, state: &State, zones: Zones) -> Readiness {
        let Some((earliest, latest)) = state.heard(self.period) else {
            return Readiness::WarmingUp(self.window.into());
        };
        let first = match (self.from_flights, self.period) {
            (false, _) => latest.saturating_add(1),
            (true, Period::Hour) => self.period.containing(state.now()),
            (true, Period::Day) => {
                let dates = self.airports().filter_map(|airport| zones.local(airport, state.now()));
                dates.max().map_or(latest, |local| local.day())
            }
        };
        match u32::try_from(earliest.saturating_add(self.window.into()).saturating_sub(first)) {
            Ok(lacking @ 1..) => Readiness::WarmingUp(lacking),
            _ => Readiness::Ready(first),
        }
    }

    /// Fills the input row for a forecast that starts with the period `first`.
    pub fn fill(&self, state: &State, zones: Zones, first: i32, mut row: &mut [f32]) -> Option<()> {
        for columns in self.tables() {
            let table = row.split_off_mut(..columns.len() * self.airports().len())?;
            for (column, &[signal, lag]) in columns.iter().enumerate() {
                let (signal, mut sum) = (*Signal::ALL.get(usize::from(signal))?, 0.0);
                for (at, airport) in self.airports().enumerate() {
                    let value = Site { network: self, zones, state, airport, index: at, first }
                        .read(signal, lag as i8);
                    *table.get_mut(at * columns.len() + column)? = value;
                    sum += value;
                }
                if signal.is_shared() {
                    let mean = sum / self.airports().len() as f32;
                    table
                        .iter_mut()
                        .skip(column)
                        .step_by(columns.len().max(1))
                        .for_each(|value| *value = mean);
                }
            }
        }
        Some(())
    }

    /// Holds a model's output within the bounds of a total.
    pub fn bound(&self, output: f32) -> f32 {
        let [least, most] = self.bounds;
        if output <= least {
            least
        } else if output > most {
            most
        } else {
            output
        }
    }
}
