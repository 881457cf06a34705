//! Reads the readings of NOAA's hourly products: LCD, ISD and GHCNh.

use super::Row;
use super::columns::{add_phenomena, parse_reading, read_values};
use super::layouts::{self, WeatherField, WeatherField::*};
use super::values::Values;
use crate::read::Unit;
use crate::read::cell::digits;

/// The ceiling height, in metres, that means "no ceiling".
const UNLIMITED_CEILING_M: f64 = 22_000.0;

/// Reads an LCD row. `is_metric` holds the unit system of the latest row that showed it.
pub fn read_lcd_values(row: &Row, is_metric: &mut Option<bool>) -> Values {
    let pressures = [Altimeter, Pressure].map(|field| parse_reading(row, field));
    let pressure = pressures.into_iter().flatten().find(|it| (25.0..1100.0).contains(it));
    *is_metric = pressure.map(|pressure| pressure > 100.0).or(*is_metric);
    // The metric edition also brought station ids that start with a country.
    let has_country = || row.cell(Airport).first().is_some_and(u8::is_ascii_alphabetic);
    let (units, height_unit) = if is_metric.unwrap_or_else(has_country) {
        (layouts::LCD_METRIC, Unit::Metres)
    } else {
        (layouts::LCD_IMPERIAL, Unit::Feet)
    };
    let mut values = read_values(row, units);
    add_sky_layers(row, height_unit, &mut values);
    values
}

/// Adds layers that are written as `BKN:07 25`, in hundreds of `height_unit`.
pub fn add_sky_layers(row: &Row, height_unit: Unit, values: &mut Values) {
    let words = row.cell(Sky).split(u8::is_ascii_whitespace);
    for (cover, height) in words.clone().zip(words.skip(1)) {
        let height = height.strip_suffix(b"s").unwrap_or(height);
        if let Some(hundreds) = str::from_utf8(height).ok().and_then(|it| it.parse().ok()) {
            values.add_layer(cover, height_unit.convert(hundreds, Unit::Feet).round() * 100.0);
        }
    }
}

/// Whether `quality_code` marks a value as erroneous. A value that is only suspect is kept.
fn is_erroneous(quality_code: &[u8]) -> bool {
    matches!(quality_code, b"3" | b"7")
}

/// Restores a ceiling that was observed in hundreds of feet and stored in metres.
fn round_ceiling(height_ft: f64) -> Option<f64> {
    let is_unlimited = Unit::Feet.convert(height_ft, Unit::Metres).round() == UNLIMITED_CEILING_M;
    (!is_unlimited).then(|| (height_ft / 100.0).round() * 100.0)
}

/// Reads a GHCNh row. An erroneous reading becomes NaN, so the METAR text does not restore it.
pub fn read_ghcnh_values(row: &Row) -> Values {
    let mut values = read_values(row, &[]);
    // 999 is a variable wind.
    values[WindFrom].take_if(|degrees| *degrees == 999.0);
    values[Ceiling] = values[Ceiling].and_then(round_ceiling);
    for (field, quality) in [
        (Temperature, TemperatureQuality),
        (DewPoint, DewPointQuality),
        (Humidity, HumidityQuality),
        (WindFrom, WindFromQuality),
        (Wind, WindQuality),
        (Gust, GustQuality),
        (Visibility, VisibilityQuality),
        (Pressure, PressureQuality),
        (Precipitation, PrecipitationQuality),
        (Ceiling, CeilingQuality),
        (Altimeter, AltimeterQuality),
    ] {
        if is_erroneous(row.cell(quality)) {
            values[field] = Some(f64::NAN);
        }
    }
    values
}

/// The comma-separated part `index` of an ISD cell, or an empty slice.
fn get_part<'a>(row: &Row<'a>, field: WeatherField, index: usize) -> &'a [u8] {
    row.cell(field).split(|&byte| byte == b',').nth(index).unwrap_or_default().trim_ascii()
}

/// The integer in part `index` of an ISD cell, unless it equals `missing`. NaN if it is unreadable,
/// or if part `quality_index` marks it as erroneous.
fn parse_part(
    row: &Row,
    field: WeatherField,
    [index, quality_index]: [usize; 2],
    missing: i32,
) -> Option<f64> {
    row.text(field)?;
    match str::from_utf8(get_part(row, field, index)).ok().and_then(|it| it.parse::<i32>().ok()) {
        Some(value) if value == missing => None,
        Some(value) if !is_erroneous(get_part(row, field, quality_index)) => Some(value.into()),
        _ => Some(f64::NAN),
    }
}

/// Reads an ISD row, as NOAA's "Federal Climate Complex Data Documentation" defines it.
pub fn read_isd_values(row: &Row) -> Values {
    let parse_tenths =
        |field, indices, missing| parse_part(row, field, indices, missing).map(|it| it / 10.0);
    let convert_speed = |speed| Unit::MetresASecond.convert(speed, Unit::Knots);
    let mut values = Values::default();
    values[Temperature] = parse_tenths(Temperature, [0, 1], 9999);
    values[DewPoint] = parse_tenths(DewPoint, [0, 1], 9999);
    values[Pressure] = parse_tenths(Pressure, [0, 1], 99_999);
    values[Altimeter] = parse_tenths(Altimeter, [0, 1], 99_999);
    values[WindFrom] = parse_part(row, Wind, [0, 1], 999);
    let calm_speed = (get_part(row, Wind, 2) == b"C").then_some(0.0);
    values[Wind] = parse_tenths(Wind, [3, 4], 9999).map(convert_speed).or(calm_speed);
    values[Gust] = parse_tenths(Gust, [0, 1], 9999).map(convert_speed);
    let cavok_visibility = (get_part(row, Ceiling, 3) == b"Y").then_some(10_000.0);
    values[Visibility] = parse_part(row, Visibility, [0, 1], 999_999).or(cavok_visibility);
    values[Ceiling] = parse_part(row, Ceiling, [0, 1], 99_999)
        .and_then(|metres| round_ceiling(Unit::Metres.convert(metres, Unit::Feet)));
    // The other totals are for 3, 6 or 24 hours.
    let mut totals = [Precipitation, Precipitation2, Precipitation3].into_iter();
    let hourly_total = totals.find(|&field| digits(get_part(row, field, 0)) == Some(1));
    values[Precipitation] = hourly_total.and_then(|field| parse_tenths(field, [1, 3], 9999));
    values
}

/// The METAR equivalent of a manual present-weather code (WMO table 4677).
fn translate_manual_code(code: i64) -> &'static str {
    match code {
        11 | 12 | 41..=47 => "FG",
        48 | 49 => "FZFG",
        17 | 98 => "TS",
        50..=55 | 58..=65 | 80..=82 | 91 | 92 => "RA",
        56 | 57 | 66 | 67 => "FZRA",
        68 | 69 | 83 | 84 => "RASN",
        36..=39 | 70..=75 | 77 | 79 | 85..=90 | 93 | 94 => "SN",
        95 | 97 => "TSRA",
        96 | 99 => "TSGR",
        _ => "",
    }
}

/// The METAR equivalent of an automated present-weather code (WMO table 4680).
fn translate_automated_code(code: i64) -> &'static str {
    match code {
        30..=34 => "FG",
        35 => "FZFG",
        43 | 44 | 50..=53 | 57 | 58 | 60..=63 | 81..=84 => "RA",
        47 | 48 | 54..=56 | 64..=66 => "FZRA",
        67 | 68 => "RASN",
        45 | 46 | 70..=77 | 85..=87 | 89 => "SN",
        90 | 91 | 94 => "TS",
        92 | 95 => "TSRA",
        93 | 96 => "TSGR",
        _ => "",
    }
}

/// The METAR group that an ISD `AU` cell encodes, as far as it affects the phenomena.
fn translate_sensor_code(row: &Row, field: WeatherField) -> String {
    let parse_code = |index| digits(get_part(row, field, index));
    let proximity = if parse_code(0) == Some(4) { "VC" } else { "" };
    let descriptor = match parse_code(1) {
        Some(7) => "TS",
        Some(8) => "FZ",
        _ => "",
    };
    let precipitation = match parse_code(2) {
        Some(1 | 2) => "RA",
        Some(3 | 4 | 6..=8) => "SN",
        _ => "",
    };
    let obscuration = if parse_code(3) == Some(2) { "FG" } else { "" };
    [proximity, descriptor, precipitation, obscuration].concat()
}

/// Adds the present weather of an ISD row (`61,1`) or a GHCNh row (`RA:61`) to `values`.
pub fn add_coded_phenomena(row: &Row, values: &mut Values) {
    let parse_code = |field| {
        let code = get_part(row, field, 0).rsplit(|&byte| byte == b':').next()?;
        digits(code).filter(|_| !is_erroneous(get_part(row, field, 1)))
    };
    for code in [ManualCode1, ManualCode2, ManualCode3].into_iter().filter_map(parse_code) {
        add_phenomena(translate_manual_code(code).as_bytes(), values);
    }
    for code in [AutomatedCode1, AutomatedCode2, AutomatedCode3].into_iter().filter_map(parse_code)
    {
        add_phenomena(translate_automated_code(code).as_bytes(), values);
    }
    for field in [SensorCode1, SensorCode2, SensorCode3] {
        match get_part(row, field, 6) {
            [] => add_phenomena(row.cell(field), values),
            quality_code if is_erroneous(quality_code) => {}
            _ => add_phenomena(translate_sensor_code(row, field).as_bytes(), values),
        }
    }
}
