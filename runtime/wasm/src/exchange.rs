//! How bytes and text cross to and from JavaScript: it fills the inbox before a call, and reads
//! the outbox after one.

use crate::json::Json;
use bytemuck::Pod;
use offblock_airport::Code;
use std::cell::{Cell, RefCell};
use std::fmt::Display;

thread_local! {
    /// Words, so that a model file is aligned, and how many of their bytes count.
    static INBOX: RefCell<(Vec<u32>, usize)> = const { RefCell::new((Vec::new(), 0)) };
    static OUTBOX: Cell<String> = const { Cell::new(String::new()) };
}

/// Why something cannot be loaded.
pub struct Refusal(String);

impl<Why: Display> From<Why> for Refusal {
    fn from(why: Why) -> Self {
        Self(why.to_string())
    }
}

/// Zeros of four bytes each, which last as long as the instance.
pub fn memory<T: Pod>(length: usize) -> Result<&'static mut [T], Refusal> {
    let mut words = Vec::new();
    grow(&mut words, length).ok_or("the model needs more memory than WebAssembly has here")?;
    Ok(bytemuck::cast_slice_mut(words.leak()))
}

fn grow(words: &mut Vec<u32>, length: usize) -> Option<()> {
    words.try_reserve_exact(length.saturating_sub(words.len())).ok()?;
    words.resize(length.max(words.len()), 0);
    Some(())
}

/// Where to put that many bytes, or null if there is no room.
#[unsafe(no_mangle)]
extern "C" fn inbox(bytes: usize) -> *mut u32 {
    INBOX.with_borrow_mut(|(words, length)| {
        grow(words, bytes.div_ceil(4)).map_or(std::ptr::null_mut(), |()| {
            *length = bytes;
            words.as_mut_ptr()
        })
    })
}

/// Lends the bytes in the inbox.
pub fn read<T>(read: impl FnOnce(&[u8]) -> T) -> T {
    INBOX.with_borrow(|(words, length)| read(&bytemuck::must_cast_slice(words)[..*length]))
}

/// Makes something of the bytes in the inbox, which it keeps. The outbox then describes that, or
/// is a string that says why there is nothing.
pub fn load<T>(
    load: impl FnOnce(&'static [u8]) -> Result<(T, Json), Refusal>,
) -> Option<&'static mut T> {
    let (words, length) = INBOX.take();
    let (loaded, said) = match load(&bytemuck::must_cast_slice(words.leak())[..length]) {
        Ok((loaded, about)) => (Some(Box::leak(Box::new(loaded))), about),
        Err(Refusal(why)) => (None, why.as_str().into()),
    };
    say(said);
    loaded
}

/// Fills the outbox.
pub fn say(answer: impl Into<Json>) {
    OUTBOX.set(answer.into().0);
}

fn outbox<T>(read: impl FnOnce(&str) -> T) -> T {
    let text = OUTBOX.take();
    let value = read(&text);
    OUTBOX.set(text);
    value
}

#[unsafe(no_mangle)]
extern "C" fn outbox_start() -> *const u8 {
    outbox(str::as_ptr)
}

#[unsafe(no_mangle)]
extern "C" fn outbox_length() -> usize {
    outbox(str::len)
}

/// A code from its characters, the first in the lowest byte. JavaScript has checked them, and
/// gives zero for none.
pub fn code(characters: u32) -> Code {
    let bytes = characters.to_le_bytes();
    Code::new(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).unwrap_or_default()
}
