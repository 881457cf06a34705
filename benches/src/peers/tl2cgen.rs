//! TL2cgen, which writes trees as C. Its compiled function is called without its runtime library.

use super::{Part, function, load};
use crate::cases::Case;
use crate::race::Calls;
use crate::workshop::Workshop;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// A row's entry is a union of an `f64` and an `int`, which is -1 for a missing value.
type Predict = unsafe extern "C" fn(row: *mut u64, margin: i32, output: *mut f64);

/// Its `quantize` setting, which ranks the values first, is nearly twice as fast on the gate's trees.
pub fn compile(workshop: &Workshop, text: &Path, case: &Case) -> Result<PathBuf> {
    let settings = serde_json::json!({ "width": case.inputs(), "quantize": 1 });
    workshop.prepare("tl2cgen.so", &[text, &workshop.rows(&case.rows)?], settings)
}

pub fn open<'a>(library: &Path, calls: Calls<'a>) -> Result<Part<'a>> {
    // SAFETY: this is the type in the header that TL2cgen writes for a LightGBM model.
    let predict: Predict = unsafe { function(load(library)?, "predict") }?;
    let entry = |&x: &f32| if x.is_nan() { u64::MAX } else { f64::from(x).to_bits() };
    let (entries, mut row) = (Vec::from_iter(calls.rows.iter().map(entry)), vec![0; calls.inputs]);
    Ok(Box::new(move |rows, sums| {
        for (entries, sum) in entries[rows.start * calls.inputs..].chunks(calls.inputs).zip(sums) {
            // It may overwrite the row, and adds to the sum.
            row.copy_from_slice(entries);
            *sum = 0.0;
            // SAFETY: the row has the model's width, and the model has one output.
            unsafe { predict(row.as_mut_ptr(), 0, sum) };
        }
        Ok(())
    }))
}
