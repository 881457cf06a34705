//! Trees without branches, for vector units. A lane starts at leaf 0 and meets every split in
//! turn; it moves to the split's `mid` if it stands at its `first` and ranks above its threshold.

use super::MAX_COLUMNS;
use super::group::Trees;
use crate::format::BLOCK;
use crate::vector::{Split, Vector, WIDEST};

/// Splits whose ranks are looked up together.
const STRIDE: usize = 4;
/// What it costs to walk a tree, where a split's scan costs 40 and one more for each column.
const WALK: usize = 2000;

/// The sum of the leaves that one row reaches, with a tree in each lane.
#[inline(always)]
pub(super) fn trees_in_lanes<V: Vector>(
    v: V,
    trees: Trees,
    ranks: &[u8; MAX_COLUMNS],
    columns: usize,
) -> Option<u32> {
    // A scan fetches every split's rank, 16 columns at a time, however few lanes hold a tree.
    let scanned = trees.count.div_ceil(V::BYTES) * trees.splits * (columns + 40);
    if trees.splits < STRIDE || scanned > trees.count * WALK {
        return trees.walk(ranks);
    }
    // Most groups are full. Given their width as a constant, the compiler drops the bounds checks,
    // and given few columns as one, it keeps their ranks in registers.
    let reached = match columns {
        ..=32 => reach(v, trees, trees.count, ranks, 32),
        33..=48 => reach(v, trees, trees.count, ranks, 48),
        _ if trees.count == WIDEST => reach(v, trees, WIDEST, ranks, columns),
        _ => reach(v, trees, trees.count, ranks, columns),
    }?;
    trees.sum(|tree| reached.get(tree).copied())
}

/// The leaf that a row reaches in each of a group's `count` trees.
#[inline(always)]
fn reach<V: Vector>(
    v: V,
    trees: Trees,
    count: usize,
    ranks: &[u8; MAX_COLUMNS],
    columns: usize,
) -> Option<[u8; WIDEST]> {
    let mut reached = [0; WIDEST];
    for tree in (0..count).step_by(V::BYTES) {
        let mut leaf = v.splat_byte(0);
        for start in (0..trees.splits).step_by(STRIDE) {
            // The last stride may start early: meeting a split again changes nothing.
            let start = start.min(trees.splits - STRIDE);
            let planes = trees.at_split(start, tree)?.get(..(4 * STRIDE - 1) * count + V::BYTES)?;
            let plane = |ahead: usize, plane: usize| planes.get((4 * ahead + plane) * count..);
            let mut ranked = [leaf; STRIDE];
            for (ahead, rank) in ranked.iter_mut().enumerate() {
                *rank = v.load_bytes(plane(ahead, 0)?)?;
            }
            v.look_up(ranks, columns, &mut ranked)?;
            for (ahead, rank) in ranked.into_iter().enumerate() {
                let split = Split {
                    rank,
                    threshold: v.load_bytes(plane(ahead, 1)?)?,
                    first: v.load_bytes(plane(ahead, 2)?)?,
                    mid: v.load_bytes(plane(ahead, 3)?)?,
                };
                leaf = v.descend(leaf, split);
            }
        }
        v.store_bytes(reached.get_mut(tree..)?, leaf)?;
    }
    Some(reached)
}

/// The sums of the leaves that a block of rows reach, with a row in each lane.
#[inline(always)]
pub(super) fn rows_in_lanes<V: Vector>(
    v: V,
    trees: Trees,
    ranks: &[[u8; BLOCK]; MAX_COLUMNS],
) -> Option<[u32; BLOCK]> {
    let vectors = (BLOCK / V::BYTES).min(4);
    // The low and high bytes of a group's leaves are summed apart, which 16 bits can hold.
    let mut sums = [[0u16; BLOCK]; 2];
    for tree in 0..trees.count {
        for row in (0..BLOCK).step_by(vectors * V::BYTES) {
            let mut leaves = [v.splat_byte(0); 4];
            for at in 0..trees.splits {
                let [column, threshold, first, mid] = trees.split(at, tree)?;
                let ranks = ranks[usize::from(column)].get(row..)?;
                for (vector, leaf) in leaves.iter_mut().enumerate().take(vectors) {
                    let split = Split {
                        rank: v.load_bytes(ranks.get(vector * V::BYTES..)?)?,
                        threshold: v.splat_byte(threshold),
                        first: v.splat_byte(first),
                        mid: v.splat_byte(mid),
                    };
                    *leaf = v.descend(*leaf, split);
                }
            }
            for (table, sums) in trees.leaves(tree)?.into_iter().zip(&mut sums) {
                let (mut values, mut bytes) = (leaves, [0; BLOCK]);
                v.look_up(table, trees.splits + 1, &mut values)?;
                for (vector, &values) in values.iter().enumerate().take(vectors) {
                    v.store_bytes(bytes.get_mut(vector * V::BYTES..)?, values)?;
                }
                for (sum, &byte) in sums.get_mut(row..)?.iter_mut().zip(&bytes) {
                    *sum += u16::from(byte);
                }
            }
        }
    }
    Some(core::array::from_fn(|row| u32::from(sums[0][row]) + (u32::from(sums[1][row]) << 8)))
}

/// Replaces each of a block of `indices` that is below `entries` with that entry of `table`.
#[inline(always)]
pub(super) fn look_up_block<V: Vector>(
    v: V,
    table: &[u8],
    entries: usize,
    indices: &mut [u8; BLOCK],
) -> Option<()> {
    for indices in indices.chunks_mut(4 * V::BYTES) {
        let mut vectors = [v.splat_byte(0); 4];
        for (vector, indices) in vectors.iter_mut().zip(indices.chunks(V::BYTES)) {
            *vector = v.load_bytes(indices)?;
        }
        v.look_up(table, entries, &mut vectors)?;
        for (vector, indices) in vectors.into_iter().zip(indices.chunks_mut(V::BYTES)) {
            v.store_bytes(indices, vector)?;
        }
    }
    Some(())
}
