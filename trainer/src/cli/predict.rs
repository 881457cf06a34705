//! `offblock predict`.

use super::data::Data;
use crate::calendar::{self, Calendar};
use crate::model_file::ModelFile;
use crate::predict::{self, Request};
use crate::totals::Source;
use crate::{domain, forecast_csv, read};
use anyhow::{Context, Result, ensure};
use clap::Args;
use std::io::stdout;
use std::path::PathBuf;

/// Replay data through a model and print its forecasts as CSV
#[derive(Args)]
#[command(after_help = "Example:
  offblock predict gate.obm --flights flights.csv --weather weather.csv --from 2015-10-20")]
pub struct Predict {
    /// The model file
    #[arg(value_name = "M.obm")]
    model: PathBuf,
    /// The first local date to forecast. Earlier data still warms the state
    #[arg(long, value_name = "DATE", conflicts_with = "rows")]
    from: Option<String>,
    /// Forecast this long before the scheduled departure [default: as the model was scored]
    #[arg(long, value_name = "MINUTES", allow_negative_numbers = true, conflicts_with_all = ["rows", "series"])]
    lead: Option<i32>,
    /// Add columns for what really happened
    #[arg(long, conflicts_with = "rows")]
    outcomes: bool,
    #[command(flatten)]
    data: Data,
}

impl Predict {
    pub fn run(self) -> Result<()> {
        let file = ModelFile::read(&self.model)?;
        if let Some(cases) = self.data.table(&file)? {
            return forecast_csv::rows(
                stdout().lock(),
                &file.evaluate(&cases.rows)?,
                file.model().outputs(),
            );
        }
        let from = self.from.map(|date| read::date(&date).context("--from")).transpose()?;
        let forecaster = file.forecaster()?;
        if forecaster.setup().network.is_some() {
            ensure!(self.lead.is_none(), "this model forecasts whole periods: leave out --lead");
            let from = from.map(calendar::day);
            return self.data.with_source(|source| {
                domain::check_source(forecaster.setup(), source)?;
                forecast_csv::totals(stdout().lock(), &forecaster, source, from, self.outcomes)
            });
        }
        let lead = self.lead.map(predict::lead).transpose()?.or(forecaster.setup().lead);
        domain::check_lead(forecaster.setup(), lead)?;
        let history = self.data.history()?;
        domain::check_source(forecaster.setup(), Source::Flights(&history))?;
        let calendar = Calendar::new(
            history.flights.iter().map(|flight| &flight.id),
            &self.data.options()?.airports()?,
        )?;
        let request = Request { lead, from: from.map(|date| (calendar::day(date), &calendar)) };
        forecast_csv::flights(stdout().lock(), &forecaster, &history, &request, self.outcomes)
    }
}
