//! The released manual's JSON Lines, and the state that the released command saved after them.

use crate::{fixture, model_file};
use offblock::airports::Airports;
use offblock::board::Hub;
use offblock::display::live::Live;
use offblock::display::{Feeder, Models};
use offblock_airport::desk::{Screen, View};
use offblock_airport::{Code, FlightId};
use offblock_tests::samples::time;
use std::fs;
use std::io::Cursor;

/// What a gate display at JFK knows.
#[derive(Debug, PartialEq)]
struct FeedResult {
    forecast: String,
    page: String,
    saved_state: Vec<u8>,
}

fn run_feed(initial_state: Option<&str>, lines: Vec<u8>) -> FeedResult {
    let directory = tempfile::tempdir().unwrap();
    let state_path = directory.path().join("state");
    if let Some(name) = initial_state {
        fs::copy(fixture(name), &state_path).unwrap();
    }
    let models = Models::new(vec![model_file("gate")]).unwrap();
    let mut memory = Vec::new();
    let mut feeder = Feeder::new(Hub::default(), models.desk(&mut memory).unwrap());
    let view = View { screen: Screen::Gate, airport: Code::new("JFK").unwrap(), flight: None };
    feeder.show(view);
    let airports = &Airports::builtin();
    let live = Live { recorded: true, state: Some((state_path.clone(), view)), airports };
    let skipped_count = live.run(&mut feeder, Cursor::new(lines)).unwrap();
    assert_eq!(skipped_count, 0);

    let desk = feeder.revise();
    let flight = FlightId::new("DL", 2, "JFK", "LAX", time("2024-09-07T14:00Z")).unwrap();
    FeedResult {
        forecast: format!("{:?}\n", desk.forecast(&flight).unwrap().values()),
        page: format!("{:?}", desk.page(false)),
        saved_state: fs::read(state_path).unwrap(),
    }
}

#[test]
fn a_saved_state_restores_all_that_its_lines_gave() {
    let from_lines = run_feed(None, fs::read(fixture("feed.jsonl")).unwrap());
    assert_eq!(from_lines.forecast, fs::read_to_string(fixture("feed.txt")).unwrap());
    // The tick makes it save what it restored.
    let tick = br#"{"event":"tick","at":"2024-09-07T14:00Z"}"#;
    assert_eq!(run_feed(Some("feed.state"), tick.to_vec()), from_lines);
}
