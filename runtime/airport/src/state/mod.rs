//! What a display knows: flights, rolling delays and weather, kept up to date by events.
//! The same events give the same state on every target, at any capacity that does not fill.

mod feed;
mod leg;
mod station;
pub(crate) mod table;
mod totals;
mod track;
mod trend;

use crate::{Code, Event, FlightId, Minutes, News, Tail, Time};
use bytemuck::Zeroable;
pub use feed::{Capacity, Feed};
use leg::Legs;
pub use leg::{Leg, Progress};
use serde::{Deserialize, Serialize};
pub use station::Station;
use table::{Keyed, Table};
pub(crate) use totals::Account;
use totals::Totals;
pub use totals::{Heard, Period, Run};
pub use track::{Promise, RecentError, Record, Track};
pub(crate) use trend::Topic;
pub use trend::Trend;

/// What has expired is dropped whenever the clock passes a multiple of this.
const SWEEP_EVERY: i32 = 120;
/// An aircraft that comes in less than this before its next departure is turned round at speed.
const TIGHT_TURN: Minutes = Minutes(35);

/// The keys of a flight's trends. Spelt out, each is a few instructions with no branch.
macro_rules! keys {
    ($flight:expr, $($topic:ident),*) => { [$(Topic::$topic.key($flight)),*] };
}

/// A piece of a snapshot. A state that restores all of another's entries continues as it would.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Entry {
    /// The time, and the count of what found no room.
    Clock(Option<Time>, u32),
    /// A flight.
    Leg(Leg),
    /// A rolling mean.
    Trend(Trend),
    /// An airport's weather.
    Station(Station),
    /// Some of an airport's totals.
    Run(Run),
    /// Which periods it has totals for.
    Heard(Heard),
    /// A forecast that is waiting to be scored.
    Promise(Promise),
    /// How an airport's forecasts have turned out.
    Record(Record),
}

/// The live state of an airport, or of a whole network, in storage that the caller supplies.
///
/// When a table is full, what it holds is kept and the new row is dropped and counted; room comes
/// back as rows expire.
pub struct State<'a> {
    feed: Feed,
    clock: Option<Time>,
    dropped: u32,
    legs: Legs<'a>,
    trends: Table<'a, Trend>,
    stations: Table<'a, Station>,
    totals: Totals<'a>,
    track: Track<'a>,
}

/// Makes a table of `words` in the smallest bank that has room for it.
fn place<'a, T>(
    banks: &mut [&'a mut [u32]],
    words: usize,
    new: impl FnOnce(&mut &'a mut [u32]) -> Option<T>,
) -> Option<T> {
    let roomy = banks.iter_mut().filter(|bank| bank.len() >= words);
    new(roomy.min_by_key(|bank| bank.len())?)
}

fn table<'a, Row: Keyed>(banks: &mut [&'a mut [u32]], rows: u32) -> Option<Table<'a, Row>> {
    place(banks, Table::<Row>::words(rows as usize), |bank| Table::new(bank, rows as usize))
}

impl<'a> State<'a> {
    /// An empty state. `None` if `storage` is shorter than [`Capacity::words`].
    pub fn new(feed: Feed, capacity: Capacity, storage: &'a mut [u32]) -> Option<Self> {
        Self::in_banks(feed, capacity, &mut [storage])
    }

    /// An empty state, for a chip whose RAM is in pieces. Each table is taken off the front of
    /// the smallest bank that has room for it.
    pub fn in_banks(feed: Feed, capacity: Capacity, banks: &mut [&'a mut [u32]]) -> Option<Self> {
        let legs = capacity.legs as usize;
        let mut state = Self {
            feed,
            clock: None,
            dropped: 0,
            legs: place(banks, Legs::words(legs), |bank| Legs::new(bank, legs))?,
            trends: table(banks, capacity.trends)?,
            stations: table(banks, capacity.stations)?,
            totals: Totals { runs: table(banks, capacity.totals)?, heard: Heard::default() },
            track: place(banks, Track::words(capacity), |bank| Track::new(capacity, bank))?,
        };
        state.clear();
        Some(state)
    }

    /// Forgets everything, the time included.
    pub fn clear(&mut self) {
        (self.clock, self.dropped) = (None, 0);
        self.legs.clear();
        self.trends.retain(|_| false);
        self.stations.retain(|_| false);
        self.totals.runs.retain(|_| false);
        self.totals.heard = Heard::default();
        self.track.clear();
        if let Some(home) = self.feed.home {
            // Reports from elsewhere must not crowd out the airport's own.
            self.stations.entry(Station::new(home));
        }
    }

    /// Takes in an event. One that is repeated changes nothing; one about a flight that was never
    /// scheduled adds the flight; one about a flight outside the feed only moves the clock.
    pub fn apply(&mut self, event: &Event) {
        self.advance(event.at);
        self.track.apply(event);
        let at = event.at;
        let kept = match event.news {
            News::Tick => Some(()),
            News::Total { airport, start, length, value } => {
                Period::lasting(length).map(|period| {
                    let number = period.starting(start);
                    self.set_total(Account::Total(period), airport, number, value);
                    if self.total(period, airport, number).is_some() {
                        self.hear(period, number);
                    }
                })
            }
            News::Scheduled { flight, arrival, tail } => self.update(flight, |leg| {
                leg.schedule_arrival(arrival);
                leg.tail = tail;
            }),
            News::OffBlock(flight) => {
                self.record(flight, |leg| leg.leave(at), Self::learn_departure)
            }
            News::OnBlock(flight) => self.record(flight, |leg| leg.arrive(at), Self::learn_arrival),
            News::Cancelled(flight) => self.update(flight, Leg::cancel),
            News::Diverted(flight) => self.update(flight, Leg::divert),
            News::AircraftChanged(flight, tail) => self.update(flight, |leg| leg.tail = tail),
            News::Estimated(flight, off_block) => self.update(flight, |leg| leg.expect(off_block)),
            News::Weather(airport, weather) => self
                .stations
                .entry(Station::new(airport))
                .map(|station| station.report(at, weather)),
        };
        self.count(kept);
    }

    /// Moves the clock forward to `now`. It never goes back.
    #[inline]
    pub fn advance(&mut self, now: Time) {
        self.track.advance(now);
        let before = *self.clock.get_or_insert(now);
        if now <= before {
            return;
        }
        self.clock = Some(now);
        // Sweeping as of the boundary makes the result the same however often the clock ticks.
        let boundary = now - Minutes(now.0.rem_euclid(SWEEP_EVERY));
        if boundary > before {
            let home = self.feed.home.map(|home| u32::from(home.0));
            self.legs.sweep(boundary);
            self.totals.sweep(boundary);
            let later = (boundary - before).0.try_into().unwrap_or(u16::MAX);
            self.trends.retain(|trend| trend.lasts(before, later));
            self.stations
                .retain(|station| station.is_fresh(boundary) || Some(station.key()) == home);
        }
    }

    fn count(&mut self, kept: Option<()>) {
        self.dropped = self.dropped.saturating_add(kept.is_none().into());
    }

    #[inline]
    fn update(&mut self, flight: FlightId, change: impl FnOnce(&mut Leg)) -> Option<()> {
        if self.feed.sees(&flight) { self.legs.update(flight, change) } else { Some(()) }
    }

    /// Changes a leg, and learns from it if `change` says that this is news.
    #[inline]
    fn record(
        &mut self,
        flight: FlightId,
        change: impl FnOnce(&mut Leg) -> bool,
        learn: impl FnOnce(&mut Self, &Leg) -> Option<()>,
    ) -> Option<()> {
        let mut news = None;
        self.update(flight, |leg| news = change(leg).then_some(*leg))?;
        news.and_then(|leg| learn(self, &leg));
        Some(())
    }

    /// Adds outcomes to the trends with these keys. All rows are found before any is changed, so
    /// that their cache misses, and then their arithmetic, overlap.
    fn learn<const N: usize>(&mut self, keys: [u32; N], outcomes: [i32; N]) {
        let (now, mut rows, mut trends) = (self.now(), [None; N], [Trend::zeroed(); N]);
        for (at, key) in keys.into_iter().enumerate() {
            rows[at] = self.trends.place(Trend::new(key, now));
            let trend = rows[at].and_then(|row| self.trends.row_mut(row));
            trends[at] = trend.copied().unwrap_or(trends[at]);
        }
        Trend::add(&mut trends, now, outcomes);
        for (row, new) in rows.into_iter().zip(trends) {
            let kept = row.and_then(|row| self.trends.row_mut(row)).map(|trend| *trend = new);
            self.count(kept);
        }
    }

    /// Outcomes are capped, so that one aircraft with a fault does not pass for a bad day. The
    /// usual delays are capped closely, which makes them behave like medians.
    fn learn_departure(&mut self, leg: &Leg) -> Option<()> {
        let (id, delay) = (&leg.id, leg.departure_delay()?.0);
        #[rustfmt::skip]
        let keys @ [a, b, c, d, e, ..] = keys!(
            id, NetworkDelay, OriginDelay, CarrierDelay, DestDelay, CarrierDestDelay,
            CarrierTypicalDelay, UsualCarrierDelay, UsualRouteDelay, UsualFlightDelay
        );
        let (rolling, usual) = (delay.clamp(-15, 120), delay.clamp(-15, 20));
        if !self.feed.serves(id) {
            self.learn([a, b, c, d, e], [rolling; _]);
            return None;
        }
        self.learn(keys, core::array::from_fn(|at| if at < 5 { rolling } else { usual }));
        let inbound = self.flown_by(leg.tail).filter(|inbound| inbound.id.dest == id.origin);
        let came_in = inbound.filter_map(Leg::on_block).max()?;
        let turnaround = leg.off_block()? - came_in;
        if id.scheduled_departure - came_in < TIGHT_TURN && turnaround > Minutes(0) {
            self.learn(keys!(id, UsualTurnaround), [turnaround.0.min(75)]);
        }
        Some(())
    }

    fn learn_arrival(&mut self, leg: &Leg) -> Option<()> {
        let (id, scheduled) = (&leg.id, leg.scheduled_block()?.0);
        let gain = ((leg.on_block()? - leg.off_block()?).0 - scheduled).clamp(-60, 60);
        #[rustfmt::skip]
        let keys @ [a, b, ..] =
            keys!(id, DestGain, RouteBlock, OriginGain, UsualRouteBlock, UsualFlightGain, UsualHourGain);
        let (block, usual) = (scheduled + gain, gain.min(30));
        if self.feed.serves(id) {
            self.learn(keys, [gain, block, gain, scheduled + usual, usual, usual]);
        } else {
            self.learn([a, b], [gain, block]);
        }
        Some(())
    }

    /// The time of the latest event, if there has been one.
    pub fn clock(&self) -> Option<Time> {
        self.clock
    }

    #[inline]
    pub(crate) fn now(&self) -> Time {
        self.clock.unwrap_or_default()
    }

    /// Which flights it keeps.
    pub fn feed(&self) -> Feed {
        self.feed
    }

    /// How many rows found no room, with totals that cover neither an hour nor a day.
    /// While this is zero, capacity has not affected any forecast.
    pub fn dropped(&self) -> u32 {
        self.dropped
    }

    /// The rows in use.
    #[inline]
    pub fn used(&self) -> Capacity {
        Capacity {
            legs: self.legs.all().len() as u32,
            trends: self.trends.all().len() as u32,
            stations: self.stations.all().len() as u32,
            totals: self.totals.runs.all().len() as u32,
            promises: self.track.promises.all().len() as u32,
            records: self.track.records.all().len() as u32,
        }
    }

    /// What is known of a flight.
    pub fn leg(&self, flight: &FlightId) -> Option<&Leg> {
        self.legs.get(flight)
    }

    /// Every flight known, in no particular order.
    pub fn legs(&self) -> &[Leg] {
        self.legs.all()
    }

    /// The flights scheduled to leave `origin` from one time to another, both included, in no
    /// particular order. The work grows with the length of the period.
    #[inline]
    pub fn departures(&self, origin: Code, from: Time, to: Time) -> impl Iterator<Item = &Leg> {
        self.legs.departures(origin, from, to)
    }

    /// An aircraft's flights, in no particular order.
    #[inline]
    pub fn flown_by(&self, tail: Tail) -> impl Iterator<Item = &Leg> {
        self.legs.flown_by(tail)
    }

    /// An airport's weather, unless its last report is older than [`Station::STALE`].
    pub fn station(&self, airport: Code) -> Option<&Station> {
        self.stations.get(airport.0.into()).filter(|station| station.is_fresh(self.now()))
    }

    /// How far a trend lies from `prior`, if there is one for this flight.
    #[inline]
    pub(crate) fn trend(&self, topic: Topic, flight: &FlightId, prior: f32) -> Option<f32> {
        let [trend] = self.trends([topic.key(flight)], [prior]);
        trend
    }

    /// The same for each of several [`Topic::key`]s.
    #[inline]
    pub(crate) fn trends<const N: usize>(
        &self,
        keys: [u32; N],
        priors: [f32; N],
    ) -> [Option<f32>; N] {
        let (mut trends, mut found) = ([Trend::zeroed(); N], [false; N]);
        for (at, key) in keys.into_iter().enumerate() {
            if let Some(&trend) = self.trends.get(key) {
                (trends[at], found[at]) = (trend, true);
            }
        }
        let beyond = Trend::beyond(&trends, self.now(), priors);
        core::array::from_fn(|at| found[at].then_some(beyond[at]))
    }

    /// An airport's total for a period, if one was given or counted and is still kept.
    pub fn total(&self, period: Period, airport: Code, number: i32) -> Option<f32> {
        self.totals.get(Account::Total(period), airport, number)
    }

    /// A gate model's recent record.
    pub fn track(&self) -> &Track<'a> {
        &self.track
    }

    pub(crate) fn track_mut(&mut self) -> &mut Track<'a> {
        &mut self.track
    }

    pub(crate) fn totals(&self) -> &Totals<'a> {
        &self.totals
    }

    pub(crate) fn set_total(&mut self, account: Account, airport: Code, number: i32, value: f32) {
        let kept = self.totals.set(account, airport, number, value, self.now());
        self.count(kept);
    }

    pub(crate) fn heard(&self, period: Period) -> Option<(i32, i32)> {
        self.totals.heard[period as usize]
    }

    /// Notes that a period is known from its start.
    pub(crate) fn hear(&mut self, period: Period, number: i32) {
        let (first, last) = self.totals.heard[period as usize].get_or_insert((number, number));
        (*first, *last) = (number.min(*first), number.max(*last));
    }

    /// A snapshot, in pieces small enough for a serial link.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        core::iter::once(Entry::Clock(self.clock, self.dropped))
            .chain(self.legs.all().iter().copied().map(Entry::Leg))
            .chain(self.trends.all().iter().copied().map(Entry::Trend))
            .chain(self.stations.all().iter().copied().map(Entry::Station))
            .chain(self.totals.runs.all().iter().copied().map(Entry::Run))
            .chain([Entry::Heard(self.totals.heard)])
            .chain(self.track.promises.all().iter().copied().map(Entry::Promise))
            .chain(self.track.records.all().iter().copied().map(Entry::Record))
    }

    /// Takes in one piece of a snapshot. Start from a new or [cleared](Self::clear) state.
    pub fn restore(&mut self, entry: &Entry) {
        let kept = match *entry {
            Entry::Clock(clock, dropped) => {
                (self.clock, self.dropped) = (clock, dropped);
                self.track.set_clock(clock);
                Some(())
            }
            Entry::Heard(heard) => {
                self.totals.heard = heard;
                Some(())
            }
            Entry::Promise(promise) => self.track.promises.push(promise).map(drop),
            Entry::Record(record) => self.track.records.push(record).map(drop),
            Entry::Run(new) => self.totals.runs.entry(new).map(|run| *run = new),
            Entry::Leg(new) => self.legs.update(new.id, |leg| *leg = new),
            Entry::Trend(new) => self.trends.entry(new).map(|trend| *trend = new),
            Entry::Station(new) => self.stations.entry(new).map(|station| *station = new),
        };
        self.count(kept);
    }
}
