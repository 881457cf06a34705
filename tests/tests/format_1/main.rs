//! Files of format version 1, which every later release must open and give the same bits for.
//! They lie in `fixtures/format-1`, and are never changed.

mod feed;
mod resume;

use offblock::display::{Link, signing};
use offblock::model_file::ModelFile;
use offblock::training::Training;
use offblock::validate::Verdict;
use offblock_airport::link::package::Record;
use offblock_airport::{Event, Forecaster, Model, Progress, State, Task, link};
use offblock_runtime::Isa;
use offblock_tests::hosted::Hosted;
use offblock_tests::nor_flash::{NorFlash, Power};
use offblock_tests::{offblock, repository, succeeds};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

const KINDS: [&str; 7] = ["gate", "ga-bp", "dcnn", "st-lightgbm", "magc-gru", "lightgbm", "grove"];

fn fixture(name: &str) -> PathBuf {
    repository("tests/fixtures/format-1").join(name)
}

fn model_file(kind: &str) -> ModelFile {
    ModelFile::read(&fixture(kind).with_extension("obm")).unwrap()
}

/// The outputs for rows that mix the file's own self-test rows, with ever more odd values.
fn outputs(model: &Model) -> Vec<String> {
    const ODD: [f32; 6] = [f32::NAN, 0.0, -1e9, f32::NAN, f32::INFINITY, 1.0];
    let own = Vec::from_iter(model.self_test_vectors().map(|(row, _)| row));
    let (mut outputs, mut work) = (vec![0.0; model.outputs()], vec![0; model.work_words()]);
    let line = |number: usize| {
        let value = |at: usize| match (at * 37 + number * 11) % 96 {
            drawn if drawn < number => ODD[(at + number) % ODD.len()],
            drawn => own[drawn % own.len()][at],
        };
        let row = Vec::from_iter((0..model.inputs()).map(value));
        model.evaluate(&row, &mut outputs, &mut work).unwrap();
        format!("row {number} {outputs:?}")
    };
    (0..24).map(line).collect()
}

/// After every fortieth event, the forecast for the airports, or for the flight that is nearest
/// to its scheduled departure.
fn forecasts(model: &Forecaster, events: &[u8]) -> Vec<String> {
    let (setup, work) = (model.setup(), &mut vec![0; model.work_words()]);
    let mut storage = vec![0; setup.capacity.words()];
    let mut state = State::new(setup.feed, setup.capacity, &mut storage).unwrap();
    let progress = if setup.lead.is_some() { Progress::Scheduled } else { Progress::Departed };
    let mut lines = Vec::new();
    for (number, event) in link::items::<Event>(events).map(Result::unwrap).enumerate() {
        model.tell(&mut state, &event, work).unwrap();
        if number % 40 != 39 {
            continue;
        }
        let due = state.legs().iter().filter(|leg| leg.progress() == progress);
        let due = due.map(|leg| leg.id).filter(|id| setup.feed.serves(id));
        let nearest = due.min_by_key(|id| ((id.scheduled_departure - event.at).0.abs(), *id));
        let forecast = match (setup.task, nearest) {
            (Task::NextHour | Task::NextDays, _) => model.network(&state, work).unwrap().1.to_vec(),
            (_, None) => continue,
            (Task::Gate, Some(id)) => model.gate(&state, &id, work).unwrap().values().to_vec(),
            (Task::ArrivalDelay, Some(id)) => vec![model.arrival_delay(&state, &id, work).unwrap()],
            (Task::Levels, Some(id)) => model.levels(&state, &id, work).unwrap().to_vec(),
        };
        lines.push(format!("event {number} {forecast:?}"));
    }
    lines
}

/// Each float is written in the fewest digits that tell it from every other.
fn answers(model: Model, events: &[u8]) -> Vec<String> {
    let mut lines = outputs(&model);
    if !model.structure().application.is_empty() {
        lines.extend(forecasts(&Forecaster::new(model).unwrap(), events));
    }
    lines
}

#[test]
fn each_kind_gives_its_recorded_bits_for_rows_and_for_events() {
    let events = fs::read(fixture("events.bin")).unwrap();
    for kind in KINDS {
        let (file, path) = (model_file(kind), fixture(kind).with_extension("txt"));
        if !path.exists() {
            fs::write(&path, answers(file.model(), &events).join("\n") + "\n").unwrap();
            panic!("{kind} is new: commit {}", path.display());
        }
        let recorded = fs::read_to_string(path).unwrap();
        for isa in Isa::available() {
            let model = file.model().with_isa(isa);
            model.self_test(&mut vec![0; model.work_words() + model.outputs()]).unwrap();
            let answers = answers(model, &events);
            assert_eq!(answers.len(), recorded.lines().count(), "{kind}");
            for (answer, recorded) in answers.iter().zip(recorded.lines()) {
                assert_eq!(answer, recorded, "{kind} on {}", isa.name());
            }
        }
    }
}

#[test]
fn a_training_record_opens_and_its_graph_gives_the_models_outputs() {
    for kind in ["magc-gru", "lightgbm"] {
        let (file, training) = (model_file(kind), Training::read(&fixture(kind)).unwrap());
        training.check_belongs(&file).unwrap();
        let rows = &training.rows()[..16 * training.graph.inputs];
        assert!(Verdict::on_host(&file, rows).unwrap().passed, "{kind}");
        for (ours, float) in file.evaluate(rows).unwrap().iter().zip(training.graph.evaluate(rows))
        {
            assert!((ours - float).abs() <= 0.005 * float.abs(), "{kind}: {ours} for {float}");
        }
    }
}

#[test]
fn a_slot_of_flash_boots_and_its_signed_package_installs() {
    let (slot, models) = (fs::read(fixture("slot.bin")).unwrap(), [model_file("ga-bp").checksum()]);
    let key = signing::public_key(&fixture("slot.pub")).unwrap();
    let link = |flash: &[u8]| {
        let mut slots = [None, None].map(NorFlash::new);
        slots[1].cells()[..flash.len()].copy_from_slice(flash);
        Link::new(Hosted::boot(slots, key, Power::lasting(i64::MAX)))
    };
    assert_eq!(link(&slot).hello().unwrap().models, models);
    let (_, package) = Record::read(&slot).unwrap();
    assert_eq!(link(&[]).update(package, |_| {}).unwrap().models, models);
}

#[test]
fn a_package_file_installs_all_its_models() {
    let key = signing::public_key(&fixture("package.pub")).unwrap();
    let package = signing::read_package(&fixture("package.obp")).unwrap();
    let slots = [None, None].map(NorFlash::new);
    let mut link = Link::new(Hosted::boot(slots, key, Power::lasting(i64::MAX)));
    let expected = ["ga-bp", "magc-gru"].map(|kind| model_file(kind).checksum());
    assert_eq!(link.update(&package, |_| {}).unwrap().models, expected);
}

#[test]
fn an_imported_network_validates_against_the_original_in_its_record() {
    let report = succeeds(offblock(&fixture("")).args(["validate", "onnx.obm", "--json"]));
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["reference"], "tract, on the ONNX file");
}

#[test]
fn the_manuals_rust_example_prints_its_recorded_forecast() {
    let output = succeeds(&mut Command::new(env!("CARGO_BIN_EXE_released-kiosk")));
    assert_eq!(output, fs::read_to_string(fixture("kiosk.rs.txt")).unwrap());
}
