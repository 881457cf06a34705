//! Evaluates a quantised model from an `.obm` file, without a heap and with the same bits on
//! every target. [`Model::load`] checks the whole file once and borrows its weights in place.
//!
//! ```
//! use offblock_runtime::{Model, include_model};
//!
//! let model = Model::load(include_model!("ga-bp.obm"))?;
//! let features = vec![f32::NAN; model.inputs()]; // NaN is a missing value.
//! let (mut outputs, mut work) = (vec![0.0; model.outputs()], vec![0; model.work_words()]);
//! model.evaluate(&features, &mut outputs, &mut work)?;
//! assert!(outputs[0].abs() < 60.0);
//! # Ok::<(), offblock_runtime::Error>(())
//! ```
//!
//! Threads can share a model; each brings its own buffers:
//!
//! ```
//! # use offblock_runtime::{Model, include_model};
//! let model = Model::load(include_model!("ga-bp.obm"))?;
//! std::thread::scope(|threads| {
//!     for (row, expected) in model.self_test_vectors() {
//!         let model = &model;
//!         threads.spawn(move || {
//!             let (mut outputs, mut work) = ([0.0], vec![0; model.work_words()]);
//!             model.evaluate(row, &mut outputs, &mut work).unwrap();
//!             assert_eq!(outputs, expected);
//!         });
//!     }
//! });
//! # Ok::<(), offblock_runtime::Error>(())
//! ```
#![no_std]

#[cfg(target_endian = "big")]
compile_error!("model files are little-endian, and their weights are read in place");

mod decode;
mod error;
pub mod format;
pub mod math;
mod model;
pub mod operators;
pub mod ops;
mod step;
mod vector;

pub use error::Error;
pub use model::Model;
pub use vector::Isa;

/// Includes a model file in the program, aligned as [`Model::load`] needs it.
/// It gives a `&'static [u8]`, and finds the file as `include_bytes!` does.
#[macro_export]
macro_rules! include_model {
    ($path:expr) => {{
        #[repr(C, align(64))]
        struct Aligned<Bytes: ?Sized>(Bytes);
        static FILE: &Aligned<[u8]> = &Aligned(*include_bytes!($path));
        &FILE.0
    }};
}
