//! Lays down trees that compare ranks: in groups of like size, in banks that test at most 256 columns.

use super::columns::Columns;
use super::piece::Piece;
use crate::compile::weights::Weights;
use anyhow::{Context, Result};
use offblock_runtime::ops::forest::{
    Bank, Group, MAX_COLUMNS, MAX_GROUP_TREES, Output, UNUSED_SPLIT,
};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// More numeric columns than this, in every bank, would leave too little room for categories.
const MOST_SHARED_COLUMNS: usize = 160;

/// Lays down one group. `bank` lists the bank's columns.
fn group(
    pieces: &[Piece],
    bank: &[usize],
    outputs: &[Output],
    weights: &mut Weights,
) -> Result<Group> {
    let (splits, output) = (pieces[0].splits.len(), pieces[0].output);
    let mut bytes = Vec::new();
    for at in 0..splits {
        for plane in 0..4 {
            bytes.extend(pieces.iter().map(|piece| {
                piece.splits.get(at).map_or(UNUSED_SPLIT, |&(comparison, first, mid)| {
                    let column = bank.partition_point(|&column| column < comparison.column);
                    [column as u8, comparison.threshold, first as u8, mid as u8]
                })[plane]
            }));
        }
    }
    for piece in pieces {
        let mut leaves = piece.leaves(outputs);
        leaves.resize(splits + 1, 0);
        for plane in 0..2 {
            bytes.extend(leaves.iter().map(|leaf| leaf.to_le_bytes()[plane]));
        }
    }
    let at = weights.push_lines(&bytes)?;
    Ok(Group { at, output: output as u16, trees: pieces.len() as u8, splits: splits as u8 })
}

/// Lays down as many of the first `pieces` as one bank can hold, and takes them off.
fn bank(
    pieces: &mut &mut [Piece],
    columns: &Columns,
    outputs: &[Output],
    weights: &mut Weights,
) -> Result<Bank> {
    // Columns that begin every bank are ranked once for them all.
    let shared = if columns.numeric <= MOST_SHARED_COLUMNS { columns.numeric } else { 0 };
    let room = pieces.first().is_some_and(|piece| {
        BTreeSet::from_iter(piece.columns().chain(0..shared)).len() <= MAX_COLUMNS
    });
    let mut used = BTreeSet::from_iter(0..if room { shared } else { 0 });
    let fitting = pieces.iter().take_while(|piece| {
        let new: BTreeSet<usize> =
            piece.columns().filter(|column| !used.contains(column)).collect();
        (used.len() + new.len() <= MAX_COLUMNS).then(|| used.extend(new)).is_some()
    });
    let count = fitting.count();
    let members = pieces.split_off_mut(..count).context("a bank is empty")?;
    members.sort_by_key(|piece| (piece.output, Reverse(piece.splits.len())));

    let (used, mut groups, mut rest) = (Vec::from_iter(used), Vec::new(), &*members);
    while let Some(largest) = rest.first() {
        // Smaller trees are padded to the largest, so a group takes none under half its size.
        let alike = |piece: &&Piece| {
            piece.output == largest.output && piece.splits.len() * 2 >= largest.splits.len()
        };
        let (members, later) =
            rest.split_at(rest.iter().take(MAX_GROUP_TREES).take_while(alike).count());
        groups.push(group(members, &used, outputs, weights)?);
        rest = later;
    }
    let used: Vec<_> = used.iter().map(|&column| columns.all[column]).collect();
    Ok(Bank { columns: weights.section(&used)?, groups: weights.section(&groups)? })
}

/// Lays down the banks of `pieces`.
pub fn lay(
    mut pieces: &mut [Piece],
    columns: &Columns,
    outputs: &[Output],
    weights: &mut Weights,
) -> Result<Vec<Bank>> {
    let mut banks = Vec::new();
    while !pieces.is_empty() {
        banks.push(bank(&mut pieces, columns, outputs, weights)?);
    }
    Ok(banks)
}

/// About the cycles that a row takes with AVX2: to be ranked, and to scan or else walk each tree.
pub fn cycles(pieces: &[Piece], columns: &Columns) -> usize {
    let all = columns.all.len();
    let lanes = pieces.len() / pieces.len().div_ceil(32).max(1);
    let tree = |piece: &Piece| {
        let scanned = piece.splits.len() * (all.min(MAX_COLUMNS) + 40) / (12 * lanes);
        3 + scanned.min((11.0 * piece.mean_depth()) as usize)
    };
    10 * all + pieces.iter().map(tree).sum::<usize>()
}
