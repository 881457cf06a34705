//! The float graph that every learner and importer produces. The compiler turns it into a model
//! file, and the exporter into ONNX. Each value is a flat vector of `f32` for one row.

mod evaluate;
mod image;
mod sequence;
pub mod trees;

use anyhow::{Result, ensure};
pub use evaluate::Samples;
pub use image::{Convolution, Image, Pooling, Window};
pub use offblock_runtime::ops::Activation;
pub use sequence::{Attention, Cell, Readout, Recurrent};
use serde::{Deserialize, Serialize};
use trees::Ensemble;

/// The graph's input, or the result of one of its nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Value(pub usize);

impl Value {
    /// The graph's input row.
    pub const INPUT: Self = Self(0);
}

/// `x · weights + bias`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Linear {
    /// A row of `bias.len()` weights for each input.
    pub weights: Vec<f32>,
    /// One for each output.
    pub bias: Vec<f32>,
}

impl Linear {
    /// Values in a vector that it takes.
    pub fn inputs(&self) -> usize {
        self.weights.len() / self.outputs()
    }

    fn whole_inputs(&self) -> Option<usize> {
        (self.weights.len().checked_rem(self.outputs())? == 0).then(|| self.inputs())
    }

    /// Whether every weight and bias is finite.
    pub fn is_finite(&self) -> bool {
        self.weights.iter().chain(&self.bias).all(|x| x.is_finite())
    }

    /// Values in a vector that it gives.
    pub fn outputs(&self) -> usize {
        self.bias.len()
    }
}

/// How one input is prepared: `x * gain + offset`, with `fill` for an `x` that is missing.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scaling {
    /// What stands in for NaN.
    pub fill: f32,
    /// The factor.
    pub gain: f32,
    /// The term added after it.
    pub offset: f32,
}

/// Trees, and the input that they were trained to correct, if any.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Boosted {
    /// The trees.
    pub ensemble: Ensemble,
    /// The feature that is added to their sum: LightGBM's initial score.
    pub base: Option<usize>,
}

/// What a node computes. Where an operation takes a shorter vector than its source, it is applied
/// to each such vector in turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Operation {
    /// Fills and scales a vector. A dense layer must follow, which the compiler folds it into.
    Rescale(Vec<Scaling>),
    /// A fully connected layer.
    Dense(Linear, Activation),
    /// The outputs of each ensemble in turn, all on the same features.
    Forest(Vec<Boosted>),
    /// This many values of the source, from that one on. It costs no copy.
    Slice {
        /// The first value.
        from: usize,
        /// How many there are.
        width: usize,
    },
    /// A GRU or LSTM.
    Recurrent(Box<Recurrent>),
    /// Graph mixing: `adjacency · x`, where `x` has a row of `width` values for each node.
    Mix {
        /// For each node, the weight that it gives to each node.
        adjacency: Vec<f32>,
        /// Values at each node.
        width: usize,
    },
    /// Self-attention, added to its input.
    Attention(Box<Attention>),
    /// The softmax of a vector of this width.
    Softmax(usize),
    /// Each vector of the first source, then the matching one of the second; they have these widths.
    Join([usize; 2]),
    /// The products of two sources, value by value.
    Multiply,
    /// `x * weights + y`, where `y` is `constant` or, if that is empty, the second source.
    Blend {
        /// One for each value.
        weights: Vec<f32>,
        /// One for each value, or none.
        constant: Vec<f32>,
    },
    /// A convolution of the first source, plus the second if there is one.
    Convolve(Box<Convolution>),
    /// Each channel's greatest or mean value in each window.
    Pool {
        /// The shape of the source.
        image: Image,
        /// The pixels that each result is made from.
        window: Window,
        /// How they are combined.
        pooling: Pooling,
    },
    /// The activation of the sum of two sources, or of one source alone.
    Add(Activation),
    /// A table that lies row by row, laid out column by column.
    Transpose {
        /// Rows in the source.
        rows: usize,
        /// Values in each.
        columns: usize,
    },
}

impl Operation {
    /// The length of its result, if it is whole and takes sources of these lengths.
    fn width(&self, sources: &[usize]) -> Option<usize> {
        let each = |width: usize, takes: usize, gives: usize| {
            (takes > 0 && width.is_multiple_of(takes))
                .then(|| (width / takes).saturating_mul(gives))
        };
        match (self, sources) {
            (Self::Rescale(scalings), &[width]) => each(width, scalings.len(), scalings.len()),
            (Self::Dense(linear, _), &[width]) => {
                each(width, linear.whole_inputs()?, linear.outputs())
            }
            (Self::Forest(parts), &[width]) => {
                let inputs = parts.first()?.ensemble.inputs();
                let fits =
                    |part: &Boosted| part.ensemble.inputs() == inputs && part.base < Some(inputs);
                let outputs = parts.iter().map(|part| part.ensemble.outputs).sum();
                each(width, inputs, outputs).filter(|_| parts.iter().all(fits))
            }
            (&Self::Slice { from, width }, &[whole]) => {
                (from.saturating_add(width) <= whole).then_some(width)
            }
            (Self::Recurrent(layer), &[width]) => layer.width(width),
            (Self::Mix { adjacency, width: each_node }, &[width]) => {
                let (nodes, table) =
                    (adjacency.len().isqrt(), adjacency.len().isqrt().checked_mul(*each_node)?);
                each(width, table, table).filter(|_| nodes * nodes == adjacency.len())
            }
            (Self::Attention(layer), &[width]) => each(width, layer.table()?, layer.table()?),
            (&Self::Softmax(vector), &[width]) => each(width, vector, vector),
            (&Self::Join([left, right]), &[first, second]) => (each(first, left, 1)?
                == each(second, right, 1)?)
            .then(|| first.saturating_add(second)),
            (Self::Blend { weights, constant }, &[x]) => {
                [x, constant.len()].iter().all(|&width| width == weights.len()).then_some(x)
            }
            (Self::Blend { weights, constant }, &[x, y]) => {
                (constant.is_empty() && x == y && x == weights.len()).then_some(x)
            }
            (Self::Multiply | Self::Add(_), &[x, y]) => (x == y).then_some(x),
            (Self::Add(_), &[x]) => Some(x),
            (Self::Convolve(layer), &[width, ref residual @ ..]) => {
                each(width, layer.image.values(), layer.result()?.values())
                    .filter(|&result| residual.is_empty() || residual == [result])
            }
            (&Self::Pool { image, window, .. }, &[width]) => {
                each(width, image.values(), window.over(image, image.channels)?.values())
            }
            (&Self::Transpose { rows, columns }, &[width]) => {
                each(width, rows.checked_mul(columns)?, rows * columns)
            }
            _ => None,
        }
    }
}

/// An operation on earlier values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    /// What it computes.
    pub operation: Operation,
    /// What it reads.
    pub sources: Vec<Value>,
    /// The length of its result.
    pub width: usize,
}

/// A model in floating point. Its output is the last node's result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Graph {
    /// Values in an input row.
    pub inputs: usize,
    /// Node `i` makes `Value(i + 1)`.
    pub nodes: Vec<Node>,
}

impl Graph {
    /// A graph with no nodes yet.
    pub fn new(inputs: usize) -> Self {
        Self { inputs, nodes: Vec::new() }
    }

    /// Appends a node, and returns its result.
    ///
    /// # Panics
    /// If the sources do not have lengths that the operation takes.
    pub fn push(&mut self, operation: Operation, sources: &[Value]) -> Value {
        let widths: Vec<usize> = sources.iter().map(|&source| self.width(source)).collect();
        let width = operation.width(&widths).expect("the sources fit the operation");
        self.nodes.push(Node { operation, sources: sources.to_vec(), width });
        self.output()
    }

    /// Checks a graph that was read from a file.
    pub fn check(&self) -> Result<()> {
        let mut widths = vec![self.inputs];
        for (index, node) in self.nodes.iter().enumerate() {
            let sources: Option<Vec<usize>> =
                node.sources.iter().map(|at| widths.get(at.0).copied()).collect();
            let width = sources.and_then(|sources| node.operation.width(&sources));
            ensure!(width == Some(node.width), "node {index} does not fit its sources");
            widths.push(node.width);
        }
        ensure!(widths.len() > 1 && !widths.contains(&0), "the graph is empty");
        Ok(())
    }

    /// The last value.
    pub fn output(&self) -> Value {
        Value(self.nodes.len())
    }

    /// The node that makes a value, unless it is the input.
    pub fn maker(&self, value: Value) -> Option<&Node> {
        self.nodes.get(value.0.checked_sub(1)?)
    }

    /// The length of a value.
    pub fn width(&self, value: Value) -> usize {
        self.maker(value).map_or(self.inputs, |node| node.width)
    }

    /// Values in an output row.
    pub fn outputs(&self) -> usize {
        self.width(self.output())
    }
}
