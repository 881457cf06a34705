//! The most work that each operator does for a row, whatever the row holds. The unit is one
//! multiply-add, one split of a tree, or one value read or written.

use super::forest::{Bank, Group, grove};
use super::{Cell, Forest, Grove, Matrix, Op, Readout, Recurrent};

/// What a step costs even if it computes nothing.
const STEP: u64 = 64;
/// What an exponential or a search among thresholds costs.
const FUNCTION: u64 = 16;

fn product(factors: &[u64]) -> u64 {
    factors.iter().fold(1, |product, &factor| product.saturating_mul(factor))
}

/// For one vector, with its rounding and its activation.
fn matrix(Matrix { inputs, outputs, .. }: Matrix) -> u64 {
    u64::from(inputs) + (u64::from(inputs) + FUNCTION) * u64::from(outputs)
}

fn recurrent(layer: &Recurrent) -> u64 {
    let cell = match layer.cell {
        Cell::Gru { gates, candidate } => matrix(gates) + matrix(candidate),
        Cell::Lstm(gates) => matrix(gates),
        Cell::GruResetAfter { gates, input, state } => {
            matrix(gates) + matrix(input) + matrix(state)
        }
    };
    let readout = match layer.readout {
        Readout::Attended { hidden, score } => matrix(hidden) + matrix(score),
        Readout::Last | Readout::Every => 0,
    };
    product(&[layer.steps.into(), layer.sequences.into(), cell + readout])
}

fn forest(forest: &Forest, weights: &[u32]) -> u64 {
    let mut cost = FUNCTION * u64::from(forest.outputs.count);
    for bank in forest.banks.of::<Bank>(weights).unwrap_or_default() {
        cost += FUNCTION * u64::from(bank.columns.count);
        for group in bank.groups.of::<Group>(weights).unwrap_or_default() {
            cost += u64::from(group.trees) * (u64::from(group.splits) + 1);
        }
    }
    // Its trees are checked when the file is loaded, even if no row goes through them.
    cost.saturating_mul(forest.count.max(1).into())
}

fn grove(grove: &Grove, weights: &[u32]) -> u64 {
    // Trails that are walked side by side all take as many steps as the longest.
    let steps = |group: &grove::Group| group.lengths.into_iter().max().map_or(0, u64::from);
    let steps: u64 = grove.groups.of(weights).unwrap_or_default().iter().map(steps).sum();
    let row = grove::ABREAST as u64 * steps
        + grove.keys() as u64
        + FUNCTION * u64::from(grove.outputs.count);
    row.saturating_mul(grove.count.max(1).into())
}

impl Op {
    /// The cost of an operator that has passed its check.
    pub(crate) fn cost(&self, weights: &[u32]) -> u64 {
        let work = match self {
            Self::Dense(op) => product(&[op.count.max(1).into(), matrix(op.matrix)]),
            Self::Perceptron(op) => matrix(op.hidden),
            Self::Forest(op) => forest(op, weights),
            Self::Grove(op) => grove(op, weights),
            Self::Recurrent(op) => recurrent(op),
            Self::Mix(op) => {
                let columns = u64::from(op.count) * u64::from(op.width);
                product(&[columns.max(1), op.nodes.into(), op.nodes.into()])
            }
            Self::Attention(op) => {
                let pair = 2 * u64::from(op.merge.inputs) + FUNCTION * u64::from(op.heads);
                let token = matrix(op.project) + matrix(op.merge) + pair * u64::from(op.tokens);
                product(&[op.count.max(1).into(), op.tokens.into(), token])
            }
            Self::Convolve(op) => product(&[op.result().words(false), 4 * op.quads() + FUNCTION]),
            Self::Pool(op) => {
                let [rows, columns] = op.window.size;
                product(&[op.result().words(false), rows.into(), columns.into()])
            }
            Self::Softmax(_) | Self::Add(_) => FUNCTION * self.shape().target,
            Self::Join(_)
            | Self::Blend(_)
            | Self::Multiply(_)
            | Self::Round(_)
            | Self::Transpose(_) => 0,
        };
        let shape = self.shape();
        work.saturating_add(STEP + shape.sources[0] + shape.sources[1] + shape.target)
    }
}
