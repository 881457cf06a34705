//! Quantises a linear layer to 8-bit weights on 16-bit inputs.
//!
//! Each output has a scale and each input a gain. Lowering a gain rounds that input more coarsely
//! and its weights more finely, so each is set where the two errors balance. Inputs are centred
//! on their mean, so that rounding the weights adds no bias.

use super::weights::Weights;
use crate::graph::{Linear, Scaling};
use anyhow::{Context, Result, ensure};
use offblock_runtime::format::LINE;
use offblock_runtime::ops::Matrix;
use offblock_runtime::ops::matrix::Rounding;

/// How many times further from its centre than in calibration an input can go before it saturates.
pub const HEADROOM: f64 = 8.0;
/// The byte of a word that weighs each of four inputs.
pub const BYTE_OF: [usize; 4] = [0, 2, 1, 3];

/// One input's centre, the gain at which its range just fits 16 bits, and its spread in steps of
/// that gain.
fn range(samples: impl Iterator<Item = f32> + Clone, fill: Option<f32>) -> (f64, f64, f64) {
    let samples = samples.filter(|x| x.is_finite()).map(f64::from);
    let mean = samples.clone().sum::<f64>() / samples.clone().count().max(1) as f64;
    // The runtime rounds a missing input to zero, which stands for the centre.
    let centre = f64::from(fill.unwrap_or(mean as f32));
    let reach = samples.clone().map(|x| (x - centre).abs()).fold(0.0, f64::max);
    let squares = samples.clone().map(|x| (x - centre).powi(2)).sum::<f64>();
    let spread = (squares / samples.count().max(1) as f64).sqrt();
    let reach = if reach > 1e-20 { reach } else { centre.abs().max(1.0) };
    let gain = f64::from(i16::MAX) / (reach * HEADROOM);
    (centre, gain, (spread * gain).max(1.0))
}

/// The share of its highest gain that an input gets. `steps` are its weights at that gain, in units
/// of each output's scale, and `spread` is its spread in steps of that gain.
fn compute_gain_share(steps: impl Iterator<Item = f64>, spread: f64) -> f64 {
    let largest = steps.fold(1e-9, |most, step| step.abs().max(most));
    // The input's largest weight becomes a whole number, which makes a single output exact.
    largest / (largest * spread).sqrt().max(largest - 1e-9).ceil().clamp(1.0, 127.0)
}

/// Chooses between `min_scales` and the scales at which a unit of every output's weights moves the
/// following layer equally. That layer multiplies the outputs by `next_weights`.
///
/// At its minimum scale, an output of little importance can have the largest weight of many inputs.
/// That keeps their gains high, and leaves the important outputs few levels for their weights.
fn choose_scales(
    min_scales: Vec<f64>,
    next_weights: &[f32],
    per_step: &[Vec<f64>],
    gains: &[(f64, f64)],
) -> Vec<f64> {
    let importances = next_weights.iter().map(|weight| f64::from(weight.abs()).max(1e-9));
    let pairs = min_scales.iter().zip(importances.clone());
    let max_unit = pairs.map(|(scale, importance)| scale * importance).fold(0.0, f64::max);
    let equalised = Vec::from_iter(importances.clone().map(|importance| max_unit / importance));
    let estimate_variance = |scales: &[f64]| {
        let mut variance = 0.0;
        for (row, &(_, spread)) in per_step.iter().zip(gains) {
            let steps = row.iter().zip(scales).map(|(weight, scale)| weight / scale);
            let share = compute_gain_share(steps.clone(), spread);
            for ((step, scale), importance) in steps.zip(scales).zip(importances.clone()) {
                let weight_error = (step - (step / share).round() * share) * spread;
                let input_variance = (step / share).powi(2) / 12.0;
                variance += (scale * importance).powi(2) * (weight_error.powi(2) + input_variance);
            }
        }
        variance
    };
    // The estimate ignores the activation's slope, so only a clear gain counts.
    let is_better = 4.0 * estimate_variance(&equalised) < estimate_variance(&min_scales);
    if is_better { equalised } else { min_scales }
}

/// Lays down `linear`, with any `scalings` of its inputs folded in. `samples` are packed vectors
/// of its inputs before those scalings. If its outputs lead only into a layer with a single output,
/// `next_weights` are that layer's.
pub fn quantise(
    linear: &Linear,
    scalings: Option<&[Scaling]>,
    samples: &[f32],
    next_weights: Option<&[f32]>,
    weights: &mut Weights,
) -> Result<Matrix> {
    let (inputs, outputs) = (linear.inputs(), linear.outputs());
    let narrow = |count| u16::try_from(count).context("a layer is wider than 65,535");
    let (narrow_inputs, narrow_outputs) = (narrow(inputs)?, narrow(outputs)?);
    ensure!(linear.is_finite(), "a weight is not finite");

    let mut rounding =
        vec![Rounding { centre: [0.0; LINE], gain: [0.0; LINE] }; inputs.div_ceil(LINE)];
    let mut bias: Vec<f64> = linear.bias.iter().map(|&bias| bias.into()).collect();
    // What one step of each input adds to each output, at the input's highest gain.
    let (mut per_step, mut gains) = (Vec::new(), Vec::new());
    for (input, row) in linear.weights.chunks(outputs).enumerate() {
        let scaling = scalings.map(|scalings| scalings[input % scalings.len()]);
        let column = samples.iter().copied().skip(input).step_by(inputs);
        let (centre, gain, spread) = range(column, scaling.map(|scaling| scaling.fill));
        let (factor, offset) =
            scaling.map_or((1.0, 0.0), |by| (by.gain.into(), f64::from(by.offset)));
        for (bias, &weight) in bias.iter_mut().zip(row) {
            *bias += f64::from(weight) * (centre * factor + offset);
        }
        per_step
            .push(row.iter().map(|&weight| f64::from(weight) * factor / gain).collect::<Vec<_>>());
        rounding[input / LINE].centre[input % LINE] = centre as f32;
        gains.push((gain, spread));
    }
    let largest =
        |output: usize| per_step.iter().map(|row| row[output].abs()).fold(1e-30, f64::max);
    let mut scales: Vec<f64> = (0..outputs).map(|output| largest(output) / 127.0).collect();
    if let Some(next_weights) = next_weights {
        scales = choose_scales(scales, next_weights, &per_step, &gains);
    }

    let panel_lines = 2 + inputs.div_ceil(4);
    let mut panels = vec![[[0i8; 4]; LINE]; outputs.div_ceil(LINE) * panel_lines];
    for (output, (&scale, &bias)) in scales.iter().zip(&bias).enumerate() {
        let panel = output / LINE * panel_lines;
        panels[panel][output % LINE] = bytemuck::cast(scale as f32);
        panels[panel + 1][output % LINE] = bytemuck::cast(bias as f32);
    }
    for (input, row) in per_step.iter().enumerate() {
        let steps = row.iter().zip(&scales).map(|(weight, scale)| weight / scale);
        let (gain, spread) = gains[input];
        let used = compute_gain_share(steps.clone(), spread);
        rounding[input / LINE].gain[input % LINE] = (gain * used) as f32;
        for (output, step) in steps.enumerate() {
            let word = &mut panels[output / LINE * panel_lines + 2 + input / 4][output % LINE];
            word[BYTE_OF[input % 4]] = (step / used).round() as i8;
        }
    }
    let at = weights.push_lines(&rounding)?;
    weights.push(&panels)?;
    Ok(Matrix { inputs: narrow_inputs, outputs: narrow_outputs, at })
}

#[cfg(test)]
mod tests {
    use crate::compile::{Labels, Program};
    use crate::graph::{Activation, Graph, Linear, Operation, Value};
    use crate::score::Pairs;

    #[test]
    fn an_unimportant_unit_does_not_take_the_precision_of_an_important_one() {
        // The first unit carries input 0, which has one outlier, and a little of the other inputs.
        let weights = vec![0.1, 0.0, 0.011, 1.0, -0.017, 1.0, 0.013, -1.0];
        let hidden = Linear { weights, bias: vec![0.0; 2] };
        let output = Linear { weights: vec![100.0, 0.01], bias: vec![0.0] };
        let mut graph = Graph::new(4);
        let hidden = graph.push(Operation::Dense(hidden, Activation::Sigmoid), &[Value::INPUT]);
        graph.push(Operation::Dense(output, Activation::Identity), &[hidden]);
        let mut rows = Vec::from_iter((0..4000).map(|index| (index as f32).powi(2).sin()));
        rows[0] = 60.0;
        let file = Program::compile(&graph, &rows).unwrap().file(&Labels::default()).unwrap();
        let quantised = file.evaluate(&rows).unwrap();
        let pairs = Pairs::from_iter(quantised.into_iter().zip(graph.evaluate(&rows)));
        assert!(pairs.rmse() < 0.01 * pairs.spread(), "{} {}", pairs.rmse(), pairs.spread());
    }
}
