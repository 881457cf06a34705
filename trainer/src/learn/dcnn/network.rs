//! The dual-channel network in Burn, and its export to the float graph.

use super::Settings;
use super::square::Square;
use crate::graph::{self, Activation, Graph, Image, Linear, Operation, Pooling, Value, Window};
use crate::learn::neural::Network;
use crate::learn::neural::layers::{Dense, Maker, values};
use crate::learn::neural::primitives::{NORM_EPSILON, column_sums, convolve, normalise, repeat};
use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::activation::relu;
use burn::tensor::module::max_pool2d;
use burn::tensor::ops::MaxPoolOptions;
use offblock_airport::Level;

const STAGES: usize = 3;

/// What follows a convolution's batch normalisation.
#[derive(Clone, Copy, Debug)]
enum Then {
    Relu,
    /// The end of a module: its result, times this λ, is added to what the module read.
    Shortcut(f32),
}

/// A 3×3 convolution with batch normalisation.
#[derive(Module, Debug)]
struct Layer {
    weights: Param<Tensor<3>>,
    /// A row of gains above a row of shifts.
    affine: Param<Tensor<2>>,
    #[module(skip)]
    then: Then,
    /// Whether it starts a stage after the first, and so reads a pooled image.
    pooled: bool,
}

impl Layer {
    /// He's initial weights, which have a variance of two over their number of inputs.
    fn new(maker: &mut Maker, [inputs, outputs]: [usize; 2], then: Then, pooled: bool) -> Self {
        let weights = maker.uniform([9, inputs, outputs], 0.0, (6.0 / (9 * inputs) as f32).sqrt());
        let affine = maker.given([vec![1.0; outputs], vec![0.0; outputs]].concat(), [2, outputs]);
        Self { weights, affine, then, pooled }
    }

    /// The layer with its normalisation and λ folded in, given a row for each pixel of what it
    /// makes of some flights before that normalisation.
    fn folded(&self, convolved: Tensor<2>) -> Linear {
        let ([rows, outputs], affine) = (convolved.dims(), values(self.affine.val()));
        let means = column_sums(convolved.clone()) / rows as f32;
        let centred = convolved - means.clone();
        let variances = values(column_sums(centred.clone() * centred) / rows as f32);
        let lambda = if let Then::Shortcut(lambda) = self.then { lambda } else { 1.0 };
        let gain = |at: usize| lambda * affine[at] / (variances[at] + NORM_EPSILON).sqrt();
        let weights = values(self.weights.val()).into_iter().enumerate();
        let means = values(means).into_iter().enumerate();
        Linear {
            weights: weights.map(|(at, weight)| weight * gain(at % outputs)).collect(),
            bias: means.map(|(at, mean)| lambda * affine[outputs + at] - mean * gain(at)).collect(),
        }
    }
}

#[derive(Module, Debug)]
pub struct Dcnn {
    /// What each cell's gain differs from 1 by, and its shift. A convolution treats all cells
    /// alike; these let the network weigh each feature.
    cells: [Param<Tensor<2>>; 2],
    layers: Vec<Layer>,
    head: Dense,
    side: usize,
}

impl Dcnn {
    pub fn new(maker: &mut Maker, settings: &Settings, side: usize) -> Self {
        let (channels, blocks) = (settings.channels, settings.depth / 4 - 1);
        let mut layers = vec![Layer::new(maker, [1, channels], Then::Relu, false)];
        for stage in 0..STAGES {
            // The later stages, whose images are smaller, take the blocks that are left over.
            for layer in 0..(blocks + stage) / STAGES * 4 {
                let ends_module = settings.dual_channel && layer % 2 == 1;
                let then = if ends_module {
                    Then::Shortcut(settings.lambda()[layer / 2 % 2] as f32)
                } else {
                    Then::Relu
                };
                layers.push(Layer::new(maker, [channels; 2], then, stage > 0 && layer == 0));
            }
        }
        Self {
            cells: [(); 2].map(|()| maker.uniform([1, side * side], 0.0, 0.0)),
            layers,
            head: maker.dense(channels, Level::COUNT),
            side,
        }
    }

    /// The levels' logits. `watch` sees each layer's result before its normalisation.
    fn logits(&self, cells: Tensor<2>, mut watch: impl FnMut(&Layer, Tensor<2>)) -> Tensor<2> {
        let ([flights, _], [gains, shifts]) = (cells.dims(), self.cells.each_ref().map(Param::val));
        let mut x = (cells * repeat(gains + 1.0, flights) + repeat(shifts, flights))
            .tanh()
            .reshape([flights, self.side, self.side, 1]);
        let mut before = x.clone();
        for layer in &self.layers {
            if layer.pooled {
                let window = MaxPoolOptions::new([3, 3]).with_stride([2, 2]).with_padding([1, 1]);
                x = max_pool2d(x.permute([0, 3, 1, 2]), window).permute([0, 2, 3, 1]);
            }
            let convolved = convolve(x.clone(), layer.weights.val());
            let (shape, pixels) = (convolved.dims(), convolved.flatten::<2>(0, 2));
            watch(layer, pixels.clone());
            let normal = normalise(pixels, layer.affine.val()).reshape(shape);
            (x, before) = match layer.then {
                Then::Relu => (relu(normal), x),
                Then::Shortcut(lambda) => (before + normal * lambda, x),
            };
        }
        self.head.forward(x.flatten::<3>(1, 2).mean_dim(1))
    }

    /// The graph from features to chances. Normalisation keeps the statistics of the `sample`'s
    /// cells. Training saw a share `kept` of the flights on time, which the chances undo.
    pub fn export(&self, square: &Square, sample: Tensor<2>, kept: f32) -> Graph {
        let mut graph = Graph::new(square.scalings.len());
        let scores = graph.push(Operation::Rescale(square.scalings.clone()), &[Value::INPUT]);
        let cells = square.layer(&values(self.cells[0].val() + 1.0), values(self.cells[1].val()));
        let mut x = graph.push(Operation::Dense(cells, Activation::Tanh), &[scores]);
        let (mut before, mut image) =
            (x, Image { height: self.side, width: self.side, channels: 1 });
        self.logits(sample, |layer, convolved| {
            if layer.pooled {
                let (window, side) = (Window::square(3, 2, 1), image.width.div_ceil(2));
                x = graph.push(Operation::Pool { image, window, pooling: Pooling::Max }, &[x]);
                image = Image { height: side, width: side, ..image };
            }
            let (activation, sources) = match layer.then {
                Then::Relu => (Activation::Relu, vec![x]),
                Then::Shortcut(_) => (Activation::Identity, vec![x, before]),
            };
            let linear = layer.folded(convolved);
            let channels = linear.outputs();
            let convolution =
                graph::Convolution { image, window: Window::square(3, 1, 1), linear, activation };
            (x, before) = (graph.push(Operation::Convolve(Box::new(convolution)), &sources), x);
            image.channels = channels;
        });
        let window = Window::whole(image);
        x = graph.push(Operation::Pool { image, window, pooling: Pooling::Mean }, &[x]);
        let mut head = self.head.export();
        head.bias[0] -= kept.ln();
        x = graph.push(Operation::Dense(head, Activation::Identity), &[x]);
        graph.push(Operation::Softmax(Level::COUNT), &[x]);
        graph
    }
}

impl Network for Dcnn {
    fn forward(&self, rows: Tensor<2>) -> Tensor<2> {
        self.logits(rows, |_, _| {})
    }

    fn estimate_activation_count(&self) -> usize {
        let mut side = self.side;
        let count_outputs = |layer: &Layer| {
            side = if layer.pooled { side.div_ceil(2) } else { side };
            side * side * layer.weights.dims()[2]
        };
        // A convolution, its normalisation and its activation hold about six tensors.
        6 * self.layers.iter().map(count_outputs).sum::<usize>()
    }
}
