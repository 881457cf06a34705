//! Levenberg-Marquardt training, on the squared error or, by reweighting each step, on a smooth
//! absolute error.

use super::Settings;
use super::network::{Network, Samples};
use super::penalty::PathPenalty;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

/// Examples whose slopes are in memory together. Sums go in this order on any number of cores.
const CHUNK: usize = 2048;
/// Training ends when no damping below this lowers the loss.
const MOST_DAMPING: f64 = 1e10;
/// Iterations in which the loss on the check examples must fall by a ten-thousandth.
const PATIENCE: usize = 15;

/// The pseudo-Huber loss: squared for errors well within `knee`, and absolute well beyond it.
#[derive(Clone, Copy)]
pub struct Loss {
    pub knee: f32,
}

impl Loss {
    fn stretch(self, error: f32) -> f32 {
        (1.0 + (error / self.knee).powi(2)).sqrt()
    }

    fn of(self, error: f32) -> f32 {
        2.0 * error * error / (1.0 + self.stretch(error))
    }
}

/// `JᵀWJ` and `JᵀWe`, and the mean squared error.
fn normal_equations(
    network: &Network,
    samples: &Samples,
    loss: Loss,
) -> (DMatrix<f64>, DVector<f64>, f64) {
    let chunk = |(index, targets): (usize, &[f32])| {
        let (mut slopes, outputs) =
            network.slopes(samples.inputs.columns(index * CHUNK, targets.len()));
        let mut errors = DVector::from_vec(outputs) - DVector::from_column_slice(targets);
        let squared = f64::from(errors.norm_squared()) / samples.targets.len() as f64;
        for (mut slopes, error) in slopes.column_iter_mut().zip(&mut errors) {
            let weight = loss.stretch(*error).sqrt().recip();
            slopes *= weight;
            *error *= weight;
        }
        ((&slopes * slopes.transpose()).cast::<f64>(), (slopes * errors).cast::<f64>(), squared)
    };
    let chunks: Vec<_> = samples.targets.par_chunks(CHUNK).enumerate().map(chunk).collect();
    let size = network.weights.len();
    let nothing = (DMatrix::zeros(size, size), DVector::zeros(size), 0.0);
    chunks
        .into_iter()
        .fold(nothing, |sum, chunk| (sum.0 + chunk.0, sum.1 + chunk.1, sum.2 + chunk.2))
}

/// Minimises `loss` on `fit`, plus `penalty`. Returns the network that did best on `check`, and
/// the loss there after each iteration.
pub fn train(
    mut network: Network,
    [fit, check]: &[Samples; 2],
    loss: Loss,
    penalty: &PathPenalty,
    settings: &Settings,
) -> (Network, Vec<f32>) {
    let measure = |network: &Network, samples| network.mean_loss(samples, |error| loss.of(error));
    let compute_objective = |network: &Network| {
        measure(network, fit) + penalty.evaluate(network) / fit.targets.len() as f64
    };
    let mut damping = settings.damping;
    let mut current = compute_objective(&network);
    let (mut best, mut curve) = ((network.clone(), measure(&network, check), 0), Vec::new());
    while curve.len() < settings.iterations.min(best.2 + PATIENCE) && damping < MOST_DAMPING {
        let (mut curvature, mut gradient, squared_error) = normal_equations(&network, fit, loss);
        if squared_error <= settings.goal {
            break;
        }
        penalty.add_normal_equations(&network, &mut curvature, &mut gradient);
        while damping < MOST_DAMPING {
            let damped = &curvature
                + DMatrix::from_diagonal_element(gradient.len(), gradient.len(), damping);
            if let Some(factors) = damped.cholesky() {
                let weights = &network.weights - factors.solve(&gradient).cast::<f32>();
                let tried = Network { weights, ..network };
                let after = compute_objective(&tried);
                if after < current {
                    (network, current, damping) = (tried, after, (damping / 10.0).max(1e-12));
                    break;
                }
            }
            damping *= 10.0;
        }
        let checked = measure(&network, check);
        curve.push(checked as f32);
        if checked < best.1 * 0.9999 {
            best = (network.clone(), checked, curve.len());
        }
    }
    (best.0, curve)
}

#[cfg(test)]
mod tests {
    use super::super::{genetic::individual, network::tests::teacher};
    use super::*;
    use rand::{SeedableRng, rngs::StdRng};

    fn fitted(knee: f32, spoil: impl Fn(&mut Samples)) -> f64 {
        let mut samples = [teacher().1, teacher().1];
        samples.iter_mut().for_each(spoil);
        // The best of a few starts, since any one may end in a local minimum.
        let errors = (0..4).map(|seed| {
            let start =
                Network { hidden: 2, weights: individual(11, &mut StdRng::seed_from_u64(seed)) };
            let (network, _) = train(
                start,
                &samples,
                Loss { knee },
                &PathPenalty::default(),
                &Settings::default(),
            );
            network.mean_loss(&teacher().1, |error| error * error)
        });
        errors.fold(f64::MAX, f64::min)
    }

    #[test]
    fn reaches_the_goal_on_a_function_that_the_network_can_represent() {
        assert!(fitted(f32::INFINITY, |_| ()) <= 1e-5);
    }

    #[test]
    fn the_absolute_loss_ignores_outliers_that_the_squared_loss_follows() {
        let spoil = |samples: &mut Samples| {
            samples.targets.iter_mut().step_by(10).for_each(|target| *target += 3.0)
        };
        assert!(fitted(0.01, spoil) < 1e-3 && fitted(f32::INFINITY, spoil) > 0.05);
    }
}
