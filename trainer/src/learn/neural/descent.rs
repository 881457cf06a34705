//! Mini-batch descent with early stopping. A step is a pure function of the state and a batch's
//! row numbers, so nothing comes back from the device until an epoch ends.

use super::checkpoint::{Checkpoint, Stage};
use super::layers::{tensor, values};
use super::primitives::{repeatable, softmax, total};
use super::{Examples, Network, flat};
use crate::progress::Progress;
use crate::terminal::log_line;
use anyhow::{Result, ensure};
use burn::tensor::Tensor;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use std::time::Instant;

/// How much of the gradients' running mean, and of their squares', is kept from step to step.
const KEPT: [f32; 2] = [0.9, 0.999];
/// Adam shortens a gradient to this length.
const LONGEST_GRADIENT: f32 = 1.0;
const ADAM_EPSILON: f32 = 1e-5;
/// Keeps the logarithm of a chance finite.
const LEAST_CHANCE: f32 = 1e-20;
/// Batches' worth of held-out rows that are evaluated together.
const CHECKED_BATCHES: usize = 8;
/// The limit of the estimated activations of the rows that are evaluated together.
const MAX_ACTIVATION_BYTES: usize = 2 << 30;

/// What training minimises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// The absolute error, which is what forecasts are scored by.
    Absolute,
    /// The squared error, as in the papers.
    Squared,
}

/// What the outputs are, and so how they are judged.
#[derive(Clone, Copy, Debug)]
pub enum Objective {
    Amounts(Loss),
    /// The logits of classes, whose target is 1 for the true class.
    Classes,
}

/// How a gradient becomes a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimiser {
    /// Adam, with decoupled weight decay.
    Adam,
    /// Stochastic gradient descent with a momentum of 0.9.
    Sgd,
}

/// How a network is trained.
#[derive(Clone, Copy, Debug)]
pub struct Descent {
    pub objective: Objective,
    pub optimiser: Optimiser,
    pub epochs: usize,
    /// Epochs that follow the best one, on the held-out rows too, at a rate that falls to zero.
    pub settling_epochs: usize,
    pub batch: usize,
    pub learning_rate: f64,
    /// The learning rate is multiplied by this, ten times in the course of the epochs.
    pub decay: f64,
    pub weight_decay: f32,
    pub seed: u64,
}

/// The position of the least loss; of equal ones, the last.
fn best_epoch(curve: &[f32]) -> usize {
    (0..curve.len()).fold(0, |best, epoch| if curve[epoch] <= curve[best] { epoch } else { best })
}

/// The most rows whose activations in `network` fit [`MAX_ACTIVATION_BYTES`], which may be none.
fn compute_micro_batch_size(network: &impl Network) -> usize {
    MAX_ACTIVATION_BYTES / size_of::<f32>() / network.estimate_activation_count()
}

impl Descent {
    fn mean_loss(&self, network: &impl Network, batch: [Tensor<2>; 3]) -> Tensor<1> {
        let [inputs, targets, weights] = batch;
        let (outputs, [rows, width]) = (network.forward(inputs), targets.dims());
        match self.objective {
            Objective::Classes => {
                total((softmax(outputs) + LEAST_CHANCE).log() * targets) / -(rows as f32)
            }
            Objective::Amounts(loss) => {
                let errors = (outputs - targets) * weights;
                let each =
                    if loss == Loss::Absolute { errors.abs() } else { errors.clone() * errors };
                total(each) / (rows * width) as f32
            }
        }
    }

    /// The gradient of the mean loss on `batch`, accumulated over micro-batches if it is large.
    fn compute_gradient(
        &self,
        network: &impl Network,
        weights: &Tensor<1>,
        batch: [Tensor<2>; 3],
    ) -> Tensor<1> {
        let differentiate = |rows: [Tensor<2>; 3]| {
            let network = flat::scatter(network, weights, true);
            let gradients = self.mean_loss(&network, rows.map(Tensor::autodiff)).backward();
            flat::gather(&network, Some(&gradients))
        };
        let row_count = batch[0].dims()[0];
        let part_count = row_count.div_ceil(compute_micro_batch_size(network));
        if part_count == 1 {
            return differentiate(batch);
        }
        (0..part_count).fold(weights.zeros_like(), |sum, part| {
            let start = part * row_count / part_count;
            let length = (part + 1) * row_count / part_count - start;
            let rows = batch.clone().map(|tensor| tensor.narrow(0, start, length));
            sum + differentiate(rows) * (length as f32 / row_count as f32)
        })
    }

    /// The state after a step. `order` is the learning rate, Adam's two corrections for its start
    /// from zero, and the numbers of the batch's rows.
    fn step(
        &self,
        network: &impl Network,
        examples: &Examples,
        state: Tensor<1>,
        order: Tensor<1>,
    ) -> Tensor<1> {
        let size = state.dims()[0] / 3;
        let [weights, mean, square] = [0, 1, 2].map(|at| state.clone().narrow(0, at * size, size));
        let [rate, mean_gain, square_gain] = [0, 1, 2].map(|at| order.clone().narrow(0, at, 1));
        let batch = examples.batch(order.clone().narrow(0, 3, order.dims()[0] - 3));
        let gradient = self.compute_gradient(network, &weights, batch);
        let decay = weights.clone() * self.weight_decay;
        let (change, mean, square) = match self.optimiser {
            Optimiser::Sgd => {
                let mean = mean * KEPT[0] + gradient + decay;
                (mean.clone(), mean, square)
            }
            Optimiser::Adam => {
                let length = total(gradient.clone() * gradient.clone()).sqrt();
                let gradient = gradient / (length / LONGEST_GRADIENT).clamp_min(1.0);
                let mean = mean * KEPT[0] + gradient.clone() * (1.0 - KEPT[0]);
                let square = square * KEPT[1] + gradient.clone() * gradient * (1.0 - KEPT[1]);
                let spread = (square.clone() * square_gain).sqrt() + ADAM_EPSILON;
                (mean.clone() * mean_gain / spread + decay, mean, square)
            }
        };
        Tensor::cat(vec![weights - change * rate, mean, square], 0)
    }

    /// A generator for one epoch, so that a resumed training draws what an unbroken one would.
    fn random(&self, epoch: usize) -> StdRng {
        StdRng::from_seed(bytemuck::cast([self.seed, epoch as u64, 0, 0]))
    }

    /// The held-out rows in parts of one length, less the few that are then left over.
    fn held_out(&self, examples: &Examples, max_length: usize) -> Vec<Tensor<1>> {
        let rows = examples.to_check(&mut self.random(usize::MAX));
        let parts = rows.len().div_ceil(max_length.min(CHECKED_BATCHES * self.batch));
        rows.chunks_exact(rows.len() / parts).map(|rows| examples.numbers(rows)).collect()
    }

    /// Steps in an epoch. The last batch is filled up from the first.
    pub fn steps(&self, examples: &Examples) -> usize {
        examples.to_fit(&mut self.random(0)).len().div_ceil(self.batch.max(1))
    }

    /// Trains `network`, and stops when a third of the epochs have brought no gain on the held-out
    /// rows. Returns it as it was after its best epoch, settled, with the loss after each epoch.
    pub fn fit<N: Network>(
        &self,
        network: &N,
        examples: &Examples,
        task: &str,
        mut checkpoint: Checkpoint,
    ) -> Result<(N, Vec<f32>)> {
        let micro_batch_size = compute_micro_batch_size(network);
        ensure!(
            micro_batch_size > 0,
            "the network needs about {} MiB of memory for one example, and the limit is {} MiB: \
             train on fewer airports, or lower `heads` or `width` in the recipe",
            (network.estimate_activation_count() * size_of::<f32>()) >> 20,
            MAX_ACTIVATION_BYTES >> 20
        );
        let (started, device) = (Instant::now(), examples.device());
        let upload = |numbers: &[f32]| tensor(numbers.to_vec(), [numbers.len()], &device);
        let at_rest = |weights: &[f32]| [weights, &vec![0.0; 2 * weights.len()]].concat();
        let mut stage = match checkpoint.resume(&format!("{self:?}{}", examples.checksum))? {
            Some(stage) => stage,
            None => {
                Stage { state: at_rest(&values(flat::gather(network, None))), ..Stage::default() }
            }
        };
        let (size, steps) = (stage.state.len() / 3, self.steps(examples));
        let batch = self.batch.min(examples.to_fit(&mut self.random(0)).len());
        let mut step =
            repeatable(&device, |state, order| self.step(network, examples, state, order));
        let mut check = repeatable(&device, |weights, numbers| {
            self.mean_loss(&flat::scatter(network, &weights, false), examples.batch(numbers))
        });
        let held_out = self.held_out(examples, micro_batch_size);
        let left = self.epochs + self.settling_epochs - stage.curve.len() - stage.settled;
        let (progress, mut paces) = (Progress::new(task, left * steps), Vec::new());
        let mut first_epoch = None;
        loop {
            let (epoch, began) = (stage.curve.len(), Instant::now());
            let is_fitted =
                epoch == self.epochs || epoch > best_epoch(&stage.curve) + self.epochs.div_ceil(3);
            let random = &mut self.random(epoch + stage.settled);
            let mut rows = examples.to_fit(random);
            if is_fitted {
                if stage.settled == 0 {
                    stage.state = at_rest(&stage.best);
                }
                if stage.settled == self.settling_epochs {
                    break;
                }
                rows.extend(examples.to_check(random));
                rows.shuffle(random);
            }
            let (steps, mut state) = (rows.len().div_ceil(batch), upload(&stage.state));
            let before = steps * if is_fitted { stage.settled } else { epoch };
            for (at, done) in (0..steps).zip(before..) {
                let share = if is_fitted {
                    0.25 * (1.0 - done as f64 / (self.settling_epochs * steps) as f64)
                } else {
                    self.decay.powi((epoch * 10 / self.epochs) as i32)
                };
                let mut order = vec![(self.learning_rate * share) as f32];
                order.extend(KEPT.map(|kept| 1.0 / (1.0 - kept.powi(done as i32 + 1))));
                order.extend((at * batch..).take(batch).map(|at| rows[at % rows.len()] as f32));
                state = step(state, upload(&order));
                progress.advance(1);
            }
            stage.state = values(state);
            paces.push(began.elapsed() / steps as u32);
            ensure!(
                stage.state.iter().all(|number| number.is_finite()),
                "training diverged: lower `learning_rate` in the recipe"
            );
            if is_fitted {
                stage.settled += 1;
            } else {
                let weights = &stage.state[..size];
                let on_device = upload(weights);
                let losses =
                    held_out.iter().map(|rows| values(check(on_device.clone(), rows.clone()))[0]);
                let loss = losses.sum::<f32>() / held_out.len() as f32;
                ensure!(loss.is_finite(), "training diverged: lower `learning_rate` in the recipe");
                progress.say(format!("(held-out loss {loss:.4})"));
                stage.curve.push(loss);
                if best_epoch(&stage.curve) == epoch {
                    stage.best = weights.to_vec();
                }
            }
            checkpoint.keep(&stage)?;
            first_epoch.get_or_insert(started.elapsed());
        }
        drop((progress, step, check));
        paces.sort_unstable();
        if let (Some(first), Some(pace)) =
            (first_epoch, paces.get(paces.len().saturating_sub(1) / 2))
        {
            log_line!(
                "{task}: {} epochs in {:.1} s (the first in {:.1} s), {:.2} ms a step, held-out loss {:.5}",
                paces.len(),
                started.elapsed().as_secs_f64(),
                first.as_secs_f64(),
                pace.as_secs_f64() * 1e3,
                stage.curve[best_epoch(&stage.curve)],
            );
        }
        Ok((flat::scatter(network, &upload(&stage.state[..size]), false), stage.curve))
    }
}

#[cfg(test)]
mod tests {
    use super::super::layers::{Dense, Maker};
    use super::*;
    use burn::grad_clipping::GradientClippingConfig;
    use burn::optim::decay::WeightDecayConfig;
    use burn::optim::momentum::MomentumConfig;
    use burn::optim::{AdamWConfig, GradientsParams, SgdConfig};
    use burn::tensor::Device;
    use serde_json::json;

    impl Network for Dense {
        fn forward(&self, rows: Tensor<2>) -> Tensor<2> {
            Dense::forward(self, rows)
        }

        fn estimate_activation_count(&self) -> usize {
            1
        }
    }

    const DESCENT: Descent = Descent {
        objective: Objective::Amounts(Loss::Squared),
        optimiser: Optimiser::Adam,
        epochs: 6,
        settling_epochs: 2,
        batch: 7,
        learning_rate: 0.05,
        decay: 0.9,
        weight_decay: 0.1,
        seed: 3,
    };

    fn problem() -> (Dense, Examples) {
        let inputs: Vec<f32> = (0..120).map(|at| (at as f32 * 0.7).sin() / 2.0).collect();
        let targets: Vec<f32> = inputs.chunks(3).map(|row| row[0] - row[2] / 2.0).collect();
        let (split, device) = ([(0..30).collect(), (30..40).collect()], Device::flex());
        (
            Maker::new(&device, 1).dense(3, 1),
            Examples::new(&inputs, &targets, &[0.5], split, &device),
        )
    }

    #[test]
    fn steps_agree_with_burns_own_optimisers() {
        let clipping = Some(GradientClippingConfig::Norm(LONGEST_GRADIENT));
        let adam = AdamWConfig::new().with_weight_decay(0.1).with_grad_clipping(clipping).init();
        let sgd = SgdConfig::new()
            .with_weight_decay(Some(WeightDecayConfig::new(0.1)))
            .with_momentum(Some(MomentumConfig::new().with_dampening(0.0)));
        for (optimiser, mut theirs) in [(Optimiser::Adam, adam), (Optimiser::Sgd, sgd.init())] {
            let (descent, (mut network, examples)) = (Descent { optimiser, ..DESCENT }, problem());
            let weights = flat::gather(&network, None);
            let mut state =
                Tensor::cat(vec![weights.clone(), weights.zeros_like(), weights.zeros_like()], 0);
            for step in 1..=5 {
                let gains = KEPT.map(|kept| 1.0 / (1.0 - kept.powi(step)));
                let order = vec![0.05, gains[0], gains[1], 1.0, 5.0, 9.0];
                state =
                    descent.step(&network, &examples, state, tensor(order, [6], &Device::flex()));
                let batch = examples.batch(examples.numbers(&[1, 5, 9])).map(Tensor::autodiff);
                let gradients = descent.mean_loss(&network, batch).backward();
                let gradients = GradientsParams::from_grads(gradients, &network);
                network = theirs.step(0.05, network, gradients);
            }
            for (ours, theirs) in values(state).iter().zip(values(flat::gather(&network, None))) {
                assert!((ours - theirs).abs() < 1e-5, "{optimiser:?}: {ours} and {theirs}");
            }
        }
    }

    /// A layer whose activations limit a micro-batch to `max_row_count` rows.
    #[derive(burn::module::Module, Debug)]
    struct LimitedLayer {
        layer: Dense,
        max_row_count: usize,
    }

    impl Network for LimitedLayer {
        fn forward(&self, rows: Tensor<2>) -> Tensor<2> {
            assert!(rows.dims()[0] <= self.max_row_count);
            self.layer.forward(rows)
        }

        fn estimate_activation_count(&self) -> usize {
            MAX_ACTIVATION_BYTES / size_of::<f32>() / self.max_row_count
        }
    }

    #[test]
    fn micro_batches_give_the_weights_of_whole_batches() {
        let [whole, split] = [100, 2].map(|max_row_count| {
            let (layer, examples) = problem();
            let network = LimitedLayer { layer, max_row_count };
            let checkpoint = Checkpoint::new(None, &json!({}));
            let (network, _) = DESCENT.fit(&network, &examples, "test", checkpoint).unwrap();
            values(flat::gather(&network, None))
        });
        assert!(whole.iter().zip(&split).all(|(a, b)| (a - b).abs() < 1e-5), "{whole:?} {split:?}");
    }

    #[test]
    fn a_resumed_training_ends_with_the_same_bits() {
        let (folder, (network, examples)) = (tempfile::tempdir().unwrap(), problem());
        let path = folder.path().join("m.checkpoint");
        let fit = |descent: Descent, network: &Dense| {
            let checkpoint = Checkpoint::new(Some(&path), &json!({}));
            let (network, curve) = descent.fit(network, &examples, "test", checkpoint)?;
            anyhow::Ok((values(flat::gather(&network, None)), curve))
        };
        let whole = fit(DESCENT, &network).unwrap();
        assert!(whole.1[5] < whole.1[0]);
        // Other first weights show that the second run took its own from the file.
        let other = Maker::new(&Device::flex(), 2).dense(3, 1);
        assert_eq!(fit(DESCENT, &other).unwrap(), whole);
        assert_ne!(fit(Descent { seed: 4, ..DESCENT }, &network).unwrap(), whole);

        let mut bytes = std::fs::read(&path).unwrap();
        bytes[30] ^= 1;
        std::fs::write(&path, bytes).unwrap();
        assert!(format!("{:#}", fit(DESCENT, &network).unwrap_err()).contains("move it away"));
    }
}
