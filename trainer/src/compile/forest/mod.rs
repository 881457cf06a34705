//! Lays down trees with 16-bit leaves, in whichever of the runtime's two encodings suits them.

mod banks;
mod columns;
mod grove;
mod piece;

use super::weights::Weights;
use crate::graph::Boosted;
use anyhow::{Context, Result, ensure};
use columns::Columns;
use grove::Keys;
use offblock_runtime::ops::Op;
use offblock_runtime::ops::forest::{Forest, MAX_TREES, Output};
use piece::{Piece, cut};

/// Speed may make a model larger only while its weights take no more than this, so that it still
/// fits a device's slot.
const ROOM_BYTES: usize = 320 << 10;

/// How trees compare their inputs. The results have the same bits either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Trees {
    /// Directly if one row is then clearly faster, and the file still fits a display
    Fastest,
    /// By their ranks: usually the smaller file, and the faster in a batch
    Ranked,
    /// Directly, up to 32,768 splits: the fewest instructions on a microcontroller
    Direct,
}

/// Chooses an output's scale, so that its widest tree spans 16 bits. A tree's leaves are stored
/// less the least of them; `zero` takes that back in integers, where nothing is lost.
fn output(part: &Boosted, pieces: &[Piece]) -> Output {
    let ranges: Vec<(f64, f64)> = pieces.iter().map(Piece::least_and_most).collect();
    let widest = ranges.iter().map(|(least, most)| most - least).fold(1e-30, f64::max);
    let scale = ((widest / f64::from(u16::MAX)) as f32).next_up();
    let (mut zero, mut bias) = (0, 0.0);
    for (least, most) in ranges {
        let steps = ((0f64.clamp(least, most) - least) / f64::from(scale)).round();
        zero += steps as u32;
        bias += least + steps * f64::from(scale);
    }
    let base = part.base.map_or(Output::NO_BASE, |base| base as u16);
    Output { zero, scale, bias: bias as f32, base, activation: part.ensemble.link as u16 }
}

/// Lays down the ensembles as one forest, which takes `count` rows of features.
pub fn quantise(parts: &[Boosted], count: u32, trees: Trees, weights: &mut Weights) -> Result<Op> {
    let inputs = u16::try_from(parts[0].ensemble.inputs())
        .context("a forest has more than 65,535 features")?;
    let splits = parts.iter().flat_map(|part| &part.ensemble.trees).flat_map(|tree| &tree.splits);
    let mut direct = weights.clone();
    let columns = Columns::new(splits, weights)?;

    let (mut pieces, mut outputs) = (Vec::new(), Vec::new());
    for part in parts {
        let mut classes: Vec<Vec<Piece>> = (0..part.ensemble.outputs).map(|_| Vec::new()).collect();
        for tree in &part.ensemble.trees {
            classes[tree.output].extend(cut(tree, outputs.len() + tree.output, &columns)?);
        }
        for class in classes {
            ensure!(
                pieces.len() + class.len() <= MAX_TREES,
                "a forest has more than 32,768 trees of 256 leaves"
            );
            outputs.push(output(part, &class));
            pieces.extend(class.into_iter().filter(|piece| !piece.splits.is_empty()));
        }
    }
    ensure!(outputs.len() <= usize::from(u16::MAX), "a forest has more than 65,535 outputs");

    let keys = Keys::new(&pieces, &columns, inputs.into()).filter(|keys| match trees {
        Trees::Fastest => 4 * keys.cycles(&pieces) < 3 * banks::cycles(&pieces, &columns),
        Trees::Ranked => false,
        Trees::Direct => true,
    });
    let grove = keys.map(|keys| keys.lay(&pieces, count, &outputs, &mut direct)).transpose()?;
    let banks = banks::lay(&mut pieces, &columns, &outputs, weights)?;
    let (outputs, banks) = (weights.section(&outputs)?, weights.section(&banks)?);
    let has_room = direct.bytes() <= weights.bytes().max(ROOM_BYTES);
    if let Some(grove) = grove.filter(|_| has_room || trees == Trees::Direct) {
        *weights = direct;
        return Ok(Op::Grove(grove));
    }
    Ok(Op::Forest(Forest { count, inputs, outputs, banks }))
}
