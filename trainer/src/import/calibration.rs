//! Gives a range to inputs that barely vary in the calibration rows, such as snowfall in summer.
//!
//! The rows do not show such an input's scale, but the weights do. Its range is taken to be that
//! which moves a layer as far as all the calibration rows move it.

use crate::graph::{Graph, Operation, Samples};
use crate::training::spread;
use anyhow::{Result, ensure};
use rayon::prelude::*;

/// An input is nearly constant if this share of the rows has its median.
const CONSTANT_SHARE: f64 = 0.9;
/// The rows on which the layers' ranges are measured, and those on which an input is varied.
const RANGE_ROW_COUNT: usize = 64;
const PROBE_ROW_COUNT: usize = 2;
/// Amplitudes are searched among the powers of two up to this exponent, and their reciprocals.
const MAX_EXPONENT: i32 = 31;
/// Bounds the work: the groups of inputs that are probed, times the graph's values for one row.
const MAX_PROBED_VALUES: usize = 1 << 18;
const MAX_GROUP_COUNT: usize = 256;

/// Whether `operation` sums several inputs. One that only scales them keeps their own units.
fn mixes_inputs(operation: &Operation) -> bool {
    match operation {
        Operation::Dense(linear, _) => {
            let size = linear.outputs();
            let mut weights = linear.weights.iter().enumerate();
            weights.any(|(index, &weight)| index / size != index % size && weight != 0.0)
        }
        Operation::Convolve(_) | Operation::Recurrent(_) => true,
        _ => false,
    }
}

/// Measures how far a change of the inputs moves a graph's layers.
struct SensitivityProbe<'a> {
    graph: &'a Graph,
    /// The index of each layer's value in a trace, and the widest range among its elements.
    layer_ranges: Vec<(usize, f32)>,
    /// The traces of the rows that are varied.
    traces: Vec<Vec<Vec<f32>>>,
}

impl<'a> SensitivityProbe<'a> {
    fn new(graph: &'a Graph, rows: &[f32]) -> Self {
        let trace_rows = |count| {
            let rows = spread(rows, graph.inputs, count);
            let trace = |row| graph.trace(row, &mut Samples::default());
            Vec::from_iter(rows.chunks(graph.inputs).map(trace))
        };
        let traces = trace_rows(RANGE_ROW_COUNT);
        let mut layer_ranges = Vec::new();
        for (node, value) in graph.nodes.iter().zip(1..).filter(|it| mixes_inputs(&it.0.operation))
        {
            let ranges = (0..node.width).map(|element| {
                let samples = traces.iter().map(|trace| trace[value][element]);
                samples.clone().fold(f32::MIN, f32::max) - samples.fold(f32::MAX, f32::min)
            });
            layer_ranges.push((value, ranges.fold(0.0, f32::max)));
        }
        layer_ranges.retain(|&(_, range)| range > 0.0);
        Self { graph, layer_ranges, traces: trace_rows(PROBE_ROW_COUNT) }
    }

    /// The largest change of any layer, relative to its range, when `inputs` move by `amplitude`.
    fn measure_change(&self, inputs: &[ConstantInput], amplitude: f32) -> f32 {
        let mut change = 0f32;
        for (before, sign) in self.traces.iter().zip([1.0, -1.0].into_iter().cycle()) {
            let row = shift_inputs(&before[0], inputs, sign * amplitude);
            let after = self.graph.trace(&row, &mut Samples::default());
            for &(value, range) in &self.layer_ranges {
                let pairs = before[value].iter().zip(&after[value]);
                change = pairs.map(|(a, b)| (a - b).abs() / range).fold(change, f32::max);
            }
        }
        change
    }

    /// The least power of two at which `inputs` move a layer by half its range, if they have an effect.
    fn find_amplitude(&self, inputs: &[ConstantInput]) -> Option<f32> {
        let measure = |exponent| self.measure_change(inputs, 2f32.powi(exponent));
        // A bounded activation may saturate before the change reaches the range.
        let target = measure(MAX_EXPONENT).min(1.0) / 2.0;
        let exponents = Vec::from_iter(-MAX_EXPONENT..MAX_EXPONENT);
        let index = exponents.partition_point(|&exponent| measure(exponent) < target);
        exponents.get(index).filter(|_| target > 0.0).map(|exponent| 2f32.powi(*exponent))
    }
}

/// An input that is constant or nearly so.
struct ConstantInput {
    index: usize,
    median: f32,
    max_deviation: f32,
}

fn find_constant_input(rows: &[f32], input_count: usize, index: usize) -> Option<ConstantInput> {
    let column = rows[index..].iter().copied().step_by(input_count);
    let mut values = Vec::from_iter(column.filter(|value| value.is_finite()));
    values.sort_unstable_by(f32::total_cmp);
    // An imputed input may be missing in every row.
    let median = values.get(values.len() / 2).copied().unwrap_or(0.0);
    let median_count = values.iter().filter(|&&value| value == median).count();
    let max_deviation = values.iter().map(|value| (value - median).abs()).fold(0.0, f32::max);
    (median_count as f64 >= CONSTANT_SHARE * values.len() as f64).then_some(ConstantInput {
        index,
        median,
        max_deviation,
    })
}

fn shift_inputs(row: &[f32], inputs: &[ConstantInput], shift: f32) -> Vec<f32> {
    let mut row = row.to_vec();
    inputs.iter().for_each(|input| row[input.index] = input.median + shift);
    row
}

/// Calibration rows to add to `rows`, in which the nearly constant inputs of `graph` vary.
pub fn synthesize_rows(graph: &Graph, rows: &[f32]) -> Result<Vec<f32>> {
    let inputs =
        (0..graph.inputs).filter_map(|index| find_constant_input(rows, graph.inputs, index));
    let inputs = Vec::from_iter(inputs);
    if inputs.is_empty() {
        return Ok(Vec::new());
    }
    ensure!(
        inputs.len() < graph.inputs || inputs.iter().any(|input| input.max_deviation > 0.0),
        "all rows of the --calibrate file are equal, so they show no input's range: give typical rows"
    );
    let probe = SensitivityProbe::new(graph, rows);
    let value_count: usize = graph.nodes.iter().map(|node| node.width).sum();
    // A convolution's channels share its weights' 8 bits, so a wide range for one costs the others
    // precision. Its pixels share their channel's range, so they vary together.
    let is_convolutional =
        graph.nodes.iter().any(|it| matches!(it.operation, Operation::Convolve(_)));
    let max_group_count = if is_convolutional { 1 } else { MAX_GROUP_COUNT };
    let margin = if is_convolutional { 0.5 } else { 2.0 };
    let group_count = (MAX_PROBED_VALUES / value_count).clamp(1, max_group_count);
    let groups = inputs.par_chunks(inputs.len().div_ceil(group_count));
    let synthesize = |group: &[ConstantInput]| {
        let amplitude = margin * probe.find_amplitude(group)?;
        let shift = |shift| shift_inputs(&rows[..graph.inputs], group, shift);
        let is_wider = group.iter().any(|input| amplitude > 2.0 * input.max_deviation);
        is_wider.then(|| [shift(amplitude), shift(-amplitude)].concat())
    };
    Ok(groups.filter_map(synthesize).flatten_iter().collect())
}
