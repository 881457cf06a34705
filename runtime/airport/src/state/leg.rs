//! The flights that a display knows of, found by airport and time, or by aircraft.

use super::table::{Index, Rows, words_for};
use crate::{Code, FlightId, Minutes, Tail, Time};
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

// A leg's times are minutes from its scheduled departure, or one of these.
const UNKNOWN: i16 = i16::MIN;
const CANCELLED: i16 = i16::MIN + 1;
const DIVERTED: i16 = i16::MIN + 2;

/// The block time assumed where the schedule gives none.
const USUAL_BLOCK: Minutes = Minutes(135);

/// How far a flight has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Progress {
    /// It has not left its stand.
    Scheduled,
    /// It has left its stand.
    Departed,
    /// It has reached its stand at the destination.
    Arrived,
    /// It was cancelled.
    Cancelled,
    /// It went to another airport.
    Diverted,
}

/// What is known of one flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
pub struct Leg {
    /// Which flight it is.
    pub id: FlightId,
    /// Its aircraft.
    pub tail: Tail,
    scheduled_arrival: i16,
    off_block: i16,
    on_block: i16,
    estimate: i16,
}

impl Leg {
    /// A flight of which nothing more is known.
    pub fn new(id: FlightId) -> Self {
        let [scheduled_arrival, off_block, on_block, estimate] = [UNKNOWN; 4];
        Self { id, tail: Tail::UNKNOWN, scheduled_arrival, off_block, on_block, estimate }
    }

    #[inline]
    fn minutes(offset: i16) -> Option<Minutes> {
        (offset > DIVERTED).then_some(Minutes(offset.into()))
    }

    #[inline]
    fn time(&self, offset: i16) -> Option<Time> {
        Some(self.id.scheduled_departure + Self::minutes(offset)?)
    }

    fn offset(&self, time: Time) -> i16 {
        (time - self.id.scheduled_departure).0.clamp(-32_000, 32_000) as i16
    }

    /// When it is scheduled to arrive.
    #[inline]
    pub fn scheduled_arrival(&self) -> Option<Time> {
        self.time(self.scheduled_arrival)
    }

    /// When it left its stand.
    #[inline]
    pub fn off_block(&self) -> Option<Time> {
        self.time(self.off_block)
    }

    /// When it reached its stand.
    #[inline]
    pub fn on_block(&self) -> Option<Time> {
        self.time(self.on_block)
    }

    /// When the airline expects it to leave.
    #[inline]
    pub fn estimate(&self) -> Option<Time> {
        self.time(self.estimate)
    }

    /// How far it has got.
    #[inline]
    pub fn progress(&self) -> Progress {
        match (self.off_block, self.on_block) {
            (_, CANCELLED) => Progress::Cancelled,
            (_, DIVERTED) => Progress::Diverted,
            (UNKNOWN, UNKNOWN) => Progress::Scheduled,
            (_, UNKNOWN) => Progress::Departed,
            _ => Progress::Arrived,
        }
    }

    /// Whether it is [`Progress::Cancelled`].
    #[inline]
    pub(crate) fn is_cancelled(&self) -> bool {
        self.on_block == CANCELLED
    }

    /// Whether it is [`Progress::Scheduled`].
    #[inline]
    pub(crate) fn is_waiting(&self) -> bool {
        (self.off_block == UNKNOWN) & (self.on_block == UNKNOWN)
    }

    /// How late it left.
    #[inline]
    pub fn departure_delay(&self) -> Option<Minutes> {
        Self::minutes(self.off_block)
    }

    /// How late it arrived.
    #[inline]
    pub fn arrival_delay(&self) -> Option<Minutes> {
        Some(self.on_block()? - self.scheduled_arrival()?)
    }

    /// From its scheduled departure to its scheduled arrival.
    #[inline]
    pub fn scheduled_block(&self) -> Option<Minutes> {
        Self::minutes(self.scheduled_arrival)
    }

    pub(crate) fn block_or_usual(&self) -> Minutes {
        self.scheduled_block().unwrap_or(USUAL_BLOCK)
    }

    pub(super) fn schedule_arrival(&mut self, arrival: Option<Time>) {
        self.scheduled_arrival = arrival.map_or(UNKNOWN, |arrival| self.offset(arrival));
    }

    pub(super) fn expect(&mut self, off_block: Time) {
        self.estimate = self.offset(off_block);
    }

    /// Returns whether this is the first news of its departure.
    pub(super) fn leave(&mut self, at: Time) -> bool {
        let offset = self.offset(at);
        core::mem::replace(&mut self.off_block, offset) == UNKNOWN
    }

    /// Returns whether this is the first news of how it ended. An official status stays.
    pub(super) fn arrive(&mut self, at: Time) -> bool {
        let first = self.on_block == UNKNOWN;
        if first || self.on_block > DIVERTED {
            self.on_block = self.offset(at);
        }
        first
    }

    pub(super) fn cancel(&mut self) {
        self.on_block = CANCELLED;
    }

    pub(super) fn divert(&mut self) {
        self.on_block = DIVERTED;
    }

    /// When it stops mattering: its aircraft could have flown back and been turned round.
    fn expiry(&self) -> Time {
        let patience = Minutes::hours(match self.progress() {
            Progress::Scheduled => 48,
            Progress::Departed => 8,
            Progress::Arrived | Progress::Cancelled | Progress::Diverted => 3,
        });
        let left = self.off_block().unwrap_or_default().max(self.id.scheduled_departure);
        let block = self.block_or_usual().max(Minutes(0));
        left + block + block + patience
    }
}

/// Legs are chained by origin and by slots of this many minutes.
const SLOT: i32 = 8;

#[inline]
fn slot(time: Time) -> i32 {
    time.0.div_euclid(SLOT)
}

#[inline]
fn slot_key(origin: Code, slot: i32) -> u32 {
    (u32::from(origin.0) << 16) ^ slot as u32
}

fn departure_key(id: &FlightId) -> u32 {
    slot_key(id.origin, slot(id.scheduled_departure))
}

fn aircraft_key(tail: Tail) -> Option<u32> {
    (tail != Tail::UNKNOWN).then_some(tail.0)
}

pub(super) struct Legs<'a> {
    rows: Rows<'a, Leg>,
    by_departure: Index<'a>,
    by_aircraft: Index<'a>,
}

impl<'a> Legs<'a> {
    pub const fn words(capacity: usize) -> usize {
        words_for::<Leg>(capacity).saturating_add(Index::words(capacity).saturating_mul(2))
    }

    pub fn new(storage: &mut &'a mut [u32], capacity: usize) -> Option<Self> {
        Some(Self {
            rows: Rows::new(storage, capacity)?,
            by_departure: Index::new(storage, capacity)?,
            by_aircraft: Index::new(storage, capacity)?,
        })
    }

    pub fn all(&self) -> &[Leg] {
        self.rows.all()
    }

    #[inline]
    fn find(&self, id: &FlightId) -> Option<usize> {
        let mut rows = self.by_departure.rows(departure_key(id));
        rows.find(|&row| self.all().get(row).is_some_and(|leg| leg.id == *id))
    }

    pub fn get(&self, id: &FlightId) -> Option<&Leg> {
        self.all().get(self.find(id)?)
    }

    /// Changes a leg, which is added first if it is new. `None` if there is no room for it.
    #[inline]
    pub fn update<T>(&mut self, id: FlightId, change: impl FnOnce(&mut Leg) -> T) -> Option<T> {
        let row = match self.find(&id) {
            Some(row) => row,
            None => {
                let row = self.rows.push(Leg::new(id))?;
                self.by_departure.insert(departure_key(&id), row);
                row
            }
        };
        let leg = self.rows.get_mut(row)?;
        let before = leg.tail;
        let result = change(leg);
        if leg.tail != before {
            if let Some(key) = aircraft_key(before) {
                self.by_aircraft.remove(key, row);
            }
            if let Some(key) = aircraft_key(leg.tail) {
                self.by_aircraft.insert(key, row);
            }
        }
        Some(result)
    }

    #[inline]
    pub fn departures(&self, origin: Code, from: Time, to: Time) -> impl Iterator<Item = &Leg> {
        let (all, mut slots) = (self.all(), slot(from)..slot(to) + 1);
        let (mut chain, mut first, mut span) = (self.by_departure.no_rows(), 0, 0);
        // One flat loop, which compiles to half the instructions of nested iterators.
        core::iter::from_fn(
            #[inline(always)]
            move || loop {
                let Some(leg) = chain.next().and_then(|row| all.get(row)) else {
                    let slot = slots.next()?;
                    first = from.0.max(slot * SLOT);
                    span = u32::try_from(to.0.min(slot * SLOT + (SLOT - 1)) - first).ok()?;
                    chain = self.by_departure.rows(slot_key(origin, slot));
                    continue;
                };
                let into = leg.id.scheduled_departure.0.wrapping_sub(first) as u32;
                if leg.id.origin == origin && into <= span {
                    return Some(leg);
                }
            },
        )
    }

    #[inline]
    pub fn flown_by(&self, tail: Tail) -> impl Iterator<Item = &Leg> {
        let (all, index) = (self.all(), &self.by_aircraft);
        let rows = aircraft_key(tail).map_or(index.no_rows(), |key| index.rows(key));
        rows.filter_map(|row| all.get(row)).filter(move |leg| leg.tail == tail)
    }

    pub fn sweep(&mut self, now: Time) {
        // Most legs have yet to leave, and the first test settles those.
        self.retain(|leg| leg.id.scheduled_departure >= now || leg.expiry() >= now);
    }

    pub fn clear(&mut self) {
        self.retain(|_| false);
    }

    fn retain(&mut self, keep: impl Fn(&Leg) -> bool) {
        self.rows.swap_remove(keep, |(gone, leg), (last, moved)| {
            let [key, moved_key] = [leg, moved].map(|leg| Some(departure_key(&leg.id)));
            self.by_departure.swap_remove((gone, key), (last, moved_key));
            self.by_aircraft
                .swap_remove((gone, aircraft_key(leg.tail)), (last, aircraft_key(moved.tail)));
        });
    }
}
