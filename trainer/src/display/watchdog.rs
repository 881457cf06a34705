//! Checks that a display can run its models' self-tests before its watchdog resets it.

use crate::emulator::evaluate;
use crate::model_file::ModelFile;
use anyhow::{Context, Result, ensure};
use offblock_airport::link::package;

/// The STM32F405 runs about this many in the watchdog's shortest period, at two cycles each.
const MAX_INSTRUCTIONS: u64 = 20 * 16_000_000 / 2;
/// An upper bound on the Cortex-M4's instructions for one unit of `Model::cost`.
pub const MAX_INSTRUCTIONS_PER_OPERATION: u64 = 16;

/// Fails if the self-tests of `files` together exceed the watchdog's timeout. It needs the emulator
/// only for models whose operation count is too high to rule that out.
pub fn check_self_tests(files: &[ModelFile]) -> Result<()> {
    let count_rows = |file: &ModelFile| file.model().self_test_vectors().count() as u64;
    let operation_count: u64 =
        files.iter().map(|file| file.model().cost() * count_rows(file)).sum();
    if operation_count * MAX_INSTRUCTIONS_PER_OPERATION <= MAX_INSTRUCTIONS {
        return Ok(());
    }
    let mut instruction_count = 0;
    for file in files {
        let rows: Vec<_> = file.model().self_test_vectors().map(|(row, _)| row).collect();
        let evaluation = evaluate(file.bytes(), &rows.concat()).with_context(|| {
            format!(
                "the models' self-tests take {operation_count} operations, so they must be timed \
                 in the emulator against the board's watchdog"
            )
        })?;
        instruction_count += evaluation.instructions * count_rows(file);
    }
    ensure!(
        instruction_count <= MAX_INSTRUCTIONS,
        "the models' self-tests take {instruction_count} instructions, and the board's watchdog \
         allows {MAX_INSTRUCTIONS}: train smaller ones, or load fewer"
    );
    Ok(())
}

/// As [`check_self_tests`], for the models in a signed package.
pub fn check_package(package: &[u8]) -> Result<()> {
    let files = package::files(package).map(|bytes| ModelFile::new(bytes?));
    check_self_tests(&files.collect::<Result<Vec<_>>>()?)
}
