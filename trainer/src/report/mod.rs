//! One self-contained HTML page on a model and some data. It has no script and loads nothing;
//! `maud` escapes every name that goes into it.

mod accuracy;
mod chart;
mod evidence;
mod levels;
mod resample;
mod workings;

use crate::airports::Airports;
use crate::calendar::{self, Calendar};
use crate::cases::Cases;
use crate::model_file::ModelFile;
use crate::terminal::log_line;
use crate::totals::Source;
use crate::training::{Training, spread};
use crate::validate::Verdict;
use crate::{bench, domain, emulator, inspect};
use accuracy::Accuracy;
use anyhow::{Context, Result, ensure};
use evidence::Evidence;
use maud::{DOCTYPE, Html, html};
use offblock_airport::Forecaster;

/// Flights on which the float original is run.
const COMPARED_FLIGHTS: usize = 5000;
/// Values in the rows that the emulator is timed on.
const EMULATED_VALUES: usize = 2000;

/// A model file, and what to call it.
pub struct Named<'a> {
    /// Its name.
    pub name: &'a str,
    /// The file.
    pub file: &'a ModelFile,
}

/// What a report is on.
pub struct Report<'a> {
    /// The model.
    pub model: Named<'a>,
    /// Its training record, if that is at hand.
    pub training: Option<&'a Training>,
    /// A model to compare it with.
    pub other: Option<Named<'a>>,
    /// The first day to score. Without it, the first on which no model here was trained.
    pub from: Option<i32>,
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Html {
    html! {
        .wide { table {
            @if !header.is_empty() { tr { @for name in header { th { (name) } } } }
            @for row in rows { tr { @for cell in row { td { (cell) } } } }
        } }
    }
}

/// The first day that a model was not trained on: the day after its training data ends, or its
/// test date if that is earlier, as it can be where airports lie in several time zones.
fn first_unseen(file: &ModelFile) -> Result<i32> {
    let description = inspect::describe(file)?;
    let parse_day = |date: &serde_json::Value| Some(calendar::day(date.as_str()?.parse().ok()?));
    let after_training = parse_day(&description["training"]["to"]).map(|day| day + 1);
    let test_from = parse_day(&description["test_from"]);
    Ok(after_training.into_iter().chain(test_from).min().unwrap_or(i32::MIN))
}

impl Report<'_> {
    /// The page for flights or a series.
    pub fn on(&self, source: Source, airports: &Airports) -> Result<String> {
        let forecaster = self.model.file.forecaster()?;
        let setup = forecaster.setup();
        domain::check_source(setup, source)?;
        let calendar = match source {
            Source::Flights(history) => {
                Calendar::new(history.flights.iter().map(|flight| &flight.id), airports)?
            }
            Source::Series(..) => Calendar::default(),
        };
        let evidence = |forecaster: &Forecaster, sweep| match setup.network {
            Some(_) => Evidence::of_totals(forecaster, source),
            None => Evidence::of_flights(forecaster, source, &calendar, setup.lead, sweep),
        };
        let mut unseen = first_unseen(self.model.file)?;
        let mut theirs = None;
        if let Some(Named { name, file }) = self.other {
            let other = file.forecaster().with_context(|| name.to_owned())?;
            ensure!(
                other.setup().task == setup.task,
                "{name} forecasts something else, so the two cannot be compared"
            );
            domain::check_source(other.setup(), source).with_context(|| name.to_owned())?;
            unseen = unseen.max(first_unseen(file)?);
            theirs = Some((name, evidence(&other, false).with_context(|| name.to_owned())?));
        }
        log_line!("replaying the data through the model");
        let (ours, from) = (evidence(&forecaster, true)?, self.from.unwrap_or(unseen));
        let accuracy = Accuracy::new(&ours, from).with_context(|| {
            let date = calendar::date(from);
            match self.from {
                Some(_) => format!(
                    "the data has nothing to score from {date} on: give later data, or an earlier --from"
                ),
                None => format!(
                    "training used the days before {date}, and the data has no outcome from then on: \
                     give later data, or an earlier --from to score days that training saw"
                ),
            }
        })?;
        let comparison = theirs.map(|(name, theirs)| {
            accuracy.comparison(name, &theirs).context("the two models forecast nothing in common")
        });
        let cases = match source {
            Source::Flights(history) if setup.network.is_none() => {
                Cases::from_flights(&forecaster, history, COMPARED_FLIGHTS)?
            }
            _ => Cases::from_totals(setup, source)?,
        };
        let findings = html! {
            p.soft { "Scored from " (accuracy.period()) "." }
            @if from < unseen {
                p.verdict.doubt { "Training used days before " (calendar::date(unseen)) ". Scores on those days flatter a model." }
            }
            (accuracy.verdict())
            (comparison.transpose()?.unwrap_or_default())
            (accuracy.odds().unwrap_or_default())
            (levels::section(&accuracy.cases).unwrap_or_default())
            (accuracy.over_time())
            (accuracy.breakdown())
            (accuracy.profile())
        };
        let codes: Vec<String> = setup
            .network
            .iter()
            .flat_map(|network| network.airports())
            .map(|code| code.to_string())
            .collect();
        self.page(findings, &cases, &codes)
    }

    /// The page for plain feature rows, which have no outcomes.
    pub fn on_rows(&self, cases: &Cases) -> Result<String> {
        ensure!(
            self.other.is_none(),
            "feature rows have no outcomes to compare two models on: give flights or a series"
        );
        self.page(html! { p { "Feature rows have no outcomes, so this page does not score the forecasts." } }, cases, &[])
    }

    fn page(&self, findings: Html, cases: &Cases, airports: &[String]) -> Result<String> {
        let Named { name, file } = self.model;
        let model = file.model();
        let mut verdict = Verdict::on_host(file, &cases.rows)?;
        if let Some(training) = self.training {
            verdict.against_reference(file, training, cases)?;
        }
        let few = spread(&cases.rows, model.inputs(), EMULATED_VALUES / model.inputs());
        let instructions =
            emulator::evaluate(file.bytes(), &few).map(|emulated| emulated.instructions);
        let outputs: Vec<&str> = model.structure().output_names.lines().collect();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (name) " · offblock report" }
                    style { (maud::Html::from_already_escaped_const(include_str!("style.css"))) }
                }
                body {
                    p.soft { "offblock report on a model of the kind " (model.structure().kind) }
                    h1 { (name) }
                    (findings)
                    @if let Some(training) = self.training {
                        (workings::drivers(training, airports, &outputs))
                        (workings::curves(training))
                    }
                    (workings::quantisation(&verdict))
                    (workings::device(&inspect::describe(file)?, &instructions, bench::time(&model, &cases.rows)?.single_ns))
                }
            }
        };
        Ok(page.into_string())
    }
}
