//! A sheet stores dates and durations as numbers of days, and may give them no format. This module
//! converts such cells once it is known which field each column supplies.

use super::{write_clock, write_duration, write_number};
use crate::read::table::{Records, Role, Table};
use anyhow::Result;
use csv::ByteRecord;
use std::io::{self, Write};
use std::sync::Arc;

pub const SECONDS_PER_DAY: f64 = 86_400.0;
/// The serial of 1904-01-01 in the default date system.
pub const EPOCH_1904_SERIAL: f64 = 1462.0;

#[derive(Clone, Copy, Default)]
struct ColumnProfile {
    /// Positive if the unformatted numbers are more likely days than minutes.
    day_fraction_score: i64,
    has_dates: bool,
    /// Whether a date format hides a time of day, so that a bare date in the column is midnight.
    has_hidden_times: bool,
}

/// What a sheet's cell types show, and its CSV does not.
#[derive(Default)]
pub struct SheetProfile {
    has_1904_epoch: bool,
    columns: Vec<ColumnProfile>,
}

impl SheetProfile {
    pub fn new(has_1904_epoch: bool) -> Self {
        Self { has_1904_epoch, columns: Vec::new() }
    }

    fn get_column_mut(&mut self, column: usize) -> &mut ColumnProfile {
        self.columns.resize(self.columns.len().max(column + 1), ColumnProfile::default());
        &mut self.columns[column]
    }

    pub fn record_date(&mut self, column: usize, has_hidden_time: bool) {
        let profile = self.get_column_mut(column);
        profile.has_dates = true;
        profile.has_hidden_times |= has_hidden_time;
    }

    /// Scores an unformatted number. In minutes, most nonzero durations are at least 1, and the rest
    /// are hundredths or whole seconds. In days, as pandas writes them, they are long fractions.
    pub fn record_number(&mut self, column: usize, value: f64) {
        let is_multiple = |parts: f64| ((value * parts).round() - value * parts).abs() < 1e-6;
        self.get_column_mut(column).day_fraction_score += match value.abs() {
            1.0.. => -1,
            _ if is_multiple(100.0) => 0,
            _ if is_multiple(60.0) => 1,
            _ => 2,
        };
    }

    /// Makes `table`, which was read from the sheet's CSV, convert cells as their roles require.
    pub fn apply(self: Arc<Self>, table: Table<'_>) -> Table<'_> {
        let first_name = table.header.iter().position(|name| !name.is_empty()).unwrap_or(0);
        let mut unnamed = (0..first_name).zip(&self.columns).filter(|(_, it)| it.has_dates);
        let time_index = unnamed.next().filter(|_| unnamed.next().is_none()).map(|it| it.0);
        let records = SheetRecords {
            records: table.records,
            roles: vec![Role::Other; table.header.len()],
            profile: self,
            time_index,
            buffer: ByteRecord::new(),
            cell: Vec::new(),
        };
        Table { records: Box::new(records), ..table }
    }

    /// Writes the converted `text` to `cell`, or nothing if it needs no conversion.
    fn convert_cell(
        &self,
        cell: &mut Vec<u8>,
        text: &[u8],
        column: usize,
        role: Role,
    ) -> io::Result<()> {
        let text = str::from_utf8(text).unwrap_or_default();
        let profile = self.columns.get(column).copied().unwrap_or_default();
        let is_in_days = profile.day_fraction_score > 0;
        let to_seconds = |days: f64| (days * SECONDS_PER_DAY).round();
        match (role, text.parse::<f64>()) {
            (Role::Duration { unit, is_explicit: false }, Ok(days)) if is_in_days => {
                write_duration(cell, to_seconds(days), unit)
            }
            (Role::Duration { unit, .. }, Err(_)) => {
                parse_clock(text).map_or(Ok(()), |seconds| write_duration(cell, seconds, unit))
            }
            (Role::Time, Ok(days @ 0.0..=1.0)) if is_in_days || days.fract() != 0.0 => {
                write_clock(cell, to_seconds(days) as i64)
            }
            // Shorter numbers are `hhmm`, and longer ones are `yyyymmdd` or Unix times.
            (Role::Time, Ok(serial @ 10_000.0..100_000.0)) if self.has_1904_epoch => {
                write_number(cell, serial + EPOCH_1904_SERIAL)
            }
            (Role::Time, Err(_)) if profile.has_hidden_times && is_bare_date(text) => {
                write!(cell, "{text} 00:00")
            }
            _ => Ok(()),
        }
    }
}

fn is_bare_date(text: &str) -> bool {
    matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _])
}

/// The seconds in `[-]h:mm[:ss]`.
fn parse_clock(text: &str) -> Option<f64> {
    let (sign, unsigned) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let (hours, rest) = unsigned.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let parse_part = |part: &str| part.parse::<u32>().ok().map(f64::from);
    Some(sign * (parse_part(hours)? * 3600.0 + parse_part(minutes)? * 60.0 + parse_part(seconds)?))
}

struct SheetRecords<'a> {
    records: Box<dyn Records + 'a>,
    profile: Arc<SheetProfile>,
    /// By column.
    roles: Vec<Role>,
    time_index: Option<usize>,
    buffer: ByteRecord,
    cell: Vec<u8>,
}

impl Records for SheetRecords<'_> {
    fn next(&mut self, record: &mut ByteRecord) -> Result<Option<u64>> {
        let line = self.records.next(&mut self.buffer)?;
        record.clear();
        for (column, text) in self.buffer.iter().enumerate() {
            self.cell.clear();
            if let Some(&role @ (Role::Duration { .. } | Role::Time)) = self.roles.get(column) {
                self.profile.convert_cell(&mut self.cell, text, column, role)?;
            }
            record.push_field(if self.cell.is_empty() { text } else { &self.cell });
        }
        Ok(line)
    }

    fn set_role(&mut self, column: usize, role: Role) {
        self.roles[column] = role;
    }

    fn get_time_index(&self) -> Option<usize> {
        self.time_index
    }
}
