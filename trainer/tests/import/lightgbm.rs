//! Models that LightGBM trains on generated data, imported and held against LightGBM itself.

use crate::{assert_close, assert_refused, imported, table};
use offblock::graph::trees::{Child, Ensemble, Missing, Test, Tree};
use offblock::lightgbm::{Booster, Dataset, TextModel, first_rounds};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

/// Two numbers, a number with holes, one that is often zero, a small category and a large one.
const WIDTH: usize = 6;

const OBJECTIVES: [&str; 16] = [
    "regression",
    "regression reg_sqrt=true",
    "regression_l1",
    "huber",
    "fair",
    "mape",
    "quantile alpha=0.9",
    "quantile alpha=0.2 reg_sqrt=true",
    "poisson",
    "gamma",
    "tweedie",
    "binary",
    "binary sigmoid=0.6",
    "cross_entropy",
    "multiclass num_class=4",
    "multiclassova num_class=4 sigmoid=1.5",
];
const BOOSTINGS: [&str; 3] =
    ["gbdt", "dart drop_rate=0.5 skip_drop=0", "rf bagging_freq=1 bagging_fraction=0.7"];
const MISSING: [&str; 3] = ["", "zero_as_missing=true", "use_missing=false"];

fn row(random: &mut StdRng) -> [f32; WIDTH] {
    let mut sometimes = |instead: f32| {
        if random.random_bool(0.3) { instead } else { random.random_range(-3.0..3.0) }
    };
    let (holed, zeroed, rounded) = (sometimes(f32::NAN), sometimes(0.0), sometimes(1.0).round());
    let [small, large] = [12, 40].map(|count| random.random_range(0..count) as f32);
    [random.random_range(-3.0..3.0), rounded, holed, zeroed, small, large * 251.0]
}

fn label(row: &[f32], objective: &str, random: &mut StdRng) -> f32 {
    let holed = if row[2].is_nan() { 1.0 } else { row[2] / 2.0 };
    let score = (row[0] * 3.0).sin() + row[1] / 3.0 + holed + f32::from(row[3] == 0.0);
    let score = score + row[4] % 3.0 - row[5] % 4.0 / 2.0 + random.random_range(-1.5..0.0);
    match objective.split(' ').next() {
        Some("poisson" | "gamma" | "tweedie") => (score / 2.0).exp(),
        Some("binary" | "cross_entropy") => f32::from(score > 0.0),
        Some("multiclass" | "multiclassova") => (score + 2.0).clamp(0.0, 3.0).floor(),
        _ => score * 10.0,
    }
}

/// The text of a model that is trained on `rows`.
fn train(
    rows: &[f32],
    labels: &[f32],
    parameters: &str,
    rounds: usize,
) -> anyhow::Result<Ensemble> {
    let names = Vec::from_iter((0..rows.len() / labels.len()).map(|at| format!("c{at}")));
    let parameters = format!("{parameters} feature_pre_filter=false verbose=-1");
    let all = Dataset::new(rows, &names, &parameters)?;
    let fit = all.subset(&Vec::from_iter(0..labels.len()), labels)?;
    let mut booster = Booster::new(&fit, &fit, &parameters)?;
    for _ in 0..rounds {
        booster.boost()?;
    }
    let ensemble = booster.ensemble(rounds)?;
    // The booster in memory has passed through neither parser, so it checks the canonical text.
    let reloaded = Booster::from_model(&TextModel::parse(&ensemble.text)?)?;
    let expected = booster.predict(rows, names.len())?;
    for (actual, expected) in reloaded.predict(rows, names.len())?.into_iter().zip(expected) {
        assert!((actual - expected).abs() <= 1e-12 * expected.abs(), "{parameters}");
    }
    let truncated = TextModel::parse(&first_rounds(&ensemble, 1)?.text)?;
    let expected = TextModel::parse(&booster.ensemble(1)?.text)?;
    assert_eq!(truncated.to_canonical_text(), expected.to_canonical_text());
    Ok(ensemble)
}

/// A model of the generated data, and those rows.
fn generated(objective: &str, parameters: &str, count: usize, seed: u64) -> (Ensemble, Vec<f32>) {
    let random = &mut StdRng::seed_from_u64(seed);
    let rows = Vec::from_iter((0..count).flat_map(|_| row(random)));
    let labels = Vec::from_iter(rows.chunks(WIDTH).map(|row| label(row, objective, random)));
    let parameters = format!(
        "objective={objective} {parameters} categorical_feature=4,5 min_data_per_group=5 \
         cat_smooth=1 learning_rate=0.3 seed={seed}"
    );
    (train(&rows, &labels, &parameters, 6).unwrap(), rows)
}

/// `rows`, and the same with a third of their values replaced by awkward ones.
fn with_awkward(ensemble: &Ensemble, rows: &[f32]) -> Vec<f32> {
    let tiny = 1e-35f32;
    let sizes = [0.0, tiny, tiny.next_up(), 1e-40, 0.5, 1.0, 2.9, 13.0, 252.0, 1e5, 3e9, f32::MAX];
    let mut always = Vec::from_iter(sizes.into_iter().flat_map(|size| [size, -size]));
    always.extend([f32::NAN, f32::INFINITY, f32::NEG_INFINITY]);
    let mut edges = vec![always.clone(); ensemble.inputs()];
    for split in ensemble.trees.iter().flat_map(|tree| &tree.splits) {
        if let Test::AtMost(threshold, _) = split.test {
            let near = threshold as f32;
            edges[split.input].extend([near.next_down(), near, near.next_up()]);
        }
    }
    let random = &mut StdRng::seed_from_u64(1);
    let awkward = rows.iter().zip(edges.iter().cycle()).map(|(x, edges)| {
        let among = [&always, edges][random.random_range(0..2)];
        *among.choose(random).filter(|_| random.random_bool(0.33)).unwrap_or(x)
    });
    rows.iter().copied().chain(awkward).collect()
}

fn predictions(text: &str, rows: &[f32], width: usize) -> Vec<f32> {
    let model = TextModel::parse(text).unwrap();
    let predictions = Booster::from_model(&model).unwrap().predict(rows, width).unwrap();
    predictions.into_iter().map(|prediction| prediction as f32).collect()
}

/// The same trees with no link, and a whole number in each leaf that no other leaf of its tree has.
/// The numbers are scattered, so that a sum tells which leaves were reached.
fn with_numbered_leaves(text: &str) -> String {
    let mut tree = 0;
    let line = |line: &str| match line.split_once('=').map_or(line, |(key, _)| key) {
        "objective" | "average_output" => None,
        "leaf_value" => {
            tree += 1;
            let numbers = (0..line.split(' ').count()).map(|leaf| leaf * (700 + 13 * tree) % 2003);
            let numbers = Vec::from_iter(numbers.map(|number| number.to_string()));
            Some(format!("leaf_value={}\n", numbers.join(" ")))
        }
        _ => Some(format!("{line}\n")),
    };
    text.lines().filter_map(line).collect()
}

/// Requires LightGBM's leaves, and its outputs within 0.1% of their range.
fn check(ensemble: &Ensemble, rows: &[f32], name: &str) {
    let (rows, width) = (with_awkward(ensemble, rows), ensemble.inputs());
    let ours = |text: &str| {
        let model = imported(text, table(&rows, width));
        model
            .unwrap_or_else(|fault| panic!("{name}: {fault:#}"))
            .trained
            .file
            .evaluate(&rows)
            .unwrap()
    };
    let numbered = with_numbered_leaves(&ensemble.text);
    assert_close(&ours(&numbered), &predictions(&numbered, &rows, width), 0.4, name);

    let theirs = predictions(&ensemble.text, &rows, width);
    let range = theirs.iter().fold(f32::MIN, |most, x| x.max(most))
        - theirs.iter().fold(f32::MAX, |least, x| x.min(least));
    let tolerance = (range * 1e-3).max(theirs[0].abs() * 1e-6);
    assert_close(&ours(&ensemble.text.replace('\n', "\r\n")), &theirs, tolerance, name);
}

fn tests(ensemble: &Ensemble) -> impl Iterator<Item = &Test> {
    ensemble.trees.iter().flat_map(|tree| &tree.splits).map(|split| &split.test)
}

fn depth(tree: &Tree, at: Child) -> usize {
    let Child::Split(at) = at else { return 0 };
    1 + tree.splits[at].children.iter().map(|&child| depth(tree, child)).max().unwrap()
}

#[test]
fn every_objective_boosting_and_rule_for_missing_values_agrees() {
    let check_one = |case: usize| {
        let (objective, boosting, missing) =
            (OBJECTIVES[case / 9], BOOSTINGS[case / 3 % 3], MISSING[case % 3]);
        let leaves = [2, 7, 31, 70][case % 4];
        let parameters = format!("boosting={boosting} {missing} num_leaves={leaves} min_data=2");
        let (ensemble, rows) = generated(objective, &parameters, 400, case as u64);
        check(&ensemble, &rows, &format!("{objective} {parameters}"));
        Vec::from_iter(tests(&ensemble).map(|test| match test {
            Test::AtMost(_, Missing::Never) => 0,
            Test::AtMost(_, Missing::Zero(left)) => 1 + usize::from(*left),
            Test::AtMost(_, Missing::Nan(left)) => 3 + usize::from(*left),
            Test::Among(bits) => 5 + usize::from(bits.len() > 100),
        }))
    };
    let kinds: Vec<usize> = (0..OBJECTIVES.len() * 9).into_par_iter().flat_map(check_one).collect();
    assert!((0..7).all(|kind| kinds.contains(&kind)), "a kind of split was never made");
}

#[test]
fn single_leaves_large_trees_and_many_thresholds_agree() {
    let (stumps, rows) = generated("multiclass num_class=4", "min_data=400", 400, 0);
    assert!(stumps.trees.iter().all(|tree| tree.splits.is_empty()));
    check(&stumps, &rows, "single leaves");

    let parameters = "num_leaves=1500 max_bin=4000 min_data_in_bin=1 min_data=1";
    let (large, rows) = generated("regression", parameters, 3000, 0);
    let on_first = large.trees.iter().flat_map(|tree| &tree.splits).filter(|it| it.input == 0);
    let thresholds = on_first.map(|split| format!("{:?}", split.test));
    assert!(std::collections::HashSet::<String>::from_iter(thresholds).len() > 600);
    assert!(large.trees[0].splits.len() > 1000);
    check(&large, &rows, "large trees");
}

const DEEP: &str = "objective=regression num_leaves=2000 max_bin=2000 min_data=1 min_data_in_bin=1";

/// Each of `depth` features marks a few rows of its own, so each split peels those off.
fn chain(depth: usize) -> (Ensemble, Vec<f32>) {
    let marks = |row: usize| (0..depth).map(move |feature| f32::from(feature == row / 2));
    let rows = Vec::from_iter((0..2 * depth + 2).flat_map(marks));
    let labels = Vec::from_iter((0..2 * depth + 2).map(|row| (row / 2 * 37 % 1009) as f32));
    (train(&rows, &labels, DEEP, 2).unwrap(), rows)
}

#[test]
fn very_deep_trees_agree() {
    // Labels that alternate along one feature are peeled off one at a time.
    let rows = Vec::from_iter((1..=1000).map(|row| row as f32));
    let labels = Vec::from_iter(rows.iter().map(|x| x % 2.0));
    let zigzag = (train(&rows, &labels, DEEP, 2).unwrap(), rows);
    for ((ensemble, rows), least) in [(chain(250), 240), (zigzag, 900)] {
        assert!(depth(&ensemble.trees[0], Child::Split(0)) > least);
        check(&ensemble, &rows, &format!("deeper than {least}"));
    }
    assert_refused(imported(chain(300).0.text, None), "a path through a tree");
}

#[test]
fn a_large_tree_loses_nothing_to_a_large_initial_score() {
    let rows = Vec::from_iter((0..1000).map(|row| row as f32));
    let labels = Vec::from_iter(rows.iter().map(|x| 20_000.0 + (x / 9.0).sin() * 10.0));
    let parameters = "objective=regression num_leaves=600 max_bin=1000 min_data=1 \
                      min_data_in_bin=1 learning_rate=1";
    check(&train(&rows, &labels, parameters, 2).unwrap(), &rows, "a large initial score");
}

#[test]
fn lightgbm_evaluates_every_mutated_model_that_the_parser_accepts() {
    let target = offblock_fuzz::Target::named("lightgbm").unwrap();
    let random = &mut StdRng::seed_from_u64(2);
    let mut accepted_count = 0;
    for sample in (target.samples)().iter().filter(|it| it.len() < 2000).cycle().take(4000) {
        let text = String::from_utf8_lossy(&target.mutated(sample, random)).into_owned();
        let Ok(ensemble) = Ensemble::try_from(text) else { continue };
        accepted_count += 1;
        let rows = &offblock::import::lightgbm::probes(&ensemble)[..16 * ensemble.inputs()];
        let actual = predictions(&ensemble.text, rows, ensemble.inputs());
        if ensemble.link == offblock::graph::Activation::Identity && ensemble.finish.is_none() {
            let sums = rows.chunks(ensemble.inputs()).flat_map(|row| ensemble.sums(row));
            let expected = Vec::from_iter(sums.map(|sum| sum as f32));
            let magnitude = expected.iter().fold(0.0, |max, sum| sum.abs().max(max));
            assert_close(&actual, &expected, magnitude * 1e-6, &ensemble.text);
        }
    }
    assert!(accepted_count > 200, "{accepted_count}");
}

#[test]
fn a_training_record_is_checked_like_an_imported_file() {
    let (ensemble, _) = generated("multiclass num_class=4", "", 100, 0);
    let graph = offblock::import::lightgbm::graph(ensemble);
    let json = serde_json::to_string(&graph).unwrap();
    let invalid = json.replace("num_class:4", "num_class:400000000e-8");
    let error = serde_json::from_str::<offblock::graph::Graph>(&invalid).unwrap_err();
    assert!(error.to_string().contains("`num_class`"), "{error}");

    let mut graph = graph;
    let offblock::graph::Operation::Forest(parts) = &mut graph.nodes[0].operation else { panic!() };
    parts[0].ensemble.text = parts[0].ensemble.text.replace("num_class:4", "num_class:400000000");
    assert_refused(offblock::reference::evaluate(&graph, &[0.0; WIDTH]), "does not have 4 classes");
}

#[test]
fn parameters_that_name_a_file_are_refused() {
    for key in ["forcedsplits_filename", "forced_splits", "fs", "parser_config_file"] {
        let outcome = train(&[0.0, 1.0], &[0.0, 1.0], &format!("{key}=splits.json"), 1);
        assert_refused(outcome, "must not name a file");
    }
}

#[test]
fn real_linear_trees_are_refused() {
    let rows = Vec::from_iter((0..200).map(|row| row as f32));
    let parameters = "objective=regression linear_tree=true";
    assert_refused(train(&rows, &rows, parameters, 2), "linear trees");
}
