//! A report's values on their way to a [`Weather`]: which are possible, how they are rounded, and
//! the codes of present weather and cloud.

use super::layouts::WeatherField::{self, *};
use crate::read::cell::is_one_of;
use crate::read::report::{Outcome, Reason};
use offblock_airport::{Phenomena, Weather};
use std::ops::{Index, IndexMut};

pub const IMPOSSIBLE: Reason =
    Reason(Outcome::Keep, "an impossible or unreadable reading was left empty");

/// Each reading, the least and the most that it can be, and the steps that a unit is rounded to.
/// The limits lie a little beyond the world's records.
pub const READINGS: [(WeatherField, f64, f64, f64); 11] = [
    (Temperature, -90.0, 60.0, 100.0),
    (DewPoint, -100.0, 40.0, 100.0),
    (Humidity, 0.0, 100.0, 100.0),
    (WindFrom, 0.0, 360.0, 1.0),
    (Wind, 0.0, 200.0, 100.0),
    (Gust, 0.0, 250.0, 100.0),
    (Visibility, 0.0, 200_000.0, 1.0),
    (Pressure, 850.0, 1090.0, 100.0),
    (Precipitation, 0.0, 400.0, 100.0),
    (Ceiling, 0.0, 60_000.0, 1.0),
    (Altimeter, 850.0, 1090.0, 100.0),
];

/// The readings of one report in our units, by field.
#[derive(Clone, Copy, Debug, Default)]
pub struct Values {
    readings: [Option<f64>; READINGS.len()],
    pub phenomena: Phenomena,
}

impl Index<WeatherField> for Values {
    type Output = Option<f64>;
    fn index(&self, field: WeatherField) -> &Option<f64> {
        &self.readings[field as usize]
    }
}

impl IndexMut<WeatherField> for Values {
    fn index_mut(&mut self, field: WeatherField) -> &mut Option<f64> {
        &mut self.readings[field as usize]
    }
}

impl Values {
    /// Takes from `other` what is missing here.
    pub fn fill(&mut self, other: &Self) {
        for (field, ..) in READINGS {
            self[field] = self[field].or(other[field]);
        }
        self.phenomena.0 |= other.phenomena.0;
    }

    /// Takes a cloud layer into account: the ceiling is the lowest that covers most of the sky.
    pub fn add_layer(&mut self, cover: &[u8], base_ft: f64) {
        // NOAA appends the oktas: `BKN:07`.
        let cover = cover.split(|&byte| byte == b':').next().unwrap_or_default();
        if is_one_of(cover, &["BKN", "OVC", "VV"]) {
            self[Ceiling] = Some(self[Ceiling].map_or(base_ft, |lowest| lowest.min(base_ft)));
        }
    }

    /// The weather, and the first field that was impossible. Readings are rounded to few enough
    /// digits that their printed form reads back as the same bits.
    pub fn finish(mut self, derives_humidity: bool) -> (Weather, Option<WeatherField>) {
        let mut impossible = None;
        for (field, least, most, _) in READINGS {
            if self[field].take_if(|value| !(least..=most).contains(value)).is_some() {
                impossible = impossible.or(Some(field));
            }
        }
        self[Pressure] = self[Pressure].or(self[Altimeter]);
        // A calm has no direction; reports write it as zero, and north as 360.
        if self[Wind] == Some(0.0) {
            self[WindFrom].take_if(|degrees| *degrees == 0.0);
        }
        if let (true, Some(air), Some(dew)) = (derives_humidity, self[Temperature], self[DewPoint])
        {
            // The Magnus formula, with the constants of Alduchov and Eskridge.
            let vapour = |celsius: f64| (17.625 * celsius / (243.04 + celsius)).exp();
            self[Humidity] = Some((100.0 * vapour(dew) / vapour(air)).min(100.0).round());
        }
        let mut weather = Weather { phenomena: self.phenomena, ..Weather::MISSING };
        let slots: &mut [f32] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut weather));
        for (slot, (field, _, _, steps)) in slots[..COUNT].iter_mut().zip(READINGS) {
            // Adding zero turns -0 into 0.
            *slot = self[field].map_or(f32::NAN, |it| ((it * steps).round() / steps + 0.0) as f32);
        }
        (weather, impossible)
    }
}

/// How many readings a [`Weather`] starts with, in the order of [`READINGS`].
const COUNT: usize = 10;

/// The readings of `weather`, in the order of our own layout's columns.
pub fn readings(weather: &Weather) -> &[f32] {
    &bytemuck::cast_slice(std::slice::from_ref(weather))[..COUNT]
}

/// The METAR codes of each kind of weather. We write the first.
const KINDS: [(Phenomena, &[&str]); 5] = [
    (Phenomena::THUNDER, &["TS"]),
    (Phenomena::FREEZING, &["FZ"]),
    (Phenomena::RAIN, &["RA", "DZ"]),
    // Ice pellets were `PE` until November 1998.
    (Phenomena::SNOW, &["SN", "SG", "PL", "PE", "GR", "GS"]),
    (Phenomena::FOG, &["FG"]),
];

/// The kinds of weather that a group such as `-FZRA` or `VCTS` reports; none if it is another word.
pub fn phenomena(group: &[u8]) -> Phenomena {
    const OTHER_CODES: &[&str] = &[
        "VC", "MI", "PR", "BC", "DR", "BL", "SH", "IC", "UP", "BR", "FU", "VA", "DU", "SA", "HZ",
        "PY", "PO", "SQ", "FC", "SS", "DS",
    ];
    let group = group.strip_prefix(b"-").or(group.strip_prefix(b"+")).unwrap_or(group);
    let mut found = 0;
    for code in group.chunks(2) {
        match KINDS.iter().find(|(_, codes)| is_one_of(code, codes)) {
            Some((kind, _)) => found |= kind.0,
            None if is_one_of(code, OTHER_CODES) => {}
            None => return Phenomena::default(),
        }
    }
    // Of what is only in the vicinity, thunder alone stops work on the apron.
    let is_nearby = group.get(..2).is_some_and(|start| is_one_of(start, &["VC"]));
    Phenomena(if is_nearby { found & Phenomena::THUNDER.0 } else { found })
}

/// `phenomena` as METAR codes, such as `TS RA`.
pub fn present_weather(phenomena: Phenomena) -> String {
    let present = KINDS.iter().filter(|(kind, _)| phenomena.0 & kind.0 != 0);
    present.map(|(_, codes)| codes[0]).collect::<Vec<_>>().join(" ")
}
