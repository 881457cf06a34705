//! Rows of any flight layout become flights, and many files become one sorted list.

mod cleanup;
mod code_shares;
mod endpoint;
mod layouts;
mod names;
mod placeholder_tails;
mod status;
mod stray_dates;
mod time_parser;
mod times;
mod zone_usage;

pub use names::{Tails, carrier, flight_name, registration};

use super::layout::{Columns, Kind};
use super::reader::{Read, Reader};
use super::report::{Coverage, Outcome, Reason};
use super::row::Flaw;
use super::{ColumnMap, Options, source};
use crate::airports::Airports;
use crate::records::{Estimate, Flight, History, Span, Status};
use anyhow::ensure;
use layouts::FlightField::{self, *};
use offblock_airport::{Code, FlightId, Tail, Time};
use rayon::slice::ParallelSliceMut;
use status::{StatusParser, resolve_status};
use std::collections::BTreeMap;
use std::path::PathBuf;
use time_parser::{TimeParser, ZoneSource};
use times::Timetable;
use zone_usage::ZoneUsage;

type Row<'a> = super::row::Row<'a, FlightField>;
type Result<T> = std::result::Result<T, Flaw<FlightField>>;

const BAD_CARRIER: Reason =
    Reason(Outcome::Keep, "a carrier that is not a code of up to three characters was left empty");
const BAD_NUMBER: Reason = Reason(Outcome::Keep, "an unreadable flight number was left empty");
const BAD_TAIL: Reason =
    Reason(Outcome::Keep, "a tail number with characters outside ASCII was left empty");

#[inline(always)]
fn parse_designator(row: &Row, field: FlightField) -> Option<(Option<Code>, u16)> {
    row.or_remark(row.parsed(field, &BAD_NUMBER, |it| names::parse_designators(it, row.spelling)))
}

/// The carrier and the flight number: the operating flight's, where the row names one.
#[inline(always)]
fn parse_flight_name(row: &Row) -> (Code, u16) {
    let (prefix, number) = parse_designator(row, Number).unwrap_or_default();
    let carrier = row.parsed(Carrier, &BAD_CARRIER, |text| names::carrier(text).or(prefix));
    let carrier = row.or_remark(carrier).or(prefix).unwrap_or_default();
    match parse_designator(row, OperatingNumber) {
        Some((prefix, number @ 1..)) => {
            (prefix.or_else(|| parse_operator(row)).unwrap_or(carrier), number)
        }
        _ => (carrier, number),
    }
}

#[inline(always)]
fn parse_operator(row: &Row) -> Option<Code> {
    row.text(OperatingCarrier).and_then(names::carrier)
}

/// The origin that a title such as `Origin Airport: Buffalo, NY (BUF)` gives to all rows.
fn find_origin_in_titles(titles: &[String], airports: &Airports) -> Option<Code> {
    titles.iter().find_map(|title| {
        let (name, value) = title.split_once([':', ','])?;
        let name = name.trim().to_lowercase();
        let value = value.trim_matches([' ', ',']);
        let is_origin = ["origin", "origin airport", "departure airport"].contains(&name.as_str());
        let code = airports.find(value).filter(|_| !value.contains(char::is_lowercase));
        let origin = code.or_else(|| airports.find_in_label(value.as_bytes()));
        origin.filter(|&origin| is_origin && airports.zone(origin).is_some())
    })
}

fn require_departure(columns: &Columns<FlightField>) -> anyhow::Result<()> {
    if columns.has(ActualDeparture) && columns.has(DepartureDelay) {
        return Ok(());
    }
    let required = columns.require(ScheduledDeparture, "CRS_DEP_TIME, sched_dep_time");
    if let Err(error) = &required {
        ensure!(
            !columns.has(ScheduledArrival) && !columns.has(ActualArrival),
            "a table of arrivals alone cannot be read, since a flight is identified by its \
             scheduled departure; {error}"
        );
    }
    required
}

struct Flights {
    airports: Airports,
    keeps_tails: bool,
    has_user_zone: bool,
}

/// What one or more tables hold.
#[derive(Default)]
struct FlightRecords {
    flights: Vec<Flight>,
    estimates: Vec<Estimate>,
    tails: Tails,
    /// The operating carrier of each flight that another carrier markets.
    operators: BTreeMap<FlightId, Code>,
    zone_usage: ZoneUsage,
}

impl FlightRecords {
    fn merge(&mut self, mut other: Self) {
        // A piece at a time, so that a large file's flights are never in memory twice.
        const PIECE: usize = 1 << 20;
        while !other.flights.is_empty() {
            let piece = other.flights.drain(other.flights.len().saturating_sub(PIECE)..);
            self.flights.reserve_exact(piece.len());
            self.flights.extend(piece);
            other.flights.shrink_to_fit();
        }
        self.estimates.extend(other.estimates);
        self.tails.add(other.tails);
        self.operators.extend(other.operators);
        self.zone_usage.merge(&other.zone_usage);
    }
}

impl Flights {
    #[inline(always)]
    fn parse_tail(&self, row: &Row, tails: &mut Tails) -> Tail {
        let Some(text) = row.text(Registration) else { return Tail::UNKNOWN };
        let Some(registration) = names::registration(text) else {
            if !text.is_ascii() {
                row.remark(&BAD_TAIL, Some(Registration));
            }
            return Tail::UNKNOWN;
        };
        let tail = Tail::new(registration);
        if self.keeps_tails && tail != Tail::UNKNOWN {
            tails.note(tail, registration);
        }
        tail
    }
}

impl Read for Flights {
    type Field = FlightField;
    type Output = FlightRecords;
    const KIND: &'static Kind<FlightField> = &layouts::FLIGHTS;

    fn map(options: &Options) -> &ColumnMap {
        &options.flights
    }

    fn table(&self, mut reader: Reader<FlightField>) -> anyhow::Result<Self::Output> {
        let title_origin = find_origin_in_titles(reader.get_titles(), &self.airports)
            .filter(|_| !reader.columns.has(Origin));
        reader.columns.depends_on_titles = title_origin.is_some();
        let columns = &reader.columns;
        if title_origin.is_none() {
            columns.require(Origin, "ORIGIN, ORIGIN_AIRPORT")?;
        }
        require_departure(columns)?;
        columns.require(Dest, "DEST, DESTINATION_AIRPORT")?;
        let spelling = reader.spelling;
        if let Some((index, _)) = columns.get(Date) {
            spelling.record_date_header(&columns.header[index]);
        }
        // Other tables share most names of BTS's detailed statistics, but not their meaning.
        let is_lookalike =
            reader.layout.name == layouts::BTS_DETAILED.name && !columns.has(ActualBlock);
        let is_past =
            !is_lookalike && layouts::HISTORICAL.iter().any(|it| it.name == reader.layout.name);
        let has_flight_date = reader.layout.zone.is_some();
        let zone_source = match reader.has_zone() && !is_lookalike {
            _ if self.has_user_zone => ZoneSource::User,
            true => ZoneSource::Layout,
            false => ZoneSource::Unknown,
        };
        let parser = TimeParser::new(reader.clocks(&self.airports), zone_source);
        let mut timetable = Timetable::new(parser);
        let mut status_parser = StatusParser::default();
        let mut records = FlightRecords::default();
        let has_estimates = columns.has(EstimatedDeparture);
        reader.for_each(|row| {
            let origin = title_origin.map_or_else(|| row.airport(Origin, &self.airports), Ok)?;
            let dest = row.airport(Dest, &self.airports)?;
            let stated_status = status_parser.parse_status(row)?;
            let times = timetable.read(row, [origin, dest], &stated_status)?;
            let status = resolve_status(row, &stated_status, &times, is_past);
            let (carrier, number) = parse_flight_name(row);
            let tail = self.parse_tail(row, &mut records.tails);
            let scheduled_departure = times.scheduled_departure;
            let span = |time: Option<_>| Span::new(time.map(|it: Time| it - scheduled_departure));
            let id = FlightId { scheduled_departure, origin, carrier, number, dest };
            if let Some(operator) = parse_operator(row).filter(|&operator| operator != carrier) {
                records.operators.insert(id, operator);
            }
            if has_estimates {
                records.estimates.extend(row.or_remark(timetable.estimate(row, id)));
            }
            records.flights.push(Flight {
                id,
                tail,
                scheduled_block: span(times.scheduled_arrival),
                departure_delay: span(times.actual_departure),
                arrival_after: span(times.actual_arrival.filter(|_| status != Status::Cancelled)),
                status,
            });
            Ok(())
        })?;
        timetable.parser.finish_table(&spelling.evidence, has_flight_date);
        Ok(FlightRecords { zone_usage: timetable.parser.zone_usage, ..records })
    }
}

/// A number that sorts as a flight's id does, and is compared in one step.
#[inline]
fn order(flight: &Flight) -> i128 {
    let id = flight.id;
    let parts = [id.origin.0, id.carrier.0, id.number, id.dest.0];
    parts
        .into_iter()
        .fold(id.scheduled_departure.0.into(), |key, part| key << 16 | i128::from(part))
}

/// Of two records of one flight, the greater is kept: the one that knows more.
fn worth(flight: &Flight) -> impl Ord + use<> {
    let spans = [flight.scheduled_block, flight.departure_delay, flight.arrival_after];
    let known = spans.iter().filter_map(|span| span.get()).count();
    (flight.status != Status::Scheduled, known, flight.tail != Tail::UNKNOWN, *flight)
}

pub fn read(
    paths: &[PathBuf],
    options: &Options,
    keeps_tails: bool,
) -> anyhow::Result<(History, Tails, Coverage)> {
    let sources = source::find(paths)?;
    let has_user_zone = options.flights.zone.is_some();
    let reader = Flights { airports: options.airports()?, keeps_tails, has_user_zone };
    let mut records = FlightRecords::default();
    let mut tally = reader.all(&sources, options, |more| records.merge(more))?;
    let FlightRecords { mut flights, mut estimates, tails, operators, zone_usage } = records;
    zone_usage.validate()?;
    flights.par_sort_unstable_by_key(order);
    flights.dedup_by(|again, kept| {
        let is_same = again.id == kept.id;
        if is_same && worth(again) > worth(kept) {
            *kept = *again;
        }
        is_same
    });
    cleanup::clean_flights(&mut flights, &mut estimates, &operators, &mut tally);
    flights.shrink_to_fit();
    estimates.sort_unstable();
    estimates.dedup();
    let ids = flights.iter().map(|flight| flight.id);
    let coverage = Coverage::of(ids.map(|id| (id.scheduled_departure, [id.origin, id.dest])));
    tally.say(flights.len(), "flight", &sources, &format!(", {coverage}"))?;
    Ok((History { flights, weather: Vec::new(), estimates }, tails, coverage))
}
