//! The weights of a model file, as they are laid down.

use anyhow::Result;
use bytemuck::Pod;
use offblock_runtime::format::{LINE, Section};
use offblock_runtime::ops::forest::SLACK_BYTES;

#[derive(Clone, Default)]
pub struct Weights(Vec<u32>);

impl Weights {
    /// Appends `values`, padded to a whole word, and returns where they start.
    pub fn push<T: Pod>(&mut self, values: &[T]) -> Result<u32> {
        let (at, bytes) = (self.0.len(), bytemuck::cast_slice::<T, u8>(values));
        self.0.resize(at + bytes.len().div_ceil(4), 0);
        bytemuck::cast_slice_mut(&mut self.0[at..])[..bytes.len()].copy_from_slice(bytes);
        Ok(at.try_into()?)
    }

    /// The same from the start of a line, so that no vector load spans two cache lines.
    pub fn push_lines<T: Pod>(&mut self, values: &[T]) -> Result<u32> {
        self.0.resize(self.0.len().next_multiple_of(LINE), 0);
        self.push(values)
    }

    pub fn section<T: Pod>(&mut self, records: &[T]) -> Result<Section> {
        Ok(Section { at: self.push(records)?, count: records.len().try_into()? })
    }

    pub fn bytes(&self) -> usize {
        4 * self.0.len()
    }

    pub fn finish(mut self) -> Vec<u32> {
        self.0.resize(self.0.len() + SLACK_BYTES / 4, 0);
        self.0
    }
}
