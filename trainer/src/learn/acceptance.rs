//! The checks that a trained model must pass before it is written: it validates against its float
//! graph, and its loss is not far above that of the simple rule for its task.

use crate::cases::Cases;
use crate::predict::outcomes;
use crate::records::Flight;
use crate::score::{Pairs, rounded};
use crate::training::Trained;
use crate::validate::Verdict;
use anyhow::{Context, Result, ensure};
use offblock_airport::{Level, Minutes, Task};
use std::fmt;

/// A period with fewer scored forecasts is not compared with the baseline.
const MIN_FORECAST_COUNT: usize = 30;
/// Standard errors by which the mean loss must exceed its limit for a rejection.
const STANDARD_ERROR_COUNT: f64 = 2.0;

/// The error for a model that finished training and failed a check.
#[derive(Debug)]
pub enum RejectedModel {
    /// Its loss is far above the simple rule's.
    Baseline(String),
    /// The quantised model differs too much from its float graph.
    Validation(String),
}

impl fmt::Display for RejectedModel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Baseline(cause) | Self::Validation(cause)) = self;
        write!(out, "the model was not written: {cause}")
    }
}

impl std::error::Error for RejectedModel {}

/// A simple rule, and the limit of a model's mean loss: `max_ratio` times the rule's, plus `margin`.
pub struct Baseline {
    rule_name: &'static str,
    metric_name: &'static str,
    max_ratio: f64,
    /// Keeps the limit above zero on data that the rule predicts exactly.
    margin: f64,
}

impl Baseline {
    /// Persistence, for totals with this mean standard deviation. Totals are few and drift with
    /// the season, so the ratio is higher than for flights.
    pub fn for_totals(standard_deviation: f32) -> Self {
        Self {
            rule_name: "the latest total repeats",
            metric_name: "MAE",
            max_ratio: 1.5,
            margin: 0.25 * f64::from(standard_deviation),
        }
    }

    /// Whether `losses`, each a pair of the model's loss and the rule's, significantly exceed the limit.
    fn is_exceeded(&self, losses: &Pairs) -> bool {
        let excess = |model: f64, rule: f64| model - self.max_ratio * rule - self.margin;
        let mean = losses.mean(excess);
        let variance = losses.mean(|model, rule| (excess(model, rule) - mean).powi(2));
        let standard_error = (variance / losses.0.len() as f64).sqrt();
        losses.0.len() >= MIN_FORECAST_COUNT && mean > STANDARD_ERROR_COUNT * standard_error
    }

    fn check_losses(&self, losses: &Pairs, period_name: &str, remedy: &str) -> Result<()> {
        let Self { rule_name, metric_name, .. } = self;
        ensure!(
            !self.is_exceeded(losses),
            RejectedModel::Baseline(format!(
                "its {metric_name} on {period_name} is {}, against {} for the simple rule \
                 \"{rule_name}\": {remedy}",
                rounded(losses.mean(|model, _| model)),
                rounded(losses.mean(|_, rule| rule)),
            ))
        );
        Ok(())
    }

    /// Fails with [`RejectedModel`] if either set of losses exceeds the limit, or if
    /// `offblock validate` would reject `trained`.
    pub fn check_model(
        &self,
        trained: &Trained,
        held_out_losses: &Pairs,
        test_losses: &Pairs,
    ) -> Result<()> {
        self.check_losses(
            held_out_losses,
            "held-out training data",
            "train for longer or on more data, or use the default settings",
        )?;
        self.check_losses(
            test_losses,
            "the test period",
            "train on data that is more like that period, such as with a later --test-from",
        )?;
        check_quantisation(trained)
    }
}

/// Runs what `offblock validate` runs when it is given no data.
fn check_quantisation(Trained { file, training }: &Trained) -> Result<()> {
    let cases = Cases::kept(&file.model(), Some(training));
    let mut verdict = Verdict::on_host(file, &cases.rows)?;
    verdict.against_reference(file, training, &cases).context("cannot validate the model")?;
    ensure!(
        verdict.passed,
        RejectedModel::Validation(format!(
            "it fails validation: {}. Train with another --seed, on more data, or with the \
             default settings",
            verdict.summary()
        ))
    );
    Ok(())
}

/// The simple rule for a model of single flights.
pub enum FlightRule {
    /// The departure has no delay.
    OnScheduleDeparture,
    /// The arrival has no delay.
    OnScheduleArrival,
    /// The arrival delay equals the departure delay.
    DepartureDelay,
    /// Each level has this probability.
    ClassFrequencies([f32; Level::COUNT]),
}

impl FlightRule {
    /// The rule for `task` at `lead`. Class frequencies are those of `training_flights`.
    pub fn new(task: Task, lead: Option<Minutes>, training_flights: &[&Flight]) -> Self {
        match (task, lead) {
            (Task::Gate, _) => Self::OnScheduleDeparture,
            (Task::Levels, _) => Self::ClassFrequencies(compute_frequencies(training_flights)),
            (_, Some(_)) => Self::OnScheduleArrival,
            (_, None) => Self::DepartureDelay,
        }
    }

    /// The rule's name and limit.
    pub fn get_baseline(&self) -> Baseline {
        let (rule_name, metric_name, margin) = match self {
            Self::OnScheduleDeparture | Self::OnScheduleArrival => ("on schedule", "MAE", 0.5),
            Self::DepartureDelay => ("arrival delay = departure delay", "MAE", 0.5),
            Self::ClassFrequencies(_) => ("class frequencies", "log loss", 0.05),
        };
        Baseline { rule_name, metric_name, max_ratio: 1.25, margin }
    }

    /// The loss of a model's `outputs` for `flight`, and the rule's. The latter is NaN, which
    /// [`Pairs`] skips, if the outcome is unknown.
    pub fn compute_losses(&self, flight: &Flight, outputs: &[f32]) -> (f32, f32) {
        let departure_delay = outcomes(Task::Gate, flight)[0];
        let arrival_delay = outcomes(Task::ArrivalDelay, flight)[0];
        let arrival_error = |forecast: f32| (forecast - arrival_delay).abs();
        match self {
            Self::OnScheduleDeparture => {
                let median = outputs[1];
                ((median - departure_delay).abs(), departure_delay.abs())
            }
            Self::OnScheduleArrival => (arrival_error(outputs[0]), arrival_error(0.0)),
            Self::DepartureDelay => (arrival_error(outputs[0]), arrival_error(departure_delay)),
            Self::ClassFrequencies(frequencies) => {
                let log_loss = |probabilities: &[f32]| {
                    flight.scored_arrival_delay().map_or(f32::NAN, |delay| {
                        -probabilities[Level::of(delay).number()].max(1e-15).ln()
                    })
                };
                (log_loss(outputs), log_loss(frequencies))
            }
        }
    }
}

/// The share of `flights` at each arrival level. A level without flights counts as half a flight.
pub fn compute_frequencies(flights: &[&Flight]) -> [f32; Level::COUNT] {
    let mut counts = [0usize; Level::COUNT];
    for delay in flights.iter().filter_map(|flight| flight.scored_arrival_delay()) {
        counts[Level::of(delay).number()] += 1;
    }
    let counts = counts.map(|count| (count as f32).max(0.5));
    counts.map(|count| count / counts.iter().sum::<f32>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::{Labels, Program};
    use crate::graph::{Activation, Graph, Linear, Operation, Value};
    use crate::training::Training;

    #[test]
    fn only_a_large_and_significant_loss_exceeds_the_limit() {
        let baseline = FlightRule::OnScheduleDeparture.get_baseline();
        let is_exceeded = |losses: Vec<(f32, f32)>| baseline.is_exceeded(&Pairs(losses));
        assert!(is_exceeded(vec![(13.1, 10.0); 30]));
        assert!(!is_exceeded(vec![(12.9, 10.0); 30]));
        assert!(!is_exceeded(vec![(0.4, 0.0); 30]));
        assert!(!is_exceeded(vec![(100.0, 10.0); 29]));
        assert!(!is_exceeded(Vec::new()));
        // The mean loss is twice the rule's, because of one forecast.
        assert!(!is_exceeded([vec![(10.0, 10.0); 99], vec![(1010.0, 10.0)]].concat()));
    }

    /// Two nearly equal hidden units, of which the output takes `second_weight` times the second.
    fn compile_network(second_weight: f32) -> Trained {
        let hidden = Linear { weights: vec![1.0, 1.001, 1.0, 0.999], bias: vec![0.0; 2] };
        let output = Linear { weights: vec![1.0, second_weight], bias: vec![0.0] };
        let mut graph = Graph::new(2);
        let hidden = graph.push(Operation::Dense(hidden, Activation::Identity), &[Value::INPUT]);
        graph.push(Operation::Dense(output, Activation::Identity), &[hidden]);
        let rows = Vec::from_iter((0..400).map(|index| (index as f32).powi(2).sin()));
        let file = Program::compile(&graph, &rows).unwrap().file(&Labels::default()).unwrap();
        let training = Training::new(&file, graph, &rows, Vec::new(), serde_json::json!({}));
        Trained { file, training }
    }

    #[test]
    fn a_network_that_quantisation_damages_is_rejected() {
        let baseline = Baseline::for_totals(1.0);
        let check = |trained| baseline.check_model(&trained, &Pairs::default(), &Pairs::default());
        check(compile_network(1.0)).unwrap();
        // The difference between the units is below the resolution of 8-bit weights.
        let error = check(compile_network(-1.0)).unwrap_err();
        assert!(error.is::<RejectedModel>() && error.to_string().contains("past the tolerance"));
    }
}
