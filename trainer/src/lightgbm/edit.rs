//! Edits of an ensemble that keep its text and its parsed trees consistent.

use crate::graph::trees::{Ensemble, Test};
use anyhow::Result;

/// The first `round_count` boosting rounds of `ensemble`, and at least one.
pub fn first_rounds(ensemble: &Ensemble, round_count: usize) -> Result<Ensemble> {
    let tree_limit = round_count.max(1).saturating_mul(ensemble.outputs);
    let mut text = String::new();
    let mut tree_count = 0;
    for line in ensemble.text.lines().filter(|line| !line.starts_with("tree_sizes=")) {
        tree_count += usize::from(line.starts_with("Tree="));
        if tree_count > tree_limit || line == "end of trees" {
            break;
        }
        text.extend([line, "\n"]);
    }
    (text + "end of trees\n").try_into()
}

/// `ensemble` with each numeric threshold replaced by `replace(feature_index, threshold)`.
pub fn replace_thresholds(
    ensemble: &Ensemble,
    replace: impl Fn(usize, f64) -> f64,
) -> Result<Ensemble> {
    let mut text = String::new();
    let mut trees = ensemble.trees.iter();
    let mut tree = None;
    // `tree_sizes` holds byte lengths, which change.
    for line in ensemble.text.lines().filter(|line| !line.starts_with("tree_sizes=")) {
        if line.starts_with("Tree=") {
            tree = trees.next();
        }
        if let Some((values, tree)) = line.strip_prefix("threshold=").zip(tree) {
            let values = values.split(' ').filter(|value| !value.is_empty());
            let values = values.zip(&tree.splits).map(|(value, split)| match split.test {
                Test::AtMost(threshold, _) => format!("{:e}", replace(split.input, threshold)),
                Test::Among(_) => value.to_owned(),
            });
            text.extend(["threshold=", &Vec::from_iter(values).join(" "), "\n"]);
        } else {
            text.extend([line, "\n"]);
        }
    }
    text.try_into()
}
