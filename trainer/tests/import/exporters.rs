//! Files that PyTorch and scikit-learn really exported, against the outputs that they recorded.

use crate::{assert_close, assert_refused, import_file, imported, table, values};
use offblock::cases::Cases;
use offblock::graph::{Operation, Readout};
use offblock::import::Imported;
use offblock::import::onnx::Network;
use offblock::model_file::ModelFile;
use offblock::training::Training;
use offblock::validate::Verdict;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
struct Recorded {
    offset: f64,
    /// Whether every seventh value is missing.
    holes: bool,
    outputs: Vec<f32>,
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/import/fixtures")
}

fn recorded() -> BTreeMap<String, Recorded> {
    serde_json::from_slice(&std::fs::read(folder().join("expected.json")).unwrap()).unwrap()
}

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(folder().join(format!("{name}.onnx"))).unwrap()
}

fn network(name: &str) -> Network {
    Network::read(&bytes(name), &folder()).unwrap_or_else(|fault| panic!("{name}: {fault:#}"))
}

fn import(name: &str, rows: &[f32], width: usize) -> anyhow::Result<Imported> {
    import_file(&folder().join(format!("{name}.onnx")), table(rows, width))
}

#[test]
fn each_export_gives_its_frameworks_outputs() {
    recorded().into_par_iter().for_each(|(name, Recorded { offset, holes, outputs })| {
        let Network { graph, original, input_names, .. } = network(&name);
        let mut rows = values(200 * graph.inputs, offset);
        rows.iter_mut().step_by(7).filter(|_| holes).for_each(|x| *x = f32::NAN);
        let first = &rows[..outputs.len() / graph.outputs() * graph.inputs];
        let size = outputs.iter().fold(0.0, |most, x| x.abs().max(most));
        let rounding = size * if offset == 0.0 { 1e-5 } else { 1e-3 };
        assert_close(&graph.evaluate(first), &outputs, rounding, &name);
        assert_close(&original.evaluate(&graph, first).unwrap().outputs, &outputs, rounding, &name);

        let model = import(&name, &rows, graph.inputs).unwrap_or_else(|it| panic!("{it:#}"));
        assert_close(&model.trained.file.evaluate(first).unwrap(), &outputs, size * 0.02, &name);
        assert!(model.findings["worst_layer"]["name"].is_string(), "{name}");
        assert_eq!(input_names.len(), if name == "columns.sklearn" { 4 } else { 0 });
    });
}

#[test]
fn scaling_activations_and_residuals_cost_no_step_of_their_own() {
    let steps = |name| {
        let letter = |node: &offblock::graph::Node| match &node.operation {
            Operation::Convolve(_) if node.sources.len() == 2 => "residual".into(),
            Operation::Recurrent(layer) if matches!(layer.readout, Readout::Last) => "last".into(),
            other => format!("{other:?}").split(['(', ' ']).next().unwrap().to_lowercase(),
        };
        Vec::<String>::from_iter(network(name).graph.nodes.iter().map(letter)).join(" ")
    };
    assert_eq!(steps("mlp.script"), "dense dense dense");
    assert_eq!(steps("classifier.sklearn"), "dense dense dense softmax");
    assert_eq!(steps("imputed.sklearn"), "rescale dense dense dense");
    assert_eq!(steps("gru.dynamo"), "recurrent last dense");
    assert_eq!(steps("lstm.script"), "recurrent last dense");
    let resnet = "transpose convolve convolve residual convolve residual pool dense";
    assert_eq!(steps("resnet.script"), resnet);
}

#[test]
fn a_classifier_gives_its_chances_and_says_so() {
    for (name, classes, label) in [
        ("classifier.sklearn", &["early", "late", "on time"][..], "output_label"),
        ("binary.sklearn", &["0", "15"], "label"),
    ] {
        let Imported { trained, warnings, .. } = import(name, &values(800, 0.0), 4).unwrap();
        let description = offblock::inspect::describe(&trained.file).unwrap();
        assert_eq!(description["classes"], serde_json::json!(classes));
        assert_eq!(description["inputs"][3], "c3");
        assert!(warnings[0].contains(&format!("\"{label}\" is left out")), "{warnings:?}");
    }
}

#[test]
fn validation_uses_the_source_file_and_not_our_reading_of_it() {
    let (folder, rows) = (tempfile::tempdir().unwrap(), values(1200, 0.0));
    let path = folder.path().join("m.obm");
    import("mlp.dynamo", &rows, 6).unwrap().trained.write(&path).unwrap();
    let (file, mut training) = (ModelFile::read(&path).unwrap(), Training::read(&path).unwrap());
    let passes = |training: &Training| {
        let mut cases = Cases::kept(&file.model(), Some(training));
        cases.rows[0] = f32::NAN;
        let mut verdict = Verdict::on_host(&file, &cases.rows).unwrap();
        verdict.against_reference(&file, training, &cases).unwrap();
        verdict.passed
    };
    let other = network("two-heads.script");
    training.graph = other.graph;
    assert!(passes(&training));
    training.original = Some(other.original);
    assert!(!passes(&training));
}

#[test]
fn calibration_rows_are_required_and_must_fit() {
    let mut rows = values(1200, 0.0);
    assert_refused(imported(bytes("mlp.script"), None), "give --calibrate FILE");
    assert_refused(import("mlp.script", &rows, 5), "5 columns, and the model needs 6");
    assert_refused(import("mlp.script", &rows[..30], 6), "5 rows");
    assert_refused(imported(bytes("mlp.dynamo"), None), "\"mlp.dynamo.onnx.data\": keep that file");
    (rows[0], rows[7]) = (f32::NAN, f32::INFINITY);
    let model = import("mlp.script", &rows, 6).unwrap();
    assert!(model.warnings[0].contains("left out 2 row"), "{:?}", model.warnings);
    assert_eq!(model.findings["rows"], 198);
}

#[test]
fn named_inputs_are_matched_by_name_or_refused() {
    let names = network("columns.sklearn").input_names;
    let csv = table(&values(800, 0.0), 4).unwrap();
    let with_header = |header: &str| Some(csv.replace("c0,c1,c2,c3", header));
    assert_refused(imported(bytes("columns.sklearn"), with_header("p,q,r,s")), "lack the column");
    let header = Vec::from_iter(names.iter().rev().map(|name| format!("[{name}]"))).join(",");
    let model = imported(bytes("columns.sklearn"), with_header(&header)).unwrap();
    let mut first_row = values(4, 0.0);
    first_row.reverse();
    assert_eq!(model.trained.training.rows()[..4], first_row);
}

#[test]
fn our_own_export_comes_back() {
    for name in ["imputed.sklearn", "resnet.dynamo", "lstm-both-ways.script", "gru.script"] {
        let graph = network(name).graph;
        let again = Network::read(&offblock::onnx::export(&graph, &[]), &folder());
        let again = again.unwrap_or_else(|fault| panic!("{name}: {fault:#}")).graph;
        let rows = values(5 * graph.inputs, 0.0);
        assert_close(&again.evaluate(&rows), &graph.evaluate(&rows), 1e-4, name);
    }
}

#[test]
fn a_damaged_file_is_refused_or_gives_a_whole_graph() {
    let names = Vec::from_iter(recorded().into_keys());
    let refusals = names.par_iter().enumerate().map(|(seed, name)| {
        let (random, whole) = (&mut StdRng::seed_from_u64(seed as u64), bytes(name));
        let is_refused = |_: &usize| {
            let mut bytes = whole.clone();
            for _ in 0..random.random_range(1..3) {
                let byte = &mut bytes[random.random_range(0..whole.len())];
                *byte = [0, 1, 2, 3, 127, byte.wrapping_add(1)][random.random_range(0..6)];
            }
            Network::read(&bytes, &folder()).map(|network| network.graph.check().unwrap()).is_err()
        };
        (0..300).filter(is_refused).count()
    });
    assert!(refusals.sum::<usize>() > 1000);
}
