//! Checks the zone that the user gives against the UTC offsets in the files, so that the option
//! is neither ignored nor applied to real UTC times.

use anyhow::{Result, ensure};

/// How the text of an instant marks its zone.
pub enum UtcMarker {
    /// `+00:00`, which some publishers append to local times.
    ZeroOffset,
    /// `Z`, `UTC` or `GMT`.
    Name,
    /// An offset other than zero.
    OtherOffset,
    /// Unix time, or the form that `ingest` prints.
    Authoritative,
}

impl UtcMarker {
    pub fn parse(text: &[u8]) -> Self {
        let ends_with = |suffixes: &[&str]| suffixes.iter().any(|it| text.ends_with(it.as_bytes()));
        if !text.contains(&b':') || (text.len() == "2024-01-01T00:00Z".len() && ends_with(&["Z"])) {
            Self::Authoritative
        } else if ends_with(&["+00:00", "-00:00", "+0000", "+00"]) {
            Self::ZeroOffset
        } else if ends_with(&["Z", "z", "UTC", "GMT"]) {
            Self::Name
        } else {
            Self::OtherOffset
        }
    }
}

/// The forms of timestamp in the files of one run.
#[derive(Default)]
pub struct ZoneUsage {
    /// Some timestamp has no offset.
    pub has_local_times: bool,
    /// Some timestamp has an offset other than zero.
    pub has_other_offsets: bool,
    /// The user's zone replaced an offset of zero.
    pub has_overridden_offsets: bool,
    /// Some timestamp names UTC, and the user's zone differs from UTC.
    pub has_utc_names: bool,
}

impl ZoneUsage {
    pub fn merge(&mut self, other: &Self) {
        self.has_local_times |= other.has_local_times;
        self.has_other_offsets |= other.has_other_offsets;
        self.has_overridden_offsets |= other.has_overridden_offsets;
        self.has_utc_names |= other.has_utc_names;
    }

    /// Fails if it is ambiguous which timestamps the user's zone applies to.
    pub fn validate(&self) -> Result<()> {
        ensure!(
            !(self.has_overridden_offsets && self.has_local_times),
            "some flight files have times without a UTC offset and others have +00:00, so it is \
             ambiguous which of them --flight-zone (or the recipe's zone) applies to; convert each \
             kind with `offblock ingest`, and give the results"
        );
        ensure!(
            !self.has_utc_names || self.has_local_times || self.has_other_offsets,
            "the flight times are marked as UTC, but --flight-zone (or the recipe's zone) gives \
             another zone. If they are in UTC, omit the zone. If they are not, make the marker \
             literal text in a --recipe: [data.flights] time_format = \"%Y-%m-%dT%H:%M:%SZ\""
        );
        Ok(())
    }
}
