//! A model's inputs as a table presents them: their names, and how a value becomes an `f32`.
//! The encodings are stored in the model file's provenance.

use anyhow::{Context, Result, ensure};
use offblock_runtime::Model;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An input that takes the index of a category in `values`, or NaN for any other category.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CategoricalInput {
    /// The input's index in a row.
    pub index: usize,
    /// The input's name.
    pub name: String,
    /// The categories: strings, numbers or booleans.
    pub values: Vec<Value>,
}

/// An input whose split thresholds are too fine for rounding to the nearest `f32`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PreciseInput {
    /// The input's index in a row.
    pub index: usize,
    /// The input's name.
    pub name: String,
    /// The source model's thresholds, in ascending order.
    pub thresholds: Vec<f64>,
    /// For each threshold, the greatest `f32` that the compiled trees send left. Strictly ascending.
    pub limits: Vec<f32>,
}

impl PreciseInput {
    /// The `f32` nearest to `value` that takes the same branch at every threshold.
    pub fn encode(&self, value: f64) -> f32 {
        if value.is_nan() {
            return f32::NAN;
        }
        let rank = self.thresholds.partition_point(|&threshold| threshold < value);
        let lower = self.limits[..rank].last().map_or(f32::NEG_INFINITY, |limit| limit.next_up());
        let upper = self.limits.get(rank).copied().unwrap_or(f32::INFINITY);
        (value as f32).max(lower).min(upper)
    }
}

/// The inputs that are not simply rounded to the nearest `f32`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct InputEncodings {
    /// pandas' categorical columns.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub categorical_inputs: Vec<CategoricalInput>,
    /// Inputs that need more precision than an `f32` has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub precise_inputs: Vec<PreciseInput>,
}

/// What a table must supply for a model.
#[derive(Clone, Debug, Default)]
pub struct InputSchema {
    /// The number of inputs.
    pub count: usize,
    /// A name for each input, or none.
    pub names: Vec<String>,
    /// How values are converted.
    pub encodings: InputEncodings,
}

impl InputSchema {
    /// The schema that is stored in `model`.
    pub fn from_model(model: &Model) -> Result<Self> {
        const INVALID: &str = "the model's input encodings are invalid: import it again";
        let count = model.inputs();
        let mut names = Vec::from_iter(model.structure().input_names.lines().map(str::to_owned));
        if names.len() != count {
            names.clear();
        }
        let encodings: InputEncodings = match serde_json::from_str(model.structure().provenance) {
            Ok(provenance @ Value::Object(_)) => {
                serde_json::from_value(provenance).context(INVALID)?
            }
            _ => InputEncodings::default(),
        };
        for input in &encodings.categorical_inputs {
            ensure!(input.index < count, INVALID);
        }
        for input in &encodings.precise_inputs {
            ensure!(input.index < count && input.limits.len() == input.thresholds.len(), INVALID);
        }
        Ok(Self { count, names, encodings })
    }
}

/// Whether `names` only number their columns in order, as `Column_0, Column_1` and `x1, x2` do.
pub fn are_generated_names(names: &[String]) -> bool {
    const PREFIXES: [&str; 11] =
        ["", "c", "col", "column", "f", "feature", "in", "input", "v", "var", "x"];
    let Some(first) = names.first() else { return false };
    let prefix = first.trim_end_matches(|it: char| it.is_ascii_digit());
    let word = prefix.trim_end_matches(['_', ' ', '.']).to_ascii_lowercase();
    let start = usize::from(!word.is_empty() && first.ends_with('1'));
    PREFIXES.contains(&word.as_str())
        && names.iter().zip(start..).all(|(name, number)| *name == format!("{prefix}{number}"))
}

/// The first few of `names`, for a message.
pub fn format_names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    const MAX_NAMES: usize = 12;
    const MAX_LENGTH: usize = 80;
    let mut names = names.into_iter().map(|name| {
        format!(
            "`{}`",
            String::from_iter(crate::terminal::printable(name).chars().take(MAX_LENGTH))
        )
    });
    let listed = Vec::from_iter(names.by_ref().take(MAX_NAMES)).join(", ");
    match names.count() {
        0 => listed,
        omitted_count => format!("{listed} and {omitted_count} more"),
    }
}
