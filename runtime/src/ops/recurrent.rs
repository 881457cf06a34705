//! GRU and LSTM layers. The state stays in `f32`, and is rounded to 16 bits only to enter a
//! product. A few sequences run from start to end together, so memory does not grow with their
//! number.

use super::matrix::scratch_vectors;
use super::softmax::softmax;
use super::{Activation, Matrix, Operands, Operator, Shape, copy, paired, take};
use crate::math::{sigmoids, tanhs};
use crate::vector::Vector;
use serde::{Deserialize, Serialize};

/// Sequences that run together.
const TILE: u16 = 8;

/// The kind of recurrent unit. Unless it says otherwise, a matrix takes a step's input
/// followed by the state.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Cell {
    /// A GRU whose reset gate is applied before the candidate's matrix.
    Gru {
        /// To the update gates, then the reset gates.
        gates: Matrix,
        /// To the candidate state.
        candidate: Matrix,
    },
    /// An LSTM. Its matrix gives the input, output and forget gates, then the candidates.
    Lstm(Matrix),
    /// A GRU whose reset gate is applied after the state's own matrix.
    GruResetAfter {
        /// To the update gates, then the reset gates.
        gates: Matrix,
        /// From the step's input alone to the candidate.
        input: Matrix,
        /// From the state alone to the candidate.
        state: Matrix,
    },
}

/// What a recurrent layer gives for a sequence.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Readout {
    /// Its last state.
    Last,
    /// Its state after each step, laid out as the inputs are.
    Every,
    /// The mean of its states, weighted by the softmax of `tanh(state · hidden) · score`.
    Attended {
        /// The scorer's first layer.
        hidden: Matrix,
        /// Its second, with one output.
        score: Matrix,
    },
}

/// A recurrent layer. Its operand holds, for each step in turn, an input for each sequence.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Recurrent {
    /// Steps in a sequence.
    pub steps: u16,
    /// Sequences in one row of the model.
    pub sequences: u16,
    /// Values in a step's input.
    pub inputs: u16,
    /// Values in the state, which starts at zero.
    pub units: u16,
    /// The unit.
    pub cell: Cell,
    /// The result.
    pub readout: Readout,
}

/// The scratch of a tile of sequences.
struct Tile<'a> {
    sequences: usize,
    /// Each one's input and state.
    joined: &'a mut [f32],
    gates: &'a mut [f32],
    /// A GRU's candidates, or an LSTM's cells.
    inner: &'a mut [f32],
    states: &'a mut [f32],
    rounding: &'a mut [u32],
}

/// Keeps the compiler from testing the fields of every variant ahead of a loop. That is harmless,
/// but valgrind reports it in a user's program as a jump on uninitialised memory.
#[inline(always)]
fn unhoisted<T>(choice: &T) -> &T {
    core::hint::black_box(choice)
}

impl Recurrent {
    /// Words of scratch, for one sequence, that hold its states, its scorer's hidden layer and
    /// its scores.
    fn readout_words(&self) -> [u64; 3] {
        let Readout::Attended { hidden, .. } = self.readout else { return [0; 3] };
        [self.units, hidden.outputs, 1].map(|width| u64::from(self.steps) * u64::from(width))
    }

    /// Advances a tile's states by one step, whose inputs start `source`.
    #[inline(always)]
    fn step<V: Vector>(
        &self,
        v: V,
        weights: &[u32],
        source: &[f32],
        tile: &mut Tile,
    ) -> Option<()> {
        let (inputs, units) = (usize::from(self.inputs), usize::from(self.units).max(1));
        let Tile {
            sequences,
            ref mut joined,
            ref mut gates,
            ref mut inner,
            ref mut states,
            ref mut rounding,
        } = *tile;
        let stride = inputs + units;
        for sequence in 0..sequences {
            for at in (0..inputs).step_by(V::LANES) {
                v.store(
                    joined.get_mut(sequence * stride + at..)?,
                    v.load(source.get(sequence * inputs + at..)?),
                );
            }
            for at in (0..units).step_by(V::LANES) {
                v.store(
                    joined.get_mut(sequence * stride + inputs + at..)?,
                    v.load(states.get(sequence * units + at..)?),
                );
            }
        }
        match *unhoisted(&self.cell) {
            Cell::Gru { gates: matrix, .. } | Cell::GruResetAfter { gates: matrix, .. } => {
                matrix.view(weights)?.multiply(v, sequences, joined, gates, rounding)?;
                let (gates, kept) = gates.split_at_mut_checked(sequences * 2 * units)?;
                Activation::Sigmoid.apply(v, gates);
                if let Cell::GruResetAfter { input, state, .. } = *unhoisted(&self.cell) {
                    input.view(weights)?.multiply(v, sequences, source, inner, rounding)?;
                    state.view(weights)?.multiply(v, sequences, states, kept, rounding)?;
                    for (sequence, fresh) in inner.chunks_exact_mut(units).enumerate() {
                        for at in (0..units).step_by(V::LANES) {
                            let reset = v.load(gates.get((2 * sequence + 1) * units + at..)?);
                            let kept = v.mul(reset, v.load(kept.get(sequence * units + at..)?));
                            let fresh = fresh.get_mut(at..)?;
                            v.store(fresh, v.add(v.load(fresh), kept));
                        }
                    }
                } else if let Cell::Gru { candidate, .. } = *unhoisted(&self.cell) {
                    for (joined, gates) in
                        paired(joined.chunks_exact_mut(stride), gates.chunks_exact(2 * units))
                    {
                        for at in (0..units).step_by(V::LANES) {
                            let state = joined.get_mut(inputs + at..)?;
                            v.store(state, v.mul(v.load(state), v.load(gates.get(units + at..)?)));
                        }
                    }
                    candidate.view(weights)?.multiply(v, sequences, joined, inner, rounding)?;
                }
                Activation::Tanh.apply(v, inner);
                for (sequence, states) in states.chunks_exact_mut(units).enumerate() {
                    for at in (0..units).step_by(V::LANES) {
                        let (state, fresh) =
                            (states.get_mut(at..)?, v.load(inner.get(sequence * units + at..)?));
                        let update = v.load(gates.get(sequence * 2 * units + at..)?);
                        v.store(state, v.add(fresh, v.mul(update, v.sub(v.load(state), fresh))));
                    }
                }
            }
            Cell::Lstm(matrix) => {
                matrix.view(weights)?.multiply(v, sequences, joined, gates, rounding)?;
                let each = paired(states.chunks_exact_mut(units), inner.chunks_exact_mut(units));
                for ((states, cells), gates) in paired(each, gates.chunks_exact(4 * units)) {
                    for at in (0..units).step_by(V::LANES) {
                        let mut open = [v.splat(0.0); 3];
                        for (gate, open) in open.iter_mut().enumerate() {
                            *open = v.load(gates.get(gate * units + at..)?);
                        }
                        let ([input, output, forget], cell) =
                            (sigmoids(v, open), cells.get_mut(at..)?);
                        let [fresh] = tanhs(v, [v.load(gates.get(3 * units + at..)?)]);
                        let kept = v.add(v.mul(forget, v.load(cell)), v.mul(input, fresh));
                        v.store(cell, kept);
                        v.store(states.get_mut(at..)?, v.mul(output, tanhs(v, [kept])[0]));
                    }
                }
            }
        }
        Some(())
    }

    /// Runs `sequences` sequences, whose first inputs start `source`, into the start of `target`.
    #[inline(always)]
    fn tile<V: Vector>(
        &self,
        v: V,
        weights: &[u32],
        sequences: usize,
        source: &[f32],
        target: &mut [f32],
        mut scratch: &mut [u32],
    ) -> Option<()> {
        let [steps, all, inputs, units] =
            [self.steps, self.sequences, self.inputs, self.units.max(1)].map(usize::from);
        let [past, hidden, scores] =
            self.readout_words().map(|words| take(&mut scratch, sequences * words as usize));
        let (past, hidden, scores) = (past?, hidden?, scores?);
        let mut tile = Tile {
            sequences,
            joined: take(&mut scratch, sequences * (inputs + units))?,
            gates: take(&mut scratch, sequences * 4 * units)?,
            inner: take(&mut scratch, sequences * units)?,
            states: take(&mut scratch, sequences * units)?,
            rounding: scratch,
        };
        tile.inner.fill(0.0);
        tile.states.fill(0.0);
        for step in 0..steps {
            self.step(v, weights, source.get(step * all * inputs..)?, &mut tile)?;
            match *unhoisted(&self.readout) {
                Readout::Last => {}
                Readout::Every => copy(
                    target.get_mut(step * all * units..)?.get_mut(..sequences * units)?,
                    tile.states,
                )?,
                Readout::Attended { .. } => {
                    for (sequence, state) in tile.states.chunks_exact(units).enumerate() {
                        copy(
                            past.get_mut((sequence * steps + step) * units..)?.get_mut(..units)?,
                            state,
                        )?;
                    }
                }
            }
        }
        let target = target.get_mut(..sequences * units)?;
        match *unhoisted(&self.readout) {
            Readout::Last => copy(target, tile.states)?,
            Readout::Every => {}
            Readout::Attended { hidden: first, score: second } => {
                first.view(weights)?.multiply(v, sequences * steps, past, hidden, tile.rounding)?;
                Activation::Tanh.apply(v, hidden);
                second.view(weights)?.multiply(
                    v,
                    sequences * steps,
                    hidden,
                    scores,
                    tile.rounding,
                )?;
                softmax(v, scores, steps);
                for (sequence, target) in target.chunks_exact_mut(units).enumerate() {
                    for at in (0..units).step_by(V::LANES) {
                        let mut mean = v.splat(0.0);
                        for step in sequence * steps..(sequence + 1) * steps {
                            let state = v.load(past.get(step * units + at..)?);
                            mean = v.add(mean, v.mul(v.splat(*scores.get(step)?), state));
                        }
                        v.store(target.get_mut(at..)?, mean);
                    }
                }
            }
        }
        Some(())
    }
}

impl Operator for Recurrent {
    fn shape(&self) -> Shape {
        let [steps, sequences, inputs, units] =
            [self.steps, self.sequences, self.inputs, self.units].map(u64::from);
        let (Cell::Gru { gates, .. } | Cell::GruResetAfter { gates, .. } | Cell::Lstm(gates)) =
            *unhoisted(&self.cell);
        let (given, widest) = match *unhoisted(&self.readout) {
            Readout::Last => (1, gates.scratch_words()),
            Readout::Every => (steps, gates.scratch_words()),
            Readout::Attended { score, .. } => {
                (1, gates.scratch_words().max(score.scratch_words()))
            }
        };
        let tile = self.sequences.min(TILE);
        let each = inputs + 7 * units + self.readout_words().iter().sum::<u64>();
        Shape {
            sources: [steps * sequences * inputs, 0],
            target: given * sequences * units,
            scratch: u64::from(tile) * each + scratch_vectors(tile.into()) * widest,
        }
    }

    fn check(&self, weights: &[u32]) -> Result<(), &'static str> {
        if [self.steps, self.sequences, self.inputs].contains(&0) {
            return Err("a recurrent layer has no inputs");
        }
        let (units, joined) =
            (u32::from(self.units), u32::from(self.inputs) + u32::from(self.units));
        match *unhoisted(&self.cell) {
            Cell::Gru { gates, candidate } => {
                gates.check_as(joined, 2 * units, weights)?;
                candidate.check_as(joined, units, weights)?;
            }
            Cell::Lstm(gates) => gates.check_as(joined, 4 * units, weights)?,
            Cell::GruResetAfter { gates, input, state } => {
                gates.check_as(joined, 2 * units, weights)?;
                input.check_as(self.inputs.into(), units, weights)?;
                state.check_as(units, units, weights)?;
            }
        }
        let Readout::Attended { hidden, score } = *unhoisted(&self.readout) else { return Ok(()) };
        hidden.check_as(units, hidden.outputs.into(), weights)?;
        score.check_as(hidden.outputs.into(), 1, weights)
    }

    #[inline(always)]
    fn run<V: Vector>(&self, v: V, operands: Operands) -> Option<()> {
        let Operands { weights, sources: [source, _], target, scratch, rows } = operands;
        let [sequences, inputs, units] = [self.sequences, self.inputs, self.units].map(usize::from);
        let (takes, gives) =
            (source.len().checked_div(rows)?.max(1), target.len().checked_div(rows)?.max(1));
        for (source, target) in paired(source.chunks_exact(takes), target.chunks_exact_mut(gives)) {
            for first in (0..sequences).step_by(TILE.into()) {
                let (source, target) =
                    (source.get(first * inputs..)?, target.get_mut(first * units..)?);
                self.tile(
                    v,
                    weights,
                    (sequences - first).min(TILE.into()),
                    source,
                    target,
                    scratch,
                )?;
            }
        }
        Some(())
    }
}
