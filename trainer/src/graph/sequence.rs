//! The layers that look along a sequence or across a set, and what each means in floating point.

use super::Activation::{Identity, Sigmoid, Tanh};
use super::evaluate::{activate, softmax};
use super::{Linear, Samples};
use serde::{Deserialize, Serialize};

/// A recurrent unit. Each layer takes a step's input followed by the state; gates are in ONNX's order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Cell {
    /// A GRU whose reset gate is applied before the candidate's layer.
    Gru {
        /// To the update gates, then the reset gates.
        gates: Linear,
        /// To the candidate state.
        candidate: Linear,
    },
    /// An LSTM: to the input, output and forget gates, then the candidates.
    Lstm(Linear),
    /// A GRU as PyTorch has it, and ONNX with `linear_before_reset = 1`: the candidate is
    /// `tanh(input(x) + reset * state(h))`.
    GruResetAfter {
        /// To the update gates, then the reset gates.
        gates: Linear,
        /// From the step's input alone to the candidate.
        input: Linear,
        /// From the state alone to the candidate.
        state: Linear,
    },
}

/// What a recurrent layer gives for a sequence.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Readout {
    /// Its last state.
    Last,
    /// Its state after each step, laid out as the inputs are.
    Every,
    /// The mean of its states, weighted by the softmax of `score(tanh(hidden(state)))`.
    Attended {
        /// The scorer's first layer.
        hidden: Linear,
        /// Its second, with one output.
        score: Linear,
    },
}

/// A recurrent layer. Its source holds, for each step in turn, an input for each sequence.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recurrent {
    /// Steps in a sequence.
    pub steps: usize,
    /// The unit.
    pub cell: Cell,
    /// The result.
    pub readout: Readout,
}

fn has_shape(linear: &Linear, inputs: usize, outputs: usize) -> bool {
    linear.whole_inputs() == Some(inputs) && linear.outputs() == outputs
}

impl Recurrent {
    /// Values in the state.
    pub fn units(&self) -> usize {
        match &self.cell {
            Cell::Gru { candidate, .. } | Cell::GruResetAfter { state: candidate, .. } => {
                candidate.outputs()
            }
            Cell::Lstm(gates) => gates.outputs() / 4,
        }
    }

    /// Values in a step's input.
    pub fn inputs(&self) -> usize {
        let (Cell::Gru { gates, .. } | Cell::GruResetAfter { gates, .. } | Cell::Lstm(gates)) =
            &self.cell;
        gates.whole_inputs().unwrap_or(0).saturating_sub(self.units())
    }

    pub(super) fn width(&self, source: usize) -> Option<usize> {
        let (units, sequence) = (self.units(), self.steps.checked_mul(self.inputs())?);
        let joined = self.inputs() + units;
        let cell_fits = match &self.cell {
            Cell::Gru { gates, candidate } => {
                has_shape(gates, joined, 2 * units) && has_shape(candidate, joined, units)
            }
            Cell::Lstm(gates) => has_shape(gates, joined, 4 * units),
            Cell::GruResetAfter { gates, input, state } => {
                has_shape(gates, joined, 2 * units)
                    && has_shape(input, self.inputs(), units)
                    && has_shape(state, units, units)
            }
        };
        let (states, readout_fits) = match &self.readout {
            Readout::Last => (1, true),
            Readout::Every => (self.steps, true),
            Readout::Attended { hidden, score } => (
                1,
                has_shape(hidden, units, hidden.outputs()) && has_shape(score, hidden.outputs(), 1),
            ),
        };
        (cell_fits && readout_fits && source.checked_rem(sequence)? == 0)
            .then(|| source / sequence * states * units)
    }

    /// The states of one sequence after each of its `inputs`.
    fn states<'g, 'x>(
        &'g self,
        inputs: impl Iterator<Item = &'x [f32]>,
        samples: &mut Samples<'g>,
    ) -> Vec<Vec<f32>> {
        let units = self.units();
        let (mut state, mut cells) = (vec![0.0; units], vec![0.0; units]);
        let step = |input: &[f32]| {
            match &self.cell {
                Cell::Gru { gates, candidate } => {
                    let gates = samples.apply(gates, Sigmoid, &[input, &state].concat());
                    let reset: Vec<f32> = state
                        .iter()
                        .zip(&gates[units..])
                        .map(|(state, reset)| state * reset)
                        .collect();
                    let fresh = samples.apply(candidate, Tanh, &[input, &reset].concat());
                    update(&mut state, &gates, &fresh);
                }
                Cell::GruResetAfter { gates, input: from_input, state: from_state } => {
                    let gates = samples.apply(gates, Sigmoid, &[input, &state].concat());
                    let kept = samples.apply(from_state, Identity, &state);
                    let mut fresh = samples.apply(from_input, Identity, input);
                    for at in 0..units {
                        fresh[at] = (fresh[at] + gates[units + at] * kept[at]).tanh();
                    }
                    update(&mut state, &gates, &fresh);
                }
                Cell::Lstm(gates) => {
                    let gates = samples.apply(gates, Identity, &[input, &state].concat());
                    for at in 0..units {
                        let [input, output, forget] =
                            [0, 1, 2].map(|gate| activate(Sigmoid, gates[gate * units + at]));
                        cells[at] = forget * cells[at] + input * gates[3 * units + at].tanh();
                        state[at] = output * cells[at].tanh();
                    }
                }
            }
            state.clone()
        };
        inputs.map(step).collect()
    }

    pub(super) fn apply<'g>(&'g self, source: &[f32], samples: &mut Samples<'g>) -> Vec<f32> {
        let sequences = source.len() / (self.steps * self.inputs());
        let inputs = |sequence| source.chunks(self.inputs()).skip(sequence).step_by(sequences);
        let all: Vec<Vec<Vec<f32>>> =
            (0..sequences).map(|sequence| self.states(inputs(sequence), samples)).collect();
        let after = |step: usize| all.iter().flat_map(move |states| states[step].clone());
        match &self.readout {
            Readout::Last => after(self.steps - 1).collect(),
            Readout::Every => (0..self.steps).flat_map(after).collect(),
            Readout::Attended { hidden, score } => {
                let attend = |states: &Vec<Vec<f32>>| {
                    let hidden = samples.apply(hidden, Tanh, &states.concat());
                    weighted_mean(
                        &samples.apply(score, Identity, &hidden),
                        states.iter().map(Vec::as_slice),
                    )
                };
                all.iter().flat_map(attend).collect()
            }
        }
    }
}

/// Moves a GRU's state towards its `fresh` candidate, as far as the update gates let it.
fn update(state: &mut [f32], gates: &[f32], fresh: &[f32]) {
    for ((state, gate), fresh) in state.iter_mut().zip(gates).zip(fresh) {
        *state = (1.0 - gate) * fresh + gate * *state;
    }
}

/// The mean of `vectors`, weighted by the softmax of their `scores`.
fn weighted_mean<'x>(scores: &[f32], vectors: impl Iterator<Item = &'x [f32]>) -> Vec<f32> {
    let mut mean = Vec::new();
    for (share, vector) in softmax(scores).into_iter().zip(vectors) {
        mean.resize(vector.len(), 0.0);
        mean.iter_mut().zip(vector).for_each(|(mean, x)| *mean += share * x);
    }
    mean
}

/// Multi-head self-attention among the rows of a table, added to that table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attention {
    /// Rows in a table.
    pub tokens: usize,
    /// Heads, which share a token's values equally.
    pub heads: usize,
    /// From a token to its queries, keys and values. Any scaling of scores is part of the queries.
    pub project: Linear,
    /// From the heads' results back to a token.
    pub merge: Linear,
}

impl Attention {
    /// Values in a table, if the layer is whole.
    pub(super) fn table(&self) -> Option<usize> {
        let width = self.merge.outputs();
        let whole =
            has_shape(&self.project, width, 3 * width) && has_shape(&self.merge, width, width);
        self.tokens.checked_mul(width).filter(|_| whole && width.checked_rem(self.heads) == Some(0))
    }

    pub(super) fn apply<'g>(&'g self, source: &[f32], samples: &mut Samples<'g>) -> Vec<f32> {
        let (width, mut results) = (self.merge.outputs(), Vec::new());
        let size = width / self.heads;
        for table in samples.apply(&self.project, Identity, source).chunks(self.tokens * 3 * width)
        {
            let part =
                |from: usize| table.chunks(3 * width).map(move |token| &token[from..][..size]);
            for token in table.chunks(3 * width) {
                for head in (0..width).step_by(size) {
                    let score = |key: &[f32]| {
                        key.iter().zip(&token[head..]).map(|(key, query)| key * query).sum()
                    };
                    let scores: Vec<f32> = part(width + head).map(score).collect();
                    results.extend(weighted_mean(&scores, part(2 * width + head)));
                }
            }
        }
        samples
            .apply(&self.merge, Identity, &results)
            .iter()
            .zip(source)
            .map(|(attended, x)| x + attended)
            .collect()
    }
}
