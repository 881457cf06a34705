//! The function that an operator applies to each of its results.

use crate::math::{each, exps, sigmoids, tanhs};
use crate::vector::{Kernel, Vector};
use serde::{Deserialize, Serialize};

/// A function of one value. A file holds the variant's number, so variants are only appended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activation {
    /// The value itself.
    #[default]
    Identity,
    /// The value if it is above zero, otherwise zero.
    Relu,
    /// The logistic function.
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// The exponential.
    Exp,
}

impl Activation {
    /// The activation with this number.
    pub(crate) fn numbered(number: u16) -> Option<Self> {
        let all = [Self::Identity, Self::Relu, Self::Sigmoid, Self::Tanh, Self::Exp];
        all.get(usize::from(number)).copied()
    }

    #[inline(always)]
    pub(crate) fn of<V: Vector, const N: usize>(self, v: V, x: [V::Floats; N]) -> [V::Floats; N] {
        match self {
            Self::Identity => x,
            Self::Relu => each!(x in x => v.max(x, v.splat(0.0))),
            Self::Sigmoid => sigmoids(v, x),
            Self::Tanh => tanhs(v, x),
            Self::Exp => exps(v, x),
        }
    }

    /// Applies it to `N` vectors at a time, and returns the values that are left.
    #[inline(always)]
    fn apply_by<V: Vector, const N: usize>(self, v: V, values: &mut [f32]) -> Option<&mut [f32]> {
        let mut whole = values.chunks_exact_mut(N * V::LANES);
        for values in &mut whole {
            let mut x = [v.splat(0.0); N];
            for (at, x) in x.iter_mut().enumerate() {
                *x = v.load(values.get(at * V::LANES..)?);
            }
            for (at, y) in self.of(v, x).into_iter().enumerate() {
                v.store(values.get_mut(at * V::LANES..)?, y);
            }
        }
        Some(whole.into_remainder())
    }

    #[inline(always)]
    pub(crate) fn apply<V: Vector>(self, v: V, values: &mut [f32]) {
        if self != Self::Identity {
            v.run((self, values));
        }
    }
}

impl Kernel for (Activation, &mut [f32]) {
    #[inline(always)]
    fn run<V: Vector>(self, v: V) -> Option<()> {
        let (activation, mut values) = self;
        if V::LANES > 1 {
            values = activation.apply_by::<V, 4>(v, values)?;
        }
        let rest = activation.apply_by::<V, 1>(v, values)?;
        if !rest.is_empty() {
            v.store(rest, activation.of(v, [v.load(rest)])[0]);
        }
        Some(())
    }
}
