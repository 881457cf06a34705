//! The rules of a list of departures: which flights are on it, and for how long. Of each, it says
//! what the gate screen would.

use super::page::{Body, Gate, Page};
use super::steady::Steady;
use super::{Desk, Screen, View};
use crate::{FlightId, Leg, Minutes, Progress, Time};

/// The longest list: about four hours at the busiest airports.
pub const MAX_DEPARTURES: usize = 256;

/// Whether a flight is on the list at `now`.
fn is_listed(leg: &Leg, now: Time) -> bool {
    let scheduled = leg.id.scheduled_departure;
    let (since, stays) = match leg.progress() {
        // Without a limit, one lost message would keep a flight at the top for two days.
        Progress::Scheduled => {
            (leg.estimate().unwrap_or(scheduled).max(scheduled), Minutes::hours(6))
        }
        Progress::Departed | Progress::Arrived => {
            (leg.off_block().unwrap_or(scheduled), Minutes(5))
        }
        Progress::Cancelled => (scheduled, Minutes(30)),
        Progress::Diverted => (leg.off_block().unwrap_or(scheduled), Minutes(30)),
    };
    now - since < stays
}

/// What a list remembers between two drawings, so that its times stay steady.
#[derive(Default)]
pub struct Departures {
    /// In the order of their scheduled times.
    rows: heapless::Vec<(FlightId, Option<Steady>), MAX_DEPARTURES>,
}

impl Departures {
    fn keep<'l>(&mut self, listed: impl Iterator<Item = &'l Leg> + Clone) {
        self.rows.retain(|(flight, _)| listed.clone().any(|leg| leg.id == *flight));
        for leg in listed {
            if let Err(at @ ..MAX_DEPARTURES) = self.rows.binary_search_by_key(&leg.id, |row| row.0)
            {
                self.rows.truncate(MAX_DEPARTURES - 1);
                let _ = self.rows.insert(at, (leg.id, None));
            }
        }
    }
}

impl Desk<'_> {
    /// Gives `take` each listed departure from its airport, the earliest scheduled first, and
    /// returns the page of the next departure. Where that is a notice, the list is empty.
    pub fn departures(
        &mut self,
        is_silent: bool,
        list: &mut Departures,
        take: impl FnMut(Gate),
    ) -> Page {
        let shown = (self.view, self.steady);
        self.view = View { screen: Screen::Gate, flight: None, ..self.view };
        let page = self.page(is_silent);
        if matches!(page.body, Body::Gate(_) | Body::NoFlight) {
            self.list(list, take);
        }
        (self.view, self.steady) = shown;
        page
    }

    fn list(&mut self, list: &mut Departures, mut take: impl FnMut(Gate)) -> Option<()> {
        let (index, now, airport) = (self.serving()?, self.clock()?, self.view.airport);
        let legs = self.posts.get(index)?.watch(&self.watches)?.state.legs();
        list.keep(legs.iter().filter(|leg| leg.id.origin == airport && is_listed(leg, now)));
        for (flight, steady) in &mut list.rows {
            take(self.gate(index, flight, now, steady)?);
        }
        Some(())
    }
}
