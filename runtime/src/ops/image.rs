//! What convolution and pooling share: images, the windows that slide over them, and the operator
//! that rounds an image to 16 bits. A rounded image has whole quads of channels in each pixel.

use super::matrix::{Rounding, check_rounding};
use super::{Operands, Operator, Shape};
use crate::format::{LINE, Section};
use crate::vector::{Vector, quads_mut};
use bytemuck::must_cast_slice_mut;
use serde::{Deserialize, Serialize};

/// Images that lie one after the other, each row by row, with a pixel's channels together.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Images {
    /// Images in one row of the model.
    pub count: u16,
    /// Rows in an image, and pixels in a row.
    pub size: [u16; 2],
    /// Values in a pixel.
    pub channels: u16,
}

/// A window that slides over a padded image, as far as it fits whole.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Window {
    /// Its rows and columns.
    pub size: [u16; 2],
    /// The rows and the columns from one place to the next.
    pub stride: [u16; 2],
    /// Pixels added at the top, left, bottom and right: fewer than the window is long.
    pub padding: [u16; 4],
}

impl Images {
    pub(super) fn pixels(self) -> u64 {
        u64::from(self.count) * u64::from(self.size[0]) * u64::from(self.size[1])
    }

    /// Quads in a rounded pixel.
    #[inline(always)]
    pub(super) fn quads(self) -> usize {
        usize::from(self.channels).div_ceil(4)
    }

    /// Their words, as `f32`s or `rounded`.
    pub(super) fn words(self, rounded: bool) -> u64 {
        self.pixels() * if rounded { 2 * self.quads() as u64 } else { self.channels.into() }
    }

    /// The rows and the columns, as `window` meets them.
    #[inline(always)]
    pub(super) fn axes(self, window: Window) -> [Axis; 2] {
        let [top, left, bottom, right] = window.padding.map(usize::from);
        let axis = |at: usize, before, after| Axis {
            length: self.size[at].into(),
            size: window.size[at].into(),
            stride: usize::from(window.stride[at]).max(1),
            before,
            after,
        };
        [axis(0, top, bottom), axis(1, left, right)]
    }

    /// Images with a pixel of `channels` values for each place of `window`. They are empty if
    /// either does not suit these.
    pub(super) fn through(self, window: Window, channels: u16) -> Self {
        let suits = self.words(false) > 0 && !window.stride.contains(&0);
        let places = |axis: Axis| {
            let suits = suits && axis.before.max(axis.after) < axis.size;
            u16::try_from(axis.places()).ok().filter(|_| suits).unwrap_or(0)
        };
        Self { count: self.count, size: self.axes(window).map(places), channels }
    }
}

pub(super) const EMPTY: &str = "an image is empty, or its window does not fit it";

/// One direction of an image under a window.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub length: usize,
    pub size: usize,
    pub stride: usize,
    pub before: usize,
    after: usize,
}

/// Neighbouring places at which the same part of a window lies within the image.
#[derive(Clone, Copy)]
pub(super) struct Span {
    /// The first of them, and their number.
    pub place: usize,
    pub places: usize,
    /// The first of the window's positions within the image, and their number.
    pub tap: usize,
    pub taps: usize,
    /// The pixel under that first tap, at the first place.
    pub pixel: usize,
}

impl Axis {
    #[inline(always)]
    pub fn places(self) -> usize {
        let slack = (self.before + self.length + self.after).checked_sub(self.size);
        slack.map_or(0, |slack| slack / self.stride.max(1) + 1)
    }

    /// The span that starts at `place`.
    #[inline(always)]
    pub fn span(self, place: usize) -> Span {
        let start = place * self.stride;
        let (tap, room) = (self.before.saturating_sub(start), self.before + self.length - start);
        let taps = room.min(self.size) - tap;
        let further = if taps == self.size { (room - taps) / self.stride.max(1) } else { 0 };
        Span { place, places: 1 + further, tap, taps, pixel: start + tap - self.before }
    }
}

/// Where an operator writes its images.
pub(super) struct Canvas<'a> {
    words: &'a mut [f32],
    pub rounded: bool,
    /// The values that a pixel takes up.
    pub channels: usize,
}

impl<'a> Canvas<'a> {
    #[inline(always)]
    pub fn new(words: &'a mut [f32], channels: u16, rounded: bool) -> Self {
        let channels = usize::from(channels);
        let channels = if rounded { channels.next_multiple_of(4) } else { channels };
        Self { words, rounded, channels }
    }

    /// A rounded image's values.
    #[inline(always)]
    pub fn shorts(&mut self) -> &mut [i16] {
        must_cast_slice_mut(self.words)
    }

    /// `width` channels of a pixel, from `channel` on.
    #[inline(always)]
    pub fn pixel(&mut self, pixel: usize, channel: usize, width: usize) -> Option<Pixel<'_>> {
        let start = pixel * self.channels + channel;
        Some(if self.rounded {
            Pixel::Rounded(self.shorts().get_mut(start..)?.get_mut(..width)?)
        } else {
            Pixel::Floats(self.words.get_mut(start..)?.get_mut(..width)?)
        })
    }
}

/// Channels of a pixel that is being written.
pub(super) enum Pixel<'a> {
    Rounded(&'a mut [i16]),
    Floats(&'a mut [f32]),
}

impl Pixel<'_> {
    /// Stores those lanes of `x` that there are channels for, from `at` on.
    #[inline(always)]
    pub fn store<V: Vector>(&mut self, v: V, at: usize, x: V::Floats) -> Option<()> {
        match self {
            Self::Rounded(channels) => v.store_some_rounded(channels.get_mut(at..)?, x),
            Self::Floats(channels) => v.store(channels.get_mut(at..)?, x),
        }
        Some(())
    }
}

/// Rounds images to 16 bits, for a convolution or pooling to read.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Round {
    /// The images.
    pub images: Images,
    /// Where a [`Rounding`] for each 16 channels starts, in words.
    pub at: u32,
}

impl Round {
    #[inline(always)]
    fn rounding<'a>(&self, weights: &'a [u32]) -> Option<&'a [Rounding]> {
        let count = u32::from(self.images.channels).div_ceil(LINE as u32);
        Section { at: self.at, count }.of(weights)
    }
}

impl Operator for Round {
    fn shape(&self) -> Shape {
        Shape {
            sources: [self.images.words(false), 0],
            target: self.images.words(true),
            scratch: 0,
        }
    }

    fn check(&self, weights: &[u32]) -> Result<(), &'static str> {
        check_rounding(self.rounding(weights), self.images.channels)?;
        if self.images.words(false) == 0 { Err(EMPTY) } else { Ok(()) }
    }

    #[inline(always)]
    fn run<V: Vector>(&self, v: V, operands: Operands) -> Option<()> {
        let Operands { weights, sources: [source, _], target, rows, .. } = operands;
        let (quads, pixels) = (self.images.quads(), rows * self.images.pixels() as usize);
        let strides = [self.images.channels.into(), quads];
        v.round_rows(self.rounding(weights)?, source, quads_mut(target), quads, pixels, strides)
    }
}
