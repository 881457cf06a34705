//! The offblock runtime as a WebAssembly module, which imports nothing. `package/` wraps it for
//! npm, and `trainer/board` for the departures board; nothing else should call its exports.
//!
//! JavaScript makes an instance for each thing that it loads, so memory is never freed here: the
//! garbage collector takes the whole instance. A `*_load` returns a reference, which the other
//! exports of its kind take back.
#![cfg(target_arch = "wasm32")]
#![expect(unsafe_code, reason = "exports need `no_mangle`; there is no unsafe block")]

#[macro_use]
mod json;
#[cfg(feature = "board")]
mod board;
mod exchange;
#[cfg(feature = "kiosk")]
mod kiosk;
#[cfg(feature = "board")]
mod page;
mod rows;
