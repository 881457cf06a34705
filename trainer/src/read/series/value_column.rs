//! Finds the value's column when its name is unknown: it is the only other column with numbers.

use crate::read::layout::{Columns, Field};
use crate::read::report::{Outcome, Reason};
use crate::read::row::{Flaw, Row};
use anyhow::Result;

const SEVERAL_COLUMNS: Reason = Reason(
    Outcome::Stop,
    "more than one column has numbers; remove the others, or name the one to read in a --recipe, \
     as `value` in [data.series.columns] or `flights` in [data.routes.columns]",
);

/// The columns that may hold the value.
pub struct ValueColumn<F> {
    /// Each candidate's field and column name.
    candidates: Vec<(F, String)>,
    /// The index of the candidate that has had a number.
    selected: Option<usize>,
}

impl<F: Field> ValueColumn<F> {
    /// Binds `fields` to the named columns that have no field, unless `fields[0]` is bound already.
    pub fn bind(columns: &mut Columns<F>, fields: [F; 4]) -> Result<Self> {
        let is_unbound =
            |&it: &usize| !columns.header[it].is_empty() && columns.used().all(|used| used != it);
        let unbound: Vec<_> = (0..columns.header.len()).filter(is_unbound).collect();
        if !columns.has(fields[0]) && unbound.len() <= fields.len() {
            for (field, column) in fields.into_iter().zip(unbound) {
                columns.set(field, column);
            }
        }
        columns.require(fields[0], "unnamed, it must be one of at most four other columns")?;
        let get_candidate = |field| Some((field, columns.header[columns.get(field)?.0].clone()));
        Ok(Self {
            candidates: fields.into_iter().filter_map(get_candidate).collect(),
            selected: None,
        })
    }

    /// The field of the value, as far as the rows so far show it.
    pub fn get_field(&self) -> F {
        self.candidates[self.selected.unwrap_or(0)].0
    }

    /// The name of the value's column.
    pub fn into_name(mut self) -> String {
        self.candidates.swap_remove(self.selected.unwrap_or(0)).1
    }

    /// The value in `row`, unless it is missing.
    pub fn read_number(&mut self, row: &Row<F>) -> Result<Option<f64>, Flaw<F>> {
        if self.candidates.len() > 1 {
            for (index, &(field, _)) in self.candidates.iter().enumerate() {
                let has_number = matches!(row.number(field), Ok(Some(_)));
                if has_number && *self.selected.get_or_insert(index) != index {
                    return Err(Flaw(&SEVERAL_COLUMNS, Some(field)));
                }
            }
            // A missing value is a gap, but a table of text alone has no value.
            let is_gap = self.candidates.iter().any(|&(field, _)| row.text(field).is_none());
            if self.selected.is_none() && is_gap {
                return Ok(None);
            }
        }
        row.number(self.get_field())
    }
}
