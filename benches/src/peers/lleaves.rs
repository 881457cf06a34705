//! lleaves, which compiles trees through LLVM.

use super::{Part, function, load};
use crate::race::Calls;
use crate::workshop::Workshop;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// Trees in a cache block: its default, which suits a batch, and no blocking, which its manual
/// advises for single rows. For few `trees` the two are nearly the same code, so one is compiled.
pub fn blocks(trees: usize) -> &'static [usize] {
    if trees < 50 { &[34] } else { &[34, 1 << 20] }
}

type Root = unsafe extern "C" fn(rows: *const f64, outputs: *mut f64, from: i32, to: i32);

pub fn compile(workshop: &Workshop, text: &Path, block: usize) -> Result<PathBuf> {
    workshop.prepare("lleaves.so", &[text], serde_json::json!({ "block": block }))
}

pub fn open<'a>(library: &Path, calls: Calls<'a>) -> Result<Part<'a>> {
    // SAFETY: this is the type of lleaves' entry point.
    let root: Root = unsafe { function(load(library)?, "forest_root") }?;
    let doubles = Vec::from_iter(calls.rows.iter().map(|&x| f64::from(x)));
    Ok(Box::new(move |rows, sums| {
        let values = &doubles[rows.start * calls.inputs..][..sums.len() * calls.inputs];
        // Its blocks add to what the outputs hold.
        sums.fill(0.0);
        // SAFETY: it reads a row and writes a sum for each index in the range.
        unsafe { root(values.as_ptr(), sums.as_mut_ptr(), 0, sums.len() as i32) };
        Ok(())
    }))
}
