//! After very few steps a network's logits are still mostly its random initial ones, and score worse
//! than the class frequencies. This interpolates such logits towards the frequencies' logarithms.

use crate::graph::{Graph, Operation};
use crate::learn::acceptance::{FlightRule, compute_frequencies};
use crate::learn::study::Examples;
use crate::terminal::log_line;
use anyhow::Result;
use offblock_airport::{Level, Task};

/// Held-out examples that are evaluated in floating point.
const MAX_ROW_COUNT: usize = 500;
/// The accepted ratio of the network's held-out log loss to that of the class frequencies.
const MAX_LOSS_RATIO: f64 = 1.05;
/// The weights of the network's own logits that are tried, in order.
const LOGIT_WEIGHTS: [f32; 4] = [1.0, 0.5, 0.25, 0.125];

/// Scales the logits of `graph` by the first of [`LOGIT_WEIGHTS`] that meets [`MAX_LOSS_RATIO`].
/// If none does, `graph` is unchanged.
pub fn shrink_undertrained(graph: &mut Graph, examples: &Examples) -> Result<()> {
    let held_out = examples.select_held_out(Task::Levels, MAX_ROW_COUNT)?;
    let frequencies = compute_frequencies(&examples.flights);
    let rule = FlightRule::ClassFrequencies(frequencies);
    let probabilities = graph.evaluate(&held_out.rows);
    let is_accepted = |&weight: &f32| {
        let interpolate = |row: &[f32]| {
            let scores: [f32; Level::COUNT] = std::array::from_fn(|level| {
                row[level].powf(weight) * frequencies[level].powf(1.0 - weight)
            });
            scores.map(|score| score / scores.iter().sum::<f32>())
        };
        let outputs = Vec::from_iter(probabilities.chunks(Level::COUNT).flat_map(interpolate));
        let losses = held_out.compute_losses(&rule, &outputs);
        losses.mean(|model, rule| model - MAX_LOSS_RATIO * rule) <= 0.0
    };
    if let Some(weight) = LOGIT_WEIGHTS.into_iter().find(is_accepted)
        && weight < 1.0
        && let [.., head_node, _softmax] = &mut graph.nodes[..]
        && let Operation::Dense(head, _) = &mut head_node.operation
    {
        log_line!(
            "the network is undertrained, so its logits get a weight of {weight} and the class \
             frequencies the rest: raise `steps` in the recipe's [dcnn] table"
        );
        head.weights.iter_mut().for_each(|head_weight| *head_weight *= weight);
        for (bias, frequency) in head.bias.iter_mut().zip(frequencies) {
            *bias = weight * *bias + (1.0 - weight) * frequency.ln();
        }
    }
    Ok(())
}
