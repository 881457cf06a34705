//! Keeps a display in step with a copy of it on the host. Whenever the two may differ, the display
//! gets a snapshot of the copy, and so the forecasts of an undisturbed run.

use super::{Link, Lost, Outlet, Picture};
use crate::terminal::log_line;
use anyhow::{Context, Result, ensure};
use offblock_airport::desk::{Desk, View};
use offblock_airport::link::{Reply, Request};
use offblock_airport::{Event, FlightId, GateForecast, Minutes, News, Time};
use std::time::Duration;

/// Restarts in a row after which a display is given up.
const RESTARTS: usize = 20;

/// A display, and the host's copy of it.
pub struct Feeder<'a, To = Link> {
    outlet: To,
    desk: Desk<'a>,
    /// What the display has yet to be told, or `None` if it needs a snapshot.
    unsent: Option<Vec<Event>>,
    shown: Option<View>,
    snapshots: usize,
}

impl<'a, To: Outlet> Feeder<'a, To> {
    /// Nothing is sent before the first [`Self::flush`].
    pub fn new(outlet: To, desk: Desk<'a>) -> Self {
        Self { outlet, desk, unsent: None, shown: None, snapshots: 0 }
    }

    /// The host's copy.
    pub fn desk(&self) -> &Desk<'a> {
        &self.desk
    }

    /// The host's copy, to change otherwise than by events.
    pub fn revise(&mut self) -> &mut Desk<'a> {
        self.unsent = None;
        &mut self.desk
    }

    /// How many snapshots the display has been sent.
    pub fn snapshots(&self) -> usize {
        self.snapshots
    }

    /// Takes in an event.
    pub fn tell(&mut self, event: Event) {
        let was_full = self.desk.is_full();
        self.desk.apply(&event);
        if !was_full && self.desk.is_full() {
            log_line!(
                "warning: the feed is busier than the model has room for, and flights are being \
                 left out: train it on this airport's present traffic"
            );
        }
        self.unsent.iter_mut().for_each(|unsent| unsent.push(event));
    }

    /// Moves the clock on to `now`, through a time in which nothing was missed.
    pub fn pass_time(&mut self, now: Time) {
        // A leap of hours would tell the display that its feed had been cut.
        let mut at =
            self.desk.clock().filter(|&clock| now - clock <= Minutes::hours(48)).unwrap_or(now);
        while at < now || self.desk.clock() < Some(now) {
            at = (at + Minutes::HOUR).min(now);
            self.tell(Event { at, news: News::Tick });
        }
    }

    /// Changes what the display shows.
    pub fn show(&mut self, view: View) {
        self.desk.show(view);
    }

    /// Sends all that the display lacks, and at least a heartbeat.
    pub fn flush(&mut self) -> Result<()> {
        self.in_step(|_| Ok(()))
    }

    /// Brings the display up to date, and then does `work`. A restart begins both again.
    fn in_step<T>(&mut self, work: impl Fn(&mut To) -> Result<T>) -> Result<T> {
        for _ in 0..RESTARTS {
            match self.catch_up().and_then(|()| work(&mut self.outlet)) {
                Err(error) if error.downcast_ref() == Some(&Lost::Restarted) => self.unsent = None,
                outcome => {
                    self.unsent = outcome.is_ok().then(Vec::new);
                    return outcome;
                }
            }
        }
        Err(Lost::Restarted).context("no snapshot could be completed")
    }

    fn catch_up(&mut self) -> Result<()> {
        let view = self.desk.view();
        if self.unsent.is_none() {
            self.outlet.open(&self.desk)?;
            self.outlet.send_snapshot(&self.desk)?;
            (self.shown, self.snapshots) = (Some(view), self.snapshots + 1);
        }
        let mut events = self.unsent.take().unwrap_or_default();
        if events.is_empty() {
            events.extend(self.desk.clock().map(|at| Event { at, news: News::Tick }));
        }
        self.outlet.send_all(events, |list| Request::Events(list))?;
        if self.shown != Some(view) {
            self.outlet.send(Request::Show(view))?;
            self.shown = Some(view);
        }
        self.outlet.settle(&self.desk)
    }
}

impl Feeder<'_> {
    /// The longest pause between two calls of [`Self::flush`] while the feed is alive.
    pub const HEARTBEAT: Duration = Duration::from_secs(5);

    /// The display's forecast for a flight. It is an error unless it has the host's bits.
    pub fn forecast(&mut self, flight: &FlightId) -> Result<Option<GateForecast>> {
        let theirs = self.in_step(|link| {
            link.ask(Request::Forecast(*flight), |reply| match reply {
                Reply::Forecast(forecast) => Some(forecast),
                _ => None,
            })
        })?;
        let ours = self.desk.forecast(flight);
        let bits = |it: Option<GateForecast>| it.map(|it| it.values().map(f32::to_bits));
        ensure!(
            bits(theirs) == bits(ours),
            "{flight:?}: the display has {theirs:?}, the host {ours:?}"
        );
        Ok(theirs)
    }

    /// The display's screen.
    pub fn picture(&mut self) -> Result<Picture> {
        self.in_step(|link| Picture::take(link, true))
    }

    /// The link, for when the feed is over.
    pub fn into_link(self) -> Link {
        self.outlet
    }
}
