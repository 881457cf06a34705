//! GA-BP: a small network for a flight's arrival delay. Grey relational analysis picks its
//! inputs, a genetic algorithm its first weights, and Levenberg-Marquardt trains it.

mod factors;
mod genetic;
mod grey;
mod marquardt;
mod network;
mod penalty;

use super::profile::End;
use super::study::{Examples, Fitted, Scorer, Study};
use super::{Comparison, Loss, Recipe, RejectedModel};
use crate::graph::{Activation, Graph, Linear, Operation, Scaling, Value};
use crate::predict::{Forecast, issue_time, outcomes};
use crate::progress::Progress;
use crate::records::History;
use crate::score::{Pairs, rounded};
use crate::terminal::log_line;
use crate::training::{Curve, Trained};
use anyhow::{Context, Result, ensure};
use factors::{FACTORS, fit_scaling, get_prior_flight_count, get_variation};
use nalgebra::{DMatrix, DVector};
use network::{Network, Samples};
use offblock_airport::{Feature, Task};
use penalty::PathPenalty;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Examples on which the genetic algorithm measures fitness.
const FITNESS_EXAMPLES: usize = 2000;
/// Minutes of error at which the absolute loss turns from squared to linear.
const KNEE_MINUTES: f32 = 4.0;
/// The maximum slope of the logistic function.
const LOGISTIC_SLOPE: f32 = 0.25;
/// The penalty is multiplied by 10 at each retraining, up to this factor.
const MAX_PENALTY_FACTOR: f64 = 1e4;
/// Seeds in an ablation.
const SEEDS: u64 = 5;

/// The `[ga-bp]` table of a recipe.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Factors with a grey grade above this become inputs; 0 keeps them all.
    pub min_grade: f64,
    /// Hidden units.
    pub hidden: usize,
    /// Individuals in a generation.
    pub population: usize,
    /// Generations; with 0, the first weights are drawn at random.
    pub generations: usize,
    /// The chance that a child has two parents.
    pub crossover: f64,
    /// The chance that a gene mutates.
    pub mutation: f64,
    /// The most Levenberg-Marquardt iterations.
    pub iterations: usize,
    /// The mean squared error of the scaled target at which they stop.
    pub goal: f64,
    /// Their first damping.
    pub damping: f64,
    /// What they minimise.
    pub loss: Loss,
    /// The most flights to learn from.
    pub max_flights: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            min_grade: 0.8,
            hidden: 6,
            population: 80,
            generations: 200,
            crossover: 0.6,
            mutation: 0.08,
            iterations: 1000,
            goal: 1e-5,
            damping: 0.01,
            loss: Loss::Absolute,
            max_flights: 100_000,
        }
    }
}

/// The scaling of each feature of `examples`.
fn fit_input_scalings(examples: &Examples) -> Vec<Scaling> {
    let fit = |(index, &feature)| fit_scaling(examples.column(index), get_variation(feature));
    examples.features.iter().enumerate().map(fit).collect()
}

/// Penalises the change of the output over each feature's expected variation, times `factor`.
fn build_penalty(features: &[Feature], scalings: &[Scaling], factor: f64) -> PathPenalty {
    let coefficient = |(&feature, scaling): (&Feature, &Scaling)| {
        let change = get_variation(feature) * scaling.gain * LOGISTIC_SLOPE;
        factor * get_prior_flight_count(feature) * f64::from(change).powi(2)
    };
    PathPenalty { coefficients: features.iter().zip(scalings).map(coefficient).collect() }
}

/// Examples with every factor that varies, and each one's grade.
struct Graded<'a> {
    examples: Examples<'a>,
    targets: Vec<f32>,
    split: [Vec<usize>; 2],
    grades: Vec<f64>,
    profile: serde_json::Value,
}

impl<'a> Graded<'a> {
    fn new(study: &Study<'a>) -> Result<Self> {
        let max_flights = study.recipe.ga_bp.max_flights;
        let (lead, profile) = (study.recipe.lead()?, study.profile());
        let so_far = if lead.is_some() { Feature::LeastDelay } else { Feature::DepartureDelay };
        let factors = [&[so_far], &FACTORS.map(|(feature, _)| feature)[..]].concat();
        let codes = profile.codes(End::Arrival);
        let mut examples = study
            .examples(&factors, codes, max_flights, |flight, _| [issue_time(flight, lead), None])?;
        examples.keep(&examples.varying());
        let targets: Vec<f32> =
            examples.flights.iter().map(|flight| outcomes(Task::ArrivalDelay, flight)[0]).collect();
        let split = examples.split(&targets, "an arrival delay")?;
        let fit = |series: Vec<f32>| Vec::from_iter(split[0].iter().map(|&row| series[row]));
        let series: Vec<_> =
            (0..examples.features.len()).map(|at| fit(examples.column(at).collect())).collect();
        let grades = grey::grades(&fit(targets.clone()), &series);
        Ok(Self { examples, targets, split, grades, profile: profile.json() })
    }

    fn fit(
        &self,
        study: &Study,
        settings: &Settings,
        seed: u64,
        penalty_factor: f64,
    ) -> Result<(Fitted, Examples<'a>)> {
        let kept: Vec<usize> =
            (0..self.grades.len()).filter(|&at| self.grades[at] > settings.min_grade).collect();
        ensure!(
            !kept.is_empty(),
            "no factor's grey grade is above {}: lower `min_grade` in the recipe's [ga-bp] table",
            settings.min_grade
        );
        let mut examples = self.examples.clone();
        examples.keep(&kept);
        let scalings = fit_input_scalings(&examples);
        let target = fit_scaling(self.targets.iter().copied(), KNEE_MINUTES);
        let samples = |rows: &[usize]| {
            let input = |at: usize, row: usize| {
                scalings
                    .get(at)
                    .map_or(1.0, |by| by.apply(examples.rows[rows[row] * kept.len() + at]))
            };
            let targets = rows.iter().map(|&row| target.apply(self.targets[row])).collect();
            Samples { inputs: DMatrix::from_fn(kept.len() + 1, rows.len(), input), targets }
        };
        let [fit, check] = &self.split;
        let few = samples(&Vec::from_iter(
            fit.iter().copied().step_by(fit.len().div_ceil(FITNESS_EXAMPLES)),
        ));
        let (hidden, size) = (settings.hidden, Network::size(&few, settings.hidden));
        let random = &mut StdRng::seed_from_u64(seed);
        let (weights, evolution) = if settings.generations == 0 {
            (genetic::individual(size, random), Vec::new())
        } else {
            let error = |genes: &DVector<f32>| {
                Network { hidden, weights: genes.clone() }.mean_loss(&few, |error| error * error)
            };
            genetic::evolve(size, settings, random, error)
        };
        let knee = if settings.loss == Loss::Absolute {
            KNEE_MINUTES * target.gain
        } else {
            f32::INFINITY
        };
        let (network, descent) = marquardt::train(
            Network { hidden, weights },
            &[samples(fit), samples(check)],
            marquardt::Loss { knee },
            &build_penalty(&examples.features, &scalings, penalty_factor),
            settings,
        );

        let grades = self
            .examples
            .features
            .iter()
            .zip(&self.grades)
            .map(|(factor, &grade)| (factor.name(), rounded(grade)));
        let fitted = Fitted {
            kind: "ga-bp",
            task: Task::ArrivalDelay,
            lead: study.recipe.lead()?,
            graph: graph(&network, scalings, target),
            settings: json!(settings),
            curves: vec![
                Curve { name: "least squared error in each generation".into(), values: evolution },
                Curve {
                    name: "Levenberg-Marquardt loss on held-out flights".into(),
                    values: descent,
                },
            ],
            findings: json!({ "grey_grades": serde_json::Value::from_iter(grades), "profile": self.profile }),
        };
        Ok((fitted, examples))
    }

    /// The least-squares plane through the same examples and factors.
    fn regression(&self, study: &Study) -> Result<Fitted> {
        let (examples, rows, width) = (&self.examples, &self.split[0], self.grades.len());
        let scalings = fit_input_scalings(examples);
        let input = |at: usize, row: usize| {
            scalings
                .get(at)
                .map_or(1.0, |by| by.apply(examples.rows[rows[row] * width + at]).into())
        };
        let inputs = DMatrix::<f64>::from_fn(width + 1, rows.len(), input);
        let targets = DVector::from_fn(rows.len(), |row, _| self.targets[rows[row]].into());
        let ridge = &inputs * inputs.transpose()
            + DMatrix::from_diagonal_element(width + 1, width + 1, 1e-6);
        let plane = ridge
            .cholesky()
            .context("the factors are degenerate")?
            .solve(&(inputs * targets))
            .cast::<f32>();
        let linear =
            Linear { weights: plane.as_slice()[..width].to_vec(), bias: vec![plane[width]] };
        let mut graph = Graph::new(width);
        let scaled = graph.push(Operation::Rescale(scalings), &[Value::INPUT]);
        graph.push(Operation::Dense(linear, Activation::Identity), &[scaled]);
        let (task, lead) = (Task::ArrivalDelay, study.recipe.lead()?);
        Ok(Fitted {
            kind: "linear",
            task,
            lead,
            graph,
            settings: json!({}),
            curves: Vec::new(),
            findings: json!({}),
        })
    }
}

/// The network as a graph that gives minutes.
fn graph(network: &Network, scalings: Vec<Scaling>, target: Scaling) -> Graph {
    let (first, second) = network.layers();
    let (weights, bias) = first.split_at(first.len() - network.hidden);
    let hidden = Linear { weights: weights.to_vec(), bias: bias.to_vec() };
    let output = Linear {
        weights: second[..network.hidden].iter().map(|weight| weight / target.gain).collect(),
        bias: vec![(second[network.hidden] - target.offset) / target.gain],
    };
    let mut graph = Graph::new(scalings.len());
    let scaled = graph.push(Operation::Rescale(scalings), &[Value::INPUT]);
    let hidden = graph.push(Operation::Dense(hidden, Activation::Sigmoid), &[scaled]);
    graph.push(Operation::Dense(output, Activation::Identity), &[hidden]);
    graph
}

/// The test period's arrival delays, with the model's forecasts and with the simple rule's.
struct ArrivalScorer {
    /// If so, the rule forecasts the departure delay; otherwise, no delay.
    is_at_push_back: bool,
    model: Pairs,
    rule: Pairs,
}

impl ArrivalScorer {
    fn new(fitted: &Fitted) -> Self {
        let is_at_push_back = fitted.lead.is_none();
        Self { is_at_push_back, model: Pairs::default(), rule: Pairs::default() }
    }
}

impl Scorer for ArrivalScorer {
    fn add_forecast(&mut self, Forecast { flight, values, .. }: Forecast) {
        let arrival = outcomes(Task::ArrivalDelay, flight)[0];
        let known = flight.departure_delay.get().filter(|_| self.is_at_push_back);
        self.model.push(values[0], arrival);
        self.rule.push(known.unwrap_or_default().0 as f32, arrival);
    }

    fn compute_scores(&self, _: &Fitted) -> Option<serde_json::Value> {
        let Self { is_at_push_back, model, rule } = self;
        let rule_name =
            if *is_at_push_back { "departure_delay_rule_mae" } else { "on_schedule_mae" };
        (!model.0.is_empty()).then(|| {
            json!({
                "flights": model.0.len(),
                "arrival_mae": rounded(model.mae()),
                rule_name: rounded(rule.mae()),
                "arrival_r2": rounded(model.r_squared()),
            })
        })
    }
}

/// Trains a GA-BP model. A network that fails validation is retrained with a stronger penalty.
pub fn train(history: &History, recipe: &Recipe) -> Result<Trained> {
    let study = Study::new(history, recipe)?;
    let graded = Graded::new(&study)?;
    log_line!("evolving and training the network on {} flights", graded.split[0].len());
    let mut penalty_factor = 1.0;
    loop {
        let (fitted, examples) = graded.fit(&study, &recipe.ga_bp, recipe.seed, penalty_factor)?;
        let scorer = ArrivalScorer::new(&fitted);
        let result = study.finish(fitted, &examples, scorer);
        let rejection = result.as_ref().err().and_then(anyhow::Error::downcast_ref);
        let fails_validation = matches!(rejection, Some(RejectedModel::Validation(_)));
        if !fails_validation || penalty_factor >= MAX_PENALTY_FACTOR {
            return result;
        }
        penalty_factor *= 10.0;
        log_line!(
            "the quantisation error is too large: retraining with {penalty_factor} times the penalty"
        );
    }
}

/// The paper's ablation: BP and GA-BP, each with and without grey selection, over five seeds,
/// beside linear regression and the simple rule. Each is scored quantised, on the test period.
pub fn ablate(history: &History, recipe: &Recipe) -> Result<Vec<Comparison>> {
    let study = Study::new(history, recipe)?;
    let graded = Graded::new(&study)?;
    let run = |fitted: &Fitted, examples: &Examples| {
        let (program, labels) = study.compile(fitted, examples)?;
        let mut scorer = ArrivalScorer::new(fitted);
        study.test(&program.file(&labels)?.forecaster()?, |it| scorer.add_forecast(it))?;
        anyhow::Ok([scorer.model, scorer.rule])
    };
    let mut comparison = Comparison::new("model", &["inputs", "MAE", "MAE spread", "R2"]);
    let mut add = |name: &str, inputs: usize, runs: &[Pairs]| {
        let maes: Pairs =
            runs.iter().map(|run| (run.r_squared() as f32, run.mae() as f32)).collect();
        comparison.push(
            name,
            &[inputs as f64, maes.mean(|_, mae| mae), maes.spread(), maes.mean(|r2, _| r2)],
        );
    };
    let [regression, rule] = run(&graded.regression(&study)?, &graded.examples)?;
    ensure!(
        !rule.0.is_empty(),
        "the test period has no flights to score: give an earlier --test-from"
    );
    add(
        if recipe.lead.is_some() { "on schedule" } else { "arrival delay = departure delay" },
        0,
        &[rule],
    );
    add("linear regression", graded.grades.len(), &[regression]);

    let Settings { min_grade, generations, .. } = recipe.ga_bp;
    let variants = [
        ("BP", 0.0, 0),
        ("grey BP", min_grade, 0),
        ("GA-BP", 0.0, generations),
        ("grey GA-BP", min_grade, generations),
    ];
    let progress = Progress::new("training networks", variants.len() * SEEDS as usize);
    for (name, min_grade, generations) in variants {
        let (settings, mut inputs, mut runs) =
            (Settings { min_grade, generations, ..recipe.ga_bp }, 0, Vec::new());
        for seed in 0..SEEDS {
            let (fitted, examples) =
                graded.fit(&study, &settings, recipe.seed.wrapping_add(seed), 1.0)?;
            let [model, _] = run(&fitted, &examples)?;
            inputs = examples.features.len();
            runs.push(model);
            progress.advance(1);
        }
        add(name, inputs, &runs);
    }
    Ok(vec![comparison])
}
