//! A model file in memory on the host: owned, aligned and checked.

use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable};
use offblock_airport::Forecaster;
use offblock_runtime::Model;
use offblock_runtime::format::Header;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

/// The largest model file that is read. A device's slot holds 384 KiB.
pub const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// Bytes that start on a cache line.
struct Aligned {
    lines: Vec<CacheLine>,
    length: usize,
}

impl Aligned {
    fn new(bytes: &[u8]) -> Self {
        let mut lines = vec![CacheLine::zeroed(); bytes.len().div_ceil(size_of::<CacheLine>())];
        bytemuck::cast_slice_mut(&mut lines)[..bytes.len()].copy_from_slice(bytes);
        Self { lines, length: bytes.len() }
    }

    fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.lines)[..self.length]
    }
}

self_cell::self_cell!(
    struct Loaded {
        owner: Aligned,
        #[covariant]
        dependent: Model,
    }
);

/// The bytes of a model file that the runtime accepts, with the model that it loaded from them.
#[derive(Clone)]
pub struct ModelFile(Arc<Loaded>);

impl ModelFile {
    /// Copies and checks a file's bytes.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        Ok(Self(Arc::new(Loaded::try_new(Aligned::new(bytes), |file| Model::load(file.bytes()))?)))
    }

    /// Reads and checks a file. An error names it.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
            // The header is enough to refuse another kind of file, however large.
            file.by_ref().take(size_of::<Header>() as u64).read_to_end(&mut bytes)?;
            Header::read(&bytes)?;
            bytes.try_reserve(file.metadata()?.len().min(MAX_BYTES) as usize)?;
            file.take(MAX_BYTES).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 <= MAX_BYTES, "the model file is larger than 1 GiB");
            Self::new(&bytes)
        };
        read().with_context(|| path.display().to_string())
    }

    /// The file's bytes.
    pub fn bytes(&self) -> &[u8] {
        self.0.borrow_owner().bytes()
    }

    /// The file's checksum, which tells it from any other.
    pub fn checksum(&self) -> u32 {
        Header::read(self.bytes()).expect("the file was checked when it was made").checksum
    }

    /// The model, on this processor's fastest instruction set.
    pub fn model(&self) -> Model<'_> {
        self.0.borrow_dependent().clone()
    }

    /// The model as a forecaster of flights.
    pub fn forecaster(&self) -> Result<Forecaster<'_>> {
        let model = self.model();
        let imported = model.structure().application.is_empty();
        ensure!(!imported, "this model takes plain feature rows: give them with --rows");
        Ok(Forecaster::new(model)?)
    }

    /// The outputs for rows that lie one after the other.
    pub fn evaluate(&self, rows: &[f32]) -> Result<Vec<f32>> {
        evaluate(&self.model(), rows)
    }
}

/// A model's outputs for rows that lie one after the other.
pub fn evaluate(model: &Model, rows: &[f32]) -> Result<Vec<f32>> {
    let mut outputs = vec![0.0; rows.len() / model.inputs() * model.outputs()];
    model.evaluate_batch(rows, &mut outputs, &mut vec![0; model.batch_work_words()])?;
    Ok(outputs)
}
