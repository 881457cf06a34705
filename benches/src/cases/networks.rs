//! The shipped networks, the airport models stretched over other numbers of airports, and seeded
//! networks of other sizes. No runtime's time depends on a weight's value.

use super::{Case, Entry, Sample};
use anyhow::{Context, Result};
use offblock::graph::Activation::{self, Identity, Relu, Sigmoid};
use offblock::graph::{Convolution, Graph, Image, Linear, Node, Operation, Pooling, Value, Window};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

pub fn all() -> Vec<Entry> {
    let shipped = |name, targets, make| Entry { name, targets, make };
    vec![
        Entry::other("GA-BP, 7-3-1", |on| perceptron(on, &[7, 3, 1], Sigmoid)),
        shipped("GA-BP, shipped", [10.0, 2.0], |_| Case::shipped("ga-bp", 2048)),
        Entry::other("GA-BP, 61-37-1", |on| perceptron(on, &[61, 37, 1], Sigmoid)),
        Entry::other("GA-BP, 183-256-128-1", |on| perceptron(on, &[183, 256, 128, 1], Sigmoid)),
        Entry::other("MAGC-GRU, 1 airport", |_| stretched("magc-gru", 1)),
        shipped("MAGC-GRU, shipped", [2.0; 2], |_| Case::shipped("magc-gru", 64)),
        Entry::other("MAGC-GRU, 10 airports", |_| stretched("magc-gru", 10)),
        Entry::other("MAGC-GRU, 77 airports", |_| stretched("magc-gru", 77)),
        Entry::other("MAGC-GRU, 300 airports", |_| stretched("magc-gru", 300)),
        Entry::other("ST-LightGBM, 1 airport", |_| stretched("st-lightgbm", 1)),
        shipped("ST-LightGBM, shipped", [2.0; 2], |_| Case::shipped("st-lightgbm", 128)),
        Entry::other("ST-LightGBM, shipped, without its trees", |_| encoders()),
        Entry::other("ST-LightGBM, 10 airports", |_| stretched("st-lightgbm", 10)),
        Entry::other("ST-LightGBM, 300 airports", |_| stretched("st-lightgbm", 300)),
        Entry::other("DCNN, 8 layers of 11 channels on 9×9", |on| dcnn(on, 9, 11, [1, 0, 0])),
        shipped("DCNN, shipped", [2.0; 2], |_| Case::shipped("dcnn", 32)),
        Entry::other("DCNN, 56 layers of 16 channels on 15×15", |on| dcnn(on, 15, 16, [5, 4, 4])),
        Entry::other("DCNN, 16 layers of 48 channels on 15×15", |on| dcnn(on, 15, 48, [1, 1, 1])),
    ]
}

/// A layer whose outputs spread about `gain` times as widely as its inputs.
fn linear(inputs: usize, outputs: usize, gain: f32, random: &mut StdRng) -> Linear {
    let bound = gain * (3.0 / inputs as f32).sqrt();
    let mut values = |count| (0..count).map(|_| random.random_range(-bound..bound)).collect();
    Linear { weights: values(inputs * outputs), bias: values(outputs) }
}

fn on_flights(graph: Graph, sample: &Sample, rows: usize) -> Result<Case> {
    let rows = sample.spread(rows).flat_map(sample.scaled(graph.inputs)).collect();
    Case::new(graph, rows)
}

/// Dense layers of these widths. The last has no activation.
pub fn perceptron(sample: &Sample, widths: &[usize], hidden: Activation) -> Result<Case> {
    let (mut graph, random) = (Graph::new(widths[0]), &mut StdRng::seed_from_u64(1));
    for (layer, pair) in widths.windows(2).enumerate() {
        let activation = if layer + 2 < widths.len() { hidden } else { Identity };
        let dense = Operation::Dense(linear(pair[0], pair[1], 2.0, random), activation);
        graph.push(dense, &[graph.output()]);
    }
    on_flights(graph, sample, 1024)
}

fn convolve(image: Image, linear: Linear, activation: Activation) -> Operation {
    let window = Window::square(3, 1, 1);
    Operation::Convolve(Box::new(Convolution { image, window, linear, activation }))
}

/// The paper's network on a square of this `side`, with these numbers of blocks in its stages.
fn dcnn(sample: &Sample, side: usize, channels: usize, stages: [usize; 3]) -> Result<Case> {
    let (mut graph, random) = (Graph::new(side * side), &mut StdRng::seed_from_u64(1));
    let mut image = Image { height: side, width: side, channels: 1 };
    let mut layer = |graph: &mut Graph, image: Image, gain, activation, sources: &[Value]| {
        let weights = linear(9 * image.channels, channels, gain, random);
        graph.push(convolve(image, weights, activation), sources)
    };
    let mut x = Value::INPUT;
    for (stage, blocks) in stages.into_iter().enumerate() {
        if stage > 0 {
            let window = Window::square(3, 2, 1);
            x = graph.push(Operation::Pool { image, window, pooling: Pooling::Max }, &[x]);
            image = window.over(image, channels).context("the image is too small")?;
        }
        x = layer(&mut graph, image, 1.4, Relu, &[x]);
        image.channels = channels;
        for lambda in [0.1, 0.05].repeat(blocks) {
            let inner = layer(&mut graph, image, 1.4, Relu, &[x]);
            x = layer(&mut graph, image, lambda, Identity, &[inner, x]);
        }
    }
    let (window, pooling) = (Window::whole(image), Pooling::Mean);
    x = graph.push(Operation::Pool { image, window, pooling }, &[x]);
    x = graph.push(Operation::Dense(linear(channels, 5, 1.0, random), Identity), &[x]);
    graph.push(Operation::Softmax(5), &[x]);
    on_flights(graph, sample, 8)
}

/// ST-LightGBM's encoders, which tract can run.
fn encoders() -> Result<Case> {
    let Case { model, rows } = Case::shipped("st-lightgbm", 128)?;
    let mut graph = model.training.graph;
    // The last slice holds what goes straight to the trees.
    let is_slice = |node: &Node| matches!(node.operation, Operation::Slice { .. });
    graph.nodes.truncate(graph.nodes.iter().rposition(is_slice).context("it has no slice")?);
    Case::new(graph, rows)
}

/// A shipped airport model with its own layers over a seeded graph of `airports`. Each airport
/// reads a real airport's row of some period.
fn stretched(kind: &str, airports: usize) -> Result<Case> {
    let Case { model, rows } = Case::shipped(kind, usize::MAX)?;
    let network = model.file.forecaster()?.setup().network.context("it has no airports")?;
    let (had, random) = (network.airports().len(), &mut StdRng::seed_from_u64(1));
    let stretch = |length: usize| length / had * airports;
    let mut graph = Graph::new(stretch(model.training.graph.inputs));
    for node in &model.training.graph.nodes {
        let mut operation = node.operation.clone();
        match &mut operation {
            Operation::Slice { from, width } => (*from, *width) = (stretch(*from), stretch(*width)),
            Operation::Mix { adjacency, .. } => {
                let weight = |_| random.random_range(0.0..2.0) / airports as f32;
                *adjacency = (0..airports * airports).map(weight).collect();
            }
            Operation::Attention(layer) => layer.tokens = airports,
            Operation::Blend { weights, constant } => {
                for values in [weights, constant] {
                    *values = values.iter().copied().cycle().take(stretch(values.len())).collect();
                }
            }
            _ => {}
        }
        graph.push(operation, &node.sources);
    }
    let (real, mut rows) = (Vec::from_iter(rows.chunks(model.training.graph.inputs)), Vec::new());
    for row in 0..(256 / airports).next_power_of_two().clamp(2, 64) {
        let mut start = 0;
        for columns in network.tables().map(<[_]>::len) {
            for airport in 0..airports {
                let real = real[(row * airports + airport) / had % real.len()];
                rows.extend(&real[start + airport % had * columns..][..columns]);
            }
            start += had * columns;
        }
    }
    Case::new(graph, rows)
}

/// One 3×3 convolution on 15×15, from 16 channels to 16.
pub fn convolution(sample: &Sample) -> Result<Case> {
    let image = Image { height: 15, width: 15, channels: 16 };
    let (mut graph, random) = (Graph::new(image.values()), &mut StdRng::seed_from_u64(1));
    graph.push(convolve(image, linear(9 * 16, 16, 1.0, random), Identity), &[Value::INPUT]);
    on_flights(graph, sample, 4)
}
