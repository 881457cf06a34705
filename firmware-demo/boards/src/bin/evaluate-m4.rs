//! Runs a [`job`] on QEMU's Cortex-M4 board `mps2-an386`, and counts its instructions.
//! Built for the Cortex-M0, it runs on the board `microbit`, given as much memory.
//! Built for Armv8-M, it runs on the Cortex-M55 board `mps3-an547`.
#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use cortex_m::peripheral::{SYST, syst::SystClkSource};
use cortex_m_rt::{ExceptionFrame, entry, exception};
use cortex_m_semihosting::{debug, hio};
use offblock_boards::job::{self, Meter, Report};

/// The DDR of `mps3-an547`, or else 16 MiB of PSRAM.
const JOB: *mut u32 = if cfg!(feature = "evaluate-m55") { 0x6000_0000 } else { 0x2100_0000 } as _;
/// The lowest word of the stack, as `display.x` has it.
const STACK_END: usize = 0x2000_0000;
const TICKS_A_WRAP: u32 = 1 << 24;

static WRAPS: AtomicU32 = AtomicU32::new(0);

#[exception]
fn SysTick() {
    WRAPS.store(WRAPS.load(Relaxed) + 1, Relaxed);
}

struct Board;

impl Meter for Board {
    /// With `-icount shift=6` an instruction takes 64 ns, and a tick of the 25 MHz clock takes 40.
    fn instructions(&self) -> u64 {
        loop {
            let (wraps, left) = (WRAPS.load(Relaxed), SYST::get_current());
            // At zero the interrupt has come but the counter has yet to reload.
            if left != 0 && wraps == WRAPS.load(Relaxed) {
                return ((u64::from(wraps) + 1) * u64::from(TICKS_A_WRAP) - u64::from(left)) * 5
                    / 8;
            }
        }
    }

    /// Paints the free stack, and then looks for the lowest word that has lost its paint.
    fn stack(&self, work: &mut dyn FnMut()) -> usize {
        const PAINT: u32 = 0xC5A3_5A3C;
        let top = cortex_m::register::msp::read() as usize;
        let mut free = (STACK_END..top).step_by(4).map(|address| address as *mut u32);
        cortex_m::interrupt::free(|_| {
            // SAFETY: nothing lives below the stack pointer, and interrupts are masked.
            free.clone().for_each(|word| unsafe { word.write_volatile(PAINT) });
            core::hint::black_box(work)();
            // SAFETY: as above.
            free.find(|word| unsafe { word.read_volatile() } != PAINT)
                .map_or(0, |word| top - word as usize)
        })
    }
}

fn write(bytes: &[u8]) {
    let _ = hio::hstdout().map(|mut out| out.write_all(bytes));
}

fn exit() -> ! {
    loop {
        debug::exit(debug::EXIT_SUCCESS);
    }
}

#[entry]
fn main() -> ! {
    let mut timer = cortex_m::Peripherals::take().expect("taken once").SYST;
    timer.set_clock_source(SystClkSource::Core);
    timer.set_reload(TICKS_A_WRAP - 1);
    timer.clear_current();
    timer.enable_interrupt();
    timer.enable_counter();
    // SAFETY: the board has this memory, and the linker puts nothing in it.
    let memory = unsafe { core::slice::from_raw_parts_mut(JOB, job::WORDS) };
    job::run(memory, false, Board, Report(write));
    exit()
}

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    panic!("hard fault at {:#x}", frame.pc())
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    Report(write).line(format_args!("error {}", info.message()));
    exit()
}
