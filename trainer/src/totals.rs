//! Replays airports' totals, from flights or from a table, for the airport-network models.

use crate::cutoff::Cutoff;
use crate::domain;
use crate::gaps::find_gaps;
use crate::read::Series;
use crate::records::History;
use crate::replay::{self, Moment};
use anyhow::{Context, Result, ensure};
use offblock_airport::{
    Capacity, Code, Event, Feed, Minutes, Network, News, Period, Readiness, Setup, Signal, State,
    Time, Zones,
};
use std::collections::HashSet;

/// No period is forecast from flights this long after the last total of any airport.
const MAX_DATA_AGE: Minutes = Minutes::hours(7 * 24);

/// Where totals come from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// They are counted from flights.
    Flights(&'a History),
    /// They are given, perhaps with the number of flights on each route.
    Series(&'a Series, Option<&'a [(Code, Code, f32)]>),
}

/// "hours" or "days".
pub fn unit(period: Period) -> &'static str {
    if period == Period::Hour { "hours" } else { "days" }
}

/// The inputs of a network model.
pub fn network<'a>(setup: &Setup<'a>) -> Result<Network<'a>> {
    setup.network.context("this model forecasts flights, not airports")
}

/// Whether a network model reads flights and weather as well as totals.
pub fn is_live(network: &Network) -> bool {
    network.signals().flatten().any(Signal::is_live)
}

impl Source<'_> {
    /// The date that a period belongs to: a flight's local one, or a series' own.
    pub fn day(self, period: Period, number: i32, airport: Code, zones: Zones) -> i32 {
        period
            .local(
                number,
                airport,
                if matches!(self, Self::Flights(_)) { zones } else { Zones::default() },
            )
            .day()
    }
}

/// One airport's departures in one period.
#[derive(Clone, Copy, Default)]
struct Tally {
    departure_count: u32,
    late_count: u32,
    /// Whether some have yet to leave, so that the total is not final.
    is_open: bool,
}

/// The totals as they turned out.
pub struct Truth {
    /// The airports, sorted.
    pub airports: Vec<Code>,
    /// The number of the first period.
    pub first: i32,
    /// By period and then airport; NaN in a gap.
    values: Vec<f32>,
    /// For hours that are counted from flights, whether each is missing from the records.
    gaps: Vec<bool>,
    /// Where the flights' outcomes end, if a schedule follows them.
    pub cutoff: Option<Cutoff>,
}

impl Truth {
    /// The totals of `source` at `airports`, which are sorted.
    pub fn new(source: Source, period: Period, airports: Vec<Code>, zones: Zones) -> Result<Self> {
        match source {
            Source::Flights(history) => Self::counted(history, period, airports, zones),
            Source::Series(series, _) => Self::given(series, period, airports),
        }
    }

    /// The same for a model's airports.
    pub fn for_model(setup: &Setup, source: Source) -> Result<Self> {
        let network = network(setup)?;
        Self::new(source, network.period, network.airports().collect(), setup.zones)
    }

    fn given(series: &Series, period: Period, airports: Vec<Code>) -> Result<Self> {
        let start = series.start;
        domain::check_step(series, period)?;
        ensure!(
            period == Period::Day || start.0 % 60 == 0,
            "the series' hours do not start on the hour in UTC"
        );
        let mut values =
            vec![f32::NAN; series.values.len() / series.airports.len() * airports.len()];
        for (column, airport) in series.airports.iter().enumerate() {
            let Ok(at) = airports.binary_search(airport) else { continue };
            let given = series.values.iter().skip(column).step_by(series.airports.len());
            values
                .iter_mut()
                .skip(at)
                .step_by(airports.len())
                .zip(given)
                .for_each(|(value, given)| *value = *given);
        }
        Ok(Self { airports, first: period.starting(start), values, gaps: Vec::new(), cutoff: None })
    }

    fn counted(
        history: &History,
        period: Period,
        airports: Vec<Code>,
        zones: Zones,
    ) -> Result<Self> {
        let ends = history
            .flights
            .first()
            .zip(history.flights.last())
            .context("the data holds no flights")?;
        let first = period.containing(ends.0.id.scheduled_departure - Minutes::DAY);
        let periods =
            (period.containing(ends.1.id.scheduled_departure + Minutes::DAY) + 1 - first) as usize;
        let cutoff = Cutoff::find(history);
        let mut tallies = vec![Tally::default(); periods * airports.len()];
        let mut record_counts = vec![0; tallies.len()];
        let mut days_with_departures = HashSet::new();
        for flight in &history.flights {
            let id = flight.id;
            let Ok(column) = airports.binary_search(&id.origin) else { continue };
            let Some(local) = zones.local(id.origin, id.scheduled_departure) else { continue };
            let number = if period == Period::Day {
                local.day()
            } else {
                period.containing(id.scheduled_departure)
            };
            let index = (number - first) as usize * airports.len() + column;
            let tally = &mut tallies[index];
            record_counts[index] += 1;
            tally.is_open |= cutoff.as_ref().is_some_and(|cutoff| cutoff.awaits(flight));
            let Some(delay) = flight.scored_departure_delay() else { continue };
            if tally.departure_count == 0 {
                days_with_departures.insert(local.day());
            }
            tally.departure_count += 1;
            tally.late_count += u32::from(delay >= Minutes::LATE);
        }
        ensure!(
            !days_with_departures.is_empty(),
            "no flight in the data left from any of the model's airports: an airport's forecast \
             needs its past departures, with their actual times"
        );
        // A day without departures has no rate, so only hours can be mistaken for zero.
        let mut gaps = match period {
            Period::Hour => find_gaps(&record_counts, first, &airports, zones),
            Period::Day => Vec::new(),
        };
        let mut values = Vec::with_capacity(tallies.len());
        for (index, Tally { departure_count, late_count, is_open }) in
            tallies.into_iter().enumerate()
        {
            if period == Period::Day {
                let rate = 100.0 * (departure_count - late_count) as f32 / departure_count as f32;
                values.push(if is_open { f32::NAN } else { rate });
                continue;
            }
            let number = first + (index / airports.len()) as i32;
            let airport = airports[index % airports.len()];
            let start = period.start(number);
            let limit = cutoff.as_ref().and_then(|cutoff| cutoff.get_replay_limit(airport));
            gaps[index] |= limit.is_some_and(|limit| start > limit);
            let is_future = cutoff.as_ref().is_some_and(|cutoff| start > cutoff.get_time(airport));
            let is_known = !(gaps[index] || is_open || is_future && departure_count == 0)
                && days_with_departures.contains(&period.local(number, airport, zones).day());
            values.push(if is_known { late_count as f32 } else { f32::NAN });
        }
        Ok(Self { airports, first, values, gaps, cutoff })
    }

    /// Whether an hour is missing from the flight records of the airport with this index.
    pub fn is_gap(&self, number: i32, airport: usize) -> bool {
        self.get_index(number, airport).and_then(|index| self.gaps.get(index)) == Some(&true)
    }

    fn get_index(&self, number: i32, airport: usize) -> Option<usize> {
        Some(usize::try_from(number - self.first).ok()? * self.airports.len() + airport)
    }

    /// The periods that are forecast from flights, each with its issue time: none after the
    /// cutoff, and none without data.
    fn list_questions(&self, network: &Network, zones: Zones) -> Vec<(Time, i32)> {
        let periods = self.periods();
        let cutoff = self.cutoff.as_ref();
        let limit = cutoff.and_then(Cutoff::get_overall_replay_limit);
        let present = cutoff.map(|cutoff| network.period.containing(cutoff.time) + 1);
        let max_age = MAX_DATA_AGE.0 / network.period.length().0;
        let columns = || 0..self.airports.len();
        // Without live signals, a forecast needs no schedule for its own period.
        let lag = i32::from(!is_live(network));
        let mut last_known = periods.start;
        let mut questions = Vec::new();
        for number in periods.start + 1..=periods.end.max(present.unwrap_or(periods.end)) {
            if columns().any(|column| !self.get(number, column).is_nan()) {
                last_known = number;
            }
            let is_missing = |number| columns().all(|column| self.is_gap(number, column));
            if number - last_known > max_age || is_missing(number) && is_missing(number - lag) {
                continue;
            }
            let at = opening(network, number, zones);
            let latest = if number <= periods.end { limit } else { cutoff.map(|it| it.time) };
            if latest.is_none_or(|latest| at <= latest) {
                questions.push((at, number));
            }
        }
        questions
    }

    /// The numbers of the periods from the first with a total to the last.
    pub fn periods(&self) -> std::ops::Range<i32> {
        let rows = || {
            self.values
                .chunks(self.airports.len())
                .map(|row| row.iter().any(|total| !total.is_nan()))
        };
        let end = rows().rposition(|known| known).map_or(0, |last| last + 1);
        self.first + rows().position(|known| known).unwrap_or(0) as i32..self.first + end as i32
    }

    /// A period's total at the airport with this index, or NaN.
    pub fn get(&self, number: i32, airport: usize) -> f32 {
        let index = self.get_index(number, airport);
        index.and_then(|index| self.values.get(index)).copied().unwrap_or(f32::NAN)
    }

    /// The totals of `steps` periods from `first`, laid out as a model's outputs are.
    pub fn ahead(&self, first: i32, steps: usize) -> impl Iterator<Item = f32> {
        (0..self.airports.len() * steps)
            .map(move |at| self.get(first + (at % steps) as i32, at / steps))
    }

    /// A period's totals, as the events that give them to a display when the period ends.
    pub fn events(&self, period: Period, number: i32) -> impl Iterator<Item = Event> {
        let (start, length) = (period.start(number), period.length());
        let totals = self
            .airports
            .iter()
            .enumerate()
            .map(move |(at, &airport)| (airport, self.get(number, at)));
        let known = totals.filter(|(_, value)| !value.is_nan());
        known.map(move |(airport, value)| Event {
            at: start + length,
            news: News::Total { airport, start, length, value },
        })
    }
}

/// A network model's input rows, one for each period that a display would have forecast.
#[derive(Default)]
pub struct Windows {
    /// The rows, one after the other.
    pub rows: Vec<f32>,
    /// The first period that each forecasts.
    pub firsts: Vec<i32>,
    /// For each row and airport, the total of the period before, as it was known then; or NaN.
    pub latest: Vec<f32>,
    /// The first period for which the display had all its history.
    pub ready_from: Option<i32>,
    /// The most rows that its state held.
    pub peak: Capacity,
}

/// When the first of the airports starts a period.
fn opening(network: &Network, number: i32, zones: Zones) -> Time {
    let start = network.period.start(number);
    let midnight = |airport| {
        let offset =
            |at: Time| zones.local(airport, at).map_or(Minutes(0), |local| Minutes(local.0 - at.0));
        // Where the clocks change near midnight, the later guess is the one within the new day.
        let guess = start - offset(start - offset(start));
        guess.max(start - offset(guess))
    };
    if network.period == Period::Hour {
        start
    } else {
        network.airports().map(midnight).min().unwrap_or(start)
    }
}

/// Fills the input `row` for the period `first`. The state counts no delays in a gap, so where the
/// window has one, the totals are read from a copy that lacks those hours.
fn fill_row(
    network: &Network,
    state: &State,
    zones: Zones,
    truth: &Truth,
    first: i32,
    row: &mut [f32],
) -> Option<()> {
    network.fill(state, zones, first, row)?;
    let airport_count = truth.airports.len();
    let window = first - i32::from(network.window)..first;
    let cells = window.flat_map(|number| (0..airport_count).map(move |column| (number, column)));
    if truth.gaps.is_empty() || !cells.clone().any(|(number, column)| truth.is_gap(number, column))
    {
        return Some(());
    }
    let capacity = Capacity { totals: 8 * airport_count as u32, ..Capacity::default() };
    let mut storage = vec![0; capacity.words()];
    let mut masked_state = State::new(Feed::default(), capacity, &mut storage)?;
    let at = state.clock()?;
    let length = network.period.length();
    masked_state.advance(at);
    for (number, column) in cells.filter(|&(number, column)| !truth.is_gap(number, column)) {
        let airport = truth.airports[column];
        let start = network.period.start(number);
        let Some(value) = network.total(state, airport, number) else { continue };
        masked_state.apply(&Event { at, news: News::Total { airport, start, length, value } });
    }
    let mut masked_row = vec![0.0; row.len()];
    Network { from_flights: false, ..*network }.fill(
        &masked_state,
        zones,
        first,
        &mut masked_row,
    )?;
    let inputs =
        network.tables().flat_map(|table| std::iter::repeat_n(table, airport_count).flatten());
    for ((value, masked_value), &[signal, _]) in row.iter_mut().zip(masked_row).zip(inputs) {
        if !Signal::ALL.get(usize::from(signal))?.is_live() {
            *value = masked_value;
        }
    }
    Some(())
}

impl Windows {
    /// Replays `source` through a display's state, and takes the row at the start of each period.
    pub fn new(setup: &Setup, source: Source, truth: &Truth) -> Result<Self> {
        let network = network(setup)?;
        let moments: Box<dyn Iterator<Item = Moment<i32>>> = match source {
            Source::Series(..) => {
                let numbers = truth.periods().start + 1..=truth.periods().end;
                ensure!(
                    !is_live(&network),
                    "this model reads live flights as well as totals: give --flights in place of --series"
                );
                Box::new(numbers.flat_map(|number| {
                    let events: Vec<Event> = truth.events(network.period, number - 1).collect();
                    let question = events.first().map(|event| Moment::Question(event.at, number));
                    events.into_iter().map(Moment::Event).chain(question)
                }))
            }
            Source::Flights(history) => {
                ensure!(
                    network.from_flights,
                    "this model was trained on a series of {}: give one with --series",
                    network.measure
                );
                let mut events = replay::events(history, setup.feed).peekable();
                let mut questions =
                    truth.list_questions(&network, setup.zones).into_iter().peekable();
                Box::new(std::iter::from_fn(move || {
                    let &(at, number) = questions.peek()?;
                    let event = events.next_if(|event| event.at <= at).map(Moment::Event);
                    event.or_else(|| questions.next().map(|_| Moment::Question(at, number)))
                }))
            }
        };
        let (mut windows, width) =
            (Self::default(), network.inputs().context("the model's inputs are not whole")?);
        let count = |state: &mut State, event: &Event| setup.count(state, event);
        windows.peak = replay::play_counting(moments, setup.feed, count, |state, first| {
            if matches!(network.readiness(state, setup.zones), Readiness::Ready(_)) {
                windows.ready_from.get_or_insert(first);
            }
            windows.rows.resize(windows.rows.len() + width, 0.0);
            windows.firsts.push(first);
            windows.latest.extend(network.airports().enumerate().map(|(column, airport)| {
                let total = network.total(state, airport, first - 1);
                total.filter(|_| !truth.is_gap(first - 1, column)).unwrap_or(f32::NAN)
            }));
            let row = windows.rows.rchunks_mut(width).next();
            row.and_then(|row| fill_row(&network, state, setup.zones, truth, first, row))
                .context("the row does not fit")
        })?;
        Ok(windows)
    }

    /// Only the rows from which a display would have shown a forecast.
    pub fn ready(setup: &Setup, source: Source) -> Result<Self> {
        let (network, truth) = (network(setup)?, Truth::for_model(setup, source)?);
        let mut windows = Self::new(setup, source, &truth)?;
        let ready_from = windows.ready_from.with_context(|| {
            let (unit, found) = (unit(network.period), truth.periods().len());
            format!("the data is too short: it covers {found} {unit}, and the model is warming up until it has {} whole {unit}", network.window)
        })?;
        let early = windows.firsts.partition_point(|&first| first < ready_from);
        windows.rows.drain(..windows.rows.len() / windows.firsts.len() * early);
        windows.latest.drain(..network.airports().len() * early);
        windows.firsts.drain(..early);
        Ok(windows)
    }
}
