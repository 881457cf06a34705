//! Drivers for the STM32F405 display that its HAL and `mipidsi` lack.

mod panel;
mod rcc;

pub use panel::DeferredDisplayOn;
pub use rcc::ClockRegisters;
