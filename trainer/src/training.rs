//! What training keeps beside a model file: the model in floating point, rows to compare the two
//! on, and the curves. `validate` and `export` need it; a device does not.

use crate::graph::Graph;
use crate::model_file::{MAX_BYTES, ModelFile};
use crate::output::{self, Staged};
use crate::reference::Original;
use anyhow::{Context, Result, ensure};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

const VERSION: u32 = 1;
const EXTENSION: &str = "training.json.gz";
/// The most values kept in rows for comparison.
const CHECK_VALUES: usize = 50_000;

/// How a loss fell during training.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Curve {
    /// What was measured.
    pub name: String,
    /// Its value after each round.
    pub values: Vec<f32>,
}

/// The contents of `M.training.json.gz`, beside `M.obm`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Training {
    version: u32,
    /// The checksum of the model file that it belongs to.
    pub checksum: u32,
    /// The model before quantisation.
    pub graph: Graph,
    /// The file that an imported network came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original: Option<Original>,
    /// Input rows, as bits, since JSON has no NaN.
    rows: Vec<u32>,
    /// The training curves.
    pub curves: Vec<Curve>,
    /// What else the learner found, such as grey grades.
    pub findings: serde_json::Value,
}

/// At most `count` of `rows`, evenly spread.
pub fn spread(rows: &[f32], width: usize, count: usize) -> Vec<f32> {
    let step = (rows.len() / width).div_ceil(count.max(1)).max(1);
    rows.chunks(width).step_by(step).flatten().copied().collect()
}

impl Training {
    /// The most rows of `input_count` values that a record keeps.
    pub fn count_kept_rows(input_count: usize) -> usize {
        (CHECK_VALUES / input_count).max(16)
    }

    /// The record for `file`, which keeps a sample of `rows`.
    pub fn new(
        file: &ModelFile,
        graph: Graph,
        rows: &[f32],
        curves: Vec<Curve>,
        findings: serde_json::Value,
    ) -> Self {
        let rows =
            bytemuck::cast_vec(spread(rows, graph.inputs, Self::count_kept_rows(graph.inputs)));
        let checksum = file.checksum();
        Self { version: VERSION, checksum, graph, original: None, rows, curves, findings }
    }

    /// Where the record of a model file lies. That of a symbolic link lies beside its target,
    /// unless there is one beside the link.
    pub fn path(model: &Path) -> PathBuf {
        let beside_name = model.with_extension(EXTENSION);
        if beside_name.exists() {
            return beside_name;
        }
        output::resolve_links(model).with_extension(EXTENSION)
    }

    /// Input rows that the model met in training.
    pub fn rows(&self) -> &[f32] {
        bytemuck::cast_slice(&self.rows)
    }

    /// Reads the record beside a model file.
    pub fn read(model: &Path) -> Result<Self> {
        let path = Self::path(model);
        let file = std::fs::File::open(&path).with_context(|| {
            format!(
                "this needs {}, which training wrote beside the model: copy the two together",
                path.display()
            )
        })?;
        let read = || {
            #[derive(Deserialize)]
            struct Versioned {
                version: u32,
            }
            let mut json = Vec::new();
            GzDecoder::new(file).take(MAX_BYTES).read_to_end(&mut json)?;
            let Versioned { version } = serde_json::from_slice(&json)?;
            ensure!(version == VERSION, "it has format version {version}: update offblock");
            let training: Self = serde_json::from_slice(&json)?;
            training.graph.check()?;
            training.original.iter().try_for_each(|it| it.check(&training.graph))?;
            ensure!(
                training.rows.len().is_multiple_of(training.graph.inputs),
                "its rows are not whole"
            );
            Ok(training)
        };
        read().with_context(|| format!("{} is damaged or too new: copy it again", path.display()))
    }

    /// Requires that this is the record of `file`.
    pub fn check_belongs(&self, file: &ModelFile) -> Result<()> {
        ensure!(
            self.checksum == file.checksum(),
            "the model file is not the one that its training record was written for: \
             it was altered, or the two come from different trainings"
        );
        Ok(())
    }
}

/// A new model with its record.
pub struct Trained {
    /// The model.
    pub file: ModelFile,
    /// Its record.
    pub training: Training,
}

impl Trained {
    /// Checks, before any long work, that writing a model to `path` replaces none of the `inputs`,
    /// and not the record of a model whose name differs only in its extension.
    pub fn check_output<'a>(
        path: &Path,
        inputs: impl IntoIterator<Item = &'a PathBuf> + Clone,
    ) -> Result<()> {
        let record_path = Training::path(path);
        output::check(path, inputs.clone())?;
        output::check(&record_path, [])?;
        let Ok(record) = Training::read(path) else { return output::check(&record_path, inputs) };
        let owns_record = |model: &Path| {
            model.is_file()
                && ModelFile::read(model).is_ok_and(|file| file.checksum() == record.checksum)
        };
        if owns_record(path) {
            return Ok(());
        }
        for entry in output::get_directory(&record_path).read_dir()? {
            let other = entry?.path();
            ensure!(
                other.with_extension(EXTENSION).file_name() != record_path.file_name()
                    || !owns_record(&other),
                "{} would replace {}, the training record of {}: choose a name that differs before the extension",
                path.display(),
                record_path.display(),
                other.display()
            );
        }
        Ok(())
    }

    /// Writes the model file, and the record beside it. Neither takes its name until both are written.
    pub fn write(&self, path: &Path) -> Result<()> {
        let mut packed = GzEncoder::new(Vec::new(), Compression::default());
        packed.write_all(&serde_json::to_vec(&self.training)?)?;
        let record = Staged::new(&Training::path(path), &packed.finish()?)?;
        Staged::new(path, self.file.bytes())?.commit()?;
        record.commit()
    }
}
