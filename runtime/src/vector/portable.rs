//! The primitives in plain Rust, one lane wide. A Cortex-M4 takes its products from `dsp`.

use super::{Kernel, Quad, Split, Vector};
use crate::format::LINE;
use bytemuck::must_cast;
use core::array::from_fn;

#[derive(Clone, Copy)]
pub(crate) struct Portable;

/// Declares primitives that are one expression each.
macro_rules! plain {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $result {
            $body
        }
    )*};
}

#[cfg(not(dsp))]
impl super::Products for Portable {
    const LANES: usize = 1;
    const ROWS: usize = 2;
    type Floats = f32;
    type Sums = i32;
    type Weights = [i8; 4];

    plain! {
        fn load_halves(from: &[half::f16]) -> Option<f32> = from.first().map(|half| half.to_f32_const());
        fn store_rounded(to: &mut [i16], x: f32) -> Option<()> = to.first_mut().map(|to| *to = crate::math::round(x));
        fn load_rounded(from: &[i16]) -> Option<f32> = from.first().map(|&x| x.into());
        fn unpacked(words: &mut [u32]) -> &mut [[i8; 4]] = bytemuck::must_cast_slice_mut(words);
        fn zero_sums() -> i32 = 0;
        fn load_weights(from: &[u32]) -> Option<[i8; 4]> = from.first().copied().map(must_cast);
        fn to_floats(sums: i32) -> f32 = sums as f32;
    }

    #[inline(always)]
    fn dot(self, sums: i32, [w0, w2, w1, w3]: [i8; 4], inputs: &Quad) -> i32 {
        let [x0, x1, x2, x3] = inputs.0;
        let product = |weight: i8, input: i16| i32::from(weight) * i32::from(input);
        sums + product(w0, x0) + product(w1, x1) + product(w2, x2) + product(w3, x3)
    }
}

impl Vector for Portable {
    const BYTES: usize = 1;
    type Bytes = u8;
    type Shorts = [i16; LINE];

    #[inline(never)]
    fn run(self, kernel: impl Kernel) -> Option<()> {
        kernel.run(self)
    }

    plain! {
        fn splat(x: f32) -> f32 = x;
        fn load(from: &[f32]) -> f32 = from.first().copied().unwrap_or_default();
        fn store(to: &mut [f32], x: f32) -> () = if let Some(to) = to.first_mut() { *to = x };
        fn add(a: f32, b: f32) -> f32 = a + b;
        fn sub(a: f32, b: f32) -> f32 = a - b;
        fn mul(a: f32, b: f32) -> f32 = a * b;
        fn div(a: f32, b: f32) -> f32 = a / b;
        fn min(a: f32, b: f32) -> f32 = if a < b { a } else { b };
        fn max(a: f32, b: f32) -> f32 = if a > b { a } else { b };
        fn abs(x: f32) -> f32 = x.abs();
        fn nan_to_zero(x: f32) -> f32 = if x.is_nan() { 0.0 } else { x };
        fn power_of_two(rounded: f32) -> f32 =
            f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
        fn splat_byte(x: u8) -> u8 = x;
        fn load_bytes(from: &[u8]) -> Option<u8> = from.first().copied();
        fn store_bytes(to: &mut [u8], x: u8) -> Option<()> = to.first_mut().map(|to| *to = x);
        fn load_shorts(from: &[Quad; 4]) -> [i16; LINE] = must_cast(*from);
        fn to_quads(x: [i16; LINE]) -> [Quad; 4] = must_cast(x);
        fn max_shorts(a: [i16; LINE], b: [i16; LINE]) -> [i16; LINE] = from_fn(|at| a[at].max(b[at]));
    }

    #[inline(always)]
    fn count_below(self, keys: &[i32; LINE], key: i32) -> usize {
        [8, 4, 2, 1].into_iter().fold(0, |count, step| {
            if keys[(count + step - 1) % LINE] < key { count + step } else { count }
        })
    }

    #[inline(always)]
    fn look_up(self, table: &[u8], _entries: usize, indices: &mut [u8; 4]) -> Option<()> {
        *indices = indices.map(|index| table.get(usize::from(index)).copied().unwrap_or_default());
        Some(())
    }

    #[inline(always)]
    fn descend(self, leaf: u8, split: Split<u8>) -> u8 {
        let right = leaf == split.first && split.rank as i8 > split.threshold as i8;
        if right { split.mid } else { leaf }
    }
}
