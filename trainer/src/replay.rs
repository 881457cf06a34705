//! Replays history as the events that a display would have received, through the display's own
//! state. Whoever asks for a flight's features sees that state, and nothing later.

use crate::records::{Estimate, Flight, History, Observation, Status};
use anyhow::{Context, Result};
use offblock_airport::{Capacity, Code, Entry, Event, Feed, Minutes, News, State, Tail, Time};
use std::collections::BTreeSet;

/// How long before its departure a flight's schedule is known.
pub const NOTICE: Minutes = Minutes::DAY;
/// The timeline is sorted a stretch at a time, so its memory does not grow with the history.
const STRETCH: Minutes = Minutes::hours(12);
/// Rows of a table that one event can add, at most.
const ROWS_AN_EVENT: u32 = 16;

/// What happens in one minute happens in this order, and then in the order of the flights.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Weather,
    Scheduled,
    OffBlock,
    OnBlock,
    Cancelled,
    Diverted,
    Estimated,
    Question,
}

/// A moment's time, kind and record, packed so that moments sort as integers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key(i64);

impl Key {
    const INDEX_BITS: u32 = 29;

    #[inline]
    fn new(at: Time, kind: Kind, index: usize) -> Self {
        Self(i64::from(at.0) << 32 | (kind as i64) << Self::INDEX_BITS | index as i64)
    }

    #[inline]
    fn unpack(self) -> (Time, Kind, usize) {
        use Kind::*;
        let kinds =
            [Weather, Scheduled, OffBlock, OnBlock, Cancelled, Diverted, Estimated, Question];
        let low = self.0 as u32 as usize;
        (Time((self.0 >> 32) as i32), kinds[low >> Self::INDEX_BITS], low % (1 << Self::INDEX_BITS))
    }
}

/// What is asked of a replay, and what it is told.
pub trait Script {
    /// The times at which a flight's forecast is wanted.
    fn questions(&self, _flight: &Flight) -> [Option<Time>; 2] {
        [None; 2]
    }

    /// Whether to keep a flight's aircraft from the display.
    fn hides_tail(&self, _flight: &Flight) -> bool {
        false
    }
}

/// The script that asks nothing.
impl Script for () {}

/// One step of a replay.
pub enum Moment<About> {
    /// The display is told something.
    Event(Event),
    /// A forecast is wanted, after every event of that minute.
    Question(Time, About),
}

/// A history's moments, in time order.
pub struct Timeline<'h, 's, S> {
    history: &'h History,
    feed: Feed,
    script: &'s S,
    /// With a home airport, it and its destinations: no forecast reads any other weather.
    stations: Option<BTreeSet<Code>>,
    /// The first flight, weather report and estimate that are not in `keys` yet.
    next: (usize, usize, usize),
    /// Sorted as far as `ready`. Those before `done` have been given.
    keys: Vec<Key>,
    done: usize,
    ready: usize,
}

impl<'h, 's, S: Script> Timeline<'h, 's, S> {
    /// The moments of the flights in `feed`, and of the weather that bears on them.
    pub fn new(history: &'h History, feed: Feed, script: &'s S) -> Self {
        let served = history.flights.iter().filter(|flight| feed.serves(&flight.id));
        let stations =
            feed.home.map(|home| served.map(|flight| flight.id.dest).chain([home]).collect());
        Self {
            history,
            feed,
            script,
            stations,
            next: (0, 0, 0),
            keys: Vec::new(),
            done: 0,
            ready: 0,
        }
    }

    fn add_flight(&mut self, index: usize, flight: &Flight) {
        let announced = flight.id.scheduled_departure - NOTICE;
        let mut add = |kind, at: Option<Time>| {
            self.keys.extend(at.map(|at| Key::new(at.max(announced), kind, index)));
        };
        add(Kind::Scheduled, Some(announced));
        add(Kind::OffBlock, flight.actual_departure());
        match flight.status {
            Status::Scheduled => {}
            Status::Flown => add(Kind::OnBlock, flight.actual_arrival()),
            // The records do not say when these were announced.
            Status::Cancelled => add(Kind::Cancelled, Some(flight.id.scheduled_departure)),
            Status::Diverted => {
                add(Kind::Diverted, flight.scheduled_arrival().max(flight.actual_departure()))
            }
        }
        if self.feed.serves(&flight.id) {
            self.script.questions(flight).into_iter().for_each(|at| add(Kind::Question, at));
        }
    }

    /// Gathers and sorts the next stretch. `None` at the end of the history.
    fn refill(&mut self) -> Option<()> {
        let History { flights, weather, estimates } = self.history;
        self.keys.drain(..self.done);
        let announced = |flight: &Flight| flight.id.scheduled_departure - NOTICE;
        let starts = [
            flights.get(self.next.0).map(announced),
            weather.get(self.next.1).map(|report| report.at),
            estimates.get(self.next.2).map(|estimate| estimate.at),
            self.keys.iter().min().map(|key| key.unpack().0),
        ];
        self.done = 0;
        self.ready = 0;
        let last = starts.into_iter().flatten().min()? + STRETCH;
        while let Some(flight) = flights.get(self.next.0).filter(|flight| announced(flight) <= last)
        {
            if self.feed.sees(&flight.id) {
                self.add_flight(self.next.0, flight);
            }
            self.next.0 += 1;
        }
        while let Some(report) = weather.get(self.next.1).filter(|report| report.at <= last) {
            if self.stations.as_ref().is_none_or(|stations| stations.contains(&report.airport)) {
                self.keys.push(Key::new(report.at, Kind::Weather, self.next.1));
            }
            self.next.1 += 1;
        }
        while let Some(estimate) = estimates.get(self.next.2).filter(|estimate| estimate.at <= last)
        {
            if self.feed.sees(&estimate.flight) {
                self.keys.push(Key::new(estimate.at, Kind::Estimated, self.next.2));
            }
            self.next.2 += 1;
        }
        for at in 0..self.keys.len() {
            if self.keys[at].unpack().0 <= last {
                self.keys.swap(self.ready, at);
                self.ready += 1;
            }
        }
        self.keys[..self.ready].sort_unstable();
        Some(())
    }
}

impl<'h, S: Script> Iterator for Timeline<'h, '_, S> {
    type Item = Moment<&'h Flight>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        while self.done == self.ready {
            self.refill()?;
        }
        let (at, kind, index) = self.keys[self.done].unpack();
        self.done += 1;
        let flight = || &self.history.flights[index];
        let news = match kind {
            Kind::Weather => {
                let Observation { airport, weather, .. } = self.history.weather[index];
                News::Weather(airport, weather)
            }
            Kind::Scheduled => {
                let tail =
                    if self.script.hides_tail(flight()) { Tail::UNKNOWN } else { flight().tail };
                News::Scheduled { flight: flight().id, arrival: flight().scheduled_arrival(), tail }
            }
            Kind::OffBlock => News::OffBlock(flight().id),
            Kind::OnBlock => News::OnBlock(flight().id),
            Kind::Cancelled => News::Cancelled(flight().id),
            Kind::Diverted => News::Diverted(flight().id),
            Kind::Estimated => {
                let Estimate { flight, off_block, .. } = self.history.estimates[index];
                News::Estimated(flight, off_block)
            }
            Kind::Question => return Some(Moment::Question(at, flight())),
        };
        Some(Moment::Event(Event { at, news }))
    }
}

/// The events that a display on `feed` would have received, in order.
pub fn events(history: &History, feed: Feed) -> impl Iterator<Item = Event> {
    Timeline::new(history, feed, &()).filter_map(|moment| match moment {
        Moment::Event(event) => Some(event),
        Moment::Question(..) => None,
    })
}

/// Plays `moments` into a state that grows as it must, and calls `answer` with that state for
/// each question. Returns the most rows that the state held.
pub fn play<About>(
    moments: impl Iterator<Item = Moment<About>>,
    feed: Feed,
    answer: impl FnMut(&State, About) -> Result<()>,
) -> Result<Capacity> {
    play_counting(moments, feed, |_, _| (), answer)
}

/// The same, with `count` called just before the state takes each event.
pub fn play_counting<About>(
    moments: impl Iterator<Item = Moment<About>>,
    feed: Feed,
    count: impl Fn(&mut State, &Event),
    mut answer: impl FnMut(&State, About) -> Result<()>,
) -> Result<Capacity> {
    let (mut moments, mut peak, mut snapshot) = (moments, Capacity::default(), Vec::<Entry>::new());
    'grow: loop {
        let capacity = peak.combine(peak, |rows, _| rows * 2 + 16 * ROWS_AN_EVENT);
        let mut storage = vec![0; capacity.words()];
        let mut state = State::new(feed, capacity, &mut storage)
            .context("more than 8 million flights fall within two days")?;
        snapshot.iter().for_each(|entry| state.restore(entry));
        for moment in &mut moments {
            match moment {
                Moment::Event(event) => {
                    count(&mut state, &event);
                    state.apply(&event);
                }
                Moment::Question(at, about) => {
                    state.advance(at);
                    answer(&state, about)?;
                }
            }
            peak = peak.combine(state.used(), u32::max);
            let spare = capacity.combine(peak, |rows, used| rows - used);
            if spare.legs.min(spare.trends).min(spare.stations).min(spare.totals) < ROWS_AN_EVENT {
                snapshot = state.entries().collect();
                continue 'grow;
            }
        }
        return Ok(peak);
    }
}

/// The capacity that a model records for a feed that reached `peak` in training.
pub fn with_margin(peak: Capacity) -> Capacity {
    peak.combine(peak, |rows, _| if rows > 0 { rows + rows / 8 + 8 } else { 0 })
}
