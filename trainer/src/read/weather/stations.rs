//! Maps the identifiers of weather stations to airports.
//! The table comes from `airportsdata` and NOAA; see `data/stations.LICENSE`.

use crate::airports::Airports;
use crate::read::report::{Outcome, Reason};
use crate::read::row::UNKNOWN_AIRPORT;
use offblock_airport::Code;
use std::collections::HashMap;
use std::sync::LazyLock;

/// Downloads cover whole regions, most of whose stations have no airline service.
pub const OTHER_STATION: Reason = Reason(Outcome::PassOver, UNKNOWN_AIRPORT.1);

/// ICAO codes by WBAN number, and by those FAA identifiers that are not the station's IATA code.
static ICAO_CODES: LazyLock<HashMap<&[u8], &str>> = LazyLock::new(|| {
    let lines = include_str!("../../../data/stations.tsv").lines();
    lines.filter_map(|line| line.split_once('\t')).map(|(id, icao)| (id.as_bytes(), icao)).collect()
});

/// Whether `id` has the form of an ICAO location indicator.
pub fn is_icao_code(id: &[u8]) -> bool {
    id.len() == 4 && id[0].is_ascii_alphabetic() && id.iter().all(u8::is_ascii_alphanumeric)
}

/// The airport of the station `id`, in a source that uses FAA identifiers, ICAO codes or NOAA's
/// station numbers. The FAA's `SAW` is Marquette (IATA `MQT`), and IATA's `SAW` is Istanbul.
pub fn find_airport(id: &[u8], airports: &Airports) -> Result<Code, &'static Reason> {
    let id = id.to_ascii_uppercase();
    let find_listed = |key: &[u8]| ICAO_CODES.get(key).map(|icao| airports.find(icao));
    let airport = if id.len() == 3 {
        find_listed(&id)
            .unwrap_or_else(|| airports.find(&id).filter(|&code| airports.zone(code).is_some()))
    } else if let Some(airport) = airports.find(&id) {
        Some(airport)
    } else if let Some(wban) = extract_wban_number(&id) {
        find_listed(wban).ok_or(&UNKNOWN_AIRPORT)?
    } else {
        airports.find(extract_icao_code(&id).ok_or(&UNKNOWN_AIRPORT)?)
    };
    airport.ok_or(&OTHER_STATION)
}

/// The WBAN number in `72509014739`, `725090-14739`, `USW00014739` or `WBAN:14739`.
fn extract_wban_number(id: &[u8]) -> Option<&[u8]> {
    let (prefix, wban) = id.split_last_chunk::<5>()?;
    let usaf_number = prefix.strip_suffix(b"-").unwrap_or(prefix);
    let has_usaf_number = usaf_number.len() == 6 && usaf_number[1..].iter().all(u8::is_ascii_digit);
    let has_label = matches!(prefix, b"WBAN:" | [_, _, b'W', b'0', b'0', b'0']);
    (has_usaf_number || has_label).then_some(wban)
}

/// The ICAO code in `EGLL`, or in GHCNh's `UKI0000EGLL` and `ICAO-EGLL`.
fn extract_icao_code(id: &[u8]) -> Option<&[u8]> {
    let (prefix, icao) = id.split_last_chunk::<4>()?;
    let has_label = matches!(prefix, b"" | b"ICAO-" | [_, _, b'I', b'0', b'0', b'0', b'0']);
    (has_label && is_icao_code(icao)).then_some(icao)
}
