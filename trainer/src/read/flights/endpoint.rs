//! What a row says about its departure or its arrival: the scheduled time, the actual time and
//! the delay. The three are redundant, which exposes placeholders and wrong delays.

use super::Row;
use super::layouts::FlightField;
use super::time_parser::PLACEHOLDER_TIME;
use crate::read::evidence::Property;
use crate::read::moment::{DAY, Moment};
use crate::read::report::{Outcome, Reason};
use offblock_airport::Minutes;

const CONTRADICTED_DELAY: Reason =
    Reason(Outcome::Keep, "a delay that contradicts the scheduled and actual times was not used");

const ZERO: Option<Moment> = Some(Moment::Clock(0));
/// Times are truncated to the minute, and delays are rounded.
const ROUNDING_MINUTES: i32 = 1;
const CLOCK_CHANGE_MINUTES: i32 = 60;
/// The usual bound on how early a flight is.
const EARLY_MINUTES: i32 = 60;
/// The usual bound on the difference between a flight's departure and arrival delays.
const DELAY_DIFFERENCE_MINUTES: i32 = 240;

/// A flight's departure or arrival.
#[derive(Clone, Copy)]
pub struct Endpoint {
    pub scheduled: Option<Moment>,
    pub actual: Option<Moment>,
    /// The field that `actual` comes from.
    pub actual_field: FlightField,
    /// The exact delay.
    pub delay: Option<Minutes>,
    /// Whether a delay floored at zero is zero.
    pub is_not_late: bool,
}

/// `minutes` modulo a day, within half a day of zero.
#[inline]
fn wrap_to_half_day(minutes: i32) -> i32 {
    (minutes + DAY / 2).rem_euclid(DAY) - DAY / 2
}

impl Endpoint {
    /// Whether the row says that the event happened.
    pub fn has_outcome(&self) -> bool {
        self.actual.is_some() || self.delay.is_some() || self.is_not_late
    }

    #[inline]
    pub fn has_zero(&self) -> bool {
        self.scheduled == ZERO || self.actual == ZERO
    }

    /// The actual time minus the scheduled one, which is meaningful only modulo a day.
    #[inline]
    fn subtract_times(&self) -> Option<i32> {
        use Moment::*;
        let get_local_minutes = |moment| match moment {
            Clock(minutes) => Some(minutes),
            Local(at) | Day(at) => Some(at.0),
            Instant(_) => None,
        };
        match (self.actual?, self.scheduled?) {
            (Instant(actual), Instant(scheduled)) => Some((actual - scheduled).0),
            (actual, scheduled) => Some(get_local_minutes(actual)? - get_local_minutes(scheduled)?),
        }
    }

    /// By how many minutes the delay differs from the times, modulo a day.
    #[inline]
    fn get_delay_error(&self) -> Option<i32> {
        Some(wrap_to_half_day(self.subtract_times()? - self.delay?.0).abs())
    }

    /// The delay modulo a day, unless it depends on a time that may be a placeholder.
    pub fn estimate_delay(&self) -> Option<i32> {
        let difference = self.subtract_times().filter(|_| !self.has_zero());
        difference.or(self.delay.map(|delay| delay.0))
    }

    fn is_slightly_early(&self) -> bool {
        self.subtract_times().is_some_and(|it| (-EARLY_MINUTES..=0).contains(&wrap_to_half_day(it)))
    }

    fn is_far_from(&self, expected_delay: i32) -> bool {
        let difference = self.subtract_times().map(|it| wrap_to_half_day(it - expected_delay));
        difference.is_some_and(|it| it.abs() > DELAY_DIFFERENCE_MINUTES)
    }

    /// Removes a scheduled time of zero that is not midnight. `property` says that the column
    /// has such placeholders, and `other_delay` is the delay at the other endpoint.
    pub fn remove_scheduled_zero(
        &mut self,
        row: &Row,
        property: Property,
        other_delay: Option<i32>,
    ) {
        if self.scheduled != ZERO {
            return;
        }
        let evidence = &row.spelling.evidence;
        let is_floored = self.delay == Some(Minutes(0)) && self.is_slightly_early();
        let is_placeholder = match self.get_delay_error().filter(|_| self.actual != ZERO) {
            Some(..=ROUNDING_MINUTES) => false,
            // A change of the clocks, or a delay floored at zero, would explain these.
            Some(error) if error == CLOCK_CHANGE_MINUTES || is_floored => evidence.has(property),
            Some(_) => {
                evidence.record(property);
                true
            }
            None => other_delay.is_some_and(|it| self.is_far_from(it)) || evidence.has(property),
        };
        if is_placeholder {
            self.scheduled = None;
            row.remark(&PLACEHOLDER_TIME, None);
        }
    }

    /// Removes an actual time of zero that is not midnight, and a delay of zero beside it.
    /// `is_unflown` says that other cells deny the event.
    pub fn remove_actual_zero(&mut self, row: &Row, is_unflown: bool, other_delay: Option<i32>) {
        if self.actual != ZERO {
            return;
        }
        let is_placeholder = match self.delay {
            Some(delay) if delay.0 != 0 => self
                .get_delay_error()
                .is_some_and(|it| it > ROUNDING_MINUTES && it != CLOCK_CHANGE_MINUTES),
            _ if is_unflown => true,
            None if !self.is_not_late => self.is_far_from(other_delay.unwrap_or(0)),
            _ => self.scheduled.is_some() && !self.is_slightly_early(),
        };
        if is_placeholder {
            self.actual = None;
            self.delay = self.delay.filter(|delay| delay.0 != 0);
            self.is_not_late = false;
            row.remark(&PLACEHOLDER_TIME, Some(self.actual_field));
        }
    }

    /// Removes a delay that contradicts the times, as one in another unit or one floored at zero
    /// does. `is_near_clock_change` is called only if the error is an hour.
    #[inline(always)]
    pub fn remove_wrong_delay(&mut self, row: &Row, is_near_clock_change: impl FnOnce() -> bool) {
        let (Some(delay), Some(error)) = (self.delay, self.get_delay_error()) else { return };
        // Subtracting clock times across midnight makes a late flight almost a day early.
        let is_wrapped = delay.0 < -DAY / 2;
        let is_contradicted =
            error > ROUNDING_MINUTES && !(error == CLOCK_CHANGE_MINUTES && is_near_clock_change());
        if is_contradicted || (is_wrapped && matches!(self.actual, Some(Moment::Clock(_)))) {
            row.remark(&CONTRADICTED_DELAY, Some(self.actual_field));
        }
        if is_contradicted || is_wrapped {
            self.delay = None;
        }
    }
}
