//! Trains flight-delay models and exports them for the offblock runtime.

// `eprintln!` panics on a closed stream and passes escape sequences on: use `log_line!`.
#![deny(clippy::print_stderr)]

pub mod airports;
pub mod bench;
pub mod board;
pub mod calendar;
pub mod cases;
pub mod clean;
pub mod cli;
pub mod compile;
pub mod cutoff;
pub mod display;
pub mod domain;
pub mod emulator;
pub mod forecast_csv;
mod gaps;
pub mod graph;
pub mod import;
pub mod input_schema;
pub mod inspect;
pub mod iso;
#[cfg(feature = "learn")]
pub mod learn;
pub mod lightgbm;
pub mod model_file;
#[cfg(feature = "onnx")]
pub mod onnx;
pub mod output;
pub mod predict;
pub mod progress;
pub mod read;
pub mod records;
pub mod reference;
pub mod replay;
pub mod report;
pub mod score;
pub mod specimens;
pub mod terminal;
pub mod totals;
pub mod training;
pub mod validate;
