//! One step of a model's program: an operator, and the places in memory that it works on.

use crate::format::Structure;
use crate::ops::{Op, Operands};
use bytemuck::must_cast_slice as floats;
use core::ops::Range;
use serde::{Deserialize, Serialize};

/// The memory that a buffer lies in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// The caller's working memory.
    #[default]
    Work,
    /// The caller's row: the input for a buffer that is read, the output for one that is written.
    Row,
}

/// Words that a step reads or writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Buffer {
    /// The memory that they lie in.
    pub place: Place,
    /// The first word.
    pub at: u32,
    /// How many there are for one row.
    pub words: u32,
}

impl Buffer {
    /// Where `rows` rows lie when the plan is stretched to hold `room` rows.
    #[inline(always)]
    fn range(self, room: usize, rows: usize) -> Range<usize> {
        let start = self.at as usize * room;
        start..start + self.words as usize * rows
    }

    /// The same in working memory, where a buffer in the caller's row takes nothing.
    #[inline(always)]
    fn in_work(self, room: usize, rows: usize) -> Range<usize> {
        if self.place == Place::Work { self.range(room, rows) } else { 0..0 }
    }

    fn overlaps(self, other: Self) -> bool {
        let (a, b) = (self.in_work(1, 1), other.in_work(1, 1));
        a.start < b.end && b.start < a.end
    }

    /// Whether it lies within the working memory or a row of `row` words.
    fn fits(self, structure: &Structure, row: u32) -> bool {
        let room = if self.place == Place::Work { structure.work_words } else { row };
        self.at.checked_add(self.words).is_some_and(|end| end <= room)
    }
}

/// An operator with its buffers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Step {
    /// What it computes.
    pub op: Op,
    /// What it reads. The second is empty for an operator with one operand.
    pub sources: [Buffer; 2],
    /// What it writes.
    pub target: Buffer,
    /// Working memory that it may overwrite.
    pub scratch: Buffer,
}

/// The caller's memory during one pass through a program.
pub(crate) struct Memory<'a> {
    pub input: &'a [f32],
    pub output: &'a mut [f32],
    pub work: &'a mut [u32],
    /// The rows in `input` and `output`.
    pub rows: usize,
    /// The rows that `work` has room for: up to a block.
    pub room: usize,
}

/// The latest buffers that a program's steps have written, and that still stand.
#[derive(Default)]
pub(crate) struct Written(heapless::Vec<Buffer, 16>);

impl Written {
    /// Takes in the next step, and returns whether it can run on several rows that are packed. It
    /// cannot if it reads a slice of a buffer, since a slice of one row is no slice of several.
    pub fn packs(&mut self, step: &Step, structure: &Structure) -> bool {
        let whole = |source: &Buffer| source.in_work(1, 1).is_empty() || self.0.contains(source);
        let packs = step.takes_whole_rows(structure) && step.sources.iter().all(whole);
        self.0.retain(|old| !old.overlaps(step.target) && !old.overlaps(step.scratch));
        if self.0.is_full() {
            self.0.rotate_left(1);
            self.0.pop();
        }
        _ = self.0.push(step.target);
        packs
    }
}

impl Step {
    /// Proves that the operator stays within its buffers and weights.
    pub(crate) fn check<const SET: u32>(
        &self,
        structure: &Structure,
        weights: &[u32],
    ) -> Result<(), &'static str> {
        let Self { op, sources: [first, second], target, scratch } = *self;
        let fit = first.fits(structure, structure.inputs)
            && second.fits(structure, structure.inputs)
            && target.fits(structure, structure.outputs)
            && scratch.fits(structure, 0);
        if !fit || structure.blocks && !self.takes_whole_rows(structure) {
            return Err("a buffer lies outside its memory");
        }
        // The sources are only read, and so may overlap each other.
        let apart = [
            [target, scratch],
            [first, target],
            [first, scratch],
            [second, target],
            [second, scratch],
        ];
        if apart.iter().any(|&[a, b]| a.overlaps(b)) {
            return Err("two buffers overlap");
        }
        let shape = op.shape();
        let words = [first, second, target, scratch].map(|buffer| u64::from(buffer.words));
        if words != [shape.sources[0], shape.sources[1], shape.target, shape.scratch] {
            return Err("a buffer does not have the operator's shape");
        }
        op.check::<SET>(weights)
    }

    /// Whether it takes no part of the caller's rows but the whole, as it must if they are packed.
    fn takes_whole_rows(&self, structure: &Structure) -> bool {
        let whole = |buffer: Buffer, row| buffer.place == Place::Work || buffer.words == row;
        self.sources.iter().all(|&source| whole(source, structure.inputs))
            && whole(self.target, structure.outputs)
    }

    /// Whether it reads the caller's whole input and nothing else, and writes the whole output.
    pub(crate) fn spans(&self, structure: &Structure) -> bool {
        let row = |words| Buffer { place: Place::Row, at: 0, words };
        (self.sources[0], self.target) == (row(structure.inputs), row(structure.outputs))
            && self.sources[1].words == 0
            && (self.scratch.at, self.scratch.words) == (0, structure.work_words)
    }

    /// The step's buffers. `None` is what [`Self::check`] has ruled out.
    #[inline(always)]
    pub(crate) fn operands<'a>(
        &self,
        weights: &'a [u32],
        memory: &'a mut Memory,
    ) -> Option<Operands<'a>> {
        let Memory { input, rows, room, .. } = *memory;
        let (target, scratch) = (self.target.in_work(room, rows), self.scratch.in_work(room, room));
        // The two buffers that are written leave three parts, in which the sources lie.
        let target_first = target.end <= scratch.start;
        let (low, high) = if target_first { (target, scratch) } else { (scratch, target) };
        let (rest, after) = memory.work.split_at_mut_checked(high.end)?;
        let (rest, upper) = rest.split_at_mut_checked(high.start)?;
        let (rest, between) = rest.split_at_mut_checked(low.end)?;
        let (before, lower) = rest.split_at_mut_checked(low.start)?;
        let (target, scratch) = if target_first { (lower, upper) } else { (upper, lower) };
        let mut sources: [&[f32]; 2] = [&[]; 2];
        for (source, buffer) in
            sources.iter_mut().zip(&self.sources).filter(|(_, buffer)| buffer.words > 0)
        {
            let Range { start, end } = buffer.range(room, rows);
            *source = match buffer.place {
                Place::Row => input.get(start..end),
                _ if start >= high.end => floats(after).get(start - high.end..end - high.end),
                _ if start >= low.end => floats(between).get(start - low.end..end - low.end),
                _ => floats(before).get(start..end),
            }?;
        }
        let target = match self.target.place {
            Place::Work => bytemuck::must_cast_slice_mut(target),
            Place::Row => memory.output.get_mut(self.target.range(room, rows))?,
        };
        Some(Operands { weights, sources, target, scratch, rows })
    }
}
