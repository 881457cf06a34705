//! Multi-head self-attention. Each lane is one query, so the sums over keys, and the softmax, run
//! in the same order on every instruction set.

use super::matrix::scratch_vectors;
use super::{Matrix, Operands, Operator, Shape, paired, scatter, take};
use crate::format::LINE;
use crate::math::exps;
use crate::vector::Vector;
use serde::{Deserialize, Serialize};

/// Keys scored together, and values of a head summed together, which keeps the adders busy.
const TILE: usize = 4;

/// `x + attention(x)` for each of `count` tables with a row for each token.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Attention {
    /// Tables in one row of the model.
    pub count: u32,
    /// Tokens that attend to one another.
    pub tokens: u16,
    /// Heads, which share a token's values equally.
    pub heads: u16,
    /// From a token to its queries, keys and values. The queries are already scaled.
    pub project: Matrix,
    /// From the heads' results back to a token.
    pub merge: Matrix,
}

/// One head's view of a table's projections.
struct Head<'a> {
    /// From the first token's first query value.
    projections: &'a [f32],
    tokens: usize,
    /// Values in a token, and in this head.
    width: usize,
    size: usize,
}

impl Head<'_> {
    /// Attends from a vector of tokens, starting at `first`, and writes their results `width` apart.
    #[inline(always)]
    fn attend<V: Vector>(
        &self,
        v: V,
        first: usize,
        queries: &mut [[f32; LINE]],
        scores: &mut [[f32; LINE]],
        results: &mut [f32],
    ) -> Option<()> {
        let Self { projections, tokens, width, size } = *self;
        let (stride, lanes) = ((3 * width).max(1), (tokens - first).min(V::LANES));
        for (at, line) in queries.iter_mut().enumerate() {
            for (lane, query) in line.iter_mut().take(V::LANES).enumerate() {
                *query = *projections.get((first + lane.min(lanes - 1)) * stride + at)?;
            }
        }

        let mut most = v.splat(f32::MIN);
        for start in (0..tokens).step_by(TILE) {
            let at = [0, 1, 2, 3].map(|ahead| (start + ahead).min(tokens - 1));
            let mut keys = [projections; TILE];
            for (key, at) in keys.iter_mut().zip(at) {
                *key = projections.get(at * stride + width..)?.get(..queries.len())?;
            }
            let mut sums = [v.splat(0.0); TILE];
            for (index, query) in queries.iter().enumerate() {
                for (sum, key) in sums.iter_mut().zip(keys) {
                    *sum = v.add(*sum, v.mul(v.load(query), v.splat(*key.get(index)?)));
                }
            }
            for (sum, at) in sums.into_iter().zip(at) {
                most = v.max(sum, most);
                v.store(scores.get_mut(at)?, sum);
            }
        }

        let mut total = v.splat(0.0);
        for score in &mut *scores {
            let [share] = exps(v, [v.sub(v.load(score), most)]);
            total = v.add(total, share);
            v.store(score, share);
        }

        for start in (0..size).step_by(TILE) {
            let at = [0, 1, 2, 3].map(|ahead| (start + ahead).min(size - 1));
            let mut sums = [v.splat(0.0); TILE];
            for (share, token) in
                paired(scores.iter(), projections.get(2 * width..)?.chunks(stride))
            {
                for (sum, at) in sums.iter_mut().zip(at) {
                    *sum = v.add(*sum, v.mul(v.load(share), v.splat(*token.get(at)?)));
                }
            }
            for (sum, at) in sums.into_iter().zip(at) {
                scatter(
                    v,
                    v.div(sum, total),
                    lanes,
                    results.get_mut(first * width + at..)?,
                    width,
                )?;
            }
        }
        Some(())
    }
}

impl Operator for Attention {
    fn shape(&self) -> Shape {
        let (tokens, width) = (u64::from(self.tokens), u64::from(self.project.inputs));
        let lines = tokens + width / u64::from(self.heads.max(1));
        let rounding = scratch_vectors(self.tokens.into()) * self.project.scratch_words();
        let words = u64::from(self.count) * tokens * width;
        Shape {
            sources: [words, 0],
            target: words,
            scratch: 3 * tokens * width + lines * LINE as u64 + rounding,
        }
    }

    fn check(&self, weights: &[u32]) -> Result<(), &'static str> {
        let width = u32::from(self.project.inputs);
        if self.tokens == 0 || self.heads == 0 || !width.is_multiple_of(self.heads.into()) {
            return Err("attention's heads do not divide its tokens");
        }
        self.project.check_as(width, 3 * width, weights)?;
        self.merge.check_as(width, width, weights)
    }

    #[inline(always)]
    fn run<V: Vector>(&self, v: V, operands: Operands) -> Option<()> {
        let Operands { weights, sources: [source, _], target, mut scratch, .. } = operands;
        let (tokens, width) = (usize::from(self.tokens), usize::from(self.project.inputs));
        let (size, table) = (width.checked_div(self.heads.into())?.max(1), (tokens * width).max(1));
        let projections = take(&mut scratch, 3 * table)?;
        let queries = take(&mut scratch, size * LINE)?.as_chunks_mut().0;
        let scores = take(&mut scratch, tokens * LINE)?.as_chunks_mut().0;
        for (source, target) in paired(source.chunks_exact(table), target.chunks_exact_mut(table)) {
            self.project.view(weights)?.multiply(v, tokens, source, projections, scratch)?;
            for at in (0..width).step_by(size) {
                let head = Head { projections: projections.get(at..)?, tokens, width, size };
                for first in (0..tokens).step_by(V::LANES) {
                    head.attend(v, first, queries, scores, target.get_mut(at..)?)?;
                }
            }
            self.merge.view(weights)?.multiply(v, tokens, target, projections, scratch)?;
            for ((target, x), attended) in target.iter_mut().zip(source).zip(&*projections) {
                *target = x + attended;
            }
        }
        Some(())
    }
}
