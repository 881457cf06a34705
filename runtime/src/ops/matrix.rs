//! The quantised product of vectors and a matrix, on which every learned layer is built.
//! Inputs are rounded to `i16`, weights are `i8`, and their products are summed in `i32`.

use super::PAST_THE_WEIGHTS;
use crate::format::{LINE, Section};
use crate::vector::{Kernel, Quad, Vector, quads_mut};
use bytemuck::{Pod, Zeroable, must_cast_slice, must_cast_slice_mut};
use serde::{Deserialize, Serialize};

/// Groups of four inputs that are summed as integers. 256 products cannot overflow an `i32`;
/// a wider matrix adds such sums as floats, in order.
pub(super) const EXACT_QUADS: usize = 64;
/// Vectors multiplied together, so that weights are unpacked once for them all.
const TILE: usize = 4;

/// How a line of inputs is rounded: to `(x - centre) * gain`, and to zero if it is missing.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Rounding {
    /// The value that becomes zero.
    pub centre: [f32; LINE],
    /// Integer steps in one unit of the input.
    pub gain: [f32; LINE],
}

impl Rounding {
    /// The centres and the gains from `lane` on.
    #[inline(always)]
    pub(crate) fn lanes<V: Vector>(&self, v: V, lane: usize) -> Option<[V::Floats; 2]> {
        Some([v.load(self.centre.get(lane..)?), v.load(self.gain.get(lane..)?)])
    }
}

pub(super) fn check_rounding(lines: Option<&[Rounding]>, inputs: u16) -> Result<(), &'static str> {
    let gains = lines.ok_or(PAST_THE_WEIGHTS)?.last().map_or(&[][..], |line| &line.gain);
    let mut spare = gains.iter().skip((usize::from(inputs) + LINE - 1) % LINE + 1);
    spare
        .all(|&gain| gain == 0.0)
        .then_some(())
        .ok_or("there is a gain for an input that is lacking")
}

/// A matrix among the weights: a [`Rounding`] for each 16 inputs, then a panel for each 16
/// outputs. A panel is a line of scales, a line of biases, and a line for each four inputs, whose
/// words hold one output's weights for inputs 0, 2, 1 and 3 of the four.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Matrix {
    /// Values in a vector that it multiplies.
    pub inputs: u16,
    /// Values in the product.
    pub outputs: u16,
    /// Where it starts, in words from the start of the weights.
    pub at: u32,
}

impl Matrix {
    /// Words of scratch for one rounded vector.
    pub(crate) fn scratch_words(self) -> u64 {
        u64::from(self.inputs).next_multiple_of(LINE as u64) / 2
    }

    /// Checks the matrix, and that it has these numbers of inputs and outputs.
    pub(crate) fn check_as(
        self,
        inputs: u32,
        outputs: u32,
        weights: &[u32],
    ) -> Result<(), &'static str> {
        let fits = (u32::from(self.inputs), u32::from(self.outputs)) == (inputs, outputs);
        if fits { self.check(weights) } else { Err("a matrix does not have its operator's shape") }
    }

    pub(crate) fn check(self, weights: &[u32]) -> Result<(), &'static str> {
        if self.inputs == 0 || self.outputs == 0 {
            return Err("a matrix is empty");
        }
        check_rounding(self.view(weights).map(|view| view.rounding), self.inputs)
    }

    #[inline(always)]
    pub(crate) fn view(self, weights: &[u32]) -> Option<MatrixView<'_>> {
        let (inputs, outputs) = (u32::from(self.inputs), u32::from(self.outputs));
        let lines = inputs.div_ceil(LINE as u32);
        let panel_lines = 2 + inputs.div_ceil(4);
        let panels = Section {
            at: self.at.checked_add(lines * 2 * LINE as u32)?,
            count: outputs.div_ceil(LINE as u32) * panel_lines,
        };
        Some(MatrixView {
            inputs: inputs as usize,
            outputs: outputs as usize,
            panel_lines: panel_lines as usize,
            rounding: Section { at: self.at, count: lines }.of(weights)?,
            panels: panels.of(weights)?,
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct MatrixView<'a> {
    inputs: usize,
    outputs: usize,
    panel_lines: usize,
    rounding: &'a [Rounding],
    panels: &'a [[u32; LINE]],
}

struct Product<'a> {
    matrix: MatrixView<'a>,
    count: usize,
    source: &'a [f32],
    target: &'a mut [f32],
    scratch: &'a mut [u32],
}

impl Kernel for Product<'_> {
    #[inline(always)]
    fn run<V: Vector>(self, v: V) -> Option<()> {
        self.matrix.multiply_inline(v, self)
    }
}

impl MatrixView<'_> {
    /// Multiplies `count` packed vectors of `source` into `target`. What follows them in `target`
    /// may be overwritten. It is fastest with scratch for [`TILE`] vectors or more.
    #[inline(always)]
    pub fn multiply<V: Vector>(
        self,
        v: V,
        count: usize,
        source: &[f32],
        target: &mut [f32],
        scratch: &mut [u32],
    ) -> Option<()> {
        v.run(Product { matrix: self, count, source, target, scratch })
    }

    #[inline(always)]
    fn multiply_inline<V: Vector>(self, v: V, product: Product) -> Option<()> {
        let Product { count, source, target, scratch, .. } = product;
        let (rounded, stride) = (quads_mut(must_cast_slice_mut(scratch)), 4 * self.rounding.len());
        // Rounding many vectors before using any gives their stores time to land.
        let room =
            if count == 1 || V::LANES == 1 { 1 } else { rounded.len().checked_div(stride)?.max(1) };
        let mut done = 0;
        while done < count {
            let vectors = room.min(count - done);
            // Lanes past a vector's end take whatever follows it; their gains are zero.
            let (source, quads) = (source.get(done * self.inputs..)?, self.panel_lines - 2);
            v.round_rows(self.rounding, source, rounded, quads, vectors, [self.inputs, stride])?;
            let mut vector = 0;
            while vector < vectors {
                let quads = rounded.get(vector * stride..)?;
                let target = target.get_mut((done + vector) * self.outputs..)?;
                vector += match vectors - vector {
                    _ if V::LANES == 1 => self.rows::<V, 1, 4>(v, quads, target),
                    TILE.. if V::LANES == LINE => self.rows::<V, TILE, 1>(v, quads, target),
                    3 if V::LANES == LINE => self.rows::<V, 3, 1>(v, quads, target),
                    _ if V::LANES == LINE => self.rows::<V, 1, 1>(v, quads, target),
                    TILE.. => self.rows::<V, TILE, 2>(v, quads, target),
                    3 => self.rows::<V, 3, 2>(v, quads, target),
                    _ => self.rows::<V, 1, 2>(v, quads, target),
                }?;
            }
            done += vectors;
        }
        Some(())
    }

    /// Multiplies `ROWS` rounded vectors, by `VECTORS` vectors of outputs at a time, and returns
    /// that number of rows.
    #[inline(always)]
    fn rows<V: Vector, const ROWS: usize, const VECTORS: usize>(
        self,
        v: V,
        quads: &[Quad],
        target: &mut [f32],
    ) -> Option<usize> {
        let mut rows = [quads; ROWS];
        for (row, quads) in rows.iter_mut().enumerate() {
            *quads = quads.get(row * 4 * self.rounding.len()..)?.get(..self.panel_lines - 2)?;
        }
        // The last outputs come first: their store runs on into the next product, whose own
        // first outputs are stored later.
        let mut left = self.outputs.div_ceil(V::LANES);
        while !left.is_multiple_of(VECTORS) {
            left -= 1;
            self.tile::<V, ROWS, 1>(v, rows, left * V::LANES, target)?;
        }
        while left > 0 {
            left -= VECTORS;
            self.tile::<V, ROWS, VECTORS>(v, rows, left * V::LANES, target)?;
        }
        Some(ROWS)
    }

    /// Computes `VECTORS` vectors of outputs, from `output` on, for each of `rows`.
    #[inline(always)]
    fn tile<V: Vector, const ROWS: usize, const VECTORS: usize>(
        self,
        v: V,
        mut rows: [&[Quad]; ROWS],
        output: usize,
        target: &mut [f32],
    ) -> Option<()> {
        let lane = output % LINE / (VECTORS * V::LANES) * (VECTORS * V::LANES);
        let panel = self.panels.get(output / LINE * self.panel_lines..)?.get(..self.panel_lines)?;
        let ([scales, biases], mut lines) = panel.split_first_chunk()?;
        let (scales, biases) = (scales.get(lane..)?, biases.get(lane..)?);
        let sums = v.dot_lines(lines.split_off(..lines.len().min(EXACT_QUADS))?, lane, rows)?;
        let mut totals = [load::<V, VECTORS>(v, biases)?; ROWS];
        add_scaled(v, &mut totals, sums, load(v, scales)?);
        while !lines.is_empty() {
            core::hint::cold_path();
            for row in &mut rows {
                *row = row.get(EXACT_QUADS..)?;
            }
            let sums = v.dot_lines(lines.split_off(..lines.len().min(EXACT_QUADS))?, lane, rows)?;
            add_scaled(v, &mut totals, sums, load(v, scales)?);
        }
        for (row, totals) in totals.into_iter().enumerate() {
            let target = target.get_mut(row * self.outputs + output..)?;
            let (whole, last) = target.split_at_mut_checked((VECTORS - 1) * V::LANES)?;
            for (target, total) in whole.chunks_exact_mut(V::LANES).zip(totals) {
                v.store(target, total);
            }
            v.store(last, totals[VECTORS - 1]);
        }
        Some(())
    }
}

/// The first vectors of `words`, which hold floats.
#[inline(always)]
fn load<V: Vector, const VECTORS: usize>(v: V, words: &[u32]) -> Option<[V::Floats; VECTORS]> {
    let mut vectors = [v.splat(0.0); VECTORS];
    for (at, vector) in vectors.iter_mut().enumerate() {
        *vector = v.load(must_cast_slice(words.get(at * V::LANES..)?));
    }
    Some(vectors)
}

#[inline(always)]
fn add_scaled<V: Vector, const ROWS: usize, const VECTORS: usize>(
    v: V,
    totals: &mut [[V::Floats; VECTORS]; ROWS],
    sums: [[V::Sums; VECTORS]; ROWS],
    scales: [V::Floats; VECTORS],
) {
    for row in 0..ROWS {
        for vector in 0..VECTORS {
            let product = v.mul(v.to_floats(sums[row][vector]), scales[vector]);
            totals[row][vector] = v.add(totals[row][vector], product);
        }
    }
}

/// Vectors of scratch that suit a product of `count` vectors.
pub(crate) fn scratch_vectors(count: u32) -> u64 {
    u64::from(count).min(2 * TILE as u64)
}
