//! Rewrites every split of a forest as "this column's rank is above that", losing nothing.

use crate::compile::weights::Weights;
use crate::graph::trees::{Missing, Split, Test, greatest_left};
use anyhow::Result;
use offblock_runtime::format::LINE;
use offblock_runtime::ops::forest::{Column, MAX_THRESHOLDS, key};
use std::collections::{BTreeMap, BTreeSet};

/// A row goes right if the column, by its index in [`Columns::all`], ranks above the threshold.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub column: usize,
    pub threshold: u8,
}

/// An input and a [`Column`] kind, then a threshold's key, then whether missing values go left.
type NumberTest = ((u16, u8), i32, bool);

/// What a column ranks its input among.
pub enum Table<'a> {
    Keys(Vec<i32>),
    Set(&'a [u32]),
}

/// The columns that a forest's splits need.
#[derive(Default)]
pub struct Columns<'a> {
    /// In the order of their inputs, numbers before categories, which the runtime ranks fastest.
    pub all: Vec<Column>,
    /// Their tables, likewise.
    pub tables: Vec<Table<'a>>,
    /// How many of them are numbers.
    pub numeric: usize,
    numbers: BTreeMap<NumberTest, Comparison>,
    categories: BTreeMap<(usize, &'a [u32]), usize>,
}

fn number_test(split: &Split, threshold: f64, missing: Missing) -> NumberTest {
    let kind = if matches!(missing, Missing::Zero(_)) { Column::NONZERO } else { Column::NUMBER };
    ((split.input as u16, kind), key(greatest_left(threshold)), split.test.passes(f32::NAN))
}

impl<'a> Columns<'a> {
    /// Lays down the tables that `splits` need.
    pub fn new(splits: impl Iterator<Item = &'a Split>, weights: &mut Weights) -> Result<Self> {
        let mut columns = Self::default();
        // For each input and kind, each key, with whether missing values go right or left at it.
        let mut inputs = BTreeMap::<(u16, u8), BTreeMap<i32, [bool; 2]>>::new();
        let mut sets = BTreeSet::new();
        for split in splits {
            match &split.test {
                &Test::AtMost(threshold, missing) => {
                    let (input, key, left) = number_test(split, threshold, missing);
                    inputs.entry(input).or_default().entry(key).or_default()[usize::from(left)] =
                        true;
                }
                Test::Among(bits) => _ = sets.insert((split.input, &bits[..])),
            }
        }
        for (input, keys) in inputs {
            for window in Vec::from_iter(keys).chunks(MAX_THRESHOLDS) {
                columns.add_window(input, window, weights)?;
            }
        }
        columns.numeric = columns.all.len();
        for (input, bits) in sets {
            let table = weights.push(&[&[bits.len() as u32], bits].concat())?;
            let column = columns.push(table, (input as u16, Column::CATEGORY), u8::MAX);
            columns.tables.push(Table::Set(bits));
            columns.categories.insert((input, bits), column);
        }
        Ok(columns)
    }

    fn push(&mut self, table: u32, (input, kind): (u16, u8), missing: u8) -> usize {
        self.all.push(Column { table, input, kind, missing: Column::byte(missing) });
        self.all.len() - 1
    }

    fn add_window(
        &mut self,
        input: (u16, u8),
        window: &[(i32, [bool; 2])],
        weights: &mut Weights,
    ) -> Result<()> {
        let mut keys: Vec<i32> = window.iter().map(|&(key, _)| key).collect();
        keys.resize((keys.len() + 1).next_multiple_of(LINE), i32::MAX);
        let mut lasts: Vec<i32> = keys.chunks(LINE).map(|line| line[LINE - 1]).collect();
        lasts.resize(LINE, i32::MAX);
        let table = weights.push_lines(&[&lasts[..], &keys].concat())?;

        // One column serves if some rank for missing values sends them the right way at every
        // threshold. Otherwise those that go left read a twin, in which they rank lowest.
        let rightward = window.iter().rposition(|(_, ways)| ways[0]).map_or(0, |at| at + 1);
        let right = self.push(table, input, rightward as u8);
        let consistent = window[..rightward].iter().all(|(_, ways)| !ways[1]);
        let left = if consistent { right } else { self.push(table, input, 0) };
        self.tables.resize_with(self.all.len(), || Table::Keys(keys.clone()));
        for (rank, &(key, _)) in window.iter().enumerate() {
            let threshold = Column::byte(rank as u8);
            self.numbers.insert((input, key, false), Comparison { column: right, threshold });
            self.numbers.insert((input, key, true), Comparison { column: left, threshold });
        }
        Ok(())
    }

    /// The comparison that stands for one of the splits.
    pub fn comparison(&self, split: &'a Split) -> Comparison {
        match &split.test {
            &Test::AtMost(threshold, missing) => {
                self.numbers[&number_test(split, threshold, missing)]
            }
            Test::Among(bits) => Comparison {
                column: self.categories[&(split.input, &bits[..])],
                threshold: Column::byte(0),
            },
        }
    }
}
