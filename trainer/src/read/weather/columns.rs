//! Reads the readings of a row whose cells are plain numbers, and the row's METAR codes.

use super::Row;
use super::layouts::WeatherField::{self, *};
use super::values::{self, READINGS, Values};
use crate::read::Unit;
use crate::read::cell::{self, is_one_of};
use crate::read::layout::Field;

/// A reading as the row has it. NOAA marks a suspect one with `s` and a variable one with `V`.
pub fn parse_reading(row: &Row, field: WeatherField) -> Option<f64> {
    let text = row.text(field).filter(|text| !is_one_of(text, &["VRB", "*"]))?;
    let bare = text.strip_suffix(b"s").unwrap_or(text);
    let bare = bare.strip_suffix(b"V").unwrap_or(bare);
    let bare = bare.strip_suffix(b"%").filter(|_| field == Humidity).unwrap_or(bare).trim_ascii();
    if field == Precipitation && is_one_of(bare, &["T"]) {
        return Some(0.0);
    }
    // What is not a number is impossible, and is reported as that.
    Some(cell::number(bare, row.spelling).unwrap_or(f64::NAN))
}

/// The readings of `row`. `row_units` overrides the layout's units, but not a recipe's.
pub fn read_values(row: &Row, row_units: &[(WeatherField, Unit)]) -> Values {
    let mut values = Values::default();
    for (field, ..) in READINGS {
        let unit = row_units.iter().find(|it| it.0 == field).map(|it| it.1).zip(field.unit());
        values[field] = parse_reading(row, field).map(|value| match unit {
            Some((unit, ours)) if row.columns.unit(field) == Some(ours) => {
                unit.convert(value, ours)
            }
            _ => row.in_our_unit(field, value),
        });
    }
    for (cover, base) in [(Cover1, Base1), (Cover2, Base2), (Cover3, Base3), (Cover4, Base4)] {
        if let Some(height) = parse_reading(row, base) {
            values.add_layer(row.cell(cover), row.in_our_unit(base, height));
        }
    }
    add_phenomena(row.cell(Present), &mut values);
    values
}

/// Adds the weather codes in `text`, such as `-RA BR` or NOAA's `-RA:02 |RA |`, to `values`.
pub fn add_phenomena(text: &[u8], values: &mut Values) {
    for group in text.split(|byte| b" \t\r\n|:,;".contains(byte)) {
        values.phenomena.0 |= values::phenomena(group).0;
    }
}
