//! ST-LightGBM: each airport's delayed departures next hour. An LSTM encodes its last hours and
//! two graph convolutions its neighbours'; LightGBM learns from both encodings.

mod ablation;
mod encoders;

use super::Recipe;
use super::neural::layers::Maker;
use super::neural::{Descent, Examples, Loss, Objective, Optimiser};
use super::panel::Panel;
use super::tune::{Journal, Point};
use crate::graph::{Boosted, Graph, Operation};
use crate::terminal::log_line;
use crate::totals::Source;
use crate::training::{Curve, Trained};
pub use ablation::ablate;
use anyhow::Result;
use encoders::{Encoders, Inputs, adjacency};
use offblock_airport::Period;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

/// The levels of each setting that tuning chooses among.
const LEAVES: [usize; 5] = [7, 11, 15, 23, 31];
const DEPTHS: [usize; 4] = [3, 4, 6, 10];
const LEAF_EXAMPLES: [usize; 5] = [10, 20, 50, 100, 200];
const RATES: [f64; 4] = [0.02, 0.03, 0.05, 0.1];
const BAGGING_ROUNDS: [usize; 3] = [1, 3, 10];
const BAGGING_SHARES: [f64; 4] = [0.5, 0.65, 0.8, 1.0];
const BATCHES: [usize; 3] = [16, 32, 64];

/// The `[st-lightgbm]` table of a recipe.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// From flights, how many of the busiest airports to forecast.
    pub airports: usize,
    /// Whether the encoders also read usual totals, and the trees recent totals, the calendar
    /// and, from flights, the schedule and the weather.
    pub lags: bool,
    /// Hours that the LSTM reads.
    pub hours: usize,
    /// Values in the temporal encoding.
    pub temporal_units: usize,
    /// Values in the spatial encoding.
    pub spatial_units: usize,
    /// What the encoders and the trees minimise.
    pub loss: Loss,
    /// The most passes of the encoders over the training hours.
    pub epochs: usize,
    /// Hours in one of their batches.
    pub batch_size: usize,
    /// The most trees.
    pub trees: usize,
    /// LightGBM's setting of this name, as are the rest.
    pub num_leaves: usize,
    /// The most splits from a root to a leaf.
    pub max_depth: usize,
    /// The fewest examples in a leaf.
    pub min_data_in_leaf: usize,
    /// The weight of each tree.
    pub learning_rate: f64,
    /// Rounds between draws of examples.
    pub bagging_freq: usize,
    /// The share of examples drawn.
    pub bagging_fraction: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            airports: 10,
            lags: true,
            hours: 12,
            temporal_units: 16,
            spatial_units: 8,
            loss: Loss::Absolute,
            epochs: 20,
            batch_size: 32,
            trees: 500,
            num_leaves: 15,
            max_depth: 6,
            min_data_in_leaf: 100,
            learning_rate: 0.03,
            bagging_freq: 1,
            bagging_fraction: 0.65,
        }
    }
}

impl Settings {
    fn at(self, point: &Point) -> Self {
        Self {
            num_leaves: LEAVES[point[0]],
            max_depth: DEPTHS[point[1]],
            min_data_in_leaf: LEAF_EXAMPLES[point[2]],
            learning_rate: RATES[point[3]],
            bagging_freq: BAGGING_ROUNDS[point[4]],
            bagging_fraction: BAGGING_SHARES[point[5]],
            batch_size: BATCHES[point[6]],
            ..self
        }
    }

    /// Fine bins keep the trees' steps small, so that rounding an encoding moves a forecast little.
    fn parameters(&self) -> String {
        let Self {
            num_leaves,
            max_depth,
            min_data_in_leaf,
            learning_rate,
            bagging_freq,
            bagging_fraction,
            ..
        } = self;
        format!(
            "objective={} num_leaves={num_leaves} max_depth={max_depth} min_data_in_leaf={min_data_in_leaf} \
             learning_rate={learning_rate} bagging_freq={bagging_freq} bagging_fraction={bagging_fraction} \
             feature_fraction=0.5 max_bin=255",
            if self.loss == Loss::Absolute { "l1" } else { "l2" }
        )
    }
}

/// The data, laid out for one choice of inputs.
struct Bench<'a> {
    panel: Panel<'a>,
    inputs: Inputs,
    examples: Examples,
    routes: Vec<f32>,
}

/// Trained encoders, with all that the trees read.
struct Encoded {
    graph: Graph,
    /// The graph's outputs for every window, as the *quantised* encoders give them.
    features: Vec<f32>,
    curve: Vec<f32>,
}

impl<'a> Bench<'a> {
    fn new(source: Source<'a>, recipe: &'a Recipe, settings: &Settings) -> Result<Self> {
        let (inputs, layout) =
            Inputs::new(settings, settings.lags && matches!(source, Source::Flights(_)));
        let panel = Panel::new(source, recipe, Period::Hour, settings.airports, layout)?;
        let routes = panel.routes().unwrap_or_else(|| {
            log_line!("without --routes, every airport is joined equally to every other");
            vec![1.0; panel.airports().pow(2)]
        });
        Ok(Self { examples: panel.examples(&recipe.device()), panel, inputs, routes })
    }

    fn encode(&self, settings: &Settings, routes: &[f32]) -> Result<Encoded> {
        let (panel, seed) = (&self.panel, self.panel.recipe.seed);
        let encoders = Encoders::new(
            &mut Maker::new(&panel.recipe.device(), seed),
            settings,
            self.inputs,
            adjacency(routes),
        );
        let Settings { loss, epochs, batch_size: batch, .. } = *settings;
        let descent = Descent {
            objective: Objective::Amounts(loss),
            optimiser: Optimiser::Adam,
            epochs,
            settling_epochs: 0,
            batch,
            learning_rate: 0.01,
            decay: 0.7,
            weight_decay: 0.01,
            seed,
        };
        let checkpoint = panel.recipe.checkpoint(json!([settings, routes]));
        let (encoders, curve) =
            descent.fit(&encoders, &self.examples, "training the encoders", checkpoint)?;
        let mut graph = encoders.export(panel.inputs());
        if settings.lags {
            let (encodings, widths) =
                (graph.output(), [graph.outputs() / panel.airports(), self.inputs.direct.columns]);
            let direct = self.inputs.direct.of_graph(&mut graph, panel.airports());
            graph.push(Operation::Join(widths), &[encodings, direct]);
        }
        let mut features = panel.quantised(&graph)?;
        if settings.lags {
            // A model's outputs are never NaN, but inside one, the trees do meet missing values.
            let width = graph.outputs() / panel.airports();
            for (row, direct) in
                features.chunks_mut(width).zip(self.direct().chunks(self.inputs.direct.columns))
            {
                row[width - direct.len()..].copy_from_slice(direct);
            }
        }
        Ok(Encoded { graph, features, curve })
    }

    /// What the trees read directly, for each window and airport.
    fn direct(&self) -> Vec<f32> {
        let (from, width) = self.inputs.direct.span(self.panel.airports());
        self.panel
            .windows
            .rows
            .chunks(self.panel.inputs())
            .flat_map(|row| &row[from..][..width])
            .copied()
            .collect()
    }

    /// The whole model, and its trees' validation loss after each round.
    fn boost(&self, settings: &Settings, encoded: &Encoded) -> Result<(Graph, Vec<f32>)> {
        let encodings =
            [("Temporal", settings.temporal_units), ("Spatial", settings.spatial_units)];
        let encodings = encodings
            .into_iter()
            .flat_map(|(name, units)| (0..units).map(move |unit| format!("{name}_{unit}")));
        let direct =
            self.panel.layout.names(self.inputs.direct).iter().filter(|_| settings.lags).cloned();
        let names: Vec<String> = encodings.chain(direct).collect();
        let (ensemble, curve) = self.panel.boost(
            &encoded.features,
            &names,
            0,
            &settings.parameters(),
            settings.trees,
        )?;
        let mut graph = encoded.graph.clone();
        graph.push(Operation::Forest(vec![Boosted { ensemble, base: None }]), &[graph.output()]);
        Ok((graph, curve))
    }
}

/// Trains an ST-LightGBM model, after tuning it if the recipe asks.
pub fn train(source: Source, recipe: &Recipe) -> Result<Trained> {
    let (mut settings, mut curves) = (recipe.st_lightgbm, Vec::new());
    let bench = Bench::new(source, recipe, &settings)?;
    // Of the tuned settings, only the batch size changes the encoders.
    let mut encoders = BTreeMap::new();
    let mut fit = |settings: &Settings| {
        let encoded = match encoders.entry(settings.batch_size) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(bench.encode(settings, &bench.routes)?),
        };
        anyhow::Ok((bench.boost(settings, encoded)?, encoded.curve.clone()))
    };
    if let Some(tune) = recipe.tune {
        let data = [&bench.panel.windows.rows[..], &bench.panel.targets(), &bench.routes];
        let mut journal =
            Journal::open(recipe.journal.as_deref(), &data, &json!([settings, recipe.seed]))?;
        let levels = [
            LEAVES.len(),
            DEPTHS.len(),
            LEAF_EXAMPLES.len(),
            RATES.len(),
            BAGGING_ROUNDS.len(),
            BAGGING_SHARES.len(),
            BATCHES.len(),
        ];
        let (best, values) = tune.search(&levels, recipe.seed, &mut journal, &mut |point| {
            let loss = fit(&settings.at(point))?.0.1.into_iter().fold(f32::MAX, f32::min);
            log_line!("tuning: held-out loss {loss:.4}");
            Ok(loss.into())
        })?;
        settings = settings.at(&best);
        curves.push(Curve { name: "held-out loss of each tuning trial".into(), values });
    }
    let ((graph, boosting), descent) = fit(&settings)?;
    curves.push(Curve {
        name: "the encoders' held-out loss after each epoch".into(),
        values: descent,
    });
    curves.push(Curve { name: "held-out loss after each tree".into(), values: boosting });
    bench.panel.finish(
        "st-lightgbm",
        graph,
        json!(settings),
        curves,
        json!({ "graph": adjacency(&bench.routes) }),
    )
}
