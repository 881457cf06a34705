//! The paper's comparisons, with ablations of the recipe's own network.

use super::{Bench, EMBEDDINGS, Settings, UNITS};
use crate::learn::baselines::RANDOM_FOREST;
use crate::learn::layout::Layout;
use crate::learn::neural::Loss;
use crate::learn::panel::{Panel, Scored, grouped};
use crate::learn::tune::{self, Method};
use crate::learn::{Comparison, Recipe};
use crate::score::Pairs;
use crate::totals::Source;
use anyhow::{Result, ensure};
use offblock_airport::{Period, Signal};

const BOOSTED_TREES: (&str, usize) = (
    "objective=l1 num_leaves=31 learning_rate=0.05 min_data_in_leaf=50 feature_fraction=0.7 max_bin=63",
    400,
);
/// Searches by each tuner.
const SEARCHES: u64 = 10;

/// The simple rules, and trees on the days that the three branches read.
fn baselines(source: Source, recipe: &Recipe) -> Result<Vec<(&'static str, Vec<Scored>)>> {
    let mut layout = Layout::default();
    let days = [1, 2, 3, 4, 5, 6, 7, 14, 30, 60, 90].map(|lag| (Signal::Total, lag));
    layout.push([[
        &days[..],
        &[(Signal::Mean, 0), (Signal::Weekday, 0), (Signal::NetworkAnomaly, 1)],
    ]
    .concat()]);
    let panel = Panel::new(source, recipe, Period::Day, recipe.magc_gru.airports, layout)?;
    let rows = &panel.windows.rows;
    let outputs = [
        ("historical average", panel.historical_average()),
        ("median", panel.historical_median()),
        ("persistence", panel.persistence()),
        ("random forest", panel.trees(rows, RANDOM_FOREST)?),
        ("boosted trees", panel.trees(rows, BOOSTED_TREES)?),
    ];
    Ok(outputs.map(|(name, outputs)| (name, panel.test(&outputs))).into())
}

/// Scores of the baselines and of the network less each of its parts; then MAE at each airport.
pub fn ablate(source: Source, recipe: &Recipe) -> Result<Vec<Comparison>> {
    let (full, mut results) = (recipe.magc_gru, baselines(source, recipe)?);
    ensure!(
        !results[0].1.is_empty(),
        "the test period has nothing to score: give an earlier --test-from"
    );
    let variants = [
        (
            "plain GRU",
            Settings { branches: 1, calendar: false, graph: false, attention: false, ..full },
        ),
        ("the recent branch alone", Settings { branches: 1, ..full }),
        ("without the graph", Settings { graph: false, ..full }),
        ("without attention", Settings { attention: false, ..full }),
        ("without the calendar", Settings { calendar: false, ..full }),
        ("squared loss", Settings { loss: Loss::Squared, ..full }),
        (
            "squared loss, without the calendar",
            Settings { loss: Loss::Squared, calendar: false, ..full },
        ),
        ("MAGC-GRU", full),
    ];
    let mut airports = Vec::new();
    for (name, settings) in variants {
        let bench = Bench::new(source, recipe, &settings)?;
        let (panel, network) = (&bench.panel, bench.fit(&settings)?.0);
        let outputs = panel.quantised(&network.export(panel))?;
        results.push((name, panel.test(&outputs)));
        airports.clone_from(&panel.truth.airports);
    }

    let mut scores = Comparison::new(
        "model",
        &["MAE 1 day", "MAE 3 days", "MAE 5 days", "RMSE 1 day", "MAPE 1 day"],
    );
    for (name, scored) in &results {
        let steps = grouped(scored, |it| it.step);
        let mae = |step| steps.get(&step).map_or(f64::NAN, Pairs::mae);
        scores.push(name, &[mae(0), mae(2), mae(4), steps[&0].rmse(), steps[&0].mape()]);
    }
    let mut by_airport = Comparison::new("MAE 1 day", &["historical average", "MAGC-GRU"]);
    let [average, ours] =
        [0, results.len() - 1].map(|at| grouped(&results[at].1, |it| (it.step, it.airport)));
    for ((key, average), ours) in
        average.iter().zip(ours.values()).filter(|((key, _), _)| key.0 == 0)
    {
        by_airport.push(&airports[key.1].to_string(), &[average.mae(), ours.mae()]);
    }
    Ok(vec![scores, by_airport])
}

/// The best validation loss that each tuner finds on the same budget, over ten searches. They
/// share one journal, so no point is trained twice.
pub fn compare_tuners(source: Source, recipe: &Recipe) -> Result<Vec<Comparison>> {
    let bench = Bench::new(source, recipe, &recipe.magc_gru)?;
    let (mut journal, budget) = (bench.journal()?, recipe.tune.map_or(14, |tune| tune.budget));
    let mut comparison = Comparison::new("tuner", &["trainings", "mean best loss", "spread"]);
    let methods = [
        ("Dueling DQN", Method::DuelingDqn),
        ("Double DQN", Method::DoubleDqn),
        ("particle swarm", Method::ParticleSwarm),
        ("Bayesian", Method::Bayesian),
        ("random search", Method::Random),
    ];
    for (name, method) in methods {
        let mut best = Pairs::default();
        for seed in 0..SEARCHES {
            let (tuner, levels) =
                (tune::Settings { method, budget }, [EMBEDDINGS.len(), UNITS.len()]);
            let (_, losses) = tuner.search(
                &levels,
                recipe.seed.wrapping_add(seed),
                &mut journal,
                &mut |point| bench.trial(point),
            )?;
            best.push(0.0, losses.into_iter().fold(f32::MAX, f32::min));
        }
        comparison.push(name, &[budget as f64, best.mean(|_, loss| loss), best.spread()]);
    }
    Ok(vec![comparison])
}
