//! The arguments that name a command's data and say how to read it.

use crate::input_schema::InputSchema;
use crate::read::{self, DateOrder, Decimal, Options};
use crate::records::History;
use crate::totals::Source;
use crate::{cases::Cases, domain, model_file::ModelFile};
use anyhow::{Context, Result, ensure};
use clap::Args;
use std::path::PathBuf;

/// Flights and weather, airport totals, or feature rows.
#[derive(Args, Clone, Debug, Default)]
pub struct Data {
    /// Flight records: files, folders, or - for standard input
    #[arg(long, value_name = "FILE", num_args = 1.., help_heading = "Data")]
    pub flights: Vec<PathBuf>,
    /// Weather reports: files, folders, or - for standard input
    #[arg(long, value_name = "FILE", num_args = 1.., help_heading = "Data")]
    pub weather: Vec<PathBuf>,
    /// A table of time, airport and one value, in place of flights
    #[arg(long, value_name = "FILE", conflicts_with_all = ["flights", "rows"])]
    #[arg(help_heading = "Data")]
    pub series: Option<PathBuf>,
    /// A table of origin, destination and number of flights, to go with --series
    #[arg(long, value_name = "FILE", requires = "series", help_heading = "Data")]
    pub routes: Option<PathBuf>,
    /// Feature rows under a header, for imported models
    #[arg(long, value_name = "FILE", conflicts_with_all = ["flights", "weather"])]
    #[arg(help_heading = "Data")]
    pub rows: Option<PathBuf>,
    /// Settings in TOML; the [data] table maps columns and adds airports
    #[arg(long, value_name = "FILE.toml", help_heading = "Data")]
    pub recipe: Option<PathBuf>,
    /// What a file does not say about itself.
    #[command(flatten)]
    pub hints: Hints,
}

/// The reader's options that need no recipe. They override the recipe's.
#[derive(Args, Clone, Debug, Default)]
pub struct Hints {
    /// How to read 01/02/2024, where the file does not show it
    #[arg(long, value_name = "ORDER", help_heading = "Reading")]
    date_order: Option<DateOrder>,
    /// The decimal mark in 1,234 or 1.234, where the file does not show it
    #[arg(long, value_name = "MARK", help_heading = "Reading")]
    decimal: Option<Decimal>,
    /// The zone of flight times without a UTC offset: local (each airport's), standard (local,
    /// without summer time), UTC, or a name such as Asia/Shanghai
    #[arg(long, value_name = "ZONE", help_heading = "Reading")]
    flight_zone: Option<String>,
    /// The same for weather reports
    #[arg(long, value_name = "ZONE", help_heading = "Reading")]
    weather_zone: Option<String>,
    /// The month of raw METAR reports, which carry only the day
    #[arg(long, value_name = "YYYY-MM", help_heading = "Reading")]
    month: Option<String>,
}

impl Hints {
    /// The options of `recipe`, with these on top.
    pub fn options(&self, recipe: Option<&PathBuf>) -> Result<Options> {
        let mut options =
            recipe.map_or(Ok(Options::default()), |path| Options::from_recipe(path))?;
        options.date_order = self.date_order.or(options.date_order);
        options.decimal = self.decimal.or(options.decimal);
        options.flights.zone = self.flight_zone.clone().or(options.flights.zone);
        options.weather.zone = self.weather_zone.clone().or(options.weather.zone);
        options.month = self.month.clone().or(options.month);
        Ok(options)
    }
}

impl Data {
    /// How to read the files.
    pub fn options(&self) -> Result<Options> {
        self.hints.options(self.recipe.as_ref())
    }

    /// Every file that is named.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        let single = [&self.series, &self.routes, &self.rows, &self.recipe];
        self.flights.iter().chain(&self.weather).chain(single.into_iter().flatten())
    }

    /// The feature rows for a model, if a table of them is named.
    pub fn table(&self, file: &ModelFile) -> Result<Option<Cases>> {
        let Some(path) = &self.rows else { return Ok(None) };
        let rows = read::rows(path, &self.options()?, &InputSchema::from_model(&file.model())?)?;
        Ok(Some(Cases { rows: rows.values, outcomes: Vec::new() }))
    }

    /// Input rows for a model, from about `most` flights or from a table, if any data is named.
    pub fn cases(&self, file: &ModelFile, most: usize) -> Result<Option<Cases>> {
        if self.flights.is_empty() && self.weather.is_empty() && self.series.is_none() {
            return self.table(file);
        }
        let forecaster = file.forecaster()?;
        let setup = forecaster.setup();
        let cases = self.with_source(|source| {
            domain::check_source(setup, source)?;
            match source {
                Source::Flights(history) if setup.network.is_none() => {
                    Cases::from_flights(&forecaster, history, most)
                }
                _ => Cases::from_totals(setup, source),
            }
        });
        cases.map(Some)
    }

    /// Reads the series, or else the flights, for an airport-network model.
    pub fn with_source<T>(&self, work: impl FnOnce(Source) -> Result<T>) -> Result<T> {
        let Some(path) = &self.series else { return work(Source::Flights(&self.history()?)) };
        let series = read::series(path, &self.options()?)?;
        let routes =
            self.routes.as_ref().map(|path| read::routes(path, &self.options()?)).transpose()?;
        work(Source::Series(&series, routes.as_deref())).with_context(|| path.display().to_string())
    }

    /// Reads the flights and the weather.
    pub fn history(&self) -> Result<History> {
        ensure!(
            self.series.is_none(),
            "this kind of model needs flight records: give --flights in place of --series"
        );
        read::history(&self.flights, &self.weather, &self.options()?)
    }
}
