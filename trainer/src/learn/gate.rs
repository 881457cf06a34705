//! The gate forecaster: five LightGBM models on the live features, for the quantiles of a
//! departure's delay, its chance of being late, and its arrival delay.

use super::Recipe;
use super::boost::grow;
use super::profile::End;
use super::study::{Examples, Fitted, Scorer, Study};
use crate::domain::GATE_LEADS;
use crate::graph::{Boosted, Graph, Operation, Value};
use crate::lightgbm::Dataset;
use crate::predict::{Forecast, issue_time, outcomes};
use crate::progress::Progress;
use crate::records::{Flight, History};
use crate::score::{Pairs, rounded};
use crate::terminal::log_line;
use crate::training::{Curve, Trained};
use anyhow::{Result, ensure};
use offblock_airport::{Feature, Minutes, Reason, Task, Time};
use rand::RngExt;
use rand::rngs::SmallRng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The lead at which flights are scored, unless another is given.
const LEAD: Minutes = Minutes(60);
/// The earliest that a gate is asked.
const LONGEST_LEAD: i32 = GATE_LEADS.end().0;
/// Room kept in the file for its provenance.
const PROVENANCE_BYTES: usize = 2048;
/// Caps the histograms that LightGBM caches for one output, which grow with `leaves` times `bins`.
const HISTOGRAM_POOL_MIB: usize = 256;

/// The `[gate]` table of a recipe.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The most trees for P10, P50, P90, the late probability and the arrival delay.
    pub trees: [usize; 5],
    /// Leaves in a tree.
    pub leaves: usize,
    /// LightGBM's learning rate.
    pub learning_rate: f64,
    /// The fewest examples in a leaf.
    pub min_leaf_examples: usize,
    /// The most bins that a feature is cut into.
    pub bins: usize,
    /// The share of the features that each tree may use.
    pub feature_share: f64,
    /// The most flights that examples are drawn from; each gives two.
    pub max_flights: usize,
    /// The largest model file, in KiB. Past it, the last trees are left out.
    pub max_kib: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            trees: [200, 320, 230, 240, 230],
            leaves: 31,
            learning_rate: 0.08,
            min_leaf_examples: 100,
            bins: 127,
            feature_share: 0.5,
            max_flights: 300_000,
            max_kib: 256,
        }
    }
}

/// A flight is asked about at the scored lead, and once more at any time that a gate may be.
fn questions(flight: &Flight, lead: Minutes, random: &mut SmallRng) -> [Option<Time>; 2] {
    // A flight that is overdue for long is asked about for longer, but drawing its one question
    // from the whole wait would tell the model the outcome. So the time is drawn blind, and is
    // mostly lost on flights that have left by then.
    let other = if random.random_bool(0.6) {
        random.random_range(0..=LONGEST_LEAD)
    } else {
        (random.random::<f32>().powi(3) * GATE_LEADS.start().0 as f32) as i32
    };
    [lead, Minutes(other)].map(|lead| issue_time(flight, Some(lead)))
}

/// Now and then blanks all the features that speak of one thing, so that the trees learn what to
/// do without weather, in a cold state, or for a carrier or airport that is new to them.
fn blank_some(study: &Study, examples: &mut Examples) {
    let rates = [
        (Reason::Weather, 0.02),
        (Reason::Congestion, 0.005),
        (Reason::Carrier, 0.005),
        (Reason::Destination, 0.005),
        (Reason::Pattern, 0.005),
    ];
    for (row, flight) in examples.rows.chunks_mut(examples.features.len()).zip(&examples.flights) {
        let mut random = study.random(flight, 2);
        for (reason, _) in rates.into_iter().filter(|&(_, rate)| random.random_bool(rate)) {
            let blanked = row
                .iter_mut()
                .zip(&examples.features)
                .filter(|(_, feature)| feature.reason() == reason);
            blanked.for_each(|(value, _)| *value = f32::NAN);
        }
    }
}

fn examples<'a>(study: &Study<'a>, codes: Vec<u8>, lead: Minutes) -> Result<Examples<'a>> {
    let features = Study::live_features();
    let most = study.recipe.gate.max_flights;
    let mut examples =
        study.examples(&features, codes, most, |flight, random| questions(flight, lead, random))?;
    let mut kept = examples.varying();
    kept.extend(features.iter().position(|&feature| feature == Feature::Waited));
    kept.sort_unstable();
    kept.dedup();
    examples.keep(&kept);
    blank_some(study, &mut examples);
    Ok(examples)
}

/// Trains each output. All but the probability learn what is left of the delay after the wait so
/// far, which spares the trees a staircase up the long waits.
fn boost(study: &Study, examples: &Examples) -> Result<(Vec<Boosted>, Vec<Curve>)> {
    let Settings { trees, leaves, learning_rate, min_leaf_examples, bins, feature_share, .. } =
        study.recipe.gate;
    let shared = format!(
        "num_leaves={leaves} learning_rate={learning_rate} feature_fraction={feature_share} \
         min_data_in_leaf={} max_bin={bins} feature_pre_filter=false \
         histogram_pool_size={HISTOGRAM_POOL_MIB} seed={}",
        min_leaf_examples.min(examples.flights.len() / 100 + 1),
        study.recipe.seed as i32,
    );
    let all = Dataset::new(&examples.rows, &examples.names(), &shared)?;
    let waited = examples.features.iter().position(|&feature| feature == Feature::Waited);
    let mut outcomes: Vec<Vec<f32>> =
        examples.flights.iter().map(|flight| outcomes(Task::Gate, flight)).collect();
    if outcomes.iter().all(|outcomes| outcomes[4].is_nan()) {
        log_line!("the data has no arrival delays, so arrival_p50 will follow the departure delay");
        outcomes.iter_mut().for_each(|outcomes| outcomes[4] = outcomes[1]);
    }
    let objectives = [
        "quantile alpha=0.1",
        "quantile alpha=0.5",
        "quantile alpha=0.9",
        "binary",
        "quantile alpha=0.5",
    ];
    let progress = Progress::new("growing trees", trees.iter().sum());
    let output = |output: usize| {
        let base = waited.filter(|_| objectives[output] != "binary");
        let mut labels: Vec<f32> = outcomes.iter().map(|outcomes| outcomes[output]).collect();
        if let Some(base) = base {
            labels.iter_mut().zip(examples.column(base)).for_each(|(label, base)| *label -= base);
        }
        let subset = |rows: Vec<usize>| {
            all.subset(&rows, &Vec::from_iter(rows.iter().map(|&row| labels[row])))
        };
        let [fit, check] = examples
            .split(&labels, if output == 4 { "an arrival delay" } else { "a departure delay" })?;
        let parameters = format!("{shared} objective={}", objectives[output]);
        let (ensemble, values) =
            grow(&subset(fit)?, &subset(check)?, &parameters, trees[output], &progress)?;
        let name = format!("{} loss on held-out flights", Task::Gate.outputs()[output]);
        Ok((Boosted { ensemble, base }, Curve { name, values }))
    };
    (0..trees.len()).into_par_iter().with_max_len(1).map(output).collect()
}

#[derive(Default)]
struct GateScorer {
    /// For each output, its forecasts and outcomes.
    pairs: [Pairs; 5],
    /// For each flight, 1 if its delay was from P10 to P90 and otherwise 0, and that delay.
    covered: Pairs,
}

impl Scorer for GateScorer {
    fn add_forecast(&mut self, Forecast { flight, values, .. }: Forecast) {
        let outcomes = outcomes(Task::Gate, flight);
        for (output, pairs) in self.pairs.iter_mut().enumerate() {
            pairs.push(values[output], outcomes[output]);
        }
        self.covered.push((values[0]..=values[2]).contains(&outcomes[0]).into(), outcomes[0]);
    }

    fn compute_scores(&self, _: &Fitted) -> Option<serde_json::Value> {
        let Self { pairs: [low, median, high, late, arrival], covered } = self;
        (!median.0.is_empty()).then(|| {
            json!({
                "flights": median.0.len(),
                "departure_mae": rounded(median.mae()),
                "on_schedule_mae": rounded(median.mean(|_, delay| delay.abs())),
                "pinball": rounded((low.pinball(0.1) + median.pinball(0.5) + high.pinball(0.9)) / 3.0),
                "p10_to_p90_coverage": rounded(covered.mean(|inside, _| inside)),
                "late_auc": rounded(late.auc()),
                "late_calibration_error": rounded(late.calibration_error()),
                "arrival_mae": rounded(arrival.mae()),
            })
        })
    }
}

/// Trains a gate model.
pub fn train(history: &History, recipe: &Recipe) -> Result<Trained> {
    let (study, lead) = (Study::new(history, recipe)?, recipe.lead()?.unwrap_or(LEAD));
    let profile = study.profile();
    let examples = examples(&study, profile.codes(End::Departure), lead)?;
    let (mut parts, curves) = boost(&study, &examples)?;
    let mut fitted = Fitted {
        kind: "gate",
        task: Task::Gate,
        lead: Some(lead),
        graph: Graph::new(examples.features.len()),
        settings: json!(recipe.gate),
        curves,
        findings: json!({ "profile": profile.json() }),
    };
    loop {
        fitted.graph.nodes.clear();
        fitted.graph.push(Operation::Forest(parts.clone()), &[Value::INPUT]);
        let (program, labels) = study.compile(&fitted, &examples)?;
        let (bytes, limit) = (
            program.file(&labels)?.bytes().len() + PROVENANCE_BYTES,
            recipe.gate.max_kib.saturating_mul(1024),
        );
        if bytes <= limit {
            return study.finish(fitted, &examples, GateScorer::default());
        }
        ensure!(
            parts.iter().any(|part| part.ensemble.trees.len() > 1),
            "the model needs {} KiB even with one tree an output: raise `max_kib` in the recipe's [gate] table",
            bytes.div_ceil(1024)
        );
        for Boosted { ensemble, .. } in &mut parts {
            *ensemble =
                crate::lightgbm::first_rounds(ensemble, ensemble.trees.len() * limit / bytes)?;
        }
    }
}
