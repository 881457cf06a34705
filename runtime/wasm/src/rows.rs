//! The first level: a model that evaluates feature rows. They pass through two buffers of fixed
//! size, so the memory does not grow after loading, however long a batch is.

use crate::exchange::{load, memory};
use crate::json::Json;
use offblock_runtime::Model;
use offblock_runtime::format::BLOCK;

/// The most values in a buffer, unless one row has more.
const VALUES: usize = 1 << 18;

struct Rows {
    model: Model<'static>,
    inputs: &'static mut [f32],
    outputs: &'static mut [f32],
    work: &'static mut [u32],
}

#[unsafe(no_mangle)]
extern "C" fn rows_load() -> Option<&'static mut Rows> {
    load(|file| {
        let model = Model::load(file)?;
        let room = (VALUES / model.inputs().max(model.outputs())).clamp(1, BLOCK);
        let inputs = memory::<f32>(room * model.inputs())?;
        let outputs = memory::<f32>(room * model.outputs())?;
        let work = memory(model.batch_work_words() + model.outputs())?;
        model.self_test(work)?;
        let structure = model.structure();
        let about = object! {
            kind: structure.kind,
            inputs: model.inputs(),
            outputs: model.outputs(),
            input_names: Json::list(structure.input_names.lines()),
            output_names: Json::list(structure.output_names.lines()),
            room: room,
            inputs_at: inputs.as_mut_ptr().expose_provenance(),
            outputs_at: outputs.as_ptr().expose_provenance(),
        };
        Ok((Rows { model, inputs, outputs, work }, about))
    })
}

/// Evaluates the first `count` rows of the buffer.
#[unsafe(no_mangle)]
extern "C" fn rows_evaluate(rows: &mut Rows, count: usize) {
    let Rows { model, inputs, outputs, work } = rows;
    let (inputs, outputs) =
        (&inputs[..count * model.inputs()], &mut outputs[..count * model.outputs()]);
    let outcome = match count {
        1 => model.evaluate(inputs, outputs, work),
        _ => model.evaluate_batch(inputs, outputs, work),
    };
    assert!(outcome.is_ok(), "the buffers were made for this model");
}
