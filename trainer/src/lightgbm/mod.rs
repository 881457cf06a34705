//! LightGBM: its text models and, in a build with the learners, the library itself.

mod canonical;
mod edit;
#[cfg(feature = "learn")]
#[allow(unsafe_code)]
mod library;
mod text;

pub use edit::{first_rounds, replace_thresholds};
#[cfg(feature = "learn")]
pub use library::{Booster, Dataset};
pub use text::TextModel;
