//! Turns each node of a float graph into a runtime operator, and lays down its weights.

use super::images::Images;
use super::perceptron::Pair;
use super::weights::Weights;
use super::{Trees, forest, matrix};
use crate::graph::{Cell, Graph, Linear, Node, Operation, Readout, Samples, Scaling, Value};
use anyhow::{Context, Result, bail, ensure};
use half::f16;
use offblock_runtime::format::LINE;
use offblock_runtime::ops::{self, Matrix, Op};

/// An operator whose operands are still values of the graph.
pub struct Lowered {
    pub op: Op,
    pub sources: Vec<Value>,
    pub target: Value,
}

/// What calibration showed the layers.
struct Seen<'g> {
    samples: Samples<'g>,
    /// For each value that is scaled on its way into a layer, its calibration rows.
    unscaled: Vec<Vec<f32>>,
}

impl Seen<'_> {
    /// The scalings that `linear` takes `source` through, if any, and its inputs before them.
    fn by<'g>(
        &self,
        graph: &'g Graph,
        source: Value,
        linear: &Linear,
    ) -> (Option<&'g [Scaling]>, &[f32]) {
        match scaled(graph, source) {
            Some((scalings, raw)) => (Some(scalings), &self.unscaled[raw.0]),
            None => (None, self.samples.of(linear)),
        }
    }
}

struct Lowering<'g> {
    graph: &'g Graph,
    seen: Seen<'g>,
    trees: Trees,
    weights: &'g mut Weights,
}

pub fn narrow<T: TryFrom<usize>>(size: usize) -> Result<T> {
    T::try_from(size)
        .ok()
        .with_context(|| format!("a size of {size} is more than the runtime takes"))
}

/// The scalings that make `value`, and what they are applied to.
fn scaled(graph: &Graph, value: Value) -> Option<(&[Scaling], Value)> {
    let Node { operation: Operation::Rescale(scalings), sources, .. } = graph.maker(value)? else {
        return None;
    };
    Some((scalings, sources[0]))
}

impl Lowering<'_> {
    fn matrix(&mut self, linear: &Linear) -> Result<Matrix> {
        matrix::quantise(linear, None, self.seen.samples.of(linear), None, self.weights)
    }

    fn halves(&mut self, values: impl Iterator<Item = f32>) -> Result<u32> {
        let mut halves: Vec<f16> = values.map(f16::from_f32).collect();
        ensure!(
            halves.iter().all(|half| half.is_finite()),
            "a weight is too large for half precision"
        );
        halves.resize(halves.len().next_multiple_of(LINE), f16::ZERO);
        self.weights.push_lines(&halves)
    }

    fn op(&mut self, node: &Node, target: Value) -> Result<Op> {
        let (source, whole) = (node.sources[0], self.graph.width(node.sources[0]));
        Ok(match &node.operation {
            Operation::Rescale(_) | Operation::Slice { .. } => {
                bail!("a graph cannot end in scaling or a slice")
            }
            Operation::Convolve(_) | Operation::Pool { .. } => bail!("images are lowered apart"),
            &Operation::Add(activation) => Op::Add(ops::Add {
                width: narrow(whole)?,
                two: node.sources.len() == 2,
                activation,
            }),
            &Operation::Transpose { rows, columns } => Op::Transpose(ops::Transpose {
                count: narrow(whole / (rows * columns))?,
                rows: narrow(rows)?,
                columns: narrow(columns)?,
            }),
            Operation::Dense(linear, activation) => {
                let (scalings, samples) = self.seen.by(self.graph, source, linear);
                let next_weights = Pair::find(self.graph, target).map(|it| &it.output.weights[..]);
                let matrix =
                    matrix::quantise(linear, scalings, samples, next_weights, self.weights)?;
                Op::Dense(ops::Dense {
                    count: narrow(whole / linear.inputs())?,
                    matrix,
                    activation: *activation,
                })
            }
            Operation::Forest(parts) => forest::quantise(
                parts,
                narrow(whole / parts[0].ensemble.inputs())?,
                self.trees,
                self.weights,
            )?,
            Operation::Recurrent(layer) => Op::Recurrent(ops::Recurrent {
                steps: narrow(layer.steps)?,
                sequences: narrow(whole / (layer.steps * layer.inputs()))?,
                inputs: narrow(layer.inputs())?,
                units: narrow(layer.units())?,
                cell: match &layer.cell {
                    Cell::Gru { gates, candidate } => ops::Cell::Gru {
                        gates: self.matrix(gates)?,
                        candidate: self.matrix(candidate)?,
                    },
                    Cell::Lstm(gates) => ops::Cell::Lstm(self.matrix(gates)?),
                    Cell::GruResetAfter { gates, input, state } => ops::Cell::GruResetAfter {
                        gates: self.matrix(gates)?,
                        input: self.matrix(input)?,
                        state: self.matrix(state)?,
                    },
                },
                readout: match &layer.readout {
                    Readout::Last => ops::Readout::Last,
                    Readout::Every => ops::Readout::Every,
                    Readout::Attended { hidden, score } => ops::Readout::Attended {
                        hidden: self.matrix(hidden)?,
                        score: self.matrix(score)?,
                    },
                },
            }),
            Operation::Mix { adjacency, width } => {
                let nodes = adjacency.len().isqrt();
                let edge = |at: usize| {
                    let (to, from) = (at / (nodes * LINE) * LINE + at % LINE, at / LINE % nodes);
                    adjacency.get(to * nodes + from).copied().unwrap_or(0.0)
                };
                let adjacency = self.halves((0..nodes * nodes.next_multiple_of(LINE)).map(edge))?;
                Op::Mix(ops::Mix {
                    count: narrow(whole / (nodes * width))?,
                    nodes: narrow(nodes)?,
                    width: narrow(*width)?,
                    adjacency,
                })
            }
            Operation::Attention(layer) => Op::Attention(ops::Attention {
                count: narrow(whole / (layer.tokens * layer.merge.outputs()))?,
                tokens: narrow(layer.tokens)?,
                heads: narrow(layer.heads)?,
                project: self.matrix(&layer.project)?,
                merge: self.matrix(&layer.merge)?,
            }),
            &Operation::Softmax(width) => {
                Op::Softmax(ops::Softmax { count: narrow(whole / width)?, width: narrow(width)? })
            }
            &Operation::Join([left, right]) => Op::Join(ops::Join {
                count: narrow(whole / left)?,
                widths: [narrow(left)?, narrow(right)?],
            }),
            Operation::Multiply => Op::Multiply(ops::Multiply { width: narrow(whole)? }),
            Operation::Blend { weights, constant } => {
                // The largest weight becomes 16,384, which leaves the most room below it.
                let scale =
                    weights.iter().fold(1e-20, |most, weight| weight.abs().max(most)) / 16_384.0;
                Op::Blend(ops::Blend {
                    width: narrow(whole)?,
                    weights: self.halves(weights.iter().map(|weight| weight / scale))?,
                    scale,
                    constant: (!constant.is_empty())
                        .then(|| self.weights.push(constant))
                        .transpose()?,
                })
            }
        })
    }
}

/// The operators of `graph`. Slices need none, and scaling is folded into the layer that follows.
pub fn graph(
    graph: &Graph,
    calibration: &[f32],
    trees: Trees,
    weights: &mut Weights,
) -> Result<Vec<Lowered>> {
    let unscaled = vec![Vec::new(); graph.nodes.len()];
    let mut seen = Seen { samples: Samples::default(), unscaled };
    let mut images = Images::new(graph, calibration.len() / graph.inputs);
    // Trees need no calibration, and nothing follows them.
    if !matches!(graph.nodes[..], [Node { operation: Operation::Forest(_), .. }]) {
        let raw: std::collections::BTreeSet<Value> =
            (1..=graph.nodes.len()).filter_map(|at| Some(scaled(graph, Value(at))?.1)).collect();
        for row in calibration.chunks_exact(graph.inputs) {
            let values = graph.trace(row, &mut seen.samples);
            images.observe(&values);
            raw.iter().for_each(|raw| seen.unscaled[raw.0].extend(&values[raw.0]));
        }
    }
    let (mut lowering, mut lowered) = (Lowering { graph, seen, trees, weights }, Vec::new());
    let mut nodes = graph.nodes.iter().zip((1..).map(Value));
    while let Some((node, target)) = nodes.next() {
        let raw = |&source: &Value| match (scaled(graph, source), &node.operation) {
            (None, _) => Ok(source),
            (Some((_, raw)), Operation::Dense(..)) => Ok(raw),
            _ => bail!("scaling must lead into a dense layer"),
        };
        let sources = node.sources.iter().map(raw).collect::<Result<_>>()?;
        if matches!(node.operation, Operation::Convolve(_) | Operation::Pool { .. }) {
            images.lower(target, &mut lowered, lowering.weights)?;
        } else if let Some(pair) = Pair::find(graph, target)
            && pair.can_fuse(&lowering.seen.samples)
            && let Some((_, target)) = nodes.next()
        {
            let (scalings, samples) = lowering.seen.by(graph, node.sources[0], pair.hidden);
            let op = Op::Perceptron(pair.quantise(scalings, samples, lowering.weights)?);
            lowered.push(Lowered { op, sources, target });
        } else if target == graph.output()
            || !matches!(node.operation, Operation::Rescale(_) | Operation::Slice { .. })
        {
            lowered.push(Lowered { op: lowering.op(node, target)?, sources, target });
        }
    }
    Ok(lowered)
}
