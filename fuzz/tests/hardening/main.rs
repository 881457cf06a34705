//! No bytes crash the runtime or its readers, and no values make a forecast that is not finite.

mod extremes;
mod seeded;
