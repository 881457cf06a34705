//! The primitives in AVX-512 with VBMI and VNNI: Intel's Ice Lake, AMD's Zen 4, and later.

use super::{Kernel, Products, Quad, Split, Vector, primitives};
use crate::format::LINE;
use core::arch::x86_64::*;
use core::mem::transmute;
use half::f16;

/// Exists only on a processor that has those parts of AVX-512.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        cpufeatures::new!(
            has,
            "avx512f",
            "avx512bw",
            "avx512vl",
            "avx512vbmi",
            "avx512vnni",
            "popcnt"
        );
        has::get().then_some(Self(()))
    }
}

/// A mask of the first `count` lanes, for fewer than 16.
#[inline(always)]
fn first_lanes(count: usize) -> __mmask16 {
    (1 << count) - 1
}

impl Products for Avx512 {
    const LANES: usize = 16;
    const ROWS: usize = 8;
    type Floats = __m512;
    type Sums = __m512i;
    type Weights = [__m512i; 2];

    primitives! {
        fn load_halves(from: &[f16]) -> Option<__m512> = Some(_mm512_cvtph_ps(_mm256_loadu_si256(from.get(..16)?.as_ptr().cast())));
        // A conversion out of range gives the least i32, which is right below the range only.
        fn store_rounded(to: &mut [i16], x: __m512) -> Option<()> = {
            let held = _mm512_min_ps(Self(()).nan_to_zero(x), _mm512_set1_ps(i16::MAX.into()));
            let narrow = _mm512_cvtsepi32_epi16(_mm512_cvtps_epi32(held));
            _mm256_storeu_si256(to.get_mut(..16)?.as_mut_ptr().cast(), narrow);
            Some(())
        };
        fn load_rounded(from: &[i16]) -> Option<__m512> = Some(_mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(_mm256_loadu_si256(from.get(..16)?.as_ptr().cast()))));
        fn zero_sums() -> __m512i = _mm512_setzero_si512();
        fn load_weights(from: &[u32]) -> Option<[__m512i; 2]> = {
            let packed = _mm512_loadu_si512(from.get(..16)?.as_ptr().cast());
            Some([_mm512_srai_epi16::<8>(_mm512_slli_epi16::<8>(packed)), _mm512_srai_epi16::<8>(packed)])
        };
        fn unpacked(words: &mut [u32]) -> &mut [[__m512i; 2]] = words.align_to_mut().1;
        fn dot(sums: __m512i, weights: [__m512i; 2], inputs: &Quad) -> __m512i = {
            let pairs = inputs.0.as_ptr().cast::<i32>();
            let sums = _mm512_dpwssd_epi32(sums, weights[0], _mm512_set1_epi32(pairs.read()));
            _mm512_dpwssd_epi32(sums, weights[1], _mm512_set1_epi32(pairs.add(1).read()))
        };
        fn to_floats(sums: __m512i) -> __m512 = _mm512_cvtepi32_ps(sums);
    }
}

impl Vector for Avx512 {
    const BYTES: usize = 64;
    const BUTTERFLIES: bool = true;
    type Bytes = __m512i;
    type Shorts = __m256i;

    fn run(self, kernel: impl Kernel) -> Option<()> {
        #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi,avx512vnni,popcnt")]
        #[inline(never)]
        fn enabled(v: Avx512, kernel: impl Kernel) -> Option<()> {
            kernel.run(v)
        }
        // SAFETY: `detect` found these features.
        unsafe { enabled(self, kernel) }
    }

    primitives! {
        fn splat(x: f32) -> __m512 = _mm512_set1_ps(x);
        fn load(from: &[f32]) -> __m512 = match from.get(..16) {
            Some(from) => _mm512_loadu_ps(from.as_ptr()),
            None => _mm512_maskz_loadu_ps(first_lanes(from.len()), from.as_ptr()),
        };
        fn store(to: &mut [f32], x: __m512) -> () = match to.get_mut(..16) {
            Some(to) => _mm512_storeu_ps(to.as_mut_ptr(), x),
            None => _mm512_mask_storeu_ps(to.as_mut_ptr(), first_lanes(to.len()), x),
        };
        fn add(a: __m512, b: __m512) -> __m512 = _mm512_add_ps(a, b);
        fn sub(a: __m512, b: __m512) -> __m512 = _mm512_sub_ps(a, b);
        fn mul(a: __m512, b: __m512) -> __m512 = _mm512_mul_ps(a, b);
        fn div(a: __m512, b: __m512) -> __m512 = _mm512_div_ps(a, b);
        fn min(a: __m512, b: __m512) -> __m512 = _mm512_min_ps(a, b);
        fn max(a: __m512, b: __m512) -> __m512 = _mm512_max_ps(a, b);
        fn abs(x: __m512) -> __m512 = _mm512_abs_ps(x);
        fn nan_to_zero(x: __m512) -> __m512 = _mm512_maskz_mov_ps(_mm512_cmp_ps_mask::<_CMP_ORD_Q>(x, x), x);
        fn power_of_two(rounded: __m512) -> __m512 = _mm512_castsi512_ps(_mm512_slli_epi32::<23>(
            _mm512_add_epi32(_mm512_castps_si512(rounded), _mm512_set1_epi32(127)),
        ));

        fn load_shorts(from: &[Quad; 4]) -> __m256i = transmute::<[Quad; 4], __m256i>(*from);
        fn to_quads(x: __m256i) -> [Quad; 4] = transmute::<__m256i, [Quad; 4]>(x);
        fn max_shorts(a: __m256i, b: __m256i) -> __m256i = _mm256_max_epi16(a, b);
        fn butterfly_shorts(a: __m256i, b: __m256i) -> Option<[__m256i; 2]> = Some([_mm256_add_epi16(a, b), _mm256_sub_epi16(a, b)]);
        fn butterfly_weights(a: [__m512i; 2], b: [__m512i; 2]) -> Option<[[__m512i; 2]; 2]> = Some([
            [_mm512_add_epi16(a[0], b[0]), _mm512_add_epi16(a[1], b[1])],
            [_mm512_sub_epi16(a[0], b[0]), _mm512_sub_epi16(a[1], b[1])],
        ]);
        fn butterfly_sums(a: __m512i, b: __m512i) -> Option<[__m512i; 2]> = Some([_mm512_add_epi32(a, b), _mm512_sub_epi32(a, b)]);

        fn count_below(keys: &[i32; LINE], key: i32) -> usize =
            _mm512_cmpgt_epi32_mask(_mm512_set1_epi32(key), _mm512_loadu_si512(keys.as_ptr().cast())).count_ones() as usize;
        fn splat_byte(x: u8) -> __m512i = _mm512_set1_epi8(x as i8);
        fn load_bytes(from: &[u8]) -> Option<__m512i> = Some(_mm512_loadu_si512(from.get(..64)?.as_ptr().cast()));
        fn store_bytes(to: &mut [u8], x: __m512i) -> Option<()> = {
            _mm512_storeu_si512(to.get_mut(..64)?.as_mut_ptr().cast(), x);
            Some(())
        };
        fn look_up(table: &[u8], entries: usize, indices: &mut [__m512i; 4]) -> Option<()> = {
            let mut parts = [Self(()).load_bytes(table)?; 4];
            for (part, at) in parts.iter_mut().zip([0, 64, 128, 192]) {
                if at < entries {
                    *part = Self(()).load_bytes(table.get(at..)?)?;
                }
            }
            for index in indices {
                let low = _mm512_permutex2var_epi8(parts[0], *index, parts[1]);
                *index = if entries <= 128 {
                    low
                } else {
                    let high = _mm512_permutex2var_epi8(parts[2], *index, parts[3]);
                    _mm512_mask_blend_epi8(_mm512_movepi8_mask(*index), low, high)
                };
            }
            Some(())
        };
        fn descend(leaf: __m512i, split: Split<__m512i>) -> __m512i = {
            let above = _mm512_cmpgt_epi8_mask(split.rank, split.threshold);
            _mm512_mask_blend_epi8(_mm512_mask_cmpeq_epi8_mask(above, leaf, split.first), leaf, split.mid)
        };
    }
}
