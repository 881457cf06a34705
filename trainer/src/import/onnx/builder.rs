//! Makes the float graph's nodes from tensors of terms. A layer is built for one row, and the
//! values that it reads are laid out as it needs them, by slices, joins and transposes.

use super::tensor::{Kind, Place, Tensor, Term, elements};
use crate::graph::{Activation, Graph, Linear, Operation, Value};
use anyhow::{Result, ensure};
use std::fmt;

/// The most nodes in the float graph.
const MOST_NODES: usize = 8192;

/// The error of an operator that reads several rows of the batch at once.
#[derive(Debug)]
pub struct MixesRows;

impl fmt::Display for MixesRows {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("it works across the axis that was taken for the batch")
    }
}

impl std::error::Error for MixesRows {}

/// The length of the shortest pattern that `items` are whole repeats of.
pub fn period<T: PartialEq>(items: &[T]) -> usize {
    let repeats = |&length: &usize| {
        items.len().is_multiple_of(length) && items[length..] == items[..items.len() - length]
    };
    (1..items.len()).find(repeats).unwrap_or(items.len())
}

/// The pieces of a tensor that an operation takes one at a time: vectors, images or sequences.
pub struct Pieces {
    /// The distinct pieces, whichever rows they are in, in the order of their places.
    pub terms: Vec<Term>,
    /// How many those are.
    pub count: usize,
    /// For each piece of the tensor, which of them it is, and its row.
    seats: Vec<(usize, Option<u16>)>,
}

impl Pieces {
    pub fn new(terms: &[Term], size: usize) -> Result<Self> {
        ensure!(!terms.is_empty() && size > 0, "an empty tensor is not supported");
        let mut order: Vec<(usize, &[Term])> = terms.chunks(size).enumerate().collect();
        let compare = |a: &[Term], b: &[Term]| a.iter().map(Term::key).cmp(b.iter().map(Term::key));
        order.sort_by(|a, b| compare(a.1, b.1));
        let mut pieces = Self { terms: Vec::new(), count: 0, seats: vec![(0, None); order.len()] };
        for same in order.chunk_by(|a, b| compare(a.1, b.1).is_eq()) {
            for &(at, piece) in same {
                let mut rows = piece.iter().filter_map(|term| term.row);
                let row = rows.next();
                ensure!(rows.all(|other| Some(other) == row), MixesRows);
                pieces.seats[at] = (pieces.count, row);
            }
            pieces.terms.extend(same[0].1);
            pieces.count += 1;
        }
        Ok(pieces)
    }

    /// The terms of `parts` equal parts of each piece: every piece's first part, then every second.
    pub fn by_part(&self, parts: usize) -> Vec<Term> {
        let size = self.terms.len() / self.count / parts;
        let part = |part| self.terms.chunks(size).skip(part).step_by(parts).flatten().copied();
        (0..parts).flat_map(part).collect()
    }

    /// The tensor in which each piece has become its result. The results lie in `value`, laid out
    /// as [`Self::by_part`] lays out `parts` parts.
    pub fn results(&self, value: Value, parts: usize, shape: &[usize]) -> Result<Tensor> {
        let size = elements(shape)? / self.seats.len() / parts;
        let terms = self.seats.iter().flat_map(|&(piece, row)| {
            let index = move |at: usize| (at / size * self.count + piece) * size + at % size;
            (0..parts * size).map(move |at| Term::of(value, index(at), row))
        });
        Tensor::new(shape, Kind::Real, terms)
    }
}

/// The same layer for vectors of plain places. If the packed `vectors` are all scaled alike, their
/// scaling, their order and their constants move into the weights.
pub fn fold(vectors: Vec<Term>, linear: Linear) -> (Vec<Term>, Linear) {
    let (inputs, outputs) = (linear.inputs(), linear.outputs());
    let manner = |term: &Term| (term.place.is_some(), term.gain, term.offset);
    let alike = vectors.iter().zip(&vectors[inputs..]).all(|(a, b)| manner(a) == manner(b));
    let mut order = Vec::from_iter((0..inputs).filter(|&input| vectors[input].place.is_some()));
    if !alike || order.is_empty() {
        return (vectors, linear);
    }
    let column = |input: usize| vectors[input..].iter().step_by(inputs).map(|term| term.place);
    order.sort_by(|&a, &b| column(a).cmp(column(b)));
    let weight = |input: usize, output: usize| f64::from(linear.weights[input * outputs + output]);
    let (mut kept, mut weights) = (Vec::new(), Vec::new());
    for same in order.chunk_by(|&a, &b| column(a).eq(column(b))) {
        kept.push(same[0]);
        weights.extend((0..outputs).map(|output| {
            let scaled = |&input: &usize| weight(input, output) * f64::from(vectors[input].gain);
            same.iter().map(scaled).sum::<f64>() as f32
        }));
    }
    let bias = linear.bias.iter().enumerate().map(|(output, &bias)| {
        let shifts = (0..inputs).map(|input| weight(input, output) * vectors[input].offset);
        (f64::from(bias) + shifts.sum::<f64>()) as f32
    });
    let plain = vectors.chunks(inputs).flat_map(|vector| {
        kept.iter().map(|&input| Term { gain: 1.0, offset: 0.0, ..vector[input] })
    });
    (plain.collect(), Linear { weights, bias: bias.collect() })
}

/// The transpose that puts consecutive numbers from zero in this order.
fn transpose(order: &[usize]) -> Option<Operation> {
    let (rows, columns) = (order.iter().position(|&index| index == 1)?, *order.get(1)?);
    let table = rows * columns;
    let index = |at: usize| at / table * table + at % rows * columns + at % table / rows;
    let whole = order.len().checked_rem(table)? == 0;
    (whole && (0..order.len()).map(index).eq(order.iter().copied()))
        .then_some(Operation::Transpose { rows, columns })
}

pub struct Builder {
    pub graph: Graph,
    /// For each node, the file's node that it was made for.
    pub origins: Vec<String>,
    /// The file's node that is being read.
    pub origin: String,
    /// The inputs for which the model itself fills in a missing value.
    pub filled: Vec<usize>,
}

impl Builder {
    pub fn new(inputs: usize) -> Self {
        let graph = Graph::new(inputs);
        Self { graph, origins: Vec::new(), origin: String::new(), filled: Vec::new() }
    }

    pub fn push(&mut self, operation: Operation, sources: &[Value]) -> Result<Value> {
        ensure!(
            self.origins.len() < MOST_NODES,
            "the model needs more than {MOST_NODES} steps, with those that rearrange its values"
        );
        self.origins.push(self.origin.clone());
        let value = self.graph.push(operation, sources);
        elements(&[self.graph.width(value)])?;
        Ok(value)
    }

    /// A value that holds `terms` in order.
    pub fn arrange(&mut self, terms: &[Term]) -> Result<Value> {
        let plain = self.gather(&Vec::from_iter(terms.iter().map(|term| term.place)))?;
        if terms.iter().all(|term| (term.gain, term.offset) == (1.0, 0.0)) {
            return Ok(plain);
        }
        let (weights, constant): (Vec<f32>, Vec<f32>) =
            terms.iter().map(|term| (term.gain, term.offset as f32)).unzip();
        ensure!(weights.iter().chain(&constant).all(|x| x.is_finite()), "a constant is not finite");
        self.push(Operation::Blend { weights, constant }, &[plain])
    }

    fn slice(&mut self, value: Value, from: usize, width: usize) -> Result<Value> {
        if width == self.graph.width(value) {
            return Ok(value);
        }
        self.push(Operation::Slice { from, width }, &[value])
    }

    /// A value that holds what lies at `places`, and zero where there is none.
    fn gather(&mut self, places: &[Option<Place>]) -> Result<Value> {
        let values = Vec::from_iter(places.iter().map(|place| place.map(Place::value)));
        let (pattern, indices) =
            (period(&values), Vec::from_iter(places.iter().flatten().map(|place| place.index())));
        let nearest_middle = |length: usize, is_break: &dyn Fn(usize) -> bool| {
            (1..length).filter(|&at| is_break(at)).min_by_key(|at| at.abs_diff(length / 2))
        };
        // Several sources take turns, or one is read in several runs: join two halves.
        let (left, whole) = match nearest_middle(pattern, &|at| values[at] != values[at - 1]) {
            Some(left) => (left, pattern),
            None => {
                let Some(value) = values[0] else {
                    let zeros = vec![0.0; places.len()];
                    let linear = Linear { weights: zeros.clone(), bias: zeros };
                    let any = self.slice(Value::INPUT, 0, 1)?;
                    return self.push(Operation::Dense(linear, Activation::Identity), &[any]);
                };
                let (from, length) = (indices[0], indices.len());
                let Some(left) = nearest_middle(length, &|at| indices[at] != indices[at - 1] + 1)
                else {
                    return self.slice(value, from, length);
                };
                let order = indices.iter().map(|index| index.checked_sub(from));
                if let Some(turn) = order.collect::<Option<Vec<_>>>().and_then(|it| transpose(&it))
                {
                    let table = self.slice(value, from, length)?;
                    return self.push(turn, &[table]);
                }
                (left, length)
            }
        };
        let side = |part: std::ops::Range<usize>| {
            Vec::from_iter(places.chunks(whole).flat_map(|turn| &turn[part.clone()]).copied())
        };
        let sides = [self.gather(&side(0..left))?, self.gather(&side(left..whole))?];
        self.push(Operation::Join([left, whole - left]), &sides)
    }

    /// An operation on each piece of `size` terms of `x`, whose results make a tensor of `shape`.
    pub fn apply(
        &mut self,
        operation: Operation,
        x: &Tensor,
        size: usize,
        shape: &[usize],
    ) -> Result<Tensor> {
        let pieces = Pieces::new(&x.terms, size)?;
        let source = self.arrange(&pieces.terms)?;
        pieces.results(self.push(operation, &[source])?, 1, shape)
    }
}
