//! The valid range of each numeric key of a recipe. The ranges apply to the parsed TOML, so a
//! value that does not fit its field's type, such as a negative count, gets the same message.

use anyhow::{Result, ensure};
use std::fmt;
use toml::{Table, Value};

#[derive(Clone, Copy)]
enum Range {
    /// Integers from the first to the second, inclusive.
    Integer(i64, i64),
    /// Integers from this one up, for a key that only caps something else.
    IntegerFrom(i64),
    /// Numbers from the first to the second, inclusive.
    Number(f64, f64),
    /// Numbers above 0, up to this one inclusive.
    Positive(f64),
    /// The layer counts of a DCNN.
    Depth,
}

use Range::*;

const MILLION: i64 = 1_000_000;
const BILLION: i64 = 1_000_000_000;

/// For each table, its keys and their ranges. The top level has the empty name.
const RANGES: [(&str, &[(&str, Range)]); 7] = [
    ("", &[("lead", Integer(-1440, 1440)), ("seed", IntegerFrom(0))]),
    (
        "gate",
        &[
            ("trees", Integer(0, BILLION)),
            ("leaves", Integer(2, 4096)),
            ("learning_rate", Positive(2.0)),
            ("min_leaf_examples", IntegerFrom(0)),
            ("bins", Integer(2, 65_535)),
            ("feature_share", Positive(1.0)),
            ("max_flights", IntegerFrom(150)),
            ("max_kib", IntegerFrom(1)),
        ],
    ),
    (
        "ga-bp",
        &[
            ("min_grade", Number(-1.0, 1.0)),
            ("hidden", Integer(1, 64)),
            ("population", Integer(2, 10_000)),
            ("generations", Integer(0, MILLION)),
            ("crossover", Number(0.0, 1.0)),
            ("mutation", Number(0.0, 1.0)),
            ("iterations", IntegerFrom(0)),
            ("goal", Number(0.0, 1.0)),
            ("damping", Positive(1e9)),
            ("max_flights", IntegerFrom(250)),
        ],
    ),
    (
        "dcnn",
        &[
            ("depth", Depth),
            ("depths", Depth),
            ("lambda", Number(0.0, 1.0)),
            ("channels", Integer(1, 64)),
            ("side", Integer(1, 32)),
            ("steps", Integer(1, BILLION)),
            ("batch", Integer(1, MILLION)),
            ("learning_rate", Positive(10.0)),
            ("decay", Positive(2.0)),
            ("weight_decay", Number(0.0, 100.0)),
            ("max_flights", Integer(250, 10 * MILLION)),
        ],
    ),
    (
        "st-lightgbm",
        &[
            ("airports", IntegerFrom(1)),
            ("hours", Integer(1, 48)),
            ("temporal_units", Integer(1, 256)),
            ("spatial_units", Integer(1, 256)),
            ("epochs", Integer(1, MILLION)),
            ("batch_size", Integer(1, MILLION)),
            ("trees", Integer(0, BILLION)),
            ("num_leaves", Integer(2, 4096)),
            ("max_depth", Integer(0, BILLION)),
            ("min_data_in_leaf", Integer(0, BILLION)),
            ("learning_rate", Positive(2.0)),
            ("bagging_freq", Integer(0, BILLION)),
            ("bagging_fraction", Positive(1.0)),
        ],
    ),
    (
        "magc-gru",
        &[
            ("airports", IntegerFrom(1)),
            ("branches", Integer(1, 3)),
            ("embedding", Integer(1, 256)),
            ("width", Integer(1, 256)),
            ("heads", Integer(1, 256)),
            ("units", Integer(1, 256)),
            ("epochs", Integer(1, MILLION)),
            ("settling_epochs", Integer(0, MILLION)),
            ("batch", Integer(1, MILLION)),
            ("learning_rate", Positive(10.0)),
            ("decay", Positive(2.0)),
            ("weight_decay", Number(0.0, 100.0)),
        ],
    ),
    ("tune", &[("budget", IntegerFrom(1))]),
];

impl Range {
    /// Whether `value`, or each of its elements if it is an array, is in the range.
    fn contains(self, value: &Value) -> bool {
        if let Some(elements) = value.as_array() {
            return elements.iter().all(|element| self.contains(element));
        }
        let integer = value.as_integer();
        let number = value.as_float().or(integer.map(|integer| integer as f64));
        match self {
            Integer(min, max) => integer.is_some_and(|x| (min..=max).contains(&x)),
            IntegerFrom(min) => integer.is_some_and(|x| x >= min),
            Number(min, max) => number.is_some_and(|x| (min..=max).contains(&x)),
            Positive(max) => number.is_some_and(|x| x > 0.0 && x <= max),
            Depth => integer.is_some_and(|x| (16..=136).contains(&x) && x % 4 == 0),
        }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Integer(min, max) => write!(out, "an integer from {min} to {max}"),
            IntegerFrom(min) => write!(out, "an integer of {min} or more"),
            Number(min, max) => write!(out, "a number from {min} to {max}"),
            Positive(max) => write!(out, "a number above 0 and at most {max}"),
            Depth => write!(out, "a multiple of 4 from 16 to 136"),
        }
    }
}

/// Fails at the first key of `recipe` whose value is outside its range.
pub fn check_ranges(recipe: &Table) -> Result<()> {
    for (table_name, ranges) in RANGES {
        let (table, location) = match table_name {
            "" => (Some(recipe), String::new()),
            name => (recipe.get(name).and_then(Value::as_table), format!(" in [{name}]")),
        };
        for (key, range) in ranges {
            let Some(value) = table.and_then(|table| table.get(*key)) else { continue };
            let subject = if value.is_array() { "each element" } else { "it" };
            ensure!(
                range.contains(value),
                "`{key}`{location} is {value}: {subject} must be {range}"
            );
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::{Recipe, dcnn};
    use serde_json::json;

    #[test]
    fn every_numeric_setting_has_a_range_that_contains_its_default() {
        let Recipe { gate, ga_bp, st_lightgbm, magc_gru, dcnn, .. } = Recipe::default();
        let dcnn = dcnn::Settings { lambda: Some([0.2, 0.1]), side: Some(9), ..dcnn };
        let defaults = json!({
            "gate": gate,
            "ga-bp": ga_bp,
            "dcnn": dcnn,
            "st-lightgbm": st_lightgbm,
            "magc-gru": magc_gru,
        });
        let defaults = Table::try_from(defaults).unwrap();
        check_ranges(&defaults).unwrap();
        for (table_name, table) in &defaults {
            let settings = table.as_table().unwrap().iter();
            for (key, _) in settings.filter(|(_, value)| !value.is_bool() && !value.is_str()) {
                for value in ["-2", "nan", "inf", "1e30", "[-2]"] {
                    let recipe = format!("[{table_name}]\n{key} = {value}").parse().unwrap();
                    let message = check_ranges(&recipe).unwrap_err().to_string();
                    assert!(message.contains(&format!("`{key}` in [{table_name}]")), "{message}");
                }
            }
        }
    }
}
