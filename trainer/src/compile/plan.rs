//! Places a program's buffers in working memory: the largest first, each at the lowest word
//! that no buffer alive at the same time has taken.

use super::lower::Lowered;
use crate::graph::{Graph, Node, Operation, Value};
use anyhow::Result;
use offblock_runtime::format::{Buffer, Place, Step};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tenant {
    Value(Value),
    Scratch(usize),
}

struct Lease {
    words: u64,
    steps: RangeInclusive<usize>,
    at: u64,
}

/// The value that holds `value`'s words, and where they start in it: itself, unless it is a slice.
fn whole(graph: &Graph, mut value: Value) -> (Value, usize) {
    let mut start = 0;
    while let Some(Node { operation: Operation::Slice { from, .. }, sources, .. }) =
        graph.maker(value)
    {
        (value, start) = (sources[0], start + from);
    }
    (value, start)
}

/// The steps with their buffers, and the words of working memory that they need.
pub fn place(lowered: &[Lowered], graph: &Graph) -> Result<(Vec<Step>, u32)> {
    let mut leases = BTreeMap::new();
    for (step, Lowered { op, sources, target }) in lowered.iter().enumerate() {
        let lease = |words| Lease { words, steps: step..=step, at: 0 };
        leases.insert(Tenant::Scratch(step), lease(op.shape().scratch));
        if *target != graph.output() {
            leases.insert(Tenant::Value(*target), lease(op.shape().target));
        }
        for source in sources {
            if let Some(lease) = leases.get_mut(&Tenant::Value(whole(graph, *source).0)) {
                lease.steps = *lease.steps.start()..=step;
            }
        }
    }

    let mut waiting: Vec<&mut Lease> = leases.values_mut().collect();
    waiting.sort_by_key(|lease| Reverse(lease.words));
    // In the order of their places.
    let mut placed: Vec<&Lease> = Vec::new();
    for lease in waiting {
        for other in &placed {
            let together = other.steps.start() <= lease.steps.end()
                && lease.steps.start() <= other.steps.end();
            if together && other.at < lease.at + lease.words {
                lease.at = lease.at.max(other.at + other.words);
            }
        }
        placed.insert(placed.partition_point(|other| other.at <= lease.at), lease);
    }
    let work_words =
        u32::try_from(placed.iter().map(|lease| lease.at + lease.words).max().unwrap_or(0))?;

    let buffer = |tenant, start: usize, words: u64| {
        let (place, at) =
            leases.get(&tenant).map_or((Place::Row, 0), |lease| (Place::Work, lease.at));
        Buffer { place, at: at as u32 + start as u32, words: words as u32 }
    };
    let value = |value: Value, words: u64| {
        let (holder, start) = whole(graph, value);
        buffer(Tenant::Value(holder), start, words)
    };
    let steps = lowered.iter().enumerate().map(|(step, Lowered { op, sources, target })| {
        let shape = op.shape();
        let source = |at: usize| Some(value(*sources.get(at)?, shape.sources[at]));
        Step {
            op: *op,
            sources: [0, 1].map(|at| source(at).unwrap_or_default()),
            target: value(*target, shape.target),
            scratch: buffer(Tenant::Scratch(step), 0, shape.scratch),
        }
    });
    Ok((steps.collect(), work_words))
}
