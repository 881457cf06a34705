//! What a user can tell the readers: the `[data]` table of a recipe.

use super::Unit;
use super::evidence::Properties;
use crate::airports::{Added, Airports};
use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// How to read `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// 1 February
    #[value(alias = "dmy")]
    DayFirst,
    /// 2 January
    #[value(alias = "mdy")]
    MonthFirst,
}

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    /// 1.5
    Point,
    /// 1,5
    Comma,
}

/// Describes a table that has no built-in layout, or corrects one that has.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ColumnMap {
    /// The zone of times without a UTC offset, even where the layout has its own.
    pub zone: Option<String>,
    /// How dates or times are written, as `strptime` has it.
    pub time_format: Option<String>,
    /// The file's column for each of our fields.
    pub columns: BTreeMap<String, String>,
    /// The file's unit for each of our fields.
    pub units: BTreeMap<String, Unit>,
}

/// All that the readers can be told. The default suits every built-in layout.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The order of day and month, where a date does not show it.
    pub date_order: Option<DateOrder>,
    /// The decimal mark, where a number does not show it.
    pub decimal: Option<Decimal>,
    /// The month of raw METAR reports, such as `2024-09`.
    pub month: Option<String>,
    /// The columns of flight files.
    pub flights: ColumnMap,
    /// The columns of weather files.
    pub weather: ColumnMap,
    /// The columns of a series.
    pub series: ColumnMap,
    /// The columns of a table of routes.
    pub routes: ColumnMap,
    /// Airports to add or correct, by code.
    pub airports: BTreeMap<String, Added>,
    /// What the reader's earlier pass over one file proved. Callers leave the default.
    #[doc(hidden)]
    #[serde(skip)]
    pub file_properties: Properties,
}

impl Options {
    /// The `[data]` table of the recipe at `path`.
    pub fn from_recipe(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Recipe {
            #[serde(default)]
            data: Options,
        }
        let read = || anyhow::Ok(toml::from_str::<Recipe>(&fs::read_to_string(path)?)?.data);
        read().with_context(|| format!("cannot read the recipe {}", path.display()))
    }

    /// The built-in airports, and the added ones.
    pub fn airports(&self) -> Result<Airports> {
        let mut airports = Airports::builtin();
        for (code, added) in &self.airports {
            airports.add(code, added).context("in the recipe's [data.airports]")?;
        }
        Ok(airports)
    }
}
