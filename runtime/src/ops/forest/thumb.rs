//! The forest's two inner loops as primitives in Thumb-2. They rely on what the loader proved, and
//! take half the instructions that the compiler makes of the portable loops and their checks.

use super::group::Trees;
use super::{Column, MAX_COLUMNS};

/// One split, whose column, threshold and `mid` lie at the three addresses. The leaves under it run
/// from `r5 - 1` to just before `$end`. Going right repeats it, and a leaf jumps to 9. Going left
/// runs on past it with `$mid` as the end, and leaves flags that are "higher" unless that is a leaf.
#[rustfmt::skip]
macro_rules! split {
    ($mid:literal, $end:literal, [$c:expr, $t:expr, $m:expr], $right:expr, $left:expr) => { concat!(
    "7: ldrb  r6, ", $c, "
        ldrsb r7, ", $t, "
        ldrb  ", $mid, ", ", $m, "
        ldrsb r6, [r2, r6]
        cmp   r6, r7
        ble   8f
        ", $right, "
        cmp   r5, ", $end, "
        blo   7b
        b     9f
    8:  ", $left, "
        cmp   ", $mid, ", r5
    ") };
}

/// The rest of a walk from the split at `r4`, in a group of any width.
#[rustfmt::skip]
macro_rules! any_width {
    ($mid:literal, $end:literal) => { split!(
        $mid, $end, ["[r4]", "[r4, r8]", "[r4, r9]"],
        concat!("mls r4, r5, r10, r4; add r5, ", $mid, ", #1; mla r4, r5, r10, r4"),
        "add r4, r10"
    ) };
    () => { concat!("3: ", any_width!("r12", "lr"), "bls 9f; ", any_width!("lr", "r12"), "bhi 3b") };
}

/// A split of a full group. Its number in pre-order is its first leaf plus the `$lefts` so far, so
/// `r4` follows the leaf, and a turn to the left moves nothing.
#[rustfmt::skip]
macro_rules! full_width {
    ($lefts:literal, $mid:literal, $end:literal) => { concat!(split!(
        $mid, $end,
        [
            concat!("[r4, #256 * ", $lefts, "]"),
            concat!("[r4, #256 * ", $lefts, " + 64]"),
            concat!("[r4, #256 * ", $lefts, " + 192]")
        ],
        concat!("add r4, r0, ", $mid, ", lsl #8; add r5, ", $mid, ", #1"),
        ""
    ), "bls 9f") };
}

/// Walks each tree, adds up its leaf, and returns.
#[rustfmt::skip]
macro_rules! each_tree {
    ($($walk:expr),*) => { concat!(
    "2: mov   r4, r0
        movs  r5, #1
        mov   lr, r11
        ", $($walk, "\n",)* "
    9:  ldrb  r6, [r1, r5]
        add   r1, r11
        ldrb  r7, [r1, r5]
        add   r1, r11
        add   r3, r6
        add   r3, r3, r7, lsl #8
        adds  r0, #1
        subs  r3, #1 << 24
        bhs   2b
        bic   r0, r3, #0xff000000
        pop   {{r4-r11, pc}}
    ") };
}

/// The sum of the leaves that a row reaches.
///
/// # Safety
/// `planes` and `leaves` must be those of a group that passed `Group::check`. That proves each
/// `mid` to lie among its split's leaves, so the walk meets only the tree's own splits, or one
/// unused split after them, whose `mid` of 0 ends it.
#[unsafe(naked)]
unsafe extern "aapcs" fn sum(
    planes: *const u8,
    leaves: *const u8,
    ranks: &[u8; MAX_COLUMNS],
    trees_and_leaves: u32,
) -> u32 {
    core::arch::naked_asm!(
        "push  {{r4-r11, lr}}",
        // r8 and r9 lead from a column to its threshold and its `mid`, and r10 to the next split.
        "uxtb  r8, r3",
        "add   r9, r8, r8, lsl #1",
        "lsl   r10, r8, #2",
        "lsr   r11, r3, #8",
        "sub   r1, #1",
        // The sum takes 22 bits of r3, and its top byte counts the trees that are left.
        "sub   r3, #1",
        "lsl   r3, r3, #24",
        "cmp   r8, #64",
        "beq   4f",
        each_tree!(any_width!()),
        "4:",
        each_tree!(
            full_width!(0, "r12", "lr"),
            full_width!(1, "lr", "r12"),
            full_width!(2, "r12", "lr"),
            full_width!(3, "lr", "r12"),
            full_width!(4, "r12", "lr"),
            full_width!(5, "lr", "r12"),
            full_width!(6, "r12", "lr"),
            full_width!(7, "lr", "r12"),
            "add r4, #256 * 8",
            any_width!()
        ),
    )
}

impl Trees<'_> {
    /// The sum of the leaves that a row reaches, visiting only the splits on its way.
    #[inline(always)]
    pub fn walk(self, ranks: &[u8; MAX_COLUMNS]) -> Option<u32> {
        let (planes, [leaves, _]) = (self.at_split(0, 0)?, self.leaves(0)?);
        let sizes = self.count | (self.splits + 1) << 8;
        // SAFETY: only a model that has loaded runs its forest, and loading checks every group.
        Some(unsafe { sum(planes.as_ptr(), leaves.as_ptr(), ranks, sizes as u32) })
    }
}

/// Moves `at` past the keys below `key`, in the line that starts `$ahead` bytes after it.
#[rustfmt::skip]
macro_rules! pass_keys_below {
    ($ahead:literal) => { concat!(
        ".irp step, 32, 16, 8, 4
        ldr   {word}, [{at}, #", $ahead, " + \\step - 4]
        cmp   {word}, {key}
        it    lt
        addlt {at}, #\\step
        .endr"
    ) };
}

/// Ranks one of the forest's rows in the first `columns` that are of the kind [`Column::NUMBER`],
/// and returns how many they are.
#[inline(never)]
pub(super) fn rank(weights: &[u32], columns: &[Column], row: &[f32], ranks: &mut [u8]) -> usize {
    let ranks = ranks.get_mut(..columns.len()).unwrap_or_default().as_mut_ptr_range();
    let mut next = ranks.start;
    // SAFETY: it reads a column for each rank that it writes. Loading ran `Column::check` on each,
    // which proves that a row has its input, and that its table has any line that a key leads to.
    unsafe {
        core::arch::asm!(
            "b 4f",
            "2: ldrd {table}, {word}, [{column}], #8",
            "tst   {word}, #0xff0000",
            "bne   5f",
            "uxth  {key}, {word}",
            "ldr   {key}, [{row}, {key}, lsl #2]",
            "lsr   {at}, {word}, #24",
            "cmp   {infinity}, {key}, lsl #1",
            "blo   3f",
            "asr   {word}, {key}, #31",
            "eor   {key}, {key}, {word}, lsr #1",
            "add   {table}, {weights}, {table}, lsl #2",
            "mov   {at}, {table}",
            pass_keys_below!(0),
            "sub   {at}, {table}",
            "add   {at}, {table}, {at}, lsl #4",
            pass_keys_below!(64),
            "sub   {at}, {table}",
            "lsr   {at}, {at}, #2",
            "eor   {at}, #0x80",
            "3: strb {at}, [{next}], #1",
            "4: cmp {next}, {end}",
            "bne   2b",
            "5:",
            weights = in(reg) weights.as_ptr(),
            row = in(reg) row.as_ptr(),
            end = in(reg) ranks.end,
            infinity = in(reg) f32::INFINITY.to_bits() << 1,
            column = inout(reg) columns.as_ptr() => _,
            next = inout(reg) next,
            table = out(reg) _,
            word = out(reg) _,
            key = out(reg) _,
            at = out(reg) _,
            options(nostack),
        );
    }
    next.addr() - ranks.start.addr()
}
