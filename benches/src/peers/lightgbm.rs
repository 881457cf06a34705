//! LightGBM's own library, with its prepared fast path for single rows.

use super::{Owned, Part, c_path, function};
use crate::race::Calls;
use anyhow::{Result, ensure};
use libloading::Library;
use std::ffi::{c_char, c_void};
use std::path::Path;

type Handle = *mut c_void;
type Text = *const c_char;
type Create = unsafe extern "C" fn(Text, *mut i32, *mut Handle) -> i32;
type Free = unsafe extern "C" fn(Handle) -> i32;
type Prepare = unsafe extern "C" fn(Handle, i32, i32, i32, i32, i32, Text, *mut Handle) -> i32;
type OneRow = unsafe extern "C" fn(Handle, *const f32, *mut i64, *mut f64) -> i32;
#[rustfmt::skip]
type Batch = unsafe extern "C" fn(
    Handle, *const f32, i32, i32, i32, i32, i32, i32, i32, Text, *mut i64, *mut f64,
) -> i32;

const FLOAT32: i32 = 0;
const NORMAL: i32 = 0;
const ROW_MAJOR: i32 = 1;
const ONE_THREAD: Text = c"num_threads=1".as_ptr();

fn check(status: i32) -> Result<()> {
    ensure!(status == 0, "a call to LightGBM failed");
    Ok(())
}

pub fn open<'a>(library: &'static Library, text: &Path, calls: Calls<'a>) -> Result<Part<'a>> {
    let (text, width) = (c_path(text)?, calls.inputs as i32);
    // SAFETY: the types are those of LightGBM's `c_api.h`. The closure owns both handles, and
    // gives a row of values for each sum.
    unsafe {
        let create: Create = function(library, "LGBM_BoosterCreateFromModelfile")?;
        let prepare: Prepare = function(library, "LGBM_BoosterPredictForMatSingleRowFastInit")?;
        let one_row: OneRow = function(library, "LGBM_BoosterPredictForMatSingleRowFast")?;
        let batch: Batch = function(library, "LGBM_BoosterPredictForMat")?;
        let free = |name| function(library, name).map(|free: Free| move |it| _ = free(it));
        let booster =
            Owned::new(|out| check(create(text.as_ptr(), &mut 0, out)), free("LGBM_BoosterFree")?)?;
        let fast = Owned::new(
            |out| check(prepare(booster.get(), NORMAL, 0, -1, FLOAT32, width, ONE_THREAD, out)),
            free("LGBM_FastConfigFree")?,
        )?;
        // A tuple is dropped in order, and the first refers to the second.
        let handles = (fast, booster);
        Ok(Box::new(move |rows, sums| {
            let (fast, booster) = &handles;
            let values =
                calls.rows[rows.start * calls.inputs..][..sums.len() * calls.inputs].as_ptr();
            let (count, sums) = (sums.len() as i32, sums.as_mut_ptr());
            check(match count {
                1 => one_row(fast.get(), values, &mut 0, sums),
                _ => batch(
                    booster.get(),
                    values,
                    FLOAT32,
                    count,
                    width,
                    ROW_MAJOR,
                    NORMAL,
                    0,
                    -1,
                    ONE_THREAD,
                    &mut 0,
                    sums,
                ),
            })
        }))
    }
}
