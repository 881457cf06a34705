//! The replay gives a display what it would have known, and no more.

use crate::airline::{self, START, code};
use offblock::airports::Airports;
use offblock::calendar::Calendar;
use offblock::predict::Request;
use offblock::records::{History, Span, Status};
use offblock::replay::{self, NOTICE, Timeline};
use offblock_airport::{
    Capacity, Codes, Event, Feature, Features, Feed, FlightId, Minutes, News, State, Tail, Time,
};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

type Answers = Vec<(Time, FlightId, Vec<u32>)>;

fn bits(flight: &FlightId, state: &State, calendar: &Calendar) -> Vec<u32> {
    let features = Features::of(flight, state, Codes::default(), calendar.zones());
    Feature::ALL.iter().map(|&feature| features.get(feature).to_bits()).collect()
}

fn calendar(history: &History) -> Calendar {
    Calendar::new(history.flights.iter().map(|flight| &flight.id), &Airports::builtin()).unwrap()
}

fn answers(history: &History, feed: Feed, lead: Option<Minutes>) -> Answers {
    let (calendar, request, mut answers) =
        (calendar(history), Request { lead, from: None }, Vec::new());
    replay::play(Timeline::new(history, feed, &request), feed, |state, flight| {
        answers.push((state.clock().unwrap(), flight.id, bits(&flight.id, state, &calendar)));
        Ok(())
    })
    .unwrap();
    answers
}

/// Changes everything about `history` that was not known by `now`.
fn rewrite_future(history: &mut History, now: Time, random: &mut StdRng) {
    history
        .flights
        .retain(|flight| flight.id.scheduled_departure - NOTICE <= now || random.random());
    for flight in &mut history.flights {
        let scheduled = flight.id.scheduled_departure;
        let mut later = || Span::new(Some(now + Minutes(random.random_range(1..300)) - scheduled));
        let ended = match flight.status {
            Status::Cancelled => Some(scheduled),
            Status::Diverted => flight.scheduled_arrival().max(flight.actual_departure()),
            _ => flight.actual_arrival(),
        };
        if flight.actual_departure().is_none_or(|left| left > now) {
            flight.departure_delay = later();
        }
        if ended.is_none_or(|ended| ended > now) {
            flight.arrival_after = later();
            flight.status = match random.random_range(0..4) {
                0 if scheduled > now => Status::Cancelled,
                1 if flight.scheduled_arrival() > Some(now) => Status::Diverted,
                _ => Status::Flown,
            };
        }
        if scheduled - NOTICE > now {
            flight.tail = Tail::new("N1");
        }
    }
    history.weather.retain(|report| report.at <= now || random.random());
    history
        .weather
        .iter_mut()
        .filter(|report| report.at > now)
        .for_each(|report| report.weather.wind_kt = 99.0);
}

#[test]
fn changing_anything_after_a_forecasts_issue_time_leaves_its_features_unchanged() {
    let (history, random) = (airline::history(5, 1), &mut StdRng::seed_from_u64(2));
    for home in [None, Some(code("SEA"))] {
        for lead in [Some(Minutes(60)), Some(Minutes(180)), Some(Minutes(-10)), None] {
            let before = answers(&history, Feed { home }, lead);
            for _ in 0..4 {
                // Exactly at an issue time, so that a leak of one minute shows.
                let now = before[random.random_range(before.len() / 4..before.len() * 3 / 4)].0;
                let mut changed = history.clone();
                rewrite_future(&mut changed, now, random);
                let after = answers(&changed, Feed { home }, lead);
                let issued = |answers: &Answers| answers.partition_point(|answer| answer.0 <= now);
                assert!(
                    before[..issued(&before)] == after[..issued(&after)],
                    "{home:?} {lead:?} {now:?}"
                );
                assert!(before != after);
            }
        }
    }
}

#[test]
fn events_come_in_time_order_and_tell_each_flight_once() {
    let history = airline::history(4, 3);
    let events: Vec<Event> = replay::events(&history, Feed::default()).collect();
    assert!(events.is_sorted_by_key(|event| event.at));
    let cancelled =
        history.flights.iter().filter(|flight| flight.status == Status::Cancelled).count();
    assert_eq!(events.len(), history.flights.len() * 3 - cancelled + history.weather.len());
    assert_eq!(events[0].at, START - NOTICE);
}

/// A display has fixed tables, hears clock ticks and repeats, and may restart from a snapshot.
#[test]
fn a_display_with_the_peak_capacity_has_the_replays_features() {
    let (history, feed) = (airline::history(12, 4), Feed { home: Some(code("SEA")) });
    let (expected, calendar) = (answers(&history, feed, Some(Minutes(60))), calendar(&history));
    let capacity: Capacity =
        replay::play(Timeline::new(&history, feed, &()), feed, |_, _| Ok(())).unwrap();
    let mut storage = vec![u32::MAX; capacity.words()];
    let mut state = State::new(feed, capacity, &mut storage).unwrap();
    let mut events = replay::events(&history, feed).peekable();
    for (index, (at, flight, expected)) in expected.into_iter().enumerate() {
        while let Some(event) = events.next_if(|event| event.at <= at) {
            state.apply(&Event { at: event.at - Minutes(1), news: News::Tick });
            state.apply(&event);
            state.apply(&event);
        }
        if index % 50 == 0 {
            let snapshot = postcard::to_vec(&Vec::from_iter(state.entries())).unwrap();
            state.clear();
            postcard::from_bytes::<Vec<_>>(&snapshot)
                .unwrap()
                .iter()
                .rev()
                .for_each(|entry| state.restore(entry));
        }
        state.advance(at);
        assert_eq!(bits(&flight, &state, &calendar), expected, "{flight:?}");
    }
    assert_eq!(state.dropped(), 0);
}
