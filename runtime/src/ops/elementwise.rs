//! Operators that only move or weigh single values.

use super::{
    Activation, Operands, Operator, PAST_THE_WEIGHTS, Shape, check_halves, copy, halves, paired,
};
use crate::format::{LINE, Section};
use crate::vector::Vector;
use half::f16;
use serde::{Deserialize, Serialize};

/// Each vector of the first operand, followed by the matching one of the second.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Join {
    /// Vectors of each in one row.
    pub count: u32,
    /// Values in a vector of each.
    pub widths: [u16; 2],
}

impl Operator for Join {
    fn shape(&self) -> Shape {
        let sources = self.widths.map(|width| u64::from(self.count) * u64::from(width));
        Shape { sources, target: sources[0] + sources[1], scratch: 0 }
    }

    fn check(&self, _: &[u32]) -> Result<(), &'static str> {
        if self.widths.contains(&0) { Err("a vector is empty") } else { Ok(()) }
    }

    #[inline(always)]
    fn run<V: Vector>(&self, _: V, Operands { sources, target, .. }: Operands) -> Option<()> {
        let [left, right] = self.widths.map(usize::from);
        for (vector, joined) in target.chunks_exact_mut((left + right).max(1)).enumerate() {
            let (first, second) = joined.split_at_mut_checked(left)?;
            copy(first, sources[0].get(vector * left..)?)?;
            copy(second, sources[1].get(vector * right..)?)?;
        }
        Some(())
    }
}

/// `x * (weight * scale) + y`, with a half-precision weight for each value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Blend {
    /// Values in one row.
    pub width: u32,
    /// Where the weights start, in words. They are padded to a multiple of 16.
    pub weights: u32,
    /// What brings them into the range of half precision.
    pub scale: f32,
    /// Where `y` starts among the weights, as `f32`s, if it is not the second operand.
    pub constant: Option<u32>,
}

impl Blend {
    #[inline(always)]
    fn factors<'a>(&self, weights: &'a [u32]) -> Option<&'a [f16]> {
        halves(weights, self.weights, (self.width as usize).checked_next_multiple_of(LINE)?)
    }
}

impl Operator for Blend {
    fn shape(&self) -> Shape {
        let width = u64::from(self.width);
        Shape {
            sources: [width, if self.constant.is_some() { 0 } else { width }],
            target: width,
            scratch: 0,
        }
    }

    fn check(&self, weights: &[u32]) -> Result<(), &'static str> {
        if let Some(at) = self.constant {
            Section { at, count: self.width }.of::<f32>(weights).ok_or(PAST_THE_WEIGHTS)?;
        }
        check_halves(self.factors(weights))
    }

    #[inline(always)]
    fn run<V: Vector>(&self, v: V, operands: Operands) -> Option<()> {
        let Operands { weights, sources: [x, y], target, .. } = operands;
        let (factors, width) = (self.factors(weights)?, (self.width as usize).max(1));
        for (row, (target, x)) in paired(target.chunks_mut(width), x.chunks(width)).enumerate() {
            let y = match self.constant {
                Some(at) => Section { at, count: self.width }.of(weights)?,
                None => y.get(row * width..)?,
            };
            for at in (0..width).step_by(V::LANES) {
                let factor = v.mul(v.load_halves(factors.get(at..)?)?, v.splat(self.scale));
                let blend = v.add(v.mul(v.load(x.get(at..)?), factor), v.load(y.get(at..)?));
                v.store(target.get_mut(at..)?, blend);
            }
        }
        Some(())
    }
}

/// Each value of the first operand, times the matching one of the second.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Multiply {
    /// Values in one row.
    pub width: u32,
}

impl Operator for Multiply {
    fn shape(&self) -> Shape {
        Shape { sources: [self.width.into(); 2], target: self.width.into(), scratch: 0 }
    }

    fn check(&self, _: &[u32]) -> Result<(), &'static str> {
        Ok(())
    }

    #[inline(always)]
    fn run<V: Vector>(
        &self,
        _: V,
        Operands { sources: [x, y], target, .. }: Operands,
    ) -> Option<()> {
        for ((product, x), y) in target.iter_mut().zip(x).zip(y) {
            *product = x * y;
        }
        Some(())
    }
}

/// The activation of the sum of two operands, or of the first alone.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Add {
    /// Values in one row.
    pub width: u32,
    /// Whether there is a second operand.
    pub two: bool,
    /// Applied to each sum.
    pub activation: Activation,
}

impl Operator for Add {
    fn shape(&self) -> Shape {
        let width = u64::from(self.width);
        Shape { sources: [width, if self.two { width } else { 0 }], target: width, scratch: 0 }
    }

    fn check(&self, _: &[u32]) -> Result<(), &'static str> {
        Ok(())
    }

    #[inline(always)]
    fn run<V: Vector>(&self, v: V, operands: Operands) -> Option<()> {
        let Operands { sources: [x, y], target, .. } = operands;
        copy(target, x)?;
        target.iter_mut().zip(y).for_each(|(sum, y)| *sum += y);
        self.activation.apply(v, target);
        Some(())
    }
}

/// Each of `count` tables that lie row by row, laid out column by column.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Transpose {
    /// Tables in one row of the model.
    pub count: u32,
    /// Rows in a table.
    pub rows: u32,
    /// Values in each.
    pub columns: u32,
}

impl Operator for Transpose {
    fn shape(&self) -> Shape {
        let table = u64::from(self.rows) * u64::from(self.columns);
        let words = table.saturating_mul(self.count.into());
        Shape { sources: [words, 0], target: words, scratch: 0 }
    }

    fn check(&self, _: &[u32]) -> Result<(), &'static str> {
        if self.shape().target == 0 { Err("a table is empty") } else { Ok(()) }
    }

    #[inline(always)]
    fn run<V: Vector>(&self, _: V, Operands { sources, target, .. }: Operands) -> Option<()> {
        let (rows, columns) = ((self.rows as usize).max(1), self.columns as usize);
        let table = (rows * columns).max(1);
        for (from, to) in paired(sources[0].chunks_exact(table), target.chunks_exact_mut(table)) {
            for (column, to) in to.chunks_exact_mut(rows).enumerate() {
                for (row, to) in to.iter_mut().enumerate() {
                    *to = *from.get(row * columns + column)?;
                }
            }
        }
        Some(())
    }
}
