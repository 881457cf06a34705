//! Splits text into METAR and SPECI reports, and each report into its observation, trend and
//! remarks. A garbled group loses only its own reading.

use super::groups::{self, is_pressure, is_wind, parse_fixed};
use super::heading::{Heading, IssueTime, parse_revision, starts_with_validity_period};
use super::layouts::WeatherField::*;
use super::values::{Values, phenomena};
use crate::read::cell::split_digits;
use crate::read::report::{Outcome, Reason};

pub const FORECAST: Reason = Reason(Outcome::PassOver, "a forecast (TAF), not an observation");
pub const GARBLED: Reason = Reason(Outcome::Skip, "not a METAR report");
pub const EMPTY: Reason = Reason(Outcome::PassOver, "a report without any reading");

/// A decoded report.
pub struct Metar {
    /// The station's ICAO code and the issue time, unless the heading is unreadable.
    pub origin: Option<([u8; 4], IssueTime)>,
    /// The correction number; 0 for an original report.
    pub revision: u8,
    pub values: Values,
}

/// Splits `text` at white space and at the `=` that terminates a report.
pub fn split_groups(text: &[u8]) -> Vec<&[u8]> {
    let groups = text.split(|&byte| byte.is_ascii_whitespace() || byte == b'=');
    groups.filter(|group| !group.is_empty()).collect()
}

/// Decodes every report in `text`, whatever precedes the first. The result is never empty: text
/// that is no observation gives the reason.
pub fn parse_reports(text: &[u8]) -> Vec<Result<Metar, &'static Reason>> {
    let text = text.to_ascii_uppercase();
    let groups = split_groups(&text);
    let mut next_heading = Heading::find(&groups, false);
    if next_heading.is_none() {
        return vec![parse_without_heading(&groups)];
    }
    let mut remaining = &groups[..];
    let mut reports = Vec::with_capacity(1);
    while let Some(heading) = next_heading {
        let keywords = &remaining[heading.span.clone()];
        remaining = &remaining[heading.span.end..];
        next_heading = Heading::find(remaining, true);
        let body_length = next_heading.as_ref().map_or(remaining.len(), |next| next.span.start);
        reports.push(heading.issue_time.ok_or(&FORECAST).map(|issue_time| Metar {
            origin: Some((heading.station, issue_time)),
            ..Metar::decode(keywords, &remaining[..body_length])
        }));
    }
    reports
}

/// Decodes a report with an unreadable heading, starting at its wind group.
fn parse_without_heading(groups: &[&[u8]]) -> Result<Metar, &'static Reason> {
    let Some(start) = groups.iter().position(|group| is_wind(group)) else {
        return Err(if groups.contains(&&b"NIL"[..]) { &EMPTY } else { &GARBLED });
    };
    let is_forecast =
        |index: usize| groups[index] == b"TAF" || starts_with_validity_period(&groups[index..]);
    if (0..start).any(is_forecast) {
        return Err(&FORECAST);
    }
    Ok(Metar::decode(&groups[..start], &groups[start..]))
}

/// Whether `group` starts a trend forecast: a change indicator, possibly misspelt, the time of a
/// change, or a military colour state.
fn starts_trend(group: &[u8]) -> bool {
    const PREFIXES: [&str; 12] =
        ["TEMP", "BEC", "NOS", "INTER", "PROB", "BLU", "WHT", "GRN", "YLO", "AMB", "RED", "BLACK"];
    match group {
        [b'F', b'M', time @ ..] | [b'T', b'L', time @ ..] | [b'A', b'T', time @ ..] => {
            parse_fixed(time, 4).or(parse_fixed(time, 6)).is_some()
        }
        // `BLUP` is blowing precipitation, and `REDZ` is recent drizzle.
        b"BLUP" | b"REDZ" => false,
        _ => PREFIXES.iter().any(|prefix| group.starts_with(prefix.as_bytes())),
    }
}

/// Whether `group` reports precipitation: `-SHRA` in the body, or `RAB15E30` in the remarks.
fn reports_precipitation(group: &[u8]) -> bool {
    const CODES: [&[u8]; 9] = [b"RA", b"DZ", b"SN", b"SG", b"PL", b"PE", b"GR", b"GS", b"UP"];
    let group = group.strip_prefix(b"-").or(group.strip_prefix(b"+")).unwrap_or(group);
    group.chunks(2).any(|code| CODES.contains(&code))
}

/// Whether an automated station reports a dry hour, which it does by omitting the `Prrrr` group.
fn implies_dry_hour(observation: &[&[u8]], remarks: &[&[u8]]) -> bool {
    let has_gauge = remarks.iter().any(|group| matches!(*group, b"AO2" | b"A02" | b"AO2A"));
    let is_amount_unknown = |group: &&[u8]| {
        let code_length = group.iter().position(u8::is_ascii_digit).unwrap_or(0);
        let has_event_time = matches!(group[..code_length], [.., b'B' | b'E'])
            && matches!(split_digits(&group[code_length..]).0.len(), 2 | 4);
        matches!(*group, b"PNO" | b"P////")
            || (has_event_time && reports_precipitation(&group[..code_length]))
    };
    has_gauge
        && !remarks.iter().any(is_amount_unknown)
        && !observation.iter().any(|group| reports_precipitation(group))
}

impl Metar {
    fn decode(heading: &[&[u8]], groups: &[&[u8]]) -> Self {
        let remarks_index = groups.iter().position(|group| group.starts_with(b"RMK"));
        let body = &groups[..remarks_index.unwrap_or(groups.len())];
        let mut values = Values::default();

        // The temperature and the pressure end the observation. What follows them is a trend or a
        // remark, even if its keyword is missing or misspelt.
        let pressure_index = body.iter().position(|group| is_pressure(group));
        let temperature_limit = pressure_index.map_or(body.len(), |index| index + 2);
        let temperature_index = (body.iter().take(temperature_limit))
            .position(|group| groups::decode_temperatures(group, &mut values).is_some());
        let trend_index = body.iter().position(|group| starts_trend(group)).unwrap_or(body.len());
        let end = pressure_index.or(temperature_index).unwrap_or(body.len()).min(trend_index);
        let observation = &body[..end];

        let mut previous: &[u8] = &[];
        for &group in observation {
            if values[Wind].is_none() {
                groups::decode_wind(group, &mut values);
            }
            groups::decode_visibility(previous, group, &mut values)
                .or_else(|| groups::decode_cloud(group, &mut values));
            values.phenomena.0 |= phenomena(group).0;
            previous = group;
        }
        for group in &body[end..] {
            groups::decode_altimeter(group, &mut values);
        }
        let remarks = &groups[if trend_index < body.len() { body.len() } else { end }..];
        for group in remarks {
            groups::decode_remark(group, &mut values);
        }
        if values[Precipitation].is_none() && implies_dry_hour(observation, remarks) {
            values[Precipitation] = Some(0.0);
        }
        let revision = heading.iter().filter_map(|group| parse_revision(group)).max();
        let revision = revision.unwrap_or_else(|| groups.contains(&&b"COR"[..]).into());
        Self { origin: None, revision, values }
    }
}
