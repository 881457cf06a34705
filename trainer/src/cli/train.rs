//! `offblock train` and `offblock ablate`.

use super::data::Data;
use super::show::Show;
use crate::learn::{Processor, Recipe, RejectedModel, dcnn, ga_bp, gate, magc_gru, st_lightgbm};
use crate::terminal::log_line;
use crate::training::Trained;
use crate::{inspect, output};
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use std::io::Write;
use std::path::PathBuf;

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// A departure's delay as P10, P50 and P90, its chance of being late, and its arrival delay
    Gate,
    /// A flight's arrival delay, at push-back
    GaBp,
    /// The chances of a flight's five levels of arrival delay
    Dcnn,
    /// Each airport's delayed departures next hour
    StLightgbm,
    /// Each airport's on-time rate, one to five days ahead
    MagcGru,
}

impl Kind {
    /// Whether it has a network that is trained by mini-batch descent.
    fn has_network(self) -> bool {
        !matches!(self, Self::Gate | Self::GaBp)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Device {
    Cpu,
    Gpu,
}

#[derive(Args)]
struct Job {
    /// The kind of model
    #[arg(ignore_case = true)]
    kind: Kind,
    /// Forecast this airport's departures, from its own arrivals and departures
    #[arg(long, value_name = "CODE")]
    airport: Option<String>,
    /// The first local date of the test period [default: the last fifth]
    #[arg(long, value_name = "DATE")]
    test_from: Option<String>,
    /// Score flights this long before their scheduled departure [default: 60; ga-bp: push-back]
    #[arg(long, value_name = "MINUTES", allow_negative_numbers = true)]
    lead: Option<i32>,
    /// The seed of every random choice [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Where networks train [default: a GPU if there is one, otherwise the CPU]
    #[arg(long, ignore_case = true)]
    device: Option<Device>,
    #[command(flatten)]
    show: Show,
    #[command(flatten)]
    data: Data,
}

impl Job {
    fn processor(&self) -> Result<Processor> {
        let has_network = self.kind.has_network();
        let processor = match self.device {
            Some(Device::Gpu) if has_network => Processor::gpu()?,
            Some(Device::Gpu) => {
                bail!("gate and ga-bp have no part that trains on a GPU: use --device cpu")
            }
            None if has_network => Processor::gpu().unwrap_or_default(),
            None | Some(Device::Cpu) => Processor::default(),
        };
        log_line!("training on: {}", processor.name());
        Ok(processor)
    }

    fn recipe(&self) -> Result<Recipe> {
        let recipe = self.data.recipe.as_deref().map(Recipe::read).transpose()?.unwrap_or_default();
        let recipe = Recipe {
            airport: self.airport.clone().or(recipe.airport),
            test_from: self.test_from.clone().or(recipe.test_from),
            lead: self.lead.or(recipe.lead),
            seed: self.seed.unwrap_or(recipe.seed),
            data: self.data.options()?,
            processor: self.processor()?,
            ..recipe
        };
        recipe.check_options()?;
        Ok(recipe)
    }
}

/// Train a model, quantise it, and score it on the test period
#[derive(Args)]
#[command(after_help = "Example:
  offblock train gate --flights flights.csv --weather weather.csv --airport SEA --out gate.obm")]
pub struct Train {
    /// The model file to write. Its training record goes beside it, as M.training.json.gz
    #[arg(long, value_name = "M.obm")]
    out: PathBuf,
    #[command(flatten)]
    job: Job,
}

impl Train {
    pub fn run(self) -> Result<()> {
        let Job { kind, data, show, .. } = &self.job;
        let checkpoint = self.out.with_added_extension("checkpoint");
        let recipe = Recipe {
            journal: Some(self.out.with_extension("tuning.json")),
            checkpoint: Some(checkpoint.clone()),
            ..self.job.recipe()?
        };
        ensure!(
            recipe.tune.is_none() || matches!(kind, Kind::StLightgbm | Kind::MagcGru),
            "only st-lightgbm and magc-gru can be tuned: take [tune] out of the recipe"
        );
        Trained::check_output(&self.out, data.files())?;
        // Their readers refuse a file of another kind, so that neither replaces an input.
        for path in recipe.checkpoint.iter().chain(&recipe.journal) {
            output::check(path, [])?;
        }
        let trained = match kind {
            Kind::Gate => gate::train(&data.history()?, &recipe),
            Kind::GaBp => ga_bp::train(&data.history()?, &recipe),
            Kind::Dcnn => dcnn::train(&data.history()?, &recipe),
            Kind::StLightgbm => data.with_source(|source| st_lightgbm::train(source, &recipe)),
            Kind::MagcGru => data.with_source(|source| magc_gru::train(source, &recipe)),
        };
        let remove_checkpoint = || {
            if kind.has_network() && checkpoint.exists() {
                std::fs::remove_file(&checkpoint)
                    .with_context(|| format!("cannot remove {}", checkpoint.display()))?;
            }
            anyhow::Ok(())
        };
        // Resuming from the checkpoint would give the same rejected model.
        if trained.as_ref().is_err_and(|error| error.is::<RejectedModel>()) {
            remove_checkpoint()?;
        }
        let trained = trained?;
        trained.write(&self.out)?;
        log_line!("wrote {}", self.out.display());
        remove_checkpoint()?;
        show.print(&inspect::describe(&trained.file)?)
    }
}

/// Run a paper's comparisons and ablations, and print their scores on the test period
#[derive(Args)]
#[command(after_help = "Example:
  offblock ablate ga-bp --flights flights.csv --weather weather.csv")]
pub struct Ablate {
    /// For magc-gru, compare the tuners instead. Their trainings are kept in this file, so that an interrupted comparison resumes
    #[arg(long, value_name = "JOURNAL.json")]
    tuners: Option<PathBuf>,
    /// For dcnn, the ablations to run [default: all]
    #[arg(long, value_name = "WHAT", value_delimiter = ',', ignore_case = true)]
    vary: Vec<dcnn::Ablation>,
    #[command(flatten)]
    job: Job,
}

impl Ablate {
    pub fn run(self) -> Result<()> {
        let Job { kind, data, show, .. } = &self.job;
        let recipe = Recipe { journal: self.tuners.clone(), ..self.job.recipe()? };
        ensure!(self.vary.is_empty() || matches!(kind, Kind::Dcnn), "--vary is for dcnn");
        ensure!(self.tuners.is_none() || matches!(kind, Kind::MagcGru), "--tuners is for magc-gru");
        let tables = match kind {
            Kind::Dcnn => {
                let vary =
                    if self.vary.is_empty() { ValueEnum::value_variants() } else { &self.vary[..] };
                dcnn::ablate(&data.history()?, &recipe, vary)?
            }
            Kind::MagcGru if self.tuners.is_some() => {
                data.with_source(|source| magc_gru::compare_tuners(source, &recipe))?
            }
            Kind::MagcGru => data.with_source(|source| magc_gru::ablate(source, &recipe))?,
            Kind::StLightgbm => data.with_source(|source| st_lightgbm::ablate(source, &recipe))?,
            Kind::Gate => bail!("the gate model comes from no paper, and has no ablation"),
            Kind::GaBp => ga_bp::ablate(&data.history()?, &recipe)?,
        };
        if show.json {
            return show.print(&tables);
        }
        Ok(tables.iter().try_for_each(|table| writeln!(std::io::stdout(), "{table}"))?)
    }
}
