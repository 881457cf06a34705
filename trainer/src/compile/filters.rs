//! Quantises a convolution's weights to 8 bits.
//!
//! Neighbouring pixels are much alike, so the error of rounding one weight can be taken back by
//! rounding the later ones the other way, and what remains by the bias. [`Moments`] says how.

use super::weights::Weights;
use crate::graph::Convolution;
use anyhow::{Result, ensure};
use offblock_runtime::format::LINE;
use offblock_runtime::ops::MAX_WEIGHT_SUM;

/// Inputs whose errors are traded against one another. It bounds the time and memory of a layer.
const BLOCK: usize = 288;
/// Windows that each layer is shown, at most, in all.
const WINDOWS: usize = 2048;
/// The share by which each input is taken to vary on its own, beyond what calibration showed.
const DAMPING: f64 = 0.02;

/// For each block of a window's values followed by a constant 1, the sums of the products of each
/// two. Row `i` of a block's triangle holds its products with values 0 to `i`.
pub struct Moments {
    blocks: Vec<Vec<Vec<f64>>>,
    /// The share of the windows that is taken, and what is owed of the next.
    share: f64,
    owed: f64,
}

impl Moments {
    /// For a layer that calibration will slide over `places` places in all.
    pub fn new(layer: &Convolution, places: usize) -> Self {
        let inputs = layer.linear.inputs();
        let triangle = |start: usize| {
            Vec::from_iter((0..=BLOCK.min(inputs - start)).map(|row| vec![0.0; row + 1]))
        };
        let share = (WINDOWS as f64 / places as f64).min(1.0);
        Self { blocks: (0..inputs).step_by(BLOCK).map(triangle).collect(), share, owed: 0.0 }
    }

    pub fn observe(&mut self, layer: &Convolution, images: &[f32]) {
        let padding = vec![0.0; layer.image.channels];
        for patch in layer.window.patches(layer.image, images) {
            // Steps of the golden ratio fall evenly on every part of the image.
            self.owed = (self.owed + 0.618_033_988_749_895).fract();
            if self.owed >= self.share {
                continue;
            }
            let values = patch.flat_map(|pixel| pixel.unwrap_or(&padding));
            let values =
                Vec::from_iter(values.map(|&x| if x.is_finite() { x.into() } else { 0.0 }));
            for (block, values) in self.blocks.iter_mut().zip(values.chunks(BLOCK)) {
                let values: Vec<f64> = [values, &[1.0]].concat();
                for (row, x) in block.iter_mut().zip(&values).filter(|&(_, &x)| x != 0.0) {
                    row.iter_mut().zip(&values).for_each(|(sum, y)| *sum += x * y);
                }
            }
        }
    }

    /// For each block, row `i` says how much of each earlier value's error value `i` can take back.
    /// This is Gaussian elimination from the last row up.
    fn remedies(mut self) -> Vec<Vec<Vec<f64>>> {
        for block in &mut self.blocks {
            let inputs = block.len() - 1;
            (0..inputs).for_each(|at| block[at][at] *= 1.0 + DAMPING);
            for last in (0..=inputs).rev() {
                let (earlier, [row, ..]) = block.split_at_mut(last) else { continue };
                let pivot = row[last].max(f64::MIN_POSITIVE);
                for (other, &shared) in earlier.iter_mut().zip(&*row) {
                    let part = shared / pivot;
                    other.iter_mut().zip(&*row).for_each(|(sum, x)| *sum -= part * x);
                }
                row.iter_mut().for_each(|x| *x /= pivot);
            }
        }
        self.blocks
    }
}

/// One output's `weights` as multiples of each input's `step`, and what to add to its bias.
fn round(weights: &[f64], steps: &[f64], remedies: &[Vec<Vec<f64>>]) -> (Vec<i8>, f64) {
    let (mut rounded, mut bias) = (Vec::new(), 0.0);
    for ((weights, steps), block) in weights.chunks(BLOCK).zip(steps.chunks(BLOCK)).zip(remedies) {
        let mut errors = Vec::new();
        let owed = |errors: &[f64]| -> f64 {
            errors.iter().zip(&block[errors.len()]).map(|(error, share)| error * share).sum()
        };
        for (weight, step) in weights.iter().zip(steps) {
            // A weight moves by two steps at most, in case calibration was misleading.
            let shift = (owed(&errors) / step).clamp(-2.0, 2.0);
            let whole = (weight / step - shift).round().clamp(-127.0, 127.0);
            rounded.push(whole as i8);
            errors.push(whole * step - weight);
        }
        bias -= owed(&errors);
    }
    (rounded, bias)
}

/// The integer steps in one unit of each channel of a convolution's images.
pub struct Gains<'a> {
    pub source: &'a [f64],
    pub residual: Option<&'a [f64]>,
    /// All 1 for a result that is not rounded.
    pub result: &'a [f64],
}

/// Lays down the panels of `layer`, and returns where they start.
pub fn quantise(
    layer: &Convolution,
    moments: Moments,
    gains: Gains,
    weights: &mut Weights,
) -> Result<u32> {
    let (linear, channels) = (&layer.linear, layer.image.channels);
    ensure!(linear.is_finite(), "a weight is not finite");
    let (remedies, quads) = (moments.remedies(), channels.div_ceil(4));
    let panel_lines = 3 + linear.inputs() / channels * quads;
    let mut panels = vec![[[0i8; 4]; LINE]; linear.outputs().div_ceil(LINE) * panel_lines];
    for output in 0..linear.outputs() {
        let column = linear.weights.iter().skip(output).step_by(linear.outputs());
        let column: Vec<f64> = column.map(|&weight| weight.into()).collect();
        let input_gains = gains.source.iter().cycle().take(column.len());
        let sizes =
            column.iter().zip(input_gains.clone()).map(|(weight, gain)| weight.abs() / gain);
        let mut scale = sizes.fold(1e-30, f64::max) / 127.0;
        let (rounded, shift) = loop {
            let steps = Vec::from_iter(input_gains.clone().map(|gain| gain * scale));
            let (rounded, shift) = round(&column, &steps, &remedies);
            let sum: u64 = rounded.iter().map(|weight| u64::from(weight.unsigned_abs())).sum();
            if sum <= MAX_WEIGHT_SUM.into() {
                break (rounded, shift);
            }
            scale *= 1.01 * sum as f64 / f64::from(MAX_WEIGHT_SUM);
        };

        let (panel, lane) = (&mut panels[output / LINE * panel_lines..], output % LINE);
        let residual = gains.residual.map_or(0.0, |gains| gains[output].recip());
        for (line, factor) in
            panel.iter_mut().zip([scale, f64::from(linear.bias[output]) + shift, residual])
        {
            line[lane] = bytemuck::cast((factor * gains.result[output]) as f32);
        }
        for (input, weight) in rounded.into_iter().enumerate() {
            let (tap, channel) = (input / channels, input % channels);
            panel[3 + tap * quads + channel / 4][lane][super::matrix::BYTE_OF[channel % 4]] =
                weight;
        }
    }
    weights.push_lines(&panels)
}
