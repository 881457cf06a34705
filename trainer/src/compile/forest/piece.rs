//! Cuts a tree into pieces of at most 256 leaves that add up to it.

use super::columns::{Columns, Comparison};
use crate::graph::trees::{Child, Tree};
use anyhow::{Result, ensure};
use offblock_runtime::ops::forest::{MAX_LEAVES, Output};
use std::collections::BTreeMap;

/// A tree that fits either encoding.
#[derive(Default)]
pub struct Piece {
    pub output: usize,
    /// In pre-order, each with its `first` and `mid` leaf.
    pub splits: Vec<(Comparison, usize, usize)>,
    leaves: Vec<f64>,
}

/// The way to a subtree: for each column and side (`true` is right), the tightest threshold.
type Path = BTreeMap<(usize, bool), u8>;

impl Piece {
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.splits.iter().map(|(comparison, ..)| comparison.column)
    }

    pub fn least_and_most(&self) -> (f64, f64) {
        let widen = |(least, most): (f64, f64), &leaf: &f64| (least.min(leaf), most.max(leaf));
        self.leaves.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
    }

    /// Its leaves less the least of them, in its output's steps.
    pub fn leaves(&self, outputs: &[Output]) -> Vec<u16> {
        let (least, scale) = (self.least_and_most().0, f64::from(outputs[self.output].scale));
        self.leaves.iter().map(|leaf| ((leaf - least) / scale).round() as u16).collect()
    }

    /// The children of the split `at` that are splits too.
    pub fn children(&self, at: usize) -> [Option<usize>; 2] {
        let (_, first, mid) = self.splits[at];
        [(at + 1, first), (at + mid - first, mid)].map(|(child, first)| {
            self.splits.get(child).is_some_and(|split| split.1 == first).then_some(child)
        })
    }

    /// The mean number of splits on the way to a leaf.
    pub fn mean_depth(&self) -> f64 {
        let (mut depths, mut total) = (vec![1; self.splits.len()], 0);
        for at in 0..depths.len() {
            for child in self.children(at) {
                match child {
                    Some(child) => depths[child] += depths[at],
                    None => total += depths[at],
                }
            }
        }
        f64::from(total) / self.leaves.len() as f64
    }
}

/// Cuts one tree into pieces that add up to it.
struct Cutter<'a> {
    tree: &'a Tree,
    columns: &'a Columns<'a>,
    /// The leaves under each split.
    sizes: Vec<usize>,
    /// What is taken off every leaf, so that the zeros of a piece lie among its other leaves.
    centre: f64,
    /// Subtrees that are in no piece yet.
    waiting: Vec<(Child, Path)>,
}

impl Cutter<'_> {
    fn size(&self, child: Child) -> usize {
        if let Child::Split(at) = child { self.sizes[at] } else { 1 }
    }

    /// As much as fits of the subtree at `top`, behind splits that give zero to any row off its `path`.
    fn piece(&mut self, top: Child, path: &Path, output: usize) -> Result<Piece> {
        ensure!(
            path.len() + 2 <= MAX_LEAVES,
            "a path through a tree has more than 254 different conditions: train with max_depth=254"
        );
        let (mut piece, mut leftward) = (Piece { output, ..Piece::default() }, Vec::new());
        for (&(column, right), &threshold) in path {
            let first = piece.leaves.len();
            piece.splits.push((Comparison { column, threshold }, first, first + 1));
            if right { piece.leaves.push(0.0) } else { leftward.push(piece.splits.len() - 1) }
        }
        self.add(&mut piece, top, path, MAX_LEAVES - path.len());
        for split in leftward.into_iter().rev() {
            piece.splits[split].2 = piece.leaves.len();
            piece.leaves.push(0.0);
        }
        Ok(piece)
    }

    /// Adds a subtree in at most `room` leaves. What does not fit is a zero, and waits.
    fn add(&mut self, piece: &mut Piece, top: Child, path: &Path, room: usize) {
        let split = match top {
            Child::Leaf(value) => return piece.leaves.push(value - self.centre),
            Child::Split(_) if room == 1 => {
                self.waiting.push((top, path.clone()));
                return piece.leaves.push(0.0);
            }
            Child::Split(at) => &self.tree.splits[at],
        };
        let (comparison, slot) = (self.columns.comparison(split), piece.splits.len());
        piece.splits.push((comparison, piece.leaves.len(), 0));
        // The smaller child is served first, so that what is left over is in few, large subtrees.
        let [left, right] = split.children.map(|child| self.size(child));
        let smaller = left.min(right).min(room - 1);
        let rooms =
            if left <= right { [smaller, room - smaller] } else { [room - smaller, smaller] };
        for (side, (child, room)) in split.children.into_iter().zip(rooms).enumerate() {
            piece.splits[slot].2 = piece.leaves.len();
            let cut = self.size(child) > room;
            let path = if cut { further(path, comparison, side == 1) } else { Path::new() };
            self.add(piece, child, &path, room);
        }
    }
}

/// `path`, and then one side of a split.
fn further(path: &Path, Comparison { column, threshold }: Comparison, right: bool) -> Path {
    let mut path = path.clone();
    let tightest = path.entry((column, right)).or_insert(threshold);
    if (threshold as i8 > *tightest as i8) == right {
        *tightest = threshold;
    }
    path
}

/// Pieces that add up to `tree`: itself, unless it has too many leaves.
pub fn cut<'a>(tree: &'a Tree, output: usize, columns: &'a Columns) -> Result<Vec<Piece>> {
    let (sizes, waiting) = (vec![0; tree.splits.len()], vec![(tree.root, Path::new())]);
    let (mut cutter, mut pieces) =
        (Cutter { tree, columns, sizes, centre: 0.0, waiting }, Vec::new());
    for (at, split) in tree.splits.iter().enumerate().rev() {
        cutter.sizes[at] = cutter.size(split.children[0]) + cutter.size(split.children[1]);
    }
    if cutter.size(tree.root) > MAX_LEAVES {
        // Any leaf will do, and this is the one that a row of missing values reaches.
        let inputs = tree.splits.iter().map(|split| split.input + 1).max().unwrap_or(0);
        cutter.centre = tree.leaf(&vec![f32::NAN; inputs]);
        pieces.push(Piece { output, splits: Vec::new(), leaves: vec![cutter.centre] });
    }
    while let Some((top, path)) = cutter.waiting.pop() {
        pieces.push(cutter.piece(top, &path, output)?);
    }
    Ok(pieces)
}
