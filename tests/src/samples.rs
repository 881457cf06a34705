//! Real data, and the shipped gate model made to suit any airport of it.

use crate::repository;
use offblock::airports::Airports;
use offblock::calendar::Calendar;
use offblock::compile::{Labels, Program};
use offblock::display::Models;
use offblock::graph::{Graph, Linear, Operation, Value};
use offblock::model_file::ModelFile;
use offblock::read;
use offblock::records::History;
use offblock::replay::{Timeline, play, with_margin};
use offblock_airport::{Capacity, Code, Feed, Setup, Time};
use offblock_fuzz::model::with_setup;
use offblock_runtime::ops::Activation;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// An airport's or a carrier's code.
pub fn code(text: &str) -> Code {
    Code::new(text).unwrap()
}

/// An instant, such as `2013-12-10T14:00Z`.
pub fn time(text: &str) -> Time {
    Time((text.parse::<jiff::Timestamp>().unwrap().as_second() / 60) as i32)
}

fn history(folder: &Path) -> History {
    let files = |kind: &str| -> Vec<PathBuf> {
        let all = folder.read_dir().unwrap().map(|entry| entry.unwrap());
        let files = all.filter(|entry| entry.file_name().to_string_lossy().starts_with(kind));
        files.map(|entry| entry.path()).collect()
    };
    read::history(&files("flights"), &files("weather"), &Default::default()).unwrap()
}

/// The sample: 2013 at New York's three airports.
pub static NEW_YORK: LazyLock<History> = LazyLock::new(|| history(&repository("models/nyc-2013")));

/// A data set that is not part of the repository. Without it, the test says that it is skipped.
pub fn outside(name: &str) -> Option<History> {
    let folder = repository("../shared/data").join(name);
    if !folder.is_dir() {
        crate::skip(&format!("it needs the data in {}", folder.display()));
    }
    folder.is_dir().then(|| history(&folder))
}

/// The shipped gate model.
pub fn gate() -> ModelFile {
    ModelFile::read(&repository("models/gate.obm")).unwrap()
}

/// The shipped gate model with one airport's feed, zone and capacity, as training gives them.
pub fn gate_for(airport: &str, history: &History) -> ModelFile {
    let (file, feed) = (gate(), Feed { home: Some(code(airport)) });
    let peak = play(Timeline::new(history, feed, &()), feed, |_, _| Ok(())).unwrap();
    let served = history.flights.iter().map(|flight| &flight.id).filter(|id| feed.serves(id));
    let calendar = Calendar::new(served, &Airports::builtin()).unwrap();
    let capacity = with_margin(peak).tracking(1);
    let zones = calendar.zones();
    with_setup(&file, &Setup { feed, capacity, zones, ..*file.forecaster().unwrap().setup() })
}

/// The shipped gate model with another capacity.
pub fn gate_with(change: impl FnOnce(&mut Capacity)) -> ModelFile {
    let file = gate();
    let mut setup = *file.forecaster().unwrap().setup();
    change(&mut setup.capacity);
    with_setup(&file, &setup)
}

/// A model of one linear layer, for inputs from about -5 to 50.
pub fn linear(setup: &Setup, inputs: usize, layer: Linear) -> ModelFile {
    let mut graph = Graph::new(inputs);
    graph.push(Operation::Dense(layer, Activation::Identity), &[Value::INPUT]);
    let calibration: Vec<_> = (0..100 * inputs).map(|at| (at % 53) as f32 - 5.0).collect();
    let labels = Labels { application: postcard::to_vec(setup).unwrap(), ..Labels::default() };
    Program::compile(&graph, &calibration).unwrap().file(&labels).unwrap()
}

/// A display's worth of one model.
pub fn alone(file: ModelFile) -> Models {
    Models::new(vec![file]).unwrap()
}
