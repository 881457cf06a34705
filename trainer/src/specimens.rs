//! Seeded models of every operator in awkward shapes, each with rows that hold the awkward
//! values. They show that a port of the runtime, or a new processor, gives the host's bits.

use crate::compile::{Labels, Program, Trees};
use crate::graph::trees::Ensemble;
use crate::graph::{
    Activation, Attention, Boosted, Cell, Convolution, Graph, Image, Linear, Operation, Pooling,
    Readout, Recurrent, Scaling, Value, Window,
};
use crate::model_file::ModelFile;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::fmt::{Display, Write};

/// A block of rows, and enough more for a second that is part full.
const ROWS: usize = 150;
/// Values that a split or a rounding step might mishandle.
pub const AWKWARD: [f32; 12] = [
    f32::NAN,
    f32::INFINITY,
    f32::NEG_INFINITY,
    0.0,
    -0.0,
    1e-35,
    -1e-35,
    -0.5,
    1e-42,
    f32::MAX,
    f32::MIN,
    3e9,
];

/// A model with rows to try it on.
pub struct Specimen {
    /// What is particular about it.
    pub name: String,
    /// The model before quantisation.
    pub graph: Graph,
    /// The model.
    pub file: ModelFile,
    /// Input rows, one after the other. The first [`Self::ordinary`] values hold nothing extreme.
    pub rows: Vec<f32>,
    /// How many of those values it was calibrated on.
    pub ordinary: usize,
}

fn specimen(
    name: &str,
    graph: Graph,
    random: &mut StdRng,
    value: fn(&mut StdRng) -> f32,
) -> Specimen {
    let count = if graph.inputs > 200 { 20 } else { ROWS };
    let mut rows: Vec<f32> = (0..count * graph.inputs).map(|_| value(random)).collect();
    let ordinary = count * 2 / 3 * graph.inputs;
    for x in &mut rows[ordinary..] {
        if random.random_bool(0.2) {
            *x = AWKWARD[random.random_range(0..AWKWARD.len())];
        }
    }
    let file = compile(&graph, &rows[..ordinary], Trees::Ranked);
    Specimen { name: name.into(), file, graph, rows, ordinary }
}

fn compile(graph: &Graph, rows: &[f32], trees: Trees) -> ModelFile {
    let labels = Labels { kind: "specimen".into(), ..Labels::default() };
    let file = Program::compile_with(graph, rows, trees).and_then(|program| program.file(&labels));
    file.expect("a specimen compiles")
}

/// A forest's twin in the other encoding.
fn grove(Specimen { name, graph, rows, ordinary, .. }: &Specimen) -> Specimen {
    Specimen {
        name: name.replace("forest", "grove"),
        file: compile(graph, &rows[..*ordinary], Trees::Direct),
        graph: graph.clone(),
        rows: rows.clone(),
        ordinary: *ordinary,
    }
}

fn smooth(random: &mut StdRng) -> f32 {
    random.random_range(-2.0..2.0)
}

/// Multiples of a tenth, on which thresholds also fall, and which truncate to categories.
fn tenths(random: &mut StdRng) -> f32 {
    random.random_range(-100..700) as f32 / 10.0
}

fn linear(inputs: usize, outputs: usize, random: &mut StdRng) -> Linear {
    let spread = (inputs as f32).sqrt();
    Linear {
        weights: (0..inputs * outputs).map(|_| smooth(random) / spread).collect(),
        bias: (0..outputs).map(|_| smooth(random) / 4.0).collect(),
    }
}

fn network(count: usize, widths: &[usize], hidden: Activation, random: &mut StdRng) -> Specimen {
    let mut graph = Graph::new(count * widths[0]);
    let scaling = |_| Scaling {
        fill: smooth(random) / 4.0,
        gain: smooth(random),
        offset: smooth(random) / 4.0,
    };
    let mut value =
        graph.push(Operation::Rescale((0..widths[0]).map(scaling).collect()), &[Value::INPUT]);
    for (layer, pair) in widths.windows(2).enumerate() {
        let activation = if layer + 2 < widths.len() { hidden } else { Activation::Identity };
        value =
            graph.push(Operation::Dense(linear(pair[0], pair[1], random), activation), &[value]);
    }
    specimen(&format!("dense {count} x {widths:?} {hidden:?}"), graph, random, smooth)
}

/// The two halves of a hidden layer, multiplied.
fn hidden_slices(random: &mut StdRng) -> Specimen {
    let mut graph = Graph::new(5);
    let layer =
        graph.push(Operation::Dense(linear(5, 6, random), Activation::Tanh), &[Value::INPUT]);
    let halves = [0, 3].map(|from| graph.push(Operation::Slice { from, width: 3 }, &[layer]));
    graph.push(Operation::Multiply, &halves);
    specimen("slices of a hidden layer", graph, random, smooth)
}

#[derive(Clone, Copy, Debug)]
enum Unit {
    Gru,
    GruResetAfter,
    Lstm,
}

fn recurrent(
    [steps, sequences, inputs, units]: [usize; 4],
    unit: Unit,
    readout: Readout,
    random: &mut StdRng,
) -> Specimen {
    let mut gates = |count: usize| linear(inputs + units, count * units, random);
    let cell = match unit {
        Unit::Lstm => Cell::Lstm(gates(4)),
        Unit::Gru => Cell::Gru { gates: gates(2), candidate: gates(1) },
        Unit::GruResetAfter => Cell::GruResetAfter {
            gates: gates(2),
            input: linear(inputs, units, random),
            state: linear(units, units, random),
        },
    };
    let mut graph = Graph::new(steps * sequences * inputs);
    graph.push(Operation::Recurrent(Box::new(Recurrent { steps, cell, readout })), &[Value::INPUT]);
    let name = format!("{unit:?} of {units}, {sequences} x {steps} x {inputs}");
    specimen(&name, graph, random, smooth)
}

/// Mixing and attention over `tables` tables of a graph, then each operator that moves values.
fn spatial(
    [tables, nodes, width, heads]: [usize; 4],
    sliced: bool,
    random: &mut StdRng,
) -> Specimen {
    let size = tables * nodes * width;
    let mut graph = Graph::new(size + if sliced { 5 } else { 0 });
    let x = if sliced {
        graph.push(Operation::Slice { from: 3, width: size }, &[Value::INPUT])
    } else {
        Value::INPUT
    };
    let mixed =
        graph.push(Operation::Mix { adjacency: linear(nodes, nodes, random).weights, width }, &[x]);
    let (project, merge) = (linear(width, 3 * width, random), linear(width, width, random));
    let attended = graph.push(
        Operation::Attention(Box::new(Attention { tokens: nodes, heads, project, merge })),
        &[mixed],
    );
    let mut values = || Vec::from_iter((0..size).map(|_| smooth(random)));
    let blend =
        graph.push(Operation::Blend { weights: values(), constant: Vec::new() }, &[attended, x]);
    let shares = graph.push(Operation::Softmax(width), &[blend]);
    let shifted = graph.push(Operation::Blend { weights: values(), constant: values() }, &[shares]);
    let product = graph.push(Operation::Multiply, &[shifted, x]);
    graph.push(Operation::Join([width, width]), &[product, attended]);
    specimen(
        &format!("attention by {heads} heads, {tables} x {nodes} x {width}"),
        graph,
        random,
        smooth,
    )
}

/// Builds a graph of images, one layer on another.
struct Layers<'r> {
    graph: Graph,
    /// The shape of the last value.
    image: Image,
    random: &'r mut StdRng,
}

impl Layers<'_> {
    fn push(&mut self, operation: Operation) -> Value {
        self.graph.push(operation, &[self.graph.output()])
    }

    fn convolve(
        &mut self,
        window: Window,
        outputs: usize,
        activation: Activation,
        residual: Option<Value>,
    ) -> Value {
        let taps = window.size[0] * window.size[1] * self.image.channels;
        let linear = linear(taps, outputs, self.random);
        let layer = Convolution { image: self.image, window, linear, activation };
        self.image = layer.result().expect("the window fits");
        let sources = Vec::from_iter([self.graph.output()].into_iter().chain(residual));
        self.graph.push(Operation::Convolve(Box::new(layer)), &sources)
    }

    fn pool(&mut self, window: Window, pooling: Pooling) -> Value {
        let image = self.image;
        self.image = window.over(image, image.channels).expect("the window fits");
        self.push(Operation::Pool { image, window, pooling })
    }
}

/// A small DCNN.
fn residual_network(random: &mut StdRng) -> Specimen {
    let (square, same) = (linear(7, 81, random), Window::square(3, 1, 1));
    let image = Image { height: 9, width: 9, channels: 1 };
    let mut layers = Layers { graph: Graph::new(7), image, random };
    layers.push(Operation::Dense(square, Activation::Tanh));
    let mut kept = layers.convolve(same, 16, Activation::Relu, None);
    for activation in [Activation::Identity, Activation::Relu] {
        layers.convolve(same, 16, Activation::Relu, None);
        layers.convolve(same, 16, activation, Some(kept));
        kept = layers.pool(Window::square(3, 2, 1), Pooling::Max);
    }
    layers.pool(Window::whole(layers.image), Pooling::Mean);
    let head = linear(16, 5, layers.random);
    layers.push(Operation::Dense(head, Activation::Identity));
    layers.push(Operation::Softmax(5));
    specimen("residual network on 9 x 9", layers.graph, random, smooth)
}

/// Two images a row with their channels first, and windows, strides and channels that suit nothing.
fn odd_images(random: &mut StdRng) -> Specimen {
    let image = Image { height: 7, width: 11, channels: 3 };
    let mut layers = Layers { graph: Graph::new(2 * image.values()), image, random };
    let input = layers.push(Operation::Transpose { rows: 3, columns: 7 * 11 });
    layers.convolve(Window::square(1, 1, 0), 3, Activation::Tanh, Some(input));
    let skewed = Window { size: [2, 5], stride: [1, 2], padding: [0, 4, 1, 1] };
    let first = layers.convolve(skewed, 21, Activation::Relu, None);
    let mean = layers.pool(Window::square(3, 1, 1), Pooling::PaddedMean);
    layers.graph.push(Operation::Add(Activation::Sigmoid), &[mean, first]);
    layers.pool(Window { size: [3, 2], stride: [2, 1], padding: [2, 0, 1, 1] }, Pooling::Mean);
    let wider_than_the_image = Window { size: [7, 1], stride: [3, 4], padding: [3, 0, 3, 0] };
    let kept = layers.convolve(wider_than_the_image, 9, Activation::Identity, None);
    layers.convolve(Window::square(3, 1, 1), 9, Activation::Identity, Some(kept));
    layers.push(Operation::Add(Activation::Relu));
    specimen("convolutions of odd shapes", layers.graph, random, smooth)
}

/// 3×3 windows with every padding and odd numbers of channels, on images that are large enough
/// for a vector unit to take them a square at a time.
fn squares(random: &mut StdRng) -> Specimen {
    let image = Image { height: 8, width: 9, channels: 5 };
    let mut layers = Layers { graph: Graph::new(2 * image.values()), image, random };
    let padded = |padding| Window { padding, ..Window::square(3, 1, 0) };
    let kept = layers.convolve(padded([2, 0, 1, 2]), 32, Activation::Relu, None);
    layers.convolve(padded([0, 2, 2, 0]), 32, Activation::Identity, Some(kept));
    layers.convolve(padded([0; 4]), 21, Activation::Relu, None);
    layers.convolve(padded([1; 4]), 3, Activation::Tanh, None);
    specimen("convolutions of 3 x 3", layers.graph, random, smooth)
}

/// A window of so many weights, all alike in size, that their scale must give way to their sum.
fn wide_images(random: &mut StdRng) -> Specimen {
    let image = Image { height: 3, width: 4, channels: 70 };
    let mut linear = linear(9 * 70, 34, random);
    linear.weights.iter_mut().for_each(|weight| *weight = weight.signum() / 30.0);
    let (window, activation) = (Window::square(3, 1, 1), Activation::Identity);
    let layer = Convolution { image, window, linear, activation };
    let mut graph = Graph::new(image.values());
    graph.push(Operation::Convolve(Box::new(layer)), &[Value::INPUT]);
    specimen("convolution of 70 channels", graph, random, smooth)
}

/// The make-up of a random forest.
struct Wood {
    inputs: usize,
    trees: usize,
    /// Each tree has one of these numbers of leaves.
    leaves: &'static [usize],
    /// Each split has one of these LightGBM decision types.
    decisions: &'static [u8],
    /// The chance that a tree grows at its newest leaf, and so downwards.
    depth: f64,
    objective: &'static str,
}

fn line<T: Display>(text: &mut String, key: &str, values: impl IntoIterator<Item = T>) {
    let values: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
    let _ = writeln!(text, "{key}={}", values.join(" "));
}

impl Wood {
    /// Grows a tree as LightGBM does, by splitting a leaf at a time.
    fn tree(&self, text: &mut String, random: &mut StdRng) {
        let leaves = self.leaves.choose(random).copied().unwrap_or(1);
        let (mut children, mut parents) = (Vec::<[i32; 2]>::new(), vec![None::<(usize, usize)>]);
        for split in 0..leaves - 1 {
            let leaf =
                if random.random_bool(self.depth) { split } else { random.random_range(0..=split) };
            if let Some((parent, side)) = parents[leaf].replace((split, 0)) {
                children[parent][side] = split as i32;
            }
            parents.push(Some((split, 1)));
            children.push([!(leaf as i32), !(split as i32 + 1)]);
        }
        let decisions: Vec<u8> =
            (1..leaves).filter_map(|_| self.decisions.choose(random).copied()).collect();
        let mut sets = 0;
        let thresholds =
            decisions.iter().map(|decision| match (decision & 1, random.random_range(0..20)) {
                (1, _) => f64::from((sets, sets += 1).0),
                (_, 0) => {
                    [0.0, 1e-35f32.into(), (-1e-35f32).into(), 1e300][random.random_range(0..4)]
                }
                (_, 1..10) => tenths(random).into(),
                _ => f64::from(random.random_range(-100..700)) / 10.0,
            });
        line(text, "threshold", thresholds);
        line(text, "num_leaves", [leaves]);
        line(text, "num_cat", [sets]);
        line(text, "split_feature", (1..leaves).map(|_| random.random_range(0..self.inputs)));
        line(text, "decision_type", decisions);
        line(text, "left_child", children.iter().map(|children| children[0]));
        line(text, "right_child", children.iter().map(|children| children[1]));
        line(text, "leaf_value", (0..leaves).map(|_| smooth(random) / 4.0));
        line(text, "cat_boundaries", (0..=sets).map(|set| set * 2));
        line(text, "cat_threshold", (0..sets * 2).map(|_| random.random::<u32>()));
    }

    fn ensemble(&self, random: &mut StdRng) -> Ensemble {
        let mut text = String::from(
            "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n",
        );
        line(&mut text, "max_feature_idx", [self.inputs - 1]);
        line(&mut text, "objective", [self.objective]);
        line(&mut text, "feature_names", (0..self.inputs).map(|input| format!("x{input}")));
        line(&mut text, "feature_infos", (0..self.inputs).map(|_| "none"));
        for tree in 0..self.trees {
            line(&mut text, "\nTree", [tree]);
            self.tree(&mut text, random);
        }
        Ensemble::try_from(text + "\nend of trees\n").expect("the text is a model")
    }
}

fn forest(
    name: &str,
    count: usize,
    woods: &[(Wood, Option<usize>)],
    random: &mut StdRng,
) -> Specimen {
    let parts =
        woods.iter().map(|(wood, base)| Boosted { ensemble: wood.ensemble(random), base: *base });
    let mut graph = Graph::new(count * woods[0].0.inputs);
    graph.push(Operation::Forest(parts.collect()), &[Value::INPUT]);
    specimen(name, graph, random, tenths)
}

/// Every specimen. Each fits a device's slot.
pub fn all() -> Vec<Specimen> {
    const NUMBERS: &[u8] = &[0, 2, 4, 6, 8, 10];
    let plain = Wood {
        inputs: 12,
        trees: 70,
        leaves: &[31],
        decisions: &[2],
        depth: 0.0,
        objective: "regression",
    };
    let random = &mut StdRng::seed_from_u64(1);
    let mixed = [
        (Wood { leaves: &[1, 2, 5, 17, 40], decisions: NUMBERS, ..plain }, Some(3)),
        (Wood { trees: 9, decisions: &[8, 10], objective: "binary sigmoid:0.7", ..plain }, None),
        (Wood { trees: 3, leaves: &[1], objective: "poisson", ..plain }, None),
    ];
    let mut all = vec![
        network(1, &[23, 6, 1], Activation::Sigmoid, random),
        network(1, &[1, 1], Activation::Identity, random),
        network(1, &[301, 37, 9, 17, 3, 8, 2], Activation::Tanh, random),
        network(13, &[5, 19, 3], Activation::Relu, random),
        network(2, &[16, 32, 16], Activation::Exp, random),
        recurrent([5, 11, 3, 16], Unit::Lstm, Readout::Last, random),
        recurrent([3, 2, 9, 5], Unit::Lstm, Readout::Every, random),
        recurrent([4, 1, 2, 19], Unit::Gru, Readout::Every, random),
        recurrent(
            [7, 13, 8, 12],
            Unit::Gru,
            Readout::Attended { hidden: linear(12, 37, random), score: linear(37, 1, random) },
            random,
        ),
        spatial([2, 19, 8, 2], true, random),
        spatial([3, 3, 6, 1], false, random),
        spatial([1, 1, 3, 3], false, random),
        forest("forest of 31 leaves", 1, &[(Wood { ..plain }, None)], random),
        forest("forest of mixed sizes, links and missing values", 1, &mixed, random),
        forest(
            "forest on several vectors a row",
            19,
            &[(Wood { inputs: 3, trees: 5, ..plain }, Some(0))],
            random,
        ),
        forest(
            "forest with over 255 thresholds an input",
            1,
            &[(Wood { inputs: 2, decisions: NUMBERS, ..plain }, None)],
            random,
        ),
        forest(
            "forest of 190 inputs",
            1,
            &[(Wood { inputs: 190, trees: 40, decisions: &[8, 10], ..plain }, None)],
            random,
        ),
        forest(
            "forest of categories",
            1,
            &[(Wood { trees: 30, decisions: &[1, 9, 10], ..plain }, None)],
            random,
        ),
        forest(
            "forest of large trees",
            1,
            &[(
                Wood { trees: 8, leaves: &[255, 256, 257, 900], decisions: NUMBERS, ..plain },
                None,
            )],
            random,
        ),
        forest(
            "forest of deep trees",
            1,
            &[(Wood { inputs: 4, trees: 2, leaves: &[400], depth: 0.98, ..plain }, None)],
            random,
        ),
        recurrent([4, 9, 5, 11], Unit::GruResetAfter, Readout::Every, random),
        residual_network(random),
        odd_images(random),
        wide_images(random),
        network(1, &[41, 11, 1], Activation::Tanh, random),
        network(1, &[2, 3, 1], Activation::Sigmoid, random),
        squares(random),
        hidden_slices(random),
    ];
    let forests = all.iter().filter(|specimen| specimen.name.starts_with("forest"));
    all.extend(Vec::from_iter(forests.map(grove)));
    all
}
