//! Results as Markdown, ready for `docs/performance.md`.

use std::fmt;

/// A table that prints nothing until it has a row.
pub struct Table {
    title: &'static str,
    head: String,
    rows: Vec<String>,
}

impl Table {
    /// Columns of `labels` come first, and then columns of `figures`.
    pub fn new(title: &'static str, labels: &[&str], figures: &[&str]) -> Self {
        let rule = "|---".repeat(labels.len()) + &"|---:".repeat(figures.len());
        let head = format!("| {} | {} |\n{rule}|", labels.join(" | "), figures.join(" | "));
        Self { title, head, rows: Vec::new() }
    }

    pub fn push(&mut self, labels: &[&str], figures: Vec<String>) {
        self.rows.push(format!("| {} | {} |", labels.join(" | "), figures.join(" | ")));
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.rows.is_empty() {
            return Ok(());
        }
        write!(out, "\n### {}\n\n{}\n{}\n", self.title, self.head, self.rows.join("\n"))
    }
}

/// Three significant digits.
pub fn rounded(x: f64) -> String {
    format!("{x:.*}", usize::from(x < 100.0) + usize::from(x < 10.0))
}

pub fn duration(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let (size, unit) = units.into_iter().find(|unit| nanoseconds >= unit.0).unwrap_or((1.0, "ns"));
    format!("{} {unit}", rounded(nanoseconds / size))
}

/// A count, with commas between its thousands.
pub fn count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", self::count(count / 1000), count % 1000),
    }
}

/// A target's cell, which says so if it is not met.
pub fn target(text: String, met: bool) -> String {
    if met { text } else { format!("{text}, **missed**") }
}

/// The cells of a ratio and of the least that it should be.
pub fn times(ratio: f64, least: f64) -> [String; 2] {
    [rounded(ratio), target(least.to_string(), ratio >= least)]
}
