//! Forecasts for the flights of a history, as a display would have made them.

use crate::calendar::Calendar;
use crate::cutoff::Cutoff;
use crate::domain::{self, GATE_LEADS};
use crate::records::{Flight, History, Status};
use crate::replay::{self, NOTICE, Script, Timeline};
use crate::terminal::log_line;
use anyhow::{Context, Result, anyhow, ensure};
use offblock_airport::{
    Code, Event, Feature, Features, Forecaster, Level, Minutes, News, Reason, State, Task, Time,
    Track,
};
use std::cell::RefCell;
use std::sync::mpsc::{SyncSender, sync_channel};

/// Flights whose features go to the runtime together.
const BATCH: usize = 2048;
/// A hundred times the track of a model for the whole United States.
const MOST_TRACK_WORDS: usize = 1 << 22;

/// Checks a lead time that a user gave.
pub fn lead(minutes: i32) -> Result<Minutes> {
    ensure!(
        (-NOTICE.0..=NOTICE.0).contains(&minutes),
        "a lead of {minutes} minutes is out of range: a schedule is known 1440 minutes ahead"
    );
    Ok(Minutes(minutes))
}

/// When a flight is forecast: `lead` before its scheduled departure if it is still waiting then,
/// or with no lead, at push-back.
pub fn issue_time(flight: &Flight, lead: Option<Minutes>) -> Option<Time> {
    let Some(lead) = lead else { return flight.actual_departure() };
    let at = flight.id.scheduled_departure - lead;
    let cancelled = flight.status == Status::Cancelled && lead <= Minutes(0);
    (!cancelled && flight.actual_departure().is_none_or(|left| left > at)).then_some(at)
}

/// Which flights to forecast, and when.
pub struct Request<'a> {
    /// As for [`issue_time`].
    pub lead: Option<Minutes>,
    /// The first local day, and the calendar that tells it. Earlier flights only warm the state.
    pub from: Option<(i32, &'a Calendar)>,
}

impl Request<'_> {
    fn issue_time(&self, flight: &Flight) -> Option<Time> {
        let wanted = self.from.is_none_or(|(day, calendar)| calendar.is_from(day, &flight.id));
        issue_time(flight, self.lead).filter(|_| wanted)
    }
}

impl Script for Request<'_> {
    fn questions(&self, flight: &Flight) -> [Option<Time>; 2] {
        [self.issue_time(flight), None]
    }
}

/// A request as one model serves it on one history, with the promises from which a gate model
/// corrects its ranges.
struct Plan<'a> {
    request: &'a Request<'a>,
    task: Task,
    /// The origins that the model knows, sorted.
    origins: Vec<Code>,
    /// The model's longest lead.
    max_lead: Minutes,
    cutoff: Option<Cutoff>,
}

impl Plan<'_> {
    /// The time after which the replay lacks outcomes at the origin of `flight`.
    fn get_cutoff(&self, flight: &Flight) -> Time {
        self.cutoff.as_ref().map_or(Time(i32::MAX), |cutoff| cutoff.get_time(flight.id.origin))
    }

    /// How long after the cutoff its conditions still bear on a departure.
    fn get_horizon(&self) -> Minutes {
        self.max_lead.max(*GATE_LEADS.end())
    }

    /// Reports the pending flights that an arrival model leaves out, being past the horizon.
    fn log_unforecast_flights(&self, history: &History) {
        let is_left_out = |flight: &&Flight| {
            flight.is_pending()
                && self.request.issue_time(flight).is_some()
                && self.origins.binary_search(&flight.id.origin).is_ok()
                && self.get_row_time(flight).is_none()
        };
        let flight_count = history.flights.iter().filter(is_left_out).count();
        if flight_count > 0 {
            log_line!(
                "{flight_count} flights are not forecast: they depart more than {} minutes after \
                 the last known outcome, and only a gate model forecasts from a schedule alone",
                self.get_horizon().0
            );
        }
    }

    /// When the replay takes the row of `flight`. If its issue time is after the cutoff, that is
    /// the cutoff within the horizon. Past it, a gate model takes its row at its longest lead, and
    /// an arrival model takes none.
    fn get_row_time(&self, flight: &Flight) -> Option<Time> {
        let issue_time = self.request.issue_time(flight)?;
        self.origins.binary_search(&flight.id.origin).ok()?;
        let cutoff = self.get_cutoff(flight);
        match flight.status {
            _ if issue_time <= cutoff => Some(issue_time),
            _ if flight.is_pending() => {
                let departure = flight.id.scheduled_departure;
                if departure - cutoff <= self.get_horizon() {
                    Some(cutoff)
                } else {
                    (self.task == Task::Gate).then(|| departure - self.max_lead)
                }
            }
            Status::Cancelled => None,
            _ => Some(issue_time),
        }
    }

    fn get_promise_time(&self, flight: &Flight) -> Option<Time> {
        let at = issue_time(flight, Some(Track::LEAD))?;
        (self.task == Task::Gate && at <= self.get_cutoff(flight)).then_some(at)
    }
}

impl Script for Plan<'_> {
    fn questions(&self, flight: &Flight) -> [Option<Time>; 2] {
        let row_time = self.get_row_time(flight);
        [row_time, self.get_promise_time(flight).filter(|&at| Some(at) != row_time)]
    }
}

/// The value of `feature` in a row that is taken after the cutoff. There the state takes scheduled
/// flights for overdue ones, so what it derives from them is missing. For a pending flight, so are
/// all other present conditions: they are too old to bear on it.
fn mask_feature(feature: Feature, features: &Features, flight: &Flight) -> f32 {
    let is_traffic = (Feature::Overdue..=Feature::DestRunningDelay).contains(&feature);
    match feature.reason() {
        Reason::Pattern | Reason::Estimate | Reason::Overdue => features.get(feature),
        _ if !flight.is_pending() && !is_traffic => features.get(feature),
        _ if feature == Feature::LeastDelay => features.get(Feature::Estimate).max(0.0),
        _ => f32::NAN,
    }
}

/// One flight's forecast.
pub struct Forecast<'a> {
    /// The flight, with its outcome.
    pub flight: &'a Flight,
    /// When the forecast was made.
    pub issued_at: Time,
    /// The model's input row.
    pub features: &'a [f32],
    /// The forecast, in the order of [`Task::outputs`].
    pub values: &'a [f32],
}

/// What really happened, for each of a task's outputs: NaN where there is nothing to score.
pub fn outcomes(task: Task, flight: &Flight) -> Vec<f32> {
    let minutes = |delay: Option<Minutes>| delay.map_or(f32::NAN, |delay| delay.0 as f32);
    let (departure, arrival) =
        (flight.scored_departure_delay(), minutes(flight.scored_arrival_delay()));
    let late = departure.map_or(f32::NAN, |delay| f32::from(delay >= Minutes::LATE));
    match task {
        Task::Gate => {
            vec![minutes(departure), minutes(departure), minutes(departure), late, arrival]
        }
        Task::ArrivalDelay => vec![arrival],
        Task::Levels => {
            let reached = flight.scored_arrival_delay().map(Level::of);
            Level::ALL.map(|level| reached.map_or(f32::NAN, |it| f32::from(it == level))).into()
        }
        Task::NextHour | Task::NextDays => Vec::new(),
    }
}

/// What the replay hands on, in the order in which it happened.
enum Item<'h> {
    /// A flight left, or was cancelled.
    Outcome(Event),
    /// A flight's row was taken at this time, with the airline's estimate of its delay.
    Row(&'h Flight, Time, f32),
}

#[derive(Default)]
struct Batch<'h> {
    items: Vec<Item<'h>>,
    rows: Vec<f32>,
}

fn replay<'h>(
    forecaster: &Forecaster,
    history: &'h History,
    script: &Plan,
    send: SyncSender<Batch<'h>>,
) -> Result<()> {
    let (setup, inputs, batch) =
        (forecaster.setup(), forecaster.model().inputs(), RefCell::new(Batch::default()));
    let send = |batch| send.send(batch).map_err(|_| anyhow!("nobody is reading"));
    let note = |_: &mut State, event: &Event| {
        if matches!(event.news, News::OffBlock(id) | News::Cancelled(id) if setup.task == Task::Gate && setup.feed.serves(&id))
        {
            batch.borrow_mut().items.push(Item::Outcome(*event));
        }
    };
    replay::play_counting(
        Timeline::new(history, setup.feed, script),
        setup.feed,
        note,
        |state, flight| {
            let (features, start) =
                (forecaster.features(state, &flight.id), batch.borrow().rows.len());
            let Batch { items, rows } = &mut *batch.borrow_mut();
            rows.resize(start + inputs, 0.0);
            features.select(setup.features, &mut rows[start..]);
            let now = state.clock().unwrap_or_default();
            if now > script.get_cutoff(flight) {
                for (value, &number) in rows[start..].iter_mut().zip(setup.features) {
                    *value = mask_feature(Feature::ALL[usize::from(number)], &features, flight);
                }
            }
            items.push(Item::Row(flight, now, features.get(Feature::Estimate)));
            if rows.len() == BATCH * inputs {
                send(Batch { items: std::mem::take(items), rows: std::mem::take(rows) })?;
            }
            Ok(())
        },
    )?;
    send(batch.take())
}

/// Gives `take` each forecast, in the order of their issue times. They have the bits that
/// [`Forecaster::tell`] leads to, but one thread replays while this one evaluates in batches and
/// keeps the track. A pending flight is forecast no later than the history's [`Cutoff`]. Flights
/// from origins that the model does not know are left out.
pub fn flights(
    forecaster: &Forecaster,
    history: &History,
    request: &Request,
    mut take: impl FnMut(Forecast) -> Result<()>,
) -> Result<()> {
    let (setup, model) = (forecaster.setup(), forecaster.model());
    domain::check_lead(setup, request.lead)?;
    let mut storage = vec![0; Track::words(setup.capacity).min(MOST_TRACK_WORDS)];
    let mut track = Track::new(setup.capacity, &mut &mut storage[..])
        .context("the model asks for too large a state")?;
    let script = &Plan {
        request,
        task: setup.task,
        origins: domain::list_airports(setup),
        max_lead: domain::get_lead_range(setup).map_or(Minutes(0), |range| *range.end()),
        cutoff: Cutoff::find(history),
    };
    script.log_unforecast_flights(history);
    let (send, batches) = sync_channel(4);
    std::thread::scope(|threads| {
        let replay = threads.spawn(move || replay(forecaster, history, script, send));
        let (mut outputs, mut work) = (Vec::new(), vec![0; model.batch_work_words()]);
        for Batch { items, rows } in batches {
            outputs.resize(rows.len() / model.inputs() * model.outputs(), 0.0);
            model.evaluate_batch(&rows, &mut outputs, &mut work)?;
            let mut rows = rows.chunks(model.inputs()).zip(outputs.chunks_mut(model.outputs()));
            for item in items {
                let (flight, row_time, estimate) = match item {
                    Item::Row(flight, at, estimate) => (flight, at, estimate),
                    Item::Outcome(event) => {
                        track.apply(&event);
                        continue;
                    }
                };
                let (features, values) = rows.next().context("a row is missing")?;
                let cutoff = script.get_cutoff(flight);
                if setup.task == Task::Gate {
                    let lead = flight.id.scheduled_departure - row_time;
                    let forecast = setup.uncorrected((*values).try_into()?, lead, estimate);
                    track.advance(row_time);
                    // After the cutoff, the track counts pending flights as missed ranges.
                    let corrected = if row_time <= cutoff {
                        track.correct(flight.id.origin, forecast, lead)
                    } else {
                        forecast
                    };
                    values.copy_from_slice(&corrected.values());
                    if script.get_promise_time(flight) == Some(row_time) {
                        track.promise(flight.id, &forecast);
                    }
                }
                if script.get_row_time(flight) == Some(row_time) {
                    let issued_at =
                        if flight.is_pending() { row_time.min(cutoff) } else { row_time };
                    take(Forecast { flight, issued_at, features, values })?;
                }
            }
        }
        replay.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
