//! Parquet and xlsx, turned into the text cells that every other table has.

mod arrow_cells;
mod parquet;
mod sheet_profile;
mod xlsx;

pub use parquet::open_parquet;
pub use sheet_profile::SheetProfile;
pub use xlsx::convert_sheets;

use super::{Unit, limits};
use anyhow::{Result, anyhow};
use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// Writes a number so that it cannot be taken for one with grouped thousands, as `1.234` can.
fn write_number(cell: &mut Vec<u8>, value: impl Display) -> io::Result<()> {
    write!(cell, "{value}")?;
    if matches!(cell[..], [.., b'.', _, _, _]) {
        cell.push(b'0');
    }
    Ok(())
}

/// Writes a duration as a number of `unit`.
fn write_duration(cell: &mut Vec<u8>, seconds: f64, unit: Unit) -> io::Result<()> {
    write_number(cell, Unit::Seconds.convert(seconds, unit))
}

/// Writes a duration as `[-]hh:mm[:ss]`, which is a time of day if it is in range.
fn write_clock(cell: &mut Vec<u8>, seconds: i64) -> io::Result<()> {
    let sign = if seconds < 0 { "-" } else { "" };
    let seconds = seconds.unsigned_abs();
    write!(cell, "{sign}{:02}:{:02}", seconds / 3600, seconds / 60 % 60)?;
    if seconds.is_multiple_of(60) { Ok(()) } else { write!(cell, ":{:02}", seconds % 60) }
}

/// Runs a library's decoder. Both libraries panic on some damaged files, where we owe a message.
fn decode<T>(format: &str, decoder: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static IS_DECODING: Cell<bool> = const { Cell::new(false) });
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                report(panic);
            }
        }));
    });
    IS_DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decoder));
    IS_DECODING.set(false);
    outcome.unwrap_or_else(|_| Err(anyhow!("it is damaged"))).map_err(|error| {
        if error.downcast_ref().map(io::Error::kind) == Some(limits::ERROR_KIND) {
            return error;
        }
        error.context(format!("the {format} file cannot be decoded; save it again, or as CSV"))
    })
}
