//! Real rows: the gate model's features of New York's flights, an hour before they leave.

use super::shipped_path;
use crate::workshop::Workshop;
use anyhow::Result;
use offblock::model_file::ModelFile;
use offblock::predict::{self, Request};
use offblock::read::{self, Options};
use offblock::records::History;
use std::collections::BTreeMap;

/// The files of the flights and of the weather.
pub const SAMPLE: [&str; 2] = ["models/nyc-2013/flights.csv.zip", "models/nyc-2013/weather.csv.gz"];
/// One flight in this many is kept.
const THINNING: usize = 10;

/// One flight.
pub struct Example {
    pub features: Vec<f32>,
    /// Its carrier, destination and flight number, each numbered from 0.
    pub categories: [f32; 3],
    /// Its departure delay.
    pub label: f32,
}

pub struct Sample<'w> {
    pub workshop: &'w Workshop,
    pub history: History,
    pub examples: Vec<Example>,
}

impl<'w> Sample<'w> {
    pub fn new(workshop: &'w Workshop) -> Result<Self> {
        let history = read::history(&[SAMPLE[0].into()], &[SAMPLE[1].into()], &Options::default())?;
        let gate = ModelFile::read(&shipped_path("gate"))?;
        let (gate, mut examples) = (gate.forecaster()?, Vec::new());
        let (mut turns, mut numbers) = ((0..THINNING).cycle(), [const { BTreeMap::new() }; 3]);
        let request = Request { lead: gate.setup().lead, from: None };
        predict::flights(&gate, &history, &request, |forecast| {
            if let (Some(0), Some(delay)) = (turns.next(), forecast.flight.scored_departure_delay())
            {
                let id = forecast.flight.id;
                let categories = std::array::from_fn(|at| {
                    let next = numbers[at].len() as f32;
                    *numbers[at].entry([id.carrier.0, id.dest.0, id.number][at]).or_insert(next)
                });
                let features = forecast.features.to_vec();
                examples.push(Example { features, categories, label: delay.0 as f32 });
            }
            Ok(())
        })?;
        Ok(Self { workshop, history, examples })
    }

    /// An example's first `width` features. Past its own come those of the flights after it.
    pub fn row(&self, example: usize, width: usize) -> impl Iterator<Item = f32> {
        let (earlier, later) = self.examples.split_at(example);
        later.iter().chain(earlier).flat_map(|it| it.features.iter().copied()).take(width)
    }

    /// The numbers of `count` examples, spread over the year.
    pub fn spread(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        (0..self.examples.len()).step_by(self.examples.len() / count).take(count)
    }

    /// An example's row, with each feature's range scaled to run from -1 to 1, and 0 for one
    /// that is missing.
    pub fn scaled(&self, width: usize) -> impl Fn(usize) -> Vec<f32> {
        let range = |feature: usize| {
            let values = self.examples.iter().map(|it| it.features[feature]);
            (values.clone().fold(f32::MAX, f32::min), values.fold(f32::MIN, f32::max))
        };
        let ranges = Vec::from_iter((0..self.examples[0].features.len()).map(range));
        move |example| {
            let scale = |(x, &(least, most)): (f32, _)| 2.0 * (x - least) / (most - least) - 1.0;
            let scaled = self.row(example, width).zip(ranges.iter().cycle()).map(scale);
            scaled.map(offblock_runtime::math::finite).collect()
        }
    }
}
