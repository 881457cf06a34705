//! Assigns the lists of a LightGBM model's `pandas_categorical` line to its features.
//!
//! LightGBM's Python package replaces each category by its index in its column's list. The file
//! has the lists in column order, but not the columns' names, so those are inferred.

use crate::graph::trees::{Ensemble, Test};
use crate::input_schema::{CategoricalInput, format_names};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};

/// The most pairs of a list and a feature that are scored.
const MAX_PAIRS: usize = 1 << 22;
const REMEDY: &str = "name the training frame's columns of dtype `category` with --categorical A,B";

/// What the model shows about one feature.
#[derive(Clone, Default)]
struct Evidence {
    /// Whether LightGBM treats it as categorical. It does not for an ordered pandas category.
    is_categorical: bool,
    /// Whether it has values that no category index has.
    is_continuous: bool,
    has_splits: bool,
    max_value: Option<usize>,
}

impl Evidence {
    /// How well `list` fits the feature; `None` if the feature's values cannot be its indices.
    /// `counts_agree` says that there are as many categorical features as lists.
    fn score_list(&self, list: &[Value], counts_agree: bool) -> Option<u32> {
        // A column of plain integers may be categorical too, so its range must be plausible.
        let is_likely = self.is_categorical
            && (counts_agree || self.max_value.is_none_or(|max| max >= list.len() / 2));
        // Fitting the range exactly is weak evidence. It decides only for strings, where a wrong
        // choice makes the reader refuse the text in the right column.
        let fits_exactly = self.max_value.map(|max| max + 1) == Some(list.len())
            && list.iter().any(|it| it.as_str().is_some_and(|it| it.parse::<f64>().is_err()));
        (self.max_value < Some(list.len()))
            .then(|| 2 * u32::from(is_likely) + u32::from(fits_exactly))
    }
}

fn collect_evidence(ensemble: &Ensemble) -> Vec<Evidence> {
    let find_line = |prefix| ensemble.text.lines().find_map(|line| line.strip_prefix(prefix));
    let mut features = vec![Evidence::default(); ensemble.inputs()];
    // Each is `none`, a numeric range such as `[0:2]`, or categories such as `-1:2:0`.
    let infos = find_line("feature_infos=").unwrap_or_default().split(' ');
    for (feature, info) in features.iter_mut().zip(infos).filter(|(_, info)| *info != "none") {
        let values = info.trim_matches(['[', ']']).split(':').map(|it| it.parse::<usize>().ok());
        feature.is_categorical = !info.starts_with('[');
        feature.is_continuous = !feature.is_categorical && values.clone().any(|it| it.is_none());
        feature.max_value = values.flatten().max().map(|max| max.min(usize::MAX - 1));
    }
    let declared = find_line("[categorical_feature: ").unwrap_or_default().split([',', ']']);
    for index in declared.filter_map(|index| index.parse::<usize>().ok()) {
        if let Some(feature) = features.get_mut(index) {
            feature.is_categorical = true;
        }
    }
    for split in ensemble.trees.iter().flat_map(|tree| &tree.splits) {
        let feature = &mut features[split.input];
        feature.has_splits = true;
        match split.test {
            Test::Among(_) => feature.is_categorical = true,
            // A threshold lies midway between two values.
            Test::AtMost(threshold, _) => {
                feature.is_continuous |= (2.0 * threshold - (2.0 * threshold).round()).abs() > 1e-6
            }
        }
    }
    features
}

/// For each list, the features that it has in the order-preserving assignments of highest score.
fn find_candidates(lists: &[Vec<Value>], features: &[Evidence]) -> Option<Vec<Vec<usize>>> {
    let eligible = Vec::from_iter((0..features.len()).filter(|&it| !features[it].is_continuous));
    // List `i` takes `eligible[i + shift]`, and the shift never decreases from list to list.
    let shift_count = eligible.len().checked_sub(lists.len())? + 1;
    if shift_count * lists.len() > MAX_PAIRS {
        return None;
    }
    let counts_agree = features.iter().filter(|it| it.is_categorical).count() == lists.len();
    let score = |list: usize, shift: usize| {
        features[eligible[list + shift]].score_list(&lists[list], counts_agree)
    };

    // `prefix[i][shift]` is the best score of the lists before `i`, with shifts up to `shift`.
    let mut prefix = vec![vec![Some(0); shift_count]];
    for list in 0..lists.len() {
        let mut best = None;
        let row = Vec::from_iter((0..shift_count).map(|shift| {
            best = best.max(prefix[list][shift].zip(score(list, shift)).map(|(a, b)| a + b));
            best
        }));
        prefix.push(row);
    }
    let best_total = prefix[lists.len()][shift_count - 1]?;

    let mut candidates = vec![Vec::new(); lists.len()];
    let mut suffix = vec![Some(0); shift_count];
    for list in (0..lists.len()).rev() {
        let mut best = None;
        for shift in (0..shift_count).rev() {
            let rest = suffix[shift].zip(score(list, shift)).map(|(a, b)| a + b);
            if prefix[list][shift].zip(rest).map(|(a, b)| a + b) == Some(best_total) {
                candidates[list].insert(0, eligible[list + shift]);
            }
            best = best.max(rest);
            suffix[shift] = best;
        }
    }
    Some(candidates)
}

/// The index of the list of each feature that has one.
fn infer_features(ensemble: &Ensemble, lists: &[Vec<Value>]) -> Result<BTreeMap<usize, usize>> {
    let features = collect_evidence(ensemble);
    let candidates = find_candidates(lists, &features)
        .with_context(|| format!("cannot match `pandas_categorical` to the features: {REMEDY}"))?;
    let mut list_indices = BTreeMap::new();
    for (list_index, (list, candidates)) in lists.iter().zip(candidates).enumerate() {
        if candidates.len() == 1 || candidates.iter().all(|&it| !features[it].has_splits) {
            list_indices.extend(candidates.iter().map(|&feature| (feature, list_index)));
            continue;
        }
        // Categories that equal their indices need no encoding.
        ensure!(
            list.iter().enumerate().all(|(index, it)| it.as_f64() == Some(index as f64)),
            "the pandas categories {} may belong to any of the features {}: {REMEDY}",
            format_names(&Vec::from_iter(list.iter().map(Value::to_string))),
            format_names(candidates.iter().map(|&feature| &ensemble.input_names[feature]))
        );
    }
    Ok(list_indices)
}

/// The same, from the `names` that the user gave.
fn look_up_features(
    ensemble: &Ensemble,
    names: &[String],
    list_count: usize,
) -> Result<BTreeMap<usize, usize>> {
    let indices = HashMap::<&String, usize>::from_iter(ensemble.input_names.iter().zip(0..));
    let look_up = |name: &String| {
        let index = indices.get(&name.replace(' ', "_")).copied();
        index.with_context(|| format!("--categorical: the model has no feature `{name}`"))
    };
    let mut features = names.iter().map(look_up).collect::<Result<Vec<_>>>()?;
    features.sort_unstable();
    features.dedup();
    ensure!(
        features.len() == list_count,
        "--categorical names {} features, and `pandas_categorical` has {list_count} lists",
        features.len()
    );
    Ok(features.into_iter().zip(0..).collect())
}

/// The lists of the model's `pandas_categorical` line.
pub fn parse_lists(ensemble: &Ensemble) -> Result<Vec<Vec<Value>>> {
    let json = ensemble.text.lines().rev().find_map(|it| it.strip_prefix("pandas_categorical:"));
    let lists: Option<_> = serde_json::from_str(json.unwrap_or("null"))
        .context("`pandas_categorical` is not a JSON list of lists: save the model again")?;
    Ok(lists.unwrap_or_default())
}

/// The feature of each of `lists`: those in `names`, or else the inferred ones.
pub fn assign_lists(
    ensemble: &Ensemble,
    lists: &[Vec<Value>],
    names: &[String],
) -> Result<Vec<CategoricalInput>> {
    let list_indices = match names {
        [] => infer_features(ensemble, lists)?,
        _ => look_up_features(ensemble, names, lists.len())?,
    };
    let inputs = list_indices.into_iter().map(|(index, list_index)| CategoricalInput {
        index,
        name: ensemble.input_names[index].clone(),
        values: lists[list_index].clone(),
    });
    Ok(inputs.collect())
}
