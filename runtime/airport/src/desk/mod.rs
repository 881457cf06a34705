//! A display without its pixels: its models, their states, and the rules for what it says.
//! The host keeps a desk too, from which it brings a restarted display up to date.

mod departures;
mod gate;
pub(crate) mod kiosk;
mod load;
mod network;
pub mod page;
mod steady;

use crate::{
    Code, Entry, Event, Feed, FlightId, Forecaster, GateForecast, LocalTime, Minutes, Period,
    RecentError,
};
use crate::{News, State, Task, Time};
use core::iter::once;
pub use departures::{Departures, MAX_DEPARTURES};
pub use load::Unfit;
use network::Issue;
use offblock_runtime::math::finite;
use page::{Body, Caution, Page};
use serde::{Deserialize, Serialize};
use steady::Steady;

/// The most models on one display: one for each [`Task`], but fewer on a microcontroller's stack.
pub const MAX_MODELS: usize = if cfg!(target_os = "none") { 4 } else { 5 };
/// The features of a flight look this far back.
pub const WARM_UP: Minutes = Minutes::hours(3);
/// A clock that leaps this far shows that the feed was cut, and events were missed.
const CUT: Minutes = Minutes::hours(2);
/// Reports come hourly, so by this age one has been missed.
const OLD_WEATHER: Minutes = Minutes::hours(2);

/// A kind of screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Screen {
    /// One departure.
    #[default]
    Gate,
    /// Delayed departures by the hour.
    Tower,
    /// The next five days.
    Outlook,
}

impl Screen {
    /// The screen that shows a model's forecasts.
    pub fn of(task: Task) -> Self {
        match task {
            Task::Gate | Task::ArrivalDelay | Task::Levels => Self::Gate,
            Task::NextHour => Self::Tower,
            Task::NextDays => Self::Outlook,
        }
    }
}

/// What a display is told to show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    /// Which screen.
    pub screen: Screen,
    /// Where the display is.
    pub airport: Code,
    /// The gate's flight, by carrier and number, or `None` for the airport's next departure.
    pub flight: Option<(Code, u16)>,
}

/// What a state cannot say of its own past.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Past {
    earliest_event: Option<Time>,
    last_full: Option<Time>,
}

/// A piece of a desk's snapshot. The states in it also suit newer models with the same feeds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Piece {
    /// The entries that follow are for the state of this feed.
    Feed(Feed, Past),
    /// A piece of that state.
    Entry(Entry),
    /// For the network model with this checksum: the first period that it has forecast, and
    /// whether totals have come since.
    Issue(u32, Option<i32>, bool),
    /// For the same: an output's number and value.
    Output(u32, u32, f32),
}

/// One model.
struct Post<'a> {
    checksum: u32,
    forecaster: Forecaster<'a>,
    issue: Issue<'a>,
}

impl Post<'_> {
    fn task(&self) -> Task {
        self.forecaster.setup().task
    }

    fn feed(&self) -> Feed {
        self.forecaster.setup().feed
    }

    fn serves(&self, view: &View) -> bool {
        let (setup, is_here) = (self.forecaster.setup(), |airport| airport == view.airport);
        Screen::of(setup.task) == view.screen
            && match setup.network {
                Some(network) => network.airports().any(is_here),
                None => setup.feed.home.is_none_or(is_here) && setup.zones.airports().any(is_here),
            }
    }

    /// Whether it has a use for the news. What none has must take up no room.
    fn reads(&self, news: &News) -> bool {
        match (*news, self.forecaster.setup().network) {
            (News::Total { airport, length, .. }, network) => network.is_some_and(|network| {
                network.period.length() == length && network.airports().any(|it| it == airport)
            }),
            (_, network) => network.is_none_or(|network| network.from_flights),
        }
    }

    fn local(&self, airport: Code, time: Time) -> Option<LocalTime> {
        self.forecaster.setup().zones.local(airport, time)
    }

    fn watch<'w, 'a>(&self, watches: &'w [Watch<'a>]) -> Option<&'w Watch<'a>> {
        watches.iter().find(|watch| watch.state.feed() == self.feed())
    }
}

/// The state of one feed.
struct Watch<'a> {
    state: State<'a>,
    past: Past,
}

impl Watch<'_> {
    fn is_warm(&self) -> bool {
        self.past.earliest_event.is_some_and(|first| self.state.now() - first >= WARM_UP)
    }

    fn is_full(&self) -> bool {
        self.past.last_full.is_some_and(|full| self.state.now() - full < Minutes::DAY)
    }

    fn caution(&self, view: &View) -> Option<Caution> {
        if self.is_full() {
            return Some(Caution::MemoryFull);
        }
        let recent = self.state.track().recent_error(view.airport);
        if view.screen == Screen::Gate
            && recent.is_some_and(|recent| recent.is_no_better_than_schedule())
        {
            return Some(Caution::NoBetterThanSchedule);
        }
        let now = self.state.now();
        let is_old = self.state.station(view.airport).is_none_or(|it| now - it.at >= OLD_WEATHER);
        (is_old && view.screen == Screen::Gate).then_some(Caution::OldWeather)
    }

    fn apply(&mut self, event: &Event, posts: &mut [Post], work: &mut [u32]) {
        let (Self { state, past }, mut is_read) = (self, false);
        if state.clock().is_some_and(|clock| event.at - clock >= CUT) {
            past.earliest_event = None;
        }
        past.earliest_event = Some(past.earliest_event.unwrap_or(event.at).min(event.at));
        let (feed, dropped) = (state.feed(), state.dropped());
        // On its way to the event, the clock stops wherever a model has a forecast to make.
        let last = event.at - Minutes(1);
        let hour = Period::Hour.start(Period::Hour.containing(last));
        for (stop, task) in [(hour, Task::NextHour), (last, Task::NextDays), (event.at, Task::Gate)]
        {
            for post in posts.iter().filter(|post| post.feed() == feed && post.task() == Task::Gate)
            {
                // The working memory was sized for every model when they were loaded.
                let _ = post.forecaster.advance(state, stop, work);
            }
            for post in posts.iter_mut().filter(|post| post.feed() == feed && post.task() == task) {
                post.before(event.at, state, work);
            }
        }
        for post in posts.iter_mut().filter(|post| post.feed() == feed && post.reads(&event.news)) {
            is_read = true;
            post.issue.is_stale |= matches!(event.news, News::Total { .. });
            post.forecaster.setup().count(state, event);
        }
        if is_read {
            state.apply(event)
        } else {
            state.advance(event.at)
        }
        // Feeds carry reports from anywhere, and a lack of the airport's own is shown by itself.
        if state.dropped() != dropped && !matches!(event.news, News::Weather(..)) {
            past.last_full = state.clock();
        }
    }
}

/// Models with their states, in memory that the caller supplies. The default has no model.
#[derive(Default)]
pub struct Desk<'a> {
    posts: heapless::Vec<Post<'a>, MAX_MODELS>,
    watches: heapless::Vec<Watch<'a>, MAX_MODELS>,
    work: &'a mut [u32],
    free_words: usize,
    view: View,
    steady: Option<Steady>,
    /// The feed that a snapshot's entries are for.
    restoring: Option<Feed>,
}

impl<'a> Desk<'a> {
    /// Each model's checksum, with the model.
    pub fn models(&self) -> impl Iterator<Item = (u32, &Forecaster<'a>)> {
        self.posts.iter().map(|post| (post.checksum, &post.forecaster))
    }

    /// Bytes of the banks that the models leave free.
    pub fn free_memory(&self) -> usize {
        self.free_words * 4
    }

    /// How long ago its oldest model's training period ended.
    pub fn model_age(&self) -> Option<Minutes> {
        let now = self.clock()?;
        self.posts.iter().map(|post| post.forecaster.setup().age(now)).max()
    }

    /// Its gate model's recent error at its airport.
    pub fn recent_error(&self) -> Option<RecentError> {
        self.watches.iter().find_map(|watch| watch.state.track().recent_error(self.view.airport))
    }

    /// How many rows found no room.
    pub fn dropped(&self) -> u32 {
        self.watches.iter().map(|watch| watch.state.dropped()).fold(0, u32::saturating_add)
    }

    /// Whether a flight or a total found no room in the last day.
    pub fn is_full(&self) -> bool {
        self.watches.iter().any(Watch::is_full)
    }

    /// The time of the latest event, if there has been one.
    pub fn clock(&self) -> Option<Time> {
        self.watches.iter().filter_map(|watch| watch.state.clock()).max()
    }

    /// Takes in an event.
    pub fn apply(&mut self, event: &Event) {
        for watch in &mut self.watches {
            watch.apply(event, &mut self.posts, self.work);
        }
    }

    /// Forgets every event.
    pub fn clear(&mut self) {
        (self.steady, self.restoring) = (None, None);
        self.posts.iter_mut().for_each(|post| post.issue.first = None);
        for watch in &mut self.watches {
            watch.state.clear();
            watch.past = Past::default();
        }
    }

    /// All that the events have told it. A [cleared](Self::clear) desk that restores these
    /// pieces gives the same forecasts from then on.
    pub fn snapshot(&self) -> impl Iterator<Item = Piece> {
        let states = self.watches.iter().flat_map(|Watch { state, past }| {
            once(Piece::Feed(state.feed(), *past)).chain(state.entries().map(Piece::Entry))
        });
        states.chain(self.posts.iter().flat_map(|Post { checksum, issue, .. }| {
            let outputs = (0..).zip(&*issue.outputs);
            once(Piece::Issue(*checksum, issue.first, issue.is_stale))
                .chain(outputs.map(|(at, &value)| Piece::Output(*checksum, at, value)))
        }))
    }

    /// Takes in the next piece of a snapshot. It shows nothing more until [`Self::show`].
    pub fn restore(&mut self, piece: &Piece) {
        if let Piece::Feed(feed, _) = *piece {
            self.restoring = Some(feed);
        }
        let watch = self.watches.iter_mut().find(|it| Some(it.state.feed()) == self.restoring);
        let mut posts = self.posts.iter_mut();
        let mut issue = |checksum| Some(&mut posts.find(|post| post.checksum == checksum)?.issue);
        match *piece {
            Piece::Feed(_, past) => watch.map(|watch| watch.past = past),
            Piece::Entry(entry) => watch.map(|watch| watch.state.restore(&entry)),
            Piece::Issue(checksum, first, is_stale) => {
                issue(checksum).map(|issue| (issue.first, issue.is_stale) = (first, is_stale))
            }
            Piece::Output(checksum, at, value) => {
                let output = issue(checksum).and_then(|it| it.outputs.get_mut(at as usize));
                output.map(|output| *output = finite(value))
            }
        };
    }

    /// Chooses what to show.
    pub fn show(&mut self, view: View) {
        (self.view, self.restoring) = (view, None);
    }

    /// What it was told to show.
    pub fn view(&self) -> View {
        self.view
    }

    /// Whether one of its models forecasts that screen for that airport.
    pub fn can_show(&self, view: &View) -> bool {
        self.posts.iter().any(|post| post.serves(view))
    }

    /// The gate model's forecast for a flight, as it is before any rounding.
    pub fn forecast(&mut self, flight: &FlightId) -> Option<GateForecast> {
        let post = self.posts.iter().find(|post| post.task() == Task::Gate)?;
        post.forecaster.gate(&post.watch(&self.watches)?.state, flight, self.work).ok()
    }

    /// What the display says now. `is_silent` is whether the feed's heartbeat has stopped.
    pub fn page(&mut self, is_silent: bool) -> Page {
        let airport = self.view.airport;
        let notice = |body| Page { airport, clock: None, caution: None, body };
        match self.clock() {
            _ if self.posts.is_empty() => notice(Body::NoModel),
            None => notice(Body::NoClock),
            Some(_) if self.restoring.is_some() => notice(Body::WarmingUp),
            Some(now) => self.screen(now, is_silent).unwrap_or(notice(Body::NoModel)),
        }
    }

    /// Which model makes the screen that it shows.
    fn serving(&self) -> Option<usize> {
        let serving = self.posts.iter().enumerate().filter(|(_, post)| post.serves(&self.view));
        Some(serving.min_by_key(|(_, post)| post.task() != Task::Gate)?.0)
    }

    fn screen(&mut self, now: Time, is_silent: bool) -> Option<Page> {
        let (view @ View { screen, airport, .. }, index) = (self.view, self.serving()?);
        let post = self.posts.get_mut(index)?;
        let watch = post.watch(&self.watches)?;
        // A model of a daily series knows no zones.
        let clock =
            if screen == Screen::Tower { Some(LocalTime(now.0)) } else { post.local(airport, now) };
        if is_silent {
            return Some(Page { airport, clock: None, caution: None, body: Body::Silent(clock) });
        }
        let caution = watch.caution(&view);
        let body = match post.forecaster.setup().network {
            None => self.gate_screen(index, now)?,
            Some(network) => {
                if !network.from_flights {
                    post.reissue(&watch.state, self.work);
                }
                post.network_screen(watch, airport, clock.unwrap_or(LocalTime(now.0)))?
            }
        };
        Some(Page { airport, clock, caution, body })
    }
}
