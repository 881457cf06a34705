//! The tower and outlook screens show `predict`'s forecasts, and the totals as they turned out.

use offblock::display::replay::{self, Period as Span};
use offblock::display::{Feeder, Link, Models, Wire, image};
use offblock::emulator::{Board, Emulator};
use offblock::graph::Linear;
use offblock::model_file::ModelFile;
use offblock::read::Series;
use offblock::totals::{Source, Truth, Windows};
use offblock_airport::desk::page::{Body, Page};
use offblock_airport::desk::{Screen, View};
use offblock_airport::{
    Capacity, Event, Kiosk, Minutes, Network, News, NoForecast, Period, Setup, Signal, Task, Time,
};
use offblock_tests::hosted::{Hosted, picture_of};
use offblock_tests::samples::{self, NEW_YORK, code, time};

const AIRPORTS: [&str; 3] = ["EWR", "JFK", "LGA"];
const JFK: usize = 1;

/// A linear model for New York, whose airports' mean totals are 2, 4 and 6. From flights it also
/// reads what is overdue, which changes by the minute.
fn model(period: Period, from_flights: bool) -> ModelFile {
    let (task, window) =
        if period == Period::Hour { (Task::NextHour, 6) } else { (Task::NextDays, 7) };
    let live = if from_flights && period == Period::Hour { Signal::Overdue } else { Signal::Mean };
    let norms = [2.0f32, 4.0, 6.0].map(|mean| mean.to_le_bytes().repeat(2 + period.slots()));
    let network = Network {
        period,
        measure: "late_flights",
        from_flights,
        bounds: [if from_flights { 0.0 } else { -100.0 }, 100.0],
        special_days: [1.0; 2],
        window,
        airports: &AIRPORTS.map(|name| code(name).0.to_le_bytes()).concat(),
        norms: &norms.concat(),
        layout: &[2, Signal::Score as u8, 1, live as u8, 0],
    };
    let (gate, steps) = (samples::gate(), task.outputs().len());
    let setup = *gate.forecaster().unwrap().setup();
    let feed = if from_flights { setup.capacity } else { Capacity::default() };
    let capacity = Capacity { totals: 40, ..feed };
    let setup =
        Setup { task, capacity, features: &[], typical: &[], network: Some(network), ..setup };

    let weights = [3.0, 0.7].map(|weight| (0..steps).map(move |step| weight - 0.1 * step as f32));
    let weights = weights.into_iter().flatten().collect();
    samples::linear(&setup, 2 * AIRPORTS.len(), Linear { weights, bias: vec![3.0; steps] })
}

/// What `predict` gives for the period `first`, from a replay that knows nothing of displays.
fn predicted(file: &ModelFile, source: Source, first: i32) -> Vec<f32> {
    let forecaster = file.forecaster().unwrap();
    let windows = Windows::ready(forecaster.setup(), source).unwrap();
    let at = windows.firsts.binary_search(&first).unwrap();
    let row = windows.rows.chunks(file.model().inputs()).nth(at).unwrap();
    let network = forecaster.setup().network.unwrap();
    file.evaluate(row).unwrap().into_iter().map(|output| network.bound(output)).collect()
}

/// Plays up to a time, and returns each screen's page, which the display must show too.
fn pages(
    wire: impl Wire + 'static,
    models: &Models,
    source: Source,
    [from, until]: [Time; 2],
) -> [Page; 2] {
    let memory = &mut Vec::new();
    let mut feeder = Feeder::new(Link::new(wire), models.desk(memory).unwrap());
    let view = |screen| View { screen, airport: code("JFK"), flight: None };
    feeder.show(view(Screen::Tower));
    replay::play(&mut feeder, source, Span { from, until, speed: None }, |_, _| Ok(())).unwrap();
    let pictures = [Screen::Tower, Screen::Outlook].map(|screen| {
        feeder.show(view(screen));
        (screen, feeder.picture().unwrap())
    });
    pictures.map(|(screen, picture)| {
        feeder.show(view(screen));
        let page = feeder.revise().page(false);
        assert!(picture == picture_of(&page), "the display does not show {page:?}");
        page
    })
}

#[test]
fn three_models_share_a_state_and_keep_the_forecasts_of_the_periods_start() {
    let [hourly, daily] = [Period::Hour, Period::Day].map(|period| model(period, true));
    let models = Models::new(vec![samples::gate(), hourly.clone(), daily.clone()]).unwrap();
    let (source, now) = (Source::Flights(&NEW_YORK), time("2013-12-10T22:40Z"));
    let image = image::build(Board::Mps2, Some(&models), None).unwrap();
    let emulator = Emulator::start(Board::Mps2, &image, None).unwrap();
    let shown = pages(emulator, &models, source, [now - Minutes(100), now]);
    // A display that starts in the middle of the hour has the same from its snapshot.
    assert_eq!(pages(Hosted::with(Some(&models)), &models, source, [now - Minutes(5), now]), shown);

    let [Body::Tower(tower), Body::Outlook(outlook)] = shown.clone().map(|page| page.body) else {
        panic!("{shown:?}")
    };
    assert_eq!(shown.map(|page| page.clock.unwrap().hour()), [22, 17]);
    let (hour, day) = (Period::Hour.containing(now), Period::Day.containing(now));
    let (next, truth) = (
        predicted(&hourly, source, hour),
        Truth::for_model(hourly.forecaster().unwrap().setup(), source).unwrap(),
    );
    assert_eq!((tower.hour, tower.measure.as_str(), tower.airports.len()), (22, "late flights", 3));
    for (row, at) in tower.airports.iter().zip([JFK, 2, 0]) {
        assert_eq!((row.airport, row.next), (code(AIRPORTS[at]), next[at].round() as i32));
        let past = (hour - 6..hour).map(|hour| Some(truth.get(hour, at) as i32));
        assert_eq!(row.past.to_vec(), past.collect::<Vec<_>>());
    }
    let days = (day..).zip(predicted(&daily, source, day)[5 * JFK..][..5].to_vec());
    assert!(outlook.days.iter().map(|(date, value)| (date.day(), *value)).eq(days), "{outlook:?}");
}

/// Ten days of made-up totals.
fn series(start: Time) -> Series {
    Series {
        name: "late_flights".into(),
        airports: AIRPORTS.map(code).into(),
        start,
        step: Minutes::DAY,
        dates_only: true,
        values: (0..30).map(|at| (at * 7 % 23) as f32).collect(),
    }
}

#[test]
fn a_series_warms_up_is_forecast_and_is_missed_when_it_stops() {
    let (file, start) = (model(Period::Day, false), time("2013-03-01T00:00Z"));
    let series = series(start);
    let (models, source) = (samples::alone(file.clone()), Source::Series(&series, None));
    let after = |days: i32| {
        let now = start + Minutes::hours(24 * days + 12);
        let [tower, outlook] =
            pages(Hosted::with(Some(&models)), &models, source, [now - Minutes::DAY, now]);
        assert_eq!(tower.body, Body::NoModel);
        outlook.body
    };
    assert_eq!(after(6), Body::WarmingUp);
    for (days, first, shown) in [(7, 7, 5), (10, 10, 5), (11, 10, 4)] {
        let Body::Outlook(outlook) = after(days) else { panic!("day {days}") };
        let expected = predicted(&file, source, Period::Day.containing(start) + first);
        let values: Vec<_> = outlook.days.iter().map(|day| day.1).collect();
        assert_eq!(values, expected[5 * JFK..][5 - shown..5]);
    }
    assert_eq!(after(12), Body::NoTotals);
}

#[test]
fn the_tower_shows_the_negative_totals_of_a_series() {
    let file = model(Period::Hour, false);
    let start = time("2013-03-01T00:00Z");
    let values = [-9.0, -8.6, -2.7, -1.2, -0.4, -30.4].map(|value| [value; 3]).concat();
    let series = Series { step: Minutes::HOUR, dates_only: false, values, ..series(start) };
    let source = Source::Series(&series, None);
    let models = samples::alone(file.clone());
    let now = start + Minutes(6 * 60 + 10);
    let [page, _] = pages(Hosted::with(Some(&models)), &models, source, [now - Minutes(5), now]);
    let Body::Tower(tower) = page.body else { panic!("{page:?}") };
    assert_eq!(tower.airports[0].past, [-9, -9, -3, -1, 0, -30].map(Some));
    let forecast = predicted(&file, source, Period::Hour.containing(now))[JFK];
    assert!(forecast < -1.0);
    assert_eq!(tower.airports[0].next, forecast.round() as i32);
}

#[test]
fn a_kiosk_forecasts_a_series_until_it_stops() {
    let (file, start) = (model(Period::Day, false), time("2013-03-01T00:00Z"));
    let series = series(start);
    let (source, forecaster) = (Source::Series(&series, None), file.forecaster().unwrap());
    let words = Kiosk::words(&forecaster);
    let mut memory = vec![u32::MAX; words];
    let short = Kiosk::new(&forecaster, &mut memory[1..]).err().unwrap().to_string();
    assert!(short.contains(&format!("needs {words}")), "{short}");
    let mut kiosk = Kiosk::new(&forecaster, &mut memory).unwrap();

    let truth = Truth::for_model(forecaster.setup(), source).unwrap();
    for (days, day) in (1..).zip(truth.periods()) {
        truth.events(Period::Day, day).for_each(|event| kiosk.push(&event));
        let forecast = kiosk.airport(code("JFK"));
        if days < 7 {
            assert_eq!(forecast, Err(NoForecast::WarmingUp(7 - days)));
            continue;
        }
        let (forecast, expected) = (forecast.unwrap(), predicted(&file, source, day + 1));
        assert!(forecast.is_warm && forecast.time == Period::Day.start(day + 1));
        assert_eq!(forecast.values(), &expected[5 * JFK..][..5]);
    }
    assert_eq!(kiosk.airport(code("SEA")), Err(NoForecast::OtherAirport(code("SEA"))));
    let [late, stopped] = [11, 12].map(|days| {
        kiosk.push(&Event { at: start + Minutes::hours(24 * days + 12), news: News::Tick });
        kiosk.airport(code("JFK"))
    });
    assert_eq!(late.unwrap().time, start + Minutes::hours(24 * 10));
    assert_eq!(stopped, Err(NoForecast::NoTotals));
}
