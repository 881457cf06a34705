//! [`ClockControl`] on the chip's registers. The HAL's `freeze` is not used: it waits for the
//! crystal without a timeout, and enables the flash caches, which an erase leaves stale.

use crate::clock::{CORE_HERTZ, ClockControl, MEASURED_PERIODS, PllSettings};
use stm32f4xx_hal::pac::{RCC, TIM11};

/// A capture arrives every 500 cycles or sooner from a supported crystal.
const MAX_CAPTURE_POLLS: u32 = 1000;
/// `TIM11_OR` value that connects channel 1 to the HSE, divided by `RTCPRE`.
const INPUT_HSE_RTC: u8 = 0b10;
/// The base-2 logarithm of the input edges per capture.
const CAPTURE_PRESCALER: u8 = 3;

/// The clock controller, and the timer that can measure the HSE against the HSI.
pub struct ClockRegisters<'a> {
    /// The reset and clock controller, in its reset state.
    pub rcc: &'a RCC,
    /// The timer, in its reset state.
    pub timer: TIM11,
}

impl ClockRegisters<'_> {
    /// Returns the timer's next capture. Reading it clears the capture flag.
    fn wait_for_capture(&self) -> Option<u16> {
        let is_captured = (0..MAX_CAPTURE_POLLS).any(|_| self.timer.sr().read().cc1if().bit());
        is_captured.then(|| self.timer.ccr1().read().bits() as u16)
    }
}

impl ClockControl for ClockRegisters<'_> {
    fn enable_crystal(&mut self) {
        self.rcc.cr().modify(|_, control| control.hseon().set_bit());
    }

    fn is_crystal_ready(&self) -> bool {
        self.rcc.cr().read().hserdy().bit()
    }

    fn measure_crystal(&mut self) -> Option<u16> {
        let divider = (MEASURED_PERIODS >> CAPTURE_PRESCALER) as u8;
        self.rcc.cfgr().modify(|_, config| config.rtcpre().set(divider));
        self.rcc.apb2enr().modify(|_, clocks| clocks.tim11en().set_bit());
        // A peripheral needs a few cycles after its clock is enabled.
        cortex_m::asm::dsb();
        // SAFETY: both fields have two bits, and accept these values.
        unsafe {
            self.timer.or().write(|option| option.rmp().bits(INPUT_HSE_RTC));
            self.timer
                .ccmr1_input()
                .write(|mode| mode.cc1s().ti1().ic1psc().bits(CAPTURE_PRESCALER));
        }
        self.timer.arr().write(|reload| reload.arr().set(u16::MAX));
        self.timer.cr1().write(|control| control.cen().set_bit());
        self.timer.ccer().write(|channel| channel.cc1e().set_bit());
        let start = self.wait_for_capture();
        let end = self.wait_for_capture();
        self.rcc.apb2enr().modify(|_, clocks| clocks.tim11en().clear_bit());
        Some(end?.wrapping_sub(start?))
    }

    fn enable_pll(&mut self, PllSettings { m, n, p, q }: PllSettings) {
        // SAFETY: the PLL is off, and `PllSettings` states each factor's range.
        self.rcc.pllcfgr().write(|config| unsafe {
            config.pllm().bits(m).plln().bits(n).pllp().bits(p / 2 - 1).pllq().bits(q);
            config.pllsrc().hse()
        });
        self.rcc.cr().modify(|_, control| control.pllon().set_bit());
    }

    fn is_pll_ready(&self) -> bool {
        self.rcc.cr().read().pllrdy().bit()
    }

    fn select_pll(&mut self) {
        // The divider comes first, as the flash has no wait states. It applies within 16 cycles.
        self.rcc.cfgr().modify(|_, config| config.hpre().div2());
        cortex_m::asm::delay(16);
        self.rcc.cfgr().modify(|_, config| config.sw().pll());
    }

    fn disable_crystal(&mut self) {
        self.rcc.cr().modify(|_, control| control.pllon().clear_bit().hseon().clear_bit());
    }

    fn delay_millisecond(&mut self) {
        cortex_m::asm::delay(CORE_HERTZ / 1000);
    }
}
