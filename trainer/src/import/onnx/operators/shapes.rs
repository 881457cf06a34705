//! Operators that make constants, or only move elements about.

use crate::import::onnx::call::Call;
use crate::import::onnx::tensor::{Kind, Tensor, Term, broadcast, elements, position, sizes};
use anyhow::{Context, Result, bail, ensure};
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;

fn value(call: &Call) -> Result<Option<Tensor>> {
    let attribute = call.attribute("value", AttributeType::Tensor)?;
    attribute.and_then(|it| it.t.as_ref()).map(Tensor::read).transpose()
}

fn whole_numbers(numbers: impl IntoIterator<Item = i64>) -> Result<Tensor> {
    let values = Vec::from_iter(numbers.into_iter().map(|number| number as f64));
    Tensor::constant(&[values.len()], Kind::Whole, &values)
}

pub fn constant(call: &Call) -> Result<Tensor> {
    if let Some(tensor) = value(call)? {
        Ok(tensor)
    } else if let Some(number) = call.float("value_float")? {
        Tensor::constant(&[], Kind::Real, &[number])
    } else if let Some(numbers) = call.floats("value_floats")? {
        let terms = numbers.iter().map(|&number| Term::constant(number.into()));
        Tensor::new(&[numbers.len()], Kind::Real, terms)
    } else if let Some(number) = call.int("value_int")? {
        whole_numbers([number])?.reshaped(&[])
    } else {
        whole_numbers(call.ints("value_ints")?.context("sparse and text values are not supported")?)
    }
}

pub fn constant_of_shape(call: &Call) -> Result<Tensor> {
    let value = value(call)?.map_or_else(|| Tensor::constant(&[], Kind::Real, &[0.0]), Ok)?;
    value.reshaped(&[])?.expanded(&sizes(&call.constant(0, "shape")?.integers())?)
}

/// Outside training it does nothing, whatever its ratio and seed.
pub fn dropout(call: &Call) -> Result<Tensor> {
    call.number(1, "ratio")?;
    call.int("seed")?;
    ensure!(
        call.fixed(2, "training_mode")?.is_none_or(|mode| mode.is_all(0.0)),
        "`training_mode` is not supported: call eval() on the model before exporting it"
    );
    call.input(0).cloned()
}

pub fn cast(call: &Call) -> Result<Tensor> {
    // These two apply only to 8-bit floats, which are refused.
    call.flag("saturate", true)?;
    call.word("round_mode", &["up", "down", "nearest"])?;
    let (x, to) = (call.input(0)?, call.int("to")?);
    let kind = to.map_or_else(|| Ok(call.input(1)?.kind), Kind::of)?;
    let is_bool = to == Some(DataType::Bool as i64);
    if kind == Kind::Real || (x.kind == Kind::Whole && !is_bool) {
        return Ok(Tensor { kind, ..x.clone() });
    }
    ensure!(x.is_constant(), "a cast of computed values to integers is not supported");
    let whole = |x: f64| if is_bool { f64::from(x != 0.0) } else { x.trunc() };
    Ok(Tensor { kind, ..x.map(|term| Term::constant(whole(term.offset))) })
}

/// A bound among `count` positions, from the end if it is negative, held within `least..=most`.
fn bound(number: i64, count: usize, (least, most): (i64, i64)) -> i64 {
    (if number < 0 { number + count as i64 } else { number }).max(least).min(most)
}

pub fn shape(call: &Call) -> Result<Tensor> {
    let shape = &call.input(0)?.shape;
    let held = |number| bound(number, shape.len(), (0, shape.len() as i64)) as usize;
    let (start, end) = (call.int("start")?.unwrap_or(0), call.int("end")?.unwrap_or(i64::MAX));
    whole_numbers((held(start)..held(end)).map(|axis| shape[axis] as i64))
}

pub fn reshape(call: &Call) -> Result<Tensor> {
    let (x, mut wanted) = (call.input(0)?, call.constant(1, "shape")?.integers());
    if !call.flag("allowzero", false)? {
        let copied = wanted.iter_mut().zip(&x.shape).filter(|(size, _)| **size == 0);
        copied.for_each(|(size, &old)| *size = old as i64);
    }
    if let Some(free) = wanted.iter().position(|&size| size == -1) {
        wanted[free] = 1;
        wanted[free] = (x.terms.len() / elements(&sizes(&wanted)?)?.max(1)) as i64;
    }
    x.reshaped(&sizes(&wanted)?)
}

/// `x` as a table whose rows start at `axis`.
pub fn table(x: &Tensor, axis: i64) -> Result<Tensor> {
    let axis = if axis == x.rank() as i64 { x.rank() } else { x.axis(axis)? };
    x.reshaped(&[x.shape[..axis].iter().product(), x.shape[axis..].iter().product()])
}

pub fn flatten(call: &Call) -> Result<Tensor> {
    table(call.input(0)?, call.int("axis")?.unwrap_or(1))
}

/// Distinct positions among `rank` axes.
pub fn axes(numbers: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut axes = Vec::new();
    for &number in numbers {
        let axis = position(number, rank)?;
        ensure!(!axes.contains(&axis), "`axes` names the axis {axis} twice");
        axes.push(axis);
    }
    Ok(axes)
}

pub fn squeeze(call: &Call) -> Result<Tensor> {
    let x = call.input(0)?;
    let named = call.list(1, "axes")?.map(|numbers| axes(&numbers, x.rank())).transpose()?;
    let stays = |axis: &usize| named.as_ref().map_or(x.shape[*axis] != 1, |it| !it.contains(axis));
    x.reshaped(&Vec::from_iter((0..x.rank()).filter(stays).map(|axis| x.shape[axis])))
}

pub fn unsqueeze(call: &Call) -> Result<Tensor> {
    let (x, numbers) = (call.input(0)?, call.list(1, "axes")?.context("`axes` is missing")?);
    elements(&vec![1; numbers.len()])?;
    let (mut added, mut shape) = (axes(&numbers, x.rank() + numbers.len())?, x.shape.clone());
    added.sort_unstable();
    added.into_iter().for_each(|axis| shape.insert(axis, 1));
    x.reshaped(&shape)
}

pub fn transpose(call: &Call) -> Result<Tensor> {
    let x = call.input(0)?;
    x.permuted(&call.ints("perm")?.map_or(Ok((0..x.rank()).rev().collect()), |it| sizes(&it))?)
}

pub fn concat(call: &Call) -> Result<Tensor> {
    let axis = call.input(0)?.axis(call.int("axis")?.context("`axis` is missing")?)?;
    Tensor::concat(&call.inputs()?, axis)
}

pub fn slice(call: &Call) -> Result<Tensor> {
    let mut x = call.input(0)?.clone();
    let starts = call.list(1, "starts")?.context("`starts` is missing")?;
    let ends = call.list(2, "ends")?.context("`ends` is missing")?;
    let along = call.list(3, "axes")?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    let steps = call.list(4, "steps")?.unwrap_or_else(|| vec![1; starts.len()]);
    let lengths = [ends.len(), along.len(), steps.len()];
    ensure!(lengths == [starts.len(); 3] && !steps.contains(&0), "its bounds are not valid");
    for (at, axis) in axes(&along, x.rank())?.into_iter().enumerate() {
        let (count, step) = (x.shape[axis], steps[at].unsigned_abs() as usize);
        let last = count as i64 - 1;
        let positions: Vec<i64> = if steps[at] > 0 {
            let held = |number| bound(number, count, (0, last + 1));
            (held(starts[at])..held(ends[at])).step_by(step).collect()
        } else {
            let start = bound(starts[at], count, (0, last));
            (bound(ends[at], count, (-1, last)) + 1..=start).rev().step_by(step).collect()
        };
        x = x.picked(axis, &sizes(&positions)?)?;
    }
    Ok(x)
}

pub fn split(call: &Call) -> Result<Vec<Tensor>> {
    let (x, parts) = (call.input(0)?, call.node.output.len());
    let axis = x.axis(call.int("axis")?.unwrap_or(0))?;
    let (count, each) = (x.shape[axis], x.shape[axis].div_ceil(parts));
    let lengths = match call.list(1, "split")? {
        Some(lengths) => sizes(&lengths)?,
        None => (0..parts).map(|part| count.saturating_sub(part * each).min(each)).collect(),
    };
    let named = call.int("num_outputs")?.is_none_or(|named| named == parts as i64);
    let whole = lengths.len() == parts && lengths.iter().sum::<usize>() == count;
    ensure!(named && whole, "its parts do not make up the axis");
    let mut positions = 0..count;
    let part = |length| x.picked(axis, &Vec::from_iter(positions.by_ref().take(length)));
    lengths.into_iter().map(part).collect()
}

pub fn gather(call: &Call) -> Result<Tensor> {
    let (x, indices) = (call.input(0)?, call.constant(1, "indices")?);
    let axis = x.axis(call.int("axis")?.unwrap_or(0))?;
    let positions = indices.integers().into_iter().map(|index| position(index, x.shape[axis]));
    let picked = x.picked(axis, &positions.collect::<Result<Vec<_>>>()?)?;
    picked.reshaped(&[&x.shape[..axis], &indices.shape, &x.shape[axis + 1..]].concat())
}

pub fn expand(call: &Call) -> Result<Tensor> {
    let x = call.input(0)?;
    x.expanded(&broadcast(&x.shape, &sizes(&call.constant(1, "shape")?.integers())?)?)
}

pub fn tile(call: &Call) -> Result<Tensor> {
    let (x, repeats) = (call.input(0)?, sizes(&call.constant(1, "repeats")?.integers())?);
    ensure!(repeats.len() == x.rank(), "`repeats` does not have a number for each axis");
    let shape = Vec::from_iter(x.shape.iter().zip(repeats).map(|(size, times)| size * times));
    x.derive(&shape, |index| x.at(|axis| index[axis] % x.shape[axis]))
}

pub fn pad(call: &Call) -> Result<Tensor> {
    call.word("mode", &["constant"])?;
    let (x, pads) = (call.input(0)?, call.list(1, "pads")?.context("`pads` is missing")?);
    let filler = Term::constant(call.number(2, "value")?.unwrap_or(0.0));
    let along = call.list(3, "axes")?.unwrap_or_else(|| (0..x.rank() as i64).collect());
    let (Ok(pads), true) = (sizes(&pads), pads.len() == 2 * along.len()) else {
        bail!("`pads` = {pads:?} is not supported");
    };
    let (mut shape, mut before) = (x.shape.clone(), vec![0; x.rank()]);
    for (at, axis) in axes(&along, x.rank())?.into_iter().enumerate() {
        before[axis] = pads[at];
        shape[axis] += pads[at] + pads[along.len() + at];
    }
    x.derive(&shape, |index| {
        let within = |axis: usize| index[axis].wrapping_sub(before[axis]);
        if (0..x.rank()).all(|axis| within(axis) < x.shape[axis]) { x.at(within) } else { filler }
    })
}
