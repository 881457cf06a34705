//! Prepares an ONNX model for evaluation by tract.

use anyhow::Result;
use tract_onnx::prelude::*;
use tract_onnx::tract_core::ops::array::{Pad, PadMode};
use tract_onnx::tract_core::ops::gru_seq::GruSeq;
use tract_onnx::tract_core::ops::lstm_seq::LstmSeq;

/// Optimises `model`. Use this instead of `into_optimized`.
///
/// tract 0.23's fused LSTM and GRU require `X · Wᵀ` in row-major order, and get it column-major if
/// the input size is 1 ("xw not contiguous"). A zero column in `X` and `W` leaves the product equal.
pub fn optimize_model(model: InferenceModel) -> Result<TypedModel> {
    let mut model = model.into_typed()?;
    for id in 0..model.nodes().len() {
        let node = model.node(id).clone();
        let is_fused = node.op_is::<LstmSeq>() || node.op_is::<GruSeq>();
        if !is_fused || model.outlet_fact(node.inputs[0])?.shape.last() != Some(&1.into()) {
            continue;
        }
        for (slot, &input) in node.inputs[..2].iter().enumerate() {
            let mut pads = vec![(0, 0); model.outlet_fact(input)?.rank() - 1];
            pads.push((0, 1));
            let pad = Pad { pads, mode: PadMode::default() };
            let padded = model.wire_node(format!("{}.pad{slot}", node.name), pad, &[input])?;
            model.add_edge(padded[0], InletId::new(id, slot))?;
        }
    }
    model.into_optimized()
}
