//! `offblock report`.

use super::data::Data;
use crate::model_file::ModelFile;
use crate::report::{self, Named};
use crate::terminal::log_line;
use crate::training::Training;
use crate::{calendar, output, read};
use anyhow::{Context, Result};
use clap::Args;
use std::path::{Path, PathBuf};

/// Write one HTML page on how good a model is
#[derive(Args)]
#[command(after_help = "Example:
  offblock report new.obm --flights flights.csv --weather weather.csv --compare old.obm --out report.html")]
pub struct Report {
    /// The model file. Its training record is used if it lies beside it
    #[arg(value_name = "M.obm")]
    model: PathBuf,
    /// The page to write
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
    /// Another model for the same forecast, such as the one in service
    #[arg(long, value_name = "OTHER.obm")]
    compare: Option<PathBuf>,
    /// The first date to score [default: the first that no model here was trained on]
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    #[command(flatten)]
    data: Data,
}

impl Report {
    pub fn run(self) -> Result<()> {
        let record = Training::path(&self.model);
        output::check(
            &self.out,
            self.data.files().chain([&self.model, &record]).chain(&self.compare),
        )?;
        let open = |path: &Path| {
            anyhow::Ok((
                path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                ModelFile::read(path)?,
            ))
        };
        let (model, other) = (open(&self.model)?, self.compare.as_deref().map(open).transpose()?);
        let training = record.exists().then(|| Training::read(&self.model)).transpose()?;
        let report = report::Report {
            model: Named { name: &model.0, file: &model.1 },
            training: training.as_ref(),
            other: other.as_ref().map(|(name, file)| Named { name, file }),
            from: self
                .from
                .map(|date| read::date(&date).context("--from"))
                .transpose()?
                .map(calendar::day),
        };
        let page = match self.data.table(&model.1)? {
            Some(cases) => report.on_rows(&cases)?,
            None => self
                .data
                .with_source(|source| report.on(source, &self.data.options()?.airports()?))?,
        };
        output::write(&self.out, page.as_bytes())?;
        log_line!("wrote {}", self.out.display());
        Ok(())
    }
}
