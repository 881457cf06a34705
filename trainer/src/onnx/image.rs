//! Convolution and pooling as ONNX's own operators, which put the channels first.

use super::builder::Attribute::{self, Int, Ints};
use super::builder::Builder;
use crate::graph::{Convolution, Image, Pooling, Window};

fn attributes(window: Window) -> [(&'static str, Attribute); 3] {
    let ints = |sizes: &[usize]| Ints(sizes.iter().map(|&size| size as i64).collect());
    [
        ("kernel_shape", ints(&window.size)),
        ("strides", ints(&window.stride)),
        ("pads", ints(&window.padding)),
    ]
}

impl Builder {
    /// `residual` has the shape of the result.
    pub(super) fn convolve(
        &mut self,
        layer: &Convolution,
        x: &str,
        residual: Option<&str>,
    ) -> String {
        let Convolution { image, window, linear, activation } = layer;
        let (outputs, taps) = (linear.outputs(), window.size[0] * window.size[1]);
        let weights = Vec::from_iter((0..linear.weights.len()).map(|at| {
            let (output, channel) = (at / linear.inputs(), at / taps % image.channels);
            linear.weights[(at % taps * image.channels + channel) * outputs + output]
        }));
        let shape = [outputs, image.channels, window.size[0], window.size[1]];
        let (weights, bias) =
            (self.floats(&shape, &weights), self.floats(&[outputs], &linear.bias));
        let x = self.planes(x, *image);
        let mut sum = self.node("Conv", &[&x, &weights, &bias], attributes(*window));
        let result = layer.result().expect("the layer is whole");
        if let Some(residual) = residual {
            let residual = self.planes(residual, result);
            sum = self.node("Add", &[&sum, &residual], []);
        }
        let activated = self.activate(*activation, sum);
        self.pixels(activated, result)
    }

    pub(super) fn pool(
        &mut self,
        image: Image,
        window: Window,
        pooling: Pooling,
        x: &str,
    ) -> String {
        let (x, [size, stride, padding]) = (self.planes(x, image), attributes(window));
        let pooled = if pooling == Pooling::Max {
            self.node("MaxPool", &[&x], [size, stride, padding])
        } else if window == Window::whole(image) {
            self.node("GlobalAveragePool", &[&x], [])
        } else {
            let counted = ("count_include_pad", Int((pooling == Pooling::PaddedMean).into()));
            self.node("AveragePool", &[&x], [size, stride, padding, counted])
        };
        self.pixels(pooled, window.over(image, image.channels).expect("the window fits"))
    }
}
