//! Brings a model from another tool to our compiler, and holds the result against its source.

#[cfg(feature = "onnx")]
mod blame;
#[cfg(feature = "onnx")]
mod calibration;
mod categories;
pub mod lightgbm;
#[cfg(feature = "onnx")]
mod network;
#[cfg(feature = "onnx")]
pub mod onnx;
pub mod precision;

use crate::cases::Cases;
use crate::compile::{Labels, Program, Trees};
use crate::graph::Graph;
use crate::graph::trees::Ensemble;
use crate::input_schema::{InputEncodings, InputSchema, format_names};
use crate::model_file::MAX_BYTES;
use crate::read::{self, Decimal, Rows};
use crate::reference::Original;
use crate::training::{Trained, Training, spread};
use crate::validate::{FEWEST_ROWS, Verdict};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::io::Read;
use std::path::Path;

/// The most rows that a model is calibrated or checked on.
const MOST_ROWS: usize = 20_000;

/// How to import a model.
pub struct ImportOptions<'a> {
    /// A table of typical rows. A network is quantised on them, and a forest only checked.
    pub calibration_path: Option<&'a Path>,
    /// That table's decimal mark, if it is known.
    pub decimal: Option<Decimal>,
    /// The encoding of a forest.
    pub trees: Trees,
    /// The features that were categorical pandas columns. If this is empty, they are inferred.
    pub categorical_names: &'a [String],
}

impl ImportOptions<'_> {
    fn read_calibration_rows(&self, schema: &InputSchema) -> Result<Option<Rows>> {
        let options = read::Options { decimal: self.decimal, ..read::Options::default() };
        let rows = self.calibration_path.map(|path| read::rows(path, &options, schema));
        rows.transpose().context("--calibrate")
    }
}

/// An imported model that agrees with its source.
pub struct Imported {
    /// The model and its record.
    pub trained: Trained,
    /// What it was held against, on how many rows, and what quantisation cost.
    pub findings: Value,
    /// What the user must know to feed the model or to read its outputs.
    pub warnings: Vec<String>,
}

/// A model that is read, but not yet compiled.
struct Draft {
    kind: &'static str,
    graph: Graph,
    trees: Trees,
    original: Option<Original>,
    input_names: Vec<String>,
    provenance: Value,
    warnings: Vec<String>,
}

impl Draft {
    /// Compiles it for the `calibration` rows, and compares it with its source on `rows`.
    fn compile(mut self, calibration: &[f32], rows: Vec<f32>) -> Result<(Imported, Verdict)> {
        self.provenance["made_by"] = concat!("offblock ", env!("CARGO_PKG_VERSION")).into();
        let labels = Labels {
            kind: self.kind.into(),
            input_names: self.input_names,
            provenance: self.provenance.to_string(),
            ..Labels::default()
        };
        let file = Program::compile_with(&self.graph, calibration, self.trees)?.file(&labels)?;
        let mut training = Training::new(&file, self.graph, &rows, Vec::new(), json!({}));
        training.original = self.original;
        let mut verdict = Verdict::on_host(&file, &rows)?;
        verdict.against_reference(&file, &training, &Cases { rows, outcomes: Vec::new() })?;
        let findings = json!({
            "reference": verdict.reference,
            "rows": verdict.rows,
            "quantisation": verdict.quantisation,
        });
        let trained = Trained { file, training };
        Ok((Imported { trained, findings, warnings: self.warnings }, verdict))
    }
}

/// What a caller of the C, Rust or JavaScript library must do for the inputs in `encodings`.
fn describe_encodings(encodings: &InputEncodings) -> Vec<String> {
    let mut warnings = Vec::new();
    if !encodings.categorical_inputs.is_empty() {
        warnings.push(format!(
            "--rows takes the categories of {} as they are. A program that calls the runtime must \
             pass a category's index, from 0, in its list under `categorical_inputs`",
            format_names(encodings.categorical_inputs.iter().map(|input| &input.name))
        ));
    }
    if !encodings.precise_inputs.is_empty() {
        warnings.push(format!(
            "the thresholds of {} are finer than an f32. --rows allows for that. A program that \
             calls the runtime must round such a value by its table under `precise_inputs`",
            format_names(encodings.precise_inputs.iter().map(|input| &input.name))
        ));
    }
    warnings
}

fn import_forest(text: String, options: &ImportOptions) -> Result<Imported> {
    let mut ensemble = Ensemble::try_from(text)?;
    let lists = categories::parse_lists(&ensemble)?;
    let encodings = InputEncodings {
        categorical_inputs: categories::assign_lists(&ensemble, &lists, options.categorical_names)?,
        precise_inputs: precision::separate_thresholds(&mut ensemble)?,
    };
    let warnings = describe_encodings(&encodings);
    let mut provenance = serde_json::to_value(&encodings)?;
    provenance["imported_from"] = "LightGBM".into();
    provenance["trees"] = ensemble.trees.len().into();

    let schema =
        InputSchema { count: ensemble.inputs(), names: ensemble.input_names.clone(), encodings };
    let rows = options.read_calibration_rows(&schema)?.map(|rows| rows.values);
    let mut rows = spread(&rows.unwrap_or_default(), schema.count, MOST_ROWS);
    if rows.len() < FEWEST_ROWS * schema.count {
        rows.extend(lightgbm::probes(&ensemble));
    }
    let draft = Draft {
        kind: "lightgbm",
        graph: lightgbm::graph(ensemble),
        trees: options.trees,
        original: None,
        input_names: schema.names,
        provenance,
        warnings,
    };
    let (mut imported, verdict) = draft.compile(&rows.clone(), rows)?;
    ensure!(verdict.passed, "{}", verdict.summary());
    if !lists.is_empty() {
        imported.findings["pandas_categorical"] = lists.into();
    }
    Ok(imported)
}

/// Imports a LightGBM text model or an ONNX file, which it tells apart by their contents.
pub fn model(path: &Path, options: &ImportOptions) -> Result<Imported> {
    let import = || {
        let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
        file.by_ref().take(8).read_to_end(&mut bytes)?;
        if bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).starts_with(b"tree") {
            file.take(MAX_BYTES).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than 1 GiB");
            return import_forest(String::from_utf8_lossy(&bytes).into_owned(), options);
        }
        // An ONNX file starts with its field 1, the version.
        ensure!(
            bytes.starts_with(&[8]),
            "it is neither a LightGBM text model nor ONNX: write one with LightGBM's \
             `save_model`, `torch.onnx.export` or skl2onnx"
        );
        #[cfg(not(feature = "onnx"))]
        anyhow::bail!("this build cannot read ONNX: build offblock with its `onnx` feature");
        #[cfg(feature = "onnx")]
        {
            file.take(onnx::MOST_BYTES as u64).read_to_end(&mut bytes)?;
            network::import(onnx::Network::read(&bytes, path.parent().unwrap_or(path))?, options)
        }
    };
    import().with_context(|| format!("cannot import {}", path.display()))
}
