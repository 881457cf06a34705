//! Lays down trees that compare their inputs directly.

use super::columns::{Columns, Comparison, Table};
use super::piece::Piece;
use crate::compile::weights::Weights;
use anyhow::Result;
use offblock_runtime::format::Section;
use offblock_runtime::ops::forest::grove::{ABREAST, Edge, Group, Grove, MAX_SPLITS, Sets, Split};
use offblock_runtime::ops::forest::{Column, Output};

/// The most bytes in the tables of sets.
const MOST_TABLE_BYTES: usize = 1 << 24;

/// What a step along every trail of a group takes.
const STEP_CYCLES: f64 = 19.0;

fn by_output(pieces: &[Piece]) -> impl Iterator<Item = &[Piece]> {
    pieces.chunk_by(|a, b| a.output == b.output)
}

/// Deals an output's trees out in turn. Neighbours are alike, so a row's trails are about as long.
fn trails(pieces: &[Piece]) -> [Vec<&Piece>; ABREAST] {
    std::array::from_fn(|trail| pieces.iter().skip(trail).step_by(ABREAST).collect())
}

/// The view of its input that a numeric comparison needs.
fn view(column: Column, threshold: u8) -> usize {
    2 * usize::from(column.kind == Column::NONZERO)
        + usize::from(column.missing as i8 > threshold as i8)
}

/// The keys that a forest's comparisons need.
pub struct Keys<'a> {
    columns: &'a Columns<'a>,
    inputs: usize,
    zeros: bool,
    /// Each input that has sets, with them.
    sets: Vec<(u16, Vec<&'a [u32]>)>,
    /// The key of each category column in turn.
    of_sets: Vec<usize>,
    count: usize,
}

impl<'a> Keys<'a> {
    /// `None` if the splits are too many for a grove, or its tables of sets would be too large.
    pub fn new(pieces: &[Piece], columns: &'a Columns, inputs: usize) -> Option<Self> {
        let splits: usize = pieces.iter().map(|piece| piece.splits.len()).sum();
        (splits + ABREAST * by_output(pieces).count() <= MAX_SPLITS).then_some(())?;
        let zeros = columns.all.iter().any(|column| column.kind == Column::NONZERO);
        let views = if zeros { 4 } else { 2 };
        let (mut sets, mut of_sets, mut count) = (Vec::new(), Vec::new(), views * inputs);
        for (column, table) in columns.all.iter().zip(&columns.tables) {
            let &Table::Set(bits) = table else { continue };
            if sets.last().is_none_or(|&(input, _)| input != column.input) {
                sets.push((column.input, Vec::new()));
            }
            let (_, alike) = sets.last_mut()?;
            count += if alike.len() % 8 == 0 { 8 } else { 0 };
            of_sets.push(count - 8 + alike.len() % 8);
            alike.push(bits);
        }
        let tables = sets.iter().map(|(_, sets)| categories(sets) * sets.len().div_ceil(8));
        (tables.sum::<usize>() <= MOST_TABLE_BYTES).then_some(Self {
            columns,
            inputs,
            zeros,
            sets,
            of_sets,
            count,
        })
    }

    /// About the cycles that a row takes with AVX2.
    pub fn cycles(&self, pieces: &[Piece]) -> usize {
        let steps = |trail: &Vec<&Piece>| trail.iter().map(|piece| piece.mean_depth()).sum::<f64>();
        let longest = |pieces| trails(pieces).iter().map(steps).fold(0.0, f64::max);
        self.count / 3 + (STEP_CYCLES * by_output(pieces).map(longest).sum::<f64>()) as usize
    }

    fn split(&self, Comparison { column: at, threshold }: Comparison, edges: [Edge; 2]) -> Split {
        let column = self.columns.all[at];
        let (key, threshold) = match &self.columns.tables[at] {
            Table::Keys(keys) => (
                view(column, threshold) * self.inputs + usize::from(column.input),
                keys[usize::from(Column::byte(threshold))],
            ),
            Table::Set(_) => (self.of_sets[at - self.columns.numeric], 0),
        };
        Split { threshold, key: key as u32, edges }
    }

    /// The splits of `piece`, whose leaves lead to whatever follows them.
    fn splits(&self, piece: &Piece, outputs: &[Output]) -> impl Iterator<Item = Split> {
        let leaves = piece.leaves(outputs);
        piece.splits.iter().enumerate().map(move |(at, &(comparison, first, mid))| {
            let edge = |child: Option<usize>, leaf: usize| Edge {
                step: ((child.unwrap_or(piece.splits.len()) - at) * size_of::<Split>()) as u16,
                leaf: if child.is_some() { 0 } else { leaves[leaf] },
            };
            let [left, right] = piece.children(at);
            self.split(comparison, [edge(left, first), edge(right, mid)])
        })
    }

    /// Lays down `pieces`, as a grove that takes `count` rows of features.
    pub fn lay(
        &self,
        pieces: &[Piece],
        count: u32,
        outputs: &[Output],
        weights: &mut Weights,
    ) -> Result<Grove> {
        let (mut groups, mut splits) = (Vec::new(), Vec::new());
        for pieces in by_output(pieces) {
            let lengths = trails(pieces).map(|trail| {
                let start = splits.len();
                splits.extend(trail.into_iter().flat_map(|piece| self.splits(piece, outputs)));
                splits.push(Split::default());
                (splits.len() - start) as u16
            });
            groups.push(Group { output: pieces[0].output as u32, lengths });
        }
        let mut sets = Vec::new();
        for (input, alike) in &self.sets {
            let bytes = alike.len().div_ceil(8);
            sets.push(Sets {
                table: table(alike, bytes, weights)?,
                input: *input,
                bytes: bytes as u16,
            });
        }
        Ok(Grove {
            count,
            inputs: self.inputs as u16,
            zeros: self.zeros,
            set_bytes: sets.iter().map(|sets| sets.bytes).sum(),
            outputs: weights.section(outputs)?,
            sets: weights.section(&sets)?,
            groups: weights.section(&groups)?,
            splits: Section { at: weights.push_lines(&splits)?, count: splits.len().try_into()? },
        })
    }
}

/// The categories that any of these sets has a bit for.
fn categories(sets: &[&[u32]]) -> usize {
    32 * sets.iter().map(|bits| bits.len()).max().unwrap_or(0)
}

/// Lays down a row of `bytes` for each category. There are 32 to a word of a set, so they fill words.
fn table(sets: &[&[u32]], bytes: usize, weights: &mut Weights) -> Result<Section> {
    let mut table = vec![0u8; categories(sets) * bytes];
    for (set, bits) in sets.iter().enumerate() {
        for category in (0..32 * bits.len()).filter(|at| bits[at / 32] >> (at % 32) & 1 == 1) {
            table[category * bytes + set / 8] |= 1 << (set % 8);
        }
    }
    Ok(Section { at: weights.push(&table)?, count: (table.len() / 4).try_into()? })
}
