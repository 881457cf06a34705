//! The rules of the gate screen: which flight it shows, and when it shows a forecast.

use super::page::{Aircraft, Body, Departure, Expected, Gate};
use super::steady::{Steady, nearest_step};
use super::{Desk, Post, View, Watch};
use crate::{FlightId, Inbound, Leg, Level, LocalTime, Minutes, Progress, State, Task, Time};

/// Gate models are trained from this long before the scheduled departure.
const FIRST_FORECAST: Minutes = Minutes::hours(3);
/// How long a flight's official status stays up before its number means the next day's flight.
const LINGERS: Minutes = Minutes::hours(2);
/// A flight that nobody named gives way to the next after waiting this long.
const GIVES_WAY: Minutes = Minutes::hours(3);

/// The named flight's current departure, or else the airport's next one.
fn choose<'s>(view: &View, state: &'s State, now: Time) -> Option<&'s Leg> {
    let here = state.legs().iter().filter(|leg| leg.id.origin == view.airport);
    let waits = |leg: &Leg| leg.progress() == Progress::Scheduled;
    let Some(name) = view.flight else {
        let next = here.filter(|leg| waits(leg) && now - leg.id.scheduled_departure < GIVES_WAY);
        return next.min_by_key(|leg| leg.id);
    };
    let named = here.filter(|leg| (leg.id.carrier, leg.id.number) == name);
    let current = named.clone().filter(|leg| {
        let past = now - leg.off_block().unwrap_or(leg.id.scheduled_departure);
        // Without a limit, one lost message would hide the next day's flight.
        past < if waits(leg) { Minutes(Minutes::DAY.0 - FIRST_FORECAST.0) } else { LINGERS }
    });
    current.min_by_key(|leg| leg.id).or_else(|| named.max_by_key(|leg| leg.id))
}

fn aircraft(leg: &Leg, state: &State, local: impl Fn(Time) -> LocalTime) -> Aircraft {
    let Some(Inbound { leg: before, arrival, .. }) = Inbound::of(leg, state) else {
        return Aircraft::Unknown;
    };
    match before.progress() {
        Progress::Diverted => Aircraft::Diverted,
        Progress::Cancelled => Aircraft::Unknown,
        _ if before.id.dest != leg.id.origin => {
            Aircraft::Away(before.id.dest, before.off_block().map(local))
        }
        Progress::Arrived => Aircraft::Here(local(arrival)),
        Progress::Departed => {
            let due = Time(arrival.0.saturating_add(4).div_euclid(5) * 5);
            Aircraft::OnItsWay(before.id.origin, local(due))
        }
        Progress::Scheduled => Aircraft::Waiting(before.id.origin),
    }
}

impl Desk<'_> {
    /// The gate screen, from the state of the model at `index`.
    pub(super) fn gate_screen(&mut self, index: usize, now: Time) -> Option<Body> {
        let watch = self.posts.get(index)?.watch(&self.watches)?;
        let Some(&Leg { id, .. }) = choose(&self.view, &watch.state, now) else {
            return Some(if watch.is_warm() { Body::NoFlight } else { Body::WarmingUp });
        };
        let mut steady = self.steady;
        let gate = self.gate(index, &id, now, &mut steady);
        self.steady = steady;
        gate.map(Body::Gate)
    }

    /// What is said of one flight. `shown` is the forecast that was last on the screen for it.
    pub(super) fn gate(
        &mut self,
        index: usize,
        flight: &FlightId,
        now: Time,
        shown: &mut Option<Steady>,
    ) -> Option<Gate> {
        let post = self.posts.get(index)?;
        let (forecaster, watch @ Watch { state, .. }) =
            (&post.forecaster, post.watch(&self.watches)?);
        let (leg, flight, scheduled) = (state.leg(flight)?, *flight, flight.scheduled_departure);
        let local = |time| post.local(flight.origin, time).unwrap_or(LocalTime(time.0));
        let departure = match leg.progress() {
            Progress::Departed | Progress::Arrived => {
                Departure::Departed(leg.off_block().map(local))
            }
            Progress::Cancelled => Departure::Cancelled,
            Progress::Diverted => Departure::Diverted,
            Progress::Scheduled if !watch.is_warm() => Departure::WarmingUp,
            Progress::Scheduled if post.task() != Task::Gate => Departure::NotForecast,
            Progress::Scheduled if scheduled - now > FIRST_FORECAST => {
                Departure::TooEarly(local(scheduled - FIRST_FORECAST))
            }
            Progress::Scheduled => {
                *shown = Steady::after(*shown, leg, now, || {
                    let forecast = forecaster.gate(state, &flight, self.work).ok()?;
                    Some((forecast, forecaster.main_reason(state, &flight, self.work).ok()?))
                });
                let steady @ Steady { delay, late_percent, reason, .. } = (*shown)?;
                let range = steady.range(now).map(|delay| local(scheduled + delay));
                let at = local(scheduled + delay);
                Departure::Expected(Expected { at, delay, range, late_percent, reason })
            }
        };
        let waits = leg.progress() == Progress::Scheduled;
        let speaker = |task| {
            let post = self.posts.iter().find(|post| post.task() == task)?;
            let watch = post.watch(&self.watches)?;
            (watch.is_warm() && post.speaks_of(leg, now))
                .then_some((&post.forecaster, &watch.state))
        };
        Some(Gate {
            flight,
            scheduled: local(scheduled),
            departure,
            aircraft: waits.then(|| aircraft(leg, state, local)),
            estimate: leg.estimate().filter(|&estimate| waits && estimate >= now).map(local),
            arrival_delay: speaker(Task::ArrivalDelay).and_then(|(forecaster, state)| {
                forecaster.arrival_delay(state, &flight, self.work).ok().map(nearest_step)
            }),
            arrival_level: speaker(Task::Levels).and_then(|(forecaster, state)| {
                forecaster.levels(state, &flight, self.work).ok().map(Level::median)
            }),
        })
    }
}

impl Post<'_> {
    /// An arrival model speaks only around the moment for which it was trained.
    fn speaks_of(&self, leg: &Leg, now: Time) -> bool {
        let setup = self.forecaster.setup();
        let is_due = match (setup.lead, leg.progress()) {
            (None, Progress::Departed) => {
                leg.off_block().is_some_and(|left| now - left <= Minutes::LATE)
            }
            (Some(lead), Progress::Scheduled) => leg.id.scheduled_departure - now <= lead,
            _ => false,
        };
        is_due && setup.feed.serves(&leg.id)
    }
}
