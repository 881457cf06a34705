//! A flight's four instants, from whatever a row has: instants, local times, clock times under one
//! date, delays, and the scheduled time in the air.

use super::endpoint::Endpoint;
use super::layouts::FlightField::{self, *};
use super::status::StatedStatus;
use super::time_parser::TimeParser;
use super::{Result, Row};
use crate::read::evidence::Property;
use crate::read::moment::{DAY, Moment};
use crate::read::report::{Outcome, Reason};
use crate::read::row::{BAD_TIME, Flaw, UNKNOWN_AIRPORT};
use crate::records::{Estimate, Status};
use offblock_airport::{Code, FlightId, LocalTime, Minutes, Time};

const NO_SCHEDULE: Reason =
    Reason(Outcome::Skip, "no scheduled departure, nor an actual one with its delay");
const UNREADABLE: Reason = Reason(Outcome::Keep, "an unreadable value was worked out from others");
const IMPOSSIBLE: Reason = Reason(Outcome::Keep, "an impossible time was left empty");
const COPIED_DATE: Reason = Reason(
    Outcome::Keep,
    "a time had the scheduled departure's date, and was moved to the day that fits its row",
);
const NO_ARRIVAL_ZONE: Reason = Reason(
    Outcome::Keep,
    "the destination's time zone is not known, so its clock times were not used; \
     add it to a --recipe under [data.airports]",
);
const UNDATED_ESTIMATE: Reason = Reason(
    Outcome::Keep,
    "an estimate was left out, as `estimated_at` does not say when it was given",
);
const FLOORED: Reason =
    Reason(Outcome::Keep, "the only delay given is floored at zero, so early reads as on time");

const HALF_DAY: Minutes = Minutes(DAY / 2);
/// With only a clock time to go by, a departure this early is taken as a very late one.
const EARLIEST: Minutes = Minutes::hours(3);
const LONGEST_NONSTOP_BLOCK: Minutes = Minutes::hours(20);
const POSSIBLE_DELAY: std::ops::Range<i32> = -DAY..14 * DAY;
const POSSIBLE_BLOCK: std::ops::Range<i32> = 1..2 * DAY;

pub struct Times {
    pub scheduled_departure: Time,
    pub actual_departure: Option<Time>,
    pub scheduled_arrival: Option<Time>,
    pub actual_arrival: Option<Time>,
    /// Whether the row says anything of an actual departure or arrival, usable or not.
    pub has_left: bool,
    /// Whether the actual block time is zero, which means that the flight did not arrive.
    pub has_zero_block: bool,
}

#[inline(always)]
fn minutes(row: &Row, field: FlightField) -> Result<Option<Minutes>> {
    // The bound keeps the arithmetic on times far from overflow.
    let rounded = |value: f64| (value + 0.5f64.copysign(value)).clamp(-1e7, 1e7) as i32;
    Ok(row.number(field)?.map(|value| Minutes(rounded(value))))
}

#[inline(always)]
fn parse_block(row: &Row, field: FlightField) -> Option<Minutes> {
    row.or_remark(minutes(row, field).map_err(|it| Flaw(&UNREADABLE, it.1)))
}

/// Reads the times of one table's rows.
pub struct Timetable<'a> {
    pub parser: TimeParser<'a>,
    /// The current row's scheduled departure.
    start: Time,
}

impl<'a> Timetable<'a> {
    pub fn new(parser: TimeParser<'a>) -> Self {
        Self { parser, start: Time::default() }
    }

    #[inline(always)]
    fn read_endpoint(
        &mut self,
        row: &Row,
        (airport, scheduled): (Code, Option<Moment>),
        [actual_field, signed, floored]: [FlightField; 3],
    ) -> Result<Endpoint> {
        let (delay, is_floored) = match minutes(row, signed) {
            Ok(None) => (minutes(row, floored), true),
            signed => (signed, false),
        };
        // Either is enough. The Data Expo has clock times past 2400 beside sound delays.
        let (actual, delay) = match (self.parser.parse_time(row, actual_field, airport), delay) {
            (Err(flaw), Ok(delay @ Some(_))) if flaw.0.0 != Outcome::Stop => {
                row.remark(&UNREADABLE, flaw.1);
                (None, delay)
            }
            (Ok(actual @ Some(_)), Err(flaw)) => {
                row.remark(&UNREADABLE, flaw.1);
                (actual, None)
            }
            (actual, delay) => (actual?, delay?),
        };
        let is_not_late = is_floored && delay == Some(Minutes(0));
        let delay = delay.filter(|_| !is_not_late);
        Ok(Endpoint { scheduled, actual, actual_field, delay, is_not_late })
    }

    /// The scheduled departure, which may be either of two in the hour that is repeated.
    #[inline(always)]
    fn scheduled_departure(
        &mut self,
        row: &Row,
        origin: Code,
        departure: Endpoint,
    ) -> Result<[Time; 2]> {
        let unknown = Flaw(&UNKNOWN_AIRPORT, Some(Origin));
        let (field, moment, delay) = match departure {
            Endpoint { scheduled: Some(at), .. } => (ScheduledDeparture, at, Minutes(0)),
            Endpoint { actual: Some(at), delay: Some(delay), .. } => {
                (departure.actual_field, at, delay)
            }
            _ => return Err(Flaw(&NO_SCHEDULE, None)),
        };
        if !POSSIBLE_DELAY.contains(&delay.0) {
            return Err(Flaw(&NO_SCHEDULE, None));
        }
        let local = match moment {
            Moment::Instant(at) => return Ok([at - delay; 2]),
            Moment::Local(at) => at,
            Moment::Clock(clock) if field == ScheduledDeparture => {
                LocalTime(self.parser.parse_date(row)?.0 + clock)
            }
            // The date is the scheduled departure's, so the actual one may be on another.
            Moment::Clock(clock) => {
                let date = self.parser.parse_date(row)?;
                LocalTime(date.0 + (clock - delay.0).rem_euclid(DAY) + delay.0)
            }
            Moment::Day(_) => return Err(Flaw(&BAD_TIME, Some(field))),
        };
        Ok(self.parser.clocks.instants(origin, local).ok_or(unknown)?.map(|at| at - delay))
    }

    /// The instant of `moment` at `airport`. A clock time falls in the day from `earliest`; in a
    /// repeated hour, the pass nearer to `expected` is taken.
    #[inline(always)]
    fn convert_to_instant(
        &mut self,
        row: &Row,
        moment: Moment,
        airport: Code,
        [earliest, expected]: [Time; 2],
    ) -> Option<Time> {
        let nearest = |instants: [Time; 2]| {
            let key = |at: &Time| (*at < earliest, (*at - expected).0.abs());
            std::cmp::min_by_key(instants[0], instants[1], key)
        };
        let clocks = &mut self.parser.clocks;
        let time = match moment {
            Moment::Instant(at) => Some(at),
            Moment::Local(at) | Moment::Day(at) => clocks.instants(airport, at).map(nearest),
            Moment::Clock(clock) => clocks.next(airport, clock, earliest).map(nearest),
        };
        if time.is_none() {
            row.remark(&NO_ARRIVAL_ZONE, Some(Dest));
        }
        time
    }

    /// Like [`Self::convert_to_instant`], but corrects a date copied from the scheduled departure.
    #[inline(always)]
    fn resolve_time(
        &mut self,
        row: &Row,
        (field, moment): (FlightField, Moment),
        airport: Code,
        window: [Time; 2],
    ) -> Option<Time> {
        let time = self.convert_to_instant(row, moment, airport, window)?;
        if matches!(moment, Moment::Clock(_)) || (0..DAY).contains(&(time - window[0]).0) {
            return Some(time);
        }
        if !self.is_date_copied(row, field, time, window[1]) {
            return Some(time);
        }
        row.remark(&COPIED_DATE, Some(field));
        let shift = -(time - window[0]).0.div_euclid(DAY) * DAY;
        let shifted = match moment {
            Moment::Local(at) => Moment::Local(LocalTime(at.0 + shift)),
            _ => Moment::Instant(time + Minutes(shift)),
        };
        self.convert_to_instant(row, shifted, airport, window)
    }

    /// Whether `time`, which is outside the day that its row suggests, has a copied date.
    #[cold]
    fn is_date_copied(&self, row: &Row, field: FlightField, time: Time, expected: Time) -> bool {
        if !self.parser.has_departure_date(row, field) {
            return false;
        }
        let evidence = &row.spelling.evidence;
        if field != ActualDeparture && time + Minutes::DAY <= self.start + LONGEST_NONSTOP_BLOCK {
            evidence.record(Property::CopiedDates);
        }
        let is_implausible = !(-HALF_DAY.0..DAY - Minutes::HOUR.0).contains(&(time - expected).0);
        // The output of `ingest` must read back unchanged, however implausible.
        let is_utc = row.cell(field).ends_with(b"Z");
        (is_implausible && !is_utc) || evidence.has(Property::CopiedDates)
    }

    /// An actual time. A delay says more than a clock time, which does not say its day.
    #[inline(always)]
    fn actual(
        &mut self,
        row: &Row,
        endpoint: Endpoint,
        (airport, scheduled): (Code, Option<Time>),
        window: [Time; 2],
    ) -> Option<Time> {
        let field = endpoint.actual_field;
        match (endpoint.actual, scheduled.zip(endpoint.delay)) {
            (None | Some(Moment::Clock(_)), Some((scheduled, delay))) => Some(scheduled + delay),
            (Some(moment), Some((scheduled, delay))) => {
                let expected = scheduled + delay;
                let time = self.convert_to_instant(row, moment, airport, [window[0], expected])?;
                let is_copied = (time - expected).0.abs() > HALF_DAY.0
                    && (time < scheduled - HALF_DAY || self.parser.has_departure_date(row, field));
                if is_copied {
                    row.spelling.evidence.record(Property::CopiedDates);
                    row.remark(&COPIED_DATE, Some(field));
                }
                Some(if is_copied { expected } else { time })
            }
            (Some(moment), None) => self.resolve_time(row, (field, moment), airport, window),
            (None, None) => {
                scheduled.filter(|_| endpoint.is_not_late).inspect(|_| row.remark(&FLOORED, None))
            }
        }
    }

    /// The airline's estimate of a flight's departure. It is of use only with the time when it was given.
    pub fn estimate(&mut self, row: &Row, flight: FlightId) -> Result<Option<Estimate>> {
        let scheduled = flight.scheduled_departure;
        let mut time = |field, hours_before| -> Result<_> {
            let window = [scheduled - Minutes::hours(hours_before), scheduled];
            let moment = self.parser.parse_time(row, field, flight.origin)?;
            Ok(moment.and_then(|it| self.convert_to_instant(row, it, flight.origin, window)))
        };
        match (time(EstimatedDeparture, 2)?, time(EstimatedAt, 12)?) {
            (Some(off_block), Some(at)) => Ok(Some(Estimate { at, flight, off_block })),
            (Some(_), None) => Err(Flaw(&UNDATED_ESTIMATE, Some(EstimatedDeparture))),
            (None, _) => Ok(None),
        }
    }

    /// The row's departure and arrival, without placeholders.
    #[inline(always)]
    fn read_endpoints(
        &mut self,
        row: &Row,
        [origin, dest]: [Code; 2],
        status: &StatedStatus,
        has_zero_block: bool,
    ) -> Result<(Endpoint, Endpoint)> {
        let scheduled = self.parser.begin_row(row, origin)?;
        let fields = [ActualDeparture, DepartureDelay, FlooredDepartureDelay];
        let mut departure = self.read_endpoint(row, (origin, scheduled), fields)?;
        let scheduled = self.parser.parse_time(row, ScheduledArrival, dest)?;
        let fields = [ActualArrival, ArrivalDelay, FlooredArrivalDelay];
        let mut arrival = self.read_endpoint(row, (dest, scheduled), fields)?;
        if let Some((field, text)) = status.actual_time {
            let endpoint = if field == ActualDeparture { &mut departure } else { &mut arrival };
            if endpoint.actual.is_none() {
                endpoint.actual = self.parser.parse_status_time(row, text)?;
                endpoint.actual_field = State;
            }
        }
        if departure.has_zero() || arrival.has_zero() {
            let is_unflown = has_zero_block || status.status == Some(Status::Cancelled);
            departure.remove_scheduled_zero(row, Property::ZeroScheduledDepartures, None);
            // A status such as `Dep 00:00` states that the event happened.
            if departure.actual_field != State {
                departure.remove_actual_zero(row, is_unflown, arrival.estimate_delay());
            }
            let delay = departure.estimate_delay();
            arrival.remove_scheduled_zero(row, Property::ZeroScheduledArrivals, delay);
            if arrival.actual_field != State {
                let has_not_left = row.columns.has(ActualDeparture) && !departure.has_outcome();
                arrival.remove_actual_zero(row, is_unflown || has_not_left, delay);
            }
        }
        Ok((departure, arrival))
    }

    pub fn read(&mut self, row: &Row, airports: [Code; 2], status: &StatedStatus) -> Result<Times> {
        let [origin, dest] = airports;
        let actual_block = parse_block(row, ActualBlock);
        let has_zero_block = actual_block == Some(Minutes(0));
        let (mut departure, mut arrival) =
            self.read_endpoints(row, airports, status, has_zero_block)?;
        let [mut start, repeat] = self.scheduled_departure(row, origin, departure)?;
        let clocks = &mut self.parser.clocks;
        departure.remove_wrong_delay(row, || clocks.is_near_change(origin, start));
        arrival.remove_wrong_delay(row, || clocks.is_near_change(dest, start));
        let possible = |time: Option<Time>, from: Time, range: std::ops::Range<i32>, field| {
            let kept = time.filter(|&time| range.contains(&(time - from).0));
            if kept != time {
                row.remark(&IMPOSSIBLE, Some(field));
            }
            kept
        };
        let around = |expected: Time| [expected - HALF_DAY, expected];
        let after = |time: Time| [time + Minutes(1); 2];

        let block = parse_block(row, ScheduledBlock).filter(|it| POSSIBLE_BLOCK.contains(&it.0));
        // The block time gives the same arrival if zero is midnight, and the right one if not.
        let due = arrival.scheduled.filter(|&due| due != Moment::Clock(0) || block.is_none());
        if let (true, Some(block), Some(due)) = (repeat != start, block, arrival.scheduled) {
            let end = self.convert_to_instant(row, due, dest, around(repeat + block));
            start = if end == Some(repeat + block) { repeat } else { start };
        }
        self.start = start;
        let by_block = block.map(|block| start + block);
        let mut end = match due {
            Some(moment) => {
                let window = by_block.map_or(after(start), around);
                self.resolve_time(row, (ScheduledArrival, moment), dest, window).or(by_block)
            }
            None => by_block,
        };

        // The arrival delay shows on which day a departure known only by its clock time was.
        let window = match arrival.delay.filter(|it| POSSIBLE_DELAY.contains(&it.0)) {
            _ if departure.is_not_late => around(start),
            Some(delay) => around(start + delay),
            None if arrival.is_not_late => around(start),
            None => [start - EARLIEST, start],
        };
        let left = self.actual(row, departure, (origin, Some(start)), window);
        let left = possible(left, start, POSSIBLE_DELAY, ActualDeparture);

        end = possible(end, start, POSSIBLE_BLOCK, ScheduledArrival);
        let off_block = left.unwrap_or(start);
        let window = match end {
            Some(end) if left.is_some() => [after(off_block)[0], off_block + (end - start)],
            Some(end) => [end - EARLIEST, end],
            None => after(off_block),
        };
        let landed = self.actual(row, arrival, (dest, end), window);
        let landed = landed.or_else(|| Some(left? + actual_block.filter(|_| !has_zero_block)?));
        let landed = possible(landed, off_block, 1..7 * DAY, ActualArrival);
        if let (None, Some(landed), Some(delay)) = (end, landed, arrival.delay) {
            end = possible(Some(landed - delay), start, POSSIBLE_BLOCK, ArrivalDelay);
        }
        Ok(Times {
            scheduled_departure: start,
            actual_departure: left,
            scheduled_arrival: end,
            actual_arrival: landed,
            has_left: departure.has_outcome() || arrival.has_outcome(),
            has_zero_block,
        })
    }
}
