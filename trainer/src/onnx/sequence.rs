//! Recurrent layers as ONNX's `GRU` and `LSTM`, and attention in its plain operators.

use super::builder::Attribute::Int;
use super::builder::Builder;
use crate::graph::{Attention, Cell, Linear, Readout, Recurrent};
use std::ops::Range;

/// The weights of some inputs of `layers`, with a row for each of their outputs in turn.
fn by_output(layers: &[&Linear], inputs: Range<usize>) -> Vec<f32> {
    let mut rows = Vec::new();
    for layer in layers {
        for output in 0..layer.outputs() {
            rows.extend(
                inputs.clone().map(|input| layer.weights[input * layer.outputs() + output]),
            );
        }
    }
    rows
}

impl Builder {
    fn shaped(&mut self, x: &str, shape: &[i64]) -> String {
        let shape = self.ints(shape);
        self.node("Reshape", &[x, &shape], [])
    }

    /// `whole` is the length of one row of `x`.
    pub(super) fn recurrent(&mut self, layer: &Recurrent, x: &str, whole: usize) -> String {
        let (steps, inputs, units) = (layer.steps, layer.inputs(), layer.units());
        let sequences = whole / (steps * inputs);
        let stacked;
        let (operator, layers) = match &layer.cell {
            Cell::Gru { gates, candidate } => ("GRU", vec![gates, candidate]),
            Cell::Lstm(gates) => ("LSTM", vec![gates]),
            Cell::GruResetAfter { gates, input, state } => {
                let weights = [&input.weights[..], &state.weights].concat();
                stacked = Linear { weights, bias: input.bias.clone() };
                ("GRU", vec![gates, &stacked])
            }
        };
        let mut bias: Vec<f32> = layers.iter().flat_map(|layer| layer.bias.clone()).collect();
        let gates = bias.len();
        bias.resize(2 * gates, 0.0);
        let mut attributes = vec![("hidden_size", Int(units as i64))];
        if let Cell::GruResetAfter { state, .. } = &layer.cell {
            bias[2 * gates - units..].copy_from_slice(&state.bias);
            attributes.push(("linear_before_reset", Int(1)));
        }
        let input_weights = self.floats(&[1, gates, inputs], &by_output(&layers, 0..inputs));
        let state_weights =
            self.floats(&[1, gates, units], &by_output(&layers, inputs..inputs + units));
        let bias = self.floats(&[1, 2 * gates], &bias);

        let x = self.reshape(x, &[steps, sequences * inputs]);
        let x = self.transpose(&x, &[1, 0, 2]);
        let x = self.shaped(&x, &[steps as i64, -1, inputs as i64]);
        let states = self.node(operator, &[&x, &input_weights, &state_weights, &bias], attributes);
        let by_step = |width: usize| [steps as i64, -1, width as i64];
        match &layer.readout {
            Readout::Last => self.slice(&states, 0, steps - 1, 1),
            Readout::Every => {
                let states = self.shaped(&states, &by_step(sequences * units));
                self.transpose(&states, &[1, 0, 2])
            }
            Readout::Attended { hidden, score } => {
                let states = self.shaped(&states, &by_step(units));
                let states = self.transpose(&states, &[1, 0, 2]);
                let hidden = self.linear(hidden, &states);
                let hidden = self.node("Tanh", &[&hidden], []);
                let scores = self.linear(score, &hidden);
                let scores = self.reshape(&scores, &[1, steps]);
                let shares = self.node("Softmax", &[&scores], [("axis", Int(2))]);
                self.node("MatMul", &[&shares, &states], [])
            }
        }
    }

    pub(super) fn attention(&mut self, layer: &Attention, x: &str) -> String {
        let Attention { tokens, heads, project, merge } = layer;
        let width = merge.outputs();
        let projections = self.linear(project, x);
        let mut part = |index: usize, order: [i64; 4]| {
            let part = self.slice(&projections, 1, index * width, width);
            let part = self.reshape(&part, &[*tokens, *heads, width / heads]);
            self.transpose(&part, &order)
        };
        let (queries, keys, values) =
            (part(0, [0, 2, 1, 3]), part(1, [0, 2, 3, 1]), part(2, [0, 2, 1, 3]));
        let scores = self.node("MatMul", &[&queries, &keys], []);
        let shares = self.node("Softmax", &[&scores], [("axis", Int(3))]);
        let results = self.node("MatMul", &[&shares, &values], []);
        let results = self.transpose(&results, &[0, 2, 1, 3]);
        let (attended, x) = (self.linear(merge, &results), self.reshape(x, &[width]));
        self.node("Add", &[&x, &attended], [])
    }
}
