//! Turning an input into the byte that splits compare. Missing values, categories and long
//! lists of thresholds are all settled here, so that every split is the same comparison.

use crate::format::LINE;
use bytemuck::{Pod, Zeroable, must_cast_slice};

/// The most thresholds in a [`Column`]. An input with more has several columns.
pub const MAX_THRESHOLDS: usize = 255;

/// An integer that sorts as `x` does, for any `x` but NaN. The two zeros differ by one.
#[inline(always)]
pub fn key(x: f32) -> i32 {
    let bits = x.to_bits() as i32;
    bits ^ ((bits >> 31) as u32 >> 1) as i32
}

/// Whether an input is NaN, found without a floating-point unit.
#[inline(always)]
pub(super) fn is_nan(x: f32) -> bool {
    x.to_bits() << 1 > f32::INFINITY.to_bits() << 1
}

/// Whether an input is NaN, or with `zero_too`, so small that LightGBM reads it as zero.
#[inline(always)]
pub(super) fn is_missing(x: f32, zero_too: bool) -> bool {
    let least = if zero_too { 1e-35f32.to_bits() + 1 } else { 0 };
    x.abs().to_bits().wrapping_sub(least) > f32::INFINITY.to_bits() - least
}

/// One view of an input. Ranks are stored less 128, because vector units compare signed bytes.
///
/// The table of a numeric column holds its thresholds' [`key`]s in sorted lines, padded with at
/// least one `i32::MAX`, after a line that holds the last key of each. The table of a category
/// column is a count of words, then that many words with a bit for each category that ranks 0;
/// any other value ranks 255.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Column {
    /// Where its table starts, in words from the start of the weights.
    pub table: u32,
    /// The input that it ranks.
    pub input: u16,
    /// [`Self::NUMBER`], [`Self::NONZERO`] or [`Self::CATEGORY`].
    pub kind: u8,
    /// The rank of a missing value.
    pub missing: u8,
}

impl Column {
    /// A number, which is missing if it is NaN.
    pub const NUMBER: u8 = 0;
    /// A number, which is also missing within 1e-35 of zero.
    pub const NONZERO: u8 = 1;
    /// A category, truncated to an integer.
    pub const CATEGORY: u8 = 2;

    /// The byte that stands for a rank.
    #[inline(always)]
    pub const fn byte(rank: u8) -> u8 {
        rank ^ 0x80
    }

    /// The weights from the start of the column's table.
    #[inline(always)]
    pub(super) fn table(self, weights: &[u32]) -> Option<&[i32]> {
        weights.get(self.table as usize..).map(must_cast_slice)
    }

    pub(super) fn check(self, weights: &[u32], inputs: u16) -> Option<()> {
        let table = self.table(weights)?;
        let valid = match self.kind {
            Self::NUMBER | Self::NONZERO => {
                let (lasts, lines) = table.as_chunks::<LINE>().0.split_first()?;
                let used = lasts.iter().position(|&last| last == i32::MAX)? + 1;
                let mut lines = lines.get(..used)?.iter().zip(lasts);
                lasts.is_sorted() && lines.all(|(line, last)| line.is_sorted() && line[15] == *last)
            }
            Self::CATEGORY => usize::try_from(*table.first()?).ok()? < table.len(),
            _ => false,
        };
        (valid && self.input < inputs).then_some(())
    }
}
