//! One model with its live state, for a program that draws its own screen: events go in, and
//! forecasts come out as numbers. The C and WebAssembly interfaces are thin layers on this.

use super::network::Issue;
use super::page::{Body, Caution};
use super::{Past, Post, Screen, View, Watch};
use crate::{
    Code, Event, FlightId, Forecaster, GateForecast, LocalTime, Progress, Readiness, Reason, State,
    Task, Time,
};
use core::fmt;
use offblock_runtime::Error;

/// A flight's or an airport's forecast.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Forecast {
    /// What is forecast.
    pub task: Task,
    /// For a flight, when the forecast was made. For an airport, the start of the first period
    /// that it covers; a local date is given as that date's 00:00 UTC.
    pub time: Time,
    /// Whether the last three hours' events are known. Until then, a display shows no forecast.
    pub is_warm: bool,
    /// Why it deserves less trust than usual.
    pub caution: Option<Caution>,
    values: [f32; Self::MOST_VALUES],
}

impl Forecast {
    /// The most values of any task.
    pub const MOST_VALUES: usize = 5;

    /// The numbers, which [`Task::outputs`] names in the same order.
    pub fn values(&self) -> &[f32] {
        self.values.get(..self.task.outputs().len()).unwrap_or(&self.values)
    }

    /// The same numbers by name, if they are a [`Task::Gate`] model's.
    pub fn gate(&self) -> Option<GateForecast> {
        let [departure_p10, departure_p50, departure_p90, late_probability, arrival_p50] =
            self.values;
        (self.task == Task::Gate).then_some(GateForecast {
            departure_p10,
            departure_p50,
            departure_p90,
            late_probability,
            arrival_p50,
        })
    }
}

/// Why there is no forecast.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum NoForecast {
    /// The model forecasts this instead.
    OtherTask(Task),
    /// The model was not trained for this airport.
    OtherAirport(Code),
    /// No event has named the flight, or it has expired or found no room.
    UnknownFlight,
    /// The flight has got this far, and its official status replaces the forecast.
    Official(Progress),
    /// The model forecasts at push-back, and the flight has yet to leave.
    NotDeparted,
    /// An airport model lacks this many hours or days of history.
    WarmingUp(u32),
    /// The totals that a model of a series reads stopped coming two hours, or two days, ago.
    NoTotals,
    /// The model's bytes changed after it was loaded.
    Model(Error),
}

impl From<Error> for NoForecast {
    fn from(error: Error) -> Self {
        Self::Model(error)
    }
}

impl fmt::Display for NoForecast {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::OtherTask(task) => out.write_str(match Screen::of(task) {
                Screen::Gate => "this model forecasts flights: ask for a flight's forecast",
                _ => "this model forecasts airports' totals: ask for an airport's forecast",
            }),
            Self::OtherAirport(airport) => {
                write!(out, "this model was not trained for {airport}: load one that was")
            }
            Self::UnknownFlight => out.write_str(
                "the flight is not known: push its schedule, with the same carrier, number, \
                 airports and scheduled departure",
            ),
            Self::Official(progress) => {
                let status = match progress {
                    Progress::Cancelled => "was cancelled",
                    Progress::Diverted => "was diverted",
                    Progress::Arrived => "has arrived",
                    Progress::Scheduled | Progress::Departed => "has left",
                };
                write!(out, "the flight {status}: show that instead of a forecast")
            }
            Self::NotDeparted => {
                out.write_str("this model forecasts at push-back: ask once the flight has left")
            }
            Self::WarmingUp(periods) => write!(
                out,
                "the model lacks {periods} periods of history: push earlier events or totals"
            ),
            Self::NoTotals => {
                out.write_str("the totals have stopped coming: push the latest periods'")
            }
            Self::Model(error) => error.fmt(out),
        }
    }
}

impl core::error::Error for NoForecast {}

/// A model and what it has been told, in memory that the caller supplies. Its forecasts have the
/// bits that `offblock predict` gives for the same events.
pub struct Kiosk<'a> {
    post: Post<'a>,
    watch: Watch<'a>,
    work: &'a mut [u32],
}

impl<'a> Kiosk<'a> {
    /// Words of memory that a kiosk needs for this model, on this target.
    pub fn words(forecaster: &Forecaster) -> usize {
        let rows = forecaster.work_words() + forecaster.model().outputs();
        forecaster.setup().capacity.words().saturating_add(rows)
    }

    /// A kiosk that has heard nothing yet. It runs the model's self-test. `memory` needs
    /// [`Self::words`], and may hold anything.
    pub fn new(forecaster: &Forecaster<'a>, mut memory: &'a mut [u32]) -> Result<Self, Error> {
        let (setup, found) = (forecaster.setup(), memory.len());
        let short = Error::Buffer { name: "memory", expected: Self::words(forecaster), found };
        let mut take = |words| memory.split_off_mut(..words).ok_or(short);
        let (work, outputs) = (take(forecaster.work_words())?, take(forecaster.model().outputs())?);
        let state = State::new(setup.feed, setup.capacity, take(setup.capacity.words())?)
            .ok_or(Error::Invalid("its state has more rows than this target can index"))?;
        forecaster.model().self_test(work)?;
        let issue = Issue { outputs: bytemuck::must_cast_slice_mut(outputs), ..Issue::default() };
        // Only a desk's snapshot reads the checksum.
        let post = Post { checksum: 0, forecaster: forecaster.clone(), issue };
        Ok(Self { post, watch: Watch { state, past: Past::default() }, work })
    }

    /// Takes in an event, and moves the clock forward to its time. One that is repeated changes
    /// nothing. While nothing happens, push [`crate::News::Tick`] each minute.
    pub fn push(&mut self, event: &Event) {
        self.watch.apply(event, core::slice::from_mut(&mut self.post), self.work);
    }

    /// Forgets every event, and the time.
    pub fn clear(&mut self) {
        self.watch.state.clear();
        (self.watch.past, self.post.issue.first) = (Past::default(), None);
    }

    /// The model.
    pub fn forecaster(&self) -> &Forecaster<'a> {
        &self.post.forecaster
    }

    /// What it knows: the clock, the flights and their official status, and the weather.
    pub fn state(&self) -> &State<'a> {
        &self.watch.state
    }

    /// A flight's forecast at the time of the latest event.
    pub fn flight(&mut self, flight: &FlightId) -> Result<Forecast, NoForecast> {
        let mut forecast = self.due(flight)?;
        let (forecaster, state) = (&self.post.forecaster, &self.watch.state);
        match forecast.task {
            Task::Gate => forecast.values = forecaster.gate(state, flight, self.work)?.values(),
            Task::ArrivalDelay => {
                forecast.values[0] = forecaster.arrival_delay(state, flight, self.work)?;
            }
            Task::Levels => forecast.values = forecaster.levels(state, flight, self.work)?,
            task @ (Task::NextHour | Task::NextDays) => return Err(NoForecast::OtherTask(task)),
        }
        Ok(forecast)
    }

    /// What adds most to a flight's forecast delay, if anything adds three minutes. Only a
    /// [`Task::Gate`] model names one. This evaluates the model nine times.
    pub fn reason(&mut self, flight: &FlightId) -> Result<Option<Reason>, NoForecast> {
        if self.due(flight)?.task != Task::Gate {
            return Ok(None);
        }
        Ok(self.post.forecaster.main_reason(&self.watch.state, flight, self.work)?)
    }

    /// An airport's forecast for the present hour, or for five days from today. Such a model is
    /// trained for the minute in which a period starts, so that forecast stands until the next.
    ///
    /// ```
    /// # use offblock_airport::*;
    /// let model = Forecaster::load(include_model!("st-lightgbm.obm"))?;
    /// let mut memory = vec![0; Kiosk::words(&model)];
    /// let mut kiosk = Kiosk::new(&model, &mut memory)?;
    /// let (airport, at) = (Code::new("JFK").unwrap(), Time::from_unix(1_386_712_800).unwrap());
    /// assert_eq!(kiosk.airport(airport), Err(NoForecast::WarmingUp(24)));
    ///
    /// // The last day's delayed departures, by the hour, give it its history at once.
    /// for start in (1..=24).map(|back| at - Minutes::hours(back)) {
    ///     let news = News::Total { airport, start, length: Minutes::HOUR, value: 4.0 };
    ///     kiosk.push(&Event { at, news });
    /// }
    /// let forecast = kiosk.airport(airport)?;
    /// assert_eq!((forecast.time, forecast.values().len()), (at, 1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn airport(&mut self, airport: Code) -> Result<Forecast, NoForecast> {
        let (setup, state) = (*self.post.forecaster.setup(), &self.watch.state);
        let network = setup.network.ok_or(NoForecast::OtherTask(setup.task))?;
        let mut forecast = self.blank(airport)?;
        let first = match network.readiness(state, setup.zones) {
            Readiness::Ready(first) => first,
            Readiness::WarmingUp(periods) => return Err(NoForecast::WarmingUp(periods)),
        };
        if !network.from_flights {
            self.post.reissue(state, self.work);
            let local = self.post.local(airport, state.now());
            let clock = local.filter(|_| setup.task == Task::NextDays);
            let clock = clock.unwrap_or(LocalTime(state.now().0));
            if self.post.network_screen(&self.watch, airport, clock) == Some(Body::NoTotals) {
                return Err(NoForecast::NoTotals);
            }
        }
        // In a period's first minute more events may come, so nothing is kept yet.
        let outputs = if self.post.issue.first == Some(first) {
            &*self.post.issue.outputs
        } else {
            self.post.forecaster.network(state, self.work)?.1
        };
        let each = outputs.chunks(setup.task.outputs().len().max(1));
        let (_, values) = (network.airports().zip(each).find(|&(it, _)| it == airport))
            .ok_or(NoForecast::OtherAirport(airport))?;
        forecast.values.iter_mut().zip(values).for_each(|(kept, value)| *kept = *value);
        forecast.time = network.period.start(first);
        forecast.is_warm |= !network.from_flights;
        Ok(forecast)
    }

    /// A flight's forecast without its values, if the model has one to give now.
    fn due(&self, flight: &FlightId) -> Result<Forecast, NoForecast> {
        let setup = self.post.forecaster.setup();
        if setup.network.is_some() {
            return Err(NoForecast::OtherTask(setup.task));
        }
        let forecast = self.blank(flight.origin)?;
        let progress = self.state().leg(flight).ok_or(NoForecast::UnknownFlight)?.progress();
        match (setup.lead, progress) {
            (Some(_), Progress::Scheduled) | (None, Progress::Departed) => Ok(forecast),
            (None, Progress::Scheduled) => Err(NoForecast::NotDeparted),
            _ => Err(NoForecast::Official(progress)),
        }
    }

    /// A forecast without its values, if the model serves the airport.
    fn blank(&self, airport: Code) -> Result<Forecast, NoForecast> {
        let task = self.post.task();
        let view = View { screen: Screen::of(task), airport, flight: None };
        if !self.post.serves(&view) {
            return Err(NoForecast::OtherAirport(airport));
        }
        Ok(Forecast {
            task,
            time: self.state().now(),
            is_warm: self.watch.is_warm(),
            caution: self.watch.caution(&view),
            values: [0.0; Forecast::MOST_VALUES],
        })
    }
}
