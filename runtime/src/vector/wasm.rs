//! The primitives in WebAssembly's 128-bit SIMD. Its relaxed instructions differ between
//! processors, so none is used.

use super::{Kernel, Products, Quad, Split, Vector, primitives};
use crate::format::LINE;
use crate::math::{ROUNDER, clamp_lanes};
use core::arch::wasm32::*;
use core::mem::transmute;
use half::f16;

/// A module that was built with `simd128` loads only where the instructions exist.
#[derive(Clone, Copy)]
pub(crate) struct Simd128;

impl Products for Simd128 {
    const LANES: usize = 4;
    const ROWS: usize = 4;
    type Floats = v128;
    type Sums = v128;
    type Weights = [v128; 2];

    primitives! {
        // `normal` is the size of any half but a subnormal one, whose size is the lesser term.
        fn load_halves(from: &[f16]) -> Option<v128> = {
            let bits = u32x4_load_extend_u16x4(from.get(..4)?.as_ptr().cast());
            let normal = i32x4_add(u32x4_shr(i32x4_shl(bits, 17), 4), i32x4_splat(112 << 23));
            let subnormal = f32x4_sub(f32x4_add(normal, normal), f32x4_splat(1.0 / 16_384.0));
            Some(v128_or(f32x4_pmin(normal, subnormal), i32x4_shl(u32x4_shr(bits, 15), 31)))
        };
        // A saturating conversion takes an x86 host eight instructions.
        fn store_rounded(to: &mut [i16], x: v128) -> Option<()> = {
            let held = clamp_lanes(Self, Self.nan_to_zero(x), i16::MIN.into(), i16::MAX.into());
            let wide = f32x4_add(held, f32x4_splat(ROUNDER));
            v128_store64_lane::<0>(i16x8_shuffle::<0, 2, 4, 6, 0, 2, 4, 6>(wide, wide), to.get_mut(..4)?.as_mut_ptr().cast());
            Some(())
        };
        fn load_rounded(from: &[i16]) -> Option<v128> = Some(f32x4_convert_i32x4(i32x4_load_extend_i16x4(from.get(..4)?.as_ptr())));
        fn zero_sums() -> v128 = i32x4_splat(0);
        fn load_weights(from: &[u32]) -> Option<[v128; 2]> = {
            let packed = v128_load(from.get(..4)?.as_ptr().cast());
            Some([i16x8_shr(i16x8_shl(packed, 8), 8), i16x8_shr(packed, 8)])
        };
        fn unpacked(words: &mut [u32]) -> &mut [[v128; 2]] = words.align_to_mut().1;
        fn dot(sums: v128, weights: [v128; 2], inputs: &Quad) -> v128 = {
            let pairs = core::ptr::from_ref(inputs).cast::<u32>();
            let low = i32x4_dot_i16x8(weights[0], v128_load32_splat(pairs));
            let high = i32x4_dot_i16x8(weights[1], v128_load32_splat(pairs.add(1)));
            i32x4_add(sums, i32x4_add(low, high))
        };
        fn to_floats(sums: v128) -> v128 = f32x4_convert_i32x4(sums);
    }
}

impl Vector for Simd128 {
    const BYTES: usize = 16;
    type Bytes = v128;
    type Shorts = [v128; 2];

    #[inline(never)]
    fn run(self, kernel: impl Kernel) -> Option<()> {
        kernel.run(self)
    }

    primitives! {
        fn splat(x: f32) -> v128 = f32x4_splat(x);
        fn load(from: &[f32]) -> v128 = transmute::<[f32; 4], v128>(super::first_four(from));
        fn store(to: &mut [f32], x: v128) -> () = super::store_four(to, transmute::<v128, [f32; 4]>(x));
        fn add(a: v128, b: v128) -> v128 = f32x4_add(a, b);
        fn sub(a: v128, b: v128) -> v128 = f32x4_sub(a, b);
        fn mul(a: v128, b: v128) -> v128 = f32x4_mul(a, b);
        fn div(a: v128, b: v128) -> v128 = f32x4_div(a, b);
        // These two give their first operand unless the second is beyond it.
        fn min(a: v128, b: v128) -> v128 = f32x4_pmin(b, a);
        fn max(a: v128, b: v128) -> v128 = f32x4_pmax(b, a);
        fn abs(x: v128) -> v128 = f32x4_abs(x);
        fn nan_to_zero(x: v128) -> v128 = v128_and(x, f32x4_eq(x, x));
        fn power_of_two(rounded: v128) -> v128 = i32x4_shl(i32x4_add(rounded, i32x4_splat(127)), 23);

        fn load_shorts(from: &[Quad; 4]) -> [v128; 2] = transmute::<[Quad; 4], [v128; 2]>(*from);
        fn to_quads(x: [v128; 2]) -> [Quad; 4] = transmute::<[v128; 2], [Quad; 4]>(x);
        fn max_shorts(a: [v128; 2], b: [v128; 2]) -> [v128; 2] = [i16x8_max(a[0], b[0]), i16x8_max(a[1], b[1])];

        fn count_below(keys: &[i32; LINE], key: i32) -> usize = {
            let [a, b, c, d] = transmute::<[i32; LINE], [v128; 4]>(*keys).map(|keys| i32x4_lt(keys, i32x4_splat(key)));
            i8x16_bitmask(i8x16_narrow_i16x8(i16x8_narrow_i32x4(a, b), i16x8_narrow_i32x4(c, d))).count_ones() as usize
        };
        fn splat_byte(x: u8) -> v128 = u8x16_splat(x);
        fn load_bytes(from: &[u8]) -> Option<v128> = Some(v128_load(from.get(..16)?.as_ptr().cast()));
        fn store_bytes(to: &mut [u8], x: v128) -> Option<()> = {
            v128_store(to.get_mut(..16)?.as_mut_ptr().cast(), x);
            Some(())
        };
        // A swizzle reads 16 entries, and gives zero for any other index.
        fn look_up(table: &[u8], entries: usize, indices: &mut [v128; 4]) -> Option<()> = {
            let mut found = [u8x16_splat(0); 4];
            for part in table.as_chunks::<16>().0.get(..entries.div_ceil(16))? {
                let part = v128_load(part.as_ptr().cast());
                for (found, index) in found.iter_mut().zip(&mut *indices) {
                    *found = v128_or(*found, u8x16_swizzle(part, *index));
                    *index = u8x16_sub(*index, u8x16_splat(16));
                }
            }
            *indices = found;
            Some(())
        };
        fn descend(leaf: v128, split: Split<v128>) -> v128 =
            v128_bitselect(split.mid, leaf, v128_and(u8x16_eq(leaf, split.first), i8x16_gt(split.rank, split.threshold)));
    }
}
