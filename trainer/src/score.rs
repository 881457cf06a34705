//! Measures of how good forecasts were. Each takes pairs of a forecast and its outcome.

use offblock_airport::Level;

/// Forecasts with their outcomes. Pairs whose outcome is unknown are left out.
#[derive(Clone, Debug, Default)]
pub struct Pairs(pub Vec<(f32, f32)>);

impl FromIterator<(f32, f32)> for Pairs {
    fn from_iter<I: IntoIterator<Item = (f32, f32)>>(pairs: I) -> Self {
        Self(pairs.into_iter().filter(|(_, outcome)| !outcome.is_nan()).collect())
    }
}

impl Pairs {
    /// Adds a pair, if its outcome is known.
    pub fn push(&mut self, forecast: f32, outcome: f32) {
        self.0.extend((!outcome.is_nan()).then_some((forecast, outcome)));
    }

    /// The mean of a function of each forecast and outcome.
    pub fn mean(&self, of: impl Fn(f64, f64) -> f64) -> f64 {
        let each = self.0.iter().map(|&(forecast, outcome)| of(forecast.into(), outcome.into()));
        each.sum::<f64>() / self.0.len() as f64
    }

    /// Mean absolute error.
    pub fn mae(&self) -> f64 {
        self.mean(|forecast, outcome| (forecast - outcome).abs())
    }

    /// Root mean squared error.
    pub fn rmse(&self) -> f64 {
        self.mean(|forecast, outcome| (forecast - outcome).powi(2)).sqrt()
    }

    /// Mean absolute percentage error, over the outcomes that are not zero.
    pub fn mape(&self) -> f64 {
        let nonzero = Self(self.0.iter().copied().filter(|&(_, outcome)| outcome != 0.0).collect());
        100.0 * nonzero.mean(|forecast, outcome| (forecast / outcome - 1.0).abs())
    }

    /// The outcomes' standard deviation.
    pub fn spread(&self) -> f64 {
        let mean = self.mean(|_, outcome| outcome);
        self.mean(|_, outcome| (outcome - mean).powi(2)).sqrt()
    }

    /// The share of the outcomes' variance that the forecasts account for.
    pub fn r_squared(&self) -> f64 {
        1.0 - (self.rmse() / self.spread()).powi(2)
    }

    /// Pinball loss, for forecasts of this quantile.
    pub fn pinball(&self, quantile: f64) -> f64 {
        self.mean(|forecast, outcome| {
            (quantile * (outcome - forecast)).max((1.0 - quantile) * (forecast - outcome))
        })
    }

    /// The chance that an outcome of 1 has a higher forecast than one of 0. Ties count half.
    pub fn auc(&self) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut zeros, mut ones, mut wins) = (0.0, 0.0, 0.0);
        for tied in sorted.chunk_by(|a, b| a.0 == b.0) {
            let tied_ones: f64 = tied.iter().map(|&(_, outcome)| f64::from(outcome)).sum();
            let tied_zeros = tied.len() as f64 - tied_ones;
            wins += tied_ones * (zeros + tied_zeros / 2.0);
            (zeros, ones) = (zeros + tied_zeros, ones + tied_ones);
        }
        wins / (zeros * ones)
    }

    /// For each tenth of probability: its count, mean forecast and mean outcome.
    pub fn reliability(&self) -> Vec<(usize, f64, f64)> {
        let mut tenths: [Self; 10] = Default::default();
        self.0.iter().for_each(|&(chance, outcome)| {
            tenths[((chance * 10.0) as usize).min(9)].push(chance, outcome)
        });
        let used = tenths.iter().filter(|tenth| !tenth.0.is_empty());
        used.map(|tenth| {
            (tenth.0.len(), tenth.mean(|chance, _| chance), tenth.mean(|_, outcome| outcome))
        })
        .collect()
    }

    /// Expected calibration error over those tenths.
    pub fn calibration_error(&self) -> f64 {
        let gaps = self
            .reliability()
            .into_iter()
            .map(|(count, chance, share)| count as f64 * (chance - share).abs());
        gaps.sum::<f64>() / self.0.len() as f64
    }
}

/// How well the chances of arrival levels met the levels reached.
#[derive(Clone, Debug, Default)]
pub struct Levels {
    /// For each level reached, how often each level was forecast as the likeliest.
    pub confusion: [[usize; Level::COUNT]; Level::COUNT],
    surprise: f64,
}

impl Levels {
    /// Adds a forecast.
    pub fn push(&mut self, chances: &[f32], reached: Level) {
        let likelier = |best: usize, at: usize| if chances[at] > chances[best] { at } else { best };
        self.confusion[reached.number()][(0..Level::COUNT).fold(0, likelier)] += 1;
        self.surprise -= f64::from(chances[reached.number()]).max(1e-15).ln();
    }

    /// How many flights reached each level.
    pub fn reached(&self) -> [usize; Level::COUNT] {
        self.confusion.map(|row| row.iter().sum())
    }

    /// How many there are in all.
    pub fn flights(&self) -> usize {
        self.reached().iter().sum()
    }

    /// The mean of minus the natural logarithm of the chance given to what happened.
    pub fn log_loss(&self) -> f64 {
        self.surprise / self.flights() as f64
    }

    /// The share of flights that reached their likeliest level.
    pub fn accuracy(&self) -> f64 {
        let right: usize = (0..Level::COUNT).map(|at| self.confusion[at][at]).sum();
        right as f64 / self.flights() as f64
    }

    /// The mean of that share over the levels that were reached.
    pub fn balanced_accuracy(&self) -> f64 {
        let seen = self.reached().into_iter().enumerate().filter(|&(_, flights)| flights > 0);
        let shares =
            seen.clone().map(|(at, flights)| self.confusion[at][at] as f64 / flights as f64);
        shares.sum::<f64>() / seen.count() as f64
    }

    /// The scores on the same flights of giving each the same chances: the shares of `counts`.
    /// A level that they lack counts as seen half a time.
    pub fn of_frequencies(&self, counts: [usize; Level::COUNT]) -> Self {
        let counts = counts.map(|count| (count as f32).max(0.5));
        let (chances, mut rule) =
            (counts.map(|it| it / counts.iter().sum::<f32>()), Self::default());
        for (level, flights) in Level::ALL.into_iter().zip(self.reached()) {
            (0..flights).for_each(|_| rule.push(&chances, level));
        }
        rule
    }
}

/// `x` to five significant digits, which is all that a score is worth.
pub fn rounded(x: f64) -> f64 {
    format!("{x:.4e}").parse().unwrap_or(x)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn measures_match_values_worked_by_hand() {
        let pairs: Pairs =
            [(1.0, 2.0), (4.0, 1.0), (9.0, f32::NAN), (3.0, 3.0)].into_iter().collect();
        assert_eq!(rounded(pairs.mae()), 1.3333);
        assert_eq!(rounded(pairs.rmse()), 1.8257);
        assert_eq!(rounded(pairs.r_squared()), -4.0);
        assert_eq!(rounded(pairs.pinball(0.9)), 0.4);

        let chances = Pairs(vec![(0.25, 0.0), (0.25, 1.0), (0.125, 0.0), (1.0, 1.0)]);
        assert_eq!(chances.auc(), 0.875);
        assert_eq!(chances.calibration_error(), (0.125 + 2.0 * 0.25) / 4.0);
    }

    #[test]
    fn measures_of_levels_match_values_worked_by_hand() {
        let mut levels = Levels::default();
        for reached in [0, 0, 1] {
            levels.push(&[0.5, 0.25, 0.25, 0.0, 0.0], Level::ALL[reached]);
        }
        levels.push(&[0.25, 0.5, 0.25, 0.0, 0.0], Level::ALL[1]);
        assert_eq!(levels.confusion[..2], [[2, 0, 0, 0, 0], [1, 1, 0, 0, 0]]);
        assert_eq!((levels.accuracy(), levels.balanced_accuracy()), (0.75, 0.75));
        assert_eq!(rounded(levels.log_loss()), rounded(1.25 * 2f64.ln()));
        let rule = levels.of_frequencies([8, 4, 2, 1, 1]);
        assert_eq!((rule.accuracy(), rounded(rule.log_loss())), (0.5, rounded(1.5 * 2f64.ln())));
    }
}
