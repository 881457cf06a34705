//! Decision trees in floating point, with LightGBM's rules for each kind of split.

use super::Activation;
use serde::{Deserialize, Serialize};

/// LightGBM reads any value of this size or less as zero.
pub const NEARLY_ZERO: f32 = 1e-35;

/// The greatest `f32` that goes left at `threshold`.
pub fn greatest_left(threshold: f64) -> f32 {
    let nearest = threshold as f32;
    let below = if f64::from(nearest) > threshold { nearest.next_down() } else { nearest };
    // Values within `NEARLY_ZERO` all go the way of zero.
    match below {
        _ if below.abs() > NEARLY_ZERO => below,
        _ if threshold >= 0.0 => NEARLY_ZERO,
        _ => (-NEARLY_ZERO).next_down(),
    }
}

/// Which values a split treats as missing, and whether they go left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Missing {
    /// None: NaN is read as zero.
    Never,
    /// Zero and NaN.
    Zero(bool),
    /// NaN.
    Nan(bool),
}

/// What sends a row to the left.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// A value of at most this.
    AtMost(f64, Missing),
    /// A category whose bit is set.
    Among(Vec<u32>),
}

impl Test {
    /// Whether a row with this value goes left.
    pub fn passes(&self, x: f32) -> bool {
        match *self {
            Self::AtMost(threshold, missing) => {
                let zero = x.is_nan() || x.abs() <= NEARLY_ZERO;
                match missing {
                    Missing::Nan(left) if x.is_nan() => left,
                    Missing::Zero(left) if zero => left,
                    _ => (if zero { 0.0 } else { f64::from(x) }) <= threshold,
                }
            }
            Self::Among(ref bits) => {
                let category = usize::try_from(x as i32).ok().filter(|_| !x.is_nan());
                category.is_some_and(|at| {
                    bits.get(at / 32).is_some_and(|word| word >> (at % 32) & 1 == 1)
                })
            }
        }
    }
}

/// Where a branch leads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Child {
    /// To the split with this index, which is later than its parent's.
    Split(usize),
    /// To a leaf with this value.
    Leaf(f64),
}

/// An inner node of a tree.
#[derive(Clone, Debug)]
pub struct Split {
    /// The feature that it tests.
    pub input: usize,
    /// The test.
    pub test: Test,
    /// Left, then right.
    pub children: [Child; 2],
    /// How much it lowered the training loss.
    pub gain: f64,
}

/// One tree.
#[derive(Clone, Debug)]
pub struct Tree {
    /// The output that it adds to.
    pub output: usize,
    /// The first split, or the only leaf.
    pub root: Child,
    /// Its splits.
    pub splits: Vec<Split>,
}

impl Tree {
    /// The value of the leaf that `row` reaches.
    pub fn leaf(&self, row: &[f32]) -> f64 {
        let mut at = self.root;
        loop {
            match at {
                Child::Leaf(value) => return value,
                Child::Split(index) => {
                    let split = &self.splits[index];
                    at = split.children[usize::from(!split.test.passes(row[split.input]))];
                }
            }
        }
    }
}

/// An objective's last step, where that is no activation. The forest operator leaves it to later nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finish {
    /// The softmax of the sums.
    Softmax,
    /// The sum times its own size, for a model that was trained on square roots.
    SignedSquare,
}

/// The trees of one LightGBM model. It is stored as that model's text, which LightGBM itself
/// can evaluate as a reference.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Ensemble {
    /// The model's text.
    pub text: String,
    /// The features' names.
    pub input_names: Vec<String>,
    /// How many sums the trees make.
    pub outputs: usize,
    /// What is applied to each sum.
    pub link: Activation,
    /// What follows that.
    pub finish: Option<Finish>,
    /// The trees, with any averaging folded into their leaves.
    pub trees: Vec<Tree>,
}

impl Ensemble {
    /// Features in a row.
    pub fn inputs(&self) -> usize {
        self.input_names.len()
    }

    /// Each output's sum of leaves, before the link.
    pub fn sums(&self, row: &[f32]) -> Vec<f64> {
        let mut sums = vec![0.0; self.outputs];
        self.trees.iter().for_each(|tree| sums[tree.output] += tree.leaf(row));
        sums
    }
}

impl From<Ensemble> for String {
    fn from(ensemble: Ensemble) -> Self {
        ensemble.text
    }
}
