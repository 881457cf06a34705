//! LightGBM's C interface, made safe. It is built without OpenMP: each booster trains on one
//! thread, so its trees do not depend on the machine's cores, and several train side by side.

use super::TextModel;
use crate::graph::trees::Ensemble;
use anyhow::{Result, bail, ensure};
use lightgbm3_sys as sys;
use std::ffi::{CStr, CString, c_int, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;

const FLOAT32: c_int = sys::C_API_DTYPE_FLOAT32 as c_int;

/// Calls a function of the C interface, and turns its status into a `Result`.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        // SAFETY: handles are live for as long as their owners, strings end in NUL, and each
        // buffer is passed with its own length or has the length that the interface documents.
        let status = unsafe { sys::$function($($argument),*) };
        check(status)
    }};
}

fn check(status: c_int) -> Result<()> {
    if status != 0 {
        // SAFETY: it points to this thread's last message, which ends in NUL.
        let message = unsafe { CStr::from_ptr(sys::LGBM_GetLastError()) };
        bail!("LightGBM: {}", message.to_string_lossy());
    }
    Ok(())
}

/// LightGBM prints its log on standard output, where our results go. The setting is per thread.
fn silence() -> Result<()> {
    extern "C" fn discard(_: *const std::ffi::c_char) {}
    call!(LGBM_RegisterLogCallback(Some(discard)))
}

/// Converts `parameters` for the C interface. Those that make LightGBM open and parse a file, such
/// as `forcedsplits_filename` and its aliases, are refused.
fn encode_parameters(parameters: &str) -> Result<CString> {
    for word in parameters.split(|it: char| !it.is_ascii_alphabetic()) {
        let names_file =
            matches!(word, "file" | "filename" | "forced" | "fs" | "machine" | "mlist");
        ensure!(!names_file, "LightGBM parameters must not name a file: `{parameters}`");
    }
    Ok(CString::new(parameters)?)
}

/// Rows, sorted into bins for training.
pub struct Dataset {
    handle: *mut c_void,
    rows: usize,
}

// SAFETY: a dataset belongs to no thread.
unsafe impl Send for Dataset {}
// SAFETY: the calls made through a shared reference only read it.
unsafe impl Sync for Dataset {}

impl Dataset {
    /// Bins `rows`, which hold a value for each name.
    pub fn new(rows: &[f32], names: &[String], parameters: &str) -> Result<Self> {
        silence()?;
        let parameters = encode_parameters(parameters)?;
        let count = rows.len() / names.len();
        let mut dataset = Self { handle: null_mut(), rows: count };
        let (data, count, width) =
            (rows.as_ptr().cast(), count.try_into()?, names.len().try_into()?);
        let out = &raw mut dataset.handle;
        call!(LGBM_DatasetCreateFromMat(
            data,
            FLOAT32,
            count,
            width,
            1,
            parameters.as_ptr(),
            null_mut(),
            out
        ))?;
        let names =
            names.iter().map(|name| CString::new(name.as_str())).collect::<Result<Vec<_>, _>>()?;
        let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        call!(LGBM_DatasetSetFeatureNames(dataset.handle, pointers.as_mut_ptr(), width))?;
        Ok(dataset)
    }

    /// Some of the rows, in rising order, in the same bins, with their labels.
    pub fn subset(&self, rows: &[usize], labels: &[f32]) -> Result<Self> {
        silence()?;
        ensure!(rows.iter().all(|&row| row < self.rows), "a row is not in the data set");
        let indices: Vec<i32> = rows.iter().map(|&row| row as i32).collect();
        let mut subset = Self { handle: null_mut(), rows: rows.len() };
        let (count, out) = (rows.len().try_into()?, &raw mut subset.handle);
        call!(LGBM_DatasetGetSubset(self.handle, indices.as_ptr(), count, c"".as_ptr(), out))?;
        let (values, count) = (labels.as_ptr().cast(), labels.len().try_into()?);
        call!(LGBM_DatasetSetField(subset.handle, c"label".as_ptr(), values, count, FLOAT32))?;
        Ok(subset)
    }
}

impl Drop for Dataset {
    fn drop(&mut self) {
        let _ = call!(LGBM_DatasetFree(self.handle));
    }
}

/// A model, in training or read from text.
pub struct Booster<'a> {
    handle: *mut c_void,
    data: PhantomData<&'a Dataset>,
}

impl<'a> Booster<'a> {
    /// Starts training on `fit`, with the loss measured on `check`.
    pub fn new(fit: &'a Dataset, check: &'a Dataset, parameters: &str) -> Result<Self> {
        silence()?;
        let parameters =
            encode_parameters(&format!("{parameters} deterministic=true force_row_wise=true"))?;
        let mut booster = Self { handle: null_mut(), data: PhantomData };
        call!(LGBM_BoosterCreate(fit.handle, parameters.as_ptr(), &raw mut booster.handle))?;
        call!(LGBM_BoosterAddValidData(booster.handle, check.handle))?;
        Ok(booster)
    }

    /// Loads `model`. This is the only call of LightGBM's model parser.
    pub fn from_model(model: &TextModel) -> Result<Self> {
        silence()?;
        let text = CString::new(model.to_canonical_text())?;
        let mut rounds = 0;
        let mut booster = Self { handle: null_mut(), data: PhantomData };
        call!(LGBM_BoosterLoadModelFromString(
            text.as_ptr(),
            &raw mut rounds,
            &raw mut booster.handle
        ))?;
        Ok(booster)
    }

    /// Adds a round of trees. Returns the loss on the check rows, or `None` if nothing could split.
    pub fn boost(&mut self) -> Result<Option<f64>> {
        let (mut finished, mut count) = (0, 0);
        call!(LGBM_BoosterUpdateOneIter(self.handle, &raw mut finished))?;
        call!(LGBM_BoosterGetEvalCounts(self.handle, &raw mut count))?;
        let mut losses = vec![0.0; count as usize];
        call!(LGBM_BoosterGetEval(self.handle, 1, &raw mut count, losses.as_mut_ptr()))?;
        Ok(losses.first().copied().filter(|_| finished == 0))
    }

    /// The trees of the first `rounds` rounds, and of one at least.
    pub fn ensemble(&self, rounds: usize) -> Result<Ensemble> {
        let (rounds, mut text, mut length) = (rounds.max(1).try_into()?, Vec::<u8>::new(), 1);
        // The first call only reports the length.
        while length as usize > text.len() {
            text.resize(length as usize, 0);
            let buffer = text.as_mut_ptr().cast();
            call!(LGBM_BoosterSaveModelToString(
                self.handle,
                0,
                rounds,
                0,
                text.len() as i64,
                &raw mut length,
                buffer
            ))?;
        }
        CStr::from_bytes_until_nul(&text)?.to_str()?.to_owned().try_into()
    }

    /// LightGBM's own predictions, after the objective's link, for rows of `width` features.
    pub fn predict(&self, rows: &[f32], width: usize) -> Result<Vec<f64>> {
        let normal = sys::C_API_PREDICT_NORMAL as c_int;
        let (count, width, mut length) = ((rows.len() / width).try_into()?, width.try_into()?, 0);
        call!(LGBM_BoosterCalcNumPredict(self.handle, count, normal, 0, -1, &raw mut length))?;
        let mut predictions = vec![0.0; length as usize];
        let (data, out) = (rows.as_ptr().cast(), predictions.as_mut_ptr());
        call!(LGBM_BoosterPredictForMat(
            self.handle,
            data,
            FLOAT32,
            count,
            width,
            1,
            normal,
            0,
            -1,
            c"".as_ptr(),
            &raw mut length,
            out
        ))?;
        Ok(predictions)
    }
}

impl Drop for Booster<'_> {
    fn drop(&mut self) {
        let _ = call!(LGBM_BoosterFree(self.handle));
    }
}
