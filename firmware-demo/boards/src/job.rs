//! Evaluates a model that an emulator has put in memory, and reports the bits.
//!
//! A job is 16 words, of which the first three are the model file's bytes, the count of input
//! values, and whether to profile; the file, padded to whole words; and the values. Each part of
//! the report is a line, `offblock: WAY INSTRUCTIONS`, and then the outputs. A profile adds a line
//! `offblock: step INSTRUCTIONS` for each step, and `offblock: stack BYTES`. The last line is
//! `offblock: done`, or `offblock: error` and the cause.

use bytemuck::{must_cast, must_cast_slice, must_cast_slice_mut};
use core::fmt::{self, Write};
use offblock_runtime::{Error, Isa, Model};

/// The memory that holds the job and, after it, the outputs and the working memory.
pub const WORDS: usize = (16 << 20) / 4;

/// Such memory, for a program whose board has none set aside.
pub fn memory() -> *mut [u32; WORDS] {
    static mut MEMORY: [u32; WORDS] = [0; WORDS];
    &raw mut MEMORY
}

/// Where the report goes.
pub struct Report(pub fn(&[u8]));

impl Write for Report {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        (self.0)(text.as_bytes());
        Ok(())
    }
}

impl Report {
    /// Reports a line.
    pub fn line(&mut self, text: fmt::Arguments) {
        let _ = writeln!(self, "offblock: {text}");
    }
}

/// What a processor can measure.
pub trait Meter {
    /// The instructions executed so far.
    fn instructions(&self) -> u64 {
        0
    }

    /// The most bytes of stack that `work` uses.
    fn stack(&self, _work: &mut dyn FnMut()) -> usize {
        0
    }
}

/// A processor that measures nothing.
impl Meter for () {}

/// Runs the job in `memory` on each instruction set, a row at a time and, with `batches`, all
/// rows together.
pub fn run(memory: &mut [u32], batches: bool, meter: impl Meter, mut report: Report) {
    match evaluate(memory, batches, &meter, &mut report) {
        Ok(()) => report.line(format_args!("done")),
        Err(error) => report.line(format_args!("error {error}")),
    }
}

fn evaluate(
    memory: &mut [u32],
    batches: bool,
    meter: &impl Meter,
    report: &mut Report,
) -> Result<(), Error> {
    let (length, values, profiled) = (memory[0] as usize, memory[1] as usize, memory[2] != 0);
    let (file, memory) = memory[16..].split_at_mut(length.div_ceil(4));
    let (inputs, memory) = memory.split_at_mut(values);
    let (file, inputs): (&[u8], &[f32]) =
        (&must_cast_slice(file)[..length], must_cast_slice(inputs));
    let model = Model::load(file)?;
    let (outputs, work) = memory.split_at_mut(values / model.inputs() * model.outputs());
    let outputs: &mut [f32] = must_cast_slice_mut(outputs);
    for isa in Isa::available() {
        let model = model.clone().with_isa(isa);
        for way in &["single", "batch"][..1 + usize::from(batches)] {
            outputs.fill(f32::NAN);
            let start = meter.instructions();
            if *way == "batch" {
                model.evaluate_batch(inputs, outputs, work)?;
            } else {
                evaluate_singly(&model, inputs, outputs, work)?;
            }
            let spent = meter.instructions() - start;
            report.line(format_args!("{}/{way} {spent}", isa.name()));
            (report.0)(must_cast_slice(outputs));
        }
    }
    if profiled {
        profile(&model, inputs, &mut outputs[..model.outputs()], work, meter, report)?;
        let mut result = Ok(());
        let stack = meter.stack(&mut || {
            result =
                Model::load(file).and_then(|model| evaluate_singly(&model, inputs, outputs, work));
        });
        result?;
        report.line(format_args!("stack {stack}"));
    }
    Ok(())
}

#[inline(never)]
fn evaluate_singly(
    model: &Model,
    inputs: &[f32],
    outputs: &mut [f32],
    work: &mut [u32],
) -> Result<(), Error> {
    let mut rows =
        inputs.chunks_exact(model.inputs()).zip(outputs.chunks_exact_mut(model.outputs()));
    rows.try_for_each(|(input, output)| model.evaluate(input, output, work))
}

/// Reports each step's instructions for all the rows, less those of reading the meter.
fn profile(
    model: &Model,
    inputs: &[f32],
    output: &mut [f32],
    memory: &mut [u32],
    meter: &impl Meter,
    report: &mut Report,
) -> Result<(), Error> {
    let (work, counts) = memory.split_at_mut(model.work_words());
    let counts = &mut counts.as_chunks_mut::<2>().0[..model.steps().count()];
    counts.fill([0; 2]);
    let measure = |run: &mut dyn FnMut()| {
        let start = meter.instructions();
        core::hint::black_box(run)();
        meter.instructions() - start
    };
    for input in inputs.chunks_exact(model.inputs()) {
        let mut counts = counts.iter_mut();
        model.evaluate_with(input, output, work, |_, run| {
            let spent = measure(run).saturating_sub(measure(&mut || ()));
            if let Some(count) = counts.next() {
                *count = must_cast(must_cast::<_, u64>(*count) + spent);
            }
        })?;
    }
    for &mut count in counts {
        report.line(format_args!("step {}", must_cast::<_, u64>(count)));
    }
    Ok(())
}
