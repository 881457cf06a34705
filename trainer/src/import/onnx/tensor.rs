//! An ONNX tensor as the importer knows it: for each element, a constant or a multiple of one value
//! of the float graph. Moving elements about, or scaling them, thus costs nothing until a layer reads them.

use crate::graph::Value;
use anyhow::{Context, Result, bail, ensure};
use std::rc::Rc;
use tract_onnx::data_resolver::FopenDataResolver;
use tract_onnx::pb::TensorProto;
use tract_onnx::pb::tensor_proto::DataType;

/// The most elements in one tensor.
const MOST_ELEMENTS: usize = 1 << 22;
/// The most axes of a tensor.
const MOST_AXES: usize = 8;

/// One number in a value of the float graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    value: u32,
    index: u32,
}

impl Place {
    pub fn value(self) -> Value {
        Value(self.value as usize)
    }

    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// `place * gain + offset`; without a place, `offset` alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    pub place: Option<Place>,
    /// The row of the batch that it was computed from, if any.
    pub row: Option<u16>,
    pub gain: f32,
    pub offset: f64,
}

impl Term {
    pub const fn constant(offset: f64) -> Self {
        Self { place: None, row: None, gain: 1.0, offset }
    }

    pub fn of(value: Value, index: usize, row: Option<u16>) -> Self {
        let place = Some(Place { value: value.0 as u32, index: index as u32 });
        Self { place, row, gain: 1.0, offset: 0.0 }
    }

    /// This times `factor`, plus `shift`.
    pub fn scaled(self, factor: f64, shift: f64) -> Self {
        let gain = self.place.map_or(1.0, |_| (f64::from(self.gain) * factor) as f32);
        Self { gain, offset: self.offset * factor + shift, ..self }
    }

    /// What is the same for a term in every row. It sorts by place.
    pub fn key(&self) -> (Option<Place>, u32, u64) {
        (self.place, self.gain.to_bits(), (self.offset + 0.0).to_bits())
    }
}

/// What a tensor's elements are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Real,
    Whole,
    /// Whether each term is NaN.
    Missing,
}

impl Kind {
    /// The kind of one of ONNX's element types.
    pub fn of(data_type: i64) -> Result<Self> {
        use DataType::*;
        match i32::try_from(data_type).ok().and_then(|number| DataType::try_from(number).ok()) {
            Some(Float | Double) => Ok(Self::Real),
            Some(Int32 | Int64 | Bool) => Ok(Self::Whole),
            Some(other) => bail!(
                "the type {} is not supported: export the model in float32, unquantised",
                other.as_str_name()
            ),
            None => bail!("the type {data_type} is not supported"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub terms: Rc<[Term]>,
    pub kind: Kind,
}

/// The number of elements in a shape that is within the limits.
pub fn elements(shape: &[usize]) -> Result<usize> {
    ensure!(shape.len() <= MOST_AXES, "a tensor has more than {MOST_AXES} axes");
    let bound = shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size.max(1)));
    ensure!(
        bound.is_some_and(|bound| bound <= MOST_ELEMENTS),
        "a tensor of shape {shape:?} has more than {MOST_ELEMENTS} elements"
    );
    Ok(shape.iter().product())
}

/// Numbers that must not be negative.
pub fn sizes(numbers: &[i64]) -> Result<Vec<usize>> {
    let sizes = numbers.iter().map(|&number| u32::try_from(number).ok().map(|size| size as usize));
    sizes.collect::<Option<_>>().with_context(|| format!("{numbers:?} are not sizes"))
}

/// A position among `count`, which counts from the end if it is negative.
pub fn position(number: i64, count: usize) -> Result<usize> {
    let from_start = if number < 0 { number + count as i64 } else { number };
    let within = usize::try_from(from_start).ok().filter(|&at| at < count);
    within.with_context(|| format!("the axis or index {number} is not among {count}"))
}

/// The shape that two shapes broadcast to.
pub fn broadcast(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let rank = a.len().max(b.len());
    let size = |shape: &[usize], axis: usize| {
        (axis + shape.len()).checked_sub(rank).map_or(1, |axis| shape[axis])
    };
    let sizes = (0..rank).map(|axis| match (size(a, axis), size(b, axis)) {
        (1, size) | (size, 1) => Ok(size),
        (first, second) if first == second => Ok(first),
        _ => bail!("the shapes {a:?} and {b:?} do not broadcast"),
    });
    sizes.collect()
}

impl Tensor {
    pub fn new(shape: &[usize], kind: Kind, terms: impl IntoIterator<Item = Term>) -> Result<Self> {
        let count = elements(shape)?;
        let terms: Rc<[Term]> = terms.into_iter().take(count + 1).collect();
        ensure!(terms.len() == count, "the values do not fill the shape {shape:?}");
        Ok(Self { shape: shape.into(), terms, kind })
    }

    pub fn constant(shape: &[usize], kind: Kind, values: &[f64]) -> Result<Self> {
        Self::new(shape, kind, values.iter().copied().map(Term::constant))
    }

    /// A constant of the file.
    pub fn read(proto: &TensorProto) -> Result<Self> {
        let (kind, shape) = (Kind::of(proto.data_type.into())?, sizes(&proto.dims)?);
        elements(&shape)?;
        let tensor = tract_onnx::tensor::load_tensor(&FopenDataResolver, proto, None)?;
        let values = tensor.cast_to::<f64>()?;
        let values = values.to_plain_array_view::<f64>()?;
        Self::new(&shape, kind, values.iter().copied().map(Term::constant))
    }

    /// A tensor of this one's kind, with the element that `term` gives for each index.
    pub fn derive(&self, shape: &[usize], mut term: impl FnMut(&[usize]) -> Term) -> Result<Self> {
        let mut index = vec![0; shape.len()];
        let terms = (0..elements(shape)?).map(|_| {
            let term = term(&index);
            for (at, size) in index.iter_mut().zip(shape).rev() {
                *at = (*at + 1) % size;
                if *at > 0 {
                    break;
                }
            }
            term
        });
        Self::new(shape, self.kind, terms)
    }

    /// The element whose position on each axis is `on(axis)`.
    pub fn at(&self, on: impl Fn(usize) -> usize) -> Term {
        let axes = self.shape.iter().enumerate();
        self.terms[axes.fold(0, |at, (axis, size)| at * size + on(axis))]
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn axis(&self, number: i64) -> Result<usize> {
        position(number, self.rank())
    }

    pub fn map(&self, term: impl Fn(Term) -> Term) -> Self {
        Self { terms: self.terms.iter().copied().map(term).collect(), ..self.clone() }
    }

    pub fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        let fits = elements(shape)? == self.terms.len();
        ensure!(fits, "the shape {:?} cannot become {shape:?}", self.shape);
        Ok(Self { shape: shape.into(), ..self.clone() })
    }

    /// The tensor whose axes are these of this one.
    pub fn permuted(&self, order: &[usize]) -> Result<Self> {
        let back = (0..self.rank()).map(|axis| order.iter().position(|&other| other == axis));
        let back = back.collect::<Option<Vec<_>>>().filter(|_| order.len() == self.rank());
        let back =
            back.with_context(|| format!("{order:?} is no order of {} axes", self.rank()))?;
        let shape = Vec::from_iter(order.iter().map(|&axis| self.shape[axis]));
        self.derive(&shape, |index| self.at(|axis| index[back[axis]]))
    }

    /// The same with two axes exchanged.
    pub fn swapped(&self, first: i64, second: i64) -> Result<Self> {
        let mut order = Vec::from_iter(0..self.rank());
        order.swap(self.axis(first)?, self.axis(second)?);
        self.permuted(&order)
    }

    /// The elements at these positions of one axis.
    pub fn picked(&self, along: usize, positions: &[usize]) -> Result<Self> {
        let mut shape = self.shape.clone();
        shape[along] = positions.len();
        self.derive(&shape, |index| {
            self.at(|axis| if axis == along { positions[index[axis]] } else { index[axis] })
        })
    }

    pub fn expanded(&self, shape: &[usize]) -> Result<Self> {
        let fits = broadcast(&self.shape, shape)? == shape;
        ensure!(fits, "the shape {:?} does not broadcast to {shape:?}", self.shape);
        let added = shape.len() - self.rank();
        self.derive(shape, |index| self.at(|axis| index[added + axis] % self.shape[axis]))
    }

    /// The matching elements of two tensors, once they are broadcast.
    pub fn zip(&self, other: &Self, term: impl Fn(Term, Term) -> Term) -> Result<Self> {
        let shape = broadcast(&self.shape, &other.shape)?;
        let (a, b) = (self.expanded(&shape)?, other.expanded(&shape)?);
        Self::new(&shape, self.kind, a.terms.iter().zip(&*b.terms).map(|(&a, &b)| term(a, b)))
    }

    pub fn concat(parts: &[Self], along: usize) -> Result<Self> {
        let first = parts.first().context("there is nothing to join")?;
        let others = |part: &Self| {
            Some([part.shape.get(..along)?, part.shape.get(along + 1..)?].map(<[_]>::to_vec))
        };
        let fit = parts.iter().all(|part| others(part) == others(first));
        ensure!(fit, "the shapes differ on more than the axis {along}");
        let mut shape = first.shape.clone();
        shape[along] = parts.iter().map(|part| part.shape[along]).sum();
        let blocks: usize = shape[..along].iter().product();
        let terms = (0..blocks).flat_map(|block| {
            parts.iter().flat_map(move |part| {
                let length = part.terms.len() / blocks;
                part.terms[block * length..][..length].iter().copied()
            })
        });
        Self::new(&shape, first.kind, terms)
    }

    pub fn is_constant(&self) -> bool {
        self.terms.iter().all(|term| term.place.is_none())
    }

    /// Whether every element is this constant.
    pub fn is_all(&self, value: f64) -> bool {
        self.terms.iter().all(|&term| term == Term::constant(value))
    }

    pub fn floats(&self) -> Vec<f32> {
        self.terms.iter().map(|term| term.offset as f32).collect()
    }

    pub fn integers(&self) -> Vec<i64> {
        self.terms.iter().map(|term| term.offset as i64).collect()
    }
}
