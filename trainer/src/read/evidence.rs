//! Properties of a file that one cell proves and other cells depend on. A file is read again if
//! a property is proved after a cell was parsed without it, so the order of rows does not matter.

use std::cell::Cell;

/// A property of how one file writes times.
#[derive(Clone, Copy)]
pub enum Property {
    /// Clock times are written as `14.35`, so `16` is 16:00 and `0.10` is 00:10.
    DottedClocks,
    /// `hhmm` is written with decimals, as in `905.00`, so `16.00` is 00:16.
    DecimalHhmm,
    /// Every timestamp has one date that is not the flight's.
    PlaceholderDate,
    /// The flight's date was copied onto a time that falls on another day.
    CopiedDates,
    /// Some timestamp has no UTC offset, or one other than zero.
    NonUtcTimestamps,
    /// Some scheduled arrival has another date than its scheduled departure.
    DistinctScheduledDates,
    /// Some actual time has another date than its scheduled departure.
    DistinctActualDates,
    /// Zero stands for a missing scheduled departure.
    ZeroScheduledDepartures,
    /// Zero stands for a missing scheduled arrival.
    ZeroScheduledArrivals,
    /// The scheduled departure column has local timestamps.
    LocalScheduledDepartures,
    /// The actual departure column has local timestamps.
    LocalActualDepartures,
    /// The scheduled arrival column has local timestamps.
    LocalScheduledArrivals,
    /// The actual arrival column has local timestamps.
    LocalActualArrivals,
    /// An estimate column has local timestamps.
    LocalEstimates,
}

/// The properties that an earlier pass over a file proved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Properties(u32);

/// The properties proved so far, and those assumed to be absent.
#[derive(Default)]
pub struct Evidence {
    proved: Cell<u32>,
    assumed_absent: Cell<u32>,
}

impl Evidence {
    pub fn new(known: Properties) -> Self {
        Self { proved: Cell::new(known.0), assumed_absent: Cell::new(0) }
    }

    #[inline]
    pub fn record(&self, property: Property) {
        self.proved.update(|bits| bits | (1 << property as u32));
    }

    /// Whether the cells read so far prove `property`.
    #[inline]
    pub fn is_recorded(&self, property: Property) -> bool {
        self.proved.get() & (1 << property as u32) != 0
    }

    /// Whether the file has `property`. If a later cell disproves `false`, the file is read again.
    #[inline]
    pub fn has(&self, property: Property) -> bool {
        let is_recorded = self.is_recorded(property);
        self.assumed_absent.update(|bits| bits | (u32::from(!is_recorded) << property as u32));
        is_recorded
    }

    /// The properties to read the file again with, if one was wrongly assumed to be absent.
    pub fn get_correction(&self) -> Option<Properties> {
        let proved = self.proved.get();
        (proved & self.assumed_absent.get() != 0).then_some(Properties(proved))
    }
}
