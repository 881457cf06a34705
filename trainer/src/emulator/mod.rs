//! Runs the firmware and the runtime on emulated processors.

mod board;
mod evaluate;
pub mod kit;
mod log;
mod process;
mod processor;

pub use board::{Board, Emulator};
pub use evaluate::{Evaluation, evaluate, profile};
pub use log::Log;
pub use processor::Processor;
