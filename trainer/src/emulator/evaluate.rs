//! Evaluates rows on an emulated processor. `firmware-demo/boards/src/job.rs` is the other end,
//! and describes the job and the report.

use super::kit;
use super::process::Process;
use super::processor::{Launch, Processor};
use crate::model_file::ModelFile;
use anyhow::{Context, Result, bail, ensure};
use std::time::Duration;

/// The emulated memory for the model, the rows, the outputs and the work.
const JOB_WORDS: usize = (16 << 20) / 4;
/// Rows in one run of the emulator, so that one time limit suits any number of rows.
const ROWS_A_RUN: usize = 4096;
const LIMIT: Duration = Duration::from_secs(600);
const MARK: &[u8] = b"offblock: ";

/// What an emulated processor made of some rows.
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    /// The output rows, one after the other.
    pub outputs: Vec<f32>,
    /// The mean number of instructions for a row. They are not cycles.
    pub instructions: u64,
    /// After [`profile`], those of each step of the model.
    pub steps: Vec<u64>,
    /// After [`profile`], the most stack that loading the model or evaluating a row took.
    pub stack_bytes: u64,
}

/// Evaluates `rows`, which lie one after the other, on a Cortex-M4 in QEMU.
pub fn evaluate(model_file: &[u8], rows: &[f32]) -> Result<Evaluation> {
    Ok(Processor::CortexM4.run(model_file, rows, false)?.pop().unwrap_or_default().1)
}

/// As [`evaluate`], and measures each step and the stack, which takes three times as long.
pub fn profile(model_file: &[u8], rows: &[f32]) -> Result<Evaluation> {
    Ok(Processor::CortexM4.run(model_file, rows, true)?.pop().unwrap_or_default().1)
}

impl Processor {
    /// Evaluates `rows` in every way that the runtime has on this processor. The ways have names
    /// such as `avx512/batch`. Only the Cortex-M4's instructions are counted.
    pub fn evaluate(self, model_file: &[u8], rows: &[f32]) -> Result<Vec<(String, Evaluation)>> {
        self.run(model_file, rows, false)
    }

    fn run(
        self,
        model_file: &[u8],
        rows: &[f32],
        profiled: bool,
    ) -> Result<Vec<(String, Evaluation)>> {
        let Launch { emulator, arguments, files, program, rom_words } = self.launch();
        let program = kit::firmware(program)?;
        let model = ModelFile::new(model_file)?;
        let (model, start) = (model.model(), 16 + model_file.len().div_ceil(4));
        let (inputs, outputs) = (model.inputs(), model.outputs());
        ensure!(rows.len().is_multiple_of(inputs), "the rows do not have {inputs} values each");
        // A profile keeps a count for each step after the working memory.
        let work = model.batch_work_words() + 2 * model.steps().count();
        let fitting = JOB_WORDS.saturating_sub(start + work) / (inputs + outputs);
        let fitting = fitting.min(rom_words.unwrap_or(JOB_WORDS).saturating_sub(start) / inputs);
        ensure!(fitting > 0, "the model and its working memory exceed the emulator's memory");

        let folder = tempfile::tempdir()?;
        for (name, bytes) in files {
            std::fs::write(folder.path().join(name), bytes)?;
        }
        // A copy keeps the permission to execute, which QEMU wants of a Linux program.
        std::fs::copy(&program, folder.path().join("firmware"))?;
        let mut ways = Vec::new();
        for part in rows.chunks(fitting.min(ROWS_A_RUN) * inputs) {
            let mut head = [0u32; 16];
            head[..3].copy_from_slice(&[
                model_file.len() as u32,
                part.len() as u32,
                profiled.into(),
            ]);
            let mut job = [bytemuck::bytes_of(&head), model_file].concat();
            job.resize(start * 4, 0);
            job.extend(bytemuck::cast_slice(part));
            if let Some(words) = rom_words {
                job.resize(words * 4, 0);
                job.extend(std::fs::read(&program)?);
            }
            std::fs::write(folder.path().join("job"), job)?;
            let mut process = Process::start(emulator, &arguments, folder.path())?;
            read_report(&process.output(LIMIT)?, part.len() / inputs * outputs, &mut ways)
                .map_err(|error| anyhow::anyhow!("{error}; {}", process.complaints()))?;
        }
        for (_, evaluation) in &mut ways {
            let counts = evaluation.steps.iter_mut().chain([&mut evaluation.instructions]);
            counts.for_each(|count| *count /= (rows.len() / inputs) as u64);
        }
        Ok(ways)
    }
}

/// Adds each part of a report, with its `values` outputs, to what earlier runs gave that way.
fn read_report(report: &[u8], values: usize, ways: &mut Vec<(String, Evaluation)>) -> Result<()> {
    const CUT: &str = "the emulator stopped before the firmware had finished";
    let (mut rest, mut way, mut step) = (report, 0, 0);
    loop {
        let mark = rest.windows(MARK.len()).position(|bytes| bytes == MARK).context(CUT)?;
        let mut parts = rest[mark + MARK.len()..].splitn(2, |&byte| byte == b'\n');
        let line = String::from_utf8_lossy(parts.next().context(CUT)?);
        rest = parts.next().context(CUT)?;
        let (name, count) = match line.split_once(' ') {
            None => return Ok(()),
            Some(("error", cause)) => bail!("the emulated processor reports: {cause}"),
            Some((name, count)) => (name, count.parse::<u64>()?),
        };
        match (name, ways.last_mut()) {
            ("stack", Some((_, last))) => last.stack_bytes = last.stack_bytes.max(count),
            ("step", Some((_, last))) => {
                last.steps.resize(last.steps.len().max(step + 1), 0);
                last.steps[step] += count;
                step += 1;
            }
            _ => {
                if way == ways.len() {
                    ways.push((name.to_owned(), Evaluation::default()));
                }
                let bytes = rest.split_off(..values * 4).context(CUT)?;
                ways[way].1.instructions += count;
                ways[way].1.outputs.extend(bytemuck::pod_collect_to_vec::<u8, f32>(bytes));
                way += 1;
            }
        }
    }
}
