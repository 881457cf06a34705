//! A flight's status, from the flags, from the words of a status column, or from missing times.

use super::layouts::FlightField::{self, *};
use super::times::Times;
use super::{Result, Row};
use crate::read::cell::is_one_of;
use crate::read::report::{Outcome, Reason};
use crate::read::row::Flaw;
use crate::records::Status;
use foldhash::fast::RandomState;
use std::collections::HashMap;

const BAD_STATUS: Reason = Reason(
    Outcome::Skip,
    "the status is not understood; use scheduled, flown, cancelled or diverted, or 0 and 1 in a \
     cancelled or diverted column",
);
const ARRIVAL_ONLY: Reason = Reason(
    Outcome::Skip,
    "the status is that of an arrivals board, whose one scheduled time is not the departure; \
     remove the arrivals, or give both scheduled_departure and scheduled_arrival",
);

/// What the words of a status mean.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Category {
    Cancelled,
    Diverted,
    /// The flight is airborne or has been. A time beside the words is not an actual time.
    Flown,
    /// A time beside the words is the actual departure.
    Departed,
    /// A time beside the words is the actual arrival.
    Arrived,
    /// The actual departure if a time follows, and otherwise undetermined.
    DepartedAt,
    /// The actual arrival if a time follows, and otherwise undetermined.
    ArrivedAt,
    /// The aircraft is at a gate: the destination's if a time follows.
    AtGate,
    /// The row's times decide whether the flight has left.
    Undetermined,
}

/// Phrases without their spaces. The first category with a phrase in the status applies.
const PHRASES: [(Category, &str); 11] = [
    (Category::Undetermined, "not no notakeoffinfo"),
    (
        Category::Cancelled,
        "cancelled canceled cancel cancellation cnl cncl cnld cnx canx cxl cxld 取消 已取消 航班取消 \
         提前取消",
    ),
    (Category::Diverted, "diverted diverting diversion redirected 备降 已备降 返航"),
    (
        Category::Flown,
        "flown enroute inair inflight active pastflight approaching landing completed",
    ),
    (Category::Undetermined, "est estimated expected exp etd eta 预计"),
    (Category::Arrived, "arrived landed onblock onblocks ingate 到达 已到达 降落 已降落"),
    (
        Category::Departed,
        "departed airborne tookoff leftgate outgate offblock offblocks pushedback 起飞 已起飞",
    ),
    (
        Category::Undetermined,
        "scheduled sched planned proposed ontime early late delayed delay rescheduled retimed \
         newtime unknown checkin boarding gotogate proceedtogate gateopen gatechange gatechanged \
         newgate closing closed finalcall lastcall taxiing 正常 计划 延误 准点 值机 登机 正在登机 \
         催促登机 登机结束",
    ),
    (Category::DepartedAt, "dep"),
    (Category::ArrivedAt, "arr"),
    (Category::AtGate, "atgate"),
];
const MAX_PHRASE_WORDS: usize = 3;

fn classify_label(label: &[u8]) -> Option<Category> {
    let label = String::from_utf8_lossy(label).to_lowercase();
    let words = label.split(|it: char| !it.is_alphabetic()).filter(|word| !word.is_empty());
    let words: Vec<_> = words.collect();
    // A lone `No` or `Not` is a flag of unknown meaning.
    if let ["no" | "not"] = words[..] {
        return None;
    }
    let phrases =
        (1..=MAX_PHRASE_WORDS).flat_map(|length| words.windows(length).map(|it| it.concat()));
    let phrases: Vec<_> = phrases.collect();
    let is_in_label = |known: &str| phrases.iter().any(|phrase| phrase == known);
    let matches = PHRASES.iter().filter(|(_, known)| known.split(' ').any(is_in_label));
    let categories: Vec<_> = matches.map(|&(category, _)| category).collect();
    match categories[..] {
        // A cancellation's reason may have a negation, as in `Cancelled: no crew`.
        [Category::Undetermined, Category::Cancelled, ..] if !words[0].starts_with("no") => {
            Some(Category::Cancelled)
        }
        _ => categories.first().copied(),
    }
}

#[inline]
fn parse_flag(row: &Row, field: FlightField, category: Category) -> Result<bool> {
    let flag = row.parsed(field, &BAD_STATUS, |text| match text {
        b"0" | b"0.0" | b"0.00" => Some(false),
        _ if is_one_of(text, &["false", "f", "no", "n", "否", "正常"]) => Some(false),
        _ if is_one_of(text, &["true", "t", "yes", "y", "是"]) => Some(true),
        _ => match row.number(field) {
            Ok(number) => number.filter(|it| [0.0, 1.0].contains(it)).map(|it| it == 1.0),
            Err(_) => (classify_label(text)? == category).then_some(true),
        },
    });
    Ok(flag?.unwrap_or(false))
}

/// What a row's flags and status column say.
pub struct StatedStatus<'a> {
    /// `None` if the times decide.
    pub status: Option<Status>,
    /// The field that the time in the status stands for, and that time's text.
    pub actual_time: Option<(FlightField, &'a [u8])>,
}

/// Parses the statuses of one table.
#[derive(Default)]
pub struct StatusParser {
    /// By the text before a status's first digit.
    categories: HashMap<Vec<u8>, Option<Category>, RandomState>,
}

impl StatusParser {
    fn get_category(&mut self, label: &[u8]) -> Option<Category> {
        match self.categories.get(label) {
            Some(&category) => category,
            None => *self.categories.entry(label.into()).or_insert(classify_label(label)),
        }
    }

    #[inline]
    pub fn parse_status<'a>(&mut self, row: &Row<'a>) -> Result<StatedStatus<'a>> {
        let mut stated = match row.text(State) {
            Some(b"flown") => StatedStatus { status: Some(Status::Flown), actual_time: None },
            Some(text) => self.parse_words(row, text)?,
            None => StatedStatus { status: None, actual_time: None },
        };
        if parse_flag(row, Cancelled, Category::Cancelled)? {
            stated.status = Some(Status::Cancelled);
        } else if parse_flag(row, Diverted, Category::Diverted)? {
            stated.status = Some(Status::Diverted);
        }
        Ok(stated)
    }

    fn parse_words<'a>(&mut self, row: &Row, text: &'a [u8]) -> Result<StatedStatus<'a>> {
        let label_length = text.iter().position(u8::is_ascii_digit).unwrap_or(text.len());
        let (label, time) = text.split_at(label_length);
        let category = self.get_category(label).ok_or(Flaw(&BAD_STATUS, Some(State)))?;
        let has_time = !time.is_empty();
        let has_arrival = row.columns.has(ScheduledArrival) || row.columns.has(ScheduledBlock);
        let (status, field) = match category {
            Category::Cancelled => (Some(Status::Cancelled), None),
            Category::Diverted => (Some(Status::Diverted), None),
            Category::Flown => (Some(Status::Flown), None),
            Category::Departed => (Some(Status::Flown), Some(ActualDeparture)),
            Category::Arrived => (Some(Status::Flown), Some(ActualArrival)),
            Category::AtGate if has_time && !has_arrival => {
                return Err(Flaw(&ARRIVAL_ONLY, Some(State)));
            }
            Category::DepartedAt => (None, Some(ActualDeparture)),
            Category::ArrivedAt | Category::AtGate => (None, Some(ActualArrival)),
            Category::Undetermined => (None, None),
        };
        Ok(StatedStatus { status, actual_time: field.filter(|_| has_time).map(|it| (it, time)) })
    }
}

/// The flight's status. `is_past` says that the layout records only flights whose outcome is known.
#[inline]
pub fn resolve_status(row: &Row, stated: &StatedStatus, times: &Times, is_past: bool) -> Status {
    let has = |field| row.columns.has(field);
    // Without flags, as in nycflights13, what is missing tells what happened.
    let is_implied = is_past && !has(State) && (has(ActualDeparture) || has(DepartureDelay));
    let has_not_arrived =
        || times.has_zero_block || (has(ArrivalDelay) && row.text(ArrivalDelay).is_none());
    match stated.status {
        Some(Status::Cancelled) => Status::Cancelled,
        _ if is_implied && !has(Cancelled) && !times.has_left => Status::Cancelled,
        Some(status) => status,
        None if !times.has_left => Status::Scheduled,
        None if is_implied && !has(Diverted) && has_not_arrived() => Status::Diverted,
        None => Status::Flown,
    }
}
