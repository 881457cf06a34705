//! A convolution's sums, window by window. Padding is never stored or multiplied: places are taken
//! in rectangles, within each of which the same part of the window counts.

use super::{Factors, Sweep};
use crate::format::LINE;
use crate::ops::image::Span;
use crate::vector::{Runs, Vector, unpack};
use bytemuck::must_cast_ref;
use core::array::from_fn;

/// The places of a rectangle, one after the other.
struct Places {
    /// Where the next one's window starts in the source, in quads, and its pixel in the result.
    next: [usize; 2],
    /// What a step to the right adds to those, and what one past the end of a row then adds.
    step: [usize; 2],
    turn: [usize; 2],
    columns: usize,
    left_in_row: usize,
}

impl Places {
    #[inline(always)]
    fn take(&mut self) -> [usize; 2] {
        let place = self.next;
        self.left_in_row -= 1;
        let mut step = self.step;
        if self.left_in_row == 0 {
            (step, self.left_in_row) = (self.turn, self.columns);
        }
        self.next = [place[0].wrapping_add(step[0]), place[1] + step[1]];
        place
    }
}

/// A panel's weights, for up to `GROUPS` groups of `VECTORS` vectors of outputs.
#[derive(Clone, Copy)]
struct Filters<'a, V: Vector, const GROUPS: usize, const VECTORS: usize> {
    /// Each group's weights in turn, which are `quads` long.
    unpacked: &'a [[V::Weights; VECTORS]],
    quads: usize,
    /// The outputs that the result has room for.
    width: usize,
    factors: &'a Factors,
}

impl Sweep<'_> {
    /// Computes a panel's outputs.
    #[inline(always)]
    pub(super) fn panel<V: Vector, const GROUPS: usize, const VECTORS: usize>(
        &mut self,
        v: V,
        panel: &[[u32; LINE]],
        scratch: &mut [u32],
    ) -> Option<()> {
        let ((factors, lines), outputs) = (panel.split_first_chunk::<3>()?, self.width());
        let unpacked = v.unpacked(scratch).as_chunks_mut::<VECTORS>().0;
        for group in 0..GROUPS.min(outputs.div_ceil(VECTORS * V::LANES)) {
            for (unpacked, line) in unpacked.get_mut(group * lines.len()..)?.iter_mut().zip(lines) {
                *unpacked = unpack(v, line.get(group * VECTORS * V::LANES..)?)?;
            }
        }
        let (factors, quads) = (must_cast_ref(factors), lines.len());
        let [down, across] = self.axes;
        let (height, width) = (down.places(), across.places());
        for image in 0..self.images {
            let mut row = 0;
            while row < height {
                let (mut rows, mut column) = (down.span(row), 0);
                row += rows.places;
                rows.pixel += image * down.length;
                rows.place += image * height;
                while column < width {
                    let columns = across.span(column);
                    column += columns.places;
                    let unpacked =
                        unpacked.get((rows.tap * across.size + columns.tap) * self.quads..)?;
                    let filters =
                        Filters::<V, GROUPS, VECTORS> { unpacked, quads, width: outputs, factors };
                    self.rectangle(v, filters, [rows, columns], width)?;
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    fn rectangle<V: Vector, const GROUPS: usize, const VECTORS: usize>(
        &mut self,
        v: V,
        filters: Filters<V, GROUPS, VECTORS>,
        [rows, columns]: [Span; 2],
        width: usize,
    ) -> Option<()> {
        let ([down, across], quads) = (self.axes, self.quads);
        let runs = Runs {
            count: rows.taps,
            quads: columns.taps * quads,
            image_stride: across.length * quads,
            weight_stride: across.size * quads,
        };
        let (step, back) = (across.stride * quads, columns.places - 1);
        let mut places = Places {
            next: [
                (rows.pixel * across.length + columns.pixel) * quads,
                rows.place * width + columns.place,
            ],
            step: [step, 1],
            turn: [
                down.stride.wrapping_mul(runs.image_stride).wrapping_sub(back * step),
                width - back,
            ],
            columns: columns.places,
            left_in_row: columns.places,
        };
        let mut left = rows.places * columns.places;
        while left > 0 {
            left -= match left {
                8.. if V::ROWS >= 8 => self.tile::<V, 8, _, _>(v, &filters, runs, &mut places),
                4.. if V::ROWS >= 4 => self.tile::<V, 4, _, _>(v, &filters, runs, &mut places),
                3 if V::ROWS >= 4 => self.tile::<V, 3, _, _>(v, &filters, runs, &mut places),
                2.. => self.tile::<V, 2, _, _>(v, &filters, runs, &mut places),
                _ => self.tile::<V, 1, _, _>(v, &filters, runs, &mut places),
            }?;
        }
        Some(())
    }

    /// Computes the next `ROWS` places, and returns that number.
    #[inline(always)]
    fn tile<V: Vector, const ROWS: usize, const GROUPS: usize, const VECTORS: usize>(
        &mut self,
        v: V,
        filters: &Filters<V, GROUPS, VECTORS>,
        runs: Runs,
        places: &mut Places,
    ) -> Option<usize> {
        let (mut windows, mut pixels) = ([self.source; ROWS], [0; ROWS]);
        for (window, pixel) in windows.iter_mut().zip(&mut pixels) {
            let [from, to] = places.take();
            (*window, *pixel) = (self.source.get(from..)?, to);
        }
        let mut sums = [[[v.zero_sums(); VECTORS]; GROUPS]; ROWS];
        for group in 0..GROUPS {
            if group > 0 && group * VECTORS * V::LANES >= filters.width {
                break;
            }
            let tile = v.dot_runs(filters.unpacked.get(group * filters.quads..)?, windows, runs)?;
            for (sums, row) in sums.iter_mut().zip(tile) {
                sums[group] = row;
            }
        }
        if V::LANES > 1 {
            self.finish(
                v,
                filters.factors,
                filters.width,
                &sums,
                from_fn(|row| Some(pixels[row])),
            )?;
        } else {
            for (sums, pixel) in sums.iter().zip(pixels) {
                self.finish_apart(v, filters.factors, filters.width, sums.as_flattened(), pixel)?;
            }
        }
        Some(ROWS)
    }
}
