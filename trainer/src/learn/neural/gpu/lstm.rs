//! The two halves of an LSTM's step as one kernel each way, in place of some forty.
//! A row of gates holds the input, output and forget gates, then the candidates.

use super::kernels::{empty, for_each};
use burn::backend::TensorMetadata;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

/// Where the calling thread's unit has its value of a gate.
#[cube]
fn place(cells: &Tensor<f32>, #[comptime] gate: usize) -> usize {
    let units = cells.shape(1);
    (ABSOLUTE_POS / units * 4 + gate) * units + ABSOLUTE_POS % units
}

#[cube]
fn sigmoid(x: f32) -> f32 {
    1.0f32 / (1.0f32 + (-x).exp())
}

/// Some drivers' own tanh gives NaN far from zero.
#[cube]
fn tanh(x: f32) -> f32 {
    x.clamp(-20.0f32, 20.0f32).tanh()
}

#[cube(launch)]
fn remember_kernel(
    gates: &Tensor<f32>,
    cells: &Tensor<f32>,
    next: &mut Tensor<f32>,
    values: usize,
) {
    if ABSOLUTE_POS < values {
        let fresh = sigmoid(gates[place(cells, 0usize)]) * tanh(gates[place(cells, 3usize)]);
        next[ABSOLUTE_POS] = sigmoid(gates[place(cells, 2usize)]) * cells[ABSOLUTE_POS] + fresh;
    }
}

#[cube(launch)]
fn reveal_kernel(gates: &Tensor<f32>, cells: &Tensor<f32>, state: &mut Tensor<f32>, values: usize) {
    if ABSOLUTE_POS < values {
        state[ABSOLUTE_POS] = sigmoid(gates[place(cells, 1usize)]) * tanh(cells[ABSOLUTE_POS]);
    }
}

#[cube(launch)]
fn gradient_kernel(
    gradient: &Tensor<f32>,
    gates: &Tensor<f32>,
    cells: &Tensor<f32>,
    of_gates: &mut Tensor<f32>,
    of_cells: &mut Tensor<f32>,
    values: usize,
    #[comptime] of_reveal: bool,
) {
    if ABSOLUTE_POS < values {
        let (by, cell) = (gradient[ABSOLUTE_POS], cells[ABSOLUTE_POS]);
        #[unroll]
        for gate in 0..4usize {
            of_gates[place(cells, gate)] = 0.0f32;
        }
        if of_reveal {
            let (output, squashed) = (sigmoid(gates[place(cells, 1usize)]), tanh(cell));
            of_gates[place(cells, 1usize)] = by * squashed * output * (1.0f32 - output);
            of_cells[ABSOLUTE_POS] = by * output * (1.0f32 - squashed * squashed);
        } else {
            let input = sigmoid(gates[place(cells, 0usize)]);
            let forget = sigmoid(gates[place(cells, 2usize)]);
            let fresh = tanh(gates[place(cells, 3usize)]);
            of_gates[place(cells, 0usize)] = by * fresh * input * (1.0f32 - input);
            of_gates[place(cells, 2usize)] = by * cell * forget * (1.0f32 - forget);
            of_gates[place(cells, 3usize)] = by * input * (1.0f32 - fresh * fresh);
            of_cells[ABSOLUTE_POS] = by * forget;
        }
    }
}

/// The cells after a step, or with `REVEAL`, the state that those give. All is contiguous.
pub fn forward<const REVEAL: bool>(gates: CubeTensor, cells: CubeTensor) -> CubeTensor {
    let result = empty(&cells, cells.shape());
    if REVEAL {
        for_each!(1, reveal_kernel, [gates, cells], result)
    } else {
        for_each!(1, remember_kernel, [gates, cells], result)
    }
}

/// The gradients of [`forward`]'s gates and cells.
pub fn backward<const REVEAL: bool>(
    gradient: CubeTensor,
    gates: CubeTensor,
    cells: CubeTensor,
) -> [CubeTensor; 2] {
    let [of_gates, of_cells] = [&gates, &cells].map(|like| empty(like, like.shape()));
    let of_cells =
        for_each!(1, gradient_kernel, [gradient, gates, cells, of_gates.clone()], of_cells, REVEAL);
    [of_gates, of_cells]
}
