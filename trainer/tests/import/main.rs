//! Models from other tools: what is imported agrees with its source, and the rest is refused by name.

mod encodings;
#[cfg(feature = "onnx")]
mod exporters;
#[cfg(feature = "learn")]
mod lightgbm;
#[cfg(feature = "onnx")]
mod operators;
mod rows;
mod text;

use offblock::compile::Trees;
use offblock::import::{self, ImportOptions, Imported};
use offblock::input_schema::InputSchema;
use offblock::read::{self, Options};
use std::path::Path;
use tempfile::NamedTempFile;

fn write_temporary_file(contents: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, contents).unwrap();
    file
}

/// Imports the model at `path`, with `csv` as its calibration table.
fn import_file(path: &Path, csv: Option<String>) -> anyhow::Result<Imported> {
    let calibration = csv.map(write_temporary_file);
    let options = ImportOptions {
        calibration_path: calibration.as_ref().map(NamedTempFile::path),
        decimal: None,
        trees: Trees::Fastest,
        categorical_names: &[],
    };
    import::model(path, &options)
}

/// Imports a file with these contents.
fn imported(contents: impl AsRef<[u8]>, csv: Option<String>) -> anyhow::Result<Imported> {
    import_file(write_temporary_file(contents).path(), csv)
}

fn read_rows(schema: &InputSchema, csv: &str) -> anyhow::Result<Vec<f32>> {
    Ok(read::rows(write_temporary_file(csv).path(), &Options::default(), schema)?.values)
}

/// `values` as CSV, under the header `c0,c1,...`.
fn table(values: &[f32], width: usize) -> Option<String> {
    let header = Vec::from_iter((0..width).map(|index| format!("c{index}")));
    let format_row =
        |row: &[f32]| Vec::from_iter(row.iter().map(|&it| format!("{:e}", f64::from(it))));
    let rows = [header].into_iter().chain(values.chunks(width).map(format_row));
    Some(rows.map(|cells| cells.join(",") + "\n").collect())
}

#[track_caller]
fn assert_refused<T>(outcome: anyhow::Result<T>, cause: &str) {
    let Err(fault) = outcome else { panic!("it was not refused for `{cause}`") };
    assert!(format!("{fault:#}").contains(cause), "`{cause}` is not in: {fault:#}");
}

/// Values within 2 of `offset`, as in `fixtures/make.py`.
#[cfg(feature = "onnx")]
fn values(count: usize, offset: f64) -> Vec<f32> {
    let value = |at: u128| (at.pow(3) * 48_271 % 1_000_003) as f64 / 1_000_003.0 * 4.0 - 2.0;
    (1..=count as u128).map(|at| (value(at) + offset) as f32).collect()
}

#[track_caller]
fn assert_close(ours: &[f32], theirs: &[f32], tolerance: f32, name: &str) {
    assert_eq!(ours.len(), theirs.len(), "{name}");
    for (at, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
        assert!((ours - theirs).abs() <= tolerance, "{name}, output {at}: {ours}, not {theirs}");
    }
}
