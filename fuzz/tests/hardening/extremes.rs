//! The greatest values that a row, a model or a snapshot can hold.

use offblock::compile::{Labels, Program};
use offblock::graph::{Activation, Graph, Linear, Operation, Value};
use offblock::model_file::ModelFile;
use offblock::specimens::{self, AWKWARD, Specimen};
use offblock_airport::desk::page::Body;
use offblock_airport::desk::{Desk, Piece, Screen, View};
use offblock_airport::{
    Code, Event, FlightId, GateForecast, Kiosk, Minutes, Network, News, Setup, State, Task, Time,
};
use offblock_fuzz::fixtures;
use offblock_fuzz::model::{assert_evaluates_alike, with_setup};

fn fixture(task: Task) -> ModelFile {
    let does = |file: &ModelFile| file.forecaster().is_ok_and(|it| it.setup().task == task);
    fixtures().into_iter().find(does).unwrap()
}

#[test]
fn every_operator_is_finite_and_alike_on_whole_rows_of_extremes() {
    for Specimen { file, graph, .. } in specimens::all() {
        let row = |x: f32, signs: [f32; 2]| (0..graph.inputs).map(move |at| x * signs[at % 2]);
        let rows = AWKWARD.into_iter().flat_map(|x| row(x, [1.0; 2]).chain(row(x, [1.0, -1.0])));
        assert_evaluates_alike(&file.model(), &Vec::from_iter(rows));
    }
}

/// Every weight is the largest, and every input saturates with the same sign. A sum that wrapped
/// would not be that of one such input, times their number.
#[test]
fn no_input_overflows_a_matrixs_sum() {
    for (inputs, weight) in [(23, 1.0), (256, -1.0), (257, 1.0), (600, -1.0), (5000, 1.0)] {
        let mut graph = Graph::new(inputs);
        let layer = Linear { weights: vec![weight; inputs], bias: vec![0.0] };
        graph.push(Operation::Dense(layer, Activation::Identity), &[Value::INPUT]);
        let calibration = [vec![1.0; inputs], vec![-1.0; inputs]].concat();
        let file =
            Program::compile(&graph, &calibration).unwrap().file(&Labels::default()).unwrap();
        for x in [f32::INFINITY, f32::NEG_INFINITY, f32::MAX, -1e9] {
            let row = vec![x; inputs];
            assert_evaluates_alike(&file.model(), &row);
            let (sum, saturated) = (file.evaluate(&row).unwrap()[0], 8.0 * x.signum() * weight);
            assert!((sum / saturated / inputs as f32 - 1.0).abs() < 0.001, "{inputs}, {x}: {sum}");
        }
    }
}

#[test]
fn the_widest_range_is_still_finite_when_it_is_stretched() {
    let (file, at) = (fixture(Task::Gate), Time(23_111_880));
    let setup = *file.forecaster().unwrap().setup();
    let mut storage = vec![0; setup.capacity.words()];
    let mut state = State::new(setup.feed, setup.capacity, &mut storage).unwrap();
    let (forecaster, work) = (file.forecaster().unwrap(), &mut [0; 4096]);
    // These never leave, so every range is missed on its late side.
    let flight = |number| FlightId::new("B6", number, "JFK", "IAD", at).unwrap();
    for news in (0..20).map(|number| News::Estimated(flight(number), at)) {
        forecaster.tell(&mut state, &Event { at: at - Minutes::hours(2), news }, work).unwrap();
    }
    forecaster.advance(&mut state, at + Minutes::hours(3), work).unwrap();
    let stretched = |high| {
        let forecast = GateForecast::new([0.0, 0.0, high, 0.5, 0.0], Minutes::HOUR);
        state.track().correct(flight(0).origin, forecast, Minutes::HOUR).departure_p90
    };
    assert!(stretched(10.0) > 20.0);
    assert_eq!(stretched(f32::MAX), f32::MAX);
}

#[test]
fn bounds_that_no_finite_total_meets_are_refused() {
    let (file, most) = (fixture(Task::NextHour), f32::INFINITY);
    let setup = *file.forecaster().unwrap().setup();
    for (bounds, loads) in [([-most, most], true), ([most; 2], false), ([-most; 2], false)] {
        let network = setup.network.map(|network| Network { bounds, ..network });
        let file = with_setup(&file, &Setup { network, ..setup });
        assert_eq!(file.forecaster().is_ok(), loads, "{bounds:?}");
    }
}

#[test]
fn a_snapshot_cannot_put_an_infinite_forecast_on_the_screen() {
    let (file, at) = (fixture(Task::NextDays), Time(23_111_880));
    let memory = &mut vec![0; 2 * Kiosk::words(&file.forecaster().unwrap())];
    let mut desk = Desk::default();
    desk.load([Ok(file.bytes())].into_iter(), [memory, &mut []]).unwrap();
    for back in (0..4).rev() {
        desk.apply(&Event { at: at - Minutes::hours(back), news: News::Tick });
    }
    desk.restore(&Piece::Issue(file.checksum(), Some(at.0 / Minutes::DAY.0), false));
    for (at, value) in (0..).zip([f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 70.0, 80.0]) {
        desk.restore(&Piece::Output(file.checksum(), at, value));
    }
    desk.show(View { screen: Screen::Outlook, airport: Code::new("EWR").unwrap(), flight: None });
    let Body::Outlook(outlook) = desk.page(false).body else { panic!("it is not the outlook") };
    let values = Vec::from_iter(outlook.days.iter().map(|&(_, value)| value));
    assert_eq!(values, [0.0, f32::MAX, f32::MIN, 70.0, 80.0]);
}
