//! The tables of the emulated Cortex-M4: whole evaluations, in instructions.

use crate::cases::{Case, Sample, forests, networks, shipped_path};
use crate::peers::SAME_TREES;
use crate::table::{Table, count, rounded, target};
use crate::workshop::run;
use anyhow::{Context, Result, bail, ensure};
use offblock::compile::Trees;
use offblock::emulator::{self, kit};
use offblock::graph::Activation::{Identity, Sigmoid};
use offblock::model_file::ModelFile;
use offblock::training::{Training, spread};
use std::process::Command;

/// The mean instructions for a row, if the chip gives the host's bits.
fn instructions(file: &ModelFile, rows: &[f32]) -> Result<u64> {
    let evaluation = emulator::evaluate(file.bytes(), rows)?;
    ensure!(evaluation.outputs == file.evaluate(rows)?, "the chip and the host disagree");
    Ok(evaluation.instructions)
}

/// emlearn's instructions for a row, and its forest's bytes.
fn emlearn(sample: &Sample, case: &Case) -> Result<[u64; 2]> {
    let (workshop, parts) = (sample.workshop, case.forest().context("it is not a forest")?);
    let files = [
        workshop.file("model.txt", parts[0].ensemble.text.as_bytes())?,
        workshop.rows(&case.rows)?,
    ];
    let settings = serde_json::json!({ "width": case.inputs() });
    let program = workshop.prepare("emlearn.elf", &[&files[0], &files[1]], settings)?;
    let mut qemu = Command::new("timeout");
    qemu.arg("60").arg(kit::emulator("qemu-system-arm"));
    qemu.args("-machine mps2-an386 -nodefaults -display none -nic none -icount shift=6".split(' '));
    let report: Vec<u32> =
        bytemuck::pod_collect_to_vec(&run(qemu.args(["-semihosting", "-kernel"]).arg(program))?);
    let [instructions, bytes, ref outputs @ ..] = report[..] else { bail!("it reports nothing") };
    SAME_TREES.check(&case.model.file.evaluate(&case.rows)?, bytemuck::cast_slice(outputs), 1)?;
    Ok([instructions.into(), bytes.into()])
}

pub fn beside_peers(sample: &Sample) -> Result<Table> {
    let figures = ["Theirs", "offblock", "Share", "Target"];
    let mut table = Table::new("Cortex-M4, beside peers", &["Work", "Peer"], &figures);
    let mut push = |labels: [&str; 2], theirs: u64, ours: u64, most: u64| {
        let share = rounded(ours as f64 / theirs as f64);
        table.push(
            &labels,
            vec![count(theirs), count(ours), share, target(count(most), ours <= most)],
        );
    };
    // CMSIS-NN 7.0 at -O3 was counted once in the same way, and is not run here.
    let recorded = [
        ("3×3 convolution, 15×15, 16 to 16", networks::convolution(sample)?, 1_209_776, 605_000),
        ("dense, 64 to 192", networks::perceptron(sample, &[64, 192], Identity)?, 32_671, 20_000),
        ("23-6-1 with a sigmoid", networks::perceptron(sample, &[23, 6, 1], Sigmoid)?, 1_286, 640),
    ];
    for (work, case, theirs, most) in recorded {
        let ours = instructions(&case.model.file, &spread(&case.rows, case.inputs(), 64))?;
        push([work, "CMSIS-NN, recorded"], theirs, ours, most);
    }
    let forest = forests::for_emlearn(sample)?;
    let [theirs, bytes] = emlearn(sample, &forest).context("emlearn")?;
    for (work, trees) in [
        ("200 trees of 31 leaves, as imported", Trees::Fastest),
        ("the same with `--trees direct`", Trees::Direct),
    ] {
        let file = forest.encoded(trees)?;
        push([work, "emlearn"], theirs, instructions(&file, &forest.rows)?, theirs * 2 / 3);
        push(["their bytes of flash", "emlearn"], bytes, file.bytes().len() as u64, bytes * 3 / 5);
    }
    Ok(table)
}

pub fn shipped() -> Result<Table> {
    let mut table = Table::new("Cortex-M4, the shipped models", &["Model"], &["Instructions"]);
    for kind in ["gate", "ga-bp", "st-lightgbm", "magc-gru", "dcnn"] {
        let (file, training) =
            (ModelFile::read(&shipped_path(kind))?, Training::read(&shipped_path(kind))?);
        let rows = spread(training.rows(), training.graph.inputs, 32);
        table.push(&[&format!("`{kind}`")], vec![count(instructions(&file, &rows)?)]);
    }
    Ok(table)
}
