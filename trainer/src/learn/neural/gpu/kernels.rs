//! GPU kernels for tall, narrow matrices and small images. Each thread makes one value, and long
//! sums are split into parts that are then added in a fixed order, so a run repeats exactly.
//! Sizes are arguments, so that few kernels have to be compiled when training starts.

use crate::learn::neural::primitives::NORM_EPSILON;
use burn::backend::{DType, Shape, TensorMetadata};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::ops::numeric::empty_device_contiguous_dtype;
use burn_cubecl::ops::reshape;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

/// Threads in a group, which every card allows.
pub const THREADS: u32 = 256;
/// Terms in each part of a long sum.
const TERMS: usize = 64;
/// A product with this many values keeps a card busy without being split.
const ENOUGH_THREADS: usize = 1 << 15;

pub fn empty(beside: &CubeTensor, shape: impl Into<Shape>) -> CubeTensor {
    let (client, device) = (beside.client.clone(), beside.device.clone());
    empty_device_contiguous_dtype(client, device, shape.into(), DType::F32)
}

/// Launches a kernel with a thread for each `$run` values of `result`. Its arguments are the
/// tensors, `result`, the number of threads, and the rest.
macro_rules! for_each {
    ($run:expr, $kernel:ident, [$($tensor:expr),*], $result:expr $(, $rest:expr)*) => {{
        let (result, group): (CubeTensor, _) = ($result, CubeDim::new_1d(super::kernels::THREADS));
        let values = result.meta.num_elements() / $run;
        let groups = cubecl::calculate_cube_count_elemwise(&result.client, values, group);
        let (client, target) = (&result.client, result.clone().into_tensor_arg());
        $kernel::launch(client, groups, group, $($tensor.into_tensor_arg(),)* target, values $(, $rest)*);
        result
    }};
}
pub(super) use for_each;

#[cube(launch)]
fn copy_kernel(from: &Tensor<f32>, to: &mut Tensor<f32>, values: usize) {
    if ABSOLUTE_POS < values {
        to[ABSOLUTE_POS] = from[ABSOLUTE_POS];
    }
}

pub fn copy(from: CubeTensor, to: CubeTensor) {
    for_each!(1, copy_kernel, [from], to);
}

// Its threads share no memory, since a kernel that does crashes Mesa 22's software Vulkan.
#[cube(launch)]
fn sums_kernel(
    x: &Tensor<f32>,
    other: &Tensor<f32>,
    parts: &mut Tensor<f32>,
    values: usize,
    #[comptime] paired: bool,
) {
    if ABSOLUTE_POS < values {
        let (columns, part) = (x.shape(1), ABSOLUTE_POS / parts.shape(1));
        let is_product = ABSOLUTE_POS % parts.shape(1) >= columns;
        let (step, end) = (parts.shape(0) * columns, x.shape(0) * columns);
        let mut at = part * columns + ABSOLUTE_POS % columns;
        let mut sum = 0.0f32;
        while at < end {
            // Reads that do not wait for one another.
            #[unroll]
            for _ in 0..8usize {
                let read = select(at < end, at, 0usize);
                let mut term = x[read];
                if paired {
                    term *= select(is_product, other[read], 1.0f32);
                }
                sum += select(at < end, term, 0.0f32);
                at += step;
            }
        }
        parts[ABSOLUTE_POS] = sum;
    }
}

/// A row of each column's sum. With `other`, the sums of their products follow in the same row.
pub fn column_sums(x: CubeTensor, other: Option<CubeTensor>) -> CubeTensor {
    let (x, paired) = (into_contiguous(x), other.is_some());
    let [rows, columns] = x.shape().dims();
    let parts = empty(&x, [rows.div_ceil(TERMS), columns << usize::from(paired)]);
    let parts = for_each!(1, sums_kernel, [x.clone(), other.unwrap_or(x)], parts, paired);
    if rows <= TERMS { parts } else { column_sums(parts, None) }
}

#[cube(launch)]
fn product_kernel(
    a: &Tensor<f32>,
    b: &Tensor<f32>,
    parts: &mut Tensor<f32>,
    values: usize,
    terms: usize,
    #[comptime] rank: usize,
) {
    if ABSOLUTE_POS < values {
        let (down, across) = (comptime![rank - 2], comptime![rank - 1]);
        let mut rest = ABSOLUTE_POS;
        let mut in_b = rest % b.shape(across) * b.stride(across);
        rest /= b.shape(across);
        let mut in_a = rest % a.shape(down) * a.stride(down);
        rest /= a.shape(down);
        #[unroll]
        for outer in 0..down {
            let axis = comptime![rank - 3 - outer];
            in_a += rest % a.shape(axis) * a.stride(axis);
            in_b += rest % a.shape(axis) * b.stride(axis);
            rest /= a.shape(axis);
        }
        let (a_step, b_step) = (a.stride(across), b.stride(down));
        let end = ((rest + 1) * terms).min(a.shape(across));
        let mut sum = 0.0f32;
        for term in rest * terms..end {
            sum += a[in_a + term * a_step] * b[in_b + term * b_step];
        }
        parts[ABSOLUTE_POS] = sum;
    }
}

/// The products of the matrices in the last two axes, which may have any strides.
pub fn product(a: CubeTensor, b: CubeTensor) -> CubeTensor {
    let (rank, mut shape) = (a.rank(), a.shape());
    let length = std::mem::replace(&mut shape[rank - 1], b.shape()[rank - 1]);
    let values = shape.num_elements();
    if values >= ENOUGH_THREADS || length <= 2 * TERMS {
        let whole = empty(&a, shape);
        return for_each!(1, product_kernel, [a, b], whole, length, rank);
    }
    let parts = empty(&a, [length.div_ceil(TERMS), values]);
    reshape(column_sums(for_each!(1, product_kernel, [a, b], parts, TERMS, rank), None), shape)
}

#[cube(launch)]
fn convolve_kernel(
    images: &Tensor<f32>,
    weights: &Tensor<f32>,
    result: &mut Tensor<f32>,
    values: usize,
    mirrored: u32,
    #[comptime] inputs: usize,
    #[comptime] outputs: usize,
) {
    if ABSOLUTE_POS < values {
        let (height, width) = (images.shape(1), images.shape(2));
        let (pixel, output) = (ABSOLUTE_POS / outputs, ABSOLUTE_POS % outputs);
        let (row, column) = (pixel / width % height, pixel % width);
        let mut sum = 0.0f32;
        for place in 0..9usize {
            let (down, across) = (place / 3, place % 3);
            let in_rows = row + down >= 1 && row + down <= height;
            if in_rows && column + across >= 1 && column + across <= width {
                let from = (pixel + down * width + across - width - 1) * inputs;
                let at = select(mirrored == 1, 8 - place, place) * inputs * outputs + output;
                #[unroll]
                for input in 0..inputs {
                    sum += images[from + input] * weights[at + input * outputs];
                }
            }
        }
        result[ABSOLUTE_POS] = sum;
    }
}

/// A 3×3 convolution of contiguous tensors, with the window turned half round if `mirrored`.
pub fn convolve(images: CubeTensor, weights: CubeTensor, mirrored: bool) -> CubeTensor {
    let ([count, height, width, inputs], outputs) = (images.shape().dims(), weights.shape()[2]);
    let result = empty(&images, [count, height, width, outputs]);
    for_each!(1, convolve_kernel, [images, weights], result, mirrored.into(), inputs, outputs)
}

#[cube(launch)]
fn correlate_kernel(
    images: &Tensor<f32>,
    gradient: &Tensor<f32>,
    parts: &mut Tensor<f32>,
    values: usize,
    #[comptime] inputs: usize,
    #[comptime] outputs: usize,
) {
    if ABSOLUTE_POS < values {
        let (height, width) = (images.shape(1), images.shape(2));
        let (output, input) = (ABSOLUTE_POS % outputs, ABSOLUTE_POS / outputs % inputs);
        let (place, image) =
            (ABSOLUTE_POS / outputs / inputs % 9, ABSOLUTE_POS / outputs / inputs / 9);
        let (down, across) = (place / 3, place % 3);
        let mut sum = 0.0f32;
        for row in 1 - down.min(1)..height - down / 2 {
            for column in 1 - across.min(1)..width - across / 2 {
                let pixel = (image * height + row) * width + column;
                let read = pixel + down * width + across - width - 1;
                sum += images[read * inputs + input] * gradient[pixel * outputs + output];
            }
        }
        parts[ABSOLUTE_POS] = sum;
    }
}

/// The gradient of [`convolve`]'s weights, as one row.
pub fn correlate(images: CubeTensor, gradient: CubeTensor) -> CubeTensor {
    let ([count, _, _, inputs], outputs) = (images.shape().dims(), gradient.shape()[3]);
    let parts = empty(&images, [count, 9 * inputs * outputs]);
    column_sums(for_each!(1, correlate_kernel, [images, gradient], parts, inputs, outputs), None)
}

#[cube(launch)]
fn softmax_kernel(x: &Tensor<f32>, shares: &mut Tensor<f32>, lines: usize, length: usize) {
    if ABSOLUTE_POS < lines {
        let (start, end) = (ABSOLUTE_POS * length, (ABSOLUTE_POS + 1) * length);
        let mut most = x[start];
        for at in start..end {
            most = most.max(x[at]);
        }
        let mut total = 0.0f32;
        for at in start..end {
            total += (x[at] - most).exp();
        }
        for at in start..end {
            shares[at] = (x[at] - most).exp() / total;
        }
    }
}

#[cube(launch)]
fn unsoftmax_kernel(
    gradient: &Tensor<f32>,
    shares: &Tensor<f32>,
    of_x: &mut Tensor<f32>,
    lines: usize,
    length: usize,
) {
    if ABSOLUTE_POS < lines {
        let (start, end) = (ABSOLUTE_POS * length, (ABSOLUTE_POS + 1) * length);
        let mut mean = 0.0f32;
        for at in start..end {
            mean += gradient[at] * shares[at];
        }
        for at in start..end {
            of_x[at] = (gradient[at] - mean) * shares[at];
        }
    }
}

/// The softmax along the last axis of a contiguous tensor, with a thread for each line.
pub fn softmax(x: CubeTensor) -> CubeTensor {
    let (shares, length) = (empty(&x, x.shape()), x.shape()[x.rank() - 1]);
    for_each!(length, softmax_kernel, [x], shares, length)
}

/// The gradient of what gave [`softmax`]'s `shares`.
pub fn unsoftmax(gradient: CubeTensor, shares: CubeTensor) -> CubeTensor {
    let (of_x, length) = (empty(&shares, shares.shape()), shares.shape()[shares.rank() - 1]);
    for_each!(length, unsoftmax_kernel, [gradient, shares], of_x, length)
}

/// A column's mean, and the inverse of its standard deviation.
#[cube]
fn norm(x: &Tensor<f32>, moments: &Tensor<f32>, column: usize) -> (f32, f32) {
    let rows = f32::cast_from(x.shape(0));
    let mean = moments[column] / rows;
    let variance = (moments[x.shape(1) + column] / rows - mean * mean).max(0.0f32);
    (mean, 1.0f32 / (variance + NORM_EPSILON).sqrt())
}

#[cube(launch)]
fn normalise_kernel(
    x: &Tensor<f32>,
    moments: &Tensor<f32>,
    affine: &Tensor<f32>,
    result: &mut Tensor<f32>,
    values: usize,
) {
    if ABSOLUTE_POS < values {
        let column = ABSOLUTE_POS % x.shape(1);
        let (mean, inverse) = norm(x, moments, column);
        let score = (x[ABSOLUTE_POS] - mean) * inverse;
        result[ABSOLUTE_POS] = score * affine[column] + affine[x.shape(1) + column];
    }
}

/// Batch normalisation, given the [`column_sums`] of `x` paired with itself.
pub fn normalise(x: CubeTensor, moments: CubeTensor, affine: CubeTensor) -> CubeTensor {
    let result = empty(&x, x.shape());
    for_each!(1, normalise_kernel, [x, moments, affine], result)
}

#[cube(launch)]
#[allow(clippy::too_many_arguments)]
fn denormalise_kernel(
    gradient: &Tensor<f32>,
    sums: &Tensor<f32>,
    x: &Tensor<f32>,
    moments: &Tensor<f32>,
    affine: &Tensor<f32>,
    of_affine: &mut Tensor<f32>,
    of_x: &mut Tensor<f32>,
    values: usize,
) {
    if ABSOLUTE_POS < values {
        let (rows, columns) = (f32::cast_from(x.shape(0)), x.shape(1));
        let column = ABSOLUTE_POS % columns;
        let (mean, inverse) = norm(x, moments, column);
        let of_shift = sums[column];
        let of_gain = (sums[columns + column] - mean * of_shift) * inverse;
        let shared = (of_shift + (x[ABSOLUTE_POS] - mean) * inverse * of_gain) / rows;
        of_x[ABSOLUTE_POS] = (gradient[ABSOLUTE_POS] - shared) * affine[column] * inverse;
        if ABSOLUTE_POS < columns {
            of_affine[column] = of_gain;
            of_affine[columns + column] = of_shift;
        }
    }
}

/// The gradients of [`normalise`]'s `x` and `affine`.
pub fn denormalise(
    gradient: CubeTensor,
    x: CubeTensor,
    moments: CubeTensor,
    affine: CubeTensor,
) -> [CubeTensor; 2] {
    let sums = column_sums(gradient.clone(), Some(x.clone()));
    let [of_x, of_affine] = [&x, &affine].map(|like| empty(like, like.shape()));
    [
        for_each!(
            1,
            denormalise_kernel,
            [gradient, sums, x, moments, affine, of_affine.clone()],
            of_x
        ),
        of_affine,
    ]
}
