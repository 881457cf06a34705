//! DCNN: the chances of a flight's five arrival levels, from a dual-channel convolutional network
//! on its features laid out as a square.

mod ablation;
mod network;
mod shrinkage;
mod square;

use super::Recipe;
use super::neural::layers::Maker;
use super::neural::{self, Descent, Objective, Optimiser};
use super::study::{Examples, Fitted, Scorer, Study};
use crate::graph::Graph;
use crate::predict::{Forecast, issue_time, outcomes};
use crate::records::History;
use crate::score::{Levels, rounded};
use crate::training::{Curve, Trained};
pub use ablation::{Ablation, ablate};
use anyhow::Result;
use network::Dcnn;
use offblock_airport::{Feature, Level, Minutes, Task};
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde::{Deserialize, Serialize};
use serde_json::json;
use square::Square;

/// When flights are forecast, unless the recipe says otherwise.
const LEAD: Minutes = Minutes::HOUR;
/// Flights from which batch normalisation takes the means and variances that it keeps.
const NORM_FLIGHTS: usize = 4096;
/// A large network takes fewer, so that one layer's result has at most this many values.
const MAX_NORM_VALUES: usize = 1 << 24;
/// About as many flights of the test period are also forecast in floating point.
const FLOAT_FLIGHTS: usize = 8000;
/// The paper's shallow networks, which take the larger λ, have at most this many layers.
const SHALLOW: usize = 24;

/// The `[dcnn]` table of a recipe.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Layers: four for each block, and four more.
    pub depth: usize,
    /// Whether blocks have their two shortcuts. Without them it is a plain CNN.
    pub dual_channel: bool,
    /// The weights of a block's two modules. Without them, the paper's for the depth.
    pub lambda: Option<[f64; 2]>,
    /// Channels in every layer.
    pub channels: usize,
    /// The square's side. Without it, the least that holds the features.
    pub side: Option<usize>,
    /// Whether the weather at both ends is among the features.
    pub weather: bool,
    /// Whether flights on time are undersampled to the number of those of the next level.
    pub undersample: bool,
    /// How a gradient becomes a step.
    pub optimiser: Optimiser,
    /// The most steps, which are rounded up to whole epochs.
    pub steps: usize,
    /// Flights in a step.
    pub batch: usize,
    /// The first learning rate.
    pub learning_rate: f64,
    /// What the rate is multiplied by after each tenth of the steps.
    pub decay: f64,
    /// Weight decay.
    pub weight_decay: f64,
    /// The most flights to learn from.
    pub max_flights: usize,
    /// The depths that the ablation compares.
    #[serde(skip_serializing)]
    pub depths: Vec<usize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            depth: 16,
            dual_channel: true,
            lambda: None,
            channels: 16,
            side: None,
            weather: true,
            undersample: true,
            optimiser: Optimiser::Adam,
            steps: 2000,
            batch: 256,
            learning_rate: 0.01,
            decay: 0.7,
            weight_decay: 0.3,
            max_flights: 500_000,
            depths: vec![16, 24, 32, 40, 48, 56, 72, 104, 136],
        }
    }
}

impl Settings {
    fn lambda(&self) -> [f64; 2] {
        self.lambda.unwrap_or(if self.depth <= SHALLOW { [0.2, 0.1] } else { [0.1, 0.05] })
    }
}

/// The training flights, with every feature that varies.
struct Flights<'a> {
    examples: Examples<'a>,
    /// A row of the levels for each flight, with 1 for the one that it reached.
    targets: Vec<f32>,
    split: [Vec<usize>; 2],
    /// How many reached each level.
    counts: [usize; Level::COUNT],
    lead: Minutes,
}

impl<'a> Flights<'a> {
    fn new(study: &Study<'a>) -> Result<Self> {
        let (settings, lead) = (&study.recipe.dcnn, study.recipe.lead()?.unwrap_or(LEAD));
        let ask = |flight: &_, _: &mut _| [issue_time(flight, Some(lead)), None];
        let mut examples = study.examples(
            &Study::live_features(),
            study.profile().ranks(),
            settings.max_flights,
            ask,
        )?;
        examples.keep(&examples.varying());
        let targets: Vec<f32> =
            examples.flights.iter().flat_map(|flight| outcomes(Task::Levels, flight)).collect();
        let reached = |level: usize| targets.iter().copied().skip(level).step_by(Level::COUNT);
        let split = examples.split(&Vec::from_iter(reached(0)), "an arrival delay")?;
        let counts = std::array::from_fn(|level| reached(level).filter(|&it| it == 1.0).count());
        Ok(Self { examples, targets, split, counts, lead })
    }

    fn fit(&self, study: &Study, settings: &Settings, seed: u64) -> Result<(Fitted, Examples<'a>)> {
        let (mut examples, device) = (self.examples.clone(), study.recipe.device());
        let weather = Feature::Temperature..=Feature::DestPhenomena;
        let is_read = |&at: &usize| settings.weather || !weather.contains(&examples.features[at]);
        examples.keep(&Vec::from_iter((0..examples.features.len()).filter(is_read)));
        let square = Square::new(&examples, settings.side)?;
        let (cells, scales) = (square.fill(&examples.rows), [1.0; Level::COUNT]);
        let mut on_device =
            neural::Examples::new(&cells, &self.targets, &scales, self.split.clone(), &device);
        // With too few late flights to match, all those on time stay.
        let [on_time, next] = [0, 1].map(|level| self.counts[level] as f64);
        let kept = if settings.undersample { (next.max(100.0) / on_time).min(1.0) } else { 1.0 };
        on_device.undersample(|row| self.targets[row * Level::COUNT] == 1.0, kept);

        let Settings { optimiser, steps, batch, learning_rate, decay, weight_decay, .. } =
            *settings;
        let mut descent = Descent {
            objective: Objective::Classes,
            optimiser,
            epochs: 0,
            settling_epochs: 0,
            batch,
            learning_rate,
            decay,
            weight_decay: weight_decay as f32,
            seed,
        };
        descent.epochs = steps.div_ceil(descent.steps(&on_device));
        let network = Dcnn::new(&mut Maker::new(&device, seed), settings, square.side);
        let checkpoint = study.recipe.checkpoint(json!(settings));
        let (network, values) = descent.fit(&network, &on_device, "training DCNN", checkpoint)?;

        let rows = on_device.to_fit(&mut StdRng::seed_from_u64(seed));
        let sample_size =
            NORM_FLIGHTS.min(MAX_NORM_VALUES / (square.side.pow(2) * settings.channels));
        let [sample, ..] = on_device.batch(on_device.numbers(&rows[..rows.len().min(sample_size)]));
        let fitted = Fitted {
            kind: "dcnn",
            task: Task::Levels,
            lead: Some(self.lead),
            graph: network.export(&square, sample, kept as f32),
            settings: json!(Settings {
                lambda: Some(settings.lambda()),
                side: Some(square.side),
                ..settings.clone()
            }),
            curves: vec![Curve {
                name: "log loss on held-out flights, undersampled".into(),
                values,
            }],
            findings: json!({}),
        };
        Ok((fitted, examples))
    }
}

/// The quantised model's forecasts of the test period.
struct Tested {
    /// How many training flights reached each level.
    training_counts: [usize; Level::COUNT],
    rows: Vec<f32>,
    forecasts: Vec<([f32; Level::COUNT], Level)>,
}

impl Tested {
    fn new(flights: &Flights) -> Self {
        Self { training_counts: flights.counts, rows: Vec::new(), forecasts: Vec::new() }
    }

    /// The scores of every `step`th forecast.
    fn levels(&self, step: usize) -> Levels {
        let mut levels = Levels::default();
        self.forecasts
            .iter()
            .step_by(step)
            .for_each(|(chances, level)| levels.push(chances, *level));
        levels
    }

    /// By how many percent quantisation raises the log loss, on flights spread over the period.
    fn quantisation_cost(&self, graph: &Graph) -> f64 {
        let (step, mut float) = (self.forecasts.len().div_ceil(FLOAT_FLIGHTS), Levels::default());
        let rows = Vec::from_iter(self.rows.chunks(graph.inputs).step_by(step).flatten().copied());
        let reached = self.forecasts.iter().step_by(step);
        for (chances, (_, level)) in graph.evaluate(&rows).chunks(Level::COUNT).zip(reached) {
            float.push(chances, *level);
        }
        100.0 * (self.levels(step).log_loss() / float.log_loss() - 1.0)
    }
}

impl Scorer for Tested {
    fn add_forecast(&mut self, Forecast { flight, features, values, .. }: Forecast) {
        if let Some(delay) = flight.scored_arrival_delay() {
            self.rows.extend(features);
            self.forecasts.push((std::array::from_fn(|at| values[at]), Level::of(delay)));
        }
    }

    fn compute_scores(&self, fitted: &Fitted) -> Option<serde_json::Value> {
        let levels = self.levels(1);
        let rule = levels.of_frequencies(self.training_counts);
        (levels.flights() > 0).then(|| {
            json!({
                "flights": levels.flights(),
                "log_loss": rounded(levels.log_loss()),
                "class_frequencies_log_loss": rounded(rule.log_loss()),
                "quantisation_cost_pct": rounded(self.quantisation_cost(&fitted.graph)),
                "accuracy": rounded(levels.accuracy()),
                "always_on_time_accuracy": rounded(levels.reached()[0] as f64 / levels.flights() as f64),
                "balanced_accuracy": rounded(levels.balanced_accuracy()),
                "confusion": levels.confusion,
            })
        })
    }
}

/// Trains a DCNN model.
pub fn train(history: &History, recipe: &Recipe) -> Result<Trained> {
    let study = Study::new(history, recipe)?;
    let flights = Flights::new(&study)?;
    let (mut fitted, examples) = flights.fit(&study, &recipe.dcnn, recipe.seed)?;
    shrinkage::shrink_undertrained(&mut fitted.graph, &examples)?;
    study.finish(fitted, &examples, Tested::new(&flights))
}
