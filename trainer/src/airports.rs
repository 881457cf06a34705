//! The world's airports: their IATA and ICAO codes, cities and time zones.
//! The tables, of current and of former codes, come from `airportsdata` (MIT); see `data/airports.LICENSE`.

use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use offblock_airport::Code;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

/// An airport that a user adds, or corrects.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Added {
    /// Its time zone, such as `Europe/Oslo`.
    pub zone: String,
    /// Its city.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub city: Option<String>,
    /// Its other names in files: an ICAO code, a weather station's id, a BTS airport id.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
}

#[derive(Clone, Debug)]
struct Airport {
    zone: Cow<'static, str>,
    city: Cow<'static, str>,
}

/// Airports by code.
#[derive(Clone, Debug)]
pub struct Airports {
    by_code: Arc<HashMap<Code, Airport>>,
    by_alias: Arc<HashMap<Alias, Code>>,
}

/// A name in upper case, padded with zeros, so that a look-up allocates nothing.
type Alias = [u8; 16];

fn alias(name: &[u8]) -> Option<Alias> {
    let mut alias = Alias::default();
    alias.get_mut(..name.len())?.copy_from_slice(name);
    alias.make_ascii_uppercase();
    (!name.is_empty()).then_some(alias)
}

impl Airports {
    /// Every airport that has an IATA code.
    pub fn builtin() -> Self {
        static BUILTIN: LazyLock<Airports> = LazyLock::new(Airports::parse_builtin);
        BUILTIN.clone()
    }

    fn parse_builtin() -> Self {
        let (mut by_code, mut by_alias) = (HashMap::new(), HashMap::new());
        // A current code or ICAO code replaces the same former one.
        let tables =
            [include_str!("../data/former_airports.tsv"), include_str!("../data/airports.tsv")];
        for line in tables.into_iter().flat_map(str::lines) {
            let mut cells = line.split('\t');
            let [iata, icao, zone, city] = [(); 4].map(|()| cells.next().unwrap_or_default());
            if let Some(code) = Code::new(iata) {
                by_code.insert(code, Airport { zone: zone.into(), city: city.into() });
                by_alias.extend(alias(icao.as_bytes()).map(|icao| (icao, code)));
            }
        }
        Self { by_code: by_code.into(), by_alias: by_alias.into() }
    }

    /// Adds an airport, or corrects the one that has this code.
    pub fn add(&mut self, name: &str, added: &Added) -> Result<()> {
        let code = Code::new(name).filter(|_| name.len() == 3).with_context(|| {
            format!("airport `{name}` needs a code of three characters; list others in `aliases`")
        })?;
        ensure!(
            TimeZone::get(&added.zone).is_ok(),
            "airport {code}: `{}` is not a time zone; use a name such as Europe/Oslo",
            added.zone
        );
        let city = added.city.as_deref().or(self.city(code)).unwrap_or_default().to_owned();
        let airport = Airport { zone: added.zone.clone().into(), city: city.into() };
        Arc::make_mut(&mut self.by_code).insert(code, airport);
        for name in &added.aliases {
            let alias = alias(name.as_bytes()).filter(|_| name.len() > 3).with_context(|| {
                format!("airport {code}: the alias `{name}` must have 4 to 16 characters")
            })?;
            Arc::make_mut(&mut self.by_alias).insert(alias, code);
        }
        Ok(())
    }

    /// The code of the airport named by an IATA code, an ICAO code or an alias, in either letter
    /// case. Any three letters or digits are taken as an IATA code, listed or not.
    #[inline]
    pub fn find(&self, name: impl AsRef<[u8]>) -> Option<Code> {
        match name.as_ref() {
            iata @ [_, _, _] => Code::new(iata),
            other => self.by_alias.get(&alias(other)?).copied(),
        }
    }

    /// The listed airport whose code is part of `label`, as in `Mumbai (BOM)`, `BOM - Mumbai` or
    /// `London [LHR/EGLL]`.
    #[cold]
    pub fn find_in_label(&self, label: &[u8]) -> Option<Code> {
        let label = str::from_utf8(label).ok()?;
        let find_listed = |name: &str| self.find(name).filter(|it| self.by_code.contains_key(it));
        let find_upper_case =
            |name: &str| find_listed(name).filter(|_| !name.contains(char::is_lowercase));
        if let Some(code) = label.strip_suffix('.').and_then(find_upper_case) {
            return Some(code);
        }
        let bracketed = label.rsplit_once(['(', '[']).and_then(|(_, it)| it.split_once([')', ']']));
        let bracketed = bracketed.and_then(|(inner, _)| inner.split(['/', ',']).next());
        let bracketed = bracketed.map(str::trim);
        let separated =
            [" - ", " – ", " (", ": "].into_iter().filter_map(|it| label.split_once(it));
        // A name in lower case may be a city, such as Goa, so it comes last.
        let mut outer = separated.map(|(first, last)| [first, last].map(find_upper_case));
        let outer = outer.find_map(|codes| match codes {
            [Some(code), None] | [None, Some(code)] => Some(code),
            _ => None,
        });
        bracketed.and_then(find_upper_case).or(outer).or_else(|| find_listed(bracketed?))
    }

    /// The airport's time zone.
    pub fn zone(&self, airport: Code) -> Option<TimeZone> {
        TimeZone::get(&self.by_code.get(&airport)?.zone).ok()
    }

    /// The city that the airport serves.
    pub fn city(&self, airport: Code) -> Option<&str> {
        Some(&*self.by_code.get(&airport)?.city).filter(|city| !city.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_airport_has_a_known_zone() {
        let airports = Airports::builtin();
        assert!(airports.by_code.len() > 7000);
        for &code in airports.by_code.keys() {
            assert!(airports.zone(code).is_some(), "{code}");
        }
    }

    #[test]
    fn either_code_finds_an_airport() {
        let airports = Airports::builtin();
        let seattle = airports.find("ksea").unwrap();
        assert_eq!(Some(seattle), airports.find("SEA"));
        assert_eq!(airports.city(seattle), Some("Seattle"));
        assert_eq!(airports.zone(seattle).unwrap().iana_name(), Some("America/Los_Angeles"));
        assert_eq!(airports.find("14747"), None);
    }
}
