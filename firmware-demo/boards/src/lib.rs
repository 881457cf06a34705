//! What the programs of this package share.
#![no_std]

pub mod clock;
#[cfg(feature = "display")]
pub mod cortex;
pub mod job;
#[cfg(feature = "display")]
mod log;
#[cfg(feature = "stm32f405")]
pub mod stm32;
