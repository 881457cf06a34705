//! What the gate screen says, and that the panel follows it.

use offblock::display::{Feeder, Link};
use offblock::graph::Linear;
use offblock::replay;
use offblock_airport::desk::page::*;
use offblock_airport::desk::{Desk, Screen, View};
use offblock_airport::{Event, FlightId, LocalTime, Minutes, News, Reason, Tail, Time, Weather};
use offblock_airport::{Feature, Setup, Task};
use offblock_tests::hosted::{Hosted, picture_of};
use offblock_tests::samples::{self, NEW_YORK, alone, code, time};

fn flight(number: u16, origin: &str, dest: &str, departure: &str) -> FlightId {
    let (origin, dest) = (code(origin), code(dest));
    FlightId { scheduled_departure: time(departure), origin, carrier: code("DL"), number, dest }
}

fn view(number: u16) -> View {
    View { screen: Screen::Gate, airport: code("JFK"), flight: Some((code("DL"), number)) }
}

fn schedule(flight: FlightId) -> News {
    let arrival = Some(flight.scheduled_departure + Minutes(80));
    News::Scheduled { flight, arrival, tail: Tail::new("N1") }
}

/// Lets the clock tick on to `at`, tells the news, and returns the page.
fn tell(desk: &mut Desk, at: &str, news: News) -> Page {
    for minute in desk.clock().map_or(0..0, |clock| clock.0..time(at).0) {
        desk.apply(&Event { at: Time(minute), news: News::Tick });
    }
    desk.apply(&Event { at: time(at), news });
    desk.page(false)
}

#[track_caller]
fn gate(page: Page) -> Gate {
    let Body::Gate(gate) = page.body else { panic!("{page:?}") };
    gate
}

fn wall(local: &str) -> LocalTime {
    LocalTime(time(&format!("{local}Z")).0)
}

fn at_gate(number: u16, test: impl FnOnce(&mut Desk)) {
    let (models, memory) = (alone(samples::gate()), &mut Vec::new());
    let mut desk = models.desk(memory).unwrap();
    desk.show(view(number));
    test(&mut desk);
}

#[test]
fn a_flight_goes_from_schedule_to_forecast_to_official_status() {
    let inbound = flight(1, "BOS", "JFK", "2013-12-10T12:00Z");
    let outbound = flight(2, "JFK", "LAX", "2013-12-10T14:00Z");
    at_gate(2, |desk| {
        assert_eq!(desk.page(false).body, Body::NoClock);
        assert_eq!(tell(desk, "2013-12-10T06:00Z", schedule(inbound)).body, Body::WarmingUp);
        let first = gate(tell(desk, "2013-12-10T08:59Z", schedule(outbound)));
        assert_eq!(
            (first.departure, first.scheduled),
            (Departure::WarmingUp, wall("2013-12-10T09:00"))
        );
        let early = gate(tell(desk, "2013-12-10T09:00Z", News::Tick));
        assert_eq!(early.departure, Departure::TooEarly(wall("2013-12-10T06:00")));
        assert_eq!(early.aircraft, Some(Aircraft::Waiting(code("BOS"))));

        let late = gate(tell(desk, "2013-12-10T13:30Z", News::OffBlock(inbound)));
        assert_eq!(late.aircraft, Some(Aircraft::OnItsWay(code("BOS"), wall("2013-12-10T09:45"))));
        let Departure::Expected(expected) = late.departure else { panic!("{late:?}") };
        assert!(
            expected.delay >= Minutes(45) && expected.reason == Some(Reason::Inbound),
            "{late:?}"
        );
        let here = gate(tell(desk, "2013-12-10T14:41Z", News::OnBlock(inbound)));
        assert_eq!(here.aircraft, Some(Aircraft::Here(wall("2013-12-10T09:41"))));

        let left = gate(tell(desk, "2013-12-10T15:20Z", News::OffBlock(outbound)));
        assert_eq!(
            (left.departure, left.aircraft),
            (Departure::Departed(Some(wall("2013-12-10T10:20"))), None)
        );
        let diverted = gate(tell(desk, "2013-12-10T16:00Z", News::Diverted(outbound)));
        assert_eq!(diverted.departure, Departure::Diverted);

        let next = flight(2, "JFK", "LAX", "2013-12-11T14:00Z");
        assert_eq!(gate(tell(desk, "2013-12-10T16:01Z", schedule(next))).flight, outbound);
        let cancelled = gate(tell(desk, "2013-12-10T18:00Z", News::Cancelled(next)));
        assert_eq!((cancelled.flight, cancelled.departure), (next, Departure::Cancelled));
        desk.show(view(3));
        assert_eq!(desk.page(false).body, Body::NoFlight);
        for other in
            [View { screen: Screen::Tower, ..view(2) }, View { airport: code("SEA"), ..view(2) }]
        {
            desk.show(other);
            assert_eq!(desk.page(false).body, Body::NoModel);
        }
    });
}

#[test]
fn an_arrival_model_speaks_at_push_back() {
    let file = samples::gate();
    let features = &[Feature::DepartureDelay as u8];
    let setup = *file.forecaster().unwrap().setup();
    let setup = Setup { task: Task::ArrivalDelay, lead: None, features, typical: &[0; 4], ..setup };
    let models = alone(samples::linear(&setup, 1, Linear { weights: vec![1.0], bias: vec![-8.0] }));
    let (memory, outbound) = (&mut Vec::new(), flight(2, "JFK", "LAX", "2013-12-10T14:00Z"));
    let desk = &mut models.desk(memory).unwrap();
    desk.show(view(2));
    tell(desk, "2013-12-10T06:00Z", schedule(outbound));
    let waiting = gate(tell(desk, "2013-12-10T14:00Z", News::Tick));
    assert_eq!((waiting.departure, waiting.arrival_delay), (Departure::NotForecast, None));
    let left = gate(tell(desk, "2013-12-10T14:32Z", News::OffBlock(outbound)));
    assert_eq!(left.arrival_delay, Some(Minutes(25)));
    assert_eq!(gate(tell(desk, "2013-12-10T14:48Z", News::Tick)).arrival_delay, None);
}

#[test]
fn a_model_of_levels_speaks_from_its_lead_until_push_back() {
    let file = samples::gate();
    let (features, lead) = (&[Feature::Waited as u8], Some(Minutes::HOUR));
    let setup = *file.forecaster().unwrap().setup();
    let setup = Setup { task: Task::Levels, lead, features, typical: &[0; 4], ..setup };
    let chances = Linear { weights: vec![0.0; 5], bias: vec![0.3, 0.1, 0.2, 0.2, 0.2] };
    let models = alone(samples::linear(&setup, 1, chances));
    let (memory, outbound) = (&mut Vec::new(), flight(2, "JFK", "LAX", "2013-12-10T14:00Z"));
    let desk = &mut models.desk(memory).unwrap();
    desk.show(view(2));
    tell(desk, "2013-12-10T06:00Z", schedule(outbound));
    let mut words = |at, news| gate(tell(desk, at, news)).arrival_level.map(|level| level.words());
    assert_eq!(words("2013-12-10T12:59Z", News::Tick), None);
    assert_eq!(words("2013-12-10T13:00Z", News::Tick), Some("1 to 2 hours late"));
    assert_eq!(words("2013-12-10T14:02Z", News::OffBlock(outbound)), None);
}

#[test]
fn times_are_local_across_both_clock_changes() {
    // The departure, 20 minutes before the change; and what the wall clock shows 30 minutes later.
    let changes = [
        ("2013-03-10T06:40Z", "2013-03-10T01:40", "2013-03-10T07:10Z", "2013-03-10T03:10"),
        ("2013-11-03T05:40Z", "2013-11-03T01:40", "2013-11-03T06:10Z", "2013-11-03T01:10"),
    ];
    for (departure, scheduled, now, clock) in changes {
        at_gate(2, |desk| {
            let flight = flight(2, "JFK", "LAX", departure);
            desk.apply(&Event { at: time(departure) - Minutes::hours(5), news: schedule(flight) });
            let page = tell(desk, now, News::Tick);
            assert_eq!(page.clock, Some(wall(clock)));
            let gate = gate(page);
            let Departure::Expected(expected) = gate.departure else { panic!("{gate:?}") };
            assert_eq!((gate.scheduled, expected.late_percent), (wall(scheduled), 100));
            assert_eq!(expected.at.0 - wall(clock).0, expected.delay.0 - 30);
        });
    }
}

#[test]
fn old_weather_a_cut_feed_and_a_full_table_are_shown() {
    let weather = News::Weather(code("JFK"), Weather { wind_kt: 9.0, ..Weather::MISSING });
    at_gate(2, |desk| {
        let outbound = flight(2, "JFK", "LAX", "2013-12-10T14:00Z");
        let caution = |page: Page| page.caution;
        assert_eq!(
            caution(tell(desk, "2013-12-10T06:00Z", schedule(outbound))),
            Some(Caution::OldWeather)
        );
        assert_eq!(caution(tell(desk, "2013-12-10T09:00Z", weather)), None);
        assert_eq!(caution(tell(desk, "2013-12-10T10:59Z", News::Tick)), None);
        assert_eq!(caution(tell(desk, "2013-12-10T11:00Z", News::Tick)), Some(Caution::OldWeather));

        desk.apply(&Event { at: time("2013-12-10T13:00Z"), news: weather });
        assert_eq!(gate(desk.page(false)).departure, Departure::WarmingUp);
        for number in 3..9000 {
            desk.apply(&Event {
                at: time("2013-12-10T13:00Z"),
                news: schedule(FlightId { number, ..outbound }),
            });
        }
        assert_eq!(caution(desk.page(false)), Some(Caution::MemoryFull));
    });
}

#[test]
fn through_a_stormy_week_the_expected_time_is_steady_and_never_past() {
    at_gate(0, |desk| {
        desk.show(View { flight: None, ..view(0) });
        let feed = offblock_airport::Feed::default();
        let (start, end) = (time("2013-02-06T00:00Z"), time("2013-02-13T00:00Z"));
        let mut events = replay::events(&NEW_YORK, feed).peekable();
        let (mut shown, mut moves) = (None::<(FlightId, Minutes, Time)>, 0);
        for now in (start.0..end.0).map(Time) {
            while let Some(event) = events.next_if(|event| event.at <= now) {
                desk.apply(&event);
            }
            desk.apply(&Event { at: now, news: News::Tick });
            let page = desk.page(false);
            let Body::Gate(Gate { flight, departure: Departure::Expected(it), .. }) = page.body
            else {
                continue;
            };
            assert!(
                Some(it.range[0]) >= page.clock && it.range[0] <= it.at && it.at <= it.range[1]
            );
            assert!(it.delay >= Minutes(0) && it.delay.0 % 5 == 0);
            match shown.filter(|shown| shown.0 == flight) {
                Some((_, delay, _)) if delay == it.delay => continue,
                Some((.., since)) => {
                    assert!(now - since >= Minutes(5), "{page:?}");
                    moves += 1;
                }
                None => {}
            }
            shown = Some((flight, it.delay, now));
        }
        assert!(moves > 200, "{moves}");
    });
}

#[test]
fn the_panel_never_keeps_a_forecast_that_is_not_fed() {
    let notice = |airport, body| picture_of(&Page { airport, clock: None, caution: None, body });
    assert!(Hosted::with(None).after(0) == notice(Default::default(), Body::NoModel));
    let (models, memory) = (alone(samples::gate()), &mut Vec::new());
    let display = Hosted::with(Some(&models));
    assert!(display.after(0) == notice(Default::default(), Body::NoClock));

    let mut feeder = Feeder::new(Link::new(display.clone()), models.desk(memory).unwrap());
    feeder.show(view(2));
    let news = schedule(flight(2, "JFK", "LAX", "2013-12-10T14:00Z"));
    feeder.tell(Event { at: time("2013-12-10T06:00Z"), news });
    feeder.pass_time(time("2013-12-10T13:00Z"));
    let page = feeder.revise().page(false);
    assert!(matches!(gate(page.clone()).departure, Departure::Expected(_)));
    for _ in 0..2 {
        feeder.flush().unwrap();
        assert!(display.after(59) == picture_of(&page));
        assert!(feeder.picture().unwrap() == picture_of(&page));
        assert!(
            display.after(60) == notice(code("JFK"), Body::Silent(Some(wall("2013-12-10T08:00"))))
        );
    }
}
