//! The few functions of real numbers that models need. Each is one fixed order of IEEE
//! operations, with no fused multiply-add and no maths library, so every target agrees.

use crate::vector::{Portable, Vector};
use core::f32::consts::{LN_2, LOG2_E};

/// Adding this to a small number rounds it to an integer, ties to even, in the sum's low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// e to the power `x`, within 1e-5 of its value. `x` is held between -87 and 88, so the result is
/// always finite and above zero.
#[inline]
pub fn exp(x: f32) -> f32 {
    exps(Portable, [x])[0]
}

/// `x` if it is finite; otherwise the nearest finite number, or zero for NaN.
pub fn finite(x: f32) -> f32 {
    clamp_lanes(Portable, Portable.nan_to_zero(x), f32::MIN, f32::MAX)
}

/// The nearest `i16`, with ties to even and NaN to zero.
#[inline(always)]
pub(crate) fn round(x: f32) -> i16 {
    (x + ROUNDER - ROUNDER) as i16
}

/// Makes each value [`finite`].
#[inline(always)]
pub(crate) fn make_finite(values: &mut [f32]) {
    if !matches!(values, [only] if only.is_finite()) {
        make_all_finite(values);
    }
}

#[inline(never)]
fn make_all_finite(values: &mut [f32]) {
    // A sum is finite only if all its terms are.
    let ((eights, rest), mut sums) = (values.as_chunks::<8>(), [0.0; 8]);
    for eight in eights {
        sums = core::array::from_fn(|lane| sums[lane] + eight[lane]);
    }
    if !(sums.iter().sum::<f32>() + rest.iter().sum::<f32>()).is_finite() {
        values.iter_mut().for_each(|x| *x = finite(*x));
    }
}

/// Holds each lane between two bounds. NaN becomes the lower one.
#[inline(always)]
pub(crate) fn clamp_lanes<V: Vector>(v: V, x: V::Floats, low: f32, high: f32) -> V::Floats {
    v.min(v.max(x, v.splat(low)), v.splat(high))
}

/// Replaces each of the vectors `$all` with an expression of it. A closure would not be compiled
/// for their instruction set.
macro_rules! each {
    ($x:ident in $all:expr => $body:expr) => {{
        let mut all = $all;
        for slot in &mut all {
            let $x = *slot;
            *slot = $body;
        }
        all
    }};
}
pub(crate) use each;

/// This and the next two take several vectors a stage at a time, since each stage waits long for
/// the one before.
#[inline(always)]
pub(crate) fn exps<V: Vector, const N: usize>(v: V, x: [V::Floats; N]) -> [V::Floats; N] {
    // Taylor's series of 2^f, for f within a half of zero.
    const C2: f32 = LN_2 * LN_2 / 2.0;
    const C3: f32 = C2 * LN_2 / 3.0;
    const C4: f32 = C3 * LN_2 / 4.0;
    const C5: f32 = C4 * LN_2 / 5.0;
    let mut fractions = each!(x in x => v.mul(clamp_lanes(v, x, -87.0, 88.0), v.splat(LOG2_E)));
    let rounded = each!(power in fractions => v.add(power, v.splat(ROUNDER)));
    for at in 0..N {
        fractions[at] = v.sub(fractions[at], v.sub(rounded[at], v.splat(ROUNDER)));
    }
    let mut series = [v.splat(C5); N];
    for coefficient in [C4, C3, C2, LN_2, 1.0] {
        for at in 0..N {
            series[at] = v.add(v.mul(series[at], fractions[at]), v.splat(coefficient));
        }
    }
    for at in 0..N {
        series[at] = v.mul(series[at], v.power_of_two(rounded[at]));
    }
    series
}

#[inline(always)]
pub(crate) fn sigmoids<V: Vector, const N: usize>(v: V, x: [V::Floats; N]) -> [V::Floats; N] {
    let (one, negated) = (v.splat(1.0), each!(x in x => v.sub(v.splat(0.0), x)));
    each!(odds in exps(v, negated) => v.div(one, v.add(one, odds)))
}

#[inline(always)]
pub(crate) fn tanhs<V: Vector, const N: usize>(v: V, x: [V::Floats; N]) -> [V::Floats; N] {
    let doubled = each!(x in x => v.add(x, x));
    each!(half_way in sigmoids(v, doubled) => v.sub(v.add(half_way, half_way), v.splat(1.0)))
}

/// The hyperbolic tangent within 0.0006, in a third of the operations, for `x` within a million.
pub fn squash(x: f32) -> f32 {
    squash_lanes(Portable, x)
}

/// tanh(x) is y / (1 + |y|), where |y| is (e^2|x| - 1) / 2. A polynomial stands in for that, fitted
/// for the least largest error. It only has to grow, so `x` needs no bounds.
#[inline(always)]
pub(crate) fn squash_lanes<V: Vector>(v: V, x: V::Floats) -> V::Floats {
    let size = v.abs(x);
    let mut series = v.mul(x, x);
    for coefficient in [5.963_293, 4.035_794, 5.182_34] {
        series = v.add(v.mul(series, size), v.splat(coefficient));
    }
    let y = v.mul(series, x);
    v.div(y, v.add(v.abs(y), v.splat(5.073_32)))
}

#[cfg(test)]
mod tests {
    extern crate std;
    use super::*;

    #[test]
    fn functions_agree_with_the_maths_library() {
        for step in -87_000..=88_000 {
            let x = step as f32 / 1000.0;
            let exact = f64::from(x).exp();
            assert!((f64::from(exp(x)) / exact - 1.0).abs() < 1e-5, "exp({x})");
            let sigmoid = f64::from(sigmoids(Portable, [x])[0]);
            assert!((sigmoid - exact / (1.0 + exact)).abs() < 2e-6, "sigmoid({x})");
            assert!((tanhs(Portable, [x])[0] - x.tanh()).abs() < 4e-6, "tanh({x})");
            assert!((squash(x) - x.tanh()).abs() < 6e-4, "squash({x})");
        }
        assert_eq!(exp(0.0), 1.0);
    }

    #[test]
    fn exp_is_finite_and_positive_for_any_input() {
        for x in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN] {
            assert!(exp(x).is_normal() && exp(x) > 0.0, "exp({x})");
        }
    }
}
