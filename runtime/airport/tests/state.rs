//! Features of small situations, worked out by hand, and the state at its limits.

use offblock_airport::Feature as F;
use offblock_airport::*;

const NOON: Time = Time(20_000 * 1440 + 720);
const ROOMY: Capacity =
    Capacity { legs: 64, trends: 256, stations: 4, totals: 8, promises: 64, records: 2 };

fn code(text: &str) -> Code {
    Code::new(text).unwrap()
}

fn flight(number: u16, origin: &str, dest: &str, after_noon: i32) -> FlightId {
    let scheduled_departure = NOON + Minutes(after_noon);
    FlightId {
        scheduled_departure,
        origin: code(origin),
        carrier: code("AS"),
        number,
        dest: code(dest),
    }
}

struct Desk<'a>(State<'a>);

impl Desk<'_> {
    fn run(capacity: Capacity, story: impl FnOnce(&mut Desk)) {
        let mut storage = vec![0; capacity.words()];
        story(&mut Desk(State::new(Feed::default(), capacity, &mut storage).unwrap()));
    }

    fn tell(&mut self, after_noon: i32, news: News) {
        self.0.apply(&Event { at: NOON + Minutes(after_noon), news });
    }

    fn schedule(&mut self, flight: FlightId, block: i32, tail: &str) {
        let arrival = Some(flight.scheduled_departure + Minutes(block));
        self.tell(-1440, News::Scheduled { flight, arrival, tail: Tail::new(tail) });
    }

    fn ask<const N: usize>(&self, flight: FlightId, wanted: [F; N]) -> [Option<f32>; N] {
        let features = Features::of(&flight, &self.0, Codes::default(), Zones::default());
        wanted.map(|feature| Some(features.get(feature)).filter(|value| !value.is_nan()))
    }
}

#[test]
fn a_delay_is_carried_along_the_aircrafts_chain_of_legs() {
    Desk::run(ROOMY, |desk| {
        let legs = [
            flight(1, "DEN", "SFO", -300),
            flight(2, "SFO", "SEA", -150),
            flight(3, "SEA", "ANC", 0),
        ];
        legs.into_iter().for_each(|leg| desk.schedule(leg, 105, "N1"));
        let wanted = [F::LegsAhead, F::InboundProgress, F::Slack, F::KnockOn, F::LeastDelay];

        // Out at -210, in at -110, turned by -72, and here at 28.
        desk.tell(-210, News::OffBlock(legs[0]));
        assert_eq!(desk.ask(legs[2], wanted), [1.0, 3.0, -28.0, 66.0, 66.0].map(Some));
        desk.tell(-110, News::OnBlock(legs[0]));
        desk.tell(-80, News::OffBlock(legs[1]));
        assert_eq!(
            desk.ask(legs[2], [F::InboundProgress, F::Slack, F::AircraftDelay]),
            [2.0, -20.0, 70.0].map(Some)
        );
        desk.tell(10, News::OnBlock(legs[1]));
        assert_eq!(desk.ask(legs[2], wanted), [0.0, 1.0, -10.0, 48.0, 48.0].map(Some));
        assert_eq!(
            desk.ask(legs[2], [F::ScheduledTurnaround, F::InboundArrivalDelay]),
            [45.0, 55.0].map(Some)
        );

        desk.tell(12, News::AircraftChanged(legs[2], Tail::new("N2")));
        assert_eq!(desk.ask(legs[2], wanted), [None, Some(0.0), None, None, Some(12.0)]);
        desk.tell(13, News::Estimated(legs[2], NOON + Minutes(90)));
        assert_eq!(desk.ask(legs[2], [F::LeastDelay]), [Some(90.0)]);
    });
}

#[test]
fn flights_overdue_at_the_gate_count_with_their_wait() {
    Desk::run(ROOMY, |desk| {
        let [left, waiting, cancelled, ours] = [(1, -50), (2, -40), (3, -20), (4, 60)]
            .map(|(number, at)| flight(number, "SEA", "SFO", at));
        [left, waiting, cancelled, ours, flight(5, "PDX", "SFO", -30)]
            .into_iter()
            .for_each(|id| desk.schedule(id, 100, ""));
        desk.tell(-40, News::OffBlock(left));
        desk.tell(-20, News::Cancelled(cancelled));
        desk.tell(0, News::Tick);
        let wanted = [
            F::Overdue,
            F::OverdueWait,
            F::RunningDelay,
            F::LateShare,
            F::CancelledShare,
            F::Backlog,
        ];
        assert_eq!(desk.ask(ours, wanted), [1.0, 40.0, 25.0, 0.5, 1.0 / 3.0, 1.0].map(Some));
        // One outcome of 10 minutes, 40 minutes old, against half an outcome of none.
        let weight = (-40.0f32 / 60.0).exp();
        let [rolling] = desk.ask(ours, [F::OriginDelay]);
        assert!((rolling.unwrap() - 10.0 * weight / (weight + 0.5)).abs() < 1e-3);
    });
}

#[test]
fn weather_is_used_until_it_is_stale() {
    Desk::run(ROOMY, |desk| {
        let ours = flight(1, "SEA", "SFO", 300);
        desk.tell(
            0,
            News::Weather(
                code("SEA"),
                Weather { wind_kt: 12.0, gust_kt: 30.0, ..Weather::MISSING },
            ),
        );
        desk.tell(180, News::Tick);
        assert_eq!(desk.ask(ours, [F::Wind, F::Visibility, F::DestWind]), [Some(30.0), None, None]);
        desk.tell(181, News::Tick);
        assert_eq!(desk.ask(ours, [F::Wind]), [None]);
    });
}

#[test]
fn a_full_table_keeps_what_it_holds_counts_the_rest_and_recovers() {
    Desk::run(Capacity { legs: 2, ..ROOMY }, |desk| {
        (1..=5).for_each(|number| desk.schedule(flight(number, "SEA", "SFO", 0), 100, "N1"));
        assert_eq!((desk.0.used().legs, desk.0.dropped()), (2, 3));
        assert!(desk.0.leg(&flight(1, "SEA", "SFO", 0)).is_some());
        desk.tell(4000, News::OffBlock(flight(6, "SEA", "SFO", 4000)));
        assert_eq!((desk.0.used().legs, desk.0.dropped()), (1, 3));
    });
    assert!(State::new(Feed::default(), ROOMY, &mut vec![0; ROOMY.words() - 1]).is_none());
}

#[test]
fn no_event_however_wild_overflows() {
    let times = [i32::MIN, -1, 0, NOON.0, i32::MAX - 40, i32::MAX].map(Time);
    for first in times {
        Desk::run(ROOMY, |desk| {
            for (at, scheduled_departure) in
                times.into_iter().flat_map(|at| times.map(|other| (at.max(first), other)))
            {
                let flight = FlightId { scheduled_departure, ..flight(1, "SEA", "SEA", 0) };
                let scheduled = News::Scheduled { flight, arrival: Some(first), tail: Tail(1) };
                for news in [
                    scheduled,
                    News::Estimated(flight, first),
                    News::OffBlock(flight),
                    News::OnBlock(flight),
                ] {
                    desk.0.apply(&Event { at, news });
                    let features =
                        Features::of(&flight, &desk.0, Codes::default(), Zones::default());
                    assert!(
                        Feature::ALL.iter().all(|&feature| !features.get(feature).is_infinite())
                    );
                }
            }
        });
    }
}

#[test]
fn quantiles_are_in_order_and_never_in_the_past() {
    let forecast = GateForecast::new([9.0, 5.0, 2.0, 0.25, 1.0], Minutes(60));
    assert_eq!(forecast.values(), [5.0, 5.0, 5.0, 0.25, 1.0]);
    let overdue = GateForecast::new([9.0, 18.0, 40.0, 0.25, 1.0], Minutes(-20));
    assert_eq!(overdue.values(), [20.0, 20.0, 40.0, 1.0, 1.0]);
}

#[test]
fn codes_sort_as_text_and_tails_ignore_punctuation() {
    let mut codes = ["UA", "9E", "b6", "UAL", "A"].map(code);
    codes.sort();
    assert_eq!(codes.map(|code| code.to_string()), ["9E", "A", "B6", "UA", "UAL"]);
    assert_eq!([Code::new(""), Code::new("KSEA"), Code::new("=A")], [None; 3]);
    assert_eq!(Tail::new("g-abcd"), Tail::new("GABCD"));
    assert_ne!(Tail::new("RA-89001"), Tail::new("RA-89002"));
    assert_eq!(Tail::new(" - "), Tail::UNKNOWN);
}

#[test]
fn a_range_widens_on_the_side_that_is_missed_and_recovers() {
    let mut storage = vec![0; Track::words(ROOMY)];
    let mut track = Track::new(ROOMY, &mut &mut storage[..]).unwrap();
    let forecast = GateForecast::new([-5.0, 0.0, 20.0, 0.1, 0.0], Track::LEAD);
    let range = |track: &Track, airport| {
        let corrected = track.correct(code(airport), forecast, Track::LEAD);
        (corrected.departure_p10, corrected.departure_p50, corrected.departure_p90)
    };
    (0..30).for_each(|number| track.promise(flight(number, "SEA", "SFO", 0), &forecast));
    track.advance(NOON + Minutes(20));
    assert_eq!(range(&track, "SEA"), (-5.0, 0.0, 20.0));
    // None has left when P90 passes: that is bad news already.
    track.advance(NOON + Minutes(30));
    assert_eq!(
        (range(&track, "SEA"), range(&track, "PDX")),
        ((-4.0, 0.0, 60.0), (-5.0, 0.0, 20.0))
    );

    track
        .apply(&Event { at: NOON + Minutes(40), news: News::OffBlock(flight(0, "SEA", "SFO", 0)) });
    assert_eq!(
        track.recent_error(code("SEA")),
        Some(RecentError { flights: 1.0, model: 40.0, schedule: 40.0 })
    );
    track.advance(NOON + Minutes::hours(20 * 24));
    assert_eq!(range(&track, "SEA"), (-5.0, 0.0, 20.0));
}

#[test]
fn totals_are_kept_for_their_window_and_no_longer() {
    Desk::run(ROOMY, |desk| {
        let (sea, today) = (code("SEA"), Period::Day.containing(NOON));
        let total = |day, value| News::Total {
            airport: sea,
            start: Period::Day.start(day),
            length: Minutes::DAY,
            value,
        };
        // The last would share a row with the first, if it were taken.
        for (day, value) in [(today - 90, 1.0), (today - 1, 2.0), (today - 90 + (12 << 14), 3.0)] {
            desk.tell(0, total(day, value));
        }
        let known = |desk: &Desk| [90, 2, 1].map(|ago| desk.0.total(Period::Day, sea, today - ago));
        assert_eq!(known(desk), [Some(1.0), None, Some(2.0)]);
        desk.tell(30 * 1440, News::Tick);
        assert_eq!(known(desk), [None, None, Some(2.0)]);
    });
}

#[test]
fn a_word_for_no_aircraft_is_no_aircraft() {
    for blank in ["", "-", "N/A", "n.a.", "<NA>", "NaN", "null", "(none)", "M", "Unknown"] {
        assert_eq!(Tail::new(blank), Tail::UNKNOWN, "{blank}");
    }
    assert_eq!(Tail::new("n-1a"), Tail((24 * 37 + 2) * 37 + 11));
}
