//! A network's examples, which stay on the training device, and the order in which it meets them.

use super::layers::tensor;
use super::table::DeviceTable;
use burn::tensor::{Device, Tensor};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};

pub struct Examples {
    inputs: DeviceTable,
    targets: DeviceTable,
    /// What each error is multiplied by: zero where there is no target.
    weights: DeviceTable,
    /// The rows to fit, and those to stop early on.
    split: [Vec<usize>; 2],
    /// More rows of each kind, of which only a share is drawn each time.
    plentiful: ([Vec<usize>; 2], f64),
    pub checksum: u32,
}

impl Examples {
    /// `targets` are NaN where there is none. `scales` has a factor for each output's error.
    pub fn new(
        inputs: &[f32],
        targets: &[f32],
        scales: &[f32],
        split: [Vec<usize>; 2],
        device: &Device,
    ) -> Self {
        let mut crc = flate2::Crc::new();
        [inputs, targets, scales].iter().for_each(|part| crc.update(bytemuck::cast_slice(part)));
        split.iter().for_each(|rows| crc.update(bytemuck::cast_slice(rows)));
        let row_count = targets.len() / scales.len();
        let known = |(target, &scale): (&f32, &f32)| {
            if target.is_nan() { (0.0, 0.0) } else { (*target, scale) }
        };
        let (targets, weights): (Vec<f32>, Vec<f32>) =
            targets.iter().zip(scales.iter().cycle()).map(known).unzip();
        Self {
            inputs: DeviceTable::new(inputs, row_count, device),
            targets: DeviceTable::new(&targets, row_count, device),
            weights: DeviceTable::new(&weights, row_count, device),
            split,
            plentiful: Default::default(),
            checksum: crc.sum(),
        }
    }

    /// Keeps only a `share` of the rows that are plentiful, which is drawn afresh for each epoch.
    pub fn undersample(&mut self, is_plentiful: impl Fn(usize) -> bool, share: f64) {
        let take = |rows: &mut Vec<usize>| rows.extract_if(.., |row| is_plentiful(*row)).collect();
        self.plentiful = (self.split.each_mut().map(take), share);
    }

    pub fn device(&self) -> Device {
        self.inputs.device()
    }

    fn draw(&self, part: usize, random: &mut StdRng) -> Vec<usize> {
        let (plentiful, share) = (&self.plentiful.0[part], self.plentiful.1);
        let mut rows = self.split[part].clone();
        rows.extend(plentiful.sample(random, (plentiful.len() as f64 * share).ceil() as usize));
        rows.shuffle(random);
        rows
    }

    /// An epoch's rows, shuffled. There are as many each time.
    pub fn to_fit(&self, random: &mut StdRng) -> Vec<usize> {
        self.draw(0, random)
    }

    /// The held-out rows, likewise.
    pub fn to_check(&self, random: &mut StdRng) -> Vec<usize> {
        self.draw(1, random)
    }

    /// Row numbers, on the device. An `f32` is exact up to 16 million, which no learner passes.
    pub fn numbers(&self, rows: &[usize]) -> Tensor<1> {
        tensor(rows.iter().map(|&row| row as f32).collect(), [rows.len()], &self.device())
    }

    /// The inputs, targets and weights of the rows with these numbers.
    pub fn batch(&self, numbers: Tensor<1>) -> [Tensor<2>; 3] {
        let rows = numbers.int();
        [&self.inputs, &self.targets, &self.weights].map(|table| table.select_rows(&rows))
    }
}
