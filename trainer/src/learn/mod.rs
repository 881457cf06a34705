//! The learners, one module a kind of model. Each makes a float graph, and knows no other learner.

mod acceptance;
mod baselines;
mod boost;
pub mod dcnn;
pub mod ga_bp;
pub mod gate;
mod layout;
pub mod magc_gru;
mod neural;
mod panel;
mod profile;
mod ranges;
mod recipe;
pub mod st_lightgbm;
mod study;
pub mod tune;

use crate::score::rounded;

pub use acceptance::RejectedModel;
pub use neural::{Loss, Optimiser, Processor};
pub use recipe::Recipe;
use serde::Serialize;
use std::fmt;

/// A checksum of `rows`, this version and `settings`, which tells work that may be resumed from
/// any other.
fn fingerprint(rows: &[&[f32]], settings: &serde_json::Value) -> flate2::Crc {
    let mut crc = flate2::Crc::new();
    rows.iter().for_each(|rows| crc.update(bytemuck::cast_slice(rows)));
    crc.update(format!("{}{settings}", env!("CARGO_PKG_VERSION")).as_bytes());
    crc
}

/// Scores of several models on the same test period.
#[derive(Debug, Serialize)]
pub struct Comparison {
    /// What the rows are.
    pub heading: String,
    /// The measures.
    pub columns: Vec<String>,
    /// Each model's name and scores.
    pub rows: Vec<(String, Vec<f64>)>,
}

impl Comparison {
    fn new(heading: &str, columns: &[&str]) -> Self {
        Self {
            heading: heading.into(),
            columns: columns.iter().map(|&column| column.into()).collect(),
            rows: Vec::new(),
        }
    }

    fn push(&mut self, name: &str, scores: &[f64]) {
        self.rows.push((name.into(), scores.iter().copied().map(rounded).collect()));
    }
}

/// A Markdown table.
impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names =
            self.rows.iter().map(|(name, _)| name.len()).fold(self.heading.len(), usize::max);
        let widths = || self.columns.iter().map(|column| column.len().max(8));
        let mut line = |name: &str, cells: Vec<String>| {
            write!(out, "| {name:names$} |")?;
            cells
                .iter()
                .zip(widths())
                .try_for_each(|(cell, width)| write!(out, " {cell:>width$} |"))?;
            writeln!(out)
        };
        line(&self.heading, self.columns.clone())?;
        line(&"-".repeat(names), widths().map(|width| "-".repeat(width)).collect())?;
        self.rows
            .iter()
            .try_for_each(|(name, scores)| line(name, scores.iter().map(f64::to_string).collect()))
    }
}
