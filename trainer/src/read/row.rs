//! One row of any layout, read by field, and the flaws that a row can have.

use super::cell::{self, is_missing, trim};
use super::layout::{Columns, Field};
use super::moment::{self, Moment};
use super::report::{Outcome, Reason};
use super::spelling::Spelling;
use crate::airports::Airports;
use csv::ByteRecord;
use offblock_airport::Code;
use std::cell::Cell;

pub const UNKNOWN_AIRPORT: Reason = Reason(
    Outcome::Skip,
    "the airport is not known; use IATA or ICAO codes, or add it to a --recipe: \
     [data.airports] XYZ = { zone = \"America/Chicago\", aliases = [\"its id in the file\"] }",
);
pub const BAD_TIME: Reason = Reason(
    Outcome::Skip,
    "a date or time is missing or unreadable (a --recipe can give a time_format)",
);
const BAD_NUMBER: Reason = Reason(Outcome::Skip, "a number is unreadable");

/// A reason, and the field to blame.
#[derive(Clone, Copy)]
pub struct Flaw<F>(pub &'static Reason, pub Option<F>);

/// One row, read by field.
pub struct Row<'a, F> {
    record: &'a ByteRecord,
    pub columns: &'a Columns<F>,
    pub spelling: &'a Spelling,
    time_format: Option<&'a str>,
    remark: Cell<Option<Flaw<F>>>,
}

impl<'a, F: Field> Row<'a, F> {
    pub fn new(
        record: &'a ByteRecord,
        columns: &'a Columns<F>,
        spelling: &'a Spelling,
        time_format: Option<&'a str>,
    ) -> Self {
        Self { record, columns, spelling, time_format, remark: Cell::new(None) }
    }

    /// The first flaw that was noted.
    pub fn first_remark(&self) -> Option<Flaw<F>> {
        self.remark.get()
    }

    /// The field's cell without padding; empty if the table has no such column.
    #[inline(always)]
    pub fn cell(&self, field: F) -> &'a [u8] {
        let Some((column, _)) = self.columns.get(field) else { return &[] };
        trim(self.record.get(column).unwrap_or_default())
    }

    /// The field's text, unless it is missing.
    #[inline(always)]
    pub fn text(&self, field: F) -> Option<&'a [u8]> {
        Some(self.cell(field)).filter(|text| !is_missing(text))
    }

    /// What `parse` makes of the field's text; `reason` is the flaw where it makes nothing.
    #[inline(always)]
    pub fn parsed<T>(
        &self,
        field: F,
        reason: &'static Reason,
        parse: impl FnOnce(&'a [u8]) -> Option<T>,
    ) -> Result<Option<T>, Flaw<F>> {
        let Some(text) = self.text(field) else { return Ok(None) };
        parse(text).map(Some).ok_or(Flaw(reason, Some(field)))
    }

    /// `value`, which is in the unit of the field's column, in ours.
    #[inline(always)]
    pub fn in_our_unit(&self, field: F, value: f64) -> f64 {
        match (self.columns.get(field), field.unit()) {
            (Some((_, Some(unit))), Some(ours)) if unit != ours => unit.convert(value, ours),
            _ => value,
        }
    }

    /// The field's finite number, in our unit.
    #[inline(always)]
    pub fn number(&self, field: F) -> Result<Option<f64>, Flaw<F>> {
        self.parsed(field, &BAD_NUMBER, |text| {
            let value = cell::number(text, self.spelling)?;
            (value.abs() < f32::MAX.into()).then(|| self.in_our_unit(field, value))
        })
    }

    #[inline(always)]
    pub fn moment(&self, field: F) -> Result<Option<Moment>, Flaw<F>> {
        self.parsed(field, &BAD_TIME, |text| match self.time_format {
            // One format serves a table with a date column and clock times, but a date in another
            // spelling may not be read against the format's order of day and month.
            Some(format) => moment::parse_as(format, text).or_else(|| {
                moment::parse(text, self.spelling)
                    .filter(|it| matches!(it, Moment::Clock(_)) || !format.contains("%d"))
            }),
            None => moment::parse(text, self.spelling),
        })
    }

    #[inline(always)]
    pub fn airport(&self, field: F, airports: &Airports) -> Result<Code, Flaw<F>> {
        // `NAN` is Nadi, so the words for "missing" count only as programs spell them.
        let name = Some(self.cell(field)).filter(|name| !matches!(*name, b"NaN" | b"nan"));
        let airport = name.and_then(|it| airports.find(it).or_else(|| airports.find_in_label(it)));
        airport.ok_or(Flaw(&UNKNOWN_AIRPORT, Some(field)))
    }

    /// The value that was `read`; where there was a flaw, none, and a note of it.
    #[inline(always)]
    pub fn or_remark<T>(&self, read: Result<Option<T>, Flaw<F>>) -> Option<T> {
        read.inspect_err(|flaw| self.remark(flaw.0, flaw.1)).ok().flatten()
    }

    /// Notes a flaw that does not cost the row.
    pub fn remark(&self, reason: &'static Reason, field: Option<F>) {
        self.remark.set(self.remark.get().or(Some(Flaw(reason, field))));
    }
}
