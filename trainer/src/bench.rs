//! Times a model, and each of its operators, through the runtime's public interface on one
//! thread; or counts their instructions on an emulated Cortex-M4.

use crate::model_file::ModelFile;
use crate::training::spread;
use crate::{emulator, inspect};
use anyhow::{Result, ensure};
use offblock_runtime::Model;
use serde::Serialize;
use serde_json::{Value, json};
use std::hint::black_box;
use std::time::{Duration, Instant};

/// Values in the rows that are timed: fewer are repeated, and more are left out.
const VALUES: usize = 1 << 18;
const PASSES: usize = 21;
const SHORTEST_PASS: Duration = Duration::from_millis(10);
/// How long one step is repeated on one row.
const SHORTEST_STEP: Duration = Duration::from_micros(200);
/// The most operations that are sent to the emulator, unless one row takes more.
const EMULATED_OPERATIONS: u64 = 1 << 24;
const NO_ROWS: &str = "there are no rows to time: give some with --rows";

/// Nanoseconds a row: the median of 21 passes over the rows.
#[derive(Debug, Serialize)]
pub struct Timing {
    /// With a call for each row.
    pub single_ns: f64,
    /// With one call for them all.
    pub batch_ns: f64,
    /// The instruction set.
    pub isa: &'static str,
    /// The rows in a pass.
    pub rows: usize,
}

fn median_ns(
    rows: usize,
    mut pass: impl FnMut() -> Result<(), offblock_runtime::Error>,
) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..PASSES {
        let (start, mut done) = (Instant::now(), 0);
        while done == 0 || start.elapsed() < SHORTEST_PASS {
            pass()?;
            done += rows;
        }
        times.push(start.elapsed().as_nanos() as f64 / done as f64);
    }
    Ok(median(times))
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    (times[PASSES / 2] * 10.0).round() / 10.0
}

/// Times `model` on `rows`. A few rows are repeated, which flatters only trees that are walked
/// rather than scanned.
pub fn time(model: &Model, rows: &[f32]) -> Result<Timing> {
    ensure!(!rows.is_empty(), NO_ROWS);
    let count = (VALUES / (model.inputs() + model.work_words() / 4)).max(1);
    let rows: Vec<f32> = rows.iter().copied().cycle().take(count * model.inputs()).collect();
    let (mut outputs, mut work) =
        (vec![0.0; count * model.outputs()], vec![0; model.batch_work_words()]);
    let single_ns = median_ns(count, || {
        let mut each = rows.chunks(model.inputs()).zip(outputs.chunks_mut(model.outputs()));
        each.try_for_each(|(row, output)| {
            model.evaluate(black_box(row), black_box(output), &mut work)
        })
    })?;
    let batch_ns = median_ns(count, || {
        model.evaluate_batch(black_box(&rows), black_box(&mut outputs), &mut work)
    })?;
    Ok(Timing { single_ns, batch_ns, isa: model.isa().name(), rows: count })
}

/// Each step's nanoseconds for one row, when it is repeated alone.
fn time_steps(model: &Model, rows: &[f32]) -> Result<Vec<f64>> {
    let (mut output, mut work) = (vec![0.0; model.outputs()], vec![0; model.work_words()]);
    let mut times = vec![Vec::new(); model.steps().count()];
    for row in rows.chunks(model.inputs()).cycle().take(PASSES) {
        let mut times = times.iter_mut();
        model.evaluate_with(row, &mut output, &mut work, |_, run| {
            let (start, mut done) = (Instant::now(), 0);
            // Doubling keeps the clock's own time out of a short step's.
            while done == 0 || start.elapsed() < SHORTEST_STEP {
                (0..=done).for_each(|_| run());
                done = 2 * done + 1;
            }
            let time = start.elapsed().as_nanos() as f64 / f64::from(done);
            times.next().into_iter().for_each(|times| times.push(time));
        })?;
    }
    Ok(times.into_iter().map(median).collect())
}

/// [`inspect::operators`], each with one more field.
fn operators<T: Serialize>(model: &Model, field: &str, values: Vec<T>) -> Value {
    let mut operators = inspect::operators(model);
    operators.iter_mut().zip(values).for_each(|(operator, value)| operator[field] = json!(value));
    operators.into()
}

/// A [`Timing`], with each operator's time and memory.
pub fn on_host(model: &Model, rows: &[f32]) -> Result<Value> {
    let mut result = json!(time(model, rows)?);
    result["operators"] = operators(model, "single_ns", time_steps(model, rows)?);
    Ok(result)
}

/// The mean instructions for a row and the most stack, with each operator's instructions and memory.
pub fn on_cortex_m4(file: &ModelFile, rows: &[f32]) -> Result<Value> {
    ensure!(!rows.is_empty(), NO_ROWS);
    let model = file.model();
    let most = (EMULATED_OPERATIONS / model.cost().max(1)).min(256);
    let rows = spread(rows, model.inputs(), most as usize);
    let profile = emulator::profile(file.bytes(), &rows)?;
    Ok(json!({
        "instructions": profile.instructions,
        "stack_bytes": profile.stack_bytes,
        "rows": rows.len() / model.inputs(),
        "operators": operators(&model, "instructions", profile.steps),
    }))
}
