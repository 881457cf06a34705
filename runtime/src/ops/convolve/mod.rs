//! Convolution of a rounded image. Its integer sums are taken [`direct`]ly, or with fewer products
//! by [`winograd`]'s method. They are the same either way.

mod direct;
mod winograd;

use super::image::{Axis, Canvas, EMPTY};
use super::{Activation, Images, Operands, Operator, PAST_THE_WEIGHTS, Shape, Window};
use crate::format::{LINE, Section};
use crate::vector::{Quad, Vector, quads};
use bytemuck::must_cast_slice;
use serde::{Deserialize, Serialize};

/// The most that the sizes of one output's weights may add up to. No 16-bit inputs can then
/// overflow an `i32`.
pub const MAX_WEIGHT_SUM: u32 = (1 << 16) - 1;

/// `activation(sum * scale + bias + residual * its scale)` for each output at each place.
///
/// The weights are a panel for each 16 outputs: a line of scales, a line of biases, a line of the
/// residual's scales, and a line as in a [`Matrix`](super::Matrix) for each quad under the window.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Convolve {
    /// The first operand, which is rounded.
    pub images: Images,
    /// The pixels that each result is made from.
    pub window: Window,
    /// Channels in the result.
    pub outputs: u16,
    /// Where the panels start, in words.
    pub at: u32,
    /// Applied to each result.
    pub activation: Activation,
    /// Whether the second operand, a rounded image of the result's shape, is added.
    pub residual: bool,
    /// Whether the result is rounded. Its activation must then be the identity or ReLU.
    pub rounded: bool,
}

impl Convolve {
    /// Quads under the window.
    #[inline(always)]
    pub(super) fn quads(&self) -> u64 {
        let [rows, columns] = self.window.size.map(u64::from);
        rows * columns * self.images.quads() as u64
    }

    pub(super) fn result(&self) -> Images {
        self.images.through(self.window, self.outputs)
    }

    #[inline(always)]
    fn panels<'a>(&self, weights: &'a [u32]) -> Option<Panels<'a>> {
        let lines = u32::try_from(3 + self.quads()).ok()?;
        let count = lines.checked_mul(u32::from(self.outputs).div_ceil(LINE as u32))?;
        Some(Section { at: self.at, count }.of(weights)?.chunks_exact((lines as usize).max(1)))
    }

    #[inline(always)]
    fn is_linear_or_relu(&self) -> bool {
        matches!(self.activation, Activation::Identity | Activation::Relu)
    }
}

impl Operator for Convolve {
    fn shape(&self) -> Shape {
        let result = self.result();
        Shape {
            sources: [self.images.words(true), if self.residual { result.words(true) } else { 0 }],
            target: result.words(self.rounded),
            // A panel's weights in 16 bits, and room to align them.
            scratch: (2 * self.quads() + 1) * LINE as u64,
        }
    }

    fn check(&self, weights: &[u32]) -> Result<(), &'static str> {
        if self.result().words(false) == 0 {
            return Err(EMPTY);
        }
        if self.rounded && !self.is_linear_or_relu() {
            return Err("a convolution with this activation cannot round its result");
        }
        for panel in self.panels(weights).ok_or(PAST_THE_WEIGHTS)? {
            let mut sums = [0u32; LINE];
            // A short window is safe with any weights.
            let long = 4 * 128 * self.quads() > MAX_WEIGHT_SUM.into();
            for line in panel.iter().skip(3).filter(|_| long) {
                for (sum, word) in sums.iter_mut().zip(line) {
                    let sizes = word.to_le_bytes().map(|weight| (weight as i8).unsigned_abs());
                    *sum = sum.saturating_add(sizes.into_iter().map(u32::from).sum());
                }
            }
            if sums.iter().any(|&sum| sum > MAX_WEIGHT_SUM) {
                return Err("a convolution's weights could overflow their sum");
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn run<V: Vector>(&self, v: V, operands: Operands) -> Option<()> {
        let Operands { weights, sources: [source, residual], target, scratch, rows } = operands;
        let mut sweep = Sweep {
            axes: self.images.axes(self.window),
            images: rows * usize::from(self.images.count),
            quads: self.images.quads(),
            source: quads(source),
            residual: must_cast_slice(residual),
            canvas: Canvas::new(target, self.outputs, self.rounded),
            floor: if self.activation == Activation::Relu { 0.0 } else { f32::MIN },
            channel: 0,
        };
        if V::BUTTERFLIES && sweep.suits_winograd(self.panels(weights)?) {
            v.run(winograd::Squares(sweep, self.panels(weights)?))?;
        } else {
            for panel in self.panels(weights)? {
                match V::LANES {
                    1 => sweep.panel::<V, 8, 2>(v, panel, scratch),
                    4 => sweep.panel::<V, 2, 2>(v, panel, scratch),
                    8 if sweep.width() > 8 => sweep.panel::<V, 1, 2>(v, panel, scratch),
                    _ => sweep.panel::<V, 1, 1>(v, panel, scratch),
                }?;
                sweep.channel += LINE;
            }
        }
        if !self.is_linear_or_relu() {
            self.activation.apply(v, target);
        }
        Some(())
    }
}

/// A pass over every image for one panel of outputs.
struct Sweep<'a> {
    axes: [Axis; 2],
    images: usize,
    /// Quads in a pixel of the source.
    quads: usize,
    source: &'a [Quad],
    residual: &'a [i16],
    canvas: Canvas<'a>,
    /// The least result.
    floor: f32,
    /// The first of those outputs.
    channel: usize,
}

/// The lines of each panel.
type Panels<'a> = core::slice::ChunksExact<'a, [u32; LINE]>;

/// A panel's scales, biases and residual's scales.
type Factors = [[f32; LINE]; 3];

impl Sweep<'_> {
    /// The outputs of the panel that the result has room for.
    #[inline(always)]
    fn width(&self) -> usize {
        LINE.min(self.canvas.channels - self.channel)
    }

    /// Turns sums into the results of those `pixels` that exist.
    #[inline(always)]
    fn finish<V: Vector, const ROWS: usize, const GROUPS: usize, const VECTORS: usize>(
        &mut self,
        v: V,
        factors: &Factors,
        width: usize,
        sums: &[[[V::Sums; VECTORS]; GROUPS]; ROWS],
        pixels: [Option<usize>; ROWS],
    ) -> Option<()> {
        // The usual case has its own copy, in which the compiler knows every length.
        if self.canvas.rounded && self.canvas.channels.is_multiple_of(LINE) {
            let (lines, panel) = (self.canvas.channels / LINE, self.channel / LINE);
            let mut results = [[[v.splat(0.0); VECTORS]; GROUPS]; ROWS];
            for row in 0..ROWS {
                let sums = sums[row].as_flattened().iter().enumerate();
                for (x, (vector, &sum)) in results[row].as_flattened_mut().iter_mut().zip(sums) {
                    *x = scaled(v, factors, sum, vector * V::LANES)?;
                }
            }
            if let residual @ [_, ..] = self.residual.as_chunks::<LINE>().0 {
                for row in 0..ROWS {
                    let line = residual.get(pixels[row].unwrap_or(0) * lines + panel)?;
                    for (vector, x) in results[row].as_flattened_mut().iter_mut().enumerate() {
                        *x = with_residual(v, factors, *x, line, vector * V::LANES)?;
                    }
                }
            }
            for row in 0..ROWS {
                let Some(pixel) = pixels[row] else { continue };
                let line = results[row].as_flattened_mut();
                for x in &mut *line {
                    *x = v.max(*x, v.splat(self.floor));
                }
                v.store_line(
                    self.canvas.shorts().as_chunks_mut().0.get_mut(pixel * lines + panel)?,
                    line,
                )?;
            }
            return Some(());
        }
        for (sums, pixel) in sums.iter().zip(pixels) {
            let Some(pixel) = pixel else { continue };
            self.finish_pixel(v, factors, width, sums.as_flattened(), pixel)?;
        }
        Some(())
    }

    /// A microcontroller has the flash for only one copy of [`Self::finish_pixel`].
    #[inline(never)]
    fn finish_apart<V: Vector>(
        &mut self,
        v: V,
        factors: &Factors,
        width: usize,
        sums: &[V::Sums],
        pixel: usize,
    ) -> Option<()> {
        self.finish_pixel(v, factors, width, sums, pixel)
    }

    /// Turns a pixel's sums into its first `width` results of the panel.
    #[inline(always)]
    fn finish_pixel<V: Vector>(
        &mut self,
        v: V,
        factors: &Factors,
        width: usize,
        sums: &[V::Sums],
        pixel: usize,
    ) -> Option<()> {
        let width = width.min(LINE);
        let residual = match self.residual {
            [] => None,
            all => {
                let start = pixel * self.canvas.channels.next_multiple_of(4) + self.channel;
                Some(all.get(start..start + width.next_multiple_of(4))?)
            }
        };
        let mut results = self.canvas.pixel(pixel, self.channel, width)?;
        for (vector, &sum) in sums.iter().enumerate() {
            let at = vector * V::LANES;
            if at >= width {
                break;
            }
            let mut x = scaled(v, factors, sum, at)?;
            if let Some(residual) = residual {
                x = with_residual(v, factors, x, residual, at)?;
            }
            results.store(v, at, v.max(x, v.splat(self.floor)))?;
        }
        Some(())
    }
}

/// The sums of the panel's outputs from `at` on, scaled and with their biases.
#[inline(always)]
fn scaled<V: Vector>(
    v: V,
    [scales, biases, _]: &Factors,
    sums: V::Sums,
    at: usize,
) -> Option<V::Floats> {
    let product = v.mul(v.to_floats(sums), v.load(scales.get(at..)?));
    Some(v.add(v.load(biases.get(at..)?), product))
}

/// Those `results` with their part of a pixel's `residual`.
#[inline(always)]
fn with_residual<V: Vector>(
    v: V,
    [.., scales]: &Factors,
    results: V::Floats,
    residual: &[i16],
    at: usize,
) -> Option<V::Floats> {
    let steps = v.load_some_rounded(residual.get(at..)?)?;
    Some(v.add(results, v.mul(steps, v.load(scales.get(at..)?))))
}
