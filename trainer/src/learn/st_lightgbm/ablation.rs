//! The paper's comparisons, with ablations of the recipe's own model.

use super::{Bench, Encoded, Settings};
use crate::calendar;
use crate::learn::baselines::RANDOM_FOREST;
use crate::learn::neural::Loss;
use crate::learn::panel::{Scored, grouped};
use crate::learn::{Comparison, Recipe};
use crate::score::Pairs;
use crate::totals::Source;
use anyhow::{Context, Result};

/// The test period's forecasts by the quantised model.
fn run(bench: &Bench, settings: &Settings, encoded: &Encoded) -> Result<Vec<Scored>> {
    let (panel, graph) = (&bench.panel, bench.boost(settings, encoded)?.0);
    Ok(panel.test(&panel.quantised(&graph)?))
}

/// Scores of the baselines and of the model less each of its parts; then MAE by hour of the day.
pub fn ablate(source: Source, recipe: &Recipe) -> Result<Vec<Comparison>> {
    let full = recipe.st_lightgbm;
    let bench = Bench::new(source, recipe, &full)?;
    let (panel, direct, encoded) =
        (&bench.panel, bench.direct(), bench.encode(&full, &bench.routes)?);

    let mut results = vec![
        ("persistence", panel.test(&panel.persistence())),
        ("hour-of-day average", panel.test(&panel.historical_average())),
        ("random forest", panel.test(&panel.trees(&direct, RANDOM_FOREST)?)),
        (
            "random forest with encodings",
            panel.test(&panel.trees(&encoded.features, RANDOM_FOREST)?),
        ),
        ("LightGBM", panel.test(&panel.trees(&direct, (&full.parameters(), full.trees))?)),
        (
            "without the route graph",
            run(&bench, &full, &bench.encode(&full, &vec![0.0; bench.routes.len()])?)?,
        ),
    ];
    let variants = [
        ("encodings alone", Settings { lags: false, ..full }),
        ("squared loss", Settings { loss: Loss::Squared, ..full }),
        ("squared loss, encodings alone", Settings { loss: Loss::Squared, lags: false, ..full }),
    ];
    for (name, settings) in variants {
        let bench = Bench::new(source, recipe, &settings)?;
        results.push((name, run(&bench, &settings, &bench.encode(&settings, &bench.routes)?)?));
    }
    results.push(("ST-LightGBM", run(&bench, &full, &encoded)?));

    let day = |it: &Scored| {
        source.day(
            panel.period,
            it.number,
            panel.truth.airports[it.airport],
            panel.calendar.zones(),
        )
    };
    let total = |pairs: &Pairs| pairs.0.iter().map(|&(_, outcome)| outcome).sum::<f32>();
    let worst =
        grouped(&results[0].1, day).into_iter().max_by(|a, b| total(&a.1).total_cmp(&total(&b.1)));
    let worst =
        worst.context("the test period has nothing to score: give an earlier --test-from")?.0;
    let mut scores =
        Comparison::new("model", &["MAE", "RMSE", &format!("MAE on {}", calendar::date(worst))]);
    for (name, scored) in &results {
        let all = &grouped(scored, |_| ())[&()];
        scores.push(name, &[all.mae(), all.rmse(), grouped(scored, day)[&worst].mae()]);
    }
    let shown = [0, 1, 4, results.len() - 1];
    let mut by_hour = Comparison::new("MAE by local hour", &shown.map(|at| results[at].0));
    let hours = shown.map(|at| grouped(&results[at].1, |it| panel.slot(it.number, it.airport)));
    for hour in hours[0].keys() {
        by_hour.push(&format!("{hour:02}:00"), &hours.each_ref().map(|hours| hours[hour].mae()));
    }
    Ok(vec![scores, by_hour])
}
