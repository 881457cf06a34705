//! The encoding of trees, and the root-to-leaf walk through it.
//!
//! A tree's leaves are numbered from the left and its splits are listed in pre-order. A split is
//! four bytes: its column, its threshold, the `first` leaf under it, and `mid`, the first leaf of
//! its right child.

use crate::vector::WIDEST;
use bytemuck::{Pod, Zeroable, must_cast_slice};

/// The most trees in a [`Group`].
pub const MAX_GROUP_TREES: usize = WIDEST;
/// The most leaves in a tree. A larger one is stored as a sum of smaller ones.
pub const MAX_LEAVES: usize = 256;
/// Bytes of the weights that must follow a group, since vectors are loaded whole.
pub const SLACK_BYTES: usize = WIDEST;
/// What fills a smaller tree up to its group's number of splits. No rank is above it.
pub const UNUSED_SPLIT: [u8; 4] = [0, i8::MAX as u8, u8::MAX, 0];

/// Trees of one output, side by side. For each split in turn come every tree's column, then every
/// threshold, every `first` and every `mid`. Then, for each tree, come the low bytes of its
/// leaves and their high bytes.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Group {
    /// Where it starts, in words from the start of the weights.
    pub at: u32,
    /// The output that its leaves add to.
    pub output: u16,
    /// How many trees it has.
    pub trees: u8,
    /// How many splits each has room for. There is room for one more leaf.
    pub splits: u8,
}

#[derive(Clone, Copy)]
pub(super) struct Trees<'a> {
    pub count: usize,
    pub splits: usize,
    /// From the first split to the end of the slack.
    bytes: &'a [u8],
}

impl Group {
    #[inline(always)]
    pub(super) fn view(self, weights: &[u32]) -> Option<Trees<'_>> {
        let (count, splits) = (usize::from(self.trees), usize::from(self.splits));
        let bytes: &[u8] = must_cast_slice(weights.get(self.at as usize..)?);
        Some(Trees { count, splits, bytes: bytes.get(..count * (6 * splits + 2) + SLACK_BYTES)? })
    }

    /// Proves that each tree is a tree, so that the walk and the scans reach the same leaf.
    pub(super) fn check(self, weights: &[u32], columns: usize, outputs: usize) -> Option<()> {
        let trees = self.view(weights)?;
        let sized = (1..=MAX_GROUP_TREES).contains(&trees.count) && trees.splits > 0;
        (sized && usize::from(self.output) < outputs && columns > 0).then_some(())?;
        // For each leaf that starts a subtree, that subtree's last leaf.
        let mut last = [0u8; MAX_LEAVES];
        for tree in 0..trees.count {
            let used = (0..trees.splits).rfind(|&at| trees.split(at, tree) != Some(UNUSED_SPLIT));
            let used = used.map_or(0, |at| at + 1);
            last[0] = used as u8;
            let mut leaf = 0u8;
            for at in 0..used {
                let [column, _, first, mid] = trees.split(at, tree)?;
                while last[usize::from(leaf)] == leaf {
                    leaf = leaf.checked_add(1)?;
                }
                let end = last[usize::from(leaf)];
                (first == leaf && first < mid && mid <= end).then_some(())?;
                (usize::from(column) < columns).then_some(())?;
                last[usize::from(first)] = mid - 1;
                last[usize::from(mid)] = end;
            }
        }
        Some(())
    }
}

impl<'a> Trees<'a> {
    /// The bytes from the column of one tree's split onwards.
    #[inline(always)]
    pub fn at_split(self, split: usize, tree: usize) -> Option<&'a [u8]> {
        self.bytes.get(split * 4 * self.count + tree..)
    }

    #[inline(always)]
    pub fn split(self, split: usize, tree: usize) -> Option<[u8; 4]> {
        planes(self.at_split(split, tree)?, self.count)
    }

    /// The bytes from a tree's leaves' low bytes onwards, and from their high bytes.
    #[inline(always)]
    pub fn leaves(self, tree: usize) -> Option<[&'a [u8]; 2]> {
        let low = self.bytes.get(self.splits * 4 * self.count + tree * 2 * (self.splits + 1)..)?;
        Some([low, low.get(self.splits + 1..)?])
    }

    /// The sum of a leaf of each tree, given their numbers.
    #[inline(always)]
    pub fn sum(self, mut reached: impl FnMut(usize) -> Option<u8>) -> Option<u32> {
        let ([low, high], mut sums) = (self.leaves(0)?, [0; 2]);
        let (low, mut first) = (low.get(..high.len())?, 0);
        for tree in 0..self.count.min(MAX_GROUP_TREES) {
            let at = first + usize::from(reached(tree)?);
            sums = [sums[0] + u32::from(*low.get(at)?), sums[1] + u32::from(*high.get(at)?)];
            first += 2 * (self.splits + 1);
        }
        Some(sums[0] + (sums[1] << 8))
    }

    /// The sum of the leaves that a row reaches, visiting only the splits on its way.
    #[cfg(not(dsp))]
    #[inline(never)]
    pub fn walk(self, ranks: &[u8; super::MAX_COLUMNS]) -> Option<u32> {
        let count = self.count;
        self.sum(|tree| {
            let (mut leaf, mut rest) = (0, self.bytes.get(tree..self.splits * 4 * count)?);
            while let Some(split) = rest.get(..=3 * count) {
                let [column, threshold, first, mid] = planes(split, count)?;
                if first != leaf {
                    break;
                }
                let mut step = 1;
                if ranks[usize::from(column)] as i8 > threshold as i8 {
                    // Past this split and the left child's, which are one fewer than its leaves.
                    (step, leaf) = (usize::from(mid.wrapping_sub(first)), mid);
                }
                rest = rest.get(step * 4 * count..).unwrap_or_default();
            }
            Some(leaf)
        })
    }
}

/// The four bytes of a split, which lie `count` apart.
#[inline(always)]
fn planes(bytes: &[u8], count: usize) -> Option<[u8; 4]> {
    let mid = *bytes.get(3 * count)?;
    Some([*bytes.first()?, *bytes.get(count)?, *bytes.get(2 * count)?, mid])
}
