//! Asking a kiosk for a flight's or an airport's forecast.

use crate::events::flight_id;
use crate::foreign::{self, given};
use crate::kiosk::started;
use crate::status::call;
use crate::{offblock_error, offblock_flight, offblock_kiosk, offblock_status};
use core::ffi::c_char;
use core::mem::MaybeUninit;
use offblock_airport::{Caution, Forecast, Reason, Task};
use {offblock_caution::*, offblock_reason::*, offblock_task::*};

/// What a model forecasts, and so what a forecast's values are. Delays are minutes.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum offblock_task {
    /// It takes only feature rows, as an imported model does.
    OFFBLOCK_TASK_ROWS = 0,
    /// A flight's five values, from `OFFBLOCK_DEPARTURE_P10` to `OFFBLOCK_ARRIVAL_P50`.
    OFFBLOCK_TASK_GATE,
    /// A flight's arrival delay.
    OFFBLOCK_TASK_ARRIVAL_DELAY,
    /// An airport's total for the hour.
    OFFBLOCK_TASK_NEXT_HOUR,
    /// An airport's totals for five days.
    OFFBLOCK_TASK_NEXT_DAYS,
    /// The chances of a flight's five levels of arrival delay.
    OFFBLOCK_TASK_LEVELS,
}

impl From<Task> for offblock_task {
    fn from(task: Task) -> Self {
        match task {
            Task::Gate => OFFBLOCK_TASK_GATE,
            Task::ArrivalDelay => OFFBLOCK_TASK_ARRIVAL_DELAY,
            Task::NextHour => OFFBLOCK_TASK_NEXT_HOUR,
            Task::NextDays => OFFBLOCK_TASK_NEXT_DAYS,
            Task::Levels => OFFBLOCK_TASK_LEVELS,
        }
    }
}

/// In a gate forecast's values: the delay that one flight in ten stays under.
pub const OFFBLOCK_DEPARTURE_P10: usize = 0;
/// The median departure delay.
pub const OFFBLOCK_DEPARTURE_P50: usize = 1;
/// The delay that one flight in ten exceeds.
pub const OFFBLOCK_DEPARTURE_P90: usize = 2;
/// The chance of leaving 15 minutes late or more.
pub const OFFBLOCK_LATE_PROBABILITY: usize = 3;
/// The median arrival delay.
pub const OFFBLOCK_ARRIVAL_P50: usize = 4;

/// Why a forecast deserves less trust than usual.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum offblock_caution {
    /// It does not.
    OFFBLOCK_CAUTION_NONE = 0,
    /// The feed outgrew the model's capacity in the last day.
    OFFBLOCK_CAUTION_MEMORY_FULL,
    /// The airport's latest weather report is two hours old, or there is none.
    OFFBLOCK_CAUTION_OLD_WEATHER,
    /// Over the last days, the schedule has been as near the truth as the model: retrain it.
    OFFBLOCK_CAUTION_NO_BETTER_THAN_SCHEDULE,
}

/// A flight's or an airport's forecast.
#[repr(C)]
pub struct offblock_forecast {
    /// For a flight, when the forecast was made. For an airport, the start of the first period
    /// that it covers; a local date is given as that date's 00:00 UTC.
    pub time: i64,
    /// What is forecast.
    pub task: offblock_task,
    /// How many of the values the task has.
    pub count: u32,
    /// The numbers, with the bits and in the order of `offblock predict`. The rest are 0.
    pub values: [f32; 5],
    /// Why it deserves less trust than usual.
    pub caution: offblock_caution,
    /// Whether the last three hours' events are known. Until then, a display shows no forecast.
    pub is_warm: bool,
}

impl From<Forecast> for offblock_forecast {
    #[inline]
    fn from(forecast: Forecast) -> Self {
        let values: [f32; Forecast::MOST_VALUES] =
            core::array::from_fn(|at| forecast.values().get(at).copied().unwrap_or(0.0));
        Self {
            time: forecast.time.unix(),
            task: forecast.task.into(),
            count: forecast.values().len() as u32,
            values,
            caution: match forecast.caution {
                None => OFFBLOCK_CAUTION_NONE,
                Some(Caution::MemoryFull) => OFFBLOCK_CAUTION_MEMORY_FULL,
                Some(Caution::OldWeather) => OFFBLOCK_CAUTION_OLD_WEATHER,
                Some(Caution::NoBetterThanSchedule) => OFFBLOCK_CAUTION_NO_BETTER_THAN_SCHEDULE,
            },
            is_warm: forecast.is_warm,
        }
    }
}

/// A flight's forecast at the time of the latest event.
#[unsafe(no_mangle)]
pub extern "C" fn offblock_forecast_flight(
    kiosk: Option<&mut offblock_kiosk>,
    flight: Option<&offblock_flight>,
    forecast: Option<&mut MaybeUninit<offblock_forecast>>,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    call(error, || {
        given("forecast", forecast)?.write(started(kiosk)?.flight(&flight_id(flight)?)?.into());
        Ok(())
    })
}

/// An airport's forecast for the present hour, or for five days from today. That of a period's
/// first minute stands until the next period starts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offblock_forecast_airport(
    kiosk: Option<&mut offblock_kiosk>,
    airport: *const c_char,
    forecast: Option<&mut MaybeUninit<offblock_forecast>>,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    call(error, || {
        // SAFETY: it is the caller's string.
        let airport = unsafe { foreign::airport(airport)? };
        given("forecast", forecast)?.write(started(kiosk)?.airport(airport)?.into());
        Ok(())
    })
}

/// What adds most to a flight's forecast delay.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum offblock_reason {
    /// Nothing adds three minutes, or the model is not a gate model.
    OFFBLOCK_REASON_NONE = 0,
    /// The aircraft is late coming in.
    OFFBLOCK_REASON_INBOUND,
    /// Departures from this airport are running late.
    OFFBLOCK_REASON_CONGESTION,
    /// The carrier's flights are running late.
    OFFBLOCK_REASON_CARRIER,
    /// Flights to the destination are running late, or its weather is bad.
    OFFBLOCK_REASON_DESTINATION,
    /// The weather here.
    OFFBLOCK_REASON_WEATHER,
    /// The airline expects a delay.
    OFFBLOCK_REASON_ESTIMATE,
    /// The flight is already past its time.
    OFFBLOCK_REASON_OVERDUE,
    /// This flight, route or time of day is often late.
    OFFBLOCK_REASON_PATTERN,
}

/// The main reason for a flight's forecast delay. This evaluates the model nine times.
#[unsafe(no_mangle)]
pub extern "C" fn offblock_forecast_reason(
    kiosk: Option<&mut offblock_kiosk>,
    flight: Option<&offblock_flight>,
    reason: Option<&mut MaybeUninit<offblock_reason>>,
    error: Option<&mut MaybeUninit<offblock_error>>,
) -> offblock_status {
    call(error, || {
        given("reason", reason)?.write(match started(kiosk)?.reason(&flight_id(flight)?)? {
            None => OFFBLOCK_REASON_NONE,
            Some(Reason::Inbound) => OFFBLOCK_REASON_INBOUND,
            Some(Reason::Congestion) => OFFBLOCK_REASON_CONGESTION,
            Some(Reason::Carrier) => OFFBLOCK_REASON_CARRIER,
            Some(Reason::Destination) => OFFBLOCK_REASON_DESTINATION,
            Some(Reason::Weather) => OFFBLOCK_REASON_WEATHER,
            Some(Reason::Estimate) => OFFBLOCK_REASON_ESTIMATE,
            Some(Reason::Overdue) => OFFBLOCK_REASON_OVERDUE,
            Some(Reason::Pattern) => OFFBLOCK_REASON_PATTERN,
        });
        Ok(())
    })
}
