//! The first level: loading a model, what it says of itself, and evaluating feature rows.

use crate::foreign::{aligned, array, given, overlap, refuse, room_for};
use crate::status::{Fault, call};
use crate::{kiosk, offblock_error, offblock_status, offblock_task};
use core::ffi::{c_char, c_void};
use core::mem::MaybeUninit;
use offblock_airport::Forecaster;
use offblock_runtime::Model;

/// Marks a model that has been loaded.
const LOADED: u64 = u64::from_le_bytes(*b"obmodel1");

/// A checked model. It points into the file's bytes, and needs no freeing. It may be copied, and
/// threads may share it.
#[repr(C)]
pub struct offblock_model {
    tag: u64,
    opaque: [MaybeUninit<u64>; 191],
}

const _: () = assert!(
    size_of::<Model>() <= size_of::<offblock_model>() - size_of::<u64>()
        && align_of::<Model>() <= align_of::<u64>(),
    "offblock_model must grow, and the library's version with it"
);

#[inline]
pub(crate) fn loaded(model: Option<&offblock_model>) -> Result<&Model<'static>, Fault> {
    let model = given("model", model)?;
    if model.tag != LOADED {
        return refuse(Fault::Argument("model", "is not loaded: call offblock_model_load first"));
    }
    // SAFETY: only `offblock_model_load` sets the tag, after it has put a `Model` there.
    Ok(unsafe { &*model.opaque.as_ptr().cast() })
}

/// Checks the whole of an `.obm` file, and makes `model` of it. The bytes must start on a
/// four-byte boundary, and stay as they are while the model or a kiosk made from it is in use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offblock_model_load(
    model: Option<&mut MaybeUninit<offblock_model>>,
    file: *const c_void,
    file_bytes: usize,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    call(error, || {
        let unloaded = offblock_model { tag: 0, opaque: [MaybeUninit::zeroed(); _] };
        let model = given("model", model)?.write(unloaded);
        array("file", file.cast::<u32>(), 0)?;
        // SAFETY: the file is not null, and the caller keeps it.
        let checked = Model::load(unsafe { &*array("file", file.cast::<u8>(), file_bytes)? })?;
        // SAFETY: the assertion above shows that it fits.
        unsafe { model.opaque.as_mut_ptr().cast::<Model>().write(checked) };
        model.tag = LOADED;
        Ok(())
    })
}

/// What a model takes and gives, and the memory that it needs. That memory may have any alignment
/// and hold anything.
#[repr(C)]
pub struct offblock_info {
    /// Values in an input row.
    pub inputs: usize,
    /// Values in an output row.
    pub outputs: usize,
    /// Working memory for `offblock_evaluate` and `offblock_self_test`.
    pub work_bytes: usize,
    /// Working memory with which `offblock_evaluate_batch` is fastest.
    pub batch_work_bytes: usize,
    /// Memory for `offblock_kiosk_init`, or 0 with `OFFBLOCK_TASK_ROWS`.
    pub kiosk_bytes: usize,
    /// What it forecasts.
    pub task: offblock_task,
    /// How long before the scheduled departure a flight model was scored, unless `at_push_back`.
    pub lead_minutes: i32,
    /// Whether it forecasts a flight only once that has left its stand.
    pub at_push_back: bool,
}

fn work_words(model: &Model) -> usize {
    model.work_words() + model.outputs()
}

/// Says what a model takes and gives, and the memory that it needs.
#[unsafe(no_mangle)]
pub extern "C" fn offblock_model_info(
    model: Option<&offblock_model>,
    info: Option<&mut MaybeUninit<offblock_info>>,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    call(error, || {
        let model = loaded(model)?;
        let forecaster = Forecaster::new(model.clone()).ok();
        let setup = forecaster.as_ref().map(Forecaster::setup);
        let lead = setup.filter(|setup| setup.network.is_none()).map(|setup| setup.lead);
        given("info", info)?.write(offblock_info {
            inputs: model.inputs(),
            outputs: model.outputs(),
            work_bytes: room_for::<u32>(work_words(model)),
            batch_work_bytes: room_for::<u32>(work_words(model).max(model.batch_work_words())),
            kiosk_bytes: forecaster.as_ref().map_or(0, kiosk::bytes),
            task: setup.map_or(offblock_task::OFFBLOCK_TASK_ROWS, |setup| setup.task.into()),
            lead_minutes: lead.flatten().map_or(0, |lead| lead.0),
            at_push_back: lead == Some(None),
        });
        Ok(())
    })
}

/// Copies the line at `index` of `names`, which has `count` lines or none.
unsafe fn copy_name(
    (names, count): (&str, usize),
    index: usize,
    to: *mut [c_char],
) -> Result<(), Fault> {
    if index >= count {
        return Err(Fault::Argument("index", "is past the end of the row"));
    }
    let name = names.lines().nth(index).unwrap_or_default();
    if name.len() >= to.len() {
        return Err(Fault::Short { name: "name", needed: name.len() + 1, found: to.len() });
    }
    // SAFETY: the caller's buffer has room for the name and a zero.
    unsafe {
        to.cast::<u8>().copy_from(name.as_ptr(), name.len());
        to.cast::<u8>().add(name.len()).write(0);
    }
    Ok(())
}

/// Copies an input's name to `name`, as a string. It is empty if the file has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offblock_input_name(
    model: Option<&offblock_model>,
    index: usize,
    name: *mut c_char,
    name_bytes: usize,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    call(error, || {
        let (model, name) = (loaded(model)?, array("name", name, name_bytes)?);
        // SAFETY: it is the caller's buffer.
        unsafe { copy_name((model.structure().input_names, model.inputs()), index, name) }
    })
}

/// Copies an output's name to `name`, as a string. It is empty if the file has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offblock_output_name(
    model: Option<&offblock_model>,
    index: usize,
    name: *mut c_char,
    name_bytes: usize,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    call(error, || {
        let (model, name) = (loaded(model)?, array("name", name, name_bytes)?);
        // SAFETY: it is the caller's buffer.
        unsafe { copy_name((model.structure().output_names, model.outputs()), index, name) }
    })
}

/// Evaluates the rows that are stored in the file, and requires their stored results.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offblock_self_test(
    model: Option<&offblock_model>,
    work: *mut c_void,
    work_bytes: usize,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    call(error, || {
        let model = loaded(model)?;
        let work = aligned("work", (work, work_bytes), work_words(model))?;
        // SAFETY: it is the caller's memory, checked and aligned.
        Ok(model.self_test(unsafe { &mut *work })?)
    })
}

type Buffers<'a> = (&'a [f32], &'a mut [f32], &'a mut [u32]);

#[inline(always)]
unsafe fn buffers<'a>(
    model: &Model,
    (input, inputs): (*const f32, usize),
    (output, outputs): (*mut f32, usize),
    work: (*mut c_void, usize),
) -> Result<Buffers<'a>, Fault> {
    let (input, output) = (array("input", input, inputs)?, array("output", output, outputs)?);
    let work = aligned("work", work, work_words(model))?;
    if overlap(input, output) || overlap(input, work) || overlap(output, work) {
        return refuse(Fault::Argument("input", "and `output` and `work` must not overlap"));
    }
    // SAFETY: they are the caller's buffers, checked, aligned and apart.
    Ok(unsafe { (&*input, &mut *output, &mut *work) })
}

/// Evaluates one row. `inputs` and `outputs` count floats, and must be the model's. A missing
/// input is NAN; the outputs are always finite. Each thread needs its own `work`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offblock_evaluate(
    model: Option<&offblock_model>,
    input: *const f32,
    inputs: usize,
    output: *mut f32,
    outputs: usize,
    work: *mut c_void,
    work_bytes: usize,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    call(error, || {
        let model = loaded(model)?;
        // SAFETY: they are the caller's buffers.
        let (input, output, work) =
            unsafe { buffers(model, (input, inputs), (output, outputs), (work, work_bytes))? };
        Ok(model.evaluate(input, output, work)?)
    })
}

/// Evaluates rows that lie one after the other, with the same bits as `offblock_evaluate`.
/// `inputs` and `outputs` count the floats of all the rows. With less than `batch_work_bytes` it
/// takes the rows one at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offblock_evaluate_batch(
    model: Option<&offblock_model>,
    input: *const f32,
    inputs: usize,
    output: *mut f32,
    outputs: usize,
    work: *mut c_void,
    work_bytes: usize,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    call(error, || {
        let model = loaded(model)?;
        // SAFETY: they are the caller's buffers.
        let (input, output, work) =
            unsafe { buffers(model, (input, inputs), (output, outputs), (work, work_bytes))? };
        Ok(model.evaluate_batch(input, output, work)?)
    })
}
