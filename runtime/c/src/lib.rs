//! The C interface: thin layers on [`offblock_runtime::Model`] and [`offblock_airport::Kiosk`].
//! cbindgen writes `include/offblock.h` from these files, so their comments speak to C programmers.
#![cfg_attr(target_os = "none", no_std)]
#![allow(unsafe_code, non_camel_case_types)]
// The header opens with the one rule for pointers, which is every function's safety contract.
#![allow(clippy::missing_safety_doc)]

mod foreign;
mod status;

// The header has the functions in the order of these modules.
mod model;

mod kiosk;

mod events;
mod forecast;

pub use {events::*, forecast::*, kiosk::*, model::*, status::*};

/// Firmware has no unwinding, so there a bug in the runtime ends as a failed `assert` does.
#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        /// cbindgen:ignore
        safe fn abort() -> !;
    }
    abort()
}
