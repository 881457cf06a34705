//! A network of one small hidden layer and one output, in a single pass. In so small a network,
//! the exponential and the way from one step to the next would cost more than the products.

use super::matrix::{EXACT_QUADS, Rounding};
use super::{Matrix, Operands, Operator, PAST_THE_WEIGHTS, Shape};
use crate::format::LINE;
use crate::math::squash_lanes;
use crate::vector::{Quad, Vector, quads_mut};
use bytemuck::{must_cast_slice, must_cast_slice_mut};
use serde::{Deserialize, Serialize};

/// `bias`, plus each hidden unit's [`squash`](crate::math::squash) times its scale, in order.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Perceptron {
    /// To the hidden units. A line of their scales follows it. Past the last unit, that line and
    /// the matrix's own scales and biases are zero.
    pub hidden: Matrix,
    /// The constant part of the output.
    pub bias: f32,
}

/// The weights of a perceptron.
struct Parts<'a> {
    rounding: &'a [Rounding],
    /// The matrix's scales and biases, then the units' scales.
    factors: [&'a [f32; LINE]; 3],
    lines: &'a [[u32; LINE]],
}

impl Perceptron {
    /// The most inputs.
    pub const MAX_INPUTS: usize = 4 * EXACT_QUADS;
    /// The most hidden units.
    pub const MAX_UNITS: usize = 12;

    #[inline(always)]
    fn parts<'a>(&self, weights: &'a [u32]) -> Option<Parts<'a>> {
        let quads = usize::from(self.hidden.inputs).div_ceil(4);
        let lines = weights.get(self.hidden.at as usize..)?.as_chunks::<LINE>().0;
        let (rounding, lines) = lines.split_at_checked(quads.div_ceil(4) * 2)?;
        let [scales, biases, lines @ .., shares] = lines.get(..quads + 3)? else { return None };
        let factors = [scales, biases, shares].map(bytemuck::must_cast_ref);
        Some(Parts { rounding: must_cast_slice(rounding.as_chunks::<2>().0), factors, lines })
    }

    /// The outputs for `ROWS` rounded rows, from `VECTORS` vectors of units at a time.
    #[inline(always)]
    fn outputs<V: Vector, const ROWS: usize, const VECTORS: usize>(
        &self,
        v: V,
        parts: &Parts,
        rows: [&[Quad]; ROWS],
    ) -> Option<[f32; ROWS]> {
        // Adding zero rules out -0, the one total that a unit past the last would change.
        let mut totals = [self.bias + 0.0; ROWS];
        let mut first = 0;
        loop {
            let sums = v.dot_lines::<ROWS, VECTORS>(parts.lines, first, rows)?;
            for (total, sums) in totals.iter_mut().zip(sums) {
                for (vector, sum) in sums.into_iter().enumerate() {
                    let ([scales, biases, shares], at) = (parts.factors, first + vector * V::LANES);
                    let product = v.mul(v.to_floats(sum), v.load(scales.get(at..)?));
                    let unit = squash_lanes(v, v.add(v.load(biases.get(at..)?), product));
                    let mut terms = [0.0; LINE];
                    v.store(&mut terms, v.mul(unit, v.load(shares.get(at..)?)));
                    terms
                        .iter()
                        .take(V::LANES.min(Self::MAX_UNITS))
                        .for_each(|term| *total += term);
                }
            }
            first += VECTORS * V::LANES;
            if first >= Self::MAX_UNITS || first >= self.hidden.outputs.into() {
                return Some(totals);
            }
        }
    }
}

impl Operator for Perceptron {
    fn shape(&self) -> Shape {
        Shape {
            sources: [self.hidden.inputs.into(), 0],
            target: 1,
            scratch: self.hidden.scratch_words(),
        }
    }

    fn check(&self, weights: &[u32]) -> Result<(), &'static str> {
        self.hidden.check(weights)?;
        let (inputs, units) = (usize::from(self.hidden.inputs), usize::from(self.hidden.outputs));
        let factors = self.parts(weights).ok_or(PAST_THE_WEIGHTS)?.factors;
        let padded = |line: &&[f32; LINE]| line.iter().skip(units).all(|&factor| factor == 0.0);
        let fits =
            inputs <= Self::MAX_INPUTS && units <= Self::MAX_UNITS && factors.iter().all(padded);
        fits.then_some(()).ok_or("a perceptron has too many inputs or units")
    }

    #[inline(always)]
    fn run<V: Vector>(&self, v: V, operands: Operands) -> Option<()> {
        let Operands { weights, sources: [mut source, _], mut target, scratch, .. } = operands;
        let (parts, inputs) = (self.parts(weights)?, usize::from(self.hidden.inputs));
        let (rounded, quads) = (quads_mut(must_cast_slice_mut(scratch)), parts.lines.len());
        if V::LANES > 1 && target.len() >= 4 {
            // Rounding a whole block before using any of it gives the stores time to land.
            let (fours, stride) =
                (target.split_off_mut(..target.len() / 4 * 4)?, 4 * parts.rounding.len());
            v.round_rows(parts.rounding, source, rounded, quads, fours.len(), [inputs, stride])?;
            source = source.get(fours.len() * inputs..)?;
            let mut rounded = &*rounded;
            for four in fours.as_chunks_mut().0 {
                let mut rows = [rounded; 4];
                for row in &mut rows {
                    *row = rounded.split_off(..stride)?;
                }
                *four = self.outputs::<V, 4, 1>(v, &parts, rows)?;
            }
        }
        for output in target.iter_mut().take(if V::LANES > 1 { 3 } else { 1 }) {
            v.round(parts.rounding, source, rounded, quads)?;
            [*output] = if V::LANES == 1 {
                self.outputs::<V, 1, 6>(v, &parts, [rounded])?
            } else {
                self.outputs::<V, 1, 1>(v, &parts, [rounded])?
            };
            source = source.get(inputs..).unwrap_or_default();
        }
        Some(())
    }
}
