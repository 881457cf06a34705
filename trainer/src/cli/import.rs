//! `import`: a model from another tool becomes a model file.

use super::show::Show;
use crate::compile::Trees;
use crate::import::{self, ImportOptions, Imported};
use crate::inspect;
use crate::read::Decimal;
use crate::terminal::log_line;
use crate::training::Trained;
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Compile a LightGBM text model or an ONNX network to a model file
///
/// The result is held against its source. If quantisation costs more than the tolerance, nothing
/// is written.
#[derive(Args)]
#[command(after_help = "Example:\n  offblock import model.txt --out model.obm")]
pub struct Import {
    /// The model, from LightGBM's save_model, torch.onnx.export or skl2onnx
    #[arg(value_name = "MODEL.txt|MODEL.onnx")]
    source: PathBuf,
    /// The model file to write. Its float original goes beside it, as M.training.json.gz
    #[arg(long, value_name = "M.obm")]
    out: PathBuf,
    /// Typical input rows under a header. A network needs them; a forest is only checked on them
    #[arg(long, value_name = "FILE")]
    calibrate: Option<PathBuf>,
    /// How a forest's splits compare their inputs. The outputs are the same
    #[arg(long, value_name = "HOW", default_value = "fastest", ignore_case = true)]
    trees: Trees,
    /// The pandas columns of dtype `category`, where a LightGBM model does not show which they are
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    categorical: Vec<String>,
    /// The decimal mark in 1,234 or 1.234, where the --calibrate file does not show it
    #[arg(long, value_name = "MARK", requires = "calibrate")]
    decimal: Option<Decimal>,
    #[command(flatten)]
    show: Show,
}

impl Import {
    pub fn run(self) -> Result<()> {
        Trained::check_output(&self.out, self.calibrate.iter().chain([&self.source]))?;
        #[cfg(feature = "onnx")]
        if self.out.exists() {
            crate::output::check(&self.out, &import::onnx::list_weight_files(&self.source))?;
        }
        let options = ImportOptions {
            calibration_path: self.calibrate.as_deref(),
            decimal: self.decimal,
            trees: self.trees,
            categorical_names: &self.categorical,
        };
        let Imported { trained, findings, warnings } = import::model(&self.source, &options)?;
        trained.write(&self.out)?;
        warnings.iter().for_each(|warning| log_line!("warning: {warning}"));
        let mut description = inspect::describe(&trained.file)?;
        for (key, finding) in findings.as_object().into_iter().flatten() {
            description[key] = finding.clone();
        }
        self.show.print(&description)
    }
}
