//! A recipe: everything but the data that decides which model training makes.

use super::neural::{Checkpoint, Processor};
use super::ranges::check_ranges;
use super::{dcnn, ga_bp, gate, magc_gru, st_lightgbm, tune};
use crate::airports::Airports;
use crate::{calendar, predict, read};
use anyhow::{Context, Result, ensure};
use offblock_airport::{Code, Minutes};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// The contents of a recipe file. Options on the command line override its first four keys.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// The airport whose departures are forecast, from its own arrivals and departures.
    pub airport: Option<String>,
    /// The first date of the test period. Without it, the last fifth is held out.
    #[serde(deserialize_with = "date_or_text")]
    pub test_from: Option<String>,
    /// Minutes before the scheduled departure at which flights are scored.
    pub lead: Option<i32>,
    /// The seed of every random choice.
    pub seed: u64,
    /// How to read the data.
    pub data: read::Options,
    /// The gate model's settings.
    pub gate: gate::Settings,
    /// GA-BP's.
    #[serde(rename = "ga-bp")]
    pub ga_bp: ga_bp::Settings,
    /// ST-LightGBM's.
    #[serde(rename = "st-lightgbm")]
    pub st_lightgbm: st_lightgbm::Settings,
    /// MAGC-GRU's.
    #[serde(rename = "magc-gru")]
    pub magc_gru: magc_gru::Settings,
    /// DCNN's.
    pub dcnn: dcnn::Settings,
    /// How to tune ST-LightGBM or MAGC-GRU, if at all.
    pub tune: Option<tune::Settings>,
    /// The file in which tuning keeps its results, so that it can resume.
    #[serde(skip)]
    pub journal: Option<PathBuf>,
    /// The file in which a network's training keeps its progress, likewise.
    #[serde(skip)]
    pub checkpoint: Option<PathBuf>,
    /// Where networks train.
    #[serde(skip)]
    pub processor: Processor,
}

fn date_or_text<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let value = toml::Value::deserialize(input)?;
    Ok(Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
}

impl Recipe {
    /// Reads a recipe file, and checks each value against its range.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let text = std::fs::read_to_string(path)?;
            check_ranges(&text.parse()?)?;
            let recipe: Self = toml::from_str(&text)?;
            let magc_gru::Settings { width, heads, .. } = recipe.magc_gru;
            ensure!(
                width.is_multiple_of(heads),
                "`heads` in [magc-gru] is {heads}: it must divide `width`, which is {width}"
            );
            Ok(recipe)
        };
        read().with_context(|| format!("cannot read the recipe {}", path.display()))
    }

    /// Checks `airport`, `test_from` and `lead`, which the command line can override.
    pub fn check_options(&self) -> Result<()> {
        self.home(&self.data.airports()?)?;
        self.first_test_day(0, 0)?;
        self.lead().map(drop)
    }

    pub(super) fn home(&self, airports: &Airports) -> Result<Option<Code>> {
        let find = |name: &String| {
            airports
                .find(name.trim())
                .with_context(|| format!("`{name}` is not an airport's IATA or ICAO code"))
        };
        self.airport.as_ref().map(find).transpose()
    }

    pub(super) fn device(&self) -> burn::tensor::Device {
        self.processor.device()
    }

    /// The checkpoint of the network with these settings.
    pub(super) fn checkpoint(&self, settings: Value) -> Checkpoint {
        Checkpoint::new(self.checkpoint.as_deref(), &settings)
    }

    pub(super) fn lead(&self) -> Result<Option<Minutes>> {
        self.lead.map(predict::lead).transpose()
    }

    /// The first day of the test period, for data from the day `first` to the day `last`.
    pub(super) fn first_test_day(&self, first: i32, last: i32) -> Result<i32> {
        Ok(match &self.test_from {
            Some(date) => {
                calendar::day(read::date(date).context("--test-from, or the recipe's `test_from`")?)
            }
            None => last + 1 - ((last + 1 - first + 2) / 5).max(1),
        })
    }

    /// A model file's provenance. It holds no path and no clock time, so that the same data,
    /// recipe and processor give the same file.
    pub(super) fn provenance(
        &self,
        settings: Value,
        training: Value,
        test_from: i32,
        scores: Option<Value>,
    ) -> String {
        let provenance = json!({
            "made_by": concat!("offblock ", env!("CARGO_PKG_VERSION")),
            "seed": self.seed,
            "device": self.processor.name(),
            "settings": settings,
            "training": training,
            "test_from": calendar::date(test_from),
            "scores": scores,
        });
        provenance.to_string()
    }
}
