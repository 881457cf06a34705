//! Trainings that the released command began go on from where it stopped.

use crate::fixture;
use offblock_tests::offblock;
use std::fs;

/// Trains with `recipe`, after copying the fixture `stored` to `stored_as`. Returns standard error.
fn resume_training(recipe: &str, stored: &str, stored_as: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    fs::copy(fixture(stored), directory.path().join(stored_as)).unwrap();
    let mut command = offblock(directory.path());
    command.args(["train", "magc-gru", "--device", "cpu", "--out", "m.obm"]);
    command.arg("--series").arg(fixture("series.csv")).arg("--recipe").arg(fixture(recipe));
    let output = command.output().unwrap();
    let log = String::from_utf8_lossy_owned(output.stderr);
    assert!(output.status.success(), "{log}");
    log
}

#[test]
fn a_checkpoint_resumes_after_its_last_epoch() {
    let log = resume_training("checkpoint.toml", "checkpoint.bin", "m.obm.checkpoint");
    assert!(log.contains("resuming after epoch 1 "), "{log}");
}

#[test]
fn a_tuning_journal_spares_its_finished_trials() {
    let log = resume_training("tuning.toml", "tuning.json", "m.tuning.json");
    assert!(log.contains("resuming from 2 trainings"), "{log}");
}
