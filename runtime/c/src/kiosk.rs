//! The second level: a kiosk, which lives with its state inside the memory that the caller gives.

use crate::foreign::{aligned, given, room_for};
use crate::model::loaded;
use crate::status::{Fault, call};
use crate::{offblock_error, offblock_model, offblock_status};
use core::ffi::c_void;
use core::mem::MaybeUninit;
use offblock_airport::{Forecaster, Kiosk};

/// A model and the events that it has been told. It lies in the memory that was given to
/// `offblock_kiosk_init`, and ends when that is freed. One thread at a time may use it.
pub struct offblock_kiosk(Kiosk<'static>);

/// The memory is counted in these, which are aligned enough for the kiosk and for its words.
type Unit = u64;
const _: () = assert!(align_of::<offblock_kiosk>() <= align_of::<Unit>());
const HEAD: usize = size_of::<offblock_kiosk>().div_ceil(size_of::<Unit>());

fn units(forecaster: &Forecaster) -> usize {
    HEAD + Kiosk::words(forecaster).div_ceil(size_of::<Unit>() / size_of::<u32>())
}

pub(crate) fn bytes(forecaster: &Forecaster) -> usize {
    room_for::<Unit>(units(forecaster))
}

#[inline]
pub(crate) fn started(kiosk: Option<&mut offblock_kiosk>) -> Result<&mut Kiosk<'static>, Fault> {
    Ok(&mut given("kiosk", kiosk)?.0)
}

/// Makes a kiosk in `memory`, which needs the model's `kiosk_bytes` and must then be neither
/// moved nor written. It runs the model's self-test. `*kiosk` is null after a failure.
/// The kiosk keeps a copy of `model`, but not of its file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offblock_kiosk_init(
    kiosk: Option<&mut MaybeUninit<*mut offblock_kiosk>>,
    model: Option<&offblock_model>,
    memory: *mut c_void,
    memory_bytes: usize,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    call(error, || {
        let (kiosk, model) = (given("kiosk", kiosk)?.write(core::ptr::null_mut()), loaded(model)?);
        if model.structure().application.is_empty() {
            return Err(Fault::RowsOnly);
        }
        let forecaster = Forecaster::new(model.clone())?;
        let units = units(&forecaster);
        let start = aligned::<Unit>("memory", (memory, memory_bytes), units)?.cast::<Unit>();
        // SAFETY: the caller's memory has these units, which it leaves to the kiosk. The kiosk
        // takes the first `HEAD` of them, and its words the rest.
        unsafe {
            start.write_bytes(0, units);
            let words = Kiosk::words(&forecaster);
            let words = core::slice::from_raw_parts_mut(start.add(HEAD).cast(), words);
            start.cast::<offblock_kiosk>().write(offblock_kiosk(Kiosk::new(&forecaster, words)?));
        }
        *kiosk = start.cast();
        Ok(())
    })
}

/// Forgets every event, and the time.
#[unsafe(no_mangle)]
pub extern "C" fn offblock_kiosk_clear(
    kiosk: Option<&mut offblock_kiosk>,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    call(error, || started(kiosk).map(Kiosk::clear))
}
