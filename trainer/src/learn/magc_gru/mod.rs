//! MAGC-GRU: each airport's next five days, from a learned graph of airports, attention across
//! them, and a GRU with attention over time, in three branches that are fused.

mod ablation;
mod network;

use super::Recipe;
use super::neural::layers::Maker;
use super::neural::{Descent, Examples, Loss, Objective, Optimiser};
use super::panel::Panel;
use super::tune::{Journal, Point};
use crate::score::rounded;
use crate::terminal::log_line;
use crate::totals::Source;
use crate::training::{Curve, Trained};
pub use ablation::{ablate, compare_tuners};
use anyhow::Result;
use network::{Inputs, MagcGru};
use offblock_airport::Period;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The embedding sizes and GRU widths that tuning chooses among.
const EMBEDDINGS: [usize; 5] = [2, 4, 8, 12, 16];
const UNITS: [usize; 5] = [8, 12, 16, 24, 32];

/// The `[magc-gru]` table of a recipe.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// From flights, how many of the busiest airports to forecast.
    pub airports: usize,
    /// How many of the three branches to use: recent days, weeks, months.
    pub branches: usize,
    /// Whether to read anomalies in place of standard scores, and add the calendar branch.
    pub calendar: bool,
    /// Whether to mix airports through the learned graph.
    pub graph: bool,
    /// Whether to attend across airports and over time.
    pub attention: bool,
    /// Values in an airport's embedding.
    pub embedding: usize,
    /// Values that the graph convolution gives for an airport's day.
    pub width: usize,
    /// Heads of attention across airports.
    pub heads: usize,
    /// Values in the GRU's state.
    pub units: usize,
    /// What training minimises.
    pub loss: Loss,
    /// The most passes over the training days.
    pub epochs: usize,
    /// Passes that follow, over the validation days as well.
    pub settling_epochs: usize,
    /// Days in a batch.
    pub batch: usize,
    /// Adam's first learning rate.
    pub learning_rate: f64,
    /// What the rate is multiplied by after each tenth of the epochs.
    pub decay: f64,
    /// Adam's decoupled weight decay.
    pub weight_decay: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            airports: 76,
            branches: 3,
            calendar: true,
            graph: true,
            attention: true,
            embedding: 8,
            width: 8,
            heads: 2,
            units: 16,
            loss: Loss::Absolute,
            epochs: 10,
            settling_epochs: 3,
            batch: 16,
            learning_rate: 0.01,
            decay: 0.7,
            weight_decay: 0.05,
        }
    }
}

impl Settings {
    fn at(self, point: &Point) -> Self {
        Self { embedding: EMBEDDINGS[point[0]], units: UNITS[point[1]], ..self }
    }
}

/// The data, laid out for one choice of inputs.
struct Bench<'a> {
    panel: Panel<'a>,
    inputs: Inputs,
    examples: Examples,
}

impl<'a> Bench<'a> {
    fn new(source: Source<'a>, recipe: &'a Recipe, settings: &Settings) -> Result<Self> {
        let (inputs, layout) = Inputs::new(settings);
        let panel = Panel::new(source, recipe, Period::Day, settings.airports, layout)?;
        Ok(Self { examples: panel.examples(&recipe.device()), panel, inputs })
    }

    fn fit(&self, settings: &Settings) -> Result<(MagcGru, Vec<f32>)> {
        let Settings {
            loss,
            epochs,
            settling_epochs,
            batch,
            learning_rate,
            decay,
            weight_decay,
            ..
        } = *settings;
        let (recipe, seed) = (self.panel.recipe, self.panel.recipe.seed);
        let network = MagcGru::new(
            &mut Maker::new(&recipe.device(), seed),
            settings,
            &self.inputs,
            self.panel.airports(),
        );
        let (objective, optimiser) = (Objective::Amounts(loss), Optimiser::Adam);
        let descent = Descent {
            objective,
            optimiser,
            epochs,
            settling_epochs,
            batch,
            learning_rate,
            decay,
            weight_decay,
            seed,
        };
        descent.fit(
            &network,
            &self.examples,
            "training MAGC-GRU",
            recipe.checkpoint(json!(settings)),
        )
    }

    fn journal(&self) -> Result<Journal> {
        let recipe = self.panel.recipe;
        let (rows, settings) = (
            [&self.panel.windows.rows[..], &self.panel.targets()],
            json!([recipe.magc_gru, recipe.seed]),
        );
        Journal::open(recipe.journal.as_deref(), &rows, &settings)
    }

    /// The least validation loss of the recipe's network at a point of the tuning grid.
    fn trial(&self, point: &Point) -> Result<f64> {
        let settings = Settings { settling_epochs: 0, ..self.panel.recipe.magc_gru.at(point) };
        log_line!("trying an embedding of {} and {} units", settings.embedding, settings.units);
        let loss = self.fit(&settings)?.1.into_iter().fold(f32::MAX, f32::min);
        Ok(loss.into())
    }
}

/// Trains a MAGC-GRU model, after tuning it if the recipe asks.
pub fn train(source: Source, recipe: &Recipe) -> Result<Trained> {
    let (mut settings, mut curves) = (recipe.magc_gru, Vec::new());
    let bench = Bench::new(source, recipe, &settings)?;
    if let Some(tune) = recipe.tune {
        let levels = [EMBEDDINGS.len(), UNITS.len()];
        let (best, values) =
            tune.search(&levels, recipe.seed, &mut bench.journal()?, &mut |point| {
                bench.trial(point)
            })?;
        settings = settings.at(&best);
        curves.push(Curve { name: "held-out loss of each tuning trial".into(), values });
    }
    let (network, values) = bench.fit(&settings)?;
    curves.push(Curve { name: "held-out loss after each epoch".into(), values });
    let graph = network
        .learned_graph()
        .map(|edges| Vec::from_iter(edges.into_iter().map(|edge| rounded(edge.into()))));
    bench.panel.finish(
        "magc-gru",
        network.export(&bench.panel),
        json!(settings),
        curves,
        json!({ "graph": graph }),
    )
}
