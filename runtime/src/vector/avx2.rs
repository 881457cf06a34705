//! The primitives in AVX2.

use super::{Kernel, Products, Quad, Split, Vector, primitives};
use crate::format::LINE;
use core::arch::asm;
use core::arch::x86_64::*;
use core::mem::transmute;
use half::f16;

/// Exists only on a processor that has AVX2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        cpufeatures::new!(has, "avx2", "f16c", "popcnt");
        has::get().then_some(Self(()))
    }

    primitives! {
        fn first_lanes(count: usize) -> __m256i =
            _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));

        // A shuffle reads 16 entries, and gives zero for a negative index. Lowering the indices by
        // 16 a part, each lane meets every part up to its own; their differences add up to it.
        fn look_up_half(parts: &[[u8; 16]], indices: [__m256i; 4]) -> [__m256i; 4] = {
            let (mut indices, mut before) = (indices, _mm256_setzero_si256());
            let mut found = [before; 4];
            for part in parts {
                let part = _mm256_broadcastsi128_si256(_mm_loadu_si128(part.as_ptr().cast()));
                let difference = _mm256_xor_si256(part, before);
                before = part;
                for (found, index) in found.iter_mut().zip(&mut indices) {
                    *found = _mm256_xor_si256(*found, _mm256_shuffle_epi8(difference, *index));
                    *index = _mm256_sub_epi8(*index, _mm256_set1_epi8(16));
                }
            }
            found
        };
    }
}

#[target_feature(enable = "avx2")]
#[inline]
fn settled(mut sums: __m256i) -> __m256i {
    // SAFETY: it is no instruction.
    unsafe { asm!("/* {} */", inout(ymm_reg) sums, options(nomem, nostack, preserves_flags)) };
    sums
}

impl Products for Avx2 {
    const LANES: usize = 8;
    const ROWS: usize = 4;
    type Floats = __m256;
    type Sums = __m256i;
    type Weights = [__m256i; 2];

    primitives! {
        fn load_halves(from: &[f16]) -> Option<__m256> = Some(_mm256_cvtph_ps(_mm_loadu_si128(from.get(..8)?.as_ptr().cast())));
        // A conversion out of range gives the least i32, which is right below the range only.
        fn store_rounded(to: &mut [i16], x: __m256) -> Option<()> = {
            let held = _mm256_min_ps(Self(()).nan_to_zero(x), _mm256_set1_ps(i16::MAX.into()));
            let wide = _mm256_cvtps_epi32(held);
            let narrow = _mm_packs_epi32(_mm256_castsi256_si128(wide), _mm256_extracti128_si256::<1>(wide));
            _mm_storeu_si128(to.get_mut(..8)?.as_mut_ptr().cast(), narrow);
            Some(())
        };
        fn store_line(to: &mut [i16; LINE], line: &[__m256]) -> Option<()> = {
            let (&[low, high], most) = (line.first_chunk()?, _mm256_set1_ps(i16::MAX.into()));
            let narrow = _mm256_packs_epi32(_mm256_cvtps_epi32(_mm256_min_ps(low, most)), _mm256_cvtps_epi32(_mm256_min_ps(high, most)));
            _mm256_storeu_si256(to.as_mut_ptr().cast(), _mm256_permute4x64_epi64::<0b11_01_10_00>(narrow));
            Some(())
        };
        fn load_rounded(from: &[i16]) -> Option<__m256> = Some(_mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm_loadu_si128(from.get(..8)?.as_ptr().cast()))));
        fn zero_sums() -> __m256i = _mm256_setzero_si256();
        fn load_weights(from: &[u32]) -> Option<[__m256i; 2]> = {
            let packed = _mm256_loadu_si256(from.get(..8)?.as_ptr().cast());
            Some([_mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(packed)), _mm256_srai_epi16::<8>(packed)])
        };
        fn unpacked(words: &mut [u32]) -> &mut [[__m256i; 2]] = words.align_to_mut().1;
        fn dot(sums: __m256i, weights: [__m256i; 2], inputs: &Quad) -> __m256i = {
            let pairs = inputs.0.as_ptr().cast::<i32>();
            let low = _mm256_madd_epi16(weights[0], _mm256_set1_epi32(pairs.read()));
            let high = _mm256_madd_epi16(weights[1], _mm256_set1_epi32(pairs.add(1).read()));
            _mm256_add_epi32(sums, _mm256_add_epi32(low, high))
        };
        fn settled(sums: __m256i) -> __m256i = settled(sums);
        fn to_floats(sums: __m256i) -> __m256 = _mm256_cvtepi32_ps(sums);
    }
}

impl Vector for Avx2 {
    const BYTES: usize = 32;
    const BUTTERFLIES: bool = true;
    type Bytes = __m256i;
    type Shorts = __m256i;

    fn run(self, kernel: impl Kernel) -> Option<()> {
        #[target_feature(enable = "avx2,f16c,popcnt")]
        #[inline(never)]
        fn enabled(v: Avx2, kernel: impl Kernel) -> Option<()> {
            kernel.run(v)
        }
        // SAFETY: `detect` found these features.
        unsafe { enabled(self, kernel) }
    }

    primitives! {
        fn splat(x: f32) -> __m256 = _mm256_set1_ps(x);
        fn load(from: &[f32]) -> __m256 = match from.get(..8) {
            Some(from) => _mm256_loadu_ps(from.as_ptr()),
            None => _mm256_maskload_ps(from.as_ptr(), Self(()).first_lanes(from.len())),
        };
        // A masked store is slow on AMD processors, and stalls the load that follows it.
        fn store(to: &mut [f32], x: __m256) -> () = match to.get_mut(..8) {
            Some(to) => _mm256_storeu_ps(to.as_mut_ptr(), x),
            None => for (lane, value) in transmute::<__m256, [f32; 8]>(x).into_iter().enumerate() {
                if let Some(to) = to.get_mut(lane) { core::ptr::write_volatile(to, value) }
            },
        };
        fn add(a: __m256, b: __m256) -> __m256 = _mm256_add_ps(a, b);
        fn sub(a: __m256, b: __m256) -> __m256 = _mm256_sub_ps(a, b);
        fn mul(a: __m256, b: __m256) -> __m256 = _mm256_mul_ps(a, b);
        fn div(a: __m256, b: __m256) -> __m256 = _mm256_div_ps(a, b);
        fn min(a: __m256, b: __m256) -> __m256 = _mm256_min_ps(a, b);
        fn max(a: __m256, b: __m256) -> __m256 = _mm256_max_ps(a, b);
        fn abs(x: __m256) -> __m256 = _mm256_andnot_ps(_mm256_set1_ps(-0.0), x);
        fn nan_to_zero(x: __m256) -> __m256 = _mm256_and_ps(x, _mm256_cmp_ps::<_CMP_ORD_Q>(x, x));
        fn power_of_two(rounded: __m256) -> __m256 = _mm256_castsi256_ps(_mm256_slli_epi32::<23>(
            _mm256_add_epi32(_mm256_castps_si256(rounded), _mm256_set1_epi32(127)),
        ));

        fn load_shorts(from: &[Quad; 4]) -> __m256i = transmute::<[Quad; 4], __m256i>(*from);
        fn to_quads(x: __m256i) -> [Quad; 4] = transmute::<__m256i, [Quad; 4]>(x);
        fn max_shorts(a: __m256i, b: __m256i) -> __m256i = _mm256_max_epi16(a, b);
        fn butterfly_shorts(a: __m256i, b: __m256i) -> Option<[__m256i; 2]> = Some([_mm256_add_epi16(a, b), _mm256_sub_epi16(a, b)]);
        fn butterfly_weights(a: [__m256i; 2], b: [__m256i; 2]) -> Option<[[__m256i; 2]; 2]> = Some([
            [_mm256_add_epi16(a[0], b[0]), _mm256_add_epi16(a[1], b[1])],
            [_mm256_sub_epi16(a[0], b[0]), _mm256_sub_epi16(a[1], b[1])],
        ]);
        fn butterfly_sums(a: __m256i, b: __m256i) -> Option<[__m256i; 2]> = Some([_mm256_add_epi32(a, b), _mm256_sub_epi32(a, b)]);

        fn count_below(keys: &[i32; LINE], key: i32) -> usize = {
            let (key, keys) = (_mm256_set1_epi32(key), keys.as_ptr().cast::<__m256i>());
            let low = _mm256_cmpgt_epi32(key, _mm256_loadu_si256(keys));
            let high = _mm256_cmpgt_epi32(key, _mm256_loadu_si256(keys.add(1)));
            _popcnt32(_mm256_movemask_epi8(_mm256_packs_epi32(low, high))) as usize / 2
        };
        fn splat_byte(x: u8) -> __m256i = _mm256_set1_epi8(x as i8);
        fn load_bytes(from: &[u8]) -> Option<__m256i> = Some(_mm256_loadu_si256(from.get(..32)?.as_ptr().cast()));
        fn store_bytes(to: &mut [u8], x: __m256i) -> Option<()> = {
            _mm256_storeu_si256(to.get_mut(..32)?.as_mut_ptr().cast(), x);
            Some(())
        };
        fn look_up(table: &[u8], entries: usize, indices: &mut [__m256i; 4]) -> Option<()> = {
            let parts = table.as_chunks().0.get(..entries.div_ceil(16))?;
            let (low, high) = parts.split_at(parts.len().min(8));
            let mut found = Self(()).look_up_half(low, *indices);
            if !high.is_empty() {
                let mut lowered = *indices;
                for index in &mut lowered {
                    *index = _mm256_xor_si256(*index, _mm256_set1_epi8(i8::MIN));
                }
                let upper = Self(()).look_up_half(high, lowered);
                for lane in 0..4 {
                    found[lane] = _mm256_blendv_epi8(found[lane], upper[lane], indices[lane]);
                }
            }
            *indices = found;
            Some(())
        };
        fn descend(leaf: __m256i, split: Split<__m256i>) -> __m256i = {
            let above = _mm256_cmpgt_epi8(split.rank, split.threshold);
            _mm256_blendv_epi8(leaf, split.mid, _mm256_and_si256(_mm256_cmpeq_epi8(leaf, split.first), above))
        };
    }
}
