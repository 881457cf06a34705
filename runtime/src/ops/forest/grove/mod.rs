//! Trees that compare their inputs directly. Where few splits share an input, ranking it costs
//! more than it saves.
//!
//! Trees are strung together in *trails*: the edge to a leaf carries that leaf's value, and leads
//! to the next tree's root. A walk then takes no step that the row does not need, and no branch.

#[allow(unsafe_code)]
mod walk;

use super::column::{is_missing, is_nan};
use super::{MAX_TREES, Output, key};
use crate::format::{LINE, Section};
use crate::ops::{Operands, Operator, PAST_THE_WEIGHTS, Shape};
use crate::vector::Vector;
use bytemuck::{Pod, Zeroable, must_cast_slice, must_cast_slice_mut};
use serde::{Deserialize, Serialize};
use walk::Walk;

/// Trails in a [`Group`]. A processor with vectors walks them side by side, so that their loads overlap.
pub const ABREAST: usize = 8;
/// The most splits in a grove, so that its leaves cannot overflow an `i32`.
pub const MAX_SPLITS: usize = MAX_TREES;

/// A forest whose splits compare *keys*: each view of each input, and then each set of categories.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Grove {
    /// Rows of features in one row of the model.
    pub count: u32,
    /// Features in each.
    pub inputs: u16,
    /// Whether it has four views, or only two. In the even ones a missing value's [`key`] is the
    /// least, and in the odd ones the greatest. In the last two, zero is missing too.
    pub zeros: bool,
    /// The bytes in a row of each of the [`Sets`], added up.
    pub set_bytes: u16,
    /// Its [`Output`]s.
    pub outputs: Section,
    /// Its [`Sets`].
    pub sets: Section,
    /// Its [`Group`]s of trails.
    pub groups: Section,
    /// The [`Split`]s of each trail in turn.
    pub splits: Section,
}

/// Sets of one input's categories. Each has a key: zero if the input is in it, and above zero if not.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Sets {
    /// A row for each category from 0 on, with a bit for each set that holds it. It counts words.
    pub table: Section,
    /// The input, which is truncated to an integer.
    pub input: u16,
    /// The bytes in a row.
    pub bytes: u16,
}

/// Trails that share out the trees of one output.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Group {
    /// The output that their leaves add to.
    pub output: u32,
    /// The splits of each, with its end.
    pub lengths: [u16; ABREAST],
}

/// A row goes right if the key is above the threshold. A trail ends in a split of all zeros.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Split {
    /// The greatest key that goes left.
    pub threshold: i32,
    /// The key's number.
    pub key: u32,
    /// To the left, and to the right.
    pub edges: [Edge; 2],
}

/// The way from one split to the next.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Edge {
    /// How many bytes further on that lies.
    pub step: u16,
    /// What it adds to the sum.
    pub leaf: u16,
}

/// Makes each input's two keys.
#[inline(always)]
fn fill_view(inputs: &[f32], zero_too: bool, low: &mut [i32], high: &mut [i32]) {
    for (&x, (low, high)) in inputs.iter().zip(low.iter_mut().zip(high)) {
        (*low, *high) =
            if is_missing(x, zero_too) { (i32::MIN, i32::MAX) } else { (key(x), key(x)) };
    }
}

impl Grove {
    #[inline(always)]
    pub(crate) fn keys(&self) -> usize {
        let views = if self.zeros { 4 } else { 2 };
        views * usize::from(self.inputs) + 8 * usize::from(self.set_bytes)
    }

    #[inline(always)]
    fn fill_keys<V: Vector>(
        &self,
        weights: &[u32],
        row: &[f32],
        mut keys: &mut [i32],
    ) -> Option<()> {
        for view in 0..1 + usize::from(self.zeros) {
            let (low, high) =
                keys.split_off_mut(..2 * row.len())?.split_at_mut_checked(row.len())?;
            let Some(last) = row.len().checked_sub(LINE).filter(|_| V::LANES > 1) else {
                fill_view(row, view > 0, low, high);
                continue;
            };
            // The last line overlaps the one before, so that no input is left to take alone.
            for at in (0..row.len()).step_by(LINE).map(|at| at.min(last)) {
                let line: [f32; LINE] = *row.get(at..)?.first_chunk()?;
                let (low, high) = (low.get_mut(at..at + LINE)?, high.get_mut(at..at + LINE)?);
                fill_view(&line, view > 0, low, high);
            }
        }
        for sets in self.sets.of::<Sets>(weights)? {
            let (x, bytes) = (*row.get(usize::from(sets.input))?, usize::from(sets.bytes));
            let category = usize::try_from(x as i32).ok().filter(|_| !is_nan(x));
            let table: &[u8] = must_cast_slice(sets.table.of::<u32>(weights)?);
            let bits =
                category.and_then(|at| table.get(at.checked_mul(bytes)?..)).unwrap_or_default();
            for (at, keys) in
                keys.split_off_mut(..8 * bytes)?.as_chunks_mut().0.iter_mut().enumerate()
            {
                let lacking = i32::from(!bits.get(at).copied().unwrap_or(0));
                *keys = core::array::from_fn::<_, 8, _>(|set| lacking & 1 << set);
            }
        }
        Some(())
    }
}

impl Operator for Grove {
    fn shape(&self) -> Shape {
        Shape {
            scratch: self.keys() as u64,
            ..Output::shape(self.count, self.inputs, self.outputs)
        }
    }

    fn check(&self, weights: &[u32]) -> Result<(), &'static str> {
        let outputs = Output::check_all(self.outputs, self.inputs, weights)?;
        let mut bytes = 0;
        for sets in self.sets.of::<Sets>(weights).ok_or(PAST_THE_WEIGHTS)? {
            sets.table.of::<u32>(weights).ok_or(PAST_THE_WEIGHTS)?;
            bytes += u32::from(sets.bytes);
            if sets.input >= self.inputs || sets.bytes == 0 || bytes > self.set_bytes.into() {
                return Err("a forest's sets of categories are not valid");
            }
        }
        let mut splits = self.splits.of::<Split>(weights).ok_or(PAST_THE_WEIGHTS)?;
        let sized = bytes == self.set_bytes.into() && splits.len() <= MAX_SPLITS;
        let mut trail = |&length: &u16| {
            splits.split_off(..length.into()).is_some_and(|trail| walk::check(trail, self.keys()))
        };
        let valid = |group: &Group| {
            (group.output as usize) < outputs && group.lengths.iter().all(&mut trail)
        };
        let groups = self.groups.of::<Group>(weights).ok_or(PAST_THE_WEIGHTS)?;
        (sized && groups.iter().all(valid)).then_some(()).ok_or("a tree is not valid")
    }

    #[inline(always)]
    fn run<V: Vector>(&self, _: V, operands: Operands) -> Option<()> {
        let Operands { weights, sources: [source, _], target, scratch, .. } = operands;
        let outputs = self.outputs.of(weights)?;
        let (keys, inputs) = (must_cast_slice_mut(scratch), usize::from(self.inputs).max(1));
        let (mut rows, mut rest) = (source, must_cast_slice_mut::<f32, u32>(target));
        rest.fill(0);
        while let Some(row) = rows.split_off(..inputs) {
            self.fill_keys::<V>(weights, row, keys)?;
            let sums = rest.split_off_mut(..outputs.len())?;
            Walk::of(self, weights, keys)?.add(V::LANES > 1, sums)?;
            Output::finish_all(outputs, sums, row)?;
        }
        Some(())
    }
}
