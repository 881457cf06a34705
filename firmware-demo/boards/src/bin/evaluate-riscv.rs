//! Runs the [`job`] in the file `job` on RV32IMC. It is built for the bare microcontroller target,
//! and makes four Linux system calls, which `qemu-riscv32` answers.
#![no_std]
#![no_main]

use offblock_boards::job::{self, Report};

const OPEN_AT: usize = 56;
const READ: usize = 63;
const WRITE: usize = 64;
const EXIT: usize = 93;
const WORKING_FOLDER: isize = -100;

/// # Safety
/// The arguments must suit the call.
unsafe fn call(number: usize, [a0, a1, a2]: [usize; 3]) -> usize {
    let result;
    // SAFETY: the caller's promise.
    unsafe {
        core::arch::asm!("ecall", in("a7") number, inout("a0") a0 => result, in("a1") a1, in("a2") a2);
    }
    result
}

fn write(mut bytes: &[u8]) {
    while !bytes.is_empty() {
        // SAFETY: the call only reads the slice.
        bytes = &bytes[unsafe { call(WRITE, [1, bytes.as_ptr() as usize, bytes.len()]) }..];
    }
}

fn exit() -> ! {
    loop {
        // SAFETY: the call touches no memory.
        unsafe { call(EXIT, [0; 3]) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    // SAFETY: this runs once, and the file is read into the job's own memory.
    let memory = unsafe {
        let file = call(OPEN_AT, [WORKING_FOLDER as usize, c"job".as_ptr() as usize, 0]);
        call(READ, [file, job::memory() as usize, 4 * job::WORDS]);
        &mut *job::memory()
    };
    job::run(memory, false, (), Report(write));
    exit()
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    Report(write).line(format_args!("error {}", info.message()));
    exit()
}
