//! The plainest evaluation of a float graph. It says what each operation means, and shows the
//! compiler the range of each value.

use super::{Activation, Graph, Linear, Operation, Scaling};
use rayon::prelude::*;

pub(super) fn activate(activation: Activation, x: f32) -> f32 {
    match activation {
        Activation::Identity => x,
        Activation::Relu => x.max(0.0),
        Activation::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Activation::Tanh => x.tanh(),
        Activation::Exp => x.exp(),
    }
}

pub(super) fn softmax(scores: &[f32]) -> Vec<f32> {
    let most = scores.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = scores.iter().map(|score| (score - most).exp()).sum();
    scores.iter().map(|score| (score - most).exp() / total).collect()
}

/// Every vector that each linear layer of a graph has been given.
#[derive(Default)]
pub struct Samples<'g>(Vec<(&'g Linear, Vec<f32>)>);

impl<'g> Samples<'g> {
    /// The packed vectors that `linear` was given.
    pub fn of(&self, linear: &Linear) -> &[f32] {
        self.0
            .iter()
            .find(|(known, _)| std::ptr::eq(*known, linear))
            .map_or(&[], |(_, vectors)| vectors)
    }

    pub(super) fn apply(
        &mut self,
        linear: &'g Linear,
        activation: Activation,
        vectors: &[f32],
    ) -> Vec<f32> {
        match self.0.iter_mut().find(|(known, _)| std::ptr::eq(*known, linear)) {
            Some((_, seen)) => seen.extend(vectors),
            None => self.0.push((linear, vectors.to_vec())),
        }
        linear.apply(vectors).into_iter().map(|x| activate(activation, x)).collect()
    }
}

/// Adds `vector · weights` to `sums`. The weights have a row for each value of the vector.
pub(super) fn add_product(sums: &mut [f32], vector: &[f32], weights: &[f32]) {
    for (x, weights) in vector.iter().zip(weights.chunks(sums.len())) {
        sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += x * weight);
    }
}

impl Linear {
    /// The products of packed vectors.
    pub fn apply(&self, vectors: &[f32]) -> Vec<f32> {
        let mut products = self.bias.repeat(vectors.len() / self.inputs());
        let pairs = vectors.chunks(self.inputs()).zip(products.chunks_mut(self.outputs()));
        pairs.for_each(|(vector, product)| add_product(product, vector, &self.weights));
        products
    }
}

impl Scaling {
    /// The prepared input.
    pub fn apply(self, x: f32) -> f32 {
        (if x.is_nan() { self.fill } else { x }) * self.gain + self.offset
    }
}

impl Operation {
    /// The result for one row.
    fn apply<'g>(&'g self, sources: &[&[f32]], samples: &mut Samples<'g>) -> Vec<f32> {
        let first = sources[0];
        match self {
            Self::Rescale(scalings) => {
                first.iter().zip(scalings.iter().cycle()).map(|(&x, by)| by.apply(x)).collect()
            }
            Self::Dense(linear, activation) => samples.apply(linear, *activation, first),
            &Self::Slice { from, width } => first[from..][..width].to_vec(),
            Self::Recurrent(layer) => layer.apply(first, samples),
            Self::Mix { adjacency, width } => {
                let nodes = adjacency.len().isqrt();
                let mix = |table: &[f32]| {
                    Linear { weights: table.to_vec(), bias: vec![0.0; *width] }.apply(adjacency)
                };
                first.chunks(nodes * width).flat_map(mix).collect()
            }
            Self::Attention(layer) => layer.apply(first, samples),
            &Self::Softmax(width) => first.chunks(width).flat_map(softmax).collect(),
            &Self::Join([left, right]) => first
                .chunks(left)
                .zip(sources[1].chunks(right))
                .flat_map(|(a, b)| [a, b].concat())
                .collect(),
            Self::Multiply => first.iter().zip(sources[1]).map(|(x, y)| x * y).collect(),
            &Self::Add(activation) => {
                let sum = |at: usize| sources.iter().map(|source| source[at]).sum();
                (0..first.len()).map(|at| activate(activation, sum(at))).collect()
            }
            Self::Convolve(layer) => layer.apply(first, sources.get(1).copied()),
            &Self::Pool { image, window, pooling } => window.pool(image, pooling, first),
            &Self::Transpose { rows, columns } => first
                .chunks(rows * columns)
                .flat_map(|table| (0..table.len()).map(|at| table[at % rows * columns + at / rows]))
                .collect(),
            Self::Blend { weights, constant } => {
                let second = sources.get(1).copied().unwrap_or(constant);
                first
                    .iter()
                    .zip(weights)
                    .zip(second)
                    .map(|((x, weight), y)| x * weight + y)
                    .collect()
            }
            Self::Forest(parts) => {
                let mut outputs = Vec::new();
                for row in first.chunks(parts[0].ensemble.inputs()) {
                    for part in parts {
                        let base = part.base.map(|at| row[at]).filter(|base| !base.is_nan());
                        outputs.extend(part.ensemble.sums(row).into_iter().map(|sum| {
                            activate(part.ensemble.link, sum as f32 + base.unwrap_or(0.0))
                        }));
                    }
                }
                outputs
            }
        }
    }
}

impl Graph {
    /// Every value for one row. What the linear layers are given is added to `samples`.
    pub fn trace<'g>(&'g self, row: &[f32], samples: &mut Samples<'g>) -> Vec<Vec<f32>> {
        let mut values = vec![row.to_vec()];
        for node in &self.nodes {
            let sources: Vec<&[f32]> = node.sources.iter().map(|at| &values[at.0][..]).collect();
            values.push(node.operation.apply(&sources, samples));
        }
        values
    }

    /// The outputs for rows that lie one after the other.
    pub fn evaluate(&self, rows: &[f32]) -> Vec<f32> {
        let output = |row| self.trace(row, &mut Samples::default()).pop().unwrap_or_default();
        rows.par_chunks(self.inputs).flat_map_iter(output).collect()
    }
}
