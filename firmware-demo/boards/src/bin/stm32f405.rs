//! The display on an STM32F405 with an ST7789 panel. `docs/board.md` has the wiring.
#![no_std]
#![no_main]

use core::cell::RefCell;
use core::ops::ControlFlow;
use embedded_hal_bus::spi::ExclusiveDevice;
use mipidsi::interface::SpiInterface;
use mipidsi::models::ST7789;
use mipidsi::options::{ColorInversion, Orientation, Rotation};
use offblock_airport::link::package::{SECTOR, SLOT};
use offblock_airport::link::{BAUD, HEIGHT, WIDTH};
use offblock_boards::clock::{CORE_HERTZ, select_crystal};
use offblock_boards::cortex;
use offblock_boards::stm32::{ClockRegisters, DeferredDisplayOn};
use offblock_display::{Board, FlashFault, Slot, Strip};
use stm32f4xx_hal::flash::{self, FlashExt, UnlockedFlash};
use stm32f4xx_hal::gpio::{PinState, Speed};
use stm32f4xx_hal::pac::{self, interrupt};
use stm32f4xx_hal::prelude::*;
use stm32f4xx_hal::serial::{Config, Serial};
use stm32f4xx_hal::spi::Spi;
use stm32f4xx_hal::watchdog::IndependentWatchdog;

const FLASH: usize = 0x0800_0000;
const CORE_COUPLED_RAM: *mut u32 = 0x1000_0000 as _;
/// The watchdog's oscillator may run half as fast again, which leaves 20 s. Erasing a sector
/// stalls the core for up to 4 s, and the host's commands bound the models' self-tests.
const WATCHDOG_MS: u32 = 30_000;

fn uart() -> &'static pac::usart1::RegisterBlock {
    // SAFETY: once it is set up, the interrupt only reads data and `send` only writes it.
    unsafe { &*pac::USART3::ptr() }
}

#[interrupt]
fn USART3() {
    // Reading the status and then the data also clears an overrun.
    let status = uart().sr().read();
    if status.rxne().bit() || status.ore().bit() {
        cortex::keep(uart().dr().read().bits() as u8);
    }
}

fn send(bytes: &[u8]) {
    for &byte in bytes {
        while !uart().sr().read().txe().bit() {}
        uart().dr().write(|data| data.dr().set(byte.into()));
    }
}

/// Waits by counting cycles, for the panel's start.
struct Pause;

impl embedded_hal::delay::DelayNs for Pause {
    fn delay_ns(&mut self, nanoseconds: u32) {
        cortex_m::asm::delay(nanoseconds.div_ceil(1000) * (CORE_HERTZ / 1_000_000));
    }
}

struct Feather<Panel> {
    panel: Panel,
    watchdog: IndependentWatchdog,
    debug: pac::DBGMCU,
}

impl<Panel: FnMut(&Strip)> Board for Feather<Panel> {
    fn feed_watchdog(&mut self) {
        self.watchdog.feed();
    }

    fn draw(&mut self, strip: &Strip) {
        (self.panel)(strip);
    }

    fn send(&mut self, bytes: &[u8]) {
        send(bytes);
    }

    fn receive(&mut self) -> Option<u8> {
        cortex::receive()
    }

    fn rest(&mut self) -> ControlFlow<()> {
        // A probe cannot attach to a sleeping core without DBG_SLEEP. probe-rs overwrites that bit
        // when it detaches, which is after the firmware has started, so it is set before each sleep.
        self.debug.cr().modify(|_, control| control.dbg_sleep().set_bit());
        cortex::rest()
    }

    fn free_stack(&self) -> u32 {
        cortex::free_stack()
    }

    fn seconds(&self) -> u32 {
        cortex::seconds()
    }
}

struct FlashSlot<'a> {
    controller: &'a RefCell<pac::FLASH>,
    start: usize,
}

impl FlashSlot<'_> {
    /// Unlocks the flash for one change. The HAL works a byte at a time, which suits any supply voltage.
    fn change(
        &mut self,
        change: impl FnOnce(&mut UnlockedFlash) -> Result<(), flash::Error>,
    ) -> Result<(), FlashFault> {
        let mut controller = self.controller.borrow_mut();
        // An error's flag stays until it is cleared, and the HAL would report it for every later change.
        controller.sr().write(|flags| {
            flags
                .pgserr()
                .clear()
                .pgperr()
                .clear()
                .pgaerr()
                .clear()
                .wrperr()
                .clear()
                .operr()
                .clear()
        });
        change(&mut controller.unlocked()).map_err(|_| FlashFault)
    }
}

impl Slot for FlashSlot<'_> {
    fn bytes(&self) -> &[u8] {
        // SAFETY: the slot is mapped here, and changes only through `&mut self`.
        unsafe { core::slice::from_raw_parts((FLASH + self.start) as *const u8, SLOT) }
    }

    fn erase(&mut self, sector: u8) -> Result<(), FlashFault> {
        // Sectors 0 to 4 are the small ones that make up the first 128 KiB.
        let sector = 4 + (self.start / SECTOR) as u8 + sector;
        self.change(|flash| {
            // The manual has the sector chosen before the start, and the HAL does both in one write.
            // SAFETY: the controller is ours and unlocked, and the sector is one of this slot's.
            unsafe {
                (*pac::FLASH::ptr())
                    .cr()
                    .write(|it| it.lock().clear_bit().ser().set_bit().snb().bits(sector));
            }
            flash.erase(sector)
        })
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), FlashFault> {
        let start = self.start + offset;
        self.change(|flash| flash.program(start, bytes.iter()))
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let chip = pac::Peripherals::take().expect("taken once");
    let mut watchdog = IndependentWatchdog::new(chip.IWDG);
    watchdog.stop_on_debug(&chip.DBGMCU, true);
    watchdog.start(WATCHDOG_MS.millis());
    // The chip starts with this RAM's clock on. QEMU reports it off, and its older versions
    // do lack that RAM.
    let has_second_bank = chip.RCC.ahb1enr().read().ccmdataramen().bit();
    let was_watchdog = chip.RCC.csr().read().wdgrstf().bit();
    chip.RCC.csr().modify(|_, flags| flags.rmvf().set_bit());
    // An erase leaves the flash's caches stale. They start off, unless a bootloader ran first, and
    // at this speed the flash needs none.
    chip.FLASH.acr().modify(|_, access| access.dcen().clear_bit().icen().clear_bit());
    // If the crystal fails later, the core stalls, and the watchdog restarts it on the HSI.
    let crystal = select_crystal(&mut ClockRegisters { rcc: &chip.RCC, timer: chip.TIM11 });
    // The HAL assumes the HSI's frequency, which the PLL reproduces.
    let mut clocks = chip.RCC.constrain();
    let (b, c) = (chip.GPIOB.split(&mut clocks), chip.GPIOC.split(&mut clocks));

    let pins = (b.pb10, b.pb11.into_alternate().internal_pull_up(true));
    let settings = Config::default().baudrate(BAUD.bps());
    let serial = Serial::<_, u8>::new(chip.USART3, pins, settings, &mut clocks);
    let (_, mut receiver) = serial.expect("the clock gives this speed").split();
    receiver.listen();
    cortex::start(cortex_m::Peripherals::take().expect("taken once").SYST, CORE_HERTZ, send);
    match crystal {
        Some(megahertz) => defmt::info!("clock source: {=u32} MHz crystal", megahertz),
        None => defmt::info!("clock source: internal oscillator"),
    }
    if was_watchdog {
        defmt::error!("the watchdog restarted the display");
    }

    let (clock, data) = (b.pb13.into_alternate(), b.pb15.into_alternate());
    let pins = (Some(clock.speed(Speed::High)), pac::SPI2::NoMiso, Some(data.speed(Speed::High)));
    let bus = Spi::new(chip.SPI2, pins, embedded_hal::spi::MODE_3, 8.MHz(), &mut clocks);
    let select = b.pb8.into_push_pull_output_in_state(PinState::High);
    let Ok(device) = ExclusiveDevice::new(bus, select, Pause);
    let mut buffer = [0; 128];
    let interface = SpiInterface::new(device, b.pb9.into_push_pull_output(), &mut buffer);
    let mut panel = mipidsi::Builder::new(ST7789, DeferredDisplayOn::new(interface))
        .reset_pin(c.pc6.into_push_pull_output())
        .orientation(Orientation::new().rotate(Rotation::Deg90))
        .invert_colors(ColorInversion::Inverted)
        .init(&mut Pause)
        .expect("the panel's bus works");
    let panel = |strip: &Strip| {
        let (top, pixels) = (strip.area().top_left.y as u16, strip.pixels().iter().copied());
        let (right, bottom) = (WIDTH as u16 - 1, top + Strip::ROWS as u16 - 1);
        panel.set_pixels(0, top, right, bottom, pixels).expect("the panel's bus works");
        if usize::from(bottom) == HEIGHT - 1 {
            // SAFETY: the command changes no state that `mipidsi` tracks.
            unsafe { panel.dcs() }.switch_on().expect("the panel's bus works");
        }
    };

    let controller = RefCell::new(chip.FLASH);
    let mut slots = cortex::SLOTS.map(|start| FlashSlot { controller: &controller, start });
    // SAFETY: this runs once. The chip has this flash and RAM, the linker uses neither bank, and
    // no critical section relies on the interrupt's mask.
    let (key, banks) = unsafe {
        pac::NVIC::unmask(pac::Interrupt::USART3);
        let words = if has_second_bank { cortex::SECOND_BANK } else { 0 };
        let second = core::slice::from_raw_parts_mut(CORE_COUPLED_RAM, words);
        (cortex::key(FLASH), [cortex::first_bank(), second])
    };
    let mut board = Feather { panel, watchdog, debug: chip.DBGMCU };
    offblock_display::run(&mut board, &mut slots, &key, banks);
    cortex_m::peripheral::SCB::sys_reset()
}
