//! No command destroys a file that it was not asked to write, or fails for a closed standard error.
#![cfg(unix)]

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use tempfile::TempDir;

/// A temporary working directory with two LightGBM models, `one.txt` and `two.txt`.
struct TestDirectory(TempDir);

fn format_lightgbm_model(left_leaf: u32) -> String {
    format!(
        "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n\
         max_feature_idx=0\nobjective=regression\nfeature_names=x\nfeature_infos=[0:1]\n\n\
         Tree=0\nnum_leaves=2\nnum_cat=0\nsplit_feature=0\nsplit_gain=1\nthreshold=0.5\n\
         decision_type=2\nleft_child=-1\nright_child=-2\nleaf_value={left_leaf} 9\n\
         leaf_weight=1 1\nleaf_count=1 1\ninternal_value=0\ninternal_weight=2\ninternal_count=2\n\
         is_linear=0\nshrinkage=1\n\n\nend of trees\n"
    )
}

impl TestDirectory {
    fn new() -> Self {
        let directory = Self(TempDir::new().unwrap());
        fs::write(directory.path("one.txt"), format_lightgbm_model(1)).unwrap();
        fs::write(directory.path("two.txt"), format_lightgbm_model(2)).unwrap();
        directory
    }

    /// Adds the shipped `gate.obm`, and three days of flights as `in/flights.csv`.
    fn add_flights(&self) -> String {
        let mut flights = String::from("origin,dest,scheduled_departure,actual_departure\n");
        for hour in 0..72 {
            let start = format!("2013-12-{}T{:02}", 10 + hour / 24, hour % 24);
            flights += &format!("JFK,LAX,{start}:00Z,{start}:{:02}Z\n", hour * 7 % 50);
        }
        fs::create_dir(self.path("in")).unwrap();
        fs::write(self.path("in/flights.csv"), &flights).unwrap();
        let shipped = Path::new(env!("CARGO_MANIFEST_DIR")).join("../models/gate.obm");
        fs::copy(shipped, self.path("gate.obm")).unwrap();
        flights
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read_file(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_offblock"));
        command.current_dir(&self.0).args(arguments.split(' '));
        command
    }

    #[track_caller]
    fn assert_success(&self, arguments: &str) {
        let Output { status, stderr, .. } = self.build_command(arguments).output().unwrap();
        assert!(status.success(), "{arguments}: {}", String::from_utf8_lossy(&stderr));
    }

    #[track_caller]
    fn assert_failure(&self, arguments: &str, expected_message: &str) {
        assert_command_fails(&mut self.build_command(arguments), expected_message);
    }
}

#[track_caller]
fn assert_command_fails(command: &mut Command, expected_message: &str) {
    let Output { status, stderr, .. } = command.output().unwrap();
    let message = String::from_utf8_lossy(&stderr);
    assert_eq!(status.code(), Some(1), "{command:?}: {message}");
    assert!(message.contains(expected_message), "{command:?}: {message}");
}

#[test]
fn a_pipe_is_not_replaced_by_a_model_or_its_record() {
    let directory = TestDirectory::new();
    for (pipe, output) in [("pipe", "pipe"), ("m.training.json.gz", "m.obm")] {
        assert!(Command::new("mkfifo").arg(directory.path(pipe)).status().unwrap().success());
        directory.assert_failure(&format!("import one.txt --out {output}"), "name a regular file");
        assert!(directory.path(pipe).metadata().unwrap().file_type().is_fifo());
    }
    assert!(!directory.path("m.obm").exists());
}

#[test]
fn a_key_is_not_replaced_under_any_name() {
    let directory = TestDirectory::new();
    directory.assert_success("display keygen --out hall");
    fs::copy(directory.path("hall.key"), directory.path("renamed")).unwrap();
    symlink("hall.key", directory.path("link")).unwrap();
    for name in ["hall.key", "hall.pub", "renamed", "link"] {
        let original = directory.read_file(name);
        directory.assert_failure(&format!("import one.txt --out {name}"), "holds a key");
        assert_eq!(directory.read_file(name), original);
    }
}

#[test]
fn an_input_is_not_replaced_however_it_is_named() {
    let directory = TestDirectory::new();
    let flights = directory.add_flights();
    fs::create_dir(directory.path("links")).unwrap();
    symlink("../in/flights.csv", directory.path("links/linked.csv")).unwrap();
    for input in ["in", ".", "links", "links/linked.csv", "-"] {
        let arguments = format!("report gate.obm --flights {input} --out in/flights.csv");
        let mut command = directory.build_command(&arguments);
        if input == "-" {
            command.stdin(File::open(directory.path("in/flights.csv")).unwrap());
        }
        assert_command_fails(&mut command, "also an input");
        assert_eq!(directory.read_file("in/flights.csv"), flights.as_bytes());
    }
}

#[test]
#[cfg(feature = "onnx")]
fn the_external_weights_of_an_import_are_not_replaced() {
    let directory = TestDirectory::new();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/import/fixtures");
    for name in ["mlp.dynamo.onnx", "mlp.dynamo.onnx.data"] {
        fs::copy(fixtures.join(name), directory.path(name)).unwrap();
    }
    directory.assert_failure("import mlp.dynamo.onnx --out mlp.dynamo.onnx.data", "also an input");
}

#[test]
fn an_earlier_report_in_an_input_directory_is_replaced() {
    let directory = TestDirectory::new();
    directory.add_flights();
    directory.assert_success("report gate.obm --flights in --out in/report.html");
    let first = directory.read_file("in/report.html");
    directory.assert_success("report gate.obm --flights in --from 2013-12-11 --out in/report.html");
    assert_ne!(directory.read_file("in/report.html"), first);
}

#[test]
fn the_record_of_another_model_is_not_replaced() {
    let directory = TestDirectory::new();
    directory.assert_success("import one.txt --out a.obm");
    for name in ["a.v2", "a"] {
        directory.assert_failure(&format!("import two.txt --out {name}"), "record of ./a.obm");
        assert!(!directory.path(name).exists());
    }
    directory.assert_success("validate a.obm");
    // A copy does not stop the model itself from being written again.
    fs::copy(directory.path("a.obm"), directory.path("a.backup")).unwrap();
    directory.assert_success("import two.txt --out a.obm");
    directory.assert_success("validate a.obm");
}

#[test]
fn a_rewritten_file_keeps_its_permissions() {
    let directory = TestDirectory::new();
    let modes = [("m.obm", 0o664), ("m.training.json.gz", 0o600)];
    directory.assert_success("import one.txt --out m.obm");
    for (name, mode) in modes {
        fs::set_permissions(directory.path(name), Permissions::from_mode(mode)).unwrap();
    }
    directory.assert_success("import two.txt --out m.obm");
    for (name, mode) in modes {
        assert_eq!(directory.path(name).metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}

#[test]
fn a_symbolic_link_is_kept_and_its_target_is_written() {
    let directory = TestDirectory::new();
    fs::create_dir(directory.path("store")).unwrap();
    symlink("store/june.obm", directory.path("current.obm")).unwrap();
    // The link dangles at first.
    for source in ["one.txt", "two.txt"] {
        directory.assert_success(&format!("import {source} --out current.obm"));
        directory.assert_success(&format!("import {source} --out expected.obm"));
        assert!(directory.path("current.obm").is_symlink());
        assert_eq!(directory.read_file("store/june.obm"), directory.read_file("expected.obm"));
        directory.assert_success("validate current.obm");
        directory.assert_success("validate store/june.obm");
    }
}

#[test]
fn a_closed_standard_error_does_not_end_a_command() {
    let directory = TestDirectory::new();
    directory.add_flights();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = directory.build_command("report gate.obm --flights in --out report.html");
    assert!(command.stderr(writer).status().unwrap().success());
    assert!(directory.read_file("report.html").starts_with(b"<!DOCTYPE html>"));
}
