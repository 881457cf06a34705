//! Finds the features of a LightGBM model whose thresholds are too fine for an `f32` input, and
//! separates thresholds that have no `f32` between them.

use crate::graph::trees::{Ensemble, NEARLY_ZERO, Test, greatest_left};
use crate::input_schema::{PreciseInput, format_names};
use crate::lightgbm::replace_thresholds;
use anyhow::{Result, ensure};
use std::collections::HashMap;

/// From this magnitude on, an `f32` does not hold every integer.
const INTEGER_LIMIT: f64 = (1 << f32::MANTISSA_DIGITS) as f64;
/// Thresholds fewer than this many `f32` steps apart show that rounding an input matters.
const MIN_STEPS: f64 = 64.0;
/// LightGBM's threshold for a split that only separates missing values.
const INFINITE_THRESHOLD: f64 = 1e300;

/// An equivalent threshold outside the interval that LightGBM reads as zero.
fn normalize_threshold(threshold: f64) -> f64 {
    let zero = f64::from(NEARLY_ZERO);
    match threshold {
        _ if threshold.abs() > zero => threshold,
        _ if threshold >= 0.0 => zero,
        _ => (-zero).next_down(),
    }
}

/// Whether `threshold` separates values that differ only by the rounding errors of `f64`
/// arithmetic, such as 20.3 - 20 and 0.3: it is almost, but not quite, a short decimal.
fn splits_rounding_noise(threshold: f64) -> bool {
    let decimal = (threshold as f32).to_string().parse().unwrap_or(threshold);
    (4.0 * f64::EPSILON..1e-12).contains(&(decimal / threshold - 1.0).abs())
}

/// Whether an `f32` is too coarse for sorted `thresholds`, on a feature with the `feature_infos`
/// entry `info`.
fn needs_precision(thresholds: &[f64], info: &str) -> bool {
    let is_close = |a: f64, b: f64| {
        let magnitude = a.abs().max(b.abs());
        (a - b).abs() < MIN_STEPS * f64::from(f32::EPSILON) * magnitude
    };
    let bounds = info.trim_matches(['[', ']']).split(':').take(2).filter_map(|it| it.parse().ok());
    thresholds.iter().any(|&it| it.abs() >= INTEGER_LIMIT || splits_rounding_noise(it))
        || thresholds.windows(2).any(|pair| is_close(pair[0], pair[1]))
        || bounds.into_iter().any(|bound| thresholds.iter().any(|&it| is_close(it, bound)))
}

/// Each feature's distinct finite thresholds, in ascending order.
fn collect_thresholds(ensemble: &Ensemble) -> Result<Vec<Vec<f64>>> {
    let mut features = vec![Vec::new(); ensemble.inputs()];
    for split in ensemble.trees.iter().flat_map(|tree| &tree.splits) {
        match &split.test {
            Test::AtMost(threshold, _) if threshold.abs() >= INFINITE_THRESHOLD => {}
            &Test::AtMost(threshold, _) => {
                features[split.input].push(normalize_threshold(threshold))
            }
            Test::Among(bits) => ensure!(
                bits.len() * 32 <= INTEGER_LIMIT as usize,
                "the feature {} has a category above 16,777,215, which an f32 input cannot hold: \
                 train with dtype `category`, or number the categories from 0",
                format_names([&ensemble.input_names[split.input]])
            ),
        }
    }
    for thresholds in &mut features {
        thresholds.sort_by(f64::total_cmp);
        thresholds.dedup();
    }
    Ok(features)
}

/// Returns the features that need more precision than an `f32` has. Where two thresholds of one
/// have no `f32` between them, the upper one is raised in `ensemble` until they do.
pub fn separate_thresholds(ensemble: &mut Ensemble) -> Result<Vec<PreciseInput>> {
    let infos = ensemble.text.lines().find_map(|line| line.strip_prefix("feature_infos="));
    let mut infos = infos.unwrap_or_default().split(' ');
    let mut inputs = Vec::new();
    let mut raised = HashMap::new();
    for (index, thresholds) in collect_thresholds(ensemble)?.into_iter().enumerate() {
        if !needs_precision(&thresholds, infos.next().unwrap_or_default()) {
            continue;
        }
        let name = ensemble.input_names[index].clone();
        let mut limits = Vec::new();
        let mut limit = f32::NEG_INFINITY;
        for &threshold in &thresholds {
            limit = limit.next_up().max(greatest_left(threshold));
            ensure!(
                limit.abs() < f32::MAX,
                "the feature {} has the threshold {threshold:e}, beyond the range of an f32 input: \
                 scale the feature and train again",
                format_names([&name])
            );
            if limit != greatest_left(threshold) {
                raised.insert((index, threshold.to_bits()), f64::from(limit));
            }
            limits.push(limit);
        }
        inputs.push(PreciseInput { index, name, thresholds, limits });
    }
    if !raised.is_empty() {
        *ensemble = replace_thresholds(ensemble, |index, threshold| {
            let key = (index, normalize_threshold(threshold).to_bits());
            raised.get(&key).copied().unwrap_or(threshold)
        })?;
    }
    Ok(inputs)
}
