//! GRU and LSTM layers, in either direction or both. A backward layer is a forward one that reads
//! its steps in reverse.

use crate::graph::{Cell, Linear, Operation, Readout, Recurrent};
use crate::import::onnx::builder::{Builder, Pieces, fold};
use crate::import::onnx::call::{Call, among};
use crate::import::onnx::tensor::Tensor;
use anyhow::{Result, bail, ensure};
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Gru,
    GruResetAfter,
    Lstm,
}

/// The layer that gives some of the `outputs` of `parts` added together. It takes each part's
/// inputs in turn.
fn joined(parts: &[&Linear], outputs: Range<usize>) -> Linear {
    let rows = parts.iter().flat_map(|part| part.weights.chunks(part.outputs()));
    let bias = outputs.clone().map(|output| parts.iter().map(|part| part.bias[output]).sum());
    Linear {
        weights: rows.flat_map(|row| &row[outputs.clone()]).copied().collect(),
        bias: bias.collect(),
    }
}

impl Unit {
    fn read(call: &Call, directions: usize) -> Result<Self> {
        let (unit, usual) = if call.node.op_type == "LSTM" {
            call.unset("input_forget")?;
            (Self::Lstm, &["Sigmoid", "Tanh", "Tanh"][..])
        } else if call.int("linear_before_reset")?.unwrap_or(0) != 0 {
            (Self::GruResetAfter, &["Sigmoid", "Tanh"][..])
        } else {
            (Self::Gru, &["Sigmoid", "Tanh"][..])
        };
        if let Some(names) = call.words("activations")? {
            let names = Vec::from_iter(names.iter().map(String::as_str));
            among("activations", names, &[usual.repeat(directions)])?;
        }
        let extras = [(5, "initial_h"), (6, "initial_c"), (7, "P")];
        for (at, name) in extras.into_iter().take(if unit == Self::Lstm { 3 } else { 1 }) {
            let zero = call.optional(at)?.is_none_or(|input| input.is_all(0.0));
            let what = if name == "P" { "peepholes" } else { "an initial state" };
            ensure!(zero, "`{name}` ({what}) is supported only as a constant of zeros");
        }
        Ok(unit)
    }

    fn gates(self) -> usize {
        if self == Self::Lstm { 4 } else { 3 }
    }

    /// The cell whose gates are the sums of a layer on the input and one on the state.
    fn cell(self, input: &Linear, state: &Linear) -> Cell {
        let (both, units) = ([input, state], state.inputs());
        let (gates, candidate) = (0..2 * units, 2 * units..3 * units);
        match self {
            Self::Lstm => Cell::Lstm(joined(&both, 0..4 * units)),
            Self::Gru => {
                Cell::Gru { gates: joined(&both, gates), candidate: joined(&both, candidate) }
            }
            Self::GruResetAfter => Cell::GruResetAfter {
                gates: joined(&both, gates),
                input: joined(&[input], candidate.clone()),
                state: joined(&[state], candidate),
            },
        }
    }
}

/// Gives `Y` and `Y_h`. An LSTM's last cells, `Y_c`, are not supported.
pub fn layer(graph: &mut Builder, call: &Call) -> Result<Vec<Tensor>> {
    let backward: &[bool] =
        match &*call.word("direction", &["forward", "reverse", "bidirectional"])? {
            "forward" => &[false],
            "reverse" => &[true],
            _ => &[false, true],
        };
    let (unit, batch_first) = (Unit::read(call, backward.len())?, call.flag("layout", false)?);
    let x = call.input(0)?.permuted(if batch_first { &[0, 1, 2] } else { &[1, 0, 2] })?;
    let (sequences, steps, inputs) = (x.shape[0], x.shape[1], x.shape[2]);
    let whole = call.optional(4)?.is_none_or(|lengths| lengths.is_all(steps as f64));
    ensure!(whole, "`sequence_lens` is not supported: every sequence must have all {steps} steps");

    let weights = [call.constant(1, "W")?, call.constant(2, "R")?];
    let &[_, _, units @ (1..)] = &weights[1].shape[..] else { bail!("`R` has the wrong shape") };
    let (directions, gates) = (backward.len(), unit.gates() * units);
    let biases = call.fixed(3, "B")?;
    ensure!(
        weights[0].shape == [directions, gates, inputs]
            && weights[1].shape == [directions, gates, units]
            && biases.is_none_or(|biases| biases.shape == [directions, 2 * gates])
            && call.int("hidden_size")?.is_none_or(|size| size == units as i64),
        "its weights do not fit its input, `direction` and `hidden_size`"
    );
    let biases = biases.map_or(vec![0.0; directions * 2 * gates], Tensor::floats);

    // Each has the axes: sequence, step, direction, unit.
    let (mut every, mut last) = (Vec::new(), Vec::new());
    for (direction, &backward) in backward.iter().enumerate() {
        let linear = |side: usize| {
            let weights = weights[side].picked(0, &[direction])?.swapped(1, 2)?.floats();
            anyhow::Ok(Linear {
                weights,
                bias: biases[(2 * direction + side) * gates..][..gates].into(),
            })
        };
        let order = Vec::from_iter((0..steps).map(|at| if backward { steps - 1 - at } else { at }));
        let pieces = Pieces::new(&x.picked(1, &order)?.terms, steps * inputs)?;
        let (terms, input) = fold(pieces.by_part(steps), linear(0)?);
        let layer =
            Recurrent { steps, cell: unit.cell(&input, &linear(1)?), readout: Readout::Every };
        let source = graph.arrange(&terms)?;
        let states = graph.push(Operation::Recurrent(Box::new(layer)), &[source])?;
        let states = pieces.results(states, steps, &[sequences, steps, 1, units])?;
        last.push(states.picked(1, &[steps - 1])?);
        every.push(states.picked(1, &order)?);
    }
    let every = Tensor::concat(&every, 2)?;
    let last = Tensor::concat(&last, 2)?.reshaped(&[sequences, directions, units])?;
    if batch_first {
        return Ok(vec![every, last]);
    }
    Ok(vec![every.permuted(&[1, 2, 0, 3])?, last.swapped(0, 1)?])
}
