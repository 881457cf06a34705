//! Quantises an imported network on the user's rows, and says what that cost.

use super::onnx::Network;
use super::{Draft, ImportOptions, Imported, MOST_ROWS, blame, calibration};
use crate::compile::Trees;
use crate::input_schema::{InputSchema, are_generated_names};
use crate::read::Rows;
use crate::score::rounded;
use crate::training::spread;
use crate::validate::FEWEST_ROWS;
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::collections::HashSet;

/// Fewer rows than this show neither a value's range nor an output's spread.
const LEAST_ROWS: usize = 10;
/// A large network is calibrated on fewer rows: as many as make this many values, or the fewest.
const CALIBRATION: (usize, usize) = (1 << 23, 256);
/// A model file takes the names of no more inputs than this from the table's header.
const MOST_NAMES: usize = 256;

/// Whether each name is a line of its own, and tells its column from the others.
fn are_usable(names: &[String]) -> bool {
    let distinct = HashSet::<&String>::from_iter(names);
    distinct.len() == names.len()
        && names.iter().all(|name| !name.is_empty() && !name.contains(char::is_control))
}

pub fn import(network: Network, options: &ImportOptions) -> Result<Imported> {
    let Network { graph, origins, original, mut input_names, producer, classes, labels } = network;
    let inputs = graph.inputs;
    ensure!(options.categorical_names.is_empty(), "--categorical applies only to LightGBM models");
    if !are_usable(&input_names) {
        input_names.clear();
    }
    let schema =
        InputSchema { count: inputs, names: input_names.clone(), ..InputSchema::default() };
    let Rows { names: header, values: all } =
        options.read_calibration_rows(&schema)?.with_context(|| {
            format!(
                "a network is quantised for the values that it will meet: give --calibrate FILE, \
             with {FEWEST_ROWS} or more typical rows of {inputs} numbers under a header"
            )
        })?;
    let lacks_names = input_names.is_empty() || are_generated_names(&input_names);
    if lacks_names && inputs <= MOST_NAMES && are_usable(&header) {
        input_names = header;
    }

    let usable = original.defined(&all);
    let (count, mut warnings) = (usable.len() / inputs, Vec::new());
    ensure!(
        count >= LEAST_ROWS,
        "the --calibrate file has {count} rows without a missing value, and quantisation needs \
         {LEAST_ROWS}: give {FEWEST_ROWS} or more"
    );
    if usable.len() < all.len() {
        let left = all.len() / inputs - count;
        warnings.push(format!("left out {left} row(s) with a missing or infinite value"));
    }
    if count < FEWEST_ROWS {
        warnings.push(format!("{count} rows may not show each value's range: give {FEWEST_ROWS}"));
    }
    warnings.extend(labels.iter().map(|label| {
        format!("the output {label:?} is left out: it is the class with the greatest output")
    }));

    let values: usize = graph.nodes.iter().map(|node| node.width).sum();
    let most = (CALIBRATION.0 / values).clamp(CALIBRATION.1, MOST_ROWS);
    // Where not every row is used, most of those that are checked were not calibrated on.
    let later = &usable[usize::from(count > most) * inputs..];
    let rows = spread(later, inputs, most);
    let mut calibration = spread(&usable, inputs, most);
    calibration.extend(calibration::synthesize_rows(&graph, &calibration)?);
    let mut provenance = json!({ "imported_from": format!("ONNX, from {producer}").trim_end() });
    if classes.len() == graph.outputs() {
        provenance["classes"] = classes.into();
    }
    let original = Some(original);
    let draft = Draft {
        kind: "onnx",
        graph,
        trees: Trees::Fastest,
        original,
        input_names,
        provenance,
        warnings,
    };
    let (mut imported, verdict) = draft.compile(&calibration, rows)?;

    let graph = &imported.trained.training.graph;
    let worst = blame::worst_layer(graph, &calibration, &verdict.quantisation)?;
    let worst = worst.map(|(at, share)| (&origins[at], rounded(share)));
    let cause = worst.map_or(String::new(), |(layer, share)| {
        format!(". The layer that caused most is {layer}: alone, {share:.2} times the tolerance")
    });
    ensure!(
        verdict.passed,
        "{}{cause}. Calibrate on typical rows, or train with scaled inputs and weight decay",
        verdict.summary()
    );
    imported.findings["worst_layer"] =
        worst.map(|(name, share)| json!({ "name": name, "share_of_tolerance": share })).into();
    Ok(imported)
}
