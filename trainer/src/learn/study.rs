//! What the models of single flights share: the split in time, examples drawn from the replay,
//! and the way from a float graph to a scored model file.

use super::Recipe;
use super::acceptance::FlightRule;
use super::profile::Profile;
use crate::calendar::{self, Calendar};
use crate::compile::{Labels, Program, Trees};
use crate::cutoff::Cutoff;
use crate::graph::Graph;
use crate::predict::{self, Forecast, Request, outcomes};
use crate::records::{Flight, History};
use crate::replay::{self, Moment, Script, Timeline};
use crate::score::Pairs;
use crate::training::{Curve, Trained, Training, spread};
use anyhow::{Context, Result, ensure};
use offblock_airport::{
    Capacity, Codes, Feature, Features, Feed, Forecaster, Minutes, Setup, Task, Time,
};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// The fewest flights with outcomes that a model is trained on.
const FEWEST_FLIGHTS: usize = 500;
/// The share of flights whose aircraft is kept from the display in training. In the records only
/// cancelled flights lack one, so a model would otherwise never meet a flight without.
const HIDDEN_TAILS: f64 = 0.02;
/// Training stops early on every tenth stretch of this length. Each lies later in the day than the
/// last, and unlike a closing period they leave the newest flights to learn from.
const CHECK_STRETCH: Minutes = Minutes::hours(5);
/// Rows from which the compiler takes the range of each value.
const CALIBRATION_ROWS: usize = 20_000;
/// The same for a convolutional network, to which each row gives many more values.
const CALIBRATION_IMAGES: usize = 1000;
/// Held-out examples on which a model is compared with the simple rule.
const MAX_HELD_OUT_ROWS: usize = 5000;

/// A history, split for training and testing.
pub struct Study<'a> {
    pub history: &'a History,
    pub recipe: &'a Recipe,
    pub feed: Feed,
    pub calendar: Calendar,
    /// The first local day of the test period.
    test_from: i32,
    /// How many flights there are to learn from.
    flights: usize,
    /// The first and last of them.
    span: [&'a Flight; 2],
}

/// Flights, each with its features at some moment before its outcome.
#[derive(Clone)]
pub struct Examples<'a> {
    pub features: Vec<Feature>,
    /// A row of the features for each flight.
    pub rows: Vec<f32>,
    pub flights: Vec<&'a Flight>,
    codes: Vec<u8>,
    peak: Capacity,
}

/// A learner's result.
pub struct Fitted {
    pub kind: &'static str,
    pub task: Task,
    pub lead: Option<Minutes>,
    pub graph: Graph,
    /// The learner's part of the recipe.
    pub settings: Value,
    pub curves: Vec<Curve>,
    pub findings: Value,
}

/// Accumulates a model's scores on the test period.
pub trait Scorer {
    /// Adds one forecast of the quantised model.
    fn add_forecast(&mut self, forecast: Forecast);

    /// The scores of `fitted`, or `None` if no forecast had an outcome.
    fn compute_scores(&self, fitted: &Fitted) -> Option<Value>;
}

struct Sampling<'a, Ask> {
    study: &'a Study<'a>,
    share: f64,
    ask: Ask,
}

impl<Ask: Fn(&Flight, &mut SmallRng) -> [Option<Time>; 2]> Script for Sampling<'_, Ask> {
    fn questions(&self, flight: &Flight) -> [Option<Time>; 2] {
        let random = &mut self.study.random(flight, 0);
        let wanted = random.random_bool(self.share) && self.study.learns_from(flight);
        if wanted { (self.ask)(flight, random) } else { [None; 2] }
    }

    fn hides_tail(&self, flight: &Flight) -> bool {
        self.study.random(flight, 1).random_bool(HIDDEN_TAILS)
    }
}

impl<'a> Study<'a> {
    pub fn new(history: &'a History, recipe: &'a Recipe) -> Result<Self> {
        let airports = recipe.data.airports()?;
        let feed = Feed { home: recipe.home(&airports)? };
        // A schedule after the history, and its cancellations, belong to neither period.
        let served = || history.flights.iter().filter(|it| feed.serves(&it.id) && !it.is_pending());
        let last = served().rfind(|flight| flight.actual_departure().is_some());
        let (first, last) = served().next().zip(last).with_context(|| match feed.home {
            Some(home) => format!(
                "no flight with an actual departure time leaves from {home}: check --airport"
            ),
            None => "the data holds no flight with an actual departure time".into(),
        })?;
        let calendar = Calendar::new(served().map(|flight| &flight.id), &airports)?;
        let test_from = recipe
            .first_test_day(calendar.local(&first.id).day(), calendar.local(&last.id).day())?;
        let mut study =
            Self { history, recipe, feed, calendar, test_from, flights: 0, span: [first, last] };
        let (flights, last) =
            study.training_flights().fold((0, last), |(count, _), flight| (count + 1, flight));
        ensure!(
            flights >= FEWEST_FLIGHTS,
            "too little data: {flights} flights left before {}, where the test period starts, and \
             training needs {FEWEST_FLIGHTS}: give more data, or a later --test-from",
            calendar::date(test_from)
        );
        (study.flights, study.span[1]) = (flights, last);
        Ok(study)
    }

    /// The features of a flight that has not left. A month's code would be learned from that one
    /// month's luck, and the weekday and the hour are there as numbers.
    pub fn live_features() -> Vec<Feature> {
        let unused =
            [Feature::DepartureDelay, Feature::MonthCode, Feature::WeekdayCode, Feature::HourCode];
        Feature::ALL.iter().copied().filter(|feature| !unused.contains(feature)).collect()
    }

    /// A generator for one flight and purpose, so that a choice does not depend on other flights.
    pub fn random(&self, flight: &Flight, purpose: u64) -> SmallRng {
        let words: [u32; 3] = bytemuck::cast(flight.id);
        let mix = |seed: u64, word: u64| {
            (seed ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
        };
        SmallRng::seed_from_u64(
            words.map(u64::from).into_iter().fold(mix(self.recipe.seed, purpose << 56), mix),
        )
    }

    fn learns_from(&self, flight: &Flight) -> bool {
        self.feed.serves(&flight.id)
            && flight.scored_departure_delay().is_some()
            && !self.calendar.is_from(self.test_from, &flight.id)
    }

    /// The flights of the training period that left.
    pub fn training_flights(&self) -> impl Iterator<Item = &'a Flight> {
        self.history.flights.iter().filter(|flight| self.learns_from(flight))
    }

    /// The mean delays of the training period.
    pub fn profile(&self) -> Profile {
        Profile::new(self.training_flights(), &self.calendar)
    }

    /// Replays the training period, and takes the `features` of up to about `most` flights at the
    /// times that `ask` gives.
    pub fn examples(
        &self,
        features: &[Feature],
        codes: Vec<u8>,
        most: usize,
        ask: impl Fn(&Flight, &mut SmallRng) -> [Option<Time>; 2],
    ) -> Result<Examples<'a>> {
        let sampling =
            Sampling { study: self, share: (most as f64 / self.flights as f64).min(1.0), ask };
        let end = self.span[1].id.scheduled_departure + Minutes::DAY;
        let limit = Cutoff::find(self.history).and_then(|it| it.get_overall_replay_limit());
        let end = limit.map_or(end, |limit| limit.min(end));
        let moments = Timeline::new(self.history, self.feed, &sampling)
            .take_while(|moment| !matches!(moment, Moment::Event(event) if event.at > end));
        let (mut rows, mut flights) = (Vec::new(), Vec::new());
        let peak = replay::play(moments, self.feed, |state, flight| {
            let all = Features::of(&flight.id, state, Codes(&codes), self.calendar.zones());
            rows.extend(features.iter().map(|&feature| all.get(feature)));
            flights.push(flight);
            Ok(())
        })?;
        Ok(Examples { features: features.to_vec(), rows, flights, codes, peak })
    }

    /// Compiles a learner's graph, and labels it with all but its scores.
    pub fn compile(&self, fitted: &Fitted, examples: &Examples) -> Result<(Program, Labels)> {
        let sample = |rows| spread(&examples.rows, examples.features.len(), rows);
        let calibration = match fitted.task {
            Task::Levels => [sample(CALIBRATION_IMAGES), examples.extremes()].concat(),
            _ => sample(CALIBRATION_ROWS),
        };

        let capacity = replay::with_margin(examples.peak);
        let setup = Setup {
            task: fitted.task,
            feed: self.feed,
            capacity: if fitted.task == Task::Gate {
                capacity.tracking(self.calendar.zones().airports().count())
            } else {
                capacity
            },
            trained: self.span.map(|flight| flight.id.scheduled_departure),
            lead: fitted.lead,
            features: &Vec::from_iter(examples.features.iter().map(|&feature| feature as u8)),
            typical: &Vec::from_iter(examples.typical().into_iter().flat_map(f32::to_le_bytes)),
            codes: Codes(&examples.codes),
            zones: self.calendar.zones(),
            network: None,
        };
        let labels = Labels {
            kind: fitted.kind.into(),
            input_names: examples.names(),
            output_names: fitted.task.outputs().iter().map(|&name| name.into()).collect(),
            application: postcard::to_vec(&setup)?,
            provenance: String::new(),
        };
        // A gate model keeps as many trees as fit its limit, so its encoding must be the smaller one.
        let trees = if fitted.task == Task::Gate { Trees::Ranked } else { Trees::Fastest };
        Ok((Program::compile_with(&fitted.graph, &calibration, trees)?, labels))
    }

    /// Forecasts the test period with a model as the runtime runs it.
    pub fn test(&self, forecaster: &Forecaster, mut take: impl FnMut(Forecast)) -> Result<()> {
        let request =
            Request { lead: forecaster.setup().lead, from: Some((self.test_from, &self.calendar)) };
        predict::flights(forecaster, self.history, &request, |forecast| {
            take(forecast);
            Ok(())
        })
    }

    /// The finished model with its scores on the test period, if it passes the acceptance checks.
    pub fn finish(
        &self,
        fitted: Fitted,
        examples: &Examples,
        mut scorer: impl Scorer,
    ) -> Result<Trained> {
        let (program, mut labels) = self.compile(&fitted, examples)?;
        let file = program.file(&labels)?;
        let rule = FlightRule::new(fitted.task, fitted.lead, &examples.flights);
        let held_out = examples.select_held_out(fitted.task, MAX_HELD_OUT_ROWS)?;
        let held_out_losses = held_out.compute_losses(&rule, &file.evaluate(&held_out.rows)?);
        let mut test_losses = Pairs::default();
        self.test(&file.forecaster()?, |forecast| {
            let (model_loss, rule_loss) = rule.compute_losses(forecast.flight, forecast.values);
            test_losses.push(model_loss, rule_loss);
            scorer.add_forecast(forecast);
        })?;
        let scores = scorer.compute_scores(&fitted);
        let [from, to] =
            self.span.map(|flight| calendar::date(self.calendar.local(&flight.id).day()));
        let period = json!({ "from": from, "to": to, "flights": self.flights });
        labels.provenance = self.recipe.provenance(fitted.settings, period, self.test_from, scores);
        let file = program.file(&labels)?;
        let training =
            Training::new(&file, fitted.graph, &examples.rows, fitted.curves, fitted.findings);
        let trained = Trained { file, training };
        rule.get_baseline().check_model(&trained, &held_out_losses, &test_losses)?;
        Ok(trained)
    }
}

/// Examples that training did not fit.
pub struct HeldOut<'a> {
    /// A row of the features for each flight.
    pub rows: Vec<f32>,
    flights: Vec<&'a Flight>,
}

impl HeldOut<'_> {
    /// For each flight, the loss of its row of `outputs` and the loss of `rule`.
    pub fn compute_losses(&self, rule: &FlightRule, outputs: &[f32]) -> Pairs {
        let rows = self.flights.iter().zip(outputs.chunks(outputs.len() / self.flights.len()));
        rows.map(|(flight, outputs)| rule.compute_losses(flight, outputs)).collect()
    }
}

impl<'a> Examples<'a> {
    pub fn names(&self) -> Vec<String> {
        self.features.iter().map(|feature| feature.name().into()).collect()
    }

    /// One feature's value in each row.
    pub fn column(&self, at: usize) -> impl Iterator<Item = f32> + Clone {
        self.rows.iter().copied().skip(at).step_by(self.features.len())
    }

    /// The rows in which each feature is least and greatest. A small sample misses rare weather,
    /// and an input saturates soon past the range that calibration saw.
    fn extremes(&self) -> Vec<f32> {
        let (width, mut rows) = (self.features.len(), Vec::new());
        for at in 0..width {
            let known = self.rows.chunks(width).filter(|row| !row[at].is_nan());
            let order = |a: &&[f32], b: &&[f32]| a[at].total_cmp(&b[at]);
            rows.extend(known.clone().min_by(order).unwrap_or_default());
            rows.extend(known.max_by(order).unwrap_or_default());
        }
        rows
    }

    /// Keeps only the features at these positions, which are in rising order.
    pub fn keep(&mut self, kept: &[usize]) {
        let (width, mut index) = (self.features.len(), 0);
        let wanted: Vec<bool> = (0..width).map(|at| kept.contains(&at)).collect();
        self.rows.retain(|_| (wanted[index % width], index += 1).0);
        self.features = kept.iter().map(|&at| self.features[at]).collect();
    }

    /// The positions of the features that take two values or more.
    pub fn varying(&self) -> Vec<usize> {
        let varies = |&at: &usize| {
            let mut known = self.column(at).filter(|x| !x.is_nan());
            known.next().is_some_and(|first| known.any(|x| x != first))
        };
        (0..self.features.len()).filter(varies).collect()
    }

    /// The rows with a label: those to fit, and those to stop early on.
    pub fn split(&self, labels: &[f32], what: &str) -> Result<[Vec<usize>; 2]> {
        let labelled: Vec<usize> = (0..labels.len()).filter(|&row| !labels[row].is_nan()).collect();
        ensure!(
            labelled.len() >= FEWEST_FLIGHTS / 2,
            "too little data: {} training flights have {what}: give files with scheduled and \
             actual times of both departure and arrival, or raise the recipe's `max_flights`",
            labelled.len()
        );
        let stretch = |row: usize| self.flights[row].id.scheduled_departure.0 / CHECK_STRETCH.0;
        let (mut check, mut fit): (Vec<_>, Vec<_>) =
            labelled.iter().partition(|&&row| stretch(row) % 10 == 0);
        // A few days may hold no such stretch, or little else.
        if !(labelled.len() / 30..labelled.len() / 4).contains(&check.len()) {
            (check, fit) = labelled.iter().partition(|&&row| row % 10 == 0);
        }
        Ok([fit, check])
    }

    /// At most `max_count` of the rows that training for `task` stops early on, evenly spread.
    pub fn select_held_out(&self, task: Task, max_count: usize) -> Result<HeldOut<'a>> {
        let labels = Vec::from_iter(self.flights.iter().map(|flight| outcomes(task, flight)[0]));
        let [_, indices] = self.split(&labels, "an outcome")?;
        let indices = indices.iter().step_by(indices.len().div_ceil(max_count));
        let width = self.features.len();
        let rows = indices.clone().flat_map(|index| &self.rows[index * width..][..width]);
        Ok(HeldOut {
            rows: rows.copied().collect(),
            flights: indices.map(|&index| self.flights[index]).collect(),
        })
    }

    /// Each feature's median among flights that left on time.
    fn typical(&self) -> Vec<f32> {
        let punctual = |flight: &Flight| flight.scored_departure_delay() <= Some(Minutes(0));
        let median = |at| {
            let values = self
                .column(at)
                .zip(&self.flights)
                .step_by(self.flights.len().div_ceil(CALIBRATION_ROWS));
            let mut values: Vec<f32> = values
                .filter(|(x, flight)| !x.is_nan() && punctual(flight))
                .map(|(x, _)| x)
                .collect();
            values.sort_unstable_by(f32::total_cmp);
            values.get(values.len() / 2).copied().unwrap_or(f32::NAN)
        };
        (0..self.features.len()).map(median).collect()
    }
}
