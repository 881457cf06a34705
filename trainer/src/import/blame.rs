//! Finds the layer whose quantisation costs most: each in turn runs on the runtime, with every
//! other layer in floating point.

use crate::compile::{Labels, Program};
use crate::graph::{Graph, Operation, Samples, Value};
use crate::score::Pairs;
use crate::training::spread;
use crate::validate::Cost;
use anyhow::Result;

/// About as many values are computed, in all, and the fewest and the most rows that this may mean.
const VALUES: usize = 1 << 23;
const ROWS: (usize, usize) = (8, 256);

/// What the runtime makes of node `at` alone, for each row whose values are in `traces`.
fn quantised(graph: &Graph, at: usize, traces: &[Vec<Vec<f32>>]) -> Result<Vec<f32>> {
    let node = &graph.nodes[at];
    let mut alone = Graph::new(node.sources.iter().map(|&source| graph.width(source)).sum());
    let (mut sources, mut from) = (Vec::new(), 0);
    for width in node.sources.iter().map(|&source| graph.width(source)) {
        sources.push(alone.push(Operation::Slice { from, width }, &[Value::INPUT]));
        from += width;
    }
    alone.push(node.operation.clone(), &sources);
    let rows = traces.iter().flat_map(|values| node.sources.iter().flat_map(|at| &values[at.0]));
    let rows = Vec::from_iter(rows.copied());
    Program::compile(&alone, &rows)?.file(&Labels::default())?.evaluate(&rows)
}

/// `graph` with the result of node `at` given after each input row, and not computed.
fn given(graph: &Graph, at: usize) -> Graph {
    let (inputs, width) = (graph.inputs, graph.nodes[at].width);
    let mut given = Graph::new(inputs + width);
    given.push(Operation::Slice { from: 0, width: inputs }, &[Value::INPUT]);
    for (index, node) in graph.nodes.iter().enumerate() {
        if index == at {
            given.push(Operation::Slice { from: inputs, width }, &[Value::INPUT]);
        } else {
            let sources = Vec::from_iter(node.sources.iter().map(|source| Value(source.0 + 1)));
            given.push(node.operation.clone(), &sources);
        }
    }
    given
}

/// The node that alone causes the largest error, and that error as a share of an output's
/// tolerance. `costs` has each output's.
pub fn worst_layer(graph: &Graph, rows: &[f32], costs: &[Cost]) -> Result<Option<(usize, f64)>> {
    use Operation::{Blend, Convolve, Dense, Recurrent};
    let has_weights = |&at: &usize| {
        matches!(graph.nodes[at].operation, Dense(..) | Convolve(_) | Recurrent(_) | Blend { .. })
    };
    let layers = Vec::from_iter((0..graph.nodes.len()).filter(has_weights));
    let values: usize = graph.nodes.iter().map(|node| node.width).sum();
    let count = (VALUES / values / layers.len().max(1)).clamp(ROWS.0, ROWS.1);
    let rows = spread(rows, graph.inputs, count);
    let trace = |row| graph.trace(row, &mut Samples::default());
    let (traces, float) =
        (Vec::from_iter(rows.chunks(graph.inputs).map(trace)), graph.evaluate(&rows));

    let mut worst = None;
    for at in layers {
        let results = quantised(graph, at, &traces)?;
        let both = rows.chunks(graph.inputs).zip(results.chunks(graph.nodes[at].width));
        let both = Vec::from_iter(both.flat_map(|(row, result)| [row, result].concat()));
        let outputs = given(graph, at).evaluate(&both);
        let shares = costs.iter().enumerate().map(|(output, cost)| {
            let pairs = outputs.iter().copied().zip(float.iter().copied());
            Pairs(pairs.skip(output).step_by(costs.len()).collect()).rmse() / cost.tolerance
        });
        let share = shares.fold(0.0, f64::max);
        if worst.is_none_or(|(_, most)| share > most) {
            worst = Some((at, share));
        }
    }
    Ok(worst)
}
