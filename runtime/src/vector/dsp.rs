//! The products in the DSP extension of a Cortex-M with a floating-point unit: `smlad` multiplies
//! two pairs of 16 bits. The other primitives are the portable ones.

use super::products::{self, Runs, Tile};
use super::{Portable, Products, Quad, primitives};
use crate::format::LINE;
use crate::ops::matrix::Rounding;
use core::arch::{asm, naked_asm};
use core::mem::MaybeUninit;
use half::f16;

/// The result of instructions on the core's registers, which have no other effect that matters.
macro_rules! result_of {
    ($text:literal, $($operands:tt)*) => {{
        let result: u32;
        asm!($text, lateout(reg) result, $($operands)*, options(pure, nomem, nostack));
        result
    }};
}

// A naked function is assembled for the bare target, which in Armv8-M lacks the DSP extension.
cfg_select! {
    armv8m => {
        macro_rules! enable_dsp { () => { ".cpu cortex-m33" }; }
    }
    _ => {
        macro_rules! enable_dsp { () => { "" }; }
    }
}

/// Repeats `$step` as often as the register `$count` says, four times a turn while it can.
macro_rules! repeat {
    ($count:literal, $step:expr) => {
        concat!(
            concat!("subs ", $count, ", #4\n blo 3f\n 2:\n .rept 4\n", $step, "\n .endr\n"),
            concat!("subs ", $count, ", #4\n bhs 2b\n 3: adds ", $count, ", #4\n beq 5f\n"),
            concat!("4:\n", $step, "\n subs ", $count, ", #1\n bne 4b\n 5:\n"),
        )
    };
}

/// What [`windows_by_two`] reads, and then overwrites with its sums.
#[repr(C)]
struct Windows {
    pixels: [*const Quad; 2],
    weights: *const [u32; 2],
    quads: usize,
    /// The bytes from the end of a run to the start of the next, in the image and the weights.
    gaps: [usize; 2],
    runs: usize,
}

/// One or two windows times two outputs. It takes all 14 registers, as only a naked function may.
///
/// # Safety
/// There must be at least one run, and every run must be readable from each of the three pointers.
#[unsafe(naked)]
unsafe extern "C" fn windows_by_two<const ROWS: usize>(windows: *mut Windows) {
    naked_asm!(
        enable_dsp!(),
        "push {{r0, r4-r11, lr}}",
        "ldm r0, {{r1-r3}}",
        "movs r4, #0\n movs r5, #0\n movs r6, #0\n movs r7, #0",
        "6: ldr r0, [r0, #12]",
        repeat!(
            "r0",
            "ldrd r8, r9, [r1], #8
             ldrd r12, lr, [r3], #8
             smlad r4, r8, r12, r4\n smlad r4, r9, lr, r4
             .if {rows} == 2
             ldrd r10, r11, [r2], #8
             smlad r6, r10, r12, r6\n smlad r6, r11, lr, r6
             .endif
             ldrd r12, lr, [r3], #8
             smlad r5, r8, r12, r5\n smlad r5, r9, lr, r5
             .if {rows} == 2
             smlad r7, r10, r12, r7\n smlad r7, r11, lr, r7
             .endif"
        ),
        "ldr r0, [sp]",
        "ldrd r8, r9, [r0, #16]",
        "ldr r10, [r0, #24]",
        "add r1, r8\n add r2, r8\n add r3, r9",
        "subs r10, #1",
        "str r10, [r0, #24]",
        "bne 6b",
        "stm r0, {{r4-r7}}",
        "pop {{r0, r4-r11, pc}}",
        rows = const ROWS,
    )
}

/// Adds the products of the inputs in `$low` and `$high` and two words of weights to two sums.
macro_rules! two_outputs {
    ($low:literal $high:literal, $spare:literal, $($word:literal => $sum:literal),*) => {
        concat!($(
            "\n sxtb16 ", $spare, ", ", $word,
            "\n smlad ", $sum, ", ", $spare, ", ", $low, ", ", $sum,
            "\n sxtb16 ", $spare, ", ", $word, ", ror #8",
            "\n smlad ", $sum, ", ", $spare, ", ", $high, ", ", $sum, "\n",
        )*)
    };
}

/// A row times six outputs, which also takes every register.
///
/// # Safety
/// `count` must not be zero. That many quads must be readable from `row`, and six words from
/// `words` and from each of the lines after it.
#[unsafe(naked)]
unsafe extern "C" fn row_by_six(row: *const Quad, words: *const u32, count: usize, sums: *mut i32) {
    naked_asm!(
        enable_dsp!(),
        "push {{r3-r11, lr}}",
        "movs r3, #0\n movs r4, #0\n movs r5, #0\n movs r6, #0\n movs r7, #0\n mov r8, r7",
        "2: ldrd r9, r10, [r0], #8",
        "ldrd r11, r12, [r1, #16]",
        two_outputs!("r9" "r10", "lr", "r11" => "r7", "r12" => "r8"),
        "ldrd r11, r12, [r1, #8]",
        two_outputs!("r9" "r10", "lr", "r11" => "r5", "r12" => "r6"),
        "ldrd r11, r12, [r1], #64",
        two_outputs!("r9" "r10", "lr", "r11" => "r3", "r12" => "r4"),
        "subs r2, #1",
        "bne 2b",
        "ldr r0, [sp]",
        "stm r0, {{r3-r8}}",
        "pop {{r3-r11, pc}}",
    )
}

/// The first of `sums`, as a tile.
#[inline(always)]
fn as_tile<const ROWS: usize, const VECTORS: usize>(
    sums: &[i32],
) -> Option<[[i32; VECTORS]; ROWS]> {
    sums.as_chunks().0.first_chunk().copied()
}

impl Products for Portable {
    const LANES: usize = 1;
    const ROWS: usize = 2;
    type Floats = f32;
    type Sums = i32;
    type Weights = [u32; 2];

    primitives! {
        fn load_halves(from: &[f16]) -> Option<f32> = {
            let half = u32::from(from.first()?.to_bits());
            Some(f32::from_bits(result_of!("vmov s0, {1}\n vcvtb.f32.f16 s0, s0\n vmov {0}, s0", in(reg) half, out("s0") _)))
        };
        fn store_rounded(to: &mut [i16], x: f32) -> Option<()> = to.first_mut().map(|to| *to = crate::math::round(x));
        fn load_rounded(from: &[i16]) -> Option<f32> = from.first().map(|&x| x.into());
        fn zero_sums() -> i32 = 0;
        fn load_weights(from: &[u32]) -> Option<[u32; 2]> = {
            let word = *from.first()?;
            Some([
                result_of!("sxtb16 {}, {}", in(reg) word),
                result_of!("sxtb16 {}, {}, ror #8", in(reg) word),
            ])
        };
        fn unpacked(words: &mut [u32]) -> &mut [[u32; 2]] = words.as_chunks_mut().0;
        fn dot(sums: i32, weights: [u32; 2], inputs: &Quad) -> i32 = {
            let [low, high]: [u32; 2] = *bytemuck::must_cast_ref(inputs);
            let sums = result_of!("smlad {}, {}, {}, {}", in(reg) low, in(reg) weights[0], in(reg) sums);
            result_of!("smlad {}, {}, {}, {}", in(reg) high, in(reg) weights[1], in(reg) sums) as i32
        };
        fn to_floats(sums: i32) -> f32 = sums as f32;
    }

    #[inline(always)]
    fn round(self, by: &[Rounding], source: &[f32], to: &mut [Quad], count: usize) -> Option<()> {
        let last = count.checked_sub(1)?;
        (count <= to.len() && last / 4 < by.len() && 4 * last < source.len()).then_some(())?;
        // SAFETY: it goes from the last quad to the first, which all lie within `by` and `to`, as
        // does each one's first value in `source`. Of the last it loads only the values that exist.
        unsafe {
            asm!(
                "vldr s0, [{x}]",
                "cmp {low}, #2",
                "it hs\n vldrhs s1, [{x}, #4]",
                "it hi\n vldrhi s2, [{x}, #8]",
                "cmp {low}, #4",
                "it hs\n vldrhs s3, [{x}, #12]",
                "b 4f",
                "2: sub {centres}, #64\n sub {gains}, #64",
                "3: vldmdb {x}!, {{s0-s3}}",
                "4: vldmdb {centres}!, {{s4-s7}}",
                "vldmdb {gains}!, {{s8-s11}}",
                "vsub.f32 s0, s0, s4\n vsub.f32 s1, s1, s5\n vsub.f32 s2, s2, s6\n vsub.f32 s3, s3, s7",
                "vmul.f32 s0, s0, s8\n vmul.f32 s1, s1, s9\n vmul.f32 s2, s2, s10\n vmul.f32 s3, s3, s11",
                // It rounds as all other arithmetic does, saturates, and gives zero for NaN.
                "vcvtr.s32.f32 s0, s0\n vcvtr.s32.f32 s1, s1\n vcvtr.s32.f32 s2, s2\n vcvtr.s32.f32 s3, s3",
                "vmov {low}, {odd}, s0, s1",
                "ssat {low}, #16, {low}\n ssat {odd}, #16, {odd}",
                "pkhbt {low}, {low}, {odd}, lsl #16",
                "vmov {high}, {odd}, s2, s3",
                "ssat {high}, #16, {high}\n ssat {odd}, #16, {odd}",
                "pkhbt {high}, {high}, {odd}, lsl #16",
                "strd {low}, {high}, [{to}, #-8]!",
                // The top two bits count the quads left in this line.
                "subs {in_line}, #1 << 30",
                "bhs 3b",
                "subs {lines}, #1",
                "bhs 2b",
                x = inout(reg) source.as_ptr().add(4 * last) => _,
                centres = inout(reg) by.as_ptr().cast::<[f32; 4]>().add(count + last / 4 * 4) => _,
                gains = inout(reg) by.as_ptr().cast::<[f32; 4]>().add(count + last / 4 * 4 + 4) => _,
                to = inout(reg) to.as_mut_ptr().add(count) => _,
                in_line = inout(reg) last << 30 => _, lines = inout(reg) last / 4 => _,
                low = inout(reg) source.len() - 4 * last => _, high = out(reg) _, odd = out(reg) _,
                out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
                options(nostack),
            );
        }
        Some(())
    }

    #[inline(always)]
    fn dot_lines<const ROWS: usize, const VECTORS: usize>(
        self,
        lines: &[[u32; LINE]],
        lane: usize,
        rows: [&[Quad]; ROWS],
    ) -> Option<Tile<Self, ROWS, VECTORS>> {
        let (&[row], 4 | 6) = (rows.as_slice(), VECTORS) else {
            return products::dot_lines(self, lines, lane, rows);
        };
        (lane <= LINE - VECTORS && (1..=row.len()).contains(&lines.len())).then_some(())?;
        let words = lines.as_ptr().cast::<u32>().wrapping_add(lane);
        if VECTORS == 6 {
            let mut sums = MaybeUninit::<[i32; 6]>::uninit();
            // SAFETY: the check above is what it asks for, and it writes all six sums.
            return as_tile(unsafe {
                row_by_six(row.as_ptr(), words, lines.len(), sums.as_mut_ptr().cast());
                sums.assume_init_ref()
            });
        }
        let mut sums = [0; 4];
        // SAFETY: it reads a quad of `row`, and four words from `lane` of a line, for each line.
        unsafe {
            asm!(
                repeat!("{count}", concat!(
                    "ldrd {low}, {high}, [{row}], #8\n ldrd {a}, {b}, [{line}, #8]",
                    two_outputs!("{low}" "{high}", "{pair}", "{a}" => "{s2}", "{b}" => "{s3}"),
                    "ldrd {a}, {b}, [{line}], #64",
                    two_outputs!("{low}" "{high}", "{pair}", "{a}" => "{s0}", "{b}" => "{s1}"),
                )),
                s0 = inout(reg) sums[0], s1 = inout(reg) sums[1],
                s2 = inout(reg) sums[2], s3 = inout(reg) sums[3],
                row = inout(reg) row.as_ptr() => _, count = inout(reg) lines.len() => _,
                line = inout(reg) words => _,
                low = out(reg) _, high = out(reg) _, a = out(reg) _, b = out(reg) _, pair = out(reg) _,
                options(pure, readonly, nostack),
            );
        }
        as_tile(&sums)
    }

    #[inline(always)]
    fn dot_runs<const ROWS: usize, const VECTORS: usize>(
        self,
        weights: &[[[u32; 2]; VECTORS]],
        pixels: [&[Quad]; ROWS],
        runs: Runs,
    ) -> Option<Tile<Self, ROWS, VECTORS>> {
        let (&[first, second] | &[first @ second], 2) = (pixels.as_slice(), VECTORS) else {
            return products::dot_runs(self, weights, pixels, runs);
        };
        runs.fit(weights, &pixels)?;
        let gap = |stride: usize, bytes: usize| stride.wrapping_sub(runs.quads).wrapping_mul(bytes);
        let mut windows = Windows {
            pixels: [first.as_ptr(), second.as_ptr()],
            weights: weights.as_ptr().cast(),
            quads: runs.quads,
            gaps: [gap(runs.image_stride, 8), gap(runs.weight_stride, 16)],
            runs: runs.count,
        };
        // SAFETY: there is a run, and the last one ends within each of the three slices.
        as_tile(unsafe {
            windows_by_two::<ROWS>(&raw mut windows);
            &*(&raw const windows).cast::<[i32; 4]>()
        })
    }
}
