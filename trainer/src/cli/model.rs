//! The small commands on a model file: `inspect`, `bench` and `export`.

use super::data::Data;
use super::show::Show;
use crate::cases::Cases;
use crate::model_file::ModelFile;
use crate::{bench, inspect};
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use offblock_runtime::Isa;
use serde_json::Value;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    /// Nanoseconds on one thread of this machine
    Host,
    /// Instructions in QEMU
    CortexM4,
}

impl Target {
    fn measure(self, file: &ModelFile, isa: Isa, rows: &[f32]) -> Result<Value> {
        match self {
            Self::Host => bench::on_host(&file.model().with_isa(isa), rows),
            Self::CortexM4 => bench::on_cortex_m4(file, rows),
        }
    }
}

/// Print a model's kind, inputs, training period, scores, and bytes of flash and RAM
#[derive(Args)]
#[command(after_help = "Example:\n  offblock inspect gate.obm")]
pub struct Inspect {
    /// The model file
    #[arg(value_name = "M.obm")]
    model: PathBuf,
    /// Also measure each operator there, on the model's self-test rows
    #[arg(long, value_name = "TARGET", ignore_case = true)]
    on: Option<Target>,
    #[command(flatten)]
    show: Show,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let file = ModelFile::read(&self.model)?;
        let mut description = inspect::describe(&file)?;
        if let Some(target) = self.on {
            let rows = Cases::kept(&file.model(), None).rows;
            description["operators"] =
                target.measure(&file, Isa::best(), &rows)?["operators"].take();
        }
        self.show.print(&description)
    }
}

/// Time a model and each of its operators on one thread, or count their instructions on a chip
#[derive(Args)]
#[command(after_help = "Example:\n  offblock bench gate.obm --json")]
pub struct Bench {
    /// The model file
    #[arg(value_name = "M.obm")]
    model: PathBuf,
    /// Where to measure it
    #[arg(long, value_name = "TARGET", default_value = "host", ignore_case = true)]
    on: Target,
    /// The instruction set, such as portable or avx2 [default: the fastest here]
    #[arg(long, value_name = "NAME")]
    isa: Option<String>,
    #[command(flatten)]
    show: Show,
    #[command(flatten)]
    data: Data,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let on_host = self.on == Target::Host;
        ensure!(on_host || self.isa.is_none(), "--isa is for this machine: leave it or --on out");
        let file = ModelFile::read(&self.model)?;
        let name = self.isa.as_deref().unwrap_or(Isa::best().name());
        let isa = Isa::available().find(|isa| isa.name().eq_ignore_ascii_case(name)).with_context(
            || {
                format!(
                    "this processor has {}, not {name}",
                    Vec::from_iter(Isa::available().map(Isa::name)).join(", ")
                )
            },
        )?;
        let cases = self.data.cases(&file, 4096)?;
        let rows = cases.unwrap_or_else(|| Cases::kept(&file.model(), None)).rows;
        self.show.print(&self.on.measure(&file, isa, &rows)?)
    }
}

/// Write a model's float original as ONNX
///
/// This needs M.obm and, beside it, the M.training.json.gz that training wrote.
#[cfg(feature = "onnx")]
#[derive(Args)]
#[command(after_help = "Example:\n  offblock export gate.obm --out gate.onnx")]
pub struct Export {
    /// The model file
    #[arg(value_name = "M.obm")]
    model: PathBuf,
    /// The ONNX file to write
    #[arg(long, value_name = "M.onnx")]
    out: PathBuf,
}

#[cfg(feature = "onnx")]
impl Export {
    pub fn run(self) -> Result<()> {
        use crate::output;
        use crate::terminal::log_line;
        use crate::training::Training;
        output::check(&self.out, [&self.model, &Training::path(&self.model)])?;
        let (file, training) = (ModelFile::read(&self.model)?, Training::read(&self.model)?);
        training.check_belongs(&file)?;
        let model = file.model();
        let about = model.structure();
        let metadata =
            [("kind", about.kind), ("inputs", about.input_names), ("outputs", about.output_names)];
        output::write(&self.out, &crate::onnx::export(&training.graph, &metadata))?;
        log_line!("wrote {}", self.out.display());
        Ok(())
    }
}
