//! The trainer's library with the runtime beneath it, in one test program.

mod airline;
mod damage;
mod forests;
mod operators;
#[cfg(feature = "learn")]
mod recipes;
mod replay;
