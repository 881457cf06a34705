//! Burn layers that export to the float graph. Their first weights come from our own seeded
//! generator, so a seed gives the same start on any device.

use super::primitives::{affine, lstm_step, product, softmax};
use crate::graph::{self, Linear};
use burn::module::{Module, Param};
use burn::tensor::activation::sigmoid;
use burn::tensor::{Device, Tensor, TensorData};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// Makes parameters.
pub struct Maker {
    pub device: Device,
    random: StdRng,
}

pub fn tensor<const D: usize>(values: Vec<f32>, shape: [usize; D], device: &Device) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values, shape), device)
}

pub fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().expect("a float tensor can be read")
}

impl Maker {
    pub fn new(device: &Device, seed: u64) -> Self {
        Self { device: device.clone(), random: StdRng::seed_from_u64(seed) }
    }

    /// A parameter that starts with these values.
    pub fn given<const D: usize>(&self, values: Vec<f32>, shape: [usize; D]) -> Param<Tensor<D>> {
        Param::from_tensor(tensor(values, shape, &self.device).autodiff())
    }

    /// A parameter drawn evenly from within `reach` of `centre`.
    pub fn uniform<const D: usize>(
        &mut self,
        shape: [usize; D],
        centre: f32,
        reach: f32,
    ) -> Param<Tensor<D>> {
        let drawn = (0..shape.iter().product())
            .map(|_| centre + reach * self.random.random_range(-1.0..1.0));
        let drawn = drawn.collect();
        self.given(drawn, shape)
    }

    /// A layer with Glorot's initial weights.
    pub fn dense(&mut self, inputs: usize, outputs: usize) -> Dense {
        let reach = (6.0 / (inputs + outputs) as f32).sqrt();
        Dense {
            weights: self.uniform([inputs, outputs], 0.0, reach),
            bias: self.uniform([1, outputs], 0.0, 0.0),
        }
    }

    /// A layer that starts by giving nothing, so that what it adds has to be learned.
    pub fn silent(&mut self, inputs: usize, outputs: usize) -> Dense {
        Dense {
            weights: self.uniform([inputs, outputs], 0.0, 0.0),
            bias: self.uniform([1, outputs], 0.0, 0.0),
        }
    }

    /// A layer from one input, which starts by passing it on to the first output, half of it to the
    /// second, and so on.
    pub fn fading(&mut self, outputs: usize) -> Dense {
        let weights = (0..outputs).map(|output| 0.5f32.powi(output as i32)).collect();
        Dense { weights: self.given(weights, [1, outputs]), ..self.silent(1, outputs) }
    }

    pub fn gru(&mut self, inputs: usize, units: usize) -> Cell {
        Cell {
            gates: self.dense(inputs + units, 2 * units),
            candidate: Some(self.dense(inputs + units, units)),
        }
    }

    pub fn lstm(&mut self, inputs: usize, units: usize) -> Cell {
        Cell { gates: self.dense(inputs + units, 4 * units), candidate: None }
    }
}

#[derive(Module, Debug)]
pub struct Dense {
    weights: Param<Tensor<2>>,
    bias: Param<Tensor<2>>,
}

impl Dense {
    /// The product for each packed vector of `x`.
    pub fn forward<const D: usize>(&self, x: Tensor<D>) -> Tensor<2> {
        let weights = self.weights.val();
        let [inputs, _] = weights.dims();
        affine(x.reshape([-1, inputs as i32]), weights, self.bias.val())
    }

    pub fn count_outputs(&self) -> usize {
        self.bias.dims()[1]
    }

    pub fn export(&self) -> Linear {
        Linear { weights: values(self.weights.val()), bias: values(self.bias.val()) }
    }
}

/// A GRU, or without a candidate's layer, an LSTM: as [`graph::Cell`] defines them.
#[derive(Module, Debug)]
pub struct Cell {
    gates: Dense,
    candidate: Option<Dense>,
}

impl Cell {
    /// The states after each step of `x`, which is indexed by step, sequence and input.
    pub fn forward(&self, x: Tensor<3>) -> Vec<Tensor<2>> {
        let [steps, sequences, inputs] = x.dims();
        let units = self.gates.weights.dims()[0] - inputs;
        let mut state = Tensor::<2>::zeros([sequences, units], &x.device());
        let mut cells = state.clone();
        let step = |step| {
            let input = x.clone().narrow(0, step, 1).reshape([sequences, inputs]);
            let gates = self.gates.forward(Tensor::cat(vec![input.clone(), state.clone()], 1));
            let gate = |at: usize| gates.clone().narrow(1, at * units, units);
            [state, cells] = if let Some(candidate) = &self.candidate {
                let fresh = candidate
                    .forward(Tensor::cat(vec![input, sigmoid(gate(1)) * state.clone()], 1))
                    .tanh();
                [fresh.clone() + sigmoid(gate(0)) * (state.clone() - fresh), cells.clone()]
            } else {
                lstm_step(gates.clone(), cells.clone())
            };
            state.clone()
        };
        (0..steps).map(step).collect()
    }

    /// An estimate of the values that back-propagation holds for one step of one sequence.
    pub fn estimate_activation_count(&self) -> usize {
        let [input_count, gate_count] = self.gates.weights.dims();
        4 * (input_count + gate_count)
    }

    pub fn export(&self) -> graph::Cell {
        match &self.candidate {
            Some(candidate) => {
                graph::Cell::Gru { gates: self.gates.export(), candidate: candidate.export() }
            }
            None => graph::Cell::Lstm(self.gates.export()),
        }
    }
}

/// `adjacency · x` for each table of `x`, which is indexed by table, node and value.
pub fn mix(adjacency: Tensor<2>, x: Tensor<3>) -> Tensor<3> {
    let [tables, nodes, width] = x.dims();
    let columns = x.swap_dims(1, 2).reshape([tables * width, nodes]);
    product(columns, adjacency.transpose()).reshape([tables, width, nodes]).swap_dims(1, 2)
}

/// What attention's result is multiplied by. It slows the layer's learning: all airports share a
/// day's attention, so it has few examples and is quick to memorise them.
const DAMPING: f32 = 0.1;

/// Self-attention, as [`graph::Attention`] defines it.
#[derive(Module, Debug)]
pub struct Attention {
    project: Dense,
    merge: Dense,
    heads: usize,
}

impl Attention {
    pub fn new(maker: &mut Maker, width: usize, heads: usize) -> Self {
        Self { project: maker.dense(width, 3 * width), merge: maker.silent(width, width), heads }
    }

    fn query_scale(&self) -> f32 {
        (self.heads as f32 / self.merge.bias.dims()[1] as f32).sqrt()
    }

    /// `x` is indexed by table, token and value.
    pub fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        let [tables, tokens, width] = x.dims();
        let parts = self
            .project
            .forward(x.clone())
            .reshape([tables, tokens, 3 * self.heads, width / self.heads])
            .swap_dims(1, 2);
        let part = |at: usize| parts.clone().narrow(1, at * self.heads, self.heads);
        let shares = softmax(product(part(0) * self.query_scale(), part(1).swap_dims(2, 3)));
        x + self
            .merge
            .forward((product(shares, part(2)) * DAMPING).swap_dims(1, 2))
            .reshape([tables, tokens, width])
    }

    /// An estimate of the values that back-propagation holds for one table of `token_count` tokens.
    pub fn estimate_activation_count(&self, token_count: usize) -> usize {
        let width = self.merge.count_outputs();
        token_count * (6 * self.heads * token_count + 12 * width)
    }

    pub fn export(&self, tokens: usize) -> graph::Attention {
        let (mut project, mut merge) = (self.project.export(), self.merge.export());
        merge.weights.iter_mut().for_each(|weight| *weight *= DAMPING);
        for row in project.weights.chunks_mut(3 * merge.outputs()).chain([&mut project.bias[..]]) {
            row[..merge.outputs()].iter_mut().for_each(|weight| *weight *= self.query_scale());
        }
        graph::Attention { tokens, heads: self.heads, project, merge }
    }
}
