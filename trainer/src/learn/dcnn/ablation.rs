//! The paper's ablations. Each changes one thing in the recipe, and is scored quantised.

use super::{Flights, Settings, Tested};
use crate::learn::study::{Scorer, Study};
use crate::learn::{Comparison, Recipe};
use crate::records::History;
use crate::score::Levels;
use crate::terminal::log_line;
use anyhow::{Result, ensure};

/// The depth at which the paper compares the plain CNN with its own.
const COMPARED_DEPTH: usize = 56;

/// What an ablation varies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Ablation {
    /// The number of layers
    Depth,
    /// The plain CNN against the dual-channel one
    Plain,
    /// The weights of a block's two modules
    Lambda,
    /// With the weather and without
    Weather,
}

impl Ablation {
    /// The table's heading, and each row's name and settings.
    fn variants(self, base: &Settings) -> (&'static str, Vec<(String, Settings)>) {
        let named = |name: String, settings| (name, settings);
        match self {
            Self::Depth => {
                let at =
                    |&depth: &usize| named(depth.to_string(), Settings { depth, ..base.clone() });
                ("layers", base.depths.iter().map(at).collect())
            }
            Self::Plain => {
                let deep = Some(COMPARED_DEPTH).filter(|&depth| depth != base.depth);
                let pair = |depth| {
                    [("plain", false), ("dual-channel", true)].map(|(name, dual_channel)| {
                        let settings = Settings { depth, dual_channel, ..base.clone() };
                        named(format!("{name}, {depth} layers"), settings)
                    })
                };
                ("network", [base.depth].into_iter().chain(deep).flat_map(pair).collect())
            }
            Self::Lambda => {
                let with = |lambda @ [first, second]: [f64; 2]| {
                    named(
                        format!("{first} and {second}"),
                        Settings { lambda: Some(lambda), ..base.clone() },
                    )
                };
                ("lambda", [[0.1, 0.05], [0.2, 0.1], [0.5, 0.25], [1.0, 1.0]].map(with).into())
            }
            Self::Weather => {
                let with = |(name, weather): (&str, _)| {
                    named(name.into(), Settings { weather, ..base.clone() })
                };
                ("weather", [("with", true), ("without", false)].map(with).into())
            }
        }
    }
}

/// A table for each of the ablations, with the class frequencies as its first row.
pub fn ablate(
    history: &History,
    recipe: &Recipe,
    ablations: &[Ablation],
) -> Result<Vec<Comparison>> {
    let study = Study::new(history, recipe)?;
    let flights = Flights::new(&study)?;
    let scores =
        |it: &Levels| [it.log_loss(), 100.0 * it.accuracy(), 100.0 * it.balanced_accuracy()];
    let table = |ablation: &Ablation| {
        let (heading, variants) = ablation.variants(&recipe.dcnn);
        let mut table = Comparison::new(heading, &["log loss", "accuracy, %", "balanced, %"]);
        for (name, settings) in variants {
            log_line!("{heading}: {name}");
            let (fitted, examples) = flights.fit(&study, &settings, recipe.seed)?;
            let (program, labels) = study.compile(&fitted, &examples)?;
            let mut tested = Tested::new(&flights);
            study.test(&program.file(&labels)?.forecaster()?, |it| tested.add_forecast(it))?;
            let levels = tested.levels(1);
            ensure!(
                levels.flights() > 0,
                "the test period has no flights to score: give an earlier --test-from"
            );
            if table.rows.is_empty() {
                table.push("class frequencies", &scores(&levels.of_frequencies(flights.counts)));
            }
            table.push(&name, &scores(&levels));
        }
        Ok(table)
    };
    ablations.iter().map(table).collect()
}
