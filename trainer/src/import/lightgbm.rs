//! Turns a LightGBM text model into a float graph, with rows that probe its splits.

use crate::graph::trees::{Ensemble, Finish, Test, greatest_left};
use crate::graph::{Activation, Boosted, Graph, Operation, Value};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

/// The most rows that are made up, and the most values in them.
const PROBES: (usize, usize) = (512, 1 << 22);
/// The categories that are probed of each split's set.
const CATEGORIES: usize = 64;

/// Rows whose values lie on the trees' thresholds or among their categories, just past those, or
/// are missing.
pub fn probes(ensemble: &Ensemble) -> Vec<f32> {
    let mut values = vec![vec![f32::NAN, 0.0]; ensemble.inputs()];
    for split in ensemble.trees.iter().flat_map(|tree| &tree.splits) {
        match &split.test {
            &Test::AtMost(threshold, _) => {
                values[split.input]
                    .extend([greatest_left(threshold), greatest_left(threshold).next_up()]);
            }
            Test::Among(bits) => {
                let all = (0..bits.len() * 32).map(|category| category as f32);
                let listed = all.filter(|&category| split.test.passes(category)).take(CATEGORIES);
                values[split.input].extend(listed.flat_map(|listed| [listed, listed + 1.0]));
            }
        }
    }
    let (random, rows) = (&mut StdRng::seed_from_u64(0), PROBES.0.min(PROBES.1 / values.len()));
    (0..rows.max(1)).flat_map(|_| &values).filter_map(|it| it.choose(random).copied()).collect()
}

/// The graph that gives LightGBM's predictions.
pub fn graph(ensemble: Ensemble) -> Graph {
    let (mut graph, outputs, finish) =
        (Graph::new(ensemble.inputs()), ensemble.outputs, ensemble.finish);
    let sums =
        graph.push(Operation::Forest(vec![Boosted { ensemble, base: None }]), &[Value::INPUT]);
    match finish {
        Some(Finish::Softmax) => {
            graph.push(Operation::Softmax(outputs), &[sums]);
        }
        Some(Finish::SignedSquare) => {
            // The size of x is x + 2 relu(-x).
            let times = |factor, constant| Operation::Blend { weights: vec![factor], constant };
            let negative = graph.push(times(-1.0, vec![0.0]), &[sums]);
            let below = graph.push(Operation::Add(Activation::Relu), &[negative]);
            let size = graph.push(times(2.0, Vec::new()), &[below, sums]);
            graph.push(Operation::Multiply, &[sums, size]);
        }
        None => {}
    }
    graph
}
