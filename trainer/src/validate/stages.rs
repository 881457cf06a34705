//! Validates a model of encoders and trees one stage at a time.
//!
//! Trees are step functions, so a tiny difference in an encoding can move the output by a whole
//! step. They are trained on the quantised encodings, so that difference is no loss of accuracy.

use super::{Cost, FOREST_TOLERANCE, NETWORK_TOLERANCE, ROUNDING};
use crate::graph::{Graph, Operation, Value};
use crate::reference;
use crate::score::{Pairs, rounded};
use anyhow::{Context, Result};
use offblock_runtime::Model;

/// If `graph` is a network followed by trees, and each stage of `model` is within its tolerance on
/// `rows`: the errors of the trees on the runtime's encodings, and those of the encodings.
pub fn compare_stages(model: &Model, graph: &Graph, rows: &[f32]) -> Result<Option<[Cost; 2]>> {
    let Some((last_node, encoder_nodes @ [_, ..])) = graph.nodes.split_last() else {
        return Ok(None);
    };
    let Operation::Forest(parts) = &last_node.operation else { return Ok(None) };
    let encoders = Graph { inputs: graph.inputs, nodes: encoder_nodes.to_vec() };
    let mut trees = Graph::new(parts[0].ensemble.inputs());
    trees.push(last_node.operation.clone(), &[Value::INPUT]);

    let (encodings, outputs) = trace_last_step(model, rows)?;
    let float_encodings = reference::evaluate(&encoders, rows)?.outputs;
    if encodings.len() != float_encodings.len() {
        return Ok(None);
    }
    let tree_cost = compare_trees(&outputs, &reference::evaluate(&trees, &encodings)?.outputs);
    let encoding_cost = compare_encodings(&encodings, &float_encodings, trees.inputs);
    let is_valid = tree_cost.max_error <= tree_cost.tolerance
        && encoding_cost.rms_error <= encoding_cost.tolerance;
    Ok(is_valid.then_some([tree_cost, encoding_cost]))
}

/// What the last step of `model` reads from working memory for each of `rows`, and what it writes.
fn trace_last_step(model: &Model, rows: &[f32]) -> Result<(Vec<f32>, Vec<f32>)> {
    let source = model.steps().last().context("the model has no steps")?.sources[0];
    let mut work = vec![0u32; model.work_words()];
    let mut sources = Vec::new();
    let mut outputs = vec![0.0; rows.len() / model.inputs() * model.outputs()];
    for (row, output) in rows.chunks(model.inputs()).zip(outputs.chunks_mut(model.outputs())) {
        model.evaluate(row, output, &mut work)?;
        let words = work.iter().skip(source.at as usize).take(source.words as usize);
        sources.extend(words.copied().map(f32::from_bits));
    }
    Ok((sources, outputs))
}

fn compare_trees(actual: &[f32], expected: &[f32]) -> Cost {
    let min = f64::from(expected.iter().copied().fold(f32::MAX, f32::min));
    let max = f64::from(expected.iter().copied().fold(f32::MIN, f32::max));
    let tolerance = (FOREST_TOLERANCE * (max - min)).max(ROUNDING * max.max(-min));
    let pairs = actual.iter().copied().zip(expected.iter().copied()).collect();
    build_cost("trees", &pairs, tolerance)
}

/// Pools the `width` columns, less those that pass through the encoders unchanged.
fn compare_encodings(actual: &[f32], expected: &[f32], width: usize) -> Cost {
    let get_column = |index: usize| {
        let pairs = actual.iter().copied().zip(expected.iter().copied());
        Pairs::from_iter(pairs.skip(index).step_by(width))
    };
    let is_encoding = |column: &Pairs| column.0.iter().any(|(actual, expected)| actual != expected);
    let columns = Vec::from_iter((0..width).map(get_column).filter(is_encoding));
    let variance_sum: f64 = columns.iter().map(|column| column.spread().powi(2)).sum();
    let tolerance = NETWORK_TOLERANCE * (variance_sum / columns.len() as f64).sqrt();
    build_cost("encodings", &columns.into_iter().flat_map(|column| column.0).collect(), tolerance)
}

fn build_cost(name: &str, pairs: &Pairs, tolerance: f64) -> Cost {
    let errors = pairs.0.iter().map(|(actual, expected)| (actual - expected).abs());
    Cost {
        output: name.into(),
        max_error: rounded(errors.fold(0.0, f32::max).into()),
        rms_error: rounded(pairs.rmse()),
        tolerance: rounded(tolerance),
        float_mae: None,
        quantised_mae: None,
    }
}
