//! Operators on vectors: matrix products, softmax, and means and maxima over whole axes.

use super::shapes::{axes, table};
use crate::graph::{Activation, Image, Linear, Operation, Pooling, Window};
use crate::import::onnx::builder::{Builder, Pieces, fold};
use crate::import::onnx::call::Call;
use crate::import::onnx::tensor::Tensor;
use anyhow::{Result, bail, ensure};

impl Builder {
    /// The matrix product of two tensors, one of which is a constant vector or matrix.
    pub(super) fn product(&mut self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        if !b.is_constant() {
            ensure!(
                a.is_constant(),
                "a product of two computed tensors, as in attention, is not supported"
            );
            let turned = |x: &Tensor| if x.rank() > 1 { x.swapped(-1, -2) } else { Ok(x.clone()) };
            let product = self.product(&turned(b)?, &turned(a)?)?;
            return if a.rank().min(b.rank()) > 1 { turned(&product) } else { Ok(product) };
        }
        let (inputs, outputs) = match (a.shape.last(), &b.shape[..]) {
            (Some(&length), &[inputs]) if length == inputs => (inputs, 1),
            (Some(&length), &[inputs, outputs]) if length == inputs && outputs > 0 => {
                (inputs, outputs)
            }
            _ => bail!("a product of the shapes {:?} and {:?} is not supported", a.shape, b.shape),
        };
        let mut vectors = Pieces::new(&a.terms, inputs)?;
        let linear = Linear { weights: b.floats(), bias: vec![0.0; outputs] };
        let (terms, linear) = fold(std::mem::take(&mut vectors.terms), linear);
        let source = self.arrange(&terms)?;
        let products = self.push(Operation::Dense(linear, Activation::Identity), &[source])?;
        vectors.results(products, 1, &[&a.shape[..a.rank() - 1], &b.shape[1..]].concat())
    }

    /// The mean or the greatest over `axes`, which stay with one element each.
    fn reduce(&mut self, x: &Tensor, axes: &[usize], pooling: Pooling) -> Result<Tensor> {
        let (over, kept): (Vec<usize>, _) = (0..x.rank()).partition(|axis| axes.contains(axis));
        let height = over.iter().map(|&axis| x.shape[axis]).product();
        let vectors = Pieces::new(&x.permuted(&[kept, over].concat())?.terms, height)?;
        let image = Image { height, width: 1, channels: vectors.count };
        let source = self.arrange(&vectors.by_part(height))?;
        let pool = Operation::Pool { image, window: Window::whole(image), pooling };
        let mut shape = x.shape.clone();
        axes.iter().for_each(|&axis| shape[axis] = 1);
        vectors.results(self.push(pool, &[source])?, 1, &shape)
    }
}

pub fn gemm(graph: &mut Builder, call: &Call) -> Result<Tensor> {
    let matrix = |at, turned| {
        let x = call.input(at)?;
        x.permuted(if call.flag(turned, false)? { &[1, 0] } else { &[0, 1] })
    };
    let (alpha, beta) = (call.float("alpha")?.unwrap_or(1.0), call.float("beta")?.unwrap_or(1.0));
    let product = graph.product(&matrix(0, "transA")?, &matrix(1, "transB")?)?;
    let product = product.map(|x| x.scaled(alpha, 0.0));
    let Some(bias) = call.optional(2)? else { return Ok(product) };
    graph.add(&product, &bias.expanded(&product.shape)?.map(|x| x.scaled(beta, 0.0)))
}

/// Before operator set 13 it takes every axis from `axis` on, and by default from the second.
pub fn softmax(graph: &mut Builder, call: &Call) -> Result<Tensor> {
    let (x, axis) = (call.input(0)?, call.int("axis")?);
    let mut along_last = |x: &Tensor| {
        let width = x.shape[x.rank() - 1];
        graph.apply(Operation::Softmax(width), x, width, &x.shape)
    };
    if call.opset < 13 {
        return along_last(&table(x, axis.unwrap_or(1))?)?.reshaped(&x.shape);
    }
    let axis = axis.unwrap_or(-1);
    along_last(&x.swapped(axis, -1)?)?.swapped(axis, -1)
}

pub fn reduce(graph: &mut Builder, call: &Call) -> Result<Tensor> {
    let (x, keeps) = (call.input(0)?, call.flag("keepdims", true)?);
    let mut over = axes(&call.list(1, "axes")?.unwrap_or_default(), x.rank())?;
    match (call.flag("noop_with_empty_axes", false)?, over.is_empty()) {
        (true, true) => return Ok(x.clone()),
        (false, true) => over.extend(0..x.rank()),
        _ => {}
    }
    let name = call.node.op_type.as_str();
    let pooling = if name == "ReduceMax" { Pooling::Max } else { Pooling::Mean };
    let reduced = graph.reduce(x, &over, pooling)?;
    let times = if name == "ReduceSum" { x.terms.len() / reduced.terms.len() } else { 1 };
    let stay = (0..x.rank()).filter(|axis| keeps || !over.contains(axis));
    let shape = Vec::from_iter(stay.map(|axis| reduced.shape[axis]));
    reduced.map(|x| x.scaled(times as f64, 0.0)).reshaped(&shape)
}

pub fn global(graph: &mut Builder, call: &Call, pooling: Pooling) -> Result<Tensor> {
    let x = call.input(0)?;
    graph.reduce(x, &Vec::from_iter(x.axis(2)?..x.rank()), pooling)
}
