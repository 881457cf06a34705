//! The errors that a build without the `formats` feature gives for Parquet and xlsx files.

use crate::read::limits::Account;
use crate::read::source::storage::{Region, Spool};
use crate::read::table::Table;
use anyhow::{Result, bail};
use std::sync::Arc;

const ADVICE: &str = "save the table as CSV, or build offblock with its `formats` feature";

pub fn open_parquet<'a>(_: &Region, _: &'a Account) -> Result<Table<'a>> {
    bail!("this build does not read Parquet; {ADVICE}")
}

/// Never constructed, because `convert_sheets` always fails.
pub struct SheetProfile(std::convert::Infallible);

impl SheetProfile {
    pub fn apply(self: Arc<Self>, _: Table<'_>) -> Table<'_> {
        match self.0 {}
    }
}

pub fn convert_sheets(
    _: &Region,
    _has_merged_cells: bool,
    _: &mut Spool,
    _: &Account,
) -> Result<Vec<(String, Region, SheetProfile)>> {
    bail!("this build does not read xlsx; {ADVICE}")
}
