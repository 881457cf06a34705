//! Decodes the single groups of a METAR. Each decoder returns `None` for a group of another kind.

use super::layouts::WeatherField::*;
use super::values::Values;
use crate::read::Unit;
use crate::read::cell::{digits, split_digits};

/// The value of exactly `length` digits.
pub fn parse_fixed(text: &[u8], length: usize) -> Option<f64> {
    digits(text).filter(|_| text.len() == length).map(|value| value as f64)
}

/// Splits a wind group into its digits and its unit.
fn split_wind_unit(group: &[u8]) -> Option<(&[u8], Unit)> {
    match group {
        [rest @ .., b'K', b'T'] | [rest @ .., b'K', b'T', b'S'] => Some((rest, Unit::Knots)),
        [rest @ .., b'M', b'P', b'S'] => Some((rest, Unit::MetresASecond)),
        [rest @ .., b'K', b'M' | b'P', b'H'] => Some((rest, Unit::KilometresAnHour)),
        _ => None,
    }
}

/// Whether `group` is a wind group. Its digits may be missing, as in `/////KT`.
pub fn is_wind(group: &[u8]) -> bool {
    split_wind_unit(group).is_some_and(|(rest, _)| rest.len() >= 5)
}

/// Whether `group` is a pressure group. Its digits may be missing, as in `Q////`.
pub fn is_pressure(group: &[u8]) -> bool {
    matches!(group, b"Q////" | b"A////")
        || decode_altimeter(group, &mut Values::default()).is_some()
}

/// Whether `group` can be the first group of a report's body.
pub fn is_reading(group: &[u8]) -> bool {
    let values = &mut Values::default();
    is_wind(group)
        || is_pressure(group)
        || decode_visibility(&[], group, values).is_some()
        || decode_temperatures(group, values).is_some()
}

/// `18012KT`, `VRB04KT`, `36005G11MPS`.
pub fn decode_wind(group: &[u8], values: &mut Values) -> Option<()> {
    let (rest, unit) = split_wind_unit(group)?;
    let (direction, speeds) = rest.split_at_checked(3)?;
    let mut speeds = speeds.split(|&byte| byte == b'G').map(|speed| {
        let speed = speed.strip_prefix(b"P").unwrap_or(speed);
        Some(unit.convert(parse_fixed(speed, 2).or(parse_fixed(speed, 3))?, Unit::Knots))
    });
    values[Wind] = Some(speeds.next()??);
    values[Gust] = speeds.next().flatten();
    values[WindFrom] = parse_fixed(direction, 3);
    Some(())
}

/// `0800`, `1800M`, `P5000`, `CAVOK`, `10SM`, `M1/4SM`, and `1/2SM` after `2`. Only the first is
/// the prevailing one.
pub fn decode_visibility(previous: &[u8], group: &[u8], values: &mut Values) -> Option<()> {
    // `M` and `P` mean "less than" and "more than".
    let group = group.strip_prefix(b"M").or(group.strip_prefix(b"P")).unwrap_or(group);
    let metres = if let Some(miles) = group.strip_suffix(b"SM") {
        let miles = match split_digits(miles) {
            (whole, []) => digits(whole)? as f64,
            (above, [b'/', below @ ..]) => {
                let below = digits(below).filter(|&it| it > 0)? as f64;
                // `11/2SM` is one and a half with the space lost.
                let (whole, above) = match above {
                    [whole, above] if below < 10.0 => {
                        (parse_fixed(&[*whole], 1), parse_fixed(&[*above], 1)?)
                    }
                    _ => (parse_fixed(previous, 1), digits(above)? as f64),
                };
                whole.unwrap_or(0.0) + above / below
            }
            _ => return None,
        };
        Unit::Miles.convert(miles, Unit::Metres)
    } else {
        match split_digits(group) {
            // Both mean ten kilometres or more.
            (b"9999", b"" | b"M" | b"NDV") | (b"", b"CAVOK") => 10_000.0,
            (metres, b"" | b"NDV" | b"N" | b"E" | b"S" | b"W" | b"NE" | b"NW" | b"SE" | b"SW") => {
                parse_fixed(metres, 4)?
            }
            (metres, b"M") if metres.len() <= 5 => digits(metres)? as f64,
            (kilometres, b"KM") => digits(kilometres)? as f64 * 1000.0,
            _ => return None,
        }
    };
    values[Visibility].get_or_insert(metres);
    Some(())
}

/// `BKN022CB`, `VV002`.
pub fn decode_cloud(group: &[u8], values: &mut Values) -> Option<()> {
    let (cover, rest) = group.split_at(group.iter().position(u8::is_ascii_digit)?);
    let hundreds = parse_fixed(split_digits(rest).0, 3).filter(|_| cover.len() > 1)?;
    values.add_layer(cover, hundreds * 100.0);
    Some(())
}

/// `19/18`, `M02/M05`, `19/`.
pub fn decode_temperatures(group: &[u8], values: &mut Values) -> Option<()> {
    let celsius = |text: &[u8]| match text {
        [b'M', rest @ ..] => parse_fixed(rest, 2).map(|value| -value),
        _ => parse_fixed(text, 2),
    };
    let (air, dew) = group.split_at(group.iter().position(|&byte| byte == b'/')?);
    let has_no_dew_point = dew.iter().all(|byte| b"/XM".contains(byte));
    let dew = if has_no_dew_point { None } else { Some(celsius(&dew[1..])?) };
    (values[Temperature], values[DewPoint]) = (Some(celsius(air)?), dew);
    Some(())
}

/// `Q1021`, `QNH998`, `A2966`.
pub fn decode_altimeter(group: &[u8], values: &mut Values) -> Option<()> {
    values[Altimeter] = Some(match group {
        [b'Q', b'N', b'H', hpa @ ..] | [b'Q', hpa @ ..] => {
            parse_fixed(hpa, 4).or(parse_fixed(hpa, 3))?
        }
        [b'A', hundredths @ ..] => {
            Unit::InHg.convert(parse_fixed(hundredths, 4)? / 100.0, Unit::Hpa)
        }
        _ => return None,
    });
    Some(())
}

/// North American remarks: `SLP043`, `P0046`, and temperatures in tenths, `T10441072`.
pub fn decode_remark(group: &[u8], values: &mut Values) -> Option<()> {
    let tenths = |text: &[u8]| match text {
        [b'0', rest @ ..] => Some(parse_fixed(rest, 3)? / 10.0),
        [b'1', rest @ ..] => Some(parse_fixed(rest, 3)? / -10.0),
        _ => None,
    };
    match group {
        [b'S', b'L', b'P', last @ ..] => {
            // The hundreds are left out; the altimeter setting is never far away.
            let (last, near) = (parse_fixed(last, 3)? / 10.0, values[Altimeter].unwrap_or(1000.0));
            values[Pressure] = Some(last + ((near - last) / 100.0).round() * 100.0);
        }
        [b'P', hundredths @ ..] => {
            let inches = parse_fixed(hundredths, 4)? / 100.0;
            values[Precipitation] = Some(Unit::Inches.convert(inches, Unit::Mm));
        }
        [b'T', both @ ..] if matches!(both.len(), 4 | 8) => {
            values[Temperature] = Some(tenths(&both[..4])?);
            values[DewPoint] = tenths(&both[4..]).or(values[DewPoint]);
        }
        _ => {}
    }
    Some(())
}
