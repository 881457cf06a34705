//! Telling a kiosk what happened: a function for each kind of event.

use crate::foreign::{self, given, time};
use crate::kiosk::started;
use crate::status::{Fault, Report, call};
use crate::{offblock_error, offblock_kiosk, offblock_status};
use core::ffi::c_char;
use core::mem::MaybeUninit;
use offblock_airport::{Event, FlightId, Minutes, News, Period, Phenomena, Tail, Weather};

/// What names one flight on one day: all five fields together. The codes are IATA's, as strings.
#[repr(C)]
pub struct offblock_flight {
    /// Who operates it, such as "B6".
    pub carrier: [c_char; 4],
    /// Its number, or 0 if it has none.
    pub number: u16,
    /// Where it leaves from, such as "JFK".
    pub origin: [c_char; 4],
    /// Where it is scheduled to go.
    pub dest: [c_char; 4],
    /// When it is scheduled to leave its stand.
    pub scheduled_departure: i64,
}

#[inline]
pub(crate) fn flight_id(flight: Option<&offblock_flight>) -> Result<FlightId, Fault> {
    let flight = given("flight", flight)?;
    let code = |name, field: [c_char; 4]| {
        let bytes = field.map(|byte| byte.to_ne_bytes()[0]);
        foreign::code(name, bytes.split(|&byte| byte == 0).next().unwrap_or_default())
    };
    Ok(FlightId {
        carrier: code("flight.carrier", flight.carrier)?,
        number: flight.number,
        origin: code("flight.origin", flight.origin)?,
        dest: code("flight.dest", flight.dest)?,
        scheduled_departure: time("flight.scheduled_departure", flight.scheduled_departure)?,
    })
}

/// An event that is refused changes nothing, not even the clock.
fn push(
    kiosk: Option<&mut offblock_kiosk>,
    at: i64,
    error: Report,
    news: impl FnOnce() -> Result<News, Fault>,
) -> offblock_status {
    call(error, || {
        started(kiosk)?.push(&Event { at: time("at", at)?, news: news()? });
        Ok(())
    })
}

/// Time has passed. Every event moves the kiosk's clock forward to its `at`, and none moves it
/// back; push this one each minute.
#[unsafe(no_mangle)]
pub extern "C" fn offblock_push_tick(
    kiosk: Option<&mut offblock_kiosk>,
    at: i64,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    push(kiosk, at, error, || Ok(News::Tick))
}

/// A flight is on the schedule. Push it 24 hours ahead, as in training. `arrival` is the scheduled
/// one, or 0; `tail` is the aircraft's registration, or null. Said again, it updates both.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offblock_push_schedule(
    kiosk: Option<&mut offblock_kiosk>,
    at: i64,
    flight: Option<&offblock_flight>,
    arrival: i64,
    tail: *const c_char,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    push(kiosk, at, error, || {
        // SAFETY: it is the caller's string.
        let tail = unsafe { foreign::text(tail) }.map_or(Tail::UNKNOWN, Tail::new);
        let arrival = (arrival != 0).then(|| time("arrival", arrival)).transpose()?;
        Ok(News::Scheduled { flight: flight_id(flight)?, arrival, tail })
    })
}

/// A flight left its stand.
#[unsafe(no_mangle)]
pub extern "C" fn offblock_push_off_block(
    kiosk: Option<&mut offblock_kiosk>,
    at: i64,
    flight: Option<&offblock_flight>,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    push(kiosk, at, error, || flight_id(flight).map(News::OffBlock))
}

/// A flight reached its stand at the destination.
#[unsafe(no_mangle)]
pub extern "C" fn offblock_push_on_block(
    kiosk: Option<&mut offblock_kiosk>,
    at: i64,
    flight: Option<&offblock_flight>,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    push(kiosk, at, error, || flight_id(flight).map(News::OnBlock))
}

/// A flight was cancelled.
#[unsafe(no_mangle)]
pub extern "C" fn offblock_push_cancellation(
    kiosk: Option<&mut offblock_kiosk>,
    at: i64,
    flight: Option<&offblock_flight>,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    push(kiosk, at, error, || flight_id(flight).map(News::Cancelled))
}

/// A flight went to another airport.
#[unsafe(no_mangle)]
pub extern "C" fn offblock_push_diversion(
    kiosk: Option<&mut offblock_kiosk>,
    at: i64,
    flight: Option<&offblock_flight>,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    push(kiosk, at, error, || flight_id(flight).map(News::Diverted))
}

/// Another aircraft will fly a flight. `tail` is its registration, or empty if that is not known.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offblock_push_aircraft_change(
    kiosk: Option<&mut offblock_kiosk>,
    at: i64,
    flight: Option<&offblock_flight>,
    tail: *const c_char,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    push(kiosk, at, error, || {
        // SAFETY: it is the caller's string.
        let tail = given("tail", unsafe { foreign::text(tail) })?;
        Ok(News::AircraftChanged(flight_id(flight)?, Tail::new(tail)))
    })
}

/// The airline expects a flight to leave its stand at `departure`.
#[unsafe(no_mangle)]
pub extern "C" fn offblock_push_estimate(
    kiosk: Option<&mut offblock_kiosk>,
    at: i64,
    flight: Option<&offblock_flight>,
    departure: i64,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    push(kiosk, at, error, || {
        Ok(News::Estimated(flight_id(flight)?, time("departure", departure)?))
    })
}

/// Present weather: rain or drizzle.
pub const OFFBLOCK_RAIN: u32 = 1;
/// Present weather: fog.
pub const OFFBLOCK_FOG: u32 = 2;
/// Present weather: snow, ice pellets or hail.
pub const OFFBLOCK_SNOW: u32 = 4;
/// Present weather: freezing rain, drizzle or fog.
pub const OFFBLOCK_FREEZING: u32 = 8;
/// Present weather: a thunderstorm, at the airport or near it.
pub const OFFBLOCK_THUNDER: u32 = 16;

// cbindgen needs the numbers themselves.
const _: () = assert!(
    OFFBLOCK_RAIN == Phenomena::RAIN.0
        && OFFBLOCK_FOG == Phenomena::FOG.0
        && OFFBLOCK_SNOW == Phenomena::SNOW.0
        && OFFBLOCK_FREEZING == Phenomena::FREEZING.0
        && OFFBLOCK_THUNDER == Phenomena::THUNDER.0
);

/// One weather report. A missing reading is NAN, not 0: start from `OFFBLOCK_NO_WEATHER`.
#[repr(C)]
pub struct offblock_weather {
    /// Air temperature.
    pub temperature_c: f32,
    /// Dew point.
    pub dew_point_c: f32,
    /// Relative humidity.
    pub humidity_pct: f32,
    /// Where the wind comes from, in degrees true.
    pub wind_from_deg: f32,
    /// Mean wind speed.
    pub wind_kt: f32,
    /// Gust speed.
    pub gust_kt: f32,
    /// Horizontal visibility.
    pub visibility_m: f32,
    /// Pressure at sea level.
    pub pressure_hpa: f32,
    /// Precipitation in the last hour.
    pub precipitation_mm: f32,
    /// Height of the lowest broken or overcast layer.
    pub ceiling_ft: f32,
    /// Any of `OFFBLOCK_RAIN` to `OFFBLOCK_THUNDER`, joined with `|`.
    pub phenomena: u32,
}

fn report(weather: &offblock_weather) -> Result<Weather, Fault> {
    let report = Weather {
        temperature_c: weather.temperature_c,
        dew_point_c: weather.dew_point_c,
        humidity_pct: weather.humidity_pct,
        wind_from_deg: weather.wind_from_deg,
        wind_kt: weather.wind_kt,
        gust_kt: weather.gust_kt,
        visibility_m: weather.visibility_m,
        pressure_hpa: weather.pressure_hpa,
        precipitation_mm: weather.precipitation_mm,
        ceiling_ft: weather.ceiling_ft,
        phenomena: Phenomena(weather.phenomena),
    };
    let [readings @ .., _]: [f32; 11] = bytemuck::must_cast(report);
    if readings.iter().any(|reading| reading.is_infinite()) {
        Err(Fault::Argument("weather", "has an infinite reading: give NAN for a missing one"))
    } else if weather.phenomena >= 2 * OFFBLOCK_THUNDER {
        Err(Fault::Argument("weather.phenomena", "has a bit that names no kind of weather"))
    } else {
        Ok(report)
    }
}

/// An airport's weather report, observed `at`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offblock_push_weather(
    kiosk: Option<&mut offblock_kiosk>,
    at: i64,
    airport: *const c_char,
    weather: Option<&offblock_weather>,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    push(kiosk, at, error, || {
        // SAFETY: it is the caller's string.
        let airport = unsafe { foreign::airport(airport)? };
        Ok(News::Weather(airport, report(given("weather", weather)?)?))
    })
}

/// An airport's total, such as its delayed departures, for the 60 or 1440 `minutes` from `start`.
/// Totals give an airport model its history at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offblock_push_total(
    kiosk: Option<&mut offblock_kiosk>,
    at: i64,
    airport: *const c_char,
    start: i64,
    minutes: i32,
    value: f32,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    push(kiosk, at, error, || {
        // SAFETY: it is the caller's string.
        let (airport, length) = (unsafe { foreign::airport(airport)? }, Minutes(minutes));
        Period::lasting(length).ok_or(Fault::Argument("minutes", "is neither 60 nor 1440"))?;
        if !value.is_finite() {
            return Err(Fault::Argument("value", "is not finite: leave out a missing total"));
        }
        Ok(News::Total { airport, start: time("start", start)?, length, value })
    })
}
