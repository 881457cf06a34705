//! Converts a workbook's sheets to CSV, a line a row, so that they are read as any other table is.

use super::sheet_profile::{EPOCH_1904_SERIAL, SECONDS_PER_DAY, SheetProfile};
use super::{decode, write_clock, write_number};
use crate::iso::Iso;
use crate::read::limits::{self, Account};
use crate::read::source::storage::{Region, Spool};
use anyhow::{Context, Result, ensure};
use calamine::{DataRef, Dimensions, ExcelDateTime, Reader, SheetType, SheetVisible, Style, Xlsx};
use offblock_airport::Time;
use std::collections::HashMap;
use std::io::{self, Write};

const MAX_COLUMNS: usize = 16_384;
/// The serial of 1970-01-01 in the default date system.
const UNIX_EPOCH_SERIAL: f64 = 25_569.0;

/// The parts of a serial that a number format displays.
#[derive(Clone, Copy, Default)]
struct DisplayedParts {
    has_date: bool,
    has_time: bool,
}

impl DisplayedParts {
    fn from_style(style: &Style) -> Self {
        let code = style.number_format.as_ref().map_or("", |format| &format.format_code);
        // Quotes enclose literal text, and brackets a locale or a colour.
        let tokens = String::from_iter(code.split(['"', '[', ']']).step_by(2)).to_lowercase();
        Self { has_date: tokens.contains(['d', 'y']), has_time: tokens.contains(['h', 's']) }
    }
}

/// A merged range, as seen from one of its columns.
#[derive(Clone)]
struct MergedCell {
    last_row: u32,
    text: Vec<u8>,
}

/// Writes one sheet, given its non-empty cells in row-major order.
struct SheetWriter<'a> {
    csv: &'a mut dyn Write,
    account: &'a Account,
    profile: &'a mut SheetProfile,
    has_1904_epoch: bool,
    /// The last row and column of each merged range, by its first.
    merged_ranges: HashMap<(u32, u32), (u32, u32)>,
    row: u32,
    /// By column, up to the widest row so far: the current row's text, and the latest merged range.
    cells: Vec<(Vec<u8>, Option<MergedCell>)>,
    /// The bytes in the current row's own cells.
    row_length: usize,
}

impl SheetWriter<'_> {
    /// Writes a serial with a date or time format.
    fn write_serial(
        &mut self,
        cell: &mut Vec<u8>,
        column: usize,
        serial: &ExcelDateTime,
        displayed: DisplayedParts,
    ) -> io::Result<()> {
        // A serial is inexact. It is rounded once, so that the date and the time agree at midnight.
        let seconds = (serial.as_f64() * SECONDS_PER_DAY).round();
        let days = seconds / SECONDS_PER_DAY;
        let is_time_only = displayed.has_time && !displayed.has_date;
        if serial.is_duration() || days <= 1.0 || (is_time_only && days < 100.0) {
            return write_clock(cell, seconds as i64);
        }
        // The default date system counts a 29 February 1900, which did not exist.
        let offset = if self.has_1904_epoch { EPOCH_1904_SERIAL } else { f64::from(days < 60.0) };
        let unix_seconds = seconds + (offset - UNIX_EPOCH_SERIAL) * SECONDS_PER_DAY;
        let iso = Iso::new(Time((unix_seconds / 60.0).floor() as i32));
        cell.write_all(iso.date().as_bytes())?;
        let has_hidden_time = !displayed.has_time && days.fract() != 0.0;
        self.profile.record_date(column, has_hidden_time);
        if displayed.has_time || has_hidden_time {
            write!(cell, " {}", &iso.as_str()[11..16])?;
        }
        Ok(())
    }

    fn write_value(
        &mut self,
        cell: &mut Vec<u8>,
        column: usize,
        value: &DataRef,
        displayed: DisplayedParts,
    ) -> io::Result<()> {
        let mut write_quoted = |text: &str| write!(cell, "\"{}\"", text.replace('"', "\"\""));
        match value {
            DataRef::SharedString(text) => write_quoted(text),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                write_quoted(text)
            }
            DataRef::Error(error) => write_quoted(&error.to_string()),
            DataRef::Int(number) => write_number(cell, number),
            DataRef::Float(number) => {
                self.profile.record_number(column, *number);
                write_number(cell, number)
            }
            DataRef::Bool(flag) => write!(cell, "{flag}"),
            DataRef::DateTime(serial) => self.write_serial(cell, column, serial, displayed),
            DataRef::Empty => Ok(()),
        }
    }

    fn add_cell(
        &mut self,
        position: (u32, u32),
        value: &DataRef,
        displayed: DisplayedParts,
    ) -> Result<()> {
        let row = position.0;
        let column = position.1 as usize;
        ensure!(column < MAX_COLUMNS, "a cell is past the limit of {MAX_COLUMNS} columns");
        if row != self.row {
            self.finish_row(row.saturating_sub(self.row).max(1))?;
            self.row = row;
        }
        self.cells.resize(self.cells.len().max(column + 1), Default::default());
        // A merged range hides the values of all its cells but the first.
        if self.cells[column].1.as_ref().is_some_and(|merged| row <= merged.last_row) {
            return Ok(());
        }
        let mut text = std::mem::take(&mut self.cells[column].0);
        text.clear();
        self.write_value(&mut text, column, value, displayed)?;
        self.row_length += text.len();
        limits::check_row(self.row_length)
            .with_context(|| format!("row {}", u64::from(row) + 1))?;
        if let Some((last_row, last_column)) = self.merged_ranges.remove(&position) {
            // Text that spans columns is a title or a remark, not a value of each column.
            let is_text = text.starts_with(b"\"");
            let width =
                if is_text { 1 } else { last_column.saturating_sub(position.1) as usize + 1 };
            for (_, merged) in self.cells[column..].iter_mut().take(width) {
                *merged = Some(MergedCell { last_row, text: text.clone() });
            }
        }
        self.cells[column].0 = text;
        Ok(())
    }

    /// Writes the current row and `newline_count` newlines. A row without a cell of its own stays
    /// empty, so that a record whose cells are all merged is not repeated.
    fn finish_row(&mut self, newline_count: u32) -> Result<()> {
        if std::mem::take(&mut self.row_length) > 0 {
            let mut line = Vec::new();
            for (text, merged) in &mut self.cells {
                merged.take_if(|merged| merged.last_row < self.row);
                line.extend_from_slice(merged.as_ref().map_or(&*text, |merged| &merged.text));
                line.push(b',');
                text.clear();
            }
            line.pop();
            limits::check_row(line.len())?;
            self.account.charge(line.len() as u64)?;
            self.csv.write_all(&line)?;
        }
        self.account.charge(newline_count.into())?;
        // Empty rows become empty lines, so that a line number in a message is a row number.
        for _ in 0..newline_count {
            self.csv.write_all(b"\n")?;
        }
        Ok(())
    }
}

/// Appends to `spool` the CSV of each visible sheet that is not empty, and charges it to `account`.
/// Returns each sheet's name, CSV and profile. Merged cells are read only if `has_merged_cells`.
pub fn convert_sheets(
    region: &Region,
    has_merged_cells: bool,
    spool: &mut Spool,
    account: &Account,
) -> Result<Vec<(String, Region, SheetProfile)>> {
    decode("xlsx", || {
        let mut workbook = Xlsx::new(region.reader())?;
        let has_1904_epoch = workbook.has_1904_epoch();
        let mut styles = None;
        let mut sheets = Vec::new();
        for sheet in workbook.sheets_metadata().to_vec() {
            if (sheet.typ, sheet.visible) != (SheetType::WorkSheet, SheetVisible::Visible) {
                continue;
            }
            let ranges: Vec<Dimensions> = if has_merged_cells {
                workbook.merge_cells_by_sheet_name(&sheet.name)?
            } else {
                Vec::new()
            };
            let mut cells = workbook.worksheet_cells_reader(&sheet.name)?;
            let styles: &Vec<_> = styles.get_or_insert_with(|| {
                cells.styles().iter().map(DisplayedParts::from_style).collect()
            });
            let mut profile = SheetProfile::new(has_1904_epoch);
            let csv = spool.append(|csv| {
                let mut writer = SheetWriter {
                    csv,
                    account,
                    profile: &mut profile,
                    has_1904_epoch,
                    merged_ranges: ranges.iter().map(|range| (range.start, range.end)).collect(),
                    row: 0,
                    cells: Vec::new(),
                    row_length: 0,
                };
                while let Some((cell, style_index)) = cells.next_cell_with_style_id()? {
                    if *cell.get_value() != DataRef::Empty {
                        let displayed = styles.get(style_index).copied().unwrap_or_default();
                        writer.add_cell(cell.get_position(), cell.get_value(), displayed)?;
                    }
                }
                writer.finish_row(u32::from(!writer.cells.is_empty()))
            })?;
            if csv.length() > 0 {
                sheets.push((sheet.name, csv, profile));
            }
        }
        Ok(sheets)
    })
}
