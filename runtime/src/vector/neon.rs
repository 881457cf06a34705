//! The primitives in AArch64's NEON, with or without the `sdot` of Armv8.2: a Raspberry Pi 5 has
//! it, and a Pi 3 or 4 does not.

use super::{Kernel, Products, Quad, Split, Vector, primitives};
use crate::format::LINE;
use core::arch::aarch64::*;
use core::arch::asm;
use core::mem::transmute;
use half::f16;

/// With `SDOT`, it exists only on a processor that has that instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Neon<const SDOT: bool>(());

impl Neon<false> {
    pub const ALWAYS: Self = Self(());
}

impl Neon<true> {
    pub fn detect() -> Option<Self> {
        #[cfg(not(any(target_os = "linux", target_os = "android")))]
        let found = cfg!(target_feature = "dotprod");
        #[cfg(any(target_os = "linux", target_os = "android"))]
        let found = {
            const HWCAP_ASIMDDP: libc::c_ulong = 1 << 20;
            // SAFETY: it only reads what the kernel gave the process at its start.
            unsafe { libc::getauxval(libc::AT_HWCAP) & HWCAP_ASIMDDP != 0 }
        };
        found.then_some(Self(()))
    }
}

/// Adds to each lane the products of its four `weights` and four `bytes`: the first or second four.
#[target_feature(enable = "dotprod")]
#[inline]
fn sdot<const GROUP: usize>(mut sums: int32x4_t, weights: int8x16_t, bytes: int8x8_t) -> int32x4_t {
    // SAFETY: the instruction touches only these registers.
    unsafe {
        asm!(
            "sdot {:v}.4s, {:v}.16b, {:v}.4b[{}]",
            inout(vreg) sums, in(vreg) weights, in(vreg) bytes, const GROUP,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

// `sdot` multiplies bytes, so an input is split into 256 * high + (low - 128) + 128. The sums of the
// high and the low parts are kept apart, and the weights bring 128 times their own sum. That takes
// three quick instructions where plain NEON takes four slow ones, and gives the same sum.
impl<const SDOT: bool> Products for Neon<SDOT> {
    const LANES: usize = 4;
    const ROWS: usize = 4;
    type Floats = float32x4_t;
    type Sums = [int32x4_t; 2];
    type Weights = [int16x8_t; 2];

    primitives! {
        fn load_halves(from: &[f16]) -> Option<float32x4_t> = {
            let (halves, floats) = (vld1_u16(from.get(..4)?.as_ptr().cast()), &mut vdupq_n_f32(0.0));
            asm!("fcvtl {:v}.4s, {:v}.4h", lateout(vreg) *floats, in(vreg) halves, options(pure, nomem, nostack));
            Some(*floats)
        };
        fn store_rounded(to: &mut [i16], x: float32x4_t) -> Option<()> = {
            vst1_s16(to.get_mut(..4)?.as_mut_ptr(), vqmovn_s32(vcvtnq_s32_f32(x)));
            Some(())
        };
        fn load_rounded(from: &[i16]) -> Option<float32x4_t> = Some(vcvtq_f32_s32(vmovl_s16(vld1_s16(from.get(..4)?.as_ptr()))));
        fn zero_sums() -> [int32x4_t; 2] = [vdupq_n_s32(0); 2];
        fn load_weights(from: &[u32]) -> Option<[int16x8_t; 2]> = {
            let packed = vld1q_s8(from.get(..4)?.as_ptr().cast());
            if SDOT {
                let offsets = vnegq_s32(sdot::<0>(vdupq_n_s32(0), packed, vdup_n_s8(i8::MIN)));
                return Some([vreinterpretq_s16_s8(packed), vreinterpretq_s16_s32(offsets)]);
            }
            let by_input = vqtbl1q_s8(packed, transmute::<[u8; 16], uint8x16_t>([0, 4, 8, 12, 2, 6, 10, 14, 1, 5, 9, 13, 3, 7, 11, 15]));
            Some([vmovl_s8(vget_low_s8(by_input)), vmovl_high_s8(by_input)])
        };
        fn unpacked(words: &mut [u32]) -> &mut [[int16x8_t; 2]] = words.align_to_mut().1;
        fn dot(sums: [int32x4_t; 2], weights: [int16x8_t; 2], inputs: &Quad) -> [int32x4_t; 2] = {
            let inputs = vld1_s16(inputs.0.as_ptr());
            if SDOT {
                let bytes = vreinterpret_s8_s16(veor_s16(inputs, vdup_n_s16(0x80)));
                let bytes = vtbl1_s8(bytes, transmute::<[i8; 8], int8x8_t>([0, 4, 2, 6, 1, 5, 3, 7]));
                let (packed, offsets) = (vreinterpretq_s8_s16(weights[0]), vreinterpretq_s32_s16(weights[1]));
                return [sdot::<0>(vaddq_s32(sums[0], offsets), packed, bytes), sdot::<1>(sums[1], packed, bytes)];
            }
            let sum = vmlal_lane_s16::<0>(sums[0], vget_low_s16(weights[0]), inputs);
            let sum = vmlal_high_lane_s16::<1>(sum, weights[0], inputs);
            let sum = vmlal_lane_s16::<2>(sum, vget_low_s16(weights[1]), inputs);
            [vmlal_high_lane_s16::<3>(sum, weights[1], inputs), sums[1]]
        };
        fn to_floats(sums: [int32x4_t; 2]) -> float32x4_t = vcvtq_f32_s32(vaddq_s32(sums[0], vshlq_n_s32::<8>(sums[1])));
    }
}

impl<const SDOT: bool> Vector for Neon<SDOT> {
    const BYTES: usize = 16;
    const BUTTERFLIES: bool = !SDOT;
    type Bytes = uint8x16_t;
    type Shorts = [int16x8_t; 2];

    fn run(self, kernel: impl Kernel) -> Option<()> {
        #[inline(never)]
        fn plain(v: impl Vector, kernel: impl Kernel) -> Option<()> {
            kernel.run(v)
        }
        #[target_feature(enable = "dotprod")]
        #[inline(never)]
        fn enabled(v: impl Vector, kernel: impl Kernel) -> Option<()> {
            kernel.run(v)
        }
        // SAFETY: with `SDOT`, `detect` found this feature.
        if SDOT { unsafe { enabled(self, kernel) } } else { plain(self, kernel) }
    }

    primitives! {
        fn splat(x: f32) -> float32x4_t = vdupq_n_f32(x);
        fn load(from: &[f32]) -> float32x4_t = transmute::<[f32; 4], float32x4_t>(super::first_four(from));
        fn store(to: &mut [f32], x: float32x4_t) -> () = super::store_four(to, transmute::<float32x4_t, [f32; 4]>(x));
        fn add(a: float32x4_t, b: float32x4_t) -> float32x4_t = vaddq_f32(a, b);
        fn sub(a: float32x4_t, b: float32x4_t) -> float32x4_t = vsubq_f32(a, b);
        fn mul(a: float32x4_t, b: float32x4_t) -> float32x4_t = vmulq_f32(a, b);
        fn div(a: float32x4_t, b: float32x4_t) -> float32x4_t = vdivq_f32(a, b);
        // `fmin` and `fmax` treat NaN and the sign of zero otherwise than the other sets do.
        fn min(a: float32x4_t, b: float32x4_t) -> float32x4_t = vbslq_f32(vcltq_f32(a, b), a, b);
        fn max(a: float32x4_t, b: float32x4_t) -> float32x4_t = vbslq_f32(vcgtq_f32(a, b), a, b);
        fn abs(x: float32x4_t) -> float32x4_t = vabsq_f32(x);
        fn nan_to_zero(x: float32x4_t) -> float32x4_t = vbslq_f32(vceqq_f32(x, x), x, vdupq_n_f32(0.0));
        fn power_of_two(rounded: float32x4_t) -> float32x4_t =
            vreinterpretq_f32_s32(vshlq_n_s32::<23>(vaddq_s32(vreinterpretq_s32_f32(rounded), vdupq_n_s32(127))));

        fn load_shorts(from: &[Quad; 4]) -> [int16x8_t; 2] = transmute::<[Quad; 4], [int16x8_t; 2]>(*from);
        fn to_quads(x: [int16x8_t; 2]) -> [Quad; 4] = transmute::<[int16x8_t; 2], [Quad; 4]>(x);
        fn max_shorts(a: [int16x8_t; 2], b: [int16x8_t; 2]) -> [int16x8_t; 2] = [vmaxq_s16(a[0], b[0]), vmaxq_s16(a[1], b[1])];
        fn butterfly_shorts(a: [int16x8_t; 2], b: [int16x8_t; 2]) -> Option<[[int16x8_t; 2]; 2]> =
            (!SDOT).then_some([[vaddq_s16(a[0], b[0]), vaddq_s16(a[1], b[1])], [vsubq_s16(a[0], b[0]), vsubq_s16(a[1], b[1])]]);
        fn butterfly_weights(a: [int16x8_t; 2], b: [int16x8_t; 2]) -> Option<[[int16x8_t; 2]; 2]> =
            Self(()).butterfly_shorts(a, b);
        fn butterfly_sums(a: [int32x4_t; 2], b: [int32x4_t; 2]) -> Option<[[int32x4_t; 2]; 2]> =
            (!SDOT).then_some([[vaddq_s32(a[0], b[0]), vdupq_n_s32(0)], [vsubq_s32(a[0], b[0]), vdupq_n_s32(0)]]);

        fn count_below(keys: &[i32; LINE], key: i32) -> usize = {
            let mut count = vdupq_n_u32(0);
            for keys in keys.as_chunks::<4>().0 {
                count = vsubq_u32(count, vcltq_s32(vld1q_s32(keys.as_ptr()), vdupq_n_s32(key)));
            }
            vaddvq_u32(count) as usize
        };
        fn splat_byte(x: u8) -> uint8x16_t = vdupq_n_u8(x);
        fn load_bytes(from: &[u8]) -> Option<uint8x16_t> = Some(vld1q_u8(from.get(..16)?.as_ptr()));
        fn store_bytes(to: &mut [u8], x: uint8x16_t) -> Option<()> = {
            vst1q_u8(to.get_mut(..16)?.as_mut_ptr(), x);
            Some(())
        };
        // `tbx` reads 64 entries, and leaves a lane as it is for any other index.
        fn look_up(table: &[u8], entries: usize, indices: &mut [uint8x16_t; 4]) -> Option<()> = {
            let mut found = *indices;
            for part in table.as_chunks::<64>().0.get(..entries.div_ceil(64))? {
                let part = vld1q_u8_x4(part.as_ptr());
                for (found, index) in found.iter_mut().zip(&mut *indices) {
                    *found = vqtbx4q_u8(*found, part, *index);
                    *index = vsubq_u8(*index, vdupq_n_u8(64));
                }
            }
            *indices = found;
            Some(())
        };
        fn descend(leaf: uint8x16_t, split: Split<uint8x16_t>) -> uint8x16_t = {
            let above = vcgtq_s8(vreinterpretq_s8_u8(split.rank), vreinterpretq_s8_u8(split.threshold));
            vbslq_u8(vandq_u8(vceqq_u8(leaf, split.first), above), split.mid, leaf)
        };
    }
}
