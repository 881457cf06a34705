//! The primitives on a GPU, each with its gradient.

use super::{kernels, lstm};
use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::ops::FloatTensorOps;
use burn::backend::{Autodiff, Cube, TensorMetadata};
use burn::tensor::{Device, Tensor};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::ops::numeric::add;
use burn_cubecl::ops::reshape;
use burn_cubecl::tensor::CubeTensor;

/// From what an operation kept, its result's gradient, and which of its inputs want one: theirs.
type Derivative<const N: usize> =
    fn(&[CubeTensor], CubeTensor, [bool; N]) -> [Option<CubeTensor>; N];

#[derive(Debug)]
struct Chain<const N: usize>(Derivative<N>);

impl<const N: usize> Backward<Cube, N> for Chain<N> {
    type State = Vec<CubeTensor>;

    fn backward(self, ops: Ops<Self::State, N>, all: &mut Gradients, _: &mut Checkpointer) {
        let wanted = ops.parents.each_ref().map(Option::is_some);
        let gradients = self.0(&ops.state, all.consume::<Cube>(&ops.node), wanted);
        for (parent, gradient) in ops.parents.into_iter().zip(gradients) {
            if let (Some(parent), Some(gradient)) = (parent, gradient) {
                all.register::<Cube>(parent.id, gradient);
            }
        }
    }
}

type Tracked = <Autodiff<Cube> as burn::backend::BackendTypes>::FloatTensorPrimitive;

fn tracked<const D: usize>(x: Tensor<D>) -> Tracked {
    x.autodiff().try_into_primitive::<Autodiff<Cube>>().expect("the tensor is on the GPU")
}

/// Runs `forward`, which gives a result and what `derivative` will need.
fn differentiable<const N: usize, const D: usize>(
    inputs: [Tracked; N],
    forward: impl FnOnce([CubeTensor; N]) -> (CubeTensor, Vec<CubeTensor>),
    derivative: Derivative<N>,
) -> Tensor<D> {
    let nodes = inputs.each_ref().map(|input| input.node());
    let (result, kept) = forward(inputs.map(|input| input.into_primitive()));
    match Chain(derivative).prepare::<NoCheckpointing>(nodes).compute_bound().stateful() {
        OpsKind::Tracked(step) => {
            Tensor::from_primitive::<Autodiff<Cube>>(step.finish(kept, result))
        }
        OpsKind::UnTracked(_) => Tensor::from_primitive::<Cube>(result),
    }
}

fn transposed(x: &CubeTensor) -> CubeTensor {
    Cube::float_transpose(x.clone())
}

fn of_product(
    kept: &[CubeTensor],
    gradient: CubeTensor,
    wanted: [bool; 2],
) -> [Option<CubeTensor>; 2] {
    [
        wanted[0].then(|| kernels::product(gradient.clone(), transposed(&kept[1]))),
        wanted[1].then(|| kernels::product(transposed(&kept[0]), gradient)),
    ]
}

pub fn product<const D: usize>(a: Tensor<D>, b: Tensor<D>) -> Tensor<D> {
    let forward = |[a, b]: [CubeTensor; 2]| (kernels::product(a.clone(), b.clone()), vec![a, b]);
    differentiable([tracked(a), tracked(b)], forward, of_product)
}

pub fn affine(x: Tensor<2>, weights: Tensor<2>, bias: Tensor<2>) -> Tensor<2> {
    differentiable(
        [x, weights, bias].map(tracked),
        |[x, weights, bias]| {
            (add(kernels::product(x.clone(), weights.clone()), bias), vec![x, weights])
        },
        |kept, gradient, [x, weights, bias]| {
            let [x, weights] = of_product(kept, gradient.clone(), [x, weights]);
            [x, weights, bias.then(|| kernels::column_sums(gradient, None))]
        },
    )
}

pub fn column_sums(x: Tensor<2>) -> Tensor<2> {
    differentiable(
        [tracked(x)],
        |[x]| (kernels::column_sums(x.clone(), None), vec![x]),
        |kept, gradient, _| [Some(into_contiguous(Cube::float_expand(gradient, kept[0].shape())))],
    )
}

pub fn repeat(row: Tensor<2>, rows: usize) -> Tensor<2> {
    let shape = [rows, row.dims()[1]];
    differentiable(
        [tracked(row)],
        |[row]| (Cube::float_expand(row, shape.into()), Vec::new()),
        |_, gradient, _| [Some(kernels::column_sums(gradient, None))],
    )
}

pub fn softmax<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    differentiable(
        [tracked(x)],
        |[x]| {
            let shares = kernels::softmax(into_contiguous(x));
            (shares.clone(), vec![shares])
        },
        |kept, gradient, _| [Some(kernels::unsoftmax(into_contiguous(gradient), kept[0].clone()))],
    )
}

pub fn convolve(images: Tensor<4>, weights: Tensor<3>) -> Tensor<4> {
    differentiable(
        [tracked(images), tracked(weights)],
        |inputs| {
            let [images, weights] = inputs.map(into_contiguous);
            (kernels::convolve(images.clone(), weights.clone(), false), vec![images, weights])
        },
        |kept, gradient, wanted| {
            let gradient = into_contiguous(gradient);
            let back = || into_contiguous(transposed(&kept[1]));
            [
                wanted[0].then(|| kernels::convolve(gradient.clone(), back(), true)),
                Some(reshape(kernels::correlate(kept[0].clone(), gradient), kept[1].shape())),
            ]
        },
    )
}

pub fn normalise(x: Tensor<2>, affine: Tensor<2>) -> Tensor<2> {
    differentiable(
        [x, affine].map(tracked),
        |inputs| {
            let [x, affine] = inputs.map(into_contiguous);
            let moments = kernels::column_sums(x.clone(), Some(x.clone()));
            (
                kernels::normalise(x.clone(), moments.clone(), affine.clone()),
                vec![x, moments, affine],
            )
        },
        |kept, gradient, _| {
            let [x, moments, affine] = [0, 1, 2].map(|at| kept[at].clone());
            kernels::denormalise(into_contiguous(gradient), x, moments, affine).map(Some)
        },
    )
}

pub fn lstm_step(gates: Tensor<2>, cells: Tensor<2>) -> [Tensor<2>; 2] {
    fn half<const REVEAL: bool>(gates: Tensor<2>, cells: Tensor<2>) -> Tensor<2> {
        differentiable(
            [gates, cells].map(tracked),
            |inputs| {
                let [gates, cells] = inputs.map(into_contiguous);
                (lstm::forward::<REVEAL>(gates.clone(), cells.clone()), vec![gates, cells])
            },
            |kept, gradient, _| {
                lstm::backward::<REVEAL>(
                    into_contiguous(gradient),
                    kept[0].clone(),
                    kept[1].clone(),
                )
                .map(Some)
            },
        )
    }
    let cells = half::<false>(gates.clone(), cells);
    [half::<true>(gates, cells.clone()), cells]
}

/// Writes `value` over the memory of `target`, whoever else holds that.
pub fn overwrite(target: Tensor<1>, value: Tensor<1>) {
    let [target, value] = [target, value].map(|x| tracked(x).into_primitive());
    kernels::copy(into_contiguous(value), target);
}

/// Half of the card's largest buffer, which leaves room for the allocator's padding, and at most
/// 2 GiB, so that 32-bit offsets reach every value.
pub fn get_max_tensor_values(device: &Device) -> usize {
    let probe = tracked(Tensor::<1>::empty([1], device)).into_primitive();
    let max_buffer_bytes = probe.client.properties().memory.max_page_size;
    (max_buffer_bytes / 2).min(1 << 31) as usize / size_of::<f32>()
}
