//! Runs a [`job`] in WebAssembly. The host copies it to `job()`, and then calls `run()`.
#![no_std]
#![no_main]

use offblock_boards::job::{self, Report};

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    #[link_name = "write"]
    safe fn write_to_host(bytes: *const u8, length: usize);
}

fn write(bytes: &[u8]) {
    write_to_host(bytes.as_ptr(), bytes.len());
}

#[unsafe(export_name = "job")]
extern "C" fn place() -> *mut u32 {
    job::memory().cast()
}

#[unsafe(no_mangle)]
extern "C" fn run() {
    // SAFETY: there is one thread, and the host does not call back in.
    job::run(unsafe { &mut *job::memory() }, true, (), Report(write));
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    Report(write).line(format_args!("error {}", info.message()));
    core::arch::wasm32::unreachable()
}
