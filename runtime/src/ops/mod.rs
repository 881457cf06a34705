//! The operators, and the layout of their weights. Only a compiler needs these types.

mod activation;
mod attention;
mod convolve;
mod cost;
mod dense;
mod elementwise;
pub mod forest;
mod image;
pub mod matrix;
mod mix;
mod perceptron;
mod pool;
mod recurrent;
mod softmax;

use crate::vector::{Kernel, Vector};
use crate::{Isa, operators};
pub use activation::Activation;
pub use attention::Attention;
pub use convolve::{Convolve, MAX_WEIGHT_SUM};
pub use dense::Dense;
pub use elementwise::{Add, Blend, Join, Multiply, Transpose};
pub use forest::Forest;
pub use forest::grove::Grove;
use half::f16;
pub use image::{Images, Round, Window};
pub use matrix::Matrix;
pub use mix::Mix;
pub use perceptron::Perceptron;
pub use pool::{Pool, Pooling};
pub use recurrent::{Cell, Readout, Recurrent};
use serde::{Deserialize, Serialize};
pub use softmax::Softmax;

/// The words of an operator's buffers, for one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Of its operands.
    pub sources: [u64; 2],
    /// Of its result.
    pub target: u64,
    /// Of its working memory.
    pub scratch: u64,
}

/// An operator's memory for one run. Each buffer holds `rows` rows, packed.
pub(crate) struct Operands<'a> {
    pub weights: &'a [u32],
    pub sources: [&'a [f32]; 2],
    pub target: &'a mut [f32],
    /// At least one row's scratch for each row.
    pub scratch: &'a mut [u32],
    /// One, unless the instruction set has vectors.
    pub rows: usize,
}

trait Operator {
    fn shape(&self) -> Shape;
    /// Proves all that `run` relies on, given buffers of the operator's shape.
    fn check(&self, weights: &[u32]) -> Result<(), &'static str>;
    /// `None` is what `check` has ruled out.
    fn run<V: Vector>(&self, v: V, operands: Operands) -> Option<()>;
}

impl<O: Operator> Kernel for (&O, &mut Operands<'_>) {
    #[inline(always)]
    fn run<V: Vector>(self, v: V) -> Option<()> {
        let Operands { weights, sources, ref mut target, ref mut scratch, rows } = *self.1;
        let rows = if V::LANES > 1 { rows } else { 1 };
        self.0.run(v, Operands { weights, sources, target, scratch, rows })
    }
}

const PAST_THE_WEIGHTS: &str = "a section reaches past the weights";

/// Takes `count` floats off the front of an operator's scratch.
#[inline(always)]
fn take<'a>(scratch: &mut &'a mut [u32], count: usize) -> Option<&'a mut [f32]> {
    scratch.split_off_mut(..count).map(bytemuck::must_cast_slice_mut)
}

/// `count` half-precision values among the weights, from the word `at`.
#[inline(always)]
fn halves(weights: &[u32], at: u32, count: usize) -> Option<&[f16]> {
    bytemuck::must_cast_slice::<u32, f16>(weights.get(at as usize..)?).get(..count)
}

fn check_halves(halves: Option<&[f16]>) -> Result<(), &'static str> {
    let finite = halves.ok_or(PAST_THE_WEIGHTS)?.iter().all(|half| half.is_finite());
    finite.then_some(()).ok_or("a half-precision weight is not finite")
}

macro_rules! operators {
    ($($variant:ident $name:literal $set:ident,)*) => {
        /// An operator. A file holds the variant's number, so variants are only appended.
        #[derive(Clone, Copy, Debug, Serialize, Deserialize)]
        pub enum Op {
            $(#[doc = concat!("See [`", stringify!($variant), "`].")] $variant($variant),)*
        }

        impl Op {
            /// The operator's name, in lower case.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant(_) => $name,)* }
            }

            /// The buffers that it needs.
            pub fn shape(&self) -> Shape {
                match self { $(Self::$variant(op) => op.shape(),)* }
            }

            /// Here and in `run`, the code of an operator that is not in `SET` is never linked.
            pub(crate) fn check<const SET: u32>(&self, weights: &[u32]) -> Result<(), &'static str> {
                match self {
                    $(Self::$variant(op) if const { SET & operators::$set != 0 } => op.check(weights),)*
                    $(Self::$variant(_) => Err(concat!(
                        "the program left out operators::", stringify!($set), ": add it to Model::load_only"
                    )),)*
                }
            }

            pub(crate) fn run<const SET: u32>(&self, isa: Isa, operands: &mut Operands) -> Option<()> {
                match self {
                    $(Self::$variant(op) if const { SET & operators::$set != 0 } => isa.run((op, operands)),)*
                    _ => None,
                }
            }
        }
    };
}

operators! {
    Dense "dense" DENSE,
    Forest "forest" FOREST,
    Recurrent "recurrent" RECURRENT,
    Mix "mix" MIX,
    Attention "attention" ATTENTION,
    Softmax "softmax" ELEMENTWISE,
    Join "join" ELEMENTWISE,
    Blend "blend" ELEMENTWISE,
    Multiply "multiply" ELEMENTWISE,
    Round "round" IMAGE,
    Convolve "convolve" IMAGE,
    Pool "pool" IMAGE,
    Add "add" ELEMENTWISE,
    Transpose "transpose" ELEMENTWISE,
    Perceptron "perceptron" DENSE,
    Grove "grove" FOREST,
}

/// `zip`, for chunks whose size is not a constant. `zip` itself divides by that size, which leaves
/// a way to a panic wherever it is not inlined.
#[inline(always)]
pub(crate) fn paired<A: Iterator, B: Iterator>(
    mut a: A,
    mut b: B,
) -> impl Iterator<Item = (A::Item, B::Item)> {
    core::iter::from_fn(move || Some((a.next()?, b.next()?)))
}

/// Fills `to` from the start of `from`.
#[inline(always)]
fn copy(to: &mut [f32], from: &[f32]) -> Option<()> {
    to.copy_from_slice(from.get(..to.len())?);
    Some(())
}

/// Stores the first `count` lanes of `x`, `stride` apart.
#[inline(always)]
fn scatter<V: Vector>(
    v: V,
    x: V::Floats,
    count: usize,
    to: &mut [f32],
    stride: usize,
) -> Option<()> {
    let mut lanes = [0.0; crate::format::LINE];
    v.store(&mut lanes, x);
    for (lane, &value) in lanes.iter().take(count).enumerate() {
        *to.get_mut(lane * stride)? = value;
    }
    Some(())
}
