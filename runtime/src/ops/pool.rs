//! Pooling: each channel's greatest or mean value in each window of an image.

use super::image::{Canvas, EMPTY, Pixel};
use super::{Images, Operands, Operator, PAST_THE_WEIGHTS, Shape, Window};
use crate::format::{LINE, Section};
use crate::vector::{Quad, Vector, quads};
use bytemuck::must_cast_slice;
use core::array::from_fn;
use serde::{Deserialize, Serialize};

/// How a window's values are combined. A file holds the variant's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pooling {
    /// The greatest. Padding takes no part.
    Max,
    /// The mean of those within the image.
    Mean,
    /// The mean of the whole window, in which padding counts as zero.
    PaddedMean,
}

/// Each channel's pooled value at each place, times that channel's scale.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pool {
    /// The operand, which is rounded.
    pub images: Images,
    /// The pixels that each result is made from.
    pub window: Window,
    /// How they are combined. A mean's sum is taken row by row.
    pub pooling: Pooling,
    /// Where a line of scales for each 16 channels starts, in words.
    pub at: u32,
    /// Whether the result is rounded.
    pub rounded: bool,
}

impl Pool {
    pub(super) fn result(&self) -> Images {
        self.images.through(self.window, self.images.channels)
    }

    #[inline(always)]
    fn scales<'a>(&self, weights: &'a [u32]) -> Option<&'a [f32]> {
        let count = u32::from(self.images.channels).next_multiple_of(LINE as u32);
        Section { at: self.at, count }.of(weights)
    }
}

impl Operator for Pool {
    fn shape(&self) -> Shape {
        let target = self.result().words(self.rounded);
        Shape { sources: [self.images.words(true), 0], target, scratch: 0 }
    }

    fn check(&self, weights: &[u32]) -> Result<(), &'static str> {
        self.scales(weights).ok_or(PAST_THE_WEIGHTS)?;
        if self.result().words(false) == 0 { Err(EMPTY) } else { Ok(()) }
    }

    #[inline(always)]
    fn run<V: Vector>(&self, v: V, operands: Operands) -> Option<()> {
        let Operands { weights, sources: [source, _], target, rows, .. } = operands;
        let (source, scales) = (quads(source), self.scales(weights)?.as_chunks::<LINE>().0);
        let mut canvas = Canvas::new(target, self.images.channels, self.rounded);
        let ([down, across], quads) = (self.images.axes(self.window), self.images.quads());
        let (places, mut pixel) = ([down.places(), across.places()], 0);
        let greatest = self.pooling == Pooling::Max;
        for image in 0..rows * usize::from(self.images.count) {
            for row in 0..places[0] {
                let rows = down.span(row);
                for column in 0..places[1] {
                    let columns = across.span(column);
                    let corner = (image * down.length + rows.pixel) * across.length + columns.pixel;
                    let counted = match self.pooling {
                        Pooling::PaddedMean => down.size * across.size,
                        _ => rows.taps * columns.taps,
                    };
                    for (line, scales) in scales.iter().enumerate() {
                        let width = LINE.min(canvas.channels - line * LINE);
                        let patch = Patch {
                            source,
                            corner: corner * quads + 4 * line,
                            taps: [rows.taps, columns.taps],
                            strides: [across.length * quads, quads],
                        };
                        let results = canvas.pixel(pixel, line * LINE, width)?;
                        // The usual case has its own copy, in which the compiler knows every length.
                        match results {
                            Pixel::Rounded(to) if V::LANES > 1 && width == LINE && greatest => {
                                patch.pool(
                                    v,
                                    None,
                                    scales,
                                    Pixel::Rounded(to.get_mut(..LINE)?),
                                    LINE,
                                )
                            }
                            _ => patch.pool(
                                v,
                                (!greatest).then_some(counted),
                                scales,
                                results,
                                width,
                            ),
                        }?;
                    }
                    pixel += 1;
                }
            }
        }
        Some(())
    }
}

/// Sixteen channels of the pixels under a window, whose rows and columns lie `strides` quads apart.
#[derive(Clone, Copy)]
struct Patch<'a> {
    source: &'a [Quad],
    corner: usize,
    taps: [usize; 2],
    strides: [usize; 2],
}

impl Patch<'_> {
    /// Stores the first `width` channels' greatest values, or their means over `counted` pixels.
    #[inline(always)]
    fn pool<V: Vector>(
        self,
        v: V,
        counted: Option<usize>,
        scales: &[f32; LINE],
        mut results: Pixel,
        width: usize,
    ) -> Option<()> {
        let greatest = if counted.is_none() { self.greatest(v)? } else { [Quad([0; 4]); 4] };
        for vector in 0..width.min(LINE).div_ceil(V::LANES) {
            let at = vector * V::LANES;
            let pooled = match counted {
                None => v.load_rounded(must_cast_slice(&greatest).get(at..)?)?,
                Some(counted) => v.div(self.sum(v, at)?, v.splat(counted as f32)),
            };
            results.store(v, at, v.mul(pooled, v.load(scales.get(at..)?)))?;
        }
        Some(())
    }

    #[inline(always)]
    fn greatest<V: Vector>(self, v: V) -> Option<[Quad; 4]> {
        let mut greatest = v.load_shorts(&[Quad([i16::MIN; 4]); 4]);
        for row in 0..self.taps[0] {
            for column in 0..self.taps[1] {
                let at = self.corner + row * self.strides[0] + column * self.strides[1];
                let line = match self.source.get(at..at + 4) {
                    Some(line) => v.load_shorts(line.first_chunk()?),
                    None => {
                        core::hint::cold_path();
                        v.load_shorts(&from_fn(|quad| {
                            self.source.get(at + quad).map_or(Quad([0; 4]), |&x| x)
                        }))
                    }
                };
                greatest = v.max_shorts(greatest, line);
            }
        }
        Some(v.to_quads(greatest))
    }

    /// The sums of the channels from `channel` on.
    #[inline(always)]
    fn sum<V: Vector>(self, v: V, channel: usize) -> Option<V::Floats> {
        let (values, mut sum) = (must_cast_slice::<Quad, i16>(self.source), v.splat(0.0));
        for row in 0..self.taps[0] {
            for column in 0..self.taps[1] {
                let at =
                    4 * (self.corner + row * self.strides[0] + column * self.strides[1]) + channel;
                sum = v.add(sum, v.load_some_rounded(values.get(at..)?)?);
            }
        }
        Some(sum)
    }
}
