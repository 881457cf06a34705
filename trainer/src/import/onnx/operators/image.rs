//! Convolution and pooling in one or two dimensions. ONNX puts the channels before the pixels,
//! and the runtime after them; a line of pixels is an image of one row.

use crate::graph::{Activation, Convolution, Image, Linear, Operation, Pooling, Window};
use crate::import::onnx::builder::Builder;
use crate::import::onnx::call::{Call, among};
use crate::import::onnx::tensor::{Tensor, Term, elements, sizes};
use anyhow::{Context, Result, bail, ensure};

/// Images or kernels, with the axes: number, row, column, channel.
fn channels_last(x: &Tensor) -> Result<Tensor> {
    ensure!(!x.terms.is_empty(), "an empty tensor is not supported");
    match x.shape[..] {
        [count, channels, width] => x.reshaped(&[count, channels, 1, width])?,
        [_, _, _, _] => x.clone(),
        _ => bail!("the shape {:?} is not supported, only 1 or 2 axes of pixels", x.shape),
    }
    .permuted(&[0, 2, 3, 1])
}

fn image(x: &Tensor) -> Image {
    Image { height: x.shape[1], width: x.shape[2], channels: x.shape[3] }
}

/// An attribute with a number above zero for each axis of pixels, as rows and columns.
fn pair(call: &Call, name: &str) -> Result<Option<[usize; 2]>> {
    let Some(numbers) = call.ints(name)? else { return Ok(None) };
    match (call.input(0)?.rank(), &sizes(&numbers).unwrap_or_default()[..]) {
        (3, &[columns @ (1..)]) => Ok(Some([1, columns])),
        (4, &[rows @ (1..), columns @ (1..)]) => Ok(Some([rows, columns])),
        _ => bail!("`{name}` = {numbers:?} does not fit its input"),
    }
}

/// The window of `size` with the node's strides and padding.
fn window(call: &Call, image: Image, size: [usize; 2]) -> Result<Window> {
    let (stride, pads) = (pair(call, "strides")?.unwrap_or([1; 2]), call.ints("pads")?);
    let mut padding = match (call.input(0)?.rank(), &sizes(&pads.unwrap_or_default())?[..]) {
        (_, []) => [0; 4],
        (3, &[left, right]) => [0, left, 0, right],
        (4, &[top, left, bottom, right]) => [top, left, bottom, right],
        (_, pads) => bail!("`pads` = {pads:?} does not fit its input"),
    };
    let automatic = call.word("auto_pad", &["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])?;
    ensure!(automatic == "NOTSET" || padding == [0; 4], "it has both `auto_pad` and `pads`");
    if automatic.starts_with("SAME") {
        for (axis, length) in [image.height, image.width].into_iter().enumerate() {
            let reach = (length.div_ceil(stride[axis]) - 1) * stride[axis] + size[axis];
            let total = reach.saturating_sub(length);
            padding[axis] = if automatic == "SAME_UPPER" { total / 2 } else { total.div_ceil(2) };
            padding[axis + 2] = total - padding[axis];
        }
    }
    Ok(Window { size, stride, padding })
}

/// Applies an operation that slides `window` over `x` and gives `channels` values at each place.
fn slide(
    graph: &mut Builder,
    call: &Call,
    operation: Operation,
    (x, window, channels): (&Tensor, Window, usize),
) -> Result<Tensor> {
    let Image { height, width, .. } =
        window.over(image(x), channels).context("its window is larger than its input")?;
    let (count, size) = (x.shape[0], image(x).values());
    elements(&[count, height, width, channels])?;
    let result = graph.apply(operation, x, size, &[count, height, width, channels])?;
    let result = result.permuted(&[0, 3, 1, 2])?;
    if call.input(0)?.rank() == 3 { result.reshaped(&[count, channels, width]) } else { Ok(result) }
}

/// Moves a border of zeros, as `Pad` leaves, from the images into `padding`.
fn unpadded(mut x: Tensor, padding: &mut [usize; 4]) -> Result<Tensor> {
    for axis in [1, 2] {
        let (length, inner) = (x.shape[axis], x.shape[axis + 1..].iter().product::<usize>());
        let used = (0..x.terms.len()).filter(|&at| x.terms[at] != Term::constant(0.0));
        let used = used.map(|at| at / inner % length);
        let (Some(first), Some(last)) = (used.clone().min(), used.max()) else { break };
        padding[axis - 1] += first;
        padding[axis + 1] += length - 1 - last;
        x = x.picked(axis, &Vec::from_iter(first..=last))?;
    }
    Ok(x)
}

/// Groups and dilation become zeros among the weights of a plain convolution.
pub fn convolve(graph: &mut Builder, call: &Call) -> Result<Tensor> {
    let (x, kernels) = (call.input(0)?, call.constant(1, "W")?);
    ensure!(x.rank() == kernels.rank(), "its weights do not have the axes of its input");
    let (x, kernels) = (channels_last(x)?, channels_last(kernels)?);
    let (outputs, Image { height, width, channels: each }) = (kernels.shape[0], image(&kernels));
    let (channels, groups) = (x.shape[3], sizes(&[call.int("group")?.unwrap_or(1)])?[0]);
    let fits = each * groups == channels && outputs.is_multiple_of(groups);
    ensure!(fits, "its weights and `group` do not fit the {channels} channels of its input");
    among(
        "kernel_shape",
        pair(call, "kernel_shape")?.unwrap_or([height, width]),
        &[[height, width]],
    )?;

    let apart = pair(call, "dilations")?.unwrap_or([1; 2]);
    let size = [(height - 1) * apart[0] + 1, (width - 1) * apart[1] + 1];
    let mut window = window(call, image(&x), size)?;
    let x = unpadded(x, &mut window.padding)?;
    // The runtime's padding is narrower than its window, which a margin of zeros can always make so.
    let margins = [0, 1].map(|axis| {
        let margin =
            (window.padding[axis].max(window.padding[axis + 2]) + 1).saturating_sub(size[axis]);
        window.size[axis] += 2 * margin;
        window.padding[axis] += margin;
        window.padding[axis + 2] += margin;
        margin
    });
    let weights =
        kernels.derive(&[window.size[0], window.size[1], channels, outputs], |index| {
            let tap = |axis: usize| {
                let at = index[axis].checked_sub(margins[axis])?;
                (at < size[axis] && at.is_multiple_of(apart[axis])).then_some(at / apart[axis])
            };
            let (channel, output) = (index[2], index[3]);
            match tap(0).zip(tap(1)).filter(|_| channel / each == output / (outputs / groups)) {
                Some((row, column)) => {
                    kernels.at(|axis| [output, row, column, channel % each][axis])
                }
                None => Term::constant(0.0),
            }
        })?;
    let bias = call.fixed(2, "B")?.map(|bias| bias.reshaped(&[outputs])).transpose()?;
    let bias = bias.map_or(vec![0.0; outputs], |bias| bias.floats());

    let linear = Linear { weights: weights.floats(), bias };
    let layer = Convolution { image: image(&x), window, linear, activation: Activation::Identity };
    slide(graph, call, Operation::Convolve(Box::new(layer)), (&x, window, outputs))
}

pub fn pool(graph: &mut Builder, call: &Call) -> Result<Tensor> {
    let x = channels_last(call.input(0)?)?;
    let (image, size) = (image(&x), pair(call, "kernel_shape")?.context("it has no window")?);
    among("dilations", pair(call, "dilations")?.unwrap_or([1; 2]), &[[1; 2]])?;
    let mut window = window(call, image, size)?;
    let pooling = if call.node.op_type == "MaxPool" {
        // It orders only the indices, an output that is refused.
        call.flag("storage_order", false)?;
        Pooling::Max
    } else if call.flag("count_include_pad", false)? && window.padding != [0; 4] {
        Pooling::PaddedMean
    } else {
        Pooling::Mean
    };
    if call.flag("ceil_mode", false)? {
        for (axis, length) in [image.height, image.width].into_iter().enumerate() {
            let (end, stride) = (window.padding[axis] + length, window.stride[axis]);
            let slack = (end + window.padding[axis + 2]).saturating_sub(size[axis]);
            // One more window hangs over the edge, unless it would start past the image.
            let last = slack.next_multiple_of(stride);
            if last > slack && last < end {
                let counted = pooling == Pooling::PaddedMean;
                ensure!(!counted, "`ceil_mode` with `count_include_pad` is not supported");
                window.padding[axis + 2] += last - slack;
            }
        }
    }
    let touches = (0..4).all(|side| window.padding[side] < size[side % 2]);
    ensure!(touches, "`pads` as wide as the window are not supported");
    slide(graph, call, Operation::Pool { image, window, pooling }, (&x, window, image.channels))
}
