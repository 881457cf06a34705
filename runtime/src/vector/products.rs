//! The primitives of quantised products: 16-bit inputs times 8-bit weights, summed in 32 bits.
//! The three loops over them are primitives too, for processors where a compiler runs out of
//! registers in them.

use super::Vector;
use crate::format::LINE;
use crate::ops::matrix::Rounding;
use bytemuck::{Pod, Zeroable, must_cast_slice_mut};
use half::f16;

/// Rows of this many quads are rounded one after the other, and shorter ones side by side.
const LONG_ROW: usize = 12;

/// Four rounded inputs.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(4))]
pub(crate) struct Quad(pub [i16; 4]);

/// The whole quads in `words`.
#[inline(always)]
pub(crate) fn quads(words: &[f32]) -> &[Quad] {
    bytemuck::must_cast_slice(words.as_chunks::<2>().0)
}

/// The same, to be written.
#[inline(always)]
pub(crate) fn quads_mut(words: &mut [f32]) -> &mut [Quad] {
    must_cast_slice_mut(words.as_chunks_mut::<2>().0)
}

/// The rows of a window: `count` runs of `quads` each, this far apart in an image and in weights.
#[derive(Clone, Copy)]
pub(crate) struct Runs {
    pub count: usize,
    pub quads: usize,
    pub image_stride: usize,
    pub weight_stride: usize,
}

impl Runs {
    /// `Some` if there is a run, and the last one ends within `weights` and each of `pixels`.
    #[inline(always)]
    pub(super) fn fit<W>(self, weights: &[W], pixels: &[&[Quad]]) -> Option<()> {
        let reach =
            |stride: usize| stride.checked_mul(self.count.checked_sub(1)?)?.checked_add(self.quads);
        let in_image = reach(self.image_stride)?;
        let fit = pixels.iter().all(|pixel| in_image <= pixel.len());
        (fit && reach(self.weight_stride)? <= weights.len()).then_some(())
    }
}

/// Sums for `VECTORS` vectors of outputs, for each of `ROWS` rows of inputs.
pub(crate) type Tile<V, const ROWS: usize, const VECTORS: usize> =
    [[<V as Products>::Sums; VECTORS]; ROWS];

pub(crate) trait Products: Copy {
    /// Lanes of 32 bits. It divides [`LINE`].
    const LANES: usize;
    /// The most rows of a [`Tile`] that the registers hold: 2, 4 or 8.
    const ROWS: usize;
    type Floats: Copy;
    /// An `i32` a lane.
    type Sums: Copy;
    /// Four `i8` weights a lane, unpacked as [`Self::dot`] wants them, in at most eight bytes.
    type Weights: Copy;

    /// The first half-precision values of `from`, if it has enough. None may be NaN or infinite.
    fn load_halves(self, from: &[f16]) -> Option<Self::Floats>;
    /// Rounds each lane to the nearest `i16`, ties to even and NaN to zero, and stores them all
    /// if `to` has room.
    fn store_rounded(self, to: &mut [i16], x: Self::Floats) -> Option<()>;
    /// The first values of `from`, if it has enough.
    fn load_rounded(self, from: &[i16]) -> Option<Self::Floats>;
    fn zero_sums(self) -> Self::Sums;
    /// Unpacks the first words of `from`, whose bytes weigh inputs 0, 2, 1 and 3 of four.
    fn load_weights(self, from: &[u32]) -> Option<Self::Weights>;
    /// The part of `words` that is aligned for unpacked weights: all but a line at most.
    fn unpacked(self, words: &mut [u32]) -> &mut [Self::Weights];
    /// Adds to each lane the products of its four weights and the same four `inputs`.
    fn dot(self, sums: Self::Sums, weights: Self::Weights, inputs: &Quad) -> Self::Sums;
    fn to_floats(self, sums: Self::Sums) -> Self::Floats;

    /// `sums`, as of this point of the program. A compiler may otherwise reorder a long run of
    /// products until their sums no longer fit the registers.
    #[inline(always)]
    fn settled(self, sums: Self::Sums) -> Self::Sums {
        sums
    }

    /// As [`Self::store_rounded`], for a line of vectors that hold no NaN.
    #[inline(always)]
    fn store_line(self, to: &mut [i16; LINE], line: &[Self::Floats]) -> Option<()> {
        for (at, &x) in line.iter().enumerate() {
            self.store_rounded(to.get_mut(at * Self::LANES..)?, x)?;
        }
        Some(())
    }

    /// As [`Self::store_rounded`], for as many lanes as `to` has room for.
    #[inline(always)]
    fn store_some_rounded(self, to: &mut [i16], x: Self::Floats) {
        if self.store_rounded(to, x).is_none() && Self::LANES > 4 {
            let mut lanes = [0; LINE];
            self.store_rounded(&mut lanes, x);
            copy_quads(to, &lanes);
        }
    }

    /// As [`Self::load_rounded`]. Lanes past the end of `from` are zero.
    #[inline(always)]
    fn load_some_rounded(self, from: &[i16]) -> Option<Self::Floats> {
        if from.len() >= Self::LANES || Self::LANES <= 4 {
            return self.load_rounded(from);
        }
        let mut lanes = [0; LINE];
        copy_quads(&mut lanes, from);
        self.load_rounded(&lanes)
    }

    /// Rounds the first values of `source` into the first `count` quads of `to`, whose other
    /// quads may be overwritten. Past the end of `source` the gains are zero.
    #[inline(always)]
    fn round(self, by: &[Rounding], source: &[f32], to: &mut [Quad], count: usize) -> Option<()>
    where
        Self: Vector,
    {
        let (to, mut whole) = (must_cast_slice_mut::<Quad, i16>(to), 0);
        if Self::LANES > 1 {
            let lines = source.as_chunks::<LINE>().0.iter().zip(to.as_chunks_mut::<LINE>().0);
            for (by, (from, to)) in by.get(..count / 4)?.iter().zip(lines) {
                let mut line = [self.splat(0.0); LINE / 4];
                let line = line.get_mut(..LINE / Self::LANES)?;
                for (x, lane) in line.iter_mut().zip((0..LINE).step_by(Self::LANES)) {
                    *x = self.nan_to_zero(steps(self, by.lanes(self, lane)?, from.get(lane..)?));
                }
                self.store_line(to, line)?;
                whole += 1;
            }
        }
        for (line, by) in by.iter().enumerate().skip(whole) {
            for lane in (0..LINE).step_by(Self::LANES) {
                let at = line * LINE + lane;
                if at >= 4 * count {
                    break;
                }
                let steps =
                    steps(self, by.lanes(self, lane)?, source.get(at..).unwrap_or_default());
                self.store_some_rounded(to.get_mut(at..)?, steps);
            }
        }
        Some(())
    }

    /// As [`Self::round`] for `rows` vectors, which start `strides` apart in `source` and `to`.
    #[inline(always)]
    fn round_rows(
        self,
        by: &[Rounding],
        source: &[f32],
        to: &mut [Quad],
        count: usize,
        rows: usize,
        strides: [usize; 2],
    ) -> Option<()>
    where
        Self: Vector,
    {
        if Self::LANES == 1 || rows == 1 || count >= LONG_ROW {
            for row in 0..rows {
                self.round(
                    by,
                    source.get(row * strides[0]..)?,
                    to.get_mut(row * strides[1]..)?,
                    count,
                )?;
            }
            return Some(());
        }
        // The last lanes come first, as their store may run on into the next row.
        let to = must_cast_slice_mut::<Quad, i16>(to);
        for vector in (0..(4 * count).div_ceil(Self::LANES)).rev() {
            let at = vector * Self::LANES;
            let by = by.get(at / LINE)?.lanes(self, at % LINE)?;
            for row in 0..rows {
                let (from, place) = (row * strides[0] + at, row * 4 * strides[1] + at);
                match (source.get(from..from + Self::LANES), to.get_mut(place..place + Self::LANES))
                {
                    (Some(from), Some(to)) => self.store_rounded(to, steps(self, by, from))?,
                    _ => self.store_some_rounded(
                        to.get_mut(place..)?,
                        steps(self, by, source.get(from..)?),
                    ),
                }
            }
        }
        Some(())
    }

    /// The products of each of `rows` with packed weights: a line for each quad, from `lane` on.
    #[inline(always)]
    fn dot_lines<const ROWS: usize, const VECTORS: usize>(
        self,
        lines: &[[u32; LINE]],
        lane: usize,
        rows: [&[Quad]; ROWS],
    ) -> Option<Tile<Self, ROWS, VECTORS>> {
        dot_lines(self, lines, lane, rows)
    }

    /// The products of the window that starts each of `pixels` with unpacked weights.
    #[inline(always)]
    fn dot_runs<const ROWS: usize, const VECTORS: usize>(
        self,
        weights: &[[Self::Weights; VECTORS]],
        pixels: [&[Quad]; ROWS],
        runs: Runs,
    ) -> Option<Tile<Self, ROWS, VECTORS>> {
        dot_runs(self, weights, pixels, runs)
    }
}

/// The first values of `source` in integer steps, not yet rounded.
#[inline(always)]
fn steps<V: Vector>(v: V, [centre, gain]: [V::Floats; 2], source: &[f32]) -> V::Floats {
    v.mul(v.sub(v.load(source), centre), gain)
}

/// Copies up to three whole quads, without the call that a copy of any length would be.
#[inline(always)]
fn copy_quads(to: &mut [i16], from: &[i16]) {
    let (to, from) = (to.as_chunks_mut::<4>().0, from.as_chunks::<4>().0);
    for quad in 0..3 {
        if let (Some(to), Some(from)) = (to.get_mut(quad), from.get(quad)) {
            *to = *from;
        }
    }
}

#[inline(always)]
fn add_quad<V: Products, const ROWS: usize, const VECTORS: usize>(
    v: V,
    sums: &mut Tile<V, ROWS, VECTORS>,
    weights: [V::Weights; VECTORS],
    rows: [&[Quad]; ROWS],
    quad: usize,
) -> Option<()> {
    for row in 0..ROWS {
        let inputs = rows[row].get(quad)?;
        for vector in 0..VECTORS {
            sums[row][vector] = v.dot(sums[row][vector], weights[vector], inputs);
        }
    }
    Some(())
}

#[inline(always)]
pub(super) fn dot_lines<V: Products, const ROWS: usize, const VECTORS: usize>(
    v: V,
    lines: &[[u32; LINE]],
    lane: usize,
    mut rows: [&[Quad]; ROWS],
) -> Option<Tile<V, ROWS, VECTORS>> {
    for row in &mut rows {
        *row = row.get(..lines.len())?;
    }
    (lane <= LINE.checked_sub(VECTORS * V::LANES)?).then_some(())?;
    let mut sums = [[v.zero_sums(); VECTORS]; ROWS];
    for (quad, line) in lines.iter().enumerate() {
        add_quad(v, &mut sums, unpack(v, line.get(lane..)?)?, rows, quad)?;
    }
    Some(sums)
}

/// Unpacks the weights that start `words`.
#[inline(always)]
pub(crate) fn unpack<V: Products, const VECTORS: usize>(
    v: V,
    words: &[u32],
) -> Option<[V::Weights; VECTORS]> {
    let words = words.get(..VECTORS * V::LANES)?;
    let mut weights = [v.load_weights(words)?; VECTORS];
    for (vector, weights) in weights.iter_mut().enumerate().skip(1) {
        *weights = v.load_weights(words.get(vector * V::LANES..)?)?;
    }
    Some(weights)
}

#[inline(always)]
pub(super) fn dot_runs<V: Products, const ROWS: usize, const VECTORS: usize>(
    v: V,
    weights: &[[V::Weights; VECTORS]],
    pixels: [&[Quad]; ROWS],
    runs: Runs,
) -> Option<Tile<V, ROWS, VECTORS>> {
    runs.fit(weights, &pixels)?;
    let mut sums = [[v.zero_sums(); VECTORS]; ROWS];
    for run in 0..runs.count {
        // SAFETY: every run fits.
        let weights = unsafe {
            weights.get_unchecked(run * runs.weight_stride..).get_unchecked(..runs.quads)
        };
        let mut rows = pixels;
        for row in &mut rows {
            // SAFETY: as above.
            *row =
                unsafe { row.get_unchecked(run * runs.image_stride..).get_unchecked(..runs.quads) };
        }
        for (quad, &weights) in weights.iter().enumerate() {
            add_quad(v, &mut sums, weights, rows, quad)?;
        }
    }
    Some(sums)
}
