//! The rules of the list of departures.

use offblock::replay;
use offblock_airport::desk::page::{Body, Departure, Gate};
use offblock_airport::desk::{Departures, Desk, MAX_DEPARTURES, Screen, View};
use offblock_airport::{Event, Feed, FlightId, Minutes, News, Tail, Time};
use offblock_tests::samples::{NEW_YORK, alone, code, gate, time};

fn jfk() -> View {
    View { screen: Screen::Gate, airport: code("JFK"), flight: None }
}

fn rows(desk: &mut Desk, list: &mut Departures) -> Vec<Gate> {
    let mut rows = Vec::new();
    desk.departures(false, list, |gate| rows.push(gate));
    rows
}

fn flight(number: u16, scheduled_departure: Time) -> FlightId {
    FlightId::new("DL", number, "JFK", "LAX", scheduled_departure).unwrap()
}

fn schedule(desk: &mut Desk, at: Time, flight: FlightId) {
    desk.apply(&Event { at, news: News::Scheduled { flight, arrival: None, tail: Tail::UNKNOWN } });
}

#[test]
fn a_row_says_what_that_flights_gate_screen_says_from_minute_to_minute() {
    let (models, memory) = (alone(gate()), &mut Vec::new());
    let (mut desk, mut list) = (models.desk(memory).unwrap(), Departures::default());
    let name = (code("B6"), 1407);
    desk.show(View { flight: Some(name), ..jfk() });
    let [warm, start] = ["2013-12-09T12:00Z", "2013-12-10T19:00Z"].map(time);
    let mut events =
        replay::events(&NEW_YORK, Feed::default()).skip_while(|it| it.at < warm).peekable();
    let mut kinds = std::collections::HashSet::new();
    for now in (0..400).map(|minutes| start + Minutes(minutes)) {
        while let Some(event) = events.next_if(|event| event.at <= now) {
            desk.apply(&event);
        }
        desk.apply(&Event { at: now, news: News::Tick });
        let (Body::Gate(screen), rows) = (desk.page(false).body, rows(&mut desk, &mut list)) else {
            panic!("the gate screen is a notice");
        };
        assert!(rows.is_sorted_by_key(|row| row.flight));
        match rows.iter().find(|row| row.flight == screen.flight) {
            Some(row) => assert_eq!(*row, screen),
            None => assert!(matches!(screen.departure, Departure::Departed(_))),
        }
        kinds.insert(std::mem::discriminant(&screen.departure));
    }
    assert_eq!(kinds.len(), 3, "too early, expected and departed");
}

#[test]
fn each_status_stays_for_its_time_and_none_without_live_data() {
    let (models, memory, noon) = (alone(gate()), &mut Vec::new(), time("2013-12-10T12:00Z"));
    let (mut desk, mut list) = (models.desk(memory).unwrap(), Departures::default());
    desk.show(jfk());
    let flights @ [left, cancelled, diverted, _, estimated] =
        [0, 1, 2, 3, 4].map(|it| flight(it, noon));
    flights.into_iter().for_each(|flight| schedule(&mut desk, noon, flight));
    for news in [
        News::OffBlock(left),
        News::Cancelled(cancelled),
        News::Diverted(diverted),
        News::Estimated(estimated, noon + Minutes::hours(2)),
    ] {
        desk.apply(&Event { at: noon, news });
    }
    let page = desk.departures(true, &mut list, |_| panic!("the feed is silent"));
    assert!(matches!(page.body, Body::Silent(_)));

    let mut minutes_listed = [0; 5];
    for minutes in 0..600 {
        // The list is up while any departure is to come.
        schedule(&mut desk, noon + Minutes(minutes), flight(9, noon + Minutes::hours(20)));
        for row in rows(&mut desk, &mut list).iter().filter(|row| row.flight.number != 9) {
            minutes_listed[usize::from(row.flight.number)] += 1;
        }
    }
    assert_eq!(minutes_listed, [5, 30, 30, 360, 480]);
}

#[test]
fn a_full_list_has_the_earliest_flights() {
    let (models, memory, noon) = (alone(gate()), &mut Vec::new(), time("2013-12-10T12:00Z"));
    let (mut desk, mut list) = (models.desk(memory).unwrap(), Departures::default());
    desk.show(jfk());
    for number in (0..401).map(|at| at * 37 % 401) {
        schedule(&mut desk, noon, flight(number as u16, noon + Minutes(number)));
    }
    let numbers = rows(&mut desk, &mut list).into_iter().map(|row| row.flight.number);
    assert!(numbers.eq(0..MAX_DEPARTURES as u16));
}
