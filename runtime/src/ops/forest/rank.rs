//! Ranks a row, or a block of rows, in a bank's columns. Neighbouring columns that read the same
//! input share the work on it.

use super::column::{is_missing, is_nan};
use super::{Column, key};
use crate::format::{BLOCK, LINE};
use crate::vector::Vector;
use bytemuck::must_cast_slice;
use core::hint::{cold_path, select_unpredictable};
use core::slice::ChunksExact;

/// With at most this many thresholds for each lane, a block is faster compared with them all than
/// searched row by row.
const FEW_A_LANE: usize = 4;

/// How many thresholds of the numeric table that starts `at` that word are below `key`.
#[inline(always)]
fn search<V: Vector>(v: V, weights: &[u32], at: u32, key: i32) -> Option<usize> {
    let line = |line: usize| {
        let start = at as usize + line * LINE;
        must_cast_slice::<u32, i32>(weights).get(start..start + LINE)?.first_chunk()
    };
    let lasts = line(0)?;
    let passed = if lasts[0] == i32::MAX { 0 } else { v.count_below(lasts, key) };
    Some(passed * LINE + v.count_below(line(1 + passed)?, key))
}

/// The byte for what a search of a category column found.
#[inline(always)]
fn settle(column: Column, found: u32) -> u8 {
    select_unpredictable(found > 255, column.missing, Column::byte(found as u8))
}

/// What a search of a category column finds, for an input that truncates to `category`.
#[inline(always)]
fn list(table: &[i32], category: i32) -> Option<u32> {
    // Past the last word this reads the count, and ignores it.
    let listed = ((category >> 5) as u32) < *table.first()? as u32;
    let word = table.get(select_unpredictable(listed, ((category >> 5) + 1) as usize, 0))?;
    Some(if listed & (word >> (category & 31) & 1 == 1) { 0 } else { 255 })
}

/// Whether two columns read one input in one way.
#[inline(always)]
fn alike(a: &Column, b: &Column) -> bool {
    (a.input, a.kind) == (b.input, b.kind)
}

/// Fills `ranks` with one row's byte for each of `columns`.
#[inline(always)]
pub(super) fn row<V: Vector>(
    v: V,
    weights: &[u32],
    mut columns: &[Column],
    row: &[f32],
    mut ranks: &mut [u8],
) -> Option<()> {
    while let Some(first) = columns.first() {
        let done = match first.kind {
            Column::CATEGORY => {
                category_run(weights, columns, *row.get(usize::from(first.input))?, ranks)?
            }
            #[cfg(dsp)]
            Column::NUMBER => super::thumb::rank(weights, columns, row, ranks),
            _ => number_run(v, weights, columns, row, ranks)?,
        };
        (columns, ranks) = (columns.get(done.max(1)..)?, ranks.get_mut(done..)?);
    }
    Some(())
}

/// Ranks a row in the first `columns` that are numbers, and returns how many they are.
#[inline(always)]
fn number_run<V: Vector>(
    v: V,
    weights: &[u32],
    columns: &[Column],
    row: &[f32],
    ranks: &mut [u8],
) -> Option<usize> {
    let (ranks, row) = (ranks.get_mut(..columns.len())?, must_cast_slice::<f32, u32>(row));
    let mut done = 0;
    while let Some(column @ Column { kind: ..Column::CATEGORY, .. }) = columns.get(done) {
        let x = f32::from_bits(*row.get(usize::from(column.input))?);
        let mut missing = is_nan(x);
        if column.kind == Column::NONZERO {
            cold_path();
            missing = is_missing(x, true);
        }
        let rank = Column::byte(search(v, weights, column.table, key(x))? as u8);
        *ranks.get_mut(done)? = select_unpredictable(missing, column.missing, rank);
        done += 1;
        // A twin differs only in how it ranks a missing value, so one search serves both.
        if let Some(twin) = columns.get(done)
            && twin.table == column.table
            && alike(twin, column)
        {
            *ranks.get_mut(done)? = select_unpredictable(missing, twin.missing, rank);
            done += 1;
        }
    }
    Some(done)
}

/// Ranks the category `x` in the first `columns` that read it, and returns how many they are.
#[inline(never)]
fn category_run(weights: &[u32], columns: &[Column], x: f32, ranks: &mut [u8]) -> Option<usize> {
    let (first, mut done) = (columns.first()?, 0);
    for (column, rank) in columns.iter().zip(ranks).take_while(|next| alike(next.0, first)) {
        let found = if is_nan(x) { u32::MAX } else { list(column.table(weights)?, x as i32)? };
        (*rank, done) = (settle(*column, found), done + 1);
    }
    Some(done)
}

/// The same for up to a block of rows.
#[inline(always)]
pub(super) fn block<V: Vector>(
    v: V,
    weights: &[u32],
    columns: &[Column],
    rows: ChunksExact<f32>,
    mut ranks: &mut [[u8; BLOCK]],
) -> Option<()> {
    for run in columns.chunk_by(alike) {
        let (Column { input, kind, .. }, ranks) =
            (*run.first()?, ranks.split_off_mut(..run.len())?);
        let mut values = [0.0; BLOCK];
        for (value, row) in values.iter_mut().zip(rows.clone()) {
            *value = *row.get(usize::from(input))?;
        }
        if kind == Column::CATEGORY {
            categories(v, weights, run, &values, ranks)?;
            continue;
        }
        let (mut keys, mut missing) = ([0; BLOCK], [false; BLOCK]);
        for (row, &x) in values.iter().enumerate() {
            (keys[row], missing[row]) = (key(x), is_missing(x, kind == Column::NONZERO));
        }
        let (mut searched, mut found) = (None, [0; BLOCK]);
        for (&column, ranks) in run.iter().zip(ranks) {
            if searched.replace(column.table) != Some(column.table) {
                search_block(v, weights, column, &keys, rows.len(), &mut found)?;
            }
            for (row, rank) in ranks.iter_mut().enumerate() {
                *rank = if missing[row] { column.missing } else { Column::byte(found[row]) };
            }
        }
    }
    Some(())
}

/// Finds the ranks of at least the first `rows` of a block's `keys`.
#[inline(always)]
fn search_block<V: Vector>(
    v: V,
    weights: &[u32],
    column: Column,
    keys: &[i32; BLOCK],
    rows: usize,
    found: &mut [u8; BLOCK],
) -> Option<()> {
    let count = search(v, weights, column.table, i32::MAX)?;
    let thresholds = column.table(weights)?.get(LINE..LINE + count)?;
    if thresholds.len() > FEW_A_LANE * V::LANES {
        for (found, &key) in found.iter_mut().zip(keys).take(rows) {
            *found = search(v, weights, column.table, key)? as u8;
        }
        return Some(());
    }
    let each = found.as_chunks_mut::<32>().0.iter_mut().zip(keys.as_chunks::<32>().0);
    for (found, keys) in each.take(rows.div_ceil(32)) {
        let mut counts = [0u32; 32];
        for &threshold in thresholds {
            for (count, &key) in counts.iter_mut().zip(keys) {
                *count += u32::from(key > threshold);
            }
        }
        for (found, count) in found.iter_mut().zip(counts) {
            *found = count as u8;
        }
    }
    Some(())
}

/// Ranks a block of `values` in category columns. A set of at most 256 bytes is looked up by vectors.
#[inline(always)]
fn categories<V: Vector>(
    v: V,
    weights: &[u32],
    columns: &[Column],
    values: &[f32; BLOCK],
    ranks: &mut [[u8; BLOCK]],
) -> Option<()> {
    let (mut categories, mut missing) = ([0; BLOCK], [false; BLOCK]);
    let [mut places, mut bits] = [[0u8; BLOCK]; 2];
    for (row, &x) in values.iter().enumerate() {
        (categories[row], missing[row]) = (x as i32, is_nan(x));
        if let Ok(place) = u8::try_from(x as i32 >> 3) {
            (places[row], bits[row]) = (place, 1 << (x as i32 & 7));
        }
    }
    for (&column, ranks) in columns.iter().zip(ranks) {
        let table = column.table(weights)?;
        let bytes: Option<&[u8]> = table.get(1..=256 / 4).map(must_cast_slice);
        let last = u8::try_from((*table.first()? as usize).wrapping_mul(4).wrapping_sub(1));
        if let (Some(bytes), Ok(last)) = (bytes, last) {
            *ranks = places;
            super::scan::look_up_block(v, bytes, usize::from(last) + 1, ranks)?;
            for (row, rank) in ranks.iter_mut().enumerate() {
                let listed = (*rank & bits[row] != 0) & (places[row] <= last);
                *rank = Column::byte(if listed { 0 } else { u8::MAX });
            }
        } else {
            for (rank, &category) in ranks.iter_mut().zip(&categories) {
                *rank = settle(column, list(table, category)?);
            }
        }
        for (rank, &missing) in ranks.iter_mut().zip(&missing) {
            *rank = if missing { column.missing } else { *rank };
        }
    }
    Some(())
}
