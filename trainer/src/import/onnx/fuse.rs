//! Shortens a float graph that was built an operator at a time: scaling, activations and residual
//! sums move into the layers before them, and what the output does not need is dropped.

use super::builder::period;
use crate::graph::Activation::Identity;
use crate::graph::{Graph, Linear, Node, Operation, Readout, Value};

/// Scaling with a pattern no longer than this becomes a dense layer, which stores the pattern once
/// and loses nothing to a large offset.
const LONGEST_PATTERN: usize = 64;

/// The layer that multiplies each input by its gain and adds its offset.
pub fn diagonal(scalings: &[(f32, f32)]) -> Linear {
    let size = scalings.len();
    let weight = |at: usize| if at / size == at % size { scalings[at / size].0 } else { 0.0 };
    let bias = scalings.iter().map(|&(_, offset)| offset).collect();
    Linear { weights: (0..size * size).map(weight).collect(), bias }
}

/// The gains and offsets that a node repeats, if it only scales its source.
fn scalings(node: &Node) -> Option<Vec<(f32, f32)>> {
    let (Operation::Blend { weights, constant }, [_]) = (&node.operation, &node.sources[..]) else {
        return None;
    };
    let mut scalings = Vec::from_iter(weights.iter().copied().zip(constant.iter().copied()));
    scalings.truncate(period(&scalings));
    Some(scalings)
}

fn scale(linear: &mut Linear, scalings: &[(f32, f32)]) -> Option<()> {
    linear.outputs().is_multiple_of(scalings.len()).then(|| {
        let each = || scalings.iter().cycle();
        linear.weights.iter_mut().zip(each()).for_each(|(weight, by)| *weight *= by.0);
        linear.bias.iter_mut().zip(each()).for_each(|(bias, by)| *bias = *bias * by.0 + by.1);
    })
}

/// One node that does the work of `node` and of `maker`, which makes its source `side`.
fn merged(node: &Node, side: usize, maker: &Node) -> Option<Node> {
    let mut merged = Node { width: node.width, ..maker.clone() };
    let (other, has_one_source) = (node.sources.get(1 - side), maker.sources.len() == 1);
    match (&node.operation, &mut merged.operation) {
        (Operation::Blend { .. }, Operation::Dense(linear, Identity)) => {
            scale(linear, &scalings(node)?)?
        }
        (Operation::Blend { .. }, Operation::Convolve(layer))
            if layer.activation == Identity && has_one_source =>
        {
            scale(&mut layer.linear, &scalings(node)?)?
        }
        (
            &Operation::Add(activation),
            Operation::Dense(_, slot @ Identity) | Operation::Add(slot @ Identity),
        ) if other.is_none() => *slot = activation,
        (&Operation::Add(activation), Operation::Convolve(layer))
            if layer.activation == Identity && (has_one_source || other.is_none()) =>
        {
            layer.activation = activation;
            merged.sources.extend(other);
        }
        (&Operation::Slice { from, width }, Operation::Recurrent(layer))
            if matches!(layer.readout, Readout::Every)
                && (from + width, width * layer.steps) == (maker.width, maker.width) =>
        {
            layer.readout = Readout::Last
        }
        _ => return None,
    }
    Some(merged)
}

/// What a dense layer can read in place of a copy that only serves to fill in missing values.
fn filling(graph: &Graph, node: &Node) -> Option<Value> {
    let copy = graph.maker(node.sources[0])?;
    let (
        Operation::Dense(reader, _),
        Operation::Dense(linear, Identity),
        Operation::Rescale(fills),
    ) = (&node.operation, &copy.operation, &graph.maker(copy.sources[0])?.operation)
    else {
        return None;
    };
    let same = diagonal(&vec![(1.0, 0.0); fills.len()]);
    let copies = (&linear.weights, &linear.bias) == (&same.weights, &same.bias);
    (copies && reader.inputs().is_multiple_of(fills.len())).then_some(copy.sources[0])
}

/// How often each value is read on the way to `output`.
fn readers(graph: &Graph, output: Value) -> Vec<usize> {
    let mut readers = vec![0; graph.nodes.len() + 1];
    readers[output.0] = 1;
    for (at, node) in graph.nodes.iter().enumerate().rev() {
        if readers[at + 1] > 0 {
            node.sources.iter().for_each(|source| readers[source.0] += 1);
        }
    }
    readers
}

/// The shortened graph that ends in `output`, and the origin of each of its nodes.
pub fn fuse(mut graph: Graph, mut origins: Vec<String>, output: Value) -> (Graph, Vec<String>) {
    let reads = readers(&graph, output);
    for at in (0..graph.nodes.len()).filter(|at| reads[at + 1] > 0) {
        let node = &graph.nodes[at];
        let sole = node.sources.iter().enumerate().filter(|(_, source)| reads[source.0] == 1);
        let merges = sole.filter_map(|(side, &source)| {
            Some((source, merged(node, side, graph.maker(source)?)?))
        });
        if let Some((source, merged)) = merges.max_by_key(|&(source, _)| source) {
            (graph.nodes[at], origins[at]) = (merged, origins[source.0 - 1].clone());
        } else if let Some(filling) = filling(&graph, node) {
            graph.nodes[at].sources = vec![filling];
        } else if let Some(scalings) = scalings(node) {
            // Half precision holds one magnitude exactly.
            let exact = scalings.iter().all(|by| by.0.abs() == scalings[0].0.abs());
            let short = node.width <= LONGEST_PATTERN;
            if scalings.len() <= LONGEST_PATTERN && !(exact && short) {
                graph.nodes[at].operation = Operation::Dense(diagonal(&scalings), Identity);
            }
        }
    }

    let reads = readers(&graph, output);
    let (mut short, mut kept) = (Graph::new(graph.inputs), Vec::new());
    let mut renamed = vec![Value::INPUT];
    for ((node, origin), &reads) in graph.nodes.into_iter().zip(origins).zip(&reads[1..]) {
        if reads > 0 {
            let sources = Vec::from_iter(node.sources.iter().map(|source| renamed[source.0]));
            short.push(node.operation, &sources);
            kept.push(origin);
        }
        renamed.push(short.output());
    }
    (short, kept)
}
