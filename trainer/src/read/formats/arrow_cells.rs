//! Writes the values of Arrow arrays as text cells.

use super::{write_clock, write_duration, write_number};
use crate::iso::Iso;
use crate::read::Unit;
use crate::read::table::Role;
use anyhow::{Result, bail};
use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowPrimitiveType, Decimal128Type, Decimal256Type, Float16Type, Float32Type, Float64Type,
    IntervalDayTimeType, UInt64Type,
};
use arrow_array::{Array, downcast_integer_array, downcast_temporal_array};
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use offblock_airport::Time;
use std::io::{self, Write};

/// Appends to a cell the value in the given row of a batch.
pub type CellWriter = Box<dyn Fn(usize, &mut Vec<u8>) -> io::Result<()>>;

pub struct ColumnType {
    /// The type that the file's writer declared. An array may have only the underlying integers.
    pub data_type: DataType,
    /// Whether timestamps are instants, rather than local times.
    pub is_utc: bool,
    /// `None` for a model's feature.
    pub role: Option<Role>,
}

impl ColumnType {
    pub fn has_dates(&self) -> bool {
        matches!(self.data_type, DataType::Timestamp(..) | DataType::Date32 | DataType::Date64)
    }
}

fn get_ticks_per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}

fn format_minutes(unix_minutes: i64) -> Iso {
    Iso::new(Time(unix_minutes.try_into().unwrap_or(i32::MAX)))
}

fn map_values<T: ArrowPrimitiveType>(
    array: &dyn Array,
    write: impl Fn(&mut Vec<u8>, T::Native) -> io::Result<()> + 'static,
) -> CellWriter {
    let values = array.as_primitive::<T>().values().clone();
    Box::new(move |row, cell| write(cell, values[row]))
}

/// The values of an array of integers, dates, times or intervals, which all fit in `i64`.
fn read_integers(array: &dyn Array) -> Result<Vec<i64>> {
    fn widen<T: Copy + TryInto<i64>>(values: &[T]) -> Vec<i64> {
        values.iter().map(|&value| value.try_into().unwrap_or(i64::MAX)).collect()
    }
    if let Some(intervals) = array.as_primitive_opt::<IntervalDayTimeType>() {
        let values = intervals.values().iter();
        return Ok(values
            .map(|it| i64::from(it.days) * 86_400_000 + i64::from(it.milliseconds))
            .collect());
    }
    Ok(downcast_integer_array!(
        array => widen(array.values()),
        _ => downcast_temporal_array!(
            array => widen(array.values()),
            other => bail!("columns of type {other} are not supported"),
        ),
    ))
}

fn map_integers(
    array: &dyn Array,
    write: impl Fn(&mut Vec<u8>, i64) -> io::Result<()> + 'static,
) -> Result<CellWriter> {
    let values = read_integers(array)?;
    Ok(Box::new(move |row, cell| write(cell, values[row])))
}

/// Writers use duration types and time-of-day types for either meaning, so the role decides.
fn create_duration_writer(
    array: &dyn Array,
    tick: TimeUnit,
    column_type: &ColumnType,
) -> Result<CellWriter> {
    let per_second = get_ticks_per_second(tick);
    let is_time_of_day = matches!(column_type.data_type, DataType::Time32(_) | DataType::Time64(_));
    let role = column_type.role;
    map_integers(array, move |cell, ticks| {
        let seconds = ticks as f64 / per_second as f64;
        match role {
            Some(Role::Duration { unit, .. }) => write_duration(cell, seconds, unit),
            Some(Role::Other) if !is_time_of_day => write_duration(cell, seconds, Unit::Minutes),
            // NumPy converts a duration to a feature as its tick count.
            None if !is_time_of_day => write!(cell, "{ticks}"),
            _ => write_clock(cell, ticks / per_second / 60 * 60),
        }
    })
}

/// Creates the writer of the non-null values of `array`.
pub fn create_cell_writer(array: &dyn Array, column_type: &ColumnType) -> Result<CellWriter> {
    let data_type = match array.data_type() {
        DataType::Int32 | DataType::Int64 => &column_type.data_type,
        other => other,
    };
    Ok(match *data_type {
        DataType::Null => Box::new(|_, _| Ok(())),
        DataType::Boolean => {
            let array = array.as_boolean().clone();
            Box::new(move |row, cell| write!(cell, "{}", array.value(row)))
        }
        DataType::BinaryView => {
            let array = array.as_binary_view().clone();
            Box::new(move |row, cell| cell.write_all(array.value(row)))
        }
        DataType::FixedSizeBinary(_) => {
            let array = array.as_fixed_size_binary().clone();
            Box::new(move |row, cell| cell.write_all(array.value(row)))
        }
        DataType::UInt64 => map_values::<UInt64Type>(array, write_number),
        DataType::Float16 => {
            map_values::<Float16Type>(array, |cell, it| write_number(cell, it.to_f64()))
        }
        DataType::Float32 => {
            map_values::<Float32Type>(array, |cell, it| write_number(cell, f64::from(it)))
        }
        DataType::Float64 => map_values::<Float64Type>(array, write_number),
        DataType::Decimal128(_, scale) => map_values::<Decimal128Type>(array, move |cell, it| {
            write_number(cell, it as f64 / 10f64.powi(scale.into()))
        }),
        DataType::Decimal256(_, scale) => map_values::<Decimal256Type>(array, move |cell, it| {
            let value: f64 = format!("{it}e-{scale}").parse().map_err(io::Error::other)?;
            write_number(cell, value)
        }),
        DataType::Date32 => map_integers(array, |cell, days| {
            cell.write_all(format_minutes(days.saturating_mul(1440)).date().as_bytes())
        })?,
        DataType::Date64 => map_integers(array, |cell, milliseconds| {
            cell.write_all(format_minutes(milliseconds.div_euclid(60_000)).date().as_bytes())
        })?,
        DataType::Timestamp(tick, _) => {
            let per_minute = get_ticks_per_second(tick) * 60;
            let length = "2019-07-01T14:00".len() + usize::from(column_type.is_utc);
            map_integers(array, move |cell, ticks| {
                cell.write_all(&format_minutes(ticks.div_euclid(per_minute)).as_ref()[..length])
            })?
        }
        DataType::Duration(tick) | DataType::Time32(tick) | DataType::Time64(tick) => {
            create_duration_writer(array, tick, column_type)?
        }
        DataType::Interval(IntervalUnit::DayTime) => {
            create_duration_writer(array, TimeUnit::Millisecond, column_type)?
        }
        _ => map_integers(array, |cell, value| write!(cell, "{value}"))?,
    })
}
