//! Convolution and pooling, and what each means in floating point. An image's values lie row by
//! row, and within a row pixel by pixel, with a pixel's channels together.

use super::evaluate::activate;
use super::{Activation, Linear};
pub use offblock_runtime::ops::Pooling;
use serde::{Deserialize, Serialize};

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// Rows.
    pub height: usize,
    /// Pixels in a row.
    pub width: usize,
    /// Values in a pixel.
    pub channels: usize,
}

impl Image {
    /// Values in the image.
    pub fn values(self) -> usize {
        self.height.saturating_mul(self.width).saturating_mul(self.channels)
    }
}

/// A window that slides over a padded image. It stops at the last place where it fits whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// Its rows and columns.
    pub size: [usize; 2],
    /// The rows and the columns from one place to the next.
    pub stride: [usize; 2],
    /// Pixels added at the top, left, bottom and right: fewer than the window is long.
    pub padding: [usize; 4],
}

impl Window {
    /// A square window with the same padding on every side.
    pub fn square(size: usize, stride: usize, padding: usize) -> Self {
        Self { size: [size; 2], stride: [stride; 2], padding: [padding; 4] }
    }

    /// The window that covers `image` in one place.
    pub fn whole(image: Image) -> Self {
        Self { size: [image.height, image.width], stride: [1; 2], padding: [0; 4] }
    }

    /// The image with a pixel of `channels` values for each place, if the window fits `image`.
    pub fn over(self, image: Image, channels: usize) -> Option<Image> {
        let touches =
            |axis: usize| self.padding[axis].max(self.padding[axis + 2]) < self.size[axis];
        let places = |axis: usize, length: usize| {
            let padded =
                length.checked_add(self.padding[axis])?.checked_add(self.padding[axis + 2]);
            let slack = padded?.checked_sub(self.size[axis]).filter(|_| touches(axis))?;
            Some(slack.checked_div(self.stride[axis])? + 1)
        };
        Some(Image { height: places(0, image.height)?, width: places(1, image.width)?, channels })
    }

    /// For each place on each of the packed `images`, the pixels under the window in order.
    /// Padding is `None`.
    pub fn patches(
        self,
        image: Image,
        images: &[f32],
    ) -> impl Iterator<Item = impl Iterator<Item = Option<&[f32]>>> {
        let Image { height, width, .. } = self.over(image, 1).expect("the window fits its image");
        images.chunks(image.values()).flat_map(move |values| {
            (0..height * width).map(move |place| {
                (0..self.size[0] * self.size[1]).map(move |tap| {
                    let row = place / width * self.stride[0] + tap / self.size[1];
                    let column = place % width * self.stride[1] + tap % self.size[1];
                    let row = row.checked_sub(self.padding[0]).filter(|&at| at < image.height)?;
                    let column =
                        column.checked_sub(self.padding[1]).filter(|&at| at < image.width)?;
                    Some(&values[(row * image.width + column) * image.channels..][..image.channels])
                })
            })
        })
    }

    pub(super) fn pool(self, image: Image, pooling: Pooling, images: &[f32]) -> Vec<f32> {
        let mut pooled = Vec::new();
        for patch in self.patches(image, images) {
            let pixels: Vec<&[f32]> = patch.flatten().collect();
            pooled.extend((0..image.channels).map(|channel| {
                let values = pixels.iter().map(|pixel| pixel[channel]);
                match pooling {
                    Pooling::Max => values.fold(f32::MIN, f32::max),
                    Pooling::Mean => values.sum::<f32>() / pixels.len() as f32,
                    Pooling::PaddedMean => {
                        values.sum::<f32>() / (self.size[0] * self.size[1]) as f32
                    }
                }
            }));
        }
        pooled
    }
}

/// A convolution over an image that is padded with zeros. A second source, if there is one, is
/// added to its result before the activation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Convolution {
    /// The shape of its first source.
    pub image: Image,
    /// The pixels that each result is made from.
    pub window: Window,
    /// From a window's values, by row, then column, then channel, to the result's channels.
    pub linear: Linear,
    /// Applied to each result.
    pub activation: Activation,
}

impl Convolution {
    /// The shape of its result, if the layer is whole.
    pub fn result(&self) -> Option<Image> {
        let [height, width] = self.window.size;
        let taps = Image { height, width, ..self.image }.values();
        self.window
            .over(self.image, self.linear.outputs())
            .filter(|_| self.linear.whole_inputs() == Some(taps))
    }

    pub(super) fn apply(&self, images: &[f32], residual: Option<&[f32]>) -> Vec<f32> {
        let (outputs, mut results) = (self.linear.outputs(), Vec::new());
        for patch in self.window.patches(self.image, images) {
            let start = results.len();
            results.extend(&self.linear.bias);
            let taps = self.linear.weights.chunks(self.image.channels * outputs);
            for (pixel, weights) in patch.zip(taps) {
                super::evaluate::add_product(&mut results[start..], pixel.unwrap_or(&[]), weights);
            }
        }
        results.iter_mut().zip(residual.unwrap_or(&[])).for_each(|(sum, x)| *sum += x);
        results.into_iter().map(|sum| activate(self.activation, sum)).collect()
    }
}
