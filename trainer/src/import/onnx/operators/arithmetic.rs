//! Operators on single elements. With a constant they only change the terms' gains and offsets.

use crate::graph::{Activation, Operation, Scaling, Value};
use crate::import::onnx::builder::{Builder, Pieces, period};
use crate::import::onnx::call::Call;
use crate::import::onnx::fuse::diagonal;
use crate::import::onnx::tensor::{Kind, Tensor, Term, broadcast};
use anyhow::{Context, Result, ensure};

/// The most values in the pattern of what stands in for NaN.
const MOST_FILLS: usize = 2048;
/// The largest magnitude of a `Clip` bound that the values inside it are computed relative to.
const MAX_RELATIVE_BOUND: f64 = 16.0;

/// The matching elements of two tensors as pieces of two, and the shape that they broadcast to.
fn pairs(a: &Tensor, b: &Tensor) -> Result<(Pieces, Vec<usize>)> {
    let shape = broadcast(&a.shape, &b.shape)?;
    let (a, b) = (a.expanded(&shape)?, b.expanded(&shape)?);
    let pairs = Vec::from_iter(a.terms.iter().zip(&*b.terms).flat_map(|(&a, &b)| [a, b]));
    Ok((Pieces::new(&pairs, 2)?, shape))
}

impl Builder {
    /// `operation` on two tensors; if one is constant, `with_constant` on the other's terms.
    fn combine(
        &mut self,
        operation: Operation,
        with_constant: fn(Term, f64) -> Term,
        mut sides: [&Tensor; 2],
    ) -> Result<Tensor> {
        // The first decides the order of the results, so it should be the one that is not repeated.
        sides.sort_by_key(|side| (side.is_constant(), usize::MAX - side.terms.len()));
        let [a, b] = sides;
        if b.is_constant() {
            return a.zip(b, |a, b| with_constant(a, b.offset));
        }
        let (pairs, shape) = pairs(a, b)?;
        let terms = pairs.by_part(2);
        let sources = [self.arrange(&terms[..pairs.count])?, self.arrange(&terms[pairs.count..])?];
        pairs.results(self.push(operation, &sources)?, 1, &shape)
    }

    pub(super) fn add(&mut self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.combine(Operation::Add(Activation::Identity), |x, by| x.scaled(1.0, by), [a, b])
    }

    pub(super) fn multiply(&mut self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.combine(Operation::Multiply, |x, by| x.scaled(by, 0.0), [a, b])
    }

    pub(super) fn activate(&mut self, activation: Activation, x: &Tensor) -> Result<Tensor> {
        self.apply(Operation::Add(activation), x, 1, &x.shape)
    }

    /// `x`, with `fills` where it is missing.
    fn fill(&mut self, x: &Tensor, fills: &Tensor) -> Result<Tensor> {
        let (pairs, shape) = pairs(x, fills)?;
        let (mut inputs, mut fills) = (Vec::new(), Vec::new());
        for &[x, fill] in pairs.terms.as_chunks().0 {
            let place = x.place.filter(|place| place.value() == Value::INPUT);
            let input = place.context("filling in NaN is supported only for the model's inputs")?;
            let fill = ((fill.offset - x.offset) / f64::from(x.gain)) as f32;
            ensure!(fill.is_finite(), "a value that stands in for NaN is not finite");
            self.filled.push(input.index());
            inputs.push(Term { gain: 1.0, offset: 0.0, ..x });
            fills.push(fill);
        }
        fills.truncate(period(&fills));
        ensure!(fills.len() <= MOST_FILLS, "more than {MOST_FILLS} inputs are filled in");
        let copy = diagonal(&vec![(1.0, 0.0); fills.len()]);
        let scalings = fills.into_iter().map(|fill| Scaling { fill, gain: 1.0, offset: 0.0 });
        let inputs = self.arrange(&inputs)?;
        // The runtime fills in only on the way into a dense layer.
        let filled = self.push(Operation::Rescale(scalings.collect()), &[inputs])?;
        let filled = self.push(Operation::Dense(copy, Activation::Identity), &[filled])?;
        let filled = pairs.results(filled, 1, &shape)?;
        filled.zip(x, |filled, x| filled.scaled(x.gain.into(), x.offset))
    }
}

pub fn sum(graph: &mut Builder, call: &Call) -> Result<Tensor> {
    let first = call.input(0)?.clone();
    call.inputs()?[1..].iter().try_fold(first, |sum, x| graph.add(&sum, x))
}

pub fn subtract(graph: &mut Builder, call: &Call) -> Result<Tensor> {
    graph.add(call.input(0)?, &call.input(1)?.map(|x| x.scaled(-1.0, 0.0)))
}

pub fn divide(call: &Call) -> Result<Tensor> {
    let (x, divisor) = (call.input(0)?, call.constant(1, "divisor")?);
    if x.kind == Kind::Real {
        return x.zip(divisor, |x, by| x.scaled(1.0 / by.offset, 0.0));
    }
    ensure!(x.is_constant(), "dividing the model's input as integers is not supported");
    ensure!(!divisor.integers().contains(&0), "it divides by zero");
    x.zip(divisor, |x, by| Term::constant((x.offset / by.offset).trunc()))
}

pub fn square_root(call: &Call) -> Result<Tensor> {
    Ok(call.constant(0, "X")?.map(|x| Term::constant(x.offset.sqrt())))
}

pub fn equal(call: &Call) -> Result<Tensor> {
    let (a, b) = (call.constant(0, "A")?, call.constant(1, "B")?);
    Ok(Tensor { kind: Kind::Whole, ..a.zip(b, |a, b| Term::constant((a == b).into()))? })
}

pub fn is_nan(call: &Call) -> Result<Tensor> {
    Ok(Tensor { kind: Kind::Missing, ..call.input(0)?.clone() })
}

pub fn choose(graph: &mut Builder, call: &Call) -> Result<Tensor> {
    let (yes, no) = (call.input(1)?, call.input(2)?);
    if let Some(tested) = call.any(0).filter(|condition| condition.kind == Kind::Missing) {
        ensure!(
            (&tested.shape, &tested.terms) == (&no.shape, &no.terms) && yes.is_constant(),
            "IsNaN is supported only to put a constant in the place of NaN"
        );
        return graph.fill(no, yes);
    }
    let condition = call.constant(0, "condition")?;
    let shape = broadcast(&broadcast(&yes.shape, &no.shape)?, &condition.shape)?;
    let (condition, sides) =
        (condition.expanded(&shape)?, [yes.expanded(&shape)?, no.expanded(&shape)?]);
    let side = |(at, holds): (usize, &Term)| sides[usize::from(holds.offset == 0.0)].terms[at];
    Tensor::new(&shape, yes.kind, condition.terms.iter().enumerate().map(side))
}

pub fn batch_norm(call: &Call) -> Result<Tensor> {
    call.unset("training_mode").context("call eval() on the model before exporting it")?;
    let outputs = call.node.output.iter().filter(|name| !name.is_empty()).count();
    ensure!(outputs == 1, "its training outputs are not supported: export after eval()");
    // Only training uses it.
    call.float("momentum")?;
    let (x, epsilon) = (call.input(0)?, call.float("epsilon")?.unwrap_or(1e-5));
    let channels = [x.shape[x.axis(1)?]];
    let each = |at, name| call.constant(at, name)?.reshaped(&channels);
    let all = [each(1, "scale")?, each(2, "B")?, each(3, "input_mean")?, each(4, "input_var")?];
    x.derive(&x.shape, |index| {
        let [scale, bias, mean, variance] = all.each_ref().map(|it| it.terms[index[1]].offset);
        let gain = scale / (variance + epsilon).sqrt();
        x.at(|axis| index[axis]).scaled(gain, bias - mean * gain)
    })
}

/// `slope * x + (1 - slope) * relu(x)`.
pub fn leaky_relu(graph: &mut Builder, call: &Call) -> Result<Tensor> {
    let slope = match call.node.op_type.as_str() {
        "PRelu" => call.constant(1, "slope")?.clone(),
        _ => Tensor::constant(&[], Kind::Real, &[call.float("alpha")?.unwrap_or(0.01)])?,
    };
    let x = call.input(0)?;
    let above = graph.activate(Activation::Relu, x)?;
    let above = graph.multiply(&above, &slope.map(|slope| slope.scaled(-1.0, 1.0)))?;
    let all = graph.multiply(x, &slope)?;
    graph.add(&above, &all)
}

/// `max(x, bound)` is `relu(x - bound) + bound`, which fuses with the adjacent layers. For a bound
/// far below zero that sum would cancel, so it is `x + relu(bound - x)`. `min` is the mirror image.
pub fn clip(graph: &mut Builder, call: &Call) -> Result<Tensor> {
    let mut x = call.input(0)?.clone();
    for (bound, sign) in [(call.number(1, "min")?, 1.0), (call.number(2, "max")?, -1.0)] {
        let Some(bound) = bound.filter(|bound| bound * sign > f64::from(f32::MIN)) else {
            continue;
        };
        x = if x.is_constant() {
            x.map(|x| Term::constant((x.offset * sign).max(bound * sign) * sign))
        } else if bound * sign < -MAX_RELATIVE_BOUND {
            let excess = x.map(|x| x.scaled(-sign, bound * sign));
            let excess = graph.activate(Activation::Relu, &excess)?;
            graph.add(&x, &excess.map(|excess| excess.scaled(sign, 0.0)))?
        } else {
            let past = x.map(|x| x.scaled(sign, -bound * sign));
            graph.activate(Activation::Relu, &past)?.map(|x| x.scaled(sign, bound))
        };
    }
    Ok(x)
}
