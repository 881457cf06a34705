//! ONNX Runtime, with the batch's size fixed and every tensor made beforehand.

use super::{Owned, c_path, function};
use crate::race::{Calls, Pass};
use anyhow::{Context, Result, bail};
use libloading::Library;
use ort_sys::GraphOptimizationLevel::{ORT_DISABLE_ALL, ORT_ENABLE_ALL};
use ort_sys::ONNXTensorElementDataType::ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT as FLOAT;
use ort_sys::*;
use std::ffi::CStr;
use std::path::Path;
use std::ptr::null;

/// Calls a function of the interface, and turns its status into a `Result`.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),*)) => {
        // SAFETY: each argument is a live object of ours, or memory that outlives the call.
        check($api, unsafe { ($api.$name)($($argument),*) })
    };
}

/// The same for a function that makes an object, with the function that releases it.
macro_rules! create {
    ($api:expr, $name:ident($($argument:expr),*), $release:ident) => {{
        let release = $api.$release;
        // SAFETY: `Owned` releases the object once.
        Owned::new(|out| call!($api, $name($($argument,)* out)), move |it| unsafe { release(it) })
    }};
}

fn check(api: &OrtApi, OrtStatusPtr(status): OrtStatusPtr) -> Result<()> {
    if status.is_null() {
        return Ok(());
    }
    // SAFETY: a status that is not null holds a C string.
    bail!("{}", unsafe { CStr::from_ptr((api.GetErrorMessage)(status)) }.to_string_lossy())
}

pub struct OnnxRuntime {
    api: &'static OrtApi,
    environment: Owned<OrtEnv>,
    memory: Owned<OrtMemoryInfo>,
}

impl OnnxRuntime {
    pub fn new(library: &'static Library) -> Result<Self> {
        // SAFETY: this is the library's one entry point, which leads to static tables.
        let api = unsafe {
            let base: unsafe extern "system" fn() -> *const OrtApiBase =
                function(library, "OrtGetApiBase")?;
            ((*base()).GetApi)(ORT_API_VERSION).as_ref().context("ONNX Runtime is too old")?
        };
        let quiet = OrtLoggingLevel::ORT_LOGGING_LEVEL_ERROR;
        let environment = create!(api, CreateEnv(quiet, c"bench".as_ptr()), ReleaseEnv)?;
        call!(api, DisableTelemetryEvents(environment.get()))?;
        let (arena, plain) = (OrtAllocatorType::OrtArenaAllocator, OrtMemType::OrtMemTypeDefault);
        let memory = create!(api, CreateCpuMemoryInfo(arena, plain), ReleaseMemoryInfo)?;
        Ok(Self { api, environment, memory })
    }

    /// A tensor that lies in `values`, which must outlive it.
    fn tensor(&self, values: *mut [f32], rows: usize) -> Result<Owned<OrtValue>> {
        let (shape, bytes) =
            ([rows, values.len() / rows].map(|size| size as i64), values.len() * 4);
        let memory = self.memory.get();
        create!(
            self.api,
            CreateTensorWithDataAsOrtValue(memory, values.cast(), bytes, shape.as_ptr(), 2, FLOAT),
            ReleaseValue
        )
    }

    pub fn open<'a>(&'a self, file: &Path, optimised: bool, calls: Calls<'a>) -> Result<Pass<'a>> {
        let (api, file, together) = (self.api, c_path(file)?, calls.together);
        let owned = create!(api, CreateSessionOptions(), ReleaseSessionOptions)?;
        let (options, level) =
            (owned.get(), if optimised { ORT_ENABLE_ALL } else { ORT_DISABLE_ALL });
        call!(api, SetIntraOpNumThreads(options, 1))?;
        call!(api, SetSessionGraphOptimizationLevel(options, level))?;
        call!(api, AddFreeDimensionOverrideByName(options, c"batch".as_ptr(), together as i64))?;
        let environment = self.environment.get();
        let session =
            create!(api, CreateSession(environment, file.as_ptr(), options), ReleaseSession)?;

        // It only reads an input.
        let input = |rows: &[f32]| self.tensor(std::ptr::from_ref(rows).cast_mut(), together);
        let inputs: Vec<_> =
            calls.rows.chunks(together * calls.inputs).map(input).collect::<Result<_>>()?;
        let mut results = vec![0.0; together * calls.outputs];
        let result = self.tensor(&raw mut results[..], together)?;
        Ok(Box::new(move |outputs| {
            let (from, to) = (c"features".as_ptr(), c"forecast".as_ptr());
            for (input, outputs) in inputs.iter().zip(outputs.chunks_mut(results.len())) {
                let (input, mut result) = (input.get().cast_const(), result.get());
                call!(api, Run(session.get(), null(), &from, &input, 1, &to, 1, &mut result))?;
                outputs.copy_from_slice(&results);
            }
            Ok(())
        }))
    }
}
