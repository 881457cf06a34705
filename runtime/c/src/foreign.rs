//! Turns a caller's pointers, sizes, codes and times into checked Rust values.
//! The unsafe functions rest on the header's rule: a pointer is null, or valid for its size.

use crate::status::Fault;
use core::ffi::{CStr, c_char, c_void};
use offblock_airport::{Code, Time};

/// An error, off the path that good calls take.
#[inline(always)]
pub fn refuse<T>(fault: Fault) -> Result<T, Fault> {
    core::hint::cold_path();
    Err(fault)
}

#[inline]
pub fn given<T>(name: &'static str, pointer: Option<T>) -> Result<T, Fault> {
    pointer.map_or_else(|| refuse(Fault::Null(name)), Ok)
}

/// A caller's array, which is not null and is aligned.
#[inline]
pub fn array<T>(name: &'static str, start: *const T, length: usize) -> Result<*mut [T], Fault> {
    if start.is_null() {
        refuse(Fault::Null(name))
    } else if !start.is_aligned() {
        refuse(Fault::Argument(name, "does not start on a four-byte boundary: align its buffer"))
    } else if length > isize::MAX as usize / size_of::<T>() {
        refuse(Fault::Argument(name, "is said to be larger than any memory: check its size"))
    } else {
        Ok(core::ptr::slice_from_raw_parts_mut(start.cast_mut(), length))
    }
}

/// Bytes that hold this many `T`s wherever they start.
pub const fn room_for<T>(count: usize) -> usize {
    count.saturating_mul(size_of::<T>()).saturating_add(align_of::<T>() - 1)
}

/// The aligned part of a caller's memory, which has at least [`room_for`] `least` values.
#[inline]
pub fn aligned<T>(
    name: &'static str,
    (start, bytes): (*mut c_void, usize),
    least: usize,
) -> Result<*mut [T], Fault> {
    array(name, start.cast::<u8>(), bytes)?;
    if bytes < room_for::<T>(least) {
        return refuse(Fault::Short { name, needed: room_for::<T>(least), found: bytes });
    }
    let skip = start.addr().wrapping_neg() % align_of::<T>();
    let length = (bytes - skip) / size_of::<T>();
    Ok(core::ptr::slice_from_raw_parts_mut(start.wrapping_byte_add(skip).cast(), length))
}

/// Whether two arrays share a byte.
#[inline]
pub fn overlap<A, B>(a: *const [A], b: *const [B]) -> bool {
    b.addr().wrapping_sub(a.addr()) < a.len() * size_of::<A>()
        || a.addr().wrapping_sub(b.addr()) < b.len() * size_of::<B>()
}

/// The bytes of a string, unless it is null.
pub unsafe fn text<'a>(text: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: a string that is not null ends with a zero.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}

#[inline]
pub fn code(name: &'static str, text: &[u8]) -> Result<Code, Fault> {
    Code::new(text)
        .ok_or(Fault::Argument(name, "is not an IATA code: give one to three letters or digits"))
}

pub unsafe fn airport(airport: *const c_char) -> Result<Code, Fault> {
    // SAFETY: it is the caller's string.
    code("airport", given("airport", unsafe { text(airport) })?)
}

/// Zero is refused, as it is what a field that was never set holds.
#[inline]
pub fn time(name: &'static str, seconds: i64) -> Result<Time, Fault> {
    Time::from_unix(seconds)
        .filter(|_| seconds > 0)
        .ok_or(Fault::Argument(name, "is out of range: give seconds since 1970-01-01T00:00Z"))
}
