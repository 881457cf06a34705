//! No command gives a display models whose self-tests outlast its watchdog.

use offblock::compile::{Labels, Program};
use offblock::display::{signing, watchdog};
use offblock::graph::{Cell, Graph, Linear, Operation, Readout, Recurrent, Value};
use offblock::model_file::ModelFile;
use offblock::{emulator, specimens};
use offblock_runtime::ops::Activation;
use offblock_tests::{offblock, refuses, repository, samples, succeeds};
use std::path::Path;
use std::process::Command;

/// A gate model that fits a display's flash and RAM, with an LSTM of `step_count` steps.
fn build_recurrent_model(step_count: usize) -> ModelFile {
    const UNIT_COUNT: usize = 128;
    let gate = samples::gate();
    let input_count = gate.model().inputs();
    let build_layer = |inputs: usize, outputs: usize| Linear {
        weights: Vec::from_fn(inputs * outputs, |index| (index % 7) as f32 / 500.0 - 0.005),
        bias: vec![0.1; outputs],
    };
    let build_dense =
        |inputs, outputs| Operation::Dense(build_layer(inputs, outputs), Activation::Identity);
    let cell = Cell::Lstm(build_layer(1 + UNIT_COUNT, 4 * UNIT_COUNT));
    let recurrent = Recurrent { steps: step_count, cell, readout: Readout::Last };
    let mut graph = Graph::new(input_count);
    let sequence = graph.push(build_dense(input_count, step_count), &[Value::INPUT]);
    let state = graph.push(Operation::Recurrent(Box::new(recurrent)), &[sequence]);
    graph.push(build_dense(UNIT_COUNT, gate.model().outputs()), &[state]);

    let calibration = Vec::from_fn(8 * input_count, |index| (index % 53) as f32);
    let application = postcard::to_vec(gate.forecaster().unwrap().setup()).unwrap();
    let labels = Labels { application, ..Labels::default() };
    Program::compile(&graph, &calibration).unwrap().file(&labels).unwrap()
}

fn build_command(directory: &Path, arguments: &str) -> Command {
    let mut command = offblock(directory);
    command.arg("display").args(arguments.split(' '));
    command
}

#[test]
fn sign_update_and_image_refuse_slow_self_tests() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    succeeds(&mut build_command(directory, "keygen --out hall"));
    let slow_model = build_recurrent_model(200);
    std::fs::write(directory.join("slow.obm"), slow_model.bytes()).unwrap();
    let key = signing::private_key(&directory.join("hall.key")).unwrap();
    let package = samples::alone(slow_model).package(|bytes| signing::signature(&key, bytes));
    std::fs::write(directory.join("slow.obp"), package.unwrap()).unwrap();
    for arguments in [
        "sign slow.obm --key hall.key --out output",
        "update slow.obp --port output",
        "image slow.obm --key hall.pub --out output",
    ] {
        refuses(&mut build_command(directory, arguments), "watchdog allows 160000000");
    }
    assert!(!directory.join("output").exists());
    // This one is too large for the bound on operations, and passes when it is timed.
    watchdog::check_self_tests(&[build_recurrent_model(20)]).unwrap();
}

#[test]
fn the_shipped_models_are_signed_without_an_emulator() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    succeeds(&mut build_command(directory, "keygen --out hall"));
    for kinds in [&["gate", "ga-bp", "st-lightgbm", "magc-gru"][..], &["gate", "dcnn"]] {
        let mut command = build_command(directory, "sign --key hall.key --out models.obp");
        command.args(kinds.iter().map(|kind| repository(&format!("models/{kind}.obm"))));
        succeeds(command.env("OFFBLOCK_FIRMWARE_KIT", directory));
    }
}

#[test]
fn the_operation_count_bounds_the_instructions_of_every_specimen() {
    for specimen in specimens::all() {
        let row = &specimen.rows[..specimen.graph.inputs];
        let instruction_count =
            emulator::evaluate(specimen.file.bytes(), row).unwrap().instructions;
        let operation_count = specimen.file.model().cost();
        assert!(
            instruction_count <= operation_count * watchdog::MAX_INSTRUCTIONS_PER_OPERATION,
            "{}: {instruction_count} instructions for {operation_count} operations",
            specimen.name
        );
    }
}
