//! Searching a grid of settings for the lowest validation loss, on a budget of trainings.
//! A search is a function of its seed and the losses, so with a journal of those it resumes.

mod bayes;
mod dqn;
mod swarm;

use crate::output;
use crate::terminal::log_line;
use anyhow::{Context, Result};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A choice of level for each setting.
pub type Point = Vec<usize>;

/// A way to search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Q-learning with separate heads for a state's value and each action's advantage.
    DuelingDqn,
    /// Q-learning in which one network picks the next action and the other values it.
    DoubleDqn,
    /// A swarm of ten particles.
    ParticleSwarm,
    /// Points drawn at random.
    Random,
    /// A Gaussian process, with expected improvement.
    Bayesian,
}

/// The `[tune]` table of a recipe.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// How to search.
    pub method: Method,
    /// How many different settings to train.
    pub budget: usize,
}

/// The losses of the points trained so far, kept in a file if there is one.
#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    #[serde(skip)]
    path: Option<PathBuf>,
    /// Tells this data and recipe from any other.
    fingerprint: u32,
    losses: Vec<(Point, f64)>,
}

impl Journal {
    /// The journal at `path` if it was kept for the same `rows` and `settings`, or an empty one.
    pub fn open(
        path: Option<&Path>,
        rows: &[&[f32]],
        settings: &serde_json::Value,
    ) -> Result<Self> {
        let fingerprint = super::fingerprint(rows, settings).sum();
        let mut journal = Self { path: path.map(Path::to_owned), fingerprint, losses: Vec::new() };
        if let Some(path) = path.filter(|path| path.exists()) {
            let read = || anyhow::Ok(serde_json::from_slice::<Self>(&std::fs::read(path)?)?);
            let kept = read().with_context(|| {
                format!("{} is not a tuning journal: move it away", path.display())
            })?;
            if kept.fingerprint == journal.fingerprint {
                log_line!("resuming from {} trainings in {}", kept.losses.len(), path.display());
                journal.losses = kept.losses;
            }
        }
        Ok(journal)
    }

    fn loss(&mut self, point: &Point, train: &mut dyn FnMut(&Point) -> Result<f64>) -> Result<f64> {
        if let Some(&(_, loss)) = self.losses.iter().find(|(known, _)| known == point) {
            return Ok(loss);
        }
        let loss = train(point)?;
        self.losses.push((point.clone(), loss));
        if let Some(path) = &self.path {
            output::write(path, &serde_json::to_vec(self)?)?;
        }
        Ok(loss)
    }
}

/// A search in progress, as a method sees it.
struct Search<'a> {
    /// The number of levels of each setting.
    levels: &'a [usize],
    budget: usize,
    seen: BTreeMap<Point, f64>,
    /// The losses, in the order in which their points were first asked for.
    curve: Vec<f32>,
    loss: &'a mut dyn FnMut(&Point) -> Result<f64>,
    random: StdRng,
}

impl Search<'_> {
    /// The share of the budget that is spent. A point costs only the first time.
    fn spent(&self) -> f64 {
        self.seen.len() as f64 / self.budget as f64
    }

    fn is_over(&self) -> bool {
        self.seen.len() >= self.budget
    }

    fn try_point(&mut self, point: &Point) -> Result<f64> {
        if let Some(&loss) = self.seen.get(point) {
            return Ok(loss);
        }
        let loss = (self.loss)(point)?;
        self.seen.insert(point.clone(), loss);
        self.curve.push(loss as f32);
        Ok(loss)
    }

    fn random_point(&mut self) -> Point {
        self.levels.iter().map(|&levels| self.random.random_range(0..levels)).collect()
    }

    fn best(&self) -> Option<(&Point, f64)> {
        self.seen.iter().map(|(point, &loss)| (point, loss)).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// A point with each setting from 0 to 1.
    fn place(&self, point: &Point) -> Vec<f64> {
        point
            .iter()
            .zip(self.levels)
            .map(|(&level, &levels)| level as f64 / (levels - 1).max(1) as f64)
            .collect()
    }
}

impl Settings {
    /// The best point found, and each training's loss in turn. `train` gives a point's loss.
    pub fn search(
        self,
        levels: &[usize],
        seed: u64,
        journal: &mut Journal,
        train: &mut dyn FnMut(&Point) -> Result<f64>,
    ) -> Result<(Point, Vec<f32>)> {
        let mut search = Search {
            levels,
            budget: self.budget.min(levels.iter().product()),
            seen: BTreeMap::new(),
            curve: Vec::new(),
            loss: &mut |point| journal.loss(point, train),
            random: StdRng::seed_from_u64(seed),
        };
        match self.method {
            Method::DuelingDqn => drop(dqn::search(&mut search, dqn::Variant::Dueling)?),
            Method::DoubleDqn => drop(dqn::search(&mut search, dqn::Variant::Double)?),
            Method::ParticleSwarm => swarm::search(&mut search)?,
            Method::Bayesian => bayes::search(&mut search)?,
            Method::Random => {}
        }
        // A method that has settled leaves the rest of its budget to chance.
        while !search.is_over() {
            let point = search.random_point();
            search.try_point(&point)?;
        }
        let best = search.best().context("nothing was tried")?.0.clone();
        Ok((best, search.curve))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use anyhow::ensure;

    pub const OPTIMUM: [usize; 2] = [9, 2];
    const METHODS: [Method; 5] = [
        Method::DuelingDqn,
        Method::DoubleDqn,
        Method::ParticleSwarm,
        Method::Bayesian,
        Method::Random,
    ];

    pub fn bowl(point: &Point) -> Result<f64> {
        Ok(point
            .iter()
            .zip(OPTIMUM)
            .map(|(&at, best)| at.abs_diff(best).pow(2) as f64)
            .sum::<f64>()
            .sqrt())
    }

    /// With 45 of 144 points, chance finds the optimum in under a third of its searches.
    #[test]
    fn each_method_but_chance_finds_a_known_optimum_within_its_budget() {
        for method in METHODS {
            let found = (0..5).filter(|&seed| {
                let search = Settings { method, budget: 45 }.search(
                    &[12, 12],
                    seed,
                    &mut Journal::default(),
                    &mut bowl,
                );
                let (best, curve) = search.unwrap();
                assert_eq!(curve.len(), 45);
                best == OPTIMUM
            });
            assert_eq!(found.count() == 5, method != Method::Random, "{method:?}");
        }
    }

    #[test]
    fn an_interrupted_search_resumes_to_the_same_result_without_training_again() {
        let folder = tempfile::tempdir().unwrap();
        for method in METHODS {
            let (path, settings) = (folder.path().join("journal"), Settings { method, budget: 12 });
            let open =
                || Journal::open(Some(&path), &[&[1.0]], &serde_json::json!(method)).unwrap();
            let mut trainings = 0;
            let mut train = |point: &Point| {
                trainings += 1;
                ensure!(trainings != 8, "the power fails");
                bowl(point)
            };
            assert!(settings.search(&[12, 12], 3, &mut open(), &mut train).is_err());
            let resumed = settings.search(&[12, 12], 3, &mut open(), &mut train).unwrap();
            assert_eq!(
                resumed,
                settings.search(&[12, 12], 3, &mut Journal::default(), &mut bowl).unwrap()
            );
            assert_eq!(trainings, 13);
        }
    }
}
