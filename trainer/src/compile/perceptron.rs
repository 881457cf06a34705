//! Fuses a small hidden layer and the single output that follows it into one operator.

use super::matrix;
use super::weights::Weights;
use crate::graph::{Activation, Graph, Linear, Node, Operation, Samples, Scaling, Value};
use anyhow::Result;
use offblock_runtime::format::LINE;
use offblock_runtime::math::squash;
use offblock_runtime::ops::Perceptron;

/// The most that its cheaper activation may change the output, as a share of the output's spread.
const TOLERANCE: f64 = 0.005;

/// Two layers that may be fused.
pub struct Pair<'g> {
    pub hidden: &'g Linear,
    pub output: &'g Linear,
    /// The hidden activation is `slope * tanh(slope * x) + 1 - slope`.
    slope: f32,
}

impl<'g> Pair<'g> {
    /// The layer that makes `value` and the next node, if they are a logistic or tanh layer and the
    /// single output that alone reads it.
    pub fn find(graph: &'g Graph, value: Value) -> Option<Self> {
        let [first, second] = graph.nodes.get(value.0 - 1..)?.first_chunk()?;
        let (Operation::Dense(hidden, activation), Operation::Dense(output, Activation::Identity)) =
            (&first.operation, &second.operation)
        else {
            return None;
        };
        let slope = match activation {
            Activation::Sigmoid => 0.5,
            Activation::Tanh => 1.0,
            _ => return None,
        };
        let reads_it = |node: &&Node| node.sources.contains(&value);
        let fits = second.sources == [value]
            && graph.nodes.iter().filter(reads_it).count() == 1
            && second.width == 1
            && first.width == hidden.outputs()
            && output.is_finite();
        fits.then_some(Self { hidden, output, slope })
    }

    /// Whether the operator takes these sizes and, on the `samples`, loses little.
    pub fn can_fuse(&self, samples: &Samples) -> bool {
        self.hidden.outputs() <= Perceptron::MAX_UNITS
            && self.hidden.inputs() <= Perceptron::MAX_INPUTS
            && self.loses_little(samples)
    }

    fn loses_little(&self, samples: &Samples) -> bool {
        let sums = self.hidden.apply(samples.of(self.hidden));
        let outputs = |activate: fn(f32) -> f32| {
            self.output.apply(&Vec::from_iter(sums.iter().map(|sum| activate(self.slope * sum))))
        };
        let pairs = outputs(f32::tanh).into_iter().zip(outputs(squash));
        let pairs: Vec<(f64, f64)> = pairs
            .filter(|(exact, _)| exact.is_finite())
            .map(|(a, b)| (a.into(), b.into()))
            .collect();
        let mean = pairs.iter().map(|(exact, _)| exact).sum::<f64>() / pairs.len() as f64;
        let spread: f64 = pairs.iter().map(|(exact, _)| (exact - mean).powi(2)).sum();
        let error: f64 = pairs.iter().map(|(exact, cheap)| (exact - cheap).powi(2)).sum();
        error < TOLERANCE.powi(2) * spread
    }

    /// Lays down the operator. `scalings` and `samples` are as for [`matrix::quantise`].
    pub fn quantise(
        &self,
        scalings: Option<&[Scaling]>,
        samples: &[f32],
        weights: &mut Weights,
    ) -> Result<Perceptron> {
        let sloped = |values: &[f32]| Vec::from_iter(values.iter().map(|x| x * self.slope));
        let hidden =
            Linear { weights: sloped(&self.hidden.weights), bias: sloped(&self.hidden.bias) };
        let hidden =
            matrix::quantise(&hidden, scalings, samples, Some(&self.output.weights), weights)?;
        let mut shares = sloped(&self.output.weights);
        shares.resize(LINE, 0.0);
        weights.push(&shares)?;
        let lift = (1.0 - self.slope) * self.output.weights.iter().sum::<f32>();
        Ok(Perceptron { hidden, bias: self.output.bias[0] + lift })
    }
}
