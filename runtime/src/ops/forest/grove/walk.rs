//! A grove's inner loop as a primitive, with the check that it relies on. Checks of its own would
//! leave too few registers for trails to be walked side by side.

use super::{ABREAST, Edge, Group, Grove, Split};
use crate::ops::forest::MAX_LEAVES;
use bytemuck::must_cast;
use core::hint::{black_box, select_unpredictable};

/// Proves that each split of a `trail` compares one of the `keys`, that the last is an end, and
/// that every other's edges lead to later ones.
pub(super) fn check(trail: &[Split], keys: usize) -> bool {
    let valid = |(ahead, split): (usize, &Split)| {
        let valid = |&edge: &Edge| {
            let (step, size) = (usize::from(edge.step), size_of::<Split>());
            let leads_on =
                step.is_multiple_of(size) && (1..=ahead.min(MAX_LEAVES)).contains(&(step / size));
            if ahead == 0 { must_cast::<_, u32>(edge) == 0 } else { leads_on }
        };
        (split.key as usize) < keys && split.edges.iter().all(valid)
    };
    !trail.is_empty() && trail.iter().rev().enumerate().all(valid)
}

/// The trails of a grove that has loaded, with one row's keys.
pub(super) struct Walk<'a> {
    groups: &'a [Group],
    splits: &'a [Split],
    keys: &'a [i32],
}

impl<'a> Walk<'a> {
    #[inline(always)]
    pub fn of(grove: &Grove, weights: &'a [u32], keys: &'a [i32]) -> Option<Self> {
        let (groups, splits) = (grove.groups.of(weights)?, grove.splits.of(weights)?);
        Some(Self { groups, splits, keys: keys.get(..grove.keys())? })
    }

    /// Moves `at` along the edge that the row takes, and returns that edge: its step in the low
    /// half, and its leaf in the high.
    ///
    /// # Safety
    /// `at` must be a split of one of the trails. It then still is: only a model that has loaded
    /// runs its grove, and loading runs [`check`] on every trail.
    #[inline(always)]
    unsafe fn step(&self, at: &mut *const Split) -> u32 {
        // SAFETY: as above.
        unsafe {
            let Split { threshold, key, ref edges } = **at;
            // A compiler would read only the edge that is taken, and so wait for it.
            let edges = edges.as_ptr().cast::<u32>();
            let (left, right) = (edges.read_volatile(), edges.add(1).read_volatile());
            let above = *self.keys.get_unchecked(key as usize) > threshold;
            let edge = select_unpredictable(above, right, left);
            *at = at.byte_add(usize::from(edge as u16));
            edge
        }
    }

    /// Adds the leaves that the row meets to its `sums`, from trails walked `abreast` or singly.
    #[inline(always)]
    pub fn add(&self, abreast: bool, sums: &mut [u32]) -> Option<()> {
        let mut next = self.splits.as_ptr();
        for group in self.groups {
            let mut starts = [next; ABREAST];
            for (start, &length) in starts.iter_mut().zip(&group.lengths) {
                (*start, next) = (next, next.wrapping_add(length.into()));
            }
            // SAFETY: the trails lie one after the other, so these are their first splits.
            let sum = unsafe {
                if abreast {
                    self.abreast(
                        starts,
                        next.addr() - starts[0].addr() - ABREAST * size_of::<Split>(),
                    )
                } else {
                    starts.iter().map(|&at| self.alone(at)).sum()
                }
            };
            *sums.get_mut(group.output as usize)? += sum;
        }
        Some(())
    }

    /// The sum of the leaves on the way from each of these `places` to its trail's end. Those
    /// ways have `left` bytes in all.
    ///
    /// # Safety
    /// As [`Self::step`].
    #[inline(always)]
    unsafe fn abreast(&self, mut places: [*const Split; ABREAST], mut left: usize) -> u32 {
        let mut sum = 0;
        while left > 0 {
            // The steps are too short to carry into the leaves.
            let mut edges = 0;
            for at in &mut places {
                // SAFETY: the caller's promise.
                edges += u64::from(unsafe { self.step(at) });
            }
            (sum, left) = (sum + (edges >> 16) as u32, left - usize::from(edges as u16));
        }
        // Were they unused here, the compiler would put off moving them, and run out of registers.
        black_box(places.iter().fold(0, |all, at| all ^ at.addr()));
        sum
    }

    /// The same for one place.
    ///
    /// # Safety
    /// Likewise.
    #[inline(never)]
    #[cfg_attr(dsp, allow(unused_mut))]
    unsafe fn alone(&self, mut at: *const Split) -> u32 {
        let mut sum = 0;
        // SAFETY: the caller's promise.
        unsafe {
            cfg_select! {
                // A step at the end changes nothing, so only every eighth is tested.
                dsp => core::arch::asm!(
                    "2: .rept 8",
                    "ldm   {at}, {{r0-r3}}",
                    "ldr   r1, [{keys}, r1, lsl #2]",
                    "cmp   r1, r0",
                    "it    gt",
                    "movgt r2, r3",
                    "uxtah {at}, {at}, r2",
                    "add   {sum}, {sum}, r2, lsr #16",
                    ".endr",
                    "cmp   r2, #0",
                    "bne   2b",
                    at = inout(reg) at => _, sum = inout(reg) sum, keys = in(reg) self.keys.as_ptr(),
                    out("r0") _, out("r1") _, out("r2") _, out("r3") _,
                    options(pure, readonly, nostack),
                ),
                _ => while let edge @ 1.. = self.step(&mut at) {
                    sum += edge >> 16;
                }
            }
        }
        sum
    }
}
