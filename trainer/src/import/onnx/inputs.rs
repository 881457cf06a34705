//! The shapes of a file's inputs, and which of their axes is the batch.

use super::tensor::{Kind, elements};
use anyhow::{Context, Result, bail, ensure};
use tract_onnx::pb::tensor_shape_proto::dimension::Value::{DimParam, DimValue};
use tract_onnx::pb::{GraphProto, ValueInfoProto, type_proto};

/// The size that a dynamic batch is given: enough to see an operator work across rows.
const DYNAMIC_BATCH: usize = 2;
/// The largest fixed batch.
const MOST_BATCH: usize = u16::MAX as usize;

pub struct Input {
    pub name: String,
    pub kind: Kind,
    pub shape: Vec<usize>,
    /// Its dynamic axis, with that axis's name.
    pub dynamic: Option<(usize, String)>,
}

impl Input {
    /// Reads an input, and fixes the size of its dynamic axis in the file.
    fn fix(info: &mut ValueInfoProto) -> Result<Self> {
        let kind = info.r#type.as_mut().and_then(|kind| kind.value.as_mut());
        let type_proto::Value::TensorType(tensor) = kind.context("only tensors are supported")?;
        let axes = &mut tensor.shape.as_mut().context("an unknown shape is not supported")?.dim;
        let (rank, mut shape, mut dynamic) = (axes.len(), Vec::new(), None);
        for (axis, size) in axes.iter_mut().enumerate() {
            let name = match &size.value {
                &Some(DimValue(size @ 1..)) => {
                    shape.push(size as usize);
                    continue;
                }
                Some(DimParam(name)) => name.escape_debug().to_string(),
                _ => "?".into(),
            };
            // A recurrent layer's batch may follow its steps.
            if dynamic.is_some() || !(axis == 0 || ((axis, rank) == (1, 3) && shape[0] > 1)) {
                bail!(dynamic_shape(axis, &name));
            }
            (dynamic, size.value) = (Some((axis, name)), Some(DimValue(DYNAMIC_BATCH as i64)));
            shape.push(DYNAMIC_BATCH);
        }
        elements(&shape)?;
        Ok(Self {
            name: info.name.clone(),
            kind: Kind::of(tensor.elem_type.into())?,
            shape,
            dynamic,
        })
    }
}

/// Why a dynamic axis is refused.
pub fn dynamic_shape(axis: usize, name: &str) -> String {
    format!(
        "a dynamic shape is not supported, and axis {axis} (`{name}`) is dynamic: \
         export the model with a fixed size for every axis but the batch"
    )
}

/// The inputs of `graph`, whose shapes are fixed from now on.
pub fn fix(graph: &mut GraphProto) -> Result<Vec<Input>> {
    ensure!(!graph.input.is_empty() && !graph.output.is_empty(), "it has no input, or no output");
    let fix = |info: &mut ValueInfoProto| {
        Input::fix(info).with_context(|| format!("the input `{}`", info.name.escape_debug()))
    };
    graph.input.iter_mut().map(fix).collect()
}

/// A batch of rows, and each input's axis for it. Without one, all of the input is one row.
pub struct Batch {
    pub rows: usize,
    pub axes: Vec<Option<usize>>,
}

/// The batches that the inputs may have, the likeliest first. A dynamic axis leaves no choice.
pub fn batches(inputs: &[Input]) -> Result<Vec<Batch>> {
    if let Some(dynamic) = inputs.iter().find(|input| input.dynamic.is_some()) {
        if let Some(fixed) = inputs.iter().find(|input| input.dynamic.is_none()) {
            let [dynamic, fixed] = [dynamic, fixed].map(|input| input.name.escape_debug());
            bail!(
                "a dynamic shape is not supported: `{dynamic}` has a batch, and `{fixed}` has none"
            );
        }
        let axes = inputs.iter().map(|input| Some(input.dynamic.as_ref()?.0)).collect();
        return Ok(vec![Batch { rows: DYNAMIC_BATCH, axes }]);
    }
    let on = |axis: usize| {
        let rows = *inputs[0].shape.get(axis).filter(|&&rows| rows <= MOST_BATCH)?;
        let has = |input: &Input| input.shape.len() > axis + 1 && input.shape[axis] == rows;
        inputs.iter().all(has).then(|| Batch { rows, axes: vec![Some(axis); inputs.len()] })
    };
    let none = Batch { rows: 1, axes: vec![None; inputs.len()] };
    Ok([on(0), on(1), Some(none)].into_iter().flatten().collect())
}
