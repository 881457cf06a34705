//! A model file with what it needs around it, and the forecasts that it gives for a flight.

use crate::{
    Capacity, Codes, Event, Feature, Features, Feed, FlightId, GateForecast, Leg, Level, Minutes,
    Network, Period, Progress, Readiness, Reason, State, Time, Track, Zones,
};
use bytemuck::must_cast_slice_mut;
use core::ops::Range;
use offblock_runtime::{Error, Model};
use serde::{Deserialize, Serialize};

/// A reason is given only if it accounts for this many minutes of the forecast.
const TELLING_MINUTES: f32 = 3.0;

const OTHER_KIND: Error = Error::Invalid("it is another kind of model than this forecast needs");

type Divided<'w> = (&'w mut [f32], &'w mut [f32], &'w mut [u32]);

/// What a model forecasts. A file holds the variant's number, so variants are only appended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Task {
    /// A [`GateForecast`].
    Gate,
    /// A flight's arrival delay, in minutes.
    ArrivalDelay,
    /// Each airport's total for the next hour.
    NextHour,
    /// Each airport's totals for the next five days.
    NextDays,
    /// The chance of each [`Level`] of a flight's arrival delay.
    Levels,
}

impl Task {
    /// The names of the model's outputs; for a network of airports, of those for each.
    pub fn outputs(self) -> &'static [&'static str] {
        match self {
            Self::Gate => &[
                "departure_p10",
                "departure_p50",
                "departure_p90",
                "late_probability",
                "arrival_p50",
            ],
            Self::ArrivalDelay => &["arrival_delay"],
            Self::NextHour => &["next_hour"],
            Self::NextDays => &["day_1", "day_2", "day_3", "day_4", "day_5"],
            Self::Levels => &["level_0", "level_1", "level_2", "level_3", "level_4"],
        }
    }
}

/// The application section of a model file: how a flight becomes the model's input row.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Setup<'a> {
    /// What the model forecasts.
    pub task: Task,
    /// Which flights it was trained to see.
    pub feed: Feed,
    /// The state that this feed needs: the peak in training, with a margin.
    pub capacity: Capacity,
    /// The start and the end of the training period.
    pub trained: [Time; 2],
    /// How long before the scheduled departure it was scored, or `None` for at push-back.
    pub lead: Option<Minutes>,
    /// The number of each input's [`Feature`].
    pub features: &'a [u8],
    /// Each input's value for an ordinary punctual flight, as little-endian `f32`s.
    pub typical: &'a [u8],
    /// Category codes.
    #[serde(borrow)]
    pub codes: Codes<'a>,
    /// Time zones.
    #[serde(borrow)]
    pub zones: Zones<'a>,
    /// For [`Task::NextHour`] and [`Task::NextDays`], the inputs, in place of `features`.
    #[serde(borrow)]
    pub network: Option<Network<'a>>,
}

impl Setup<'_> {
    /// Counts a departure into the totals that this model reads, if it reads any from flights.
    /// [`Forecaster::tell`] does this just before the state takes the event.
    #[inline]
    pub fn count(&self, state: &mut State, event: &Event) {
        if let Some(network) = &self.network {
            network.count(state, self.zones, event);
        }
    }

    /// A gate model's `outputs` as a forecast, before any correction of its range. `estimate` is
    /// the flight's [`Feature::Estimate`].
    pub fn uncorrected(&self, outputs: [f32; 5], lead: Minutes, estimate: f32) -> GateForecast {
        let forecast = GateForecast::new(outputs, lead);
        let learned = estimate.is_nan() || self.features.contains(&(Feature::Estimate as u8));
        if learned { forecast } else { forecast.with_estimate(estimate) }
    }

    /// How long ago the model's training period ended.
    pub fn age(&self, now: Time) -> Minutes {
        now - self.trained[1]
    }
}

/// A checked flight model. Threads can share it; each brings its own working memory.
#[derive(Clone, Debug)]
pub struct Forecaster<'a> {
    model: Model<'a>,
    setup: Setup<'a>,
}

impl<'a> Forecaster<'a> {
    /// Checks a model file, as [`Model::load`] does, and its application section.
    pub fn load(file: &'a [u8]) -> Result<Self, Error> {
        Self::new(Model::load(file)?)
    }

    /// Checks a loaded model's application section.
    pub fn new(model: Model<'a>) -> Result<Self, Error> {
        let Ok((setup, [])) = postcard::take_from_bytes::<Setup>(model.structure().application)
        else {
            return Err(Error::Invalid("it is not a flight model that this runtime knows"));
        };
        if setup.features.iter().any(|&number| usize::from(number) >= Feature::ALL.len()) {
            return Err(Error::Invalid(
                "it uses a feature that this runtime lacks: update offblock",
            ));
        }
        let each = setup.task.outputs().len();
        let shape = match (setup.task, setup.network) {
            (Task::Gate | Task::ArrivalDelay | Task::Levels, None) => (setup.typical.len()
                == 4 * setup.features.len())
            .then_some((setup.features.len(), each)),
            (Task::NextHour, Some(network @ Network { period: Period::Hour, .. }))
            | (Task::NextDays, Some(network @ Network { period: Period::Day, .. })) => {
                network.inputs().map(|inputs| (inputs, each * network.airports().len()))
            }
            _ => None,
        };
        if shape != Some((model.inputs(), model.outputs())) {
            return Err(Error::Invalid("its features or outputs do not match its program"));
        }
        Ok(Self { model, setup })
    }

    /// The model itself.
    pub fn model(&self) -> &Model<'a> {
        &self.model
    }

    /// What it forecasts, and from which feed.
    pub fn setup(&self) -> &Setup<'a> {
        &self.setup
    }

    /// Words of working memory that a forecast, or the model's self-test, needs.
    pub fn work_words(&self) -> usize {
        self.model.inputs() + self.model.outputs() + self.model.work_words()
    }

    /// Gives `state` an event, with what this model keeps of its own: a gate model's promises, or
    /// a network model's totals.
    pub fn tell(&self, state: &mut State, event: &Event, work: &mut [u32]) -> Result<(), Error> {
        self.advance(state, event.at, work)?;
        self.setup.count(state, event);
        state.apply(event);
        Ok(())
    }

    /// Moves a running clock on to `now`. On the way, a gate model makes the promises that fall
    /// due, each after all the events of its minute.
    pub fn advance(&self, state: &mut State, now: Time, work: &mut [u32]) -> Result<(), Error> {
        let Some(since) = state.clock() else { return Ok(()) };
        if self.setup.task == Task::Gate {
            self.promise(state, since + Track::LEAD..now + Track::LEAD, work)?;
        }
        state.advance(now);
        Ok(())
    }

    /// Makes the promise of each flight scheduled in `due`, each at its own minute.
    fn promise(&self, state: &mut State, due: Range<Time>, work: &mut [u32]) -> Result<(), Error> {
        let mut last = None;
        while !due.is_empty() {
            let is_next = |leg: &&Leg| {
                due.contains(&leg.id.scheduled_departure)
                    && Some(leg.id) > last
                    && leg.progress() == Progress::Scheduled
                    && self.setup.feed.serves(&leg.id)
            };
            last = state.legs().iter().filter(is_next).map(|leg| leg.id).min();
            let Some(flight) = last else { break };
            state.advance(flight.scheduled_departure - Track::LEAD);
            let forecast = self.uncorrected(state, &flight, work)?;
            state.track_mut().promise(flight, &forecast);
        }
        Ok(())
    }

    fn uncorrected(
        &self,
        state: &State,
        flight: &FlightId,
        work: &mut [u32],
    ) -> Result<GateForecast, Error> {
        let (features, lead) =
            (self.features(state, flight), flight.scheduled_departure - state.now());
        Ok(self.setup.uncorrected(
            self.evaluate(Task::Gate, &features, None, work)?,
            lead,
            features.get(Feature::Estimate),
        ))
    }

    /// The features of `flight` at the state's present time.
    pub fn features(&self, state: &State, flight: &FlightId) -> Features {
        Features::of(flight, state, self.setup.codes, self.setup.zones)
    }

    /// The forecast of a [`Task::Gate`] model at the state's present time.
    pub fn gate(
        &self,
        state: &State,
        flight: &FlightId,
        work: &mut [u32],
    ) -> Result<GateForecast, Error> {
        let forecast = self.uncorrected(state, flight, work)?;
        Ok(state.track().correct(flight.origin, forecast, flight.scheduled_departure - state.now()))
    }

    /// The forecast of a [`Task::ArrivalDelay`] model at the state's present time.
    pub fn arrival_delay(
        &self,
        state: &State,
        flight: &FlightId,
        work: &mut [u32],
    ) -> Result<f32, Error> {
        self.evaluate(Task::ArrivalDelay, &self.features(state, flight), None, work)
            .map(|[delay]| delay)
    }

    /// The forecast of a [`Task::Levels`] model at the state's present time: each level's chance.
    pub fn levels(
        &self,
        state: &State,
        flight: &FlightId,
        work: &mut [u32],
    ) -> Result<[f32; Level::COUNT], Error> {
        self.evaluate(Task::Levels, &self.features(state, flight), None, work)
    }

    /// What adds most to a [`Task::Gate`] model's median delay, if anything adds much. Each
    /// reason's features in turn are set to those of a punctual flight, and the model asked again.
    pub fn main_reason(
        &self,
        state: &State,
        flight: &FlightId,
        work: &mut [u32],
    ) -> Result<Option<Reason>, Error> {
        let features = self.features(state, flight);
        let mut median = |without| {
            let estimate = if without == Some(Reason::Estimate) {
                f32::NAN
            } else {
                features.get(Feature::Estimate)
            };
            let outputs = self.evaluate(Task::Gate, &features, without, work)?;
            Ok::<_, Error>(self.setup.uncorrected(outputs, Minutes::DAY, estimate).departure_p50)
        };
        let (mut lowest, mut main) = (median(None)? - TELLING_MINUTES, None);
        for reason in Reason::ALL {
            let without = median(Some(reason))?;
            if without < lowest {
                (lowest, main) = (without, Some(reason));
            }
        }
        Ok(main)
    }

    /// The forecast of a [`Task::NextHour`] or [`Task::NextDays`] model: whether it is ready, and if
    /// so, each of [`Network::airports`]' forecasts in turn. They lie in `work`.
    pub fn network<'w>(
        &self,
        state: &State,
        work: &'w mut [u32],
    ) -> Result<(Readiness, &'w [f32]), Error> {
        let network = self.setup.network.ok_or(OTHER_KIND)?;
        let (row, outputs, work) = self.divide(work)?;
        let readiness = network.readiness(state, self.setup.zones);
        let Readiness::Ready(first) = readiness else { return Ok((readiness, &[])) };
        network.fill(state, self.setup.zones, first, row).ok_or(OTHER_KIND)?;
        self.model.evaluate(row, outputs, work)?;
        outputs.iter_mut().for_each(|output| *output = network.bound(*output));
        Ok((readiness, outputs))
    }

    /// Divides working memory into an input row, an output row, and the model's own.
    fn divide<'w>(&self, mut work: &'w mut [u32]) -> Result<Divided<'w>, Error> {
        let short = Error::Buffer { name: "work", expected: self.work_words(), found: work.len() };
        let mut take = |words| work.split_off_mut(..words).ok_or(short);
        let (row, outputs) = (take(self.model.inputs())?, take(self.model.outputs())?);
        Ok((must_cast_slice_mut(row), must_cast_slice_mut(outputs), take(self.model.work_words())?))
    }

    fn evaluate<const OUTPUTS: usize>(
        &self,
        task: Task,
        features: &Features,
        without: Option<Reason>,
        work: &mut [u32],
    ) -> Result<[f32; OUTPUTS], Error> {
        if self.setup.task != task {
            return Err(OTHER_KIND);
        }
        let (row, _, work) = self.divide(work)?;
        features.select(self.setup.features, row);
        if let Some(reason) = without {
            let inputs = self.setup.features.iter().zip(self.setup.typical.as_chunks().0);
            for ((&number, &typical), value) in inputs.zip(&mut *row) {
                let feature = Feature::ALL.get(usize::from(number));
                if feature.is_some_and(|&feature| features.reason(feature) == reason) {
                    *value = f32::from_le_bytes(typical);
                }
            }
        }
        let mut outputs = [0.0; OUTPUTS];
        self.model.evaluate(row, &mut outputs, work)?;
        Ok(outputs)
    }
}
