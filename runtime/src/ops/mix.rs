//! Graph mixing: each node's vector becomes a weighted sum of every node's. Eight bits would blur
//! a graph's weak edges, so its weights are half precision, and each sum is taken in node order.

use super::{Operands, Operator, Shape, check_halves, halves, scatter};
use crate::format::LINE;
use crate::vector::Vector;
use half::f16;
use serde::{Deserialize, Serialize};

/// Columns mixed together, so that the weights are converted once for them all.
const TILE: usize = 4;

/// `adjacency · x` for each of `count` tables with a row for each node.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Mix {
    /// Tables in one row of the model.
    pub count: u32,
    /// Nodes of the graph.
    pub nodes: u16,
    /// Values at each node.
    pub width: u16,
    /// Where the adjacency starts, in words. For each 16 nodes in turn, it holds what they take
    /// from the first node, from the second, and so on.
    pub adjacency: u32,
}

impl Mix {
    #[inline(always)]
    fn panels<'a>(&self, weights: &'a [u32]) -> Option<&'a [f16]> {
        let nodes = usize::from(self.nodes);
        halves(weights, self.adjacency, nodes.checked_mul(nodes.next_multiple_of(LINE))?)
    }
}

impl Operator for Mix {
    fn shape(&self) -> Shape {
        let words = u64::from(self.count) * u64::from(self.nodes) * u64::from(self.width);
        Shape { sources: [words, 0], target: words, scratch: 0 }
    }

    fn check(&self, weights: &[u32]) -> Result<(), &'static str> {
        if self.nodes == 0 {
            return Err("a graph has no nodes");
        }
        check_halves(self.panels(weights))
    }

    #[inline(always)]
    fn run<V: Vector>(&self, v: V, operands: Operands) -> Option<()> {
        let Operands { weights, sources: [source, _], target, rows, .. } = operands;
        let (nodes, width) = (usize::from(self.nodes), usize::from(self.width).max(1));
        let panels = self.panels(weights)?.as_chunks::<LINE>().0;
        // A column is one of the values at every node of one table.
        let columns = rows * self.count as usize * usize::from(self.width);
        for first in (0..columns).step_by(TILE) {
            let starts = [0, 1, 2, 3].map(|ahead| {
                let column = (first + ahead).min(columns - 1);
                column / width * nodes * width + column % width
            });
            let mut node = 0;
            while node < nodes {
                let lines = panels.get(node / LINE * nodes..)?.get(..nodes)?;
                node += if matches!(V::LANES, 4 | 8) && nodes - node > V::LANES {
                    tile::<V, 2>(v, lines, node, starts, width, source, target)?
                } else {
                    tile::<V, 1>(v, lines, node, starts, width, source, target)?
                };
            }
        }
        Some(())
    }
}

/// Mixes the columns at `starts` for `VECTORS` vectors of nodes from `node` on, whose edges are in
/// `lines`. It returns that number of nodes.
#[inline(always)]
fn tile<V: Vector, const VECTORS: usize>(
    v: V,
    lines: &[[f16; LINE]],
    node: usize,
    starts: [usize; TILE],
    width: usize,
    source: &[f32],
    target: &mut [f32],
) -> Option<usize> {
    let nodes = VECTORS * V::LANES;
    let (lane, mut columns) = (node % LINE / nodes * nodes, [source; TILE]);
    for (column, start) in columns.iter_mut().zip(starts) {
        *column = source.get(start..)?.get(..lines.len().saturating_sub(1) * width + 1)?;
    }
    let mut sums = [[v.splat(0.0); TILE]; VECTORS];
    for (from, line) in lines.iter().enumerate() {
        for (vector, sums) in sums.iter_mut().enumerate() {
            let edges = v.load_halves(line.get(lane + vector * V::LANES..)?)?;
            for (sum, column) in sums.iter_mut().zip(columns) {
                *sum = v.add(*sum, v.mul(edges, v.splat(*column.get(from * width)?)));
            }
        }
    }
    for (vector, sums) in sums.into_iter().enumerate() {
        let node = node + vector * V::LANES;
        for (sum, start) in sums.into_iter().zip(starts) {
            let lanes = (lines.len() - node).min(V::LANES);
            scatter(v, sum, lanes, target.get_mut(start + node * width..)?, width)?;
        }
    }
    Some(nodes)
}
