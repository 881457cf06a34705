//! The costly operations that layers are made of. The CPU runs them as Burn's own, which says what
//! each means; a GPU has kernels for the narrow shapes of our networks.

#[cfg(feature = "gpu")]
use super::gpu;
use burn::tensor::activation::sigmoid;
use burn::tensor::module::conv2d;
use burn::tensor::ops::ConvOptions;
use burn::tensor::{Device, Tensor};

/// What batch normalisation adds to a variance.
pub const NORM_EPSILON: f32 = 1e-5;

/// Returns the GPU's result, if `device` is one.
macro_rules! on_gpu {
    ($device:expr, $result:expr) => {
        #[cfg(feature = "gpu")]
        if $device.clone().inner() != Device::flex() {
            return $result;
        }
    };
}

/// The most values that one tensor on `device` may hold.
#[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
pub fn get_max_tensor_values(device: &Device) -> usize {
    on_gpu!(device, gpu::operations::get_max_tensor_values(device));
    usize::MAX
}

/// The product of each pair of matrices. `a` and `b` hold equally many.
pub fn product<const D: usize>(a: Tensor<D>, b: Tensor<D>) -> Tensor<D> {
    on_gpu!(a.device(), gpu::operations::product(a, b));
    a.matmul(b)
}

/// `x · weights`, with the one row of `bias` added to each.
pub fn affine(x: Tensor<2>, weights: Tensor<2>, bias: Tensor<2>) -> Tensor<2> {
    on_gpu!(x.device(), gpu::operations::affine(x, weights, bias));
    x.matmul(weights) + bias
}

/// The sum of the rows.
pub fn column_sums(x: Tensor<2>) -> Tensor<2> {
    on_gpu!(x.device(), gpu::operations::column_sums(x));
    x.sum_dim(0)
}

/// One row, `rows` times over.
pub fn repeat(row: Tensor<2>, rows: usize) -> Tensor<2> {
    on_gpu!(row.device(), gpu::operations::repeat(row, rows));
    let [_, columns] = row.dims();
    row.expand([rows, columns])
}

/// The softmax along the last axis.
pub fn softmax<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    on_gpu!(x.device(), gpu::operations::softmax(x));
    burn::tensor::activation::softmax(x, D - 1)
}

/// The sum of all the values.
pub fn total<const D: usize>(x: Tensor<D>) -> Tensor<1> {
    column_sums(x.reshape([-1, 1])).reshape([1])
}

/// A 3×3 convolution with a padding of one. Images are indexed by image, row, column and channel;
/// `weights`, by the window's nine places, input and output.
pub fn convolve(images: Tensor<4>, weights: Tensor<3>) -> Tensor<4> {
    on_gpu!(images.device(), gpu::operations::convolve(images, weights));
    let [_, inputs, outputs] = weights.dims();
    let weights = weights.reshape([3, 3, inputs, outputs]).permute([3, 2, 0, 1]);
    let options = ConvOptions::new([1, 1], [1, 1], [1, 1], 1);
    conv2d(images.permute([0, 3, 1, 2]), weights, None, options).permute([0, 2, 3, 1])
}

/// Batch normalisation of each column. `affine` is a row of gains above a row of shifts.
pub fn normalise(x: Tensor<2>, affine: Tensor<2>) -> Tensor<2> {
    on_gpu!(x.device(), gpu::operations::normalise(x, affine));
    let centred = x.clone() - x.mean_dim(0);
    let spread = ((centred.clone() * centred.clone()).mean_dim(0) + NORM_EPSILON).sqrt();
    centred * (affine.clone().narrow(0, 0, 1) / spread) + affine.narrow(0, 1, 1)
}

/// An LSTM's next state and cells. A row of `gates` is in the order of [`crate::graph::Cell`].
pub fn lstm_step(gates: Tensor<2>, cells: Tensor<2>) -> [Tensor<2>; 2] {
    on_gpu!(gates.device(), gpu::operations::lstm_step(gates, cells));
    let [_, units] = cells.dims();
    let gate = |at: usize| gates.clone().narrow(1, at * units, units);
    let cells = sigmoid(gate(2)) * cells + sigmoid(gate(0)) * gate(3).tanh();
    [sigmoid(gate(1)) * cells.clone().tanh(), cells]
}

/// A function of two vectors.
pub type Repeatable<'a> = Box<dyn FnMut(Tensor<1>, Tensor<1>) -> Tensor<1> + 'a>;

/// `step`, for many calls with the same lengths. A result lasts only until the next call, and
/// until it is dropped the device may only be written to and read.
#[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
pub fn repeatable<'a>(
    device: &Device,
    step: impl Fn(Tensor<1>, Tensor<1>) -> Tensor<1> + Copy + 'a,
) -> Repeatable<'a> {
    on_gpu!(device, Box::new(gpu::recorded(step)));
    Box::new(step)
}
