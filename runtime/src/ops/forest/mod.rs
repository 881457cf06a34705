//! Sums of decision trees. Each input becomes its rank among the thresholds, one byte a
//! [`Column`]; trees then compare bytes, which loses nothing, and add up integer leaves.
//! A [`grove`] adds up the same leaves without ranking.

mod column;
mod group;
pub mod grove;
mod rank;
mod scan;
#[cfg(dsp)]
#[allow(unsafe_code)]
mod thumb;

use super::{Activation, Operands, Operator, PAST_THE_WEIGHTS, Shape};
use crate::format::{BLOCK, Section};
use crate::math::finite;
use crate::vector::{Portable, Vector};
use bytemuck::{Pod, Zeroable, must_cast, must_cast_slice_mut};
pub use column::{Column, MAX_THRESHOLDS, key};
pub use group::{Group, MAX_GROUP_TREES, MAX_LEAVES, SLACK_BYTES, UNUSED_SPLIT};
use serde::{Deserialize, Serialize};

/// The most columns in a [`Bank`]: a split names one in a byte.
pub const MAX_COLUMNS: usize = 256;
/// The most trees in a forest, so that their 16-bit leaves cannot overflow an `i32`.
pub const MAX_TREES: usize = 32_768;
/// With fewer rows than this, scanning each alone is faster than scanning a block.
const FEWEST_BLOCK_ROWS: usize = 16;

/// A forest with one or more outputs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Forest {
    /// Rows of features in one row of the model.
    pub count: u32,
    /// Features in each.
    pub inputs: u16,
    /// Its [`Output`]s.
    pub outputs: Section,
    /// Its [`Bank`]s.
    pub banks: Section,
}

/// Trees that test the same columns.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Bank {
    /// Its [`Column`]s.
    pub columns: Section,
    /// Its [`Group`]s of trees.
    pub groups: Section,
}

/// How a sum of leaves becomes `activation((sum - zero) * scale + bias + input[base])`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Output {
    /// The sum that adds nothing to the bias.
    pub zero: u32,
    /// The worth of one step of a leaf.
    pub scale: f32,
    /// The constant part.
    pub bias: f32,
    /// The input that the trees correct, or [`Self::NO_BASE`]. If it is missing it counts as zero.
    pub base: u16,
    /// The [`Activation`]'s number.
    pub activation: u16,
}

impl Output {
    /// No input is added.
    pub const NO_BASE: u16 = u16::MAX;

    /// The shape of `count` rows of features and their `outputs`, without scratch.
    fn shape(count: u32, inputs: u16, outputs: Section) -> Shape {
        let [sources, target] =
            [inputs.into(), outputs.count].map(|each| u64::from(count) * u64::from(each));
        Shape { sources: [sources, 0], target, scratch: 0 }
    }

    /// Checks a forest's `outputs`, and returns their number.
    fn check_all(outputs: Section, inputs: u16, weights: &[u32]) -> Result<usize, &'static str> {
        let outputs = outputs.of::<Self>(weights).ok_or(PAST_THE_WEIGHTS)?;
        let valid = |output: &Self| {
            Activation::numbered(output.activation).is_some()
                && (output.base < inputs || output.base == Self::NO_BASE)
        };
        if inputs == 0 || outputs.is_empty() || !outputs.iter().all(valid) {
            return Err("a forest's inputs or outputs are not valid");
        }
        Ok(outputs.len())
    }

    /// Replaces each of a row's `sums` with the bits of its output.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn finish_all(outputs: &[Self], sums: &mut [u32], features: &[f32]) -> Option<()> {
        for (output, sum) in outputs.iter().zip(sums) {
            let trees = sum.wrapping_sub(output.zero) as i32 as f32 * output.scale + output.bias;
            let base = features.get(usize::from(output.base)).map_or(0.0, |&base| finite(base));
            let [result] = Activation::numbered(output.activation)?.of(Portable, [trees + base]);
            *sum = result.to_bits();
        }
        Some(())
    }
}

impl Operator for Forest {
    fn shape(&self) -> Shape {
        Shape {
            scratch: MAX_COLUMNS as u64 / 4,
            ..Output::shape(self.count, self.inputs, self.outputs)
        }
    }

    fn check(&self, weights: &[u32]) -> Result<(), &'static str> {
        let outputs = Output::check_all(self.outputs, self.inputs, weights)?;
        let mut trees = 0;
        for bank in self.banks.of::<Bank>(weights).ok_or(PAST_THE_WEIGHTS)? {
            let columns = bank.columns.of::<Column>(weights).ok_or(PAST_THE_WEIGHTS)?;
            let groups = bank.groups.of::<Group>(weights).ok_or(PAST_THE_WEIGHTS)?;
            if columns.len() > MAX_COLUMNS || groups.is_empty() {
                return Err("a bank has too many columns, or no trees");
            }
            for column in columns {
                column.check(weights, self.inputs).ok_or("a forest's thresholds are not valid")?;
            }
            for group in groups {
                trees += usize::from(group.trees);
                if trees > MAX_TREES {
                    return Err("a forest has more than 32,768 trees");
                }
                group.check(weights, columns.len(), outputs).ok_or("a tree is not valid")?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn run<V: Vector>(&self, v: V, operands: Operands) -> Option<()> {
        let Operands { weights, sources: [source, _], target, scratch, .. } = operands;
        let outputs = self.outputs.of::<Output>(weights)?;
        let (inputs, width) = (usize::from(self.inputs).max(1), outputs.len().max(1));
        let ranks = must_cast_slice_mut::<u32, u8>(scratch);
        let sums = must_cast_slice_mut::<f32, u32>(target);
        sums.fill(0);
        let banks = Banks { weights, all: self.banks.of(weights)? };
        let together = V::BYTES > 1 && ranks.len() >= MAX_COLUMNS * BLOCK;
        let (mut rows, mut rest) = (source, &mut *sums);
        while together && rows.len() >= FEWEST_BLOCK_ROWS * inputs {
            let block = rows.split_off(..rows.len().min(BLOCK * inputs))?.chunks_exact(inputs);
            let sums = rest.split_off_mut(..block.len() * width)?;
            banks.add_block(v, block, sums, width, ranks.as_chunks_mut().0.first_chunk_mut()?)?;
        }
        while let Some(row) = rows.split_off(..inputs) {
            banks.add_row(v, row, rest.split_off_mut(..width)?, ranks.first_chunk_mut()?)?;
        }
        let (mut rows, mut rest) = (source, sums);
        while let Some(row) = rows.split_off(..inputs) {
            Output::finish_all(outputs, rest.split_off_mut(..width)?, row)?;
        }
        Some(())
    }
}

struct Banks<'a> {
    weights: &'a [u32],
    all: &'a [Bank],
}

impl<'a> Banks<'a> {
    /// A bank's columns and groups, and how many of those columns the bank `before` began with
    /// too. Their ranks still stand.
    #[inline(always)]
    fn open(&self, bank: &Bank, before: &[Column]) -> Option<(&'a [Column], &'a [Group], usize)> {
        let columns = bank.columns.of::<Column>(self.weights)?;
        let same = |&(&a, &b): &(&Column, &Column)| must_cast::<_, u64>(a) == must_cast(b);
        let ranked = columns.iter().zip(before).take_while(same).count();
        Some((columns, bank.groups.of(self.weights)?, ranked))
    }

    /// Adds one row's leaves to its `sums`.
    #[inline(always)]
    fn add_row<V: Vector>(
        &self,
        v: V,
        row: &[f32],
        sums: &mut [u32],
        ranks: &mut [u8; MAX_COLUMNS],
    ) -> Option<()> {
        let mut before = &[][..];
        for bank in self.all {
            let (columns, groups, ranked) = self.open(bank, before)?;
            rank::row(v, self.weights, columns.get(ranked..)?, row, ranks.get_mut(ranked..)?)?;
            for group in groups {
                let trees = group.view(self.weights)?;
                *sums.get_mut(usize::from(group.output))? += if V::BYTES > 1 {
                    scan::trees_in_lanes(v, trees, ranks, columns.len())?
                } else {
                    trees.walk(ranks)?
                };
            }
            before = columns;
        }
        Some(())
    }

    /// Adds the leaves of up to a block of rows to their `sums`, which are `width` a row.
    #[inline(always)]
    fn add_block<V: Vector>(
        &self,
        v: V,
        rows: core::slice::ChunksExact<f32>,
        sums: &mut [u32],
        width: usize,
        ranks: &mut [[u8; BLOCK]; MAX_COLUMNS],
    ) -> Option<()> {
        let mut before = &[][..];
        for bank in self.all {
            let (columns, groups, ranked) = self.open(bank, before)?;
            let fresh = ranks.get_mut(ranked..)?;
            rank::block(v, self.weights, columns.get(ranked..)?, rows.clone(), fresh)?;
            for group in groups {
                let leaves = scan::rows_in_lanes(v, group.view(self.weights)?, ranks)?;
                for (sums, leaves) in sums.chunks_exact_mut(width).zip(leaves) {
                    *sums.get_mut(usize::from(group.output))? += leaves;
                }
            }
            before = columns;
        }
        Some(())
    }
}
