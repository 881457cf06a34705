//! Lays a flight's features out as a square of standard scores. Features that speak of the same
//! thing stay neighbours, and cells that are left over repeat features on a wider scale.

use crate::graph::{Linear, Scaling};
use crate::learn::study::Examples;
use anyhow::{Result, ensure};
use offblock_airport::Feature;

/// Standard deviations that make 1 in a cell. The network's first step is a tanh, which keeps a
/// wild value from swamping its neighbours.
const REACH: f32 = 3.0;
/// How much wider the scale of each repetition is.
const WIDER: f32 = 3.0;
/// The first to be repeated: delays whose far tails tell the upper levels apart.
const REPEATED: [Feature; 6] = {
    use Feature::*;
    [LeastDelay, KnockOn, InboundArrivalDelay, InboundDepartureDelay, AircraftDelay, RunningDelay]
};

pub struct Square {
    pub side: usize,
    /// From each feature to its standard score.
    pub scalings: Vec<Scaling>,
    /// Each cell's feature, and what that score is multiplied by.
    cells: Vec<(usize, f32)>,
}

fn standard_score(feature: Feature, values: impl Iterator<Item = f32> + Clone) -> Scaling {
    let known = values.filter(|x| x.is_finite()).map(f64::from);
    let count = known.clone().count().max(1) as f64;
    let mean = known.clone().sum::<f64>() / count;
    let spread = (known.clone().map(|x| (x - mean).powi(2)).sum::<f64>() / count).sqrt().max(1e-6);
    // A carrier or airport that training never met ranks after all that it did.
    let is_rank = (Feature::CarrierCode..=Feature::DestCode).contains(&feature);
    let fill = if is_rank { known.fold(0.0, f64::max) + 1.0 } else { mean };
    Scaling { fill: fill as f32, gain: (1.0 / spread) as f32, offset: (-mean / spread) as f32 }
}

impl Square {
    pub fn new(examples: &Examples, side: Option<usize>) -> Result<Self> {
        let features = &examples.features;
        let least = features.len().saturating_sub(1).isqrt() + 1;
        let side = side.unwrap_or(least);
        ensure!(
            side >= least && !features.is_empty(),
            "{} features do not fill a square of side {side}: set `side` in the recipe's [dcnn] \
             table to {least} or more",
            features.len()
        );
        let mut repeated = Vec::from_iter(0..features.len());
        repeated.sort_by_key(|&at| !REPEATED.contains(&features[at]));
        let first = (0..features.len()).map(|at| (at, 1.0 / REACH));
        let later = (1..).flat_map(|round| {
            repeated.iter().map(move |&at| (at, 1.0 / (REACH * WIDER * round as f32)))
        });
        let scale = |(at, &feature)| standard_score(feature, examples.column(at));
        Ok(Self {
            side,
            scalings: features.iter().enumerate().map(scale).collect(),
            cells: first.chain(later).take(side * side).collect(),
        })
    }

    /// The cells for each row of features.
    pub fn fill(&self, rows: &[f32]) -> Vec<f32> {
        let cell =
            |row: &[f32], &(at, factor): &(usize, f32)| self.scalings[at].apply(row[at]) * factor;
        let rows = rows.chunks(self.scalings.len());
        rows.flat_map(|row| self.cells.iter().map(move |it| cell(row, it))).collect()
    }

    /// The layer from standard scores to the cells, each times its gain and plus its shift.
    pub fn layer(&self, gains: &[f32], shifts: Vec<f32>) -> Linear {
        let mut weights = vec![0.0; self.scalings.len() * self.cells.len()];
        for (cell, &(at, factor)) in self.cells.iter().enumerate() {
            weights[at * self.cells.len() + cell] = factor * gains[cell];
        }
        Linear { weights, bias: shifts }
    }
}
