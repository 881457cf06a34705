//! tract, from its makers' optimised build, with the batch's size fixed.

use super::{Owned, c_path, function};
use crate::race::{Calls, Pass};
use anyhow::{Result, bail, ensure};
use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

type Object = *mut c_void;
const F32: u32 = 0x34;

/// Declares functions of `tract.h`, less their prefix. Each gives 0 if it succeeds.
macro_rules! interface {
    ($($name:ident($($type:ty),*);)*) => {
        pub struct Tract {
            get_last_error: unsafe extern "C" fn() -> *const c_char,
            library: &'static Library,
            $($name: unsafe extern "C" fn($($type),*) -> u32,)*
        }

        impl Tract {
            pub fn new(library: &'static Library) -> Result<Self> {
                // SAFETY: the types are those of `tract.h`.
                unsafe {
                    let get_last_error = function(library, "tract_get_last_error")?;
                    $(let $name = function(library, concat!("tract_", stringify!($name)))?;)*
                    Ok(Self { get_last_error, library, $($name),* })
                }
            }
        }
    };
}

interface! {
    onnx_create(*mut Object);
    onnx_load(Object, *const c_char, *mut Object);
    inference_fact_parse(Object, *const c_char, *mut Object);
    inference_model_set_input_fact(Object, usize, Object);
    inference_model_set_output_fact(Object, usize, Object);
    inference_model_into_model(*mut Object, *mut Object);
    model_into_runnable(*mut Object, *mut Object);
    runnable_spawn_state(Object, *mut Object);
    runnable_run(Object, *mut Object, *mut Object);
    state_run(Object, *mut Object, *mut Object);
    tensor_from_bytes(u32, usize, *const usize, *const f32, *mut Object);
    tensor_as_bytes(Object, *mut u32, *mut usize, *mut *const usize, *mut *const f32);
    tensor_destroy(*mut Object);
}

impl Tract {
    fn check(&self, status: u32) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: after a failure this is a C string.
        bail!("{}", unsafe { CStr::from_ptr((self.get_last_error)()) }.to_string_lossy())
    }

    /// What `create` makes, and the function called `release` destroys.
    fn own(&self, create: impl FnOnce(*mut Object) -> u32, release: &str) -> Result<Owned<c_void>> {
        // SAFETY: all of tract's destructors have this type, and `Owned` calls it once.
        unsafe {
            let release: unsafe extern "C" fn(*mut Object) -> u32 =
                function(self.library, release)?;
            Owned::new(|out| self.check(create(out)), move |mut it| _ = release(&mut it))
        }
    }

    /// One state serves every call, which is faster, unless the model is `recurrent`: a state would
    /// carry one call's sequence on into the next.
    pub fn open<'a>(&'a self, file: &Path, recurrent: bool, calls: Calls<'a>) -> Result<Pass<'a>> {
        let (file, shape) = (c_path(file)?, [calls.together, calls.inputs]);
        let fact = CString::new(format!("{},{},f32", shape[0], shape[1]))?;
        let [mut parsed, mut model] = [null_mut(); 2];
        // SAFETY: each object is used while it lives, and each `into` takes its argument over. A
        // state shares its plan. An output is read only as far as its own shape says.
        unsafe {
            let onnx = self.own(|out| (self.onnx_create)(out), "tract_onnx_destroy")?;
            self.check((self.onnx_load)(onnx.get(), file.as_ptr(), &mut parsed))?;
            let parse = |out| (self.inference_fact_parse)(parsed, fact.as_ptr(), out);
            let fact = self.own(parse, "tract_inference_fact_destroy")?;
            self.check((self.inference_model_set_input_fact)(parsed, 0, fact.get()))?;
            self.check((self.inference_model_set_output_fact)(parsed, 0, null_mut()))?;
            self.check((self.inference_model_into_model)(&mut parsed, &mut model))?;
            let plan = self
                .own(|out| (self.model_into_runnable)(&mut model, out), "tract_runnable_release")?;
            let state = self
                .own(|out| (self.runnable_spawn_state)(plan.get(), out), "tract_state_destroy")?;
            let input = |rows: &[f32]| {
                let copy =
                    |out| (self.tensor_from_bytes)(F32, 2, shape.as_ptr(), rows.as_ptr(), out);
                self.own(copy, "tract_tensor_destroy")
            };
            let inputs: Vec<_> =
                calls.rows.chunks(shape[0] * shape[1]).map(input).collect::<Result<_>>()?;
            let (run, runner) =
                if recurrent { (self.runnable_run, plan) } else { (self.state_run, state) };
            Ok(Box::new(move |outputs| {
                for (input, outputs) in
                    inputs.iter().zip(outputs.chunks_mut(calls.together * calls.outputs))
                {
                    let (mut result, mut kind, mut rank, mut shape, mut values) =
                        (null_mut(), 0, 0, null(), null());
                    self.check(run(runner.get(), &mut input.get(), &mut result))?;
                    self.check((self.tensor_as_bytes)(
                        result,
                        &mut kind,
                        &mut rank,
                        &mut shape,
                        &mut values,
                    ))?;
                    let length: usize = std::slice::from_raw_parts(shape, rank).iter().product();
                    ensure!(kind == F32 && length == outputs.len(), "the output has another shape");
                    outputs.copy_from_slice(std::slice::from_raw_parts(values, length));
                    self.check((self.tensor_destroy)(&mut result))?;
                }
                Ok(())
            }))
        }
    }
}
