//! The airport's state under any events and snapshots, with the features, the forecasts, the desk
//! and the screens that follow from it. The input is a list of [`Act`]s, encoded as on the link.

use crate::model::with_setup;
use crate::{Target, encoded, fixtures};
use offblock::model_file::ModelFile;
use offblock_airport::desk::page::Body;
use offblock_airport::desk::{Departures, Desk, Piece, Screen, View};
use offblock_airport::{
    Capacity, Code, Event, FlightId, Forecast, GateForecast, Kiosk, Minutes, News, NoForecast,
    Setup, Tail, Task, Time, Weather,
};
use offblock_display::{Strip, draw};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

pub const TARGET: Target = Target { name: "state", check, samples, words: None };

/// 2013-12-10T22:00Z.
const START: Time = Time(23_111_880);
/// So few rows that every table can fill.
const CAPACITY: Capacity =
    Capacity { legs: 8, trends: 40, stations: 3, totals: 24, promises: 3, records: 2 };
const BANK_WORDS: usize = 24 << 10;

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Act {
    Tell(Event),
    Restore(Piece),
    /// Chooses a view, and draws this strip of it.
    Show(View, u8),
    Ask(FlightId),
    Clear,
}

/// The forecasters among the fixtures, with little room. The model of levels is slow, so the gate
/// model, which has as many outputs, stands in for it.
static MODELS: LazyLock<Vec<ModelFile>> = LazyLock::new(|| {
    let mut models = Vec::new();
    for file in fixtures() {
        let Ok(forecaster) = file.forecaster() else { continue };
        let setup = Setup { capacity: CAPACITY, ..*forecaster.setup() };
        let tasks = match setup.task {
            Task::Gate => vec![Task::Gate, Task::Levels],
            Task::Levels => Vec::new(),
            task => vec![task],
        };
        models.extend(tasks.into_iter().map(|task| with_setup(&file, &Setup { task, ..setup })));
    }
    models
});

fn code(text: &str) -> Code {
    Code::new(text).unwrap()
}

fn flight(number: u16, origin: &str, dest: &str, after: i32) -> FlightId {
    FlightId::new("B6", number, origin, dest, START + Minutes(after)).unwrap()
}

/// An aircraft comes in late and leaves again, among other flights and their news.
fn short_day() -> Vec<Event> {
    let flights @ [inbound, first, second, third] = [
        flight(1, "BOS", "JFK", -150),
        flight(2, "JFK", "IAD", -40),
        flight(3, "JFK", "SEA", 50),
        flight(4, "LGA", "JFK", 10),
    ];
    let scheduled = flights.map(|flight| {
        let (arrival, tail) = (flight.scheduled_departure + Minutes(80), flight.number.div_ceil(2));
        (-240, News::Scheduled { flight, arrival: Some(arrival), tail: Tail(tail.into()) })
    });
    let weather =
        Weather { wind_kt: 22.0, visibility_m: 800.0, temperature_c: -1.0, ..Weather::MISSING };
    let later = [
        (-130, News::OffBlock(inbound)),
        (-69, News::Weather(first.origin, weather)),
        (-60, News::Estimated(first, START)),
        (-45, News::OnBlock(inbound)),
        (-9, News::Weather(first.origin, Weather { wind_kt: 30.0, ..weather })),
        (-5, News::OffBlock(first)),
        (0, News::AircraftChanged(second, Tail(1))),
        (1, News::Cancelled(third)),
        (9, News::Diverted(inbound)),
    ];
    let all = scheduled.into_iter().chain(later);
    all.map(|(after, news)| Event { at: START + Minutes(after), news }).collect()
}

/// The totals of the periods before the start, which give a model of airports its history.
fn totals(airport: Code, length: Minutes, count: i32) -> impl Iterator<Item = Event> {
    (1..=count).map(move |back| {
        let start = Time((START.0 / length.0 - back) * length.0);
        Event { at: START, news: News::Total { airport, start, length, value: back as f32 } }
    })
}

fn assert_consistent(forecast: GateForecast) {
    let GateForecast { departure_p10: low, departure_p50: middle, departure_p90: high, .. } =
        forecast;
    assert!(forecast.values().iter().all(|x| x.is_finite()), "{forecast:?}");
    assert!(low <= middle && middle <= high, "{forecast:?}");
}

fn assert_finite(forecast: Result<Forecast, NoForecast>) {
    assert!(!matches!(forecast, Err(NoForecast::Model(_))), "{forecast:?}");
    if let Ok(forecast) = forecast {
        assert!(forecast.values().iter().all(|x| x.is_finite()), "{forecast:?}");
        forecast.gate().into_iter().for_each(assert_consistent);
    }
}

fn ask(kiosk: &mut Kiosk, flight: &FlightId) {
    assert_finite(kiosk.flight(flight));
    assert_finite(kiosk.airport(flight.origin));
}

/// Gives a kiosk ordinary events, and requires finite forecasts of whatever model it holds.
pub fn live_through_a_short_day(kiosk: &mut Kiosk) {
    let (waiting, left) = (flight(3, "JFK", "SEA", 50), flight(2, "JFK", "IAD", -40));
    short_day().iter().for_each(|event| kiosk.push(event));
    kiosk.push(&Event { at: START, news: News::Estimated(waiting, START + Minutes(200)) });
    if let Some(network) = kiosk.forecaster().setup().network {
        let history = totals(waiting.origin, network.period.length(), network.window.into());
        history.for_each(|event| kiosk.push(&event));
    }
    ask(kiosk, &waiting);
    ask(kiosk, &left);
}

fn desk(memory: &mut [u32]) -> Desk<'_> {
    let (mut desk, files) = (Desk::default(), MODELS.iter().map(|file| Ok(file.bytes())));
    desk.load(files, [memory, &mut []]).unwrap();
    desk
}

fn snapshot(desk: &Desk) -> Vec<u8> {
    encoded(&Vec::from_iter(desk.snapshot()))
}

/// Each act that can be decoded; a byte that starts none is passed over.
fn acts(mut bytes: &[u8]) -> impl Iterator<Item = Act> {
    std::iter::from_fn(move || {
        loop {
            let Ok((act, rest)) = postcard::take_from_bytes(bytes) else {
                bytes = bytes.get(1..)?;
                continue;
            };
            bytes = rest;
            return Some(act);
        }
    })
}

/// A desk that is restored from a snapshot, at each view, must go on as the first one does.
fn check_desks(bytes: &[u8], desks: &mut [Desk; 2]) {
    let [desk, twin] = desks;
    let (mut has_twin, mut list) = (false, Departures::default());
    desk.clear();
    desk.show(View::default());
    for act in acts(bytes) {
        match act {
            Act::Tell(event) => {
                desk.apply(&event);
                if has_twin {
                    twin.apply(&event);
                }
            }
            Act::Restore(piece) => {
                desk.restore(&piece);
                has_twin = false;
            }
            Act::Show(view, strip) => {
                desk.show(view);
                let page = desk.page(strip > 250);
                if let Body::Outlook(outlook) = &page.body {
                    assert!(outlook.days.iter().all(|(_, value)| value.is_finite()), "{page:?}");
                }
                draw(&page, usize::from(strip) % Strip::COUNT, &mut Strip::default());
                desk.departures(false, &mut list, |_| {});
                let _ = (desk.model_age(), desk.recent_error());
                twin.clear();
                desk.snapshot().for_each(|piece| twin.restore(&piece));
                has_twin = true;
            }
            Act::Ask(flight) => {
                let forecast = desk.forecast(&flight);
                forecast.into_iter().for_each(assert_consistent);
                assert!(!has_twin || forecast == twin.forecast(&flight));
            }
            Act::Clear => {
                desk.clear();
                has_twin = false;
            }
        }
    }
    assert!(!has_twin || snapshot(desk) == snapshot(twin));
}

fn check_kiosk(bytes: &[u8], kiosk: &mut Kiosk) {
    kiosk.clear();
    for act in acts(bytes) {
        match act {
            Act::Tell(event) => kiosk.push(&event),
            Act::Ask(flight) => {
                ask(kiosk, &flight);
                assert!(!matches!(kiosk.reason(&flight), Err(NoForecast::Model(_))));
            }
            Act::Clear => kiosk.clear(),
            Act::Restore(_) | Act::Show(..) => {}
        }
    }
}

/// Two desks with every model, and a kiosk for each. Loading them costs more than most inputs.
struct Hall([Desk<'static>; 2], Vec<Kiosk<'static>>);

fn hall() -> Hall {
    let memory = || vec![0; BANK_WORDS].leak();
    let kiosks =
        MODELS.iter().map(|file| Kiosk::new(&file.forecaster().unwrap(), memory()).unwrap());
    Hall([desk(memory()), desk(memory())], kiosks.collect())
}

/// The first byte chooses a kiosk, or the desks.
fn check(bytes: &[u8]) -> bool {
    thread_local!(static HALL: std::cell::RefCell<Hall> = hall().into());
    let Some((&choice, bytes)) = bytes.split_first() else { return false };
    HALL.with_borrow_mut(|Hall(desks, kiosks)| match kiosks.get_mut(usize::from(choice)) {
        Some(kiosk) => check_kiosk(bytes, kiosk),
        None => check_desks(bytes, desks),
    });
    offblock_airport::link::items::<Act>(bytes).all(|act| act.is_ok())
}

fn samples() -> Vec<Vec<u8>> {
    let (airport, asked) =
        (code("JFK"), [flight(3, "JFK", "SEA", 50), flight(2, "JFK", "IAD", -40)]);
    let show = |screen, flight, strip| Act::Show(View { screen, airport, flight }, strip);
    let questions = [
        show(Screen::Gate, None, 12),
        show(Screen::Gate, Some((code("B6"), 2)), 20),
        show(Screen::Tower, None, 9),
        show(Screen::Outlook, None, 14),
        Act::Tell(Event { at: START + Minutes(20), news: News::Tick }),
        Act::Ask(asked[0]),
        Act::Ask(asked[1]),
    ];
    let history = totals(airport, Minutes::HOUR, 24).chain(totals(airport, Minutes::DAY, 28));
    let mut samples = Vec::new();
    for events in [short_day(), short_day().into_iter().chain(history).collect()] {
        let Hall([mut desk, _], _) = hall();
        events.iter().for_each(|event| desk.apply(event));
        let script = |choice, acts: &mut dyn Iterator<Item = Act>| {
            let acts = acts.chain(questions).flat_map(|act| encoded(&act));
            Vec::from_iter([choice].into_iter().chain(acts))
        };
        let choices = 0..=MODELS.len() as u8;
        samples.extend(
            choices.map(|choice| script(choice, &mut events.iter().copied().map(Act::Tell))),
        );
        samples.push(script(u8::MAX, &mut desk.snapshot().map(Act::Restore)));
    }
    samples
}
