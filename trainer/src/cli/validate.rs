//! `offblock validate`.

use super::data::Data;
use super::show::Show;
use crate::cases::Cases;
use crate::model_file::ModelFile;
use crate::training::{Training, spread};
use crate::validate::{FEWEST_ROWS, Verdict};
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use std::path::PathBuf;

/// About as many flights as are compared. LightGBM takes some seconds over them.
const MOST_FLIGHTS: usize = 20_000;
/// As many values as are sent to the emulator.
const MOST_EMULATED_VALUES: usize = 30_000;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    /// Each instruction set of this machine
    Host,
    /// Those, and the firmware in QEMU
    CortexM4,
}

/// Check a model file, and hold it against its float original
///
/// This needs M.obm and, beside it, the M.training.json.gz that training wrote. Without data it
/// runs on the self-test vectors and on rows kept from training.
#[derive(Args)]
#[command(after_help = "Example:
  offblock validate gate.obm --flights flights.csv --weather weather.csv --on cortex-m4")]
pub struct Validate {
    /// The model file
    #[arg(value_name = "M.obm")]
    model: PathBuf,
    /// Where the model must give the same bits
    #[arg(long, value_name = "TARGET", default_value = "host", ignore_case = true)]
    on: Target,
    /// Leave out the float original, so that M.obm alone is needed
    #[arg(long)]
    no_reference: bool,
    #[command(flatten)]
    show: Show,
    #[command(flatten)]
    data: Data,
}

impl Validate {
    pub fn run(self) -> Result<()> {
        let file = ModelFile::read(&self.model)?;
        let training = (!self.no_reference).then(|| Training::read(&self.model)).transpose();
        let training = training
            .context("cannot compare with the float model (--no-reference leaves that out)")?;
        let model = file.model();
        let mut cases = self.data.cases(&file, MOST_FLIGHTS)?.unwrap_or_default();
        if cases.rows.len() < FEWEST_ROWS * model.inputs() {
            cases.rows.extend(Cases::kept(&model, training.as_ref()).rows);
        }
        let mut verdict = Verdict::on_host(&file, &cases.rows)?;
        if let Some(training) = &training {
            verdict.against_reference(&file, training, &cases)?;
        }
        if self.on == Target::CortexM4 {
            let rows = spread(&cases.rows, model.inputs(), MOST_EMULATED_VALUES / model.inputs());
            let emulated = crate::emulator::evaluate(file.bytes(), &rows)?;
            verdict.on_cortex_m4(&file, &rows, &emulated.outputs, emulated.instructions)?;
        }
        // A reader that stops early must not turn a failure into a success.
        let printed = self.show.print(&verdict);
        ensure!(verdict.passed, "{} is not valid: {}", self.model.display(), verdict.summary());
        printed
    }
}
